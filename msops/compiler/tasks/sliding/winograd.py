"""The stages of a 3x3 convolution by Winograd's algorithm. See `kernels/jit/sliding/winograd.py`."""

from __future__ import annotations

from msops.compiler.tasks.sliding.bands import odd_lines
from msops.compiler.tasks.sliding.base import position
from msops.compiler.tasks.sliding.costs import POINTS
from msops.compiler.tasks.sliding.stages import Stages
from msops.compiler.views import View
from msops.kernels.sliding import PACKED_CHANNELS, SIDE, lanes


def add_stages(tile: Stages) -> None:
    problem, block, axes, depth, kernels = tile.problem, tile.block, tile.axes, tile.method.depth, tile.kernels
    vector, columns, (high, wide) = lanes(problem.dtype), tile.panels * tile.panel_width, problem.squares(block)

    def per_point(count: int) -> tuple[View, int]:
        step = odd_lines(count, problem.dtype)
        return tile.scratch(POINTS * step), step

    def per_square(count: int) -> tuple[View, tuple[int, ...]]:
        """With the steps between images, rows, squares and points."""
        view, step = per_point(block.images * high * wide * count)
        return view, (high * wide * count, wide * count, count, step)

    (inputs, input_steps), (sums, sum_steps) = per_square(depth), per_square(columns)
    panels, point_step = per_point(depth * columns)
    squares = tile.list_pixels(high * wide, (0, 0, SIDE, SIDE, *problem.gaps), input_steps[:3], sum_steps[:3])
    offsets = tile.table([*range(depth)])
    order = range(8, -1, -1) if problem.transposed else range(9)
    places = tile.table([(9 * channel + place) * vector for channel in range(PACKED_CHANNELS) for place in order])
    grid, layout = (block.rows, *problem.gaps), (tile.panel_width, depth * tile.panel_width)
    source = problem.down.low, problem.across.low, problem.down.size, problem.across.size, *tile.x_steps[:3]
    products = POINTS, sum_steps[3], input_steps[3], point_step

    for first, count in tile.method.channel_blocks(problem):
        views = [inputs, tile.x(first), position(axes.rows), position(axes.columns)]
        tile.over_pixels(kernels.transform_inputs, views, [count, *grid, *source, *input_steps])
        transforms = 0 if tile.packs_once else count * columns // vector
        lines = tile.aim(first, count, transforms + POINTS * tile.fetches(block.images * high * wide, count))
        constants = lines, count, *tile.weight_steps, *layout, point_step
        tile.pack(kernels.transform_weights, panels, first, [places, tile.cursor], constants)
        views = [sums, inputs, panels, squares, offsets, tile.cursor]
        tile.over_channels(kernels.multiply, views, [lines, count, first > 0, *layout, *products])
    sizes = tile.loop.blocks[tile.columns], problem.outputs, *grid, *tile.out_steps[:3], *sum_steps
    tile.over_pixels(kernels.transform_results, [tile.out, sums, position(tile.columns)], sizes)
