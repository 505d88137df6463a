"""Winograd's F(4x4, 3x3): 36 multiplications for a square of 16 results, in place of 144.

Inputs and weights are evaluated as polynomials along both axes, `direct.multiply` sums over the channels at each of the
36 points, and the results are interpolated.
With a dilation, the pixels of a square lie that far apart, and the squares interleave.
"""

from __future__ import annotations

from msops.dtype import uint64
from msops.kernels.jit import emit, lanes, memory
from msops.kernels.jit.basics import address_of, advance, lesser, quotient, tile_width
from msops.kernels.jit.lanes import Lanes, constant, count_up, fma, where
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.sliding.direct import multiply_panel, no_finish, on_grid
from msops.kernels.jit.sliding.fetching import fetch
from msops.kernels.jit.sliding.finishing import Finish
from msops.kernels.jit.sliding.packing import pack_vector
from msops.kernels.jit.sliding.polynomials import (
    Row,
    both_ways,
    interpolated,
    of_gradients,
    of_inputs,
    of_weights,
    to_weights,
)
from msops.kernels.jit.staging import staged
from msops.kernels.sliding import (
    BAND_PIXEL,
    BAND_PLANE,
    FEW_DEPTH,
    FEW_SQUARES,
    FEW_STEPS_PER_FETCH,
    PACKED_CHANNELS,
    SIDE,
    SOURCE_HEIGHT,
    SOURCE_IMAGE,
    SOURCE_PIXEL,
    SOURCE_ROW,
    SOURCE_WIDTH,
)
from msops.kernels.target import register_width

_POINTS = SIDE + 2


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
def _evaluate(
    side: int, to: Pointer, point_step: Lanes, source: Pointer, zeros: Pointer, channels: Lanes, down: Row, across: Row
) -> None:
    """A square of inputs, or a smaller one of gradients. Each axis has its first pixel, the gap, its size and its step.

    The last vector of channels overlaps the one before, so there must be at least one.
    """
    count, corner = register_width(to.dtype), source + down[0] * down[3] + across[0] * across[3]
    row_step, step = down[1] * down[3], across[1] * across[3]
    rows, columns = (
        [(first + i * gap).to(uint64) < size.to(uint64) for i in range(side)] for first, gap, size, _ in (down, across)
    )

    def vector(start: Lanes) -> None:
        channel = lanes.lesser(start, channels - count)

        def read(y: int, x: int) -> Lanes:
            inside = (corner + channel + y * row_step + x * step).address()
            return load(memory.pointer_at(where(rows[y] & columns[x], inside, zeros.address()), to.dtype), count)

        both_ways(
            of_gradients if side == SIDE else of_inputs,
            side,
            read,
            lambda y, x, v: store(to + channel + (y * _POINTS + x) * point_step, v),
        )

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
                _evaluate(
                    _POINTS, square, point_step, advance(source.data, image * image_step), zeros, channels, down, across
                )


@staged
def _room_for_taps(like: Tile, channels: int) -> Pointer:
    return memory.on_stack(like.data.dtype, channels * 9 * tile_width(like))


@staged
def _weight_square(to: Pointer, point_step: Lanes, taps: Pointer) -> None:
    width = register_width(to.dtype)
    both_ways(
        of_weights,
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
    taps, width = _room_for_taps(panels, PACKED_CHANNELS), tile_width(panels)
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
def _few_products(
    sums: Pointer,
    steps: Row,
    inputs: Pointer,
    taps: Pointer,
    channels: Lanes,
    adds: Lanes,
    zeros: Pointer,
    cursor: Pointer,
    lines: Lanes,
) -> None:
    """One row of points at a time, for which all the squares' sums fit the registers."""
    width, (square_step, point_step) = register_width(sums.dtype), steps

    def row_of_points(y: int) -> None:
        places = [(y * _POINTS + x, square) for x in range(_POINTS) for square in range(FEW_SQUARES)]
        targets = [sums + point * point_step + square * square_step for point, square in places]

        def channel(k: Lanes, *totals: Lanes) -> Row:
            columns = [[load(taps + (k * 9 + 3 * i + x) * width, width) for i in range(3)] for x in range(3)]
            weights = of_weights([of_weights(column)[y] for column in columns])
            factors = [inputs[k + (point * FEW_SQUARES + square) * FEW_DEPTH] for point, square in places]
            return [fma(factors[i], weights[i // FEW_SQUARES], total) for i, total in enumerate(totals)]

        def some_channels(first: Lanes, *totals: Lanes) -> Row:
            fetch(cursor, lines)
            return count_up(first, lanes.lesser(first + FEW_STEPS_PER_FETCH, channels), 1, channel, *totals)

        earlier = [
            load(memory.pointer_at(where(adds, to.address(), zeros.address()), to.dtype), width) for to in targets
        ]
        for to, total in zip(targets, count_up(0, channels, FEW_STEPS_PER_FETCH, some_channels, *earlier), strict=True):
            store(to, total)

    for y in range(_POINTS):
        row_of_points(y)


def multiply_few(
    rows: int,
    columns: int,
    sums: Tile,
    weights: Tile,
    inputs: Tile,
    places: Tile,
    cursor: Tile,
    lines: int,
    channels: int,
    channel_step: int,
    step: int,
    adds: int,
    square_step: int,
    point_step: int,
) -> None:
    """For so few squares that storing the transformed weights would take longer than using them."""
    taps, zeros = _room_for_taps(sums, FEW_DEPTH), _zeros(sums)
    for column in range(0, columns, tile_width(sums)):
        source, to = advance(weights.data, column * step), advance(sums.data, column)
        pack_vector(taps, places.data, source, columns - column, channels, 9, channel_step, step)
        _few_products(to, (square_step, point_step), inputs.data, taps, channels, adds != 0, zeros, cursor.data, lines)


@staged
def _result_square(
    to: Pointer,
    sums: Pointer,
    point_step: Lanes,
    channels: Lanes,
    down: Row,
    across: Row,
    finish: tuple[Pointer, Pointer, Lanes],
) -> None:
    """The axes are as for `_evaluate`, but within the tile."""
    width, corner = register_width(to.dtype), to + down[0] * down[3] + across[0] * across[3]
    row_step, step = down[1] * down[3], across[1] * across[3]
    rows, columns = ([first + i * gap < size for i in range(SIDE)] for first, gap, size, _ in (down, across))

    def vector(channel: Lanes) -> None:
        def read(y: int, x: int) -> Lanes:
            return load(sums + channel + (y * _POINTS + x) * point_step, width)

        found: dict[tuple[int, int], Lanes] = {}
        both_ways(interpolated, _POINTS, read, lambda y, x, value: found.update({(y, x): value}))
        results = Finish(*finish).apply([*found.values()], [(channel, channels - channel)])
        for (y, x), value in zip(found, results, strict=True):
            with emit.builder().if_then((rows[y] & columns[x]).value, likely=True):
                store(corner + channel + y * row_step + x * step, value, channels - channel)

    count_up(0, channels, width, vector)


def transform_results(
    rows: int,
    columns: int,
    to: Tile,
    sums: Tile,
    first_channel: Tile,
    scale: Tile,
    shift: Tile,
    finishing: int,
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
    finish = scale.data, shift.data, finishing
    for image in range(quotient(rows + block_height - 1, block_height)):
        for i in range(on_grid(height, SIDE, gap_down)):
            down = _corner(i, gap_down), gap_down, height, row_step
            for j in range(on_grid(columns, SIDE, gap_across)):
                across = _corner(j, gap_across), gap_across, columns, step
                square = advance(sums.data, image * sums_image + i * sums_row + j * sums_square)
                _result_square(advance(to.data, image * image_step), square, point_step, channels, down, across, finish)


# The gradient of the weights


@staged
def _taps(to: Pointer, tap_step: Lanes, sums: Pointer, point_step: Lanes, columns: Lanes) -> None:
    width = register_width(to.dtype)

    def vector(column: Lanes) -> None:
        both_ways(
            to_weights,
            _POINTS,
            lambda y, x: load(sums + column + (y * _POINTS + x) * point_step, width),
            lambda y, x, value: store(to + column + (3 * y + x) * tap_step, value, columns - column),
        )

    count_up(0, columns, width, vector)


def correlate(
    channels: int,
    columns: int,
    to: Tile,
    x: Tile,
    grad: Tile,
    inputs: Tile,
    panel: Tile,
    sums: Tile,
    x_box: Tile,
    grad_box: Tile,
    places: Tile,
    offsets: Tile,
    share: Tile,
    squares_in_share: int,
    squares_at_once: int,
    batch: int,
    top: int,
    left: int,
    gap_down: int,
    gap_across: int,
    tap_step: int,
    sums_step: int,
) -> None:
    """`direct.correlate` for a share of the squares. In a band, they stand for the pixels and points for the planes."""
    of_x, of_grad, zeros = x_box.data, grad_box.data, _zeros(x)
    high, wide = on_grid(of_grad[SOURCE_HEIGHT], SIDE, gap_down), on_grid(of_grad[SOURCE_WIDTH], SIDE, gap_across)
    width, first = of_grad[BAND_PIXEL], address_of(share.data)
    start, stop = first, lesser(first + squares_in_share, batch * high * wide)
    while start < stop:
        count = lesser(squares_at_once, stop - start)
        for i in range(count):
            line = quotient(start + i, wide)
            image = quotient(line, high)
            row, column = _corner(line - image * high, gap_down), _corner(start + i - line * wide, gap_across)
            _evaluate_box(
                _POINTS, inputs, i, x, of_x, zeros, channels, (image, top + row, left + column, gap_down, gap_across)
            )
            _evaluate_box(SIDE, panel, i, grad, of_grad, zeros, columns, (image, row, column, gap_down, gap_across))
        for point in range(_POINTS * _POINTS):
            c, a = advance(sums.data, point * sums_step), advance(inputs.data, point * of_x[BAND_PLANE])
            b, adds = advance(panel.data, point * of_grad[BAND_PLANE]), start > first
            multiply_panel(
                c, a, b, places.data, channels, columns, offsets.data, count, width, adds, of_x, 0, no_finish(c)
            )
        start += count
    for i in range(channels):
        _taps(advance(to.data, 9 * i * tap_step), tap_step, advance(sums.data, i * width), sums_step, columns)


@staged
def _evaluate_box(
    side: int, band: Tile, square: Lanes, source: Tile, box: Pointer, zeros: Pointer, channels: Lanes, place: Row
) -> None:
    image, top, left, gap_down, gap_across = place
    down = top, gap_down, box[SOURCE_HEIGHT], box[SOURCE_ROW]
    across = left, gap_across, box[SOURCE_WIDTH], box[SOURCE_PIXEL]
    to, pixels = band.data + square * box[BAND_PIXEL], source.data + image * box[SOURCE_IMAGE]
    _evaluate(side, to, box[BAND_PLANE], pixels, zeros, channels, down, across)
