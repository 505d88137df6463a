"""`python -m msops.bench.networks`: times whole networks. It needs Linux, and torch, which makes the weights."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np

from ..options import interpreter, pattern, positive
from ..process import Failed, Process
from ..report import table
from ..terminal import machine, progress, show
from .cases import CASES, Case

PEERS = "torch", "onnxruntime", "mindspore"
TOLERANCE = 1e-4  # of the largest element
TRAINING_TOLERANCE = 1e-2  # after five steps of Adam, whose epsilon MindSpore adds at another place than torch


def _started(stack: ExitStack, library: str, python: str, case: Case, folder: str) -> tuple[Process, float, np.ndarray]:
    """A new process, the seconds to its first result, and a later result."""
    process = stack.enter_context(Process(library, python, worker="networks", MSOPS_CACHE_DIR=folder))
    start = time.time()
    first_result_at, result = process.ask("prepare", case, str(Path(folder, "weights")))
    return process, first_result_at - start, result


def measure(case: Case, pythons: dict[str, str], rounds: int) -> tuple[list[str], list[str]]:
    """A row for the table of speeds, and one for the table of starts and memory."""
    libraries = ["torch", "msops", "mindspore" if case.is_training else "onnxruntime"]
    started, times = {}, {library: list[float]() for library in libraries}
    with tempfile.TemporaryDirectory(prefix="msops-bench-") as folder, ExitStack() as stack:
        with Process("torch", sys.executable, worker="networks") as maker:
            maker.ask("export", case, str(Path(folder, "weights")))
        with ExitStack() as once:
            cold = _started(once, "msops", sys.executable, case, folder)[1]
        for library in libraries:
            try:
                started[library] = _started(stack, library, pythons[library], case, folder)
            except Failed as failure:
                if library in ("torch", "msops"):
                    raise
                show(f"{library} is missing for {case.name} ({failure})")
        error = np.abs(started["msops"][2] - started["torch"][2]).max() / np.abs(started["torch"][2]).max()
        if not error < (TRAINING_TOLERANCE if case.is_training else TOLERANCE):
            raise ValueError(f"msops differs from torch by {error:.1e} of the result's scale")
        for _ in range(rounds):
            for library, (process, *_) in started.items():
                times[library].append(process.ask("time_round"))
        peaks = [f"{started[library][0].ask('peak_bytes') >> 20}" for library in ("msops", "torch")]
    ours = median(times["msops"])
    cells = [f"{median(times[p]) * 1e3:,.2f} ({median(times[p]) / ours:.2f}x)" if times.get(p) else "" for p in PEERS]
    starts = [f"{seconds:.2f}" for seconds in (cold, started["msops"][1], started["torch"][1])]
    return [case.name, f"{ours * 1e3:,.2f}", *cells], [case.name, *starts, *peaks]


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m msops.bench.networks", description=__doc__)
    add = parser.add_argument
    add("--only", type=pattern, default="", metavar="REGEX", help="of the cases' names")
    add("--rounds", type=positive, default=5, metavar="N", help="default: 5")
    add("--mindspore-python", type=interpreter, default=sys.executable, metavar="PATH", help="of its own environment")
    options = parser.parse_args(argv)
    if not (cases := [case for case in CASES if options.only.search(case.name)]):
        parser.error(f"no case matches {options.only.pattern!r}")
    pythons = dict.fromkeys(("msops", *PEERS), sys.executable) | {"mindspore": options.mindspore_python}
    show(machine())
    rows = []
    for case in cases:
        progress(case.name)
        try:
            rows.append(measure(case, pythons, options.rounds))
        except (Failed, ValueError) as failure:
            show(f"FAILED {case.name}: {failure}")
    show("\n" + table(["Milliseconds a call", "msops", "torch", "ONNX Runtime", "MindSpore"], [row[0] for row in rows]))
    header = ["A new process", "Empty cache, s", "Kernels on disk, s", "torch, s", "Peak MB", "torch's peak MB"]
    show("\n" + table(header, [row[1] for row in rows]))
    return int(len(rows) < len(cases))


if __name__ == "__main__":
    sys.exit(main())
