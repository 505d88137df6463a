"""Pooling and depthwise convolution, forward and backward: each channel of a result comes from one of the source.

A window is a grid of pixels of the source, each paired with one of a second operand. For each row of results, the table
`down` gives the window's first offset in both, its number of rows and a number for the kernel's own use; `across` does
the same for each column. So padding is never read, and windows may differ in size.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msops.dtype import Type, int64
from msops.kernels.jit import emit
from msops.kernels.jit.lanes import Lanes, constant, count_up, fma, lesser, repeat_while, splat, where
from msops.kernels.jit.memory import Tile, load, load_invariant, prefetch, store
from msops.kernels.jit.staging import staged
from msops.kernels.limits import value_range
from msops.kernels.sliding import COUNT, OWN, SECOND, SOURCE, WINDOW_WORDS
from msops.kernels.target import register_width

_AT_ONCE = 4

State = Sequence[Lanes]
Read = Callable[[Tile], Lanes]
#: The source, what later stages write, both tables, and the `numbers` that `kernels/sliding.py` lists
Walk = tuple[Tile, Tile, Tile, Tile, Tile]


class _Pixel(NamedTuple):
    """One pixel of a window, for one vector of channels."""

    value: Lanes
    second: Lanes  # its offset in the second operand
    read_second: Read
    own: tuple[Lanes, Lanes]


class _Rule(NamedTuple):
    """How a kernel combines the pixels of a window. Its state has a vector for each result."""

    start: Callable[[Lanes], State]  # from the window's first offset in the second operand
    take: Callable[[State, _Pixel], State]
    finish: Callable[[State, tuple[Lanes, Lanes]], State] = lambda state, _: state
    #: Whether neighbouring windows are only taken together if one load of the second operand serves them all
    shares_second: bool = False


def _windows(results: Sequence[Tile], arguments: Walk, rule: _Rule, row: Lanes, columns: Sequence[Lanes]) -> None:
    """Windows of one size. Several sums are under way at a time: one of each window, or several of a single one."""
    source, final, down, across, numbers = arguments
    channels, source_down, source_across, second_down, second_across, ahead, rows_ahead, fetched = (
        load_invariant(numbers.data + i, 0) for i in range(8)
    )
    width, parts = register_width(source.data.dtype), len(results)
    high, wides = down.data + row * WINDOW_WORDS, [across.data + column * WINDOW_WORDS for column in columns]
    corners = [source.data + high[SOURCE] + wide[SOURCE] for wide in wides]
    seconds = [high[SECOND] + (wides[0] if rule.shares_second else wide)[SECOND] for wide in wides]
    owns, height, length = [(high[OWN], wide[OWN]) for wide in wides], high[COUNT], wides[0][COUNT]

    def some_channels(channel: Lanes, vectors: int) -> None:
        count = channels - channel if vectors == 1 else None
        sums = [(window, channel + v * width) for window in range(len(columns)) for v in range(vectors)]

        def pixel(y: Lanes, x: Lanes, window: int, first: Lanes) -> _Pixel:
            value = load(corners[window] + (y * source_down + x * source_across + first), width, count)
            other = seconds[window] + y * second_down + x * second_across
            return _Pixel(value, other, lambda tile: load(tile.data + other + first, width, count), owns[window])

        def tap(y: Lanes, x: Lanes, *state: Lanes) -> State:
            return [
                part
                for i, each in enumerate(sums)
                for part in rule.take(state[i * parts :][:parts], pixel(y, x, *each))
            ]

        def line(y: Lanes, *state: Lanes) -> State:
            return count_up(0, length, 1, functools.partial(tap, y), *state)

        # A source in main memory is read in an order that the CPU does not follow, so fetch the next rows evenly.
        upcoming = source.data + high[SOURCE] + ahead + wides[0][SOURCE] * rows_ahead + channel * fetched * len(columns)
        count_up(0, fetched * (len(sums) * width), width, lambda i: prefetch(upcoming + i, 2))
        state = count_up(0, height, 1, line, *[part for window, _ in sums for part in rule.start(seconds[window])])
        for i, (window, first) in enumerate(sums):
            prefetch(final.row(row) + columns[window] * final.step + first, 2, for_writing=True)
            for result, value in zip(results, rule.finish(state[i * parts :][:parts], owns[window]), strict=True):
                store(result.row(row) + columns[window] * result.step + first, value, count)

    most = _AT_ONCE if len(columns) == 1 else 2 // parts  # eight sums hide the latency of a multiply-add
    done = channels & (-most * width) if most > 1 else 0
    if most > 1:
        count_up(0, done, most * width, functools.partial(some_channels, vectors=most))
    count_up(done, channels, width, functools.partial(some_channels, vectors=1))


def _slide(rows: Lanes, columns: Lanes, results: Sequence[Tile], arguments: Walk, rule: _Rule) -> None:
    across = arguments[3].data

    def step(row: Lanes, column: Lanes) -> State:
        # Past the last column, that one is computed again.
        group = [lesser(column + i, columns - 1) for i in range(_AT_ONCE)]
        alike = column + 1 < columns
        for other, word in itertools.product(group[1:], [COUNT, *[SECOND] * rule.shares_second]):
            alike &= across[other * WINDOW_WORDS + word].equals(across[column * WINDOW_WORDS + word])
        with emit.builder().if_else(alike.value) as (together, alone):
            with together:
                _windows(results, arguments, rule, row, group)
            with alone:
                _windows(results, arguments, rule, row, [column])
        return [column + where(alike, _AT_ONCE, 1)]

    def row_of_windows(row: Lanes) -> None:
        repeat_while(lambda column: column < columns, functools.partial(step, row), constant(0, int64))

    count_up(0, rows, 1, row_of_windows)


def _filled(value: float, dtype: Type) -> Lanes:
    return constant(value, dtype, register_width(dtype))


def _lowest(dtype: Type) -> Lanes:
    return _filled(value_range(dtype)[0], dtype)


def _beats(value: Lanes, best: Lanes) -> Lanes:
    """The first of the greatest wins, and NaN is greater than any number."""
    return ~(value <= best) & best.equals(best)


@staged
def _maxima(rows: Lanes, columns: Lanes, to: Tile, arguments: Walk) -> None:
    def take(state: State, pixel: _Pixel) -> State:
        return [where(_beats(pixel.value, state[0]), pixel.value, state[0])]

    _slide(rows, columns, [to], arguments, _Rule(lambda _: [_lowest(to.data.dtype)], take))


@staged
def _maxima_and_places(rows: Lanes, columns: Lanes, to: Tile, places: Tile, arguments: Walk) -> None:
    index, width = places.data.dtype, register_width(to.data.dtype)

    def take(state: State, pixel: _Pixel) -> State:
        wins = _beats(pixel.value, state[0])
        return [where(wins, pixel.value, state[0]), where(wins, splat(pixel.second.to(index), width), state[1])]

    rule = _Rule(lambda at: [_lowest(to.data.dtype), splat(at.to(index), width)], take)
    _slide(rows, columns, [to, places], arguments, rule)


@staged
def _sums_at_places(rows: Lanes, columns: Lanes, to: Tile, places: Tile, arguments: Walk) -> None:
    def take(state: State, pixel: _Pixel) -> State:
        is_ours = pixel.read_second(places).equals(pixel.own[0] + pixel.own[1])
        return [where(is_ours, state[0] + pixel.value, state[0])]

    _slide(rows, columns, [to], arguments, _Rule(lambda _: [_filled(0, to.data.dtype)], take))


@staged
def _means(rows: Lanes, columns: Lanes, to: Tile, arguments: Walk) -> None:
    rule = _Rule(
        lambda _: [_filled(0, to.data.dtype)],
        lambda state, pixel: [state[0] + pixel.value],
        lambda state, own: [state[0] / (own[0] * own[1])],
    )
    _slide(rows, columns, [to], arguments, rule)


@staged
def _weighted_sums(rows: Lanes, columns: Lanes, to: Tile, weights: Tile, arguments: Walk) -> None:
    def take(state: State, pixel: _Pixel) -> State:
        return [fma(pixel.value, pixel.read_second(weights), state[0])]

    _slide(rows, columns, [to], arguments, _Rule(lambda _: [_filled(0, to.data.dtype)], take, shares_second=True))


def maxima(
    rows: int, columns: int, to: Tile, source: Tile, final: Tile, down: Tile, across: Tile, numbers: Tile
) -> None:
    _maxima(rows, columns, to, (source, final, down, across, numbers))


def maxima_and_places(
    rows: int, columns: int, to: Tile, places: Tile, source: Tile, final: Tile, down: Tile, across: Tile, numbers: Tile
) -> None:
    """A pixel's place is its offset in the second operand, which is not read."""
    _maxima_and_places(rows, columns, to, places, (source, final, down, across, numbers))


def sums_at_places(
    rows: int, columns: int, to: Tile, source: Tile, places: Tile, final: Tile, down: Tile, across: Tile, numbers: Tile
) -> None:
    """The sum of the pixels whose place is the sum of the tables' own numbers."""
    _sums_at_places(rows, columns, to, places, (source, final, down, across, numbers))


def means(
    rows: int, columns: int, to: Tile, source: Tile, final: Tile, down: Tile, across: Tile, numbers: Tile
) -> None:
    """The divisor is the product of the tables' own numbers."""
    _means(rows, columns, to, (source, final, down, across, numbers))


def weighted_sums(
    rows: int, columns: int, to: Tile, source: Tile, weights: Tile, final: Tile, down: Tile, across: Tile, numbers: Tile
) -> None:
    _weighted_sums(rows, columns, to, weights, (source, final, down, across, numbers))
