"""Runs the cases whose names match a pattern, on whatever `mindspore` is, and saves what they give in a `.npz`."""

import importlib
import re
import sys
import traceback

import numpy as np

_MODULES = ("naming", "optimizers", "checkpoints", "training")


def main(pattern, path, mode):
    mindspore = importlib.import_module("mindspore")
    mindspore.set_context(mode=getattr(mindspore, mode))
    observed = {}
    for module in _MODULES:
        for name, case in importlib.import_module(f"tests.models.{module}").CASES.items():
            if re.search(pattern, name):
                try:
                    observed.update({f"{name} {key}": value for key, value in case().items()})
                except Exception:
                    observed[f"{name} error"] = traceback.format_exc(-3)
    np.savez(path, **observed)


if __name__ == "__main__":
    main(*sys.argv[1:])
