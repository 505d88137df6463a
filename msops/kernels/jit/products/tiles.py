"""Products on the register tile, for all but the thinnest matrices."""

from __future__ import annotations

import functools
import itertools

from msops.kernels.jit import emit
from msops.kernels.jit.basics import lesser, tile_width
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, constant, count_up, where
from msops.kernels.jit.memory import Pointer, Tile, load, prefetch
from msops.kernels.jit.products.jobs import (
    chunk_at,
    either,
    fetch_lines,
    fetch_matrices,
    following,
    from_column,
    in_groups,
    in_strips,
    next_chunk,
    scratch_of,
    share_of,
    share_of_lines,
)
from msops.kernels.jit.products.packing import pack
from msops.kernels.jit.register_tile import Sums, add_products, multiply_add, store_all, store_sums, zeros
from msops.kernels.jit.staging import staged
from msops.kernels.products import VECTOR_TERMS, tile_rows, tile_vectors
from msops.kernels.target import CACHE_LINE, register_width, target


@staged
def _stream(tile: Tile, column: Lanes, is_due: Lanes) -> Tile:
    return Tile(tile.data + column, where(is_due, tile.row_step, 0), tile.step)


@staged
def _panel_width(out: Tile, columns: Lanes) -> Lanes:
    """Of the first panel of so many columns. A last one of a single vector would wait for its loads."""
    vector = tile_width(out)
    whole = tile_vectors() * vector
    gives_way = (columns > whole) & (columns <= whole + vector) & (tile_vectors() > 2)
    return where(gives_way, whole - vector, lesser(columns, whole))


@staged
def _needs_copy(b: Tile, columns: Lanes) -> Lanes:
    """Not 0 if it must be widened, or the tile would read past these columns. Only AVX-512 masks loads for nothing."""
    return columns % (1 if target().avx512 else tile_width(b)) | int(b.data.dtype.itemsize < 4)


@staged
def _multiply_panel(
    out: Tile,
    a: Tile,
    b: Tile,
    rows: Lanes,
    columns: Lanes,
    depth: Lanes,
    start: Lanes,
    upcoming: Tile,
    fetches: Lanes,
    streams: tuple[Tile, Tile],
) -> None:
    """The tallest strips prefetch the next rows of `a`, and between them the `upcoming` panel."""
    dtype = out.data.dtype
    width, group = register_width(dtype), CACHE_LINE // upcoming.data.dtype.itemsize
    lines = tile_vectors() * width  # of a panel, for a group of terms
    in_a_row, share = max(lines // group, 1), share_of_lines(lines, rows, tile_rows(tile_vectors()), fetches)
    is_plain = upcoming.step.equals(1)
    near = where(is_plain, group, upcoming.step)
    far = where(is_plain, upcoming.row_step, upcoming.step * in_a_row)

    def tile(vectors: int, height: int, row: Lanes) -> None:
        last_lanes, is_tallest = columns - (vectors - 1) * width, height == tile_rows(vectors)
        counts = [None] * (vectors - 1) + [last_lanes if target().avx512 else None]
        factors = [a.row(row + i) for i in range(height)]

        def step(k: Lanes, sums: Sums) -> Sums:
            terms, along = b.row(k), k * a.step
            loaded = [load(terms + number * width, width, count) for number, count in enumerate(counts)]
            return add_products(sums, lambda i: factors[i][along], loaded)

        def fetch(k: Lanes) -> None:
            for i in range(height):
                prefetch(a.row(row + (height + i)) + k * a.step, 2)
            if vectors >= min(3, tile_vectors()):
                at = upcoming.row(k)
                fetch_lines(
                    lines, row / height * share, share, lambda n: at + (n / in_a_row * far + n % in_a_row * near)
                )

        for stream in streams if is_tallest else ():
            with emit.builder().if_then(stream.row_step.differs(0).value):
                for i, column in itertools.product(
                    range(height), range(0, vectors * width, CACHE_LINE // dtype.itemsize)
                ):
                    prefetch(stream.row(row + i) + column, 2, stream is streams[0])
        sums = in_groups(zeros(height, vectors, dtype), depth, step, 1, group, fetch if is_tallest else None)
        store_sums(out._replace(data=out.row(row)), sums, last_lanes, start > 0)

    for vectors in range(1, tile_vectors() + 1):
        with emit.builder().if_then(((columns + (width - 1)) / width).equals(vectors).value):
            in_strips(out, rows, tile_rows(vectors), functools.partial(tile, vectors))


@staged
def _add_scaled_rows(to: Pointer, vector: Tile, b: Tile, columns: Lanes, start: Lanes) -> Lanes:
    """A few terms of a vector times `b`, in one sweep along its rows. Returns how many columns it has done."""
    dtype, width = to.dtype, register_width(to.dtype)
    factors = [cast(vector.data[i * vector.step], dtype) for i in range(VECTOR_TERMS)]

    def span(column: Lanes) -> None:
        total = constant(0, dtype, width)
        for i, factor in enumerate(factors):
            total = multiply_add(factor, cast(load(b.row(i) + column, width), dtype), total)
        store_all([(to + column, None, total)], start > 0)

    count_up(0, columns - columns % width, width, span)
    return columns - columns % width


def multiply_by_tiles(
    rows: int,
    columns: int,
    out: Tile,
    a: Tile,
    b: Tile,
    a_copy: Tile,
    panel: Tile,
    matrix: Tile,
    term: Tile,
    job: Tile,
    to_write: Tile,
    to_read: Tile,
) -> None:
    """Lanes run along the columns, and `out.step` is 1. A panel of `b` stays in the cache while all rows pass.

    The addresses of `matrix` and `term` say where the tile starts. `to_write` and `to_read` are only prefetched.
    """
    count, depth, packs_a, packs_b, fetches = share_of(job, matrix, term)
    a_copy, panel = scratch_of(job, a_copy, panel)
    number = start = 0
    while number < count:
        if count > 1 and start == 0:
            fetch_matrices(job, out, a, b, number + 2)
        to, left, right, terms = chunk_at(job, out, a, b, number, start, depth)
        if packs_a != 0:
            pack(a_copy, left, rows, terms, 0)
        column, is_last = 0, start + terms >= depth
        if rows == 1 and terms == VECTOR_TERMS and packs_b == 0:
            column = _add_scaled_rows(to.data, left, right, columns, start)
        while column < columns:
            width, part = _panel_width(out, columns - column), from_column(right, column)
            packs = packs_b | _needs_copy(b, width)
            if packs != 0:
                pack(panel, part, terms, width, fetches if column + start > 0 else 0)
            factors = either(packs_a, a_copy, left), either(packs, panel, part)
            upcoming, result = following(job, right, column + width, columns, start, depth), from_column(to, column)
            streams = _stream(to_write, column, is_last), _stream(to_read, column, is_last)
            _multiply_panel(result, factors[0], factors[1], rows, width, terms, start, upcoming, fetches, streams)
            column += width
        number, start = next_chunk(job, number, start, depth)
