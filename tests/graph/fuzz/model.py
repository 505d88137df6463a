"""The operators in NumPy, with msops's dtypes. Each gives an array to match exactly, or a `Near`."""

import numpy as np

from ...ops import references, rounding, window_references
from ...ops.math_references import promoted
from ...ops.rounding import Near, widened, within_ulps

FUNCTION_ULPS = 4

gather = references.gather_d_numpy
kth_value = references.kth_value_numpy
index_fill = references.index_fill_numpy
softmax = rounding.softmax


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
        result = np.asarray(getattr(np, name)(x.astype(np.int64), axis, keepdims=keepdims))
        return result.astype(x.dtype) if name == "prod" and isinstance(axis, tuple) else result  # as in MindSpore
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


def anything(x):
    """Only the type is known, so only the modes are compared."""
    return Near(np.zeros(x.shape), x.dtype, np.inf)


def _finite_sizes(x):
    return np.where(np.isfinite(x), abs(x), 0)


def sums(function, *operands, is_local=True):
    """For a function that adds up products of its operands' elements.

    Unless it `is_local`, as Winograd's algorithm is not, each element may have the error of the largest.
    """
    dtype = operands[0].dtype
    if dtype.kind != "f":
        return np.asarray(function(*operands)).astype(dtype)
    wide, working = _converted(operands, np.float64), np.finfo(np.promote_types(dtype, np.float32))
    exact, size = np.asarray(function(*wide)), np.asarray(function(*map(_finite_sizes, wide)))
    if not is_local:
        largest = np.prod([abs(x).max(initial=0) for x in wide[:2]])
        size = np.where(np.isfinite(exact).all() and largest < working.max / 1e6, size.max(initial=0) + largest, np.inf)
    error = max(2 * rounding.SUM_ROUNDINGS * float(working.eps), 2 * float(np.finfo(dtype).eps))
    limit = min(float(np.finfo(dtype).max), float(working.max) / 2048)  # a mean adds up before it divides
    slack = np.where(size < limit, size * error + float(working.tiny), np.inf)
    return within_ulps(exact, dtype, extra=slack)


def conv(x, weight, bias, *window):
    """`bias` is a list of one, or none."""

    def biased(x, weight, *bias):
        return window_references.conv(x, weight, *window) + sum(b[:, None, None] for b in bias)

    return sums(biased, x, weight, *bias, is_local=False)


def conv_transposed(x, weight, *window):
    return sums(lambda x, w: window_references.conv_transposed(x, w, *window), x, weight, is_local=False)


def pooled(name, x, taps, stride, pads):
    if not x.size:
        return x
    padded = np.pad(x, [(0, 0), (0, 0), pads[:1] * 2, pads[1:] * 2], constant_values=-np.inf if name == "max" else 0)

    def combine(x):
        windows = np.lib.stride_tricks.sliding_window_view(x, taps, (2, 3))[:, :, :: stride[0], :: stride[1]]
        return getattr(windows, name)((4, 5))

    return _either_zero(combine(padded)) if name == "max" else sums(combine, padded)


def normalised(x, axes, epsilon, gamma=1.0, beta=0.0):
    wide, gamma, beta = _converted((x, gamma, beta), np.float64)
    if not x.size:
        return x.copy()
    largest = abs(wide).max(axes, keepdims=True)
    spread = np.sqrt(wide.var(axes, keepdims=True) + epsilon)
    exact = (wide - wide.mean(axes, keepdims=True)) / spread * gamma + beta
    size = largest / spread * abs(gamma) + abs(beta)
    error = max(
        4 * rounding.SUM_ROUNDINGS * float(np.finfo(np.promote_types(x.dtype, "f4")).eps), 4 * np.finfo(x.dtype).eps
    )
    is_tame = (np.maximum(largest, size) < np.finfo(x.dtype).max ** 0.4) & np.isfinite(exact)
    return within_ulps(exact, x.dtype, extra=np.where(is_tame, size * error, np.inf))


def running_sum(x, axis):
    """The terms are added in order, so the error grows with their number."""
    result = sums(lambda x: np.cumsum(x, axis), x)
    return Near(result.exact, x.dtype, result.slack * (1 + x.shape[axis] / 64)) if x.dtype.kind == "f" else result


def ordered(x, axis, descending, count=None):
    """A stable sort's first values and indices. NaN is largest."""
    order = np.argsort(np.flip(x, axis) if descending else x, axis, kind="stable")
    order = x.shape[axis] - 1 - np.flip(order, axis) if descending else order
    order = order.take(range(x.shape[axis] if count is None else count), axis)
    return _either_zero(np.take_along_axis(x, order, axis)), order.astype(np.int32)


def scattered(x, key, updates, adds):
    """`key` indexes `x` with arrays. Where it repeats a place, the last update stays, or they add up."""
    if not adds:
        return updated(x, tuple(np.ascontiguousarray(part) for part in np.broadcast_arrays(*key)), updates.copy())

    def add(x, updates):
        np.add.at(result := x.copy(), key, updates)
        return result

    result = sums(add, x, updates)
    repeats = add(np.ones(x.shape), 1)
    if x.dtype.kind != "f":
        return result
    return Near(result.exact, x.dtype, result.slack * repeats)


def along(index, axis):
    key = [*np.indices(index.shape, sparse=True)]
    key[axis] = index
    return tuple(key)
