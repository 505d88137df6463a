"""The matrices in a product, and the choice of a way to multiply them."""

from __future__ import annotations

import functools
from typing import NamedTuple

from msops.compiler.tasks.products.methods import (
    Factor,
    Method,
    evenly,
    lanes_of,
    methods,
    side_by_side,
    vectors_in_place,
)
from msops.compiler.views import Space
from msops.dtype import Type
from msops.graph.types import Shape, TensorType
from msops.kernels.products import SHORT_VECTORS

#: For each axis of a product, and then for the one that it sums over, the axis of a factor; or None if that lacks it
Places = tuple[int | None, ...]
_NANOSECONDS_PER_CYCLE = 0.3
_BYTES_PER_CYCLE = 32  # from beyond the nearest cache
_STARTING = 20  # cycles, for each matrix
_PART_CYCLES = 20_000  # at least, for each part of long sums
_MOST_PARTS = 64
_ROWS_PER_COLUMN = 8
_FEWEST_SIDE_BY_SIDE = 24
FEWEST_ROWS = 96  # that repay a pass over a large second factor


def strides_at(strides: Shape, places: Places) -> Shape:
    return tuple([0 if axis is None else strides[axis] for axis in places])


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
def _matrices_of(sizes: Shape, a: Shape, b: Shape) -> Matrices:
    def longest(own: Shape, other: Shape, taken: int | None) -> int | None:
        axes = [axis for axis in range(len(sizes)) if not other[axis] and axis != taken]
        return max(axes, key=lambda axis: (own[axis] != 0, sizes[axis]), default=None)

    if any(b[:-1]):
        columns, last = longest(b, a, None), len(sizes) - 1
        rows = longest(a, b, columns)
        # Along a longer but slower axis, each element would be moved on its own. Only many rows make up for that.
        height = 1 if rows is None else sizes[rows]
        if b[last] and not a[last] and rows != last and _ROWS_PER_COLUMN * sizes[last] >= min(max(height, 48), 384):
            columns = last
        return Matrices(sizes, a, b, rows, columns)
    rows = longest(a, b, None)
    return Matrices(sizes, a, b, rows, longest(b, a, rows))


def in_space(space: Space, a: Shape, b: Shape) -> Matrices:
    return _matrices_of(tuple(space.sizes), (*space.along(a), a[-1]), (*space.along(b), b[-1]))


class Choice(NamedTuple):
    """What decides the order of the additions. It follows from the product alone, whatever loop that is in."""

    method: Method
    extents: tuple[int, int]  # of a matrix
    part: int  # terms. Long sums with few results are shared out in parts.
    nanoseconds: float
    side_by_side: bool = False  # whether small matrices get a lane each, instead of the method


@functools.lru_cache(maxsize=1024)
def choose(type: TensorType, a: Shape, b: Shape, depth: int, dtype: Type) -> Choice:
    space = Space(type.shape, [type.strides, a[:-1], b[:-1]])
    matrices = in_space(space, a, b)
    method = matrices.methods(depth, dtype, space.along(type.strides))[0]
    rows, columns = (factor.size for factor in matrices.factors())
    count = type.size // (rows * columns or 1)
    starting = 0 if vectors_in_place(*matrices.factors(), depth) == SHORT_VECTORS else _STARTING
    if (axis := matrices.longest_batch()) is not None and matrices.sizes[axis] >= _FEWEST_SIDE_BY_SIDE:
        strides = matrices.a[axis], matrices.b[axis], space.along(type.strides)[axis]
        if (cycles := side_by_side(*matrices.factors(), depth, dtype, strides)) < method.cycles + 1.25 * starting:
            return Choice(method, (rows, columns), depth, cycles * count * _NANOSECONDS_PER_CYCLE, True)
    long, short = (rows, columns) if method.swapped else (columns, rows)
    pieces = count * -(-long // (16 if method.dots else 512 if short < 16 else 64)) * -(-short // FEWEST_ROWS)
    parts = min(int(method.cycles / _PART_CYCLES), depth // (4 * min(rows, columns) + 64), _MOST_PARTS // (pieces or 1))
    part = evenly(depth, -(-depth // (parts - parts % 2)), lanes_of(dtype)) if parts > 1 and pieces < 4 else depth
    cycles = max(method.cycles + starting, (rows + columns) * depth * dtype.itemsize / _BYTES_PER_CYCLE)
    return Choice(method, (rows, columns), part, cycles * count * _NANOSECONDS_PER_CYCLE)
