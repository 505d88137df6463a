"""The operators in NumPy, with msops's dtypes. Each gives an array to match exactly, or a `Near`."""

import numpy as np

from ...ops import references, rounding
from ...ops.rounding import Near, widened, within_ulps

FUNCTION_ULPS = 4
_RANK_OF_KIND = {"b": 0, "i": 1, "u": 1, "f": 2}
_SCALAR_DTYPES = {bool: np.dtype("bool"), int: np.dtype("int64"), float: np.dtype("float32")}

gather = references.gather_d_numpy
kth_value = references.kth_value_numpy
index_fill = references.index_fill_numpy
softmax = rounding.softmax


def promoted(*operands):
    """The highest kind wins; within it, tensors decide the width and scalars do not."""
    tensors = [x.dtype for x in operands if isinstance(x, np.ndarray)]
    scalars = [_SCALAR_DTYPES[type(x)] for x in operands if not isinstance(x, np.ndarray)]
    top = max(_RANK_OF_KIND[dtype.kind] for dtype in tensors + scalars)
    tensors, scalars = ([dtype for dtype in group if _RANK_OF_KIND[dtype.kind] == top] for group in (tensors, scalars))
    return np.result_type(*(tensors or scalars))


def _converted(operands, dtype):
    return [np.asarray(x).astype(dtype) for x in operands]


def _floating(dtype):
    return dtype if dtype.kind == "f" else np.dtype("float32")


def _either_zero(result):
    """Which of 0.0 and -0.0 is the greater is not specified."""
    return within_ulps(widened(result), result.dtype, 0) if result.dtype.kind == "f" else result


def apply(name, *operands):
    return np.asarray(getattr(np, name)(*_converted(operands, promoted(*operands))))


def divide(x, y):
    return np.asarray(np.divide(*_converted((x, y), _floating(promoted(x, y)))))


def extreme(name, x, y):
    return _either_zero(apply(name, x, y))


def compare(name, x, y):
    if type(y) is int and x.dtype.kind != "f":
        return apply(name, x.astype(np.float64), y)  # a small integer keeps its true value
    return apply(name, x, y)


def where(condition, x, y):
    return np.where(condition, *_converted((x, y), promoted(x, y)))


def function(name, x):
    dtype = _floating(x.dtype)
    return within_ulps(np.asarray(getattr(np, name)(widened(x.astype(dtype)))), dtype, FUNCTION_ULPS)


def cast(x, dtype):
    dtype = np.dtype(dtype)
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return x.astype(dtype)
    whole, limits = np.trunc(widened(x)), np.iinfo(dtype)
    defined = (whole >= float(limits.min)) & (whole < float(limits.max + 1))
    return Near(np.where(defined, whole, 0), dtype, np.where(defined, 0, np.inf))


def reduce(name, x, axis, keepdims):
    if name in ("sum", "prod") and x.dtype.kind != "f":
        return np.asarray(getattr(np, name)(x.astype(np.int64), axis, keepdims=keepdims))
    if name in ("sum", "mean", "prod"):
        return {"sum": rounding.total, "mean": rounding.mean, "prod": rounding.product}[name](x, axis, keepdims)
    result = np.asarray(getattr(np, name)(x, axis, keepdims=keepdims))
    return result.astype(np.int32) if name == "argmin" else _either_zero(result)


def with_index(name, x, axis, keepdims):
    return reduce(name, x, axis, keepdims), np.asarray(getattr(np, f"arg{name}")(x, axis, keepdims=keepdims))


def updated(x, key, value):
    result = x.copy()
    result[key] = value
    return result


def repeat(count, name, x, y):
    for _ in range(count):
        x = apply(name, x, y)
    return x
