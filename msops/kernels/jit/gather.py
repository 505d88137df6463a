"""Reading along an axis by index. `size` and `stride` describe that axis of `x`, whose tile starts at its index 0."""

from __future__ import annotations

from msops.dtype import int64
from msops.kernels.jit.basics import address_of, from_start, outside, row_of
from msops.kernels.jit.lanes import Lanes, any_true, iota, vector_of
from msops.kernels.jit.memory import CACHE_LINE, Pointer, Tile, load, prefetch, store_or_stream
from msops.kernels.jit.staging import staged

WIDTH = 16


def check_indices(rows: int, columns: int, index: Tile, size: int) -> int:
    for row in range(rows):
        picks = row_of(index, row)
        for i in range(columns):
            if outside(from_start(picks[i * index.step], size), size):
                return address_of(picks, i * index.step)
    return 0


@staged
def _offsets(picks: Pointer, i: Lanes, size: Lanes, stride: Lanes, step: Lanes) -> tuple[Lanes, Lanes]:
    """Where the next elements are in `x`, and whether any of them is out of range."""
    positions = from_start(load(picks + i, WIDTH), size)
    return positions * stride + iota(int64, WIDTH) * step + i * step, any_true(outside(positions, size))


@staged
def _move(to: Pointer, i: Lanes, source: Pointer, offsets: Lanes, stream: Lanes) -> None:
    store_or_stream(to + i, vector_of([source[offsets[lane]] for lane in range(WIDTH)]), stream)


@staged
def _look_ahead(pointer: Pointer, i: Lanes) -> None:
    for line in range(0, WIDTH, CACHE_LINE // pointer.dtype.itemsize):
        prefetch(pointer + i + line)


def gather(
    rows: int, columns: int, out: Tile, index: Tile, x: Tile, size: int, stride: int, stream: int, ahead: int, x_ahead: int
) -> int:
    for row in range(rows):
        to, picks, source = row_of(out, row), row_of(index, row), row_of(x, row)
        i = 0
        while i + WIDTH <= columns and out.step == 1 and index.step == 1:
            _look_ahead(picks, i + ahead)
            _look_ahead(source, i + x_ahead)
            offsets, refused = _offsets(picks, i, size, stride, x.step)
            if refused:
                break
            _move(to, i, source, offsets, stream)
            i += WIDTH
        while i < columns:
            position = from_start(picks[i * index.step], size)
            if outside(position, size):
                return address_of(picks, i * index.step)
            to[i * out.step] = source[i * x.step + position * stride]
            i += 1
    return 0
