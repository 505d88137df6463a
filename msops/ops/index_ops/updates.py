"""Operators that write by index into their first input, which is usually a Parameter.

They act at once, in a graph too, and take time in proportion to the updates. No index may be negative, and if one is
refused, nothing changes. Updates that meet at one element are applied in C order. The result is a view of the input.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.tasks.scatter import Combine
from msops.errors import complaint
from msops.ops import checks
from msops.ops.index_ops.base import Put
from msops.ops.index_ops.patterns import Pattern
from msops.ops.recording import Operand, this_thread, wrap
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor


class _Update(Put):
    rule: ClassVar[str] = "rows"
    combine: ClassVar[Combine]

    def __init__(self, use_locking: bool = False) -> None:
        self.use_locking = checks.flag(self.name, "use_locking", use_locking)

    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return _update(type(self), input_x, indices, updates)


def _update(op: type[_Update], x: Tensor, indices: Tensor, updates: Any, pattern: Pattern = ()) -> Tensor:
    apply_into([x], "input_x", op, (pattern or (op.rule, op.name), op.combine), x, updates, indices)
    return wrap(x._source, x._array) if this_thread.tape is None else x[...]


class _Replacement(_Update):
    combine = "replace"

    def __init__(self, use_locking: bool = True) -> None:
        super().__init__(use_locking)


class ScatterUpdate(_Replacement):
    """See `scatter_update`."""


def scatter_update(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Put `updates` in place of the rows `input_x[indices]`, in place.

    >>> ops.scatter_update(Tensor([1, 6]), Tensor([1]), Tensor([2])).tolist()
    [1, 2]
    """
    return _update(ScatterUpdate, input_x, indices, updates)


class ScatterAdd(_Update):
    """See `scatter_add`."""

    combine = "add"


def scatter_add(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Add `updates` to the rows `input_x[indices]`, in place.

    >>> ops.scatter_add(Tensor([1, 6]), Tensor([1]), Tensor([2])).tolist()
    [1, 8]
    """
    return _update(ScatterAdd, input_x, indices, updates)


class ScatterSub(_Update):
    """See `scatter_sub`."""

    combine = "sub"


def scatter_sub(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Subtract `updates` from the rows `input_x[indices]`, in place.

    >>> ops.scatter_sub(Tensor([1, 6]), Tensor([1]), Tensor([2])).tolist()
    [1, 4]
    """
    return _update(ScatterSub, input_x, indices, updates)


class ScatterMul(_Update):
    """See `scatter_mul`."""

    combine = "mul"


def scatter_mul(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Multiply `updates` into the rows `input_x[indices]`, in place.

    >>> ops.scatter_mul(Tensor([1, 6]), Tensor([1]), Tensor([2])).tolist()
    [1, 12]
    """
    return _update(ScatterMul, input_x, indices, updates)


class ScatterDiv(_Update):
    """See `scatter_div`."""

    combine = "div"


def scatter_div(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Divide the rows `input_x[indices]` by `updates`, in place. Integers truncate, and may not be divided by 0.

    >>> ops.scatter_div(Tensor([1, 6]), Tensor([1]), Tensor([2])).tolist()
    [1, 3]
    """
    return _update(ScatterDiv, input_x, indices, updates)


class ScatterMax(_Update):
    """See `scatter_max`."""

    combine = "max"


def scatter_max(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Keep the greater of `updates` and the rows `input_x[indices]`, in place.

    >>> ops.scatter_max(Tensor([1, 6]), Tensor([1]), Tensor([2])).tolist()
    [1, 6]
    """
    return _update(ScatterMax, input_x, indices, updates)


class ScatterMin(_Update):
    """See `scatter_min`."""

    combine = "min"


def scatter_min(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Keep the lesser of `updates` and the rows `input_x[indices]`, in place.

    >>> ops.scatter_min(Tensor([1, 6]), Tensor([1]), Tensor([2])).tolist()
    [1, 2]
    """
    return _update(ScatterMin, input_x, indices, updates)


class ScatterNdUpdate(_Replacement):
    """See `scatter_nd_update`."""

    rule = "points"


def scatter_nd_update(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Put `updates` in place of what `gather_nd` picks, in place.

    >>> ops.scatter_nd_update(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 2]
    """
    return _update(ScatterNdUpdate, input_x, indices, updates)


class ScatterNdAdd(_Update):
    """See `scatter_nd_add`."""

    rule = "points"
    combine = "add"


def scatter_nd_add(input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False) -> Tensor:
    """Add `updates` to what `gather_nd` picks, in place.

    >>> ops.scatter_nd_add(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 8]
    """
    checks.flag("ScatterNdAdd", "use_locking", use_locking)
    return _update(ScatterNdAdd, input_x, indices, updates)


class ScatterNdSub(_Update):
    """See `scatter_nd_sub`."""

    rule = "points"
    combine = "sub"


def scatter_nd_sub(input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False) -> Tensor:
    """Subtract `updates` from what `gather_nd` picks, in place.

    >>> ops.scatter_nd_sub(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 4]
    """
    checks.flag("ScatterNdSub", "use_locking", use_locking)
    return _update(ScatterNdSub, input_x, indices, updates)


class ScatterNdMul(_Update):
    """See `scatter_nd_mul`."""

    rule = "points"
    combine = "mul"


def scatter_nd_mul(input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False) -> Tensor:
    """Multiply `updates` into what `gather_nd` picks, in place.

    >>> ops.scatter_nd_mul(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 12]
    """
    checks.flag("ScatterNdMul", "use_locking", use_locking)
    return _update(ScatterNdMul, input_x, indices, updates)


class ScatterNdDiv(_Update):
    """See `scatter_nd_div`."""

    rule = "points"
    combine = "div"


def scatter_nd_div(input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False) -> Tensor:
    """Divide what `gather_nd` picks by `updates`, in place. Integers truncate, and may not be divided by 0.

    >>> ops.scatter_nd_div(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 3]
    """
    checks.flag("ScatterNdDiv", "use_locking", use_locking)
    return _update(ScatterNdDiv, input_x, indices, updates)


class ScatterNdMax(_Update):
    """See `scatter_nd_max`."""

    rule = "points"
    combine = "max"


def scatter_nd_max(input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False) -> Tensor:
    """Keep the greater of `updates` and what `gather_nd` picks, in place.

    >>> ops.scatter_nd_max(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 6]
    """
    checks.flag("ScatterNdMax", "use_locking", use_locking)
    return _update(ScatterNdMax, input_x, indices, updates)


class ScatterNdMin(_Update):
    """See `scatter_nd_min`."""

    rule = "points"
    combine = "min"


def scatter_nd_min(input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False) -> Tensor:
    """Keep the lesser of `updates` and what `gather_nd` picks, in place.

    >>> ops.scatter_nd_min(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 2]
    """
    checks.flag("ScatterNdMin", "use_locking", use_locking)
    return _update(ScatterNdMin, input_x, indices, updates)


class IndexAdd(_Update):
    """See `index_add`."""

    combine = "add"

    def __init__(self, axis: int, use_lock: bool = True, check_index_bound: bool = True) -> None:
        self.axis = checks.integer("IndexAdd", "axis", axis)
        self.use_lock, self.check_index_bound = use_lock, check_index_bound

    def __call__(self, x: Tensor, indices: Tensor, y: Tensor) -> Tensor:
        return index_add(x, indices, y, self.axis)


def index_add(
    x: Tensor, indices: Tensor, y: Tensor, axis: Dim, use_lock: bool = True, check_index_bound: bool = True
) -> Tensor:
    """Add the slices of `y` along `axis` to those of `x` at the 1-d `indices`, in place. Indices are always checked.

    >>> ops.index_add(Tensor([[1, 2, 3]]), Tensor([2, 2]), Tensor([[10, 20]]), 1).tolist()
    [[1, 2, 33]]
    """
    if isinstance(indices, Operand) and len(indices._source.type.shape) != 1:
        raise ValueError(complaint("IndexAdd", "indices", "1-d", f"shape {indices.shape}"))
    pattern = "rows", "IndexAdd", axis if type(axis) is int else checks.dimension("IndexAdd", axis, x)
    return _update(IndexAdd, x, indices, y, pattern)
