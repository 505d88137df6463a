"""The gradient of a convolution's weights: for each tap, the sum over the pixels of input times gradient."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.tasks.sliding import costs
from msops.compiler.tasks.sliding.bands import band, box_of, in_runs, odd_lines
from msops.compiler.tasks.sliding.base import Block, channels_last, evened, pieces, position, strided
from msops.compiler.tasks.sliding.costs import POINTS, Problem
from msops.compiler.tasks.sliding.geometry import Slides, reach
from msops.compiler.terms import Routine, Term
from msops.compiler.views import View
from msops.dtype import Type
from msops.graph.types import dense_strides, tensor_type
from msops.kernels.sliding import correlations

_PANEL_BYTES = 32 << 10
_SQUARES_AT_ONCE = 48
_ENOUGH_TILES = 16
_SHARES, _GROUPS, _CHANNELS, _COLUMNS = _AXES = range(4)

#: A kernel's bands, its tables and its last constants
Arguments = tuple[Sequence[int], Sequence[list[int]], Sequence[int]]


class Correlation(Routine):
    """Partial sums along a first axis. The shares follow from the shapes alone, whatever the number of threads."""

    def __init__(self, dtype: Type, x: Term, grad: Term, slides: Slides, groups: int) -> None:
        whole, inputs, (down, across) = Block.of(grad.type.shape), x.type.shape[1] // groups, slides
        self.slides = slides
        self.problem = problem = Problem(dtype, whole, groups, inputs, reach(down, False), reach(across, False), False)
        self.method, self.cycles, least = costs.choose_correlation(problem)
        width = costs.panel_width(problem.outputs, dtype)
        self.block = whole.part(_PANEL_BYTES // (width * dtype.itemsize))._replace(channels=width)
        if self.method.is_winograd:
            x, units = channels_last(x, dtype), whole.images * math.prod(problem.squares(whole))
        else:
            x, units = in_runs(x, dtype), math.prod(map(pieces, whole[:3], self.block))
        tiles = groups * pieces(inputs, self.method.depth) * pieces(problem.outputs, width)
        shares = min(pieces(_ENOUGH_TILES, tiles), 1 << int(self.cycles / tiles / least).bit_length())
        self.share = pieces(units, shares)  # of the squares, or of the blocks of pixels
        shape = pieces(units, self.share), whole.channels, inputs, down.taps, across.taps
        super().__init__(
            tensor_type(dtype, shape, dense_strides(shape, (0, 2, 3, 4, 1))), x, channels_last(grad, dtype)
        )

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        problem, dtype, (x, grad) = self.problem, self.type.dtype, [memory[operand] for operand in self.operands]
        prepare = self._by_winograd if self.method.is_winograd else self._directly
        bands, tables, constants = prepare(self.method.depth, Block.of(x.strides), Block.of(grad.strides))
        sizes = self.type.shape[0], problem.groups, problem.inputs, problem.outputs
        blocks = dict(enumerate([1, 1, self.method.depth, self.block.channels]))
        sums = self.type.strides[0], problem.outputs, problem.taps * problem.whole.channels, 1
        with Loop(assembly, sizes, self.cycles * costs.NANOSECONDS_PER_CYCLE, 1, blocks, _AXES) as loop:
            views = [
                memory[self].with_strides(sums),
                strided(x, {_GROUPS: problem.inputs * x.strides[1], _CHANNELS: x.strides[1]}),
                strided(grad, {_GROUPS: problem.outputs, _COLUMNS: 1}),
                *[loop.scratch(dtype, count=count) for count in bands],
                *map(assembly.table, tables),
                position(_SHARES, self.share),
            ]
            kernel = correlations(dtype)[self.method.is_winograd]
            loop.call(kernel, views, [_CHANNELS, _COLUMNS], [_COLUMNS], [_CHANNELS], [self.share, *constants])

    def _directly(self, depth: int, x_steps: Block, grad_steps: Block) -> Arguments:
        problem, block, (down, across) = self.problem, self.block, self.slides
        box = Block(block.images, problem.down.span(block.rows), problem.across.span(block.columns), depth)
        inputs = band(box, self.operands[0].type, x_steps)
        panel = band(block, self.operands[1].type, grad_steps, block.channels)
        image, row, pixel, channel = inputs.steps
        rows = _grid((depth, channel), (down.taps, down.dilation * row), (across.taps, across.dilation * pixel))
        places = [word for number, offset in enumerate(rows) for word in (offset, number * problem.whole.channels)]
        offsets = _grid((block.images, image), (block.rows, down.stride * row), (block.columns, across.stride * pixel))
        constants = problem.taps, problem.whole.images, block.images, -down.before, -across.before
        return (
            (inputs.size, panel.size),
            (inputs.box, panel.box, places, offsets),
            (*constants, down.stride, across.stride),
        )

    def _by_winograd(self, depth: int, x_steps: Block, grad_steps: Block) -> Arguments:
        problem, width, squares = self.problem, self.block.channels, evened(self.share, _SQUARES_AT_ONCE)
        pixel = odd_lines(depth, problem.dtype)
        planes = [odd_lines(count, problem.dtype) for count in (squares * pixel, squares * width, depth * width)]
        x_box = box_of(self.block, self.operands[0].type, x_steps, Block(0, 0, pixel, planes[0]))
        grad_box = box_of(self.block, self.operands[1].type, grad_steps, Block(0, 0, width, planes[1]))
        places = [word for channel in range(depth) for word in (channel, channel * width)]
        corner = problem.down.low, problem.across.low
        constants = squares, problem.whole.images, *corner, *problem.gaps, problem.whole.channels, planes[2]
        return [POINTS * plane for plane in planes], (x_box, grad_box, places, _grid((squares, pixel))), constants


def _grid(*axes: tuple[int, int]) -> list[int]:
    """The offsets of the points of a grid, from the size and the step of each axis."""
    return [*map(sum, itertools.product(*[[i * step for i in range(size)] for size, step in axes]))]
