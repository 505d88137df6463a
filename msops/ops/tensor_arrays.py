"""The Tensor's methods for shapes, indexing and reductions.

Where MindSpore's method takes the same arguments as the function, it is that function. Most of the others accept both
NumPy's and torch's names for their arguments, as MindSpore's do.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msops.ops import index_ops, reduce_ops, shape_ops, slicing, softmax_ops, sort_ops
from msops.ops.arguments import either, spread
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor


def _axis_and_keep(op: str, axis: Any, keep: Any, others: dict[str, Any]) -> tuple[Any, Any]:
    """The two arguments of a reduction, under any of their names."""
    if others:
        axis = either(op, None, axis=axis, dim=others.pop("dim", None))
        keep = either(
            op, False, keep_dims=keep, keepdim=others.pop("keepdim", False), keepdims=others.pop("keepdims", False)
        )
        if others:
            raise TypeError(f"For '{op}', there is no argument {next(iter(others))!r}.")
    return axis, keep


class ArrayMethods(Operand):
    __slots__ = ()

    __getitem__ = slicing.get_item
    __setitem__ = slicing.set_item
    amax = reduce_ops.amax
    amin = reduce_ops.amin
    expand_dims = shape_ops.expand_dims
    gather_elements = index_ops.gather_elements
    index_fill = index_ops.index_fill
    index_fill_ = index_ops.index_fill_
    kthvalue = sort_ops.kthvalue
    log_softmax = softmax_ops.log_softmax
    softmax = softmax_ops.softmax
    swapaxes = shape_ops.swapaxes
    unsqueeze = shape_ops.unsqueeze

    def __iter__(self: Any) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def reshape(self: Any, *shape: Any) -> Tensor:
        return shape_ops.reshape(self, spread(shape))

    view = reshape

    def flatten(self: Any, order: str | int = "C", end_dim: int = -1, *, start_dim: int = 0) -> Tensor:
        """`flatten(start_dim, end_dim)` or `flatten(order, start_dim=..., end_dim=...)`."""
        order, start_dim = (order, start_dim) if isinstance(order, str) else ("C", order)
        return shape_ops.flatten(self, order, start_dim=start_dim, end_dim=end_dim)

    def squeeze(self: Any, *axes: Any, axis: Ints | None = None) -> Tensor:
        return shape_ops.squeeze(self, spread(axes) if axes else axis)

    def transpose(self: Any, *axes: Any) -> Tensor:
        """Two integers exchange those axes, as in MindSpore. Otherwise this is `permute`."""
        return shape_ops.swapaxes(self, *axes) if len(axes) == 2 else self.permute(*axes)

    def permute(self: Any, *axes: Any) -> Tensor:
        return shape_ops.transpose(self, spread(axes) if axes else None)

    @property
    def T(self: Any) -> Tensor:
        return shape_ops.transpose(self, None)

    def broadcast_to(self: Any, *shape: Any) -> Tensor:
        return shape_ops.broadcast_to(self, spread(shape))

    def sum(
        self: Any, axis: Any = None, keep_dims: Any = False, keepdims: bool = False, *, dtype: Any = None, **others: Any
    ) -> Tensor:
        """`sum(dim, keepdim, dtype=...)` or `sum(axis, dtype, keepdims)`."""
        if not isinstance(keep_dims, bool):
            dtype, keep_dims = dtype or keep_dims, False
        return reduce_ops.sum(self, *_axis_and_keep("sum", axis, keep_dims or keepdims, others), dtype=dtype)

    def mean(self: Any, axis: Any = None, keep_dims: bool = False, *, dtype: Any = None, **others: Any) -> Tensor:
        return reduce_ops.mean(self, *_axis_and_keep("mean", axis, keep_dims, others), dtype=dtype)

    def prod(self: Any, axis: Any = None, keep_dims: bool = False, dtype: Any = None, **others: Any) -> Tensor:
        return reduce_ops.prod(self, *_axis_and_keep("prod", axis, keep_dims, others), dtype)

    def any(self: Any, axis: Any = None, keep_dims: bool = False, **others: Any) -> Tensor:
        return reduce_ops.any(self, *_axis_and_keep("any", axis, keep_dims, others))

    def all(self: Any, axis: Any = None, keep_dims: bool = False, **others: Any) -> Tensor:
        return reduce_ops.all(self, *_axis_and_keep("all", axis, keep_dims, others))

    def argmax(self: Any, axis: Any = None, keepdims: bool = False, **others: Any) -> Tensor:
        return reduce_ops.argmax(self, *_axis_and_keep("argmax", axis, keepdims, others))

    def argmin(self: Any, axis: Any = None, keepdims: bool = False, **others: Any) -> Tensor:
        return reduce_ops.argmin(self, *_axis_and_keep("argmin", axis, keepdims, others))

    def max(self: Any, *arguments: Any, **named: Any) -> Any:
        """`max(dim, keepdim)` gives values and indices. `max(axis=..., keepdims=...)` gives values, unless asked to
        `return_indices`."""
        return _extreme("max", reduce_ops.max, reduce_ops.amax, self, *arguments, **named)

    def min(self: Any, *arguments: Any, **named: Any) -> Any:
        """See `max`."""
        return _extreme("min", reduce_ops.min, reduce_ops.amin, self, *arguments, **named)


def _extreme(
    op: str,
    with_index: Any,
    alone: Any,
    x: Tensor,
    dim: Any = None,
    keepdim: bool = False,
    *,
    axis: Any = None,
    return_indices: bool = False,
    **others: Any,
) -> Any:
    like_torch = dim is not None and not isinstance(dim, tuple | list) and not others
    function = with_index if like_torch or return_indices else alone
    return function(x, *_axis_and_keep(op, axis, False, {**others, "dim": dim, "keepdim": keepdim}))
