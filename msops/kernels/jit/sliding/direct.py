"""Convolution as a product whose first factor is read through tables of offsets, so that it is never laid out.

    c[c_offsets[row] + column] = sum over k of a[a_offsets[row] + offsets[k]] * panel[k, column]

Going forward, a row is a pixel and `k` a channel and a tap. For the gradient of the weights it is the other way round.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from msops.dtype import int64
from msops.kernels.jit import emit, lanes, register_tile
from msops.kernels.jit.basics import address_of, advance, greater, lesser, quotient
from msops.kernels.jit.lanes import Lanes, constant, count_up, repeat_while
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.register_tile import Sums
from msops.kernels.jit.sliding.fetching import fetch
from msops.kernels.jit.sliding.finishing import Finish, only_if
from msops.kernels.jit.sliding.packing import copy_vector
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
    STEPS_PER_FETCH,
    WIDTH,
    tile_heights,
)
from msops.kernels.target import register_width

# The product


class _Product(NamedTuple):
    c: Pointer
    a: Pointer
    panel: Pointer
    places: Pointer  # of each row, in `a` and in `c`
    rows: Lanes
    columns: Lanes
    offsets: Pointer
    depth: Lanes
    panel_width: Lanes
    adds: Lanes  # to what is in `c`
    cursor: Pointer
    lines: Lanes  # to fetch for every few steps
    finish: tuple[Pointer, Pointer, Lanes]


def _register_tile(product: _Product, first: Lanes, height: int, vectors: int) -> None:
    """Rows past the last repeat it, and store the same sums to the same place."""
    c, a, panel, places, rows, columns, offsets, depth, panel_width, adds, cursor, lines, finish = product
    width = register_width(c.dtype)
    entries = [places + 2 * lanes.lesser(first + row, rows - 1) for row in range(height)]
    starts = [a + entry[0] for entry in entries]

    def step(k: Lanes, sums: Sums) -> Sums:
        offset, weights = offsets[k], [load(panel + k * panel_width + v * width, width) for v in range(vectors)]
        return register_tile.add_products(sums, lambda row: starts[row][offset], weights)

    def some_steps(done: Lanes, sums: Sums) -> Sums:
        fetch(cursor, lines)
        return register_tile.repeat(sums, lanes.lesser(depth - done, STEPS_PER_FETCH), lambda k, s: step(done + k, s))

    zeros = register_tile.zeros(height, vectors, c.dtype)
    looped = register_tile.repeat(zeros, depth, some_steps, STEPS_PER_FETCH)
    sums = [total for row in looped for total in row]
    counts = [*[None] * (vectors - 1), columns - (vectors - 1) * width]
    targets = [(c + entry[1] + v * width, counts[v]) for entry in entries for v in range(vectors)]
    totals = only_if(adds, lambda now: [x + load(to, width, n) for x, (to, n) in zip(now, targets, strict=True)], sums)
    totals = Finish(*finish).apply(totals, [(v * width, count) for v, count in enumerate(counts)])
    for total, (to, count) in zip(totals, targets, strict=True):
        store(to, total, count)


@staged
def _down_panel(arguments: tuple[Any, ...]) -> None:
    product = _Product(*arguments)
    width = register_width(product.c.dtype)

    def run(first: Lanes, height: int, vectors: int, is_lowest: bool) -> Lanes:
        def goes_on(row: Lanes) -> Lanes:
            left = product.rows - row  # two low tiles can waste less than a high one and a low one
            return left > 0 if is_lowest else (left > height + 2) | ((left <= height) & (left > height - 2))

        def tile(row: Lanes) -> list[Lanes]:
            _register_tile(product, row, height, vectors)
            return [row + height]

        return repeat_while(goes_on, tile, first)[0]

    for vectors in range(1, tile_vectors() + 1):
        with emit.builder().if_then(((product.columns + (width - 1)) / width).equals(vectors).value):
            row, heights = constant(0, int64), tile_heights(vectors)
            for height in heights:
                row = run(row, height, vectors, height == heights[-1])


@subroutine
def multiply_panel(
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
    cursor: Pointer,
    lines: int,
    finish: tuple[Pointer, Pointer, int],
) -> None:
    _down_panel((c, a, panel, places, rows, columns, offsets, depth, panel_width, adds, cursor, lines, finish))


@staged
def no_finish(like: Pointer) -> tuple[Pointer, Pointer, Lanes]:
    return like, like, constant(0, int64)


def multiply(
    rows: int,
    columns: int,
    c: Tile,
    a: Tile,
    panels: Tile,
    table: Tile,
    offsets: Tile,
    cursor: Tile,
    scale: Tile,
    shift: Tile,
    finishing: int,
    lines: int,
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
    places, count, steps = advance(table.data, 1), table.data[0], offsets.data
    for i in range(products):
        column, panel = 0, advance(panels.data, i * panels_step)
        while column < columns:
            to, factor = advance(c.data, i * c_step + column), advance(a.data, i * a_step)
            width = lesser(columns - column, panel_width)
            finish = advance(scale.data, column), advance(shift.data, column), finishing
            multiply_panel(
                to,
                factor,
                panel,
                places,
                count,
                width,
                steps,
                depth,
                panel_width,
                adds != 0,
                cursor.data,
                lines,
                finish,
            )
            column, panel = column + panel_width, advance(panel, panel_step)


@staged
def on_grid(size: Lanes, period: Lanes, gap: Lanes) -> Lanes:
    """How many of so many pixels are among the first `gap` of every `period * gap`."""
    return size / (period * gap) * gap + lanes.lesser(size % (period * gap), gap)


def list_pixels(
    rows: int,
    columns: int,
    table: Tile,
    height: int,
    top: int,
    left: int,
    down: int,
    across: int,
    gap_down: int,
    gap_across: int,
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
    high = on_grid(greater(lesser(height, rows) - top, 0), down, gap_down)
    wide, at = on_grid(greater(columns - left, 0), across, gap_across), 1
    for image in range(quotient(rows + height - 1, height)):
        for i in range(high):
            for j in range(wide):
                table.data[at] = image * a_image + i * a_row + j * a_pixel
                table.data[at + 1] = image * c_image + i * c_row + j * c_pixel
                at += 2
    table.data[0] = at >> 1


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
    copy_vector(to + done, source + done, count - done)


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
    blocks_in_share: int,
    taps: int,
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
        c, a, b, rows = sums.data, band.data, panel.data, channels * taps
        multiply_panel(
            c,
            a,
            b,
            places.data,
            rows,
            columns,
            offsets.data,
            depth,
            box[BAND_PIXEL],
            block > first,
            box,
            0,
            no_finish(c),
        )
