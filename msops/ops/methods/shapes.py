"""The methods that change a shape, move elements or make a tensor like this one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.dtype import Type, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import dense_strides, type_of_array
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, either, one_axis, spread, whole_numbers
from msops.ops.recording import Operand, wrap
from msops.ops.shape_ops import diagonals, filling, joining, queries, reordering, repeating, views
from msops.ops.shape_ops.viewing import view
from msops.ops.shape_ops.views import BroadcastTo, ExpandDims, Flatten, Reshape, Squeeze, SwapAxes, Transpose

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Ints, Tensor


def _listed(op: str, items: tuple[Any, ...], keyword: Any) -> Any:
    """What was given as `f(2, 3)`, as `f((2, 3))` or by a keyword."""
    if keyword is not None and items:
        raise TypeError(f"For '{op}', the argument may be given by position or by name, but got both.")
    return spread(items) if keyword is None else keyword


class ShapeMethods(Operand):
    __slots__ = ()

    # Views

    expand_dims = views.expand_dims
    movedim = moveaxis = views.movedim
    ravel = views.ravel
    swapaxes = views.swapaxes
    swapdims = views.swapdims
    t = views.t

    def reshape(self: Any, *sizes: Any, shape: Ints | None = None) -> Tensor:
        given = (sizes[0] if len(sizes) == 1 else sizes) if shape is None else _listed("Reshape", sizes, shape)
        return view(Reshape, given, self)

    def view(self: Any, *sizes: Any, shape: Ints | None = None, dtype: Type | None = None) -> Tensor:
        """`reshape`; or, for a dtype, the same bytes as elements of that type, without a gradient."""
        given = (sizes[0] if len(sizes) == 1 else sizes) if shape is None else _listed("Reshape", sizes, shape)
        if dtype is None and type(given) is not Type:
            return view(Reshape, given, self)
        array = self.asnumpy().view(pytype_to_dtype(dtype or given).numpy)
        if not array.flags.aligned:
            raise ValueError(complaint("view", "dtype", "one to which the memory is aligned", array.dtype))
        tensor: Tensor = wrap(type_of_array(array), array)
        return tensor

    def reshape_as(self: Any, other: Tensor) -> Tensor:
        return view(Reshape, queries.shape(other), self)

    view_as = reshape_as

    def flatten(self: Any, order: str | int = "C", end_dim: int = -1, *, start_dim: int = 0) -> Tensor:
        """`flatten(start_dim, end_dim)` or `flatten(order, start_dim=..., end_dim=...)`."""
        if order == "C":
            return view(Flatten, (start_dim, end_dim), self)
        if isinstance(order, str):
            return views.flatten(self, order, start_dim=start_dim, end_dim=end_dim)
        return view(Flatten, (order, end_dim), self)

    def squeeze(self: Any, *axes: Any, axis: Ints | None = None, dim: Ints | None = None) -> Tensor:
        if axis is None and dim is None:
            return view(Squeeze, axes[0] if len(axes) == 1 else axes, self)
        return view(Squeeze, _listed("Squeeze", axes, either("Squeeze", None, axis=axis, dim=dim)), self)

    def unsqueeze(self: Any, dim: int | None = None, *, axis: int | None = None) -> Tensor:
        return view(ExpandDims, dim if axis is None else either("unsqueeze", None, dim=dim, axis=axis), self)

    def transpose(self: Any, *axes: Any, dim0: Dim | None = None, dim1: Dim | None = None) -> Tensor:
        """Two integers exchange those axes, as in MindSpore. Otherwise this is `permute`."""
        if dim1 is not None:
            axes = (*axes, dim1) if dim0 is None else (*axes, dim0, dim1)
        if len(axes) == 2:
            return view(SwapAxes, axes, self)
        return view(Transpose, axes[0] if len(axes) == 1 else axes or None, self)

    def permute(self: Any, *axes: Any, dims: Ints | None = None) -> Tensor:
        return view(Transpose, axes[0] if len(axes) == 1 else axes or dims, self)

    @property
    def T(self: Any) -> Tensor:
        return view(Transpose, None, self)

    @property
    def mT(self: Any) -> Tensor:
        """A view with the last two axes exchanged."""
        return views.swapaxes(self, -2, -1)

    def broadcast_to(self: Any, *sizes: Any, shape: Ints | None = None) -> Tensor:
        given = (sizes[0] if len(sizes) == 1 else sizes) if shape is None else _listed("BroadcastTo", sizes, shape)
        return view(BroadcastTo, given, self)

    expand = broadcast_to

    def expand_as(self: Any, other: Tensor | None = None, *, x: Tensor | None = None) -> Tensor:
        return views.broadcast_to(self, queries.shape(either("expand_as", None, other=other, x=x)))

    # Parts

    tensor_split = joining.tensor_split
    unbind = joining.unbind

    def split(
        self: Any,
        split_size: Any = None,
        dim: Dim = 0,
        *,
        split_size_or_sections: Ints | None = None,
        axis: Dim | None = None,
    ) -> tuple[Tensor, ...]:
        sizes = split_size if split_size_or_sections is None else split_size_or_sections
        return joining.split(self, sizes, dim if axis is None else axis)

    def chunk(self: Any, chunks: int, dim: Dim = 0, *, axis: Dim | None = None) -> tuple[Tensor, ...]:
        return joining.chunk(self, chunks, dim if axis is None else axis)

    def narrow(self: Any, dim: Any = None, start: Any = None, length: Any = None, *, axis: Dim | None = None) -> Tensor:
        return view(joining.Portion, (dim if axis is None else axis, start, length), self)

    # Copies in another arrangement

    diag = diagonals.diag
    flip = reordering.flip
    reverse = reordering.reverse
    roll = reordering.roll
    tril = diagonals.tril
    triu = diagonals.triu

    def reverse_sequence(self: Any, seq_lengths: Tensor, seq_dim: int = 0, batch_dim: int = 0) -> Tensor:
        return reordering.reverse_sequence(self, seq_lengths, seq_dim, batch_dim)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
        return diagonals.diagonal(self, offset, axis1, axis2)

    def tile(self: Any, *counts: Any, dims: Ints | None = None, reps: Ints | None = None) -> Tensor:
        return repeating.tile(self, _listed("Tile", counts, dims if reps is None else reps))

    def repeat(self: Any, *counts: Any, repeats: Ints | None = None, axis: Dim | None = None) -> Tensor:
        """`tile`, with a count for every axis. With the keyword `axis` it is `repeat_interleave`, as in NumPy."""
        given = _listed("repeat", counts, repeats)
        if axis is not None:
            return repeating.repeat_interleave(self, given, axis)
        dims = whole_numbers("repeat", "repeats", given)
        if len(dims) < self.ndim:
            raise ValueError(complaint("repeat", "repeats", f"a count for each of the {self.ndim} axes", dims))
        return apply(repeating.Tile, dims, self)

    def repeat_interleave(
        self: Any, repeats: Ints, dim: Dim | None = None, *, output_size: int | None = None, axis: Dim | None = None
    ) -> Tensor:
        """`output_size`, if it is given, must be the length that the axis gets."""
        dim = dim if axis is None else axis
        result = repeating.repeat_interleave(self, repeats, dim)
        if output_size is not None and output_size != (
            length := result.shape[one_axis("repeat_interleave", dim or 0, self)]
        ):
            raise ValueError(
                complaint("repeat_interleave", "output_size", f"the sum of the counts, {length}", output_size)
            )
        return result

    # Layout

    def is_contiguous(self: Any) -> bool:
        """Whether the elements lie in C order without gaps."""
        type = self._source.type
        return bool(type.strides == dense_strides(type.shape))

    def contiguous(self: Any) -> Tensor:
        """The Tensor itself if it is contiguous, or else such a copy."""
        type = self._source.type
        tensor: Tensor = self if type.strides == dense_strides(type.shape) else apply(filling.Identity, None, self)
        return tensor

    def clone(self: Any) -> Tensor:
        """See `copy`."""
        twin: Tensor = self.value()
        return twin

    def type_as(self: Any, other: Tensor) -> Tensor:
        converted: Tensor = self.astype(as_tensor("type_as", "other", other).dtype, copy=False)
        return converted

    # One value everywhere

    def fill(self: Any, value: Tensor | float) -> Tensor:
        """A new Tensor of this shape and dtype with `value` everywhere."""
        return filling.full_like(self, value)

    def new_zeros(self: Any, size: Ints, dtype: Any = None) -> Tensor:
        return filling.zeros(size, self.dtype if dtype is None else dtype)

    new_empty = new_zeros

    def new_ones(self: Any, size: Ints, dtype: Any = None) -> Tensor:
        return filling.ones(size, self.dtype if dtype is None else dtype)

    def new_full(self: Any, size: Ints, fill_value: Tensor | float, *, dtype: Any = None) -> Tensor:
        return filling.full(size, fill_value, dtype=self.dtype if dtype is None else dtype)
