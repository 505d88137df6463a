"""MindSpore's import path for `Tensor`."""

from msops.ops.tensor import Tensor, tensor

__all__ = ["Tensor", "tensor"]
