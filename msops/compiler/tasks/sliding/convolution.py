"""Convolution and its transpose. A tile copies inputs, packs weights and multiplies, some channels at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence

from msops.compiler.loop import Loop, threads_for
from msops.compiler.tasks.sliding import costs
from msops.compiler.tasks.sliding.bands import band, in_runs
from msops.compiler.tasks.sliding.base import (
    Block,
    Sliding,
    channels_last,
    has_channels_last,
    image_type,
    pieces,
    position,
    strided,
)
from msops.compiler.tasks.sliding.costs import POINTS, Problem
from msops.compiler.tasks.sliding.geometry import Slides, reach
from msops.compiler.terms import Term, copy
from msops.compiler.views import View
from msops.dtype import Type, int64
from msops.graph.types import Shape, tensor_type
from msops.kernels.loader import Kernel
from msops.kernels.sliding import (
    CURSOR_WORDS,
    PACKED_CHANNELS,
    SIDE,
    STEPS_PER_FETCH,
    convolutions,
    lanes,
    tile_heights,
)

_CACHED_WEIGHT_BYTES = 128 << 10


class Convolution(Sliding):
    def __init__(
        self, dtype: Type, shape: Shape, x: Term, weight: Term, slides: Slides, groups: int, transposed: bool
    ) -> None:
        down, across = (reach(slide, transposed) for slide in slides)
        self.problem, self.transposed = (
            Problem(dtype, Block.of(shape), groups, x.type.shape[1] // groups, down, across),
            transposed,
        )
        self.method, cycles = costs.choose_method(self.problem)
        x, dense = (
            channels_last(x, dtype) if self.method.is_winograd else in_runs(x, dtype),
            tensor_type(dtype, weight.type.shape),
        )
        super().__init__(image_type(dtype, shape), x, weight if weight.type is dense else copy(dense, weight))
        self.cost = cycles * costs.NANOSECONDS_PER_CYCLE / self.type.size

    def structure(self) -> Hashable:
        return self.problem, self.transposed

    def choose(self) -> Block:
        return costs.choose_block(self.problem, self.method, threads_for(self.cost * self.type.size))[1]

    def suits(self, block: Block) -> bool:
        rows, columns = self.method.units(self.problem)
        return (
            self.problem.groups == 1
            and not self.method.is_winograd  # which needs much room for each pixel
            and (block.rows == self.whole.rows or (block.images == 1 and block.rows % rows == 0))
            and (block.columns == self.whole.columns or block.columns % columns == 0)
        )

    def add_stages(self, loop: Loop, axes: Block, results: list[View], final: View, operands: list[View]) -> None:
        (_Winograd if self.method.is_winograd else _Direct)(self, loop, axes, *results, final, *operands).add()


class _Stages:
    """A tile has some channels of the only group, or else whole groups, which the driver walks."""

    def __init__(
        self, term: Convolution, loop: Loop, axes: Block, out: View, final: View, x: View, weight: View
    ) -> None:
        self.term, self.loop, self.axes = term, loop, axes
        self.problem = problem = term.problem
        self.kernels, self.table = convolutions(problem.dtype), loop.assembly.table
        self.block = block = Block(*[loop.blocks[axis] for axis in axes])
        self.x_strides, self.x_steps, self.out_steps = (
            x.strides,
            Block.of(x.strides),
            Block(*[out.strides[axis] for axis in axes]),
        )
        self.kernel_width, self.taps = (
            term.operands[1].type.shape[3],
            term.operands[1].type.shape[2] * term.operands[1].type.shape[3],
        )
        #: In the weights: the steps from one input channel to the next, and from one output channel to the next
        self.weight_steps = (
            (problem.outputs * self.taps, self.taps) if term.transposed else (self.taps, problem.inputs * self.taps)
        )
        group_step, per_channel = problem.inputs * self.x_steps.channels, problem.inputs * self.taps
        self.group = loop.add_axis(max(block.channels // problem.outputs, 1))
        if problem.groups == 1:
            self.columns, per_channel = axes.channels, self.weight_steps[1]
        else:
            self.columns, loop.split = loop.add_axis(problem.outputs), axes.channels
            x = x._replace(per_tile=group_step * loop.blocks[self.group])
        self.x, self.x_walk = x, {axes.images: self.x_steps.images, self.group: group_step}
        self.out_walk = dict(enumerate(out.strides)) | {self.group: problem.outputs}
        self.out, self.final = out, final
        self.weight = strided(weight, {axes.channels: per_channel, self.group: problem.outputs * per_channel})
        self.width = costs.panel_width(loop.blocks[self.columns], problem.dtype)
        self.panels = pieces(loop.blocks[self.columns], self.width)
        self.cursor = loop.scratch(int64, count=CURSOR_WORDS)

    def scratch(self, count: int) -> View:
        """So many elements for each group."""
        return self.loop.scratch(self.problem.dtype, [self.group], count + -count % lanes(self.problem.dtype))

    def over_pixels(self, kernel: Kernel, views: Sequence[View], constants: Sequence[int], groups: bool = True) -> None:
        images, rows, columns, _ = self.axes
        axes = [*[self.group] * groups, images, rows, columns]
        self.loop.call(kernel, views, axes, [columns], [images, rows], constants)

    def over_channels(self, kernel: Kernel, views: Sequence[View], constants: Sequence[int]) -> None:
        self.loop.call(kernel, views, [self.group, self.columns], [self.columns], [], constants)

    def listed(self, most: int, grid: Sequence[int], a: Sequence[int], c: Sequence[int]) -> View:
        """The table of `list_pixels`, with room for `most` pixels of each image."""
        table = self.loop.scratch(int64, count=1 + 2 * self.block.images * most)
        self.over_pixels(self.kernels.list_pixels, [table], [self.block.rows, *grid, *a, *c], groups=False)
        return table

    def pack(self, kernel: Kernel, panels: View, first: int, others: Sequence[View], constants: Sequence[int]) -> None:
        self.over_channels(kernel, [panels, _later(self.weight, first * self.weight_steps[0]), *others], constants)
        if self.term.method.packs_once(self.problem, self.block):
            self.loop.only_once()

    def aim(self, first: int, count: int) -> int:
        """Say what to fetch while these input channels are multiplied, and return how many cache lines that is.

        It is the weights of the next channels or of the next tile, if they are many; or else the tile's results.
        """
        problem, block, (channel_step, step) = self.problem, self.block, self.weight_steps
        done, itemsize = first + count, problem.dtype.itemsize
        are_many = self.term.operands[1].type.size * itemsize > _CACHED_WEIGHT_BYTES
        writes = not are_many or problem.groups > 1 or self.term.method.packs_once(problem, block)
        if not writes:
            start = (
                done * channel_step
                if done < problem.inputs
                else block.channels * step * (block.channels < problem.outputs)
            )
            view, count = (
                _later(self.weight, start),
                min(self.term.method.depth, problem.inputs - done % problem.inputs),
            )
            runs, run, step = (
                (count, block.channels, channel_step) if self.term.transposed else (block.channels, count, step)
            )
            run *= self.taps
        elif first or self.final.per_thread or (block.columns < problem.whole.columns and block.rows > 1):
            return 0
        elif block.channels == problem.whole.channels:
            view, runs, run, step = self.final, 1, block.pixels * block.channels, 0
        else:
            view, runs, run, step = self.final, block.pixels, block.channels, problem.whole.channels
        lines = pieces(run * itemsize, 64)
        self.loop.call(self.kernels.aim, [self.cursor, view], [], [], [], [runs, lines, step * itemsize, writes])
        return runs * lines

    def fetches(self, rows: int, depth: int) -> int:
        """How often a product fetches weights."""
        height = tile_heights(self.width // lanes(self.problem.dtype))[0]
        return self.loop.blocks[self.group] * self.panels * pieces(rows, height) * pieces(depth, STEPS_PER_FETCH)


def _later(view: View, elements: int) -> View:
    return view._replace(offset=view.offset + elements * view.dtype.itemsize)


class _Direct(_Stages):
    """A transposed convolution with strides is a plain one for each phase of the result, with some of the taps."""

    def add(self) -> None:
        problem, block, axes, depth = self.problem, self.block, self.axes, self.term.method.depth
        down, across, source = problem.down, problem.across, self.term.operands[0]
        in_place = down.is_inside and across.is_inside and problem.periods == (1, 1) and has_channels_last(source.type)
        if in_place:
            steps = self.x_steps
            walk = self.x_walk | {axes.rows: down.step * steps.rows, axes.columns: across.step * steps.columns}
            a = strided(self.x, walk, down.low * steps.rows + across.low * steps.columns)
        else:
            box = Block(block.images, down.span(block.rows), across.span(block.columns), depth)
            steps, size, words = band(box, source, self.x_strides)
            a, box_table = self.scratch(size), self.table(words)
        panel_step = depth * self.taps * self.width
        panels = self.scratch(self.panels * panel_step)
        most = math.prod(map(pieces, (block.rows, block.columns), problem.periods))
        unused = depth * problem.taps * self.width  # the place for taps that reach no result
        places, phases, start = [unused] * (depth * self.taps), [], 0
        for (top, rows), (left, columns) in itertools.product(enumerate(down.phases), enumerate(across.phases)):
            taps = [
                (y * self.kernel_width + x, (i - down.low) * steps.rows + (j - across.low) * steps.columns)
                for y, i in rows
                for x, j in columns
            ]
            for number, (tap, _) in enumerate(taps):
                first = start + number * self.width
                places[tap :: self.taps] = range(first, first + depth * len(taps) * self.width, len(taps) * self.width)
            offsets = self.table([channel * steps.channels + offset for channel in range(depth) for _, offset in taps])
            a_steps = steps.images, steps.rows * down.step, steps.columns * across.step
            c_steps = (
                self.out_steps.images,
                self.out_steps.rows * problem.periods[0],
                self.out_steps.columns * problem.periods[1],
            )
            c = strided(self.out, self.out_walk, top * self.out_steps.rows + left * self.out_steps.columns)
            phases.append(
                (
                    c,
                    _later(panels, start),
                    self.listed(most, (top, left, *problem.periods, 1, 1), a_steps, c_steps),
                    offsets,
                    len(taps),
                )
            )
            start += depth * len(taps) * self.width
        place_table = self.table(places)
        for first, count in self.term.method.channel_blocks(problem):
            if not in_place:
                x = strided(self.x, self.x_walk, first * self.x_steps.channels)
                views = [a, x, box_table, position(axes.rows, down.step), position(axes.columns, across.step)]
                constants = count, down.low, across.low, *problem.periods
                self.loop.call(self.kernels.fill_band, views, [self.group, axes.images], [], [axes.images], constants)
            self.pack(
                self.kernels.pack,
                panels,
                first,
                [place_table],
                [count, self.taps, *self.weight_steps, self.width, panel_step],
            )
            fetches = self.fetches(pieces(block.pixels, len(phases)), count * max(problem.taps, 1))
            lines = pieces(self.aim(first, count), fetches)
            factor = _later(a, first) if in_place else a
            for c, panel, pixels, offsets, length in phases:
                sizes = lines, count * length, first > 0, self.width, panel_step, 1, 0, 0, 0
                self.over_channels(self.kernels.multiply, [c, factor, panel, pixels, offsets, self.cursor], sizes)


class _Winograd(_Stages):
    def add(self) -> None:
        problem, block, axes, depth = self.problem, self.block, self.axes, self.term.method.depth
        down, across, vector = problem.down, problem.across, lanes(problem.dtype)
        high, wide = problem.squares(block)

        def per_point(count: int) -> tuple[View, int]:
            step = (pieces(count, vector) | 1) * vector  # odd, so that the points fall into different cache sets
            return self.scratch(POINTS * step), step

        def per_square(count: int) -> tuple[View, tuple[int, int, int, int]]:
            view, step = per_point(block.images * high * wide * count)
            return view, (high * wide * count, wide * count, count, step)

        (inputs, input_steps), (sums, sum_steps) = per_square(depth), per_square(self.panels * self.width)
        panels, point_step = per_point(self.panels * depth * self.width)
        squares = self.listed(high * wide, (0, 0, SIDE, SIDE, *problem.gaps), input_steps[:3], sum_steps[:3])
        offsets = self.table([*range(depth)])
        order = range(8, -1, -1) if self.term.transposed else range(9)
        places = self.table([(9 * channel + place) * vector for channel in range(PACKED_CHANNELS) for place in order])
        for first, count in self.term.method.channel_blocks(problem):
            views = [inputs, strided(self.x, self.x_walk, first), position(axes.rows), position(axes.columns)]
            source = down.low, across.low, down.size, across.size, *self.x_steps[:3]
            self.over_pixels(
                self.kernels.transform_inputs, views, [count, block.rows, *problem.gaps, *source, *input_steps]
            )
            layout, products = (self.width, depth * self.width), (POINTS, sum_steps[3], input_steps[3], point_step)
            transforms, fetches = (
                count * self.panels * self.width // vector,
                POINTS * self.fetches(block.images * high * wide, count),
            )
            lines = pieces(
                self.aim(first, count), fetches + transforms * (not self.term.method.packs_once(problem, block))
            )
            constants = lines, count, *self.weight_steps, *layout, point_step
            self.pack(self.kernels.transform_weights, panels, first, [places, self.cursor], constants)
            views = [sums, inputs, panels, squares, offsets, self.cursor]
            self.over_channels(self.kernels.multiply, views, [lines, count, first > 0, *layout, *products])
        views = [strided(self.out, self.out_walk), sums, position(self.columns)]
        channels = self.loop.blocks[self.columns], problem.outputs
        self.over_pixels(
            self.kernels.transform_results,
            views,
            [*channels, block.rows, *problem.gaps, *self.out_steps[:3], *sum_steps],
        )
