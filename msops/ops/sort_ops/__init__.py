"""Operators that order elements. NaN is the largest value, -0.0 equals 0.0, and equal elements keep their order."""

from msops.ops.sort_ops.base import *  # noqa: F403
from msops.ops.sort_ops.searching import *  # noqa: F403
from msops.ops.sort_ops.selection import *  # noqa: F403
from msops.ops.sort_ops.sorting import *  # noqa: F403
