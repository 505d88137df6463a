"""The trie of everything recorded so far, and the plans that hang on it.

A step is one operator together with all that was recorded before it. Checks and type inference run when a step is
made, so recording a known one is a single lookup.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from msops import context
from msops.compiler.planner import plan_graph
from msops.graph.nodes import Graph, Node, Value
from msops.graph.printing import format_graph
from msops.graph.types import TensorType
from msops.ops.callers import Caller
from msops.ops.primitive import Guard, Primitive
from msops.runtime.plan import Plan

MAX_PENDING = 2048  # steps; a longer recording is run in pieces
MAX_STEPS = 100_000
MAX_PLANS = 4096

#: The operator, its attributes, and for each operand either a pending Value, or an input's number and then its type
Key = tuple[Any, ...]
#: All that an eager call with one result and no workspace needs: the result's type and allocator, `launch`, a program
Shortcut = tuple[TensorType, Any, Any, Any]


class Step(Node):
    __slots__ = ("caller", "can_fail", "depth", "guard", "is_last", "next", "only_result", "plans", "result_types", "shortcut")

    def __init__(self, previous: Step | None, key: Key) -> None:
        op: type[Primitive] = key[0]
        attrs, parts = key[1], iter(key[2:])
        operands = [part if isinstance(part, Value) else Value(next(parts), part) for part in parts]
        types = [value.type for value in operands]
        inferred = op.infer(attrs, *types)
        self.result_types = inferred if isinstance(inferred, tuple) else (inferred,)
        super().__init__(previous, op, attrs, operands, self.result_types)
        self.only_result = None if isinstance(inferred, tuple) else self.results[0]
        self.depth: int = 1 if previous is None else previous.depth + 1
        self.is_last = self.depth == MAX_PENDING
        self.can_fail = op.can_fail
        self.caller = Caller(skip=2)
        self.shortcut: Shortcut | None = None
        self.guard: Guard | None = op.guard(attrs, self.results[0].type, *types)
        self.next: dict[Key, Step] = {}
        self.plans: dict[Hashable, Plan] = {}


class Trie:
    def __init__(self) -> None:
        self.first: dict[Key, Step] = {}
        self.shortcuts: dict[Key, Shortcut] = {}  # by the operator, its attributes and the types of two tensors
        self._steps = self._plans = 0
        self._saved = itertools.count(1)

    def forget(self) -> None:
        """Start again. That is cheap, because the kernels stay loaded."""
        self.first.clear()
        self.shortcuts.clear()
        self._steps = self._plans = 0

    def add(self, previous: Step | None, key: Key) -> Step:
        step = Step(previous, key)
        self._steps += 1
        if self._steps > MAX_STEPS:
            self.forget()
        return (self.first if previous is None else previous.next).setdefault(key, step)

    def plan(self, last: Step, outputs: tuple[Value, ...], targets: Sequence[TensorType] = (), in_place: bool = False) -> Plan:
        """The plan that computes `outputs`. Without targets it is kept as `last.plans[outputs]`."""
        key = (*targets, in_place) if targets else outputs
        if key not in last.plans:
            graph = Graph.ending_at(last, outputs)
            if context.settings.save_graphs:
                self._save(graph)
            last.plans[key] = plan_graph(graph, targets, in_place)
            self._plans += 1
            if self._plans > MAX_PLANS:
                self.forget()
        return last.plans[key]

    def _save(self, graph: Graph) -> None:
        folder = Path(context.settings.save_graphs_path)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"graph_{os.getpid()}_{next(self._saved):04}.txt").write_text(format_graph(graph) + "\n")


trie = Trie()
context.plan_listeners.append(trie.forget)
if hasattr(os, "register_at_fork"):  # the child has no workers, and it is planning that starts them
    os.register_at_fork(after_in_child=trie.forget)
