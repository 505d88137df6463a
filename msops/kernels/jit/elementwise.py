"""The names that generated kernels use. `kernels/source.py` writes those kernels."""

from __future__ import annotations

from typing import Any

from numba.core import cgutils

from msops import dtype
from msops.kernels import user
from msops.kernels.jit import emit, maths, memory, reducers  # noqa: F401
from msops.kernels.jit.casts import cast  # noqa: F401
from msops.kernels.jit.lanes import Lanes, across, choose, constant, splat, where
from msops.kernels.jit.memory import (
    Part,
    Tile,
    leading_lanes,
    load,
    load_invariant,
    on_stack,
    pointer_at,
    store,
    store_or_stream,
)
from msops.kernels.jit.staging import staged
from msops.kernels.target import CACHE_LINE
from msops.kernels.user import UserFunction


class Span:
    """`width` columns of one row, of which the first `count` exist. All do if `count` is None."""

    def __init__(self, row: Lanes, column: Lanes, width: int, count: Any, prefetch: bool = False) -> None:
        self.row, self.column, self.width, self.prefetch = row, column, width, prefetch
        self.part = None if count is None else Part(count, leading_lanes(count, width))
        self.valid = None if self.part is None else self.part.mask

    def scalar(self, tile: Tile) -> Lanes:
        return load_invariant(tile.data, self.width)

    def load(self, tile: Tile, unless: Lanes | None = None) -> Lanes:
        """The tile's step is 1, or 0 for a broadcast. If `unless` holds in every lane, its memory is not fetched."""
        start = tile.row(self.row)
        source = start + self.column
        if self.prefetch:  # the kernel walks down the rows, which the CPU cannot foresee
            for line in range(0, self.width, CACHE_LINE // source.dtype.itemsize):
                memory.prefetch(source + self.width + line)
        if unless is not None:
            elsewhere = on_stack(source.dtype, self.width)
            source = pointer_at(where(across("and", unless), elsewhere.address(), source.address()), source.dtype)
        return choose(
            tile.step.differs(0), lambda: load(source, self.width, self.part), lambda: splat(start[0], self.width)
        )

    def fetch(self, tile: Tile) -> None:
        """Bring this span of a tile into the second-level cache."""
        for line in range(0, self.width, CACHE_LINE // tile.data.dtype.itemsize):
            memory.prefetch(tile.row(self.row) + self.column * tile.step + line, 2)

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

    def store(self, tile: Tile, x: Lanes, stream: Lanes | None) -> None:
        to = tile.row(self.row) + self.column
        if self.part is None and stream is not None:
            store_or_stream(to, x, stream)
        else:
            store(to, x, self.part)


@staged
def leading_edge(tile: Tile, row: Lanes, columns: Lanes, width: int) -> Lanes:
    """How many columns come before the whole spans: all of a short row, or those that align a long one."""
    itemsize = tile.data.dtype.itemsize
    unaligned = (-tile.row(row).address() & (min(CACHE_LINE, width * itemsize) - 1)) / itemsize
    return where(columns >= 4 * width, unaligned, where(columns < width, columns, 0))
