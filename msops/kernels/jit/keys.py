"""Order-preserving integer keys, and selection among them in linear time.

Keys are int32, or int64 for 8-byte elements. A buffer of keys has `KEY_PADDING` spare elements after its last.
"""

from __future__ import annotations

import numpy as np

from msops.dtype import Type, bits_of, int64, integer_range, uint64
from msops.kernels.catalog import KEY_PADDING, key_type
from msops.kernels.jit.basics import greater, lesser, lowest_bit
from msops.kernels.jit.lanes import (
    Lanes,
    across,
    constant,
    count_true,
    count_up,
    intrinsic,
    mask_bits,
    splat,
    vector_of,
    where,
)
from msops.kernels.jit.memory import Pointer, first_lanes, load, store
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.shuffles import store_selected
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width

FEW = 32  # this many keys are ranked against each other directly
SAMPLES = 16
SEARCH = KEY_PADDING  # keys that one step of `locate` compares


def order_keys(x: Lanes) -> Lanes:
    """Keys that sort as `x` does, with -0.0 equal to 0.0 and every NaN equal and last."""
    key = key_type(x.dtype)
    least, greatest = integer_range(key)
    if x.dtype.kind != "f":
        return x.to(key) ^ least if x.dtype.kind == "u" and x.dtype.itemsize >= 4 else x.to(key)
    bits = x.bits()
    magnitude = (bits & integer_range(bits.dtype)[1]).to(key)
    infinity = int(np.array(np.inf, x.dtype.numpy).view(bits.dtype.numpy))
    return where(magnitude > infinity, greatest, where(bits.to(key) < 0, -magnitude, magnitude))


def from_keys(keys: Lanes, dtype: Type) -> Lanes:
    """The inverse of `order_keys`, but for the zeros and NaNs, whose bits it has lost."""
    if dtype.kind != "f":
        return (keys ^ integer_range(keys.dtype)[0] if dtype.kind == "u" and dtype.itemsize >= 4 else keys).to(dtype)
    bits = bits_of(dtype)
    return where(keys < 0, -keys | integer_range(bits)[0], keys).to(bits).view(dtype)


@staged
def key_at(source: Pointer, i: Lanes) -> Lanes:
    return order_keys(source[i]).to(int64)


@staged
def sample_position(i: Lanes, gap: Lanes) -> Lanes:
    """A scattered place in the i-th gap, so that no period in the data biases the sample."""
    scrambled = i.to(uint64) * 0x9E3779B97F4A7C15
    scrambled = ((scrambled ^ (scrambled >> 29)) * 0xBF58476D1CE4E5B9) >> 32
    return i * gap + ((scrambled * gap.to(uint64)) >> 32).to(int64)


@staged
def key_width(keys: Pointer) -> int:
    return register_width(key_type(keys.dtype))


@staged
def key_range(keys: Pointer) -> tuple[int, int]:
    return integer_range(keys.dtype)


@staged
def zeros_like(keys: Pointer, width: int) -> Lanes:
    return constant(0, keys.dtype, width)


@staged
def total(counts: Lanes) -> Lanes:
    return across("add", counts).to(int64)


def key_limits(keys: Pointer, n: Lanes) -> tuple[Lanes, Lanes]:
    """The least and the greatest of one or more keys."""
    width = key_width(keys)

    def step(i: Lanes, low: Lanes, high: Lanes) -> list[Lanes]:
        some = where(first_lanes(n - i, width), load(keys + i, width), first)
        return [lesser(some, low), greater(some, high)]

    first = splat(keys[0], width)
    low, high = count_up(0, n, width, step, first, first)
    return across("smin", low), across("smax", high)


def counting(counts: Lanes, mask: Lanes) -> Lanes:
    return where(mask, counts + 1, counts)


@staged
def _pad(keys: Pointer, n: Lanes) -> None:
    store(keys + n, constant(integer_range(keys.dtype)[1], keys.dtype, FEW))


def _ranked(keys: Lanes, ranks: Lanes, k: Lanes) -> Lanes:
    """The k-th key, where `ranks` counts the keys below each."""
    return across("smax", where(ranks <= k, keys, integer_range(keys.dtype)[0])).to(int64)


@staged
def _pivots(keys: Pointer, n: Lanes, k: Lanes, spread: Lanes, floor: Lanes, ceiling: Lanes) -> tuple[Lanes, Lanes]:
    """Two keys of a sample, `spread` ranks to either side of where the k-th should be."""
    # One from each sixteenth, at uneven places so that periodic data does not give equal samples.
    fractions = [(i + (i * i * 0.618) % 1) / SAMPLES for i in range(SAMPLES)]
    samples = [keys[(n * int(fraction * 4096)) >> 12] for fraction in fractions]
    sample = vector_of(samples)
    partial = [constant(0, keys.dtype, SAMPLES)] * 4  # independent chains of additions
    for i, key in enumerate(samples):
        partial[i % 4] = counting(partial[i % 4], sample > key)
    ranks = (partial[0] + partial[1]) + (partial[2] + partial[3])
    middle = k * SAMPLES / n
    low = where(middle - spread < 0, floor, _ranked(sample, ranks, middle - spread))
    return low, where(middle + spread >= SAMPLES, ceiling, _ranked(sample, ranks, middle + spread))


@staged
def _keep_between(
    keys: Pointer, i: Lanes, low: Lanes, high: Lanes, to: Pointer, kept: Lanes, below: Lanes
) -> tuple[Lanes, Lanes]:
    some = load(keys + i, below.width)
    under = some < low
    inside = ~under & (some <= high)
    store_selected(to + kept, some, inside)
    return kept + count_true(inside), counting(below, under)


@staged
def _count_above(keys: Pointer, i: Lanes, ranks: Lanes) -> Lanes:
    return counting(ranks, load(keys, FEW) > keys[i])


@staged
def _pick(keys: Pointer, ranks: Lanes, k: Lanes) -> tuple[Lanes, Lanes]:
    few = load(keys, FEW)
    key = _ranked(few, ranks, k)
    return key, k - count_true(few < key)


@subroutine
def select(keys: Pointer, n: int, k: int, spare: Pointer, other: Pointer) -> tuple[int, int]:
    """The k-th smallest key, from 0, and how many keys equal to it come before it. `keys` keeps its contents.

    Each round keeps only the keys between two pivots. If samples keep giving poor pivots, the range of the keys is
    halved instead, which ends within as many rounds as a key has bits.
    """
    width = key_width(keys)
    floor, ceiling = key_range(keys)
    budget, spread = 6 * n, 2
    _pad(keys, n)
    while n > FEW:
        low, high = _pivots(keys, n, k, spread, floor, ceiling)
        if budget < 0:
            low = high = (floor >> 1) + (ceiling >> 1) + (floor & ceiling & 1)
        while True:
            kept, counts = 0, zeros_like(keys, width)
            for i in range(0, n, width):
                kept, counts = _keep_between(keys, i, low, high, spare, kept, counts)
            below = total(counts)
            kept = lesser(kept, n - below)  # without the padding
            if k < below:
                low, high = floor, low - 1
            elif k >= below + kept:
                low, high = high + 1, ceiling
            else:
                break
        if low == high:
            return low, k - below
        budget, spread = budget - n, 0 if 4 * kept > 3 * n else 2  # a single pivot settles repeated keys
        n, k, floor, ceiling = kept, k - below, low, high
        keys, spare, other = spare, other, spare
        _pad(keys, n)
    ranks = zeros_like(keys, FEW)
    for i in range(n):
        ranks = _count_above(keys, i, ranks)
    return _pick(keys, ranks, k)


@staged
def _matches(keys: Pointer, i: Lanes, key: Lanes) -> tuple[Lanes, Lanes]:
    bits = mask_bits(load(keys + i, SEARCH).equals(key))
    return bits, intrinsic("ctpop", bits)


@subroutine
def locate(keys: Pointer, key: int, skip: int) -> int:
    """The position of `key` after `skip` earlier occurrences. It must be there."""
    i = 0
    bits, count = _matches(keys, i, key)
    while count <= skip:
        i, skip = i + SEARCH, skip - count
        bits, count = _matches(keys, i, key)
    for _ in range(skip):
        bits &= bits - 1
    return i + lowest_bit(bits)
