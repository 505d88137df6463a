"""`python -m msops.bench.sweep`: runs the sweep, and lists the worst cases first."""

from __future__ import annotations

import argparse
import json
import pkgutil
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from random import Random
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import numpy as np

from ..cli import machine, progress
from ..libraries import GRAPH_CELL, PYNATIVE_CELL, TORCH_MODULE
from ..process import Failed, Process
from ..report import table
from ..suites import SMALL
from . import entries
from .draws import vary
from .entry import Entry, Inputs
from .worker import BACKWARD

FLOOR = 0.8


class Timing(NamedTuple):
    family: str
    case: str
    is_small: bool
    interface: str
    ours: float  # seconds
    peer: str
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


Case = tuple[str, str, Entry, Inputs]  # the family and the name come first


def _case(family: str, entry: Entry, inputs: Inputs) -> Case:
    shapes = ", ".join([f"{name} {recipe.describe() or '0-d'}" for name, recipe in inputs.items()])
    return family, f"{entry.ours[0]}: {shapes}".removesuffix(": "), entry, inputs


def all_cases() -> Iterator[Case]:
    for module in pkgutil.iter_modules(entries.__path__):
        for entry in getattr(import_module(f"{entries.__name__}.{module.name}"), "ENTRIES", ()):
            for inputs in entry.cases:
                yield _case(module.name, entry, inputs)


def random_cases(count: int, seed: int) -> Iterator[Case]:
    """Variations of the large cases, through each entry's first spelling."""
    rng, large = Random(seed), [case for case in all_cases() if not _is_small(*case[2:])]
    for family, _, entry, inputs in rng.choices(large, k=count):
        yield _case(family, entry._replace(ours=entry.ours[:1]), vary(inputs, rng))


def _is_small(entry: Entry, inputs: Inputs) -> bool:
    return inputs is entry.cases[0] and max([x.size for x in inputs.values()], default=0) < SMALL


def _agree(ours: Any, theirs: Any) -> bool:
    if ours is None or theirs is None:
        return True
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return ours.shape == theirs.shape and bool(np.allclose(ours, theirs, 1e-2, 1e-2 * scale, equal_nan=True))


def measure(
    processes: Mapping[str, Process], family: str, name: str, entry: Entry, inputs: Inputs, rounds: int
) -> list[Timing]:
    """A small call is set against torch's, through a Module for a Cell. A large one is set against the faster peer."""
    is_small = _is_small(entry, inputs)
    peers = [peer for peer in ("torch", "numpy") if getattr(entry, peer) and peer in processes]
    peers = peers[:1] if is_small else peers
    skipped = () if is_small else (TORCH_MODULE, PYNATIVE_CELL)
    samples = {
        library: processes[library].ask("prepare", entry, inputs, skipped, not is_small)
        for library in (*peers, "msops")
    }
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(rounds):
        for library in samples:
            seconds = processes[library].ask("time_round", 0.002 if is_small else 0.01, not is_small)
            for column in seconds:
                times[library, column].append(seconds[column])
    timings = []
    for interface, sample in samples["msops"].items():
        in_module = is_small and interface in (GRAPH_CELL, PYNATIVE_CELL) and "torch" in peers
        wanted = [BACKWARD] if interface == BACKWARD else [TORCH_MODULE] if in_module else peers
        rivals = [key for key in times if key[0] != "msops" and key[1] in wanted]
        if rivals:
            if not _agree(sample, samples[rivals[0][0]][rivals[0][1]]):
                raise ValueError(f"{interface} disagrees with {rivals[0][0]}")
            theirs, peer = min([(median(times[key]), key[0]) for key in rivals])
            timings.append(Timing(family, name, is_small, interface, median(times["msops", interface]), peer, theirs))
    return timings


def _summary(timings: list[Timing], key: str) -> str:
    groups = defaultdict(list)
    for timing in timings:
        groups["small" if timing.is_small else "large", getattr(timing, key)].append(timing.ratio)
    rows = [
        [
            f"{size}, {name}",
            str(len(ratios)),
            f"{geometric_mean(ratios):.2f}x",
            f"{min(ratios):.2f}x",
            str(sum([ratio < FLOOR for ratio in ratios])),
        ]
        for (size, name), ratios in sorted(groups.items())
    ]
    return table([f"By {key}", "Timings", "Geometric mean", "Worst", f"Under {FLOOR}x"], rows)


def report(timings: list[Timing], worst: int) -> str:
    of_case = {(t.case, t.interface == BACKWARD): t for t in sorted(timings, key=lambda t: -t.ratio)}
    rows = [
        [
            t.case.replace("|", "\\|"),
            t.interface,
            f"{t.ours * 1e6:,.1f}",
            f"{t.peer} {t.theirs * 1e6:,.1f}",
            f"{t.ratio:.2f}x",
        ]
        for t in sorted(of_case.values(), key=lambda t: t.ratio)[:worst]
    ]
    listed = table(["Case", "Worst interface", "msops, us", "Peer, us", "Ratio"], rows)
    return "\n\n".join([listed, _summary(timings, "family"), _summary(timings, "interface")])


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m msops.bench.sweep", description=__doc__)
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="of the cases' names or families")
    parser.add_argument("--size", choices=("small", "large"), help="default: both")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N", help="default: 3")
    parser.add_argument("--worst", type=int, default=40, metavar="N", help="cases to list (default: 40)")
    parser.add_argument("--json", type=Path, metavar="PATH", help="save all timings")
    parser.add_argument("--random", type=int, metavar="N", help="draw N cases with other sizes, dtypes and layouts")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of the draws (default: 0)")
    options = parser.parse_args(argv)
    cases = [*(random_cases(options.random, options.seed) if options.random else all_cases())]
    cases = [case for case in cases if options.only.search(case[0]) or options.only.search(case[1])]
    cases = [case for case in cases if options.size in (None, "small" if _is_small(*case[2:]) else "large")]
    if not cases:
        parser.error(f"no case matches {options.only.pattern!r}")
    print(machine(), flush=True)
    timings, failures, processes = [], 0, {}
    with ExitStack() as stack:
        for library in ("msops", "torch", "numpy"):
            process = stack.enter_context(Process(library, sys.executable, worker="sweep"))
            try:
                process.ask("time_round", 0, False)
                processes[library] = process
            except Failed as failure:
                print(f"{library} is missing ({failure})")
        for number, case in enumerate(cases, 1):
            progress(f"{number}/{len(cases)}: {case[1]}")
            try:
                timings += measure(processes, *case, options.rounds)
            except (Failed, ValueError) as failure:
                # A draw need not be a valid call, and the libraries differ in how they divide and widen integers.
                has_floats = any(["float" in x.dtype for x in case[3].values()])
                is_excused = options.random and (isinstance(failure, Failed) or not has_floats)
                failures += not is_excused
                progress()
                print(f"{'Passed over' if is_excused else 'FAILED'} {case[1]}: {failure}", flush=True)
    progress()
    print("\n" + report(timings, options.worst))
    if options.json:
        options.json.write_text(json.dumps([timing._asdict() for timing in timings], indent=1) + "\n")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
