"""The size of a tile of a product. It depends on the number of threads, and changes no result."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Mapping

from msops.compiler.loop import threads_for
from msops.compiler.tasks.products.matrices import (
    FEWEST_ROWS,
    Choice,
    Matrices,
)
from msops.compiler.tasks.products.methods import (
    ROWS_PER_PACK,
    Method,
    evenly,
    lanes_of,
    rounded_up,
)
from msops.dtype import Type
from msops.graph.types import Shape
from msops.kernels.products import tile_vectors, working_dtype

_TILE_BYTES = 384 << 10  # of the result
_SMALL_TILE_BYTES = 32 << 10  # which small matrices share
_WHOLE_TILES = 24  # rows, for every height of the register tile
_TILES_PER_THREAD = 4
_MOST_MATRICES = 480  # matrices
_PACKING = 12  # rows or columns
_BROKEN_ROW = 300  # columns: the wait for memory at the start of each piece of a row
_UNEVEN = 1.15  # so much more than its share must no thread get for the sake of fusion
_STARTING = 4e4  # multiply-adds, for each tile


def choose_blocks(
    matrices: Matrices, choice: Choice, depth: int, dtype: Type, fixed: Mapping[int, int], is_stored: bool
) -> list[int] | None:
    """See `Producer.blocks`. The matrices are the way round in which the method takes them."""
    itemsize, panel = working_dtype(dtype).itemsize, tile_vectors() * lanes_of(dtype)
    all_rows, all_columns = (factor.size for factor in matrices.factors())
    count, threads = math.prod([matrices.sizes[axis] for axis in matrices.batch()]), threads_for(choice.nanoseconds / 2)
    given = [None if axis is None else fixed.get(axis) for axis in (matrices.rows, matrices.columns)]
    rows, columns = _plane(
        choice.method, (all_rows, depth, all_columns), dtype, count, threads, *given, is_stored and not fixed
    )
    shares_b = depth * all_columns * itemsize > 2 * _SMALL_TILE_BYTES and count < threads
    tiles = count * -(-all_rows // rows) * -(-all_columns // columns)
    busiest = -(-tiles // threads) * rows * columns
    if fixed and (
        rows < min(all_rows, FEWEST_ROWS if shares_b else _WHOLE_TILES)
        or columns < min(all_columns, panel)
        or rows * columns * itemsize > 4 * _TILE_BYTES
        or tiles < threads
        or (shares_b and busiest * threads > _UNEVEN * count * all_rows * all_columns)
    ):
        return None
    blocks = [columns if axis == matrices.columns else rows for axis in range(len(matrices.sizes))]
    room = _SMALL_TILE_BYTES // (itemsize * rows * columns)
    room = min(room, count // (threads * _TILES_PER_THREAD)) if threads > 1 else room
    for axis in reversed(matrices.batch()):
        blocks[axis] = fixed.get(axis) or evenly(matrices.sizes[axis], max(room, 1))
        room //= blocks[axis]
    return blocks


@functools.lru_cache(maxsize=1024)
def _plane(
    method: Method,
    sizes: Shape,
    dtype: Type,
    count: int,
    threads: int,
    rows: int | None,
    columns: int | None,
    is_direct: bool,
) -> tuple[int, int]:
    """Many rows, since each tile packs its panels anew; and enough tiles for the threads to end together.

    `rows` or `columns` may be given already. A tile that `is_direct` takes no scratch memory.
    """
    all_rows, depth, all_columns = sizes
    itemsize, panel = working_dtype(dtype).itemsize, tile_vectors() * lanes_of(dtype)
    rereads_b, unit = method.packs_b or method.dots, 16 if method.dots else panel
    # With short sums the time goes into writing the result, which is quickest in long rows.
    most = ROWS_PER_PACK if rereads_b else min(ROWS_PER_PACK, 2 * _WHOLE_TILES + 4 * depth)
    elements = (_TILE_BYTES if depth > panel or method.packs_b else 2 * _SMALL_TILE_BYTES) // itemsize
    if method.packs_a and not method.dots:  # anew for each tile, so that wants many columns too
        elements *= 4 if is_direct else 1
        most = min(most, math.isqrt(elements))
    if columns:
        most = max(min(most, elements // columns), 1)
    elif all_columns <= panel and not (method.packs_a or rereads_b):
        most = max(most, _SMALL_TILE_BYTES // (itemsize * all_columns))
    height = rows or min(evenly(all_rows, most, _WHOLE_TILES if most > _WHOLE_TILES else 1), all_rows)
    width = columns or min(evenly(all_columns, max(elements // height, unit), unit), all_columns)
    if threads == 1 or count >= 4 * threads * _TILES_PER_THREAD:
        return height, width

    def time(tile: tuple[int, int]) -> float:
        """Of the busiest thread, in multiply-adds for each term. Packing takes as long as a few more rows would."""
        broken_rows = _BROKEN_ROW * (depth > panel and method.streams_b())
        each = (tile[0] + _PACKING * rereads_b) * (tile[1] + _PACKING * method.packs_a + broken_rows)
        tiles = count * -(-all_rows // tile[0]) * -(-all_columns // tile[1])
        return (each + _STARTING / (depth + 8)) * (-(-tiles // threads) + 0.25)

    heights = [rows] if rows else _finer(all_rows, height, _WHOLE_TILES // 4, threads)
    return min(
        itertools.product(heights, [columns] if columns else _finer(all_columns, width, unit, threads)), key=time
    )


def side_by_side_blocks(matrices: Matrices, depth: int, dtype: Type, fixed: Mapping[int, int]) -> list[int]:
    rows, columns = (factor.size for factor in matrices.factors())
    room = _SMALL_TILE_BYTES // (working_dtype(dtype).itemsize * ((rows + columns) * depth + rows * columns))
    batch, longest = matrices.batch(), matrices.longest_batch()
    count = min(max(room - room % 32, 32), _MOST_MATRICES)
    sizes = [count if axis == longest else 1 if axis in batch else size for axis, size in enumerate(matrices.sizes)]
    return [fixed.get(axis, size) for axis, size in enumerate(map(min, sizes, matrices.sizes))]


def _finer(total: int, block: int, unit: int, threads: int) -> set[int]:
    """A block, and a few smaller ones that might be shared out more evenly."""
    count = -(-total // block)
    counts = rounded_up(count, threads), 2 * rounded_up(count, threads), threads * _TILES_PER_THREAD, 2 * count
    return {block, *[min(rounded_up(-(-total // each), unit), block) for each in counts]}
