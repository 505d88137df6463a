"""A stable sort of keys, for all dtypes.

Each key shares a word with its position, so the words are distinct and ties need no care. If the word has no room for
the whole key, it takes the leading bits. The few keys which that leaves out of order are put right afterwards.
A long row of few values is sorted by counting them.
"""

from __future__ import annotations

from msops import dtype as dtypes
from msops.dtype import Type, int32, int64, integer_range, uint64
from msops.kernels.jit import emit
from msops.kernels.jit.basics import advance, lowest_bit, on_stack, row_of
from msops.kernels.jit.keys import key_limits, key_width
from msops.kernels.jit.lanes import Lanes, count_up, greater, iota, lesser, mask_bits, repeat_while, splat, where
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.quicksort import sort_words
from msops.kernels.jit.staging import staged

#: A row's extent: how many keys it has, where they start in the buffers, and where they go in the results
COUNT, START, RANK = range(3)

_NEAR = 8  # a key that is further from its place has its whole run sorted again
_COUNTED_FROM = 2048  # keys. A shorter row has narrow words, which sort as fast.
_MOST_COUNTED = 1 << 16  # values, whose counts stay in the second-level cache
_MOST_ROUNDS = 64  # each round takes at least one more bit of the keys


def _unsigned(dtype: Type) -> Type:
    return dtypes.of("u", dtype.itemsize)


@staged
def _bit_length(x: Lanes) -> Lanes:
    return 64 - x.holding(emit.call("llvm.ctlz.i64", emit.I64, x.value, emit.I1(0)))


@staged
def _scale(keys: Pointer, n: Lanes, words: Pointer, bits: Lanes) -> tuple[Lanes, Lanes]:
    """The least key, and how many bits of each key's distance from it must go to leave `bits` of a word free."""
    low, high = [limit.to(int64) for limit in key_limits(keys, n)]
    return low, greater(_bit_length(high - low) + bits - 8 * words.dtype.itemsize, 0)


@staged
def _pack(
    words: Pointer, keys: Pointer, order: Pointer, n: Lanes, low: Lanes, dropped: Lanes, bits: Lanes, is_first: Lanes
) -> None:
    width = key_width(words)

    def step(i: Lanes) -> None:
        leading = (load(keys + i, width) - low).view(_unsigned(keys.dtype)) >> dropped
        positions = where(is_first, iota(int32, width) + i, load(order + i, width))
        word = (leading.to(words.dtype) << bits) | positions.to(words.dtype)
        store(words + i, word ^ integer_range(words.dtype)[0], n - i)

    count_up(0, n, width, step)


@staged
def _unpack(
    ordered: Pointer, order: Pointer, words: Pointer, keys: Pointer, n: Lanes, low: Lanes, dropped: Lanes, bits: Lanes
) -> None:
    width, mask = key_width(words), ((bits - bits + 1) << bits) - 1

    def decode(i: Lanes) -> None:
        word = (load(words + i, width) ^ integer_range(words.dtype)[0]).view(_unsigned(words.dtype))
        store(order + i, (word & mask).to(int32), n - i)
        store(ordered + i, (word >> bits).to(keys.dtype) + low, n - i)

    def look_up(i: Lanes) -> None:
        ordered[i] = keys[words[i].to(int64) & mask]

    count_up(0, n, width, decode)
    count_up(0, where(dropped > 0, n, 0), 1, look_up)


@staged
def _next_inversion(keys: Pointer, i: Lanes, stop: Lanes) -> Lanes:
    """The first key after `i` that is less than the one before it; or `stop` or more."""
    width = 2 * key_width(keys)

    def inversions(i: Lanes) -> Lanes:
        return mask_bits(load(keys + i, width) > load(keys + i + 1, width))

    (i,) = repeat_while(lambda i: inversions(i).equals(0) & (i + width < stop), lambda i: [i + width], i)
    return i + 1 + lowest_bit(inversions(i))


@subroutine
def _sort_keys(keys: Pointer, ordered: Pointer, order: Pointer, words: Pointer, spare: Pointer, n: int) -> None:
    """Sorts a run, scans it for inversions, and on finding a bad one goes into the run that holds it."""
    bits, stops = _bit_length(n - 1), on_stack(int64, _MOST_ROUNDS)
    start, stop, depth, source = n - n, n, n - n, keys
    while True:
        run, positions, packed = advance(ordered, start), advance(order, start), advance(words, start)
        low, dropped = _scale(source, stop - start, words, bits)
        _pack(packed, source, positions, stop - start, low, dropped, bits, depth == 0)
        sort_words(packed, spare, stop - start)
        _unpack(run, positions, packed, keys, stop - start, low, dropped, bits)
        i = _next_inversion(ordered, start, stop) if dropped > 0 else stop
        while i >= stop or i - _NEAR < start or ordered[i - _NEAR] <= ordered[i]:
            if i < stop:
                key, position, place = ordered[i], order[i], i
                while place > start and ordered[place - 1] > key:
                    ordered[place], order[place] = ordered[place - 1], order[place - 1]
                    place -= 1
                ordered[place], order[place] = key, position
            elif depth == 0:
                return
            else:
                depth -= 1
                start, i, stop = stop, stop, stops[depth]
            i = _next_inversion(ordered, i, stop)
        stops[depth] = stop
        depth += 1
        first, last = i, i
        while first > start and words[first - 1] >> bits == words[i] >> bits:
            first -= 1
        while last < stop and words[last] >> bits == words[i] >> bits:
            last += 1
        start, stop, source = first, last, advance(ordered, first)


@staged
def _few_values(keys: Pointer, n: Lanes) -> tuple[Lanes, Lanes]:
    """The least key, and how many values the keys range over; or 0 if that is too many to count."""
    low, high = [limit.to(int64) for limit in key_limits(keys, where(n >= _COUNTED_FROM, n, 1))]
    is_few = ((high - low).view(uint64) < lesser(n >> 2, _MOST_COUNTED).view(uint64)) & (n >= _COUNTED_FROM)
    return low, where(is_few, high - low + 1, 0)


@staged
def _sort_by_counting(
    keys: Pointer, ordered: Pointer, order: Pointer, counts: Pointer, n: Lanes, low: Lanes, values: Lanes
) -> None:
    width = key_width(ordered)

    def clear(value: Lanes) -> None:
        counts[value] = value - value

    def count(i: Lanes) -> None:
        counts[keys[i].to(int64) - low] += 1

    def lay_out(value: Lanes, start: Lanes) -> list[Lanes]:
        stop, key = start + counts[value], splat((low + value).to(keys.dtype), width)
        counts[value] = start
        count_up(start, stop, width, lambda i: store(ordered + i, key, stop - i))
        return [stop]

    def place(i: Lanes) -> None:
        slot = counts + (keys[i].to(int64) - low)
        at = slot[0]
        order[at], slot[0] = i, at + 1

    count_up(0, values, 1, clear)
    count_up(0, n, 1, count)
    count_up(0, values, 1, lay_out, n - n)
    count_up(0, n, 1, place)


def order_rows(
    rows: int, columns: int, ordered: Tile, order: Tile, keys: Tile, extents: Tile, words: Tile, spare: Tile
) -> None:
    """`ordered` gets each row's keys in order, and `order` where they were."""
    for row in range(rows):
        n, start = row_of(extents, row)[COUNT], row_of(extents, row)[START]
        if n > 0:
            source, spare_words = advance(row_of(keys, row), start), advance(row_of(spare, row), start)
            to, places = advance(row_of(ordered, row), start), advance(row_of(order, row), start)
            low, values = _few_values(source, n)
            if values > 0:
                _sort_by_counting(source, to, places, spare_words, n, low, values)
            else:
                _sort_keys(source, to, places, advance(row_of(words, row), start), spare_words, n)
