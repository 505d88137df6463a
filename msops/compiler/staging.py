"""Kernels read and write plain rows. An operand in another layout passes through scratch memory, a tile at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from msops.compiler.loop import Axes, Loop
from msops.compiler.views import View
from msops.kernels import catalog
from msops.kernels.target import target

_FLAT_ENOUGH = 256  # columns


def flatten(loop: Loop, axes: Axes) -> Axes:
    """The last few of `axes`, enough to make a long row of."""
    start = max(len(axes) - 1, 0)
    while start and loop.is_whole(axes[start]) and loop.extent(axes[start:]) < _FLAT_ENOUGH:
        start -= 1
    return axes[start:]


def _is_plain(loop: Loop, view: View, columns: Axes) -> bool:
    return not columns or (view.strides[columns[-1]] == 1 and len(loop.run([view], columns)) == len(columns))


def _scratch_for(loop: Loop, view: View, axes: Axes, columns: Axes) -> tuple[View, Axes]:
    spanned = [axis for axis in axes if view.strides[axis] and axis not in columns] + [*columns]
    return loop.scratch(view.dtype, spanned, unbroken=columns), spanned


def readable(loop: Loop, view: View, axes: Axes, columns: Axes, may_repeat: bool = False) -> View:
    """The view, or a copy of its tile, with a step of 1 along `columns`; or of 0 if it `may_repeat`."""
    if _is_plain(loop, view, columns) or (may_repeat and not any([view.strides[axis] for axis in columns])):
        return view
    scratch, spanned = _scratch_for(loop, view, axes, columns)
    copy(loop, scratch, view, spanned)
    return scratch


@contextlib.contextmanager
def writable(loop: Loop, views: Sequence[View], axes: Axes, columns: Axes) -> Iterator[list[View]]:
    """Views with a step of 1 along `columns`. What stages write to them inside the block ends up in `views`."""
    staged = {view: _scratch_for(loop, view, axes, columns) for view in views if not _is_plain(loop, view, columns)}
    yield [staged[view][0] if view in staged else view for view in views]
    for view, (scratch, spanned) in staged.items():
        copy(loop, view, scratch, spanned)


def transposing_wishes(view: View, fastest: int) -> dict[int, int]:
    """A tile that uses whole cache lines of a view, if that runs along another axis than the loop's fastest."""
    strides = view.strides
    if not strides or abs(strides[fastest]) <= 1:
        return {}
    own = min([axis for axis, stride in enumerate(strides) if stride], key=lambda axis: abs(strides[axis]))
    return {} if own == fastest else {own: max(64, 256 // view.dtype.itemsize), fastest: 256}


def copy(loop: Loop, to: View, source: View, axes: Axes) -> None:
    """Add the stage that should copy the tile fastest. The estimates are cycles for each element."""
    kernels, views = catalog.copies(to.dtype), [to, source]
    axes = sorted(axes, key=lambda axis: -abs(to.strides[axis]))
    columns = loop.run(views, axes)
    others = axes[: len(axes) - len(columns)]
    width, best = loop.extent(columns), 0.8
    choice: tuple[catalog.Kernel, Axes, Axes | None, Sequence[int]] = kernels.each, loop.longest_run(views, axes), None, ()
    if columns and to.strides[columns[-1]] == 1:
        if lanes := target().permute_width(to.dtype):
            rows = loop.run(views, others)
            group_rows, group_columns = _window_group(loop, to, source, rows, columns, lanes)
            cycles = 2.5 / (group_rows * group_columns) + 60 / (width * loop.extent(rows))
            if cycles < best:
                best, choice = cycles, (kernels.windows, columns, rows, (group_rows, group_columns, loop.ahead(source, rows, columns)))
        for end, axis in enumerate(others, 1):
            if source.strides[axis] == 1:
                rows, side = loop.run(views, others[:end]), target().transpose_width(to.dtype)
                cycles = 3.5 * side / (min(width, side) * min(loop.extent(rows), side))
                if cycles < best and (target().avx512 or to.dtype.itemsize >= 4 or min(width, loop.extent(rows)) >= side):
                    best, choice = cycles, (kernels.transposed, columns, rows, ())
    loop.call(choice[0], views, axes, *choice[1:])


def _window_group(loop: Loop, to: View, source: View, rows: Axes, columns: Axes, lanes: int) -> tuple[int, int]:
    """The most rows and columns whose elements lie within `lanes` elements of memory, and fit as many lanes."""
    width, step = loop.extent(columns), abs(source.strides[columns[-1]])
    group_columns = min(width, (lanes - 1) // step + 1 if step else lanes)
    if group_columns < width or not rows or to.strides[rows[-1]] != width or not all(map(loop.is_whole, columns)):
        return 1, group_columns
    row_step, room = abs(source.strides[rows[-1]]), lanes - 1 - (width - 1) * step
    return min(lanes // width, room // row_step + 1 if row_step else lanes), width
