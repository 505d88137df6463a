"""MindSpore's import path for `Parameter`."""

from msops.ops.parameter import Parameter

__all__ = ["Parameter"]
