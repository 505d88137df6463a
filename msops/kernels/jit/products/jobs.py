"""What the kernels for products share: finding their way through a `Job`, and prefetching."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from msops.dtype import int64, uint64
from msops.kernels.jit.basics import greater, lesser
from msops.kernels.jit.lanes import Lanes, constant, count_up, where
from msops.kernels.jit.memory import Pointer, Tile, pointer_at, prefetch
from msops.kernels.jit.register_tile import Sums, repeat
from msops.kernels.jit.staging import staged
from msops.kernels.products import Job
from msops.kernels.target import CACHE_LINE

_MOST_LINES = 32  # to prefetch at once
_SMALL_BYTES = 4096


def read_job(job: Tile) -> Job:
    return Job(*[job.data[i] for i in range(len(Job._fields))])


@staged
def share_of(job: Tile, matrix: Tile, term: Tile) -> tuple[Lanes, ...]:
    """The numbers of matrices and of terms in this tile, whose position two addresses give; and how to go about it."""
    told = read_job(job)
    count = lesser(told.batch, told.matrices - matrix.data.address())
    depth = lesser(told.depth, told.terms - term.data.address())
    return count, depth, told.packs_a, told.packs_b, told.fetches


@staged
def vectors_of(job: Tile) -> Any:
    return read_job(job).vectors


@staged
def scratch_of(job: Tile, a_copy: Tile, panel: Tile) -> tuple[Tile, Tile]:
    told = read_job(job)
    one = constant(1, int64)
    return Tile(a_copy.data, told.copy_row, one), Tile(panel.data, told.panel_row, one)


@staged
def chunk_at(job: Tile, out: Tile, a: Tile, b: Tile, matrix: Lanes, term: Lanes, depth: Lanes) -> tuple[Any, ...]:
    """One result, its factors from some term on, and the number of terms in that chunk."""
    told = read_job(job)
    return (
        out._replace(data=out.data + matrix * told.next_out),
        Tile(a.data + (matrix * told.next_a + term * told.a_step), a.row_step, told.a_step),
        Tile(b.data + (matrix * told.next_b + term * told.b_step), told.b_step, b.step),
        lesser(told.chunk, depth - term),
    )


@staged
def next_chunk(job: Tile, matrix: Lanes, term: Lanes, depth: Lanes) -> tuple[Lanes, Lanes]:
    """The matrix and the first term of the chunk after this one. A sum without terms has one chunk too."""
    term += read_job(job).chunk
    return where(term < depth, matrix, matrix + 1), where(term < depth, term, 0)


@staged
def following(job: Tile, b: Tile, column: Lanes, columns: Lanes, start: Lanes, depth: Lanes) -> Tile:
    """Where `b`, which begins at the term `start`, is read after the columns before this one. The next tile follows."""
    told = read_job(job)
    wraps = (column >= columns) & (start + told.chunk < depth)
    terms = where(wraps, told.chunk, where(column >= columns, -start, 0))
    return b._replace(data=b.row(terms) + where(wraps, 0, column) * b.step)


@staged
def from_column(tile: Tile, column: Lanes) -> Tile:
    return tile._replace(data=tile.data + column * tile.step)


@staged
def either(is_packed: Lanes, packed: Tile, original: Tile) -> Tile:
    """A factor of a narrower dtype is always packed."""
    dtype, condition = packed.data.dtype, is_packed.differs(0)
    if original.data.dtype is not dtype:
        return packed
    data = pointer_at(where(condition, packed.data.address(), original.data.address()), dtype)
    return Tile(data, where(condition, packed.row_step, original.row_step), where(condition, 1, original.step))


def in_groups(
    sums: Sums,
    stop: Lanes,
    body: Callable[[Lanes, Sums], Sums],
    step: int,
    group: int,
    fetch: Callable[[Lanes], None] | None,
) -> Sums:
    """`repeat`, with `fetch` before each group of terms, which leaves the inner loop nothing to do but multiply."""
    if fetch is None:
        return repeat(sums, stop, body, step)

    def steps(k: Lanes, now: Sums) -> Sums:
        fetch(k)
        return repeat(now, lesser(k + group, stop), body, step, k)

    return repeat(sums, stop, steps, group)


def in_strips(out: Tile, rows: Lanes, tallest: int, strip: Callable[[int, Lanes], None]) -> None:
    """Cover the rows with `strip(height, first row)`. Integers get fewer heights, which compile sooner."""
    row = rows - rows
    for height in [tallest, *[h for h in ((4, 2, 1) if out.data.dtype.kind == "f" else (1,)) if h < tallest]]:
        stop = rows - (rows - row) % height
        count_up(row, stop, height, functools.partial(strip, height))
        row = stop


def share_of_lines(lines: int, rows: Lanes, height: int, fetches: Lanes) -> Lanes:
    """How many of some cache lines each strip prefetches. Memory then works all the time, and never holds up a load."""
    return fetches * lesser((lines - 1) / greater(rows / height, 1) + 1, _MOST_LINES)


def fetch_lines(lines: int, first: Lanes, count: Lanes, address: Callable[[Lanes], Pointer]) -> None:
    count_up(first, lesser(first + count, lines), 1, lambda line: prefetch(address(line), 2))


@staged
def fetch_matrices(job: Tile, out: Tile, a: Tile, b: Tile, matrix: Lanes) -> None:
    """Small matrices lie end to end, but the CPU cannot tell that from the order in which a tile reads them."""
    told = read_job(job)
    for tile, apart in ((out, told.next_out), (a, told.next_a), (b, told.next_b)):
        size = tile.data.dtype.itemsize
        elements = where((apart * size).to(uint64) <= _SMALL_BYTES, apart, 0)
        count_up(
            matrix * apart, matrix * apart + elements, CACHE_LINE // size, lambda at, x=tile: prefetch(x.data + at)
        )
