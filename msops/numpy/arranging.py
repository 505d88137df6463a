"""Changing shapes, joining, cutting and choosing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msops import ops
from msops.dtype import bool_
from msops.errors import complaint
from msops.numpy.creating import asarray
from msops.numpy.maths import operands
from msops.ops import arguments
from msops.ops.arguments import whole_numbers
from msops.ops.tensor import Tensor

if TYPE_CHECKING:
    from msops.ops.tensor import Ints

__all__ = [
    "array_split", "broadcast_to", "concatenate", "expand_dims", "flip", "hstack", "moveaxis", "ravel", "repeat",
    "reshape", "roll", "split", "squeeze", "stack", "swapaxes", "take_along_axis", "tile", "transpose", "vstack",
    "where",
]  # fmt: skip


def reshape(x: Tensor, new_shape: Ints) -> Tensor:
    """The elements in C order with another shape, in which one size may be -1."""
    return ops.reshape(asarray(x), new_shape)


def ravel(x: Tensor) -> Tensor:
    """All the elements along one axis."""
    return ops.ravel(asarray(x))


def expand_dims(a: Tensor, axis: Ints) -> Tensor:
    """A view with a new axis of length 1 at each of the given places in the result."""
    x, dims = asarray(a), whole_numbers("expand_dims", "axis", axis)
    for place in sorted(arguments.axes("expand_dims", dims, x.ndim + len(dims))):
        x = ops.expand_dims(x, place)
    return x


def squeeze(a: Tensor, axis: Ints | None = None) -> Tensor:
    """A view without the axes of length 1: all of them, or those among `axis`."""
    return ops.squeeze(asarray(a), axis)


def transpose(a: Tensor, axes: Ints | None = None) -> Tensor:
    """A view with the axes in another order, by default reversed."""
    return ops.transpose(asarray(a), axes)


def swapaxes(x: Tensor, axis1: int, axis2: int) -> Tensor:
    """A view with two axes exchanged."""
    return ops.swapaxes(asarray(x), axis1, axis2)


def moveaxis(a: Tensor, source: Ints, destination: Ints) -> Tensor:
    """A view in which the axes `source` are at `destination`."""
    return ops.movedim(asarray(a), source, destination)


def broadcast_to(array: Tensor, shape: Ints) -> Tensor:
    """A read-only view that repeats a Tensor to fill a shape."""
    return ops.broadcast_to(asarray(array), shape)


def _listed(arrays: Any) -> Sequence[Tensor]:
    """A Tensor stands for the list of its rows."""
    return ops.unbind(arrays) if isinstance(arrays, Tensor) else [asarray(x) for x in arrays]


def concatenate(arrays: Any, axis: int | None = 0) -> Tensor:
    """Join Tensors along an axis, or for None all their elements in one row.

    >>> msops.numpy.concatenate([Tensor([[1]]), Tensor([2, 3])], None).tolist()
    [1, 2, 3]
    """
    parts = _listed(arrays)
    return ops.concat([x.ravel() for x in parts]) if axis is None else ops.concat(parts, axis)


def stack(arrays: Any, axis: int = 0) -> Tensor:
    """Join Tensors of one shape along a new axis."""
    return ops.stack(_listed(arrays), axis)


def hstack(tup: Any) -> Tensor:
    """Join along the second axis, or vectors and numbers along the first."""
    parts = [x if x.ndim else x.ravel() for x in _listed(tup)]
    return ops.concat(parts, int(any([x.ndim > 1 for x in parts])))


def vstack(tup: Any) -> Tensor:
    """Join along the first axis. A vector or a number counts as one row."""
    return ops.concat([x if x.ndim > 1 else x.reshape(1, x.size) for x in _listed(tup)])


def array_split(x: Tensor, indices_or_sections: Ints, axis: int = 0) -> list[Tensor]:
    """So many views, whose lengths differ by at most 1; or the slices between a list of positions."""
    return [*ops.tensor_split(asarray(x), indices_or_sections, axis)]


def split(x: Tensor, indices_or_sections: Ints, axis: int = 0) -> Sequence[Tensor]:
    """Like `array_split`, but a number of sections must divide the axis, and gives a tuple."""
    if isinstance(indices_or_sections, int):
        return ops.Split(axis, indices_or_sections)(asarray(x))
    return array_split(x, indices_or_sections, axis)


def tile(a: Tensor, reps: Ints) -> Tensor:
    """Lay `reps[i]` copies end to end along axis i."""
    return ops.tile(asarray(a), reps)


def repeat(a: Tensor, repeats: Ints, axis: int | None = None) -> Tensor:
    """Each element so many times in a row, along an axis or along the flattened Tensor."""
    return ops.repeat_interleave(asarray(a), repeats, axis)


def flip(m: Tensor, axis: Ints | None = None) -> Tensor:
    """A copy in which some axes run backward, by default all."""
    x = asarray(m)
    return ops.flip(x, tuple(range(x.ndim)) if axis is None else axis)


def roll(a: Tensor, shift: Ints, axis: Ints | None = None) -> Tensor:
    """Move the elements on along some axes, or along the flattened Tensor. `shift` and `axis` broadcast."""
    shifts = whole_numbers("roll", "shift", shift)
    if axis is None:
        return ops.roll(asarray(a), sum(shifts))
    dims = whole_numbers("roll", "axis", axis)
    if 1 in (len(shifts), len(dims)):
        shifts, dims = shifts * len(dims), dims * len(shifts)
    return ops.roll(asarray(a), shifts, dims)


def take_along_axis(arr: Tensor, indices: Tensor, axis: int | None) -> Tensor:
    """Pick along an axis by `indices`, which has the same rank. The other axes broadcast."""
    x, index = asarray(arr), asarray(indices)
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    if x.ndim != index.ndim:
        raise ValueError(complaint("take_along_axis", "indices", f"of {x.ndim} axes", f"shape {index.shape}"))
    (axis,) = arguments.axes("take_along_axis", [axis], x.ndim)
    pairs = enumerate(zip(x.shape, index.shape, strict=True))
    shape = [-1 if place == axis else other if own == 1 else own for place, (own, other) in pairs]
    return ops.gather_elements(x.broadcast_to(shape), axis, index.broadcast_to(shape))


def where(condition: Any, x: Any = None, y: Any = None) -> Tensor:
    """`x` where the condition is not zero, and `y` elsewhere. All three broadcast.

    >>> msops.numpy.where(Tensor([1, 0]), 5, 7)
    Tensor(shape=[2], dtype=Int32, value= [5, 7])
    """
    if x is None or y is None:
        raise TypeError("For 'where', both 'x' and 'y' must be given, but got None.")
    return ops.where(asarray(condition, bool_), *operands(x, y))
