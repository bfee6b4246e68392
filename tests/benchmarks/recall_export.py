"""Export a sentence-transformers model to a folder that `recordar init --semantic` accepts.

It needs torch, transformers, onnx and onnxruntime, which Recordar itself does not:

    python tests/benchmarks/recall_export.py \
        sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 FOLDER
"""

import sys
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoTokenizer


class TokenVectors(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.model = AutoModel.from_pretrained(name, attn_implementation="eager")

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def export(name, folder):
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.save_pretrained(folder)
    sample = tokenizer(["a sample sentence"], return_tensors="pt")
    inputs = ["input_ids", "attention_mask"]
    torch.onnx.export(
        TokenVectors(name).eval(),
        tuple(sample[name] for name in inputs),
        folder / "model.onnx",
        input_names=inputs,
        output_names=["last_hidden_state"],
        dynamic_axes={name: {0: "text", 1: "token"} for name in [*inputs, "last_hidden_state"]},
        dynamo=False,
    )
    quantize_dynamic(folder / "model.onnx", folder / "model_quantized.onnx")
    (folder / "model.onnx").unlink()


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
