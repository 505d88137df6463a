"""The trie of everything recorded so far, and the plans that hang on it.

A step is one operator together with all that was recorded before it. Checks and type inference run when a step is
made, so recording a known one is a single lookup.
"""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from msops import context
from msops.compiler.planner import Part, plan_graph
from msops.dtype import bool_
from msops.graph.nodes import Graph, Node, Store, Value
from msops.graph.types import TensorType
from msops.ops.callers import Caller
from msops.ops.primitive import Guard, Primitive, ViewPrimitive
from msops.runtime.plan import Plan

MAX_PENDING = 16_384  # steps; a longer recording is run in pieces
MILESTONE = 512  # steps between those at which a recording tidies up, or ends
MAX_STEPS = 100_000
MAX_PLANS = 4096

#: The operator, its attributes, and a part for each operand: the Value of a pending one, the type of one that is the
#: next input, or the number and type of an earlier input.
Key = tuple[Any, ...]
#: The outputs of a graph, and then its stores
Wanted = tuple[Value | Store, ...]


@functools.lru_cache(maxsize=4096)
def _rules(
    op: type[Primitive], attrs: Hashable, *types: TensorType
) -> tuple[tuple[TensorType, ...], bool, Guard | None, int | None]:
    """The results' types, whether they come as a list, the guard, and for a view its offset."""
    inferred = op.infer(attrs, *types)
    results = inferred if isinstance(inferred, tuple) else (inferred,)
    offset = op.offset(attrs, types[0]) if issubclass(op, ViewPrimitive) else None
    return results, results is inferred, op.guard(attrs, results[0], *types), offset


class Step(Node):
    __slots__ = (
        "caller", "can_fail", "depth", "guard", "input_count", "is_milestone", "next", "only_result", "plans",
        "result_types", "rule",
    )  # fmt: skip

    def __init__(self, previous: Step, key: Key) -> None:
        op = key[0]
        attrs, operands, count = key[1], [], previous.input_count
        for part in key[2:]:
            if type(part) is TensorType:
                operands.append(Value(part, count))
                count += 1
            else:
                operands.append(Value(part[1], part[0]) if type(part) is tuple else part)
        self.result_types, several, self.guard, offset = _rules(op, attrs, *[value.type for value in operands])
        super().__init__(previous if previous.depth else None, op, attrs, operands, self.result_types)
        if offset is not None:
            view, x = self.results[0], operands[0]
            view.base, view.writable = x.base or x, x.writable and op.writable
            view.offset = x.offset + offset if view.type.size else 0
        self.input_count: int = count
        self.depth: int = previous.depth + 1
        self.only_result = None if several else self.results[0]
        self.can_fail = op.can_fail
        self.rule = None if self.result_types[0].dtype is bool_ and not several else op.backward
        self.is_milestone = self.depth % MILESTONE == 0
        self.caller = Caller(skip=2)
        self.next: dict[Key, Step] = {}
        self.plans: dict[Hashable, Plan] = {}


class Trie:
    def __init__(self) -> None:
        self.root = Step.__new__(Step)  # no operator, only the start of all recordings
        self.root.next, self.root.depth, self.root.input_count = {}, 0, 0
        self._steps = self._plans = 0
        self.after_first_plan: Callable[[], None] | None = None
        self._saved = itertools.count(1)

    def forget(self) -> None:
        """Start again. That is cheap, because the kernels stay loaded."""
        self.root.next.clear()
        self._steps = self._plans = 0

    def add(self, previous: Step, key: Key) -> Step:
        step = Step(previous, key)
        self._steps += 1
        if self._steps > MAX_STEPS:
            self.forget()
        return previous.next.setdefault(key, step)

    def plan(self, last: Step, wanted: Wanted, targets: Sequence[TensorType] = (), in_place: bool = False) -> Plan:
        """The plan for what is wanted. Without targets it is kept as `last.plans[wanted]`."""
        key = (*targets, in_place) if targets else wanted
        if key not in last.plans:
            graph = Graph.ending_at(last, wanted)
            parts: list[Part] | None = [] if context.settings.save_graphs else None
            last.plans[key] = plan_graph(graph, targets, in_place, parts)
            if parts is not None:
                self._save(graph, parts)
            if (listener := self.after_first_plan) is not None:
                listener()
            self._plans += 1
            if self._plans > MAX_PLANS:
                self.forget()
        return last.plans[key]

    def _save(self, graph: Graph, parts: list[Part]) -> None:
        from pathlib import Path

        from msops.compiler import describe  # with `json` and `textwrap`, which would slow every import

        folder = Path(context.settings.save_graphs_path)
        folder.mkdir(parents=True, exist_ok=True)
        stem = folder / f"graph_{os.getpid()}_{next(self._saved):04}"
        stem.with_suffix(".txt").write_text(describe.as_text(graph, parts, {}) + "\n", "utf-8")
        stem.with_suffix(".dot").write_text(describe.as_dot([(graph, parts, "")]), "utf-8")


trie = Trie()
context.plan_listeners.append(trie.forget)
if hasattr(os, "register_at_fork"):  # the child has no workers, and it is planning that starts them
    os.register_at_fork(after_in_child=trie.forget)
