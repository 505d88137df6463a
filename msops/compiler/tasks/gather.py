"""Reading along an axis by index."""

from __future__ import annotations

import math
from collections.abc import Mapping

from msops.compiler import staging
from msops.compiler.assembly import Assembly
from msops.compiler.loop import Axes, Loop
from msops.compiler.terms import Task, Term
from msops.compiler.views import Space, View, without
from msops.dtype import Type, int8
from msops.graph.types import Shape, TensorType
from msops.kernels import catalog
from msops.kernels.catalog import GATHER_WIDTH
from msops.kernels.loader import Kernel, load
from msops.kernels.program import TABLES
from msops.kernels.target import register_width, target
from msops.runtime.device import cache_bytes
from msops.runtime.plan import Fault

_SHORT_RUN = 6  # without masked moves, fewer elements under one index are moved faster one by one
_STRIP_BYTES = 512 << 10  # what a strip of `x` should take of the second-level cache
_MAX_STRIP_BYTES = 4 << 20
_DENSE_ENOUGH = 32  # bytes of a slab for each read, up to which most of its lines are used
_AHEAD_BYTES = 4096  # how much of the coming rows is fetched early


def check_each(assembly: Assembly, kernel: Kernel, x: View, shape: Shape, constants: list[int], fault: Fault) -> None:
    """Add a loop in which a kernel looks for an element to refuse."""
    load(kernel)
    if 0 not in shape:
        space = Space(shape, [x.broadcast(len(shape))])
        views = [space.project(x)]
        with Loop(assembly, space.sizes, 0.4 * space.size, 1 << 15, {}) as loop:
            loop.call(kernel, views, loop.axes, loop.longest_run(views, loop.axes), None, constants, fault)


def check_indices(
    assembly: Assembly, index: View, shape: Shape, size: int, fault: Fault, least: int | None = None
) -> None:
    bounds = [-size if least is None else least, size]
    check_each(assembly, catalog.check_indices(index.dtype), index, shape, bounds, fault)


class Gather(Task):
    """`x[..., index[...], ...]` along `axis`, for an `x` and an `index` of the result's rank, which is at least 1."""

    tiled = 1
    cost = 0.4

    def __init__(self, type: TensorType, index: Term, x: Term, axis: int, fault: Fault) -> None:
        super().__init__(type, index, x)
        self.axis, self.fault = axis, fault
        self.size = x.type.shape[axis]
        run = max([n for n, step in zip(type.shape, x.type.strides, strict=True) if step == 1], default=1)
        if x.type.strides[axis] != 1 and index.type.size * run <= type.size:  # each index picks a contiguous row
            self.cost = min(self.cost, 0.02 + 1 / max(run, 1))
        self.strip: int | None = None  # the axis of the space along which `x` is copied in strips
        if type.shape[axis + 1 :] or axis:
            catalog.copies(type.dtype)

    @property
    def index(self) -> Term:
        return self.operands[0]

    @property
    def x(self) -> Term:
        return self.operands[1]

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        return [without(memory[self.x].strides, self.axis)]

    def check(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        check_indices(assembly, memory[self.index], self.space, self.size, self.fault)

    def wishes(self, space: Space, memory: Mapping[Term, View]) -> dict[int, int]:
        """If `x` runs along another axis, each read uses one element of a cache line, and its neighbours use the rest.

        A tile then takes a narrow strip of that axis and all of the indexed one, so that each line is fetched once.
        The choice is kept in `strip`, for `emit`.
        """
        x, itemsize = memory[self.x], self.type.dtype.itemsize
        strides = space.project(x, self.other_strides(memory)[0]).strides
        closer = [axis for axis, stride in enumerate(strides) if 0 < abs(stride) < abs(x.strides[self.axis])]
        indexed, reads = space.axis_of.get(self.axis), self.space[self.axis]
        worthwhile = 4 if self.x.type.size * itemsize < cache_bytes() // 2 else 2  # reads for each line that is copied
        if not closer or indexed is None or space.reduced or reads * 64 < self.size * itemsize * worthwhile:
            return {}
        strip = min(closer, key=lambda axis: abs(strides[axis]))
        if self.index in memory and not space.project(memory[self.index]).strides[strip]:
            return {}  # one index picks a whole run of elements
        width = max(_STRIP_BYTES // (self.size * itemsize) // 16 * 16, 64 // itemsize, GATHER_WIDTH)
        slab = self.size * abs(x.strides[self.axis]) * itemsize
        if slab <= 2 * _STRIP_BYTES or width >= space.sizes[strip] or self.size * width * itemsize > _MAX_STRIP_BYTES:
            return {}
        self.strip = strip
        return {len(space.sizes) - 1: 64, strip: width, indexed: min(space.sizes[indexed], 8 * self.size)}

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        x, stride = space.project(memory[self.x], self.other_strides(memory)[0]), memory[self.x].strides[self.axis]
        coming, pace = self._coming(space, x, stride)
        if self.strip is not None:
            source = loop.add_axis(self.size)
            spanned = [*[axis for axis in loop.axes if x.strides[axis] and axis != self.strip], source, self.strip]
            strip = loop.scratch(x.dtype, spanned)
            staging.copy(loop, strip, x.with_strides([*x.strides, *[0] * (source - len(x.strides)), stride]), spanned)
            x, stride = strip.with_strides(strip.strides[:source]), strip.strides[source]
        out, index = tiles[self], tiles[self.index]
        of_elements, of_rows = catalog.gathers(x.dtype, index.dtype)
        columns = loop.run([out, index, x], loop.axes)
        steps = [view.strides[columns[-1]] for view in (out, index, x)] if columns else []
        if steps[:2] == [1, 0] and loop.extent(columns) >= _shortest_row(x.dtype, steps[2]):
            row_bytes = loop.extent(columns) * x.dtype.itemsize
            is_near = steps[2] == 1 and row_bytes <= target().register_bytes
            is_near &= self.size * row_bytes < cache_bytes() // 4
            ahead = 0 if is_near else min(max(_AHEAD_BYTES // row_bytes, 1), 32)
            constants = [self.size, stride, ahead, loop.streams(out, columns)]
            loop.call(of_rows, [out, index, x], loop.axes, columns, None, constants, self.fault)
            return
        columns = max(columns, staging.flatten(loop, loop.axes), key=len)
        if loop.extent(loop.run([out], columns)) >= GATHER_WIDTH:
            columns = loop.run([out], columns)
        plane = staging.Plane(loop.axes, columns)
        places, period, period_step = _places(loop, x, columns)
        index = staging.readable(loop, index, plane)
        plain = staging.writable(loop, out, plane)
        rows = loop.longest_run([plain, index, x], loop.axes[: len(loop.axes) - len(columns)])
        is_plain = period == GATHER_WIDTH and (places == [*range(2 * period)] or (stride == 1 and not any(places)))
        hints = [loop.streams(plain, columns), loop.ahead(index, rows, columns), pace, is_plain]
        views, constants = [plain, index, x, loop.assembly.table(places), coming], [self.size, stride, period]
        loop.call(of_elements, views, loop.axes, columns, rows, [*constants, period_step, *hints], self.fault)
        staging.write_back(loop, out, plain, plane)

    def _coming(self, space: Space, x: View, stride: int) -> tuple[View, int]:
        """The bytes of `x` to fetch at each point, and how many for each vector.

        Reads jump about in a slab, which no CPU can follow. So the next slab is fetched in order meanwhile.
        """
        itemsize, is_outer = x.dtype.itemsize, [abs(step) > abs(stride) for step in x.strides]
        outer = sum(is_outer)
        slab, reads = self.size * abs(stride) * itemsize, math.prod(space.sizes[outer:])
        if not outer or not all(is_outer[:outer]) or slab > min(_STRIP_BYTES, reads * _DENSE_ENOUGH):
            return View(TABLES, 0, int8, ()), 0
        strides = [step * itemsize for step in x.strides[:outer]]
        ahead = strides[-1] * -(-_AHEAD_BYTES // abs(strides[-1])) - slab * (stride < 0)
        strides += [slab * math.prod(space.sizes[axis + 1 :]) // reads for axis in range(outer, len(space.sizes))]
        return View(x.slot, x.offset + ahead, int8, tuple(strides)), -(-GATHER_WIDTH * slab // reads)


def _shortest_row(dtype: Type, step: int) -> float:
    """From how many elements on a row under one index is moved faster in registers than one element at a time."""
    if step == 1:
        return 2 if target().has_masks(dtype.itemsize) else _SHORT_RUN
    return register_width(dtype) if -1 <= step <= 2 else math.inf


def _places(loop: Loop, x: View, columns: Axes) -> tuple[list[int], int, int]:
    """The offsets in `x` of the first columns, how many there are until they repeat, and how far on they then are."""
    if len(loop.run([x], columns)) == len(columns):
        columns = columns[-1:]
    places, step = [0], x.strides[columns[0]] if columns else 0
    for axis in columns[1:]:
        places = [place + i * x.strides[axis] for place in places for i in range(loop.sizes[axis])]
    repeats = -(-GATHER_WIDTH // len(places))
    period = repeats * len(places)
    return [place + i * step for i in range(2 * repeats) for place in places], period, repeats * step
