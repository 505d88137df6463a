"""Writing indices."""

from __future__ import annotations

from msops.kernels.jit.basics import tile_width
from msops.kernels.jit.lanes import Lanes, iota
from msops.kernels.jit.memory import Tile, store
from msops.kernels.jit.staging import staged


@staged
def _store_some(out: Tile, place: Tile, row: Lanes, i: Lanes, columns: Lanes) -> None:
    first = place.row(row).address() + i * place.step
    store(out.row(row) + i, iota(out.data.dtype, tile_width(out)) * place.step + first, columns - i)


def positions(rows: int, columns: int, out: Tile, place: Tile) -> None:
    """`place` is a tile of bytes that starts from address 0, and is never read. Its addresses go into `out`."""
    for row in range(rows):
        for i in range(0, columns, tile_width(out)):
            _store_some(out, place, row, i, columns)
