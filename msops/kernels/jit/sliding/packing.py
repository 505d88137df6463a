"""Puts the weights of neighbouring results side by side, in the panels that a register tile reads."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from msops.kernels.jit import emit, lanes
from msops.kernels.jit.basics import advance, quotient, tile_width
from msops.kernels.jit.lanes import Lanes, count_up
from msops.kernels.jit.memory import Pointer, Tile, load, prefetch, store
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.shuffles import shuffle
from msops.kernels.jit.staging import staged
from msops.kernels.target import CACHE_LINE, register_width

_LANE_BYTES = 16


def _transposed(starts: Sequence[Pointer], count: Lanes | None) -> list[Lanes]:
    """Vector `i` has element `i` of each row, for as many as fit 16 bytes.

    The loads put each row into its 16-byte lane. What is left are shuffles inside lanes, which are the fast ones.
    """
    side, width = _LANE_BYTES // starts[0].dtype.itemsize, len(starts)
    rows = [load(start, side, count) for start in starts]
    while len(rows) > side:
        pairs = [i for i in range(len(rows)) if i // side % 2 == 0]
        rows = [shuffle(rows[i], rows[i + side], range(2 * rows[0].width)) for i in pairs]
    half = side // 2
    picks = [[i - i % side + first + i % side // 2 + i % 2 * width for i in range(width)] for first in (0, half)]
    for _ in range(half.bit_length()):
        rows = [shuffle(rows[i], rows[i + half], pick) for i in range(half) for pick in picks]
    return rows


@staged
def _transpose_weights(to: Pointer, places: Pointer, source: Pointer, taps: Lanes, used: Lanes, step: Lanes) -> None:
    side, width, line = _LANE_BYTES // to.dtype.itemsize, register_width(to.dtype), CACHE_LINE // to.dtype.itemsize
    starts = [source + lanes.lesser(lane, used - 1) * step for lane in range(width)]

    def some_taps(tap: Lanes, count: Lanes | None = None) -> None:
        # These rows are too many and too short for the CPU to follow, so take turns at fetching those of the next call.
        upcoming = source + (width + (tap & (line - 1)) * width / line) * step + (tap & -line)
        for i in range(width * side // line):
            prefetch(upcoming + i * step, 2)
        for i, row in enumerate(_transposed([start + tap for start in starts], count)):
            with contextlib.nullcontext() if count is None else emit.builder().if_then((count > i).value):
                store(to + places[tap + i], row)

    whole = taps & -side
    count_up(0, whole, side, some_taps)
    count_up(whole, taps, side, lambda tap: some_taps(tap, taps - tap))


@staged
def copy_vector(to: Pointer, source: Pointer, count: Lanes) -> None:
    """The lanes past `count` become 0."""
    store(to, load(source, register_width(to.dtype), count))


@subroutine
def pack_vector(
    to: Pointer, places: Pointer, weights: Pointer, used: int, channels: int, taps: int, channel_step: int, step: int
) -> None:
    """Put the weights of `used` results, `step` apart, side by side: at `places[channel * taps + tap]`."""
    if channel_step == taps and step != 1:
        channels, taps = 1, channels * taps
    for channel in range(channels):
        source, row = advance(weights, channel * channel_step), advance(places, channel * taps)
        if step == 1:
            copy_vector(advance(to, row[0]), source, used)
        else:
            _transpose_weights(to, row, source, taps, used, step)


def pack(
    rows: int,
    columns: int,
    panels: Tile,
    weights: Tile,
    places: Tile,
    channels: int,
    taps: int,
    channel_step: int,
    step: int,
    panel_width: int,
    panel_step: int,
) -> None:
    for column in range(0, columns, tile_width(panels)):
        to = advance(panels.data, column + quotient(column, panel_width) * (panel_step - panel_width))
        source = advance(weights.data, column * step)
        pack_vector(to, places.data, source, columns - column, channels, taps, channel_step, step)
