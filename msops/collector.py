"""Keeping Python's garbage collector out of work that makes very many objects."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """What an import makes lasts, so it need not be searched for garbage on its way to the oldest generation."""
    with paused():
        yield
        if not gc.get_freeze_count():  # what the program itself has frozen must stay so
            gc.freeze()
            gc.unfreeze()
