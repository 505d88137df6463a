"""Records of variances, norms and the normalisations of rows. The references compute in float64."""

import warnings

import numpy as np
from numpy.exceptions import AxisError

from msops import ops
from msops.ops import operations as P

from ..arrays import ALL_DTYPES, FLOATS
from .base import Bad, Record, Scaled, configured, function_only, matrix, method
from .reductions import BAD_AXES, axes_of, axis_sets, quarters, single_axes, small_integers


def _moderate(x):
    """Small values whose sums are exact, and whose squares fit float16."""
    return np.array(small_integers(x) / 4 if x.dtype.kind == "f" else np.where(x < 0, x % 16, x % 7), x.dtype)


def _in_float64(function):
    """Floats keep their dtype, and the others give float32."""

    def reference(x, *args):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = function(x.astype(np.float64), *args)
        return np.asarray(result).astype(x.dtype.name if x.dtype.kind == "f" else "float32")

    return reference


def _record(primitive, spellings, reference, samples, options, dtypes=ALL_DTYPES, bad=BAD_AXES, **rest):
    return Record(
        primitive=primitive,
        spellings=spellings,
        dtypes=dtypes,
        numpy_reference=reference,
        samples=samples,
        example={"x": matrix("float32"), **options},
        bad_inputs=bad,
        max_ulp=Scaled(8),
        thorough=False,
        **rest,
    )


def _with_ddof(rng, x):
    for y, axis, keepdims in axis_sets(_moderate, False)(rng, x):
        count = np.prod([y.shape[n] for n in axes_of(y, axis)])
        if count > 1:
            yield y, axis, int(rng.integers(2)), keepdims


def _moment(function):
    return _in_float64(lambda x, axis, ddof, keep: function(x, axes_of(x, axis), ddof=ddof, keepdims=keep))


_MEAN = _in_float64(lambda x, axis, ddof, keep: x.mean(axes_of(x, axis), keepdims=keep))
_MOMENT = {"axis": 1, "ddof": 1, "keepdims": False}
_AXIS_AND_KEEP = {"axis": 1, "keepdims": False}


def _power_sum(x, p, axes, keepdims):
    if np.isinf(p):
        return (np.max if p > 0 else np.min)(abs(x), axes, keepdims=keepdims)
    return (abs(x) ** p).sum(axes, keepdims=keepdims) ** (1 / p) if p else (x != 0).sum(axes, keepdims=keepdims)


def _orders(*orders):
    def samples(rng, x):
        for y, axis, keepdims in axis_sets(_moderate, False)(rng, x):
            yield y, orders[rng.integers(len(orders))], axis, keepdims

    return samples


def _norms(rng, x):
    x = _moderate(x)
    if x.size and x.ndim:
        yield x, None, None, True
        yield x, [None, 1, 3.0, np.inf][rng.integers(4)], -1, False
        yield from _matrix_norms(rng, x)


def _matrix_norms(rng, x):
    if x.size and x.ndim > 1:
        for order in "fro", 1, -1, np.inf, -np.inf:
            yield _moderate(x), order, tuple(rng.permutation(x.ndim)[:2].tolist()), bool(rng.integers(2))


_NORM = {"ord": 1, "axis": (0, 1), "keepdims": True}
_BAD_NORMS = (
    Bad("axis_past_end", {"axis": (0, 2)}, AxisError, (2,)),
    Bad("axis_twice", {"axis": (1, -1)}, ValueError),
    Bad("unknown_order", {"ord": 3}, ValueError, (3,)),
    *(Bad(f"order_{order}", {"ord": order}, NotImplementedError, ("SVD",)) for order in (2, -2, "nuc")),
)


def _standardised(x, first, gamma, beta):
    axes, wide = tuple(range(first % x.ndim, x.ndim)), x.astype(np.float64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        mean, variance = wide.mean(axes, keepdims=True), wide.var(axes, keepdims=True)
    y = (wide - mean) / np.sqrt(variance + 0.01) * gamma + beta
    return y.astype(x.dtype.name), mean.astype(np.float32), variance.astype(np.float32)


def _layers(rng, x, same_axes=False):
    for first in reversed(range(x.ndim)):
        shape = x.shape[first if same_axes else rng.integers(x.ndim) :]
        yield _moderate(x), first, *[rng.uniform(-2, 2, shape).astype(x.dtype) for _ in range(2)]


_LAYER = {"first": 1, "gamma": np.float32([1, 2, 3, 4]), "beta": np.float32([0, 1, 0, 1])}
_BAD_PARAMETERS = (
    Bad("gamma_too_short", {"gamma": np.ones(3, np.float32)}, ValueError, ("(3,)",)),
    Bad("beta_broadcasts", {"beta": np.ones(1, np.float32)}, ValueError, ("(1,)",)),
    Bad("gamma_of_integers", {"gamma": np.ones(4, np.int32)}, TypeError, ("int32",)),
)


def _with_nans(x):
    return np.array(np.where(np.isnan(x), x, small_integers(x)), x.dtype)


RECORDS = (
    _record(
        function_only(ops.var),
        {
            "method": method("var"),
            "keywords": lambda x, axis, ddof, keep: x.var(dim=axis, correction=ddof, keepdim=keep),
            "ops.var_mean": lambda *args: ops.var_mean(*args)[0],
        },
        _moment(np.var),
        _with_ddof,
        _MOMENT,
        bad=(*BAD_AXES, Bad("ddof_float", {"ddof": 1.0}, TypeError)),
    ),
    _record(function_only(ops.std), {"method": method("std")}, _moment(np.std), _with_ddof, _MOMENT),
    _record(
        configured(P.ReduceStd, lambda cls, x, axis, ddof, keepdims: cls(axis, bool(ddof), keepdims)(x)),
        {"function": ops.std_mean},
        lambda *args: (_moment(np.std)(*args), _MEAN(*args)),
        _with_ddof,
        _MOMENT,
    ),
    _record(
        configured(P.LpNorm, lambda cls, x, p, axis, keepdims: cls(axis, p, keepdims, 0.125)(x)),
        {},
        _in_float64(lambda x, p, axis, keep: np.maximum(_power_sum(x, p, axes_of(x, axis), keep), 0.125)),
        _orders(0, 1, 2, 3),
        {"p": 2, **_AXIS_AND_KEEP},
        FLOATS,
        (*BAD_AXES, Bad("p_negative", {"p": -1}, ValueError, (-1,)), Bad("p_float", {"p": 2.0}, TypeError)),
        domain=(0.3, 2.0),
    ),
    _record(
        function_only(ops.vector_norm),
        {},
        _in_float64(lambda x, p, axis, keep: _power_sum(x, p, axes_of(x, axis), keep)),
        _orders(2, -1.5, np.inf, -np.inf),
        {"ord": 2, **_AXIS_AND_KEEP},
        bad=(*BAD_AXES, Bad("order_text", {"ord": "fro"}, TypeError, ("fro",))),
    ),
    _record(function_only(ops.matrix_norm), {}, _in_float64(np.linalg.norm), _matrix_norms, _NORM, bad=_BAD_NORMS),
    _record(
        function_only(ops.norm), {"method": method("norm")}, _in_float64(np.linalg.norm), _norms, _NORM, bad=_BAD_NORMS
    ),
    _record(
        function_only(ops.logsumexp),
        {"method": method("logsumexp")},
        _in_float64(lambda x, axis, keep: np.log(np.exp(x).sum(axes_of(x, axis), keepdims=keep))),
        axis_sets(quarters, True),
        _AXIS_AND_KEEP,
    ),
    _record(
        function_only(ops.count_nonzero),
        {"method": method("count_nonzero")},
        lambda x, axis, keep: np.asarray((x != 0).sum(axes_of(x, axis), keepdims=keep), np.int32),
        axis_sets(small_integers, True),
        _AXIS_AND_KEEP,
        domain=None,
    ),
    _record(
        function_only(ops.nansum),
        {"method": method("nansum")},
        lambda x, axis, keep: np.asarray(
            np.nansum(x, axes_of(x, axis), "int64" if x.dtype == bool else x.dtype.name, keepdims=keep)
        ),
        axis_sets(_with_nans, True),
        _AXIS_AND_KEEP,
    ),
    _record(
        configured(P.L2Normalize, lambda cls, x, axis: cls(axis, 0.5)(x)),
        {},
        _in_float64(lambda x, axis: x / np.sqrt(np.maximum((x * x).sum(axis, keepdims=True), 0.5))),
        single_axes(_moderate),
        {"axis": 1},
        FLOATS,
    ),
    _record(
        configured(P.LayerNorm, lambda cls, x, first, gamma, beta: cls(first, -gamma.ndim, 0.01)(x, gamma, beta)),
        {},
        _standardised,
        _layers,
        _LAYER,
        FLOATS,
        (*_BAD_PARAMETERS, Bad("axis_past_end", {"first": 2}, AxisError, (2,))),
    ),
    _record(
        function_only(ops.layer_norm),
        {},
        lambda x, shape, gamma, beta, eps: _standardised(x, -len(shape), gamma, beta)[0],
        lambda rng, x: ((y, x.shape[first:], *rest, 0.01) for y, first, *rest in _layers(rng, x, True)),
        {"shape": (4,), "gamma": _LAYER["gamma"], "beta": _LAYER["beta"], "eps": 0.01},
        FLOATS,
        (*_BAD_PARAMETERS, Bad("wrong_shape", {"shape": (3,)}, ValueError, ("(3,)",))),
    ),
)
