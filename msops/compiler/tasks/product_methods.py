"""How to multiply two matrices: which kernel, which way round, and what to pack.

The choice rests on rough counts of cycles. It sees sizes and strides, and never the number of threads.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from msops.dtype import Type
from msops.kernels.products import DOT_COLUMNS, dot_rows, tile_rows, tile_vectors, working_dtype
from msops.kernels.target import target

#: A panel of `b` is packed again for each block of so many rows
ROWS_PER_PACK = 384
CHUNK = 512  # terms: a panel, and a block of `a`, then fit the second-level cache
_STREAMED_CHUNK = 16  # rows of `b` that are read side by side, which the CPU can still prefetch
_DOT_BYTES = 256 << 10  # of `a`, which the dot products read again for every few columns
_NEAR_BYTES = 32 << 10  # so close together, elements are as quick to read in place as from a copy


class Factor(NamedTuple):
    """`size` rows of a left factor, or columns of a right one, `stride` apart. Their terms lie `step` apart."""

    size: int
    stride: int
    step: int


class Method(NamedTuple):
    cycles: float
    dots: bool  # whether lanes run along the terms, rather than along the columns
    swapped: bool  # whether it computes the transpose, from the factors in the other order
    packs_a: bool
    packs_b: bool
    chunk: int


def lanes_of(dtype: Type) -> int:
    return target().register_bytes // working_dtype(dtype).itemsize


def rounded_up(number: int, unit: int) -> int:
    return number + -number % unit


def evenly(total: int, most: int, unit: int = 1) -> int:
    """The size, in whole units, of the fewest equal parts that have about `most` at most."""
    return rounded_up(-(-total // -(-total // most)), unit) if total else unit


@functools.lru_cache(maxsize=1024)
def methods(a: Factor, b: Factor, depth: int, dtype: Type, out_strides: tuple[int, int]) -> list[Method]:
    """The ways to multiply, the quickest first."""
    return sorted([*_ways(a, b, depth, dtype, out_strides[1], False), *_ways(b, a, depth, dtype, out_strides[0], True)])


def _packing(count: int, across: int, depth: int, along: int, lanes: int) -> float:
    """Cycles to copy `count` contiguous runs of `depth`, from where they lie `across` apart with a step of `along`."""
    if along == 1 or depth == 1:
        return 10 + 2 * count * -(-depth // lanes)
    return 10 + (3.5 * rounded_up(count, lanes) * -(-depth // lanes) if across == 1 else count * depth)


def _ways(a: Factor, b: Factor, depth: int, dtype: Type, out_step: int, swapped: bool) -> Iterator[Method]:
    lanes, widens = lanes_of(dtype), working_dtype(dtype).itemsize != dtype.itemsize
    rows, columns, vectors = a.size, b.size, -(-b.size // lanes)
    is_scattered = out_step != 1 and columns > 1
    packing_a = _packing(rows, a.stride, depth, a.step, lanes)

    def is_near(step: int) -> bool:
        return abs(step) <= lanes * tile_vectors() or depth * abs(step) * dtype.itemsize <= _NEAR_BYTES

    is_streamed = rows <= 2 * tile_rows(tile_vectors())
    packs_a = widens or not (abs(a.step) <= lanes or rows == 1 or is_near(a.step))
    packs_b = widens or (b.stride != 1 and columns > 1) or not (is_streamed or is_near(b.step))
    chunk = evenly(depth, CHUNK if packs_b or is_near(b.step) else _STREAMED_CHUNK, lanes)
    cycles = depth * max(rows * (vectors + 0.2) / 2, 4 * -(-vectors // tile_vectors())) + 2 * rows * vectors
    cycles += packs_a * packing_a * -(-columns // ROWS_PER_PACK)
    cycles += packs_b * _packing(depth, b.step, columns, b.stride, lanes) * -(-rows // ROWS_PER_PACK)
    yield Method(cycles + is_scattered * (20 + 0.4 * rows * columns), False, swapped, packs_a, packs_b, chunk)

    if b.step == 1 and rows <= ROWS_PER_PACK // 2:
        packs_a = widens or a.step != 1
        groups, strips = -(-columns // DOT_COLUMNS), -(-rows // dot_rows())
        chunk = evenly(depth, min(max(_DOT_BYTES // (rows * dtype.itemsize), CHUNK), 8 * CHUNK), lanes)
        steps, chunks = -(-depth // lanes), -(-depth // chunk)
        cycles = groups * (steps * max(2.1 * rows, 4) + chunks * (10 * strips + (4 + 3 * is_scattered) * rows))
        yield Method(cycles + packs_a * packing_a, True, swapped, packs_a, False, chunk)
