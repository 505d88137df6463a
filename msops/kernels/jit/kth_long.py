"""The k-th element of rows too long for one cache or one thread, in one pass over them.

`bracket` takes two keys from a sample that almost surely have the k-th between them. `sift` runs on all threads: it
counts the keys outside the bracket and collects the few inside. `settle` selects among those.

A row's `state` is the bracket and the number of keys collected. Each chunk of a row has a `tally`: how many of its keys
are below the bracket, equal to its low end, inside it and equal to its high end, and where the inside ones went.
"""

from __future__ import annotations

from msops.dtype import int64, uint64
from msops.kernels.catalog import TALLY_WORDS
from msops.kernels.jit.basics import advance, copy_elements, lesser, on_stack, row_of
from msops.kernels.jit.keys import (
    counting,
    key_at,
    key_range,
    key_width,
    order_keys,
    sample_position,
    select,
    total,
    zeros_like,
)
from msops.kernels.jit.lanes import Lanes, count_true, where
from msops.kernels.jit.memory import Pointer, Tile, first_lanes, load, prefetch
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.shuffles import store_selected
from msops.kernels.jit.staging import staged
from msops.kernels.jit.system import atomic_add

LOW, HIGH, COLLECTED = range(3)
BELOW, AT_LOW, INSIDE, AT_HIGH, START = range(TALLY_WORDS)


def bracket(
    rows: int,
    columns: int,
    state: Tile,
    x: Tile,
    k: Tile,
    keys: Tile,
    spare: Tile,
    other: Tile,
    samples: int,
    margin: int,
) -> None:
    gap = columns // samples
    middle = (k.data[0] - 1) * samples // columns
    for i in range(samples):
        keys.data[i] = key_at(x.data, sample_position(i, gap) * x.step)
    low, high = key_range(keys.data)
    if middle - margin >= 0:
        low, _ = select(keys.data, samples, middle - margin, spare.data, other.data)
    if middle + margin < samples:
        high, _ = select(keys.data, samples, middle + margin, spare.data, other.data)
    state.data[LOW], state.data[HIGH], state.data[COLLECTED] = low, high, 0


@staged
def _sift_some(
    source: Pointer, i: Lanes, count: Lanes | None, low: Lanes, high: Lanes, to: Pointer, tally: tuple[Lanes, ...]
) -> tuple[Lanes, ...]:
    below, up_to_low, above, kept = tally
    prefetch(source + i + 512)
    keys = order_keys(load(source + i, below.width, count))
    masks = [keys < low, keys <= low, keys > high, (keys > low) & (keys < high)]
    if count is not None:
        masks = [mask & first_lanes(count, keys.width) for mask in masks]
    store_selected(to + kept, keys, masks[3])
    return *map(counting, (below, up_to_low, above), masks), kept + count_true(masks[3])


def sift(
    rows: int, columns: int, state: Tile, tallies: Tile, collected: Tile, x: Tile, keys: Tile, capacity: int
) -> None:
    width = key_width(keys.data)
    zeros, whole = zeros_like(keys.data, width), columns & -width
    for row in range(rows):
        source, row_state = row_of(x, row), row_of(state, row)
        low, high = row_state[LOW], row_state[HIGH]
        counts = zeros, zeros, zeros, whole - whole
        for i in range(0, whole, width):
            counts = _sift_some(source, i, None, low, high, keys.data, counts)
        below, up_to_low, above, kept = _sift_some(source, whole, columns - whole, low, high, keys.data, counts)
        start = atomic_add(row_state, COLLECTED, kept)
        copy_elements(advance(row_of(collected, row), start), keys.data, lesser(kept, capacity - start))
        tally = row_of(tallies, row)
        tally[BELOW], tally[INSIDE], tally[START] = total(below), kept, start
        tally[AT_LOW] = total(up_to_low) - tally[BELOW]
        tally[AT_HIGH] = columns - total(up_to_low) - kept - total(above)


@subroutine
def _select_by_digits(x: Tile, n: int, k: int, floor: int, bits: int) -> tuple[int, int]:
    """`select` for when the sample has misled: a pass over the row for each byte of the key, the highest first."""
    counts = on_stack(int64, 256)
    while bits > 0:
        bits -= 8
        for digit in range(256):
            counts[digit] = 0
        for i in range(n):
            digit = _digit(key_at(x.data, i * x.step), floor, bits)
            counts[digit & 255] += digit >> 8 == 0
        digit = 0
        while counts[digit] <= k and digit < 255:
            k -= counts[digit]
            digit += 1
        floor += digit << bits
    return floor, k


@staged
def _digit(key: Lanes, floor: Lanes, bits: Lanes) -> Lanes:
    """Below 256 for the keys that are still in question."""
    return where(key < floor, 256, ((key - floor).to(uint64) >> bits.to(uint64)).to(int64))


@staged
def _key_bits(keys: Pointer) -> int:
    return 8 * keys.dtype.itemsize


def settle(
    rows: int,
    columns: int,
    values: Tile,
    indices: Tile,
    x: Tile,
    k: Tile,
    state: Tile,
    tallies: Tile,
    collected: Tile,
    spare: Tile,
    other: Tile,
    chunk: int,
    capacity: int,
) -> None:
    chunks = (columns + chunk - 1) // chunk
    skip, group, first = k.data[0] - 1, BELOW - 1, 0
    members = 0
    while skip >= members and group <= AT_HIGH:  # find the group that holds the k-th key
        skip, group, members = skip - members, group + 1, 0
        for c in range(chunks):
            members += tallies.data[c * TALLY_WORDS + group]
    if group < AT_LOW or group > AT_HIGH or (group == INSIDE and members > capacity):
        floor, _ = key_range(collected.data)
        key, skip = _select_by_digits(x, columns, k.data[0] - 1, floor, _key_bits(collected.data))
    else:
        key = state.data[LOW if group == AT_LOW else HIGH]
        if group == INSIDE:
            key, skip = select(collected.data, members, skip, spare.data, other.data)
        for c in range(chunks):  # find the chunk that holds it
            tally = advance(tallies.data, c * TALLY_WORDS)
            equal = tally[group]
            if group == INSIDE:
                equal = _count_equal(advance(collected.data, tally[START]), equal, key)
            if skip < equal:
                first = c * chunk
                break
            skip -= equal
    position = first
    while position < columns - 1:
        skip -= key_at(x.data, position * x.step) == key
        if skip < 0:
            break
        position += 1
    values.data[0], indices.data[0] = x.data[position * x.step], position


@staged
def _count_some(keys: Pointer, i: Lanes, n: Lanes, key: Lanes) -> Lanes:
    width = key_width(keys)
    return count_true(load(keys + i, width).equals(key) & first_lanes(n - i, width))


@subroutine
def _count_equal(keys: Pointer, n: int, key: int) -> int:
    count = 0
    for i in range(0, n, key_width(keys)):
        count += _count_some(keys, i, n, key)
    return count
