"""Refusing elements that an operator is not defined for."""

from __future__ import annotations

from msops.kernels.jit.basics import address_of, row_of, tile_width
from msops.kernels.jit.lanes import Lanes, any_true
from msops.kernels.jit.memory import Tile, load, store
from msops.kernels.jit.staging import staged


@staged
def _pass_on(out: Tile, x: Tile, bad: Tile, row: Lanes, i: Lanes, columns: Lanes) -> Lanes:
    width, count = tile_width(x), columns - i
    store(out.row(row) + i, load(x.row(row) + i, width, count), count)
    return any_true(load(bad.row(row) + i, width, count))


def copy_unless(rows: int, columns: int, out: Tile, x: Tile, bad: Tile) -> int:
    """Copy `x`, or return the address of the first element that is marked as bad."""
    for row in range(rows):
        for i in range(0, columns, tile_width(x)):
            if _pass_on(out, x, bad, row, i, columns):
                for place in range(i, columns):
                    if row_of(bad, row)[place]:
                        return address_of(row_of(x, row), place)
    return 0
