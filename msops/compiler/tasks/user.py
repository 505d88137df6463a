"""A user's whole kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.terms import Routine, Sibling, Term, copy
from msops.compiler.views import View
from msops.graph.types import TensorType, tensor_type
from msops.kernels.loader import Kernel
from msops.runtime.plan import Fault


class UserKernel(Routine):
    """Runs on the calling thread, with its operands and then its results in C order."""

    def __init__(self, types: Sequence[TensorType], kernel: Kernel, operands: Sequence[Term], fault: Fault) -> None:
        super().__init__(types[0], *map(_in_c_order, operands))
        self.kernel, self.fault = kernel, fault
        for type in types[1:]:
            Sibling(type, self)

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        terms = [*self.operands, *self.results]
        sizes = [size for term in terms for size in term.type.shape]
        with Loop(assembly, (), sum([term.type.size for term in terms]), 1, {}) as loop:
            loop.call(self.kernel, [memory[term].with_strides(()) for term in terms], (), (), (), sizes, self.fault)


def _in_c_order(x: Term) -> Term:
    plain = tensor_type(x.type.dtype, x.type.shape)
    return x if x.type.scalar_kind or x.type is plain else copy(plain, x)
