"""Start a worker: ``python bootstrap.py LIBRARY WORKER``.

A peer's process must not import msops, whose dependencies MindSpore's environment lacks. It gets an empty stand-in
for the package, through which this folder's modules keep their usual names (cases are pickled by name).
"""

import os
import sys
from functools import partial
from importlib import import_module
from types import ModuleType

_WORKERS = {
    "suites": ("worker", "Worker"),
    "sweep": ("sweep.worker", "SweepWorker"),
    "networks": ("networks.worker", "NetworkWorker"),
}


def main(library: str, worker: str) -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    package = os.path.dirname(folder)
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    if library == "msops":
        sys.path.insert(0, os.path.dirname(package))
    else:
        stand_in = sys.modules["msops"] = ModuleType("msops")
        stand_in.__path__ = [package]
    # Replies get standard output to themselves; what the libraries print joins standard error.
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        module, name = _WORKERS[worker]
        make = partial(getattr(import_module(f"msops.bench.{module}"), name), library)
        import_module("msops.bench.worker").serve(make, sys.stdin.buffer, replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
