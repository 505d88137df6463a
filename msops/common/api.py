"""MindSpore's import path for `jit`."""

from msops.ops.jit import jit

__all__ = ["jit"]
