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

from .libraries import PEERS
from .suites import FIXED, LARGE, Suite, random_suite

_SUITES = (*FIXED, "random")


def _suite(text: str) -> str:
    if text not in _SUITES:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(_SUITES)}, got {text!r}")
    return text


def _positive(text: str) -> int:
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


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None


def _python(text: str) -> str:
    if found := shutil.which(text):
        return os.path.abspath(found)  # not resolved: following the link would leave its virtual environment
    raise argparse.ArgumentTypeError(f"{text!r} is not an executable")


def _output(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"expected a file in an existing folder, got {text!r}")
    return path


def _chart(text: str) -> Path:
    if Path(text).suffix.lower() not in (".svg", ".png"):
        raise argparse.ArgumentTypeError(f"expected a name that ends in .svg or .png, got {text!r}")
    if not find_spec("matplotlib"):
        raise argparse.ArgumentTypeError("needs matplotlib, which is not installed")
    return _output(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m msops.bench",
        description="Time msops against its peers. The exit status is 1 if msops fails or gives a wrong result.",
    )
    add = parser.add_argument
    add("suites", nargs="*", type=_suite, metavar="SUITE", help=f"{', '.join(_SUITES)} (default: large tiny)")
    add("--only", type=_pattern, default="", metavar="REGEX", help="run the cases whose names match, ignoring case")
    add("--peers", type=_peers, metavar="A,B", help=f"none, or some of {','.join(PEERS)} (default: by suite)")
    add("--mindspore-python", type=_python, metavar="PATH", help="the interpreter of MindSpore's own environment")
    add("--rounds", type=_positive, metavar="N", help="turns for each library (default: 5; 3 for random and startup)")
    add("--json", type=_output, metavar="PATH", help="save the results")
    add("--chart", type=_chart, metavar="PATH", help="draw the large suite's ratios as SVG or PNG")
    add = parser.add_argument_group("the random suite").add_argument
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--count", type=_positive, default=100, metavar="N", help="cases (default: 100)")
    add("--min-size", type=_positive, default=1, metavar="N", help="elements (default: 1)")
    add("--max-size", type=_positive, default=10**8, metavar="N", help="elements (default: 1e8)")
    return parser


def parse(argv: Sequence[str] | None) -> tuple[argparse.Namespace, list[Suite]]:
    """The options, and the suites with the cases, peers and rounds that they select."""
    parser = _parser()
    options = parser.parse_args(argv)
    suites = []
    for name in dict.fromkeys(options.suites or ("large", "tiny")):
        suite = FIXED.get(name) or random_suite(options.seed, options.count, options.max_size, options.min_size)
        if cases := [case for case in suite.cases if options.only.search(case.name)]:
            peers = suite.peers if options.peers is None else options.peers
            suites.append(replace(suite, cases=cases, peers=peers, rounds=options.rounds or suite.rounds))
    if not suites:
        parser.error(f"no case matches {options.only.pattern!r}")
    if options.chart and not any(suite.name == LARGE.name and suite.peers for suite in suites):
        parser.error("--chart needs cases of the large suite, and a peer")
    return options, suites
