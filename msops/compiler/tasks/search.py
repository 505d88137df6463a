"""Where values belong in sorted rows, and which elements of a sorted row are equal."""

from __future__ import annotations

from collections.abc import Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.staging import Plane, readable
from msops.compiler.tasks.along import writing
from msops.compiler.terms import Routine, Sibling, Task, Term
from msops.compiler.views import Space, View
from msops.dtype import bool_, int32, int64
from msops.graph.types import Shape, TensorType, tensor_type
from msops.kernels.loader import Kernel


class Search(Task):
    """The operands have one dtype. The sequence is one row, or has a row for each row of the values."""

    tiled = 1

    def __init__(self, type: TensorType, values: Term, sequence: Term, right: bool) -> None:
        super().__init__(type, values, sequence)
        self.right, self.n = right, sequence.type.shape[-1]
        self.cost = 0.7 * (self.n + 1).bit_length()

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        leading, rank = memory[self.operands[1]].strides[:-1], len(self.space)
        return [(*leading, *[0] * (rank - len(leading)))]

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        whole, values = memory[self.operands[1]], tiles[self.operands[0]]
        sequence = space.project(whole, self.other_strides(memory)[0])
        plane = Plane(loop.axes, loop.run([sequence, values, tiles[self]], loop.axes))
        kernel = Kernel("search", "search_sorted", (self.type.dtype, values.dtype, values.dtype))
        values, constants = readable(loop, values, plane), [self.n, whole.strides[-1], self.right]
        with writing(loop, [tiles[self]], plane) as plain:
            loop.call(kernel, [*plain, values, sequence], loop.axes, plane.columns, constants=constants)


class Groups(Routine):
    """See `number_groups` in `kernels/jit/search.py`. The numbers are of `type`."""

    def __init__(self, type: TensorType, order: Term, starts: Term) -> None:
        super().__init__(order.type, order, starts)
        Sibling(type, self)
        Sibling(tensor_type(int64, ()), self)

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        n = self.type.size
        kernel = Kernel("search", "number_groups", (int32, self.results[1].type.dtype, int64, int32, bool_))
        with Loop(assembly, [n], 3 * n, n, {0: n}) as loop:
            loop.call(kernel, [memory[term] for term in (*self.results, *self.operands)], [0], [0])
