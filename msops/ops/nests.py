"""Tensors inside tuples, lists and dicts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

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
