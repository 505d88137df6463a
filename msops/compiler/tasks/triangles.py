"""A triangle of matrices that are in memory. Unlike a formula, it does not read the rest."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler import staging
from msops.compiler.generated import Generated
from msops.compiler.loop import Loop
from msops.compiler.terms import Map, Task, Term
from msops.compiler.views import Space, View
from msops.dtype import bits_of, int8, int64
from msops.graph.types import Shape, TensorType
from msops.kernels import catalog
from msops.kernels.loader import Kernel, load
from msops.kernels.program import NO_SLOT

_SHORTEST_ROW = 64


def faster_triangle(formula: Map, sign: int) -> Term:
    """The formula of `x`, a diagonal and positions; or a kernel that skips the zeros, if the shape has mostly those."""
    type, (x, diagonal, positions, _) = formula.type, formula.operands
    triangle = _Triangle(type, x, diagonal, sign)
    for kernel in triangle.kernel, Generated([formula], [formula]).kernel, catalog.positions(positions.type.dtype):
        load(kernel)  # the next shape must compile nothing
    catalog.copies(type.dtype)
    kept, other = type.shape[-2:][::sign]
    has_long_rows = any([type.strides[axis] == 1 and type.shape[axis] >= _SHORTEST_ROW for axis in (-2, -1)])
    return triangle if other >= 2 * kept and has_long_rows else formula


class _Triangle(Task):
    """`x` on a diagonal and below it, or with a `sign` of -1 above it, and 0 elsewhere."""

    tiled = 1
    cost = 0.01

    def __init__(self, type: TensorType, x: Term, diagonal: Term, sign: int) -> None:
        super().__init__(type, x, diagonal)
        self.sign, self.weights = sign, (*[0] * (len(type.shape) - 2), -sign, sign)
        self.kernel = Kernel("triangles", "keep_side", (*[bits_of(type.dtype)] * 2, int8, int64))

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        return [self.weights]

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        (x, diagonal), out = self.operands, tiles[self]
        place = space.project(View(NO_SLOT, 0, int8, self.weights))
        axes = sorted(loop.axes, key=lambda axis: -abs(out.strides[axis]))
        plane = staging.Plane(axes, axes[-1:])
        source, plain = staging.readable(loop, tiles[x], plane), staging.writable(loop, out, plane)
        views = [plain, source, place, space.project(memory[diagonal])]
        loop.call(self.kernel, views, axes, plane.columns, constants=[self.sign])
        staging.write_back(loop, out, plain, plane)
