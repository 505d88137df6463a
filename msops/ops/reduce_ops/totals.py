"""Sums, means, products and counts."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.reductions import Reducer, reduce
from msops.compiler.terms import Constant, Term, compute, copy
from msops.dtype import bool_, float64, int32, int64, uint8
from msops.graph.types import Shape, TensorType
from msops.kernels import source
from msops.ops import arguments, checks
from msops.ops.arguments import as_tensor
from msops.ops.recording import Operand
from msops.ops.reduce_ops.base import Attrs, Reduction, apply_reduction, as_float, float_for, total
from msops.ops.scan_ops import CumProd
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor


def _truth(name: str, x: Term, axes: Shape) -> Term:
    return reduce(Reducer(name, uint8, uint8, source.cast("{0}", bool_, uint8), bool_), x, axes)


def _widened(x: Tensor, dtype: Any) -> Any:
    """By default, sums and products of integers are int64."""
    return int64 if dtype is None and isinstance(x, Operand) and x._source.type.dtype.kind != "f" else dtype


class ReduceSum(Reduction):
    """Like `sum`, but the result has the input's dtype. With `skip_mode`, `axis=()` reduces nothing."""

    of_nothing = 0

    def __init__(self, keep_dims: bool = False, skip_mode: bool = False) -> None:
        super().__init__(keep_dims)
        self.skip_mode = checks.flag(self.name, "skip_mode", skip_mode)

    def __call__(self, x: Tensor, axis: Ints | None = ()) -> Tensor:
        if self.skip_mode and axis is not None and not arguments.dimensions(self.name, axis, x):
            return as_tensor(self.name, "x", x).copy()
        return apply_reduction(ReduceSum, x, axis, self.keep_dims)

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return copy(type, _truth("maximum", x, axes) if type.dtype is bool_ else total(x, axes, type.dtype))

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        return (cls.with_axes(call, grad),)


def sum(input: Tensor, dim: Ints | None = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The sum along some axes. Integers and bool give int64. Floats add up in float64, but for short runs.

    >>> ops.sum(Tensor([[1, 2], [3, 4]]), 0).tolist()
    [4, 6]
    """
    return apply_reduction(ReduceSum, input, dim, keepdim, _widened(input, dtype))


def reduce_sum(x: Tensor, axis: Ints | None = ()) -> Tensor:
    """Like `sum`, but the result has the input's dtype.

    >>> ops.reduce_sum(Tensor([[1, 2], [3, 4]], msops.int8), 1).tolist()
    [3, 7]
    """
    return apply_reduction(ReduceSum, x, axis, False)


class NanSum(ReduceSum):
    """See `nansum`."""

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return copy(
            type, reduce(Reducer("add", float_for(type.dtype), float64, "where({0}.equals({0}), {0}, 0)"), x, axes)
        )

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        return (cls.with_axes(call, grad).where(~call.operands[0].isnan(), 0),)


def nansum(input: Tensor, axis: Ints | None = None, keepdims: bool = False, *, dtype: Any = None) -> Tensor:
    """The sum of the elements that are not NaN. It has the input's dtype, but for bool.

    >>> ops.nansum(Tensor([1.0, np.nan, 2.0])).item()
    3.0
    """
    own = getattr(input, "dtype", bool_)
    result = apply_reduction(
        NanSum if own.kind == "f" else ReduceSum, input, axis, keepdims, int64 if own is bool_ else None
    )
    return result if dtype is None else result.astype(dtype)


class CountNonZero(Reduction):
    """See `count_nonzero`."""

    of_nothing = 0
    backward = None

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        counting = Reducer("add", int32, int64, source.cast("{0}", bool_, int32), bool_)
        return copy(type, reduce(counting, x, axes))


def count_nonzero(x: Tensor, axis: Ints | None = (), keep_dims: bool = False, dtype: Any = int32) -> Tensor:
    """How many elements along some axes are not zero.

    >>> ops.count_nonzero(Tensor([[0, 7, 3], [0, 0, 1]]), 1).tolist()
    [2, 1]
    """
    return apply_reduction(CountNonZero, x, axis, keep_dims, dtype)


class ReduceMean(Reduction):
    """See `mean`."""

    of_nothing = math.nan

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> TensorType:
        result = super().infer(attrs, x)
        checks.kind(cls.name, "x", result, "iuf")
        return result

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        count = Constant(float(x.type.size // type.size))
        sums = total(x, axes, type.dtype if type.dtype.kind == "f" else float64)
        return compute(type, "{0} / {1}", [sums, count], float64)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        return (as_float(cls.with_axes(call, grad)) / cls.count(call),)


def mean(x: Tensor, axis: Ints | None = None, keep_dims: bool = False, *, dtype: Any = None) -> Tensor:
    """The mean along some axes. It has the input's dtype, so that of integers is truncated.

    >>> ops.mean(Tensor([[1.0, 2.0], [3.0, 5.0]]), 1).tolist()
    [1.5, 4.0]
    """
    return apply_reduction(ReduceMean, x, axis, keep_dims, dtype)


def reduce_mean(x: Tensor, axis: Ints | None = ()) -> Tensor:
    """`mean` under the name of its Primitive.

    >>> ops.reduce_mean(Tensor([1.0, 2.0])).item()
    1.5
    """
    return apply_reduction(ReduceMean, x, axis, False)


class ReduceProd(Reduction):
    """Like `prod`, but the result has the input's dtype."""

    of_nothing = 1

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        if type.dtype is bool_:
            return copy(type, _truth("minimum", x, axes))
        working = float64 if type.dtype.kind == "f" else type.dtype
        return copy(type, reduce(Reducer("multiply", working, working), x, axes))

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        """The product of the elements before each, times that of those after it. Nothing divides, so zeros are fine."""
        x = call.operands[0]
        axes, others = cls.axes(call.attrs, x._type), x if x.dtype.kind == "f" else x.astype(grad.dtype)
        result = cls.with_axes(call, grad)
        for axis in axes:
            before, after = [CumProd(True, reverse)(others, axis) for reverse in (False, True)]
            result, others = result * before * after, apply_reduction(ReduceProd, others, axis, True)
        return (result,)


def prod(input: Tensor, axis: Ints | None = None, keep_dims: bool = False, dtype: Any = None) -> Tensor:
    """The product along some axes. As in MindSpore, integers and bool give int64 unless `axis` is a sequence.

    >>> ops.prod(Tensor([[1, 2], [3, 4]]), 1).tolist()
    [2, 12]
    """
    several = isinstance(axis, tuple | list)
    return apply_reduction(ReduceProd, input, axis, keep_dims, dtype if several else _widened(input, dtype))


def reduce_prod(x: Tensor, axis: Ints | None = ()) -> Tensor:
    """Like `prod`, but the result has the input's dtype.

    >>> ops.reduce_prod(Tensor([1.5, 4.0])).item()
    6.0
    """
    return apply_reduction(ReduceProd, x, axis, False)


class ReduceAny(Reduction):
    """See `any`."""

    of_nothing = 0

    def __call__(self, x: Tensor, axis: Ints | None = ()) -> Tensor:
        return any(x, axis, self.keep_dims)

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return copy(type, _truth("maximum", x, axes))


def any(input: Tensor, axis: Ints | None = None, keep_dims: bool = False) -> Tensor:
    """Whether some element along the axes is not zero.

    >>> ops.any(Tensor([[0, 1], [0, 0]]), 1).tolist()
    [True, False]
    """
    return apply_reduction(ReduceAny, input, axis, keep_dims, bool_)


class ReduceAll(Reduction):
    """See `all`."""

    of_nothing = 1

    def __call__(self, x: Tensor, axis: Ints | None = ()) -> Tensor:
        return all(x, axis, self.keep_dims)

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return copy(type, _truth("minimum", x, axes))


def all(input: Tensor, axis: Ints | None = None, keep_dims: bool = False) -> Tensor:
    """Whether no element along the axes is zero.

    >>> ops.all(Tensor([[0, 1], [2, 3]]), 1).tolist()
    [False, True]
    """
    return apply_reduction(ReduceAll, input, axis, keep_dims, bool_)
