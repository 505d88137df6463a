"""Records of the operators that write by index. Each reference finds its places by gathering their numbers."""

import functools
import math

import numpy as np
from numpy.exceptions import AxisError

from msops import ops
from msops.ops import operations as P

from .. import references
from ..arrays import ALL_DTYPES, FLOATS, INTEGERS, random_array, random_index, replaced
from .base import BAD_INDEX, Bad, Record, configured, function_only, matrix, method
from .gathers import BAD_INDEX_DTYPE, BAD_POINTS, gather_nd_numpy, gather_numpy, index_dtype, points

_UFUNCS = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}


def _quotient(old, new):
    if old.dtype.kind == "f":
        return old / new
    exact = abs(int(old)) // abs(int(new)) * (1 if (old < 0) == (new < 0) else -1)
    return np.array(exact % 2**64, np.uint64).astype(old.dtype)


_ONE_BY_ONE = {
    "Div": _quotient,
    "Max": lambda old, new: old if old > new or np.isnan(old) else new,
    "Min": lambda old, new: old if old < new or np.isnan(old) else new,
}


def numbered(x):
    return np.arange(x.size).reshape(x.shape)


def scattered(x, places, updates, how):
    """A copy of `x`, with each update combined in turn into the element whose number is in `places`."""
    flat = np.array(x, order="C").reshape(-1)
    places, updates = places.reshape(-1), np.broadcast_to(np.asarray(updates, x.dtype), places.shape).reshape(-1)
    with np.errstate(all="ignore"):
        if how == "Update":
            last = len(places) - 1 - np.unique(places[::-1], return_index=True)[1]
            flat[places[last]] = updates[last]
        elif how in _UFUNCS:
            _UFUNCS[how].at(flat, places, updates)
        else:
            for place, update in zip(places, updates, strict=True):
                flat[place] = _ONE_BY_ONE[how](flat[place], update)
    return flat.reshape(x.shape)


def _with_updates(rng, x, places, how):
    """Updates for the places; or None for repeated ones whose gradient is by design not the finite difference."""
    if how == "Update" and x.dtype == np.float64 and len(np.unique(places)) < places.size:
        return None
    updates = random_array(rng, places.shape, x.dtype)
    return np.where(updates == 0, x.dtype.type(1), updates) if how == "Div" and x.dtype.kind != "f" else updates


def _record(primitive, spellings, how, pick, indices, example, bad_inputs):
    """For an operator of `(x, index, updates)`. `pick(x, index)` is its gather, and `indices(rng, x)` gives samples."""

    def samples(rng, x):
        for index in indices(rng, x):
            if (updates := _with_updates(rng, x, pick(numbered(x), index), how)) is not None:
                yield x, index, updates

    shape = pick(matrix("float32"), example).shape
    updates = np.arange(1, math.prod(shape) + 1, dtype=np.float32).reshape(shape)
    return Record(
        primitive=primitive,
        spellings=spellings,
        dtypes=INTEGERS + FLOATS if how in ("Sub", "Div") else ALL_DTYPES,
        numpy_reference=lambda x, index, updates: scattered(x, pick(numbered(x), index), updates, how),
        samples=samples,
        example={"x": matrix("float32"), "index": example, "updates": updates},
        bad_inputs=(
            *bad_inputs,
            Bad("updates_shape", {"updates": np.ones(5, np.float32)}, ValueError, ("(5,)",)),
            Bad("updates_wider", {"updates": updates.astype(np.float64)}, TypeError, ("float64",)),
            *[Bad("zero", {"x": matrix("int32"), "updates": updates.astype(np.int32) - 1}, ValueError)]
            * (how == "Div"),
        ),
        max_ulp=None if how == "Update" else 0,
        thorough=False,
        domain=(0.5, 2.0),
    )


def _on_a_copy(function):
    return lambda x, *args: function(x.copy(), *args)


def _rows(rng, x):
    for shape in [(4,), (2, 2), ()] if x.ndim and len(x) else [(0,)] * (x.ndim > 0):
        yield rng.integers(0, max(len(x), 1), shape).astype(index_dtype(rng, x))


_BAD_ROWS = (
    BAD_INDEX_DTYPE,
    Bad("index_past_end", {"index": np.array([0, 3])}, BAD_INDEX, (3,)),
    Bad("index_negative", {"index": np.array([0, -1])}, BAD_INDEX, (-1,)),
)
_BY_ROWS = functools.partial(gather_numpy, axis=0), _rows, np.array([2, 2]), _BAD_ROWS
_BY_POINTS = gather_nd_numpy, points, np.array([[2, 3], [2, 3]]), BAD_POINTS


def _family(how):
    for kind, prefix, pattern in [("Scatter", "scatter_", _BY_ROWS), ("ScatterNd", "scatter_nd_", _BY_POINTS)]:
        name = prefix + how.lower()
        primitive = configured(getattr(P, kind + how), lambda op, x, *args: op()(x.copy(), *args))
        yield _record(primitive, {f"ops.{name}": _on_a_copy(getattr(ops, name))}, how, *pattern)
    spellings = {"function": getattr(ops, f"tensor_scatter_{how.lower()}")}
    if how != "Update":
        spellings["method"] = method(f"scatter_{how.lower()}")
    yield _record(getattr(P, f"TensorScatter{how}"), spellings, how, *_BY_POINTS)


def _elements_numpy(x, index, updates, axis, reduction):
    places = references.gather_d_numpy(numbered(x), axis, index)
    return scattered(x, places, updates, "Add" if reduction == "add" else "Update")


def _elements_samples(rng, x):
    for axis, size in enumerate(x.shape):
        for reduction, how, count in [("add", "Add", size + 2), ("none", "Update", 3), ("none", "Update", 1)]:
            shape = replaced([int(rng.integers(n // 2, n + 1)) for n in x.shape], axis, count * (size > 0))
            index = random_index(rng, shape, size, index_dtype(rng, x))
            updates = _with_updates(rng, x, references.gather_d_numpy(numbered(x), axis, index), how)
            if updates is not None:
                yield x, index, updates, axis, reduction


_INDEX, _UPDATES = np.array([[3, 3], [-1, 0]]), np.array([[1, 2], [3, 4]], np.float32)
_BAD_ELEMENTS = (
    BAD_INDEX_DTYPE,
    Bad("index_past_end", {"index": _INDEX + 1}, BAD_INDEX, (4,)),
    Bad("index_larger", {"index": np.zeros((17, 2), np.int64)}, ValueError, (17,)),
    Bad("updates_smaller", {"updates": _UPDATES[:1]}, ValueError),
    Bad("axis_past_end", {"axis": 2}, AxisError, (2,)),
)

TENSOR_SCATTER_ELEMENTS = Record(
    primitive=configured(P.TensorScatterElements, lambda op, x, index, updates, *attrs: op(*attrs)(x, index, updates)),
    spellings={"function": ops.tensor_scatter_elements},
    dtypes=ALL_DTYPES,
    numpy_reference=_elements_numpy,
    samples=_elements_samples,
    example={"x": matrix("float32"), "index": _INDEX, "updates": _UPDATES, "axis": 1, "reduction": "add"},
    bad_inputs=(*_BAD_ELEMENTS, Bad("reduction", {"reduction": "mean"}, ValueError, ("mean",))),
    max_ulp=0,
    thorough=False,
)


def _scatter_samples(rng, x):
    for _, index, updates, axis, reduction in _elements_samples(rng, x):
        yield x, axis, index, updates if reduction == "none" else 1


SCATTER = Record(
    primitive=function_only(ops.scatter),
    spellings={"method": method("scatter"), "in_place": _on_a_copy(method("scatter_"))},
    dtypes=ALL_DTYPES,
    numpy_reference=lambda x, axis, index, updates: _elements_numpy(x, index, updates, axis, "none"),
    samples=_scatter_samples,
    example={"x": matrix("float32"), "axis": 1, "index": _INDEX, "updates": _UPDATES},
    bad_inputs=_BAD_ELEMENTS,
    thorough=False,
)


def _index_add_samples(rng, x):
    for axis, size in enumerate(x.shape):
        index = rng.integers(0, max(size, 1), 4 * (size > 0)).astype(index_dtype(rng, x))
        yield x, index, random_array(rng, replaced(x.shape, axis, len(index)), x.dtype), axis


INDEX_ADD = Record(
    primitive=configured(P.IndexAdd, lambda op, x, index, y, axis: op(axis)(x.copy(), index, y)),
    spellings={
        "ops.index_add": _on_a_copy(ops.index_add),
        "method": _on_a_copy(method("index_add")),
        "dim_first": lambda x, index, y, axis: x.copy().index_add(axis, index, y),
    },
    dtypes=ALL_DTYPES,
    numpy_reference=lambda x, index, y, axis: scattered(x, gather_numpy(numbered(x), index, axis), y, "Add"),
    samples=_index_add_samples,
    example={"x": matrix("float32"), "index": np.array([2, 2], np.int32), "y": matrix("float32")[:2], "axis": 0},
    bad_inputs=(*_BAD_ROWS, Bad("y_shape", {"axis": 1}, ValueError), Bad("axis_past_end", {"axis": 2}, AxisError)),
    max_ulp=0,
    thorough=False,
)


def _scatter_nd_numpy(updates, index, shape):
    zeros = np.zeros(shape, updates.dtype)
    return scattered(zeros, gather_nd_numpy(numbered(zeros), index), updates, "Add")


SCATTER_ND = Record(
    primitive=configured(P.ScatterNd, lambda op, updates, index, shape: op()(index, updates, shape)),
    spellings={"ops.scatter_nd": lambda updates, index, shape: ops.scatter_nd(index, updates, shape)},
    dtypes=ALL_DTYPES,
    numpy_reference=_scatter_nd_numpy,
    samples=lambda rng, x: [
        (x, rng.integers(0, 2, (*x.shape[:lead], depth)), (3,) * depth + x.shape[lead:])
        for lead in range(1, x.ndim + 1)
        for depth in (1, 2)
    ],
    example={"updates": np.array([1, 2], np.float32), "index": np.array([[2, 3], [2, 3]]), "shape": (3, 4)},
    bad_inputs=(
        *BAD_POINTS,
        Bad("shape_negative", {"shape": (3, -4)}, ValueError, (-4,)),
        Bad("updates_shape", {"shape": (3, 4, 5)}, ValueError),
    ),
    max_ulp=0,
    thorough=False,
)


def _segment_sum_numpy(x, index, count):
    zeros, used = np.zeros((count, *x.shape[index.ndim :]), x.dtype), index >= 0
    return scattered(zeros, numbered(zeros)[index[used]], x[used], "Add")


UNSORTED_SEGMENT_SUM = Record(
    primitive=P.UnsortedSegmentSum,
    spellings={"function": ops.unsorted_segment_sum},
    dtypes=ALL_DTYPES,
    numpy_reference=_segment_sum_numpy,
    samples=lambda rng, x: [(x, rng.integers(-1, 3, x.shape[:lead]), 4) for lead in range(1, x.ndim + 1)],
    example={"x": matrix("float32"), "index": np.array([1, -7, 1], np.int16), "count": 2},
    bad_inputs=(
        BAD_INDEX_DTYPE,
        Bad("index_past_end", {"index": np.array([0, 2, 1])}, BAD_INDEX, (2,)),
        Bad("index_shape", {"index": np.array([0, 1])}, ValueError),
        Bad("count_negative", {"count": -2}, ValueError, (-2,)),
        Bad("count_float", {"count": 2.0}, TypeError),
    ),
    max_ulp=0,
    thorough=False,
)

RECORDS = (
    *[record for how in ("Update", "Add", "Sub", "Mul", "Div", "Max", "Min") for record in _family(how)],
    TENSOR_SCATTER_ELEMENTS, SCATTER, INDEX_ADD, SCATTER_ND, UNSORTED_SEGMENT_SUM,
)  # fmt: skip
