"""Calls each public name with valid and spoiled arguments, and prints the first fault of each kind."""

import argparse
import mmap
import os
import random
import re
import resource
import signal
import sys
import warnings
from importlib import import_module

os.environ.setdefault("MSOPS_CHECK_BOUNDS", "1")  # msops reads it on import

from .calls import Caller, public_names
from .judge import Fault, is_valid

SPARE_BYTES = 1 << 29
NAMES_AT_ONCE = 40  # for each process, since compiled code is never freed
PATIENCE = 60  # seconds of CPU time for one call, since the alarm cannot ring inside a kernel


def fuzz(name, options, announce, report):
    rng = random.Random(f"{options.seed} {name}")
    caller, valid, seen = Caller(name, rng), [], set()

    def attempt(call):
        if call not in seen:
            seen.add(call)
            announce(call)
            try:
                if is_valid(call):
                    valid.append(call)
            except Fault as fault:
                report(fault.args[0], f"{call}  # {fault.args[1]}")

    for call in caller.guesses():
        attempt(call)
        if valid:
            break
    else:
        report(f"no valid call was found: {name}", "")
    for _ in range(options.count):
        is_new = not valid or rng.random() < 0.15
        attempt(caller.guess() if is_new else caller.spoil(rng.choice(valid)))


def cap_memory():
    import_module("msops.kernels.jit.build")  # LLVM maps 340 MB, which would leave the calls little of what is spare
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[0]) * mmap.PAGESIZE + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def work(names, options, current, report):
    """In a child process, which leaves its present call in `current` in case it dies."""

    def announce(call):
        signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
        current.seek(0)
        current.write(f"{call}\n".encode())

    warnings.simplefilter("ignore")
    cap_memory()
    for name in names:
        fuzz(name, options, announce, report)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz_api", description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many calls to make of each name")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a pattern that the names must match")
    parser.add_argument("--share", default="1/1", metavar="I/N", help="take the I-th of every N names")
    options = parser.parse_args()
    first, step = map(int, options.share.split("/"))
    names = left = [name for name in public_names() if re.search(options.only, name)][first - 1 :: step]

    current, kinds = mmap.mmap(-1, 1 << 16), set()

    def report(kind, account):
        if kind not in kinds:
            kinds.add(kind)
            print(f"# {kind}", " ".join(account.split()), sep="\n", flush=True)

    has_faults = False
    while left:
        if not (child := os.fork()):
            work(left[:NAMES_AT_ONCE], options, current, report)
            os._exit(bool(kinds))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        has_faults |= status != 0
        if status >= 0:
            left = left[NAMES_AT_ONCE:]
            continue
        call = current[:].partition(b"\n")[0].decode()
        name = call.partition("(")[0]
        report(f"killed by {signal.Signals(-status).name}: {name}", call)
        left = left[left.index(name) + 1 :]
    print(f"# {len(names)} names, {'with' if has_faults else 'without'} faults")
    return int(has_faults)


if __name__ == "__main__":
    sys.exit(main())
