"""The first `k` elements of a stable sort along an axis, and their indices. See `kernels/jit/sort.py`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Axes, Loop, threads_for
from msops.compiler.staging import Plane, flatten, readable
from msops.compiler.tasks.along import Along, inner_size, kept_axes, neighbours, writing
from msops.compiler.terms import Sibling, Term
from msops.compiler.views import Space, View, without
from msops.dtype import Type, int32, int64
from msops.graph.types import TensorType, dense_like, dense_strides, tensor_type
from msops.kernels import catalog
from msops.kernels.catalog import KEY_PADDING, key_type
from msops.kernels.loader import Kernel, load
from msops.kernels.program import NO_SLOT
from msops.kernels.target import register_width, target

_EXTENT_WORDS = 3
_TILE = 1 << 11  # elements, whose keys and positions stay in the nearest cache
_CHUNK = 1 << 16  # the first few of a much longer row are found among those of its chunks
_SHARED_FROM = 1 << 13  # a longer row is worth sharing among threads that would have none
_MOST_SHARES = 32  # each reads the whole row
_TRANSPOSED = 1 << 11  # the longest rows that are copied to lie side by side


class _Kernels(NamedTuple):
    all_keys: Kernel
    best_keys: Kernel
    share_of_keys: Kernel
    store_rows: Kernel
    sort_columns: Kernel


@functools.cache
def _orderings(key: Type) -> dict[Type, Kernel]:
    """By the dtype of the words."""
    kernels = {word: Kernel("ordering", "order_rows", (key, int32, key, int64, word, word)) for word in (int32, int64)}
    load(*kernels.values())
    return kernels


@functools.cache
def _kernels(dtype: Type) -> _Kernels:
    key = key_type(dtype)
    tiles = [
        (key, int64, dtype),
        (key, key, int64, dtype, key),
        (key, key, int64, dtype, int64),
        (dtype, int32, key, int32, key, int64, dtype, int32),
        (dtype, int32, dtype, int64),
    ]
    kernels = _Kernels(*[Kernel("sort", name, dtypes) for name, dtypes in zip(_Kernels._fields, tiles, strict=True)])
    load(*kernels)
    for copied in dtype, int32:
        catalog.copies(copied)
    return kernels


def sorted_type(x: TensorType, axis: int, k: int) -> TensorType:
    shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
    return dense_like(x, shape)


def first_in_order(x: Term, axis: int, k: int | None, descending: bool) -> tuple[Term, ...]:
    """The values, of the `sorted_type`, and their int32 indices. With no `k`, they are all."""
    _kernels(x.type.dtype)
    n = x.type.shape[axis]
    if k is None:
        return _WholeSort(axis, n, descending, n, x).results
    if n <= 2 * _CHUNK or k > _CHUNK // 16:
        return _Sort(axis, k, descending, n, x).results
    found = _Sort(axis, k, descending, -(-n // -(-n // _CHUNK)), x)  # even chunks, so that the last has `k` too
    return _Sort(axis, k, descending, found.type.shape[axis], *found.results).results


def _word_type(dtype: Type, n: int) -> Type:
    """int32 if it holds a key and a position, or so much of the key that few of `n` random ones collide."""
    fits = 8 * dtype.itemsize + (n - 1).bit_length() <= 32
    return int32 if fits or n <= (600 if dtype.itemsize == 8 else 1500) else int64


class _Sort(Along):
    """Takes `k` elements from each `chunk` of the axis. A second operand gives the elements' indices."""

    def __init__(self, axis: int, k: int, descending: bool, chunk: int, x: Term, *labels: Term) -> None:
        type = sorted_type(x.type, axis, k * -(-x.type.shape[axis] // max(chunk, 1)))
        super().__init__(type, axis, x, *labels)
        self.k, self.flip, self.chunk = k, -descending, chunk
        Sibling(tensor_type(int32, type.shape, type.strides), self)

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        self._load()
        if not self.type.size:
            return
        space, views = self.project(memory)
        n, k, dtype, inner = self.chunk, self.k, self.type.dtype, inner_size(space)
        rows, lanes = space.size // n, register_width(key_type(dtype))
        # Nanoseconds for a row: inserting each element among the first `k`, or sorting the row alone
        across = n * ((k - k * (k - 1) / (2 * n)) * 0.8 / min(lanes, rows) + 0.12 * (inner < lanes))
        alone = 30 + k * 0.12 * k.bit_length() + (100 + 0.06 * n) * (k < n) + 0.12 * n * (inner > 1)
        if across < alone and len(views) == 3 and n == self.n and (n <= _TRANSPOSED or inner >= lanes):
            self._side_by_side(assembly, space, views, across * rows)
        elif n == self.n and 4 * k > n > _SHARED_FROM and inner == 1 and rows < threads_for(alone * rows):
            self._shared(assembly, space, views, alone * rows)
        else:
            wishes = {**neighbours(space, n, dtype.itemsize), **dict.fromkeys(space.reduced, n)}
            with Loop(assembly, space.sizes, alone * rows, _TILE, wishes, space.reduced) as loop:
                kept = kept_axes(loop, space)
                self._stages(loop, space, views, lambda dtype: loop.scratch(dtype, kept, n + KEY_PADDING, kept))

    def _load(self) -> None:
        _orderings(key_type(self.type.dtype))

    def _results(self, loop: Loop, space: Space, views: list[View]) -> tuple[int, list[View]]:
        """An axis of `k` elements, and the results with that in place of the sorted one."""
        ranks, results = loop.add_axis(self.k), []
        for view in views[:2]:
            strides, step = view.strides, 0
            for along in space.reduced:
                strides, step, loop.split = without(strides, along), strides[along], along
            strides += (0,) * (ranks - len(strides))
            per_tile = step * self.k if self.chunk < self.n else 0
            results.append(view._replace(strides=(*strides, step or 1), per_tile=per_tile))
        return ranks, results

    def _side_by_side(self, assembly: Assembly, space: Space, views: list[View], work: float) -> None:
        along, dtype = space.reduced, self.type.dtype
        wishes = dict.fromkeys(space.kept()[-1:], 32) | dict.fromkeys(along, self.n)
        with Loop(assembly, space.sizes, work, 2 * _TILE, wishes, along) as loop:
            kept = kept_axes(loop, space)
            columns = loop.run(views, kept) if inner_size(space) >= 32 else flatten(loop, kept)
            x = readable(loop, views[2], Plane(loop.axes, columns))
            slots = loop.scratch(int64, count=3 * (self.k + 1) * target().register_bytes // key_type(dtype).itemsize)
            ranks, results = self._results(loop, space, views)
            with writing(loop, results, Plane([ranks, *kept], columns)) as plain:
                # The kernel's rows are those of `x`, and it takes the results' step from them too.
                plain = [_moved(view, ranks, along) for view in plain]
                kernel = _kernels(dtype).sort_columns
                loop.call(kernel, [*plain, x, slots], loop.axes, columns, along, [self.flip, self.k])

    def _shared(self, assembly: Assembly, space: Space, views: list[View], work: float) -> None:
        rows = space.size // self.n
        shares = min(threads_for(work) // math.gcd(threads_for(work), rows), _MOST_SHARES)
        room = self.n + (shares + 1) * KEY_PADDING
        strides = dense_strides(tuple([*space.sizes[:-1], 1, 1]))
        with Loop(assembly, [*space.sizes, shares], work, 1, dict.fromkeys(space.reduced, self.n)) as loop:
            views = [view.with_strides([*view.strides, 0]) for view in views]
            number = assembly.table([*range(shares)]).with_strides([*[0] * len(space.sizes), 1])

            def buffer(dtype: Type) -> View:
                return loop.shared(dtype, rows * room, tuple([stride * room for stride in strides]))

            self._stages(loop, space, views, buffer, number)

    def _find_keys(
        self,
        loop: Loop,
        space: Space,
        keys: View,
        positions: View,
        x: View,
        share: View | None,
        spare: View | None = None,
    ) -> View:
        """Returns the rows' extents. With room to `spare`, it finds only the keys that can be among the first `k`."""
        kernels, kept = _kernels(self.type.dtype), kept_axes(loop, space)
        extents = loop.scratch(int64, kept, _EXTENT_WORDS, kept)
        if share:
            kernel, views, constants = kernels.share_of_keys, [keys, positions, extents, x, share], [loop.sizes[-1]]
        elif spare:
            groups = max(32, 1 << (3 * self.k).bit_length())
            kernel, views, constants = kernels.best_keys, [keys, positions, extents, x, spare], [self.k, groups]
        else:
            kernel, views, constants = kernels.all_keys, [keys, extents, x], []
        loop.call(kernel, views, loop.axes, space.reduced, constants=[self.flip, *constants])
        return extents

    def _stages(
        self, loop: Loop, space: Space, views: list[View], buffer: Callable[[Type], View], share: View | None = None
    ) -> None:
        """`buffer` gives room for each row. With the number of a `share`, a tile sorts only that part of its row."""
        dtype, n, k, along, kept = self.type.dtype, self.chunk, self.k, space.reduced, kept_axes(loop, space)
        kernels, key, whole = _kernels(dtype), key_type(dtype), Plane(loop.axes, along)
        selects = share is None and n > 32 + 1.5 * k
        word = _word_type(dtype, min(n, 2 * k) if selects else n)
        x, *labels = [readable(loop, view, whole) for view in views[2:]]
        origin = View(NO_SLOT, 0, int32, tuple([int(axis in along) for axis in range(len(loop.sizes))]))
        keys, ordered, order = buffer(key), buffer(key), buffer(int32)
        positions = buffer(key) if selects or share else keys
        words = [buffer(word) if share else loop.scratch(word, count=n + KEY_PADDING) for _ in range(2)]
        extents = self._find_keys(loop, space, keys, positions, x, share, ordered if selects else None)
        loop.call(_orderings(key)[word], [ordered, order, keys, extents, *words], kept, [])
        ranks, results = self._results(loop, space, views)
        with writing(loop, results, Plane([*kept, ranks], [ranks])) as plain:
            operands = [*plain, ordered, order, positions, extents, x, *(labels or [origin])]
            constants = [self.flip, positions is not keys, len(labels)]
            loop.call(kernels.store_rows, operands, [*kept, ranks], [ranks], constants=constants)


class _WholeSort(_Sort):
    """It takes half as long if nothing reads the indices."""

    may_skip = True

    def _kernel(self) -> Kernel:
        dtype, key = self.type.dtype, key_type(self.type.dtype)
        return Kernel("sort_values", "sort_values", (dtype, key, key, int64, dtype))

    def _load(self) -> None:
        if self.results[1] in self.unread:
            load(self._kernel())
        else:
            super()._load()

    def _stages(
        self, loop: Loop, space: Space, views: list[View], buffer: Callable[[Type], View], share: View | None = None
    ) -> None:
        if self.results[1] not in self.unread:
            return super()._stages(loop, space, views, buffer, share)
        key, kept = key_type(self.type.dtype), kept_axes(loop, space)
        x, keys, spare = readable(loop, views[2], Plane(loop.axes, space.reduced)), buffer(key), buffer(key)
        extents = self._find_keys(loop, space, keys, spare, x, share)
        ranks, results = self._results(loop, space, views)
        with writing(loop, results[:1], Plane([*kept, ranks], [ranks])) as plain:
            loop.call(self._kernel(), [*plain, keys, spare, extents, x], [*kept, ranks], [ranks], constants=[self.flip])


def _moved(view: View, axis: int, to: Axes) -> View:
    """The view with its stride along `axis` given to the axes `to`."""
    return view.with_strides([view.strides[axis] if n in to else stride for n, stride in enumerate(view.strides)])
