"""A product that takes its first factor tile by tile, from the loop that normalises that factor's rows.

This keeps attention's scores in the cache from the first product, through the softmax, to the second.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from msops.compiler.loop import Loop
from msops.compiler.tasks.products.matrices import Matrices, Places, strides_at
from msops.compiler.tasks.products.methods import CHUNK, evenly, lanes_of
from msops.compiler.tasks.products.product import Product
from msops.compiler.tasks.products.stages import multiply
from msops.compiler.terms import Alias, Cut, Map, Reduce, Task, Term, seen_as
from msops.compiler.views import Space, View
from msops.graph.types import Shape, TensorType, strided_type

_LONGEST_ROW = 4096  # a tile of longer ones has too few to repay a pass over the second factor
_ROWS = 96
_MOST_TERMS = 32  # to look through for the first product


class RowProduct(Task):
    """Its result has the axes of its first factor, with the columns in the place of the one that it sums over."""

    tiled = 1
    hands_on = False
    reduced: Cut

    def __init__(self, type: TensorType, a: Term, b: Term, places: Places, cut: Cut) -> None:
        """`places` has the axis of `b` for each axis of `a`, and then that of its columns."""
        super().__init__(type, a, b)
        self.space, self.reduced, self.places = a.type.shape, cut, places
        self.cost = 0.15 * type.shape[cut.axes[0]] / lanes_of(type.dtype)

    def structure(self) -> Hashable:
        return self.places

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        return [strides_at(memory[self.operands[1]].strides, self.places[:-1])]

    def wishes(self, space: Space, memory: Mapping[Term, View]) -> dict[int, int]:
        rows = self._rows(space, memory)
        return {} if rows is None else {rows: _ROWS}

    def _rows(self, space: Space, memory: Mapping[Term, View]) -> int | None:
        b = space.along(self.other_strides(memory)[0])
        return max([axis for axis in space.kept() if not b[axis]], key=space.sizes.__getitem__, default=None)

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        (summed,), out, a, b = space.reduced, tiles[self], tiles[self.operands[0]], memory[self.operands[1]]
        depth, columns = space.sizes[summed], loop.add_axis(self.type.shape[self.reduced.axes[0]])
        strides = strides_at(b.strides, self.places)

        def extended(own: Shape, *more: int) -> Shape:
            return (*own, *[0] * (columns - len(own)), *more)

        out = out.with_strides(extended(out.strides, out.strides[summed]))
        a_strides = extended(a.strides[: len(space.sizes)], 0, a.strides[summed])
        b_strides = extended(space.along(strides), strides[-1], space.along(strides)[summed])
        matrices = Matrices(tuple(loop.sizes), a_strides, b_strides, self._rows(space, memory), columns)
        # The tile's strides depend on the threads, so they must not decide the order of the additions.
        method = next(way for way in matrices.methods(depth, b.dtype, out.strides) if not way.dots)
        method = method._replace(chunk=evenly(depth, CHUNK, lanes_of(b.dtype)))
        axes = [*[axis for axis in loop.axes if axis != summed], columns]
        multiply(loop, axes, matrices, method, (out, a, b), depth)


def row_product(type: TensorType, a: Term, b: Term, places: tuple[Places, Places]) -> Term | None:
    """The `Product` with these arguments as a `RowProduct`, if it is the second of two with a softmax between them."""
    (*of_a, summed), (*of_b, b_summed) = places
    if not (isinstance(a, Map) and a.follows_reduction and type.size) or summed is None:
        return None
    shape, strides = list(a.type.shape), [0] * len(a.type.shape)
    b_places: list[int | None] = [None] * (len(shape) + 1)
    columns = [axis for axis, own in enumerate(of_a) if type.shape[axis] > (1 if own is None else shape[own])]
    if len(columns) != 1 or not 1 < shape[summed] <= _LONGEST_ROW:
        return None
    is_batched = any([own is not None and other is not None for own, other in zip(of_a, of_b, strict=True)])
    if not is_batched and type.shape[columns[0]] >= shape[summed]:  # the result is the larger thing to keep cached
        return None
    for axis, own in enumerate(of_a):
        if axis in columns:
            shape[summed], strides[summed] = type.shape[axis], type.strides[axis]
            b_places[summed], b_places[-1] = b_summed, of_b[axis]
        elif own is not None:
            strides[own], b_places[own] = type.strides[axis], of_b[axis]
    if (cut := _rows_after_product(a, summed, is_batched)) is None:
        return None
    return seen_as(type, RowProduct(strided_type(type.dtype, shape, strides), a, b, tuple(b_places), cut))


def _rows_after_product(x: Term, axis: int, is_batched: bool) -> Cut | None:
    """The reduction along an axis that comes between a product and `x`.

    Without a batch it must be a maximum, as in a softmax. A layer norm comes before a large weight, whose product
    is better off with tiles and an epilogue of its own.
    """
    waiting, seen, cut = [x], {x}, None
    for term in waiting:
        if isinstance(term, Reduce) and term.reduced.axes == (axis,) and term.space == x.type.shape:
            cut = term.reduced if not term.reduced.block and (is_batched or term.reducer == "maximum") else cut
        if isinstance(term, Map | Reduce | Alias) and len(seen) < _MOST_TERMS:
            waiting += [operand for operand in dict.fromkeys(term.operands) if operand not in seen and operand.operands]
            seen.update(waiting[len(seen) :])
    return cut if Product in map(type, seen) else None
