"""Builds the plan for a graph."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from msops.compiler.assembly import Assembly
from msops.compiler.fusion import Region, fuse
from msops.compiler.schedule import schedule
from msops.compiler.terms import Alias, Input, Lowering, Routine, Task, Term, copy
from msops.compiler.views import View
from msops.graph.nodes import Graph, Value
from msops.graph.types import TensorType
from msops.runtime.plan import Plan


def plan_graph(graph: Graph, targets: Sequence[TensorType] = (), in_place: bool = False) -> Plan:
    """Plan a graph whose results are fresh arrays, or else go into the user's arrays of the types `targets`.

    With `in_place`, the graph has one node, and its target is the very memory of its first operand.
    """
    layouts = targets or [value.type for value in graph.outputs]
    memory: dict[Term, View] = {}
    outputs = [
        _claim(memory, term, layout, slot)
        for slot, (term, layout) in enumerate(zip(_lower(graph, bool(targets), in_place), layouts, strict=True), 1)
    ]
    regions = fuse(outputs)
    assembly, first_input = Assembly(), 1 + len(outputs)
    last_reader = {_base(term): region for region in regions for term in _read_from_memory(region)}
    temporaries: dict[Region, list[View]] = {}  # by the last region that reads them
    for region in regions:
        for term in _read_from_memory(region):
            base = _base(term)
            if isinstance(base, Input):
                memory[base] = View(first_input + base.index, 0, base.type.dtype, base.type.strides)
            if term is not base:
                memory[term] = memory[base]._replace(dtype=term.type.dtype, strides=term.type.strides)
        first = region.terms[0]
        for result in [result for term in region.terms for result in term.results if result not in memory]:
            if result in last_reader or isinstance(first, Routine):
                memory[result] = assembly.allocate(result.type.dtype, result.type.size, result.type.strides)
                temporaries.setdefault(last_reader.get(result, region), []).append(memory[result])
        if isinstance(first, Routine):
            first.emit(assembly, memory)
        else:
            for task in [term for term in region.terms if targets and isinstance(term, Task)]:
                task.check(assembly, memory)
            schedule(assembly, region, memory)
        assembly.free(*temporaries.pop(region, ()))
    return assembly.finish([] if targets else list(layouts))


def _lower(graph: Graph, overwrites: bool, in_place: bool) -> list[Term]:
    """Lower each node, except one that repeats an earlier node."""
    terms: dict[Value | int, Term] = {}  # inputs by their index
    lowered: dict[Hashable, tuple[Term, ...]] = {}
    for node in graph.nodes:
        operands = [
            terms[value]
            if value.node
            else terms.get(value.index) or terms.setdefault(value.index, Input(value.type, value.index))
            for value in node.operands
        ]
        key = node.op, node.attrs, *operands
        if key not in lowered:
            results = node.op.lower(Lowering(node, len(graph.nodes) == 1, overwrites, in_place), *operands)
            lowered[key] = results if isinstance(results, tuple) else (results,)
        terms.update(zip(node.results, lowered[key], strict=True))
    return [terms[value] for value in graph.outputs]


def _claim(memory: dict[Term, View], term: Term, layout: TensorType, slot: int) -> Term:
    """Have a term computed straight into a result's memory, and return it. Distinct results never share memory."""
    base, strides = _base(term), layout.strides
    if base is not term and _moving_axes(base.type) == _moving_axes(term.type):
        moving = iter([stride for size, stride in zip(layout.shape, strides, strict=True) if size != 1])
        squeezed_from, strides = base, tuple([0 if size == 1 else next(moving) for size in base.type.shape])
    else:
        squeezed_from = term
    if isinstance(squeezed_from, Input | Alias) or squeezed_from in memory:
        squeezed_from, strides = copy(term.type, term), layout.strides
    memory[squeezed_from] = View(slot, 0, layout.dtype, strides)
    return squeezed_from


def _moving_axes(type: TensorType) -> list[tuple[int, int]]:
    return [(size, stride) for size, stride in zip(type.shape, type.strides, strict=True) if size != 1]


def _base(term: Term) -> Term:
    return term.operands[0] if isinstance(term, Alias) else term


def _read_from_memory(region: Region) -> list[Term]:
    inside = set(region.terms)
    return [operand for term in region.terms for operand in term.operands if operand.owner not in inside]
