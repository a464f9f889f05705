"""Exporting a trained detector as one ONNX graph."""
