"""The methods that read and write by index."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.scatter import Combine
from msops.errors import complaint
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.index_ops import fills, gathers, masks, scatters, slicing, updates
from msops.ops.recording import Operand
from msops.ops.tape import is_tracked
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor

_REDUCTIONS: dict[str | None, Combine] = {None: "replace", "none": "replace", "add": "add", "multiply": "mul"}


def _begins_with_axis(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether a call has torch's form, `(dim, index, ...)`, rather than MindSpore's, `(indices, ...)`."""
    return not hasattr(args[0], "__len__") or isinstance(args[0], str) if args else "dim" in kwargs


def _scatter_add(x: Tensor, dim: Dim, index: Tensor, src: Tensor) -> Tensor:
    return apply(scatters.TensorScatterElements, *scatters.scatter_arguments(x, dim, index, src, "add"))


def _index_add(x: Tensor, dim: Dim, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    return updates.index_add(x, index, source if alpha == 1 else source * alpha, dim)


class IndexMethods(Operand):
    __slots__ = ()

    __getitem__ = slicing.get_item
    __setitem__ = slicing.set_item
    argwhere = masks.argwhere
    gather_elements = gathers.gather_elements
    gather_nd = gathers.gather_nd
    index_fill = fills.index_fill
    index_fill_ = fills.index_fill_
    masked_scatter = masks.masked_scatter
    masked_select = masks.masked_select
    nonzero = masks.nonzero
    scatter_div = scatters.tensor_scatter_div
    scatter_max = scatters.tensor_scatter_max
    scatter_min = scatters.tensor_scatter_min
    scatter_mul = scatters.tensor_scatter_mul
    scatter_sub = scatters.tensor_scatter_sub

    def __iter__(self: Any) -> Iterator[Tensor]:
        if is_tracked(self) and self.ndim:  # the gradients of all rows are then joined at once
            return iter(self.unbind(0))
        return (self[i] for i in range(len(self)))

    def gather(self: Any, *args: Any, **kwargs: Any) -> Tensor:
        """`ops.gather` as `(input_indices, axis, batch_dims=0)`, or `ops.gather_elements` as `(dim, index)`."""
        return (gathers.gather_elements if _begins_with_axis(args, kwargs) else gathers.gather)(self, *args, **kwargs)

    def index_select(self: Any, axis: Dim | None = None, index: Any = None, *, dim: Dim | None = None) -> Tensor:
        """See `ops.index_select`. The axis may be called `dim`."""
        chosen: Any = axis if dim is None else arguments.either("index_select", None, axis=axis, dim=dim)
        return gathers.index_select(self, chosen, index)

    def take(
        self: Any, indices: Tensor | Sequence[int] | None = None, axis: Dim | None = None, mode: str = "clip", *,
        index: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        """`ops.gather` along an axis, or else of all elements. `mode` may "clip" or "wrap" an index, or "raise"."""
        chosen: Any = indices if index is None else arguments.either("take", None, indices=indices, index=index)
        return gathers.take_along(self, chosen, axis, mode)

    def scatter(
        self: Any, dim: Dim | None = None, index: Any = None, src: Any = None, *, axis: Dim | None = None
    ) -> Tensor:
        """See `ops.scatter`. The axis may be called `dim`."""
        chosen: Any = dim if axis is None else arguments.either("scatter", None, axis=axis, dim=dim)
        return scatters.scatter(self, chosen, index, src)

    def scatter_(
        self: Any, dim: Dim, index: Tensor, src: Any = None, *, value: Any = None, reduce: str | None = None
    ) -> Tensor:
        """`scatter` in place. `reduce` may "add" or "multiply" instead."""
        if reduce not in _REDUCTIONS:
            raise ValueError(complaint("scatter", "reduce", "None, 'add' or 'multiply'", repr(reduce)))
        source = arguments.either("scatter", None, src=src, value=value)
        call = scatters.scatter_arguments(self, dim, index, source, _REDUCTIONS[reduce])
        apply_into([self], "self", scatters.TensorScatterElements, *call, name="scatter")
        return self

    def scatter_add(self: Any, *args: Any, **kwargs: Any) -> Tensor:
        """`ops.tensor_scatter_add` as `(indices, updates)`, or a `scatter` that adds as `(dim, index, src)`."""
        return (_scatter_add if _begins_with_axis(args, kwargs) else scatters.tensor_scatter_add)(self, *args, **kwargs)

    def scatter_add_(self: Any, dim: Dim, index: Tensor, src: Tensor) -> Tensor:
        """`scatter_add` in place."""
        return self.scatter_(dim, index, src, reduce="add")

    def index_add(self: Any, *args: Any, **kwargs: Any) -> Tensor:
        """`ops.index_add` as `(indices, y, axis)` or as `(dim, index, source, *, alpha=1)`. Both work in place."""
        return (_index_add if _begins_with_axis(args, kwargs) else updates.index_add)(self, *args, **kwargs)

    def index_add_(self: Any, dim: Dim, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
        """`index_add` that returns the Tensor itself."""
        _index_add(self, dim, index, source, alpha=alpha)
        return self

    def index_put(self: Any, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
        """A copy with `copy[tuple(indices)] = values`; or to `accumulate`, with each value added at its index."""
        return self.value().index_put_(indices, values, accumulate)

    def index_put_(self: Any, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
        """`index_put` in place."""
        if not isinstance(indices, (tuple, list)) or not indices or not all([isinstance(i, Operand) for i in indices]):
            raise TypeError(complaint("index_put", "indices", "a tuple or list of Tensors", checks.describe(indices)))
        combine: Combine = "add" if checks.flag("index_put", "accumulate", accumulate) else "replace"
        slicing.set_item(self, tuple(indices), values, combine)
        return self
