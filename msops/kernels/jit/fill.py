"""Writing one value along an axis by index."""

from __future__ import annotations

from msops.dtype import bool_, float16, float32, float64
from msops.kernels.jit import emit
from msops.kernels.jit.basics import address_of, from_start, outside, row_of, tile_width
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, constant, splat
from msops.kernels.jit.memory import Pointer, Tile, store
from msops.kernels.jit.staging import staged
from msops.kernels.limits import fitting_range
from msops.kernels.target import register_width


@staged
def _clear(mask: Pointer, size: Lanes) -> None:
    emit.call("llvm.memset.p0.i64", emit.VOID, mask.value, emit.I8(0), size.value, emit.I1(0))


def clear(rows: int, columns: int, to: Tile) -> None:
    _clear(to.data, columns)


def mark(rows: int, columns: int, mask: Tile, index: Tile, count: int, step: int, size: int) -> int:
    """Make the `size` elements of `mask` true at the `count` indices, which may be none, and false elsewhere."""
    _clear(mask.data, size)
    for i in range(count):
        position = from_start(index.data[i * step], size)
        if outside(position, size):
            return address_of(index.data, i * step)
        mask.data[position] = 1
    return 0


@staged
def _store_repeated(to: Pointer, i: Lanes, value: Lanes, count: Lanes) -> None:
    store(to + i, splat(value, register_width(value.dtype)), count)


def scatter_value(rows: int, columns: int, x: Tile, index: Tile, value: Tile, size: int, stride: int) -> int:
    """`size` and `stride` describe the indexed axis of `x`, whose tile starts at its index 0."""
    filler, width = value.data[0], tile_width(x)
    run = width if index.step == 0 and x.step == 1 else 1  # a whole row under one index takes vector stores
    for row in range(rows):
        to, picks = row_of(x, row), row_of(index, row)
        i = 0
        while i < columns:
            position = from_start(picks[i * index.step], size)
            if outside(position, size):
                return address_of(picks, i * index.step)
            if run == 1:
                to[i * x.step + position * stride] = filler
            else:
                _store_repeated(to, i + position * stride, filler, columns - i)
            i += run
    return 0


@staged
def _convert(to: Pointer, source: Pointer) -> Lanes:
    """Store the converted value, and return whether it fits."""
    x, fits = source[0], constant(1, bool_)
    to[0] = cast(cast(x, float32) if to.dtype is float16 and x.dtype is float64 else x, to.dtype)
    if limits := fitting_range(source.dtype, to.dtype):
        x = cast(x, float64) if source.dtype.kind == "f" else x
        fits = (x >= limits[0]) & (x <= limits[1])
        if source.dtype.kind == to.dtype.kind == "f":
            fits |= ~(abs(x) < float("inf"))
    return fits


def convert_value(rows: int, columns: int, out: Tile, value: Tile) -> int:
    return 0 if _convert(out.data, value.data) else address_of(value.data)
