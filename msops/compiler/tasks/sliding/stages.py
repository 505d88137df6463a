"""What the stages of both algorithms for convolution need to know about a tile."""

from __future__ import annotations

from collections.abc import Sequence

from msops.compiler.loop import Loop
from msops.compiler.tasks.sliding.base import Block, later, pieces, strided
from msops.compiler.tasks.sliding.costs import Method, Problem, panel_width
from msops.compiler.views import View
from msops.dtype import int64
from msops.kernels.loader import Kernel
from msops.kernels.sliding import CURSOR_WORDS, STEPS_PER_FETCH, convolutions, tile_heights
from msops.kernels.target import CACHE_LINE, register_width

_CACHED_WEIGHT_BYTES = 128 << 10


class Stages:
    """A tile has some channels of the only group, or else whole groups, which the driver walks."""

    def __init__(
        self, problem: Problem, method: Method, loop: Loop, axes: Block, out: View, final: View, x: View, weight: View
    ) -> None:
        self.problem, self.method, self.loop, self.axes = problem, method, loop, axes
        self.kernels, self.table = convolutions(problem.dtype), loop.assembly.table
        self.block = Block(*[loop.blocks[axis] for axis in axes])
        self.packs_once = method.packs_once(problem, self.block)
        self.taps = taps = problem.down.taps * problem.across.taps
        #: In the weights: the steps from one input channel to the next, and from one output channel to the next
        self.weight_steps = (problem.outputs * taps, taps) if problem.transposed else (taps, problem.inputs * taps)
        self.x_steps, self.out_steps = Block.of(x.strides), Block(*[out.strides[axis] for axis in axes])

        self.group = loop.add_axis(max(self.block.channels // problem.outputs, 1))
        group_step, per_channel = problem.inputs * self.x_steps.channels, problem.inputs * taps
        if problem.groups == 1:
            self.columns, per_channel = axes.channels, self.weight_steps[1]
        else:  # the input moves by a fraction of a channel for each one of the result, but by whole ones for a tile
            self.columns, loop.split = loop.add_axis(problem.outputs), axes.channels
            x = x._replace(per_tile=group_step * loop.blocks[self.group])
        self._x, self._x_walk = x, {axes.images: self.x_steps.images, self.group: group_step}
        self._weight = strided(weight, {axes.channels: per_channel, self.group: problem.outputs * per_channel})
        self.out = strided(out, dict(enumerate(out.strides)) | {self.group: problem.outputs})
        self._final = final

        self.panel_width = panel_width(loop.blocks[self.columns], problem.dtype)
        self.panels = pieces(loop.blocks[self.columns], self.panel_width)
        self.cursor = loop.scratch(int64, count=CURSOR_WORDS)

    def x(self, channel: int, down: int = 0, across: int = 0) -> View:
        """The tile's images from a channel on. They move so many pixels for each one of the result."""
        walk = {self.axes.rows: down * self.x_steps.rows, self.axes.columns: across * self.x_steps.columns}
        return later(strided(self._x, self._x_walk | walk), channel * self.x_steps.channels)

    def scratch(self, count: int) -> View:
        """So many elements for each group."""
        return self.loop.scratch(self.problem.dtype, [self.group], count + -count % register_width(self.problem.dtype))

    def over_pixels(self, kernel: Kernel, views: Sequence[View], constants: Sequence[int]) -> None:
        images, rows, columns, _ = self.axes
        groups = [self.group] if views[0].strides[self.group] else []
        self.loop.call(kernel, views, [*groups, images, rows, columns], [columns], [images, rows], constants)

    def over_channels(self, kernel: Kernel, views: Sequence[View], constants: Sequence[int]) -> None:
        self.loop.call(kernel, views, [self.group, self.columns], [self.columns], [], constants)

    def list_pixels(self, most: int, grid: Sequence[int], a_steps: Sequence[int], c_steps: Sequence[int]) -> View:
        """The kernel's table, with room for `most` pixels of each image."""
        table = self.loop.scratch(int64, count=1 + 2 * self.block.images * most)
        self.over_pixels(self.kernels.list_pixels, [table], [self.block.rows, *grid, *a_steps, *c_steps])
        return table

    def pack(self, kernel: Kernel, panels: View, first: int, others: Sequence[View], constants: Sequence[int]) -> None:
        """The weights from the input channel `first` on."""
        self.over_channels(kernel, [panels, later(self._weight, first * self.weight_steps[0]), *others], constants)
        if self.packs_once:
            self.loop.only_once()

    def fetches(self, rows: int, depth: int) -> int:
        """How often a product moves the cursor."""
        height = tile_heights(self.panel_width // register_width(self.problem.dtype))[0]
        return self.loop.blocks[self.group] * self.panels * pieces(rows, height) * pieces(depth, STEPS_PER_FETCH)

    def aim(self, first: int, count: int, fetches: int) -> int:
        """Say what to fetch while these input channels are multiplied, and return the cache lines for each fetch.

        It is the weights that come next, if they are many; or else the memory of the tile's results.
        """
        problem, block, itemsize = self.problem, self.block, self.problem.dtype.itemsize
        are_few = problem.inputs * problem.outputs * self.taps * itemsize <= _CACHED_WEIGHT_BYTES
        writes = are_few or problem.groups > 1 or self.packs_once
        if not writes:
            view, runs, run, step = self._weights_after(first + count)
        elif first or self._final.per_thread or (block.columns < problem.whole.columns and block.rows > 1):
            return 0
        elif block.channels == problem.whole.channels:
            view, runs, run, step = self._final, 1, block.pixels * block.channels, 0
        else:
            view, runs, run, step = self._final, block.pixels, block.channels, problem.whole.channels
        lines = pieces(run * itemsize, CACHE_LINE)
        self.loop.call(self.kernels.aim, [self.cursor, view], [], [], [], [runs, lines, step * itemsize, writes])
        return pieces(runs * lines, fetches)

    def _weights_after(self, done: int) -> tuple[View, int, int, int]:
        """Those of the next channels, or else the next tile's first: as so many runs, of a length and a step."""
        problem, columns, (channel_step, step) = self.problem, self.block.channels, self.weight_steps
        next_tile = columns * step if columns < problem.outputs else 0
        view = later(self._weight, done * channel_step if done < problem.inputs else next_tile)
        count = min(self.method.depth, problem.inputs - done % problem.inputs)
        if problem.transposed:
            return view, count, columns * self.taps, channel_step
        return view, columns, count * self.taps, step
