"""Tensors inside tuples, lists and dicts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from msops.errors import complaint
from msops.ops import checks
from msops.ops.recording import Operand


def tensors_in(nest: Any) -> list[Any]:
    if isinstance(nest, Operand):
        return [nest]
    items = nest.values() if isinstance(nest, dict) else nest if isinstance(nest, (tuple, list)) else ()
    return [x for item in items for x in tensors_in(item)]


def map_tensors(function: Callable[[Any], Any], nest: Any) -> Any:
    """The nest with a function applied to each Tensor, in the order of `tensors_in`."""
    if isinstance(nest, Operand):
        return function(nest)
    if isinstance(nest, dict):
        return {key: map_tensors(function, item) for key, item in nest.items()}
    if isinstance(nest, list):
        return [map_tensors(function, item) for item in nest]
    if isinstance(nest, tuple):
        return getattr(type(nest), "_make", tuple)([map_tensors(function, item) for item in nest])
    return nest


def refilled(nest: Any, tensors: Iterable[Any]) -> Any:
    """The nest with other tensors in the places of its own."""
    remaining = iter(tensors)
    return map_tensors(lambda _: next(remaining), nest)


class Mutable:
    """A nest that `mutable` has marked."""


class _MutableTuple(Mutable, tuple[Any, ...]):
    pass


class _MutableList(Mutable, list[Any]):
    pass


class _MutableDict(Mutable, dict[Any, Any]):
    pass


def mutable(input_data: Any, dynamic_len: bool = False) -> Any:
    """Have `GradOperation` give gradients for the Tensors in a tuple, list or dict. No input is ever a constant here.

    >>> pair = msops.mutable((Tensor(2.0), Tensor(3.0)))
    >>> [g.item() for g in ops.GradOperation()(lambda p: p[0] * p[1])(pair)]
    [3.0, 2.0]
    """
    checks.flag("mutable", "dynamic_len", dynamic_len)
    for plain, marked in ((tuple, _MutableTuple), (list, _MutableList), (dict, _MutableDict)):
        if isinstance(input_data, plain):
            return marked(input_data)
    if not isinstance(input_data, Operand | int | float):
        expected = "a number, a Tensor, or a tuple, list or dict of them"
        raise TypeError(complaint("mutable", "input_data", expected, checks.describe(input_data)))
    return input_data
