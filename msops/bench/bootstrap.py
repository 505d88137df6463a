"""Start a worker: ``python bootstrap.py LIBRARY``.

A peer's process must not import msops, whose dependencies MindSpore's environment lacks. It gets an empty stand-in
for the package, through which this folder's modules keep their usual names (cases are pickled by name).
"""

import os
import sys
from importlib import import_module
from types import ModuleType


def main(library: str) -> None:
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
        import_module("msops.bench.worker").serve(library, sys.stdin.buffer, replies)


if __name__ == "__main__":
    main(sys.argv[1])
