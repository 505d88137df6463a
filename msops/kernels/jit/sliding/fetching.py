"""Fetching a block of memory for later stages, a few cache lines at a time, while a product runs.

A large network's weights come from main memory on every call. For small images that takes as long as the arithmetic.
"""

from __future__ import annotations

from msops.dtype import int8
from msops.kernels.jit import emit, memory
from msops.kernels.jit.basics import address_of
from msops.kernels.jit.lanes import Lanes, count_up, lesser, where
from msops.kernels.jit.memory import Pointer, Tile
from msops.kernels.jit.staging import staged
from msops.kernels.sliding import ADDRESS, LEFT, LEFT_IN_RUN, RUN, SKIP, WRITES
from msops.kernels.target import CACHE_LINE


def aim(rows: int, columns: int, cursor: Tile, block: Tile, runs: int, lines: int, step: int, writes: int) -> None:
    """The block has so many runs of so many lines, `step` bytes apart. It may lie outside any array."""
    cursor.data[ADDRESS], cursor.data[LEFT] = address_of(block.data), runs * lines
    cursor.data[RUN] = cursor.data[LEFT_IN_RUN] = lines
    cursor.data[SKIP], cursor.data[WRITES] = step - (lines - 1) * CACHE_LINE, writes


@staged
def fetch(cursor: Pointer, lines: Lanes) -> None:
    """If `lines` is 0, the cursor is not read."""

    def line(_: Lanes, address: Lanes, left: Lanes) -> list[Lanes]:
        with emit.builder().if_else(cursor[WRITES].differs(0).value) as branches:
            for branch, for_writing in zip(branches, (True, False), strict=True):
                with branch:
                    memory.prefetch(memory.pointer_at(address, int8), 2, for_writing)
        is_last = left.equals(1)
        return [address + where(is_last, cursor[SKIP], CACHE_LINE), where(is_last, cursor[RUN], left - 1)]

    with emit.builder().if_then((lines > 0).value):
        count = lesser(lines, cursor[LEFT])
        cursor[LEFT] -= count
        cursor[ADDRESS], cursor[LEFT_IN_RUN] = count_up(0, count, 1, line, cursor[ADDRESS], cursor[LEFT_IN_RUN])
