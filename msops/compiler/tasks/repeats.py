"""The indices that repeat each element of an axis its own number of times."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.terms import Routine, Term
from msops.compiler.views import View
from msops.kernels.loader import Kernel


class RepeatedPositions(Routine):
    """Each position in its one operand, a vector, as many times as the element there says."""

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        (counts,) = self.operands
        kernel = Kernel("repeats", "repeated_positions", (self.type.dtype, counts.type.dtype))
        views = [memory[self].with_strides(()), memory[counts].with_strides(())]
        with Loop(assembly, (), counts.type.size + self.type.size / 4, 1, {}) as loop:
            loop.call(kernel, views, (), (), constants=[self.type.size, counts.type.size, *memory[counts].strides])
