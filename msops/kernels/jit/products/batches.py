"""Kernels over many small matrices: their products, and their sum."""

from __future__ import annotations

from msops.kernels.jit.basics import row_of
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, constant, count_up
from msops.kernels.jit.memory import (
    Part,
    Pointer,
    Tile,
    leading_lanes,
    load,
    store,
)
from msops.kernels.jit.register_tile import multiply_add
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width


@staged
def _multiply_lanes(
    to: Pointer, a: Pointer, b: Pointer, columns: Lanes, depth: Lanes, steps: tuple[Lanes, Lanes]
) -> None:
    dtype, width = to.dtype, 2 * register_width(to.dtype)

    def span(column: Lanes, count: Part | None = None) -> None:
        def step(k: Lanes, total: Lanes) -> list[Lanes]:
            x, y = (
                cast(load(own + (k * apart + column), width, count), dtype)
                for own, apart in zip((a, b), steps, strict=True)
            )
            return [multiply_add(x, y, total)]

        store(to + column, count_up(0, depth, 1, step, constant(0, dtype, width))[0], count)

    rest = columns % width
    count_up(0, columns - rest, width, span)
    count_up(columns - rest, columns, width, lambda column: span(column, Part(rest, leading_lanes(rest, width))))


def multiply_side_by_side(
    rows: int, columns: int, out: Tile, a: Tile, b: Tile, depth: int, a_step: int, b_step: int
) -> None:
    """For many small matrices. Lanes run along the batch, and a row is one element of each result."""
    for row in range(rows):
        _multiply_lanes(row_of(out, row), row_of(a, row), row_of(b, row), columns, depth, (a_step, b_step))


@staged
def _add_row(to: Pointer, parts: Tile, row: Lanes, columns: Lanes, count: Lanes, apart: Lanes) -> None:
    width = register_width(to.dtype)

    def vector(column: Lanes) -> None:
        first, lanes = parts.row(row) + column, columns - column
        (total,) = count_up(
            0, count, 1, lambda i, now: [now + load(first + i * apart, width, lanes)], constant(0, to.dtype, width)
        )
        store(to + column, total, lanes)

    count_up(0, columns, width, vector)


def add_parts(rows: int, columns: int, out: Tile, parts: Tile, count: int, apart: int) -> None:
    """Add up the results of a product whose sums were shared out. Both steps are 1."""
    for row in range(rows):
        _add_row(row_of(out, row), parts, row, columns, count, apart)
