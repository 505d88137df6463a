"""The door from Python into native code, and the worker threads behind it.

`launch` is a real built-in function whose body is a kernel (`kernels/jit/launch.py`). A call costs 30 ns, where one
through ctypes costs over a microsecond. It reads the layout of CPython's objects, which is checked here.
"""

from __future__ import annotations

import ctypes
import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from msops.graph.types import Array
from msops.kernels import catalog, program
from msops.kernels.exclusive import undisturbed
from msops.kernels.loader import address_of, immortal

_POINTER = ctypes.c_void_p
_METH_FASTCALL = 0x80


def _python_api(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


def word_at(address: int, index: int, kind: Any = ctypes.c_size_t) -> Any:
    return kind.from_address(address + 8 * index).value


def _check_layouts() -> None:
    array, number = np.empty(1), 0.1
    if (
        ctypes.sizeof(_POINTER) != 8
        or word_at(id(array), program.OBJECT_TYPE) != id(np.ndarray)
        or word_at(id(array), program.PAYLOAD) != array.ctypes.data
        or word_at(id(number), program.PAYLOAD, ctypes.c_double) != number
    ):
        raise RuntimeError("msops needs a 64-bit CPython with its usual object layout.")


def _held_lock() -> int:
    lock: int = _python_api("PyThread_allocate_lock", _POINTER)()
    _python_api("PyThread_acquire_lock", ctypes.c_int, _POINTER, ctypes.c_int)(lock, 0)
    return lock


def built_in(name: str, address: int, state: Array) -> Any:
    """A built-in function whose body is the kernel `(state, arguments, count)` at an address."""
    text = immortal(ctypes.create_string_buffer(name.encode()))
    definition = immortal((_POINTER * 4)(ctypes.addressof(text), address, _METH_FASTCALL, None))  # a PyMethodDef
    new_function = _python_api("PyCFunction_NewEx", ctypes.py_object, _POINTER, ctypes.py_object, _POINTER)
    return new_function(definition, state, None)


class Launcher:
    def __init__(self) -> None:
        _check_layouts()
        launch, self._work = [address_of(catalog.runtime()[name]) for name in ("launch", "work")]
        memory = np.zeros(program.FIRST_THREAD + program.MAX_THREADS * program.THREAD_WORDS + 16, np.int64)
        self._state = immortal(memory[-memory.ctypes.data % 128 // 8 :])
        self.reset()
        self.launch: Callable[..., bytes] = built_in("launch", launch, self._state)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        """Begin without workers, as a forked child does. Until they start, callers do all the work themselves."""
        self._state[:] = 0
        self._state[[program.FLOAT_TYPE, program.ARRAY_TYPE, program.NAP_LOCK]] = (
            id(float),
            id(np.ndarray),
            _held_lock(),
        )
        if hasattr(time, "CLOCK_THREAD_CPUTIME_ID"):
            libc = ctypes.CDLL(None)
            for place, name in enumerate(program.C_FUNCTIONS, program.READ_CLOCK):
                self._state[place] = ctypes.cast(getattr(libc, name, 0), _POINTER).value or 0
            self._state[[program.WALL_CLOCK, program.THREAD_CLOCK]] = time.CLOCK_MONOTONIC, time.CLOCK_THREAD_CPUTIME_ID
        self._threads, self._lock = 1, threading.Lock()

    def ensure_threads(self, count: int) -> None:
        with self._lock:
            while self._threads < count:
                record = self._state[program.FIRST_THREAD + self._threads * program.THREAD_WORDS :]
                record[[program.WAKE_LOCK, program.THREAD_NUMBER]] = _held_lock(), self._threads
                self._threads += 1
                # If the system refuses a thread, the others take its share.
                _python_api("PyThread_start_new_thread", ctypes.c_ulong, _POINTER, _POINTER)(
                    self._work, record.ctypes.data
                )


@functools.cache
def launcher() -> Launcher:
    with undisturbed():  # or two threads could each make one, with workers of its own
        return _only()


_only = functools.cache(Launcher)
