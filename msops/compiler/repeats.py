"""Networks repeat their layers. A region that is like an earlier one gets a copy of its loops, with other addresses."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from weakref import WeakKeyDictionary

from msops.compiler.assembly import Assembly
from msops.compiler.terms import Term
from msops.compiler.views import WORKSPACE, View
from msops.kernels import program

Memory = Mapping[Term, View]


class _Template(Assembly):
    """The loops of one region. Its slots count that region's places in memory, from 1."""

    @functools.cached_property
    def _all_operands(self) -> list[int]:
        return [at for loop in self.loops for at in self._operands(loop)]

    def add_to(self, assembly: Assembly, places: Sequence[tuple[int, int]]) -> None:
        """`places` has a slot and an offset for each of ours."""
        moved = [(WORKSPACE, assembly.borrow(self._peak)), *places, (0, 0), (0, 0)]  # two slots count from the end
        moved[program.NO_SLOT], moved[program.TABLES] = (program.NO_SLOT, 0), assembly.table(self._tables)[:2]
        words = self.words.copy()
        for at in self._all_operands:
            words[at + program.SLOT], offset = moved[words[at + program.SLOT]]
            words[at + program.OFFSET] += offset
        for start, kernels, threads in self.loops:
            assembly.add_loop(words[start : start + words[start + program.LENGTH]], kernels, threads)
        assembly.nanoseconds += self.nanoseconds


_templates: WeakKeyDictionary[Assembly, dict[Hashable, _Template]] = WeakKeyDictionary()


def once_for_each_kind(
    schedule: Callable[[Assembly, Sequence[Term], Memory], None],
    assembly: Assembly,
    terms: Sequence[Term],
    memory: Memory,
) -> None:
    """Has the effect of `schedule(assembly, terms, memory)`."""
    numbers: dict[Term, int] = {}
    key: list[object] = []
    for term in terms:
        if (structure := term.structure()) is None:
            return schedule(assembly, terms, memory)
        key += type(term), structure
        for x in term.operands + term.results:
            key.append(numbers.setdefault(x, len(numbers)))
    places: dict[tuple[int, int], int] = {}
    for x in numbers:
        key += x.type, x.space, x.reduced
        if view := memory.get(x):
            key += places.setdefault(view[:2], len(places) + 1), view.dtype, view.strides
    known = _templates.setdefault(assembly, {})
    if (template := known.get(whole := tuple(key))) is None:
        own = {x: View(places[view[:2]], 0, view.dtype, view.strides) for x in numbers if (view := memory.get(x))}
        schedule(template := _Template(), terms, own)
        known[whole] = template
    template.add_to(assembly, [*places])
