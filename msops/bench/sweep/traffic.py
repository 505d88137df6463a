"""The bytes that a call must move, found by experiment: it must read a cache line if its results depend on it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..cases import Traffic
from ..inputs import CACHE_LINE, Array

_PROBES = 32  # lines of each input


def least_traffic(compute: Callable[[], Sequence[Array]], inputs: Sequence[Array]) -> Traffic:
    """Errs on the low side. Views, updates in place and results that vary from call to call count as nothing."""

    def own_results() -> list[Array]:
        own: list[Array] = []
        for result in compute():
            if not any([np.may_share_memory(result, other) for other in (*inputs, *own)]):
                own.append(result)
        return own

    def have_changed() -> bool:
        return [result.tobytes() for result in own_results()] != usual

    results = own_results()
    usual = [result.tobytes() for result in results]
    if not results or have_changed():
        return Traffic(0, 0)
    return Traffic(sum([_read(x, have_changed) for x in inputs]), sum([_distinct(x).nbytes for x in results]))


def _distinct(x: Array) -> Array:
    """Each element once, in the order of memory."""
    x = np.atleast_1d(x[(*[slice(None if stride else 1) for stride in x.strides], ...)].squeeze())
    return x.transpose(np.argsort([-abs(stride) for stride in x.strides]))


def _read(x: Array, have_changed: Callable[[], bool]) -> int:
    if not x.size:
        return 0
    x = _distinct(x)
    pitch = min(abs(x.strides[-1]), CACHE_LINE)
    length, low, high = CACHE_LINE // pitch, x.min(), x.max()
    needed = 0
    for start in np.random.default_rng(0).integers(0, x.size, _PROBES) // length * length:
        line = slice(start, start + length)
        kept = x.flat[line]
        x.flat[line] = np.nan if x.dtype.kind == "f" else np.where(kept == low, high, low)  # an index stays in range
        try:
            needed += have_changed()
        finally:
            x.flat[line] = kept
    share = needed / _PROBES
    doubt = 2 * math.sqrt(share * (1 - share) / _PROBES)  # two standard errors
    return int(max(0, share - doubt) * x.size * pitch)
