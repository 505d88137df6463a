"""Keeping or replacing what a mask selects. All arrays are contiguous, and the mask has `size` bytes.

A column is a chunk of `chunk` elements, and the address of `place` is the number of the tile's first one. `starts`
has the place in the result at which each chunk begins, and after them the total. Nothing is written past `capacity`.
"""

from __future__ import annotations

from msops.dtype import float64, int32, int64
from msops.kernels.jit.basics import address_of, advance, copy_elements, lesser, lowest_bit, on_stack, quotient
from msops.kernels.jit.lanes import Lanes, count_true, greater, intrinsic, iota, mask_bits
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.shuffles import store_selected, transpose
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width

_BLOCK = 64  # elements, one for each bit of a word
_POSITIONS = 8  # that are taken apart at once
_BATCH = 256
_BATCH_ROOM = _BATCH + _BLOCK + _POSITIONS
_FEW = 6  # so many of a block are moved faster one by one


@staged
def _bits(mask: Pointer, at: Lanes, stop: Lanes) -> Lanes:
    return mask_bits(load(mask + at, _BLOCK, stop - at).differs(0))


@staged
def _ones(bits: Lanes) -> Lanes:
    return intrinsic("ctpop", bits)


def count(rows: int, columns: int, starts: Tile, mask: Tile, place: Tile, size: int, chunk: int) -> None:
    for column in range(columns):
        first = address_of(place.data, column) * chunk
        stop, found = lesser(first + chunk, size), 0
        for at in range(first, stop, _BLOCK):
            found += _ones(_bits(mask.data, at, stop))
        starts.data[column + 1] = found


def accumulate(rows: int, columns: int, total: Tile, starts: Tile, chunks: int) -> None:
    """Turn the counts into places."""
    starts.data[0] = 0
    for i in range(chunks):
        starts.data[i + 1] += starts.data[i]
    total.data[0] = starts.data[chunks]


@staged
def _compress_block(to: Pointer, source: Pointer, mask: Pointer) -> None:
    """It may write a whole block. Narrow elements are widened, since few CPUs can compress those."""
    wide = int64 if to.dtype is int64 else int32
    width = register_width(wide)
    buffer = on_stack(wide, width)
    for at in range(0, _BLOCK, width):
        selected = load(mask + at, width).differs(0)
        store_selected(to if to.dtype is wide else buffer, load(source + at, width).to(wide), selected)
        if to.dtype is not wide:
            store(to, load(buffer, width).to(to.dtype))
        to += count_true(selected)


def values(
    rows: int, columns: int, out: Tile, starts: Tile, mask: Tile, place: Tile, x: Tile, size: int, chunk: int,
    capacity: int,
) -> None:  # fmt: skip
    for column in range(columns):
        at = address_of(place.data, column) * chunk
        stop, to, end = lesser(at + chunk, size), starts.data[column], lesser(starts.data[column + 1], capacity)
        while to < end and at < stop:
            bits = _bits(mask.data, at, stop)
            if _ones(bits) > _FEW and to + _BLOCK <= end and at + _BLOCK <= stop:
                _compress_block(advance(out.data, to), advance(x.data, at), advance(mask.data, at))
                to += _ones(bits)
            else:
                while bits != 0 and to < end:
                    out.data[to] = x.data[at + lowest_bit(bits)]
                    to, bits = to + 1, bits & (bits - 1)
            at += _BLOCK


def replace(
    rows: int, columns: int, out: Tile, starts: Tile, mask: Tile, place: Tile, x: Tile, size: int, chunk: int,
    capacity: int,
) -> int:  # fmt: skip
    """The inverse of `values`, for an `x` of `capacity` elements. It refuses the total if that is more."""
    for column in range(columns):
        first, taken = address_of(place.data, column) * chunk, starts.data[column]
        if starts.data[column + 1] > capacity:
            return address_of(starts.data, quotient(size + chunk - 1, chunk) - address_of(place.data))
        for at in range(first, lesser(first + chunk, size), _BLOCK):
            bits = _bits(mask.data, at, size)
            while bits != 0 and taken < capacity:
                out.data[at + lowest_bit(bits)] = x.data[taken]
                taken, bits = taken + 1, bits & (bits - 1)
    return 0


@staged
def _number_block(to: Pointer, first: Lanes, mask: Pointer) -> None:
    width = register_width(int64)
    for at in range(0, _BLOCK, width):
        selected = load(mask + at, width).differs(0)
        store_selected(to, iota(int64, width) + (first + at), selected)
        to += count_true(selected)


@staged
def _split_off(numbers: Pointer, digits: Pointer, i: Lanes, radix: Lanes) -> None:
    """Divide a register of numbers below 2**50. With a half added, no rounding reaches the next whole number."""
    some = load(numbers + i, _POSITIONS)
    rest = ((some.to(float64) + 0.5) * (1 / radix.to(float64))).to(int64)
    store(digits + i, some - rest * radix)
    store(numbers + i, rest)


@staged
def _store_pairs(to: Pointer, firsts: Pointer, seconds: Pointer, i: Lanes, count: Lanes) -> None:
    pairs = transpose([load(firsts + i, _POSITIONS), load(seconds + i, _POSITIONS)])
    for start, half in zip((2 * i, 2 * i + _POSITIONS), pairs, strict=True):
        store(to + start, half, greater(2 * count - start, 0))


def coordinates(
    rows: int, columns: int, out: Tile, starts: Tile, mask: Tile, place: Tile, shape: Tile, size: int, chunk: int,
    capacity: int, rank: int,
) -> None:  # fmt: skip
    """A row of `rank` indices for each selected element. It lists a batch of positions, and then takes them apart."""
    listed, digits = on_stack(int64, _BATCH_ROOM), on_stack(int64, _BATCH_ROOM)
    for column in range(columns):
        at = address_of(place.data, column) * chunk
        stop, to, end = lesser(at + chunk, size), starts.data[column], lesser(starts.data[column + 1], capacity)
        while to < end and at < stop:
            found = at - at
            while found < _BATCH and at < stop:
                bits = _bits(mask.data, at, stop)
                if _ones(bits) > _FEW // 2 and at + _BLOCK <= stop:
                    _number_block(advance(listed, found), at, advance(mask.data, at))
                    found, bits = found + _ones(bits), 0
                while bits != 0:
                    listed[found] = at + lowest_bit(bits)
                    found, bits = found + 1, bits & (bits - 1)
                at += _BLOCK
            found, first = lesser(found, end - to), advance(out.data, to * rank)
            for axis in range(rank - 1, 0, -1):
                for i in range(0, found, _POSITIONS):
                    _split_off(listed, digits, i, shape.data[axis])
                if rank > 2:
                    for i in range(found):
                        first[i * rank + axis] = digits[i]
            if rank == 1:
                copy_elements(first, listed, found)
            elif rank == 2:
                for i in range(0, found, _POSITIONS):
                    _store_pairs(first, listed, digits, i, found)
            else:
                for i in range(found):
                    first[i * rank] = listed[i]
            to += found
