"""The k-th element along an axis, and its index."""

from __future__ import annotations

import math
from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop, threads_for
from msops.compiler.staging import Plane, readable
from msops.compiler.tasks.along import Along, inner_size, kept_axes, neighbours, side_by_side, writing
from msops.compiler.terms import Cut, Sibling, Task, Term
from msops.compiler.views import Space, View
from msops.dtype import int64
from msops.graph.types import TensorType, dense_strides, tensor_type
from msops.kernels import catalog
from msops.kernels.catalog import KEY_PADDING, TALLY_WORDS, columns_at_once, key_type

_LONG = 1 << 17  # the keys of a longer row would not stay in the cache
_SHARED_FROM = 1 << 15  # a longer row is worth sharing among threads that would have none
_CHUNK = 1 << 12
_COST = 0.25


def kth(type: TensorType, x: Term, axis: int, k: Term) -> tuple[Term, ...]:
    """The values, of `type`, and their indices. Both keep `axis`, at length 1."""
    catalog.selections(type.dtype)
    catalog.copies(type.dtype)
    n = x.type.shape[axis]
    too_few_rows = type.size < threads_for(_COST * x.type.size)
    values = (_LongKth if n > _LONG or (n > _SHARED_FROM and too_few_rows) else _Kth)(type, x, axis, k)
    Sibling(tensor_type(int64, type.shape, type.strides), values)
    return values.results


class _Kth(Task):
    tiled = 1

    def __init__(self, type: TensorType, x: Term, axis: int, k: Term) -> None:
        super().__init__(type, x, k)
        self.space, self.reduced, self.n = x.type.shape, Cut((axis,)), x.type.shape[axis]
        # Ranking costs n^2 for a vector of rows, and selection about n + 300 for each row.
        lanes = min(columns_at_once(type.dtype), type.size)
        self.across = self.n**2 * 1.5 <= lanes * (self.n + 150)
        self.cost = _COST + (0 if self.across else 60 / self.n)

    def wishes(self, space: Space, memory: Mapping[Term, View]) -> dict[int, int]:
        if self.across and inner_size(space) > 1:
            return {len(space.sizes) - 1: 4 * columns_at_once(self.type.dtype)}
        return neighbours(space, self.n, self.type.dtype.itemsize)

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        kernels, key = catalog.selections(self.type.dtype), key_type(self.type.dtype)
        x, k = tiles[self.operands[0]], space.project(memory[self.operands[1]])
        results, along = [tiles[result] for result in self.results], space.reduced
        if self.across:
            kept = kept_axes(loop, space)
            columns = side_by_side(loop, kept, results)
            x = readable(loop, x, Plane(loop.axes, columns))
            keys = loop.scratch(key, count=self.n * columns_at_once(self.type.dtype))
            with writing(loop, results, Plane(kept, columns)) as plain:
                loop.call(kernels.columns, [*plain, x, k, keys], loop.axes, columns, along)
        else:
            x = readable(loop, x, Plane(loop.axes, along))
            buffers = [loop.scratch(key, count=self.n + KEY_PADDING) for _ in range(3)]
            loop.call(kernels.rows, [*results, x, k, *buffers], loop.axes, along)


class _LongKth(Along):
    """See `kernels/jit/kth_long.py`."""

    def __init__(self, type: TensorType, x: Term, axis: int, k: Term) -> None:
        super().__init__(type, axis, x, k)

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        if not self.type.size:
            return
        kernels, key = catalog.selections(self.type.dtype), key_type(self.type.dtype)
        space, (values, indices, x, k) = self.project(memory)
        (along,), n, rows = space.reduced, self.n, self.type.size

        samples = int(n ** (2 / 3) / 4)
        margin = 2 * math.isqrt(samples) + 1  # four standard deviations of the rank of the k-th key in the sample
        capacity = 3 * margin * n // samples  # one and a half times the keys that the bracket should hold
        row_strides = dense_strides(tuple([1 if axis == along else size for axis, size in enumerate(space.sizes)]))
        state, tallies, collected = per_row = [
            assembly.allocate(dtype, rows * count, tuple([stride * count for stride in row_strides]))
            for dtype, count in [(int64, 8), (int64, -(-n // _CHUNK) * TALLY_WORDS), (key, capacity + KEY_PADDING)]
        ]
        whole_rows = {along: n}
        with Loop(assembly, space.sizes, 8 * rows * samples, 1, whole_rows) as loop:
            buffers = [loop.scratch(key, count=samples + KEY_PADDING) for _ in range(3)]
            loop.call(kernels.bracket, [state, x, k, *buffers], [along], [along], constants=[samples, margin])
        beside = {axis: 16 for axis in range(along + 1, len(space.sizes))[-1:]}
        with Loop(assembly, space.sizes, 0.1 * space.size, 1, {along: _CHUNK, **beside}, [along]) as loop:
            loop.split = along
            views = [
                state,
                tallies._replace(per_tile=TALLY_WORDS),
                collected,
                readable(loop, x, Plane(loop.axes, [along])),
            ]
            keys = loop.scratch(key, count=_CHUNK + KEY_PADDING)
            loop.call(kernels.sift, [*views, keys], loop.axes, [along], constants=[capacity])
        with Loop(assembly, space.sizes, rows * (_COST * capacity + _CHUNK), 1, whole_rows) as loop:
            buffers = [loop.scratch(key, count=capacity + KEY_PADDING) for _ in range(2)]
            operands = [values, indices, x, k, state, tallies, collected, *buffers]
            loop.call(kernels.settle, operands, [along], [along], constants=[_CHUNK, capacity])
        assembly.free(*per_row)
