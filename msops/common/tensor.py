"""MindSpore's import path for `Tensor`."""

from msops.ops.tensor import Tensor

__all__ = ["Tensor"]
