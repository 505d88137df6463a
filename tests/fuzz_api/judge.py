"""Running a call, and telling a documented error from a fault."""

import dis
import signal
import traceback
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import msops as ms
from msops.kernels.loader import loaded_count

from . import values

SECONDS = 2  # of the process's CPU time, without compiling
LARGEST_CHECKED = 100_000  # elements. A broadcast view may have any size.
_PACKAGE = Path(ms.__file__).parent
#: Python and NumPy may raise the first for us. The others count only where msops raises them on purpose.
_ALWAYS_FINE = (TypeError, ValueError, MemoryError, OverflowError)
_FINE_ON_PURPOSE = (LookupError, RuntimeError)


class Fault(BaseException):
    """Its arguments are its kind, which names the place in msops, and the details."""


def _place(frames):
    ours = [frame for frame in frames if Path(frame.filename).is_relative_to(_PACKAGE)]
    return f"{Path(ours[-1].filename).relative_to(_PACKAGE)}:{ours[-1].lineno}" if ours else "the caller"


@contextmanager
def _alarm(name):
    loaded = loaded_count()

    def ring(_, frame):
        nonlocal loaded
        stack = traceback.extract_stack(frame)
        if loaded == loaded_count() and not any(entry.filename.endswith("loader.py") for entry in stack):
            raise Fault(f"too slow: {name}", _place(stack))
        loaded = loaded_count()

    signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, SECONDS, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _check_error(error):
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    on_purpose = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS" and "msops" in Path(code.co_filename).parts
    is_fine = isinstance(error, _ALWAYS_FINE) or (on_purpose and isinstance(error, _FINE_ON_PURPOSE))
    if is_fine and (on_purpose or isinstance(error, MemoryError)):
        return
    frames = traceback.extract_tb(error.__traceback__)
    is_deep = any({"compiler", "kernels", "numba"} & set(Path(frame.filename).parts) for frame in frames)
    if not is_fine or (is_deep and not isinstance(error, OverflowError)):
        raise Fault(f"{type(error).__name__} at {_place(frames)}", str(error)[:200])


def _tensors(result):
    if isinstance(result, tuple | list):
        return [x for item in result for x in _tensors(item)]
    return [result] if isinstance(result, ms.Tensor) and None not in result.shape else []


def _outcome(call, mode, differentiate=False):
    """The arrays that the call gives, or the error that it raises."""
    ms.set_context(mode=mode)
    ms.set_seed(1)
    np.random.seed(1)
    stages = [[(key, eval(text, vars(values))) for key, text in stage] for stage in call.stages]
    places = [at for at, (_, x) in enumerate(stages[-1]) if type(x) is ms.Tensor and _tensors(x)]
    inputs = [stages[-1][at][1] for at in places]
    before = [x.asnumpy().tobytes() for x in inputs]

    def apply(function, stage):
        return function(*[x for key, x in stage if not key], **{key: x for key, x in stage if key})

    def last_stage(*operands):
        given = dict(zip(places, operands, strict=True))
        result = apply(function, [(key, given.get(at, x)) for at, (key, x) in enumerate(stages[-1])])
        return tuple(_tensors(result))

    try:
        with _alarm(call.name):
            function = eval(call.name, vars(values))
            function = apply(function, stages[0]) if len(stages) > 1 else function
            if isinstance(function, ms.nn.Cell):
                function.set_train(len(str(call)) % 2 == 0)
            whole = ms.grad(last_stage, tuple(range(len(inputs)))) if differentiate else ms.jit(last_stage)
            return [x.asnumpy() for x in _tensors(whole(*inputs))]
    except Exception as error:
        _check_error(error)
        if before != [x.asnumpy().tobytes() for x in inputs]:
            raise Fault(f"a failed call changed its input: {call.name}", str(error)[:200]) from None
        return error


def _is_small(array):
    return max([array.size, *array.shape]) <= LARGEST_CHECKED


def _summary(outcome):
    return type(outcome).__name__ if isinstance(outcome, Exception) else [(x.dtype.name, x.shape) for x in outcome]


def _in_both_modes(call, what, differentiate=False):
    eager = _outcome(call, ms.PYNATIVE_MODE, differentiate)
    if isinstance(eager, TypeError | ValueError) and len(str(call)) % 4:
        return eager  # the modes share their checks, so a quarter of the refused calls is enough for the other
    graph = _outcome(call, ms.GRAPH_MODE, differentiate)
    if _summary(eager) != _summary(graph):
        # Graph mode may meet another error first, needs other amounts of memory, and skips what nothing uses.
        errors = [outcome for outcome in (eager, graph) if isinstance(outcome, Exception)]
        if len(errors) == 2 or isinstance(eager, IndexError) or any(isinstance(x, MemoryError) for x in errors):
            return errors[0]
        raise Fault(f"the modes' {what} differ: {call.name}", f"eager {eager!r:.100}, graph {graph!r:.100}")
    for x, y in () if isinstance(eager, Exception) else zip(eager, graph, strict=True):
        tolerance = 1e-2 if x.dtype == np.float16 else 1e-4
        if _is_small(x) and not np.allclose(x, y, tolerance, tolerance, equal_nan=True):
            raise Fault(f"the modes' {what} differ: {call.name}", f"eager {x.ravel()[:6]}, graph {y.ravel()[:6]}")
    return eager


def is_valid(call):
    """Whether the call succeeds. Raises a `Fault` if it, or its gradient, goes wrong in any undocumented way."""
    results = _in_both_modes(call, "results")
    if isinstance(results, Exception):
        return False
    has_input = any(text.startswith("t(") for _, text in call.stages[-1])
    if has_input and results and all(x.dtype.kind == "f" and _is_small(x) for x in results):
        outcome = _in_both_modes(call, "gradients", differentiate=True)
        if isinstance(outcome, Exception) and not isinstance(outcome, NotImplementedError | RuntimeError | MemoryError):
            if "Maximum allowed dimension" in str(outcome):  # an empty tensor was repeated more often than NumPy counts
                return True
            place = _place(traceback.extract_tb(outcome.__traceback__))
            raise Fault(
                f"a valid call has no gradient: {call.name.lower().split('.')[-1]}", f"{place}: {outcome}"[:200]
            )
    return True
