"""What all gathers and scatters have in common: which element of an array `x` each point of a space stands for."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from msops.compiler.loop import Loop
from msops.compiler.tasks.gather import Gather
from msops.compiler.tasks.pieces import row_copy
from msops.compiler.terms import Alias, Constant, Lowering, Task, Term, compute, copy, seen_as
from msops.compiler.views import Space, View
from msops.dtype import int64
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import Shape, TensorType, result_type, strided_type, tensor_type
from msops.graph.views import broadcast_strides
from msops.kernels.loader import Kernel, load
from msops.runtime.plan import Fault


class Index(NamedTuple):
    """The positions along an `axis` of `x`: a view of an operand that broadcasts to the space."""

    axis: int
    operand: int
    type: TensorType
    offset: int = 0


class Access(NamedTuple):
    operator: str
    shape: Shape
    #: For each axis of the space, the axis of `x` that it walks along; or None if only the indices follow it
    along: tuple[int | None, ...]
    indices: tuple[Index, ...]
    #: Whether a negative index counts from the end, is an error, or (only in a scatter) stands for no element
    negatives: Literal["wrap", "refuse", "skip"] = "wrap"
    #: A formula of an index and its axis's length, which brings it into range first
    mending: str = ""

    def padded(self) -> Access:
        """The same with at least one axis that only the indices follow."""
        return self if None in self.along else self._replace(shape=(1, *self.shape), along=(None, *self.along))

    def strides_in(self, x: TensorType) -> Shape:
        return tuple([0 if axis is None else x.strides[axis] for axis in self.along])


class Located(NamedTuple):
    """One index, into `size` elements of `x` that are `stride` apart from `start` on. `least` is the least allowed."""

    positions: Term
    size: int
    stride: int
    start: int
    least: int
    wrap: int  # what is added to a negative index
    fault: Fault


def _out_of_range(operator: str, low: int, size: int) -> Callable[[int], Exception]:
    return lambda index: IndexOutOfRangeError(complaint(operator, "index", f"in [{low}, {size})", index))


def _each_located(at: Lowering, access: Access, x: TensorType, operands: Sequence[Term]) -> list[Located]:
    found = []
    for axis, number, type, offset in access.indices:
        size, stride = (x.shape[axis], x.strides[axis]) if x.shape else (1, 0)
        wrap = size if access.negatives == "wrap" else 0
        least = -(1 << 63) if access.negatives == "skip" else -wrap
        index = Alias(type, operands[number], offset) if offset else seen_as(type, operands[number])
        if access.mending and size:
            index = compute(result_type(int64, type.shape, [type]), access.mending, [index, Constant(size)], int64)
        fault = at.fault(index, _out_of_range(access.operator, -wrap, size))
        found.append(Located(index, size, stride, 0, least, wrap, fault))
    return found


def locate(at: Lowering, access: Access, x: TensorType, operands: Sequence[Term], must_wrap: bool = False) -> Located:
    """Combine the indices into one. With `must_wrap`, that is for a kernel which takes negative ones from the end."""
    parts = _each_located(at, access, x, operands)
    if len(parts) == 1 and (access.negatives == "wrap" or not must_wrap):
        return parts[0]
    unit = math.gcd(*[part.stride for part in parts]) or 1
    reaches = [part.stride * max(part.size - 1, 0) for part in parts]
    start, size = sum([min(reach, 0) for reach in reaches]), sum(map(abs, reaches)) // unit + 1
    rank = len(access.shape)
    strides = zip(*[broadcast_strides(part.positions.type.strides, rank) for part in parts], strict=True)
    shape = [n if any(moves) or not n else 1 for n, moves in zip(access.shape, strides, strict=True)]
    shape = [n if axis is None else max(n, 1) for n, axis in zip(shape, access.along, strict=True)]
    offsets = _Offsets(tensor_type(int64, tuple(shape)), parts, unit, -start // unit)
    return Located(offsets, size, unit, start, 0, 0, parts[0].fault._replace(dtype=int64))


class _Offsets(Task):
    """`first` plus each checked index times its stride, in steps of `unit`."""

    def __init__(self, type: TensorType, parts: Sequence[Located], unit: int, first: int) -> None:
        super().__init__(type, *{part.positions: None for part in parts})  # a tile is released once for each operand
        self.parts, self.unit, self.first = parts, unit, first
        self.numbers = [self.operands.index(part.positions) for part in parts]
        self.tiled, self.cost = len(self.operands), 0.3 * len(parts)
        self.kernels = [Kernel("gather", "add_offsets", (int64, int64, part.positions.type.dtype)) for part in parts]
        for kernel in self.kernels:
            load(kernel)

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        out, before = tiles[self], space.project(loop.assembly.table([self.first]))
        for kernel, number, part in zip(self.kernels, self.numbers, self.parts, strict=True):
            views = [out, before, tiles[self.operands[number]]]
            constants = [part.least, part.size, part.stride // self.unit]
            columns = loop.run(views, loop.axes)
            columns = columns if loop.extent(columns) >= 8 else loop.longest_run(views, loop.axes)
            loop.call(kernel, views, loop.axes, columns, None, constants, part.fault)
            before = out


def take(at: Lowering, access: Access, x: Term, operands: Sequence[Term]) -> Term:
    """The elements of `x` that the points of the space stand for."""
    access, dtype = access.padded(), x.type.dtype
    if x.type.strides[-1:] not in ((), (0,)) and 1 not in x.type.strides and len(x.type.shape) - 1 in access.along:
        row_copy(dtype)  # for a shape that does copy
        if at.type.size > x.type.size:  # stepped rows, which would be picked apart again for each index
            x = copy(tensor_type(dtype, x.type.shape), x)
    rank, located = len(access.shape), locate(at, access, x.type, operands, must_wrap=True)
    indexed = max([a for a in range(rank) if access.along[a] is None], key=access.shape.__getitem__)
    shape = [1 if axis is None else x.type.shape[axis] for axis in access.along]
    strides = [*access.strides_in(x.type)]
    shape[indexed], strides[indexed] = located.size, located.stride
    lined_up = strided_type(dtype, shape, strides)
    source = Alias(lined_up, x, located.start) if located.start else seen_as(lined_up, x)
    type = strided_type(dtype, access.shape, broadcast_strides(at.type.strides, rank))
    return seen_as(at.type, Gather(type, located.positions, source, indexed, located.fault))
