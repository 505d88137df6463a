"""Observing the cases in a process of their own, and comparing what they give."""

import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
EXPECTED = Path(__file__).with_name("expected.json")
#: The cases that the tests run
QUICK = r"naming/\d?\d$|optimizer/|report/|model/(lenet|bert|resnet)$"
_TOLERANCE = 1e-4  # of an array's greatest magnitude
_SAMPLES = 4


def observe(pattern, mode, python=None):
    """What the cases give on msops, or on the MindSpore of another Python. Each is a string or an array."""
    start = "" if python else "import msops.alias; msops.alias.install(); "
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "observed.npz")
        program = f"{start}from tests.models.observe import main; main({pattern!r}, {str(path)!r}, {mode!r})"
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        subprocess.run([python or sys.executable, "-c", program], cwd=folder, env=environment, check=True)
        with np.load(path) as arrays:
            return {key: x.item() if x.dtype.kind == "U" else x for key, x in arrays.items()}


def sampled(observed):
    """Little enough to store: a checksum of each text; a few elements of each array, and its greatest magnitude."""

    def sample(x):
        if isinstance(x, str):
            return f"{zlib.crc32(x.encode()):08x}"
        return [float(f"{item:.6g}") for item in (*x.ravel()[:: -(-x.size // _SAMPLES)], np.abs(x).max())]

    return {key: x if key.endswith(" error") else sample(x) for key, x in observed.items()}


def differences(ours, theirs):
    found = {key: text for key, text in (ours | theirs).items() if key.endswith(" error")}
    for key in [key for key in ours | theirs if f"{key.split()[0]} error" not in found]:
        x, y = ours.get(key, "nothing"), theirs.get(key, "nothing")
        if isinstance(x, str) or isinstance(y, str):
            if str(x) != str(y):
                found[key] = f"\n  msops:     {x}\n  MindSpore: {y}"
        elif np.shape(x) != np.shape(y):
            found[key] = f"the shape {np.shape(x)} for {np.shape(y)}"
        elif not (error := np.abs(np.subtract(x, y)).max()) <= _TOLERANCE * (scale := np.abs(y).max()):
            found[key] = f"an error of {error:.2g} at a scale of {scale:.2g}"
    return dict(sorted(found.items()))
