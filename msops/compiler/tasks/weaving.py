"""Copying pieces that are too thin to fill registers, such as the border of an image or the columns of a matrix.

The last few axes of the result make a small box, which is filled in the same way again and again. A table tells which
lanes of which sources make each of its registers.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import numpy as np

from msops.compiler.loop import Axes, Loop
from msops.compiler.views import View
from msops.dtype import Type, bits_of, int64
from msops.graph.types import Array, Shape, axis_order
from msops.graph.views import merged_axes
from msops.kernels.loader import Kernel, load
from msops.kernels.target import register_width, target

_WORTH_A_TABLE = 32 << 10  # bytes of the result
_MAX_BOX_BYTES = 4 << 10  # the table takes twice as much of the first-level cache
_MAX_GROUP_REGISTERS = 16
_MAX_SOURCES = 16
_MAX_ROUNDS = 3  # entries for one register
_BATCH_BYTES = 6 << 10  # of the result, for each pass over the table
_NOWHERE = 1 << 62


class Weave(NamedTuple):
    """How a box is filled from a Move's source and a `second` one."""

    second: View
    size: int  # the elements that it writes
    single: Array  # the entries for one box
    grouped: Array  # and for a `group` of them, which are `step` apart in the result
    group: int
    step: int


class Move(NamedTuple):
    """A copy. With a `weave`, each point of `shape` stands for a box."""

    shape: Shape
    to: View
    source: View
    adds: bool = False
    corner: Shape = ()
    weave: Weave | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape) * (self.weave.size if self.weave else 1)

    @property
    def views(self) -> tuple[View, ...]:
        return (self.to, self.source, self.weave.second) if self.weave else (self.to, self.source)


def _kernel(dtype: Type) -> Kernel:
    return Kernel("weaving", "weave", (*[bits_of(dtype)] * 3, int64))


def woven(shape: Shape, whole: View, moves: Sequence[Move]) -> Sequence[Move]:
    """The moves that fill `whole`, with those that share boxes combined wherever that is faster."""
    dtype = whole.dtype
    if not target().permutes_pairs(dtype) or moves[-1].adds:
        return moves
    load(_kernel(dtype))  # another shape may need it
    if math.prod(shape) * dtype.itemsize < _WORTH_A_TABLE or min(whole.strides) < 0:
        return moves
    order = [axis for axis in axis_order(whole.strides) if shape[axis] > 1]
    cuts = [place for place, axis in enumerate(order) if any([move.shape[axis] != shape[axis] for move in moves])]
    fitting = [at for at in cuts if shape[order[at]] * whole.strides[order[at]] * dtype.itemsize <= _MAX_BOX_BYTES]
    if not fitting:
        return moves
    outer, inner = order[: fitting[0]], order[fitting[0] :]
    bands: dict[tuple[tuple[int, int], ...], list[Move]] = defaultdict(list)
    for move in moves:
        bands[tuple([(move.corner[axis], move.shape[axis]) for axis in outer])].append(move)
    return [move for band in bands.values() for move in _woven_band(band, outer, inner) or band]


def _woven_band(moves: Sequence[Move], outer: Axes, inner: Axes) -> list[Move] | None:
    """One move for each two sources; or None if the pieces are as fast row by row."""
    model = moves[0]
    moving = [axis for axis in outer if model.shape[axis] > 1]
    sources: dict[tuple[int, ...], list[Move]] = defaultdict(list)
    for move in moves:
        sources[move.source.slot, *[move.source.strides[axis] for axis in moving]].append(move)
    if len(moves) == 1 or not moving or len(sources) > _MAX_SOURCES:
        return None
    shape = tuple([1 if axis in inner else size for axis, size in enumerate(model.shape)])
    corner = tuple([0 if axis in inner else place for axis, place in enumerate(model.corner)])
    before = sum(map(mul, model.corner, model.to.strides)) - sum(map(mul, corner, model.to.strides))
    to = model.to._replace(offset=model.to.offset - before * model.to.dtype.itemsize)
    found, entries, each = [], 0.0, [*sources.values()]
    for first in range(0, len(each), 2):
        pair = each[first : first + 2]
        if (weave := _weave(to, pair, inner, moving[-1], model.shape[moving[-1]])) is None:
            return None
        found.append(Move(shape, to, pair[0][0].source, False, corner, weave))
        entries += len(weave.grouped) / weave.group
    return found if entries < sum([_cost_by_rows(move, inner) for move in moves]) else None


def _cost_by_rows(move: Move, inner: Axes) -> float:
    """The time to copy a piece's part of a box by itself, in entries."""
    numbers = [[each[axis] for axis in inner] for each in (move.shape, move.to.strides, move.source.strides)]
    length, step, _ = (merged_axes(*numbers) or [[1, 0, 0]])[-1]
    registers = -(-length // register_width(move.to.dtype))
    return math.prod(numbers[0]) * ((0.7 * registers + 0.8) / length if step == 1 and length > 2 else 0.5)


def _offsets(view: View, origin: View, shape: Shape, inner: Axes) -> Array:
    """Those of a piece's elements in one box."""
    offsets = np.array([(view.offset - origin.offset) // view.dtype.itemsize])
    for axis in inner:
        offsets = np.add.outer(offsets, np.arange(shape[axis]) * view.strides[axis]).ravel()
    return offsets


def _weave(to: View, pair: Sequence[Sequence[Move]], inner: Axes, axis: int, boxes: int) -> Weave | None:
    """For the moves of one or two sources. So many `boxes` follow each other along `axis`."""
    lanes, step = register_width(to.dtype), to.strides[axis]
    places = [np.concatenate([_offsets(x.to, to, x.shape, inner) for x in moves]) for moves in pair]
    picks = [np.concatenate([_offsets(x.source, moves[0].source, x.shape, inner) for x in moves]) for moves in pair]

    def entries(group: int) -> Array | None:
        length = (group - 1) * step + max([int(own.max()) for own in places]) + 1
        wanted, box = np.full((len(pair), length + -length % lanes), _NOWHERE), np.arange(group)[:, None]
        for row, own, offsets, moves in zip(wanted, places, picks, pair, strict=True):
            row[own + box * step] = offsets + box * moves[0].source.strides[axis]
        return _entries(wanted.reshape(len(pair), -1, lanes), to.dtype)

    if (single := entries(1)) is None:
        return None
    group = min(lanes // math.gcd(lanes, step), _MAX_GROUP_REGISTERS * lanes // step, boxes)
    grouped = entries(group) if group > 1 else None
    if grouped is None or len(grouped) >= group * len(single):
        grouped, group = single, 1
    return Weave(pair[-1][0].source, sum(map(len, places)), single, grouped, group, step)


def _entries(wanted: Array, dtype: Type) -> Array | None:
    """`wanted[source, register, lane]` is the offset of the lane's element, if that is in this source.

    Each round gives every register the lowest two windows that it still needs.
    """
    _, registers, lanes = wanted.shape
    bits = 1 << np.arange(lanes)
    rounds: list[Array] = []
    while wanted.min() < _NOWHERE:
        if len(rounds) == _MAX_ROUNDS:
            return None
        words, picks = np.zeros((registers, 6), np.int64), np.zeros((registers, lanes), bits_of(dtype).numpy)
        words[:, 0] = np.arange(registers) * lanes
        for window, offsets in enumerate((wanted[0], wanted[-1])):
            start = offsets.min(1, keepdims=True)
            start[start == _NOWHERE] = 0
            taken = offsets - start < lanes
            lane = (offsets - start) * taken
            words[:, 1 + window] = start[:, 0]
            words[:, 3] |= (taken * bits).sum(1)
            words[:, 4 + window] = np.bitwise_or.reduce(bits[lane] * taken, 1)
            picks[taken] = lane[taken] + window * lanes
            offsets[taken] = _NOWHERE
        rounds.append(np.hstack([words, picks.view(np.int64)]))
    table = np.stack(rounds, 1)
    used: Array = table[table[..., 3] != 0]
    return used


def add_stage(loop: Loop, weave: Weave, views: Sequence[View], axes: Axes) -> None:
    to = views[0]
    columns = loop.run(views, axes)
    step = to.strides[columns[-1]] if columns else weave.step
    table = loop.assembly.table([*weave.single.ravel().tolist(), *weave.grouped.ravel().tolist()])
    groups = (weave.group, weave.single.size, weave.grouped.size) if step == weave.step else (1, 0, weave.single.size)
    constants = [-(-_BATCH_BYTES // (groups[0] * step * to.dtype.itemsize)), weave.single.size, *groups]
    loop.call(_kernel(to.dtype), [*views, table], axes, columns, (), constants)
