"""Convolution as a product whose first factor is read through tables of offsets, so that it is never laid out.

    c[c_offsets[row] + column] = sum over k of a[a_offsets[row] + offsets[k]] * panel[k, column]

Going forward, a row is a pixel and `k` a channel and a tap. For the gradient of the weights it is the other way round.
"""

from __future__ import annotations

from msops.kernels.jit import emit, lanes, register_tile
from msops.kernels.jit.basics import address_of, advance, greater, lesser, tile_width
from msops.kernels.jit.lanes import Lanes, constant, count_up, register_width, repeat_while
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.shuffles import transpose
from msops.kernels.jit.staging import staged
from msops.kernels.products import tile_vectors
from msops.kernels.sliding import (
    BAND_IMAGE,
    BAND_PIXEL,
    BAND_PLANE,
    BAND_ROW,
    HEIGHT,
    IS_PLANAR,
    SOURCE_CHANNEL,
    SOURCE_HEIGHT,
    SOURCE_IMAGE,
    SOURCE_PIXEL,
    SOURCE_ROW,
    SOURCE_WIDTH,
    WIDTH,
    tile_heights,
)


@staged
def _width(pointer: Pointer) -> int:
    return register_width(pointer.dtype)


@staged
def quotient(number: Lanes, divisor: Lanes) -> Lanes:
    """For numbers that are not negative. Numba's `//` also handles signs."""
    return number / divisor


# The product


def _register_tile(
    height: int,
    vectors: int,
    c: Pointer,
    a: Pointer,
    panel: Pointer,
    places: Pointer,
    rows: Lanes,
    columns: Lanes,
    offsets: Pointer,
    depth: Lanes,
    panel_width: Lanes,
    adds: Lanes,
) -> None:
    """Rows past the last repeat it, and store the same sums to the same place."""
    width = register_width(c.dtype)
    entries = [places + 2 * lanes.lesser(row, rows - 1) for row in range(height)]
    starts = [a + entry[0] for entry in entries]

    def step(k: Lanes, sums: register_tile.Sums) -> register_tile.Sums:
        offset, weights = offsets[k], [load(panel + k * panel_width + v * width, width) for v in range(vectors)]
        return register_tile.add_products(sums, lambda row: starts[row][offset], weights)

    sums = [
        total
        for row in register_tile.repeat(register_tile.zeros(height, vectors, c.dtype), depth, step)
        for total in row
    ]
    counts = [*[None] * (vectors - 1), columns - (vectors - 1) * width]
    targets = [(c + entry[1] + v * width, counts[v]) for entry in entries for v in range(vectors)]
    with emit.builder().if_else(adds.value) as (adding, replacing):
        with adding:
            totals = [total + load(to, width, count) for total, (to, count) in zip(sums, targets, strict=True)]
            for total, (to, count) in zip(totals, targets, strict=True):
                store(to, total, count)
        with replacing:
            for total, (to, count) in zip(sums, targets, strict=True):
                store(to, total, count)


@staged
def _down_panel(
    c: Pointer,
    a: Pointer,
    panel: Pointer,
    places: Pointer,
    rows: Lanes,
    columns: Lanes,
    offsets: Pointer,
    depth: Lanes,
    panel_width: Lanes,
    adds: Lanes,
) -> None:
    width = register_width(c.dtype)

    def run(first: Lanes, height: int, vectors: int, is_lowest: bool) -> Lanes:
        def goes_on(row: Lanes) -> Lanes:
            left = rows - row  # two low tiles can waste less than a high one and a low one
            return left > 0 if is_lowest else (left > height + 2) | ((left <= height) & (left > height - 2))

        def tile(row: Lanes) -> list[Lanes]:
            rest = places + 2 * row, rows - row, columns, offsets, depth, panel_width, adds
            _register_tile(height, vectors, c, a, panel, *rest)
            return [row + height]

        return repeat_while(goes_on, tile, first)[0]

    for vectors in range(1, tile_vectors() + 1):
        with emit.builder().if_then(((columns + (width - 1)) / width).equals(vectors).value):
            row, heights = constant(0, rows.dtype), tile_heights(vectors)
            for height in heights:
                row = run(row, height, vectors, height == heights[-1])


@subroutine
def _multiply(
    c: Pointer,
    a: Pointer,
    panel: Pointer,
    places: Pointer,
    rows: int,
    columns: int,
    offsets: Pointer,
    depth: int,
    panel_width: int,
    adds: bool,
) -> None:
    _down_panel(c, a, panel, places, rows, columns, offsets, depth, panel_width, adds)


def multiply(
    rows: int,
    columns: int,
    c: Tile,
    a: Tile,
    panels: Tile,
    table: Tile,
    offsets: Tile,
    depth: int,
    adds: int,
    panel_width: int,
    panel_step: int,
    products: int,
    c_step: int,
    a_step: int,
    panels_step: int,
) -> None:
    """Several products of one shape. `table` is from `list_pixels`."""
    for i in range(products):
        column, panel = 0, advance(panels.data, i * panels_step)
        while column < columns:
            _multiply(
                advance(c.data, i * c_step + column),
                advance(a.data, i * a_step),
                panel,
                advance(table.data, 1),
                table.data[0],
                lesser(columns - column, panel_width),
                offsets.data,
                depth,
                panel_width,
                adds != 0,
            )
            column, panel = column + panel_width, advance(panel, panel_step)


def list_pixels(
    rows: int,
    columns: int,
    table: Tile,
    height: int,
    top: int,
    left: int,
    down: int,
    across: int,
    a_image: int,
    a_row: int,
    a_pixel: int,
    c_image: int,
    c_row: int,
    c_pixel: int,
) -> None:
    """The number of a tile's pixels that lie on a grid, and then the offsets of each in `a` and in `c`.

    `rows` counts those of all the tile's images, which are whole if there are several.
    """
    at, image = 1, 0
    while image * height < rows:
        y, i = top, 0
        while y < lesser(height, rows):
            x, a, c = left, image * a_image + i * a_row, image * c_image + i * c_row
            while x < columns:
                table.data[at], table.data[at + 1] = a, c
                at, x, a, c = at + 2, x + across, a + a_pixel, c + c_pixel
            y, i = y + down, i + 1
        image += 1
    table.data[0] = at >> 1


# Panels of weights


@staged
def _transpose_weights(to: Pointer, places: Pointer, source: Pointer, count: Lanes, used: Lanes, step: Lanes) -> None:
    width = register_width(to.dtype)
    rows = transpose([load(source + lanes.lesser(lane, used - 1) * step, width, count) for lane in range(width)])
    for i, row in enumerate(rows):
        with emit.builder().if_then((count > i).value, likely=True):
            store(to + places[i], row)


@staged
def _copy_vector(to: Pointer, source: Pointer, count: Lanes) -> None:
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
            _copy_vector(advance(to, row[0]), source, used)
        else:
            for tap in range(0, taps, _width(to)):
                _transpose_weights(to, advance(row, tap), advance(source, tap), taps - tap, used, step)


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


# Bands: boxes of an image, with their padding


@staged
def _clear(to: Pointer, count: Lanes) -> None:
    width = register_width(to.dtype)
    count_up(0, count, width, lambda i: store(to + i, constant(0, to.dtype, width)))


@staged
def _copy_run(to: Pointer, source: Pointer, count: Lanes) -> None:
    width = register_width(to.dtype)
    done = (count - 1) & -width
    count_up(0, done, width, lambda i: store(to + i, load(source + i, width)))
    _copy_vector(to + done, source + done, count - done)


@subroutine
def _fill_band(band: Pointer, source: Pointer, box: Pointer, images: int, top: int, left: int, channels: int) -> None:
    """It goes up through the band with whole vectors, so up to one vector past the end is written too."""
    planes, run = (channels, 1) if box[IS_PLANAR] != 0 else (1, channels)
    width, pixel, step = box[WIDTH], box[BAND_PIXEL], box[SOURCE_PIXEL]
    first = lesser(greater(-left, 0), width)
    stop = greater(lesser(box[SOURCE_WIDTH] - left, width), first)
    pieces = stop - first
    if pieces > 0 and run == pixel and step == pixel:
        pieces, run = 1, run * pieces
    for image in range(images):
        for plane in range(planes):
            to = advance(band, image * box[BAND_IMAGE] + plane * box[BAND_PLANE])
            start = image * box[SOURCE_IMAGE] + plane * box[SOURCE_CHANNEL] + (left + first) * step
            for y in range(top, top + box[HEIGHT]):
                filled = 0
                if 0 <= y < box[SOURCE_HEIGHT]:
                    _clear(to, first * pixel)
                    row, filled = advance(source, start + y * box[SOURCE_ROW]), stop
                    for i in range(pieces):
                        _copy_run(advance(to, (first + i) * pixel), advance(row, i * step), run)
                _clear(advance(to, filled * pixel), (width - filled) * pixel)
                to = advance(to, box[BAND_ROW])


def fill_band(
    images: int,
    columns: int,
    band: Tile,
    source: Tile,
    box: Tile,
    y: Tile,
    x: Tile,
    channels: int,
    top: int,
    left: int,
    down: int,
    across: int,
) -> None:
    """The addresses of `y` and `x` say where the tile starts, in units of 1 / `down` and 1 / `across` pixels."""
    top, left = top + quotient(address_of(y.data), down), left + quotient(address_of(x.data), across)
    _fill_band(band.data, source.data, box.data, images, top, left, channels)


# The gradient of the weights


def correlate(
    channels: int,
    columns: int,
    sums: Tile,
    x: Tile,
    grad: Tile,
    band: Tile,
    panel: Tile,
    x_box: Tile,
    grad_box: Tile,
    places: Tile,
    offsets: Tile,
    share: Tile,
    taps: int,
    blocks_in_share: int,
    batch: int,
    images: int,
    top: int,
    left: int,
    down: int,
    across: int,
) -> None:
    """Add up the products over one share of the blocks of pixels. The address of `share` is its first block."""
    box = grad_box.data
    height, width = box[HEIGHT], box[WIDTH]
    high, wide = quotient(box[SOURCE_HEIGHT] + height - 1, height), quotient(box[SOURCE_WIDTH] + width - 1, width)
    first = address_of(share.data)
    for block in range(first, lesser(first + blocks_in_share, quotient(batch + images - 1, images) * high * wide)):
        line = quotient(block, wide)
        image = quotient(line, high)
        row, column, image = (line - image * high) * height, (block - line * wide) * width, image * images
        count = lesser(images, batch - image)
        source = advance(x.data, image * x_box.data[SOURCE_IMAGE])
        _fill_band(band.data, source, x_box.data, count, top + row * down, left + column * across, channels)
        _fill_band(panel.data, advance(grad.data, image * box[SOURCE_IMAGE]), box, count, row, column, columns)
        depth = count * lesser(height, box[SOURCE_HEIGHT] - row) * lesser(width, box[SOURCE_WIDTH] - column)
        _multiply(
            sums.data,
            band.data,
            panel.data,
            places.data,
            channels * taps,
            columns,
            offsets.data,
            depth,
            box[BAND_PIXEL],
            block > first,
        )
