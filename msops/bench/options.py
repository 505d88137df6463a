"""The command line. Everything is checked here, before minutes go into measuring."""

from __future__ import annotations

import argparse
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from .cases import Case
from .graph_cases import MORE
from .graph_suites import CHAINS, COMPILE, FUSED, GROWTH, NEW_SHAPES, SMALL_GRAPHS
from .libraries import PEERS
from .suites import LARGE, STARTUP, TINY, Suite, random_suite

_FIXED = {suite.name: [suite] for suite in (LARGE, TINY, STARTUP, FUSED, SMALL_GRAPHS, GROWTH)}
_FIXED[COMPILE.name] = [COMPILE, NEW_SHAPES, CHAINS]
_SUITES = (*_FIXED, "random")


def is_charted(suite: Suite, case: Case) -> bool:
    return suite.name in (LARGE.name, FUSED.name) and case.group != MORE


def _suite(text: str) -> str:
    if text not in _SUITES:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(_SUITES)}, got {text!r}")
    return text


def positive(text: str) -> int:
    try:
        if (number := int(float(text))) >= 1:
            return number
    except (ValueError, OverflowError):
        pass
    raise argparse.ArgumentTypeError(f"expected a number of at least 1, got {text!r}")


def _peers(text: str) -> tuple[str, ...]:
    names = [] if text in ("", "none") else text.split(",")
    if not set(names) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"expected 'none' or some of {','.join(PEERS)}, got {text!r}")
    return tuple(peer for peer in PEERS if peer in names)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None


def interpreter(text: str) -> str:
    if found := shutil.which(text):
        return os.path.abspath(found)  # not resolved: following the link would leave its virtual environment
    raise argparse.ArgumentTypeError(f"{text!r} is not an executable")


def output_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"expected a file in an existing folder, got {text!r}")
    return path


def _chart(text: str) -> Path:
    if Path(text).suffix.lower() not in (".svg", ".png"):
        raise argparse.ArgumentTypeError(f"expected a name that ends in .svg or .png, got {text!r}")
    if not find_spec("matplotlib"):
        raise argparse.ArgumentTypeError("needs matplotlib, which is not installed")
    return output_file(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m msops.bench",
        description="Time msops against its peers. The exit status is 1 if msops fails or gives a wrong result.",
    )
    add = parser.add_argument
    add("suites", nargs="*", type=_suite, metavar="SUITE", help=f"{', '.join(_SUITES)} (default: large tiny)")
    add(
        "--only",
        type=pattern,
        default="",
        metavar="REGEX",
        help="run the cases whose name or group matches, in any case",
    )
    add("--peers", type=_peers, metavar="A,B", help=f"none, or some of {','.join(PEERS)} (default: by suite)")
    add("--mindspore-python", type=interpreter, metavar="PATH", help="the interpreter of MindSpore's own environment")
    add("--rounds", type=positive, metavar="N", help="turns for each library (default: 1 to 5, by suite)")
    add("--avx2", action="store_true", help="hold the libraries to AVX2; each one's line shows what it uses")
    add("--json", type=output_file, metavar="PATH", help="save the results")
    add("--chart", type=_chart, metavar="PATH", help="draw the large and the first fused ratios as SVG or PNG")
    add = parser.add_argument_group("the random suite").add_argument
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--count", type=positive, default=100, metavar="N", help="cases (default: 100)")
    add("--min-size", type=positive, default=1, metavar="N", help="elements (default: 1)")
    add("--max-size", type=positive, default=10**8, metavar="N", help="elements (default: 1e8)")
    return parser


def _select(suite: Suite, options: argparse.Namespace) -> Suite:
    cases = [case for case in suite.cases if options.only.search(case.name) or options.only.search(case.group)]
    peers = suite.peers if options.peers is None else options.peers
    if suite.method != "calls" or suite.with_memory:  # these can measure no others
        peers = tuple(peer for peer in peers if peer in suite.peers)
    return replace(suite, cases=cases, peers=peers, rounds=options.rounds or suite.rounds)


def parse(argv: Sequence[str] | None) -> tuple[argparse.Namespace, list[Suite]]:
    """The options, and the suites with the cases, peers and rounds that they select."""
    parser = _parser()
    options = parser.parse_args(argv)
    suites: list[Suite] = []
    for name in dict.fromkeys(options.suites or ("large", "tiny")):
        parts = _FIXED.get(name) or [random_suite(options.seed, options.count, options.max_size, options.min_size)]
        suites += [suite for part in parts if (suite := _select(part, options)).cases]
    if not suites:
        parser.error(f"no case matches {options.only.pattern!r}")
    if options.chart and not any(suite.peers and is_charted(suite, case) for suite in suites for case in suite.cases):
        parser.error("--chart needs cases of the large suite or the fused suite's first group, and a peer")
    return options, suites
