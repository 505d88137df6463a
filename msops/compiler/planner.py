"""Builds the plan for a graph."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from msops import collector
from msops.compiler import joins, stores
from msops.compiler.assembly import Assembly, EncodedLoop
from msops.compiler.fusion import Region, fuse
from msops.compiler.ordering import base_of, freeing_early, read_from_memory
from msops.compiler.pushdown import push_down
from msops.compiler.schedule import schedule, schedule_copy
from msops.compiler.tasks.gather import Gather
from msops.compiler.terms import Alias, Constant, Input, Joined, Lowering, Map, Routine, Task, Term, copy, in_order
from msops.compiler.views import View
from msops.graph.nodes import Graph, Node, Store, Value
from msops.graph.types import TensorType, axis_order, dense_strides
from msops.kernels import catalog
from msops.runtime.overlap import keeping_apart
from msops.runtime.plan import Output, Plan


class Part(NamedTuple):
    """Nodes that were fused, and the loops that compute them."""

    nodes: list[Node]
    loops: list[EncodedLoop]


@collector.paused()  # terms that it found alive would count as old, and bring on a search of all that the program has
def plan_graph(
    graph: Graph, targets: Sequence[TensorType] = (), in_place: bool = False, parts: list[Part] | None = None
) -> Plan:
    """Plan a graph whose results are fresh arrays, or else go into the user's arrays of the types `targets`.

    With `in_place`, the graph has one node, and its target is the very memory of its first operand. If there is a
    list of `parts`, it is filled in.
    """
    catalog.recorder()  # first, since it is little work for Numba and much for LLVM
    owners, layouts, outputs = _results(graph.outputs)
    terms = _lower(graph, bool(targets), in_place, describe=parts is not None)
    memory: dict[Term, View] = {}
    wanted = [
        _claim(memory, terms[value], layout, slot)
        for slot, (value, layout) in enumerate(zip(owners, targets or [value.type for value in owners], strict=True), 1)
    ]
    stored = [(terms[store.value], store) for store in graph.stores]
    program = _Program(wanted, stored, memory, 1 + len(owners), bool(targets))
    overwriting = program.in_place()
    while (assembly := program.assemble(overwriting, parts)) is None:
        overwriting = {}
    plan = assembly.finish([] if targets else layouts, outputs)
    if overwriting:
        others = {x for region in program.last for x in stores.inputs_read(region)} - {x.input for x in graph.stores}
        read, written = [[len(owners) + x for x in numbers] for numbers in (others, overwriting.values())]
        plan.launch = keeping_apart(plan.launch, read, written)
    return plan


class _Program:
    """A graph's regions in their order: `first`, and then the `last`, which only assign."""

    def __init__(
        self,
        wanted: list[Term],
        stored: list[tuple[Term, Store]],
        memory: dict[Term, View],
        first_input: int,
        checks_first: bool,
    ) -> None:
        self.stored, self.memory, self.first_input, self.checks_first = stored, memory, first_input, checks_first
        self.values = [term for term, _ in stored]
        self.inputs = {term: store.input for term, store in stored if term not in memory}
        everything = wanted + self.values
        terms = push_down(everything, in_order(everything))
        stores.set_products_apart(self.values)
        regions = fuse(terms, everything)
        reads = {region: read_from_memory(region) for region in regions}
        assigning = {x: None for x in regions if not x.depth and not self.inputs.keys().isdisjoint(x.terms)}
        self.first, self.last = [region for region in regions if region not in assigning], [*assigning]
        if len(everything) > 2:
            self.first = freeing_early(self.first, reads, wanted)
        self.reads = {region: reads[region] for region in self.first + self.last}

    def in_place(self) -> dict[Term, int]:
        return stores.in_place(self.last, self.inputs, {*self.memory, *self.values}) if self.last else {}

    def assemble(self, overwriting: dict[Term, int], parts: list[Part] | None) -> Assembly | None:
        """With some values written over their inputs; or None if a loop could fail after one of those."""
        assembly = Assembly()
        memory = self.memory | {x: _view_of(self.first_input + number, x) for x, number in overwriting.items()}
        workspace = _Workspace(assembly, memory, self.reads, self.values, self.first_input)
        if parts is not None:
            parts.clear()
        _emit(workspace, self.first, self.checks_first, parts)
        faults = len(assembly.faults)
        _emit(workspace, self.last, self.checks_first, parts)
        if overwriting and len(assembly.faults) > faults:
            return None
        for term, store in self.stored:
            if overwriting.get(term) != store.input:
                start, node = len(assembly.loops), store.value.node
                schedule_copy(assembly, term.type, _view_of(self.first_input + store.input, term), memory[term])
                if parts is not None and node:
                    parts.append(Part([node], assembly.loops[start:]))
        return assembly


def _view_of(slot: int, term: Term) -> View:
    return View(slot, 0, term.type.dtype, term.type.strides)


def _emit(workspace: _Workspace, regions: list[Region], checks_first: bool, parts: list[Part] | None) -> None:
    assembly, memory = workspace.assembly, workspace.memory
    for region in regions:
        workspace.prepare(region)
        first, start = region.terms[0], len(assembly.loops)
        if isinstance(first, Routine):
            first.emit(assembly, memory)
        else:
            for task in [term for term in region.terms if checks_first and isinstance(term, Task)]:
                task.check(assembly, memory)
            schedule(assembly, region.terms, memory)
        workspace.release(region)
        if parts is not None:
            nodes = {node: None for term in region.terms for node in (term.node, *term.absorbed) if node}
            parts.append(Part([*nodes], assembly.loops[start:]))


def _results(values: Sequence[Value]) -> tuple[list[Value], list[TensorType], list[Output] | None]:
    """The values that own the outputs' memory, the types to allocate for them, and how the outputs follow."""
    if len(values) == 1 and (base := values[0].base) and _covers(values[0].type, base.type) and values[0].writable:
        return [base], [values[0].type], None
    numbers = {owner: number for number, owner in enumerate({value.base or value: None for value in values})}
    outputs = [
        Output(numbers[value.base], value.type, value.offset, value.writable) if value.base else Output(numbers[value])
        for value in values
    ]
    return [*numbers], [owner.type for owner in numbers], outputs if any([value.base for value in values]) else None


def _covers(view: TensorType, base: TensorType) -> bool:
    """Whether a view has all of the memory of a dense base, from its start on."""
    return view.size == base.size and view.strides == dense_strides(view.shape, axis_order(view.strides))


def _lower(graph: Graph, overwrites: bool, in_place: bool, describe: bool) -> dict[Value, Term]:
    """Lower each node, except one that repeats an earlier node."""
    terms: dict[Value, Term] = {}
    inputs: dict[int, Term] = {}
    lowered: dict[Hashable, Sequence[Term]] = {}
    uses: Counter[Value] = Counter()
    alone = len(graph.nodes) == 1
    for node in graph.nodes:
        operands = []
        for x in node.operands:
            if x.node is None and x.index not in inputs:
                inputs[x.index] = Input(x.type, x.index)
            operands.append(terms[x] if x.node else inputs[x.index])
        key, first = (node.op, node.attrs, *operands), node.results[0]
        results: Any = lowered.get(key) if node.op.is_pure else None
        if results is None:
            if first.base:
                results = Alias(first.type, terms[first.base], first.offset)
            else:
                results = node.op.lower(Lowering(node, alone, overwrites, in_place), *operands)
            if isinstance(results, Map) and Joined in map(type, operands):
                uses = uses or _count_uses(graph)
                results = _split_at_joins(results, [x for x in node.operands if uses[x] == 1 and x.node], terms)
            results = lowered[key] = results if isinstance(results, tuple) else (results,)
        for value, term in zip(node.results, results, strict=True):
            terms[value] = term if term.type is value.type else copy(value.type, term)  # views count on the layout
        if describe:
            _name_after(node, [terms[value].owner for value in node.results])
    return terms


def _split_at_joins(result: Term, used_once: list[Value], terms: dict[Value, Term]) -> Term:
    for x in map(terms.__getitem__, used_once):
        if isinstance(x, Joined) and isinstance(result, Map) and x in result.operands:
            result = joins.split(result, x)
    return result


def _name_after(node: Node, unnamed: list[Term]) -> None:
    while unnamed:
        if (term := unnamed.pop()).node is None:
            term.node = node
            unnamed += [x.owner for x in term.operands]


def _count_uses(graph: Graph) -> Counter[Value]:
    return Counter(
        [*graph.outputs, *[store.value for store in graph.stores], *[x for node in graph.nodes for x in node.operands]]
    )


def _claim(memory: dict[Term, View], term: Term, layout: TensorType, slot: int) -> Term:
    """Have a term computed straight into a result's memory, and return it. Distinct results never share memory."""
    computed, strides = term, layout.strides
    if isinstance(term, Alias) and _covers(term.type, (base := term.operands[0]).type):
        if layout is term.type:
            computed, strides = base, base.type.strides
        elif _moving_axes(base.type) == _moving_axes(term.type):
            moving = iter([stride for _, stride in _moving_axes(layout)])
            computed, strides = base, tuple([0 if size == 1 else next(moving) for size in base.type.shape])
    may_move = isinstance(computed, Gather) and isinstance(computed.x, Map)  # which `push_down` does to no result
    if isinstance(computed, Input | Alias) or computed in memory or may_move:
        computed, strides = copy(term.type, term), layout.strides
        computed.node = term.node
    memory[computed] = View(slot, 0, layout.dtype, strides)
    return computed


def _moving_axes(type: TensorType) -> list[tuple[int, int]]:
    return [(size, stride) for size, stride in zip(type.shape, type.strides, strict=True) if size != 1]


class _Workspace:
    """Finds memory for what regions hand to each other, from the first that writes it to the last that reads it."""

    def __init__(
        self,
        assembly: Assembly,
        memory: dict[Term, View],
        reads: dict[Region, list[Term]],
        kept: list[Term],
        first_input: int,
    ) -> None:
        """`reads` has the regions in the order in which they run."""
        self.assembly, self.memory, self.first_input = assembly, memory, first_input
        self.reads = reads
        self.last_reader: dict[Term, Region | None] = {base_of(x): region for region in reads for x in reads[region]}
        self.last_reader.update(dict.fromkeys(kept))
        self.temporaries: dict[Region | None, list[View]] = {}  # by the last region that reads them

    def prepare(self, region: Region) -> None:
        """Enter the region's operands into `memory`, and those of its results that have to be stored."""
        for x in self.reads[region]:
            self._place(x, region)
        everything = isinstance(region.terms[0], Routine)
        for term in region.terms:
            for result in term.results:
                if everything or result in self.last_reader:
                    self._place(result, region)

    def _place(self, term: Term, region: Region) -> View:
        if term in self.memory:
            return self.memory[term]
        dtype, strides = term.type.dtype, term.type.strides
        if isinstance(term, Input):
            view = View(self.first_input + term.index, 0, dtype, strides)
        elif isinstance(term, Constant):
            bits = struct.unpack("q", struct.pack("d", term.value))[0] if dtype.kind == "f" else int(term.value)
            view = self.assembly.table([bits])._replace(dtype=dtype)
        elif home := (term.operands[0], term.offset) if isinstance(term, Alias) else term.home:
            whole = self._place(home[0], region)
            view = View(whole.slot, whole.offset + home[1] * dtype.itemsize, dtype, strides)
        else:
            view = self.assembly.allocate(dtype, term.type.size, strides)
            self.temporaries.setdefault(self.last_reader.get(term, region), []).append(view)
        self.memory[term] = view
        return view

    def release(self, region: Region) -> None:
        self.assembly.free(*self.temporaries.pop(region, ()))
