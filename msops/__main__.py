"""`python -m msops script.py` runs a MindSpore program on msops, unedited."""

from __future__ import annotations

import argparse
import os
import runpy
import sys

import msops
from msops import alias


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m msops", description="Run a Python program in which `import mindspore` gives msops."
    )
    parser.add_argument("--version", action="version", version=f"msops {msops.__version__}")
    parser.add_argument("-m", action="store_true", help="the program is a module's name")
    parser.add_argument("-c", action="store_true", help="the program is source text")
    parser.add_argument("program", nargs=argparse.PARSER, help="a script, and its arguments")
    options = parser.parse_args()
    program = options.program[0]
    sys.argv = options.program
    alias.install()
    if options.m:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    elif options.c:
        sys.argv[0] = "-c"
        exec(program, {"__name__": "__main__"})
    elif os.path.exists(program):
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(program))  # as `python script.py` has it
        runpy.run_path(program, run_name="__main__")
    else:
        parser.error(f"cannot open {program!r}: no such file")


if __name__ == "__main__":
    main()
