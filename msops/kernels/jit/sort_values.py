"""A sort whose indices nobody reads. The keys are sorted as they are, so twice as many fit a register."""

from __future__ import annotations

from msops.dtype import int64, integer_range
from msops.kernels.jit.basics import advance, lowest_bit, row_of
from msops.kernels.jit.keys import from_keys, key_width, order_keys
from msops.kernels.jit.lanes import Lanes, count_up, mask_bits, repeat_while, where
from msops.kernels.jit.memory import Pointer, Tile, first_lanes, load, store
from msops.kernels.jit.ordering import COUNT, RANK, START
from msops.kernels.jit.quicksort import sort_words
from msops.kernels.jit.staging import staged


def _first_not_below(keys: Pointer, n: Lanes, key: Lanes) -> Lanes:
    def halve(low: Lanes, high: Lanes) -> list[Lanes]:
        middle = (low + high) >> 1
        below = keys[middle].to(int64) < key
        return [where(below, middle + 1, low), where(below, high, middle)]

    return repeat_while(lambda low, high: low < high, halve, n - n, n)[0]


def _restore(values: Pointer, keys: Pointer, n: Lanes, x: Pointer, length: Lanes, key: int, flip: Lanes) -> None:
    """Elements with one key but different bits keep the order that they have in `x`."""
    width, first = key_width(keys), _first_not_below(keys, n, flip ^ key)

    def take(i: Lanes, bits: Lanes, place: Lanes) -> list[Lanes]:
        values[place] = x[i + lowest_bit(bits)]
        return [i, bits & (bits - 1), place + 1]

    def scan(i: Lanes, place: Lanes) -> list[Lanes]:
        found = order_keys(load(x + i, width, length - i)).equals(key) & first_lanes(length - i, width)
        return [repeat_while(lambda i, bits, place: bits.differs(0), take, i, mask_bits(found), place)[2]]

    is_here = (first < n) & keys[first].to(int64).equals(flip ^ key)
    count_up(0, where(is_here, length, 0), width, scan, first)


@staged
def _store_values(values: Pointer, keys: Pointer, n: Lanes, x: Pointer, length: Lanes, flip: Lanes) -> None:
    width = key_width(keys)
    count_up(0, n, width, lambda i: store(values + i, from_keys(load(keys + i, width) ^ flip, values.dtype), n - i))
    for key in (0, integer_range(keys.dtype)[1]) if values.dtype.kind == "f" else ():  # the zeros and the NaNs
        _restore(values, keys, n, x, length, key, flip)


def sort_values(
    rows: int, columns: int, values: Tile, keys: Tile, spare: Tile, extents: Tile, x: Tile, flip: int
) -> None:
    for row in range(rows):
        extent = row_of(extents, row)
        n, own = extent[COUNT], advance(row_of(keys, row), extent[START])
        if n > 0:
            sort_words(own, advance(row_of(spare, row), extent[START]), n)
            _store_values(advance(row_of(values, row), extent[RANK]), own, n, row_of(x, row), columns, flip)
