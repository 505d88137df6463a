"""Logarithms and powers. With x = 2^n (1 + f) and s = f / (2 + f), log(x) = n ln 2 + 2 atanh(s)."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from decimal import Context
from fractions import Fraction

from msops.dtype import float32, float64
from msops.kernels.coefficients import ATANH_LONG_TAIL, ATANH_TAIL, ATANH_THIRD_TAIL, ATANH_WIDE_TAIL
from msops.kernels.jit.lanes import Lanes, anywhere, choose, fma, greater, lesser, repeat_while, unify, where
from msops.kernels.jit.maths.arithmetic import trunc
from msops.kernels.jit.maths.exponential import LN2, exp2_to_float32, exp_of_sum, ln2_pieces
from msops.kernels.jit.maths.floats import (
    exact_product,
    exact_sum,
    isfinite,
    isnan,
    like,
    mantissa_bits,
    pieces,
    polynomial,
    split_exponent,
    sqrt,
)


def _beyond_first_order(f: Lanes, divisor: Lanes, tail: Mapping[int, Sequence[float]]) -> tuple[Lanes, Lanes]:
    """Two factors of log(1 + f) - f, given 2 + f.

    2 s = f - s f, so the exact f leads and the division's error touches only a small part.
    """
    s = f / divisor
    square = s * s
    return s, fma(square, polynomial(square, tail), -f)


def _with_limits(x: Lanes, logarithm: Lanes) -> Lanes:
    return where(x > 0, where(x < math.inf, logarithm, x), where(x.equals(0), like(x, -math.inf), math.nan))


def _log(x: Lanes, correction: Lanes | None = None) -> Lanes:
    n, m = split_exponent(x)
    f, (coarse, fine) = m - 1, ln2_pieces(x)
    low = n * fine if correction is None else fma(n, fine, correction)
    return _with_limits(x, fma(n, coarse, f + fma(*_beyond_first_order(f, m + 1, ATANH_TAIL), low)))


def log_to_base(x: Lanes, base: int) -> Lanes:
    """The constants come in two pieces, so that the powers of the base give whole numbers."""
    n, m = split_exponent(x)
    f, scale = m - 1, 1 / Fraction(Context(prec=50).ln(base))
    (high, low), (coarse, fine) = pieces(scale, mantissa_bits(x) + 1, 53), pieces(LN2 * scale, 11, 53)
    s, rest = _beyond_first_order(f, m + 1, ATANH_TAIL)
    return _with_limits(x, fma(n, coarse, fma(f, high, fma(s * rest, high, fma(f, low, n * fine)))))


def log1p_up_to_one(x: Lanes) -> Lanes:
    """log(1 + x) for x in [0, 1], which needs no exponent."""
    return fma(*_beyond_first_order(x, x + 2, ATANH_THIRD_TAIL), x)


def log(x: Lanes) -> Lanes:
    return _log(x)


def log1p(x: Lanes) -> Lanes:
    """What the rounding of 1 + x loses comes back through the derivative."""
    rounded = x + 1
    return where(x.equals(0), x, _log(rounded, (x - (rounded - 1)) / rounded))


def half_power(x: Lanes) -> Lanes:
    """pow(x, 0.5), which differs from the square root at -0 and -inf."""
    return where(x.equals(-math.inf), math.inf, sqrt(x) + 0)


def pow(x: Lanes, y: Lanes | float) -> Lanes:
    """exp(y log|x|), with C's special cases. The exponential magnifies errors, so its argument needs more bits."""
    x, y = unify(x, y)
    if x.dtype.kind != "f":
        return _integer_power(x, y)
    bounded = lesser(2.0**70, greater(-(2.0**70), y))  # from here on, all but 1 overflow or underflow
    result = (_float32_power if x.dtype is float32 else _float64_power)(abs(x), bounded)
    is_plain = (x > 0) & isfinite(x) & ~isnan(y)
    return choose(anywhere(~is_plain), lambda: _with_special_cases(x, y, result), lambda: result)


def _with_special_cases(x: Lanes, y: Lanes, result: Lanes) -> Lanes:
    """`result` is the power of |x|, where that is finite and not 0."""
    limit = where(isnan(x) | isnan(y), math.nan, where((abs(x) > 1) ^ (y < 0), like(x, math.inf), 0))
    is_whole = trunc(y).equals(y)
    is_odd = is_whole & trunc(y * 0.5).differs(y * 0.5)
    result = where(isfinite(x) & x.differs(0), where((x < 0) & ~is_whole, math.nan, result), limit)
    return where(y.equals(0) | x.equals(1), 1, where(is_odd & (x.bits() < 0), -result, result))


def _float32_power(x: Lanes, y: Lanes) -> Lanes:
    n, m = (part.to(float64) for part in split_exponent(x))
    s = (m - 1) / (m + 1)
    logarithm = fma(s, polynomial(s * s, [c / math.log(2) for c in (*ATANH_WIDE_TAIL[4], 2)]), n)
    return exp2_to_float32(y.to(float64) * logarithm)


def _float64_power(x: Lanes, y: Lanes) -> Lanes:
    logarithm, low = _long_log(x)
    product, lost = exact_product(y, logarithm)
    return exp_of_sum(product, fma(y, low, lost))


def _long_log(x: Lanes) -> tuple[Lanes, Lanes]:
    """log(x) to 64 bits as a sum of two: n ln 2 + 2 s + s^3 (2/3 + s^2 p(s^2)), with each rounding error kept."""
    n, m = split_exponent(x)
    f = m - 1
    divisor, divisor_low = exact_sum(like(x, 2), f)
    inverse = 1 / divisor
    s = f * inverse
    back, back_low = exact_product(s, divisor)
    s_low = fma(-s, divisor_low, f - back - back_low) * inverse

    square, square_low = exact_product(s, s)
    cube, cube_low = exact_product(square, s)
    two_thirds, two_thirds_low = pieces(Fraction(2, 3), 53, 53)
    factor, factor_low = exact_sum(like(x, two_thirds), square * polynomial(square, ATANH_LONG_TAIL))
    tail, low = exact_product(cube, factor)
    low = fma(cube, factor_low + two_thirds_low, fma(fma(square_low, s, cube_low), factor, low))
    low = fma(s_low, polynomial(square, (2, 2, 2)), low)  # the derivative is 2 / (1 - s^2)

    coarse, fine = ln2_pieces(x)
    series, series_low = exact_sum(s + s, tail)
    total, total_low = exact_sum(n * coarse, series)
    return total, fma(n, fine, low) + series_low + total_low


def _integer_power(x: Lanes, y: Lanes) -> Lanes:
    """By squaring. A negative power rounds toward zero, so only those of 1 and -1 are left."""
    result, _, _ = repeat_while(
        lambda result, base, bits: bits > 0,
        lambda result, base, bits: [where((bits & 1).differs(0), result * base, result), base * base, bits >> 1],
        like(x, 1), x, where(y < 0, y & 1, y),
    )  # fmt: skip
    return where((y < 0) & abs(x).differs(1), 0, result)
