"""The k-th element of each row, as a stable sort would place it. `k` is a tile of one element, and counts from 1."""

from __future__ import annotations

from msops.dtype import int64
from msops.kernels.catalog import columns_at_once
from msops.kernels.jit.basics import row_of
from msops.kernels.jit.keys import counting, key_range, key_width, locate, order_keys, select, zeros_like
from msops.kernels.jit.lanes import Lanes, constant, greater, where
from msops.kernels.jit.memory import Pointer, Tile, load, prefetch, store
from msops.kernels.jit.staging import staged


@staged
def _store_keys(keys: Pointer, source: Pointer, i: Lanes, n: Lanes, ahead: Lanes) -> None:
    prefetch(source + i + ahead, 2)
    store(keys + i, order_keys(load(source + i, key_width(keys), n - i)))


def kth_of_rows(
    rows: int, columns: int, values: Tile, indices: Tile, x: Tile, k: Tile, keys: Tile, spare: Tile, other: Tile
) -> None:
    """Lanes run along a row. The last three tiles are scratch memory for one row's keys."""
    width = key_width(keys.data)
    for row in range(rows):
        source = row_of(x, row)
        for i in range(0, columns, width):
            _store_keys(keys.data, source, i, columns, x.row_step)
        key, skip = select(keys.data, columns, k.data[0] - 1, spare.data, other.data)
        position = locate(keys.data, key, skip)
        row_of(values, row)[0] = source[position]
        row_of(indices, row)[0] = position


@staged
def _width(x: Tile) -> int:
    return columns_at_once(x.data.dtype)


@staged
def _store_column_keys(keys: Pointer, x: Tile, row: Lanes, column: Lanes, columns: Lanes) -> None:
    width = _width(x)
    store(keys + row * width, order_keys(load(x.row(row) + column, width, columns - column)))


@staged
def _count_below(keys: Pointer, row: Lanes, other: Lanes, ranks: Lanes) -> Lanes:
    width = ranks.width
    return counting(ranks, load(keys + other * width, width) < load(keys + row * width, width))


@staged
def _start(keys: Pointer, x: Tile) -> tuple[Lanes, ...]:
    zeros = zeros_like(keys, _width(x))
    return zeros + key_range(keys)[0], zeros, zeros, constant(0, x.data.dtype, zeros.width)


@staged
def _consider(keys: Pointer, row: Lanes, ranks: Lanes, k: Lanes, best: Lanes, rank: Lanes) -> tuple[Lanes, Lanes]:
    """The k-th key is the greatest one with at most k keys below it."""
    eligible = ranks <= k
    key = load(keys + row * best.width, best.width)
    return where(eligible, greater(key, best), best), where(eligible, greater(ranks, rank), rank)


@staged
def _match(
    keys: Pointer, x: Tile, row: Lanes, column: Lanes, columns: Lanes, k: Lanes, state: tuple[Lanes, ...]
) -> tuple[Lanes, ...]:
    """Equal keys take successive ranks in the order of their rows."""
    best, rank, position, value = state
    equal = load(keys + row * best.width, best.width).equals(best)
    found = equal & rank.equals(k)
    element = load(x.row(row) + column, best.width, columns - column)
    return best, counting(rank, equal), where(found, row, position), where(found, element, value)


@staged
def _store_found(values: Tile, indices: Tile, column: Lanes, columns: Lanes, state: tuple[Lanes, ...]) -> None:
    store(indices.data + column, state[2].to(int64), columns - column)
    store(values.data + column, state[3], columns - column)


def kth_of_columns(rows: int, columns: int, values: Tile, indices: Tile, x: Tile, k: Tile, keys: Tile) -> None:
    """For short axes: each lane has a column of its own, and counts the keys below every key without a branch."""
    width, wanted = _width(x), k.data[0] - 1
    for column in range(0, columns, width):
        for row in range(rows):
            _store_column_keys(keys.data, x, row, column, columns)
        best, rank, position, value = _start(keys.data, x)
        for row in range(rows):
            ranks = zeros_like(keys.data, width)
            for other in range(rows):
                ranks = _count_below(keys.data, row, other, ranks)
            best, rank = _consider(keys.data, row, ranks, wanted, best, rank)
        state = best, rank, position, value
        for row in range(rows):
            state = _match(keys.data, x, row, column, columns, wanted, state)
        _store_found(values, indices, column, columns, state)
