"""Softmax and its logarithm. Each is a maximum, a sum and two Maps, which share a pass while a row is in the cache."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.reductions import Reducer, reduce
from msops.compiler.terms import Lowering, Term, at_least_1d, compute, copy, seen_as
from msops.dtype import Type, float64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, result_type
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops import float_for, total

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor


class Softmax(Primitive):
    """See `softmax`."""

    def __init__(self, axis: Ints = -1) -> None:
        self.axis = axis

    def __call__(self, input: Tensor) -> Tensor:
        return apply(type(self), arguments.dimensions(self.name, self.axis, input), input)

    @classmethod
    def infer(cls, dims: Shape, x: TensorType) -> TensorType:
        checks.tensor(cls.name, "input", x)
        if x.dtype.kind != "f":
            raise TypeError(complaint(cls.name, "input", "of a floating type", x.dtype))
        if not arguments.axes(cls.name, dims, len(x.shape)):
            raise ValueError(complaint(cls.name, "axis", "one or more axes", dims))
        return result_type(x.dtype, x.shape, [x])

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        if not x.type.size:
            return copy(at.type, x)
        axes, x, dtype = arguments.axes(cls.name, at.attrs, len(x.type.shape)), at_least_1d(x), float_for(x.type.dtype)
        greatest = reduce(Reducer("maximum", dtype, dtype), x, axes)  # a NaN that it misses still reaches the sum
        powers = _powers(x, greatest, dtype)
        sums = total(powers, axes, dtype)
        return seen_as(
            at.type, cls.normalised(result_type(x.type.dtype, x.type.shape, [x.type]), x, greatest, powers, sums)
        )

    @staticmethod
    def normalised(type: TensorType, x: Term, greatest: Term, powers: Term, sums: Term) -> Term:
        dtype = powers.type.dtype
        if sums.space != x.type.shape or (sums.reduced and sums.reduced.block):  # another pass: computing beats storing
            powers = _powers(x, greatest, dtype)
        scale = compute(result_type(dtype, sums.type.shape, [sums.type]), "1 / {0}", [sums], float64)
        return compute(type, "{0} * {1}", [powers, scale], dtype)


def _powers(x: Term, greatest: Term, dtype: Type) -> Term:
    type = result_type(dtype, x.type.shape, [x.type])
    return compute(type, "maths.exp_of_nonpositive({0} - {1})", [x, greatest], dtype, cost=0.02 * dtype.itemsize)


def softmax(input: Tensor, axis: Ints = -1, *, dtype: Any = None) -> Tensor:
    """`exp(x) / sum(exp(x))` along an axis, without overflow. With `dtype`, the input is cast first.

    >>> ops.softmax(Tensor([1000.0, 1000.0])).tolist()
    [0.5, 0.5]
    """
    return apply(Softmax, arguments.dimensions("Softmax", axis, input), input if dtype is None else input.astype(dtype))


class LogSoftmax(Softmax):
    """See `log_softmax`."""

    @staticmethod
    def normalised(type: TensorType, x: Term, greatest: Term, powers: Term, sums: Term) -> Term:
        dtype = powers.type.dtype
        logs = compute(result_type(dtype, sums.type.shape, [sums.type]), "maths.log({0})", [sums], float64, cost=0.3)
        return compute(type, "({0} - {1}) - {2}", [x, greatest, logs], dtype)


def log_softmax(logits: Tensor, axis: Ints = -1) -> Tensor:
    """`x - log(sum(exp(x)))` along an axis, without overflow."""
    return apply(LogSoftmax, arguments.dimensions("LogSoftmax", axis, logits), logits)
