"""Values, nodes and graphs. None of them holds data, so every call with the same types shares them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from msops.graph.types import TensorType


class Value:
    """Result number `index` of `node`, or input number `index` of the graph if `node` is None."""

    __slots__ = ("base", "index", "node", "offset", "type", "writable")

    def __init__(self, type: TensorType, index: int, node: Node | None = None) -> None:
        self.type = type
        self.index = index
        self.node = node
        #: For a view, the value that owns the memory, and the number of elements from that one's start to ours
        self.base: Value | None = None
        self.offset = 0
        self.writable = True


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


class Store(NamedTuple):
    """After everything else has succeeded, `value` replaces the contents of the input with this number."""

    value: Value
    input: int


class Graph(NamedTuple):
    """The nodes that the outputs and the stores depend on, in program order."""

    nodes: list[Node]
    outputs: Sequence[Value]
    stores: Sequence[Store]

    @classmethod
    def ending_at(cls, last: Node, wanted: Sequence[Value | Store]) -> Graph:
        outputs = [x for x in wanted if isinstance(x, Value)]
        stores = [x for x in wanted if isinstance(x, Store)]
        needed = {value.node for value in outputs} | {store.value.node for store in stores}
        nodes = []
        node: Node | None = last
        while node is not None:
            if node in needed:
                nodes.append(node)
                needed.update([value.node for value in node.operands])
            node = node.previous
        return cls(nodes[::-1], outputs, stores)
