"""Sums of products of two arrays along one axis: matrix products, batched and in any layout.

Of the result's axes, one that only the first factor moves along gives a kernel its rows, and one that only the second
moves along its columns. All others are a batch.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msops.compiler.loop import Axes, Loop, threads_for
from msops.compiler.staging import Plane, readable, writable, write_back
from msops.compiler.tasks.product_methods import (
    ROWS_PER_PACK,
    Factor,
    Method,
    evenly,
    lanes_of,
    methods,
    rounded_up,
    side_by_side,
)
from msops.compiler.terms import Alias, Producer, Term
from msops.compiler.views import Space, View
from msops.dtype import Type, int8
from msops.graph.types import Shape, TensorType, dense_strides, result_type, strided_type
from msops.graph.views import carried_over
from msops.kernels.products import Job, products, tile_vectors, working_dtype
from msops.kernels.program import NO_SLOT

#: For each axis of a product, and then for the one that it sums over, the axis of a factor; or None if that lacks it
Places = tuple[int | None, ...]

_NANOSECONDS_PER_CYCLE = 0.3
_TILE_BYTES = 384 << 10  # of the result
_SMALL_TILE_BYTES = 32 << 10  # which small matrices share
_FETCH_FROM = 128 << 10  # bytes of the second factor
_STREAM_FROM = 1 << 17  # elements of the result, with at least `_STREAM_DEPTH` terms to hide their prefetches behind
_STREAM_DEPTH = 64
_WHOLE_TILES = 24  # rows, for every height of the register tile
_FEWEST_ROWS = 96  # that repay a pass over a large second factor
_TILES_PER_THREAD = 4
_PART_CYCLES = 20_000  # at least, for each part of long sums
_MOST_PARTS = 64
_MOST_SIDE_BY_SIDE = 480
_FEWEST_SIDE_BY_SIDE = 24


class Matrices(NamedTuple):
    """A product as a loop sees it. The factors' strides end with their step along the sum."""

    sizes: Shape
    a: Shape
    b: Shape
    rows: int | None
    columns: int | None

    def factors(self) -> tuple[Factor, Factor]:
        def factor(strides: Shape, axis: int | None) -> Factor:
            return Factor(1, 0, strides[-1]) if axis is None else Factor(self.sizes[axis], strides[axis], strides[-1])

        return factor(self.a, self.rows), factor(self.b, self.columns)

    def methods(self, depth: int, dtype: Type, out: Shape) -> list[Method]:
        steps = 0 if self.rows is None else out[self.rows], 0 if self.columns is None else out[self.columns]
        return methods(*self.factors(), depth, dtype, steps)

    def swapped(self) -> Matrices:
        return Matrices(self.sizes, self.b, self.a, self.columns, self.rows)

    def batch(self) -> list[int]:
        return [axis for axis in range(len(self.sizes)) if axis not in (self.rows, self.columns)]

    def longest_batch(self) -> int | None:
        return max(self.batch(), key=self.sizes.__getitem__, default=None)


@functools.lru_cache(maxsize=1024)
def matrices_of(sizes: Shape, a: Shape, b: Shape) -> Matrices:
    def longest(own: Shape, other: Shape, taken: int | None) -> int | None:
        axes = [axis for axis in range(len(sizes)) if not other[axis] and axis != taken]
        return max(axes, key=lambda axis: (own[axis] != 0, sizes[axis]), default=None)

    if any(b[:-1]):
        columns = longest(b, a, None)
        return Matrices(sizes, a, b, longest(a, b, columns), columns)
    rows = longest(a, b, None)
    return Matrices(sizes, a, b, rows, longest(b, a, rows))


def _in_space(space: Space, a: Shape, b: Shape) -> Matrices:
    return matrices_of(tuple(space.sizes), (*space.along(a), a[-1]), (*space.along(b), b[-1]))


class _Choice(NamedTuple):
    """What decides the order of the additions. It follows from the product alone, whatever loop that is in."""

    method: Method
    extents: tuple[int, int]  # of a matrix
    part: int  # terms. Long sums with few results are shared out in parts.
    nanoseconds: float
    side_by_side: bool = False  # whether small matrices get a lane each, instead of the method


@functools.lru_cache(maxsize=1024)
def _choose(type: TensorType, a: Shape, b: Shape, depth: int, dtype: Type) -> _Choice:
    space = Space(type.shape, [type.strides, a[:-1], b[:-1]])
    matrices = _in_space(space, a, b)
    method = matrices.methods(depth, dtype, space.along(type.strides))[0]
    rows, columns = (factor.size for factor in matrices.factors())
    count = type.size // (rows * columns or 1)
    if (axis := matrices.longest_batch()) is not None and matrices.sizes[axis] >= _FEWEST_SIDE_BY_SIDE:
        strides = matrices.a[axis], matrices.b[axis], space.along(type.strides)[axis]
        if (cycles := side_by_side(*matrices.factors(), depth, dtype, strides)) < method.cycles + 25:
            return _Choice(method, (rows, columns), depth, cycles * count * _NANOSECONDS_PER_CYCLE, True)
    long, short = (rows, columns) if method.swapped else (columns, rows)
    pieces = count * -(-long // (16 if method.dots else 512 if short < 16 else 64)) * -(-short // _FEWEST_ROWS)
    parts = min(int(method.cycles / _PART_CYCLES), depth // (4 * min(rows, columns) + 64), _MOST_PARTS // (pieces or 1))
    part = evenly(depth, -(-depth // (parts - parts % 2)), lanes_of(dtype)) if parts > 1 and pieces < 4 else depth
    return _Choice(method, (rows, columns), part, (method.cycles + 20) * count * _NANOSECONDS_PER_CYCLE)


def strides_at(strides: Shape, places: Places) -> Shape:
    return tuple([0 if axis is None else strides[axis] for axis in places])


class Product(Producer):
    """Its dtype is the factors' `working_dtype`."""

    def __init__(self, type: TensorType, a: Term, b: Term, places: tuple[Places, Places], depth: int) -> None:
        super().__init__(type, a, b)
        self.places, self.depth, self.dtype = places, depth, a.type.dtype

    def picked(self, view: TensorType, offset: int) -> Term | None:
        """The product that gives just the elements of a view of this one, if there is such."""
        factors = []
        for x, places in zip(self.operands, self.places, strict=True):
            *strides, step = strides_at(x.type.strides, places)
            if not self.depth or (carried := carried_over(view, offset, self.type, tuple(strides))) is None:
                return None
            shape = [size if stride else 1 for size, stride in zip(view.shape, carried[0], strict=True)]
            factors.append(Alias(strided_type(self.dtype, (*shape, self.depth), (*carried[0], step)), x, carried[1]))
        same = tuple(range(len(view.shape) + 1))
        part = Product(result_type(view.dtype, view.shape, [view]), factors[0], factors[1], (same, same), self.depth)
        part.node = self.node
        return part

    def _strides(self, memory: Mapping[Term, View]) -> tuple[Shape, Shape]:
        a, b = self.operands
        return strides_at(memory[a].strides, self.places[0]), strides_at(memory[b].strides, self.places[1])

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        a, b = self._strides(memory)
        self.choice = _choose(self.type, a, b, self.depth, self.dtype)
        self.cost = self.choice.nanoseconds / self.type.size if self.choice.part == self.depth else 0.1
        return [a[:-1], b[:-1]]

    def blocks(self, space: Space, memory: Mapping[Term, View], fixed: Mapping[int, int]) -> list[int] | None:
        matrices, choice = _in_space(space, *self._strides(memory)), self.choice
        if choice.part < self.depth:
            return [fixed.get(axis, size) for axis, size in enumerate(space.sizes)]
        has_own_layout = self not in memory or memory[self].strides == self.type.strides
        if has_own_layout and tuple([factor.size for factor in matrices.factors()]) != choice.extents:
            return None  # the other terms cut its matrices into smaller ones
        if choice.side_by_side:
            return _side_by_side_blocks(matrices, self.depth, self.dtype, fixed)
        matrices = matrices.swapped() if choice.method.swapped else matrices
        return _blocks(matrices, choice, self.depth, self.dtype, fixed, self in memory)

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        matrices, out = _in_space(space, *self._strides(memory)), tiles[self]
        a, b = (memory[x] for x in self.operands)
        if self.choice.part < self.depth:
            return self._emit_in_parts(loop, matrices, out, a, b)
        if self.choice.side_by_side:
            return multiply_side_by_side(loop, matrices, out, a, b, self.depth)
        method = self._method(matrices, out.strides)
        large = [tiles[x] for x in tiles if x in memory and x.type.size == self.type.size > _STREAM_FROM]
        multiply(
            loop, loop.axes, matrices, method, (out, a, b), self.depth, 0, large if self.depth >= _STREAM_DEPTH else ()
        )

    def _method(self, matrices: Matrices, out: Shape) -> Method:
        """The layout of the tile may turn the register tile round, which adds in the same order."""
        chosen = self.choice.method
        if chosen.dots:
            return chosen
        way = next(way for way in matrices.methods(self.depth, self.dtype, out) if not way.dots)
        return way._replace(chunk=chosen.chunk)

    def _emit_in_parts(self, loop: Loop, matrices: Matrices, out: View, a: View, b: View) -> None:
        part, size, axes = self.choice.part, self.type.size, loop.axes
        count, strides = -(-self.depth // part), dense_strides(matrices.sizes)
        parts = loop.shared(out.dtype, count * size, strides)
        a_strides, b_strides = ((*own[:-1], own[-1] * part, own[-1]) for own in (matrices.a, matrices.b))
        split = matrices._replace(sizes=(*matrices.sizes, count), a=a_strides, b=b_strides)
        whole = {axis: split.sizes[axis] for axis in (split.rows, split.columns) if axis is not None}
        with Loop(loop.assembly, split.sizes, self.choice.nanoseconds, 1, whole, range(len(split.sizes))) as before:
            to = parts.with_strides((*strides, size))
            multiply(before, before.axes, split, self._method(matrices, strides), (to, a, b), self.depth, part)
        plane = Plane(axes, [axis for axis in axes if strides[axis] == 1])
        plain = writable(loop, out, plane)
        loop.call(products(self.dtype).add_parts, [plain, parts], axes, plane.columns, None, [count, size])
        write_back(loop, out, plain, plane)


def _blocks(
    matrices: Matrices, choice: _Choice, depth: int, dtype: Type, fixed: Mapping[int, int], is_stored: bool
) -> list[int] | None:
    """A tile with many rows, since each packs its panels anew; and enough tiles for the threads to end together."""
    method, itemsize = choice.method, working_dtype(dtype).itemsize
    all_rows, all_columns = (factor.size for factor in matrices.factors())
    threads, panel = threads_for(choice.nanoseconds / 2), tile_vectors() * lanes_of(dtype)
    count = math.prod([matrices.sizes[axis] for axis in matrices.batch()])
    most = ROWS_PER_PACK if method.packs_b or method.dots else min(ROWS_PER_PACK, 2 * _WHOLE_TILES + 4 * depth)
    elements = (_TILE_BYTES if depth > panel or method.packs_b else 2 * _SMALL_TILE_BYTES) // itemsize
    if method.packs_a:  # which is then packed anew for each tile, so that wants many columns too
        elements *= 4 if is_stored and not fixed else 1
        most = min(most, math.isqrt(elements))
    rows, columns = (fixed.get(-1 if axis is None else axis) for axis in (matrices.rows, matrices.columns))
    frees_rows, frees_columns = rows is None, columns is None
    if rows is None:
        if columns:
            most = max(min(most, elements // columns), 1)
        elif all_columns <= panel and not (method.packs_a or method.packs_b or method.dots):
            most = max(most, _SMALL_TILE_BYTES // (itemsize * all_columns))
        rows = min(evenly(all_rows, most, _WHOLE_TILES if most > _WHOLE_TILES else 1), all_rows)
    unit = 16 if method.dots else panel
    if columns is None:
        columns = min(evenly(all_columns, max(elements // rows, unit), unit), all_columns)

    def waste(rows: int, columns: int) -> float:
        """The time of the busiest thread, with that to pack, in multiply-adds for each term."""
        down, across = -(-all_rows // rows), -(-all_columns // columns)
        each = (rows + 12 * (method.packs_b or method.dots)) * (
            columns + 12 * method.packs_a + 300 * (depth > 64 and method.streams_b())
        ) + 4e4 / (depth + 8)
        tiles = count * down * across
        return each * (-(-tiles // threads) + (0.25 if threads > 1 else 0))

    if threads > 1 and count < threads * _TILES_PER_THREAD * 4:
        heights = _finer(all_rows, rows, _WHOLE_TILES // 4, threads) if frees_rows else [rows]
        widths = _finer(all_columns, columns, unit, threads) if frees_columns else [columns]
        rows, columns = min([(h, w) for h in heights for w in widths], key=lambda tile: waste(*tile))
    is_shared = depth * all_columns * itemsize > 2 * _SMALL_TILE_BYTES and count < threads
    if fixed and (
        rows < min(all_rows, _FEWEST_ROWS if is_shared else _WHOLE_TILES)
        or columns < min(all_columns, panel)
        or rows * columns > 4 * elements
        or count * -(-all_rows // rows) * -(-all_columns // columns) < threads
    ):
        return None
    blocks = [fixed.get(axis, 1) for axis in range(len(matrices.sizes))]
    room = _SMALL_TILE_BYTES // (itemsize * rows * columns)
    room = min(room, count // (threads * _TILES_PER_THREAD)) if threads > 1 else room
    for axis in reversed(matrices.batch()):
        blocks[axis] = fixed.get(axis) or evenly(matrices.sizes[axis], max(room, 1))
        room //= blocks[axis]
    for own, block in ((matrices.rows, rows), (matrices.columns, columns)):
        if own is not None:
            blocks[own] = block
    return blocks


def _side_by_side_blocks(matrices: Matrices, depth: int, dtype: Type, fixed: Mapping[int, int]) -> list[int]:
    rows, columns = (factor.size for factor in matrices.factors())
    room = _SMALL_TILE_BYTES // (working_dtype(dtype).itemsize * ((rows + columns) * depth + rows * columns))
    batch, longest = matrices.batch(), matrices.longest_batch()
    count = min(max(room - room % 32, 32), _MOST_SIDE_BY_SIDE)
    sizes = [count if axis == longest else 1 if axis in batch else size for axis, size in enumerate(matrices.sizes)]
    return [fixed.get(axis, size) for axis, size in enumerate(map(min, sizes, matrices.sizes))]


def _finer(total: int, block: int, unit: int, threads: int) -> set[int]:
    """A block, and a few smaller ones that might be shared out more evenly."""
    count = -(-total // block)
    counts = rounded_up(count, threads), 2 * rounded_up(count, threads), threads * _TILES_PER_THREAD, 2 * count
    return {block, *[min(rounded_up(-(-total // each), unit), block) for each in counts]}


def multiply(
    loop: Loop,
    axes: Axes,
    matrices: Matrices,
    method: Method,
    views: tuple[View, ...],
    terms: int,
    part: int = 0,
    streams: Sequence[View] = (),
) -> None:
    """Add the stage for a tile. With a `part`, the loop's last axis goes over parts of the sums, of that length.

    `streams` are arrays like the result that the loop goes through, to be prefetched. The first is taken to be written.
    """
    out, a, b = views
    if method.swapped:
        matrices, a, b = matrices.swapped(), b, a
    a, b = a.with_strides(matrices.a[:-1]), b.with_strides(matrices.b[:-1])
    rows, columns = ([axis for axis in axes if axis == own] for own in (matrices.rows, matrices.columns))
    plane = Plane(axes, [] if method.dots else columns)
    plain = writable(loop, out, plane)
    batch = max([axis for axis in matrices.batch() if axis in axes], key=loop.blocks.__getitem__, default=None)
    lanes, chunk = lanes_of(a.dtype), min(method.chunk, part or terms)
    copy_row = rounded_up(chunk, 2 * lanes) + lanes  # an odd number of registers, or rows would share a cache set
    panel_row = min(rounded_up(loop.extent(columns), lanes), tile_vectors() * lanes)
    fetches = matrices.factors()[1].size * terms * a.dtype.itemsize > _FETCH_FROM and (method.dots or method.packs_b)
    streams = [v for v in streams if columns and v.strides[columns[0]] == 1 and v.dtype.itemsize == out.dtype.itemsize]
    none = View(NO_SLOT, 0, out.dtype, (0,) * len(loop.sizes))
    job = Job._make([
        *((1, 1) if batch is None else (loop.sizes[batch], loop.blocks[batch])),
        *[0 if batch is None else view.strides[batch] for view in (plain, a, b)],
        terms, part or terms, method.chunk, matrices.a[-1], matrices.b[-1],
        int(method.packs_a), int(method.packs_b), copy_row, panel_row, int(fetches),
    ])  # fmt: skip
    operands = [
        plain,
        a,
        b,
        loop.scratch(out.dtype, (), method.packs_a * rounded_up(loop.extent(rows), lanes) * copy_row),
        loop.scratch(out.dtype, (), 0 if method.dots else rounded_up(chunk, lanes) * panel_row),
        _position(loop, batch, 1),
        _position(loop, len(loop.sizes) - 1, part),
        loop.assembly.table([*job]),
        *[*streams, none, none][:2],
    ]
    kernels = products(a.dtype)
    kernel = kernels.multiply_by_dots if method.dots else kernels.multiply_by_tiles
    loop.call(kernel, operands, [axis for axis in axes if axis != batch], columns, rows)
    write_back(loop, out, plain, plane)


def multiply_side_by_side(loop: Loop, matrices: Matrices, out: View, a: View, b: View, depth: int) -> None:
    """Add the stages that turn a tile of small matrices so that the batch runs fastest, multiply, and turn back."""
    lanes = [axis for axis in loop.axes if axis == matrices.longest_batch()]
    summed, unused = loop.add_axis(depth), (0,) * (len(loop.sizes) - 1 - len(matrices.sizes))

    def plane(view: View, *more: int) -> Plane:
        return Plane(sorted([*loop.axes, *more], key=lambda axis: -abs(view.strides[axis])), lanes)

    factors = [x.with_strides((*own[:-1], *unused, own[-1])) for x, own in ((a, matrices.a), (b, matrices.b))]
    factors = [readable(loop, x, plane(x, summed)) for x in factors]
    plain = writable(loop, out, plane(out))
    steps = [x.strides[summed] for x in factors]
    loop.call(products(a.dtype).multiply_side_by_side, [plain, *factors], loop.axes, lanes, None, [depth, *steps])
    write_back(loop, out, plain, plane(out))


def _position(loop: Loop, axis: int | None, scale: int) -> View:
    """An operand whose address is the index at which a tile starts along an axis."""
    return View(NO_SLOT, 0, int8, tuple([scale * (each == axis) for each in range(len(loop.sizes))]))
