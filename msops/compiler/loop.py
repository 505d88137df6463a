"""A loop under construction: how its space is cut into tiles and shared among threads, and its stages."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from msops.compiler.assembly import Assembly, whole_lines
from msops.compiler.views import WORKSPACE, View
from msops.dtype import Type, uint8
from msops.graph.types import Shape
from msops.kernels.loader import Kernel
from msops.kernels.program import COLUMNS, MAX_OPERANDS, NO_SLOT, PLANES, ROWS, UNUSED
from msops.runtime.device import thread_count
from msops.runtime.plan import Fault

Axes = Sequence[int]

NANOSECONDS_PER_BYTE = 0.008  # to move data that is in a core's own cache
_NANOSECONDS_PER_THREAD = 1200  # less work than this is not worth a thread
_TILES_PER_THREAD = 4
_PREFETCH_BYTES = 4096
# A CPU that sees a walk down the rows of a tile prefetches rows past the last. If those were another thread's scratch
# memory, both threads would run at half speed.
_BETWEEN_THREADS = (128 << 10) + 5 * 64
_MOST_CACHED = 2 << 20  # bytes of scratch memory that a core may keep from one loop to the next


def threads_for(nanoseconds: float) -> int:
    return max(1, min(thread_count(), int(nanoseconds / _NANOSECONDS_PER_THREAD)))


def _choose_blocks(
    sizes: Sequence[int], wishes: Mapping[int, int], elements: int, threads: int, fixed: Axes
) -> list[int]:
    """Grant the wishes, then grow the tile from its fastest axis on, until it has about so many elements."""
    blocks = [min(size, wishes.get(axis, 1)) for axis, size in enumerate(sizes)]
    for axis in reversed(range(len(sizes))):
        if axis in fixed:
            continue
        wanted = max(blocks[axis], elements * blocks[axis] // math.prod(blocks))
        if wanted < sizes[axis]:
            if wanted > blocks[axis]:
                count = -(-sizes[axis] // wanted)
                even = -(-sizes[axis] // (count + -count % threads))
                whole_vectors = 128 if even >= 512 else 16 if even >= 64 else 1
                blocks[axis] = min(max(even + -even % whole_vectors, blocks[axis]), sizes[axis])
            break
        blocks[axis] = sizes[axis]
    return blocks


class Loop:
    """Use it in a `with` block, at whose end it joins the program. No size may be 0."""

    def __init__(
        self,
        assembly: Assembly,
        sizes: Sequence[int],
        nanoseconds: float,
        elements: int,
        wishes: Mapping[int, int],
        fixed: Axes = (),
    ) -> None:
        """`elements` is how large a tile may grow, and `wishes` how large it must be along some axes.

        Along the `fixed` axes it stays as wished.
        """
        self.assembly = assembly
        self.sizes = list(sizes)
        self.split = 0  # the reduced axis, if any, along which each tile leaves a partial result
        self.stream = False  # whether results are too large to stay in the cache
        self.has_records = False  # whether its copies may use `catalog.interleaving`, which it has then loaded
        self.traffic = 0  # the bytes of its operands and results, if a stage needs to know
        threads = threads_for(nanoseconds)
        if threads > 1:
            elements = min(elements, math.prod(sizes) // (threads * _TILES_PER_THREAD))
        self.blocks = _choose_blocks(sizes, wishes, elements, threads, fixed)
        self.tiles = math.prod([-(-size // block) for size, block in zip(sizes, self.blocks, strict=True)])
        self.threads = min(threads, self.tiles)
        #: The axes along which a tile has more than one element, the slowest first
        self.axes = [axis for axis, block in enumerate(self.blocks) if block > 1]
        self._stages: list[tuple[Kernel, Sequence[View], Axes, Axes, Axes, Sequence[int], Fault | None]] = []
        self._scratch_bytes = 0
        self._allocated: list[View] = []
        self._once: set[int] = set()  # stages, by number
        self.written: list[View] = []  # what its stages compute, which therefore cannot be copied beforehand
        #: The copies that stages have asked for so far, by the original view and the axes of the copy
        self.staged: dict[tuple[View, tuple[int, ...]], View] = {}
        assembly.nanoseconds += nanoseconds

    def __enter__(self) -> Loop:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            apart = self._scratch_bytes and self._scratch_bytes + _BETWEEN_THREADS
            if self.threads > 1 and apart <= _MOST_CACHED:  # see `Assembly._settle_scratch`
                words = self._encode(NO_SLOT, 0, apart)
            else:
                scratch = self.shared(uint8, (self.threads - 1) * apart + self._scratch_bytes, ())
                words = self._encode(WORKSPACE, scratch.offset, apart)
            self.assembly.add_loop(words, [stage[0] for stage in self._stages], self.threads)
            self.assembly.free(*self._allocated)

    def extent(self, axes: Axes) -> int:
        return math.prod(map(self.blocks.__getitem__, axes))

    def is_whole(self, axis: int) -> bool:
        return self.blocks[axis] == self.sizes[axis]

    def add_axis(self, size: int) -> int:
        """An axis that every tile has whole, and that only some stages run over. Views may leave out its stride."""
        self.sizes.append(size)
        self.blocks.append(size)
        return len(self.sizes) - 1

    def run(self, views: Sequence[View], axes: Axes) -> Axes:
        """The last few of `axes` that all views can walk as if they were one."""
        start = max(len(axes) - 1, 0)
        while start:
            outer, inner = axes[start - 1], axes[start]
            size = self.sizes[inner]
            if self.blocks[inner] != size or any([v.strides[outer] != v.strides[inner] * size for v in views]):
                break
            start -= 1
        return axes[start:]

    def longest_run(self, views: Sequence[View], axes: Axes) -> Axes:
        if len(axes) < 2:
            return axes
        return max([self.run(views, axes[:end]) for end in range(len(axes), 0, -1)], key=self.extent)

    def streams(self, view: View, columns: Axes) -> bool:
        """Whether to write a view past the caches. That is very slow for cache lines that are written in part."""
        row_bytes = self.extent(columns) * view.dtype.itemsize
        whole_lines = row_bytes >= 4096 or (row_bytes % 256 == 0 and self.sizes[columns[-1]] % 64 == 0)
        return self.stream and whole_lines and not view.per_thread

    def ahead(self, view: View, rows: Axes, columns: Axes) -> int:
        """The offset of what a stage will read in about the time that memory takes to answer."""
        if not columns or view.per_thread:
            return 0
        step, row_step = view.strides[columns[-1]], view.strides[rows[-1]] if rows else 0
        elements = _PREFETCH_BYTES // max(min(abs(step) * view.dtype.itemsize, 64), 1)
        if not row_step or self.extent(columns) > 2 * elements:
            return step * elements
        return row_step * -(-elements // self.extent(columns))

    def scratch(self, dtype: Type, axes: Axes = (), count: int = 1, unbroken: Axes = ()) -> View:
        """Memory of each thread, for `count` elements at every point of the tile along `axes`, the slowest first.

        There are no gaps along the `unbroken` axes.
        """
        strides = [0] * len(self.sizes)
        for axis in reversed(axes):
            if count * dtype.itemsize % 1024 == 0 and axis not in unbroken:
                count += 64 // dtype.itemsize  # or a walk down the rows would keep hitting one set of the cache
            strides[axis] = count
            count *= self.blocks[axis]
        start, self._scratch_bytes = self._scratch_bytes, self._scratch_bytes + whole_lines(count * dtype.itemsize)
        return View(WORKSPACE, start, dtype, tuple(strides), True)

    def shared(self, dtype: Type, count: int, strides: Shape) -> View:
        """Memory for all threads that lasts as long as the loop."""
        self._allocated.append(self.assembly.allocate(dtype, count, strides))
        return self._allocated[-1]

    def call(
        self,
        kernel: Kernel,
        views: Sequence[View],
        axes: Axes,
        columns: Axes,
        rows: Axes | None = None,
        constants: Sequence[int] = (),
        fault: Fault | None = None,
    ) -> None:
        """Add a stage over `axes`. Those in neither `columns` nor `rows` are walked by the driver."""
        if len(views) > MAX_OPERANDS:
            raise RuntimeError(f"A kernel has {len(views)} operands, but the driver has room for {MAX_OPERANDS}.")
        if rows is None:
            rows = self.longest_run(views, [axis for axis in axes if axis not in columns])
        self._stages.append((kernel, views, axes, columns, rows, constants, fault))

    def only_once(self) -> None:
        """The last stage does the same for every tile. So each thread need only run it first, on a whole one."""
        self._once.add(len(self._stages) - 1)

    def _encode(self, scratch_slot: int, scratch_start: int, threads_apart: int) -> list[int]:
        rank = len(self.sizes)
        counts = [-(-size // block) for size, block in zip(self.sizes, self.blocks, strict=True)]
        words = [0, rank, self.tiles, self.threads, *self.sizes, *self.blocks, *counts]
        known: dict[tuple[Shape, int, bool, int], tuple[Shape, list[int]]] = {}
        for number, (_, views, axes, columns, rows, constants, fault) in enumerate(self._stages):
            start = len(words)
            words += 0, 0, len(views), number in self._once
            words += (self.assembly.site_of(fault), fault.dtype.itemsize) if fault else (0, 0)
            words += [
                COLUMNS if axis in columns else ROWS if axis in rows else PLANES if axis in axes else UNUSED
                for axis in range(rank)
            ]
            steps: list[int] = []
            row, column = rows[-1] if rows else None, columns[-1] if columns else None
            for slot, offset, dtype, strides, per_thread, per_tile in views:
                key = strides, dtype.itemsize, not per_thread, per_tile
                padded, encoded = known.get(key) or known.setdefault(key, self._encode_strides(*key))
                words += (scratch_slot, scratch_start + offset, threads_apart) if per_thread else (slot, offset, 0)
                words += encoded
                steps += 0 if row is None else padded[row], 1 if column is None else padded[column]
            words += *steps, *constants
            words[start] = len(words) - start
        words[0] = len(words)
        return words

    def _encode_strides(self, strides: Shape, itemsize: int, moves: bool, per_tile: int) -> tuple[Shape, list[int]]:
        """A stride for every axis; and in bytes, those inside a tile and those from tile to tile."""
        strides += (0,) * (len(self.sizes) - len(strides))
        between = [stride * block * moves for stride, block in zip(strides, self.blocks, strict=True)]
        if per_tile:
            between[self.split] = per_tile
        return strides, [stride * itemsize for stride in (*strides, *between)]
