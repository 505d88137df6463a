"""The term for a product of factors in memory."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from msops.compiler.loop import Loop
from msops.compiler.staging import Plane, writable, write_back
from msops.compiler.tasks.products.matrices import (
    Matrices,
    Places,
    choose,
    in_space,
    strides_at,
)
from msops.compiler.tasks.products.methods import (
    Method,
)
from msops.compiler.tasks.products.stages import multiply, multiply_side_by_side
from msops.compiler.tasks.products.tiling import (
    choose_blocks,
    side_by_side_blocks,
)
from msops.compiler.terms import Alias, Producer, Term
from msops.compiler.views import Space, View
from msops.graph.types import Shape, TensorType, dense_strides, result_type, strided_type
from msops.graph.views import carried_over
from msops.kernels.products import products

_STREAM_FROM = 1 << 17  # elements of the result, with at least `_STREAM_DEPTH` terms to hide their prefetches behind
_STREAM_DEPTH = 64


class Product(Producer):
    """Its dtype is the factors' `working_dtype`."""

    def __init__(self, type: TensorType, a: Term, b: Term, places: tuple[Places, Places], depth: int) -> None:
        super().__init__(type, a, b)
        self.places, self.depth, self.dtype = places, depth, a.type.dtype

    def structure(self) -> Hashable:
        return self.places, self.depth

    def picked(self, view: TensorType, offset: int) -> Term | None:
        """The product that gives just the elements of a view of this one, if there is such."""
        factors = []
        for x, places in zip(self.operands, self.places, strict=True):
            *strides, step = strides_at(x.type.strides, places)
            if not self.depth or (carried := carried_over(view, offset, self.type, tuple(strides))) is None:
                return None
            shape = [size if stride else 1 for size, stride in zip(view.shape, carried[0], strict=True)]
            factors.append(Alias(strided_type(self.dtype, (*shape, self.depth), (*carried[0], step)), x, carried[1]))
        same = tuple(range(len(view.shape) + 1))
        part = Product(result_type(view.dtype, view.shape, [view]), factors[0], factors[1], (same, same), self.depth)
        part.node = self.node
        return part

    def _strides(self, memory: Mapping[Term, View]) -> tuple[Shape, Shape]:
        a, b = self.operands
        return strides_at(memory[a].strides, self.places[0]), strides_at(memory[b].strides, self.places[1])

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        a, b = self._strides(memory)
        self.choice = choose(self.type, a, b, self.depth, self.dtype)
        self.cost = self.choice.nanoseconds / self.type.size if self.choice.part == self.depth else 0.1
        return [a[:-1], b[:-1]]

    def blocks(self, space: Space, memory: Mapping[Term, View], fixed: Mapping[int, int]) -> list[int] | None:
        matrices, choice = in_space(space, *self._strides(memory)), self.choice
        if choice.part < self.depth:
            return [fixed.get(axis, size) for axis, size in enumerate(space.sizes)]
        has_own_layout = self not in memory or memory[self].strides == self.type.strides
        if has_own_layout and tuple([factor.size for factor in matrices.factors()]) != choice.extents:
            return None  # the other terms cut its matrices into smaller ones
        if choice.side_by_side:
            return side_by_side_blocks(matrices, self.depth, self.dtype, fixed)
        matrices = matrices.swapped() if choice.method.swapped else matrices
        return choose_blocks(matrices, choice, self.depth, self.dtype, fixed, self in memory)

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        matrices, out = in_space(space, *self._strides(memory)), tiles[self]
        a, b = (memory[x] for x in self.operands)
        if self.choice.part < self.depth:
            return self._emit_in_parts(loop, matrices, out, a, b)
        if self.choice.side_by_side:
            return multiply_side_by_side(loop, matrices, out, a, b, self.depth)
        method = self._method(matrices, out.strides)
        is_large = self.type.size > _STREAM_FROM and self.depth >= _STREAM_DEPTH
        streams = [tiles[x] for x in tiles if x in memory and x.type.size == self.type.size] if is_large else []
        multiply(loop, loop.axes, matrices, method, (out, a, b), self.depth, 0, streams)

    def _method(self, matrices: Matrices, out: Shape) -> Method:
        """The layout of the tile may turn the register tile round, which adds in the same order."""
        chosen = self.choice.method
        if chosen.dots:
            return chosen
        way = next(way for way in matrices.methods(self.depth, self.dtype, out) if not way.dots)
        return way._replace(chunk=chosen.chunk)

    def _emit_in_parts(self, loop: Loop, matrices: Matrices, out: View, a: View, b: View) -> None:
        part, size, axes = self.choice.part, self.type.size, loop.axes
        count, strides = -(-self.depth // part), dense_strides(matrices.sizes)
        parts = loop.shared(out.dtype, count * size, strides)
        a_strides, b_strides = ((*own[:-1], own[-1] * part, own[-1]) for own in (matrices.a, matrices.b))
        split = matrices._replace(sizes=(*matrices.sizes, count), a=a_strides, b=b_strides)
        whole = {axis: split.sizes[axis] for axis in (split.rows, split.columns) if axis is not None}
        with Loop(loop.assembly, split.sizes, self.choice.nanoseconds, 1, whole, range(len(split.sizes))) as before:
            to = parts.with_strides((*strides, size))
            multiply(before, before.axes, split, self._method(matrices, strides), (to, a, b), self.depth, part)
        plane = Plane(axes, [axis for axis in axes if strides[axis] == 1])
        plain = writable(loop, out, plane)
        loop.call(products(self.dtype).add_parts, [plain, parts], axes, plane.columns, None, [count, size])
        write_back(loop, out, plain, plane)
