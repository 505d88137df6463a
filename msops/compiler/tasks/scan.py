"""Running sums, products and extremes along an axis. One thread takes a whole row, so no result depends on the rest."""

from __future__ import annotations

import enum
import functools
from collections.abc import Mapping
from typing import Any

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop, threads_for
from msops.compiler.staging import Plane, flatten, readable
from msops.compiler.tasks.along import Along, inner_size, kept_axes, writing
from msops.compiler.terms import Sibling, Term
from msops.compiler.views import View
from msops.dtype import Type, int64
from msops.graph.types import TensorType, tensor_type
from msops.kernels import catalog
from msops.kernels.loader import Kernel, load

_COST = 0.2
_TILE = 1 << 14  # elements
_WIDEST = 2048  # columns, whose states stay in the nearest cache
_SHORT = 4  # rows up to this length are transposed, so that lanes can run across them
_NARROW_BYTES = 16  # and a few columns that take no more than this are transposed into rows
_WORTH_A_CALL = 64  # elements
_WORTH_COPYING = 512  # elements
_PADDING = 32  # columns: the widest vector

_SOURCE = """\
def rows(rows, columns, out, x, other):
    along_rows(rows, columns, out, x, other, {0})


def columns(rows, columns, out, x, other, saved):
    down_columns(rows, columns, out, x, other, saved, {0})
"""


class Kind(enum.IntEnum):
    SUM = 0
    PRODUCT = 1
    RECURRENCE = 2  # h -> first operand * h + second operand, from h = 0
    MAXIMUM = 3
    MINIMUM = 4


@functools.cache
def _kernels(tiles: tuple[Type, ...], kind: Kind, exclusive: bool, reverse: bool) -> tuple[Kernel, Kernel]:
    source = _SOURCE.format(f"{kind:d}, {exclusive:d}, {reverse:d}")
    kernels = Kernel("scan", "rows", tiles, source), Kernel("scan", "columns", (*tiles, int64), source)
    load(*kernels)
    return kernels


class Scan(Along):
    """The operands have the shape of `type`, and take its dtype first. An extreme has a second result, of `index`."""

    def __init__(
        self,
        type: TensorType,
        kind: Kind,
        axis: int,
        *operands: Term,
        exclusive: bool = False,
        reverse: bool = False,
        index: Type | None = None,
    ) -> None:
        super().__init__(type, axis, *operands)
        if index is not None:
            Sibling(tensor_type(index, type.shape, type.strides), self)
        dtypes = [term.type.dtype for term in (*self.results, *operands)]
        self.kernels = _kernels(tuple(self._in_order(dtypes)), kind, exclusive, reverse)

    def _in_order(self, items: list[Any]) -> list[Any]:
        """The kernels' three tiles, from the results and operands. Without a third, the first stands for it."""
        first = len(self.results)
        return [items[0], items[first], *(items[1:first] + items[first + 1 :] or items[:1])]

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        if not self.type.size:
            return
        space, views = self.project(memory)
        for view in views:
            catalog.copies(view.dtype)
            load(catalog.interleaving(view.dtype))
        along, inner, work = space.reduced, inner_size(space), _COST * space.size
        wishes = dict.fromkeys(along, self.n)
        if inner > 1:  # rows as long as they can be while each thread has some
            share = -(-space.size // (self.n * threads_for(work)))
            wishes[len(space.sizes) - 1] = min(share + -share % _PADDING, _WIDEST)
        with Loop(assembly, space.sizes, work, _TILE, wishes, along) as loop:
            kept, loop.has_records = kept_axes(loop, space), True
            is_narrow = inner <= min(_SHORT, _NARROW_BYTES // self.type.dtype.itemsize) and self.n >= _WORTH_A_CALL
            if is_narrow or (inner == 1 and (self.n > _SHORT or space.size < _WORTH_COPYING)):
                plane, kernel, rows, saved = Plane(loop.axes, along), self.kernels[0], None, []
            else:
                columns = loop.run(views, kept)
                if inner == 1 or loop.extent(columns) * self.n < _WORTH_A_CALL:
                    columns = flatten(loop, kept)
                plane, kernel, rows = Plane(loop.axes, columns), self.kernels[1], along
                saved = [loop.scratch(int64, count=2 * (loop.extent(columns) + _PADDING))]
            operands = [readable(loop, view, plane) for view in views[len(self.results) :]]
            with writing(loop, views[: len(self.results)], plane) as results:
                loop.call(kernel, self._in_order(results + operands) + saved, loop.axes, plane.columns, rows)
