"""What the MCP server costs a model, in o200k_base tokens.

npm install --prefix /tmp/tokens gpt-tokenizer
NODE_PATH=/tmp/tokens/node_modules python -m tests.benchmarks.mcp_tokens
"""

import json
import subprocess
import tempfile
import tomllib
from pathlib import Path

import toon_format

from tests.mcp_client import Wire
from tests.support import end_processes_under, make_repository

_COUNT = """
const { countTokens } = require("gpt-tokenizer/encoding/o200k_base");
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => countTokens(text))));
"""


def count(*texts):
    done = subprocess.run(
        ["node", "-e", _COUNT],
        input=json.dumps(texts),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def measure(server):
    server.send("tools/list")
    print("tools/list:", *count(compact(server.receive()["result"])), "tokens")
    notes = tomllib.loads(Path(__file__).with_name("recall_notes.toml").read_text("utf-8"))["notes"]
    for key, content in notes.items():
        server.call("remember", key=key, content=content)
    for size in (1, 3, 5, 8, 20):
        # A query of as many keys as are wanted, so that each result is full.
        groups = zip(*[iter(notes)] * size, strict=False)
        results = [server.call("recall", query=" ".join(keys), limit=size) for keys in groups]
        as_toon = sum(count(*results))
        as_json = sum(count(*(compact(toon_format.loads(text)) for text in results)))
        each = f"{as_toon / len(results):4.0f} tokens, {as_json / len(results):4.0f} as JSON"
        print(f"recall of {size:2}: {each}, {1 - as_toon / as_json:.1%} fewer")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        try:
            with Wire(make_repository(Path(folder, "shop"))) as server:
                measure(server)
        finally:
            end_processes_under(folder)
