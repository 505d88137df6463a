"""Vector norms, and the matrix norms that need no singular values."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from msops.compiler.terms import Constant, Term, compute, copy
from msops.dtype import float64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType
from msops.ops import arguments, checks
from msops.ops.arguments import real, shape_of
from msops.ops.reduce_ops.base import (
    Attrs,
    Reduction,
    apply_reduction,
    as_float,
    extreme,
    float_result,
    per_element,
    total,
)
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

#: For each `p` that needs no `pow`, the formulas of an element's power and of the sum's root
_PLAIN = {
    0.0: ("{0}.differs(0).to({0}.dtype)", "{0}"),
    1.0: ("abs({0})", "{0}"),
    2.0: ("{0} * {0}", "maths.sqrt({0})"),
}
_EPSILON = 1e-12


class LpNorm(Reduction):
    """`LpNorm(axis, p, keep_dims, epsilon)(x)` is `sum(abs(x) ** p) ** (1 / p)`, or `epsilon` if that is greater."""

    of_nothing = 0

    def __init__(self, axis: Ints, p: int = 2, keep_dims: bool = False, epsilon: float = _EPSILON) -> None:
        super().__init__(keep_dims)
        self.axis, self.p = axis, checks.integer(self.name, "p", p)
        self.epsilon = real(self.name, "epsilon", epsilon)
        if self.p < 0:
            raise ValueError(complaint(self.name, "p", "0 or more", p))

    def __call__(self, input: Tensor) -> Tensor:  # type: ignore[override]
        return apply_reduction(LpNorm, input, self.axis, self.keep_dims, None, float(self.p), self.epsilon)

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> TensorType:
        result = super().infer(attrs, x)
        checks.floating(cls.name, "input", result)
        return result

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType, p: float, floor: float) -> Term:
        if math.isinf(p):
            return copy(type, extreme("maximum" if p > 0 else "minimum", per_element("abs({0})", x), axes, type))
        if p in _PLAIN:
            powers, root, others = per_element(_PLAIN[p][0], x), _PLAIN[p][1], []
        else:
            powers = per_element("maths.pow(abs({0}), {1})", x, Constant(p), cost=0.4)
            root, others = "maths.pow({0}, {2})", [Constant(1 / p)]
        operands = [total(powers, axes, powers.type.dtype), Constant(floor), *others]
        return compute(type, f"maths.maximum({root}, {{1}})", operands, float64)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor | None]:
        p = call.attrs[3]
        x, grad = as_float(call.operands[0]), as_float(cls.with_axes(call, grad))
        if p in (0, 1):
            return (grad * x.sign() if p else None,)
        size = as_float(cls.with_axes(call, call.results[0]))
        if math.isinf(p):
            chosen = x.abs() == size
            return ((grad / chosen.sum(call.attrs[0], True, dtype=grad.dtype) * x.sign()).where(chosen, 0),)
        size = size.where(size != 0, math.inf)  # so that the gradient at the origin is 0
        if p == 2:
            return (x * (grad / size),)
        return ((grad * x.sign() * (x.abs() / size) ** (p - 1)).where((x != 0) & (size != math.inf), 0),)


def _lp_norm(x: Tensor, p: float, axis: Any, keep: bool, dtype: Any, floor: float = 0.0) -> Tensor:
    x = x if dtype is None else arguments.as_tensor("norm", "x", x).astype(dtype)
    return apply_reduction(LpNorm, x, axis, keep, float_result(x), p, floor)


def vector_norm(
    x: Tensor, ord: float = 2, axis: Ints | None = None, keepdims: bool = False, *, dtype: Any = None
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)` along some axes. With `dtype`, the input is cast first. Integers give float32.

    An `ord` of inf or -inf gives the greatest or the least magnitude, and 0 counts the elements that are not zero.

    >>> ops.vector_norm(Tensor([[3.0, -4.0], [1.0, 0.0]]), 1).item()
    8.0
    """
    return _lp_norm(x, real("vector_norm", "ord", ord), axis, keepdims, dtype)


def matrix_norm(
    A: Tensor,
    ord: float | str = "fro",
    axis: Ints = (-2, -1),
    keepdims: bool = False,
    *,
    dtype: Any = None,
) -> Tensor:
    """The Frobenius norm of the matrices on two axes, or the greatest sum of magnitudes of a column (1) or a row (inf).

    -1 and -inf give the least such sum. The orders 2, -2 and "nuc" need singular values, and are refused.

    >>> ops.matrix_norm(Tensor([[1.0, -2.0], [3.0, 4.0]]), 1).item()
    6.0
    """
    axes = arguments.axes("norm", arguments.dimensions("norm", axis, A), len(shape_of("norm", "A", A)))
    if len(axes) != 2:
        raise ValueError(complaint("norm", "axis", "two axes for a matrix norm", axis))
    if ord == "fro":
        return _lp_norm(A, 2.0, axes, keepdims, dtype)
    if ord in (2, -2, "nuc"):
        raise NotImplementedError(f"For 'norm', the matrix norm of order {ord!r} needs an SVD, which msops lacks.")
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(complaint("norm", "ord", "one of 'fro', 1, -1, inf and -inf for a matrix", repr(ord)))
    sums = _lp_norm(A, 1.0, axes[ord not in (1, -1)], True, dtype)
    return sums.amax(axes, keepdims) if float(ord) > 0 else sums.amin(axes, keepdims)


def norm(
    A: Tensor,
    ord: float | str | None = None,
    dim: Ints | None = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
) -> Tensor:
    """`vector_norm` along one axis, or `matrix_norm` along two. Without `ord` it is the 2-norm of the elements.

    As in MindSpore, a vector norm along `dim` whose `ord` is a positive int is at least 1e-12.

    >>> ops.norm(Tensor([[3.0, 4.0], [6.0, 8.0]]), dim=1).tolist()
    [5.0, 10.0]
    """
    if ord is None:
        return _lp_norm(A, 2.0, dim, keepdim, dtype)
    axes = tuple(range(len(shape_of("norm", "A", A)))) if dim is None else arguments.dimensions("norm", dim, A)
    if len(axes) > 2:
        raise ValueError(complaint("norm", "dim", "one or two axes if there is an 'ord'", axes))
    if len(axes) == 2:
        return matrix_norm(A, ord, axes, keepdim, dtype=dtype)
    floor = _EPSILON if type(ord) is int and ord > 0 and dim is not None else 0.0
    return _lp_norm(A, real("norm", "ord", ord), axes, keepdim, dtype, floor)
