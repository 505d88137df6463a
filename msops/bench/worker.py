"""The inside of one library's process: prepare a case, check it, time it."""

from __future__ import annotations

import gc
import pickle
import time
from collections.abc import Sequence
from itertools import repeat
from typing import BinaryIO, NamedTuple

from . import libraries
from .cases import Case
from .libraries import Call, SitsOut
from .reference import Reference, as_tuple

_WARM_SECONDS = 0.01  # wakes the library's threads and refills the caches that the previous library took
_ROUND_SECONDS = 0.04
_SAMPLE_SECONDS = 2e-4  # quicker calls are timed in batches, to hide the clock's own cost
_SLOW_SECONDS = 0.1  # a call this long gains nothing from warming up
_QUIET_SECONDS = 0.02  # two scheduler ticks at least, since other threads' CPU time is counted by the tick


class Problem(NamedTuple):
    """Why a column has no time."""

    kind: str  # "not run", "error", "wrong" or "crashed"
    detail: str

    @classmethod
    def of(cls, error: Exception) -> Problem:
        if isinstance(error, SitsOut):
            return cls("not run", str(error))
        message = " ".join(word for word in str(error).split() if word.strip("-"))  # MindSpore draws rules
        return cls("error", f"{type(error).__name__}: {message[:160]}")


class Worker:
    """Its public methods are the requests that a `Process` can make."""

    def __init__(self, library: str) -> None:
        self._adapter = libraries.load(library)
        self._stable_ties = library == "msops"
        self._calls: dict[str, Call] = {}
        self._first_result_at = 0.0

    def describe(self) -> str:
        return self._adapter.describe()

    def prepare(self, case: Case, columns: Sequence[str]) -> dict[str, Problem]:
        """Make and check each column's call, keep the right ones, and return what is the matter with the others."""
        bases = case.build_bases()
        reference, problems = None, {}
        for column, call in zip(columns, self._adapter.calls(case, bases, columns), strict=True):
            try:
                call.enter()
                result = call.function(*call.args)
                if call.to_numpy:
                    arrays = [call.to_numpy(part) for part in as_tuple(result)]
                    self._first_result_at = self._first_result_at or time.time()
                    reference = reference or Reference(case, bases)
                    if mismatch := reference.mismatch(arrays, self._stable_ties):
                        problems[column] = Problem("wrong", mismatch)
                        continue
                self._calls[column] = call
            except Exception as error:
                problems[column] = Problem.of(error)
        _wait_until_quiet()
        return problems

    def first_result_at(self) -> float:
        """When this process had its first result, by the wall clock, which all processes share."""
        return self._first_result_at

    def time_round(self) -> dict[str, float]:
        """The median seconds per call of each prepared column."""
        seconds = {column: _median_seconds(call) for column, call in self._calls.items()}
        _wait_until_quiet()
        return seconds

    def release(self) -> None:
        self._calls.clear()
        gc.collect()
        gc.freeze()  # or every collection would walk the whole of a large library again


def _sample(call: Call, count: int) -> float:
    function, args = call.function, call.args
    start = time.perf_counter()
    for _ in repeat(None, count):
        function(*args)
    return (time.perf_counter() - start) / count


def _samples(call: Call, count: int, seconds: float) -> list[float]:
    deadline = time.perf_counter() + seconds
    samples = [_sample(call, count)]
    while time.perf_counter() < deadline:
        samples.append(_sample(call, count))
    return samples


def _median_seconds(call: Call) -> float:
    from statistics import median  # a slow import, which the startup suite would count

    call.enter()
    seconds = min(_samples(call, 1, _WARM_SECONDS))
    if seconds < _SLOW_SECONDS:
        seconds = median(_samples(call, 1 + int(_SAMPLE_SECONDS / max(seconds, 1e-7)), _ROUND_SECONDS))
    return seconds / call.repeats


def _wait_until_quiet() -> None:
    """Pause until this process's spinning threads have gone to sleep, so that they take no core from the next one."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(_QUIET_SECONDS)
        if time.process_time() - used < _QUIET_SECONDS / 4:
            return


def serve(library: str, requests: BinaryIO, replies: BinaryIO) -> None:
    """Answer ``(method name, args)`` requests until the pipe closes. A request that raises gets a `Problem`."""
    worker = None
    while True:
        try:
            method, args = pickle.load(requests)
        except EOFError:
            return
        try:
            worker = worker or Worker(library)
            reply = getattr(worker, method)(*args)
        except Exception as error:
            reply = Problem.of(error)
        pickle.dump(reply, replies)
        replies.flush()
