"""The greatest and the least elements, and where they are."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.tasks.extremes import first_extreme
from msops.compiler.terms import Lowering, Term, results_of, seen_as
from msops.dtype import Type, bool_, int32, int64, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, reduced_type, tensor_type
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import type_of
from msops.ops.recording import Operand
from msops.ops.reduce_ops.base import Attrs, Reduction, apply_reduction, as_float, densely, extreme
from msops.ops.sort_ops.base import ValuesAndIndices, added_at, check_index_fits, with_indices, zero_index
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Ints, Tensor


class ReduceMax(Reduction):
    """See `amax`. Equal extremes share the gradient evenly."""

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return extreme("maximum", x, axes, type)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        x, grad = call.operands[0], as_float(cls.with_axes(call, grad))
        chosen = (x == cls.with_axes(call, call.results[0])) | (x != x)
        return ((grad / chosen.sum(call.attrs[0], True, dtype=grad.dtype)).where(chosen, 0),)


class ReduceMin(ReduceMax):
    """See `amin`. Equal extremes share the gradient evenly."""

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return extreme("minimum", x, axes, type)


def _bounded(op: type[Reduction], x: Tensor, axis: Any, initial: Any, where: Any) -> Tensor:
    """`x` with `initial` in place of each element that it beats or that `where` leaves out, and of an empty axis."""
    if initial is None:
        if where is None or where is True:
            return x
        raise ValueError(complaint(op.name, "initial", "a number if there is a 'where'", initial))
    if not isinstance(initial, numbers.Real):
        raise TypeError(complaint(op.name, "initial", "a number", checks.describe(initial)))
    type_of(op.name, "input", x)
    start = Operand.result_class(initial, x.dtype)
    if not x.size:
        axes = op.axes((arguments.dimensions(op.name, axis, x), True, None), x._source.type)
        return start.broadcast_to([1 if n in axes else size for n, size in enumerate(x.shape)])
    x = x.minimum(start) if op in (ReduceMin, ArgMinWithValue) else x.maximum(start)
    if where is None or where is True:
        return x
    mask: Any = where if isinstance(where, Operand) else Operand.result_class(where, bool_)
    return x.where(mask.broadcast_to(x.shape), start)


def amax(
    input: Tensor, axis: Ints | None = None, keepdims: bool = False, *, initial: Any = None, where: Any = None
) -> Tensor:
    """The greatest element along some axes, or NaN if there is one. 0.0 counts as greater than -0.0.

    No result is less than the number `initial`. With that, the bool tensor `where` picks the elements that count.

    >>> ops.amax(Tensor([[1, 7], [3, 4]]), 1, initial=5).tolist()
    [7, 5]
    """
    if initial is not None or where is not None:
        input = _bounded(ReduceMax, input, axis, initial, where)
    return apply_reduction(ReduceMax, input, axis, keepdims)


def amin(
    input: Tensor, axis: Ints | None = None, keepdims: bool = False, *, initial: Any = None, where: Any = None
) -> Tensor:
    """The least element along some axes, or NaN if there is one. See `amax`.

    >>> ops.amin(Tensor([[1, 7], [3, 4]]), 1).tolist()
    [1, 3]
    """
    if initial is not None or where is not None:
        input = _bounded(ReduceMin, input, axis, initial, where)
    return apply_reduction(ReduceMin, input, axis, keepdims)


def reduce_max(x: Tensor, axis: Ints | None = ()) -> Tensor:
    """`amax` under the name of its Primitive.

    >>> ops.reduce_max(Tensor([[1, 7], [3, 4]])).item()
    7
    """
    return apply_reduction(ReduceMax, x, axis, False)


def reduce_min(x: Tensor, axis: Ints | None = ()) -> Tensor:
    """`amin` under the name of its Primitive.

    >>> ops.reduce_min(Tensor([[1, 7], [3, 4]])).item()
    1
    """
    return apply_reduction(ReduceMin, x, axis, False)


def aminmax(input: Tensor, *, axis: Ints | None = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """`amin` and `amax`.

    >>> [y.item() for y in ops.aminmax(Tensor([3, 1, 7]))]
    [1, 7]
    """
    return amin(input, axis, keepdims), amax(input, axis, keepdims)


class ArgMaxWithValue(Reduction):
    """`ArgMaxWithValue(axis, keep_dims)(x)` gives the results of `max`, the int64 index first."""

    least: ClassVar[bool] = False

    def __init__(self, axis: int = 0, keep_dims: bool = False) -> None:
        super().__init__(keep_dims)
        self.axis = axis if isinstance(axis, str) else checks.integer(self.name, "axis", axis)

    def __call__(self, input: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        axis = self.axis if type(self.axis) is int else checks.dimension(self.name, self.axis, input)
        values, indices = apply(type(self), ((axis,), self.keep_dims, None), input)
        return indices, values

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> Any:
        return with_indices(super().infer(attrs, x), int64)

    @classmethod
    def found(cls, attrs: Attrs, x: Term, index: Type) -> tuple[Term, ...]:
        """The values and their indices along one axis, or in the flattened operand."""
        if not (attrs[0] and x.type.shape):
            x = densely(x, tensor_type(x.type.dtype, x.type.shape), (x.type.size,))
        (axis,) = cls.axes(attrs, x.type)
        return first_extreme(reduced_type(x.type.dtype, x.type, (axis,), True), index, x, axis, cls.least)

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Any:
        return results_of(at, cls.found(at.attrs, x, int64))

    @staticmethod
    def backward(call: Call, grad: Tensor, _: Tensor) -> tuple[Tensor]:
        return (added_at(call.operands[0], call.attrs[0][0], call.results[1], grad),)


class ArgMinWithValue(ArgMaxWithValue):
    """`ArgMinWithValue(axis, keep_dims)(x)` gives the results of `min`, the int64 index first."""

    least = True


def _with_index(op: type[ArgMaxWithValue], x: Tensor, axis: Any, keep: Any) -> ValuesAndIndices:
    if axis is None:
        return ValuesAndIndices(apply_reduction(ReduceMin if op.least else ReduceMax, x, None, False), zero_index())
    axis = axis if type(axis) is int else checks.dimension(op.name, axis, x)
    keep = keep if type(keep) is bool else checks.flag(op.name, "keepdims", keep)
    return tuple.__new__(ValuesAndIndices, apply(op, ((axis,), keep, None), x))


def max(
    input: Tensor, axis: Dim | None = None, keepdims: bool = False, *, initial: Any = None, where: Any = None
) -> ValuesAndIndices:
    """The first greatest element along an axis, or the first NaN, and its int64 index. See `amax` for the options.

    As in MindSpore, without an `axis` the value is 0-d and the index is 0.

    >>> [y.tolist() for y in ops.max(Tensor([[1, 7, 7], [3, 2, 0]]), 1)]
    [[7, 3], [1, 0]]
    """
    if initial is not None or where is not None:
        input = _bounded(ArgMaxWithValue, input, axis, initial, where)
    return _with_index(ArgMaxWithValue, input, axis, keepdims)


def min(
    input: Tensor, axis: Dim | None = None, keepdims: bool = False, *, initial: Any = None, where: Any = None
) -> ValuesAndIndices:
    """The first least element along an axis, or the first NaN, and its int64 index. See `max`.

    >>> [y.tolist() for y in ops.min(Tensor([[1, 7, 1], [3, 2, 0]]), 1)]
    [[1, 0], [0, 2]]
    """
    if initial is not None or where is not None:
        input = _bounded(ArgMinWithValue, input, axis, initial, where)
    return _with_index(ArgMinWithValue, input, axis, keepdims)


class Argmax(Reduction):
    """`Argmax(axis, output_type)(x)` is `argmax`, with indices of int32 or int64."""

    search: ClassVar[type[ArgMaxWithValue]] = ArgMaxWithValue
    backward = None

    def __init__(self, axis: int = -1, output_type: Any = int32) -> None:
        self.axis, self.output_type = checks.integer(self.name, "axis", axis), pytype_to_dtype(output_type)
        if self.output_type not in (int32, int64):
            raise TypeError(complaint(self.name, "output_type", "Int32 or Int64", self.output_type))

    def __call__(self, input_x: Tensor) -> Tensor:  # type: ignore[override]
        return apply(Argmax, ((self.axis,), False, self.output_type), input_x)

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> TensorType:
        result = super().infer(attrs, x)
        check_index_fits(cls.name, x.size // (result.size or 1), result.dtype)
        return result

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        return seen_as(at.type, cls.search.found(at.attrs, x, at.type.dtype)[1])


class Argmin(Argmax):
    """`Argmin(axis, output_type)(x)` is `argmin`, with indices of int32 or int64."""

    search = ArgMinWithValue

    def __call__(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return apply(Argmin, ((self.axis,), False, self.output_type), x)


def _index(op: type[Argmax], x: Tensor, axis: Any, keep: Any, dtype: Type) -> Tensor:
    keep = keep if type(keep) is bool else checks.flag(op.name, "keepdims", keep)
    if axis is None:
        return apply(op, ((), False, dtype), x)
    return apply(op, ((axis if type(axis) is int else checks.dimension(op.name, axis, x),), keep, dtype), x)


def argmax(input: Tensor, dim: Dim | None = None, keepdim: bool = False) -> Tensor:
    """The int64 index of the first greatest element along an axis, or 0-d in the flattened input. NaN is greatest.

    >>> ops.argmax(Tensor([[1, 7, 7], [3, 2, 0]]), 1).tolist()
    [1, 0]
    """
    return _index(Argmax, input, dim, keepdim, int64)


def argmin(input: Tensor, axis: Dim | None = None, keepdims: bool = False) -> Tensor:
    """Like `argmax`, for the least element or the first NaN. The index is int32, as in MindSpore.

    >>> ops.argmin(Tensor([[1, 7, 7], [3, 2, 0]])).item()
    5
    """
    return _index(Argmin, input, axis, keepdims, int32)
