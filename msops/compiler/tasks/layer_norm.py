"""The gradients of a layer normalisation. Its sums along rows and down columns could not otherwise share a loop."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.terms import Routine, Sibling, Term
from msops.compiler.views import View
from msops.dtype import Type
from msops.graph.types import tensor_type
from msops.kernels.loader import Kernel

_COST = 0.2
_BLOCKS = 8  # at least, for threads to share
_MOST_ROWS = 64  # of a block, which bounds the rounding of its sums


class LayerNormGradients(Routine):
    """`x` and `grad` are dense matrices, and `gamma` a dense row. The second and third results, of `working`, have a
    row of partial sums for each block of rows. The blocks depend on the shape alone."""

    def __init__(self, working: Type, x: Term, grad: Term, gamma: Term, epsilon: Term) -> None:
        super().__init__(x.type, x, grad, gamma, epsilon)
        rows, n = x.type.shape
        self.block = min(-(-rows // _BLOCKS), _MOST_ROWS)
        for _ in range(2):
            Sibling(tensor_type(working, (-(-rows // self.block), n)), self)

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        shape, n = self.type.shape, self.type.shape[1]
        strides = (n, 1), (0, 1), (0, 1), (n, 1), (n, 1), (0, 1), (0, 0)
        terms = *self.results, *self.operands
        views = [memory[term].with_strides(own) for term, own in zip(terms, strides, strict=True)]
        views[1:3] = [view._replace(per_tile=n) for view in views[1:3]]
        kernel = Kernel("layer_norm", "layer_norm_gradients", tuple([view.dtype for view in views]))
        with Loop(assembly, shape, _COST * self.type.size, 1, {0: self.block, 1: n}, [0, 1]) as loop:
            loop.call(kernel, views, [0, 1], [1], [0])
