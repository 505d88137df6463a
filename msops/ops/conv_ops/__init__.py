"""Convolution and pooling. Their results have channels last in memory, and the usual shape."""
