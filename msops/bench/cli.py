"""Run the chosen suites and show the results."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from .avx2 import held_to_avx2
from .measure import IN_NEW_PROCESSES, measure_calls
from .options import is_charted, parse
from .process import Failed, Process
from .report import render
from .results import Row
from .suites import Suite
from .terminal import machine, progress, show


def _libraries(suite: Suite) -> list[str]:
    return ["msops", *suite.peers, *(["limit"] if suite.with_limit else [])]


def _start(pythons: Mapping[str, str], stack: ExitStack) -> tuple[dict[str, Process], dict[str, str]]:
    """The processes of the libraries that are there, and a description of every library."""
    processes, descriptions = {}, {}
    for library, python in pythons.items():
        progress(f"starting {library}")
        process = stack.enter_context(Process(library, python))
        try:
            descriptions[library] = process.ask("describe")
            processes[library] = process
        except Failed as failure:
            hint = "; see --mindspore-python" if library == "mindspore" else ""
            descriptions[library] = f"missing ({failure}){hint}"
            if library == "msops":  # not optional: each of its cases will fail
                processes[library] = process
        show(f"- {library}: {descriptions[library]}")
    return processes, descriptions


def _run(suite: Suite, processes: Mapping[str, Process], pythons: Mapping[str, str]) -> list[Row]:
    present = [library for library in _libraries(suite) if library in processes]
    rows = []
    for number, case in enumerate(suite.cases, 1):
        progress(f"{suite.name} {number}/{len(suite.cases)}: {case.name}")
        if measure := IN_NEW_PROCESSES.get(suite.method):
            rows.append(measure(suite, case, {library: pythons[library] for library in present}))
        else:
            rows.append(measure_calls(suite, case, {library: processes[library] for library in present}))
    show("\n" + render(suite, rows))
    return rows


def _chart(rows: Sequence[Row], machine: str, path: Path) -> bool:
    from .chart import draw  # matplotlib is optional

    rows = [row for row in rows if is_charted(row.suite, row.case) and row.ratio(row.suite.columns[0])]
    if not rows:
        print("No chart: none of its cases has a ratio.", file=sys.stderr)
        return False
    draw(rows, machine, path)
    return True


def main(argv: Sequence[str] | None = None) -> int:
    options, suites = parse(argv)
    cpu = machine()
    show(cpu + "\n")
    pythons = {library: sys.executable for suite in suites for library in _libraries(suite)}
    if options.mindspore_python and "mindspore" in pythons:
        pythons["mindspore"] = options.mindspore_python
    with ExitStack() as stack:
        if options.avx2:
            stack.enter_context(held_to_avx2())
        processes, descriptions = _start(pythons, stack)
        results = {suite.name: _run(suite, processes, pythons) for suite in suites}
    if options.json:
        measured = {name: [row.to_json() for row in rows] for name, rows in results.items()}
        document = {"machine": cpu, "libraries": descriptions, "seed": options.seed, "suites": measured}
        options.json.write_text(json.dumps(document, indent=1) + "\n")
    every_row = [row for rows in results.values() for row in rows]
    if options.chart and not _chart(every_row, cpu, options.chart):
        return 1
    return int(any(row.failed for row in every_row))
