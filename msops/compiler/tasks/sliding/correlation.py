"""The gradient of a convolution's weights: for each tap, the sum over the pixels of input times gradient."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.tasks.sliding import costs
from msops.compiler.tasks.sliding.bands import band, in_runs
from msops.compiler.tasks.sliding.base import Block, channels_last, pieces, position, strided
from msops.compiler.tasks.sliding.geometry import Slides, reach
from msops.compiler.terms import Routine, Term
from msops.compiler.views import View
from msops.dtype import Type
from msops.graph.types import dense_strides, tensor_type
from msops.kernels.sliding import convolutions, lanes

_PANEL_BYTES = 32 << 10
_ENOUGH_TILES = 16
_LEAST_SHARE = 15_000  # nanoseconds


class Correlation(Routine):
    """Partial sums along a first axis. The shares follow from the shapes alone, whatever the number of threads."""

    def __init__(self, dtype: Type, x: Term, grad: Term, slides: Slides, groups: int) -> None:
        self.slides, self.groups, self.whole = slides, groups, Block.of(grad.type.shape)
        inputs, outputs = x.type.shape[1] // groups, self.whole.channels // groups
        taps = slides[0].taps * slides[1].taps
        depth, width = costs.direct_depth(inputs, taps, dtype), costs.panel_width(outputs, dtype)
        self.block = self.whole.part(_PANEL_BYTES // (width * dtype.itemsize))._replace(channels=width)
        vectors = groups * pieces(outputs, lanes(dtype))
        self.nanoseconds = self.whole.pixels * vectors * (0.6 * inputs * taps + 4) * costs.NANOSECONDS_PER_CYCLE
        blocks = math.prod(map(pieces, self.whole[:3], self.block))
        tiles = groups * pieces(inputs, depth) * pieces(outputs, width)
        self.share = pieces(blocks, min(pieces(_ENOUGH_TILES, tiles), 1 + int(self.nanoseconds / tiles / _LEAST_SHARE)))
        shape = pieces(blocks, self.share), self.whole.channels, inputs, slides[0].taps, slides[1].taps
        self.sizes, self.blocks = (shape[0], groups, inputs, outputs), (1, 1, depth, width)
        type = tensor_type(dtype, shape, dense_strides(shape, (0, 2, 3, 4, 1)))
        super().__init__(type, in_runs(x, dtype), channels_last(grad, dtype))

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        dtype, block, (down, across) = self.type.dtype, self.block, self.slides
        x, grad = (memory[operand] for operand in self.operands)
        shares, groups, channels, columns = axes = range(4)
        (_, _, inputs, outputs), depth, taps = self.sizes, self.blocks[channels], down.taps * across.taps
        box = Block(block.images, reach(down, False).span(block.rows), reach(across, False).span(block.columns), depth)
        x_band = band(box, self.operands[0].type, Block.of(x.strides))
        panel = band(block, self.operands[1].type, Block.of(grad.strides), block.channels)
        image, row, pixel, channel = x_band.steps
        rows = _grid((depth, channel), (down.taps, down.dilation * row), (across.taps, across.dilation * pixel))
        places = [word for number, offset in enumerate(rows) for word in (offset, number * self.whole.channels)]
        offsets = _grid((block.images, image), (block.rows, down.stride * row), (block.columns, across.stride * pixel))
        sums = {shares: self.type.strides[0], groups: outputs, channels: taps * self.whole.channels, columns: 1}
        with Loop(assembly, self.sizes, self.nanoseconds, 1, dict(enumerate(self.blocks)), axes) as loop:
            views = [
                strided(memory[self], sums),
                strided(x, {groups: inputs * x.strides[1], channels: x.strides[1]}),
                strided(grad, {groups: outputs, columns: 1}),
                *[loop.scratch(dtype, count=each.size) for each in (x_band, panel)],
                *map(assembly.table, (x_band.box, panel.box, places, offsets)),
                position(shares, self.share),
            ]
            batch = self.whole.images, block.images
            constants = taps, self.share, *batch, -down.before, -across.before, down.stride, across.stride
            loop.call(convolutions(dtype).correlate, views, [channels, columns], [columns], [channels], constants)


def _grid(*axes: tuple[int, int]) -> list[int]:
    """The offsets of the points of a grid, from the size and the step of each axis."""
    return [*map(sum, itertools.product(*[[i * step for i in range(size)] for size, step in axes]))]
