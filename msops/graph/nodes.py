"""Values, nodes and graphs. None of them holds data, so every call with the same types shares them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from msops.graph.types import TensorType


class Value:
    """Result number `index` of `node`, or input number `index` of the graph if `node` is None."""

    __slots__ = ("index", "node", "type")

    def __init__(self, type: TensorType, index: int, node: Node | None = None) -> None:
        self.type = type
        self.index = index
        self.node = node


class Node:
    """One application of an operator. `previous` is the node before it in program order."""

    __slots__ = ("attrs", "op", "operands", "previous", "results")

    def __init__(
        self,
        previous: Node | None,
        op: Any,
        attrs: Hashable,
        operands: Sequence[Value],
        result_types: Sequence[TensorType],
    ) -> None:
        self.previous = previous
        self.op = op
        self.attrs = attrs
        self.operands = operands
        self.results = tuple([Value(type, index, self) for index, type in enumerate(result_types)])


class Graph(NamedTuple):
    """The nodes that the outputs depend on, in program order."""

    nodes: list[Node]
    outputs: Sequence[Value]

    @classmethod
    def ending_at(cls, last: Node, outputs: Sequence[Value]) -> Graph:
        needed = {value.node for value in outputs}
        nodes = []
        node: Node | None = last
        while node is not None:
            if node in needed:
                nodes.append(node)
                needed.update([value.node for value in node.operands])
            node = node.previous
        return cls(nodes[::-1], outputs)
