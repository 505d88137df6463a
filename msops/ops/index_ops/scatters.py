"""Operators that write by index into a new tensor.

Updates that meet at one element are applied in C order: the last one stays, and sums have the same bits on every run.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.tasks.scatter import Combine
from msops.errors import complaint
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import whole_number
from msops.ops.index_ops.base import Gradients, Put, Spread
from msops.ops.index_ops.gathers import gather
from msops.ops.math_ops import maximum, select
from msops.ops.recording import Operand
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Ints, Tensor

_REDUCTIONS = {"none": "replace", "add": "add"}


class TensorScatterElements(Put):
    """See `tensor_scatter_elements`."""

    def __init__(self, axis: int = 0, reduction: str = "none") -> None:
        self.axis, self.reduction = axis, reduction

    def __call__(self, data: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return tensor_scatter_elements(data, indices, updates, self.axis, self.reduction)


def tensor_scatter_elements(
    input_x: Tensor, indices: Tensor, updates: Tensor, axis: Dim = 0, reduction: str = "none"
) -> Tensor:
    """The reverse of `gather_elements`: for `axis=1`, a copy with `result[i, indices[i, j]] = updates[i, j]`.

    With `reduction="add"` the updates are added instead.

    >>> ops.tensor_scatter_elements(Tensor([1, 2, 3]), Tensor([0, 0]), Tensor([10, 20]), reduction="add").tolist()
    [31, 2, 3]
    """
    name = "TensorScatterElements"
    if type(reduction) is not str or reduction not in _REDUCTIONS:
        raise ValueError(complaint(name, "reduction", "'none' or 'add'", repr(reduction)))
    pattern = "elements", name, axis if type(axis) is int else checks.dimension(name, axis, input_x)
    return apply(TensorScatterElements, (pattern, _REDUCTIONS[reduction]), input_x, updates, indices)


def scatter_arguments(x: Tensor, dim: Any, index: Any, source: Any, combine: Combine) -> tuple[Any, ...]:
    """The attributes and operands of `scatter`, in which the source may be 0-d, or larger than the index."""
    if isinstance(source, Operand) and isinstance(index, Operand):
        given, wanted = source._source.type.shape, index._source.type.shape
        if given != wanted and len(given) in (0, len(wanted)):
            source = source[(*map(slice, wanted),)] if given else source.broadcast_to(wanted)  # type: ignore[index,attr-defined]
    pattern = "elements", "scatter", dim if type(dim) is int else checks.dimension("scatter", dim, x)
    return (pattern, combine), x, source, index


def scatter(input: Tensor, axis: Dim, index: Tensor, src: Tensor | float) -> Tensor:
    """`tensor_scatter_elements`, where `src` may be a scalar, or larger than `index` (the leading part is read).

    >>> ops.scatter(Tensor([[1, 2], [3, 4]]), 1, Tensor([[1], [0]]), 9).tolist()
    [[1, 9], [9, 4]]
    """
    return apply(TensorScatterElements, *scatter_arguments(input, axis, index, src, "replace"))


class _TensorScatter(Put):
    combine: ClassVar[Combine]

    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return apply(type(self), (("points", self.name), self.combine), input_x, updates, indices)


class TensorScatterUpdate(_TensorScatter):
    """See `tensor_scatter_update`."""

    combine = "replace"


def tensor_scatter_update(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of the input, with `updates` in place of what `gather_nd` picks.

    >>> ops.tensor_scatter_update(Tensor([[1, 2], [3, 4]]), Tensor([[1, 0]]), Tensor([9])).tolist()
    [[1, 2], [9, 4]]
    """
    return apply(TensorScatterUpdate, (("points", "TensorScatterUpdate"), "replace"), input_x, updates, indices)


class TensorScatterAdd(_TensorScatter):
    """See `tensor_scatter_add`."""

    combine = "add"


def tensor_scatter_add(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of the input, with `updates` added to what `gather_nd` picks.

    >>> ops.tensor_scatter_add(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 8]
    """
    return apply(TensorScatterAdd, (("points", "TensorScatterAdd"), "add"), input_x, updates, indices)


class TensorScatterSub(_TensorScatter):
    """See `tensor_scatter_sub`."""

    combine = "sub"


def tensor_scatter_sub(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of the input, with `updates` subtracted from what `gather_nd` picks.

    >>> ops.tensor_scatter_sub(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 4]
    """
    return apply(TensorScatterSub, (("points", "TensorScatterSub"), "sub"), input_x, updates, indices)


class TensorScatterMul(_TensorScatter):
    """See `tensor_scatter_mul`."""

    combine = "mul"


def tensor_scatter_mul(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of the input, with `updates` multiplied into what `gather_nd` picks.

    >>> ops.tensor_scatter_mul(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 12]
    """
    return apply(TensorScatterMul, (("points", "TensorScatterMul"), "mul"), input_x, updates, indices)


class TensorScatterDiv(_TensorScatter):
    """See `tensor_scatter_div`."""

    combine = "div"


def tensor_scatter_div(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of the input, with what `gather_nd` picks divided by `updates`. Integers truncate.

    >>> ops.tensor_scatter_div(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 3]
    """
    return apply(TensorScatterDiv, (("points", "TensorScatterDiv"), "div"), input_x, updates, indices)


class TensorScatterMax(_TensorScatter):
    """See `tensor_scatter_max`."""

    combine = "max"


def tensor_scatter_max(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of the input, with the greater of `updates` and what `gather_nd` picks.

    >>> ops.tensor_scatter_max(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 6]
    """
    return apply(TensorScatterMax, (("points", "TensorScatterMax"), "max"), input_x, updates, indices)


class TensorScatterMin(_TensorScatter):
    """See `tensor_scatter_min`."""

    combine = "min"


def tensor_scatter_min(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of the input, with the lesser of `updates` and what `gather_nd` picks.

    >>> ops.tensor_scatter_min(Tensor([1, 6]), Tensor([[1]]), Tensor([2])).tolist()
    [1, 2]
    """
    return apply(TensorScatterMin, (("points", "TensorScatterMin"), "min"), input_x, updates, indices)


class ScatterNd(Spread):
    """See `scatter_nd`."""

    def __call__(self, indices: Tensor, updates: Tensor, shape: Ints) -> Tensor:
        return scatter_nd(indices, updates, shape)


def scatter_nd(indices: Tensor, updates: Tensor, shape: Ints) -> Tensor:
    """Zeros of a shape, with `updates` added to what `gather_nd` would pick.

    >>> ops.scatter_nd(Tensor([[2], [0], [2]]), Tensor([1, 2, 3]), (4,)).tolist()
    [2, 0, 4, 0]
    """
    attrs = ("points", "ScatterNd"), arguments.integers("ScatterNd", "shape", shape)
    return apply(ScatterNd, attrs, updates, indices)


class UnsortedSegmentSum(Spread):
    """See `unsorted_segment_sum`."""

    def __call__(self, input_x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
        return unsorted_segment_sum(input_x, segment_ids, num_segments)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Gradients:
        if not len(grad):
            return None, None
        ids = call.operands[1].long()
        is_used = (ids >= 0)[(..., *[None] * (grad.ndim - 1))]
        return select(is_used, gather(grad, maximum(ids, 0), 0), 0), None


def unsorted_segment_sum(input_x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    """`result[k]` is the sum of all `input_x[i, ...]` with `segment_ids[i, ...] == k`. A negative id is left out.

    >>> ops.unsorted_segment_sum(Tensor([1, 2, 3, 4]), Tensor([0, 2, -1, 0]), 3).tolist()
    [5, 0, 2]
    """
    name = "UnsortedSegmentSum"
    if not (isinstance(input_x, Operand) and isinstance(segment_ids, Operand)):
        given = f"{checks.describe(input_x)} and {checks.describe(segment_ids)}"
        raise TypeError(complaint(name, "input_x", "a Tensor, like 'segment_ids'", given))
    count = num_segments if type(num_segments) is int else whole_number(name, "num_segments", num_segments)
    shape = count, *input_x._source.type.shape[len(segment_ids._source.type.shape) :]
    return apply(UnsortedSegmentSum, (("segments", name), shape), input_x, segment_ids)
