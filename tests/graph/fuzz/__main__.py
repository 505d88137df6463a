"""Runs many random programs and sums up their failures by kind."""

import argparse
import faulthandler
import sys
from collections import defaultdict

from .programs import generate, report


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.graph.fuzz", description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="how many programs to run")
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one program and stop")
    parser.add_argument("--step", type=int, default=1, help="how far apart the seeds are; 20 in a row share kernels")
    options = parser.parse_args()
    if options.show is not None:
        print(generate(options.show).source())
        return 0

    faulthandler.enable()
    failures = defaultdict(dict)
    for seed in range(options.start, options.start + options.count * options.step, options.step):
        print(f"seed {seed}", end="\r", file=sys.stderr, flush=True)  # stays on the screen if a kernel crashes
        if failure := report(seed):
            failures[failure[0]][seed] = failure[1]
    print(file=sys.stderr)
    for accounts in failures.values():
        print(min(accounts.values(), key=len))
    for kind, accounts in sorted(failures.items()):
        print(f"# {len(accounts):5} {kind}; seeds {', '.join(map(str, list(accounts)[:12]))}")
    print(f"# {sum(map(len, failures.values()))} of {options.count} programs failed")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
