"""Copies a block of a matrix, in any layout, into the plain rows that a register tile reads fastest."""

from __future__ import annotations

from msops.kernels.jit import emit
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, count_up, lesser, splat, vector_of
from msops.kernels.jit.memory import Tile, load, prefetch, store
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.shuffles import transpose
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width

_ROWS_AHEAD = 16  # short pieces of distant rows, which the CPU does not prefetch by itself
_GATHERED = 8  # elements with steps, for one store and one conversion


@staged
def _pack_rows(to: Tile, source: Tile, rows: Lanes, columns: Lanes) -> None:
    dtype = to.data.dtype
    width = register_width(dtype)

    def vector(row: Lanes, column: Lanes) -> None:
        prefetch(source.row(row + _ROWS_AHEAD) + column, 2)
        store(to.row(row) + column, cast(load(source.row(row) + column, width, columns - column), dtype))

    count_up(0, rows, 1, lambda row: count_up(0, columns, width, lambda column: vector(row, column)))


@staged
def _pack_transposed(to: Tile, source: Tile, rows: Lanes, columns: Lanes, is_cached: Lanes) -> None:
    dtype = to.data.dtype
    width = register_width(dtype)

    def strip(column: Lanes) -> None:
        starts = [source.data + lesser(column + i, columns - 1) * source.step for i in range(width)]

        def block(row: Lanes) -> None:
            with emit.builder().if_then(is_cached.equals(0).value):
                for start in starts:
                    prefetch(start + (row + width * source.step), 2)
            for i, lanes in enumerate(transpose([cast(load(x + row, width, rows - row), dtype) for x in starts])):
                store(to.row(row + i) + column, lanes)

        count_up(0, rows, width, block)

    count_up(0, columns, width, strip)


@staged
def _pack_repeated(to: Tile, source: Tile, rows: Lanes, columns: Lanes) -> None:
    """For a step of 0, as in the gradient of a sum."""
    dtype = to.data.dtype
    width = register_width(dtype)

    def fill(row: Lanes) -> None:
        lanes = splat(cast(source.row(row)[0], dtype), width)
        count_up(0, columns, width, lambda column: store(to.row(row) + column, lanes))

    count_up(0, rows, 1, fill)


@staged
def _pack_each(to: Tile, source: Tile, rows: Lanes, columns: Lanes) -> None:
    dtype, whole = to.data.dtype, columns & -_GATHERED

    def copy_row(row: Lanes) -> None:
        def read(column: Lanes) -> Lanes:
            element: Lanes = source.row(row)[column * source.step]
            return element

        def several(column: Lanes) -> None:
            store(to.row(row) + column, cast(vector_of([read(column + i) for i in range(_GATHERED)]), dtype))

        def one(column: Lanes) -> None:
            to.row(row)[column] = cast(read(column), dtype)

        count_up(0, whole, _GATHERED, several)
        count_up(whole, columns, 1, one)

    count_up(0, rows, 1, copy_row)


@subroutine
def pack(to: Tile, source: Tile, rows: int, columns: int, is_cached: int) -> None:
    """`to` has a step of 1, and room for whole registers in both directions. What fills that room is unspecified."""
    if source.step == 1:
        _pack_rows(to, source, rows, columns)
    elif source.step == 0 and columns > 0:
        _pack_repeated(to, source, rows, columns)
    elif source.row_step == 1:
        _pack_transposed(to, source, rows, columns, is_cached)
    else:
        _pack_each(to, source, rows, columns)
