"""Arithmetic, comparisons, products and reductions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msops import ops
from msops.dtype import bool_, float32, int32, promote
from msops.errors import complaint
from msops.numpy.creating import OF_PYTHON, asarray, dtype_of, full
from msops.ops.tensor import Tensor

if TYPE_CHECKING:
    from msops.ops.tensor import Ints

__all__ = [
    "abs", "absolute", "add", "amax", "amin", "arccos", "arcsin", "arctan", "arctan2", "argmax", "argmin", "ceil",
    "clip", "cos", "cosh", "cumsum", "divide", "equal", "exp", "expm1", "floor", "floor_divide", "greater",
    "greater_equal", "isfinite", "isinf", "isnan", "less", "less_equal", "log", "log1p", "log2", "log10", "logical_and",
    "logical_not", "logical_or", "matmul", "max", "maximum", "mean", "min", "minimum", "mod", "multiply", "negative",
    "norm", "not_equal", "outer", "power", "remainder", "sign", "sin", "sinh", "sqrt", "square", "std", "subtract",
    "sum", "tan", "tanh", "true_divide", "var",
]  # fmt: skip


def operands(x: Any, y: Any) -> tuple[Any, Any]:
    """Two Tensors, or one and a Python number. That promotes as `asarray` of it would, but keeps its precision."""
    if type(y) in OF_PYTHON:
        return _beside(asarray(x), y), y
    return (x, _beside(asarray(y), x)) if type(x) in OF_PYTHON else (asarray(x), asarray(y))


def _beside(x: Tensor, number: float) -> Tensor:
    return asarray(x, promote(x.dtype, OF_PYTHON[type(number)]))


def _unary(operator: Callable[[Any], Tensor]) -> Callable[..., Tensor]:
    def function(x: Any, dtype: Any = None) -> Tensor:
        return asarray(operator(asarray(x)), dtype)

    return _named_after(operator, function)


def _binary(operator: Callable[[Any, Any], Tensor]) -> Callable[..., Tensor]:
    def function(x1: Any, x2: Any, dtype: Any = None) -> Tensor:
        return asarray(operator(*operands(x1, x2)), dtype)

    return _named_after(operator, function)


def _named_after(operator: Callable[..., Tensor], function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    function.__name__ = function.__qualname__ = operator.__name__
    function.__doc__ = f"`ops.{operator.__name__}` of anything that `asarray` takes, cast to `dtype` if that is given."
    return function


abs = absolute = _unary(ops.abs)
arccos, arcsin, arctan = _unary(ops.acos), _unary(ops.asin), _unary(ops.atan)
cos, sin, tan = _unary(ops.cos), _unary(ops.sin), _unary(ops.tan)
cosh, sinh, tanh = _unary(ops.cosh), _unary(ops.sinh), _unary(ops.tanh)
exp, expm1, sqrt, square = _unary(ops.exp), _unary(ops.expm1), _unary(ops.sqrt), _unary(ops.square)
log, log1p, log2, log10 = _unary(ops.log), _unary(ops.log1p), _unary(ops.log2), _unary(ops.log10)
ceil, floor, negative, sign = _unary(ops.ceil), _unary(ops.floor), _unary(ops.neg), _unary(ops.sign)
isfinite, isinf, isnan = _unary(ops.isfinite), _unary(ops.isinf), _unary(ops.isnan)
logical_not = _unary(ops.logical_not)

add, subtract, multiply, power = _binary(ops.add), _binary(ops.sub), _binary(ops.mul), _binary(ops.pow)
divide = true_divide = _binary(ops.div)
mod = remainder = _binary(ops.remainder)
arctan2, floor_divide = _binary(ops.atan2), _binary(ops.floor_divide)
equal, greater, less = _binary(ops.equal), _binary(ops.greater), _binary(ops.less)
not_equal, greater_equal, less_equal = _binary(ops.not_equal), _binary(ops.greater_equal), _binary(ops.less_equal)
logical_and, logical_or = _binary(ops.logical_and), _binary(ops.logical_or)
matmul = _binary(ops.matmul)


def _bound(operator: Callable[[Any, Any], Tensor], x1: Any, x2: Any, dtype: Any) -> Tensor:
    """As in MindSpore, a number or a 0-d Tensor does not change the dtype of a larger one."""
    x, y = (each if type(each) in OF_PYTHON else asarray(each) for each in (x1, x2))
    larger = [each.dtype for each in (x, y) if getattr(each, "ndim", 0)]
    return asarray(operator(*operands(x, y)), dtype or (larger[0] if len(larger) == 1 else None))


def maximum(x1: Any, x2: Any, dtype: Any = None) -> Tensor:
    """The greater of the two, or NaN if either is NaN."""
    return _bound(ops.maximum, x1, x2, dtype)


def minimum(x1: Any, x2: Any, dtype: Any = None) -> Tensor:
    """The lesser of the two, or NaN if either is NaN."""
    return _bound(ops.minimum, x1, x2, dtype)


def outer(a: Any, b: Any) -> Tensor:
    """The product of each element of `a` with each of `b`."""
    return ops.mul(asarray(a).reshape(-1, 1), asarray(b).ravel())


def clip(x: Any, xmin: Any, xmax: Any, dtype: Any = None) -> Tensor:
    """`minimum(maximum(x, xmin), xmax)`. One of the bounds may be None."""
    if xmin is None and xmax is None:
        raise ValueError("For 'clip', one of 'xmin' and 'xmax' must be given, but got None for both.")
    raised = asarray(x) if xmin is None else maximum(x, xmin, dtype)
    return raised if xmax is None else minimum(raised, xmax, dtype)


def sum(a: Any, axis: Ints | None = None, dtype: Any = None, keepdims: bool = False, initial: Any = None) -> Tensor:
    """The sum along some axes, by default all, plus `initial`.

    >>> msops.numpy.sum([[1, 2], [3, 4]], 0).tolist()
    [4, 6]
    """
    total = asarray(a).sum(axis, None if dtype is None else dtype_of(dtype), keepdims)
    return total if initial is None else asarray(total + initial, total.dtype)


def mean(a: Any, axis: Ints | None = None, keepdims: bool = False, dtype: Any = None) -> Tensor:
    """The mean along some axes, by default all. As in MindSpore, it has the dtype of `a` unless another is given."""
    x = asarray(a)
    return asarray(ops.mean(x if x.dtype.kind == "f" else x.double(), axis, keepdims), dtype or x.dtype)


def var(x: Any, axis: Ints | None = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The variance, as the sum of the squared deviations divided by their number less `ddof`."""
    return ops.var(_floating(x), axis, ddof, keepdims)


def std(x: Any, axis: Ints | None = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The square root of `var`."""
    return ops.std(_floating(x), axis, ddof, keepdims)


def _floating(a: Any) -> Tensor:
    x = asarray(a)
    return x if x.dtype.kind == "f" else x.astype(float32)


def _extreme(op: str, a: Any, axis: Ints | None, keepdims: bool, initial: Any, where: Any) -> Tensor:
    x = asarray(a)
    reduce, combine = (ops.amax, ops.maximum) if op == "amax" else (ops.amin, ops.minimum)
    if initial is None:
        if where is not True:
            raise ValueError(complaint(op, "initial", "given together with 'where'", None))
        return reduce(x, axis, keepdims)
    start = full((), initial, x.dtype)
    if not x.size:
        return full(x.sum(axis, None, keepdims).shape, start)
    return combine(reduce(x if where is True else ops.where(asarray(where, bool_), x, start), axis, keepdims), start)


def amax(a: Any, axis: Ints | None = None, keepdims: bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The greatest element along some axes, by default all: of `initial` and those `where` a mask holds."""
    return _extreme("amax", a, axis, keepdims, initial, where)


def amin(a: Any, axis: Ints | None = None, keepdims: bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The least element along some axes, by default all: of `initial` and those `where` a mask holds."""
    return _extreme("amin", a, axis, keepdims, initial, where)


max, min = amax, amin


def argmax(a: Any, axis: int | None = None) -> Tensor:
    """The position of the first greatest element, along an axis or in the flattened Tensor."""
    return asarray(a).argmax(axis)


def argmin(a: Any, axis: int | None = None) -> Tensor:
    """The position of the first least element, along an axis or in the flattened Tensor."""
    return asarray(a).argmin(axis)


def cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
    """The running sum along an axis, or along the flattened Tensor. Bool and short integers count as int32."""
    x = asarray(a, dtype)
    x = x.astype(int32) if dtype is None and x.dtype.kind != "f" and x.itemsize < 4 else x
    return ops.cumsum(x.ravel(), 0) if axis is None else ops.cumsum(x, axis)


def norm(x: Any, ord: float | str | None = None, axis: Ints | None = None, keepdims: bool = False) -> Tensor:
    """A vector norm along one axis, or a matrix norm along two. See `ops.norm`."""
    return ops.norm(_floating(x), ord, axis, keepdims)
