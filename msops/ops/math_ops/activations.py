"""Smooth activations. Each is one kernel, and so is its gradient. Most turn integers and bool into float32."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from msops.errors import complaint
from msops.kernels.constants import GELU_GATE
from msops.ops.applying import apply
from msops.ops.arguments import number
from msops.ops.math_ops.base import FloatUnary, FloatWithNumbers, Truncating
from msops.ops.math_ops.selection import select
from msops.ops.math_ops.slopes import Slope
from msops.ops.math_ops.transcendental import exp, sigmoid, tanh

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


def _gated_bend(linear: float, cubic: float = 0) -> Callable[[Tensor], Tensor]:
    """The second derivative of `x * sigmoid(linear * x + cubic * x ** 3)`."""

    def bend(x: Tensor) -> Tensor:
        gate, rate = sigmoid(x * (linear + cubic * x * x)), linear + 3 * cubic * x * x
        return gate * (1 - gate) * (2 * rate + x * (6 * cubic * x + rate * rate * (1 - 2 * gate)))

    return bend


class GeLU(FloatUnary):
    """`gelu(input, approximate="tanh")`.

    >>> ops.GeLU()(Tensor([0.0, 10.0])).tolist()
    [0.0, 10.0]
    """

    formula = "maths.tanh_gelu({0})"
    cost = 0.08
    partials = (Slope("{g} * maths.tanh_gelu_slope({x})", cost, x=_gated_bend(*GELU_GATE)),)


class ExactGeLU(FloatUnary):
    """See `gelu`."""

    formula = "maths.gelu({0})"
    cost = 0.08
    partials = (
        Slope("{g} * maths.gelu_slope({x})", cost, x=lambda x: exp(x * x / -2) * (2 - x * x) / math.sqrt(2 * math.pi)),
    )


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """`x` times the normal distribution function at `x`.

    With `approximate="tanh"`, it is `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3)))`.

    >>> ops.gelu(Tensor([0.0, 10.0])).tolist()
    [0.0, 10.0]
    """
    if approximate == "none":
        return apply(ExactGeLU, None, input)
    if approximate == "tanh":
        return apply(GeLU, None, input)
    raise ValueError(complaint("gelu", "approximate", "'none' or 'tanh'", repr(approximate)))


class FastGeLU(FloatUnary):
    """See `fast_gelu`."""

    formula = "maths.gated({0}, 1.702)"
    cost = 0.08
    partials = (Slope("{g} * maths.gated_slope({x}, 1.702)", 0.12, x=_gated_bend(1.702)),)
    parameters = ("x",)


def fast_gelu(x: Tensor) -> Tensor:
    """`x * sigmoid(1.702 * x)`.

    >>> ops.fast_gelu(Tensor([0.0, 20.0])).tolist()
    [0.0, 20.0]
    """
    return apply(FastGeLU, None, x)


Gelu = GeLU
FastGelu = FastGeLU


class SiLU(FloatUnary):
    """See `silu`."""

    formula = "maths.gated({0}, 1)"
    cost = 0.08
    partials = (Slope("{g} * maths.gated_slope({x}, 1)", 0.12, x=_gated_bend(1)),)


def silu(input: Tensor) -> Tensor:
    """`input * sigmoid(input)`, which is also called swish.

    >>> ops.silu(Tensor([0.0, 20.0])).tolist()
    [0.0, 20.0]
    """
    return apply(SiLU, None, input)


def _sigmoid_slope(x: Tensor) -> Tensor:
    return sigmoid(x) * sigmoid(-x)


class Softplus(FloatUnary):
    """`log(1 + exp(input))`, without overflow and within 4 ulp.

    >>> ops.Softplus()(Tensor([-200.0, 200.0])).tolist()
    [0.0, 200.0]
    """

    formula = "maths.softplus({0})"
    cost = 0.16
    partials = (Slope("{g} * maths.sigmoid({x})", 0.12, x=_sigmoid_slope),)


class ScaledSoftplus(FloatWithNumbers):
    """See `softplus`."""

    formula = "where({0} * {1} > {2}, {0}, maths.softplus({0} * {1}) * (1 / {1}))"
    cost = 0.17
    partials = (
        Slope(
            "where({x} * {y} > {w}, {g}, {g} * maths.sigmoid({x} * {y}))",
            0.13,
            x=lambda x, beta, threshold: select(x * beta > threshold, 0, beta * _sigmoid_slope(x * beta)),
        ),
        None,
        None,
    )


class UsualSoftplus(FloatUnary):
    """`ScaledSoftplus` at its defaults, which are quicker to apply as constants."""

    formula = "where({0} > 20, {0}, maths.softplus({0}))"
    cost = Softplus.cost
    partials = (
        Slope("where({x} > 20, {g}, {g} * maths.sigmoid({x}))", 0.12, x=lambda x: _sigmoid_slope(x) * (x <= 20)),
    )


def _nonzero(op: str, name: str, value: float) -> float:
    if number(op, name, value) == 0:
        raise ValueError(complaint(op, name, "other than 0", value))
    return float(value)


def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, or `input` itself where `beta * input` is above the threshold.

    >>> ops.softplus(Tensor([-200.0, 3.0]), threshold=2).tolist()
    [0.0, 3.0]
    """
    if type(beta) is type(threshold) is int and beta == 1 and threshold == 20:
        return apply(UsualSoftplus, None, input)
    beta = _nonzero("softplus", "beta", beta)
    return apply(ScaledSoftplus, None, input, beta, number("softplus", "threshold", threshold))


class LogSigmoid(FloatUnary):
    """See `logsigmoid`."""

    formula = "-maths.softplus(-{0})"
    cost = 0.16
    parameters = ("x",)
    partials = (Slope("{g} * maths.sigmoid(-{x})", 0.12, x=lambda x: -_sigmoid_slope(x)),)


def logsigmoid(x: Tensor) -> Tensor:
    """`log(sigmoid(x))`, also where the sigmoid would round to 0 or 1.

    >>> ops.logsigmoid(Tensor([-200.0, 200.0])).tolist()
    [-200.0, -0.0]
    """
    return apply(LogSigmoid, None, x)


def _mish_bend(x: Tensor) -> Tensor:
    gate, rate = tanh(apply(Softplus, None, x)), sigmoid(x)
    return (1 - gate * gate) * rate * (2 + x * (1 - rate - 2 * gate * rate))


class Mish(FloatUnary):
    """See `mish`."""

    formula = "maths.mish({0})"
    cost = 0.13
    parameters = ("x",)
    partials = (Slope("{g} * maths.mish_slope({x})", 0.16, x=_mish_bend),)


def mish(x: Tensor) -> Tensor:
    """`x * tanh(softplus(x))`.

    >>> ops.mish(Tensor([0.0, 20.0])).tolist()
    [0.0, 20.0]
    """
    return apply(Mish, None, x)


class Softsign(FloatUnary):
    """See `softsign`."""

    formula = "{0} / (1 + abs({0}))"
    cost = 0.02
    parameters = ("x",)
    partials = (Slope("{g} / ((1 + abs({x})) * (1 + abs({x})))", 0.02, x=lambda x: -2 * x.sign() / (1 + abs(x)) ** 3),)


def softsign(x: Tensor) -> Tensor:
    """`x / (1 + |x|)`.

    >>> ops.softsign(Tensor([1.0, -3.0])).tolist()
    [0.5, -0.75]
    """
    return apply(Softsign, None, x)


def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`.

    >>> ops.tanhshrink(Tensor([0.0, 20.0])).tolist()
    [0.0, 19.0]
    """
    return input - tanh(input)


class Elu(FloatWithNumbers):
    """See `elu`."""

    formula = "where({0} > 0, {0}, {1} * maths.expm1({0}))"
    cost = 0.12
    parameters = ("input_x", "alpha")
    partials = (
        Slope(
            "where({x} > 0, {g}, {g} * ({y} * maths.exp_of_nonpositive({x})))",
            0.09,
            x=lambda x, alpha: select(x > 0, 0, alpha * exp(x.minimum(0))),
        ),
        None,
    )

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = number(self.name, "alpha", alpha)

    def __call__(self, input_x: Tensor) -> Tensor:
        return apply(Elu, None, input_x, self.alpha)


def elu(input_x: Tensor, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.

    >>> ops.elu(Tensor([-100.0, 3.0]), 2.0).tolist()
    [-2.0, 3.0]
    """
    return apply(Elu, None, input_x, alpha if type(alpha) is float else number("Elu", "alpha", alpha))


class CeLU(FloatWithNumbers):
    """See `celu`."""

    formula = "where({0} > 0, {0}, {1} * maths.expm1({0} / {1}))"
    cost = 0.14
    parameters = ("x", "alpha")
    partials = (
        Slope(
            "where({x} > 0, {g}, {g} * maths.exp({x} / {y}))",
            0.1,
            x=lambda x, alpha: select(x > 0, 0, exp(x.minimum(0) / alpha) / alpha),
        ),
        None,
    )

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = _nonzero("CeLU", "alpha", alpha)

    def __call__(self, x: Tensor) -> Tensor:
        return apply(CeLU, None, x, self.alpha)


def celu(x: Tensor, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere.

    >>> ops.celu(Tensor([-100.0, 3.0]), 2.0).tolist()
    [-2.0, 3.0]
    """
    return apply(CeLU, None, x, _nonzero("CeLU", "alpha", alpha))


_SELU_SLOPE = 1.0507009873554805
_SELU_DEPTH = _SELU_SLOPE * 1.6732632423543772


def _selu_bend(x: Tensor) -> Tensor:
    return select(x >= 0, 0, exp(x.minimum(0)) * _SELU_DEPTH)


class SeLU(Truncating):
    """See `selu`."""

    formula = f"where({{0}} > 0, {_SELU_SLOPE} * {{0}}, {_SELU_DEPTH} * maths.expm1({{0}}))"
    cost = 0.12
    parameters = ("input_x",)
    partials = (
        Slope(
            f"{{g}} * where({{x}} >= 0, {_SELU_SLOPE}, {_SELU_DEPTH} * maths.exp_of_nonpositive({{x}}))",
            0.09,
            x=_selu_bend,
        ),
    )


def selu(input_x: Tensor) -> Tensor:
    """`1.05070 * elu(input_x, 1.67326)`, which keeps a mean of 0 and a variance of 1. Integers keep their dtype.

    >>> ops.selu(Tensor([0.0, 1.0], msops.float64)).tolist()
    [0.0, 1.0507009873554805]
    """
    return apply(SeLU, None, input_x)
