"""What a call was compiled to, and why."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msops.compiler import describe
from msops.compiler.planner import Part
from msops.diagnostics.watching import Request, Watched
from msops.graph.nodes import Graph, Node
from msops.kernels.loader import loaded_count
from msops.ops.callers import describe_line
from msops.ops.recording import recording_into
from msops.ops.steps import Step
from msops.runtime.plan import Plan


@dataclass
class GraphRun:
    graph: Graph
    parts: list[Part]  # the nodes that were fused, and their loops
    lines: dict[Node, str]
    split_by: str  # why it ran before the call had ended, or ""
    planned_because: str  # why no earlier plan served, or ""
    new_kernels: int  # compiled, or loaded from the disk cache

    @property
    def caption(self) -> str:
        ended = f"split: {self.split_by}" if self.split_by else "ran to the end of the call"
        planned = f"planned: {self.planned_because} ({self.new_kernels} new kernels)"
        return f"{ended}\n{planned if self.planned_because else 'an earlier plan served'}"


@dataclass(repr=False)
class Explanation:
    """Print it for the text. `dot` is the picture, for Graphviz."""

    result: Any = None
    runs: list[GraphRun] = field(default_factory=list)

    def text(self, with_source: bool = True) -> str:
        sections = [
            f"== graph {number} of {len(self.runs)}: {run.caption}\n"
            + describe.as_text(run.graph, run.parts, run.lines, with_source)
            for number, run in enumerate(self.runs, 1)
        ]
        return "\n\n".join(sections) or "No operator had to run."

    __repr__ = text

    @property
    def dot(self) -> str:
        return describe.as_dot([(run.graph, run.parts, run.caption) for run in self.runs])


def explain(net: Callable[..., Any], /, *inputs: Any, **keywords: Any) -> Explanation:
    """Call a Cell or a function as a graph, in either mode, and report how that went.

    It is a real call, with all its side effects. The report has each typed graph, what was fused, the generated
    kernels, and why a graph was split or had to be planned again.
    """
    explanation = Explanation()

    def watch(request: Request) -> Plan:
        plans, kernels = list(request.last.plans.values()), loaded_count()
        plan = request.plan()
        graph, _, parts = request.described()
        lines = {node: request.line_of(node) for node in graph.nodes}
        split_by = f"it writes in place, in {lines[graph.nodes[0]]}" if request.targets else request.recording.split_by
        because = "" if plan in plans else _why_planned(request.recording.departure, bool(plans))
        explanation.runs.append(GraphRun(graph, parts, lines, split_by, because, loaded_count() - kernels))
        return plan

    with recording_into(Watched(watch)):
        explanation.result = net(*inputs, **keywords)
    return explanation


def _why_planned(departure: tuple[Step, list[Step]] | None, had_plans: bool) -> str:
    if departure is None:
        return "other results are kept than before" if had_plans else "no earlier graph ended here"
    step, known = departure
    line = describe_line(step.caller.line)
    twins = [other for other in known if other.op is step.op and describe_line(other.caller.line) == line]
    if not twins:
        return (
            "these operators are new"
            if step.previous is None
            else f"from {step.op.name} in {line} on, the operators are new"
        )
    before = twins[-1]
    changes = [
        f"operand {place} was {old.type} and is now {new.type}"
        for place, (old, new) in enumerate(zip(before.operands, step.operands, strict=False), 1)
        if old.type is not new.type
    ]
    changes += [f"the attributes were {before.attrs} and are now {step.attrs}"] * (before.attrs != step.attrs)
    return f"for {step.op.name} in {line}, {'; '.join(changes) or 'the operands are other tensors than before'}"
