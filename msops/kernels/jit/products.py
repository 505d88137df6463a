"""Matrix products. A sum's order depends on the kernel and the `Job`, and never on where its tile lies."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence

from msops.dtype import int64, uint64
from msops.kernels.jit import emit
from msops.kernels.jit.basics import greater, lesser, row_of, tile_width
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, choose, constant, count_up, register_width, where
from msops.kernels.jit.memory import (
    CACHE_LINE,
    Part,
    Pointer,
    Tile,
    leading_lanes,
    load,
    on_stack,
    pointer_at,
    prefetch,
    store,
)
from msops.kernels.jit.packing import pack
from msops.kernels.jit.register_tile import Sums, add_products, multiply_add, repeat, store_sums, zeros
from msops.kernels.jit.shuffles import shuffle
from msops.kernels.jit.staging import staged
from msops.kernels.products import DOT_COLUMNS, VECTOR_TERMS, Job, dot_rows, tile_rows, tile_vectors, working_dtype
from msops.kernels.target import target

_MOST_LINES = 32  # to prefetch at once
_SMALL_BYTES = 4096
_DOT_GROUP = 8  # cache lines of each factor, between prefetches


def _read(job: Tile) -> Job:
    return Job(*[job.data[i] for i in range(len(Job._fields))])


@staged
def _share(job: Tile, matrix: Tile, term: Tile) -> tuple[Lanes, ...]:
    """The numbers of matrices and of terms in this tile, whose position two addresses give; and how to go about it."""
    told = _read(job)
    count = lesser(told.batch, told.matrices - matrix.data.address())
    depth = lesser(told.depth, told.terms - term.data.address())
    return count, depth, told.chunk, told.packs_a, told.packs_b, told.fetches


@staged
def _scratch(job: Tile, a_copy: Tile, panel: Tile) -> tuple[Tile, Tile]:
    told = _read(job)
    one = constant(1, int64)
    return Tile(a_copy.data, told.copy_row, one), Tile(panel.data, told.panel_row, one)


@staged
def _matrices(job: Tile, out: Tile, a: Tile, b: Tile, matrix: Lanes, term: Lanes) -> tuple[Tile, Tile, Tile]:
    """One result and its factors, from some term on."""
    told = _read(job)
    return (
        out._replace(data=out.data + matrix * told.next_out),
        Tile(a.data + (matrix * told.next_a + term * told.a_step), a.row_step, told.a_step),
        Tile(b.data + (matrix * told.next_b + term * told.b_step), told.b_step, b.step),
    )


@staged
def _fetch_matrices(job: Tile, out: Tile, a: Tile, b: Tile, matrix: Lanes) -> None:
    """Small matrices lie end to end, but the CPU cannot tell that from the order in which a tile reads them."""
    told = _read(job)
    for tile, apart in ((out, told.next_out), (a, told.next_a), (b, told.next_b)):
        size = tile.data.dtype.itemsize
        elements = where((apart * size).to(uint64) <= _SMALL_BYTES, apart, 0)
        count_up(
            matrix * apart, matrix * apart + elements, CACHE_LINE // size, lambda at, x=tile: prefetch(x.data + at)
        )


@staged
def _following(job: Tile, b: Tile, column: Lanes, columns: Lanes, start: Lanes, depth: Lanes) -> Tile:
    """Where `b`, which begins at the term `start`, is read after the columns before this one. The next tile follows."""
    told = _read(job)
    wraps = (column >= columns) & (start + told.chunk < depth)
    terms = where(wraps, told.chunk, where(column >= columns, -start, 0))
    return b._replace(data=b.row(terms) + where(wraps, 0, column) * b.step)


@staged
def _from_column(tile: Tile, column: Lanes) -> Tile:
    return tile._replace(data=tile.data + column * tile.step)


@staged
def _stream(tile: Tile, column: Lanes, is_due: Lanes) -> Tile:
    return Tile(tile.data + column, where(is_due, tile.row_step, 0), tile.step)


@staged
def _either(is_packed: Lanes, packed: Tile, original: Tile) -> Tile:
    """A factor of a narrower dtype is always packed."""
    dtype, condition = packed.data.dtype, is_packed.differs(0)
    if original.data.dtype is not dtype:
        return packed
    data = pointer_at(where(condition, packed.data.address(), original.data.address()), dtype)
    return Tile(data, where(condition, packed.row_step, original.row_step), where(condition, 1, original.step))


def _store_or_add(to: Pointer, total: Lanes, start: Lanes) -> None:
    store(to, choose(start > 0, lambda: total + load(to, total.width), lambda: total))


def _in_strips(out: Tile, rows: Lanes, tallest: int, strip: Callable[[int, Lanes], None]) -> None:
    """Cover the rows with `strip(height, first row)`. Integers get fewer heights, which compile sooner."""
    row = rows - rows
    for height in [tallest, *[h for h in ((4, 2, 1) if out.data.dtype.kind == "f" else (1,)) if h < tallest]]:
        stop = rows - (rows - row) % height
        count_up(row, stop, height, functools.partial(strip, height))
        row = stop


def _share_of_lines(lines: int, rows: Lanes, height: int, fetches: Lanes) -> Lanes:
    """How many of some cache lines each strip prefetches. Memory then works all the time, and never holds up a load."""
    return fetches * lesser((lines - 1) / greater(rows / height, 1) + 1, _MOST_LINES)


def _fetch(lines: int, first: Lanes, count: Lanes, address: Callable[[Lanes], Pointer]) -> None:
    count_up(first, lesser(first + count, lines), 1, lambda line: prefetch(address(line), 2))


@staged
def _panel_width(out: Tile) -> int:
    return tile_vectors() * tile_width(out)


@staged
def _is_read_whole(out: Tile, columns: Lanes) -> Lanes:
    """Whether the tile would read past the last of these columns. Only AVX-512 masks a load for nothing."""
    return columns % (1 if target().avx512 else tile_width(out))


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
    in_a_row, share = max(lines // group, 1), _share_of_lines(lines, rows, tile_rows(tile_vectors()), fetches)
    is_plain = upcoming.step.equals(1)
    near = where(is_plain, group, upcoming.step)
    far = where(is_plain, upcoming.row_step, upcoming.step * in_a_row)

    def tile(vectors: int, height: int, row: Lanes) -> None:
        last_lanes = columns - (vectors - 1) * width
        counts = [None] * (vectors - 1) + [last_lanes if target().avx512 else None]
        factors = [a.row(row + i) for i in range(height)]

        def step(k: Lanes, sums: Sums) -> Sums:
            terms, along = b.row(k), k * a.step
            loaded = [load(terms + number * width, width, count) for number, count in enumerate(counts)]
            return add_products(sums, lambda i: factors[i][along], loaded)

        def steps(k: Lanes, sums: Sums) -> Sums:
            for i in range(height):
                prefetch(a.row(row + (height + i)) + k * a.step, 2)
            if vectors == tile_vectors():
                at = upcoming.row(k)
                _fetch(lines, row / height * share, share, lambda n: at + (n / in_a_row * far + n % in_a_row * near))
            return repeat(sums, lesser(k + group, depth), step, start=k)

        for stream in streams if height == tile_rows(vectors) else ():
            with emit.builder().if_then(stream.row_step.differs(0).value):
                for i, column in itertools.product(
                    range(height), range(0, vectors * width, CACHE_LINE // dtype.itemsize)
                ):
                    prefetch(stream.row(row + i) + column, 2, stream is streams[0])
        sums = zeros(height, vectors, dtype)
        sums = repeat(sums, depth, steps, group) if height == tile_rows(vectors) else repeat(sums, depth, step)
        store_sums(out._replace(data=out.row(row)), sums, last_lanes, start > 0)

    for vectors in range(1, tile_vectors() + 1):
        with emit.builder().if_then(((columns + (width - 1)) / width).equals(vectors).value):
            _in_strips(out, rows, tile_rows(vectors), functools.partial(tile, vectors))


@staged
def _add_scaled_rows(to: Pointer, vector: Tile, b: Tile, columns: Lanes, start: Lanes) -> Lanes:
    """A few terms of a vector times `b`, in one sweep along its rows. Returns how many columns it has done."""
    dtype, width = to.dtype, register_width(to.dtype)
    factors = [cast(vector.data[i * vector.step], dtype) for i in range(VECTOR_TERMS)]

    def span(column: Lanes) -> None:
        total = constant(0, dtype, width)
        for i, factor in enumerate(factors):
            total = multiply_add(factor, cast(load(b.row(i) + column, width), dtype), total)
        _store_or_add(to + column, total, start)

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
    """Lanes run along the columns, and `out.step` is 1. A panel of `b` stays in the cache while all rows pass."""
    count, depth, chunk, packs_a, packs_b, fetches = _share(job, matrix, term)
    a_copy, panel = _scratch(job, a_copy, panel)
    for number in range(count):
        if count > 1:
            _fetch_matrices(job, out, a, b, number + 2)
        start = 0
        while start == 0 or start < depth:
            terms = lesser(chunk, depth - start)
            to, left, right = _matrices(job, out, a, b, number, start)
            if packs_a != 0:
                pack(a_copy, left, rows, terms, 0)
            column = 0
            if rows == 1 and terms == VECTOR_TERMS and packs_b == 0:
                column = _add_scaled_rows(to.data, left, right, columns, start)
            while column < columns:
                width, part = lesser(_panel_width(out), columns - column), _from_column(right, column)
                packs = packs_b | _is_read_whole(out, width)
                if packs != 0:
                    pack(panel, part, terms, width, fetches if column + start > 0 else 0)
                factors = _either(packs_a, a_copy, left), _either(packs, panel, part)
                upcoming = _following(job, right, column + width, columns, start, depth)
                result = _from_column(to, column)
                streams = (
                    _stream(to_write, column, start + terms >= depth),
                    _stream(to_read, column, start + terms >= depth),
                )
                _multiply_panel(result, factors[0], factors[1], rows, width, terms, start, upcoming, fetches, streams)
                column += width
            start += chunk


def _lane_totals(vectors: Sequence[Lanes]) -> Sequence[Lanes]:
    """The total of each vector, side by side. Each round halves the lanes of a total, and merges pairs of vectors."""
    width = size = vectors[0].width
    while size > 1:
        size //= 2
        halves = [[lane for lane in range(2 * width) if lane // size % 2 == side] for side in (0, 1)]
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [shuffle(x, y, halves[0]) + shuffle(x, y, halves[1]) for x, y in pairs]
    return vectors


def _dot_products(
    lefts: Sequence[Pointer], rights: Sequence[Pointer], depth: Lanes, fetch: Callable[[Lanes], None] | None
) -> Sequence[Lanes]:
    dtype = working_dtype(lefts[0].dtype)
    width = register_width(dtype)

    def step(k: Lanes, sums: Sums, part: Part | None = None) -> Sums:
        def read(factor: Pointer) -> Lanes:
            return cast(load(factor + k, width, part), dtype)

        if len(lefts) >= len(rights):
            return add_products(sums, lambda row: read(lefts[row]), [*map(read, rights)])
        held = [*map(read, lefts)]  # the fewer, to leave the registers to the sums
        columns = [
            [multiply_add(x, y, row[column]) for x, row in zip(held, sums, strict=True)]
            for column, y in enumerate(map(read, rights))
        ]
        return [list(row) for row in zip(*columns, strict=True)]

    rest, group = depth % width, _DOT_GROUP * CACHE_LINE // rights[0].dtype.itemsize

    def steps(k: Lanes, sums: Sums) -> Sums:
        fetch(k)
        return repeat(sums, lesser(k + group, depth - rest), step, width, k)

    sums = zeros(len(lefts), len(rights), dtype)
    sums = repeat(sums, depth - rest, steps, group) if fetch else repeat(sums, depth - rest, step, width)
    sums = repeat(sums, rest, lambda _, now: step(depth - rest, now, Part(rest, leading_lanes(rest, width))), width)
    return _lane_totals([total for row in sums for total in row])


@staged
def _multiply_columns(
    out: Tile, a: Tile, b: Tile, rows: Lanes, columns: Lanes, depth: Lanes, start: Lanes, upcoming: Tile, fetches: Lanes
) -> None:
    """Up to `DOT_COLUMNS` of the columns. The strips of rows share the work of prefetching the `upcoming` ones."""
    dtype, builder = out.data.dtype, emit.builder()
    totals = on_stack(dtype, dot_rows() * DOT_COLUMNS + register_width(dtype))
    count = lesser(columns, DOT_COLUMNS)
    rights = [b.data + lesser(i, count - 1) * b.step for i in range(DOT_COLUMNS)]

    lines, line = DOT_COLUMNS * _DOT_GROUP, CACHE_LINE // b.data.dtype.itemsize
    share = _share_of_lines(lines, rows, dot_rows(), fetches)

    def write_rows(first: Lanes, height: int, found: Sequence[Lanes]) -> None:
        size = min(found[0].width, DOT_COLUMNS)
        pieces = [shuffle(x, x, range(at, at + size)) for x in found for at in range(0, x.width, size)]
        places = [out.row(first + row) + column for row in range(height) for column in range(0, DOT_COLUMNS, size)]
        with builder.if_else((start > 0).value) as (later, fresh):
            with later:
                for to, piece in zip(places, pieces, strict=False):
                    store(to, piece + load(to, size))
            with fresh:
                for to, piece in zip(places, pieces, strict=False):
                    store(to, piece)

    def write_each(first: Lanes, height: int, found: Sequence[Lanes]) -> None:
        def element(row: Lanes, column: Lanes) -> None:
            to, total = out.row(first + row) + column * out.step, totals[row * DOT_COLUMNS + column]
            to[0] = choose(start > 0, lambda: total + to[0], lambda: total)

        for number, lanes in enumerate(found):
            store(totals + number * lanes.width, lanes)
        count_up(0, count, 1, lambda column: count_up(0, height, 1, lambda row: element(row, column)))

    def strip(height: int, row: Lanes) -> None:
        def fetch(k: Lanes) -> None:
            at = upcoming.data + k
            _fetch(lines, row / height * share, share, lambda n: at + (n / _DOT_GROUP * b.step + n % _DOT_GROUP * line))

        lefts = [a.row(row + i) for i in range(height)]
        found = _dot_products(lefts, rights, depth, fetch if height == dot_rows() else None)
        with builder.if_else((out.step.equals(1) & count.equals(DOT_COLUMNS)).value, likely=True) as (whole, each):
            with whole:
                write_rows(row, height, found)
            with each:
                write_each(row, height, found)

    _in_strips(out, rows, dot_rows(), strip)


@staged
def _multiply_vector(to: Pointer, vector: Pointer, b: Tile, columns: Lanes, depth: Lanes, start: Lanes) -> Lanes:
    """The dot products of one row with most of the columns. Returns how many it has done."""

    def group(column: Lanes) -> None:
        found = _dot_products([vector], [b.data + (column + i) * b.step for i in range(VECTOR_TERMS)], depth, None)
        size = min(found[0].width, VECTOR_TERMS)
        for at, lanes in zip(range(0, VECTOR_TERMS, size), found, strict=True):
            total, place = shuffle(lanes, lanes, range(size)), to + (column + at)
            _store_or_add(place, total, start)

    count_up(0, columns - columns % VECTOR_TERMS, VECTOR_TERMS, group)
    return columns - columns % VECTOR_TERMS


@staged
def _multiply_vectors(to: Pointer, a: Pointer, b: Pointer, depth: Lanes, start: Lanes) -> None:
    total = _dot_products([a], [b], depth, None)[0][0]
    to[0] = choose(start > 0, lambda: total + to[0], lambda: total)


@staged
def _is_awkward(a: Tile) -> Lanes:
    """Not 0 unless its rows are contiguous, of the working dtype, and aligned, so that no load crosses a line."""
    itemsize = a.data.dtype.itemsize
    return (a.data.address() | a.row_step * itemsize) % target().register_bytes | (a.step - 1) | int(itemsize < 4)


def multiply_by_dots(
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
    """Lanes run along the terms, where `b` is contiguous. It is read in place, once, while `a` stays in the cache."""
    count, depth, chunk, packs_a, _, fetches = _share(job, matrix, term)
    a_copy, panel = _scratch(job, a_copy, panel)
    for number in range(count):
        start = 0
        while start == 0 or start < depth:
            terms = lesser(chunk, depth - start)
            to, left, right = _matrices(job, out, a, b, number, start)
            if rows == columns == left.step == 1:
                _multiply_vectors(to.data, left.data, right.data, terms, start)
                start += chunk
                continue
            packs = _is_awkward(left) if packs_a != 0 else 0
            if packs != 0:
                pack(a_copy, left, rows, terms, 0)
            factor = _either(packs, a_copy, left)
            done = _multiply_vector(to.data, factor.data, right, columns, terms, start) if rows == to.step == 1 else 0
            for column in range(done, columns, DOT_COLUMNS):
                part = _from_column(right, column)
                upcoming = _following(job, right, column + DOT_COLUMNS, columns, start, depth)
                result = _from_column(to, column)
                _multiply_columns(result, factor, part, rows, columns - column, terms, start, upcoming, fetches)
            start += chunk


@staged
def _multiply_lanes(
    to: Pointer, a: Pointer, b: Pointer, columns: Lanes, depth: Lanes, steps: tuple[Lanes, Lanes]
) -> None:
    dtype, width = to.dtype, 2 * register_width(to.dtype)

    def span(column: Lanes, count: Part | None = None) -> None:
        def step(k: Lanes, total: Lanes) -> list[Lanes]:
            x, y = (
                cast(load(own + (k * apart + column), width, count), dtype)
                for own, apart in zip((a, b), steps, strict=True)
            )
            return [multiply_add(x, y, total)]

        store(to + column, count_up(0, depth, 1, step, constant(0, dtype, width))[0], count)

    rest = columns % width
    count_up(0, columns - rest, width, span)
    count_up(columns - rest, columns, width, lambda column: span(column, Part(rest, leading_lanes(rest, width))))


def multiply_side_by_side(
    rows: int, columns: int, out: Tile, a: Tile, b: Tile, depth: int, a_step: int, b_step: int
) -> None:
    """For many small matrices. Lanes run along the batch, and a row is one element of each result."""
    for row in range(rows):
        _multiply_lanes(row_of(out, row), row_of(a, row), row_of(b, row), columns, depth, (a_step, b_step))


@staged
def _add_row(to: Pointer, parts: Tile, row: Lanes, columns: Lanes, count: Lanes, apart: Lanes) -> None:
    width = register_width(to.dtype)

    def vector(column: Lanes) -> None:
        first, lanes = parts.row(row) + column, columns - column
        (total,) = count_up(
            0, count, 1, lambda i, now: [now + load(first + i * apart, width, lanes)], constant(0, to.dtype, width)
        )
        store(to + column, total, lanes)

    count_up(0, columns, width, vector)


def add_parts(rows: int, columns: int, out: Tile, parts: Tile, count: int, apart: int) -> None:
    """Add up the results of a product whose sums were shared out. Both steps are 1."""
    for row in range(rows):
        _add_row(row_of(out, row), parts, row, columns, count, apart)
