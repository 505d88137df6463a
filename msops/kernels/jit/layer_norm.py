"""The gradients of a layer normalisation, in one pass over memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msops.dtype import float64
from msops.kernels.jit import maths, reducers
from msops.kernels.jit.basics import lesser, on_stack
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, constant, count_up, fma, splat, where
from msops.kernels.jit.memory import Part, Pointer, Tile, leading_lanes, load, prefetch, store
from msops.kernels.jit.staging import staged
from msops.kernels.target import CACHE_LINE, register_width

_GROUP = 8  # rows that go through each phase together, so that the latencies of their sums overlap
_RUN = 1024  # elements that are added up before their sum joins one of float64
_MEAN, _SCALE, _SHIFT, _SLOPE = range(4)


def _width(like: Pointer) -> int:
    return 2 * register_width(like.dtype)


def _along(
    start: Lanes | int, stop: Lanes, width: int, step: Callable[..., Sequence[Lanes] | None], *state: Lanes
) -> Sequence[Lanes]:
    """`step(i, part, *state)` for each vector of a run. It starts at a multiple of the width."""
    whole = stop & -width
    part = Part(stop - whole, leading_lanes(stop - whole, width))
    state = tuple(count_up(start, whole, width, lambda i, *now: step(i, None, *now), *state))
    return count_up(whole, stop, width, lambda i, *now: step(i, part, *now), *state)


def _means(n: Lanes, like: Pointer, count: int, terms: Callable[[Lanes, Part | None], list[Lanes]]) -> list[Lanes]:
    def step(i: Lanes, part: Part | None, *sums: Lanes) -> list[Lanes]:
        pairs = zip(sums, terms(i, part), strict=True)
        return [total + x if part is None else where(part.mask, total + x, total) for total, x in pairs]

    def run(start: Lanes, *totals: Lanes) -> list[Lanes]:
        sums = _along(
            start, lesser(start + _RUN, n), _width(like), step, *[constant(0, like.dtype, _width(like))] * count
        )
        return [total + reducers.add.fold(x, 1)[0].to(float64) for total, x in zip(totals, sums, strict=True)]

    return [total * (1 / n.to(float64)) for total in count_up(0, n, _RUN, run, *[constant(0, float64)] * count)]


def _read(source: Pointer, i: Lanes, part: Part | None, like: Pointer) -> Lanes:
    return cast(load(source + i, _width(like), part), like.dtype)


@staged
def _find_mean(kept: Pointer, number: Lanes, row: Lanes, n: Lanes, x: Tile) -> None:
    (mean,) = _means(n, kept, 1, lambda i, part: [_read(x.row(row), i, part, kept)])
    kept[4 * number + _MEAN] = mean.to(kept.dtype)


@staged
def _find_rest(
    kept: Pointer, number: Lanes, row: Lanes, n: Lanes, x: Tile, grad: Tile, gamma: Tile, epsilon: Tile
) -> None:
    kept += 4 * number
    mean = kept[_MEAN]

    def terms(i: Lanes, part: Part | None) -> list[Lanes]:
        centred = _read(x.row(row), i, part, kept) - mean
        weighted = _read(grad.row(row), i, part, kept) * _read(gamma.data, i, part, kept)
        return [centred * centred, weighted, weighted * centred]

    variance, shift, slope = _means(n, kept, 3, terms)
    scale = 1 / maths.sqrt(variance + epsilon.data[0])
    for place, value in (_SCALE, scale), (_SHIFT, shift), (_SLOPE, slope * scale):
        kept[place] = value.to(kept.dtype)


@staged
def _write(kept: Pointer, number: Lanes, row: Lanes, n: Lanes, tiles: tuple[Tile, ...]) -> None:
    by_x, by_gamma, by_beta, x, grad, gamma = tiles
    mean, scale, shift, slope = [splat(kept[4 * number + place], _width(kept)) for place in range(4)]

    def step(i: Lanes, part: Part | None) -> None:
        for tile in x, grad:
            for line in range(0, _width(kept), CACHE_LINE // tile.data.dtype.itemsize):
                prefetch(tile.row(row + _GROUP) + i + line, 2)
        standard, given = (_read(x.row(row), i, part, kept) - mean) * scale, _read(grad.row(row), i, part, kept)
        inner = fma(-standard, slope, given * _read(gamma.data, i, part, kept) - shift)
        store(by_x.row(row) + i, cast(inner * scale, by_x.data.dtype), part)
        store(by_gamma.data + i, fma(given, standard, _read(by_gamma.data, i, part, kept)), part)
        store(by_beta.data + i, given + _read(by_beta.data, i, part, kept), part)

    _along(0, n, _width(kept), step)


@staged
def _clear(sums: Pointer, n: Lanes) -> None:
    _along(0, n, _width(sums), lambda i, part: store(sums + i, constant(0, sums.dtype, _width(sums)), part))


@staged
def _room(like: Tile) -> Pointer:
    return on_stack(like.data.dtype, 4 * _GROUP)


def layer_norm_gradients(
    rows: int, columns: int, by_x: Tile, by_gamma: Tile, by_beta: Tile, x: Tile, grad: Tile, gamma: Tile, epsilon: Tile
) -> None:
    """`by_gamma` and `by_beta` get one row of sums over the tile, in the dtype that it computes in."""
    kept = _room(by_gamma)
    _clear(by_gamma.data, columns)
    _clear(by_beta.data, columns)
    for first in range(0, rows, _GROUP):
        count = lesser(_GROUP, rows - first)
        for number in range(count):
            _find_mean(kept, number, first + number, columns, x)
        for number in range(count):
            _find_rest(kept, number, first + number, columns, x, grad, gamma, epsilon)
        for number in range(count):
            _write(kept, number, first + number, columns, (by_x, by_gamma, by_beta, x, grad, gamma))
