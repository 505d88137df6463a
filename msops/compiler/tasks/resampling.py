"""Resizing images: a sparse linear map along the rows, and another along the columns while those are in the cache."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.terms import Alias, Routine, Term, copy
from msops.compiler.views import View, without
from msops.dtype import Type, bits_of, float32, float64, int64
from msops.graph.types import Array, Shape, TensorType, dense_strides, strided_type, tensor_type
from msops.kernels.loader import Kernel
from msops.kernels.target import register_width

_TILE_BYTES = 16 << 10
_FEWEST_CHANNELS = 8  # that are worth a register of their own
_FEWEST_ROWS = 16  # that are worth a call of a kernel
_NARROW = 4  # such rows would leave most lanes empty, so the channels are moved last


class Windows(NamedTuple):
    """A sparse matrix. Output i is the sum of `weights[i, k] * input[starts[i] + k]`, and the starts never fall."""

    starts: Array
    weights: Array

    @staticmethod
    def of(outputs: Array, inputs: Array, weights: Array, shape: tuple[int, int]) -> Windows:
        """From the places and the values of its entries. Those in one place add up."""
        outputs, inputs, weights = [part[weights != 0] for part in (outputs, inputs, weights)]
        starts = np.full(shape[0], shape[1] - 1)
        np.minimum.at(starts, outputs, inputs)
        starts = np.minimum.accumulate(starts[::-1])[::-1]
        taps = int((inputs - starts[outputs]).max(initial=0)) + 1
        starts = np.minimum(starts, shape[1] - taps)
        dense = np.zeros((shape[0], taps))
        np.add.at(dense, (outputs, inputs - starts[outputs]), weights)
        return Windows(starts, dense)

    def repeats(self, length: int) -> int:
        """How many times it has each of `length` inputs, if it does nothing else; or 0."""
        times = len(self.starts) // length
        is_even = np.array_equal(self.starts, np.arange(length).repeat(times))
        return times if is_even and self.weights.shape[1] == 1 and (self.weights == 1).all() else 0


def _table(assembly: Assembly, numbers: Array, dtype: Type, strides: Shape = (0, 0, 0)) -> View:
    data = numbers.astype(dtype.numpy).tobytes()
    words = np.frombuffer(data + bytes(-len(data) % 8), np.int64).tolist()
    return assembly.table(words)._replace(dtype=dtype, strides=strides)


def _has_channels_last(x: TensorType) -> bool:
    return x.shape[1] >= _FEWEST_CHANNELS and (x.strides[1] == 1 or x.shape[3] <= _NARROW)


def resampled_type(x: TensorType, sizes: Shape) -> TensorType:
    shape = x.shape[:2] + sizes
    return tensor_type(x.dtype, shape, dense_strides(shape, (0, 2, 3, 1) if _has_channels_last(x) else None))


def resampled(x: Term, down: Windows, across: Windows) -> Term:
    """See `Resampled`. With the channels last, repeating whole pixels is quicker as a copy."""
    (batch, channels, height, width), strides = x.type.shape, x.type.strides
    times = (down.repeats(height), across.repeats(width)) if _has_channels_last(x.type) else (0, 0)
    if not all(times):
        return Resampled(x, down, across)
    shape = batch, height, times[0], width, times[1], channels
    repeated = Alias(strided_type(x.type.dtype, shape, (strides[0], strides[2], 0, strides[3], 0, strides[1])), x)
    type = resampled_type(x.type, (len(down.starts), len(across.starts)))
    return Alias(type, copy(tensor_type(x.type.dtype, shape), repeated))


class Resampled(Routine):
    """An (N, C, H, W) term that is not empty, with a matrix applied to each of its last two axes."""

    def __init__(self, x: Term, down: Windows, across: Windows) -> None:
        dtype, plain = x.type.dtype, resampled_type(x.type, x.type.shape[2:])
        type = resampled_type(x.type, (len(down.starts), len(across.starts)))
        self.down, self.across, self.has_channels_last = down, across, _has_channels_last(x.type)
        is_ready = x.type.strides[3] == plain.strides[3] and (x.type.strides[1] == 1 or not self.has_channels_last)
        super().__init__(type, x if is_ready else copy(plain, x))
        self.working = int64 if dtype.kind != "f" else float64 if dtype is float64 else float32

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        """The loop goes over the rows of the result. With the channels last, a row holds them all."""
        x, out, working = memory[self.operands[0]], memory[self], self.working
        batch, channels, height, width = self.type.shape
        depth = channels if self.has_channels_last else 1
        length, lanes = self.operands[0].type.shape[3] * depth, register_width(working)
        row = 8 + 0.06 * (length * self.down.weights.shape[1] + depth * self.across.weights.size)  # nanoseconds
        sizes, rows = (batch, channels // depth, height), max(_TILE_BYTES // (length * working.itemsize), 1)
        with Loop(assembly, sizes, row * math.prod(sizes), rows, {}) as loop:
            blended = loop.scratch(working, loop.axes, (length // lanes + 3) * lanes, loop.axes)
            self._blend_rows(loop, self.down, 2, blended, x, length)
            pixels = loop.add_axis(width)
            out = out.with_strides((*out.strides[:3], 0, depth))
            if self.has_channels_last:
                self._blend_rows(
                    loop, self.across, pixels, out, blended.with_strides((*blended.strides, 0, depth)), depth
                )
            else:
                self._blend_columns(loop, pixels, out, blended.with_strides((*blended.strides, 0, 1)), lanes)

    def _blend_rows(self, loop: Loop, windows: Windows, axis: int, out: View, x: View, length: int) -> None:
        """Resample an axis of the loop, each of whose elements is a run of `length`."""
        axes, run, taps = [*dict.fromkeys([*loop.axes, axis])], loop.add_axis(length), windows.weights.shape[1]
        along = tuple([int(other == axis) for other in range(run)])
        views = [
            out.with_strides((*out.strides[:run], 1)),
            x.with_strides((*without(x.strides, axis)[:run], 1)),
            _table(loop.assembly, windows.starts, int64, along),
            _table(loop.assembly, windows.weights, self.working, tuple([step * taps for step in along])),
        ]
        kernel = Kernel("resampling", "blend_rows", tuple([view.dtype for view in views]))
        rows = [axis] if loop.blocks[axis] >= _FEWEST_ROWS else None
        loop.call(kernel, views, [*axes, run], [run], rows, [taps, x.strides[axis]])

    def _blend_columns(self, loop: Loop, axis: int, out: View, x: View, lanes: int) -> None:
        padding, taps = (0, -loop.sizes[axis] % lanes), self.across.weights.shape[1]
        starts = np.pad(self.across.starts, padding, "edge").reshape(-1, lanes)
        weights = np.pad(self.across.weights, [padding, (0, 0)]).reshape(-1, lanes, taps).swapaxes(1, 2)
        index = bits_of(self.working) if starts[-1, -1] < 2**31 else int64
        views = [out, x, _table(loop.assembly, starts, index), _table(loop.assembly, weights, self.working)]
        kernel = Kernel("resampling", "blend_columns", tuple([view.dtype for view in views]))
        span = int((starts[:, -1] - starts[:, 0]).max()) + 1
        loop.call(kernel, views, [*loop.axes, axis], [axis], loop.longest_run(views, loop.axes), [taps, span])
