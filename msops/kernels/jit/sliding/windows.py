"""Pooling and depthwise convolution, forward and backward: each channel of a result comes from one of the source.

A window is a grid of pixels of the source, each paired with one of a second operand. For each row of results, the table
`down` gives the window's first offset in both, its number of rows and a number for the kernel's own use; `across` does
the same for each column. So padding is never read, and windows may differ in size.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msops.dtype import Type, integer_range
from msops.kernels.jit.lanes import Lanes, constant, count_up, fma, register_width, splat, where
from msops.kernels.jit.memory import Tile, load, store
from msops.kernels.jit.staging import staged
from msops.kernels.sliding import COUNT, OWN, SECOND, SOURCE, WINDOW_WORDS

State = Sequence[Lanes]
Read = Callable[[Tile], Lanes]
#: The source, the tables, the channels, and the steps down and across a window in the source and in the second operand
Walk = tuple[Tile, Tile, Tile, Lanes, Lanes, Lanes, Lanes, Lanes]


class _Pixel(NamedTuple):
    """One pixel of a window, for one vector of channels."""

    value: Lanes
    second: Lanes  # its offset in the second operand
    read_second: Read
    own: tuple[Lanes, Lanes]


def _slide(
    rows: Lanes,
    columns: Lanes,
    results: Sequence[Tile],
    arguments: Walk,
    start: Callable[[Lanes], State],
    take: Callable[[State, _Pixel], State],
    finish: Callable[[State, tuple[Lanes, Lanes]], State] = lambda state, _: state,
) -> None:
    """`start` gets the window's first offset in the second operand, and `finish` gives a vector for each result."""
    source, down, across, channels, source_down, source_across, second_down, second_across = arguments
    width, parts = register_width(source.data.dtype), len(results)

    def window(row: Lanes, column: Lanes) -> None:
        high, wide = down.data + row * WINDOW_WORDS, across.data + column * WINDOW_WORDS
        corner, second, own = (
            source.data + high[SOURCE] + wide[SOURCE],
            high[SECOND] + wide[SECOND],
            (high[OWN], wide[OWN]),
        )
        height, length = high[COUNT], wide[COUNT]

        def some_vectors(channel: Lanes, vectors: int) -> None:
            count = channels - channel if vectors == 1 else None

            def pixel(y: Lanes, x: Lanes, state: State) -> State:
                at, other = corner + y * source_down + x * source_across, second + y * second_down + x * second_across

                def vector(first: Lanes) -> _Pixel:
                    value = load(at + first, width, count)
                    return _Pixel(value, other, lambda tile: load(tile.data + other + first, width, count), own)

                return [
                    part
                    for v in range(vectors)
                    for part in take(state[v * parts : (v + 1) * parts], vector(channel + v * width))
                ]

            def line(y: Lanes, *state: Lanes) -> State:
                return count_up(0, length, 1, lambda x, *state: pixel(y, x, state), *state)

            state = count_up(0, height, 1, line, *[*start(second)] * vectors)
            for v in range(vectors):
                for result, value in zip(results, finish(state[v * parts : (v + 1) * parts], own), strict=True):
                    store(result.row(row) + column * result.step + channel + v * width, value, count)

        fours, twos = channels & (-4 * width), channels & (-2 * width)
        for first, stop, vectors in (0, fours, 4), (fours, twos, 2), (twos, channels, 1):
            count_up(first, stop, vectors * width, functools.partial(some_vectors, vectors=vectors))

    def row_of_windows(row: Lanes) -> None:
        count_up(0, columns, 1, functools.partial(window, row))

    count_up(0, rows, 1, row_of_windows)


def _filled(value: float, dtype: Type) -> Lanes:
    return constant(value, dtype, register_width(dtype))


def _lowest(dtype: Type) -> Lanes:
    return _filled(float("-inf") if dtype.kind == "f" else integer_range(dtype)[0], dtype)


def _beats(value: Lanes, best: Lanes) -> Lanes:
    """The first of the greatest wins, and NaN is greater than any number."""
    return ~(value <= best) & best.equals(best)


@staged
def _maxima(rows: Lanes, columns: Lanes, to: Tile, arguments: Walk) -> None:
    def take(state: State, pixel: _Pixel) -> State:
        return [where(_beats(pixel.value, state[0]), pixel.value, state[0])]

    _slide(rows, columns, [to], arguments, lambda _: [_lowest(to.data.dtype)], take)


@staged
def _maxima_and_places(rows: Lanes, columns: Lanes, to: Tile, places: Tile, arguments: Walk) -> None:
    index, width = places.data.dtype, register_width(to.data.dtype)

    def take(state: State, pixel: _Pixel) -> State:
        wins = _beats(pixel.value, state[0])
        return [where(wins, pixel.value, state[0]), where(wins, splat(pixel.second.to(index), width), state[1])]

    _slide(
        rows, columns, [to, places], arguments, lambda at: [_lowest(to.data.dtype), splat(at.to(index), width)], take
    )


@staged
def _sums_at_places(rows: Lanes, columns: Lanes, to: Tile, places: Tile, arguments: Walk) -> None:
    def take(state: State, pixel: _Pixel) -> State:
        is_ours = pixel.read_second(places).equals(pixel.own[0] + pixel.own[1])
        return [where(is_ours, state[0] + pixel.value, state[0])]

    _slide(rows, columns, [to], arguments, lambda _: [_filled(0, to.data.dtype)], take)


@staged
def _means(rows: Lanes, columns: Lanes, to: Tile, arguments: Walk) -> None:
    _slide(
        rows,
        columns,
        [to],
        arguments,
        lambda _: [_filled(0, to.data.dtype)],
        lambda state, pixel: [state[0] + pixel.value],
        lambda state, own: [state[0] / (own[0] * own[1])],
    )


@staged
def _weighted_sums(rows: Lanes, columns: Lanes, to: Tile, weights: Tile, arguments: Walk) -> None:
    def take(state: State, pixel: _Pixel) -> State:
        return [fma(pixel.value, pixel.read_second(weights), state[0])]

    _slide(rows, columns, [to], arguments, lambda _: [_filled(0, to.data.dtype)], take)


@staged
def _walk(source: Tile, down: Tile, across: Tile, numbers: Tile) -> Walk:
    channels, source_down, source_across, second_down, second_across = (numbers.data[i] for i in range(5))
    return source, down, across, channels, source_down, source_across, second_down, second_across


def maxima(rows: int, columns: int, to: Tile, source: Tile, down: Tile, across: Tile, numbers: Tile) -> None:
    _maxima(rows, columns, to, _walk(source, down, across, numbers))


def maxima_and_places(
    rows: int, columns: int, to: Tile, places: Tile, source: Tile, down: Tile, across: Tile, numbers: Tile
) -> None:
    """A pixel's place is its offset in the second operand, which is not read."""
    _maxima_and_places(rows, columns, to, places, _walk(source, down, across, numbers))


def sums_at_places(
    rows: int, columns: int, to: Tile, source: Tile, places: Tile, down: Tile, across: Tile, numbers: Tile
) -> None:
    """The sum of the pixels whose place is the sum of the tables' own numbers."""
    _sums_at_places(rows, columns, to, places, _walk(source, down, across, numbers))


def means(rows: int, columns: int, to: Tile, source: Tile, down: Tile, across: Tile, numbers: Tile) -> None:
    """The divisor is the product of the tables' own numbers."""
    _means(rows, columns, to, _walk(source, down, across, numbers))


def weighted_sums(
    rows: int, columns: int, to: Tile, source: Tile, weights: Tile, down: Tile, across: Tile, numbers: Tile
) -> None:
    _weighted_sums(rows, columns, to, weights, _walk(source, down, across, numbers))
