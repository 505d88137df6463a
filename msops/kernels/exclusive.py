"""Working with LLVM and Numba alone and undisturbed, and saying so in a terminal when it takes long."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import logging  # noqa: F401
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from msops import collector

_lock = threading.RLock()
_background: list[_Job] = []


class _Job:
    """Whoever comes to it first does the work, so a thread that never starts leaves nobody waiting."""

    def __init__(self, work: Callable[[], bytes]) -> None:
        self._work, self._lock = work, threading.Lock()
        self.outcome: bytes | BaseException | None = None

    def complete(self) -> None:
        if self.outcome is None:
            with self._lock:
                try:
                    self.outcome = self._work() if self.outcome is None else self.outcome
                except BaseException as error:
                    self.outcome = error

    def result(self) -> bytes:
        self.complete()
        if isinstance(self.outcome, BaseException):
            raise self.outcome
        assert self.outcome is not None
        return self.outcome


def in_background(work: Callable[[], bytes]) -> Callable[[], bytes]:
    """Begin it on another thread, and return what waits for its result. Call this only while `undisturbed`."""
    _background[:] = [*[each for each in _background if each.outcome is None], job := _Job(work)]
    with contextlib.suppress(RuntimeError):  # the system has no more threads, or Python is exiting
        # `Thread.start` would wait for ever for a thread that runs out of memory as it starts.
        _thread.start_new_thread(job.complete, ())
    return job.result


@atexit.register
def _complete_jobs() -> None:
    while _background:
        _background.pop().complete()


def _before_fork() -> None:
    _lock.acquire()
    _complete_jobs()


# A child must not inherit a compiler or an import that is halfway through. `logging` takes a lock for a fork too, which
# Numba needs: it is imported above so that a fork waits for ours first.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Other threads, forks and Ctrl-C wait. That could leave Numba half imported for good, or code half linked."""
    handler, caught = signal.getsignal(signal.SIGINT), list[Any]()
    defers = callable(handler) and threading.current_thread() is threading.main_thread()
    try:
        if defers:
            signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
        with _lock:
            yield
    finally:
        if defers:
            signal.signal(signal.SIGINT, handler)
            if caught:
                handler(*caught[0])  # type: ignore[misc, operator]


class _Burst:
    """Kernels that are compiled one after another, as a network's are in its first call."""

    SHOWN_AFTER = 1.0  # seconds
    began = ended = -SHOWN_AFTER
    count = 0

    @contextlib.contextmanager
    def more(self, count: int) -> Iterator[None]:
        now = time.monotonic()
        if now - self.ended > self.SHOWN_AFTER:
            self.began, self.count = now, 0
        self.count += count
        is_shown = now - self.began > self.SHOWN_AFTER and getattr(sys.stderr, "isatty", bool)()
        try:
            if is_shown:  # the cursor goes back, so that the user's own line stays whole
                text = f" msops: compiling kernel {self.count} ({now - self.began:.0f} s), for this first run only"
                print(f"\x1b[?7l\x1b7{text}\x1b8\x1b[?7h", end="", file=sys.stderr, flush=True)
            yield
        finally:
            self.ended = time.monotonic()
            if is_shown:
                print("\x1b[K", end="", file=sys.stderr, flush=True)


_burst = _Burst()


@contextlib.contextmanager
def compiling(count: int = 1) -> Iterator[None]:
    """`count` is 0 for the rest of a kernel that was counted before."""
    # Numba makes so many objects that collecting among them would add a fifth to the time.
    with undisturbed(), _burst.more(count), collector.paused(), contextlib.ExitStack() as afterwards:
        afterwards.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-4)  # or LLVM's thread would wait 5 ms for the GIL after each of its many calls
        yield
