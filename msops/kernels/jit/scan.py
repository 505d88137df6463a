"""Running sums, products and extremes. `compiler/tasks/scan.py` writes the kernels that call these functions.

A scan's state is a tuple of `Lanes`. Floats add and multiply in float64, so that a long row loses no accuracy.
"""

from __future__ import annotations

from collections.abc import Sequence

from msops.dtype import Type, float16, float32, float64, int64
from msops.kernels.jit import emit
from msops.kernels.jit.casts import cast
from msops.kernels.jit.lanes import Lanes, any_true, constant, count_up, iota, lesser, splat, where
from msops.kernels.jit.memory import Pointer, Tile, first_lanes, load, pointer_at, prefetch, store
from msops.kernels.jit.shuffles import shuffle
from msops.kernels.jit.staging import staged
from msops.kernels.limits import value_range
from msops.kernels.target import target

State = Sequence[Lanes]

_ROWS_AT_ONCE = 4  # that a column's state stays in registers for


class _Sum:
    def __init__(self, out: Tile, x: Tile, other: Tile) -> None:
        self.out, self.x, self.other = out, x, other
        self.working = float64 if out.data.dtype.kind == "f" else out.data.dtype

    def identity(self) -> list[tuple[float, Type]]:
        return [(-0.0, self.working)]

    def may_regroup(self) -> bool:
        """Whether neighbours may be combined before the elements that precede them."""
        return True

    def changes(self, carry: State, state: State) -> Lanes | None:
        """Whether a vector's scan has anything but the carry in it, if that is worth asking."""
        return None

    def _load(self, tile: Tile, row: Lanes, column: Lanes, width: int, count: Lanes | None) -> Lanes:
        return cast(cast(load(tile.row(row) + column, width, count), self.out.data.dtype), self.working)

    def read(self, row: Lanes, column: Lanes, width: int, count: Lanes | None, places: Lanes) -> State:
        return [self._load(self.x, row, column, width, count)]

    def combine(self, earlier: State, later: State) -> State:
        return [earlier[0] + later[0]]

    def write(self, row: Lanes, column: Lanes, count: Lanes | None, state: State) -> None:
        dtype = self.out.data.dtype  # through float32, since the direct way to float16 would take most of the time
        store(self.out.row(row) + column, cast(state[0].to(float32) if dtype is float16 else state[0], dtype), count)


class _Product(_Sum):
    def identity(self) -> list[tuple[float, Type]]:
        return [(1, self.working)]

    def may_regroup(self) -> bool:
        """Two float64 factors can overflow although no running product does. Eight of float32 cannot."""
        return self.out.data.dtype is not float64

    def combine(self, earlier: State, later: State) -> State:
        return [earlier[0] * later[0]]


class _Recurrence(_Product):
    """Each element is the function `h -> x * h + other`, and they compose."""

    def identity(self) -> list[tuple[float, Type]]:
        return [(0, self.working), (1, self.working)]

    def read(self, row: Lanes, column: Lanes, width: int, count: Lanes | None, places: Lanes) -> State:
        return [self._load(tile, row, column, width, count) for tile in (self.other, self.x)]

    def combine(self, earlier: State, later: State) -> State:
        return [earlier[0] * later[1] + later[0], earlier[1] * later[1]]


class _Maximum(_Sum):
    """`other` gets the index of the last of the greatest elements. NaN beats any number."""

    def __init__(self, out: Tile, x: Tile, other: Tile) -> None:
        super().__init__(out, x, other)
        self.working = float32 if out.data.dtype is float16 else out.data.dtype

    def limits(self) -> tuple[float, float]:
        return value_range(self.working)

    def identity(self) -> list[tuple[float, Type]]:
        return [(self.limits()[0], self.working), (0, self.other.data.dtype)]

    def read(self, row: Lanes, column: Lanes, width: int, count: Lanes | None, places: Lanes) -> State:
        return [self._load(self.x, row, column, width, count), places]

    def reaches(self, x: Lanes, best: Lanes) -> Lanes:
        return x >= best

    def wins(self, x: Lanes, best: Lanes) -> Lanes:
        return self.reaches(x, best) | x.differs(x)

    def changes(self, carry: State, state: State) -> Lanes | None:
        return any_true(self.wins(state[0], carry[0]))

    def combine(self, earlier: State, later: State) -> State:
        wins = self.wins(later[0], earlier[0])
        return [where(wins, new, old) for new, old in zip(later, earlier, strict=True)]

    def write(self, row: Lanes, column: Lanes, count: Lanes | None, state: State) -> None:
        super().write(row, column, count, state)
        store(self.other.row(row) + column, state[1], count)


class _Minimum(_Maximum):
    def limits(self) -> tuple[float, float]:
        low, high = super().limits()
        return high, low

    def reaches(self, x: Lanes, best: Lanes) -> Lanes:
        return x <= best


_SCANS = _Sum, _Product, _Recurrence, _Maximum, _Minimum  # in the order of `tasks.scan.Kind`


def _width(scan: _Sum) -> int:
    return min(16, target().register_bytes // max([dtype.itemsize for _, dtype in scan.identity()]))


def _start(scan: _Sum, width: int, exclusive: int) -> State:
    """An exclusive scan shows its start, which must then not be -0.0."""
    return [constant(value + 0 if exclusive else value, dtype, width) for value, dtype in scan.identity()]


def _moved(state: State, picks: Sequence[int], fill: State | None = None) -> State:
    return [shuffle(x, y, picks) for x, y in zip(state, fill or state, strict=True)]


def _within(scan: _Sum, state: State, direction: int) -> State:
    """The scan of one vector, in steps that double."""
    width, distance = state[0].width, 1
    while distance < width:
        picks = [(lane - direction * distance) % (2 * width) for lane in range(width)]
        state, distance = scan.combine(_moved(state, picks, _start(scan, width, False)), state), 2 * distance
    return state


@staged
def along_rows(
    rows: Lanes, columns: Lanes, out: Tile, x: Tile, other: Tile, kind: int, exclusive: int, reverse: int
) -> None:
    scan = _SCANS[kind](out, x, other)
    width, direction = _width(scan) if scan.may_regroup() else 1, -1 if reverse else 1
    whole, place_type = columns & -width, scan.identity()[-1][1]

    def step(row: Lanes, column: Lanes, count: Lanes | None, carry: State) -> State:
        state = scan.read(row, column, width, count, iota(place_type, width) + column)
        if reverse and count is not None:
            valid = first_lanes(count, width)
            state = [where(valid, part, value) for part, (value, _) in zip(state, scan.identity(), strict=True)]
        if (changes := scan.changes(carry, state)) is None:
            return advance(row, column, count, carry, state)
        scan.write(row, column, count, carry)
        times = changes.to(int64)  # a loop that runs at most once is a branch that carries a state
        return count_up(0, times, 1, lambda *_: advance(row, column, count, carry, state), *carry)

    def advance(row: Lanes, column: Lanes, count: Lanes | None, carry: State, state: State) -> State:
        state = _within(scan, state, direction)
        running = scan.combine(carry, state)
        if exclusive:
            running = _moved(running, [(lane - direction) % (width + 1) for lane in range(width)], carry)
        scan.write(row, column, count, running)
        return scan.combine(carry, _moved(state, [0 if reverse else width - 1] * width))  # no shuffle in the chain

    def one_row(row: Lanes) -> None:
        carry = _start(scan, width, exclusive)
        if reverse:
            carry = step(row, whole, columns - whole, carry)
            count_up(0, whole, width, lambda i, *carry: step(row, whole - width - i, None, carry), *carry)
        else:
            carry = count_up(0, whole, width, lambda i, *carry: step(row, i, None, carry), *carry)
            with emit.builder().if_then((whole < columns).value):
                step(row, whole, columns - whole, carry)

    count_up(0, rows, 1, one_row)


@staged
def down_columns(
    rows: Lanes, columns: Lanes, out: Tile, x: Tile, other: Tile, saved: Tile, kind: int, exclusive: int, reverse: int
) -> None:
    """It goes through memory in order. `saved` has room for two int64 for each column, and for a vector more."""
    scan = _SCANS[kind](out, x, other)
    width, dtypes = 2 * _width(scan), [dtype for _, dtype in scan.identity()]

    def homes(column: Lanes) -> list[Pointer]:
        starts = [saved.data + (2 * column + part * width) for part in range(len(dtypes))]
        return [pointer_at(start.address(), dtype) for start, dtype in zip(starts, dtypes, strict=True)]

    def save(column: Lanes, state: State) -> None:
        for home, part in zip(homes(column), state, strict=True):
            store(home, part)

    def some_rows(first: Lanes, column: Lanes) -> None:
        def step(number: Lanes, *carry: Lanes) -> State:
            row = rows - 1 - number if reverse else number
            for tile in x, out:  # the CPU is slow to see so many streams, each of them short
                prefetch(tile.row(row + (-2 if reverse else 2) * _ROWS_AT_ONCE) + column, 2)
            running = scan.combine(carry, scan.read(row, column, width, count, splat(row.to(dtypes[-1]), width)))
            scan.write(row, column, count, carry if exclusive else running)
            return running

        count, carry = columns - column, [load(home, width) for home in homes(column)]
        save(column, count_up(first, lesser(first + _ROWS_AT_ONCE, rows), 1, step, *carry))

    def all_columns(first: Lanes) -> None:
        count_up(0, columns, width, lambda column: some_rows(first, column))

    count_up(0, columns, width, lambda column: save(column, _start(scan, width, exclusive)))
    count_up(0, rows, _ROWS_AT_ONCE, all_columns)
