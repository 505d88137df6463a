"""Graphs as text."""

from msops.graph.nodes import Graph, Value


def format_graph(graph: Graph) -> str:
    """One line for each node, with the type of every value."""
    results = [value for node in graph.nodes for value in node.results]
    numbers = {value: number for number, value in enumerate(results)}
    inputs = {value.index: value for node in graph.nodes for value in node.operands if value.node is None}

    def name(value: Value) -> str:
        return f"in{value.index}" if value.node is None else f"v{numbers[value]}"

    def declare(value: Value) -> str:
        return f"{name(value)}: {value.type}"

    lines = [f"graph({', '.join(declare(inputs[index]) for index in sorted(inputs))}):"]
    for node in graph.nodes:
        attrs = "" if node.attrs is None else f"[{node.attrs!r}]"
        call = f"{node.op.name}{attrs}({', '.join(map(name, node.operands))})"
        lines.append(f"    {', '.join(map(declare, node.results))} = {call}")
    lines.append(f"    return {', '.join(map(name, graph.outputs))}")
    return "\n".join(lines)
