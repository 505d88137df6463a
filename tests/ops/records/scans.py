"""Records of the running sums, products and extremes. The samples keep every sum and product exact."""

import numpy as np

from msops import ops
from msops.ops import operations as P

from ..arrays import FLOATS, INTEGERS
from ..samples import dims
from .base import Record, configured, matrix, method
from .reductions import BAD_AXES, powers_of_two, small_integers


def _flagged(prepare):
    return lambda rng, x: ((prepare(x), axis, *map(bool, rng.integers(2, size=2))) for axis, _ in dims(rng, x))


def _running(function, start):
    @np.errstate(over="ignore")
    def reference(x, axis, exclusive, reverse):
        rows = np.moveaxis(np.atleast_1d(x), axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            rows = np.concatenate([np.full_like(rows[:1], start), rows[:-1]])
        totals = function(rows, 0, np.float64 if x.dtype.kind == "f" else x.dtype.name)[:: -1 if reverse else 1]
        return np.moveaxis(totals, 0, axis).astype(x.dtype.name).reshape(x.shape)

    return reference


def _scan(primitive, name, prepare, reference):
    def spelling(function):
        return lambda x, axis, *flags: primitive(*flags)(x, axis) if any(flags) else function(x, axis)

    return Record(
        primitive=configured(primitive, lambda cls, x, axis, *flags: cls(*flags)(x, axis)),
        spellings={f"ops.{name}": spelling(getattr(ops, name)), "method": spelling(method(name))},
        dtypes=INTEGERS + FLOATS,
        numpy_reference=reference,
        samples=_flagged(prepare),
        example={"x": matrix("float32"), "axis": 1, "exclusive": False, "reverse": False},
        bad_inputs=BAD_AXES,
        max_ulp=0,
        thorough=primitive is P.CumSum,
    )


def _extreme(primitive, name, function, index):
    @np.errstate(invalid="ignore")
    def reference(x, axis):
        rows = np.moveaxis(np.atleast_1d(x), axis, -1)
        reached = (rows == function.accumulate(rows, -1)) | (rows != rows)
        indices = np.maximum.accumulate(np.where(reached, np.arange(rows.shape[-1]), 0), -1)
        results = np.take_along_axis(rows, indices, -1), indices.astype(index)
        return tuple(np.moveaxis(y, -1, axis).reshape(x.shape) for y in results)

    return Record(
        primitive=configured(primitive, lambda cls, x, axis: cls(axis)(x)),
        spellings={"function": getattr(ops, name), "method": method(name)},
        dtypes=INTEGERS + FLOATS,
        numpy_reference=reference,
        samples=lambda rng, x: ((x, axis) for axis, _ in dims(rng, x)),
        example={"x": matrix("float32") % 5, "axis": 1},
        bad_inputs=BAD_AXES,
        max_ulp=0,
        thorough=False,
    )


RECORDS = (
    _scan(P.CumSum, "cumsum", small_integers, _running(np.cumsum, 0)),
    _scan(P.CumProd, "cumprod", powers_of_two, _running(np.cumprod, 1)),
    _extreme(P.Cummax, "cummax", np.maximum, "int64"),
    _extreme(P.Cummin, "cummin", np.minimum, "int32"),
)
