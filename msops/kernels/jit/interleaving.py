"""Copies between records of a few elements that lie end to end, such as points in space, and one row for each field."""

from __future__ import annotations

from msops.kernels.catalog import MOST_INTERLEAVED
from msops.kernels.jit.lanes import Lanes, Pieces, count_up, where
from msops.kernels.jit.memory import Tile, load, prefetch, store
from msops.kernels.jit.shuffles import shuffle
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width

_AHEAD_BYTES = 2048


def _to_rows(rows: Tile, records: Tile, i: Lanes, fields: int) -> None:
    width, start = register_width(rows.data.dtype), records.data + i * fields
    for field in range(fields):
        prefetch(start + (field * width + _AHEAD_BYTES // start.dtype.itemsize))
    whole = load(start, fields * width)
    for field in range(fields):
        store(rows.row(field) + i, shuffle(whole, whole, range(field, fields * width, fields)))


def _to_records(records: Tile, rows: Tile, i: Lanes, fields: int) -> None:
    width = register_width(rows.data.dtype)
    parts = [load(rows.data + rows.step * min(field, fields - 1) + i, width) for field in range(MOST_INTERLEAVED)]
    whole, picks = Pieces(parts), [place % fields * width + place // fields for place in range(fields * width)]
    store(records.data + i * fields, shuffle(whole, whole, picks))


@staged
def _whole_registers(to: Tile, source: Tile, count: Lanes, fields: Lanes, joins: int) -> Lanes:
    """Copy as many of `count` records as fill registers, and return their number."""
    width, move = register_width(to.data.dtype), _to_records if joins else _to_rows
    for known in range(2, MOST_INTERLEAVED + 1):
        stop = where(fields.equals(known), count & -width, 0)
        count_up(0, stop, width, lambda i, known=known: move(to, source, i, known))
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
