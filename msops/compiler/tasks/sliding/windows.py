"""Pooling and depthwise convolution. See `kernels/jit/sliding/windows.py`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from msops.compiler.loop import Loop, threads_for
from msops.compiler.tasks.sliding.base import Block, Sliding, channels_last, image_type, pieces, strided
from msops.compiler.tasks.sliding.geometry import Windows
from msops.compiler.terms import Sibling, Term
from msops.compiler.views import View
from msops.dtype import Type
from msops.graph.types import Array
from msops.kernels.sliding import WINDOW_WORDS, lanes, window_kernel

_TILE_BYTES = 64 << 10
_TILES_PER_THREAD = 2

Grid = Sequence[Windows]  # down and across


def maxima(dtype: Type, x: Term, grid: Grid) -> Term:
    return _Windows("maxima", grid, [channels_last(x, dtype)])


def maxima_and_places(dtype: Type, index: Type, x: Term, grid: Grid) -> tuple[Term, ...]:
    """A place is the index of a pixel in its flattened image."""
    values = _Windows("maxima_and_places", [axis.in_place() for axis in grid], [channels_last(x, dtype)])
    Sibling(image_type(index, values.type.shape), values)
    return values.results


def sums_at_places(dtype: Type, x: Term, places: Term, grid: Grid) -> Term:
    """For each pixel, the sum of those in its window whose place is its own."""
    height, width = (len(axis.source) for axis in grid)
    operands = [channels_last(x, dtype), channels_last(places, places.type.dtype)]
    own = np.arange(height) * width, np.arange(width)
    return _Windows("sums_at_places", [axis.in_place() for axis in grid], operands, own)


def means(dtype: Type, x: Term, grid: Grid, divisors: Sequence[Array | int]) -> Term:
    """The sum of each window, over the product of its row's divisor and its column's."""
    return _Windows("means", grid, [channels_last(x, dtype)], divisors)


def weighted_sums(dtype: Type, x: Term, weights: Term, grid: Grid) -> Term:
    """`weights` has one image, or one for each of `x`."""
    return _Windows("weighted_sums", grid, [channels_last(x, dtype), channels_last(weights, dtype)])


class _Windows(Sliding):
    def __init__(self, kernel: str, grid: Grid, operands: Sequence[Term], own: Sequence[Array | int] = (0, 0)) -> None:
        source = operands[0].type
        super().__init__(image_type(source.dtype, (*source.shape[:2], *[len(axis.source) for axis in grid])), *operands)
        self.kernel, self.grid, self.own = kernel, grid, own
        taps = int(grid[0].count.max()) * int(grid[1].count.max())
        self.cost = (2 + 0.3 * taps) * pieces(self.whole.channels, lanes(source.dtype)) / self.whole.channels

    def choose(self) -> Block:
        threads = threads_for(self.cost * self.type.size)
        shared = pieces(self.whole.pixels, threads * _TILES_PER_THREAD) if threads > 1 else self.whole.pixels
        return self.whole.part(min(_TILE_BYTES // (self.whole.channels * self.type.dtype.itemsize), shared))

    def suits(self, block: Block) -> bool:
        return block.channels == self.whole.channels

    def add_stages(self, loop: Loop, axes: Block, results: list[View], operands: list[View]) -> None:
        source = operands[0].strides[2:]
        second = operands[1].strides[2:] if len(operands) > 1 else (self.operands[0].type.shape[3], 1)
        tables, numbers = [], [self.whole.channels, 0, 0, 0, 0]
        for i, (windows, axis) in enumerate(zip(self.grid, (axes.rows, axes.columns), strict=True)):
            words = np.empty((len(windows.source), WINDOW_WORDS), np.int64)
            words.T[:3], words.T[3] = (
                (windows.source * source[i], windows.second * second[i], windows.count),
                self.own[i],
            )
            tables.append(strided(loop.assembly.table(words.ravel().tolist()), {axis: WINDOW_WORDS}))
            numbers[1 + i], numbers[3 + i] = windows.source_step * source[i], windows.second_step * second[i]
        images = [*results, *[strided(view, {axes.images: view.strides[0]}) for view in operands]]
        kernel = window_kernel(self.kernel, *[view.dtype for view in images])
        loop.call(kernel, [*images, *tables, loop.assembly.table(numbers)], axes[:3], [axes.columns], [axes.rows])
