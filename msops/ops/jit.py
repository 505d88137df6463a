"""Graphs from plain functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from msops.errors import complaint
from msops.ops.recording import record

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@overload
def jit(function: Callable[Arguments, Result], **options: Any) -> Callable[Arguments, Result]: ...
@overload
def jit(
    function: None = None, **options: Any
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]: ...
def jit(function: Any = None, **options: Any) -> Any:
    """Make a function or a method run its operators as a graph, in either mode, as a Cell does in graph mode.

    The function runs on every call, so it may be any Python. MindSpore's options are accepted; none changes a result.

    >>> @msops.jit
    ... def affine(x, scale):
    ...     return x * scale + 1
    >>> affine(Tensor([1, 2]), 10).tolist()
    [11, 21]
    """
    if function is None:
        return jit
    if not callable(function):
        raise TypeError(complaint("jit", "function", "callable", type(function).__name__))

    @functools.wraps(function, updated=())
    def as_graph(*args: Any, **kwargs: Any) -> Any:
        return record(function, args, kwargs)

    return as_graph


class JitConfig:
    """Options for MindSpore's compiler. None changes a result."""

    def __init__(self, jit_level: str = "", exc_mode: str = "auto", **options: Any) -> None:
        self.jit_config_dict = {"jit_level": jit_level, "exc_mode": exc_mode, **options}


def jit_class(cls: Result) -> Result:
    """Returns the class as it is: a graph can use any Python object."""
    return cls


def lazy_inline(fn: Any = None, attrs: Any = None, policy: Any = None) -> Any:
    """A hint for MindSpore's compiler, which changes nothing here."""
    return lazy_inline if fn is None else fn
