"""What the operators that give values with their indices share."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from msops.dtype import Type, int64, integer_range
from msops.errors import complaint
from msops.graph.types import TensorType, tensor_type
from msops.ops.applying import apply
from msops.ops.index_ops.base import Spread
from msops.ops.recording import wrap

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_INDEX = tensor_type(int64, ())


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


def zero_index() -> Tensor:
    """What MindSpore gives for the index of a value that was chosen from all axes."""
    return wrap(_INDEX, np.zeros((), np.int64))


def with_indices(values: TensorType, index: Type) -> tuple[TensorType, TensorType]:
    return values, tensor_type(index, values.shape, values.strides)


def check_index_fits(op: str, n: int, index: Type) -> None:
    if n > integer_range(index)[1] + 1:
        raise ValueError(complaint(op, "x", f"short enough for indices of {index}", f"an axis of {n}"))


def added_at(x: Tensor, axis: int, indices: Tensor, grad: Tensor) -> Tensor:
    """The gradient of `x`, for values that were read from it at `indices` along an axis. They may lack that axis."""
    if not x.ndim:
        return grad
    axis %= x.ndim
    if grad.ndim < x.ndim:
        kept = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        grad, indices = grad.reshape(kept), indices.reshape(kept)
    return apply(Spread, (("elements", "GatherD", axis), x.shape), grad, indices)
