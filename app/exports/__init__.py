"""Exports of a run: ONNX models, scripts, links and CSV."""
