"""Whole sorts, and the first few elements of one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.extremes import first_extreme
from msops.compiler.tasks.sort import first_in_order, sorted_type
from msops.compiler.terms import Lowering, Term, at_least_1d, results_of, seen_as
from msops.dtype import int32
from msops.errors import complaint
from msops.graph.types import TensorType
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand
from msops.ops.shape_ops.ranges import arange
from msops.ops.sort_ops.base import ValuesAndIndices, added_at, check_index_fits, with_indices
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor

#: The axis, whether the order is descending, and how many elements to keep if not all
Attrs = tuple[int, bool, int | None]


class Sort(Primitive):
    """`Sort(axis, descending)(x)`: see `sort`."""

    def __init__(self, axis: int = -1, descending: bool = False) -> None:
        self.axis = axis if isinstance(axis, str) else checks.integer(self.name, "axis", axis)
        self.descending = checks.flag(self.name, "descending", descending)

    def __call__(self, x: Tensor) -> ValuesAndIndices:
        return sort(x, self.axis, self.descending)

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> tuple[TensorType, ...]:
        checks.tensor(cls.name, "x", x)
        axis = checks.axis(cls.name, attrs[0], x)
        n, k = (x.shape or (1,))[axis], attrs[2]
        check_index_fits(cls.name, n + 1, int32)
        if k is not None and not 0 <= k <= n:
            raise ValueError(complaint(cls.name, "k", f"in [0, {n}]", k))
        if k == 0 and not x.shape:
            raise ValueError(complaint(cls.name, "k", "1 for a 0-d Tensor", k))
        return with_indices(sorted_type(x, axis, n if k is None else k) if x.shape else x, int32)

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> tuple[Term, ...]:
        axis, x = checks.axis(cls.name, at.attrs[0], x.type), at_least_1d(x)
        if at.attrs[1:] == (True, 1):
            return results_of(at, first_extreme(sorted_type(x.type, axis, 1), int32, x, axis, False))
        return results_of(at, first_in_order(x, axis, at.attrs[2], at.attrs[1]))

    @staticmethod
    def backward(call: Call, grad: Tensor, _: Tensor) -> tuple[Tensor]:
        return (added_at(call.operands[0], call.attrs[0], call.results[1], grad),)


def sort(input_x: Tensor, axis: Dim = -1, descending: bool = False) -> ValuesAndIndices:
    """The elements in order along an axis, and their int32 indices. It is stable both ways, and NaN is largest.

    >>> [y.tolist() for y in ops.sort(Tensor([3, 1, 3, 0]), descending=True)]
    [[3, 3, 1, 0], [0, 2, 1, 3]]
    """
    if type(axis) is not int:
        axis = checks.dimension("Sort", axis, input_x)
    if type(descending) is not bool:
        descending = checks.flag("Sort", "descending", descending)
    return tuple.__new__(ValuesAndIndices, apply(Sort, (axis, descending, None), input_x))


def argsort(input: Tensor, axis: Dim = -1, descending: bool = False) -> Tensor:
    """The int32 indices of `sort`.

    >>> ops.argsort(Tensor([3.0, np.nan, 1.0])).tolist()
    [2, 0, 1]
    """
    return sort(input, axis, descending)[1]


class SortValues(Sort):
    """See `msort`."""

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> Any:
        return Sort.infer(attrs, x)[0]

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Any:
        return seen_as(at.type, first_in_order(at_least_1d(x), 0, None, False)[0])

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        return (added_at(call.operands[0], 0, argsort(call.operands[0], 0), grad),)


def msort(input: Tensor) -> Tensor:
    """The values of `sort` along the first axis.

    >>> ops.msort(Tensor([[3, 1], [2, 5]])).tolist()
    [[2, 1], [3, 5]]
    """
    return apply(SortValues, (0, False, None), input)


class TopK(Sort):
    """`TopK(sorted)(x, k)` is `topk` along the last axis."""

    def __init__(self, sorted: bool = True) -> None:
        self.sorted = checks.flag(self.name, "sorted", sorted)

    def __call__(self, input_x: Tensor, k: int | Tensor) -> ValuesAndIndices:  # type: ignore[override]
        return topk(input_x, k, -1, True, self.sorted)


def _count(k: Any) -> int:
    numbers = arguments.integers("TopK", "k", k)
    if len(numbers) != 1:
        raise ValueError(complaint("TopK", "k", "one integer", numbers))
    return numbers[0]


def topk(
    input: Tensor, k: int | Tensor, dim: Dim | None = None, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices:
    """The first `k` results of `sort` along an axis, by default the last.

    They are in order even without `sorted`, unless they are the whole row. That then stays as it is.

    >>> [y.tolist() for y in ops.topk(Tensor([[3, 9, 1, 9, 7]]), 3)]
    [[[9, 9, 7]], [[1, 3, 4]]]
    """
    if type(dim) is not int:
        dim = -1 if dim is None else checks.dimension("TopK", dim, input)
    if type(largest) is not bool or type(sorted) is not bool:
        largest, sorted = checks.flag("TopK", "largest", largest), checks.flag("TopK", "sorted", sorted)
    k = k if type(k) is int else _count(k)
    if not sorted and isinstance(input, Operand) and input.ndim:
        axis = checks.axis("TopK", dim, input._source.type)
        if k == input.shape[axis]:
            places = arange(k, dtype=int32).reshape(k, *[1] * (input.ndim - axis - 1))
            return ValuesAndIndices(input.value(), places.broadcast_to(input.shape).copy())
    return tuple.__new__(ValuesAndIndices, apply(TopK, (dim, largest, k), input))


def top_k(input_x: Tensor, k: int | Tensor, sorted: bool = True) -> ValuesAndIndices:
    """`topk` along the last axis.

    >>> ops.top_k(Tensor([3, 9, 1]), 2)[0].tolist()
    [9, 3]
    """
    return topk(input_x, k, -1, True, sorted)
