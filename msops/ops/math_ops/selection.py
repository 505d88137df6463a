"""Operators that choose between their operands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msops.compiler.terms import Lowering, Map, Term
from msops.graph.types import TensorType, result_type
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply, apply_many
from msops.ops.math_ops.base import Binary, Unary
from msops.ops.math_ops.slopes import Slope
from msops.ops.primitive import Guard, Primitive
from msops.ops.tape import Call
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


def _shares(beats: str) -> tuple[Slope, Slope]:
    """The gradient goes to the operand that was chosen, and half to each if they tie. With a NaN, both get it."""
    share = "where({{x}}.equals({{y}}), {{g}} * 0.5, where({} {} {}, 0, {{g}}))"
    return Slope(share.format("{y}", beats, "{x}")), Slope(share.format("{x}", beats, "{y}"))


class Maximum(Binary):
    """See `maximum`."""

    formula = "maths.maximum({0}, {1})"
    partials = _shares(">")


def maximum(input: Tensor | float, other: Tensor | float) -> Tensor:
    """The greater of the two, or NaN if either is NaN. Of two zeros it is `other`.

    >>> ops.maximum(Tensor([1, 5]), 3).tolist()
    [3, 5]
    """
    return apply(Maximum, None, input, other)


class Minimum(Binary):
    """See `minimum`."""

    formula = "maths.minimum({0}, {1})"
    partials = _shares("<")


def minimum(input: Tensor | float, other: Tensor | float) -> Tensor:
    """The lesser of the two, or NaN if either is NaN. Of two zeros it is `other`.

    >>> ops.minimum(Tensor([1, 5]), 3).tolist()
    [1, 3]
    """
    return apply(Minimum, None, input, other)


def clamp(input: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    """`minimum(maximum(input, min), max)`. One of the bounds may be None.

    >>> ops.clamp(Tensor([1, 5, 9]), 2, 6).tolist()
    [2, 5, 6]
    """
    if min is None and max is None:
        raise ValueError("For 'clamp', one of 'min' and 'max' must be given, but got None for both.")
    raised = input if min is None else apply(Maximum, None, input, min)
    return raised if max is None else apply(Minimum, None, raised, max)


clip = clamp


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


class Select(Primitive):
    """See `select`."""

    def __call__(self, condition: Tensor | bool, input: Tensor | float, other: Tensor | float) -> Tensor:
        return apply_many(Select, None, condition, input, other)

    @classmethod
    def infer(cls, attrs: None, condition: TensorType, x: TensorType, y: TensorType) -> TensorType:
        checks.kind(cls.name, "condition", condition, "b")
        shape = checks.broadcast_shape(cls.name, condition, x, y)
        return result_type(checks.common_dtype(cls.name, x, y), shape, (x, y, condition))

    @classmethod
    def guard(cls, attrs: None, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, condition: Term, x: Term, y: Term) -> Term:
        choices = [source.cast(place, term.type.dtype, at.type.dtype) for place, term in (("{1}", x), ("{2}", y))]
        return Map(at.type, source.WHERE.format("{0}", *choices), condition, x, y)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> list[Tensor | None]:
        condition, (_, needs_input, needs_other) = call.operands[0], call.needs
        return [
            None,
            select(condition, grad, 0) if needs_input else None,
            select(condition, 0, grad) if needs_other else None,
        ]


def select(condition: Tensor | bool, input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input` where the bool `condition` holds, and `other` elsewhere. All three broadcast, and may be scalars.

    >>> ops.select(Tensor([True, False]), Tensor([1, 2]), -1).tolist()
    [1, -1]
    """
    return apply_many(Select, None, condition, input, other)


where = select
