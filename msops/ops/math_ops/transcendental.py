"""Exponentials, logarithms and their kin. Integers and bool give float32; float16 is computed in float32."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from msops.compiler.terms import Lowering, Term
from msops.dtype import float16
from msops.ops.applying import apply
from msops.ops.math_ops.base import FloatBinary, FloatUnary
from msops.ops.math_ops.slopes import Slope
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Exp(FloatUnary):
    """See `exp`."""

    formula = "maths.exp({0})"
    cost = 0.08
    partials = (lambda g, z, x: g * z,)


def exp(input: Tensor) -> Tensor:
    """`e ** input`, within 2 ulp.

    >>> ops.exp(Tensor([0.0, float("-inf")])).tolist()
    [1.0, 0.0]
    """
    return apply(Exp, None, input)


tensor_exp = exp


class Expm1(FloatUnary):
    """See `expm1`."""

    formula = "maths.expm1({0})"
    cost = 0.12
    partials = (Slope("{g} * maths.exp({x})", 0.08, x=exp),)


def expm1(input: Tensor) -> Tensor:
    """`exp(input) - 1`, also near zero, within 2 ulp.

    >>> ops.expm1(Tensor([1e-30, -50.0], msops.float64)).tolist()
    [1e-30, -1.0]
    """
    return apply(Expm1, None, input)


tensor_expm1 = expm1


class Log(FloatUnary):
    """See `log`."""

    formula = "maths.log({0})"
    cost = 0.12
    partials = (lambda g, z, x: g / x,)


def log(input: Tensor) -> Tensor:
    """The natural logarithm, within 2 ulp.

    >>> ops.log(Tensor([1.0, 0.0, -1.0])).tolist()
    [0.0, -inf, nan]
    """
    return apply(Log, None, input)


class Log2(FloatUnary):
    """See `log2`."""

    formula = "maths.log_to_base({0}, 2)"
    cost = 0.14
    partials = (Slope(f"{{g}} / ({{x}} * {math.log(2)})", 0.02, x=lambda x: -1 / math.log(2) / (x * x)),)


def log2(input: Tensor) -> Tensor:
    """The logarithm to the base 2, within 3 ulp.

    >>> ops.log2(Tensor([8.0, 1.0])).tolist()
    [3.0, 0.0]
    """
    return apply(Log2, None, input)


class Log10(FloatUnary):
    """See `log10`."""

    formula = "maths.log_to_base({0}, 10)"
    cost = 0.14
    partials = (Slope(f"{{g}} / ({{x}} * {math.log(10)})", 0.02, x=lambda x: -1 / math.log(10) / (x * x)),)


def log10(input: Tensor) -> Tensor:
    """The logarithm to the base 10, within 2.5 ulp.

    >>> ops.log10(Tensor([1000.0, 1.0])).tolist()
    [3.0, 0.0]
    """
    return apply(Log10, None, input)


class Log1p(FloatUnary):
    """See `log1p`."""

    formula = "maths.log1p({0})"
    cost = 0.15
    partials = (Slope("{g} / ({x} + 1)", 0.02, x=lambda x: -1 / (x + 1) ** 2),)


def log1p(input: Tensor) -> Tensor:
    """`log(1 + input)`, also near zero, within 2 ulp.

    >>> ops.log1p(Tensor([1e-30, -1.0], msops.float64)).tolist()
    [1e-30, -inf]
    """
    return apply(Log1p, None, input)


class Sin(FloatUnary):
    """See `sin`."""

    formula = "maths.sin({0})"
    cost = 0.15
    partials = (Slope("{g} * maths.cos({x})", cost, x=lambda x: -sin(x)),)


def sin(input: Tensor) -> Tensor:
    """The sine of an angle of any size in radians, within 2 ulp.

    >>> ops.sin(Tensor([0.0, np.pi / 2])).tolist()
    [0.0, 1.0]
    """
    return apply(Sin, None, input)


class Cos(FloatUnary):
    """See `cos`."""

    formula = "maths.cos({0})"
    cost = 0.15
    partials = (Slope("-{g} * maths.sin({x})", cost, x=lambda x: -cos(x)),)


def cos(input: Tensor) -> Tensor:
    """The cosine of an angle of any size in radians, within 2 ulp.

    >>> ops.cos(Tensor([0.0, np.pi])).tolist()
    [1.0, -1.0]
    """
    return apply(Cos, None, input)


class Sinh(FloatUnary):
    """See `sinh`."""

    formula = "maths.sinh({0})"
    cost = 0.12
    partials = (Slope("{g} * maths.cosh({x})", cost, x=lambda x: sinh(x)),)


def sinh(input: Tensor) -> Tensor:
    """`(exp(x) - exp(-x)) / 2` of each element, within 2 ulp.

    >>> ops.sinh(Tensor([0.0, float("-inf")])).tolist()
    [0.0, -inf]
    """
    return apply(Sinh, None, input)


class Cosh(FloatUnary):
    """See `cosh`."""

    formula = "maths.cosh({0})"
    cost = 0.1
    partials = (Slope("{g} * maths.sinh({x})", cost, x=lambda x: cosh(x)),)

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        return cls.mapped(
            at, "maths.cosh_of_half({0})" if at.type.dtype is float16 else cls.formula, operands, cls.cost
        )


def cosh(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`(exp(x) + exp(-x)) / 2` of each element, within 2 ulp. Integers and bool give float32.

    >>> ops.cosh(Tensor([0.0, float("-inf")])).tolist()
    [1.0, inf]
    """
    if out is None:
        return apply(Cosh, None, input)
    apply_into([out], "out", Cosh, None, input)
    return out


class Tanh(FloatUnary):
    """See `tanh`."""

    formula = "maths.tanh({0})"
    cost = 0.1
    partials = (Slope("{g} * ((1 - {z}) * (1 + {z}))", z=lambda z: -2 * z),)


def tanh(input: Tensor) -> Tensor:
    """`sinh(input) / cosh(input)`, within 3 ulp.

    >>> ops.tanh(Tensor([0.0, -20.0])).tolist()
    [0.0, -1.0]
    """
    return apply(Tanh, None, input)


class Sigmoid(FloatUnary):
    """See `sigmoid`."""

    formula = "maths.sigmoid({0})"
    cost = 0.12
    partials = (Slope("{g} * ({z} * (1 - {z}))", z=lambda z: 1 - 2 * z),)


def sigmoid(input: Tensor) -> Tensor:
    """`1 / (1 + exp(-input))`, within 2 ulp.

    >>> ops.sigmoid(Tensor([0.0, 200.0, -200.0])).tolist()
    [0.5, 1.0, 0.0]
    """
    return apply(Sigmoid, None, input)


_ERF_AT_0 = 2 / math.sqrt(math.pi)


class Erf(FloatUnary):
    """See `erf`."""

    formula = "maths.erf({0})"
    cost = 0.12
    partials = (
        Slope(f"{{g}} * ({_ERF_AT_0} * maths.exp(-{{x}} * {{x}}))", 0.1, x=lambda x: -2 * _ERF_AT_0 * x * exp(-x * x)),
    )


def erf(input: Tensor) -> Tensor:
    """The integral of `2 / sqrt(pi) * exp(-t * t)` from 0 to each element, within 2 ulp.

    >>> ops.erf(Tensor([0.0, -10.0])).tolist()
    [0.0, -1.0]
    """
    return apply(Erf, None, input)


class Erfc(FloatUnary):
    """See `erfc`."""

    formula = "maths.erfc({0})"
    cost = 0.25
    partials = (
        Slope(f"{{g}} * (-{_ERF_AT_0} * maths.exp(-{{x}} * {{x}}))", 0.1, x=lambda x: 2 * _ERF_AT_0 * x * exp(-x * x)),
    )


def erfc(input: Tensor) -> Tensor:
    """`1 - erf(input)`, also where that is tiny, within 6 ulp.

    >>> ops.erfc(Tensor([0.0, -10.0])).tolist()
    [1.0, 2.0]
    """
    return apply(Erfc, None, input)


class Erfinv(FloatUnary):
    """See `erfinv`."""

    formula = "maths.erfinv({0})"
    cost = 0.3
    partials = (
        Slope(f"{{g}} * (maths.exp({{z}} * {{z}}) * {1 / _ERF_AT_0})", 0.1, z=lambda z: 2 / _ERF_AT_0 * z * exp(z * z)),
    )


def erfinv(input: Tensor) -> Tensor:
    """The inverse of `erf`, within 3.5 ulp.

    >>> ops.erfinv(Tensor([0.0, -1.0, 2.0])).tolist()
    [0.0, -inf, nan]
    """
    return apply(Erfinv, None, input)


class Xlogy(FloatBinary):
    """See `xlogy`."""

    formula = "where({0}.equals(0) & ~maths.isnan({1}), 0, {0} * maths.log({1}))"
    cost = 0.13
    partials = (
        Slope("where({x}.equals(0) & ({y} <= 0), 0, {g} * maths.log({y}))", cost, y=lambda x, y: 1 / y),
        Slope("where({x}.equals(0), 0, {g} * ({x} / {y}))", 0.02, x=lambda x, y: 1 / y, y=lambda x, y: -x / (y * y)),
    )


def xlogy(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input * log(other)`, but 0 where `input` is 0 and `other` is not NaN.

    >>> ops.xlogy(Tensor([0.0, 2.0]), 0).tolist()
    [0.0, -inf]
    """
    return apply(Xlogy, None, input, other)
