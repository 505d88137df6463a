"""Where the time in kernels goes."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from msops.compiler.planner import Part
from msops.diagnostics.watching import Request, Watched
from msops.graph.types import Array
from msops.kernels.program import FIRST_LOOP, LARGE_WORKSPACE, LENGTH, SMALL_WORKSPACE_BYTES
from msops.ops.recording import current, recording_into
from msops.runtime.plan import Plan


class Event(NamedTuple):
    """One run of one fused kernel."""

    operators: str
    lines: tuple[str, ...]  # the user's
    start: int  # nanoseconds, by `time.perf_counter_ns`
    nanoseconds: int


class Profile:
    """Print it for a table of the kernels, the slowest first."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._thread = threading.get_native_id()
        self._pieces: dict[Plan, tuple[Plan, list[tuple[Part, Array]]]] = {}

    def __repr__(self) -> str:
        times: dict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
        for event in self.events:
            times[event.operators, event.lines].append(event.nanoseconds)
        whole = sum(event.nanoseconds for event in self.events)
        rows = [f"{'total us':>12} {'share':>6} {'calls':>7} {'each us':>10}  kernel"]
        for (operators, lines), each in sorted(times.items(), key=lambda item: -sum(item[1])):
            figures = (
                f"{sum(each) / 1e3:12.1f} {sum(each) / whole:6.0%} {len(each):7} {sum(each) / len(each) / 1e3:10.1f}"
            )
            rows.append(f"{figures}  {operators}  in {'; '.join(lines)}")
        return "\n".join(rows)

    def save_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the events for chrome://tracing or Perfetto."""
        common = {"ph": "X", "cat": "kernel", "pid": os.getpid(), "tid": self._thread}
        events = [
            {**common, "name": e.operators, "ts": e.start / 1e3, "dur": e.nanoseconds / 1e3, "args": {"lines": e.lines}}
            for e in self.events
        ]
        Path(path).write_text(json.dumps({"traceEvents": events}), "utf-8")

    def _timed(self, request: Request) -> Plan:
        """A plan that launches each fused kernel on its own, with the clock read in between."""
        usual = request.plan()
        if usual not in self._pieces:
            _, plan, parts = request.described()
            self._pieces[usual] = plan, [(part, _program_of(part, plan.program)) for part in parts if part.loops]
        plan, pieces = self._pieces[usual]

        def launch(_: Array, *arguments: Any) -> bytes:
            workspace = [] if plan.workspace else [np.empty(SMALL_WORKSPACE_BYTES, np.uint8)]  # one for all the pieces
            for part, program in pieces:
                start = time.perf_counter_ns()
                report = plan.launch(program, *arguments, *workspace)
                elapsed = time.perf_counter_ns() - start
                lines = tuple(dict.fromkeys(map(request.line_of, part.nodes)))
                self.events.append(Event(" + ".join(node.op.name for node in part.nodes), lines, start, elapsed))
                if report:
                    return report
            return b""

        timed = copy.copy(plan)
        timed.launch = launch
        return timed


def _program_of(part: Part, program: Array) -> Array:
    start, last = part.loops[0].start, part.loops[-1].start
    loops = program[start : last + program[last + LENGTH]]
    piece = np.concatenate([program[:FIRST_LOOP], loops, program[program[LENGTH] :]])
    piece[LENGTH], piece[LARGE_WORKSPACE] = FIRST_LOOP + len(loops), True
    return piece


@contextlib.contextmanager
def profile(chrome_trace: str | os.PathLike[str] | None = None) -> Iterator[Profile]:
    """Time each kernel that this thread runs inside a `with` block, in either mode.

    With `chrome_trace`, that file is written when the block ends.
    """
    measured, outer = Profile(), current()
    with recording_into(Watched(measured._timed, runs_at_once=outer is None or outer.runs_at_once)):
        yield measured
    measured._pieces.clear()
    if chrome_trace is not None:
        measured.save_chrome_trace(chrome_trace)
