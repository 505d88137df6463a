"""The methods that reduce or order along an axis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.dtype import int32, uint16
from msops.ops import reduce_ops, scan_ops, softmax_ops, sort_ops
from msops.ops.arguments import either
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


def _axis_and_keep(op: str, axis: Any, keep: Any, others: dict[str, Any]) -> tuple[Any, Any]:
    """The two arguments of a reduction, under any of their names."""
    for name, value in others.items():
        if name == "dim":
            axis = value if axis is None else either(op, None, axis=axis, dim=value)
        elif name in ("keepdim", "keepdims", "keep_dims"):
            keep = value if keep is False else either(op, False, keep_dims=keep, keepdim=value)
        elif value is not None or name not in ("out", "dtype"):  # which `np.sum(tensor)` and its like pass
            raise TypeError(f"For '{op}', there is no argument {name!r}.")
    return axis, keep


def _ddof(op: str, ddof: Any, others: dict[str, Any], default: int) -> Any:
    if "correction" in others:
        return either(op, None, ddof=ddof, correction=others.pop("correction"))
    return default if ddof is None else ddof


class ReductionMethods(Operand):
    __slots__ = ()

    amax = reduce_ops.amax
    amin = reduce_ops.amin
    aminmax = reduce_ops.aminmax
    logsumexp = softmax_ops.logsumexp
    norm = reduce_ops.norm
    kthvalue = sort_ops.kthvalue
    log_softmax = softmax_ops.log_softmax
    cumprod = scan_ops.cumprod
    cummax = scan_ops.cummax
    cummin = scan_ops.cummin
    msort = sort_ops.msort
    nanmedian = sort_ops.nanmedian
    topk = sort_ops.topk
    top_k = sort_ops.top_k
    unique_consecutive = sort_ops.unique_consecutive

    def sum(
        self: Any,
        axis: Any = None,
        keep_dims: Any = False,
        keepdims: bool = False,
        initial: Any = None,
        *,
        dtype: Any = None,
        **others: Any,
    ) -> Tensor:
        """`sum(dim, keepdim, dtype=...)` or `sum(axis, dtype, keepdims, initial)`."""
        if type(keep_dims) is not bool:
            dtype, keep_dims = dtype or keep_dims, False
        keep = keep_dims or keepdims
        if others:
            axis, keep = _axis_and_keep("sum", axis, keep, others)
        result = reduce_ops.sum(self, axis, keep, dtype=dtype)
        return result if initial is None else result + initial

    def mean(self: Any, axis: Any = None, keep_dims: bool = False, *, dtype: Any = None, **others: Any) -> Tensor:
        if others:
            axis, keep_dims = _axis_and_keep("mean", axis, keep_dims, others)
        return reduce_ops.mean(self, axis, keep_dims, dtype=dtype)

    def prod(self: Any, axis: Any = None, keep_dims: bool = False, dtype: Any = None, **others: Any) -> Tensor:
        if others:
            axis, keep_dims = _axis_and_keep("prod", axis, keep_dims, others)
        return reduce_ops.prod(self, axis, keep_dims, dtype)

    def var(self: Any, axis: Any = None, ddof: Any = None, keepdims: bool = False, **others: Any) -> Tensor:
        """`var(axis, ddof=0, keepdims)` or `var(dim, correction=1, keepdim)`."""
        if others:
            ddof = _ddof("var", ddof, others, int("dim" in others or "keepdim" in others))
            axis, keepdims = _axis_and_keep("var", axis, keepdims, others)
        return reduce_ops.var(self, axis, 0 if ddof is None else ddof, keepdims)

    def std(self: Any, axis: Any = None, ddof: Any = None, keepdims: bool = False, **others: Any) -> Tensor:
        """`std(axis, ddof=0, keepdims)` or, as on MindSpore's CPU, `std(dim, correction=0, keepdim)`."""
        if others:
            ddof = _ddof("std", ddof, others, 0)
            axis, keepdims = _axis_and_keep("std", axis, keepdims, others)
        return reduce_ops.std(self, axis, 0 if ddof is None else ddof, keepdims)

    def any(self: Any, axis: Any = None, keep_dims: bool = False, **others: Any) -> Tensor:
        if others:
            axis, keep_dims = _axis_and_keep("any", axis, keep_dims, others)
        return reduce_ops.any(self, axis, keep_dims)

    def all(self: Any, axis: Any = None, keep_dims: bool = False, **others: Any) -> Tensor:
        if others:
            axis, keep_dims = _axis_and_keep("all", axis, keep_dims, others)
        return reduce_ops.all(self, axis, keep_dims)

    def argmax(self: Any, axis: Any = None, keepdims: bool = False, **others: Any) -> Tensor:
        if others:
            axis, keepdims = _axis_and_keep("argmax", axis, keepdims, others)
        return reduce_ops.argmax(self, axis, keepdims)

    def argmin(self: Any, axis: Any = None, keepdims: bool = False, **others: Any) -> Tensor:
        if others:
            axis, keepdims = _axis_and_keep("argmin", axis, keepdims, others)
        return reduce_ops.argmin(self, axis, keepdims)

    def max(self: Any, dim: Any = None, keepdim: bool = False, **others: Any) -> Any:
        """`max(dim, keepdim)` gives values and indices. `max()` and `max(axis=..., keepdims=..., initial=...,
        where=...)` give values, unless asked to `return_indices`."""
        return _extreme("max", reduce_ops.max, reduce_ops.amax, self, dim, keepdim, others)

    def min(self: Any, dim: Any = None, keepdim: bool = False, **others: Any) -> Any:
        """See `max`."""
        return _extreme("min", reduce_ops.min, reduce_ops.amin, self, dim, keepdim, others)

    def argmax_with_value(self: Any, axis: int = 0, keep_dims: bool = False) -> tuple[Tensor, Tensor]:
        """The values and the indices of `ops.max`."""
        return reduce_ops.max(self, axis, keep_dims)

    def argmin_with_value(self: Any, axis: int = 0, keep_dims: bool = False) -> tuple[Tensor, Tensor]:
        """The values and the indices of `ops.min`."""
        return reduce_ops.min(self, axis, keep_dims)

    def nansum(self: Any, axis: Any = None, keepdims: bool = False, *, dtype: Any = None, **others: Any) -> Tensor:
        if others:
            axis, keepdims = _axis_and_keep("nansum", axis, keepdims, others)
        return reduce_ops.nansum(self, axis, keepdims, dtype=dtype)

    def count_nonzero(self: Any, axis: Any = None, keep_dims: bool = False, dtype: Any = None, **others: Any) -> Tensor:
        axis, keep = _axis_and_keep("count_nonzero", axis, keep_dims, others)
        return reduce_ops.count_nonzero(self, axis, keep, int32 if dtype is None else dtype)

    def softmax(self: Any, axis: Any = -1, dtype: Any = None, *, dim: Any = None) -> Tensor:
        return softmax_ops.softmax(self, axis if dim is None else dim, dtype=dtype)

    def cumsum(self: Any, axis: Any = None, dtype: Any = None, *, dim: Any = None) -> Tensor:
        """The running sum along an axis, or of all elements. bool and narrow integers give int32.

        As in MindSpore, it is the result that is cast to `dtype`.
        """
        axis = axis if dim is None else either("cumsum", None, axis=axis, dim=dim)
        own = self.dtype
        wide = int32 if own.kind != "f" and own.itemsize < 4 and own is not uint16 else None
        sums = scan_ops.cumsum(self.reshape(-1), 0, wide) if axis is None else scan_ops.cumsum(self, axis, wide)
        return sums if dtype is None or dtype is own else sums.astype(dtype)

    def sort(
        self: Any, axis: Any = -1, descending: bool = False, stable: bool = False, *, dim: Any = None
    ) -> sort_ops.ValuesAndIndices:
        """See `ops.sort`, which is always stable."""
        return sort_ops.sort(self, axis if dim is None else dim, descending)

    def argsort(
        self: Any, axis: Any = -1, descending: bool = False, stable: bool = False, *, dim: Any = None
    ) -> Tensor:
        return sort_ops.sort(self, axis if dim is None else dim, descending)[1]

    def median(self: Any, axis: Any = None, keepdims: bool = False, **others: Any) -> sort_ops.ValuesAndIndices:
        """See `ops.median`. As on MindSpore's CPU, the axis is the last by default."""
        axis, keep = _axis_and_keep("median", axis, keepdims, others)
        return sort_ops.median(self, -1 if axis is None else axis, keep)

    def unique(
        self: Any, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False, dim: Any = None
    ) -> Any:
        """The distinct elements in ascending order. See `ops.unique_consecutive` for the options."""
        if dim is not None:
            raise NotImplementedError("For 'unique', 'dim' is not supported: only single elements can be compared.")
        values, order = sort_ops.sort(self.reshape(-1))
        found = sort_ops.unique_consecutive(values, return_inverse, return_counts)
        if not return_inverse:
            return found
        return found[0], found[1].scatter(0, order, found[1]).reshape(self.shape), *found[2:]

    def searchsorted(self: Any, v: Any, side: str = "left", sorter: Any = None) -> Tensor:
        """`ops.searchsorted` with int32 indices."""
        v, sorter = [Operand.result_class(x) if isinstance(x, list | tuple) else x for x in (v, sorter)]
        return sort_ops.searchsorted(self, v, out_int32=True, side=side, sorter=sorter)


def _extreme(op: str, with_index: Any, alone: Any, x: Tensor, dim: Any, keepdim: bool, others: dict[str, Any]) -> Any:
    if not others:
        if dim is None:
            return alone(x)
        return (alone if isinstance(dim, tuple | list) else with_index)(x, dim, keepdim)
    options = {name: others.pop(name) for name in ("initial", "where") if name in others}
    axis, return_indices = others.pop("axis", None), others.pop("return_indices", False)
    axis, keep = _axis_and_keep(op, axis, keepdim, {**others, "dim": dim})
    if isinstance(axis, tuple | list):
        return alone(x, axis, keep, **options)
    results = with_index(x, axis, keep, **options)
    return results if return_indices else results[0]
