"""The inside of one library's process: prepare a case, check it, time it."""

from __future__ import annotations

import gc
import pickle
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import BinaryIO, NamedTuple

from . import libraries
from .cases import Case
from .libraries import COMPILER_MODULES, Call, SitsOut
from .reference import Reference, as_tuple
from .timing import median_seconds, wait_until_quiet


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
        self._library = library
        self._adapter = libraries.load(library)
        self._stable_ties = library == "msops"
        self._calls: dict[str, Call] = {}
        self._first_result_at = self._first_call_seconds = 0.0

    def describe(self) -> str:
        return self._adapter.describe()

    def prepare(self, case: Case, columns: Sequence[str]) -> dict[str, Problem]:
        """Make and check each column's call, keep the right ones, and return what is the matter with the others."""
        bases = case.build_bases()
        reference, problems = None, {}
        for column, call in zip(columns, self._adapter.calls(case, bases, columns), strict=True):
            try:
                call.enter()
                start = time.perf_counter()
                result = call.function(*call.args)
                self._first_call_seconds = self._first_call_seconds or time.perf_counter() - start
                if call.to_numpy:
                    arrays = [call.to_numpy(part) for part in as_tuple(result)]
                    self._first_result_at = self._first_result_at or time.time()
                    reference = reference or Reference(case, bases)
                    if mismatch := reference.mismatch(arrays, self._stable_ties, call.tolerance):
                        problems[column] = Problem("wrong", mismatch)
                        continue
                self._calls[column] = call
            except Exception as error:
                problems[column] = Problem.of(error)
        wait_until_quiet()
        return problems

    def first_result_at(self) -> float:
        """When this process had its first result, by the wall clock, which all processes share."""
        return self._first_result_at

    def import_compiler(self) -> None:
        for module in COMPILER_MODULES[self._library]:
            import_module(module)

    def first_call_seconds(self) -> float:
        return self._first_call_seconds

    def costs(self, case: Case, method: str) -> tuple[dict[str, float], dict[str, float]]:
        from . import costs  # slow imports, which the startup suite would count

        return (costs.of_chain if method == "chains" else costs.at_new_shapes)(self._adapter, case)

    def peak_bytes(self) -> dict[str, int]:
        from . import costs

        return {column: costs.allocated_bytes(call) for column, call in self._calls.items()}

    def time_round(self) -> dict[str, float]:
        """The median seconds per call of each prepared column."""
        seconds = {column: median_seconds(call) for column, call in self._calls.items()}
        wait_until_quiet()
        return seconds

    def release(self) -> None:
        self._calls.clear()
        gc.collect()
        gc.freeze()  # or every collection would walk the whole of a large library again


def serve(make_worker: Callable[[], object], requests: BinaryIO, replies: BinaryIO) -> None:
    """Answer ``(method name, args)`` requests until the pipe closes. A request that raises gets a `Problem`."""
    worker = None
    while True:
        try:
            method, args = pickle.load(requests)
        except EOFError:
            return
        try:
            worker = worker or make_worker()
            reply = getattr(worker, method)(*args)
        except Exception as error:
            reply = Problem.of(error)
        pickle.dump(reply, replies)
        replies.flush()
