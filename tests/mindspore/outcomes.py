"""Running a job on either library. This file is also the program of MindSpore's process."""

import importlib
import inspect
import pickle
import sys

import numpy as np


def _find(library, path):
    first, *rest = path.split(".")
    found = library if first == "" else importlib.import_module(f"{library.__name__}.{first}")
    for name in rest:
        found = getattr(found, name)
    return found


def _arrays(library, result):
    parts = result if isinstance(result, (tuple, list)) else (result,)
    return [np.array(part.asnumpy() if isinstance(part, library.Tensor) else part) for part in parts]


def values(library, make, args):
    return _arrays(library, make()(*[_given(library, arg) for arg in args]))


def _given(library, arg):
    if isinstance(arg, np.dtype):
        return library.pytype_to_dtype(arg.type)
    return library.Tensor(np.array(arg)) if isinstance(arg, np.ndarray) else arg


def gradients(library, make, args, places):
    operator, given = make(), [_given(library, arg) for arg in args]

    def loss(*inputs):
        filled = [inputs[places.index(at)] if at in places else arg for at, arg in enumerate(given)]
        result = operator(*filled)
        first = result[0] if isinstance(result, (tuple, list)) else result
        return first * library.Tensor(np.cos(np.arange(first.size)).reshape(first.shape), first.dtype)

    return _arrays(library, library.grad(loss, tuple(range(len(places))))(*[given[at] for at in places]))


def signature(library, path):
    """The parameters' names, kinds and defaults."""
    parameters = inspect.signature(_find(library, path)).parameters.values()
    found = [(p.name, p.kind.name, str(p.default)) for p in parameters]
    is_method = path.count(".") == 2 and found and not found[0][1].startswith("VAR_") and "from_" not in path
    return found[1:] if is_method else found


def outcome(library, job):
    """What the job gives, or the text of its error."""
    try:
        return globals()[job[0]](library, *job[1:])
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:150]}"


def _serve(jobs_file, outcomes_file, start):
    import io

    import mindspore

    class Translator(pickle.Unpickler):
        def persistent_load(self, path):
            return _find(mindspore, path) if path else mindspore

    mindspore.set_context(mode=mindspore.PYNATIVE_MODE, device_target="CPU", pynative_synchronize=True)
    with open(jobs_file, "rb") as jobs, open(outcomes_file, "ab", buffering=0) as outcomes:
        for job in pickle.load(jobs)[int(start) :]:
            try:
                found = outcome(mindspore, Translator(io.BytesIO(job)).load())
            except (AttributeError, ImportError, pickle.UnpicklingError) as error:
                found = f"missing: {error}"
            try:
                outcomes.write(pickle.dumps(found))
            except Exception:  # a result that is one of MindSpore's own objects
                outcomes.write(pickle.dumps("not comparable"))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
