"""Powers and roots."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from msops.compiler.terms import Lowering, Term
from msops.ops.applying import apply
from msops.ops.math_ops.base import Binary, FloatUnary, Truncating, Unary
from msops.ops.math_ops.slopes import Slope
from msops.ops.math_ops.transcendental import log
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


#: Scalar exponents that need no logarithm
_PRODUCTS: dict[float, str] = {1: "{0}", 2: "{0} * {0}", 3: "{0} * {0} * {0}", 4: "({0} * {0}) * ({0} * {0})"}
_POWERS = {
    **_PRODUCTS,
    -1: "1 / {0}",
    -2: "(1 / {0}) * (1 / {0})",
    0.5: "maths.half_power({0})",
    -0.5: "1 / maths.half_power({0})",
}
_POWER_SLOPES: dict[float, Callable[..., Tensor]] = {
    1: lambda g, z, x: g,
    2: Slope("{g} * ({x} + {x})", x=lambda x: 2),
    3: Slope("{g} * (3 * {x} * {x})", x=lambda x: 6 * x),
    4: Slope("{g} * (4 * {x} * {x} * {x})", x=lambda x: 12 * x * x),
    -2: Slope("-2 * {g} / ({x} * {x} * {x})", 0.02, x=lambda x: 6 / x**4),
    -1: Slope("-{g} * ({z} * {z})", z=lambda z: -2 * z),
    0.5: Slope("{g} / ({z} + {z})", 0.02, z=lambda z: -0.5 / (z * z)),
    -0.5: Slope("{g} * (-0.5 * {z} * {z} * {z})", z=lambda z: -1.5 * z * z),
}


def pow(input: Tensor | float, exponent: Tensor | float) -> Tensor:
    """`input ** exponent`, within 2 ulp and with C's special cases. Negative powers of integers round toward zero.

    >>> ops.pow(Tensor([2, -3]), 3).tolist()
    [8, -27]
    """
    is_simple = isinstance(exponent, (int, float)) and exponent in _POWERS
    return apply(Pow, exponent if is_simple else None, input, exponent)


pows = tensor_pow = pow


class Pow(Binary):
    """See `pow`. Its `attrs` repeat the exponent if that has a formula of its own, and are None otherwise."""

    formula = "maths.pow({0}, {1})"
    cost = 0.45
    parameters = ("input", "exponent")
    partials = (
        Slope(
            "{g} * where({y}.equals(0), 0, {y} * maths.pow({x}, {y} - 1))",
            cost,
            x=lambda x, y: y * (y - 1) * x ** (y - 2),
            y=lambda x, y: x ** (y - 1) * (1 + y * log(x)),
        ),
        Slope(
            "{g} * where({x}.equals(0) & maths.isfinite({z}), 0, {z} * maths.log({x}))",
            0.13,
            z=lambda z, x: log(x),
            x=lambda z, x: z / x,
        ),
    )

    def __call__(self, input: Tensor | float, exponent: Tensor | float) -> Tensor:
        return pow(input, exponent)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> list[Tensor | None]:
        if call.attrs is None:
            return super().backward(call, grad)
        return [_POWER_SLOPES[call.attrs](grad, call.results[0], call.operands[0]), None]

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        simple = (_POWERS if at.type.dtype.kind == "f" else _PRODUCTS).get(at.attrs)
        return cls.mapped(at, simple, operands[:1], Reciprocal.cost) if simple else super().lower(at, *operands)


class Square(Unary):
    """See `square`."""

    formula = "{0} * {0}"
    partials = (_POWER_SLOPES[2],)


def square(input: Tensor) -> Tensor:
    """`input * input`.

    >>> ops.square(Tensor([-2, 3])).tolist()
    [4, 9]
    """
    return apply(Square, None, input)


class Reciprocal(FloatUnary):
    """See `reciprocal`."""

    formula = "1 / {0}"
    cost = 0.02
    partials = (_POWER_SLOPES[-1],)


def reciprocal(input: Tensor) -> Tensor:
    """`1 / input`. Integers and bool give float32.

    >>> ops.reciprocal(Tensor([4, 0])).tolist()
    [0.25, inf]
    """
    return apply(Reciprocal, None, input)


class Inv(Truncating):
    """See `inv`."""

    formula = "1 / {0}"
    cost = 0.02
    parameters = ("x",)
    partials = (_POWER_SLOPES[-1],)


def inv(x: Tensor) -> Tensor:
    """`1 / x` in the dtype of `x`, so integers round toward zero.

    >>> ops.inv(Tensor([4.0, -0.5])).tolist()
    [0.25, -2.0]
    """
    return apply(Inv, None, x)


class Sqrt(FloatUnary):
    """See `sqrt`."""

    formula = "maths.sqrt({0})"
    cost = 0.04
    parameters = ("x",)
    partials = (_POWER_SLOPES[0.5],)

    def __call__(self, x: Tensor) -> Tensor:
        return apply(Sqrt, None, x)


def sqrt(x: Tensor) -> Tensor:
    """The square root, correctly rounded. Integers and bool give float32.

    >>> ops.sqrt(Tensor([4.0, -1.0])).tolist()
    [2.0, nan]
    """
    return apply(Sqrt, None, x)


class Rsqrt(FloatUnary):
    """See `rsqrt`."""

    formula = "1 / maths.sqrt({0})"
    cost = 0.07
    partials = (_POWER_SLOPES[-0.5],)


def rsqrt(input: Tensor) -> Tensor:
    """`1 / sqrt(input)`, within 1.5 ulp. Integers and bool give float32.

    >>> ops.rsqrt(Tensor([4.0, 0.0])).tolist()
    [0.5, inf]
    """
    return apply(Rsqrt, None, input)
