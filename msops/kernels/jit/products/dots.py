"""Products as dot products, for vectors and for a few rows times a large transposed matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msops.kernels.jit import emit
from msops.kernels.jit.basics import lesser
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, choose, count_up, vector_of, where
from msops.kernels.jit.memory import Part, Pointer, Tile, leading_lanes, load, on_stack, store
from msops.kernels.jit.products.jobs import (
    chunk_at,
    either,
    fetch_lines,
    following,
    from_column,
    in_groups,
    in_strips,
    next_chunk,
    read_job,
    scratch_of,
    share_of,
    share_of_lines,
    vectors_of,
)
from msops.kernels.jit.products.packing import pack
from msops.kernels.jit.register_tile import Sums, add_products, multiply_add, repeat, store_all, zeros
from msops.kernels.jit.shuffles import shuffle
from msops.kernels.jit.staging import staged
from msops.kernels.products import DOT_COLUMNS, LONG_VECTORS, SHORT_VECTORS, VECTOR_TERMS, dot_rows, working_dtype
from msops.kernels.target import CACHE_LINE, register_width, target

_DOT_GROUP = 8  # cache lines of each factor, between prefetches
_VECTOR_SUMS = 4
_LONG_BYTES = 1024


def _lane_totals(vectors: Sequence[Lanes]) -> Sequence[Lanes]:
    """The total of each vector, side by side. Each round halves the lanes of a total, and merges pairs of vectors."""
    width = size = vectors[0].width
    while size > 1:
        size //= 2
        halves = [[lane for lane in range(2 * width) if lane // size % 2 == side] for side in (0, 1)]
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [shuffle(x, y, halves[0]) + shuffle(x, y, halves[1]) for x, y in pairs]
    return vectors


def _put(to: Pointer, total: Lanes, start: Lanes) -> None:
    to[0] = choose(start > 0, lambda: total + to[0], lambda: total)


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

    sums = in_groups(zeros(len(lefts), len(rights), dtype), depth - rest, step, width, group, fetch)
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
    share = share_of_lines(lines, rows, dot_rows(), fetches)

    def write_rows(first: Lanes, height: int, found: Sequence[Lanes]) -> None:
        size = min(found[0].width, DOT_COLUMNS)
        pieces = [shuffle(x, x, range(at, at + size)) for x in found for at in range(0, x.width, size)]
        places = [out.row(first + row) + column for row in range(height) for column in range(0, DOT_COLUMNS, size)]
        store_all([(to, None, piece) for to, piece in zip(places, pieces, strict=False)], start > 0)

    def write_each(first: Lanes, height: int, found: Sequence[Lanes]) -> None:
        def element(row: Lanes, column: Lanes) -> None:
            to, total = out.row(first + row) + column * out.step, totals[row * DOT_COLUMNS + column]
            _put(to, total, start)

        for number, lanes in enumerate(found):
            store(totals + number * lanes.width, lanes)
        count_up(0, count, 1, lambda column: count_up(0, height, 1, lambda row: element(row, column)))

    def strip(height: int, row: Lanes) -> None:
        def fetch(k: Lanes) -> None:
            at = upcoming.data + k
            fetch_lines(
                lines, row / height * share, share, lambda n: at + (n / _DOT_GROUP * b.step + n % _DOT_GROUP * line)
            )

        lefts = [a.row(row + i) for i in range(height)]
        found = _dot_products(lefts, rights, depth, fetch if height == dot_rows() else None)
        with builder.if_else((out.step.equals(1) & count.equals(DOT_COLUMNS)).value, likely=True) as (whole, each):
            with whole:
                write_rows(row, height, found)
            with each:
                write_each(row, height, found)

    in_strips(out, rows, dot_rows(), strip)


@staged
def _multiply_vector(to: Pointer, vector: Pointer, b: Tile, columns: Lanes, depth: Lanes, start: Lanes) -> Lanes:
    """The dot products of one row with most of the columns. Returns how many it has done."""

    groups = columns / VECTOR_TERMS
    # Columns that are far apart give streams that run on from one group to the next, which the CPU follows better.
    are_apart = depth * b.data.dtype.itemsize >= _LONG_BYTES
    spacing, move = where(are_apart, groups, 1), where(are_apart, 1, VECTOR_TERMS)

    def group(number: Lanes) -> None:
        columns = [number * move + i * spacing for i in range(VECTOR_TERMS)]
        found = _dot_products([vector], [b.data + column * b.step for column in columns], depth, None)
        size = min(found[0].width, VECTOR_TERMS)
        with emit.builder().if_else(are_apart.value) as (apart, together):
            with apart:
                for i, column in enumerate(columns):
                    _put(to + column, found[i // size][i % size], start)
            with together:
                for column, lanes in zip(columns[::size], found, strict=True):
                    store_all([(to + column, None, shuffle(lanes, lanes, range(size)))], start > 0)

    count_up(0, groups, 1, group)
    return groups * VECTOR_TERMS


@staged
def _multiply_vectors(to: Pointer, a: Tile, b: Pointer, depth: Lanes, start: Lanes) -> None:
    """`a` has any step. Several sums hide the latency of a multiply-add."""
    dtype = to.dtype
    width = register_width(dtype)
    zero, whole, most = zeros(1, 1, dtype)[0][0], depth & -width, depth & (-width * _VECTOR_SUMS)

    def forward(k: Lanes) -> Lanes:
        return load(a.data + k, width)

    def backward(k: Lanes) -> Lanes:
        x = forward(1 - width - k)
        return shuffle(x, x, range(width)[::-1])

    def stepped(k: Lanes) -> Lanes:
        return vector_of([a.data[(k + i) * a.step] for i in range(width)])

    def total(read: Callable[[Lanes], Lanes], count: int = _VECTOR_SUMS) -> Lanes:
        def add(k: Lanes, so_far: Lanes) -> Lanes:
            return multiply_add(cast(read(k), dtype), cast(load(b + k, width), dtype), so_far)

        def add_to_each(k: Lanes, *sums: Lanes) -> list[Lanes]:
            return [add(k + i * width, so_far) for i, so_far in enumerate(sums)]

        first, *others = count_up(0, most, width * count, add_to_each, *[zero] * count)
        return count_up(most, whole, width, add_to_each, sum(others, first))[0]

    def add_one(k: Lanes, so_far: Lanes) -> list[Lanes]:
        return [multiply_add(cast(a.data[k * a.step], dtype), cast(b[k], dtype), so_far)]

    def indirect() -> Lanes:
        return choose(a.step.equals(-1), lambda: total(backward), lambda: total(stepped, 1))

    lanes = choose(a.step.equals(1), lambda: total(forward), indirect)
    _put(to, count_up(whole, depth, 1, add_one, _lane_totals([lanes])[0][0])[0], start)


@staged
def _multiply_short_vectors(job: Tile, out: Tile, a: Tile, b: Tile, count: Lanes, depth: Lanes) -> None:
    """Several pairs at a time, which share the work of adding up their lanes. Past the last pair, it is done again."""
    told, dtype = read_job(job), out.data.dtype
    width = register_width(dtype)

    def group(first: Lanes) -> None:
        pairs = [lesser(first + i, count - 1) for i in range(VECTOR_TERMS)]

        def add(k: Lanes, *sums: Lanes) -> list[Lanes]:
            def factor(start: Pointer) -> Lanes:
                return cast(load(start + k, width, depth - k), dtype)

            factors = [(factor(a.data + pair * told.next_a), factor(b.data + pair * told.next_b)) for pair in pairs]
            return [multiply_add(x, y, total) for (x, y), total in zip(factors, sums, strict=True)]

        found = _lane_totals(count_up(0, depth, width, add, *zeros(1, VECTOR_TERMS, dtype)[0]))
        for i, pair in enumerate(pairs):
            out.data[pair * told.next_out] = found[i // width][i % width]

    count_up(0, count, VECTOR_TERMS, group)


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
    count, depth, packs_a, _, fetches = share_of(job, matrix, term)
    a_copy, panel = scratch_of(job, a_copy, panel)
    number = start = 0
    if vectors_of(job) == SHORT_VECTORS:
        _multiply_short_vectors(job, out, a, b, count, depth)
        number = count
    while number < count:
        to, left, right, terms = chunk_at(job, out, a, b, number, start, depth)
        if vectors_of(job) == LONG_VECTORS:
            _multiply_vectors(to.data, left, right.data, terms, start)
        else:
            packs = _is_awkward(left) if packs_a != 0 else 0
            if packs != 0:
                pack(a_copy, left, rows, terms, 0)
            factor = either(packs, a_copy, left)
            done = _multiply_vector(to.data, factor.data, right, columns, terms, start) if rows == to.step == 1 else 0
            for column in range(done, columns, DOT_COLUMNS):
                part, result = from_column(right, column), from_column(to, column)
                upcoming = following(job, right, column + DOT_COLUMNS, columns, start, depth)
                _multiply_columns(result, factor, part, rows, columns - column, terms, start, upcoming, fetches)
        number, start = next_chunk(job, number, start, depth)
