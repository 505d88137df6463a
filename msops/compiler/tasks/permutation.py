"""A random order of the first integers."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.terms import Routine, Term
from msops.compiler.views import View
from msops.kernels.loader import Kernel


class Shuffled(Routine):
    """Its operand is a dense vector of picks, of which number i is from 0 to i."""

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        kernel = Kernel("permutation", "shuffled", (self.type.dtype,) * 2)
        views = [memory[term].with_strides(()) for term in (self, *self.operands)]
        with Loop(assembly, (), self.type.size, 1, {}) as loop:
            loop.call(kernel, views, (), (), constants=[self.type.size])
