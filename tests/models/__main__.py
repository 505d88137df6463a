"""Compares msops with real MindSpore on the programs of this folder, and prints what differs."""

import argparse
import json
import os
import re
import sys
import tempfile

from .comparing import EXPECTED, QUICK, differences, observe, sampled


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.models", description=__doc__)
    parser.add_argument("python", help="a Python that has MindSpore 2.10")
    parser.add_argument("-k", default="", metavar="REGEX", help="only the cases whose names match")
    parser.add_argument("--store", action="store_true", help=f"keep MindSpore's results in {EXPECTED.name}")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CHECKPOINT_FOLDER"] = folder
        observe("checkpoint/write", "GRAPH_MODE")  # for MindSpore to read
        theirs = observe(options.k, "PYNATIVE_MODE", options.python)
        ours = observe(options.k, "GRAPH_MODE")
    if options.store:
        stored = json.loads(EXPECTED.read_text()) if options.k else {}
        stored = {case: values for case, values in stored.items() if not re.search(options.k, case)}
        for key, value in sampled(theirs).items():
            case, part = key.split(" ", 1)
            if re.search(QUICK, case):
                stored.setdefault(case, {})[part] = value
        lines = [f"{json.dumps(case)}: {json.dumps(values, separators=',:')}" for case, values in stored.items()]
        EXPECTED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    found = differences(ours, theirs)
    for key, difference in found.items():
        print(f"{key}: {difference}")
    cases, failed = ({key.split()[0] for key in keys} for keys in (theirs, found))
    print(f"{len(cases - failed)} of {len(cases)} cases agree, in {len(theirs)} results")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
