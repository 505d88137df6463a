"""The methods for matrix products."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.ops.arguments import either
from msops.ops.product_ops import matrices, tensors, weighted
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class ProductMethods(Operand):
    __slots__ = ()

    __matmul__ = matrices.matmul
    addbmm = weighted.addbmm
    addmm = weighted.addmm
    addmv = weighted.addmv
    baddbmm = weighted.baddbmm
    bmm = matrices.bmm
    dot = tensors.dot
    ger = matrices.ger
    inner = tensors.inner
    mm = matrices.mm
    outer = matrices.outer

    def __rmatmul__(self: Any, other: Tensor) -> Tensor:
        return matrices.matmul(other, self)

    def addr(self: Any, vec1: Tensor, vec2: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
        return weighted.addr(self, vec1, vec2, beta=beta, alpha=alpha)

    def matmul(self: Any, tensor2: Any = None, *, other: Any = None) -> Tensor:
        return matrices.matmul(self, tensor2 if other is None else either("matmul", None, tensor2=tensor2, other=other))
