"""Inference and training steps of whole networks, against torch, ONNX Runtime and MindSpore."""
