"""Sine, cosine and tangent. With |x| = n pi/2 + r, the last two bits of n pick a function of r, and its sign."""

from __future__ import annotations

import math
from fractions import Fraction

from llvmlite import ir

from msops.dtype import float64, int64
from msops.kernels.coefficients import COS_TAIL, SIN_TAIL, TAN_TAIL, TWO_OVER_PI
from msops.kernels.jit import emit
from msops.kernels.jit.lanes import Lanes, anywhere, constant, fma, repeat_while, where
from msops.kernels.jit.maths.floats import exact_product, exact_sum, mantissa_bits, pieces, polynomial, rounder
from msops.kernels.target import target

_PLACES = TWO_OVER_PI.bit_length()
HALF_PI = Fraction(1 << _PLACES, TWO_OVER_PI)
#: From here on, three floats do not hold enough of pi
_HUGE = {4: 2.0**17, 8: 2.0**40}


def sin(x: Lanes) -> Lanes:
    return _odd(_shifted_sine(abs(x), 0), x)


def tan(x: Lanes) -> Lanes:
    r, n = _reduce(abs(x), 0)
    square = r * r
    tangent = fma(r * square, polynomial(square, TAN_TAIL), r)
    return _odd(where((n & 1).differs(0), -1 / tangent, tangent), x)


def _odd(of_size: Lanes, x: Lanes) -> Lanes:
    """An odd function of `x`, from its value at |x|."""
    return (of_size.bits() ^ x.bits() ^ abs(x).bits()).view(x.dtype)


def cos(x: Lanes) -> Lanes:
    return _shifted_sine(abs(x), 1)


def _shifted_sine(x: Lanes, quarters: int) -> Lanes:
    """sin(x + quarters pi/2) for x >= 0."""
    r, n = _reduce(x, quarters)
    square = r * r
    sine = fma(r * square, polynomial(square, SIN_TAIL), r)
    cosine = fma(square, polynomial(square, COS_TAIL), 1)
    unsigned = where((n & 1).differs(0), cosine, sine)
    return (unsigned.bits() ^ ((n & 2) << 8 * x.dtype.itemsize - 2)).view(x.dtype)


def _minus_product(x: Lanes, n: Lanes, factor: float) -> Lanes:
    if target().fma:
        return fma(n, -factor, x)
    product, lost = exact_product(n, factor)
    return x - product - lost


def _reduce(x: Lanes, quarters: int) -> tuple[Lanes, Lanes]:
    """r, and an integer whose last two bits are those of n + quarters. Infinity gives NaN by itself."""
    magic = rounder(x) + quarters
    shifted = fma(x, 2 / math.pi, magic)
    n, (first, second, third) = shifted - magic, pieces(HALF_PI, *[mantissa_bits(x) + 1] * 3)
    r = fma(n, -third, _minus_product(_minus_product(x, n, first), n, second))
    count = where(anywhere(x >= _HUGE[x.dtype.itemsize]), max(x.width, 1), 0)

    def redo(lane: Lanes, r: Lanes, n: Lanes) -> list[Lanes]:
        value = x.at(lane)
        is_huge = (value >= _HUGE[x.dtype.itemsize]) & (value < math.inf)
        exact_r, exact_n = _reduce_huge(where(is_huge, value, 1).to(float64))
        r = r.replacing(lane, where(is_huge, exact_r.to(r.dtype), r.at(lane)))
        return [lane + 1, r, n.replacing(lane, where(is_huge, (exact_n + quarters).to(n.dtype), n.at(lane)))]

    _, r, n = repeat_while(lambda lane, r, n: lane < count, redo, constant(0, int64), r, shifted.bits())
    return r, n


def _reduce_huge(x: Lanes) -> tuple[Lanes, Lanes]:
    """r and n for one float64 from 1 up (Payne and Hanek).

    Only a window of the bits of 2 / pi matters: those above it add whole turns. Its product with the mantissa is
    x / (pi/2) modulo 4, with 190 places. No float64 lies so near a multiple of pi/2 that more than 62 of them cancel.
    """
    builder, table, wide = emit.builder(), ir.IntType(_PLACES), ir.IntType(192)
    mantissa, exponent = x.bits() & (1 << 52) - 1 | 1 << 52, (x.bits() >> 52) - 1075
    window = builder.lshr(table(TWO_OVER_PI), builder.zext((_PLACES - 190 - exponent).value, table))
    product = builder.mul(builder.trunc(window, wide), builder.zext(mantissa.value, wide))

    def bits_from(place: int) -> Lanes:
        return Lanes(builder.trunc(builder.lshr(product, wide(place)), emit.I64), int64)

    top = bits_from(142)
    n = (top + (1 << 47)) >> 48
    high = (top - (n << 48)).to(float64) * 2.0**-48
    middle, low = ((bits_from(place) & (1 << 48) - 1).to(float64) * 2.0 ** (place - 190) for place in (94, 46))
    fraction, lost = exact_sum(high, middle)
    half_pi, half_pi_low = pieces(HALF_PI, 53, 53)
    r, r_low = exact_product(fraction, half_pi)
    return r + fma(lost + low, half_pi, fma(fraction, half_pi_low, r_low)), n
