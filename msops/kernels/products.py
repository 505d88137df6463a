"""The shapes of the register tiles, and the kernels for matrix products, named without importing Numba."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from msops.dtype import Type, bits_of, float16, float32, int8, int32, int64
from msops.kernels.catalog import copies
from msops.kernels.loader import Kernel, load
from msops.kernels.target import target

DOT_COLUMNS = 4
VECTOR_TERMS = 8  # how many runs of a matrix its product with a vector reads side by side
LONG_VECTORS, SHORT_VECTORS = 1, 2
_MOST_ROWS = 8  # each needs an address, and x86 has only 16 registers for those


def working_dtype(dtype: Type) -> Type:
    """The dtype in which products add up. Narrow integers wrap to the same result whether they widen or not."""
    return float32 if dtype is float16 else int32 if dtype.itemsize < 4 else dtype


def _has_32_registers() -> bool:
    return target().avx512 or target().is_arm


def tile_vectors() -> int:
    """How many registers wide the tile is at most."""
    return 4 if _has_32_registers() else 2


def tile_rows(vectors: int) -> int:
    """How many rows a tile of this width can have: three quarters of the registers hold its sums."""
    return min(_MOST_ROWS, 6 * tile_vectors() // vectors)


def dot_rows() -> int:
    """How many rows a tile of `DOT_COLUMNS` dot products can have."""
    return 6 if _has_32_registers() else 3 if target().fma else 2


class Job(NamedTuple):
    """What the kernels know beside their tiles, as a table of integers. Steps count elements."""

    #: A kernel goes over up to `batch` matrices, of `matrices` in all, that lie so far apart
    matrices: Any
    batch: Any
    next_out: Any
    next_a: Any
    next_b: Any
    #: Each sum has `terms`, of which a kernel adds up to `depth`, in chunks that start from zero
    terms: Any
    depth: Any
    chunk: Any
    a_step: Any
    b_step: Any
    #: Whether to copy a chunk of each factor to scratch memory first, and the length of a row there
    packs_a: Any
    packs_b: Any
    copy_row: Any
    panel_row: Any
    #: Whether `b` is large enough to be worth fetching ahead
    fetches: Any
    #: 0, or the kind of the factors if they are both vectors. A tile alone cannot tell, as it may be the last.
    vectors: Any


class Products(NamedTuple):
    multiply_by_tiles: Kernel
    multiply_by_dots: Kernel
    multiply_side_by_side: Kernel
    add_parts: Kernel


@functools.cache
def products(dtype: Type) -> Products:
    own = dtype if dtype.kind == "f" else bits_of(dtype)
    working = working_dtype(own)
    tiles = working, own, own, working, working, int8, int8, int64, working, working
    kernels = Products(
        Kernel("products.tiles", "multiply_by_tiles", tiles),
        Kernel("products.dots", "multiply_by_dots", tiles),
        Kernel("products.batches", "multiply_side_by_side", tiles[:3]),
        Kernel("products.batches", "add_parts", (working, working)),
    )
    load(*kernels)
    for moved in (own, working):  # other shapes may need them
        copies(moved)
    return kernels
