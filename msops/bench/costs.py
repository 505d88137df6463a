"""What a graph costs per operator, and the memory of a call, measured inside msops's process."""

from __future__ import annotations

import sys
import tracemalloc
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from msops import empty_cache

from .cases import Case
from .libraries import FIRST_CALL, GRAPH_CELL, LATER_CALLS, NEW_SHAPE, Adapter, Call
from .timing import median_seconds, sample

_NEW_BATCH_SIZES = 200
_WARM_UP_OPERATORS = 8


class Costs(NamedTuple):
    """For a whole call, by column."""

    seconds: dict[str, float]
    peak_bytes: dict[str, float]


def _graph_call(adapter: Adapter, case: Case) -> Call:
    (call,) = adapter.calls(case, case.build_bases(), [GRAPH_CELL])
    call.enter()
    return call


def at_new_shapes(adapter: Adapter, case: Case) -> Costs:
    """One warm Cell gets batch sizes that it has not seen, each twice."""
    (x,), (_, *others) = case.inputs, case.args
    known = _graph_call(adapter, case)
    median_seconds(known)
    first, second = [], []
    for batch in range(x.shape[0] + 1, x.shape[0] + 1 + _NEW_BATCH_SIZES):
        resized = replace(case, args=(replace(x, shape=(batch, *x.shape[1:])), *others))
        call = known._replace(args=_graph_call(adapter, resized).args)
        first.append(sample(call))
        second.append(sample(call))
    return Costs({NEW_SHAPE: median(first), LATER_CALLS: median(second)}, {})


def _peak_resident_bytes() -> int:
    import resource  # not on Windows

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def allocated_bytes(call: Call) -> int:
    """The most that a call holds at once, results and scratch included. Kernels allocate nothing themselves."""
    empty_cache()
    tracemalloc.start()
    sample(call)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def of_chain(adapter: Adapter, case: Case) -> Costs:
    """A short chain goes first, to pay what a process pays once whatever the length.

    The first call's memory is the rise in the process's peak, which includes LLVM's. Later calls reuse those pages, so
    theirs is what Python and NumPy allocate.
    """
    sample(_graph_call(adapter, replace(case, args=(*case.inputs, _WARM_UP_OPERATORS))))
    call = _graph_call(adapter, case)
    before = _peak_resident_bytes()
    first = sample(call)
    rise = _peak_resident_bytes() - before
    later = median(median_seconds(call) for _ in range(3))
    return Costs({FIRST_CALL: first, LATER_CALLS: later}, {FIRST_CALL: rise, LATER_CALLS: allocated_bytes(call)})
