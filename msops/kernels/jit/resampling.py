"""Resampling along one axis. An output is a weighted sum of `taps` neighbouring inputs, from a start of its own.

A tap whose weight is 0 is left out, so that an infinity reaches only the outputs that depend on it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from msops.dtype import int64
from msops.kernels.jit import emit
from msops.kernels.jit.basics import tile_width
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, constant, fma, repeat_while, vector_of, where
from msops.kernels.jit.memory import Tile, load, load_invariant, store
from msops.kernels.jit.shuffles import permutation, permute
from msops.kernels.jit.staging import staged
from msops.kernels.target import target


def _weighted_sum(taps: Lanes | int, tap: Callable[[Any], tuple[Lanes, Lanes]]) -> Lanes:
    """`tap(k)` gives weights and values."""

    def step(k: Any, total: Lanes) -> list[Lanes]:
        weights, values = tap(k)
        added = fma(weights, values, total) if total.dtype.kind == "f" else weights * values + total
        return [k + 1, where(weights.differs(0), added, total)]

    weights, values = tap(0)
    first = where(weights.differs(0), weights * values, 0)
    if isinstance(taps, int):
        return functools.reduce(lambda total, k: step(k, total)[1], range(1, taps), first)
    return repeat_while(lambda k, total: k < taps, step, constant(1, int64), first)[1]


def _for_taps(taps: Lanes, emit_for: Callable[[Lanes | int], object]) -> None:
    """Nearest and linear interpolation get loops of their own, with no loop over the taps inside."""
    for known, applies in (1, taps.equals(1)), (2, taps.equals(2)), (taps, taps > 2):
        with emit.builder().if_then(applies.value):
            emit_for(known)


@staged
def _blend_row(
    out: Tile, x: Tile, starts: Tile, weights: Tile, row: Lanes, columns: Lanes, taps: Lanes, stride: Lanes
) -> None:
    width, first, to = tile_width(weights), x.row(row) + starts.row(row)[0] * stride, out.row(row)

    def blend(taps: Lanes | int, i: Lanes, count: Lanes | None = None) -> list[Lanes]:
        def tap(k: Any) -> tuple[Lanes, Lanes]:
            values = cast(load(first + i + stride * k, width, count), weights.data.dtype)
            return load_invariant(weights.row(row) + k, width), values

        store(to + i, cast(_weighted_sum(taps, tap), to.dtype), count)
        return [i + width]

    done = columns & -width
    _for_taps(taps, lambda taps: repeat_while(lambda i: i < done, lambda i: blend(taps, i), constant(0, int64)))
    with emit.builder().if_then((done < columns).value):
        blend(taps, done, columns - done)


def blend_rows(
    rows: int, columns: int, out: Tile, x: Tile, starts: Tile, weights: Tile, taps: int, stride: int
) -> None:
    """The tile of `x` starts at its row 0, and `stride` leads to the next."""
    for row in range(rows):
        _blend_row(out, x, starts, weights, row, columns, taps, stride)


@staged
def _blend_columns(
    out: Tile, x: Tile, starts: Tile, weights: Tile, row: Lanes, i: Lanes, columns: Lanes, taps: Lanes, registers: int
) -> None:
    """If the starts of neighbouring outputs lie within one or two `registers`, a permutation picks their inputs."""
    width, source = tile_width(x), x.row(row)
    permutes = registers and target().permute_width(x.data.dtype) == width
    offsets = load(starts.data + i, width) - starts.data[i]

    def values(k: Lanes) -> Lanes:
        if not permutes:
            return vector_of([source[starts.data[i + lane] + k] for lane in range(width)])
        control, first = permutation(offsets, x.data.dtype), source + starts.data[i] + k
        near = permute(load(first, width), control)
        return near if registers == 1 else where(offsets < width, near, permute(load(first + width, width), control))

    total = _weighted_sum(taps, lambda k: (load(weights.data + i * taps + k * width, width), values(k)))
    store(out.row(row) + i, cast(total, out.data.dtype), columns - i)


def blend_columns(
    rows: int, columns: int, out: Tile, x: Tile, starts: Tile, weights: Tile, taps: int, span: int
) -> None:
    """The weights come register by register, and in each tap by tap. `x` may be read two registers past a row's end.

    No register's starts are `span` or more apart.
    """
    for row in range(rows):
        if span <= tile_width(x):
            for i in range(0, columns, tile_width(x)):
                _blend_columns(out, x, starts, weights, row, i, columns, taps, 1)
        elif span <= 2 * tile_width(x):
            for i in range(0, columns, tile_width(x)):
                _blend_columns(out, x, starts, weights, row, i, columns, taps, 2)
        else:
            for i in range(0, columns, tile_width(x)):
                _blend_columns(out, x, starts, weights, row, i, columns, taps, 0)
