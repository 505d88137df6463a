"""A random order of the first integers."""

from __future__ import annotations

from msops.kernels.jit.basics import advance, lesser, prefetch
from msops.kernels.jit.memory import Tile

_AHEAD = 32  # picks


def shuffled(rows: int, columns: int, out: Tile, picks: Tile, length: int) -> None:
    """Fisher and Yates's shuffle: each integer takes the place that it picks, and what was there moves to the end."""
    for i in range(length):
        prefetch(advance(out.data, picks.data[lesser(i + _AHEAD, length - 1)]))
        place = picks.data[i]
        out.data[i] = out.data[place]
        out.data[place] = i
