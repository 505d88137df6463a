"""Python and NumPy scalars as operands. Their values are run-time arguments, so only their class is in a key."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from msops.graph.types import BOOL_SCALAR, FLOAT_SCALAR, HUGE_SCALAR, INT_SCALAR, UNSIGNED_SCALAR, TensorType
from msops.ops.conversion import copied


def scalar_operand(operator: str, x: Any) -> tuple[TensorType, Any]:
    """A scalar's type, and its value as the exact int or float that the launcher reads. An array is copied."""
    if type(x) is float:
        return FLOAT_SCALAR, x
    if type(x) is int:
        if -0x8000000000000000 <= x < 0x8000000000000000:
            return INT_SCALAR, x
        if 0 < x < 1 << 64:
            return UNSIGNED_SCALAR, x
        return HUGE_SCALAR, float(x) if abs(x) <= sys.float_info.max else math.inf if x > 0 else -math.inf
    if isinstance(x, bool | np.bool_):
        return BOOL_SCALAR, int(x)
    if isinstance(x, int | np.integer) and not isinstance(x, np.timedelta64):
        return scalar_operand(operator, int(x))
    if isinstance(x, float | np.floating):
        return FLOAT_SCALAR, float(x)
    if isinstance(x, np.ndarray):
        return copied(x, None)
    raise TypeError(
        f"For '{operator}', an input must be a Tensor, a real number or a NumPy array, but got {type(x).__name__}."
    )
