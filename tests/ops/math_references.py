"""NumPy references for the elementwise operators, with our promotion in front of them."""

import math

import numpy as np

from .arrays import FLOATS

_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2}
_ROOT_OF_PI = np.sqrt(np.longdouble(math.pi) + math.sin(math.pi))  # the sine is what float64 loses of pi
_DEFAULTS = (np.dtype("bool"), np.dtype("int64"), np.dtype("float32"))


def promoted(*args):
    """Only the highest kind among the arguments counts. Its arrays decide, or else its default does."""
    ranks = [_RANKS[np.asarray(arg).dtype.kind] for arg in args]
    deciding = [
        arg for arg, rank in zip(args, ranks, strict=True) if rank == max(ranks) and isinstance(arg, np.ndarray)
    ]
    return np.result_type(*[arg.dtype for arg in deciding]) if deciding else _DEFAULTS[max(ranks)]


def reference(function, floating=False):
    """`function` of the promoted arguments. float16 computes in float32, and bool in uint8."""

    def compute(*args):
        dtype = promoted(*args)
        dtype = np.dtype("float32") if floating and dtype.kind != "f" else dtype
        working = {"float16": "float32", "bool": "uint8"}.get(dtype.name, dtype)
        with np.errstate(all="ignore"):
            result = np.asarray(function(*[np.asarray(arg).astype(dtype).astype(working) for arg in args]))
            return result if result.dtype.kind == "b" else result.astype(dtype)

    return compute


def in_own_dtype(function, floating=False):
    """`reference`, where the other arguments take the dtype of the first."""

    @np.errstate(all="ignore")
    def compute(x, *others):
        dtype = "float32" if floating and x.dtype.kind != "f" else x.dtype
        return reference(function)(*[np.asarray(arg).astype(dtype) for arg in (x, *others)])

    return compute


def truncating(function):
    """`reference`, where integers go through float64 and keep their dtype."""

    def compute(x):
        if x.dtype.kind == "f":
            return reference(function)(x)
        with np.errstate(invalid="ignore"):
            return reference(function)(x.astype("float64")).astype(x.dtype)

    return compute


def unrounded(function, *args):
    """`function` in a wider type than its arguments'. For float64 that needs a long double that is wider."""
    with np.errstate(all="ignore"):
        return function(*[arg.astype(np.longdouble if arg.itemsize == 8 else np.float64) for arg in args])


def rounded(function):
    return reference(lambda *args: unrounded(function, *args), floating=True)


def whole(function):
    return lambda x: function(x) if x.dtype.name in FLOATS else x


def real_div(x, y):
    return x / y if x.dtype.kind == "f" else floor_div(x - np.where(y == 0, 0, np.fmod(x, y)), y)


def floor_div(x, y):
    """An integer over zero saturates."""
    if x.dtype.kind == "f":
        return x // y
    least, most = np.array([np.iinfo(x.dtype).min, np.iinfo(x.dtype).max], x.dtype)
    return np.where(y == 0, np.where(x > 0, most, np.where(x < 0, least, x)), x // y)


def shift(function):
    return lambda x, count: function(x, count & x.dtype.type(8 * x.itemsize - 1))


def power(x, y):
    if x.dtype.kind == "f":
        # Given one exponent of 0.5, NumPy would take the square root, which differs at -0.0 and -inf.
        return unrounded(np.power, *[np.array(arg) for arg in np.broadcast_arrays(x, y)])
    zero, one = np.zeros_like(y), np.ones_like(y)  # NumPy 1 would promote a 0-d array with a Python integer
    return np.where(y >= 0, x ** np.maximum(y, zero), np.where(np.abs(x) == 1, x ** (y & one), zero))


def maximum(x, y):
    """NumPy's choice between 0.0 and -0.0 depends on the CPU."""
    return np.where(x == y, y, np.maximum(x, y))


def minimum(x, y):
    return np.where(x == y, y, np.minimum(x, y))


def clamp(x, low, high):
    return minimum(maximum(x, low), high)


def select(condition, x, y):
    dtype = promoted(x, y)
    return np.where(condition, np.asarray(x).astype(dtype), np.asarray(y).astype(dtype))


def select_loop(condition, x, y):
    shape = (condition & np.equal(x, y)).shape  # `np.broadcast` stops at 32 axes
    places = zip(*[np.broadcast_to(arg, shape).reshape(-1) for arg in (condition, x, y)], strict=True)
    return np.array([a if chosen else b for chosen, a, b in places], promoted(x, y)).reshape(shape)


def rsqrt(x):
    return 1 / np.sqrt(x)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def erf(x):
    """NumPy has none. All terms of this series have one sign, so it keeps the precision of a long double."""
    x = np.clip(x, -7, 7)
    wide = x.astype(np.longdouble)
    term = total = wide
    for n in range(1, 150):
        term = term * (2 * wide * wide) / (2 * n + 1)
        total = total + term
    return (2 / _ROOT_OF_PI * np.exp(-wide * wide) * total).astype(x.dtype)


def erfc(x):
    """Where 1 - erf would cancel, Laplace's continued fraction. The high half of `size` has an exact square."""
    size = np.clip(abs(x), 1.5, 30).astype(np.longdouble)
    fraction, high = size, size.astype(np.float32).astype(np.longdouble)
    for n in range(150, 0, -1):
        fraction = size + n / 2 / fraction
    tail = np.exp(-high * high) * np.exp((high - size) * (high + size)) / fraction / _ROOT_OF_PI
    return np.where(x > 1.5, tail, 1 - erf(x.astype(np.longdouble))).astype(x.dtype)


def erfinv(x):
    """Halley's method, from Winitzki's estimate."""
    size = abs(x).astype(np.longdouble)
    w = -np.log1p(-size * size)
    y = np.where(size < 0.01, size * _ROOT_OF_PI / 2, np.sqrt(np.sqrt((4.33 - w / 2) ** 2 + w / 0.147) - 4.33 + w / 2))
    for _ in range(3):
        step = np.where(size < 0.9, erf(y) - size, (1 - size) - erfc(y)) * np.exp(y * y) * _ROOT_OF_PI / 2
        y = y - step / (1 + y * step)
    return np.copysign(np.where(size == 1, np.inf, y), x).astype(x.dtype)


def softplus(x):
    return np.logaddexp(x, 0)


def logsigmoid(x):
    return -softplus(-x)


def gelu(x):
    return x * erfc(-x / np.sqrt(x.dtype.type(2))) / 2


def gelu_tanh(x):
    return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


def fast_gelu(x):
    return x * sigmoid(1.702 * x)


def silu(x):
    return x * sigmoid(x)


def mish(x):
    return x * np.tanh(softplus(x))


def elu(x, alpha=1):
    return np.where(x > 0, x, alpha * np.expm1(x))


def selu(x):
    return 1.0507009873554805 * elu(x, 1.6732632423543772)
