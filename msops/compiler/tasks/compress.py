"""Keeping or replacing what a mask selects: count in chunks, and then let each chunk move its own elements."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.tasks.patch import FromBase
from msops.compiler.terms import Routine, Term
from msops.compiler.views import View
from msops.dtype import bits_of, int8, int64
from msops.graph.types import tensor_type
from msops.kernels.loader import Kernel, load
from msops.kernels.program import NO_SLOT
from msops.runtime.plan import Fault

HEADER_BYTES = 64
_CHUNK = 16 << 10
_COUNT = Kernel("compress", "count", (int64, int8, int8))
_ACCUMULATE = Kernel("compress", "accumulate", (int64, int64))


def _count(assembly: Assembly, mask: View, size: int, total: View | None = None) -> tuple[int, list[View]]:
    """The number of chunks, and the kernels' `starts`, `mask` and `place`. The caller frees the first of those."""
    chunks = max(-(-size // _CHUNK), 1)
    starts = assembly.allocate(int64, chunks + 1, (1,))
    views = [starts, mask.with_strides((0,)), View(NO_SLOT, 0, int8, (1,))]
    load(_COUNT, _ACCUMULATE)
    with Loop(assembly, [chunks], size * 0.02, 16, {}) as loop:
        loop.call(_COUNT, views, loop.axes, loop.axes, constants=[size, _CHUNK])
    total = total or View(starts.slot, starts.offset + chunks * int64.itemsize, int64, ())
    with Loop(assembly, (), chunks, 1, {}) as loop:
        loop.call(_ACCUMULATE, [total, starts.with_strides(())], (), (), constants=[chunks])
    return chunks, views


class Compress(Routine):
    """The elements of `x` where `mask` holds, or without `x` their coordinates, as far as the result has room for them.

    The operands are `mask` and `x`, in C order and of one shape. The result is flat. It begins with a header, whose
    first int64 tells how many elements the mask selects in all.
    """

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        mask, *x = self.operands
        size, shape, out = mask.type.size, mask.type.shape or (1,), memory[self].with_strides((0,))
        capacity = (self.type.size - HEADER_BYTES // out.dtype.itemsize) // (1 if x else len(shape))
        bits = bits_of(self.type.dtype)
        chunks, views = _count(assembly, memory[mask], size, View(out.slot, out.offset, int64, ()))
        if x:
            kernel, source = Kernel("compress", "values", (bits, int64, int8, int8, bits)), memory[x[0]]
        else:
            kernel = Kernel("compress", "coordinates", (int64, int64, int8, int8, int64))
            source = assembly.table([*shape])
        load(kernel)
        if capacity:
            tiles = [out._replace(offset=out.offset + HEADER_BYTES), *views, source.with_strides((0,))]
            with Loop(assembly, [chunks], size * 0.1 + capacity * 0.5, 4, {}) as loop:
                loop.call(kernel, tiles, loop.axes, loop.axes, constants=[size, _CHUNK, capacity, len(shape)])
        assembly.free(views[0])


class Expand(FromBase):
    """A base with the first elements of `x` where `mask` holds, or a fault if that has too few. All are in C order."""

    def __init__(self, base: Term, mask: Term, x: Term, fault: Fault) -> None:
        super().__init__(tensor_type(base.type.dtype, base.type.shape), base, mask, x)
        self.fault = fault

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        (mask, x, _), size, bits = self.operands, self.type.size, bits_of(self.type.dtype)
        self.begin(assembly, memory)
        chunks, views = _count(assembly, memory[mask], size)
        tiles = [memory[self].with_strides((0,)), *views, memory[x].with_strides((0,))]
        kernel = Kernel("compress", "replace", (bits, int64, int8, int8, bits))
        with Loop(assembly, [chunks], size * 0.3, 4, {}) as loop:
            loop.call(kernel, tiles, loop.axes, loop.axes, None, [size, _CHUNK, x.type.size], self.fault)
        assembly.free(views[0])
