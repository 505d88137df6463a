"""Writing by index.

Updates that can meet at one element stay on one thread, in C order. So no result depends on the thread count.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msops.compiler import staging
from msops.compiler.assembly import Assembly
from msops.compiler.loop import NANOSECONDS_PER_BYTE, Axes, Loop, threads_for
from msops.compiler.tasks.access import Access, Located, locate
from msops.compiler.tasks.gather import check_each, check_indices
from msops.compiler.tasks.patch import FromBase, as_dtype, load_copies
from msops.compiler.terms import Lowering, Term, copy
from msops.compiler.views import View
from msops.dtype import Type, bits_of, bool_, int8, uint8
from msops.errors import complaint
from msops.graph.types import TensorType, axis_order, dense_strides, tensor_type
from msops.graph.views import broadcast_strides, merged_axes
from msops.kernels import catalog
from msops.kernels.loader import Kernel, load
from msops.kernels.program import NO_SLOT

#: What becomes of an element and its update
Combine = Literal["replace", "add", "sub", "mul", "div", "max", "min"]

# Threads that update memory closer together than this take each other's lines, which their CPUs fetch ahead.
_APART_BYTES = 16 << 10
_STRIP_BYTES = 512 << 10  # what a tile of the result should take of the second-level cache
_TILE = 1 << 13  # elements


def _kernels(combine: Combine, dtype: Type, index: Type) -> tuple[Kernel, Kernel]:
    """For single elements, and for whole rows. Dtypes whose bits combine alike share them."""
    if combine == "replace" or (dtype.kind in "iu" and combine in ("add", "sub", "mul")):
        dtype = bits_of(dtype)
    elif dtype is bool_:
        dtype, combine = uint8, "max" if combine in ("add", "max") else "min"
    tiles = dtype, index, dtype
    kernels = Kernel("scatter", f"{combine}_elements", tiles), Kernel("scatter", f"{combine}_rows", (*tiles, int8))
    load(*kernels)
    return kernels


def put(
    at: Lowering, access: Access, combine: Combine, base: Term | None, updates: Term, indices: Sequence[Term]
) -> Term:
    """The base, or else zeros, with each update combined into the element that its point of the space stands for."""
    access = access.padded()
    layout = base.type if base is not None and at.in_place else at.type
    located = locate(at, access, layout, indices)
    located = located._replace(positions=_in_sequence(located.positions, access, layout))
    updates = _in_sequence(as_dtype(updates, at.type.dtype), access, layout)
    return _Scatter(at, access, combine, layout, base, updates, located)


def _in_sequence(x: Term, access: Access, layout: TensorType) -> Term:
    """`x`, or a copy of it, in which the axes that only the indices follow can be walked as one.

    It also has a small step where the result is contiguous, which makes the kernels several times as fast.
    """
    strides, rank = broadcast_strides(x.type.strides, len(access.shape)), len(access.shape)
    indexed = [a for a, axis in enumerate(access.along) if axis is None]
    fastest = [a for a, stride in enumerate(access.strides_in(layout)) if stride == 1][-1:] or indexed
    is_stepped = 1 in layout.strides and strides[fastest[-1]] not in (-1, 0, 1, 2)
    if len(merged_axes([access.shape[a] for a in indexed], [strides[a] for a in indexed])) < 2 and not is_stepped:
        return x
    shape = tuple([size if strides[a] or a in indexed else 1 for a, size in enumerate(access.shape)])
    order = sorted(range(rank), key=lambda a: (a in fastest, a in indexed))
    return copy(tensor_type(x.type.dtype, shape, dense_strides(shape, tuple(order))), x)


class _Axis(NamedTuple):
    """A size, and the strides of all that a scatter walks through."""

    size: int
    out: int = 0
    position: int = 0
    update: int = 0
    base: int = 0


class _Scatter(FromBase):
    """Its loop has these axes: shares, the outer ones, the sequence of the indices, and the inner ones.

    Outer and inner axes are those of the result that are slower and faster in memory than the indexed one.
    """

    def __init__(
        self, at: Lowering, access: Access, combine: Combine, layout: TensorType, base: Term | None, updates: Term,
        located: Located,
    ) -> None:  # fmt: skip
        super().__init__(at.type, base, updates, located.positions)
        self.access, self.combine, self.layout, self.located = access, combine, layout, located
        self.checks_first, self.in_place = at.overwrites, at.in_place
        self.zero_fault = at.fault(
            updates, lambda zero: ValueError(complaint(access.operator, "updates", "integers other than 0", zero))
        )

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        updates, index = self.operands[:2]
        kernels = _kernels(self.combine, self.type.dtype, index.type.dtype)
        load(catalog.check_indices(index.type.dtype))
        is_empty, located = 0 in self.access.shape, self.located
        if self.checks_first or is_empty:
            check_indices(assembly, memory[index], index.type.shape, located.size, located.fault, located.least)
        if self.combine == "div" and self.type.dtype.kind != "f":
            kernel = Kernel("scatter", "check_divisors", (bits_of(self.type.dtype),))
            check_each(assembly, kernel, memory[updates], updates.type.shape, [], self.zero_fault)
        if not self.in_place:
            load_copies(self.type.dtype)
        if not is_empty:
            self._update(assembly, memory, kernels)
        elif not self.in_place:
            self.begin(assembly, memory)

    def _axes(self, index: View, updates: View, base: View) -> tuple[list[_Axis], _Axis, list[_Axis]]:
        access, rank = self.access, len(self.access.shape)
        of_base = [0 if axis is None else base.strides[axis] for axis in access.along]
        strides = access.strides_in(self.layout), index.broadcast(rank), updates.broadcast(rank), of_base
        axes = [_Axis(*numbers) for numbers in zip(access.shape, *strides, strict=True)]

        def merged(chosen: list[_Axis]) -> list[_Axis]:
            return [_Axis(*run) for run in merged_axes(*zip(*chosen, strict=True))] if chosen else []

        sequence = merged([each for each, axis in zip(axes, access.along, strict=True) if axis is None])
        free = sorted([axis for axis in axes if axis.out], key=lambda axis: -abs(axis.out))
        outer = sum([abs(axis.out) > abs(self.located.stride) > 0 for axis in free])
        return merged(free[:outer]), sequence[0] if sequence else _Axis(1), merged(free[outer:])

    def _update(self, assembly: Assembly, memory: Mapping[Term, View], kernels: tuple[Kernel, Kernel]) -> None:
        operands = [memory[self], memory[self.operands[1]], memory[self.operands[0]], self.base_view(assembly, memory)]
        outer, sequence, inner = self._axes(*operands[1:])
        if inner and inner[-1].out < 0:  # the kernels want to walk forward through the result
            size, *steps = inner[-1]
            operands = [_shifted(x, (size - 1) * step) for x, step in zip(operands, steps, strict=True)]
            inner[-1] = _Axis(size, *[-step for step in steps])
        located, itemsize, last = self.located, self.type.dtype.itemsize, inner[-1] if inner else _Axis(1)
        by_rows = last.size > 1 and not last.position
        slabs, width = (math.prod([axis.size for axis in axes]) for axes in (outer, inner))
        nanoseconds = slabs * sequence.size * (4 + 0.04 * width * itemsize if by_rows else 0.7 * width)
        strip, shares = self._division(threads_for(nanoseconds), slabs, last.size, width, by_rows)

        axes = [_Axis(shares), *outer, sequence, *inner]
        sizes, *strides = zip(*axes, strict=True)
        out, index, updates, base = map(View.with_strides, operands, strides)
        out = _shifted(out, located.start)
        at, final = 1 + len(outer), len(axes) - 1
        wishes = {axis: strip if axis == final > at else sizes[axis] for axis in range(at, len(axes))}
        # If the tiles cover the result, each begins by copying its own part, which is then in the cache.
        covers = len(self.access.indices) == shares == 1 and slabs * width * located.size == self.type.size
        is_alike = not self.has_base or axis_order(operands[3].strides) == axis_order(self.layout.strides)
        copies = covers and is_alike and not self.in_place and slabs * (last.size // strip) >= 4
        if copies:
            nanoseconds += 2 * NANOSECONDS_PER_BYTE * self.type.size * itemsize
        elif not self.in_place:
            self.begin(assembly, memory)
        elements = _TILE * sequence.size // max(sequence.size, located.size if copies else 0)
        with Loop(assembly, sizes, nanoseconds, elements, wishes, [0, *wishes]) as loop:
            if copies:
                self._copy_tile(loop, out, base, operands[3].strides[self.access.indices[0].axis], at)
            views, bounds = [out, index, updates], [located.size, located.stride, located.least, located.wrap]
            if by_rows:
                apart = max(abs(located.stride), 1) * itemsize
                run = min(max(located.size * apart // (4 * shares), _APART_BYTES), 8 * _APART_BYTES)
                shift = (run // apart).bit_length() - 1
                constants = [*bounds, min(-(-4096 // (strip * itemsize)), 16), max(shift, 0), shares - 1]
                views.append(View(NO_SLOT, 0, int8, (1, *[0] * final)))
                loop.call(kernels[1], views, loop.axes, [final], _rows(loop, at, final), constants, located.fault)
            else:
                column = final if last.size >= 4 else at if sequence.size >= 16 else _longest(loop)
                rows = _rows(loop, at, column)
                constants = [*bounds, *[loop.ahead(view, rows, [column]) for view in (index, updates)]]
                loop.call(kernels[0], views, loop.axes, [column], rows, constants, located.fault)

    def _division(self, threads: int, slabs: int, length: int, width: int, by_rows: bool) -> tuple[int, int]:
        """How much of the last inner axis a tile takes, and among how many shares the positions are dealt out.

        That axis has `length` of the `width` elements that lie under each position in each of the `slabs`.
        """
        itemsize = self.type.dtype.itemsize
        line, pieces = max(64 // itemsize, 16), 1 if slabs >= 2 * threads or slabs == threads else threads
        least_strip = _APART_BYTES if self.located.size >= 8 * pieces else _APART_BYTES // 4  # few rows share badly
        if by_rows and length * itemsize < least_strip * pieces:
            is_spread = self.located.size * width * itemsize >= _APART_BYTES * (2 if width * itemsize >= 128 else 16)
            return length, 1 << pieces.bit_length() - 1 if is_spread else 1
        if length < 2 * line:
            return length, 1
        strip = -(-length // (pieces * line)) * line
        fitting = _STRIP_BYTES * length // (max(self.located.size, 1) * width * itemsize)
        return min(strip, max(fitting // line, 256 if by_rows else 2) * line, length), 1

    def _copy_tile(self, loop: Loop, out: View, base: View, base_stride: int, sequence: int) -> None:
        axes = [axis for axis in loop.axes if axis != sequence]
        if self.located.size > 1:
            axes.append(loop.add_axis(self.located.size))
        to = out.with_strides([*out.strides, self.located.stride][: len(loop.sizes)])
        staging.copy(loop, to, base.with_strides([*base.strides, base_stride][: len(loop.sizes)]), axes)


def _shifted(view: View, elements: int) -> View:
    return view._replace(offset=view.offset + elements * view.dtype.itemsize)


def _longest(loop: Loop) -> int:
    return max(loop.axes, key=loop.blocks.__getitem__, default=0)


def _rows(loop: Loop, sequence: int, column: int) -> Axes:
    """The sequence, unless that is short, since the kernels fetch ahead along their rows."""
    others = [axis for axis in loop.axes if axis != column]
    if sequence in others and loop.blocks[sequence] >= 4:
        return [sequence]
    return [max(others, key=loop.blocks.__getitem__)] if others else []
