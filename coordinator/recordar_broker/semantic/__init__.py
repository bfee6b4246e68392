"""Recall by meaning: a local ONNX model, and the vectors that it has made of the entries."""
