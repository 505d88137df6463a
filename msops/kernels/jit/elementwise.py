"""The names that generated kernels use. `kernels/source.py` writes those kernels."""

from __future__ import annotations

from typing import Any

from numba.core import cgutils

from msops import dtype
from msops.kernels import user
from msops.kernels.jit import basics, emit, maths, memory, reducers  # noqa: F401
from msops.kernels.jit.casts import cast  # noqa: F401
from msops.kernels.jit.lanes import Lanes, across, choose, constant, count_true, lesser, splat, vector_of, where
from msops.kernels.jit.memory import (
    Part,
    Pointer,
    Tile,
    leading_lanes,
    load,
    on_stack,
    pointer_at,
    store,
    store_or_stream,
)
from msops.kernels.jit.staging import staged
from msops.kernels.source import MAJORITY
from msops.kernels.target import CACHE_LINE
from msops.kernels.user import UserFunction

_AHEAD_BYTES = 2048
_MOST_AHEAD = 4  # tiles; with more, the CPU has enough to wait for at once


class Span:
    """`width` columns of one row, of which the first `count` exist. All do if `count` is None."""

    def __init__(self, row: Lanes, column: Lanes, width: int, count: Any) -> None:
        self.row, self.column, self.width = row, column, width
        count = None if count is None else lesser(count, width)
        self.part = None if count is None else Part(count, leading_lanes(count, width))
        self.valid = None if self.part is None else self.part.mask

    def scalar(self, x: Lanes) -> Lanes:
        return splat(x, self.width)

    def load(self, tile: Tile, unless: Lanes | None = None, ahead: Lanes | int | None = None) -> Lanes:
        """The tile's step is 1, or 0 for a broadcast. If `unless` holds in every lane, its memory is not fetched.

        It prefetches the span that lies so many elements `ahead`.
        """
        start = tile.row(self.row)
        source = start + self.column
        if unless is not None:
            elsewhere = on_stack(source.dtype, self.width)
            source = pointer_at(where(across("and", unless), elsewhere.address(), source.address()), source.dtype)

        def from_row() -> Lanes:
            if ahead is not None:
                self._prefetch(source + ahead)
            return load(source, self.width, self.part)

        return choose(tile.step.differs(0), from_row, lambda: splat(start[0], self.width))

    def _prefetch(self, place: Pointer, locality: int = 3) -> None:
        for line in range(0, self.width, CACHE_LINE // place.dtype.itemsize):
            memory.prefetch(place + line, locality)

    def look_ahead(self, wanted: Lanes, is_busy: bool, outputs: list[Tile], inputs: list[Tile]) -> None:
        """Prefetch what follows this span in memory. The outputs of whole spans are then streamed."""
        tiles = inputs + outputs if self.part is not None else inputs if is_busy else []
        if 0 < len(tiles) <= _MOST_AHEAD:
            with emit.builder().if_then(wanted.differs(0).value):
                for tile in tiles:
                    place = tile.row(self.row) + self.column + _AHEAD_BYTES // tile.data.dtype.itemsize
                    with emit.builder().if_then(tile.step.differs(0).value):
                        self._prefetch(place)

    def fetch(self, tile: Tile) -> None:
        """Bring this span of a tile into the second-level cache."""
        self._prefetch(tile.row(self.row) + self.column * tile.step, 2)

    def call(self, function: UserFunction, *operands: Lanes) -> Lanes:
        """A user's function of numbers, in a loop for LLVM to vectorise. It never sees the empty lanes."""
        code = user.compiler().scalar_code(function, operands[0].dtype, len(operands))
        *arguments, results = [on_stack(kind, self.width) for kind in (*[x.dtype for x in operands], code.result)]
        for buffer, x in zip((*arguments, results), (*operands, constant(0, code.result, self.width)), strict=True):
            store(buffer, x)
        count = constant(self.width, dtype.int64) if self.part is None else self.part.count
        with cgutils.for_range(emit.builder(), count.value) as loop:
            lane = Lanes(loop.index, dtype.int64)
            results[lane] = code.call([buffer[lane] for buffer in arguments])
        return load(results, self.width)

    def store(self, tile: Tile, x: Lanes, stream: Lanes | None, ahead: Lanes | int | None = None) -> None:
        to = tile.row(self.row) + self.column
        if ahead is not None:
            self._prefetch(to + ahead)
        if self.part is None and stream is not None:
            store_or_stream(to, x, stream)
        else:
            store(to, x, self.part)


@staged
def only_element(tile: Tile) -> Lanes:
    """Kernels read their scalars first, so that LLVM can lift all that depends on those alone out of every loop."""
    return tile.data[0]


@staged
def most_aligned(output: Tile, stream: Lanes, inputs: tuple[Tile, ...]) -> Tile:
    """A tile whose rows start where most do in their cache lines. A load that straddles two lines is slow."""
    address, row_step = output.data.address(), output.row_step
    places = [where(x.step.equals(0), 1, x.row_step * CACHE_LINE + (x.data.address() & CACHE_LINE - 1)) for x in inputs]
    every_place = vector_of(places)
    for x, place in zip(inputs, places, strict=True):
        wins = (count_true(every_place.equals(place)) >= MAJORITY) & x.step.differs(0) & stream.equals(0)
        address, row_step = where(wins, x.data.address(), address), where(wins, x.row_step, row_step)
    return Tile(pointer_at(address, output.data.dtype), row_step, output.step)


@staged
def leading_edge(tile: Tile, row: Lanes, columns: Lanes, width: int, batch: Lanes) -> Lanes:
    """How many columns come before the whole spans: all of a short row, or those that align a long one."""
    itemsize = tile.data.dtype.itemsize
    unaligned = (-tile.row(row).address() & (min(CACHE_LINE, width * itemsize) - 1)) / itemsize
    return where(columns >= 4 * width, unaligned, where((columns < width) | (batch > 1), columns, 0))


def lead(tile: Tile, columns: Lanes) -> Lanes:
    """How far ahead to prefetch along rows, in elements. Where short rows lie far apart, it is a few of them."""
    elements = _AHEAD_BYTES // tile.data.dtype.itemsize
    return where((columns < 4 * elements) & (abs(tile.row_step) > 2 * columns), 4 * tile.row_step, elements)
