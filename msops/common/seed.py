"""MindSpore's import path for `set_seed`."""

from msops.ops.random_ops.streams import get_seed, set_seed

__all__ = ["get_seed", "set_seed"]
