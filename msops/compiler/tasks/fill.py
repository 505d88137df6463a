"""Writing one value at some indices of an axis."""

from __future__ import annotations

import math
from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.generated import Generated
from msops.compiler.loop import Loop
from msops.compiler.schedule import schedule_copy
from msops.compiler.tasks.gather import check_indices
from msops.compiler.tasks.pieces import row_copy
from msops.compiler.terms import Lowering, Map, Routine, Term
from msops.compiler.views import Space, View, without
from msops.dtype import Type, bool_
from msops.graph.types import TensorType, tensor_type
from msops.kernels import catalog, source
from msops.kernels.loader import Kernel, load
from msops.runtime.plan import Fault

_SMALL_MASK = 64 << 10


def fill(at: Lowering, x: Term, axis: int, index: Term, value: Term, fault: Fault) -> Term:
    """`x` with `value` at the indices. `value` has one element, of the dtype of `x`.

    Selecting under a mask writes each element once and fuses like any Map. Copying and then overwriting is faster if
    few cache lines are hit, and needs no memory for a mask.
    """
    scattered = _Scatter(at, x, axis, index, value, fault)
    if at.in_place:
        return scattered
    shape, itemsize = x.type.shape or (1,), x.type.dtype.itemsize
    mask_type = tensor_type(bool_, x.type.shape and (shape[axis], *[1] * (len(shape) - axis - 1)))
    masked = Map(at.type, source.WHERE, _Mask(mask_type, index, fault), value, x)
    size = x.type.size * itemsize
    if at.alone:  # have the kernels for both ways ready: the next shape must compile nothing
        for kernel in *scattered.kernels(), Generated([masked], [masked]).kernel, catalog.mark(index.type.dtype):
            load(kernel)
        catalog.copies(bool_)
    if shape[axis] > max(_SMALL_MASK, size // 16, index.type.size * index.type.dtype.itemsize):
        return scattered
    run = max(abs(at.type.strides[axis]), 1) * itemsize if x.type.shape else itemsize
    few_lines = 8 * index.type.size * max(run, 64) <= shape[axis] * run
    return scattered if at.alone and few_lines else masked


class Converted(Routine):
    """One element as another dtype, or a fault if it does not fit."""

    def __init__(self, dtype: Type, value: Term, fault: Fault) -> None:
        super().__init__(tensor_type(dtype, ()), value)
        self.fault = fault

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        views = [memory[term].with_strides(()) for term in (self, *self.operands)]
        with Loop(assembly, (), 0, 1, {}) as loop:
            loop.call(catalog.convert_value(*[view.dtype for view in views]), views, (), (), fault=self.fault)


class _Mask(Routine):
    def __init__(self, type: TensorType, index: Term, fault: Fault) -> None:
        super().__init__(type, index)
        self.fault = fault

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        index, count = memory[self.operands[0]], self.operands[0].type.size
        views = [memory[self].with_strides(()), index.with_strides(())]
        with Loop(assembly, (), count + self.type.size / 64, 1, {}) as loop:
            constants = [count, sum(index.strides), self.type.size]
            loop.call(catalog.mark(index.dtype), views, (), (), constants=constants, fault=self.fault)


class _Scatter(Routine):
    def __init__(self, at: Lowering, x: Term, axis: int, index: Term, value: Term, fault: Fault) -> None:
        super().__init__(at.type, x, index, value)
        self.axis, self.fault, self.checks_first = axis, fault, at.overwrites
        self.in_place = at.in_place

    def kernels(self) -> list[Kernel]:
        index = self.operands[1].type.dtype
        return [catalog.scatter_value(self.type.dtype, index), catalog.check_indices(index), row_copy(self.type.dtype)]

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        x, index, value = self.operands
        shape, strides, axis = list(self.type.shape or (1,)), memory[self].strides or (0,), self.axis
        size, shape[axis] = shape[axis], index.type.size
        if self.checks_first or not self.type.size:
            check_indices(assembly, memory[index], index.type.shape, size, self.fault)
        if not self.in_place:
            schedule_copy(assembly, self.type, memory[self], memory[x])
        if 0 in shape:
            return
        index_strides = tuple([sum(memory[index].strides) * (a == axis) for a in range(len(shape))])
        space = Space(tuple(shape), [without(strides, axis), index_strides], order=strides)
        views = [
            space.project(memory[self], without(strides, axis)),
            space.project(memory[index], index_strides),
            space.project(memory[value]),
        ]
        contiguous = views[0].strides[-1:] == (1,) and space.sizes[-1] >= 4
        with Loop(
            assembly, space.sizes, math.prod(shape) * (0.05 if contiguous else 1), 1 << (15 if contiguous else 12), {}
        ) as loop:
            columns = (loop.run if contiguous or space.sizes[-1:] >= [8] else loop.longest_run)(views, loop.axes)
            kernel = catalog.scatter_value(self.type.dtype, index.type.dtype)
            loop.call(kernel, views, loop.axes, columns, None, [size, strides[axis]], self.fault)
