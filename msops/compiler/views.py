"""Strided views of memory, and the index space that a loop walks them in."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from msops.dtype import Type
from msops.graph.types import Shape, axis_order
from msops.graph.views import broadcast_strides

WORKSPACE = 0  # the slot


class View(NamedTuple):
    slot: int
    offset: int  # bytes
    dtype: Type
    strides: Shape  # elements
    #: Whether it is scratch memory, which holds one tile. `offset` then counts from the start of the thread's own.
    per_thread: bool = False
    #: For partial results: the elements from one tile's to the next along the loop's split axis
    per_tile: int = 0

    def with_strides(self, strides: Iterable[int]) -> View:
        return View(self.slot, self.offset, self.dtype, tuple(strides), self.per_thread, self.per_tile)

    def broadcast(self, rank: int) -> Shape:
        return broadcast_strides(self.strides, rank)

    def flipped(self, shape: Shape, axes: Collection[int]) -> View:
        """The same elements, from the other end of some axes of a shape that it broadcasts to."""
        strides = self.broadcast(len(shape))
        last = sum([(shape[axis] - 1) * strides[axis] for axis in axes]) * self.dtype.itemsize
        turned = [-stride if axis in axes else stride for axis, stride in enumerate(strides)]
        return self.with_strides(turned)._replace(offset=self.offset + last)


def without(strides: Shape, axis: int) -> Shape:
    """The strides that reach index 0 of `axis` from everywhere along it."""
    return (*strides[:axis], 0, *strides[axis + 1 :])


class Space:
    """A shape with its axes in memory order, and as many of them merged as all of the given strides allow.

    The order is that of the strides `order`, or else of the first that move along the most axes. `reduced` axes merge
    only with each other.
    """

    __slots__ = ("_members", "axis_of", "rank", "reduced", "size", "sizes")

    def __init__(
        self, shape: Shape, all_strides: Sequence[Shape], reduced: Collection[int] = (), order: Shape | None = None
    ) -> None:
        self.rank, self.size = len(shape), math.prod(shape)
        self.sizes: list[int] = []
        self.axis_of: dict[int, int] = {}  # from the shape's axes to ours; those of length 1 have none
        self._members: list[int] = []  # for each of our axes, the fastest of the shape's in it
        outer = -1
        for axis in axis_order(order or min(all_strides, key=lambda strides: strides.count(0))):
            size = shape[axis]
            if size == 1:
                continue
            if (
                outer >= 0
                and (axis in reduced) == (outer in reduced)
                and all([strides[outer] == strides[axis] * size for strides in all_strides])
            ):
                self.sizes[-1] *= size
                self._members[-1] = axis
            else:
                self.sizes.append(size)
                self._members.append(axis)
            self.axis_of[axis], outer = len(self.sizes) - 1, axis
        self.reduced = [ours for ours, axis in enumerate(self._members) if axis in reduced]

    def along(self, strides: Shape) -> Shape:
        """The strides along our axes."""
        return tuple(map(strides.__getitem__, self._members))

    def project(self, view: View, strides: Shape | None = None) -> View:
        """The view in this space. `strides` replace its own."""
        strides = view.broadcast(self.rank) if strides is None else strides
        return view.with_strides(self.along(strides))

    def kept(self) -> list[int]:
        return [axis for axis in range(len(self.sizes)) if axis not in self.reduced]
