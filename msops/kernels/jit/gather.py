"""Reading along an axis by index. `size` and `stride` describe that axis of `x`, whose tile starts at its index 0."""

from __future__ import annotations

from msops.dtype import int64
from msops.kernels.catalog import GATHER_WIDTH
from msops.kernels.jit import emit
from msops.kernels.jit.basics import address_of, advance, from_start, lesser, outside, prefetch, row_of, tile_width
from msops.kernels.jit.lanes import Lanes, any_true, choose, vector_of
from msops.kernels.jit.memory import Pointer, Tile, load, store, store_or_stream
from msops.kernels.jit.shuffles import load_stepped
from msops.kernels.jit.staging import staged
from msops.kernels.target import CACHE_LINE, register_width

_OFFSETS_WIDTH = 8


@staged
def is_refused(index: Lanes, least: Lanes, size: Lanes) -> Lanes:
    return (index.to(int64) < least) | (index.to(int64) >= size)


def check_indices(rows: int, columns: int, index: Tile, least: int, size: int) -> int:
    for row in range(rows):
        picks = row_of(index, row)
        for i in range(columns):
            if is_refused(picks[i * index.step], least, size):
                return address_of(picks, i * index.step)
    return 0


@staged
def _spaced(source: Pointer, step: Lanes) -> Lanes:
    def one_by_one() -> Lanes:
        return vector_of([source[step * lane] for lane in range(_OFFSETS_WIDTH)])

    return choose(step.equals(1), lambda: load(source, _OFFSETS_WIDTH), one_by_one)


@staged
def _any_refused(picks: Lanes, least: Lanes, size: Lanes) -> Lanes:
    return any_true(is_refused(picks, least, size))


@staged
def _store_offsets(to: Pointer, earlier: Lanes, picks: Lanes, size: Lanes, step: Lanes) -> None:
    store(to, earlier + from_start(picks, size) * step)


def add_offsets(rows: int, columns: int, out: Tile, before: Tile, index: Tile, least: int, size: int, step: int) -> int:
    for row in range(rows):
        to, earlier, picks, i = row_of(out, row), row_of(before, row), row_of(index, row), 0
        while out.step == 1 and i + _OFFSETS_WIDTH <= columns:
            some = _spaced(advance(picks, i * index.step), index.step)
            if _any_refused(some, least, size):
                break
            _store_offsets(advance(to, i), _spaced(advance(earlier, i * before.step), before.step), some, size, step)
            i += _OFFSETS_WIDTH
        while i < columns:  # the last few, or those up to the bad index
            if is_refused(picks[i * index.step], least, size):
                return address_of(picks, i * index.step)
            to[i * out.step] = earlier[i * before.step] + from_start(picks[i * index.step], size) * step
            i += 1
    return 0


@staged
def _positions(picks: Pointer, i: Lanes, size: Lanes) -> tuple[Lanes, Lanes]:
    """The next indices, and whether any of them is out of range."""
    positions = from_start(load(picks + i, GATHER_WIDTH), size)
    return positions, any_true(outside(positions, size))


@staged
def _move(to: Pointer, source: Pointer, places: Pointer, positions: Lanes, stride: Lanes, stream: Lanes) -> None:
    """Scalar loads are no slower than the gather instruction, and exist for every CPU and element size."""
    offsets = positions * stride + load(places, GATHER_WIDTH)
    store_or_stream(to, vector_of([source[offsets[lane]] for lane in range(GATHER_WIDTH)]), stream)


@staged
def all_inside(picks: Pointer, size: Lanes) -> Lanes:
    """Whether the next indices are all in range as they are, so that they can be loaded one by one where needed."""
    inside = ~any_true(outside(load(picks, GATHER_WIDTH).to(int64), size))
    emit.barrier()  # or LLVM takes them out of the vector, which is slower
    return inside


@staged
def _move_plainly(to: Pointer, source: Pointer, picks: Pointer, step: int, stride: Lanes, stream: Lanes) -> None:
    elements = [source[picks[lane].to(int64) * stride + lane * step] for lane in range(GATHER_WIDTH)]
    store_or_stream(to, vector_of(elements), stream)


@staged
def look_ahead(pointer: Pointer, i: Lanes) -> None:
    for line in range(0, GATHER_WIDTH, CACHE_LINE // pointer.dtype.itemsize):
        prefetch(pointer + i + line)


@staged
def look_along(row: Pointer, i: Lanes, step: Lanes) -> None:
    """Fetch what `load_stepped` would read."""
    prefetch(row + i * step)
    with emit.builder().if_then((step > 1).value):
        prefetch(row + i * step + register_width(row.dtype))


@staged
def _fetch(start: Pointer, pace: Lanes, out: Tile) -> Pointer:
    """Enough hints for two elements to each one read. A loop over the lines would cost a tenth of the time."""
    hints = max(2 * GATHER_WIDTH * out.data.dtype.itemsize // CACHE_LINE, 1)
    for hint in range(hints):
        prefetch(start + pace * hint / hints)
    return start + pace


def gather(
    rows: int,
    columns: int,
    out: Tile,
    index: Tile,
    x: Tile,
    places: Tile,
    coming: Tile,
    size: int,
    stride: int,
    period: int,
    period_step: int,
    stream: int,
    ahead: int,
    pace: int,
    is_plain: int,
) -> int:
    """A row of `out` and of `index` is contiguous, but may be several short rows of `x` end to end.

    Column i of `x` is at `places[i % period] + i // period * period_step`. `places` goes on for a vector past `period`.
    It `is_plain` if column i is at i; or if all are at 0, and `stride` is 1.

    The bytes from `coming` on are fetched meanwhile, `pace` of them for each vector.
    """
    for row in range(rows):
        to, picks, source = row_of(out, row), row_of(index, row), row_of(x, row)
        streaming = stream if address_of(to) & (CACHE_LINE - 1) == 0 else 0
        upcoming = row_of(coming, row)
        i = phase = 0
        while is_plain != 0 and i + GATHER_WIDTH <= columns and all_inside(advance(picks, i), size):
            look_ahead(picks, i + ahead)
            upcoming = _fetch(upcoming, pace, out)
            if period_step == 0:
                _move_plainly(advance(to, i), source, advance(picks, i), 0, 1, streaming)
            else:
                _move_plainly(advance(to, i), source, advance(picks, i), 1, stride, streaming)
                source = advance(source, GATHER_WIDTH)
            i += GATHER_WIDTH
        while i + GATHER_WIDTH <= columns:
            look_ahead(picks, i + ahead)
            upcoming = _fetch(upcoming, pace, out)
            positions, refused = _positions(picks, i, size)
            if refused:
                break
            _move(advance(to, i), source, advance(places.data, phase), positions, stride, streaming)
            i, phase = i + GATHER_WIDTH, phase + GATHER_WIDTH
            if phase >= period:
                phase, source = phase - period, advance(source, period_step)
        while i < columns:  # the last few, or those up to the bad index
            position = from_start(picks[i], size)
            if outside(position, size):
                return address_of(picks, i)
            to[i] = source[places.data[phase] + position * stride]
            i, phase = i + 1, phase + 1
            if phase == period:
                phase, source = 0, advance(source, period_step)
    return 0


@staged
def _copy_some(to: Pointer, source: Pointer, count: Lanes) -> None:
    """At most a register. A masked move costs as much as a whole one, which would often span two cache lines."""
    narrow, wide = 16 // to.dtype.itemsize, register_width(to.dtype)
    with emit.builder().if_else((count <= narrow).value) as branches:
        for branch, width in zip(branches, (narrow, wide), strict=True):
            with branch:
                store(to, load(source, width, count), count)


@staged
def _copy_register(to: Pointer, source: Pointer, step: Lanes, stream: Lanes) -> None:
    store_or_stream(to, load_stepped(source, step, register_width(to.dtype)), stream)


def gather_rows(
    rows: int, columns: int, out: Tile, index: Tile, x: Tile, size: int, stride: int, ahead: int, stream: int
) -> int:
    """For an index that is the same along each row, contiguous rows of `out`, and an `x.step` from -1 to 2.
    Unless that is 1, a row must fill a register.

    No CPU can guess the next row, so the one that comes `ahead` rows later is fetched meanwhile. If that is 0, a row
    must be contiguous and fit a register.
    """
    width = tile_width(out)
    for row in range(rows if ahead == 0 else 0):  # short rows from the cache, where every instruction counts
        position = from_start(row_of(index, row)[0], size)
        if outside(position, size):
            return address_of(row_of(index, row))
        _copy_some(row_of(out, row), advance(row_of(x, row), position * stride), columns)
    for row in range(0 if ahead == 0 else rows):
        position = from_start(row_of(index, row)[0], size)
        if outside(position, size):
            return address_of(row_of(index, row))
        to, source = row_of(out, row), advance(row_of(x, row), position * stride)
        later = lesser(row + ahead, rows - 1)
        upcoming, i = advance(row_of(x, later), from_start(row_of(index, later)[0], size) * stride), 0
        while i + width <= columns:
            look_along(upcoming, i, x.step)
            _copy_register(advance(to, i), advance(source, i * x.step), x.step, stream)
            i += width
        prefetch(advance(upcoming, (columns - 1) * x.step))
        if i < columns and x.step != 1:
            _copy_register(advance(to, columns - width), advance(source, (columns - width) * x.step), x.step, 0)
        elif i < columns:
            _copy_some(advance(to, i), advance(source, i), columns - i)
    return 0
