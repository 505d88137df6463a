"""Repeating a tensor, or each of its elements."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.repeats import LeastAndTotal, RepeatedPositions
from msops.compiler.terms import Lowering, Term
from msops.dtype import int64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, at_least, one_axis, whole_numbers
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand, array_of
from msops.ops.shape_ops import base
from msops.ops.shape_ops.base import replaced
from msops.ops.shape_ops.filling import full
from msops.ops.shape_ops.views import ravel, reshape
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Ints, Tensor

#: The sizes that an axis of the result is the product of, the slowest first, each with the axis of the operand that it
#: walks; or with None if it repeats.
Parts = Sequence[tuple[int, int | None]]

_FEW_COUNTS = 48  # that Python adds up faster than a launch would


class Repetition(base.Regrouping):
    """One whose view broadcasts."""

    @classmethod
    def parts(cls, attrs: Any, x: TensorType) -> list[Parts]:
        raise NotImplementedError

    @classmethod
    def factors(cls, attrs: Any, x: TensorType) -> base.Factors:
        return [[(n, 0 if axis is None else x.strides[axis]) for n, axis in merged] for merged in cls.parts(attrs, x)]

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        (x,) = call.operands
        factors = [factor for axis in cls.parts(call.attrs, x._source.type) for factor in axis if factor[0] != 1]
        if repeating := tuple([place for place, (_, axis) in enumerate(factors) if axis is None]):
            grad = reshape(grad, [size for size, _ in factors]).sum(repeating, dtype=grad.dtype)
        return (reshape(grad, x.shape),)


class Tile(Repetition):
    """See `tile`."""

    def __call__(self, input: Tensor, dims: Ints) -> Tensor:
        return apply(Tile, whole_numbers("Tile", "dims", dims), input)

    @classmethod
    def parts(cls, attrs: Shape, x: TensorType) -> list[Parts]:
        if min(attrs, default=0) < 0:
            raise ValueError(complaint(cls.name, "dims", "counts that are not negative", attrs))
        counts = (1,) * (len(x.shape) - len(attrs)) + attrs
        return [
            [(count, None), (x.shape[axis], axis)] if axis >= 0 else [(count, None)]
            for axis, count in enumerate(counts, len(x.shape) - len(counts))
        ]


def tile(input: Tensor, dims: Ints) -> Tensor:
    """Lay `dims[i]` copies end to end along axis i. The shorter of `dims` and the shape gets leading ones.

    >>> ops.tile(Tensor([1, 2]), (2, 2)).tolist()
    [[1, 2, 1, 2], [1, 2, 1, 2]]
    """
    return apply(Tile, whole_numbers("Tile", "dims", dims), input)


class RepeatElements(Repetition):
    """The attributes are the axis and the count."""

    @classmethod
    def parts(cls, attrs: tuple[int, int], x: TensorType) -> list[Parts]:
        repeated = base.existing_axis(cls.name, attrs[0], x)
        return [[(size, axis), (attrs[1] if axis == repeated else 1, None)] for axis, size in enumerate(x.shape)]


def repeat_elements(x: Tensor, rep: int, axis: Dim = 0) -> Tensor:
    """Each element `rep` times in a row along an axis.

    >>> ops.repeat_elements(Tensor([1, 2]), 2).tolist()
    [1, 1, 2, 2]
    """
    dim = axis if type(axis) is int else one_axis("repeat_elements", axis, x)
    return apply(RepeatElements, (dim, at_least("repeat_elements", "rep", rep, 1)), x)


class Tally(Primitive):
    """See `LeastAndTotal`."""

    backward = None

    @staticmethod
    def infer(attrs: None, counts: TensorType) -> TensorType:
        return tensor_type(int64, (2,))

    @staticmethod
    def lower(at: Lowering, counts: Term) -> Term:
        return LeastAndTotal(at.type, counts)


class RepeatIndices(Primitive):
    """Each position in a vector of counts, that many times. The attribute is their sum."""

    backward = None

    @staticmethod
    def infer(total: int, counts: TensorType) -> TensorType:
        return tensor_type(int64, (total,))

    @staticmethod
    def lower(at: Lowering, counts: Term) -> Term:
        return RepeatedPositions(at.type, counts)


def repeat_interleave(input: Tensor, repeats: Ints, axis: Dim | None = None) -> Tensor:
    """Each element `repeats` times in a row along an axis, or along the flattened input. Each may have its own count.

    The shape then depends on the counts, so a Tensor of them is read at once.

    >>> ops.repeat_interleave(Tensor([1, 2, 3]), [2, 0, 1]).tolist()
    [1, 1, 3]
    """
    op = "repeat_interleave"
    x, dim = (ravel(input), 0) if axis is None else (input, axis if type(axis) is int else one_axis(op, axis, input))
    if type(repeats) is int:
        return apply(RepeatElements, (dim, at_least(op, "repeats", repeats, 0)), x)
    x = as_tensor(op, "input", x)
    counts: Any = repeats
    if not isinstance(counts, Operand) or counts._source.type.size <= 1:
        numbers = whole_numbers(op, "repeats", repeats)
        if len(numbers) == 1:
            return repeat_interleave(x, numbers[0], dim)
        counts = Operand.result_class(numbers, int64)
    _check_counts(dim, x._source.type, counts._source.type)
    if counts._source.type.size > _FEW_COUNTS:
        least, total = array_of(apply(Tally, None, counts)).tolist()
    else:
        numbers = array_of(counts).tolist()
        least, total = min(numbers, default=0), sum(numbers)
    at_least(op, "repeats", least, 0)
    return x.index_select(dim, apply(RepeatIndices, total, counts))


@functools.lru_cache(maxsize=256)
def _check_counts(dim: int, x: TensorType, counts: TensorType) -> None:
    op = "repeat_interleave"
    checks.kind(op, "repeats", counts, "iu")
    size = x.shape[base.existing_axis(op, dim, x)]
    if counts.shape != (size,):
        raise ValueError(complaint(op, "repeats", f"one count, or {size}", f"shape {counts.shape}"))


class Meshgrid(Primitive):
    """See `meshgrid`."""

    def __init__(self, indexing: str = "xy") -> None:
        self.indexing = indexing

    def __call__(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        if not isinstance(inputs, (tuple, list)):
            raise TypeError(complaint(self.name, "inputs", "a tuple or list of Tensors", checks.describe(inputs)))
        return meshgrid(*inputs, indexing=self.indexing)


def meshgrid(*inputs: Tensor, indexing: str = "xy") -> tuple[Tensor, ...]:
    """A grid for each vector, which varies along its own axis. `"xy"` exchanges the first two axes of `"ij"`.

    >>> [grid.tolist() for grid in ops.meshgrid(Tensor([1, 2]), Tensor([7, 8]))]
    [[[1, 2], [1, 2]], [[7, 7], [8, 8]]]
    """
    vectors = [as_tensor("Meshgrid", "inputs", x) for x in inputs]
    shape, views = grid_shapes(indexing, *[x._source.type for x in vectors])
    return tuple([full(shape, reshape(x, view), dtype=x.dtype) for x, view in zip(vectors, views, strict=True)])


@functools.lru_cache(maxsize=256)
def grid_shapes(indexing: str, *vectors: TensorType) -> tuple[Shape, list[Shape]]:
    """The shape of the grids, and for each vector one that broadcasts to it."""
    if indexing not in ("xy", "ij"):
        error = ValueError if isinstance(indexing, str) else TypeError
        raise error(complaint("Meshgrid", "indexing", "'xy' or 'ij'", repr(indexing)))
    if not vectors or any([len(x.shape) > 1 for x in vectors]):
        raise ValueError(complaint("Meshgrid", "inputs", "one or more vectors", f"shapes {[x.shape for x in vectors]}"))
    axes = [*range(len(vectors))]
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    views = [replaced((1,) * len(axes), axis, x.size) for axis, x in zip(axes, vectors, strict=True)]
    return tuple([vectors[axis].size for axis in axes]), views
