"""The hand-written kernels, named without importing Numba.

Kernels that one dtype may need at different shapes are loaded together, so that a new shape compiles nothing.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

from msops.dtype import Type, bits_of, int8, int32, int64
from msops.kernels.loader import Kernel, load
from msops.kernels.target import target

GATHER_WIDTH = 16
KEY_PADDING = 64  # selection reads and writes this many keys past the end of a buffer of them
INTERLEAVED = 2, 3, 4, 8  # the sizes of record that `interleaving` takes
TALLY_WORDS = 5  # for each chunk of a long row


def key_type(dtype: Type) -> Type:
    return int64 if dtype.itemsize == 8 else int32


def columns_at_once(dtype: Type) -> int:
    """How many columns `kth_of_columns` ranks side by side."""
    return 2 * target().register_bytes // key_type(dtype).itemsize


@functools.cache
def recorder() -> list[Kernel]:
    kernels = [Kernel("recording", function, None) for function in ("apply", "begin", "compute")]
    load(*kernels)
    return kernels


@functools.cache
def runtime() -> dict[str, Kernel]:
    """The launcher, the workers and the recorder, by name."""
    kernels = [Kernel("launch", "launch", None), Kernel("pool", "work", None)]
    load(*kernels)
    return {kernel.function: kernel for kernel in kernels + recorder()}


class Copies(NamedTuple):
    each: Kernel
    transposed: Kernel
    windows: Kernel


@functools.cache
def copies(dtype: Type) -> Copies:
    tiles = (bits_of(dtype),) * 2
    kernels = Copies(*[Kernel("copy", f"copy_{name}", tiles) for name in Copies._fields])
    load(*(kernels if target().permute_width(dtype) else kernels[:2]))
    return kernels


def interleaving(dtype: Type) -> Kernel:
    return Kernel("interleaving", "copy_interleaved", (bits_of(dtype),) * 2)


@functools.cache
def gathers(dtype: Type, index: Type) -> tuple[Kernel, Kernel]:
    """For single elements, and for whole rows."""
    tiles = bits_of(dtype), index, bits_of(dtype)
    kernels = Kernel("gather", "gather", (*tiles, int64, int8)), Kernel("gather", "gather_rows", tiles)
    load(*kernels)
    return kernels


def check_indices(index: Type) -> Kernel:
    return Kernel("gather", "check_indices", (index,))


def positions(dtype: Type) -> Kernel:
    return Kernel("positions", "positions", (dtype, int8))


def mark(index: Type) -> Kernel:
    return Kernel("fill", "mark", (int8, index))


def scatter_value(dtype: Type, index: Type) -> Kernel:
    return Kernel("fill", "scatter_value", (bits_of(dtype), index, bits_of(dtype)))


def convert_value(dtype: Type, source: Type) -> Kernel:
    return Kernel("fill", "convert_value", (dtype, source))


class Selections(NamedTuple):
    rows: Kernel
    columns: Kernel
    bracket: Kernel
    sift: Kernel
    settle: Kernel


@functools.cache
def selections(dtype: Type) -> Selections:
    key, arguments = key_type(dtype), (dtype, int64, dtype, int64)  # values, indices, x, k
    kernels = Selections(
        Kernel("kth", "kth_of_rows", (*arguments, key, key, key)),
        Kernel("kth", "kth_of_columns", (*arguments, key)),
        Kernel("kth_long", "bracket", (int64, dtype, int64, key, key, key)),
        Kernel("kth_long", "sift", (int64, int64, key, dtype, key)),
        Kernel("kth_long", "settle", (*arguments, int64, int64, key, key, key)),
    )
    load(*kernels)
    return kernels
