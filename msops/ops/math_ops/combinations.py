"""Short runs of arithmetic that are one operator, and so one pass over memory in eager mode too."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msops.compiler.terms import Lowering, Term, copy
from msops.dtype import Type
from msops.errors import complaint
from msops.graph.types import TensorType, result_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.math_ops.arithmetic import Add
from msops.ops.math_ops.base import (
    Binary,
    Elementwise,
    FloatBinary,
    floating,
)
from msops.ops.math_ops.slopes import Slope
from msops.ops.primitive import Primitive
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class AddN(Primitive):
    """See `addn`."""

    def __call__(self, x: Sequence[Tensor]) -> Tensor:
        return addn(x)

    @classmethod
    def infer(cls, attrs: None, *types: TensorType) -> TensorType:
        first = types[0]
        for x in types:
            checks.tensor(cls.name, "x", x)
            if x.dtype is not first.dtype:
                raise TypeError(complaint(cls.name, "x", "Tensors of one dtype", f"{first.dtype} and {x.dtype}"))
            if x.shape != first.shape:
                raise ValueError(complaint(cls.name, "x", "Tensors of one shape", f"{first.shape} and {x.shape}"))
        return result_type(first.dtype, first.shape, types)

    @staticmethod
    def lower(at: Lowering, *operands: Term) -> Term:
        if len(operands) == 1:
            return copy(at.type, operands[0])
        return functools.reduce(lambda total, x: Add.lower(at, total, x), operands)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> list[Tensor]:
        return [grad] * len(call.operands)


def addn(x: Sequence[Tensor]) -> Tensor:
    """The sum of Tensors of one shape and dtype, from the first to the last.

    >>> ops.addn([Tensor([1, 2]), Tensor([10, 20]), Tensor([100, 200])]).tolist()
    [111, 222]
    """
    if not isinstance(x, (tuple, list)):
        raise TypeError(complaint("AddN", "x", "a tuple or list of Tensors", checks.describe(x)))
    if not x:
        raise ValueError(complaint("AddN", "x", "one or more Tensors", "none"))
    return apply(AddN, None, *x)


class SquaredDifference(Binary):
    """`(input - other) ** 2`.

    >>> ops.SquaredDifference()(Tensor([1, 5]), 3).tolist()
    [4, 4]
    """

    formula = "({0} - {1}) * ({0} - {1})"
    partials = (
        Slope("{g} * (2 * ({x} - {y}))", x=lambda x, y: 2, y=lambda x, y: -2),
        Slope("{g} * (2 * ({y} - {x}))", x=lambda x, y: -2, y=lambda x, y: 2),
    )


class MulNoNan(Binary):
    """`input * other`, but 0 where `other` is 0, whatever `input` is.

    >>> ops.MulNoNan()(Tensor([float("inf"), 2.0]), Tensor([0.0, 3.0])).tolist()
    [0.0, 6.0]
    """

    formula = "where({1}.equals(0), 0, {0} * {1})"
    partials = (lambda g, z, x, y: apply(MulNoNan, None, g, y), lambda g, z, x, y: apply(MulNoNan, None, x, g))


class DivNoNan(FloatBinary):
    """`input / other`, but 0 where `other` is 0. Integers and bool give float32.

    >>> ops.DivNoNan()(Tensor([1.0, 1.0]), Tensor([0.0, 4.0])).tolist()
    [0.0, 0.25]
    """

    formula = "where({1}.equals(0), 0, {0} / {1})"
    cost = 0.02
    partials = (
        lambda g, z, x, y: apply(DivNoNan, None, g, y),
        Slope(
            "where({y}.equals(0), 0, -{g} * ({z} / {y}))",
            cost,
            z=lambda z, y: apply(DivNoNan, None, -1, y),
            y=lambda z, y: apply(DivNoNan, None, z, y * y),
        ),
    )


class Xdivy(FloatBinary):
    """See `xdivy`."""

    formula = "where({0}.equals(0), 0, {0} / {1})"
    cost = 0.02
    parameters = ("x", "y")
    partials = (
        Slope("where({x}.equals(0), 0, {g} / {y})", cost, y=lambda x, y: xdivy(x != 0, -y * y)),
        Slope(
            "where({z}.equals(0), 0, -{g} * ({z} / {y}))",
            cost,
            z=lambda z, y: xdivy(z != 0, -y),
            y=lambda z, y: xdivy(z, y * y),
        ),
    )


def xdivy(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`x / y`, but 0 where `x` is 0. Integers and bool give float32.

    >>> ops.xdivy(Tensor([0.0, 1.0]), 0).tolist()
    [0.0, inf]
    """
    return apply(Xdivy, None, x, y)


class Lerp(Elementwise):
    """See `lerp`."""

    formula = "{0} + {2} * ({1} - {0})"
    parameters = ("input", "end", "weight")
    partials = (
        Slope("{g} * (1 - {w})", w=lambda weight: -1),
        lambda g, z, x, end, weight: g * weight,
        Slope("{g} * ({y} - {x})", x=lambda x, end: -1, y=lambda x, end: 1),
    )

    def __call__(self, input: Tensor, end: Tensor, weight: Tensor | float) -> Tensor:
        return apply(Lerp, None, input, end, weight)

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        return floating(super().operand_dtype(*types[:2]))


def lerp(input: Tensor, end: Tensor, weight: Tensor | float) -> Tensor:
    """`input + weight * (end - input)`. All three broadcast, and the weight takes the others' dtype.

    >>> ops.lerp(Tensor([0.0, 4.0]), Tensor([10.0, 0.0]), 0.25).tolist()
    [2.5, 3.0]
    """
    return apply(Lerp, None, input, end, weight)


class AddScaled(Elementwise):
    """`input + value * f(tensor1, tensor2)`. The value takes the dtype of the other three."""

    parameters = ("input", "tensor1", "tensor2", "value")

    def __call__(self, input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Tensor | float) -> Tensor:
        return apply(self.__class__, None, input, tensor1, tensor2, value)

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        return super().operand_dtype(*types[:3])


class Addcmul(AddScaled):
    """See `addcmul`."""

    formula = "{0} + {1} * {2} * {3}"
    partials = (
        lambda g, z, x, a, b, value: g,
        lambda g, z, x, a, b, value: g * b * value,
        lambda g, z, x, a, b, value: g * a * value,
        lambda g, z, x, a, b, value: g * a * b,
    )


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Tensor | float = 1) -> Tensor:
    """`input + tensor1 * tensor2 * value`.

    >>> ops.addcmul(Tensor([1, 2]), Tensor([3, 4]), Tensor([10, 100]), 2).tolist()
    [61, 802]
    """
    return apply(Addcmul, None, input, tensor1, tensor2, value)


class Addcdiv(AddScaled):
    """See `addcdiv`."""

    formula = "{0} + {1} * {3} / {2}"
    cost = 0.02
    partials = (
        lambda g, z, x, a, b, value: g,
        lambda g, z, x, a, b, value: g * value / b,
        lambda g, z, x, a, b, value: -(g * value / b) * a / b,
        lambda g, z, x, a, b, value: g * a / b,
    )

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        return floating(super().operand_dtype(*types))


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Tensor | float = 1) -> Tensor:
    """`input + tensor1 * value / tensor2`. Integers and bool give float32.

    >>> ops.addcdiv(Tensor([1.0, 2.0]), Tensor([3.0, 4.0]), Tensor([2.0, 8.0]), 2).tolist()
    [4.0, 3.0]
    """
    return apply(Addcdiv, None, input, tensor1, tensor2, value)
