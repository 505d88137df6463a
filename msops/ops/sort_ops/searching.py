"""Operators that find equal elements, or the place of one in a sorted row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.search import Groups, Search
from msops.compiler.tasks.sort import first_in_order
from msops.compiler.terms import Alias, Constant, Joined, Lowering, Map, Term, compute, copy
from msops.dtype import Type, bool_, float16, float32, float64, int32, int64, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, strided_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, type_of
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand
from msops.ops.shape_ops.filling import ones
from msops.ops.shape_ops.joining import concat
from msops.ops.sort_ops.base import check_index_fits

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor


def _changes(x: Term) -> Map:
    """Whether each element of a vector, after the first, differs from the one before it."""
    type = strided_type(x.type.dtype, [x.type.size - 1], x.type.strides)
    pairs = [Alias(type, x, start) for start in (0, x.type.strides[0])]
    compared = float32 if x.type.dtype is float16 else x.type.dtype
    return compute(tensor_type(bool_, type.shape), "{0}.differs({1})", pairs, compared, bool_)


class Unique(Primitive):
    """`Unique()(x)` is `unique` for a 1-d tensor.

    As an operator of a graph it gives a buffer of the places of the first occurrences, the numbers, and their count.
    """

    backward = None

    def __call__(self, input_x: Tensor) -> tuple[Tensor, Tensor]:
        firsts, numbers, count = apply(Unique, None, input_x)
        return input_x.gather_elements(0, firsts[: count.item()]), numbers

    @classmethod
    def infer(cls, attrs: None, x: TensorType) -> tuple[TensorType, ...]:
        checks.tensor(cls.name, "x", x)
        if len(x.shape) != 1:
            raise ValueError(complaint(cls.name, "x", "of rank 1", f"the shape {x.shape}"))
        check_index_fits(cls.name, x.size + 1, int32)
        numbers = tensor_type(int64 if x.dtype is int64 else int32, x.shape)
        return tensor_type(int32, x.shape), numbers, tensor_type(int64, ())

    @staticmethod
    def lower(at: Lowering, x: Term) -> tuple[Term, ...]:
        if not x.type.size:
            return tuple([copy(result.type, Constant(0)) for result in at.node.results])
        values, order = first_in_order(x, 0, None, False)
        return Groups(at.node.results[1].type, order, _changes(values)).results


_UNIQUE = Unique()


def unique(input: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct elements as they first occur, and each element's index among them. No two NaNs are equal.

    As in MindSpore, the indices are int64 for an input of int64, and int32 otherwise.

    >>> [y.tolist() for y in ops.unique(Tensor([5, 1, 5, 3, 1]))]
    [[5, 1, 3], [0, 1, 0, 2, 1]]
    """
    if not isinstance(input, Operand) or input.ndim == 1:
        return _UNIQUE(input)
    values, numbers = _UNIQUE(input.reshape(-1))
    return values, numbers.reshape(input.shape)


class RunStarts(Primitive):
    """Whether each element of a vector begins a run of equal ones."""

    backward = None

    @staticmethod
    def infer(attrs: None, x: TensorType) -> TensorType:
        return tensor_type(bool_, x.shape)

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        if not x.type.size:
            return copy(at.type, Constant(1))
        return Joined(at.type, [(copy(tensor_type(bool_, (1,)), Constant(1)), 0), (_changes(x), 1)])


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: Dim | None = None
) -> Any:
    """The first of each run of equal elements, or of equal slices along `dim`.

    If asked to, it also gives the int64 number of each element's run, and the lengths of the runs.

    >>> [y.tolist() for y in ops.unique_consecutive(Tensor([5, 5, 1, 5]), return_counts=True)]
    [[5, 1, 5], [2, 1, 1]]
    """
    type_of("unique_consecutive", "input", input)
    x = input if input.ndim == 1 or (input.ndim and dim is not None) else input.reshape(-1)
    axis = checks.axis(
        "unique_consecutive", 0 if dim is None else checks.dimension("unique_consecutive", dim, x), x._type
    )
    if x.ndim == 1:
        starts = apply(RunStarts, None, x)
    else:
        starts = (x != x.roll(1, axis)).any(tuple([other for other in range(x.ndim) if other != axis]))
        starts[:1] = 1
    if x.ndim == 1 and return_inverse is return_counts is False:
        return x.masked_select(starts)
    n, firsts = x.shape[axis], starts.nonzero().reshape(-1)
    results = [x.index_select(axis, firsts)]
    if checks.flag("unique_consecutive", "return_inverse", return_inverse):
        numbers = starts.long().cumsum(0) - 1
        results.append(numbers.reshape(input.shape) if dim is None else numbers)
    if checks.flag("unique_consecutive", "return_counts", return_counts):
        results.append(concat([firsts[1:], ones(min(n, 1), int64) * n]) - firsts)
    return tuple(results) if len(results) > 1 else results[0]


class SearchSorted(Primitive):
    """`SearchSorted(dtype, right)(sorted_sequence, values, sorter)`: see `searchsorted`."""

    backward = None

    def __init__(self, dtype: Any = int64, right: bool = False) -> None:
        self.dtype, self.right = pytype_to_dtype(dtype), checks.flag(self.name, "right", right)
        if self.dtype not in (int32, int64):
            raise TypeError(complaint(self.name, "dtype", "Int32 or Int64", self.dtype))

    def __call__(self, sorted_sequence: Tensor, values: Tensor, sorter: Tensor | None = None) -> Tensor:
        return searchsorted(sorted_sequence, values, out_int32=self.dtype is int32, right=self.right, sorter=sorter)

    @classmethod
    def infer(cls, attrs: tuple[Type, bool], sequence: TensorType, values: TensorType) -> TensorType:
        checks.tensor(cls.name, "sorted_sequence", sequence)
        checks.common_dtype(cls.name, sequence, values)
        if not sequence.shape or (len(sequence.shape) > 1 and sequence.shape[:-1] != values.shape[:-1]):
            wanted = f"of rank 1, or of the shape {values.shape} of 'values' but for its last axis"
            raise ValueError(complaint(cls.name, "sorted_sequence", wanted, sequence.shape))
        check_index_fits(cls.name, sequence.shape[-1] + 1, attrs[0])
        return result_type(attrs[0], values.shape, [values])

    @classmethod
    def guard(cls, attrs: Any, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, checks.common_dtype(cls.name, *types), *types)

    @classmethod
    def lower(cls, at: Lowering, sequence: Term, values: Term) -> Term:
        dtype = checks.common_dtype(cls.name, sequence.type, values.type)
        sequence, values = [
            x
            if x.type.dtype is dtype and not x.type.scalar_kind
            else copy(result_type(dtype, x.type.shape, [x.type]), x)
            for x in (sequence, values)
        ]
        return Search(at.type, values, sequence, at.attrs[1])


def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """For each value, how many elements of its row of the sequence are less; or, on the `right`, not greater.

    A 1-d sequence serves all values. With `sorter`, those indices put the sequence in order. NaN is largest.

    >>> ops.searchsorted(Tensor([1, 3, 3, 7]), Tensor([3, 4]), side="right").tolist()
    [3, 3]
    """
    if type(right) is not bool or type(out_int32) is not bool:
        right = checks.flag("SearchSorted", "right", right)
        out_int32 = checks.flag("SearchSorted", "out_int32", out_int32)
    if side is not None:
        if side not in ("left", "right") or (right and side == "left"):
            raise ValueError(complaint("SearchSorted", "side", "'right', or 'left' without `right`", repr(side)))
        right = side == "right"
    if sorter is not None:
        sorted_sequence = as_tensor("SearchSorted", "sorted_sequence", sorted_sequence)
        sorter = as_tensor("SearchSorted", "sorter", sorter)
        if sorter.shape != sorted_sequence.shape:
            raise ValueError(complaint("SearchSorted", "sorter", f"of the shape {sorted_sequence.shape}", sorter.shape))
        sorted_sequence = sorted_sequence.gather_elements(-1, sorter)
    return apply(SearchSorted, (int32 if out_int32 else int64, right), sorted_sequence, values)


def bucketize(input: Tensor, boundaries: Tensor | Sequence[float], *, right: bool = False) -> Tensor:
    """For each element, how many of the increasing `boundaries` are less; or, on the `right`, not greater.

    >>> ops.bucketize(Tensor([0.5, 3.0, 9.0]), [1.0, 3.0, 5.0]).tolist()
    [0, 1, 3]
    """
    if not isinstance(boundaries, Operand):
        boundaries = Operand.result_class(boundaries, float64 if getattr(input, "dtype", None) is float64 else None)
    if boundaries.ndim != 1:
        raise ValueError(complaint("bucketize", "boundaries", "of rank 1", f"the shape {boundaries.shape}"))
    return searchsorted(boundaries, input, out_int32=True, right=right)
