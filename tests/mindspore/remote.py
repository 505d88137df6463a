"""Sending jobs to MindSpore's process. On the way, each object of msops becomes its namesake."""

import io
import os
import pickle
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import cloudpickle

import msops
import tests

from . import outcomes

_PLACES = {"": msops, "ops": msops.ops, "nn": msops.nn, ".Tensor": msops.Tensor}
_PATHS = {
    id(thing): f"{place}.{name}"
    for is_own_name in (False, True)
    for place, holder in _PLACES.items()
    for name in dir(holder)
    if not name.startswith("_")
    and (callable(thing := getattr(holder, name)) or isinstance(thing, msops.Type))
    and is_own_name == (place != ".Tensor" and name == getattr(thing, "__name__", getattr(thing, "name", None)))
}


class _Translator(cloudpickle.Pickler):
    def persistent_id(self, thing):
        if isinstance(thing, ModuleType) and thing.__name__.partition(".")[0] == "msops":
            return thing.__name__.partition(".")[2]
        return _PATHS.get(id(thing))


def _pickled(job):
    """In protocol 4, whose arrays NumPy 1 can read."""
    with io.BytesIO() as file:
        _Translator(file, protocol=4).dump(job)
        return file.getvalue()


def _read(path):
    found = []
    with path.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
        while True:
            found.append(pickle.load(file))
    return found


def run(python, jobs):
    """The outcome of each job. One that ends the process costs a restart."""
    cloudpickle.register_pickle_by_value(tests)
    found = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "jobs").write_bytes(pickle.dumps([_pickled(job) for job in jobs]))
        (folder / "cloudpickle").symlink_to(Path(cloudpickle.__file__).parent)
        while len(found) < len(jobs):
            (folder / "outcomes").write_bytes(b"")
            command = [python, "-P", outcomes.__file__, "jobs", "outcomes", str(len(found))]
            environment = {**os.environ, "PYTHONPATH": name}
            ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            if ended.returncode == 1:
                raise RuntimeError(f"MindSpore's process failed:\n{ended.stderr[-2000:]}")
            found += _read(folder / "outcomes")
            if len(found) < len(jobs):
                failed = jobs[len(found)]
                while len(found) < len(jobs) and jobs[len(found)][1] is failed[1]:  # the same operator again
                    found.append(f"crashed: exit status {ended.returncode}")
    return found
