"""Binary search, and numbering the distinct elements of a sorted row."""

from __future__ import annotations

from msops.dtype import int64
from msops.kernels.jit.keys import order_keys
from msops.kernels.jit.lanes import Lanes, iota, lesser, repeat_while, vector_of, where
from msops.kernels.jit.memory import Tile, load, store
from msops.kernels.jit.staging import staged

_WIDTH = 32  # searches at once, so that their loads overlap


@staged
def _search_some(
    out: Tile, values: Tile, sequence: Tile, row: Lanes, i: Lanes, columns: Lanes, n: Lanes, stride: Lanes, right: Lanes
) -> None:
    wanted = order_keys(load(values.row(row) + i, _WIDTH, columns - i))
    starts = lesser(iota(int64, _WIDTH) + i, columns - 1) * sequence.step

    def halve(size: Lanes, places: Lanes, offsets: Lanes) -> list[Lanes]:
        """The answer is one of the `size` from `places` on."""
        half = size >> 1
        before = sequence.row(row) + (half - 1) * stride
        keys = order_keys(vector_of([before[offsets[lane]] for lane in range(_WIDTH)]))
        passed = (keys < wanted) | (keys.equals(wanted) & right.differs(0))
        return [size - half, where(passed, places + half, places), where(passed, offsets + half * stride, offsets)]

    places = repeat_while(lambda size, *_: size > 1, halve, n + 1, starts - starts, starts)[1]
    store(out.row(row) + i, places.to(out.data.dtype), columns - i)


def search_sorted(
    rows: int, columns: int, out: Tile, values: Tile, sequence: Tile, n: int, stride: int, right: int
) -> None:
    """Each value has a sequence of `n` elements, `stride` apart. The tile `sequence` has their first ones."""
    for row in range(rows):
        for i in range(0, columns, _WIDTH):
            _search_some(out, values, sequence, row, i, columns, n, stride, right)


def number_groups(rows: int, columns: int, firsts: Tile, numbers: Tile, count: Tile, order: Tile, starts: Tile) -> None:
    """`order` is a stable sort, and `starts` says which of its elements after the first begin a group of equal ones.

    The groups are numbered as they first occur. It gives where they do, each element's number, and their count.
    """
    first = order.data[0]
    numbers.data[first] = first
    for i in range(1, columns):
        first = order.data[i] if starts.data[(i - 1) * starts.step] else first
        numbers.data[order.data[i]] = first
    groups = columns - columns
    for i in range(columns):
        leader = numbers.data[i]
        numbers.data[i] = groups  # which the next line keeps if it leads its group
        numbers.data[i] = numbers.data[leader]
        firsts.data[groups] = i
        groups += leader == i
    count.data[0] = groups
