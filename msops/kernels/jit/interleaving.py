"""Copies between records of a few elements that lie end to end, such as points in space, and one row for each field."""

from __future__ import annotations

import functools

from msops.kernels.catalog import INTERLEAVED
from msops.kernels.jit.lanes import Lanes, Pieces, count_up, where
from msops.kernels.jit.memory import Tile, load, prefetch, store
from msops.kernels.jit.shuffles import shuffle, transpose
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width

_AHEAD_BYTES = 2048


def _parted(registers: list[Lanes]) -> list[Lanes]:
    """A register for each field, from as many of records. An even number is parted in rounds, which takes less."""
    count, width = len(registers), registers[0].width
    if count % 2:
        whole = Pieces([*registers, registers[0]]) if count == 3 else registers[0]
        return [shuffle(whole, whole, range(field, count * width, count)) for field in range(count)]
    pairs = list(zip(registers[::2], registers[1::2], strict=True))
    even, odd = [_parted([shuffle(a, b, range(start, 2 * width, 2)) for a, b in pairs]) for start in (0, 1)]
    return [field for pair in zip(even, odd, strict=True) for field in pair]


def _to_rows(rows: Tile, records: Tile, i: Lanes, fields: int) -> None:
    width = register_width(rows.data.dtype)
    starts = [records.data + (i * fields + number * width) for number in range(fields)]
    for start in starts:
        prefetch(start + _AHEAD_BYTES // start.dtype.itemsize)
    for field, x in enumerate(_parted([load(start, width) for start in starts])):
        store(rows.row(field) + i, x)


def _to_records(records: Tile, rows: Tile, i: Lanes, fields: int) -> None:
    width = register_width(rows.data.dtype)
    parts = [load(rows.data + rows.step * field + i, width) for field in range(fields)]
    if fields == 3:
        whole = Pieces([*parts, parts[0]])
        picks = [place % 3 * width + place // 3 for place in range(3 * width)]
        registers = [shuffle(whole, whole, picks[start : start + width]) for start in range(0, 3 * width, width)]
    else:
        registers = transpose(parts)
    for number, x in enumerate(registers):
        store(records.data + (i * fields + number * width), x)


@staged
def _whole_registers(to: Tile, source: Tile, count: Lanes, fields: Lanes, joins: int) -> Lanes:
    """Copy as many of `count` records as fill registers, and return their number."""
    width, move = register_width(to.data.dtype), _to_records if joins else _to_rows
    for known in INTERLEAVED:
        stop = where(fields.equals(known), count & -width, 0)
        count_up(0, stop, width, functools.partial(move, to, source, fields=known))
    return count & -width


def copy_interleaved(rows: int, columns: int, to: Tile, source: Tile, joins: int) -> None:
    """If it `joins`, the rows of `to` are the records. Otherwise the columns of `source` are."""
    first_row = first_column = rows - rows
    if joins:
        first_row = _whole_registers(to, source, rows, columns, 1)
    else:
        first_column = _whole_registers(to, source, columns, rows, 0)
    for row in range(first_row, rows):
        for column in range(first_column, columns):
            to.data[row * to.row_step + column] = source.data[row * source.row_step + column * source.step]
