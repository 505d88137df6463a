"""Maps that run as one generated kernel."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence

from msops.compiler.loop import Axes, Loop
from msops.compiler.staging import flatten, readable, writable
from msops.compiler.terms import Map, Term
from msops.compiler.views import View
from msops.kernels import source
from msops.kernels.target import target


class MapGroup:
    def __init__(self, terms: Sequence[Map], needed: Container[Term]) -> None:
        """`needed` has the terms that something outside the group reads."""
        self.reduced = terms[0].reduced
        self.cost = sum([term.cost for term in terms])
        inside = set(terms)
        self.inputs = list({operand: None for term in terms for operand in term.operands if operand not in inside})
        self.outputs = [term for term in terms if term in needed]
        number = {term: i for i, term in enumerate([*self.inputs, *terms])}
        tensors = [term.type.dtype.itemsize for term in self.inputs if not term.type.scalar_kind]
        self.itemsize = max(tensors + [term.itemsize for term in terms])
        recipe = source.Recipe(
            tuple([(term.type.dtype, bool(term.type.scalar_kind)) for term in self.inputs]),
            tuple([(term.formula, tuple([number[x] for x in term.operands]), term.type.dtype) for term in terms]),
            tuple([number[term] for term in self.outputs]),
            self.itemsize,
        )
        self.kernel = source.elementwise(recipe)

    def emit(self, loop: Loop, axes: Axes, tiles: Mapping[Term, View], is_last: bool) -> None:
        inputs, outputs = [tiles[term] for term in self.inputs], [tiles[term] for term in self.outputs]
        columns = loop.run(inputs + outputs, axes)
        if loop.extent(columns) < self.shortest_row(inputs + outputs):
            columns = max(columns, flatten(loop, axes), key=len)
        inputs = [readable(loop, view, axes, columns, may_repeat=True) for view in inputs]
        with writable(loop, outputs, axes, columns) as plain:
            stream = is_last and all([loop.streams(view, columns) for view in plain])
            loop.call(self.kernel, plain + inputs, axes, columns, constants=[stream])

    def shortest_row(self, views: Iterable[View]) -> int:
        """Shorter rows waste so much work in empty lanes that it pays to copy them end to end first."""
        lanes = source.lanes_for(self.itemsize)
        if not all([target().has_masks(view.dtype.itemsize) for view in views if any(view.strides[-1:])]):
            return 2 * lanes
        return lanes // 4 if self.cost < 0.05 else lanes * 3 // 4 if self.cost < 0.3 else 3 * lanes
