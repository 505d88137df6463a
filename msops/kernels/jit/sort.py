"""From rows to the keys that `ordering.py` sorts, and back to values and indices.

The first `k` of a stable sort are wanted. It is descending if `flip` is -1. Three kernels choose what to sort: all of
a row, the few keys that can be among the first `k`, or a thread's share of the range of the keys.
"""

from __future__ import annotations

import functools
import operator

from msops.dtype import int32, integer_range
from msops.kernels.catalog import KEY_PADDING, key_type
from msops.kernels.jit import emit
from msops.kernels.jit.basics import address_of, advance, greater, lesser, on_stack, row_of
from msops.kernels.jit.keys import (
    counting,
    from_keys,
    key_at,
    key_range,
    key_width,
    order_keys,
    sample_position,
    select,
    total,
    zeros_like,
)
from msops.kernels.jit.lanes import Lanes, any_true, choose, constant, count_true, count_up, iota, splat, where
from msops.kernels.jit.memory import Pointer, Tile, first_lanes, load, pointer_at, prefetch, store
from msops.kernels.jit.ordering import COUNT, RANK, START
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.shuffles import store_selected
from msops.kernels.jit.staging import staged

_SAMPLES = 1024
_AT_ONCE = 4  # registers that are passed over together if they hold nothing to collect


def _keys(source: Pointer, i: Lanes, count: Lanes | None, flip: Lanes) -> Lanes:
    return order_keys(load(source + i, key_width(source), count)) ^ flip


@staged
def _store_keys(keys: Pointer, source: Pointer, n: Lanes, flip: Lanes) -> None:
    count_up(0, n, key_width(keys), lambda i: store(keys + i, _keys(source, i, n - i, flip)))


@staged
def _set_extent(extent: Pointer, count: Lanes, start: Lanes, rank: Lanes) -> None:
    extent[COUNT], extent[START], extent[RANK] = count, start, rank


def all_keys(rows: int, columns: int, keys: Tile, extents: Tile, x: Tile, flip: int) -> None:
    for row in range(rows):
        _store_keys(row_of(keys, row), row_of(x, row), columns, flip)
        _set_extent(row_of(extents, row), columns, 0, 0)


@staged
def _collect_some(
    keys: Pointer,
    positions: Pointer,
    kept: Lanes,
    source: Pointer,
    i: Lanes,
    n: Lanes | None,
    bounds: tuple[Lanes, ...],
) -> Lanes:
    """Append the keys from `low` to `high` of one register that ends at `n`, or else of several."""
    (low, high, flip), width = bounds, key_width(keys)
    starts = [i + number * width for number in range(_AT_ONCE if n is None else 1)]
    some = [_keys(source, start, None if n is None else n - i, flip) for start in starts]
    masks = [(x >= low) & (x <= high) for x in some]
    if n is not None:
        masks = [masks[0] & first_lanes(n - i, width)]

    def append() -> Lanes:
        count = kept
        for start, x, mask in zip(starts, some, masks, strict=True):
            store_selected(keys + count, x, mask)
            store_selected(positions + count, iota(keys.dtype, width) + start, mask)
            count += count_true(mask)
        return count

    return choose(any_true(functools.reduce(operator.or_, masks)), append, lambda: kept)


@subroutine
def _collect(keys: Pointer, positions: Pointer, source: Pointer, n: int, low: int, high: int, flip: int, k: int) -> int:
    """Once it has `k` keys, a further one that equals `high` cannot be among the first `k`."""
    width, kept, i, last = key_width(keys), n - n, n - n, high
    while i + _AT_ONCE * width <= n:
        kept = _collect_some(keys, positions, kept, source, i, None, (low, last, flip))
        i += _AT_ONCE * width
        if kept >= k:
            if high == low:
                return kept
            last = high - 1
    while i < n:
        kept = _collect_some(keys, positions, kept, source, i, n, (low, last, flip))
        i += width
    return kept


@staged
def _least_of_groups(least: Pointer, groups: Lanes, source: Pointer, n: Lanes, flip: Lanes) -> None:
    """Element i is in group `i % groups`, which is a power of two."""
    width, greatest = key_width(least), integer_range(least.dtype)[1]

    def step(i: Lanes, count: Lanes | None = None) -> None:
        prefetch(source + i + 4096 // source.dtype.itemsize)
        keys, home = _keys(source, i, count, flip), least + (i & (groups - 1))
        keys = keys if count is None else where(first_lanes(count, width), keys, greatest)
        store(home, lesser(keys, load(home, width)))

    count_up(0, lesser(groups, n), width, lambda i: store(least + i, constant(greatest, least.dtype, width)))
    count_up(0, n & -width, width, step)
    step(n & -width, n & (width - 1))


def best_keys(
    rows: int,
    columns: int,
    keys: Tile,
    positions: Tile,
    extents: Tile,
    x: Tile,
    spare: Tile,
    flip: int,
    k: int,
    groups: int,
) -> None:
    """The k-th least of the groups' least keys is a bound that few keys beyond the first `k` are within."""
    floor, _ = key_range(keys.data)
    for row in range(rows):
        source, found, places = row_of(x, row), row_of(keys, row), row_of(positions, row)
        _least_of_groups(found, groups, source, columns, flip)
        bound, _ = select(found, lesser(groups, columns), k - 1, places, spare.data)
        _set_extent(row_of(extents, row), _collect(found, places, source, columns, floor, bound, flip, k), 0, 0)


@staged
def _room(like: Tile) -> Pointer:
    return on_stack(like.data.dtype, _SAMPLES + KEY_PADDING)


@staged
def _count_below(source: Pointer, n: Lanes, bound: Lanes, flip: Lanes, like: Pointer) -> Lanes:
    width = key_width(like)

    def step(i: Lanes, counts: Lanes) -> list[Lanes]:
        return [counting(counts, (_keys(source, i, n - i, flip) < bound) & first_lanes(n - i, width))]

    return total(count_up(0, n, width, step, zeros_like(like, width))[0])


def share_of_keys(
    rows: int, columns: int, keys: Tile, positions: Tile, extents: Tile, x: Tile, number: Tile, flip: int, shares: int
) -> None:
    """Each thread draws the same sample, and takes the keys between two of its quantiles. The buffers are shared."""
    sample, spare, other, share = _room(keys), _room(keys), _room(keys), number.data[0]
    for i in range(_SAMPLES):
        sample[i] = key_at(x.data, sample_position(i, columns // _SAMPLES)) ^ flip
    (floor, high), rank, count = key_range(keys.data), rows - rows, rows - rows
    low = floor
    if share + 1 < shares:
        high, _ = select(sample, _SAMPLES, (share + 1) * _SAMPLES // shares, spare, other)
    if share > 0:
        low, _ = select(sample, _SAMPLES, share * _SAMPLES // shares, spare, other)
    if share == 0 or low < high:
        low += share > 0
        rank = _count_below(x.data, columns if share > 0 else 0, low, flip, keys.data)
        start = rank + share * KEY_PADDING
        to, places = advance(keys.data, start), advance(positions.data, start)
        count = _collect(to, places, x.data, columns, low, high, flip, columns + 1)
    _set_extent(extents.data, count, rank + share * KEY_PADDING, rank)


@staged
def _store_results(
    values: Pointer,
    indices: Pointer,
    ordered: Pointer,
    order: Pointer,
    x: Pointer,
    n: Lanes,
    flip: Lanes,
    origin: Lanes,
) -> None:
    width = key_width(ordered)

    def look_up(i: Lanes) -> None:
        values[i] = x[order[i]]

    def step(i: Lanes) -> None:
        keys = load(ordered + i, width) ^ flip
        store(values + i, from_keys(keys, values.dtype), n - i)
        store(indices + i, load(order + i, width) + origin, n - i)
        if values.dtype.kind == "f":
            with emit.builder().if_then(any_true(keys.equals(0) | keys.equals(integer_range(keys.dtype)[1])).value):
                count_up(i, lesser(i + width, n), 1, look_up)

    count_up(0, n, width, step)


def store_rows(
    rows: int,
    columns: int,
    values: Tile,
    indices: Tile,
    ordered: Tile,
    order: Tile,
    positions: Tile,
    extents: Tile,
    x: Tile,
    labels: Tile,
    flip: int,
    collected: int,
    labelled: int,
) -> None:
    """A row of the results has `columns` elements. The keys were `collected` from `positions`, or else are all.

    The indices are those in `labels`; or, if it is not `labelled`, they count from the address of that tile.
    """
    origin = 0 if labelled else address_of(labels.data) // 4
    for row in range(rows):
        extent = row_of(extents, row)
        start, rank = extent[START], extent[RANK]
        n = greater(lesser(extent[COUNT], columns - rank), 0)
        places, to = advance(row_of(order, row), start), advance(row_of(indices, row), rank)
        for i in range(n if collected else 0):
            places[i] = row_of(positions, row)[start + places[i]]
        keys = advance(row_of(ordered, row), start)
        _store_results(advance(row_of(values, row), rank), to, keys, places, row_of(x, row), n, flip, origin)
        for i in range(n if labelled else 0):
            to[i] = row_of(labels, row)[to[i]]


@staged
def _insert_columns(
    rows: Lanes, column: Lanes, count: Lanes, values: Tile, indices: Tile, x: Tile, slots: Tile, flip: Lanes, k: Lanes
) -> None:
    width, dtypes = key_width(x.data), (key_type(x.data.dtype), x.data.dtype, int32)

    def slot(number: Lanes) -> list[Pointer]:
        starts = [slots.data + (3 * number + part) * width for part in range(3)]
        return [pointer_at(start.address(), dtype) for start, dtype in zip(starts, dtypes, strict=True)]

    def insert(row: Lanes) -> None:
        element = load(x.row(row) + column, width, count)
        key = order_keys(element) ^ flip

        def shift(number: Lanes, *carried: Lanes) -> list[Lanes]:
            held = [load(home, width) for home in slot(number)]
            moves = key < held[0]
            for home, new, old in zip(slot(number), carried, held, strict=True):
                store(home, where(moves, new, old))
            return [where(moves, old, new) for new, old in zip(carried, held, strict=True)]

        last = count_up(0, lesser(row, k), 1, shift, key, element, splat(row.to(int32), width))
        for home, part in zip(slot(lesser(row, k)), last, strict=True):
            store(home, part)

    def write(number: Lanes) -> None:
        for tile, home in zip((values, indices), slot(number)[1:], strict=True):
            store(tile.row(number) + column, load(home, width), count)

    count_up(0, rows, 1, insert)
    count_up(0, k, 1, write)


def sort_columns(rows: int, columns: int, values: Tile, indices: Tile, x: Tile, slots: Tile, flip: int, k: int) -> None:
    """An insertion sort without a branch, a column to a lane. `slots` has `k + 1` times three vectors."""
    for column in range(0, columns, key_width(x.data)):
        _insert_columns(rows, column, columns - column, values, indices, x, slots, flip, k)
