"""MindSpore's import path for `Parameter` and `ParameterTuple`."""

from msops.ops.parameter import Parameter, ParameterTuple

__all__ = ["Parameter", "ParameterTuple"]
