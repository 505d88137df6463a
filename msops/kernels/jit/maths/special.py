"""The error function and its kin."""

from __future__ import annotations

import math

from msops.kernels.coefficients import (
    ERF_PIECES,
    ERF_TAIL,
    ERFINV_FAR,
    ERFINV_FARTHEST,
    ERFINV_NEAR,
    LOG2_NORMAL_TAIL,
    LOG_ERFC_TO_4,
    LOG_ERFC_TO_6,
    SCALED_ERFC_AROUND_2,
    SCALED_ERFC_AROUND_4,
)
from msops.kernels.constants import ERF_SWITCH
from msops.kernels.jit.lanes import Lanes, anywhere, choose, fma, lesser, where
from msops.kernels.jit.maths.exponential import exp, exp2_of_nonpositive, exp_of_nonpositive
from msops.kernels.jit.maths.floats import copysign, exact_product, polynomial, sqrt
from msops.kernels.jit.maths.logarithm import log
from msops.kernels.jit.maths.piecewise import has_pieces, piecewise, size_in_pieces


def erf(x: Lanes) -> Lanes:
    """A series below 1. Above, 1 - erfc(x), whose logarithm is close to a polynomial until the result rounds to 1."""
    if has_pieces(x):
        leading = where(abs(x) >= ERF_SWITCH, 1, abs(x))
        return copysign(fma(leading, piecewise(size_in_pieces(x + x), ERF_PIECES), leading), x)
    size, (limit, logarithm) = abs(x), (4, LOG_ERFC_TO_4) if x.dtype.itemsize == 4 else (6, LOG_ERFC_TO_6)
    near = fma(size, polynomial(x * x, ERF_TAIL), size)
    far = 1 - exp_of_nonpositive(polynomial(lesser(limit, size) - 1, logarithm))
    return copysign(where(size < 1, near, far), x)


def erfc(x: Lanes) -> Lanes:
    """exp(-x^2) times a slowly varying factor. The exponential would magnify the rounding of x^2, so that is kept."""
    limit, centre, table = (10.1, 2, SCALED_ERFC_AROUND_2) if x.dtype.itemsize == 4 else (27.3, 4, SCALED_ERFC_AROUND_4)
    size = lesser(limit, abs(x))
    square, lost = exact_product(size, size)
    divisor, divisor_lost = _one_more(size + size)
    inverse = 1 / divisor
    excess = polynomial((size - centre) / (size + centre), table)
    excess = fma(-fma(divisor_lost, inverse, lost), excess + 1, excess)
    gaussian = exp(-square)
    tail = fma(gaussian, excess, gaussian) / divisor
    return where(x < 0, 2 - tail, tail)


def _one_more(x: Lanes) -> tuple[Lanes, Lanes]:
    """x + 1 and what its rounding lost."""
    total = x + 1
    return total, x - (total - 1)


def erfinv(x: Lanes) -> Lanes:
    """Polynomials in w = -log(1 - x^2). Only the last 0.1% of the domain needs more than the first."""
    w = -log((1 - x) * (1 + x))
    near = polynomial(w - 3.125, ERFINV_NEAR)

    def with_tails() -> Lanes:
        root = sqrt(w)
        far = polynomial(root - 3.25, ERFINV_FAR)
        if x.dtype.itemsize == 8:
            far = where(root < 4, far, polynomial(root - 5, ERFINV_FARTHEST))
        return where(w > 6.25, where(w < math.inf, far, w), near)

    return x * choose(anywhere(w > 6.25), with_tails, lambda: near)


def normal_cdf(x: Lanes) -> Lanes:
    """In float32, the error is small next to 1 and not next to the result, which halves the cost.

    The polynomial for the tail's logarithm keeps falling beyond its fit, so it needs no clamp.
    """
    if x.dtype.itemsize == 8:
        return erfc(x * -math.sqrt(0.5)) * 0.5
    tail = exp2_of_nonpositive(polynomial(abs(x), (*LOG2_NORMAL_TAIL[4], -1)))
    return where(x < 0, tail, 1 - tail)
