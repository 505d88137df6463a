"""A check on data, in the loop that uses it."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler import staging
from msops.compiler.loop import Loop
from msops.compiler.terms import Map, Task, Term
from msops.compiler.views import Space, View
from msops.dtype import bits_of, bool_
from msops.graph.types import result_type
from msops.kernels.loader import Kernel
from msops.runtime.plan import Fault


class Checked(Task):
    """`x`, or a fault at the first element for which a formula of `x` and of some scalars holds."""

    tiled = 2
    cost = 0.02

    def __init__(self, x: Term, fault: Fault, refused: str, *scalars: Term) -> None:
        shape = x.type.shape
        bad = Map(result_type(bool_, shape, [x.type]), refused, x, *scalars, itemsize=x.type.dtype.itemsize)
        super().__init__(result_type(x.type.dtype, shape, [x.type]), x, bad)
        self.fault = fault

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        out, bits = tiles[self], bits_of(self.type.dtype)
        axes = sorted(loop.axes, key=lambda axis: -abs(tiles[self.operands[1]].strides[axis]))
        plane = staging.Plane(axes, loop.run([tiles[term] for term in (self, *self.operands)], axes))
        inputs = [staging.readable(loop, tiles[term], plane) for term in self.operands]
        plain = staging.writable(loop, out, plane)
        kernel = Kernel("checking", "copy_unless", (bits, bits, bool_))
        loop.call(kernel, [plain, *inputs], axes, plane.columns, fault=self.fault)
        staging.write_back(loop, out, plain, plane)
