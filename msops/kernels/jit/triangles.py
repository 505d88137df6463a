"""Keeping one side of a diagonal."""

from __future__ import annotations

from msops.dtype import int32
from msops.kernels.jit.basics import address_of, greater, lesser, row_of, tile_width
from msops.kernels.jit.lanes import Lanes, choose, constant, iota, where
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width


@staged
def _keep_some(to: Pointer, source: Pointer, i: Lanes, start: Lanes, stop: Lanes, columns: Lanes) -> None:
    """A register of zeros, but for the elements from `start` to `stop`."""
    width = register_width(to.dtype)

    def edge() -> Lanes:
        lane = iota(int32, width)
        is_kept = (lane >= where(start > i, start - i, 0)) & (lane < where(stop - i < width, stop - i, width))
        return where(is_kept, load(source + i, width, columns - i), 0)

    def some() -> Lanes:
        return choose((start <= i) & (i + width <= stop), lambda: load(source + i, width), edge)

    store(to + i, choose((start < i + width) & (i < stop), some, lambda: constant(0, to.dtype, width)), columns - i)


def keep_side(rows: int, columns: int, out: Tile, x: Tile, place: Tile, diagonal: Tile, sign: int) -> None:
    """Keep an element if its address in `place`, whose step is -1, 0 or 1, is at most `sign * diagonal`."""
    for row in range(rows):
        room = sign * diagonal.data[0] - address_of(row_of(place, row))
        start = greater(-room, 0) if place.step < 0 else 0
        stop = lesser(room + 1, columns) if place.step > 0 else columns if place.step < 0 or room >= 0 else 0
        for i in range(0, columns, tile_width(out)):
            _keep_some(row_of(out, row), row_of(x, row), i, start, stop, columns)
