"""Scalar maths on float32 and float64, free of branches so that it runs in every lane at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from msops.kernels.coefficients import COSH_TAIL, SINH_TAIL
from msops.kernels.jit.lanes import Lanes, constant, fma, greater, lesser


def polynomial(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    result = constant(coefficients[0], x.dtype, x.width)
    for coefficient in coefficients[1:]:
        result = fma(result, x, coefficient)
    return result


def _split_by_ln2(x: Lanes, bias: int) -> tuple[Lanes, Lanes]:
    """For x = n ln 2 + r with |r| <= ln(2) / 2: r, and the bits of 2^(n + bias)."""
    info = np.finfo(x.dtype.numpy)
    magic = 1.5 * 2.0**info.nmant + (
        info.maxexp - 1 + bias
    )  # adding it rounds, and leaves the exponent in the low bits
    shifted = fma(x, 1 / math.log(2), magic)
    n = shifted - magic
    coarse = round(math.log(2) * 2 ** (info.nmant - 11)) / 2 ** (
        info.nmant - 11
    )  # so few bits that n times it is exact
    fine = float(Decimal(2).ln() - Decimal(coarse))
    return fma(n, -fine, fma(n, -coarse, x)), shifted.bits() << info.nmant


def cosh(x: Lanes) -> Lanes:
    """With u = 2^n / 4 and d = 2^-n / 4, cosh(n ln 2 + r) / 2 = (u + d) cosh(r) + (u - d) sinh(r).

    Halving keeps u finite for as long as the result is.
    """
    info, size = np.finfo(x.dtype.numpy), x.dtype.itemsize
    r, up_bits = _split_by_ln2(lesser((info.maxexp + 1.25) * math.log(2), abs(x)), -2)
    up = up_bits.view(x.dtype)
    down = greater(((info.maxexp - 3) << (info.nmant + 1)) - up_bits, 0).view(x.dtype)
    square, total, odd = r * r, up + down, (up - down) * r
    tails = fma(total, polynomial(square, COSH_TAIL[size]), odd * polynomial(square, SINH_TAIL[size]))
    half = total + fma(square, tails, odd)
    return half + half
