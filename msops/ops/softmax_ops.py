"""Softmax and its relatives. Each is a maximum, a sum and some Maps, which share a pass while a row is in the cache."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.reductions import Reducer, reduce
from msops.compiler.terms import Lowering, Term, at_least_1d, compute, copy, seen_as
from msops.dtype import float64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, reduced_type, result_type
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops.base import (
    Reduction,
    apply_reduction,
    as_float,
    extreme,
    float_for,
    float_result,
    per_element,
    per_total,
    total,
)
from msops.ops.tape import Call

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
        checks.floating(cls.name, "input", x)
        if not arguments.axes(cls.name, dims, len(x.shape)):
            raise ValueError(complaint(cls.name, "axis", "one or more axes", dims))
        return result_type(x.dtype, x.shape, [x])

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        if not x.type.size:
            return copy(at.type, x)
        axes, x, dtype = arguments.axes(cls.name, at.attrs, len(x.type.shape)), at_least_1d(x), float_for(x.type.dtype)
        greatest = reduce(Reducer("maximum", dtype, dtype), x, axes)  # a NaN that it misses still reaches the sum
        powers = _powers(x, greatest)
        sums = total(powers, axes, dtype)
        return seen_as(
            at.type, cls.normalised(result_type(x.type.dtype, x.type.shape, [x.type]), x, greatest, powers, sums)
        )

    @staticmethod
    def normalised(type: TensorType, x: Term, greatest: Term, powers: Term, sums: Term) -> Term:
        dtype = powers.type.dtype
        if sums.space != x.type.shape or (sums.reduced and sums.reduced.block):  # another pass: computing beats storing
            powers = _powers(x, greatest)
        return compute(type, "{0} * {1}", [powers, per_total(dtype, "1 / {0}", sums)], dtype)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        y, grad = as_float(call.results[0]), as_float(grad)
        return (y * (grad - (grad * y).sum(call.attrs, True)),)


def _powers(x: Term, greatest: Term) -> Term:
    return per_element("maths.exp_of_nonpositive({0} - {1})", x, greatest, cost=0.02 * greatest.type.dtype.itemsize)


def softmax(input: Tensor, axis: Ints = -1, *, dtype: Any = None) -> Tensor:
    """`exp(x) / sum(exp(x))` along an axis, without overflow. With `dtype`, the input is cast first.

    >>> ops.softmax(Tensor([1000.0, 1000.0])).tolist()
    [0.5, 0.5]
    """
    x = input if dtype is None else as_tensor("Softmax", "input", input).astype(dtype)
    return apply(Softmax, arguments.dimensions("Softmax", axis, input), x)


def softmin(x: Tensor, axis: Ints = -1, *, dtype: Any = None) -> Tensor:
    """The `softmax` of `-x`.

    >>> ops.softmin(Tensor([0.0, 1000.0])).tolist()
    [1.0, 0.0]
    """
    return softmax(-(x if dtype is None else as_tensor("softmin", "x", x).astype(dtype)), axis)


class LogSoftmax(Softmax):
    """See `log_softmax`."""

    @staticmethod
    def normalised(type: TensorType, x: Term, greatest: Term, powers: Term, sums: Term) -> Term:
        dtype = powers.type.dtype
        logs = per_total(dtype, "maths.log({0})", sums, cost=0.3)
        return compute(type, "({0} - {1}) - {2}", [x, greatest, logs], dtype)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        grad = as_float(grad)
        return (grad - as_float(call.results[0]).exp() * grad.sum(call.attrs, True),)


def log_softmax(logits: Tensor, axis: Ints = -1) -> Tensor:
    """`x - log(sum(exp(x)))` along an axis, without overflow.

    >>> ops.log_softmax(Tensor([0.0, 1000.0])).tolist()
    [-1000.0, 0.0]
    """
    return apply(LogSoftmax, arguments.dimensions("LogSoftmax", axis, logits), logits)


class LogSumExp(Reduction):
    """See `logsumexp`."""

    of_nothing = -math.inf

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        dtype = float_for(x.type.dtype)
        greatest = extreme("maximum", x, axes, reduced_type(dtype, x.type, axes, True))
        sums = total(_powers(x, greatest), axes, dtype)
        return compute(type, "where(maths.isinf({1}), {1}, maths.log({0}) + {1})", [sums, greatest], float64, cost=0.3)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        x = call.operands[0]
        return (softmax(as_float(x), cls.axes(call.attrs, x._type)) * cls.with_axes(call, grad),)


def logsumexp(input: Tensor, dim: Ints | None, keepdim: bool = False) -> Tensor:
    """`log(sum(exp(x)))` along some axes, without overflow. Integers give float32.

    >>> ops.logsumexp(Tensor([0.0, 1000.0]), 0).item()
    1000.0
    """
    return apply_reduction(LogSumExp, input, dim, keepdim, float_result(input))
