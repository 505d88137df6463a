"""A graph and its plan, as text and as a Graphviz picture."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Mapping, Sequence

from msops.compiler.planner import Part
from msops.graph.nodes import Graph, Node, Value
from msops.kernels.loader import Kernel


class _Names:
    def __init__(self, graph: Graph) -> None:
        results = [value for node in graph.nodes for value in node.results]
        self.numbers = {value: number for number, value in enumerate(results)}
        inputs = {value.index: value for node in graph.nodes for value in node.operands if value.node is None}
        self.inputs = [inputs[index] for index in sorted(inputs)]

    def of(self, value: Value) -> str:
        return f"in{value.index}" if value.node is None else f"v{self.numbers[value]}"

    def listed(self, values: Sequence[Value], typed: bool = False) -> str:
        return ", ".join(f"{self.of(value)}: {value.type}" if typed else self.of(value) for value in values)


def _title(node: Node) -> str:
    return f"{node.op.name}" + ("" if node.attrs is None else f"[{node.attrs!r}]")


def _kernels(parts: Sequence[Part]) -> dict[Kernel, str]:
    """A name for each kernel: a number if it is generated."""
    kernels = dict.fromkeys(kernel for part in parts for loop in part.loops for kernel in loop.kernels)
    numbers = {kernel: number for number, kernel in enumerate([kernel for kernel in kernels if kernel.source], 1)}
    return {kernel: f"kernel {numbers[kernel]}" if kernel.source else kernel.function for kernel in kernels}


def as_text(graph: Graph, parts: Sequence[Part], lines: Mapping[Node, str], with_source: bool = True) -> str:
    """The typed graph, what was fused into each loop, and the source of the generated kernels."""
    names, kernels = _Names(graph), _kernels(parts)
    text = [f"graph({names.listed(names.inputs, typed=True)}):"]
    for node in graph.nodes:
        call = f"    {names.listed(node.results, typed=True)} = {_title(node)}({names.listed(node.operands)})"
        text.append(f"{call}  # {lines[node]}" if node in lines else call)
    text += [f"    in{store.input} <- {names.of(store.value)}" for store in graph.stores]
    text.append(f"    return {names.listed(graph.outputs)}".rstrip())
    for part in parts:
        fused = ", ".join(f"{names.of(node.results[0])} {node.op.name}" for node in part.nodes)
        for loop in part.loops:
            threads = "1 thread" if loop.threads == 1 else f"{loop.threads} threads"
            text.append(f"loop on {threads} for {fused}: {', '.join(kernels[kernel] for kernel in loop.kernels)}")
    for kernel, name in kernels.items():
        if kernel.source and with_source:
            text.append(f"{name}:\n{textwrap.indent(kernel.source.rstrip(), '    ')}")
    return "\n".join(text)


def as_dot(graphs: Sequence[tuple[Graph, Sequence[Part], str]]) -> str:
    """Graphs with their plans and captions. Nodes that were fused share a shaded box."""

    def label(*lines: str) -> str:
        return "label=" + json.dumps("\n".join(lines), ensure_ascii=False)

    dot = ["digraph msops {", 'graph [fontname="Helvetica"]; node [shape=box, fontname="Helvetica"];']
    for number, (graph, parts, caption) in enumerate(graphs):
        names = _Names(graph)

        def place(value: Value, prefix: str = f"g{number}_", names: _Names = names) -> str:
            return prefix + names.of(value.node.results[0] if value.node else value)

        dot.append(f"subgraph cluster_{number} {{ {label(caption)};")
        dot += [f"{place(x)} [shape=ellipse, {label(names.listed([x], typed=True))}];" for x in names.inputs]
        for node in graph.nodes:
            border = ", penwidth=3" if any(value in graph.outputs for value in node.results) else ""
            dot.append(f"{place(node.results[0])} [{label(_title(node), names.listed(node.results, True))}{border}];")
            dot += [f"{place(x)} -> {place(node.results[0])};" for x in node.operands]
        dot += [f"{place(store.value)} -> g{number}_in{store.input} [style=dashed];" for store in graph.stores]
        last_part = {node: index for index, part in enumerate(parts) for node in part.nodes}
        for index in sorted(set(last_part.values())):
            members = " ".join(f"{place(node.results[0])};" for node in last_part if last_part[node] == index)
            dot.append(f'subgraph cluster_{number}_{index} {{ label=""; style=filled; color="#dbe9f6"; {members} }}')
        dot.append("}")
    return "\n".join([*dot, "}", ""])
