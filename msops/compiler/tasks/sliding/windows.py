"""Pooling and depthwise convolution. See `kernels/jit/sliding/windows.py`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np

from msops.compiler.loop import Loop, threads_for
from msops.compiler.tasks.sliding.base import (
    Block,
    Sliding,
    channels_last,
    evened,
    has_channels_last,
    image_type,
    later,
    permuted,
    pieces,
    strided,
)
from msops.compiler.tasks.sliding.costs import NANOSECONDS_PER_CYCLE
from msops.compiler.tasks.sliding.geometry import Windows, each_alone
from msops.compiler.terms import Alias, Sibling, Term, copy
from msops.compiler.views import View
from msops.dtype import Type
from msops.graph.types import Array, Shape, TensorType, dense_strides, strided_type, tensor_type
from msops.kernels.sliding import WINDOW_WORDS, window_kernel
from msops.kernels.target import register_width
from msops.runtime.device import cache_bytes

_FEW_CHANNELS = 4
_MOST_FETCHED = 16
_TILE_BYTES = 64 << 10
_TILES_PER_THREAD = 2
_WEIGHT_BYTES = 16 << 10
_MOST_GROUPS = 16  # of channels, each of which is a stage

Grid = Sequence[Windows]  # down and across
Numbers = Sequence[Array | int]  # for the rows and for the columns


def pooled_type(dtype: Type, shape: Shape) -> TensorType:
    """With few channels, the images of a batch lie side by side in the lanes, and come out in planes."""
    return tensor_type(dtype, shape) if shape[1] <= _FEW_CHANNELS else image_type(dtype, shape)


def fills_lanes(x: TensorType) -> bool:
    """Whether its channels can be the lanes as they lie."""
    return has_channels_last(x) and x.shape[1] > _FEW_CHANNELS


def maxima(dtype: Type, x: Term, grid: Grid) -> Term:
    return _separable("maxima", dtype, x, grid, (0, 0))


def maxima_and_places(dtype: Type, index: Type, x: Term, grid: Grid) -> tuple[Term, ...]:
    """A place is the index of a pixel in its flattened image."""
    values = _Windows("maxima_and_places", [axis.in_place() for axis in grid], [_in_lanes(x, dtype)])
    return _by_image(values, x), _by_image(Sibling(image_type(index, values.type.shape), values), x)


def sums_at_places(dtype: Type, x: Term, places: Term, grid: Grid) -> Term:
    """For each pixel, the sum of those in its window whose place is its own."""
    height, width = (len(axis.source) for axis in grid)
    operands = [_in_lanes(x, dtype), _in_lanes(places, places.type.dtype)]
    own = np.arange(height) * width, np.arange(width)
    return _by_image(_Windows("sums_at_places", [axis.in_place() for axis in grid], operands, own), x)


def means(dtype: Type, x: Term, grid: Grid, divisors: Numbers) -> Term:
    """The sum of each window, over the product of its row's divisor and its column's."""
    return _separable("means", dtype, x, grid, divisors)


def _separable(kernel: str, dtype: Type, x: Term, grid: Grid, own: Numbers) -> Term:
    """Between planes, the pass down the rows has its lanes along them, so only the lower image is transposed."""
    (down, across), (_, channels, height, width) = grid, x.type.shape

    def whole(x: Term, grid: Grid, own: Numbers) -> Term:
        return _by_image(_Windows(kernel, grid, [_in_lanes(x, dtype)], own), x)

    def down_planes(x: Term, own: Array | int) -> Term:
        rows = channels_last(permuted(x, (0, 3, 2, 1)), dtype)
        return permuted(_Windows(kernel, [down, each_alone(channels)], [rows], (own, 1)), (0, 3, 2, 1))

    if x.type.strides[3] == 1 and width >= register_width(dtype) and 2 * len(down.source) <= height + 1 and height > 1:
        return whole(down_planes(x, 1), [each_alone(len(down.source)), across], own)
    if channels <= _FEW_CHANNELS and len(across.source) >= register_width(dtype) and 2 * height <= len(down.source):
        return down_planes(whole(x, [each_alone(height), across], (1, own[1])), own[0])
    return whole(x, grid, own)


def weighted_sums(dtype: Type, x: Term, weights: Term, grid: Grid) -> Term:
    """`weights` has one image, or one for each of `x`."""
    if x.type.shape[1] <= _FEW_CHANNELS:
        each = strided_type(weights.type.dtype, (x.type.shape[0], *weights.type.shape[1:]), weights.type.strides)
        weights = Alias(each, weights)
    return _by_image(_Windows("weighted_sums", grid, [_in_lanes(x, dtype), _in_lanes(weights, dtype)]), x)


def sums_of_taps(x: Term, grid: Grid, taps: Shape) -> Term:
    """`x` has the channels of the result once for each tap. Each pixel of a window gives those of its own tap."""
    return _Windows("means", grid, [x], (1, 1), taps)


def _in_lanes(x: Term, dtype: Type) -> Term:
    batch, channels, *sizes = shape = x.type.shape
    if channels > _FEW_CHANNELS:
        return channels_last(x, dtype)
    side_by_side = copy(tensor_type(dtype, shape, dense_strides(shape, (2, 3, 0, 1))), x)
    return Alias(image_type(dtype, (1, batch * channels, *sizes)), side_by_side)


def _by_image(pooled: Term, x: Term) -> Term:
    shape = *x.type.shape[:2], *pooled.type.shape[2:]
    if shape[1] > _FEW_CHANNELS:
        return pooled
    return Alias(tensor_type(pooled.type.dtype, shape, dense_strides(shape, (2, 3, 0, 1))), pooled)


def cycles_per_vector(taps: float) -> float:
    return 8 + taps


class _Windows(Sliding):
    def __init__(
        self, kernel: str, grid: Grid, operands: Sequence[Term], own: Numbers = (0, 0), taps: Shape = ()
    ) -> None:
        source = operands[0].type
        channels = source.shape[1] // math.prod(taps)
        super().__init__(
            image_type(source.dtype, (source.shape[0], channels, *[len(axis.source) for axis in grid])), *operands
        )
        self.kernel, self.grid, self.own = kernel, grid, own
        self.tap_steps = (taps[1] * channels, channels) if taps else (0, 0)
        cycles = cycles_per_vector(int(grid[0].count.max()) * int(grid[1].count.max()))
        self.cost = cycles * NANOSECONDS_PER_CYCLE * pieces(channels, register_width(source.dtype)) / channels

    def structure(self) -> Hashable:
        arrays = [np.asarray(part).tobytes() for part in (*self.grid[0], *self.grid[1], *self.own)]
        return self.kernel, self.tap_steps, *arrays

    def choose(self) -> Block:
        threads = threads_for(self.cost * self.type.size)
        shared = pieces(self.whole.pixels, threads * _TILES_PER_THREAD) if threads > 1 else self.whole.pixels
        return self.whole.part(min(_TILE_BYTES // (self.whole.channels * self.type.dtype.itemsize), shared))

    def suits(self, block: Block) -> bool:
        return block.channels == self.whole.channels

    def add_stages(self, loop: Loop, axes: Block, results: list[View], final: View, operands: list[View]) -> None:
        source = operands[0].strides[2:]
        second = operands[1].strides[2:] if len(operands) > 1 else (self.operands[0].type.shape[3], 1)
        whole = self.operands[0].type
        is_far = whole.size * whole.dtype.itemsize > cache_bytes() // 2 and whole is image_type(
            whole.dtype, whole.shape
        )
        shrinks = [round(size / len(windows.source)) for size, windows in zip(whole.shape[2:], self.grid, strict=True)]
        ahead = source[0] * self.grid[0].source_step * int(self.grid[0].count.max())
        fetched = math.prod(shrinks) if is_far and math.prod(shrinks) <= _MOST_FETCHED else 0
        tables, numbers = [], [self.whole.channels, 0, 0, 0, 0, ahead, shrinks[0], fetched]
        for i, (windows, axis) in enumerate(zip(self.grid, (axes.rows, axes.columns), strict=True)):
            words = np.empty((len(windows.source), WINDOW_WORDS), np.int64)
            firsts = windows.source * source[i] + windows.second * self.tap_steps[i]
            words.T[:3], words.T[3] = (firsts, windows.second * second[i], windows.count), self.own[i]
            tables.append(strided(loop.assembly.table(words.ravel().tolist()), {axis: WINDOW_WORDS}))
            numbers[1 + i] = windows.source_step * source[i] + windows.second_step * self.tap_steps[i]
            numbers[3 + i] = windows.second_step * second[i]
        images = [*results, *[strided(view, {axes.images: view.strides[0]}) for view in operands]]
        kernel = window_kernel(self.kernel, *[view.dtype for view in images])
        group = self._channels_at_a_time()
        for first in range(0, self.whole.channels, group):
            numbers[0] = min(group, self.whole.channels - first)
            views = [*[later(view, first) for view in (*images, final)], *tables, loop.assembly.table(numbers)]
            loop.call(kernel, views, axes[:3], [axes.columns], [axes.rows])

    def _channels_at_a_time(self) -> int:
        """So few that their weights stay in the nearest cache from one pixel to the next."""
        channels, dtype = self.whole.channels, self.type.dtype
        if self.kernel != "weighted_sums":
            return channels
        taps = int(self.grid[0].count.max()) * int(self.grid[1].count.max())
        most = max(_WEIGHT_BYTES // (max(taps, 1) * dtype.itemsize), channels // _MOST_GROUPS)
        return channels if most >= channels else evened(channels, most, 4 * register_width(dtype))
