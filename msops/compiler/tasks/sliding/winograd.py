"""The stages of a 3x3 convolution by Winograd's algorithm. See `kernels/jit/sliding/winograd.py`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from msops.compiler.tasks.sliding.bands import odd_lines
from msops.compiler.tasks.sliding.base import pieces, position
from msops.compiler.tasks.sliding.costs import POINTS
from msops.compiler.tasks.sliding.stages import Stages
from msops.compiler.views import View
from msops.kernels.sliding import FEW_DEPTH, FEW_SQUARES, FEW_STEPS_PER_FETCH, PACKED_CHANNELS, SIDE
from msops.kernels.target import register_width

#: Adds the stages that multiply so many input channels, from a first one on
Multiply = Callable[[int, int], None]


class _Squares(NamedTuple):
    """Some channels of each of a tile's squares, at each point."""

    view: View
    steps: tuple[int, int, int, int]  # between images, rows, squares and points


def add_stages(tile: Stages, vectors: list[View], finish: int) -> None:
    """`vectors` are the scale and the shift for the steps `finish`."""
    problem, axes, is_fused = tile.problem, tile.axes, tile.method.is_fused
    high, wide = problem.squares(tile.block)

    def squares(channels: int) -> _Squares:
        point = (
            FEW_SQUARES * channels if is_fused else odd_lines(tile.block.images * high * wide * channels, problem.dtype)
        )
        return _Squares(tile.scratch(POINTS * point), (high * wide * channels, wide * channels, channels, point))

    inputs, sums = squares(tile.method.depth), squares(tile.panels * tile.panel_width)
    multiply = (_in_registers if is_fused else _through_panels)(tile, inputs, sums)
    grid = tile.block.rows, *problem.gaps
    source = problem.down.low, problem.across.low, problem.down.size, problem.across.size, *tile.x_steps[:3]
    for first, count in tile.method.channel_blocks(problem):
        views = [inputs.view, tile.x(first), position(axes.rows), position(axes.columns)]
        tile.over_pixels(tile.kernels.transform_inputs, views, [count, *grid, *source, *inputs.steps])
        multiply(first, count)
    sizes = finish, tile.loop.blocks[tile.columns], problem.outputs, *grid, *tile.out_steps[:3], *sums.steps
    tile.over_pixels(tile.kernels.transform_results, [tile.out, sums.view, position(tile.columns), *vectors], sizes)


def _places(tile: Stages, channels: int) -> View:
    """Where to pack the taps of so many channels."""
    order, vector = range(8, -1, -1) if tile.problem.transposed else range(9), register_width(tile.problem.dtype)
    return tile.table([(9 * channel + place) * vector for channel in range(channels) for place in order])


def _through_panels(tile: Stages, inputs: _Squares, sums: _Squares) -> Multiply:
    problem, depth, columns = tile.problem, tile.method.depth, tile.panels * tile.panel_width
    (high, wide), point_step = problem.squares(tile.block), odd_lines(depth * columns, problem.dtype)
    panels, places, offsets = (
        tile.scratch(POINTS * point_step),
        _places(tile, PACKED_CHANNELS),
        tile.table([*range(depth)]),
    )
    squares = tile.list_pixels(high * wide, (0, 0, SIDE, SIDE, *problem.gaps), inputs.steps[:3], sums.steps[:3])
    layout, products = (
        (tile.panel_width, depth * tile.panel_width),
        (POINTS, sums.steps[3], inputs.steps[3], point_step),
    )

    def multiply(first: int, count: int) -> None:
        transforms = 0 if tile.packs_once else count * columns // register_width(problem.dtype)
        lines = tile.aim(first, count, transforms + POINTS * tile.fetches(tile.block.images * high * wide, count))
        constants = lines, count, *tile.weight_steps, *layout, point_step
        tile.pack(tile.kernels.transform_weights, panels, first, [places, tile.cursor], constants)
        views = [sums.view, inputs.view, panels, squares, offsets, tile.cursor, panels, panels]  # it finishes nothing
        tile.over_channels(tile.kernels.multiply, views, [0, lines, count, first > 0, *layout, *products])

    return multiply


def _in_registers(tile: Stages, inputs: _Squares, sums: _Squares) -> Multiply:
    places, vectors = _places(tile, FEW_DEPTH), pieces(tile.block.channels, register_width(tile.problem.dtype))

    def multiply(first: int, count: int) -> None:
        lines = tile.aim(first, count, vectors * (SIDE + 2) * pieces(count, FEW_STEPS_PER_FETCH))
        constants = lines, count, *tile.weight_steps, first > 0, *sums.steps[2:]
        tile.pack(tile.kernels.multiply_few, sums.view, first, [inputs.view, places, tile.cursor], constants)

    return multiply
