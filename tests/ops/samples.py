"""Sample inputs. Each function takes a first input `x` of any shape and yields valid argument tuples around it.

The first tuple should have the largest result, since tests of very large inputs run only that one.
"""

import numpy as np

from .arrays import ALL_DTYPES, random_array, random_index, replaced


def dims(rng, x):
    """Yields (dim, length), last axis first, with a random sign. At high ranks most axes of length 1 are left out."""
    shape = x.shape or (1,)
    for axis in reversed(range(len(shape))):
        if len(shape) < 7 or axis == 0 or shape[axis] != 1:
            yield axis - len(shape) * int(rng.integers(2)), shape[axis]


def gather_d(rng, x):
    for dim, length in dims(rng, x):
        yield x, dim, random_index(rng, x.shape, length)
        if x.ndim and length:
            smaller = [int(rng.integers(min(n, 1), n + 1)) for n in x.shape]
            yield x, dim, random_index(rng, replaced(smaller, dim, int(rng.integers(1, length + 4))), length)


def kth_value(rng, x):
    for dim, length in dims(rng, x):
        if length:
            yield x, int(rng.integers(1, length + 1)), dim, bool(rng.integers(2))
            yield x, int(rng.choice([1, length])), dim, bool(rng.integers(2))


def index_fill(rng, x):
    for dim, length in dims(rng, x):
        yield x, dim, random_index(rng, min(length, 2), length), 7
        yield x, dim, random_index(rng, length, length), random_array(rng, (), x.dtype)


def bitwise_or(rng, x):
    yield x, random_array(rng, x.shape, x.dtype)
    yield x, random_array(rng, x.shape[-1:], x.dtype)
    yield random_array(rng, [n if rng.integers(2) else 1 for n in x.shape], x.dtype), x
    yield x, random_array(rng, (), x.dtype).item()


def unary(rng, x):
    yield (x,)


def castable(x, dtype):
    """`x`, with 1 in place of the floats whose conversion to an integer `dtype` is undefined."""
    if x.dtype.kind != "f" or np.dtype(dtype).kind not in "iu":
        return x
    with np.errstate(invalid="ignore"):
        whole = np.trunc(x.astype(np.float64))
    return np.where((whole >= float(np.iinfo(dtype).min)) & (whole < float(np.iinfo(dtype).max + 1)), x, 1)


def cast(rng, x):
    # Each pair of dtypes compiles a kernel, so take two targets per source. Every dtype is a target twice.
    for step in (5, 1):
        target = np.dtype(ALL_DTYPES[(ALL_DTYPES.index(x.dtype.name) + step) % len(ALL_DTYPES)])
        yield castable(x, target), target
    yield x, np.dtype(x.dtype.name)
