"""MindSpore's import path for `Parameter` and `ParameterTuple`."""

from msops.nn.initializers import initializer as initializer
from msops.ops.parameter import Parameter, ParameterTuple
from msops.ops.tensor import Tensor as Tensor

__all__ = ["Parameter", "ParameterTuple"]
