"""Records of the elementwise operators that have more than two operands."""

import functools

import numpy as np

from msops import Tensor, ops
from msops.ops import operations as P

from .. import math_references as refs
from ..arrays import ALL_DTYPES, random_array
from ..math_references import in_own_dtype, reference
from .base import Bad, Record, configured, function_only, matrix, method
from .formulas import POSITIVE, spelled

_NO_BROADCAST = Bad("no_broadcast", {"y": np.zeros((3, 17), "float32")}, ValueError, (17,))
_THREE = {"x": matrix("float32"), "y": matrix("float32")[::-1] + 1, "z": matrix("float32") % 5 + 3}


def _record(primitive, spellings, expected, samples, example=_THREE, bad_inputs=(_NO_BROADCAST,), **kwargs):
    return Record(
        primitive=primitive,
        spellings=spellings,
        dtypes=ALL_DTYPES,
        numpy_reference=expected,
        samples=samples,
        example=example,
        bad_inputs=bad_inputs,
        max_ulp=0,
        thorough=False,
        **kwargs,
    )


def _others(rng, x):
    """One array of the shape of `x`, and one that broadcasts to it."""
    return random_array(rng, x.shape, x.dtype), random_array(rng, x.shape[-1:], x.dtype)


def _last_may_be_scalar(rng, x):
    whole, row = _others(rng, x)
    yield x, whole, row
    yield x, row, 1.25 if x.dtype.kind == "f" else 1


def _with_value(rng, x):
    yield x, *_others(rng, x), 1.5 if x.dtype.kind == "f" else True


def _bounds(rng, x):
    whole, row = _others(rng, x)
    yield x, whole, row
    yield x, None, whole
    yield x, row, None
    if x.dtype.kind != "b":
        yield x, 0, 1


def _bounded(convert):
    def expected(x, low, high):
        x = x if low is None else convert(refs.maximum)(x, low)
        return x if high is None else convert(refs.minimum)(x, high)

    return expected


def _terms(rng, x):
    for count in (2, 0, 1):
        yield x, *[random_array(rng, x.shape, x.dtype) for _ in range(count)]


def _masks(rng, x):
    yield x, random_array(rng, x.shape, "bool"), random_array(rng, (), x.dtype)
    yield x, random_array(rng, x.shape[-1:], "bool"), 2.0


def _near(rng, x):
    yield x, _others(rng, x)[0], 0.5, 1.0, False
    yield x, x.copy(), 0.0, 0.0, True


@np.errstate(all="ignore")
def _isclose(x, y, rtol, atol, equal_nan):
    wide = "float32" if x.dtype.name in ("float16", "float32") else "float64"
    return np.asarray(np.isclose(x.astype(wide), y.astype(wide), rtol, atol, equal_nan))


def _lerp(x, end, weight):
    return in_own_dtype(lambda x, end, weight: x + weight * (end - x), floating=True)(x, end, weight)


_NO_BOUNDS = Bad("no_bounds", {"y": None, "z": None}, ValueError)

RECORDS = (
    _record(P.Lerp, spelled("lerp"), _lerp, _last_may_be_scalar),
    _record(
        P.Addcmul,
        spelled("addcmul"),
        in_own_dtype(lambda x, y, z, value: x + y * z * value),
        _with_value,
        {**_THREE, "value": 2.0},
    ),
    _record(
        P.Addcdiv,
        spelled("addcdiv"),
        in_own_dtype(lambda x, y, z, value: x + y * value / z, floating=True),
        _with_value,
        {**_THREE, "value": 2.0},
        domain=POSITIVE,
    ),
    _record(
        function_only(ops.clamp),
        spelled("clamp clip"),
        _bounded(reference),
        _bounds,
        _THREE,
        (_NO_BROADCAST, _NO_BOUNDS),
    ),
    _record(function_only(ops.clip_by_value), {}, _bounded(in_own_dtype), _bounds, _THREE, (_NO_BROADCAST, _NO_BOUNDS)),
    _record(
        configured(P.AddN, lambda cls, *terms: cls()(terms)),
        {"ops.addn": lambda *terms: ops.addn(list(terms))},
        lambda *terms: functools.reduce(reference(np.add), terms),
        _terms,
        bad_inputs=(
            Bad("y_row", {"y": np.zeros(4, "float32")}, ValueError, ("(4,)",)),
            Bad("y_integers", {"y": matrix("int32")}, TypeError, ("int32",)),
            Bad("y_scalar", {"y": 1.0}, TypeError),
        ),
    ),
    _record(
        P.MaskedFill,
        {"function": ops.masked_fill, "method": method("masked_fill")},
        lambda x, mask, value: np.where(mask, np.asarray(value).astype(x.dtype), x),
        _masks,
        {"x": matrix("float32"), "mask": matrix("int32") % 3 == 0, "value": -np.inf},
        (
            Bad("mask_integers", {"mask": matrix("int32")}, TypeError, ("int32",)),
            Bad("mask_no_broadcast", {"mask": np.zeros(17, bool)}, ValueError, (17,)),
            Bad("value_vector", {"value": np.zeros(4, "float32")}, ValueError),
            Bad("value_too_wide", {"x": matrix("int8"), "value": 300}, OverflowError, (300,)),
        ),
    ),
    _record(
        configured(P.IsClose, lambda cls, x, y, *settings: cls(*settings)(x, y)),
        spelled("isclose"),
        _isclose,
        _near,
        {"x": _THREE["x"], "y": _THREE["y"], "rtol": 0.25, "atol": 1.0, "equal_nan": False},
        (_NO_BROADCAST, Bad("rtol_negative", {"rtol": -1.0}, ValueError), Bad("flag", {"equal_nan": 1}, TypeError)),
        domain=None,
    ),
    _record(
        configured(P.ScalarCast, lambda cls, x, dtype: Tensor([cls()(x, dtype)])),
        {"ops.scalar_cast": lambda x, dtype: Tensor([ops.scalar_cast(x, dtype)])},
        lambda x, dtype: x.reshape(1).astype(dtype),
        lambda rng, x: [(np.ones((), x.dtype), np.dtype(dtype)) for dtype in ("bool", "int64", "float32")],
        {"x": np.array([2.5], "float32"), "dtype": np.dtype("int64")},
        (Bad("x_matrix", {"x": matrix("float32")}, TypeError), Bad("dtype_number", {"dtype": 1.5}, TypeError)),
        domain=None,
    ),
)
