"""The methods that change a shape."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.ops import shape_ops
from msops.ops.arguments import spread
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor


class ShapeMethods(Operand):
    __slots__ = ()

    expand_dims = shape_ops.expand_dims
    swapaxes = shape_ops.swapaxes
    unsqueeze = shape_ops.unsqueeze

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
