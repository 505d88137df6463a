"""Activations that are made of straight or parabolic pieces. At a kink, each has MindSpore's gradient."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msops.errors import complaint
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, number
from msops.ops.math_ops.base import FloatWithNumbers, Truncating, Unary, WithNumbers
from msops.ops.math_ops.comparison import greater
from msops.ops.math_ops.selection import ClipByValue, masked_fill
from msops.ops.math_ops.slopes import Slope
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class ReLU(Unary):
    """See `relu`."""

    formula = "where({0} <= 0, 0, {0})"
    partials = (Slope("where({z} > 0, {g}, 0)"),)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`maximum(input, 0)`, in the input's dtype. NaN stays NaN.

    >>> ops.relu(Tensor([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """
    if inplace is False or not checks.flag("ReLU", "inplace", inplace):
        return apply(ReLU, None, input)
    apply_into([input], "input", ReLU, None, input)
    return input


class ReLU6(Unary):
    """See `relu6`."""

    formula = "where({0} <= 0, 0, where({0} > 6, 6, {0}))"
    parameters = ("x",)
    partials = (Slope("where(({x} > 0) & ({x} <= 6), {g}, 0)"),)


def relu6(x: Tensor) -> Tensor:
    """`x` clamped to [0, 6], in its own dtype.

    >>> ops.relu6(Tensor([-1.0, 2.0, 7.0])).tolist()
    [0.0, 2.0, 6.0]
    """
    return apply(ReLU6, None, x)


class LeakyReLU(WithNumbers):
    """See `leaky_relu`."""

    formula = "where({0} > 0, {0}, {0} * {1})"
    parameters = ("input", "alpha")
    partials = (Slope("{g} * where({x} > 0, 1, where({x} < 0, {y}, (1 + {y}) * 0.5))"), None)


def leaky_relu(input: Tensor, alpha: float = 0.2) -> Tensor:
    """`input` where it is positive, and `alpha * input` elsewhere. `alpha` takes the input's dtype.

    >>> ops.leaky_relu(Tensor([-2.0, 3.0]), 0.25).tolist()
    [-0.5, 3.0]
    """
    return apply(LeakyReLU, None, input, alpha if type(alpha) is float else number("leaky_relu", "alpha", alpha))


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`input` clamped to the two bounds, in its own dtype.

    >>> ops.hardtanh(Tensor([-2.0, 0.5, 3.0])).tolist()
    [-1.0, 0.5, 1.0]
    """
    low, high = number("hardtanh", "min_val", min_val), number("hardtanh", "max_val", max_val)
    return apply(ClipByValue, None, input, low, high)


class HSigmoid(Truncating):
    """See `hardsigmoid`."""

    formula = "where({0} <= -3, 0, where({0} >= 3, 1, ({0} + 3) / 6))"
    cost = 0.02
    partials = (Slope("where(abs({x}) >= 3, 0, {g} / 6)", 0.02),)


def hardsigmoid(input: Tensor) -> Tensor:
    """`relu6(input + 3) / 6`. Integers keep their dtype.

    >>> ops.hardsigmoid(Tensor([-4.0, 0.0, 4.0])).tolist()
    [0.0, 0.5, 1.0]
    """
    return apply(HSigmoid, None, input)


class HSwish(Truncating):
    """See `hardswish`."""

    formula = "where({0} <= -3, 0, where({0} >= 3, {0}, {0} * ({0} + 3) / 6))"
    cost = 0.02
    partials = (
        Slope(
            "where({x} < -3, 0, where({x} > 3, {g}, {g} * ({x} / 3 + 0.5)))",
            0.02,
            x=lambda x: (abs(x) <= 3).astype(x.dtype) / 3,
        ),
    )


def hardswish(input: Tensor) -> Tensor:
    """`input * hardsigmoid(input)`. Integers keep their dtype.

    >>> ops.hardswish(Tensor([-4.0, 1.5, 4.0])).tolist()
    [0.0, 1.125, 4.0]
    """
    return apply(HSwish, None, input)


class Shrink(FloatWithNumbers):
    """Gives 0 within `lambd` of 0. Integers and bool become float32."""

    parameters = ("input", "lambd")
    partials = (Slope("where(abs({x}) <= {y}, 0, {g})"), None)

    def __init__(self, lambd: float = 0.5) -> None:
        self.lambd = self.checked(lambd)

    def __call__(self, input: Tensor) -> Tensor:
        return apply(self.__class__, None, input, self.lambd)

    @classmethod
    def checked(cls, lambd: float) -> float:
        return number(cls.name, "lambd", lambd)


class HShrink(Shrink):
    """See `hardshrink`."""

    formula = "where(abs({0}) <= {1}, 0, {0})"


def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """0 where `|input| <= lambd`, and `input` elsewhere.

    >>> ops.hardshrink(Tensor([-2.0, 0.5, 1.0])).tolist()
    [-2.0, 0.0, 1.0]
    """
    return apply(HShrink, None, input, lambd if type(lambd) is float else HShrink.checked(lambd))


class SoftShrink(Shrink):
    """See `softshrink`."""

    formula = "where(abs({0}) <= {1}, 0, {0} - maths.copysign({1}, {0}))"

    @classmethod
    def checked(cls, lambd: float) -> float:
        if not number(cls.name, "lambd", lambd) >= 0:
            raise ValueError(complaint(cls.name, "lambd", "at least 0", lambd))
        return float(lambd)


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Each element moved toward 0 by `lambd`, but not past it.

    >>> ops.softshrink(Tensor([-2.0, 0.25, 1.0])).tolist()
    [-1.5, 0.0, 0.5]
    """
    return apply(SoftShrink, None, input, lambd if type(lambd) is float and lambd >= 0 else SoftShrink.checked(lambd))


soft_shrink = softshrink


class Threshold(WithNumbers):
    """`threshold`, for floats."""

    formula = "where({0} > {1}, {0}, {2})"
    partials = (Slope("where({x} > {y}, {g}, 0)"), None, None)


def threshold(input: Tensor, thr: float, value: float) -> Tensor:
    """`input` where it is above `thr`, and `value` elsewhere.

    >>> ops.threshold(Tensor([1.0, 2.0]), 1, -5).tolist()
    [-5.0, 2.0]
    """
    thr, value = number("threshold", "thr", thr), number("threshold", "value", value)
    input = as_tensor("threshold", "input", input)
    if input.dtype.kind == "f":
        return apply(Threshold, None, input, thr, value)
    return masked_fill(input, ~greater(input, thr), value)  # an integer is compared with the true threshold
