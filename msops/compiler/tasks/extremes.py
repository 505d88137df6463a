"""The first greatest or least element along an axis, and its index, in one pass."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence

from msops.compiler.assembly import Assembly
from msops.compiler.loop import NANOSECONDS_PER_BYTE, Loop
from msops.compiler.staging import Plane, readable
from msops.compiler.tasks.along import Along, inner_size, kept_axes, neighbours, side_by_side, writing
from msops.compiler.terms import Cut, Sibling, Task, Term
from msops.compiler.views import Space, View, without
from msops.dtype import Type
from msops.graph.types import TensorType, axis_order, dense_strides, tensor_type
from msops.kernels import catalog
from msops.kernels.loader import Kernel, load

_COST = 0.04
_SHORT = 20  # rows up to this length are transposed, so that lanes can run across them
_WIDE = 8  # so many neighbouring results are enough for lanes to run across them as they lie
_RESULTS_ACROSS = 512
# The longest row that a tile takes whole, and the chunks of a longer one
_ALONG = 1 << 15, 1 << 13
_ACROSS = 256, 128


@functools.cache
def _kernels(dtype: Type, index: Type) -> dict[str, Kernel]:
    tiles = {"rows": (dtype, index, dtype), "columns": (dtype, index, dtype), "chunks": (dtype, index) * 2}
    kernels = {name: Kernel("extremes", f"extreme_of_{name}", dtypes) for name, dtypes in tiles.items()}
    load(*kernels.values())
    for copied in dtype, index:
        catalog.copies(copied)
    return kernels


def first_extreme(type: TensorType, index: Type, x: Term, axis: int, least: bool) -> tuple[Term, ...]:
    """The values, of `type`, and their indices. Both keep `axis`, at length 1. NaN is the most extreme."""
    _kernels(type.dtype, index)
    order, n = axis_order(x.type.strides), x.type.shape[axis]
    inner = math.prod([x.type.shape[other] for other in order[order.index(axis) + 1 :]])
    across = inner >= _WIDE or n <= _SHORT < type.size
    most, chunk = _ACROSS if across else _ALONG
    values = _Extreme(type, x, axis, least, across) if n <= most else _LongExtreme(type, x, axis, least, across, chunk)
    Sibling(tensor_type(index, type.shape, type.strides), values)
    return values.results


def _wishes(space: Space, n: int, itemsize: int, across: bool) -> dict[int, int]:
    kept = space.kept()
    return {kept[-1]: _RESULTS_ACROSS} if across and kept else neighbours(space, n, itemsize)


def _search(loop: Loop, space: Space, results: Sequence[View], x: View, least: bool, across: bool) -> None:
    kernels, along, flip = _kernels(x.dtype, results[1].dtype), space.reduced, [-least]
    if not across:
        x = readable(loop, x, Plane(loop.axes, along))
        loop.call(kernels["rows"], [*results, x], loop.axes, along, constants=flip)
        return
    kept = kept_axes(loop, space)
    columns = loop.run([*results, x], kept) if inner_size(space) >= 32 else side_by_side(loop, kept, results)
    x = readable(loop, x, Plane(loop.axes, columns))
    with writing(loop, results, Plane(kept, columns)) as plain:
        loop.call(kernels["columns"], [*plain, x], loop.axes, columns, along, flip)


class _Extreme(Task):
    tiled = 1

    def __init__(self, type: TensorType, x: Term, axis: int, least: bool, across: bool) -> None:
        super().__init__(type, x)
        self.space, self.reduced, self.n = x.type.shape, Cut((axis,)), x.type.shape[axis]
        self.least, self.across = least, across
        self.cost = _COST + (0 if across else 5 / self.n)

    def wishes(self, space: Space, memory: Mapping[Term, View]) -> dict[int, int]:
        return _wishes(space, self.n, self.type.dtype.itemsize, self.across)

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        results = [tiles[result] for result in self.results]
        _search(loop, space, results, tiles[self.operands[0]], self.least, self.across)


class _LongExtreme(Along):
    """Searches chunks of the rows, and then what it has found."""

    def __init__(self, type: TensorType, x: Term, axis: int, least: bool, across: bool, chunk: int) -> None:
        super().__init__(type, axis, x)
        self.least, self.across, self.chunk = least, across, chunk

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        if not self.type.size:
            return
        space, (*results, x) = self.project(memory)
        (along,), itemsize = space.reduced, x.dtype.itemsize
        sizes = tuple([-(-size // self.chunk) if axis == along else size for axis, size in enumerate(space.sizes)])
        strides = dense_strides(sizes, (along, *space.kept()))
        found = [assembly.allocate(view.dtype, math.prod(sizes), strides) for view in results]
        work = space.size * (_COST + itemsize * NANOSECONDS_PER_BYTE)
        wishes = {**_wishes(space, self.chunk, itemsize, self.across), along: self.chunk}
        with Loop(assembly, space.sizes, work, 1 << 15, wishes, [along]) as loop:
            loop.split = along
            partial = [view._replace(strides=without(strides, along), per_tile=strides[along]) for view in found]
            _search(loop, space, partial, x, self.least, self.across)
        with Loop(assembly, sizes, math.prod(sizes), 1 << 12, {along: sizes[along]}, [along]) as loop:
            kernel = _kernels(x.dtype, results[1].dtype)["chunks"]
            loop.call(kernel, [*results, *found], loop.axes, [along], constants=[-self.least, self.chunk])
        assembly.free(*found)
