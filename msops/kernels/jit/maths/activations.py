"""Smooth activations, and the slopes that their gradients need."""

from __future__ import annotations

import math

from msops.kernels.coefficients import (
    GELU_GATE_PIECES,
    GELU_SLOPE_PIECES,
    TANH_GELU_GATE_PIECES,
    TANH_GELU_SLOPE_PIECES,
)
from msops.kernels.constants import GELU_GATE
from msops.kernels.jit.lanes import Lanes, fma, greater, lesser, where
from msops.kernels.jit.maths.exponential import exp, exp2_of_nonpositive, exp_of_nonpositive, factors_of_exp2
from msops.kernels.jit.maths.floats import exponent_bias
from msops.kernels.jit.maths.logarithm import log1p_up_to_one
from msops.kernels.jit.maths.piecewise import Pieces, has_pieces, piecewise, size_in_pieces
from msops.kernels.jit.maths.special import normal_cdf

_LOG2_E = 1 / math.log(2)


def _above_minus_infinity(x: Lanes) -> Lanes:
    """Every gate here is 0 this far out, and -inf times that would be NaN."""
    return greater(-1000, x)


def _flat_beyond(x: Lanes) -> Lanes:
    """Likewise, every slope is constant at both ends."""
    return lesser(1000, _above_minus_infinity(x))


def _cubic(x: Lanes, linear: float, cubic: float) -> Lanes:
    return x * (fma(x * x, cubic, linear) if cubic else linear)


def gated(x: Lanes, linear: float, cubic: float = 0) -> Lanes:
    """x sigmoid(linear x + cubic x^3)."""
    t, bias = _cubic(x, -linear * _LOG2_E, -cubic * _LOG2_E), exponent_bias(x)
    return _above_minus_infinity(x) / fma(*factors_of_exp2(lesser(bias + 1, greater(-bias, t))), 1)


def gated_slope(x: Lanes, linear: float, cubic: float = 0) -> Lanes:
    """s + x t' s (1 - s). Both s and 1 - s come from an exponential below 1, so neither cancels."""
    x = _flat_beyond(x)
    e = exp2_of_nonpositive(_cubic(abs(x), -linear * _LOG2_E, -cubic * _LOG2_E))
    larger = 1 / (e + 1)
    smaller = e * larger
    return fma(_cubic(x, linear, 3 * cubic), smaller * larger, where(x < 0, smaller, larger))


def _gated_by_pieces(x: Lanes, gate: Pieces) -> Lanes:
    """A gate with gate(x) = 1 - gate(-x) leaves max(x, 0) - |x| gate(-|x|). The constant keeps the sign of a zero."""
    size = size_in_pieces(x)
    return fma(-size, piecewise(size, gate), greater(-0.0, x))


def _slope_by_pieces(x: Lanes, slope: Pieces) -> Lanes:
    on_the_left = piecewise(size_in_pieces(x), slope)
    return where(x < 0, on_the_left, 1 - on_the_left)


def tanh_gelu(x: Lanes) -> Lanes:
    return _gated_by_pieces(x, TANH_GELU_GATE_PIECES) if has_pieces(x) else gated(x, *GELU_GATE)


def tanh_gelu_slope(x: Lanes) -> Lanes:
    return _slope_by_pieces(x, TANH_GELU_SLOPE_PIECES) if has_pieces(x) else gated_slope(x, *GELU_GATE)


def gelu(x: Lanes) -> Lanes:
    return _gated_by_pieces(x, GELU_GATE_PIECES) if has_pieces(x) else _above_minus_infinity(x) * normal_cdf(x)


def gelu_slope(x: Lanes) -> Lanes:
    if has_pieces(x):
        return _slope_by_pieces(x, GELU_SLOPE_PIECES)
    x = _flat_beyond(x)
    density = exp2_of_nonpositive(fma(x * x, -_LOG2_E / 2, -math.log2(2 * math.pi) / 2))
    return fma(x, density, normal_cdf(x))


def softplus(x: Lanes) -> Lanes:
    return greater(x, 0) + log1p_up_to_one(exp_of_nonpositive(-abs(x)))


def _mish_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """e = exp(x) and n = e (e + 2), for tanh(softplus(x)) = n / (n + 2). From 21 on, that rounds to 1."""
    e = exp(lesser(21, x))
    return e, fma(e, e, e + e)


def mish(x: Lanes) -> Lanes:
    _, n = _mish_parts(x)
    return _above_minus_infinity(x) * (n / (n + 2))


def mish_slope(x: Lanes) -> Lanes:
    e, n = _mish_parts(x)
    divisor = n + 2
    return fma(4 * lesser(21, _above_minus_infinity(x)), fma(e, e, e) / divisor, n) / divisor
