"""Records of the reductions and of softmax.

The samples are chosen so that the order of a sum or product cannot matter. `test_reductions.py` and `test_softmax.py`
bound the rounding on other data.
"""

import functools
import math
from fractions import Fraction

import numpy as np
from numpy.exceptions import AxisError

import msops as ms
from msops import ops
from msops.ops import operations as P

from .. import rounding
from ..arrays import ALL_DTYPES, FLOATS, INTEGERS
from ..references import positions, wrapped
from ..samples import dims
from .base import Bad, Record, configured, matrix, method

BAD_AXES = (
    Bad("axis_past_end", {"axis": 2}, AxisError, (2,)),
    Bad("axis_before_start", {"axis": -3}, AxisError, (-3,)),
    Bad("axis_float", {"axis": 1.0}, TypeError),
    Bad("x_none", {"x": None}, TypeError),
)
_EMPTY_AXIS = Bad("x_axis_empty", {"x": np.zeros((3, 0), np.float32)}, ValueError)

# Samples


def small_integers(x):
    if x.dtype.kind != "f":
        return x
    return np.array(np.where(abs(x) < 16, x, 3).astype(np.int8), x.dtype)


def _small(x):
    return small_integers(x) if x.dtype.kind == "f" else np.array(x // 2 ** (8 * x.itemsize - 4), x.dtype)


def powers_of_two(x):
    if x.dtype.kind != "f":
        return x if x.dtype.kind == "b" else np.array(x | x.dtype.type(1))  # even factors would soon wrap to 0
    factors = np.array(np.where(np.signbit(x), -1, 1), x.dtype, order="C")
    factors.reshape(-1)[:3] *= np.array([2, 0.5, 2], x.dtype)[: x.size]
    return factors


def _one_zero(x):
    """Which of 0.0 and -0.0 is the greater is not specified."""
    return np.array(np.where(x == 0, 0, x), x.dtype)


def _rare(value):
    """Random booleans would give every long row the same answer."""

    def prepare(x):
        x = np.array(x, order="C")
        x.reshape(-1)[np.arange(x.size) % 41 > 1] = not value
        return x

    return prepare


def quarters(x):
    """Close values whose differences are exact, so that an error in ulps means something."""
    return np.array(small_integers(x) % 8 / 4, x.dtype)


def axis_sets(prepare, allow_empty):
    def samples(rng, x):
        x = prepare(x)
        axes = [axis for axis, length in dims(rng, x) if x.ndim and (length or allow_empty)]
        for axis in [*axes, *([tuple(axes[::2])] if len(axes) > 2 else [])]:
            yield x, axis, bool(rng.integers(2))
        if x.size or allow_empty:
            yield x, (), bool(rng.integers(2))

    return samples


def single_axes(prepare):
    return lambda rng, x: ((prepare(x), axis) for axis, length in dims(rng, x) if length)


# References


def axes_of(x, axis):
    return tuple(range(x.ndim)) if axis == () else tuple(int(n) % x.ndim for n in np.ravel(axis))


def as_matrix(rows):
    """Some of NumPy's functions refuse its highest ranks."""
    return rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1])


def along(x, indices, axis):
    rows, picks = np.moveaxis(x, axis, -1), np.moveaxis(indices, axis, -1)
    return np.moveaxis(np.take_along_axis(as_matrix(rows), as_matrix(picks), 1).reshape(picks.shape), -1, axis)


def _loop(combine, dtype=None):
    """The reference that gives `combine` each group of elements as a list of Python numbers."""

    def reference(x, axis, keepdims):
        axes = axes_of(x, axis)
        shape = [1 if n in axes else length for n, length in enumerate(x.shape)]
        groups = {at: [] for at in positions(shape)}
        for at in positions(x.shape):
            groups[tuple(0 if n in axes else i for n, i in enumerate(at))].append(x[at].item())
        out = np.empty(shape, dtype or x.dtype.name)
        with np.errstate(over="ignore"):
            for at, group in groups.items():
                out[at] = wrapped(int(combine(group)), out.dtype) if out.dtype.kind in "iu" else combine(group)
        return out if keepdims else out.squeeze(axes)

    return reference


def _numpy(function, dtype=None, wide=False):
    @np.errstate(over="ignore")
    def reference(x, axis, keepdims):
        working = x.astype(np.float64) if wide and x.dtype.kind == "f" else x
        return np.asarray(function(working, axes_of(x, axis), keepdims=keepdims)).astype(dtype or x.dtype.name)

    return reference


def _first_extreme(pick, values):
    """The position of the first NaN, or else of the first of the extreme values."""
    return next((n for n, value in enumerate(values) if value != value), values.index(pick(values)))


def _extreme(pick):
    return _loop(lambda values: values[_first_extreme(pick, values)])


def _softmax_loop(x, axis, log):
    rows = np.moveaxis(np.atleast_1d(x), axis, -1)
    out = np.empty(rows.shape, x.dtype.name)
    for at in positions(rows.shape[:-1]):
        powers = [np.exp(np.longdouble(value)) for value in rows[at]]
        total = sum(powers)
        out[at] = [np.log(power / total) if log else power / total for power in powers]
    return np.moveaxis(out, -1, axis).reshape(x.shape)


def _softmax_numpy(x, axis, log):
    return rounding.softmax(np.atleast_1d(x).astype(x.dtype.name), axis, log).rounded.reshape(x.shape)


# Records


def _kept(y, x, axis, keepdims):
    return y.reshape([1 if n in axes_of(x, axis) else size for n, size in enumerate(x.shape)]) if keepdims else y


def _reduction(primitive, name, dtypes, prepare, loop, numpy, allow_empty=True, dtype="float32", max_ulp=0):
    spellings = {"function": getattr(ops, name), "method": method(name)}
    if dtype != "bool":
        plain = f"reduce_{name.removeprefix('a')}"
        spellings[f"ops.{plain}"] = lambda x, axis, keepdims: _kept(getattr(ops, plain)(x, axis), x, axis, keepdims)
    if name in ("amin", "amax"):
        spellings["ops.aminmax"] = lambda x, axis, keep: ops.aminmax(x, axis=axis, keepdims=keep)[name == "amax"]
    return Record(
        primitive=configured(primitive, lambda cls, x, axis, keepdims: cls(keepdims)(x, axis)),
        spellings=spellings,
        dtypes=dtypes,
        loop_reference=loop,
        numpy_reference=numpy,
        samples=axis_sets(prepare, allow_empty),
        example={"x": matrix(dtype), "axis": 1, "keepdims": False},
        bad_inputs=(
            *BAD_AXES,
            Bad("axis_twice", {"axis": (1, -1)}, ValueError),
            Bad("axes_past_end", {"axis": (0, 5)}, AxisError, (5,)),
            *([_EMPTY_AXIS] if name in ("amax", "amin") else []),
        ),
        max_ulp=max_ulp,
        thorough=name not in ("mean", "amin", "all"),
        domain=None if dtype == "bool" else (-2.0, 2.0),
        large_results=False,
    )


def _position(primitive, pick):
    name, loop = f"arg{pick.__name__}", _loop(functools.partial(_first_extreme, pick), "int32")
    return Record(
        primitive=configured(primitive, lambda cls, x, axis: cls(axis)(x)),
        spellings={
            f"ops.{name}": lambda x, axis: getattr(ops, name)(x, axis).astype(ms.int32),
            "method": lambda x, axis: getattr(x, name)(axis).astype(ms.int32),
        },
        dtypes=ALL_DTYPES,
        loop_reference=lambda x, axis: loop(np.atleast_1d(x), axis, False),
        numpy_reference=lambda x, axis: np.asarray(getattr(np, name)(np.atleast_1d(x), axis), np.int32),
        samples=single_axes(np.asarray),
        example={"x": matrix("float32"), "axis": 1},
        bad_inputs=(*BAD_AXES, _EMPTY_AXIS),
        thorough=False,
        large_results=False,
        domain=None,
    )


def _with_value(primitive, pick):
    name = pick.__name__

    def reference(x, axis, keepdims):
        indices = getattr(np, f"arg{name}")(np.atleast_1d(x), axis, keepdims=True)
        results = indices, along(np.atleast_1d(x), indices, axis)
        return tuple(y if keepdims and x.ndim else y.squeeze(axis) for y in results)

    return Record(
        primitive=configured(primitive, lambda cls, x, axis, keepdims: cls(axis, keepdims)(x)),
        spellings={
            f"ops.{name}": lambda *args: getattr(ops, name)(*args)[::-1],
            "method": lambda x, axis, keepdims: getattr(x, name)(axis, keepdims)[::-1],
            "keywords": lambda x, axis, keep: getattr(x, name)(axis=axis, keepdims=keep, return_indices=True)[::-1],
            "old_method": lambda x, axis, keepdims: getattr(x, f"arg{name}_with_value")(axis, keepdims)[::-1],
        },
        dtypes=ALL_DTYPES,
        numpy_reference=reference,
        samples=lambda rng, x: ((x, axis, bool(rng.integers(2))) for axis, length in dims(rng, x) if length),
        example={"x": matrix("float32"), "axis": 1, "keepdims": False},
        bad_inputs=(*BAD_AXES, _EMPTY_AXIS),
        thorough=pick is max,
        large_results=False,
    )


def _softmax(primitive, function, log):
    return Record(
        primitive=configured(primitive, lambda cls, x, axis: cls(axis)(x)),
        spellings={
            "function": function,
            "method": method("softmax"),
            "ops.softmin": lambda x, axis: ops.softmin(-x, axis),
        }
        if not log
        else {"function": function},
        dtypes=FLOATS,
        loop_reference=functools.partial(_softmax_loop, log=log),
        numpy_reference=functools.partial(_softmax_numpy, log=log),
        samples=single_axes(quarters),
        example={"x": quarters(matrix("float32")), "axis": 1},
        bad_inputs=BAD_AXES,
        max_ulp=64,  # the sum still rounds
        thorough=not log,
    )


_NUMBERS = INTEGERS + FLOATS
_MEAN = _loop(lambda values: Fraction(sum(values)) / len(values)), _numpy(np.mean, wide=True)

RECORDS = (
    _reduction(P.ReduceSum, "sum", ALL_DTYPES, small_integers, _loop(sum), _numpy(np.sum, wide=True)),
    _reduction(P.ReduceMean, "mean", _NUMBERS, _small, *_MEAN, allow_empty=False, max_ulp=1),
    _reduction(P.ReduceProd, "prod", ALL_DTYPES, powers_of_two, _loop(math.prod), _numpy(np.prod, wide=True)),
    _reduction(P.ReduceMax, "amax", ALL_DTYPES, _one_zero, _extreme(max), _numpy(np.max), allow_empty=False),
    _reduction(P.ReduceMin, "amin", ALL_DTYPES, _one_zero, _extreme(min), _numpy(np.min), allow_empty=False),
    _reduction(P.ReduceAny, "any", ALL_DTYPES, _rare(True), _loop(any, "bool"), _numpy(np.any, "bool"), dtype="bool"),
    _reduction(P.ReduceAll, "all", ALL_DTYPES, _rare(False), _loop(all, "bool"), _numpy(np.all, "bool"), dtype="bool"),
    _position(P.Argmax, max),
    _position(P.Argmin, min),
    _with_value(P.ArgMaxWithValue, max),
    _with_value(P.ArgMinWithValue, min),
    _softmax(P.Softmax, ops.softmax, log=False),
    _softmax(P.LogSoftmax, ops.log_softmax, log=True),
)
