"""Copies between layouts. They bring a tile of an awkward operand into the plain rows that other kernels read."""

from __future__ import annotations

import functools
from typing import Any

from msops.dtype import float16, float32, int32, uint64
from msops.kernels.jit import emit
from msops.kernels.jit.basics import advance, copy_elements, lesser, prefetch, row_of, tile_width
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, choose, count_up, greater, iota, splat, where
from msops.kernels.jit.memory import Part, Pointer, Tile, load, store, store_or_stream
from msops.kernels.jit.shuffles import permutation, permute, shuffle, transpose
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width, target

_ROWS_AHEAD = 16
_REGISTERS_TO_ALIGN = 6  # in shorter rows, the branches on alignment cost more than stores that span two lines
_REGISTERS_FOR_MEMCPY = 512  # it need not read the lines that it overwrites, but is slow to start


@staged
def _spread_count(to: Tile, source: Tile, columns: Lanes) -> Any:
    """How many elements one masked store can put in their places, or 0 if that is not worth it."""
    width = target().permute_width(to.data.dtype)
    if not target().permutes_pairs(to.data.dtype):
        return 0
    suits = (to.step > 1) & (to.step <= width // 3) & (source.step >= 0) & (source.step <= to.step) & (columns >= width)
    return where(suits, (width - 1) / greater(to.step, 1) + 1, 0)


@staged
def _spread(to: Tile, source: Tile, row: Lanes, first: Lanes, count: Lanes) -> None:
    """Store `count` elements `to.step` apart. The lanes between them are not touched."""
    dtype = to.data.dtype
    width = register_width(dtype)
    if target().permutes_pairs(dtype):
        lane = iota(int32, width)
        number = (lane * ((to.step + 0xFFFF) / to.step)) >> 16
        window = load(source.row(row) + first * source.step, width, (count - 1) * source.step + 1)
        placed = permute(window, permutation((number * source.step).to(dtype), dtype))
        mask = (number * to.step).equals(lane) & (number < count)
        store(to.row(row) + first * to.step, placed, Part(count, mask))


def copy_each(rows: int, columns: int, to: Tile, source: Tile) -> None:
    """For any steps. A small one in `to`, as when tensors are interleaved, is served a register at a time."""
    count = _spread_count(to, source, columns)
    for row in range(rows):
        to_row, source_row, done = row_of(to, row), row_of(source, row), columns - columns
        while count > 0 and done + count <= columns:
            _spread(to, source, row, done, count)
            done += count
        for i in range(done, columns):
            to_row[i * to.step] = source_row[i * source.step]


@staged
def _block_width(tile: Tile) -> int:
    return target().transpose_width(tile.data.dtype)


@staged
def _transpose_block(
    to: Tile, source: Tile, row: Lanes, column: Lanes, rows: Lanes, columns: Lanes, ahead: Lanes
) -> None:
    width = _block_width(to)
    # Past the last column, read that one again: its lanes are not stored.
    starts = [source.data + row + lesser(column + i, columns - 1) * source.step for i in range(width)]
    for start in starts:
        prefetch(start + ahead, 2)
    for i, lanes in enumerate(transpose([load(start, width, rows - row) for start in starts])):
        with emit.builder().if_then((row + i < rows).value, likely=True):
            store(to.row(row + i) + column, lanes, columns - column)


def copy_transposed(rows: int, columns: int, to: Tile, source: Tile, ahead: int) -> None:
    """For `to.step == 1` and `source.row_step == 1`."""
    width = _block_width(to)
    for row in range(0, rows, width):
        for column in range(0, columns, width):
            _transpose_block(to, source, row, column, rows, columns, ahead)


@staged
def _span(tile: Tile, rows: Lanes, columns: Lanes) -> tuple[Lanes, Lanes]:
    """The lowest and the highest offset in the first rows and columns of a tile."""
    down, across = tile.row_step * (rows - 1), tile.step * (columns - 1)
    return lesser(down, 0) + lesser(across, 0), greater(down, 0) + greater(across, 0)


@staged
def _picks(source: Tile, group_columns: Lanes, lowest: Lanes) -> Lanes:
    """For each lane of a group, the place of its element in the window."""
    lane = iota(int32, target().permute_width(source.data.dtype))
    row = (lane * ((group_columns + 0xFFFF) / group_columns)) >> 16  # lane // group_columns, without a vector division
    return (row * source.row_step + (lane - row * group_columns) * source.step - lowest).to(source.data.dtype)


@staged
def _edge_windows(source: Tile, first: Lanes, last: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The lowest and the highest window inside the tile, with their offsets."""
    width = target().permute_width(source.data.dtype)
    final = greater(last + 1 - width, first)
    return (
        first,
        load(source.data + first, width, last + 1 - first),
        final,
        load(source.data + final, width, last + 1 - final),
    )


@staged
def _copy_group(
    to: Pointer, at: Lanes, end: Lanes, source: Pointer, start: Lanes, picks: Lanes, edges: tuple[Lanes, ...]
) -> None:
    first, first_window, final, final_window = edges

    def inner() -> Lanes:
        return permute(load(source + start, picks.width), permutation(picks, source.dtype))

    def edge() -> Lanes:
        low = start < first
        shifted = picks + (start - where(low, first, final))
        return permute(where(low, first_window, final_window), permutation(shifted, source.dtype))

    group = choose((start - first).to(uint64) < (final - first).to(uint64), inner, edge)
    with emit.builder().if_else((end - at >= picks.width).value, likely=True) as (whole, part):
        with whole:
            store(to + at, group)  # the lanes past this group are overwritten by the next
        with part:
            store(to + at, group, end - at)


@staged
def _window_width(source: Tile) -> int:
    return target().permute_width(source.data.dtype)


@staged
def _copy_every_other(to: Pointer, at: Lanes, source: Pointer, start: Lanes, ahead: Lanes) -> None:
    """The commonest step takes two windows at once, since whole stores are much faster than overlapping ones."""
    width = target().permute_width(source.dtype)
    for offset in (0, width):
        prefetch(source + start + ahead + offset)
    store(to + at, shuffle(load(source + start, width), load(source + start + width, width), range(0, 2 * width, 2)))


@staged
def _copy_reversed(to: Pointer, at: Lanes, source: Pointer, start: Lanes, ahead: Lanes) -> None:
    width = target().permute_width(source.dtype)
    prefetch(source + start + ahead)
    window = load(source + start, width)
    store(to + at, shuffle(window, window, range(width - 1, -1, -1)))


def copy_windows(
    rows: int, columns: int, to: Tile, source: Tile, group_rows: int, group_columns: int, ahead: int
) -> None:
    """For `to.step == 1`, and groups of rows and columns whose elements lie within one register's width of memory.

    One load and one permutation then serve a group, be it stepped, reversed, repeated or made of short rows. A group
    of several rows needs them whole, and adjacent in `to`.
    """
    lowest, _ = _span(source, group_rows, group_columns)
    picks = _picks(source, group_columns, lowest)
    first, last = _span(source, rows, columns)
    edges, width = _edge_windows(source, first, last), _window_width(source)
    whole, stride = rows * columns, group_columns * source.step
    if group_rows > 1:  # all the groups lie end to end, as if in one row
        rows, columns, stride = 1, whole, group_rows * source.row_step
    for row in range(rows):
        at, start = row * to.row_step, row * source.row_step + lowest
        stop = at + columns
        end = whole if to.row_step == columns else stop
        while source.step == 2 and group_rows == 1 and at + width < stop:
            _copy_every_other(to.data, at, source.data, start, ahead)
            at, start = at + width, start + 2 * width
        while source.step == -1 and group_columns == width and at + width <= stop:
            _copy_reversed(to.data, at, source.data, start, ahead)
            at, start = at + width, start - width
        while at < stop:
            prefetch(advance(source.data, start + ahead))
            _copy_group(to.data, at, end, source.data, start, picks, edges)
            at += group_rows * group_columns
            start += stride


@staged
def _some_of_row(source: Tile, row: Lanes, column: Lanes, count: Any) -> Lanes:
    width, start = register_width(source.data.dtype), source.row(row)
    return choose(source.step.equals(0), lambda: splat(start[0], width), lambda: load(start + column, width, count))


@staged
def _copy_register(to: Tile, source: Tile, row: Lanes, column: Lanes, count: Any = None) -> None:
    store(to.row(row) + column, _some_of_row(source, row, column, count), count)


@staged
def _copy_aligned(to: Tile, source: Tile, row: Lanes, column: Lanes, stream: Lanes) -> None:
    store_or_stream(to.row(row) + column, _some_of_row(source, row, column, None), stream)


@staged
def _first_aligned(to: Tile, row: Lanes) -> Lanes:
    return (-to.row(row).address() & (target().register_bytes - 1)) / to.data.dtype.itemsize


@staged
def _copy_short_rows(to: Tile, source: Tile, rows: Lanes, columns: Lanes) -> None:
    """With the widest moves that fit a row, of which the last overlaps the others. Masked ones touch more lines."""
    widest = register_width(to.data.dtype)

    def copy_row(width: int, row: Lanes) -> None:
        def move(column: Any) -> None:
            prefetch(source.row(row + _ROWS_AHEAD) + column)
            store(to.row(row) + column, load(source.row(row) + column, width))

        move(0)
        if width == widest:
            count_up(width, columns - width, width, move)
        move(columns - width)

    for width in [widest >> halvings for halvings in range(widest.bit_length())]:
        with emit.builder().if_then(((lesser(columns, widest) / width).equals(1)).value):
            count_up(0, rows, 1, functools.partial(copy_row, width))


def copy_rows(rows: int, columns: int, to: Tile, source: Tile, stream: int) -> None:
    """For `to.step == 1`, and a `source.step` of 1 or 0.

    The stores at the ends of a long row overlap the others, unless those go past the caches.
    """
    width = tile_width(to)
    if stream == 0 and source.step == 1 and columns <= _REGISTERS_TO_ALIGN * width:
        _copy_short_rows(to, source, rows, columns)
    elif columns <= width:
        for row in range(rows):
            _copy_register(to, source, row, 0, columns)
    elif source.step == 1 and stream == 0 and columns >= _REGISTERS_FOR_MEMCPY * width:
        for row in range(rows):
            copy_elements(row_of(to, row), row_of(source, row), columns)
    else:
        for row in range(rows):
            column = _first_aligned(to, row)
            if column > 0:
                _copy_register(to, source, row, 0, column if stream != 0 else width)
            while column + width <= columns:
                _copy_aligned(to, source, row, column, stream)
                column += width
            if column < columns:
                last = column if stream != 0 else columns - width
                _copy_register(to, source, row, last, columns - last)


@staged
def _add_element(to: Pointer, at: Lanes, source: Pointer, start: Lanes) -> None:
    working = float32 if to.dtype is float16 else to.dtype
    to[at] = cast(cast(to[at], working) + cast(source[start], working), to.dtype)


def add_each(rows: int, columns: int, to: Tile, source: Tile) -> None:
    """One element after another, so the steps of `to` may be 0."""
    for row in range(rows):
        to_row, source_row = row_of(to, row), row_of(source, row)
        for i in range(columns):
            _add_element(to_row, i * to.step, source_row, i * source.step)
