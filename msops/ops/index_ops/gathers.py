"""Operators that read by index."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msops.compiler.tasks import access
from msops.compiler.terms import Lowering, Term
from msops.dtype import int32, int64
from msops.errors import complaint
from msops.graph.types import TensorType, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import one_axis, type_of
from msops.ops.index_ops.base import Gradients, Spread, Take
from msops.ops.index_ops.patterns import MENDINGS, Pattern, access_of
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand
from msops.ops.shape_ops.base import flattened
from msops.ops.tape import Call
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor


class GatherD(Primitive):
    """See `gather_elements`."""

    can_fail = True

    def __call__(self, x: Tensor, dim: Dim, index: Tensor) -> Tensor:
        return gather_elements(x, dim, index)

    @staticmethod
    def infer(dim: int, x: TensorType, index: TensorType) -> TensorType:
        return Take.infer(("elements", "GatherD", dim), x, index)

    @staticmethod
    def lower(at: Lowering, x: Term, index: Term) -> Term:
        return access.take(at, access_of(("elements", "GatherD", at.attrs), x.type, [index.type]), x, [index])

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Gradients:
        return Take.backward(call._replace(attrs=("elements", "GatherD", call.attrs)), grad)


def gather_elements(input: Tensor, dim: Dim, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Pick along `dim`: for `dim=1`, `result[i, j, k] = input[i, index[i, j, k], k]`.

    `index` has the rank of `input` and gives the result's shape. On other axes it may be smaller than `input`.

    >>> ops.gather_elements(Tensor([[1, 2], [3, 4]]), 1, Tensor([[0, 0], [-1, 0]])).tolist()
    [[1, 1], [4, 3]]
    """
    if type(dim) is not int:
        dim = checks.dimension("GatherD", dim, input)
    if out is None:
        return apply(GatherD, dim, input, index)
    apply_into([out], "out", GatherD, dim, input, index)
    return out


def gather_d(x: Tensor, dim: Dim, index: Tensor) -> Tensor:
    """See `gather_elements`.

    >>> ops.gather_d(Tensor([5, 6, 7]), 0, Tensor([2, 0])).tolist()
    [7, 5]
    """
    return gather_elements(x, dim, index)


class Gather(Take):
    """See `gather`."""

    def __init__(self, batch_dims: int = 0) -> None:
        self.batch_dims = checks.integer("Gather", "batch_dims", batch_dims)

    def __call__(self, input_params: Tensor, input_indices: Tensor, axis: Dim) -> Tensor:
        return gather(input_params, input_indices, axis, self.batch_dims)


def gather(input_params: Tensor, input_indices: Tensor, axis: Dim, batch_dims: int = 0) -> Tensor:
    """The slices at `input_indices` along `axis`, whose place the axes of the indices take.

    The first `batch_dims` axes of both inputs are a batch, each member of which has its own indices. A negative index
    counts from the end.

    >>> ops.gather(Tensor([[1, 2], [3, 4], [5, 6]]), Tensor([2, 0]), 0).tolist()
    [[5, 6], [1, 2]]
    """
    if type(axis) is not int or type(batch_dims) is not int:
        axis = one_axis("Gather", axis, input_params)
        batch_dims = checks.integer("Gather", "batch_dims", batch_dims)
    return apply(Gather, ("slices", "Gather", axis, batch_dims), input_params, input_indices)


def index_select(input: Tensor, axis: Dim, index: Tensor) -> Tensor:
    """`gather` for a 1-d index.

    >>> ops.index_select(Tensor([[1, 2], [3, 4]]), 1, Tensor([1, 1])).tolist()
    [[2, 2], [4, 4]]
    """
    if isinstance(index, Operand) and len(index._source.type.shape) != 1:
        raise ValueError(complaint("index_select", "index", "1-d", f"shape {index.shape}"))
    if type(axis) is not int:
        axis = one_axis("index_select", axis, input)
    return apply(Gather, ("slices", "index_select", axis), input, index)


class TakeFlat(Take):
    """`Take` from the flattened operand."""

    @staticmethod
    def infer(pattern: Pattern, x: TensorType, *indices: TensorType) -> TensorType:
        return Take.infer(pattern, tensor_type(x.dtype, (x.size,)), *indices)

    @staticmethod
    def lower(at: Lowering, x: Term, *indices: Term) -> Term:
        return Take.lower(at, flattened(x), *indices)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Gradients:
        x, index = call.operands
        return apply(Spread, (call.attrs, (x.size,)), grad, index).reshape(x.shape) if call.needs[0] else None, None


def take_along(x: Tensor, indices: Tensor | Sequence[int], axis: Dim | None, mode: str) -> Tensor:
    """`Tensor.take`: `gather`, with a `mode` for indices that are out of range. Without an axis it flattens `x`."""
    if type(mode) is not str or mode not in MENDINGS:
        raise ValueError(complaint("take", "mode", "'raise', 'wrap' or 'clip'", repr(mode)))
    index = indices if isinstance(indices, Operand) else Operand.result_class(indices)
    if index._source.type.dtype not in (int64, int32):
        checks.kind("take", "indices", index._type, "iu")
        index = index if mode == "raise" else index.astype(int64)
    if axis is None:
        return apply(TakeFlat, ("mended", "take", 0, mode), x, index)
    return apply(Gather, ("mended", "take", axis if type(axis) is int else one_axis("take", axis, x), mode), x, index)


def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at `index` of the flattened input. An index that is out of range takes the first or the last.

    >>> ops.take(Tensor([[1, 2], [3, 4]]), Tensor([2, -1, 9])).tolist()
    [3, 4, 4]
    """
    type_of("take", "input", input)
    return take_along(input, index, None, "clip")


class GatherNd(Take):
    """See `gather_nd`."""

    def __call__(self, input_x: Tensor, indices: Tensor) -> Tensor:
        return apply(GatherNd, ("points", "GatherNd"), input_x, indices)


def gather_nd(input_x: Tensor, indices: Tensor) -> Tensor:
    """Each row along the last axis of `indices` picks `input_x[row[0], row[1], ...]`. No index may be negative.

    >>> ops.gather_nd(Tensor([[1, 2], [3, 4]]), Tensor([[1, 0], [0, 1]])).tolist()
    [3, 2]
    """
    return apply(GatherNd, ("points", "GatherNd"), input_x, indices)
