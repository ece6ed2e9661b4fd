"""A saved model as an ONNX graph. See docs/scaling-out.md."""
