"""Tensors, numbers, axes and shapes, in all the forms that users give them."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from msops.errors import AxisError, complaint
from msops.graph.types import Shape, TensorType
from msops.ops import checks
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


def type_of(op: str, name: str, x: Any) -> TensorType:
    """The type of an argument that must be a Tensor."""
    if not isinstance(x, Operand):
        raise TypeError(complaint(op, name, "a Tensor", checks.describe(x)))
    type: TensorType = x._source.type
    return type


def shape_of(op: str, name: str, x: Any, least: int = 0, most: int | None = None) -> Shape:
    """The shape of an argument that must be a Tensor with a rank in some range."""
    shape: Shape = x._source.type.shape if isinstance(x, Operand) else type_of(op, name, x).shape  # saves a call
    if least and not least <= len(shape) <= (most or len(shape)):
        checks.rank(op, name, shape, least, most)
    return shape


def as_tensor(op: str, name: str, x: Any) -> Tensor:
    """A Tensor, or a copy of a NumPy array."""
    if not isinstance(x, (Operand, np.ndarray)):
        raise TypeError(complaint(op, name, "a Tensor", checks.describe(x)))
    return cast("Tensor", x if isinstance(x, Operand) else Operand.result_class(x))


def number(op: str, name: str, value: Any) -> float:
    """A setting such as `alpha`. It goes to the kernel as an operand, so a new value plans nothing."""
    if type(value) is float or type(value) is int:
        return value
    if not isinstance(value, (int, float, np.integer, np.floating)):
        raise TypeError(complaint(op, name, "a number", checks.describe(value)))
    return float(value)


def real(op: str, name: str, value: Any) -> float:
    """A real number of Python or NumPy, or a 0-d Tensor or array, as a float."""
    if type(value) is float:
        return value
    item = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(item, bool) or not isinstance(item, numbers.Real):
        raise TypeError(complaint(op, name, "a real number", checks.describe(value)))
    return float(item)


def probability(op: str, name: str, value: Any) -> float:
    """A number in [0, 1], as a float."""
    chance = value if type(value) is float else real(op, name, value)
    if not 0 <= chance <= 1:
        raise ValueError(complaint(op, name, "in [0, 1]", value))
    return chance


def whole_number(op: str, name: str, value: Any) -> int:
    """An integer in any form, which may be a Tensor of any shape with one element."""
    if type(value) is int:
        return value
    is_single = isinstance(value, Operand) and value._source.type.size == 1
    return checks.integer(op, name, value.item() if is_single else value)


def at_least(op: str, name: str, value: Any, least: int) -> int:
    count = value if type(value) is int else whole_number(op, name, value)
    if count < least:
        raise ValueError(complaint(op, name, f"at least {least}", count))
    return count


def integers(op: str, name: str, value: Any) -> tuple[int, ...]:
    """An integer, or a sequence, array or Tensor of them, as a tuple of ints."""
    if isinstance(value, Operand | np.ndarray):
        value = value.tolist()  # type: ignore[union-attr]
    items = value if isinstance(value, (tuple, list, range)) else (value,)
    for item in items:
        if type(item) is not int:
            return tuple([checks.integer(op, name, item) for item in items])
    return tuple(items)


def whole_numbers(op: str, name: str, value: Any) -> Shape:
    """One or more of `whole_number`."""
    if type(value) is not tuple and type(value) is not list:
        return integers(op, name, value)
    for item in value:
        if type(item) is not int:
            return tuple([whole_number(op, name, item) for item in value])
    return tuple(value)


def spread(arguments: Sequence[Any]) -> Any:
    """What was given as `f(2, 3)` or as `f((2, 3))`."""
    return arguments[0] if len(arguments) == 1 else arguments


def one_axis(op: str, dim: Any, x: Any) -> int:
    """An axis by number or by name. Its range is not checked."""
    return checks.dimension(op, dim, x) if isinstance(dim, str) else whole_number(op, "axis", dim)


def dimensions(op: str, dims: Any, x: Any) -> tuple[int, ...]:
    """None, or one or more axes by number or by name, as a tuple of ints. `axes` checks their range."""
    if type(dims) is int:
        return (dims,)
    if isinstance(dims, (tuple, list, str)):
        items = (dims,) if isinstance(dims, str) else dims
        found = []
        for dim in items:  # before Python 3.12, a comprehension is a call
            found.append(dim if type(dim) is int else checks.dimension(op, dim, x))
        return tuple(found)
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
