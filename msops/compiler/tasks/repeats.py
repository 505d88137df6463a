"""The indices that repeat each element of an axis its own number of times."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.terms import Routine, Term
from msops.compiler.views import View
from msops.kernels.loader import Kernel, load


class _OfCounts(Routine):
    """One call of a kernel on its one operand, a vector."""

    def kernel(self, function: str) -> Kernel:
        return Kernel("repeats", function, (self.type.dtype, self.operands[0].type.dtype))

    def run(self, assembly: Assembly, memory: Mapping[Term, View], function: str, *constants: int) -> None:
        (counts,), kernel = self.operands, self.kernel(function)
        views = [memory[self].with_strides(()), memory[counts].with_strides(())]
        with Loop(assembly, (), counts.type.size + self.type.size / 4, 1, {}) as loop:
            loop.call(kernel, views, (), (), constants=[*constants, counts.type.size, *memory[counts].strides])


class LeastAndTotal(_OfCounts):
    """The least count if that is negative, or else 0; and the sum of the counts."""

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        self.run(assembly, memory, "least_and_total")


class RepeatedPositions(_OfCounts):
    """Each position, as many times as the count there says."""

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        load(self.kernel("least_and_total"))  # more counts will need it, and must compile nothing
        self.run(assembly, memory, "repeated_positions", self.type.size)
