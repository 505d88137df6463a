"""How to multiply two matrices: which kernel, which way round, and what to pack.

The choice rests on rough counts of cycles. It sees sizes and strides, and never the number of threads.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from msops.dtype import Type
from msops.kernels.products import (
    DOT_COLUMNS,
    LONG_VECTORS,
    SHORT_VECTORS,
    VECTOR_TERMS,
    dot_rows,
    tile_rows,
    tile_vectors,
    working_dtype,
)
from msops.kernels.target import register_width

#: A panel of `b` is packed again for each block of so many rows
ROWS_PER_PACK = 768
CHUNK = 384  # terms: a panel, and a block of `a`, then fit the second-level cache
_STREAMED_CHUNK = 32  # rows of `b` that are read side by side, which the CPU can still prefetch
_SHORT_SUMS = range(5, 65)  # too few terms to be cut into chunks or parts. Still fewer go side by side.
_MOST_DOT_ROWS = 192
_ALIGN_FROM = 128  # columns
_DOT_BYTES = 24 << 10  # of `a`, which the dot products read again for every few columns
_MOST_SIDE_BY_SIDE = 128  # elements of two small matrices and their product
_MOST_IN_PLACE = 1024  # with those whose batch runs fastest already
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

    def streams_b(self) -> bool:
        """Whether it reads `b` in place, a few long rows at a time."""
        return not (self.dots or self.packs_b) and self.chunk <= _STREAMED_CHUNK


def vectors_in_place(a: Factor, b: Factor, depth: int) -> int:
    """Their kind, if they are vectors whose dot product can read both in place; or else 0."""
    if not a.size == b.size == b.step == 1:
        return 0
    return SHORT_VECTORS if a.step == 1 and depth in _SHORT_SUMS else LONG_VECTORS


def lanes_of(dtype: Type) -> int:
    return register_width(working_dtype(dtype))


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
    if along in (0, 1):
        return 10 + 2 * count * -(-depth // lanes)
    return 10 + (5.5 * rounded_up(count, lanes) * -(-depth // lanes) if across == 1 else count * depth)


def _ways(a: Factor, b: Factor, depth: int, dtype: Type, out_step: int, swapped: bool) -> Iterator[Method]:
    lanes, widens = lanes_of(dtype), working_dtype(dtype).itemsize != dtype.itemsize
    rows, columns, vectors = a.size, b.size, -(-b.size // lanes)
    is_scattered = out_step != 1 and columns > 1
    packing_a = _packing(rows, a.stride, depth, a.step, lanes)

    def is_near(step: int) -> bool:
        return abs(step) <= lanes * tile_vectors() or depth * abs(step) * dtype.itemsize <= _NEAR_BYTES

    is_streamed = rows <= 2 * tile_rows(tile_vectors())
    packs_a = widens or not (abs(a.step) <= lanes or rows == 1 or is_near(a.step))
    are_short = columns <= 4 * lanes * tile_vectors()
    is_swept = rows == 1 and not (are_short or is_near(b.step))  # which widens in registers
    packs_b = (widens and not is_swept) or (b.stride != 1 and columns > 1) or not (is_streamed or is_near(b.step))
    if packs_b or is_near(b.step):
        chunk = evenly(depth, CHUNK, lanes)
    elif are_short:  # rows so short that their ragged ends count
        chunk = 2 * _STREAMED_CHUNK
    else:
        chunk = _STREAMED_CHUNK if rows > 1 else VECTOR_TERMS
    cycles = depth * max(rows * max(vectors + 0.2, 1.5) / 2, 4 * -(-vectors // tile_vectors())) + 2 * rows * vectors
    cycles += packs_a * packing_a * -(-columns // ROWS_PER_PACK)
    cycles += packs_b * _packing(depth, b.step, columns, b.stride, lanes) * -(-rows // ROWS_PER_PACK)
    yield Method(cycles + is_scattered * (20 + 0.4 * rows * columns), False, swapped, packs_a, packs_b, chunk)

    if b.step == 1 and rows <= _MOST_DOT_ROWS:
        packs_a = (widens or a.step != 1) and not vectors_in_place(a, b, depth)
        aligns = rows > 2 and columns >= _ALIGN_FROM  # the kernel packs it only if that is needed
        groups, strips = -(-columns // DOT_COLUMNS), -(-rows // dot_rows())
        chunk = evenly(depth, max(min(_DOT_BYTES // (rows * dtype.itemsize), 10 * CHUNK), CHUNK), lanes)
        steps, chunks = -(-depth // lanes), -(-depth // chunk)
        cycles = groups * (
            steps * max(2.1 * rows, 4) + chunks * (10 * strips + (min(rows, 10) + 3 * is_scattered) * rows)
        )
        if rows == 1 and not is_scattered and columns >= VECTOR_TERMS:
            cycles = columns * (steps + chunks)
        elif vectors_in_place(a, b, depth) == SHORT_VECTORS:
            cycles = 3 + steps
        yield Method(cycles + packs_a * packing_a, True, swapped, packs_a or aligns, False, chunk)


def side_by_side(a: Factor, b: Factor, depth: int, dtype: Type, batch_strides: tuple[int, ...]) -> float:
    """Cycles for a matrix if each lane takes one. The strides are those of `a`, `b` and the result."""
    lanes, sizes = lanes_of(dtype), (a.size * depth, b.size * depth, a.size * b.size)
    copied = [size for size, stride in zip(sizes, batch_strides, strict=True) if stride != 1]
    if not 0 < depth <= CHUNK or sum(copied) > _MOST_SIDE_BY_SIDE or sum(sizes) > _MOST_IN_PLACE:
        return math.inf
    return sum([4 * -(-size // lanes) for size in copied]) + sizes[2] * (1.2 * depth + 3) / lanes
