"""Measure one case: the libraries take turns, round after round, so that drift in the machine falls on all alike."""

from __future__ import annotations

import compileall
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .cases import Case
from .libraries import EMPTY_CACHE, GRAPH_CELL, LIMITS, ON_DISK, TORCH_MODULE
from .process import Failed, Process
from .results import Row
from .suites import Suite


def _columns(suite: Suite, case: Case, library: str) -> Sequence[str]:
    if library == "torch" and any(TORCH_MODULE in suite.rivals(case, column) for column in suite.columns):
        return ["torch", TORCH_MODULE]
    return {"msops": suite.columns, "limit": LIMITS}.get(library, [library])


@contextmanager
def _noting_failure(row: Row, columns: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except Failed as failure:
        row.problems.update(dict.fromkeys(columns, failure.problem))


def measure_calls(suite: Suite, case: Case, processes: Mapping[str, Process]) -> Row:
    """The time of a call in a warm process."""
    row = Row(suite, case)
    columns = {library: _columns(suite, case, library) for library in processes}
    for library, process in processes.items():
        with _noting_failure(row, columns[library]):
            row.problems.update(process.ask("prepare", case, columns[library]))
    for _ in range(suite.rounds):
        for library, process in processes.items():
            if running := [column for column in columns[library] if column not in row.problems]:
                with _noting_failure(row, running):
                    for column, seconds in process.ask("time_round").items():
                        row.add(column, seconds)
    if suite.with_memory and not row.failed:
        with _noting_failure(row, suite.columns):
            row.peak_bytes = processes["msops"].ask("peak_bytes")
    for process in processes.values():
        with suppress(Failed):  # a dead process holds nothing, and the next case reports it if it stays dead
            process.ask("release")
    return row


def _check(process: Process, case: Case, column: str) -> None:
    if problems := process.ask("prepare", case, [column]):
        raise Failed(problems[column])


def _seconds_to_first_result(process: Process, case: Case, column: str) -> float:
    with process:
        start = time.time()
        _check(process, case, column)
        return float(process.ask("first_result_at")) - start


def measure_startup(suite: Suite, case: Case, pythons: Mapping[str, str]) -> Row:
    """The time from starting a process to its first result, which comes from a Cell or a Module."""
    row = Row(suite, case)
    compileall.compile_dir(Path(__file__).parents[1], quiet=2)  # as pip has done for the peers
    # (library, its call, our column). The run on an empty cache leaves the kernels on disk for the next one.
    starts = [("msops", GRAPH_CELL, EMPTY_CACHE), ("msops", GRAPH_CELL, ON_DISK)]
    starts += [("torch", TORCH_MODULE, TORCH_MODULE), ("mindspore", "mindspore", "mindspore")]
    for _ in range(suite.rounds):
        with tempfile.TemporaryDirectory(prefix="msops-bench-cache-") as cache:
            for library, call, column in starts:
                if library in pythons and column not in row.problems:
                    with _noting_failure(row, [column]):
                        process = Process(library, pythons[library], MSOPS_CACHE_DIR=cache)
                        row.add(column, _seconds_to_first_result(process, case, call))
    return row


@contextmanager
def _with_empty_caches(library: str, python: str) -> Iterator[Process]:
    """A new process that has imported its compiler."""
    with tempfile.TemporaryDirectory(prefix="msops-bench-cache-") as cache:
        # Inductor keeps its precompiled headers in the temporary folder, wherever the rest of its cache is.
        folders = dict.fromkeys(("MSOPS_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TMPDIR"), cache)
        with Process(library, python, **folders) as process:
            process.ask("import_compiler")
            yield process


def measure_first_call(suite: Suite, case: Case, pythons: Mapping[str, str]) -> Row:
    """The time of a new process's first call, which has to compile everything."""
    row = Row(suite, case)
    for _ in range(suite.rounds):
        for library, python in pythons.items():
            call, column = (GRAPH_CELL, EMPTY_CACHE) if library == "msops" else (library, library)
            with _noting_failure(row, [column]), _with_empty_caches(library, python) as process:
                _check(process, case, call)
                row.add(column, process.ask("first_call_seconds"))
    return row


def measure_costs(suite: Suite, case: Case, pythons: Mapping[str, str]) -> Row:
    """msops's time and memory per operator. The check comes last, since it would take the first call."""
    row = Row(suite, case)
    for _ in range(suite.rounds):
        with _noting_failure(row, suite.columns), _with_empty_caches("msops", pythons["msops"]) as process:
            seconds, peak_bytes = process.ask("costs", case, suite.method)
            _check(process, case, GRAPH_CELL)
            for column in seconds:
                row.add(column, seconds[column] / case.operators)
            row.peak_bytes = {column: peak / case.operators for column, peak in peak_bytes.items()}
    return row


IN_NEW_PROCESSES = {
    "startup": measure_startup,
    "first call": measure_first_call,
    "new shapes": measure_costs,
    "chains": measure_costs,
}
