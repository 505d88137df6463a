"""Writing each index several times."""

from __future__ import annotations

from msops.dtype import int64
from msops.kernels.jit.basics import greater, lesser, tile_width
from msops.kernels.jit.lanes import Lanes, splat
from msops.kernels.jit.memory import Tile, store
from msops.kernels.jit.staging import staged

_TOO_MANY = 1 << 61


@staged
def _store_some(out: Tile, at: Lanes, total: Lanes, position: Lanes) -> None:
    """The lanes past the run are overwritten by the next."""
    store(out.data + at, splat(position.to(out.data.dtype), tile_width(out)), total - at)


@staged
def _count(counts: Tile, offset: Lanes) -> Lanes:
    count: Lanes = counts.data[offset]
    return count.to(int64)


def least_and_total(rows: int, columns: int, out: Tile, counts: Tile, length: int, stride: int) -> None:
    """The total stops growing before it could overflow. No tensor is that long."""
    least = total = length - length
    for position in range(length):
        count = _count(counts, position * stride)
        least, total = lesser(count, least), lesser(total + lesser(greater(count, 0), _TOO_MANY), _TOO_MANY)
    out.data[0], out.data[1] = least, total


def repeated_positions(rows: int, columns: int, out: Tile, counts: Tile, total: int, length: int, stride: int) -> None:
    """Exactly `total` positions are written, even if the counts have changed since they were added up."""
    start = total - total
    for position in range(length):
        room = total - start
        stop = start + (room if position == length - 1 else lesser(greater(_count(counts, position * stride), 0), room))
        _store_some(out, start, total, position)  # even for a count of 0, which no CPU could foresee
        for at in range(start + tile_width(out), stop, tile_width(out)):
            _store_some(out, at, total, position)
        start = stop
