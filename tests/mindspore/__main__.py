"""Prints each difference. One that is not both in `known.py` and in docs/differences.md fails the run."""

import argparse
import re
import sys
import warnings
from collections import defaultdict

import numpy as np

import msops

from ..ops.checks import describe
from ..ops.records import ALL_RECORDS
from ..processes import ROOT
from . import jobs, known, remote
from .outcomes import outcome

TOLERANCES = {"float16": 5e-3, "float32": 1e-4, "float64": 1e-6}


def _of_arrays(ours, theirs):
    if len(ours) != len(theirs):
        return f"{len(ours)} results, MindSpore {len(theirs)}"
    for a, b in zip(ours, theirs, strict=True):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return f"{a.dtype}{a.shape}, MindSpore {b.dtype}{b.shape}"
        tolerance = TOLERANCES.get(a.dtype.name)
        same = np.isclose(a, b, tolerance, tolerance, equal_nan=True) if tolerance else np.asarray(a == b)
        if not same.all():
            return f"{a[~same][:3]}, MindSpore {b[~same][:3]} at {np.flatnonzero(~same)[:3]}"
    return None


def _of_signatures(ours, theirs):
    """Whether each call that fits their signature means the same in ours."""
    by_name = {name: (place, kind, default) for place, (name, kind, default) in enumerate(ours)}
    is_open = any(kind.startswith("VAR_") for _, kind, _ in ours)
    for place, (name, kind, default) in enumerate(theirs):
        if kind.startswith("VAR_") or (name not in by_name and is_open):
            continue
        own = by_name.get(name)
        is_moved = own and kind != "KEYWORD_ONLY" and not is_open and (own[0] != place or own[1] == "KEYWORD_ONLY")
        if not own or is_moved or ("_empty" not in default and _plain(own[2]) != _plain(default)):
            return f"'{name}' of MindSpore's ({', '.join(n if '_empty' in d else f'{n}={d}' for n, _, d in theirs)})"
    return None


def _plain(default):
    return default.removesuffix(".0").replace("[]", "()")


def _difference(job, ours, theirs):
    if isinstance(theirs, str):
        return None
    if isinstance(ours, str):
        return f"MindSpore accepts it; we raise {ours}"
    return (_of_signatures if job[0] == "signature" else _of_arrays)(ours, theirs)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.mindspore", description=__doc__)
    parser.add_argument("python", help="the interpreter of an environment with mindspore==2.10.0")
    parser.add_argument("-k", default="", help="a regular expression for the names of records and signatures")
    parser.add_argument("--all", action="store_true", help="also list explained differences, and MindSpore's refusals")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    named = [(r.name, *job) for r in ALL_RECORDS if re.search(options.k, r.name) for job in jobs.of_record(r)]
    for path in filter(re.compile(options.k).search, jobs.signatures()):
        named.append((path.removesuffix(".__init__").rpartition(".")[2], f"signature {path}", ("signature", path)))
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs/differences.md").read_text("utf-8")))
    found, refusals, compared = defaultdict(dict), {}, defaultdict(int)
    for (name, about, job), theirs in zip(named, remote.run(options.python, [job for *_, job in named]), strict=True):
        if isinstance(theirs, str):
            if about.startswith(("values float32", "gradients", "spelling")):
                refusals.setdefault(f"{name}: {about.split()[0]}", theirs)
            continue
        compared[name] += job[0] != "signature"
        if difference := _difference(job, outcome(msops, job), theirs):
            found[name].setdefault(about, f"{difference} {describe(job[2]) if len(job) > 2 else ''}")
    unexplained = set()
    for name, differences in found.items():
        new = [about for about in differences if name not in documented or not known.is_known(name, about)]
        unexplained |= {name} if new else set()
        if shown := [*differences] if options.all else new:
            kinds = {known.kind(about): f"{about}: {differences[about]}" for about in shown[::-1]}
            print(f"{name} [{', '.join(shown)}]", *kinds.values(), sep="\n    ")
    if options.all:
        print(*[f"MindSpore refused {about}: {why}" for about, why in refusals.items()], sep="\n")
    print("Never compared:", *[r.name for r in ALL_RECORDS if re.search(options.k, r.name) and not compared[r.name]])
    print(f"{sum(compared.values())} calls compared. {len(found)} names differ, {len(unexplained)} unexplained.")
    return bool(unexplained)


if __name__ == "__main__":
    sys.exit(main())
