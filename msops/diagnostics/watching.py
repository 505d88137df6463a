"""A recording that keeps the user's lines, and hands its plans to a watcher."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msops.compiler.planner import Part, plan_graph
from msops.graph.nodes import Graph, Node
from msops.graph.types import TensorType
from msops.ops.callers import Caller, describe_line
from msops.ops.recording import Recording
from msops.ops.steps import Key, Step, Wanted, trie
from msops.runtime.plan import Plan


class Request:
    """A graph that is about to run."""

    def __init__(
        self, recording: Watched, last: Step, wanted: Wanted, targets: Sequence[TensorType], in_place: bool
    ) -> None:
        self.recording, self.last, self.wanted, self.targets, self.in_place = recording, last, wanted, targets, in_place

    def plan(self) -> Plan:
        return trie.plan(self.last, self.wanted, self.targets, self.in_place)

    def described(self) -> tuple[Graph, Plan, list[Part]]:
        """Plans keep no account of how they came about, so this makes another that does."""
        graph, parts = Graph.ending_at(self.last, self.wanted), list[Part]()
        return graph, plan_graph(graph, self.targets, self.in_place, parts), parts

    def line_of(self, node: Node) -> str:
        return self.recording.places.get(node) or _users_line()


def _users_line() -> str:
    return describe_line(Caller(skip=0).line)


class Watched(Recording):
    def __init__(self, watcher: Callable[[Request], Plan], runs_at_once: bool = False) -> None:
        super().__init__()
        self.watcher, self.runs_at_once = watcher, runs_at_once
        self.places: dict[Node, str] = {}
        self.split_by = ""  # why it ran before the call had ended
        self.departure: tuple[Step, list[Step]] | None = None  # its first new step, and those known in its place

    def successor(self, reason: str) -> Recording:
        self.split_by = reason and f"{reason}, in {_users_line()}"
        return Watched(self.watcher, self.runs_at_once)

    def for_cell(self) -> Recording:
        return Watched(self.watcher)

    def advance(self, key: Key, operands: Sequence[Any]) -> Any:
        if (step := self.last.next.get(key)) is None:
            known, step = list(self.last.next.values()), trie.add(self.last, key)
            self.departure = self.departure or (step, known)
        self.places[step] = _users_line()
        return super().advance(key, operands)

    def plan(self, last: Step, wanted: Wanted, targets: Sequence[TensorType] = (), in_place: bool = False) -> Plan:
        return self.watcher(Request(self, last, wanted, targets, in_place))
