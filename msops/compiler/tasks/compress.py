"""Keeping what a mask selects: count in chunks, and then let each chunk write its own part of the result."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.terms import Routine, Term
from msops.compiler.views import View
from msops.dtype import bits_of, int8, int64
from msops.kernels.loader import Kernel, load
from msops.kernels.program import NO_SLOT

HEADER_BYTES = 64
_CHUNK = 16 << 10
_COUNT = Kernel("compress", "count", (int64, int8, int8))
_ACCUMULATE = Kernel("compress", "accumulate", (int64, int64))


class Compress(Routine):
    """The elements of `x` where `mask` holds, or without `x` their coordinates, as far as the result has room for them.

    The operands are `mask` and `x`, in C order and of one shape. The result is flat. It begins with a header, whose
    first int64 tells how many elements the mask selects in all.
    """

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        mask, *x = self.operands
        size, shape, out = mask.type.size, mask.type.shape or (1,), memory[self].with_strides((0,))
        capacity = (self.type.size - HEADER_BYTES // out.dtype.itemsize) // (1 if x else len(shape))
        chunks, bits = max(-(-size // _CHUNK), 1), bits_of(self.type.dtype)
        starts = assembly.allocate(int64, chunks + 1, (1,))
        views = [starts, memory[mask].with_strides((0,)), View(NO_SLOT, 0, int8, (1,))]
        load(_COUNT, _ACCUMULATE)
        with Loop(assembly, [chunks], size * 0.02, 16, {}) as loop:
            loop.call(_COUNT, views, loop.axes, loop.axes, constants=[size, _CHUNK])
        with Loop(assembly, (), chunks, 1, {}) as loop:
            total = View(out.slot, out.offset, int64, ())
            loop.call(_ACCUMULATE, [total, starts.with_strides(())], (), (), constants=[chunks])
        if x:
            kernel, source = Kernel("compress", "values", (bits, int64, int8, int8, bits)), memory[x[0]]
        else:
            kernel = Kernel("compress", "coordinates", (int64, int64, int8, int8, int64))
            source = assembly.table([*shape])
        load(kernel)
        if capacity:
            views = [out._replace(offset=out.offset + HEADER_BYTES), *views, source.with_strides((0,))]
            with Loop(assembly, [chunks], size * 0.1 + capacity * 0.5, 4, {}) as loop:
                loop.call(kernel, views, loop.axes, loop.axes, constants=[size, _CHUNK, capacity, len(shape)])
        assembly.free(starts)
