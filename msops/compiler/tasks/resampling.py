"""Resizing images: a sparse linear map along the rows, and another along the columns while those are in the cache."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.terms import Routine, Term, copy
from msops.compiler.views import View
from msops.dtype import Type, bits_of, float32, float64, int64
from msops.graph.types import Array, tensor_type
from msops.kernels.loader import Kernel
from msops.kernels.target import target

_TILE_BYTES = 16 << 10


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


def _table(assembly: Assembly, numbers: Array, dtype: Type, strides: tuple[int, ...] = (0, 0, 0)) -> View:
    data = numbers.astype(dtype.numpy).tobytes()
    words = np.frombuffer(data + bytes(-len(data) % 8), np.int64).tolist()
    return assembly.table(words)._replace(dtype=dtype, strides=strides)


class Resampled(Routine):
    """An (N, C, H, W) term that is not empty, with a matrix applied to each of its last two axes."""

    def __init__(self, x: Term, down: Windows, across: Windows) -> None:
        dtype, shape = x.type.dtype, x.type.shape
        rows_are_plain = x.type.strides[3] == 1 or shape[3] == 1
        super().__init__(
            tensor_type(dtype, (*shape[:2], len(down.starts), len(across.starts))),
            x if rows_are_plain else copy(tensor_type(dtype, shape), x),
        )
        self.down, self.across = down, across
        self.working = int64 if dtype.kind != "f" else float64 if dtype is float64 else float32

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        x, out, working = memory[self.operands[0]], memory[self], self.working
        length, (*planes, width) = self.operands[0].type.shape[3], self.type.shape
        taps_down, taps_across = self.down.weights.shape[1], self.across.weights.shape[1]
        lanes = target().register_bytes // working.itemsize
        registers = -(-width // lanes)
        starts = np.pad(self.across.starts, (0, -width % lanes), "edge").reshape(registers, lanes)
        weights = np.pad(self.across.weights, [(0, -width % lanes), (0, 0)]).reshape(registers, lanes, taps_across)
        span = int((starts[:, -1] - starts[:, 0]).max()) + 1
        index = bits_of(working) if length < 2**31 else int64
        per_row = 4 + 0.05 * length * taps_down + width * taps_across * (0.06 if span <= 2 * lanes else 0.4)
        rows = max(_TILE_BYTES // (length * working.itemsize), 1)
        with Loop(assembly, planes, per_row * self.type.size / width, rows, {}) as loop:
            before, after = loop.add_axis(length), loop.add_axis(width)
            blended = loop.scratch(working, loop.axes, (length // lanes + 3) * lanes, loop.axes)
            blended = blended.with_strides((*blended.strides[:3], 1, 1))
            views = [
                blended,
                x.with_strides((*x.strides[:2], 0, 1)),
                _table(assembly, self.down.starts, int64, (0, 0, 1)),
                _table(assembly, self.down.weights, working, (0, 0, taps_down)),
            ]
            kernel = Kernel("resampling", "blend_rows", (working, x.dtype, int64, working))
            down = loop.longest_run(views, loop.axes)
            loop.call(kernel, views, [*loop.axes, before], [before], down, [taps_down, x.strides[2]])
            views = [
                out.with_strides((*out.strides[:3], 0, 1)),
                blended,
                _table(assembly, starts, index),
                _table(assembly, weights.swapaxes(1, 2), working),
            ]
            kernel = Kernel("resampling", "blend_columns", (out.dtype, working, index, working))
            down = loop.longest_run(views, loop.axes)
            loop.call(kernel, views, [*loop.axes, after], [after], down, [taps_across, span])
