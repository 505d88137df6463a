"""The exponential, and the functions that are made of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Context
from fractions import Fraction

from msops.dtype import float32
from msops.kernels.coefficients import (
    COSH_TAIL,
    EXP2_QUICK,
    EXP_QUICK,
    EXP_TAIL,
    EXPM1_TAIL,
    SINH_TAIL,
    SINH_WIDE_TAIL,
    TANH_TAIL,
)
from msops.kernels.jit.lanes import Lanes, fma, greater, lesser, where
from msops.kernels.jit.maths.floats import (
    copysign,
    exact_sum,
    exponent_bias,
    fills_avx512,
    ldexp,
    like,
    mantissa_bits,
    pieces,
    polynomial,
    power_of_two,
    rounder,
)
from msops.kernels.target import target

LN2 = Fraction(Context(prec=50).ln(2))


def ln2_pieces(x: Lanes) -> list[float]:
    """ln 2 as two floats. The first has so few bits that its product with any exponent is exact."""
    return pieces(LN2, mantissa_bits(x) - 3 - x.dtype.itemsize, 53)


def _split_by_ln2(x: Lanes, offset: int = 0) -> tuple[Lanes, Lanes, Lanes]:
    """For x = n ln 2 + r with |r| <= ln(2) / 2: n, r, and 2^(n + offset) as far as that is a normal float."""
    magic = rounder(x) + exponent_bias(x) + offset
    shifted = fma(x, 1 / math.log(2), magic)
    n = shifted - magic
    coarse, fine = ln2_pieces(x)
    return n, fma(n, -fine, fma(n, -coarse, x)), power_of_two(shifted)


def _underflow_limit(x: Lanes) -> float:
    """An argument whose exponential just rounds to 0."""
    return -(exponent_bias(x) + mantissa_bits(x) + 0.25) * math.log(2)


def _overflow_limit(x: Lanes) -> float:
    """An argument whose exponential overflows even when it is halved."""
    return (exponent_bias(x) + 2.25) * math.log(2)


def _clamped(x: Lanes) -> Lanes:
    return lesser(_overflow_limit(x), greater(_underflow_limit(x), x))


def exp(x: Lanes) -> Lanes:
    n, r, _ = _split_by_ln2(_clamped(x))
    return ldexp(polynomial(r, (*EXP_TAIL[x.dtype.itemsize], 1, 1)), n)


def exp2_to_float32(t: Lanes) -> Lanes:
    """2^t of a float64, with only as many terms as a float32 result needs."""
    series = [c * math.log(2) ** power for power, c in enumerate((1, 1, *EXP_TAIL[4][::-1]))]
    near_one, scale = factors_of_exp2(lesser(200, greater(-200, t)), series[::-1])
    return (near_one * scale).to(float32)


def exp_of_sum(x: Lanes, small: Lanes) -> Lanes:
    """e^(x + small). It is so close before its one last rounding that a result which a float can hold is exact."""
    bounded, (coarse, fine) = _clamped(x), ln2_pieces(x)
    n, _, _ = _split_by_ln2(bounded)
    high, low = fma(n, -coarse, bounded), fma(n, -fine, where(bounded.equals(x), small, 0))
    r, (head, lost) = high + low, exact_sum(like(x, 1), high)
    return ldexp(head + fma(r * r, polynomial(r, EXPM1_TAIL), lost + low), n)


def _exp_below_one(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Without `scalef`, 2^(n + 64) is normal for every such `x`, and the polynomial takes the 2^-64 for free."""
    n, r, scale = _split_by_ln2(greater(_underflow_limit(x), x), 64)
    if fills_avx512(x):
        return ldexp(polynomial(r, coefficients), n)
    return polynomial(r, [c * 2.0**-64 for c in coefficients]) * scale


def exp_of_nonpositive(x: Lanes) -> Lanes:
    """e^x within 2 ulp for x <= 0, -inf and NaN. It saves a clamp, and a term if there is FMA to make up for it."""
    size = x.dtype.itemsize
    return _exp_below_one(x, (*EXP_QUICK[size], 1) if target().fma else (*EXP_TAIL[size], 1, 1))


def factors_of_exp2(t: Lanes, series: Sequence[float] = ()) -> tuple[Lanes, Lanes]:
    """Two factors of 2^t. The second is 0 where `t` is minus the exponent's bias, the least that it may be.

    It is inf at the greatest, which is the bias plus one.
    """
    magic = rounder(t) + exponent_bias(t)
    shifted = t + magic
    return polynomial(t - (shifted - magic), series or (*EXP2_QUICK[t.dtype.itemsize], 1)), power_of_two(shifted)


def exp2_of_nonpositive(t: Lanes) -> Lanes:
    """2^t within 3 ulp, or 0 in place of most subnormals."""
    near_one, scale = factors_of_exp2(greater(-exponent_bias(t), t))
    return near_one * scale


def sigmoid(x: Lanes) -> Lanes:
    """With e = exp(-|x|), which cannot overflow, it is 1 / (1 + e) or e times that."""
    e = _exp_below_one(-abs(x), (*EXP_TAIL[x.dtype.itemsize], 1, 1))
    top = where(x < 0, e, 1)
    return fma(-top, e / (e + 1), top)  # the quotient's error shrinks with its share of the result


def expm1(x: Lanes) -> Lanes:
    """With h = 2^n / 2, which stays finite, the half is (h - 1/2 + h r) + h (e^r - 1 - r)."""
    least = -(mantissa_bits(x) + 3) * math.log(2)
    _, r, h = _split_by_ln2(lesser((exponent_bias(x) + 1.25) * math.log(2), greater(least, x)), -1)
    half = fma(h, fma(r * r, polynomial(r, EXPM1_TAIL), r), h - 0.5)
    return where(abs(x) < 2.0 ** -(mantissa_bits(x) + 1), x, half + half)  # halving loses a subnormal's last bit


def _halves_of_exp(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """For |x| = n ln 2 + r: r, u + d and u - d, with u = 2^n / 4 and d = 2^-n / 4.

    They give half of cosh and sinh. Halving keeps u finite for as long as the result is.
    """
    _, r, up = _split_by_ln2(lesser(_overflow_limit(x), abs(x)), -2)
    down = greater(((exponent_bias(x) - 2) << (mantissa_bits(x) + 1)) - up.bits(), 0).view(x.dtype)
    return r, up + down, up - down


def _twice_combined(r: Lanes, even: Lanes, odd: Lanes) -> Lanes:
    """2 (even cosh(r) + odd sinh(r))."""
    square, linear = r * r, odd * r
    tails = fma(even, polynomial(square, COSH_TAIL), linear * polynomial(square, SINH_TAIL))
    half = even + fma(square, tails, linear)
    return half + half


def cosh(x: Lanes) -> Lanes:
    return _twice_combined(*_halves_of_exp(x))


def cosh_of_half(x: Lanes) -> Lanes:
    """`cosh` of a widened float16 in fewer steps. For every such `x`, the two round to the same float16."""
    if not target().fma:
        return cosh(x)
    size, magic = lesser(12, abs(x)), rounder(x) + exponent_bias(x) - 1
    shifted = fma(size, 1 / math.log(2), magic)
    r, up = fma(shifted - magic, -math.log(2), size), power_of_two(shifted)
    down, square = (((exponent_bias(x) - 1) << (mantissa_bits(x) + 1)) - up.bits()).view(x.dtype), r * r
    odd = (up - down) * r * polynomial(square, (*SINH_TAIL[4], 1))
    return fma(up + down, polynomial(square, (0.04187971, 0.49999288, 1)), odd)  # a least-squares fit to cosh(r)


def sinh(x: Lanes) -> Lanes:
    """Up to n = 1 the two terms would cancel, so a series takes over."""
    r, total, difference = _halves_of_exp(x)
    size, square = abs(x), x * x
    series = fma(size * square, polynomial(square, SINH_WIDE_TAIL), size)
    return copysign(where(size < 1.25, series, _twice_combined(r, difference, total)), x)


def tanh(x: Lanes) -> Lanes:
    """For |x| = n ln(2) / 2 + r, u = 2^n and t = tanh(r), it is (u - 1 + (u + 1) t) / (u + 1 + (u - 1) t).

    That takes fewer multiplications than either an exponential or one rational function would.
    """
    size = lesser((mantissa_bits(x) + 4) * math.log(2) / 2, abs(x))
    magic = rounder(x) + exponent_bias(x)
    shifted = fma(size, 2 / math.log(2), magic)
    r = fma(shifted - magic, -math.log(2) / 2, size)  # one step will do: its error grows as tanh flattens
    square, u = r * r, power_of_two(shifted)
    t = fma(r * square, polynomial(square, TANH_TAIL), r)
    return copysign(fma(u + 1, t, u - 1) / fma(u - 1, t, u + 1), x)
