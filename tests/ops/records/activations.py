"""Records of the activations. `test_accuracy.py` measures the smooth ones, and `test_slopes.py` has the kinks."""

import numpy as np

from msops import ops
from msops.ops import operations as P

from .. import math_references as refs
from ..arrays import ALL_DTYPES, FLOATS, INTEGERS, random_array
from ..math_references import in_own_dtype, reference, rounded, truncating
from .base import Bad, Record, configured, function_only, matrix
from .formulas import BAD_UNARY, small_samples, spelled, unary

_WIDE = (-7, 7)  # past every kink


def _outside_the_tail(rng, x):
    """Far below 0, the error of a gated activation is small next to `x`, and not next to the result."""
    yield (np.where(x < -1, -x if x.dtype.kind == "f" else ~x, x),)


def _away_from_zero(rng, x):
    """Near 0, `x - tanh(x)` cancels."""
    yield (np.where((x > -2) & (x < 2), x.dtype.type(3), x),)


def _gated(primitive, function, names, **kwargs):
    return unary(primitive, rounded(function), names, max_ulp=8, domain=_WIDE, samples=_outside_the_tail, **kwargs)


def _with_settings(primitive, expected, names, *settings, bad=(), **kwargs):
    """Each of `settings` is a tuple of the numbers that follow the input."""
    if isinstance(primitive, type):
        primitive = configured(primitive, lambda cls, x, *numbers: cls(*numbers)(x))
    return Record(
        primitive=primitive,
        spellings=spelled(names),
        dtypes=ALL_DTYPES,
        numpy_reference=expected,
        samples=lambda rng, x: ((x, *numbers) for numbers in settings),
        example={"x": matrix("float32") - 5, **dict(zip(("first", "second", "third"), settings[0], strict=False))},
        bad_inputs=(*BAD_UNARY, Bad("setting_string", {"first": "1"}, TypeError), *bad),
        thorough=False,
        **{"max_ulp": 0, "domain": _WIDE, **kwargs},
    )


def _celu(x, alpha):
    return refs.unrounded(lambda x, ratio: np.where(x > 0, x, alpha * np.expm1(ratio)), x, x / alpha)


def _softplus(x, beta, threshold):
    return np.where(x * beta > threshold, x, refs.unrounded(refs.softplus, x * beta) / beta)


def _hardswish(x):
    return np.where(x <= -3, 0, np.where(x >= 3, x, x * (x + 3) / 6))


def _softshrink(x, lambd):
    return np.where(abs(x) <= lambd, 0, np.where(x > 0, x - lambd, x + lambd))


def _nan_to_num(x, nan, posinf, neginf):
    return np.asarray(np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf))


def _per_channel(rng, x):
    yield x, random_array(rng, x.shape[1:2] or (1,), x.dtype)
    yield x, random_array(rng, (1,), x.dtype)


def _along_channels(x, values):
    return values.reshape((values.size, *[1] * (x.ndim - 2)) if x.ndim else ())


def _bias_samples(rng, x):
    if x.ndim > 1:
        yield x, random_array(rng, x.shape[1:2], x.dtype)


def _leaky(x, alpha):
    return np.where(x > 0, x, x * alpha)


_ZERO = Bad("setting_zero", {"first": 0.0}, ValueError)
_NUMBERS = INTEGERS + FLOATS

RECORDS = (
    _gated(P.GeLU, refs.gelu_tanh, "", more={"gelu": lambda x: ops.gelu(x, approximate="tanh")}),
    _gated(function_only(ops.gelu), refs.gelu, ""),
    _gated(P.FastGeLU, refs.fast_gelu, "ops.fast_gelu"),
    _gated(P.SiLU, refs.silu, "ops.silu"),
    _gated(P.Mish, refs.mish, "ops.mish"),
    unary(P.Softplus, rounded(refs.softplus), "", max_ulp=4, domain=_WIDE),
    unary(function_only(ops.logsigmoid), rounded(refs.logsigmoid), "", max_ulp=4, domain=_WIDE),
    unary(P.Softsign, reference(lambda x: x / (1 + abs(x)), floating=True), "ops.softsign"),
    unary(function_only(ops.tanhshrink), lambda x: reference(np.subtract)(x, rounded(np.tanh)(x)), "",
          max_ulp=12, samples=_away_from_zero),
    unary(P.SeLU, truncating(lambda x: refs.unrounded(refs.selu, x)), "ops.selu", max_ulp=4, dtypes=_NUMBERS,
          samples=small_samples),
    unary(P.ReLU6, reference(lambda x: np.minimum(refs.maximum(x, np.zeros_like(x)), 6)), "ops.relu6", domain=_WIDE),
    unary(P.HSigmoid, truncating(lambda x: np.clip(x + 3, 0, 6) / 6), "ops.hardsigmoid", dtypes=_NUMBERS, domain=_WIDE),
    unary(P.HSwish, truncating(_hardswish), "ops.hardswish", dtypes=_NUMBERS, domain=_WIDE, samples=small_samples),
    _with_settings(P.Elu, rounded(refs.elu), "ops.elu", (1.0,), (0.5,), max_ulp=4),
    _with_settings(P.CeLU, reference(_celu, floating=True), "ops.celu", (1.0,), (1.5,), bad=[_ZERO], max_ulp=4),
    _with_settings(function_only(ops.softplus), reference(_softplus, floating=True), "", (1, 20), (2.0, 3.0),
                   bad=[_ZERO], max_ulp=4),
    _with_settings(function_only(ops.leaky_relu), in_own_dtype(_leaky), "", (0.2,), (2.0,)),
    _with_settings(function_only(ops.hardtanh), in_own_dtype(refs.clamp), "", (1.0, 2.5), (0, 1)),
    _with_settings(function_only(ops.threshold), lambda x, thr, value: np.where(x > thr, x, x.dtype.type(value)), "",
                   (0.5, 9.0)),
    _with_settings(P.HShrink, reference(lambda x, lambd: np.where(abs(x) <= lambd, 0, x), floating=True), "hardshrink",
                   (0.5,), (2.0,)),
    _with_settings(P.SoftShrink, reference(_softshrink, floating=True), "ops.softshrink soft_shrink", (0.5,), (2.0,),
                   bad=[Bad("lambd_negative", {"first": -1.0}, ValueError, (-1.0,))]),
    _with_settings(P.NanToNum, _nan_to_num, "nan_to_num", (1.0, 2.0, -3.0)),
    Record(
        primitive=P.PReLU,
        spellings={"function": ops.prelu},
        dtypes=ALL_DTYPES,
        numpy_reference=lambda x, weight: reference(_leaky, floating=True)(x, _along_channels(x, weight)),
        samples=_per_channel,
        example={"x": matrix("float32") - 5, "weight": np.array([0.1, 0.2, 0.3, 2], "float32")},
        bad_inputs=(
            Bad("weight_short", {"weight": np.ones(3, "float32")}, ValueError, ("(3,)",)),
            Bad("weight_scalar", {"weight": 0.5}, TypeError),
        ),
        max_ulp=0,
        thorough=False,
    ),
    Record(
        primitive=P.BiasAdd,
        spellings={"function": ops.bias_add},
        dtypes=ALL_DTYPES,
        numpy_reference=lambda x, bias: reference(np.add)(x, _along_channels(x, bias)),
        samples=_bias_samples,
        example={"x": matrix("float32"), "bias": np.arange(4, dtype="float32")},
        bad_inputs=(
            Bad("bias_short", {"bias": np.ones(1, "float32")}, ValueError, ("(1,)",)),
            Bad("x_vector", {"x": np.ones(4, "float32")}, ValueError),
        ),
        max_ulp=0,
        thorough=False,
    ),
)  # fmt: skip
