"""Keeping or replacing what a mask selects. All arrays are contiguous, and the mask has `size` bytes.

A column is a chunk of `chunk` elements, and the address of `place` is the number of the tile's first one. `starts`
has the place in the result at which each chunk begins, and after them the total. Nothing is written past `capacity`.
"""

from __future__ import annotations

from msops.dtype import int32, int64
from msops.kernels.jit.basics import address_of, advance, lesser, lowest_bit, on_stack, quotient
from msops.kernels.jit.lanes import Lanes, count_true, intrinsic, iota, mask_bits
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.shuffles import store_selected
from msops.kernels.jit.staging import staged
from msops.kernels.program import MAX_RANK
from msops.kernels.target import register_width

_BLOCK = 64  # elements, one for each bit of a word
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


def coordinates(
    rows: int, columns: int, out: Tile, starts: Tile, mask: Tile, place: Tile, shape: Tile, size: int, chunk: int,
    capacity: int, rank: int,
) -> None:  # fmt: skip
    """A row of `rank` indices for each selected element. It divides only on coming to another row of the mask."""
    leading, last = on_stack(int64, MAX_RANK), rank - 1
    length = shape.data[last]
    for column in range(columns):
        at = address_of(place.data, column) * chunk
        stop, to, end = lesser(at + chunk, size), starts.data[column], lesser(starts.data[column + 1], capacity)
        row_start, first = -length, 0
        while to < end and at < stop:
            bits = _bits(mask.data, at, stop)
            if rank == 1 and _ones(bits) > _FEW // 2 and to + _BLOCK <= end and at + _BLOCK <= stop:
                _number_block(advance(out.data, to), at, advance(mask.data, at))
                to, bits = to + _ones(bits), 0
            while bits != 0 and to < end:
                position = at + lowest_bit(bits)
                if position - row_start >= length:
                    first = quotient(position, length)
                    row_start, axis = first * length, last - 1
                    while axis > 0:
                        rest = quotient(first, shape.data[axis])
                        leading[axis] = first - rest * shape.data[axis]
                        first, axis = rest, axis - 1
                row = advance(out.data, to * rank)
                row[0] = first
                for middle in range(1, last):
                    row[middle] = leading[middle]
                row[last] = position - row_start
                to, bits = to + 1, bits & (bits - 1)
            at += _BLOCK
