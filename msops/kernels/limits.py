"""Which values of one dtype can be stored as another. Kernels and the checks on Python scalars both ask here."""

from __future__ import annotations

import math

from msops.dtype import Type, bool_, float16, float32, float64, integer_range

# The least magnitudes that round to infinity. float16 is reached through float32, which rounds this much up to 65520.
_OVERFLOWS_FROM = {float16: 65520 - 2.0**-9, float32: 2.0**128 - 2.0**103, float64: math.inf}


def value_range(dtype: Type) -> tuple[float, float]:
    """The least and the greatest value, which for floats are the infinities."""
    return (-math.inf, math.inf) if dtype.kind == "f" else integer_range(dtype)


def fitting_range(source: Type, target: Type) -> tuple[float, float] | None:
    """The least and the greatest finite value of `source` that fits `target`, or None if there is no limit.

    Floats truncate into integers. The bounds are integers for an integer source, and float64 values otherwise.
    """
    if bool_ in (source, target):
        return None
    if target.kind == "f":
        high = math.nextafter(_OVERFLOWS_FROM[target], 0)
        low = -high
    else:
        low, high = integer_range(target)
        if source.kind == "f":  # low - 1 is no float64 for int64, whose least value is then the bound itself
            low, high = min(math.nextafter(low - 1, 0), float(low)), math.nextafter(high + 1, 0)
    if source.kind == "f":
        return low, high
    least, greatest = integer_range(source)
    return max(math.ceil(low), least), min(math.floor(high), greatest)
