"""Variance and standard deviation. They take the mean first, so that a large one costs no accuracy."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.terms import Constant, Term, compute
from msops.dtype import float64
from msops.graph.types import Shape, TensorType
from msops.ops import checks
from msops.ops.reduce_ops.base import (
    Reduction,
    apply_reduction,
    as_float,
    float_for,
    float_result,
    per_element,
    per_total,
    total,
)
from msops.ops.reduce_ops.totals import mean
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor


def mean_and_squares(x: Term, axes: Shape) -> tuple[Term, Term]:
    """The mean, in the float that `x` is computed in, and the float64 sum of the squared distances from it."""
    dtype, count = float_for(x.type.dtype), math.prod([x.type.shape[axis] for axis in axes])
    centre = per_total(dtype, "{0} / {1}", total(x, axes, dtype), Constant(float(count)))
    return centre, total(per_element("({0} - {1}) * ({0} - {1})", x, centre), axes, dtype)


class ReduceVar(Reduction):
    """See `var`."""

    of_nothing = math.nan
    formula: ClassVar[str] = "{0} / {1}"

    @classmethod
    def reduced(cls, x: Term, axes: Shape, type: TensorType, ddof: int) -> Term:
        freedom = Constant(float(x.type.size // type.size - ddof))
        return compute(type, cls.formula, [mean_and_squares(x, axes)[1], freedom], float64)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        x, scale = as_float(call.operands[0]), cls.slope(as_float(grad), call.results[0])
        return ((x - mean(x, call.attrs[0], True)) * cls.with_axes(call, scale / (cls.count(call) - call.attrs[3])),)

    @staticmethod
    def slope(grad: Tensor, result: Tensor) -> Tensor:
        """Twice the gradient by the variance."""
        return grad * 2


def _ddof(op: str, ddof: Any) -> int:
    return int(ddof) if isinstance(ddof, int) else checks.integer(op, "ddof", ddof)


def var(input: Tensor, axis: Ints | None = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The sum of the squared distances from the mean, over the number of elements less `ddof`. Integers give float32.

    >>> ops.var(Tensor([[1.0, 3.0], [2.0, 8.0]]), 1).tolist()
    [1.0, 9.0]
    """
    return apply_reduction(ReduceVar, input, axis, keepdims, float_result(input), _ddof("ReduceVar", ddof))


def var_mean(input: Tensor, axis: Ints | None = None, ddof: int = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """`var` and `mean`.

    >>> [y.item() for y in ops.var_mean(Tensor([2.0, 8.0]))]
    [9.0, 5.0]
    """
    return var(input, axis, ddof, keepdims), mean(input, axis, keepdims, dtype=float_result(input))


class ReduceStd(ReduceVar):
    """`ReduceStd(axis, unbiased, keep_dims)(x)` is `std_mean`, with a `ddof` of 1 if it is `unbiased`."""

    formula = "maths.sqrt({0} / {1})"

    def __init__(self, axis: Ints | None = (), unbiased: bool = True, keep_dims: bool = False) -> None:
        super().__init__(keep_dims)
        self.axis, self.unbiased = axis, checks.flag(self.name, "unbiased", unbiased)

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        return std_mean(x, self.axis, self.unbiased, self.keep_dims)

    @staticmethod
    def slope(grad: Tensor, result: Tensor) -> Tensor:
        return grad / result


def std(input: Tensor, axis: Ints | None = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The square root of `var`.

    >>> ops.std(Tensor([[1.0, 3.0], [2.0, 8.0]]), 1).tolist()
    [1.0, 3.0]
    """
    return apply_reduction(ReduceStd, input, axis, keepdims, float_result(input), _ddof("ReduceStd", ddof))


def std_mean(input: Tensor, axis: Ints | None = None, ddof: int = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """`std` and `mean`.

    >>> [y.item() for y in ops.std_mean(Tensor([2.0, 8.0]))]
    [3.0, 5.0]
    """
    return std(input, axis, ddof, keepdims), mean(input, axis, keepdims, dtype=float_result(input))
