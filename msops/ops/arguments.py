"""Axes and shapes in all the forms that users give them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from msops.errors import AxisError, complaint
from msops.ops import checks
from msops.ops.recording import Operand


def integers(op: str, name: str, value: Any) -> tuple[int, ...]:
    """An integer, or a sequence, array or Tensor of them, as a tuple of ints."""
    if isinstance(value, Operand | np.ndarray):
        value = value.tolist()  # type: ignore[union-attr]
    items = value if isinstance(value, (tuple, list, range)) else (value,)
    for item in items:
        if type(item) is not int:
            return tuple([checks.integer(op, name, item) for item in items])
    return tuple(items)


def spread(arguments: Sequence[Any]) -> Any:
    """What was given as `f(2, 3)` or as `f((2, 3))`."""
    return arguments[0] if len(arguments) == 1 else arguments


def dimensions(op: str, dims: Any, x: Any) -> tuple[int, ...]:
    """None, or one or more axes by number or by name, as a tuple of ints. `axes` checks their range."""
    if type(dims) is int:
        return (dims,)
    if isinstance(dims, (tuple, list, str)):
        items = (dims,) if isinstance(dims, str) else dims
        return tuple([dim if type(dim) is int else checks.dimension(op, dim, x) for dim in items])
    return () if dims is None else integers(op, "axis", dims)


def axes(op: str, dims: Sequence[int], rank: int) -> tuple[int, ...]:
    """Different axes, counted from the start. A 0-d tensor counts as having one."""
    rank = max(rank, 1)
    for dim in dims:
        if not -rank <= dim < rank:
            raise AxisError(complaint(op, "axis", f"in [{-rank}, {rank})", dim))
    found = tuple([dim % rank for dim in dims])
    if len(set(found)) < len(found):
        raise ValueError(complaint(op, "axis", "different axes", tuple(dims)))
    return found


def either(op: str, default: Any, **spellings: Any) -> Any:
    """The value of an argument that has several names, of which at most one may differ from the default."""
    given = [value for value in spellings.values() if value is not default]
    if len(given) > 1:
        raise TypeError(f"For '{op}', only one of {' and '.join(map(repr, spellings))} may be given, but got both.")
    return given[0] if given else default
