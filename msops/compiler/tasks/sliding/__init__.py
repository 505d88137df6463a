"""Convolution and pooling. Images have the shape (batch, channels, height, width), and results have channels last."""
