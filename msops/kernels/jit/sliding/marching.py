"""Convolution whose groups of channels each lie within one vector: depthwise, or a few channels to a group.

One vector of channels marches along a strip of rows. Each pixel is loaded once for the strip, and added to all the
results whose windows hold it, which stay in registers until their last column has passed.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from msops.kernels.jit import emit
from msops.kernels.jit.lanes import Lanes, constant, count_up, fma, lesser, where
from msops.kernels.jit.memory import Tile, load, on_stack, pointer_at, prefetch, store
from msops.kernels.jit.shuffles import shuffle
from msops.kernels.jit.sliding.finishing import Finish, only_if
from msops.kernels.jit.staging import staged
from msops.kernels.sliding import Marcher
from msops.kernels.target import CACHE_LINE, register_width

State = Sequence[Lanes]
Weights = dict[tuple[int, ...], Lanes]  # by the channel in the group, and the tap down and across


def _add_column(marcher: Marcher, weights: Weights, phase: int, pixels: State, sums: State) -> State:
    """`sums` has a strip's results for each column that is under way, the newest first."""
    height, added = marcher.height(), list(sums)
    for (y, pixel), member in itertools.product(enumerate(pixels), range(marcher.group)):
        value = shuffle(pixel, pixel, [lane - lane % marcher.group + member for lane in range(pixel.width)])
        for age, row in itertools.product(range(marcher.columns()), range(height)):
            tap = member, y - row * marcher.stride, age * marcher.stride + phase
            if tap in weights:
                added[age * height + row] = fma(value, weights[tap], added[age * height + row])
    return added


def _strip(
    marcher: Marcher, tiles: Sequence[Tile], sizes: State, place: State, finish: Finish, row: Lanes, first: Lanes
) -> None:
    """The vector of channels from `first` on. The last one of a pixel overlaps the one before."""
    (to, source, packed, final), (rows, columns, channels, is_far), dtype = tiles, sizes, tiles[0].data.dtype
    width, height, stride = register_width(dtype), marcher.height(), marcher.stride
    channel, zero, steps = lesser(first, channels - width), constant(0, dtype, width), columns + (marcher.columns() - 1)
    taps = itertools.product(range(marcher.group), range(marcher.down), range(marcher.across))
    weights: Weights = {tap: load(packed.data + number * channels + channel, width) for number, tap in enumerate(taps)}

    corner, extent = place[:2], place[2:]
    top, padding = corner[0] + row * stride, on_stack(dtype, width)
    store(padding, zero)
    ys = [top + y for y in range(marcher.down + (height - 1) * stride)]
    are_inside = [(y >= 0) & (y < extent[0]) for y in ys]
    starts = [(source.row(y) + corner[1] * source.step + channel).address() for y in ys]
    starts = [where(inside, start, padding.address()) for inside, start in zip(are_inside, starts, strict=True)]
    moves = [where(inside, source.step * dtype.itemsize, 0) for inside in are_inside]

    def fetch(step: Lanes) -> None:
        """The CPU does not follow the march, so go through the next strip's new rows and our results in order."""
        done, line = channel * columns + lesser(step, columns - 1) * width, CACHE_LINE // dtype.itemsize
        ahead = source.row(top + len(ys)) + corner[1] * source.step + done * stride
        with emit.builder().if_then(is_far.differs(0).value):
            for y, at in itertools.product(range(height * stride), range(0, width * stride, line)):
                prefetch(ahead + y * source.row_step + at, 2)
        for y in range(height):
            prefetch(final.row(lesser(row + y, rows - 1)) + done, 2, for_writing=True)

    def advance(step: Lanes, *state: Lanes) -> State:
        addresses, sums = [*state[: len(ys)]], [*[zero] * height, *state[len(ys) :]]
        fetch(step)
        for phase in range(stride):
            x = corner[1] + step * stride + phase

            def add(now: State, phase: int = phase, addresses: State = addresses) -> State:
                pixels = [load(pointer_at(address, dtype), width) for address in addresses]
                return _add_column(marcher, weights, phase, pixels, now)

            sums = [*only_if((x >= 0) & (x < extent[1]), add, sums)]
            addresses = [address + move for address, move in zip(addresses, moves, strict=True)]
        column = step - (marcher.columns() - 1)
        with emit.builder().if_then((column >= 0).value):
            results = finish.apply(sums[-height:], [(channel, None)])
            for y in reversed(range(height)):  # rows past the last go to its place, before it
                store(to.row(lesser(row + y, rows - 1)) + column * to.step + channel, results[y])
        return [*addresses, *sums[:-height]]

    count_up(0, steps, 1, advance, *starts, *[zero] * (height * (marcher.columns() - 1)))


@staged
def march(
    down: int, across: int, stride: int, group: int, rows: Lanes, columns: Lanes, tiles: tuple[Tile, ...]
) -> None:
    """See `marching_kernel` in `kernels/sliding.py`."""
    marcher, (to, source, weights, final, y, x, scale, shift, numbers) = Marcher(down, across, stride, group), tiles
    channels, height, width, row_step, step, is_far, steps = (numbers.data[i] for i in range(7))
    images, finish = (to, Tile(source.data, row_step, step), weights, final), Finish(scale.data, shift.data, steps)
    sizes, place = (rows, columns, channels, is_far), (y.data.address(), x.data.address(), height, width)

    def strips(row: Lanes) -> None:
        vector = register_width(to.data.dtype)
        count_up(0, channels, vector, lambda first: _strip(marcher, images, sizes, place, finish, row, first))

    count_up(0, rows, marcher.height(), strips)
