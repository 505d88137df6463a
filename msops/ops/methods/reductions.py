"""The methods that reduce or order along an axis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.ops import reduce_ops, softmax_ops, sort_ops
from msops.ops.arguments import either
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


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


class ReductionMethods(Operand):
    __slots__ = ()

    amax = reduce_ops.amax
    amin = reduce_ops.amin
    aminmax = reduce_ops.aminmax
    logsumexp = softmax_ops.logsumexp
    norm = reduce_ops.norm
    kthvalue = sort_ops.kthvalue
    log_softmax = softmax_ops.log_softmax
    softmax = softmax_ops.softmax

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

    def var(self: Any, axis: Any = None, ddof: Any = None, keepdims: bool = False, **others: Any) -> Tensor:
        """`var(axis, ddof=0, keepdims)` or `var(dim, correction=1, keepdim)`."""
        ddof = either("var", None, ddof=ddof, correction=others.pop("correction", None))
        ddof = int("dim" in others or "keepdim" in others) if ddof is None else ddof
        axis, keep = _axis_and_keep("var", axis, keepdims, others)
        return reduce_ops.var(self, axis, ddof, keep)

    def std(self: Any, axis: Any = None, ddof: Any = None, keepdims: bool = False, **others: Any) -> Tensor:
        """`std(axis, ddof=0, keepdims)` or, as on MindSpore's CPU, `std(dim, correction=0, keepdim)`."""
        ddof = either("std", None, ddof=ddof, correction=others.pop("correction", None))
        axis, keep = _axis_and_keep("std", axis, keepdims, others)
        return reduce_ops.std(self, axis, 0 if ddof is None else ddof, keep)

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
