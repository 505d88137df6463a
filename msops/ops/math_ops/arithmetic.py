"""Arithmetic. Binary operators broadcast and promote, and take scalars on either side. Integers wrap."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msops.ops.applying import apply
from msops.ops.math_ops.base import Binary, Unary
from msops.ops.math_ops.slopes import Slope

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Add(Binary):
    """See `add`."""

    formula = "{0} + {1}"
    fractions = "kept"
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
    fractions = "kept"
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
    fractions = "taken"
    partials = (lambda g, z, x, y: g * y, lambda g, z, x, y: g * x)


def mul(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input * other`.

    >>> ops.mul(Tensor([1, 2]), Tensor([[1], [10]])).tolist()
    [[1, 2], [10, 20]]
    """
    return apply(Mul, None, input, other)


multiply = tensor_mul = mul


class Neg(Unary):
    """See `neg`."""

    formula = "-{0}"
    fractions = "kept"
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
