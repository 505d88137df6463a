"""Winograd's F(4x4, 3x3): 36 multiplications for a square of 16 results, in place of 144.

Inputs and weights are evaluated as polynomials at 0, ±A, ±B and infinity along both axes, `direct.multiply` sums over
the channels at each of the 36 points, and the results are interpolated. These points lose fewer bits than ±1 and ±2.
With a dilation, the pixels of a square lie that far apart, and the squares interleave.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msops.dtype import uint64
from msops.kernels.jit import emit, lanes, memory
from msops.kernels.jit.basics import address_of, advance, lesser, tile_width
from msops.kernels.jit.lanes import Lanes, constant, count_up, fma, register_width, where
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.sliding.direct import on_grid, pack_vector, quotient
from msops.kernels.jit.sliding.fetching import fetch
from msops.kernels.jit.staging import staged
from msops.kernels.sliding import PACKED_CHANNELS, SIDE

A, B = 0.625, 1.5
_A2, _B2 = A * A, B * B
_AT_0, _AT_A, _AT_B = 1 / (_A2 * _B2), 1 / (2 * _A2 * (_A2 - _B2)), 1 / (2 * _B2 * (_B2 - _A2))
_POINTS = SIDE + 2

Row = Sequence[Lanes]


def _of_inputs(d: Row) -> Row:
    ends = [fma(d[i], _A2 * _B2, fma(d[i + 2], -_A2 - _B2, d[i + 4])) for i in (0, 1)]
    pairs = [(point, fma(d[2], -other, d[4]), fma(d[1], -other, d[3])) for point, other in ((A, _B2), (B, _A2))]
    return [ends[0], *[fma(odd, sign * point, even) for point, even, odd in pairs for sign in (1, -1)], ends[1]]


def _of_weights(g: Row) -> Row:
    pairs = [(point, fma(g[2], point * point, g[0])) for point in (A, B)]
    return [g[0], *[fma(g[1], sign * point, even) for point, even in pairs for sign in (1, -1)], g[2]]


def _interpolated(m: Row) -> Row:
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return [
        fma(even_a, _AT_A, fma(even_b, _AT_B, m[0] * _AT_0)),
        fma(odd_a, A * _AT_A, odd_b * (B * _AT_B)),
        fma(even_a, _A2 * _AT_A, even_b * (_B2 * _AT_B)),
        fma(odd_a, A * _A2 * _AT_A, fma(odd_b, B * _B2 * _AT_B, m[5])),
    ]


def _both_ways(
    transform: Callable[[Row], Row],
    side: int,
    read: Callable[[int, int], Lanes],
    write: Callable[[int, int, Lanes], None],
) -> None:
    columns = [transform([read(y, x) for y in range(side)]) for x in range(side)]
    for y, row in enumerate(zip(*columns, strict=True)):
        for x, value in enumerate(transform(row)):
            write(y, x, value)


@staged
def _corner(square: Lanes, gap: Lanes) -> Lanes:
    return square + square / gap * gap * (SIDE - 1)


@staged
def _zeros(like: Tile) -> Pointer:
    width = tile_width(like)
    zeros = memory.on_stack(like.data.dtype, width)
    store(zeros, constant(0, like.data.dtype, width))
    return zeros


@staged
def _input_square(
    to: Pointer, point_step: Lanes, source: Pointer, zeros: Pointer, channels: Lanes, down: Row, across: Row
) -> None:
    """Each axis has its first pixel, the gap, its size and its step.

    The last vector of channels overlaps the one before, so there must be at least one.
    """
    count, corner = register_width(to.dtype), source + down[0] * down[3] + across[0] * across[3]
    row_step, step = down[1] * down[3], across[1] * across[3]
    rows, columns = (
        [(first + i * gap).to(uint64) < size.to(uint64) for i in range(_POINTS)]
        for first, gap, size, _ in (down, across)
    )

    def vector(start: Lanes) -> None:
        channel = lanes.lesser(start, channels - count)

        def read(y: int, x: int) -> Lanes:
            inside = (corner + channel + y * row_step + x * step).address()
            return load(memory.pointer_at(where(rows[y] & columns[x], inside, zeros.address()), to.dtype), count)

        _both_ways(_of_inputs, _POINTS, read, lambda y, x, v: store(to + channel + (y * _POINTS + x) * point_step, v))

    count_up(0, channels, count, vector)


def transform_inputs(
    rows: int,
    columns: int,
    to: Tile,
    source: Tile,
    y: Tile,
    x: Tile,
    channels: int,
    block_height: int,
    gap_down: int,
    gap_across: int,
    top: int,
    left: int,
    height: int,
    width: int,
    image_step: int,
    row_step: int,
    step: int,
    to_image: int,
    to_row: int,
    to_square: int,
    point_step: int,
) -> None:
    """`rows` and `columns` are as for `list_pixels`, and the addresses of `y` and `x` say where the tile starts."""
    zeros, top, left = _zeros(to), top + address_of(y.data), left + address_of(x.data)
    for image in range(quotient(rows + block_height - 1, block_height)):
        for i in range(on_grid(lesser(rows, block_height), SIDE, gap_down)):
            down = top + _corner(i, gap_down), gap_down, height, row_step
            for j in range(on_grid(columns, SIDE, gap_across)):
                across = left + _corner(j, gap_across), gap_across, width, step
                square = advance(to.data, image * to_image + i * to_row + j * to_square)
                _input_square(
                    square, point_step, advance(source.data, image * image_step), zeros, channels, down, across
                )


@staged
def _room_for_taps(like: Tile) -> Pointer:
    return memory.on_stack(like.data.dtype, PACKED_CHANNELS * 9 * tile_width(like))


@staged
def _weight_square(to: Pointer, point_step: Lanes, taps: Pointer) -> None:
    width = register_width(to.dtype)
    _both_ways(
        _of_weights,
        3,
        lambda y, x: load(taps + (3 * y + x) * width, width),
        lambda y, x, value: store(to + (y * _POINTS + x) * point_step, value),
    )


def transform_weights(
    rows: int,
    columns: int,
    panels: Tile,
    weights: Tile,
    places: Tile,
    cursor: Tile,
    lines: int,
    channels: int,
    channel_step: int,
    step: int,
    panel_width: int,
    panel_step: int,
    point_step: int,
) -> None:
    taps, width = _room_for_taps(panels), tile_width(panels)
    for column in range(0, columns, width):
        to = advance(panels.data, column + quotient(column, panel_width) * (panel_step - panel_width))
        for first in range(0, channels, PACKED_CHANNELS):
            count = lesser(channels - first, PACKED_CHANNELS)
            source = advance(weights.data, column * step + first * channel_step)
            pack_vector(taps, places.data, source, columns - column, count, 9, channel_step, step)
            for i in range(count):
                fetch(cursor.data, lines)
                _weight_square(advance(to, (first + i) * panel_width), point_step, advance(taps, i * 9 * width))


@staged
def _result_square(to: Pointer, sums: Pointer, point_step: Lanes, channels: Lanes, down: Row, across: Row) -> None:
    """The axes are as for `_input_square`, but within the tile."""
    width, corner = register_width(to.dtype), to + down[0] * down[3] + across[0] * across[3]
    row_step, step = down[1] * down[3], across[1] * across[3]
    rows, columns = ([first + i * gap < size for i in range(SIDE)] for first, gap, size, _ in (down, across))

    def vector(channel: Lanes) -> None:
        def write(y: int, x: int, value: Lanes) -> None:
            with emit.builder().if_then((rows[y] & columns[x]).value, likely=True):
                store(corner + channel + y * row_step + x * step, value, channels - channel)

        _both_ways(
            _interpolated, _POINTS, lambda y, x: load(sums + channel + (y * _POINTS + x) * point_step, width), write
        )

    count_up(0, channels, width, vector)


def transform_results(
    rows: int,
    columns: int,
    to: Tile,
    sums: Tile,
    first_channel: Tile,
    block_channels: int,
    all_channels: int,
    block_height: int,
    gap_down: int,
    gap_across: int,
    image_step: int,
    row_step: int,
    step: int,
    sums_image: int,
    sums_row: int,
    sums_square: int,
    point_step: int,
) -> None:
    channels, height = lesser(block_channels, all_channels - address_of(first_channel.data)), lesser(rows, block_height)
    for image in range(quotient(rows + block_height - 1, block_height)):
        for i in range(on_grid(height, SIDE, gap_down)):
            down = _corner(i, gap_down), gap_down, height, row_step
            for j in range(on_grid(columns, SIDE, gap_across)):
                across = _corner(j, gap_across), gap_across, columns, step
                square = advance(sums.data, image * sums_image + i * sums_row + j * sums_square)
                _result_square(advance(to.data, image * image_step), square, point_step, channels, down, across)
