"""Writing values into strided parts of a copy, or of zeros."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msops.compiler.assembly import Assembly
from msops.compiler.loop import NANOSECONDS_PER_BYTE, Loop
from msops.compiler.schedule import schedule, schedule_copy
from msops.compiler.tasks.pieces import row_copy
from msops.compiler.terms import Input, Joined, Routine, Term, compute, copy
from msops.compiler.views import View
from msops.dtype import Type, float16, float32, int8
from msops.graph.types import TensorType, result_type, tensor_type
from msops.kernels.loader import Kernel, load
from msops.runtime.device import cache_bytes

_CLEAR = Kernel("fill", "clear", (int8,))
_MAX_IN_PLACE = 8  # parts. They may share a kernel, which each other number of them would compile again.


def as_dtype(x: Term, dtype: Type) -> Term:
    return x if x.type.dtype is dtype and not x.type.scalar_kind else copy(result_type(dtype, x.type.shape), x)


def load_copies(dtype: Type) -> None:
    """Other sizes are copied in other ways, and a new shape must compile nothing."""
    row_copy(dtype)
    load(_CLEAR)


class FromBase(Routine):
    """Its result begins as a copy of its last operand, or as zeros if it has no base."""

    def __init__(self, type: TensorType, base: Term | None, *operands: Term) -> None:
        super().__init__(type, *operands, *([] if base is None else [base]))
        self.has_base = base is not None

    def base_view(self, assembly: Assembly, memory: Mapping[Term, View]) -> View:
        dtype, rank = self.type.dtype, len(self.type.shape)
        return memory[self.operands[-1]] if self.has_base else View(*assembly.table([0])[:2], dtype, (0,) * rank)

    def begin(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        """Within the cache, `memset` is faster than a vector loop, since it need not read a line before writing it."""
        out, size = memory[self], self.type.size * self.type.dtype.itemsize
        if self.has_base or not 0 < size < cache_bytes():
            schedule_copy(assembly, self.type, out, self.base_view(assembly, memory))
            return
        with Loop(assembly, [size], size * NANOSECONDS_PER_BYTE, 256 << 10, {}) as loop:
            loop.call(_CLEAR, [View(out.slot, out.offset, int8, (1,))], loop.axes, loop.axes)


class Patch(NamedTuple):
    """A value, which broadcasts, for the `part` of an array that starts `offset` elements in."""

    value: Term
    part: TensorType
    offset: int


def patched(type: TensorType, base: Term | None, patches: Sequence[Patch], overlap: bool = False) -> Term:
    """The base, or else zeros, with the values in their parts. If those may `overlap`, the values are added."""
    patches = [patch for patch in patches if patch.part.size]
    covers = not overlap and sum([patch.part.size for patch in patches]) == type.size
    if covers and 0 < len(patches) <= _MAX_IN_PLACE:
        return _Covered(type, [(copy(part, value), offset) for value, part, offset in patches])
    return _Patched(type, base, patches, overlap, covers)


class _Covered(Joined):
    """Its parts may have any rank and strides, so a Map of it is not split like one of a concatenation."""


class _Patched(FromBase):
    def __init__(self, type: TensorType, base: Term | None, patches: Sequence[Patch], adds: bool, covers: bool) -> None:
        super().__init__(type, None if covers else base, *[as_dtype(patch.value, type.dtype) for patch in patches])
        self.patches, self.adds, self.covers = patches, adds, covers

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        out, dtype = memory[self], self.type.dtype
        load_copies(dtype)
        if not self.covers:
            self.begin(assembly, memory)
        for (_, part, offset), value in zip(self.patches, self.operands, strict=False):
            view = View(out.slot, out.offset + offset * dtype.itemsize, dtype, part.strides)
            dense = tensor_type(dtype, part.shape)
            if self.adds:
                _add_into(assembly, dense, view, memory[value])
            else:
                schedule_copy(assembly, dense, view, memory[value])


def _add_into(assembly: Assembly, type: TensorType, to: View, value: View) -> None:
    old, new = Input(type, 0), Input(type, 1)
    total = compute(type, "{0} + {1}", [old, new], float32 if type.dtype is float16 else type.dtype)
    schedule(assembly, [total], {total: to, old: to, new: value})
