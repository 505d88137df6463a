"""The first greatest element of each row, and its index. With `flip` -1 it is the least. NaN beats any number."""

from __future__ import annotations

import math

from msops.dtype import float32, float64, int64, integer_range
from msops.kernels.catalog import columns_at_once, key_type
from msops.kernels.jit.basics import row_of
from msops.kernels.jit.casts import cast
from msops.kernels.jit.keys import order_keys
from msops.kernels.jit.lanes import (
    Lanes,
    across,
    any_true,
    choose,
    constant,
    count_up,
    greater,
    iota,
    repeat_while,
    where,
)
from msops.kernels.jit.memory import Pointer, Tile, first_lanes, load, prefetch, store
from msops.kernels.jit.staging import staged
from msops.kernels.target import CACHE_LINE


def _keys(x: Lanes, flip: Lanes) -> Lanes:
    keys = order_keys(x)
    return where(keys.equals(integer_range(keys.dtype)[1]), keys, keys ^ flip) if x.dtype.kind == "f" else keys ^ flip


def _ranking(x: Lanes, flip: Lanes) -> Lanes:
    """Quicker than `_keys`, since floats stay floats; but NaN compares with nothing."""
    if x.dtype.kind != "f":
        return _keys(x, flip)
    x = cast(x, float64 if x.dtype is float64 else float32)
    return (x.bits() ^ (flip & integer_range(x.bits().dtype)[0])).view(x.dtype)


def _first_nan(source: Pointer, n: Lanes) -> Lanes:
    def is_number(i: Lanes) -> Lanes:
        x = cast(source[i], float64)
        return x.equals(x) & (i < n - 1)

    return repeat_while(is_number, lambda i: [i + 1], constant(0, int64))[0]


@staged
def _first_extreme(source: Pointer, n: Lanes, flip: Lanes) -> Lanes:
    """Each lane follows the best of every so many elements."""
    width, key = columns_at_once(source.dtype), key_type(source.dtype)
    is_float = source.dtype.kind == "f"
    least = -math.inf if is_float else integer_range(key)[0]

    def step(i: Lanes, best: Lanes, place: Lanes, here: Lanes, marks: Lanes, count: Lanes | None = None) -> list[Lanes]:
        x = _ranking(load(source + i, width, count), flip)
        if is_float:
            marks = where(x.differs(x), -1, marks)
        if count is not None:
            x = where(first_lanes(count, width), x, least)
        return [greater(x, best), where(x > best, here, place), here + width, marks]

    best = constant(least, _ranking(constant(0, source.dtype, width), flip).dtype, width)
    whole, lanes = n & -width, iota(key, width)
    state = count_up(0, whole, width, step, best, lanes, lanes, constant(0, key, width))
    best, place, _, marks = step(whole, state[0], state[1], state[2], state[3], n - whole)
    keys = order_keys(best)
    first = across("smin", where(keys.equals(across("smax", keys)), place, integer_range(key)[1])).to(int64)
    return choose(any_true(marks < 0), lambda: _first_nan(source, n), lambda: first) if is_float else first


def extreme_of_rows(rows: int, columns: int, values: Tile, indices: Tile, x: Tile, flip: int) -> None:
    for row in range(rows):
        source = row_of(x, row)
        position = _first_extreme(source, columns, flip)
        row_of(values, row)[0], row_of(indices, row)[0] = source[position], position


@staged
def _some_columns(rows: Lanes, column: Lanes, count: Lanes, values: Tile, indices: Tile, x: Tile, flip: Lanes) -> None:
    width = _width(x)

    def step(row: Lanes, best: Lanes, place: Lanes, value: Lanes) -> list[Lanes]:
        source = x.row(row) + column
        for line in range(0, width, CACHE_LINE // source.dtype.itemsize):  # the CPU cannot foresee a walk down rows
            prefetch(source + 2 * width + line)
        element = load(source, width, count)
        keys = _keys(element, flip)
        return [greater(keys, best), where(keys > best, row, place), where(keys > best, element, value)]

    value = load(x.data + column, width, count)
    keys = _keys(value, flip)
    _, place, value = count_up(1, rows, 1, step, keys, constant(0, keys.dtype, width), value)
    store(values.data + column, value, count)
    store(indices.data + column, place.to(indices.data.dtype), count)


@staged
def _width(x: Tile) -> int:
    return columns_at_once(x.data.dtype)


def extreme_of_columns(rows: int, columns: int, values: Tile, indices: Tile, x: Tile, flip: int) -> None:
    for column in range(0, columns, _width(x)):
        _some_columns(rows, column, columns - column, values, indices, x, flip)


@staged
def _key(source: Pointer, i: Lanes, flip: Lanes) -> Lanes:
    return _keys(source[i], flip).to(int64)


def extreme_of_chunks(
    rows: int, columns: int, values: Tile, indices: Tile, found: Tile, places: Tile, flip: int, chunk: int
) -> None:
    """Settle among what the other kernels have found in each chunk of a row."""
    for row in range(rows):
        source, best = row_of(found, row), rows - rows
        best_key = _key(source, 0, flip)
        for i in range(1, columns):
            key = _key(source, i * found.step, flip)
            if key > best_key:
                best, best_key = i, key
        row_of(values, row)[0] = source[best * found.step]
        row_of(indices, row)[0] = best * chunk + row_of(places, row)[best * places.step]
