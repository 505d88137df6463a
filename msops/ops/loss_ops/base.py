"""What losses share: their reduction."""

from __future__ import annotations

import math
from typing import Any

from msops.compiler.terms import Constant, Term, at_least_1d, compute, copy, seen_as
from msops.dtype import float64
from msops.errors import complaint
from msops.graph.types import TensorType, tensor_type
from msops.ops.reduce_ops import float_for, total


def checked_reduction(op: str, reduction: Any) -> str:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(complaint(op, "reduction", "'mean', 'sum' or 'none'", repr(reduction)))
    return reduction


def sum_of_all(x: Term) -> Term:
    """A float64 with one element along each axis of `x`, or along one if it has none."""
    x = at_least_1d(x)
    return total(x, tuple(range(len(x.type.shape))), float_for(x.type.dtype))


def reduced(type: TensorType, losses: Term, reduction: str, count: Term | None = None) -> Term:
    """The losses as they are, or their sum, or that over `count`, which by default is their number."""
    if reduction == "none":
        return seen_as(type, copy(tensor_type(type.dtype, losses.type.shape, losses.type.strides), losses))
    if not losses.type.size:
        return copy(type, Constant(math.nan if reduction == "mean" else 0.0))
    sums = sum_of_all(losses)
    divisor = (count or Constant(float(losses.type.size))) if reduction == "mean" else Constant(1.0)
    return seen_as(type, compute(tensor_type(type.dtype, sums.type.shape), "{0} / {1}", [sums, divisor], float64))
