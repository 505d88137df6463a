"""The check of the numbers that optimizers and schedules are made with."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from msops.errors import complaint
from msops.ops import checks


def number(owner: str, name: str, value: Any, *, positive: bool = False, below: float = math.inf) -> float:
    """A finite real number that is not negative."""
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise TypeError(complaint(owner, name, "a number", checks.describe(value)))
    if not 0 <= value < below or (positive and value == 0):
        raise ValueError(complaint(owner, name, f"in {'(' if positive else '['}0, {below})", value))
    return float(value)
