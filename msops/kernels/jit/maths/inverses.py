"""The inverses of the trigonometric and hyperbolic functions."""

from __future__ import annotations

import math

from msops.kernels.coefficients import ASIN_TAIL, ATAN_TAIL
from msops.kernels.jit.lanes import Lanes, fma, greater, lesser, where
from msops.kernels.jit.maths.floats import copysign, like, mantissa_bits, pieces, polynomial, sqrt
from msops.kernels.jit.maths.logarithm import log1p
from msops.kernels.jit.maths.trigonometric import HALF_PI


def _quarter_turns(count: int, less: Lanes) -> Lanes:
    """count pi/2 - less."""
    high, low = pieces(count * HALF_PI, mantissa_bits(less) + 1, 53)
    return high - (less - low)


def _reduced_asin(x: Lanes) -> tuple[Lanes, Lanes]:
    """Whether |x| < 1/2, and then asin|x|; or else acos|x| / 2, which is asin(sqrt((1 - |x|) / 2))."""
    size = abs(x)
    is_small = size < 0.5
    square = where(is_small, x * x, fma(size, -0.5, 0.5))
    sine = where(is_small, size, sqrt(square))
    return is_small, fma(sine * square, polynomial(square, ASIN_TAIL), sine)


def asin(x: Lanes) -> Lanes:
    is_small, angle = _reduced_asin(x)
    return copysign(where(is_small, angle, _quarter_turns(1, angle + angle)), x)


def acos(x: Lanes) -> Lanes:
    is_small, angle = _reduced_asin(x)
    twice = angle + angle
    return where(is_small, _quarter_turns(1, copysign(angle, x)), where(x < 0, _quarter_turns(2, twice), twice))


def _first_quadrant(ratio: Lanes, is_steep: Lanes) -> Lanes:
    """The angle, from the ratio of the shorter side to the longer."""
    square = ratio * ratio
    angle = fma(ratio * square, polynomial(square, ATAN_TAIL), ratio)
    return where(is_steep, _quarter_turns(1, angle), angle)


def atan(x: Lanes) -> Lanes:
    size = abs(x)
    return copysign(_first_quadrant(where(size > 1, 1 / size, size), size > 1), x)


def atan2(y: Lanes, x: Lanes) -> Lanes:
    """Equal sides, which may be zeros or infinities, are not divided. `lesser` and `greater` each pass one NaN on."""
    rise, run = abs(y), abs(x)
    ratio = where(rise.equals(run), where(rise > 0, 1, rise), lesser(rise, run) / greater(run, rise))
    angle = _first_quadrant(ratio, rise > run)
    return copysign(where(x.bits() < 0, _quarter_turns(2, angle), angle), y)


def _log_of_sum(size: Lanes, excess: Lanes) -> Lanes:
    """log(1 + excess), which tends to log(2 size) well before the square in `excess` overflows."""
    is_huge = size > 2.0 ** (mantissa_bits(size) + 2)
    return log1p(where(is_huge, size, excess)) + where(is_huge, like(size, math.log(2)), 0)


def asinh(x: Lanes) -> Lanes:
    size = abs(x)
    return copysign(_log_of_sum(size, fma(size, size / (1 + sqrt(fma(x, x, 1))), size)), x)


def acosh(x: Lanes) -> Lanes:
    above = x - 1
    return where(x < 1, math.nan, _log_of_sum(x, above + sqrt(fma(above, above, above + above))))


def atanh(x: Lanes) -> Lanes:
    size = abs(x)
    return copysign(log1p((size + size) / (1 - size)) * 0.5, x)
