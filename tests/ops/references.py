"""Two references per operator: plain loops that follow the definition, and NumPy for large inputs.

They take the Primitive's arguments, with arrays for tensors, and assume that these are valid.
"""

import itertools
import math

import mpmath
import numpy as np

from .arrays import replaced


def positions(shape):
    """Every index into `shape`, in row-major order."""
    return itertools.product(*map(range, shape))


def gather_d_loop(x, dim, index):
    x, picks = np.atleast_1d(x, index)
    out = np.empty(picks.shape, x.dtype)
    for at in positions(picks.shape):
        out[at] = x[replaced(at, dim, int(picks[at]))]
    return out.reshape(index.shape)


def gather_d_numpy(x, dim, index):
    x, picks = np.atleast_1d(x, index)
    # take_along_axis would broadcast a smaller index, so cut x down to it first.
    leading = replaced([slice(n) for n in picks.shape], dim, slice(None))
    return np.take_along_axis(x[leading], picks, dim).reshape(index.shape)


def _reduced_shape(shape, dim, keepdim):
    if not shape:
        return ()
    dim %= len(shape)
    return shape[:dim] + ((1,) if keepdim else ()) + shape[dim + 1 :]


def kth_value_loop(x, k, dim=-1, keepdim=False):
    rows = np.moveaxis(np.atleast_1d(x), dim, -1)
    values, indices = np.empty(rows.shape[:-1], x.dtype), np.empty(rows.shape[:-1], np.int64)
    for at in positions(values.shape):
        keys = [(1, 0, i) if math.isnan(value) else (0, value, i) for i, value in enumerate(rows[at].tolist())]
        index = sorted(keys)[k - 1][-1]
        values[at], indices[at] = rows[at][index], index
    shape = _reduced_shape(x.shape, dim, keepdim)
    return values.reshape(shape), indices.reshape(shape)


def kth_value_numpy(x, k, dim=-1, keepdim=False, order=None):
    """`order` is the stable argsort along `dim`, for callers that try many `k` on the same data."""
    rows = np.atleast_1d(x)
    if order is None:
        order = np.argsort(rows, dim, kind="stable")
    indices = np.take(order, [k - 1], dim).astype(np.int64)
    shape = _reduced_shape(x.shape, dim, keepdim)
    return np.take_along_axis(rows, indices, dim).reshape(shape), indices.reshape(shape)


def _fill_value(value, dtype):
    value = value.item() if isinstance(value, (np.ndarray, np.generic)) else value
    if dtype.kind in "iu":
        return int(value)
    return np.float32(value) if dtype.name == "float16" else value


def index_fill_loop(x, dim, index, value):
    out = np.atleast_1d(x).copy()
    chosen = {i % out.shape[dim] for i in np.ravel(index).tolist()}
    for at in positions(out.shape):
        if at[dim] in chosen:
            out[at] = _fill_value(value, x.dtype)
    return out.reshape(x.shape)


def index_fill_numpy(x, dim, index, value):
    out = np.atleast_1d(x).copy()
    np.moveaxis(out, dim, 0)[np.ravel(index).astype(np.int64)] = _fill_value(value, x.dtype)
    return out.reshape(x.shape)


def wrapped(value, dtype):
    """The Python integer that `value` becomes in the two's complement `dtype`."""
    low = np.iinfo(dtype).min
    return (value - low) % 2 ** (8 * dtype.itemsize) + low


def _bitwise_operands(x, y):
    dtype = np.result_type(*[arg.dtype for arg in (x, y) if isinstance(arg, np.ndarray)])
    if dtype.kind == "b" and int in (type(x), type(y)):
        dtype = np.dtype(np.int64)

    def convert(arg):
        if isinstance(arg, np.ndarray) or dtype.kind == "b":
            return np.asarray(arg, dtype)
        return np.array(wrapped(int(arg), dtype), dtype)

    return convert(x), convert(y)


def bitwise_or_loop(x, y):
    x, y = _bitwise_operands(x, y)
    rank = max(x.ndim, y.ndim)
    x, y = (arg.reshape((1,) * (rank - arg.ndim) + arg.shape) for arg in (x, y))
    out = np.empty([m if n == 1 else n for n, m in zip(x.shape, y.shape, strict=True)], x.dtype)
    for at in positions(out.shape):
        left, right = (arg[tuple(i % n for i, n in zip(at, arg.shape, strict=True))].item() for arg in (x, y))
        out[at] = left | right
    return out


def bitwise_or_numpy(x, y):
    return np.asarray(np.bitwise_or(*_bitwise_operands(x, y)))


def _cosh_dtype(x):
    return x.dtype.name if x.dtype.kind == "f" else "float32"


def cosh_loop(x):
    out = np.empty(x.shape, np.float64)
    with mpmath.workprec(100):
        for at in positions(x.shape):
            value = x[at].item()
            out[at] = math.inf if abs(value) > 1000 else float(mpmath.cosh(value))
    with np.errstate(over="ignore"):
        return out.astype(_cosh_dtype(x))


def cosh_unrounded(x):
    """cosh in a wider type than the result's. For float64 that needs a platform whose long double is wider."""
    with np.errstate(all="ignore"):
        return np.asarray(np.cosh(x.astype(np.longdouble if _cosh_dtype(x) == "float64" else np.float64)))


def cosh_numpy(x):
    with np.errstate(all="ignore"):
        return cosh_unrounded(x).astype(_cosh_dtype(x))


def cast_loop(x, dtype):
    dtype = np.dtype(dtype)
    out = np.empty(x.shape, dtype)
    with np.errstate(all="ignore"):
        for at in positions(x.shape):
            # Floats are assigned as arrays: an int64 that passed through a Python float would round twice.
            out[at] = wrapped(int(x[at]), dtype) if dtype.kind in "iu" else x[(*at, ...)].astype(dtype)
    return out


def cast_numpy(x, dtype):
    with np.errstate(all="ignore"):
        return x.astype(dtype)
