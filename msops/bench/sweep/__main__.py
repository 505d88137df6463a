"""`python -m msops.bench.sweep`: runs the sweep, and lists the worst cases first."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice

from ..options import output_file, pattern, positive
from ..process import Failed, Process
from ..terminal import machine, progress, show
from .cases import SweepCase, all_cases
from .draws import draws
from .measure import Disagrees, Timing, measure, with_limits
from .report import report

_MOST_DRAWS = 10  # for each case asked for, so that a run ends even if nothing is accepted


class _Sweep:
    def __init__(self, options: argparse.Namespace, stack: ExitStack) -> None:
        self.timings: list[Timing] = []
        self.failures = 0
        self._options = options
        self._probe = stack.enter_context(Process("limit", sys.executable))
        self._processes: dict[str, Process] = {}
        for library in ("msops", "torch", "numpy"):
            process = self._processes[library] = stack.enter_context(Process(library, sys.executable, worker="sweep"))
            try:
                process.ask("time_round", 0, False)
            except Failed as failure:
                show(f"{library} is missing ({failure})")
                if library != "msops":  # not optional: each of its cases will fail
                    del self._processes[library]

    def _time(self, case: SweepCase) -> bool:
        timings = measure(self._processes, case, self._options.rounds, self._options.size)
        self.timings += with_limits(timings, self._processes["msops"], self._probe, self._options.rounds)
        return bool(timings)

    def _fail(self, case: SweepCase, why: Exception) -> None:
        self.failures += 1
        show(f"FAILED {case.name}: {why}")

    def run(self, cases: Sequence[SweepCase]) -> None:
        for number, case in enumerate(cases, 1):
            progress(f"{number}/{len(cases)}: {case.name}")
            try:
                self._time(case)
            except (Failed, Disagrees) as failure:
                self._fail(case, failure)

    def _accepts(self, case: SweepCase) -> bool:
        try:
            return self._time(case)
        except Failed as failure:
            if failure.problem.kind == "crashed":  # any other is a refusal: a draw need not be a valid call
                self._fail(case, failure)
        except Disagrees as failure:
            # The libraries differ in how they divide and widen integers, and in how they round float16.
            if any([x.dtype in ("float32", "float64") for x in case.inputs.values()]):
                self._fail(case, failure)
            else:
                show(f"Passed over {case.name}: {failure}")
        return False

    def run_random(self, cases: Sequence[SweepCase], count: int) -> None:
        timed = 0
        for variations in islice(draws(cases, self._options.seed, self._options.size), _MOST_DRAWS * count):
            progress(f"{timed + 1}/{count}: {variations[0].entry.ours[0]}")
            timed += any(map(self._accepts, variations))
            if timed == count:
                return


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m msops.bench.sweep", description=__doc__)
    add = parser.add_argument
    add("--only", type=pattern, default="", metavar="REGEX", help="of the entries' cases' names or families")
    add("--size", choices=("small", "large"), help="default: both")
    add("--rounds", type=positive, default=3, metavar="N", help="default: 3")
    add("--worst", type=positive, default=40, metavar="N", help="cases to list (default: 40)")
    add("--json", type=output_file, metavar="PATH", help="save all timings")
    add("--random", type=positive, metavar="N", help="draw N cases with other sizes, dtypes and layouts")
    add("--seed", type=int, default=0, metavar="S", help="of the draws (default: 0)")
    options = parser.parse_args(argv)
    cases = [case for case in all_cases() if options.only.search(case.family) or options.only.search(case.name)]
    if not cases:
        parser.error(f"no case matches {options.only.pattern!r}")
    show(machine())
    with ExitStack() as stack:
        sweep = _Sweep(options, stack)
        if options.random:
            sweep.run_random(cases, options.random)
        else:
            sweep.run(cases)
    show("\n" + report(sweep.timings, options.worst))
    if options.json:
        options.json.write_text(json.dumps([timing._asdict() for timing in sweep.timings], indent=1) + "\n")
    return int(sweep.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
