"""The stages of a direct convolution. A transposed one with strides is a plain one for each phase of its result."""

from __future__ import annotations

import itertools
import math
import operator
from typing import NamedTuple

from msops.compiler.tasks.sliding.bands import band
from msops.compiler.tasks.sliding.base import Block, has_channels_last, later, pieces, position
from msops.compiler.tasks.sliding.stages import Stages
from msops.compiler.views import View
from msops.graph.types import TensorType


class _Phase(NamedTuple):
    out: View
    pixels: View
    offsets: View
    taps: int
    start: int  # of its weights, in a panel


def add_stages(tile: Stages, source: TensorType, vectors: list[View], finish: int) -> None:
    """`vectors` are the scale and the shift for the steps `finish`."""
    problem, block, axes, depth = tile.problem, tile.block, tile.axes, tile.method.depth
    down, across, steps = problem.down, problem.across, tile.x_steps
    in_place = down.is_inside and across.is_inside and problem.periods == (1, 1) and has_channels_last(source)
    if not in_place:
        sizes = Block(block.images, down.span(block.rows), across.span(block.columns), depth)
        steps, size, words = band(sizes, source, steps)
        a, box = tile.scratch(size), tile.table(words)
    phases, places = _phases(tile, steps)
    layout = tile.panel_width, depth * tile.taps * tile.panel_width
    panels = tile.scratch(tile.panels * layout[1])

    for first, count in tile.method.channel_blocks(problem):
        if in_place:
            a = later(tile.x(first, down.step, across.step), down.low * steps.rows + across.low * steps.columns)
        else:
            views = [a, tile.x(first), box, position(axes.rows, down.step), position(axes.columns, across.step)]
            corner = count, down.low, across.low, *problem.periods
            tile.loop.call(tile.kernels.fill_band, views, [tile.group, axes.images], [], [axes.images], corner)
        tile.pack(tile.kernels.pack, panels, first, [places], [count, tile.taps, *tile.weight_steps, *layout])
        lines = tile.aim(first, count, tile.fetches(pieces(block.pixels, len(phases)), count * max(problem.taps, 1)))
        finishing = finish if first + count == problem.inputs else 0
        for phase in phases:
            views = [phase.out, a, later(panels, phase.start), phase.pixels, phase.offsets, tile.cursor, *vectors]
            constants = finishing, lines, count * phase.taps, first > 0, *layout, 1, 0, 0, 0
            tile.over_channels(tile.kernels.multiply, views, constants)


def _phases(tile: Stages, steps: Block) -> tuple[list[_Phase], View]:
    """For inputs with these steps. Also the place in a panel of each channel's taps, which puts them in phases."""
    problem, depth, width = tile.problem, tile.method.depth, tile.panel_width
    down, across, out_steps = problem.down, problem.across, tile.out_steps
    most = math.prod(map(pieces, (tile.block.rows, tile.block.columns), problem.periods))
    a_steps = [*map(operator.mul, steps, (1, down.step, across.step))]
    c_steps = [*map(operator.mul, out_steps, (1, *problem.periods))]
    places = [depth * problem.taps * width] * (depth * tile.taps)  # taps that reach no result go after the others
    phases, start = [], 0
    for (top, rows), (left, columns) in itertools.product(enumerate(down.phases), enumerate(across.phases)):
        taps = [y * across.taps + x for y, _ in rows for x, _ in columns]
        reach = [(i - down.low) * steps.rows + (j - across.low) * steps.columns for _, i in rows for _, j in columns]
        stop = start + depth * len(taps) * width
        for number, tap in enumerate(taps):
            places[tap :: tile.taps] = range(start + number * width, stop, len(taps) * width)
        out = later(tile.out, top * out_steps.rows + left * out_steps.columns)
        pixels = tile.list_pixels(most, (top, left, *problem.periods, 1, 1), a_steps, c_steps)
        offsets = tile.table([channel * steps.channels + offset for channel in range(depth) for offset in reach])
        phases.append(_Phase(out, pixels, offsets, len(taps), start))
        start = stop
    return phases, tile.table(places)
