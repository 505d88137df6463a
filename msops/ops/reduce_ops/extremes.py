"""The greatest and the least elements, and where they are."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any, ClassVar

from msops import dtype as dtypes
from msops.compiler.tasks.reductions import Positions, Reducer, reduce
from msops.compiler.terms import Map, Term, copy
from msops.dtype import bool_, int32, int64, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, dense_strides, reduced_type, result_type
from msops.kernels import source
from msops.ops import arguments, checks
from msops.ops.recording import Operand
from msops.ops.reduce_ops.base import Attrs, Reduction, apply_reduction, as_float, extreme, float_for
from msops.ops.sort_ops import ValuesAndIndices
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
    if not isinstance(x, Operand):
        raise TypeError(complaint(op.name, "input", "a Tensor", checks.describe(x)))
    start = Operand.result_class(initial, x.dtype)
    if not x.size:
        axes = op.axes((arguments.dimensions(op.name, axis, x), True, None), x._source.type)
        return start.broadcast_to([1 if n in axes else size for n, size in enumerate(x.shape)])
    x = x.minimum(start) if op is ReduceMin else x.maximum(start)
    if where is None or where is True:
        return x
    mask = where if isinstance(where, Operand) else Operand.result_class(where, bool_)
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


class ArgReduction(Reduction):
    """`ArgReduction(axis, output_type)(x)`: where the first extreme element is. NaN is the most extreme."""

    extreme: ClassVar[str]
    backward = None

    def __init__(self, axis: int = -1, output_type: Any = int32) -> None:
        self.axis, self.output_type = checks.integer(self.name, "axis", axis), pytype_to_dtype(output_type)
        if self.output_type not in (int32, int64):
            raise TypeError(complaint(self.name, "output_type", "Int32 or Int64", self.output_type))

    def __call__(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return apply_reduction(type(self), x, self.axis, False, self.output_type)

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> TensorType:
        result = super().infer(attrs, x)
        if x.size > result.size * (dtypes.integer_range(result.dtype)[1] + 1):
            raise ValueError(complaint(cls.name, "x", f"short enough for indices of {result.dtype}", x.shape))
        return result

    @classmethod
    def reduced(cls, x: Term, axes: Shape, type: TensorType) -> Term:
        dtype, shape = x.type.dtype, x.type.shape
        index = int32 if x.type.size // type.size < 2**31 else int64
        compared = float_for(dtype) if dtype.kind == "f" else dtype
        best = extreme(cls.extreme, x, axes, reduced_type(compared, x.type, axes, True))
        whole = result_type(index, shape, [x.type])
        positions = Positions(
            whole, dense_strides(tuple([size if axis in axes else 1 for axis, size in enumerate(shape)]))
        )
        element = source.cast("{0}", dtype, compared)
        found = f"{element}.equals({{1}})" + (f" | {element}.differs({element})" if dtype.kind == "f" else "")
        formula = f"where({found}, {{2}}, {dtypes.integer_range(index)[1]})"
        candidates = Map(whole, formula, x, best, positions, itemsize=compared.itemsize)
        return copy(type, reduce(Reducer("minimum", index, index), candidates, axes))


class Argmax(ArgReduction):
    """Like `argmax`."""

    extreme = "maximum"


def argmax(input: Tensor, dim: Dim | None = None, keepdim: bool = False) -> Tensor:
    """The int64 index of the first greatest element along an axis, or in the flattened input. NaN is greatest.

    >>> ops.argmax(Tensor([[1, 7, 7], [3, 2, 0]]), 1).tolist()
    [1, 0]
    """
    return apply_reduction(Argmax, input, _one_axis("Argmax", dim, input), keepdim, int64)


class Argmin(ArgReduction):
    """Like `argmin`."""

    extreme = "minimum"


def argmin(input: Tensor, axis: Dim | None = None, keepdims: bool = False) -> Tensor:
    """The index of the first least element along an axis, or in the flattened input. It is int32, as in MindSpore."""
    return apply_reduction(Argmin, input, _one_axis("Argmin", axis, input), keepdims, int32)


def _one_axis(op: str, dim: Any, x: Tensor) -> int | None:
    return dim if dim is None or type(dim) is int else checks.dimension(op, dim, x)


def _with_index(
    of_values: type[Reduction], of_index: type[Reduction], x: Tensor, axis: Any, keep: bool
) -> ValuesAndIndices:
    axis = _one_axis(of_values.name, axis, x)
    values = apply_reduction(of_values, x, axis, keep)
    index = type(values)(0) if axis is None else apply_reduction(of_index, x, axis, keep, int64)
    return ValuesAndIndices(values, index)


def max(input: Tensor, axis: Dim | None = None, keepdims: bool = False) -> ValuesAndIndices:
    """`amax` and `argmax`. As in MindSpore, the index is 0 if there is no `axis`."""
    return _with_index(ReduceMax, Argmax, input, axis, keepdims)


def min(input: Tensor, axis: Dim | None = None, keepdims: bool = False) -> ValuesAndIndices:
    """`amin` and the int64 index of it. As in MindSpore, the index is 0 if there is no `axis`."""
    return _with_index(ReduceMin, Argmin, input, axis, keepdims)
