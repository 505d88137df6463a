"""Arithmetic. Binary operators broadcast and promote, and take scalars on either side. Integers wrap."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from msops.compiler.terms import Lowering, Term
from msops.errors import complaint
from msops.ops.applying import apply
from msops.ops.math_ops.base import Binary, FloatBinary, FloatUnary, Truncating, Unary
from msops.ops.math_ops.slopes import Slope
from msops.ops.math_ops.transcendental import log
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Add(Binary):
    """See `add`."""

    formula = "{0} + {1}"
    partials = (lambda g, z, x, y: g, lambda g, z, x, y: g)


def add(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input + other`. For bool it is a logical or.

    >>> ops.add(Tensor([1, 2]), 0.5).tolist()
    [1.5, 2.5]
    """
    return apply(Add, None, input, other)


tensor_add = add
TensorAdd = Add


class Sub(Binary):
    """See `sub`."""

    formula = "{0} - {1}"
    partials = (lambda g, z, x, y: g, lambda g, z, x, y: -g)


def sub(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input - other`. For bool it is an exclusive or.

    >>> ops.sub(10, Tensor([1, 2])).tolist()
    [9, 8]
    """
    return apply(Sub, None, input, other)


tensor_sub = sub


def scaled(other: Tensor | float, alpha: float) -> Tensor | float:
    """The operand of a method that has an `alpha`."""
    return other if type(alpha) is int and alpha == 1 else other * alpha


def subtract(input: Tensor | float, other: Tensor | float, *, alpha: float = 1) -> Tensor:
    """`input - alpha * other`.

    >>> ops.subtract(Tensor([5, 6]), Tensor([1, 2]), alpha=2).tolist()
    [3, 2]
    """
    return apply(Sub, None, input, scaled(other, alpha))


class Mul(Binary):
    """See `mul`."""

    formula = "{0} * {1}"
    partials = (lambda g, z, x, y: g * y, lambda g, z, x, y: g * x)


def mul(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input * other`.

    >>> ops.mul(Tensor([1, 2]), Tensor([[1], [10]])).tolist()
    [[1, 2], [10, 20]]
    """
    return apply(Mul, None, input, other)


multiply = tensor_mul = mul


class Div(FloatBinary):
    """See `div`."""

    formula = "{0} / {1}"
    cost = 0.02
    partials = (
        Slope("{g} / {y}", 0.02, y=lambda y: -1 / (y * y)),
        Slope("-{g} * ({z} / {y})", 0.02, z=lambda z, y: -1 / y, y=lambda z, y: z / (y * y)),
    )


def div(input: Tensor | float, other: Tensor | float, *, rounding_mode: str | None = None) -> Tensor:
    """`input / other`, in float32 for integers. With the `rounding_mode` "floor" or "trunc", integers stay integers.

    >>> ops.div(Tensor([7, -7]), 2).tolist()
    [3.5, -3.5]
    """
    return apply(Div if rounding_mode is None else division(rounding_mode), None, input, other)


def division(rounding_mode: str | None) -> type[Binary]:
    if rounding_mode not in (None, "floor", "trunc"):
        raise ValueError(complaint("Div", "rounding_mode", "None, 'floor' or 'trunc'", repr(rounding_mode)))
    return Div if rounding_mode is None else FloorDiv if rounding_mode == "floor" else TruncateDiv


divide = div


def true_divide(dividend: Tensor | float, divisor: Tensor | float) -> Tensor:
    """`dividend / divisor`, in float32 for integers.

    >>> ops.true_divide(Tensor([7, -7]), 2).tolist()
    [3.5, -3.5]
    """
    return apply(Div, None, dividend, divisor)


def tensor_div(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`true_divide` with other names for its parameters.

    >>> ops.tensor_div(x=Tensor([7, -7]), y=2).tolist()
    [3.5, -3.5]
    """
    return apply(Div, None, x, y)


class RealDiv(Binary):
    """`input / other` as in C: integers stay integers, and round toward zero. Over zero, they saturate.

    >>> ops.RealDiv()(Tensor([7, -7]), 2).tolist()
    [3, -3]
    """

    formula = "maths.divide({0}, {1})"
    cost = 0.04
    partials = (Div.partials[0], lambda g, z, x, y: Div.partials[1](g, z if z.dtype.kind == "f" else div(x, y), x, y))


class TruncateDiv(Binary):
    """See `truncate_div`."""

    formula = "maths.trunc(maths.divide({0}, {1}))"
    cost = 0.04
    partials = ()


def truncate_div(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`x / y`, rounded toward zero, in the operands' dtype.

    >>> ops.truncate_div(Tensor([7.0, -7.0]), 2).tolist()
    [3.0, -3.0]
    """
    return apply(TruncateDiv, None, x, y)


class FloorDiv(Binary):
    """See `floor_divide`."""

    formula = "maths.floor_divide({0}, {1})"
    cost = 0.2
    partials = ()


def floor_divide(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input // other`, as in Python. An integer over zero is the dtype's limit with its sign, or 0 if it is 0.

    >>> ops.floor_divide(Tensor([7, -7]), 2).tolist()
    [3, -4]
    """
    return apply(FloorDiv, None, input, other)


tensor_floordiv = floor_divide


def floor_div(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`floor_divide` with other names for its parameters.

    >>> ops.floor_div(x=Tensor([7, -7]), y=2).tolist()
    [3, -4]
    """
    return apply(FloorDiv, None, x, y)


class FloorMod(Binary):
    """See `remainder`."""

    formula = "maths.remainder({0}, {1})"
    cost = 0.15
    partials = (lambda g, z, x, y: g, lambda g, z, x, y: -g * floor_divide(x, y))


def remainder(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input % other`, exactly, with the sign of `other`. Modulo zero, an integer is 0 and a float NaN.

    >>> ops.remainder(Tensor([7, -7]), 3).tolist()
    [1, 2]
    """
    return apply(FloorMod, None, input, other)


def floor_mod(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`remainder` with other names for its parameters.

    >>> ops.floor_mod(x=Tensor([7, -7]), y=3).tolist()
    [1, 2]
    """
    return apply(FloorMod, None, x, y)


floormod = tensor_mod = floor_mod


class Mod(Binary):
    """See `fmod`."""

    formula = "maths.fmod({0}, {1})"
    cost = 0.15
    partials = (lambda g, z, x, y: g, lambda g, z, x, y: -g * div(x - z, y).round())


def fmod(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input - trunc(input / other) * other`, exactly, with the sign of `input`. Modulo zero it is as `remainder`.

    >>> ops.fmod(Tensor([7, -7]), 3).tolist()
    [1, -1]
    """
    return apply(Mod, None, input, other)


class TruncateMod(Mod):
    """See `truncate_mod`."""


def truncate_mod(x: Tensor | float, y: Tensor | float) -> Tensor:
    """The remainder of `truncate_div`, which is `fmod`.

    >>> ops.truncate_mod(Tensor([7, -7]), 3).tolist()
    [1, -1]
    """
    return apply(TruncateMod, None, x, y)


def frac(x: Tensor) -> Tensor:
    """The fraction of each element, with its sign.

    >>> ops.frac(Tensor([2.5, -1.25])).tolist()
    [0.5, -0.25]
    """
    return apply(Mod, None, x, 1)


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
    cost = 0.6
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
        return cls.mapped(at, simple, operands[:1], Div.cost) if simple else super().lower(at, *operands)


class Neg(Unary):
    """See `neg`."""

    formula = "-{0}"
    kinds = "iuf"
    partials = (lambda g, z, x: -g,)


def neg(input: Tensor) -> Tensor:
    """`-input`.

    >>> ops.neg(Tensor([1.5, 0.0])).tolist()
    [-1.5, -0.0]
    """
    return apply(Neg, None, input)


negative = neg


class Abs(Unary):
    """See `abs`."""

    formula = "abs({0})"
    partials = (Slope("where({x} > 0, {g}, where({x} < 0, -{g}, 0))"),)


def abs(input: Tensor) -> Tensor:
    """`|input|`. The least value of a signed integer stays as it is.

    >>> ops.abs(Tensor([-2, 3])).tolist()
    [2, 3]
    """
    return apply(Abs, None, input)


absolute = abs


class Sign(Unary):
    """See `sign`."""

    formula = "maths.sign({0})"
    partials = ()


def sign(input: Tensor) -> Tensor:
    """-1, 0 or 1, in the input's dtype. NaN stays NaN.

    >>> ops.sign(Tensor([-2.5, 0.0, 3.0])).tolist()
    [-1.0, 0.0, 1.0]
    """
    return apply(Sign, None, input)


sgn = sign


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
