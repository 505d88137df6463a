"""Records of sorts, medians and searches."""

import numpy as np

import msops as ms
from msops import ops
from msops.ops import operations as P

from ..arrays import ALL_DTYPES, FLOATS, INTEGERS, random_array
from ..samples import dims
from .base import Bad, Record, configured, function_only, matrix, method
from .reductions import BAD_AXES, along, as_matrix

_MATRIX = matrix("float32") * 7 % 5


def _at(x, indices, axis):
    """The values at the indices, and the indices. A 0-d input gives 0-d results."""
    results = along(np.atleast_1d(x), indices, axis), indices
    return results if x.ndim else tuple(y.reshape(()) for y in results)


def first_in_order(x, axis, descending, k=None):
    """A descending sort is stable too: it is the reverse of the ascending sort of the reversed row."""
    rows = np.moveaxis(np.atleast_1d(x), axis, -1)
    if descending:
        order = rows.shape[-1] - 1 - np.argsort(as_matrix(rows)[:, ::-1], kind="stable")[:, ::-1]
    else:
        order = np.argsort(as_matrix(rows), kind="stable")
    return _at(x, np.moveaxis(order.reshape(rows.shape)[..., :k], -1, axis).astype(np.int32), axis)


def _sorted_by_python(x, axis, descending):
    rows = np.moveaxis(np.atleast_1d(x), axis, -1)
    order = np.empty(rows.shape, np.int32)
    for at in np.ndindex(rows.shape[:-1]):
        keys = [(True, 0) if value != value else (False, value) for value in rows[at].tolist()]
        order[at] = sorted(range(len(keys)), key=keys.__getitem__, reverse=descending)
    return _at(x, np.moveaxis(order, -1, axis), axis)


def _counts(rng, x):
    for axis, length in dims(rng, x):
        for k in {min(length, 3), int(rng.integers(min(length, 1), length + 1))}:
            yield x, k, axis, bool(rng.integers(2))


def _median(x, axis, keepdims, ignore_nan=False):
    rows = np.atleast_1d(x)
    is_nan, order = rows != rows, np.argsort(rows, axis, kind="stable")
    counts = (~is_nan if ignore_nan else np.ones_like(is_nan)).sum(axis, keepdims=True)
    indices = np.take_along_axis(order, np.maximum(counts - 1, 0) // 2, axis)
    if not ignore_nan:
        indices = np.where(is_nan.any(axis, keepdims=True), is_nan.argmax(axis, keepdims=True), indices)
    return tuple(y.squeeze(axis) if x.ndim and not keepdims else y for y in _at(x, indices, axis))


def _medians(primitive, name, ignore_nan):
    return Record(
        primitive=primitive,
        spellings={"function": getattr(ops, name), "method": method(name)},
        dtypes=INTEGERS + FLOATS,
        numpy_reference=lambda *args: _median(*args, ignore_nan),
        samples=lambda rng, x: ((x, axis, bool(rng.integers(2))) for axis, length in dims(rng, x) if length),
        example={"x": _MATRIX, "axis": 1, "keepdims": False},
        bad_inputs=(*BAD_AXES[:3], Bad("x_axis_empty", {"x": np.zeros((3, 0), np.float32)}, ValueError)),
        thorough=False,
    )


def unique(x):
    numbers = {}  # no two NaNs that `tolist` makes are the same object
    indices = [numbers.setdefault(value, len(numbers)) for value in x.ravel().tolist()]
    firsts = np.unique(np.array(indices, int), return_index=True)[1]
    return x.ravel()[firsts], np.array(indices, "int64" if x.dtype.name == "int64" else "int32").reshape(x.shape)


def _repeating(rng, x):
    return rng.choice(x.ravel(), x.shape) if x.size else x


def _uniques(primitive, prepare, *bad):
    return Record(
        primitive=primitive,
        spellings={},
        dtypes=ALL_DTYPES,
        numpy_reference=unique,
        samples=lambda rng, x: [(prepare(np.asarray(_repeating(rng, x))),)],
        example={"x": _MATRIX.ravel()},
        bad_inputs=(Bad("x_none", {"x": None}, TypeError), *bad),
        thorough=False,
    )


def _runs(x, return_inverse, return_counts, axis):
    slices = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
    starts = np.array([n == 0 or (slices[n] != slices[n - 1]).any() for n in range(len(slices))], bool)
    numbers = starts.cumsum(dtype=np.int64) - 1
    if axis is None:
        return slices[starts], numbers.reshape(x.shape), np.bincount(numbers)
    return np.moveaxis(slices[starts], 0, axis), numbers, np.bincount(numbers)


def _with_runs(rng, x):
    for axis in None, *range(x.ndim)[-1:]:
        yield x.repeat(rng.integers(1, 3, x.shape[-1]), -1) if x.ndim else x, True, True, axis


def _searches(rng, x):
    yield np.sort(np.append(x, random_array(rng, 9, x.dtype))[-40:]), x, bool(rng.integers(2))
    if x.ndim:
        yield np.sort(_repeating(rng, x)), x, bool(rng.integers(2))
        yield x[..., :0], x, False


def _search(sequence, values, right):
    side = "right" if right else "left"
    if sequence.ndim == 1:
        return np.asarray(np.searchsorted(sequence, values, side))
    places = [np.searchsorted(sequence[at], values[at], side) for at in np.ndindex(values.shape[:-1])]
    return np.array(places, np.int64).reshape(values.shape)


RECORDS = (
    Record(
        primitive=configured(P.Sort, lambda cls, x, axis, descending: cls(axis, descending)(x)),
        spellings={
            "function": ops.sort,
            "method": method("sort"),
            "keywords": lambda x, axis, descending: x.sort(dim=axis, descending=descending, stable=True),
            "ops.argsort": lambda x, *args: (x.sort(*args)[0], ops.argsort(x, *args)),
            "argsort_method": lambda x, *args: (x.sort(*args)[0], x.argsort(*args)),
        },
        dtypes=ALL_DTYPES,
        numpy_reference=first_in_order,
        loop_reference=_sorted_by_python,
        samples=lambda rng, x: ((x, axis, bool(rng.integers(2))) for axis, _ in dims(rng, x)),
        example={"x": _MATRIX, "axis": 1, "descending": False},
        bad_inputs=(*BAD_AXES, Bad("descending_int", {"descending": 1}, TypeError)),
    ),
    Record(
        primitive=function_only(ops.msort),
        spellings={"method": method("msort")},
        dtypes=ALL_DTYPES,
        numpy_reference=lambda x: first_in_order(x, 0, False)[0],
        samples=lambda rng, x: [(x,)],
        example={"x": _MATRIX},
        bad_inputs=(),
        thorough=False,
    ),
    Record(
        primitive=function_only(ops.topk),
        spellings={"method": method("topk")},
        dtypes=ALL_DTYPES,
        numpy_reference=lambda x, k, axis, largest: first_in_order(x, axis, largest, k),
        samples=_counts,
        example={"x": _MATRIX, "k": 2, "axis": 1, "largest": True},
        bad_inputs=BAD_AXES,
        large_results=False,
    ),
    Record(
        primitive=P.TopK,
        spellings={
            "function": ops.top_k,
            "method": method("top_k"),
            "tensor": lambda x, k: P.TopK()(x, ms.Tensor([k])),
        },
        dtypes=ALL_DTYPES,
        numpy_reference=lambda x, k: first_in_order(x, -1, True, k),
        samples=lambda rng, x: [next(_counts(rng, x))[:2]],
        example={"x": _MATRIX, "k": 2},
        bad_inputs=(
            *(Bad(f"k_{k}", {"k": k}, ValueError, (k,)) for k in (-1, 5)),
            Bad("k_float", {"k": 2.0}, TypeError),
        ),
        thorough=False,
    ),
    _medians(configured(P.Median, lambda cls, x, axis, keepdims: cls(False, axis, keepdims)(x)), "median", False),
    _medians(function_only(ops.nanmedian), "nanmedian", True),
    _uniques(P.Unique, np.ravel, Bad("x_of_rank_2", {"x": _MATRIX}, ValueError)),
    _uniques(function_only(ops.unique), np.asarray),
    Record(
        primitive=function_only(ops.unique_consecutive),
        spellings={"method": method("unique_consecutive")},
        dtypes=ALL_DTYPES,
        numpy_reference=_runs,
        samples=_with_runs,
        example={"x": _MATRIX // 3, "return_inverse": True, "return_counts": True, "axis": 1},
        bad_inputs=BAD_AXES,
        thorough=False,
    ),
    Record(
        primitive=function_only(ops.bucketize),
        spellings={},
        dtypes=ALL_DTYPES,
        numpy_reference=lambda x, boundaries: _search(boundaries, x, False).astype(np.int32),
        samples=lambda rng, x: [(x, np.sort(random_array(rng, 6, x.dtype)))],
        example={"x": _MATRIX, "boundaries": np.float32([1, 3])},
        bad_inputs=(Bad("boundaries_of_rank_2", {"boundaries": _MATRIX}, ValueError),),
        thorough=False,
        domain=None,
    ),
    Record(
        primitive=configured(P.SearchSorted, lambda cls, sequence, values, right: cls(right=right)(sequence, values)),
        spellings={
            "ops.searchsorted": lambda sequence, values, right: ops.searchsorted(sequence, values, right=right),
            "method": lambda sequence, values, right: sequence.searchsorted(
                values, "right" if right else "left"
            ).long(),
        },
        dtypes=ALL_DTYPES,
        numpy_reference=_search,
        samples=_searches,
        example={"sequence": matrix("float32"), "values": _MATRIX, "right": False},
        bad_inputs=(
            Bad("rows_differ", {"values": _MATRIX[:2]}, ValueError, ("(2, 4)",)),
            Bad("sequence_0d", {"sequence": np.zeros((), np.float32)}, ValueError),
        ),
        thorough=False,
        domain=None,
    ),
)
