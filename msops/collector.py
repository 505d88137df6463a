"""Keeping Python's garbage collector out of work that makes very many objects."""

import contextlib
import gc
import os
from collections.abc import Iterator

_pauses: set[object] = set()  # that are under way, on any thread


@contextlib.contextmanager
def paused() -> Iterator[None]:
    if not gc.isenabled():  # it may be another thread's pause, and about to end
        yield
        return
    pause = object()
    try:
        _pauses.add(pause)
        gc.disable()
        yield
    finally:
        gc.enable()
        _pauses.discard(pause)


def _end_pauses() -> None:
    if _pauses:
        gc.enable()
        _pauses.clear()


if hasattr(os, "register_at_fork"):  # a child lacks the threads that would have ended them
    os.register_at_fork(after_in_child=_end_pauses)


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """What an import makes lasts, so it need not be searched for garbage on its way to the oldest generation."""
    with paused():
        yield
        if not gc.get_freeze_count():  # what the program itself has frozen must stay so
            gc.freeze()
            gc.unfreeze()
