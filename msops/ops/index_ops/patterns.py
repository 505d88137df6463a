"""The ways in which index tensors pick elements of an array. Each rule checks the types, and gives an `Access`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msops.compiler.tasks.access import Access, Index
from msops.errors import AxisError, complaint
from msops.graph.types import Shape, TensorType, strided_type
from msops.ops import checks

#: The name of a rule, that of the operator for messages, and the rule's further arguments
Pattern = tuple[Any, ...]

MENDINGS = {
    "raise": "",
    "wrap": "maths.remainder({0}, {1})",
    "clip": "maths.minimum(maths.maximum({0}, -{1}), {1} - 1)",
}


class IndexTypeError(IndexError, TypeError):
    """What stands in square brackets is no index. NumPy code expects an IndexError here."""


class IndexShapeError(IndexError, ValueError):
    """The shapes in square brackets do not fit. NumPy code expects an IndexError here."""


def access_of(pattern: Pattern, x: TensorType, indices: Sequence[TensorType]) -> Access:
    rule, name, *details = pattern
    checks.tensor(name, "x", x)
    return _RULES[rule](name, x, indices, *details)


def _followed_by(index: TensorType, count: int) -> TensorType:
    return strided_type(index.dtype, (*index.shape, *[1] * count), (*index.strides, *[0] * count))


def _elements(name: str, x: TensorType, indices: Sequence[TensorType], dim: int) -> Access:
    """An index for each element of the space, as in GatherD."""
    (index,) = indices
    checks.index_tensor(name, index)
    axis = checks.axis(name, dim, x)
    sizes, wanted = x.shape or (1,), index.shape or (1,)
    if len(wanted) != len(sizes):
        raise ValueError(complaint(name, "index", f"of the rank of 'x', whose shape is {x.shape}", index.shape))
    if any([a != axis and n > size for a, (n, size) in enumerate(zip(wanted, sizes, strict=True))]):
        expected = f"no larger than 'x', whose shape is {x.shape}, except along axis {axis}"
        raise ValueError(complaint(name, "index", expected, index.shape))
    along = tuple([None if a == axis else a for a in range(len(index.shape))])
    return Access(name, index.shape, along, (Index(axis, 0, index),))


def _slices(name: str, x: TensorType, indices: Sequence[TensorType], dim: int, batch_dims: int = 0) -> Access:
    """The axes of the index take the place of one of `x`, as in Gather. Its first `batch_dims` are those of `x`."""
    (index,) = indices
    checks.index_tensor(name, index)
    if not x.shape:
        raise AxisError(complaint(name, "x", "of one or more axes", "a 0-d Tensor"))
    axis, rank = checks.axis(name, dim, x), len(x.shape)
    batch = batch_dims + len(index.shape) if batch_dims < 0 else batch_dims
    if not 0 <= batch <= min(axis, len(index.shape)):
        expected = f"no more than the axis, {axis}, and the rank of the index, {len(index.shape)}"
        raise ValueError(complaint(name, "batch_dims", expected, batch_dims))
    if index.shape[:batch] != x.shape[:batch]:
        raise ValueError(complaint(name, "index", f"of a shape that begins with {x.shape[:batch]}", index.shape))
    shape = (*x.shape[:axis], *index.shape[batch:], *x.shape[axis + 1 :])
    along = (*range(axis), *[None] * (len(index.shape) - batch), *range(axis + 1, rank))
    between = axis - batch
    spaced = strided_type(
        index.dtype,
        (*index.shape[:batch], *[1] * between, *index.shape[batch:]),
        (*index.strides[:batch], *[0] * between, *index.strides[batch:]),
    )
    return Access(name, shape, along, (Index(axis, 0, _followed_by(spaced, rank - axis - 1)),))


def _rows(name: str, x: TensorType, indices: Sequence[TensorType], dim: int = 0) -> Access:
    """`_slices` without negative indices. A 0-d `x` counts as one row."""
    like = x if x.shape else strided_type(x.dtype, (1,), (0,))
    return _slices(name, like, indices, dim)._replace(negatives="refuse")


def _mended(name: str, x: TensorType, indices: Sequence[TensorType], dim: int, mode: str) -> Access:
    """`_slices`, with one of the `MENDINGS` for an index that is out of range."""
    return _slices(name, x, indices, dim)._replace(mending=MENDINGS[mode])


def _segments(name: str, x: TensorType, indices: Sequence[TensorType]) -> Access:
    """Rows, where a negative index stands for none."""
    (index,) = indices
    checks.tensor(name, "segment_ids", index)
    checks.kind(name, "segment_ids", index, "iu")
    return _mixed(name, x, indices, (0,), 0)._replace(negatives="skip" if index.dtype.kind == "i" else "refuse")


def _points(name: str, x: TensorType, indices: Sequence[TensorType]) -> Access:
    """The last axis of the index holds positions along the first axes of `x`, as in GatherNd."""
    (index,) = indices
    checks.index_tensor(name, index)
    (*shape, depth), (*strides, step) = index.shape or (1,), index.strides or (0,)
    if not 0 < depth <= len(x.shape):
        expected = f"of a last axis from 1 to {len(x.shape)} long, for the shape {x.shape}"
        raise ValueError(complaint(name, "indices", expected, f"shape {index.shape}"))
    column = _followed_by(strided_type(index.dtype, shape, strides), len(x.shape) - depth)
    along = (*[None] * len(shape), *range(depth, len(x.shape)))
    columns = tuple([Index(axis, 0, column, axis * step) for axis in range(depth)])
    return Access(name, (*shape, *x.shape[depth:]), along, columns, "refuse")


def _mixed(name: str, x: TensorType, indices: Sequence[TensorType], axes: Shape, place: int) -> Access:
    """An index for each of `axes`, as in NumPy. They broadcast, and their axes come after `place` of the others."""
    try:
        shape = checks.broadcast_shape(name, *indices)
    except ValueError as error:
        raise IndexShapeError(*error.args) from None
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    sizes, after = [x.shape[axis] for axis in others], len(others) - place
    return Access(
        name,
        (*sizes[:place], *shape, *sizes[place:]),
        (*others[:place], *[None] * len(shape), *others[place:]),
        tuple([Index(axis, n, _followed_by(indices[n], after)) for n, axis in enumerate(axes)]),
    )


_RULES: dict[str, Callable[..., Access]] = {
    "elements": _elements, "slices": _slices, "rows": _rows, "segments": _segments, "points": _points, "mixed": _mixed,
    "mended": _mended,
}  # fmt: skip
