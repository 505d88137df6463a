"""The staged functions that most kernels call."""

from __future__ import annotations

from typing import Any

from msops.dtype import Type, int64, uint64
from msops.kernels.jit import lanes, memory
from msops.kernels.jit.lanes import Lanes
from msops.kernels.jit.memory import Pointer, Tile
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width

# Numba's own `min` and `max` are overloads, each of which takes as long to compile as a small kernel.
lesser = staged(lanes.lesser)
greater = staged(lanes.greater)
on_stack = staged(memory.on_stack)
prefetch = staged(memory.prefetch)
copy_elements = staged(memory.copy_elements)


@staged
def tile_width(tile: Tile) -> int:
    """How many of the tile's elements fill a register."""
    return register_width(tile.data.dtype)


@staged
def row_of(tile: Tile, row: Lanes) -> Pointer:
    return tile.row(row)


@staged
def advance(pointer: Pointer, elements: Lanes) -> Pointer:
    return pointer + elements


@staged
def address_of(pointer: Pointer, i: Any = 0) -> Lanes:
    return (pointer + i).address()


@staged
def pointer_at(address: Lanes, dtype: Type = int64) -> Pointer:
    return memory.pointer_at(address, dtype)


@staged
def from_start(index: Lanes, size: Lanes) -> Lanes:
    """An index that counts from the start. It may still be out of range."""
    index = index.to(int64)
    return lanes.where(index < 0, index + size, index)


@staged
def outside(index: Lanes, size: Lanes) -> Lanes:
    return index.to(uint64) >= size.to(uint64)


@staged
def quotient(number: Lanes, divisor: Lanes) -> Lanes:
    """For numbers that are not negative. Numba's `//` also handles signs."""
    return number / divisor


@staged
def lowest_bit(bits: Lanes) -> Lanes:
    """The position of the lowest bit that is set."""
    return lanes.intrinsic("ctpop", ~bits & (bits - 1))
