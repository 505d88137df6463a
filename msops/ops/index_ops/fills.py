"""Writing one value at some indices of an axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.tasks.fill import Converted, fill
from msops.compiler.terms import Lowering, Term
from msops.dtype import Type, bool_, int64
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.kernels.limits import fitting_range
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.math_ops import select
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import wrap
from msops.ops.tape import Call
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor


class IndexFill(Primitive):
    """See `index_fill`."""

    can_fail = True
    overwritable = 1

    def __call__(self, x: Tensor, dim: Dim, index: Tensor | Sequence[int], value: Tensor | float) -> Tensor:
        return index_fill(x, dim, index, value)

    @classmethod
    def infer(cls, dim: int, x: TensorType, index: TensorType, value: TensorType) -> TensorType:
        checks.tensor(cls.name, "x", x)
        checks.index_tensor(cls.name, index)
        checks.axis(cls.name, dim, x)
        if len(index.shape) > 1:
            raise ValueError(complaint(cls.name, "index", "0-d or 1-d", f"shape {index.shape}"))
        if value.shape:
            raise ValueError(complaint(cls.name, "value", "a scalar or a 0-d Tensor", f"shape {value.shape}"))
        return result_type(x.dtype, x.shape, [x])

    @classmethod
    def guard(cls, attrs: int, result: TensorType, *types: TensorType) -> Guard | None:
        """The kernel checks the value too, but a scalar should fail at the user's line even if the result is unused."""
        value, dtype = types[2], result.dtype
        limits = fitting_range(value.dtype, dtype) if value.scalar_kind else None
        if limits is None:
            return None
        (low, high), exact = limits, float if value.scalar_kind == "f" else int

        def guard(x: Tensor, index: Tensor, scalar: Any) -> None:
            if not low <= exact(scalar) <= high and (exact is int or dtype.kind != "f" or math.isfinite(scalar)):
                raise _misfit(dtype, scalar)

        return guard

    @classmethod
    def lower(cls, at: Lowering, x: Term, index: Term, value: Term) -> Term:
        axis, dtype = checks.axis(cls.name, at.attrs, x.type), x.type.dtype
        converted = Converted(dtype, value, at.fault(value, lambda element: _misfit(dtype, element)))
        return fill(
            at, x, axis, index, converted, at.fault(index, checks.index_error(cls.name, (x.type.shape or (1,))[axis]))
        )

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor | None, None, Tensor | None]:
        dim, index, of_value = call.attrs, call.operands[1], None
        if call.needs[2]:
            shape = grad.shape and (grad.shape[dim], *[1] * (grad.ndim - 1 - dim % grad.ndim))
            nowhere = wrap(tensor_type(bool_, shape), np.zeros(shape, np.bool_))
            of_value = select(index_fill(nowhere, 0, index, True), grad, 0)
        return index_fill(grad, dim, index, 0) if call.needs[0] else None, None, of_value


def _misfit(dtype: Type, value: float) -> Exception:
    return ValueError(complaint("IndexFill", "value", f"within the range of {dtype}", value))


def _index_from(indices: Sequence[Any]) -> Tensor:
    numbers = [i if type(i) is int else checks.integer("IndexFill", "index", i) for i in indices]
    try:
        return wrap(tensor_type(int64, (len(numbers),)), np.array(numbers, np.int64))
    except OverflowError:
        raise IndexOutOfRangeError(complaint("IndexFill", "index", "within the axis", max(numbers, key=abs))) from None


def _fill_arguments(x: Tensor, axis: Any, dim: Any, index: Any) -> tuple[int, Tensor, Tensor]:
    axis = axis if dim is None else arguments.either("IndexFill", None, axis=axis, dim=dim)
    index = _index_from(index) if isinstance(index, list | tuple) else index
    return axis if type(axis) is int else checks.dimension("IndexFill", axis, x), x, index


def index_fill(
    x: Tensor,
    axis: Dim | None = None,
    index: Tensor | Sequence[int] | None = None,
    value: Tensor | float | None = None,
    *,
    dim: Dim | None = None,
) -> Tensor:
    """A copy of `x` with `value` at each of the positions `index` along `axis` (which may be called `dim`).

    `value` is a scalar or a 0-d Tensor, and must fit the dtype of `x`. A float truncates into an integer.

    >>> ops.index_fill(Tensor([[1, 2, 3], [4, 5, 6]]), 1, [0, -1], 9).tolist()
    [[9, 2, 9], [9, 5, 9]]
    """
    if type(axis) is not int or dim is not None or isinstance(index, (list, tuple)):
        axis, x, index = _fill_arguments(x, axis, dim, index)
    return apply(IndexFill, axis, x, index, value)


def index_fill_(
    x: Tensor,
    axis: Dim | None = None,
    index: Tensor | Sequence[int] | None = None,
    value: Tensor | float | None = None,
    *,
    dim: Dim | None = None,
) -> Tensor:
    """`index_fill` in place. Returns `x`."""
    apply_into([x], "x", IndexFill, *_fill_arguments(x, axis, dim, index), value)
    return x
