"""Kernels read and write plain rows. An operand in another layout passes through scratch memory, a tile at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msops.compiler.loop import Axes, Loop
from msops.compiler.views import View
from msops.graph.types import dense_strides
from msops.kernels import catalog
from msops.kernels.loader import Kernel
from msops.kernels.target import target

_FLAT_ENOUGH = 256  # columns
_SMALL_OPERAND = 512 << 10  # bytes
_SHARE_FROM = 32  # uses, to pay for handing a copy from one core to the others
_REUSE_FROM = 4  # tiles
_CLOSE_STEPS = (-1, -2, 2, 3)


def flatten(loop: Loop, axes: Axes) -> Axes:
    """The last few of `axes`, enough to make a long row of."""
    start = max(len(axes) - 1, 0)
    while start and loop.is_whole(axes[start]) and loop.extent(axes[start:]) < _FLAT_ENOUGH:
        start -= 1
    return axes[start:]


class Plane(NamedTuple):
    """How a kernel walks a tile: over `axes`, of which `columns` must be contiguous and `rows` evenly spaced."""

    axes: Axes
    columns: Axes
    rows: Axes = ()

    def suits(self, loop: Loop, view: View, may_repeat: bool = False) -> bool:
        _, columns, rows = self
        if len(rows) > 1 and len(loop.run([view], rows)) < len(rows):
            return False
        if not columns:
            return True
        step = view.strides[columns[-1]]
        if step != 1 and not (may_repeat and step == 0):
            return False
        return len(columns) == 1 or len(loop.run([view], columns)) == len(columns)

    def spanned_by(self, view: View) -> tuple[int, ...]:
        """The axes of a copy of the view, the slowest first."""
        rows = self.rows if any([view.strides[axis] for axis in self.rows]) else ()
        others = [axis for axis in self.axes if view.strides[axis] and axis not in self.columns and axis not in rows]
        return (*others, *rows, *self.columns)

    def scratch(self, loop: Loop, view: View) -> View:
        return loop.scratch(view.dtype, self.spanned_by(view), unbroken=[*self.rows[:-1], *self.columns])


def varies_by_tile(loop: Loop, view: View) -> bool:
    """Whether a copy of the view must be made for each tile; or might as well, since there are so few."""
    moves = any([stride and not loop.is_whole(axis) for axis, stride in enumerate(view.strides)])
    return moves or view.per_thread or view in loop.written or loop.tiles < _REUSE_FROM


def readable(loop: Loop, view: View, plane: Plane, may_repeat: bool = False) -> View:
    """The view, or a copy of its tile, with a step of 1 along the columns; or of 0 if it `may_repeat`."""
    if plane.suits(loop, view, may_repeat):
        return view
    spanned = plane.spanned_by(view)
    earlier = None if view.per_thread else loop.staged.get((view, spanned))  # scratch may hold something else by now
    if earlier is not None and plane.suits(loop, earlier):
        return earlier
    if _worth_copying_whole(loop, view, spanned):
        loop.staged[view, spanned] = _copy_whole(loop, view, spanned)
        return loop.staged[view, spanned]
    scratch = plane.scratch(loop, view)
    if varies_by_tile(loop, view):
        copy(loop, scratch, _fit_to_transpose(loop, view, plane), spanned)
    else:
        copy(loop, scratch, view, spanned)
        loop.only_once()
    loop.staged[view, spanned] = scratch
    return scratch


def _fit_to_transpose(loop: Loop, view: View, plane: Plane) -> View:
    """The view; or a dense copy, if it is stepped across the plane. Two copies by registers beat one by elements."""
    own = sorted([axis for axis in plane.axes if view.strides[axis]], key=lambda axis: -abs(view.strides[axis]))
    if len(own) < 2 or own[-1] in plane.columns or view.strides[own[-1]] not in _CLOSE_STEPS:
        return view
    is_large = loop.extent(own) * view.dtype.itemsize > _SMALL_OPERAND
    if is_large or loop.blocks[own[-1]] == 1 or not target().permute_width(view.dtype):
        return view
    dense = loop.scratch(view.dtype, own, unbroken=own)
    copy(loop, dense, view, own)
    return dense


def _worth_copying_whole(loop: Loop, view: View, spanned: Axes) -> bool:
    """Whether it is a small operand that many tiles read the same parts of."""
    if view.per_thread or view in loop.written or not all([view.strides[axis] for axis in spanned]):
        return False
    size = math.prod([size for size, stride in zip(loop.sizes, view.strides, strict=False) if stride])
    return size * view.dtype.itemsize <= _SMALL_OPERAND and size * _SHARE_FROM <= loop.tiles * loop.extent(spanned)


def _copy_whole(loop: Loop, view: View, spanned: Axes) -> View:
    axes = [*[axis for axis, stride in enumerate(view.strides) if stride and axis not in spanned], *spanned]
    sizes = [size if axis in axes else 1 for axis, size in enumerate(loop.sizes)]
    whole = loop.shared(view.dtype, math.prod(sizes), dense_strides(tuple(sizes), tuple(axes)))
    with Loop(loop.assembly, sizes, 0, math.prod(sizes), {}) as before:
        copy(before, whole, view, axes)
    return whole


def writable(loop: Loop, view: View, plane: Plane) -> View:
    """The view, or scratch memory in its place, with a step of 1 along the columns. `write_back` must follow."""
    return view if plane.suits(loop, view) else plane.scratch(loop, view)


def write_back(loop: Loop, view: View, written: View, plane: Plane) -> None:
    if written is not view:
        copy(loop, view, written, plane.spanned_by(view))


def transposing_wishes(view: View, fastest: int, roomy: bool) -> dict[int, int]:
    """A tile that uses whole cache lines of a view, if that runs along another axis than the loop's fastest."""
    strides = view.strides
    if not strides or abs(strides[fastest]) <= 1:
        return {}
    own = min([axis for axis, stride in enumerate(strides) if stride], key=lambda axis: abs(strides[axis]))
    return (
        {} if own == fastest else {own: (256 if roomy else 64) // view.dtype.itemsize, fastest: 1024 if roomy else 64}
    )


class _Way(NamedTuple):
    cycles: float  # for each element, roughly
    kernel: Kernel
    columns: Axes
    rows: Axes | None = None
    constants: Sequence[int] = ()


def copy(loop: Loop, to: View, source: View, axes: Axes) -> None:
    """Add the stage that should copy the tile fastest."""
    axes = sorted(axes, key=lambda axis: -abs(to.strides[axis]))
    way = min(_ways_to_copy(loop, to, source, axes), key=lambda way: way.cycles)
    loop.call(way.kernel, [to, source], axes, way.columns, way.rows, way.constants)


def _ways_to_copy(loop: Loop, to: View, source: View, axes: Axes) -> Iterator[_Way]:
    kernels, views, itemsize = catalog.copies(to.dtype), [to, source], to.dtype.itemsize
    yield _Way(0.8, kernels.each, loop.longest_run(views, axes))
    columns = loop.run(views, axes)
    if not columns or to.strides[columns[-1]] != 1:
        return
    others, width = axes[: -len(columns)], loop.extent(columns)
    if loop.has_records and others:
        rows = loop.run(views, others)
        height, last = loop.extent(rows), rows[-1]
        for fields, size, step, joins in (
            (rows, height, source.strides[columns[-1]], 0),
            (columns, width, to.strides[last], 1),
        ):
            if source.strides[last] == 1 and step == size in catalog.INTERLEAVED and loop.is_whole(fields[0]):
                yield _Way(0.01, catalog.interleaving(to.dtype), columns, rows, [joins])
    if lanes := target().permute_width(to.dtype):
        for rows in loop.run(views, others), loop.longest_run(views, others):  # for small planes, the second
            group = _window_group(loop, to, source, rows, columns, lanes)
            cycles = 2.5 / math.prod(group) + 60 / (width * loop.extent(rows))
            yield _Way(cycles, kernels.windows, columns, rows, (*group, loop.ahead(source, rows, columns)))
            if width * loop.extent(rows) >= _FLAT_ENOUGH:
                break
    side = target().transpose_width(to.dtype)
    for end, axis in enumerate(others, 1):
        rows = loop.run(views, others[:end])
        height = loop.extent(rows)
        if source.strides[axis] == 1 and (target().has_masks(itemsize) or min(width, height) >= side):
            ahead = 128 // itemsize if height * itemsize > 128 else 64 * source.strides[columns[-1]]
            yield _Way(3.5 * side / (min(width, side) * min(height, side)), kernels.transposed, columns, rows, [ahead])


def _window_group(loop: Loop, to: View, source: View, rows: Axes, columns: Axes, lanes: int) -> tuple[int, int]:
    """The most rows and columns whose elements lie within `lanes` elements of memory, and fit as many lanes."""
    width, step = loop.extent(columns), abs(source.strides[columns[-1]])
    group_columns = min(width, (lanes - 1) // step + 1 if step else lanes)
    if group_columns < width or not rows or to.strides[rows[-1]] != width or not all(map(loop.is_whole, columns)):
        return 1, group_columns
    row_step, room = abs(source.strides[rows[-1]]), lanes - 1 - (width - 1) * step
    return min(lanes // width, room // row_step + 1 if row_step else lanes), width
