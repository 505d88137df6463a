"""Functions that users have written. Kernels that contain one never go into the disk cache, so they cannot be old."""

from __future__ import annotations

import functools
import itertools
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from msops.kernels.exclusive import undisturbed

_numbers = itertools.count()
_LIBRARIES = ("math", "cmath", "operator", "numpy", "numba")  # which Numba knows by identity, and which do not change


def plain_function(function: Any) -> Any:
    """The Python function inside a Numba one."""
    return getattr(function, "py_func", function)


class UserFunction:
    """A function as it is at one moment. Generated source calls it by a name of ours.

    Numba builds the globals, closure variables and helpers that a function reads into its code. `reads` has them, so
    that `is_current` can tell when that code no longer says what the function does.
    """

    def __init__(self, function: Any) -> None:
        self.function = function
        self.title: str = plain_function(function).__name__
        self.name = f"user_function_{next(_numbers)}"
        self.compiled: dict[Any, Any] = {}  # belongs to `jit/user.py`
        self._reads: list[tuple[Callable[[], Any], Any]] = []
        self._arrays: list[tuple[Any, bytes]] = []
        self._visit(function, (), set())
        latest = _latest(plain_function(function).__code__)
        #: An earlier equal of this, or else this. So a function that is defined anew on each call compiles once.
        self.original: UserFunction = self
        if latest and latest[0].is_current() and self._equals(latest[0]):
            self.original = latest[0]
        latest[:] = [self.original]

    def _equals(self, other: UserFunction) -> bool:
        alike = self.function is other.function or type(self.function) is type(other.function) is types.FunctionType
        pairs = itertools.zip_longest(self._reads, other._reads, fillvalue=(None, self))
        return alike and all(
            a is b or (type(a) in (int, float) and repr(a) == repr(b) and type(a) is type(b))
            for (_, a), (_, b) in pairs
        )

    def __repr__(self) -> str:
        return self.title

    def is_current(self) -> bool:
        if self.original is not self and not self.original.is_current():
            return False
        for read, value in self._reads:
            if read() is not value:
                return False
        return all(array.tobytes() == contents for array, contents in self._arrays) if self._arrays else True

    def _visit(self, thing: Any, names: tuple[str, ...], seen: set[Any]) -> None:
        thing = plain_function(thing)
        if (id(thing), names) in seen or is_from_library(thing):
            return
        seen.add((id(thing), names))
        reads: list[Callable[[], Any]] = []
        if isinstance(thing, np.ndarray):
            self._arrays.append((thing, thing.tobytes()))
        elif isinstance(thing, tuple):
            for item in thing:
                self._visit(item, names, seen)
        elif isinstance(thing, types.ModuleType):
            reads = [functools.partial(vars(thing).get, name) for name in names]
        elif isinstance(thing, types.FunctionType):
            names = tuple(names_in(thing.__code__))
            reads = [functools.partial(thing.__globals__.get, name) for name in names]
            reads += [functools.partial(getattr, cell, "cell_contents") for cell in thing.__closure__ or ()]
            reads += [functools.partial(getattr, thing, name) for name in ("__code__", "__defaults__")]
        for read in reads:
            self._reads.append((read, read()))
            self._visit(read(), names, seen)


@functools.lru_cache(maxsize=256)
def _latest(code: types.CodeType) -> list[UserFunction]:
    return []


def names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)


def is_from_library(thing: Any) -> bool:
    module = thing.__name__ if isinstance(thing, types.ModuleType) else getattr(thing, "__module__", None)
    return isinstance(thing, types.ModuleType | types.FunctionType) and str(module).partition(".")[0] in _LIBRARIES


@functools.cache
@undisturbed()
def compiler() -> Any:
    from msops.kernels.jit import user

    return user
