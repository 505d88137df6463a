"""Records of the operators that read by index or by mask."""

import numpy as np
from numpy.exceptions import AxisError

from msops import ops
from msops.ops import operations as P

from ..arrays import ALL_DTYPES, random_index
from .base import BAD_INDEX, Bad, Record, configured, function_only, matrix, method

BAD_INDEX_DTYPE = Bad("index_float", {"index": np.zeros(2, np.float32)}, TypeError, ("float32",))


def index_dtype(rng, x):
    """Each pair of dtypes has kernels of its own, so only one dtype of `x` meets both kinds of index."""
    return str(rng.choice(["int32", "int64"])) if x.dtype == np.float32 else "int64"


def gather_numpy(x, index, axis, batch_dims=0):
    axis, batch_dims = axis % x.ndim, batch_dims + index.ndim * (batch_dims < 0)
    result = np.empty((*x.shape[:axis], *index.shape[batch_dims:], *x.shape[axis + 1 :]), x.dtype)
    for member in np.ndindex(x.shape[:batch_dims]) if result.size else ():
        result[member] = np.take(x[member], index[member], axis - batch_dims)
    return result


def _gather_samples(rng, x):
    for axis, size in enumerate(x.shape):
        for shape in [(3,), (), (2, 3)] if size else [(0,)]:
            yield x, random_index(rng, shape, size, index_dtype(rng, x)), axis - x.ndim * (len(shape) % 2), 0
        if axis and size:
            batch = int(rng.integers(1, axis + 1))
            yield x, random_index(rng, (*x.shape[:batch], 2), size, "int64"), axis, int(rng.choice([batch, -1]))


GATHER = Record(
    primitive=configured(P.Gather, lambda op, x, index, axis, batch_dims: op(batch_dims)(x, index, axis)),
    spellings={"function": ops.gather, "method": method("gather")},
    dtypes=ALL_DTYPES,
    numpy_reference=gather_numpy,
    samples=_gather_samples,
    example={"x": matrix("float32"), "index": np.array([[3, -1], [0, 0]]), "axis": 1, "batch_dims": 0},
    bad_inputs=(
        BAD_INDEX_DTYPE,
        Bad("index_past_end", {"index": np.array([0, 4])}, BAD_INDEX, (4,)),
        Bad("index_before_start", {"index": np.array(-5, np.int32)}, BAD_INDEX, (-5,)),
        Bad("axis_empty", {"x": np.zeros((3, 0), np.float32)}, BAD_INDEX),
        Bad("axis_past_end", {"axis": 2}, AxisError, (2,)),
        Bad("axis_float", {"axis": 1.0}, TypeError),
        Bad("batch_past_axis", {"batch_dims": 2}, ValueError, (2,)),
        Bad("batch_differs", {"batch_dims": 1}, ValueError),
        Bad("x_0d", {"x": np.zeros((), np.float32), "axis": 0}, ValueError),
    ),
    thorough=False,
)

INDEX_SELECT = Record(
    primitive=function_only(ops.index_select),
    spellings={"method": method("index_select"), "dim": lambda x, axis, index: x.index_select(dim=axis, index=index)},
    dtypes=ALL_DTYPES,
    numpy_reference=lambda x, axis, index: gather_numpy(x, index, axis),
    samples=lambda rng, x: [(x, a, random_index(rng, 4 * (n > 0), n, "int64")) for a, n in enumerate(x.shape)],
    example={"x": matrix("float32"), "axis": -1, "index": np.array([3, 0, 0])},
    bad_inputs=(
        Bad("index_matrix", {"index": np.zeros((2, 2), np.int64)}, ValueError),
        Bad("index_past_end", {"index": np.array([17])}, BAD_INDEX, (17,)),
    ),
    thorough=False,
)

TAKE = Record(
    primitive=function_only(ops.take),
    spellings={"method": method("take"), "keyword": lambda x, index: x.take(index=index)},
    dtypes=ALL_DTYPES,
    numpy_reference=lambda x, index: x.reshape(-1)[np.clip(index, -x.size, x.size - 1)],
    samples=lambda rng, x: [(x, random_index(rng, (2, 3 * (x.size > 0)), x.size + 2, "int64"))],
    example={"x": matrix("float32"), "index": np.array([3, -1, 12, -13])},
    bad_inputs=(BAD_INDEX_DTYPE,),
    thorough=False,
)


def gather_nd_numpy(x, index):
    return np.asarray(x[(*np.moveaxis(index, -1, 0),)])


def points(rng, x):
    """Yields indices for GatherNd, of every depth."""
    for depth in range(1, x.ndim + 1):
        for shape in [(4,), (2, 3)] if 0 not in x.shape[:depth] else [(0,)]:
            yield rng.integers(0, np.maximum(x.shape[:depth], 1), (*shape, depth)).astype(index_dtype(rng, x))


BAD_POINTS = (
    BAD_INDEX_DTYPE,
    Bad("index_past_end", {"index": np.array([[0, 1], [2, 4]])}, BAD_INDEX, (4,)),
    Bad("index_past_first_axis", {"index": np.array([[0, 1], [3, 0]])}, BAD_INDEX, (3,)),
    Bad("index_negative", {"index": np.array([[0, 1], [2, -1]])}, BAD_INDEX, (-1,)),
    Bad("index_too_deep", {"index": np.zeros((2, 3), np.int64)}, ValueError),
)

GATHER_ND = Record(
    primitive=P.GatherNd,
    spellings={"function": ops.gather_nd, "method": method("gather_nd")},
    dtypes=ALL_DTYPES,
    numpy_reference=gather_nd_numpy,
    samples=lambda rng, x: [(x, index) for index in points(rng, x)],
    example={"x": matrix("float32"), "index": np.array([[2, 3], [0, 1]])},
    bad_inputs=(*BAD_POINTS, Bad("row_negative", {"index": np.array([[-1]])}, BAD_INDEX, (-1,))),
    thorough=False,
)


def _masks(rng, x):
    for share in (0.5, 0.03):
        yield x, np.asarray(rng.random(x.shape) < share)
    yield x, np.asarray(rng.random(x.shape[-1:]) < 0.9)


def _masked_select_numpy(x, mask):
    shape = x.shape if x.ndim >= mask.ndim else mask.shape
    return np.broadcast_to(x, shape).reshape(-1)[np.broadcast_to(mask, shape).reshape(-1)]


MASKED_SELECT = Record(
    primitive=P.MaskedSelect,
    spellings={"function": ops.masked_select, "method": method("masked_select")},
    dtypes=ALL_DTYPES,
    numpy_reference=_masked_select_numpy,
    samples=_masks,
    example={"x": np.arange(4, dtype=np.float32), "mask": matrix("int64") % 3 == 0},
    bad_inputs=(
        Bad("mask_of_integers", {"mask": np.ones(4, np.int32)}, TypeError, ("int32",)),
        Bad("mask_shape", {"mask": np.ones(3, bool)}, ValueError),
        Bad("mask_none", {"mask": None}, TypeError),
    ),
    large_results=False,
)

NON_ZERO = Record(
    primitive=P.NonZero,
    spellings={"function": ops.nonzero, "argwhere": ops.argwhere, "method": method("nonzero")},
    dtypes=ALL_DTYPES,
    numpy_reference=lambda x: np.argwhere(x != 0),
    samples=lambda rng, x: [(np.where(mask, x, x.dtype.type(0)),) for _, mask in _masks(rng, x)],
    example={"x": matrix("float32") % 3},
    bad_inputs=(Bad("x_none", {"x": None}, TypeError),),
    thorough=False,
    domain=None,
)


def _strided_slice_numpy(x, begin, end, strides, from_edge=0, to_edge=0, dots=0, new=0, shrunk=0):
    key = []
    for place, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        bit = 1 << place
        whole = slice(None if from_edge & bit else start, None if to_edge & bit else stop, step)
        key.append(... if dots & bit else None if new & bit else (whole.start or 0) if shrunk & bit else whole)
    return np.asarray(x[tuple(key)])


def _strided_slices(rng, x):
    def bounds(sizes):
        return tuple(int(rng.integers(-n, n + 1)) for n in sizes)

    if x.ndim:
        steps = tuple(int(step) for step in rng.choice([1, 2, -1], x.ndim))
        yield x, bounds(x.shape), bounds(x.shape), steps, *map(int, rng.integers(0, 2**x.ndim, 2)), 0, 0, 0
        yield x, (0, 1), (0, 9), (1, 2), 0, 0, 1, 0, 0
    if x.ndim > 1 and x.size:
        yield x, (-1, 0, 1), (0, 0, 0), (1, 1, 1), 0, 4, 0, 2, 1


STRIDED_SLICE = Record(
    primitive=configured(P.StridedSlice, lambda op, x, begin, end, strides, *masks: op(*masks)(x, begin, end, strides)),
    spellings={"function": ops.strided_slice},
    dtypes=ALL_DTYPES,
    numpy_reference=_strided_slice_numpy,
    samples=_strided_slices,
    example={
        "x": matrix("float32"), "begin": (1, 3), "end": (9, 0), "strides": (1, -2),
        "from_edge": 0, "to_edge": 0, "dots": 0, "new": 0, "shrunk": 0,
    },
    bad_inputs=(
        Bad("stride_zero", {"strides": (1, 0)}, ValueError),
        Bad("lengths_differ", {"end": (2,)}, ValueError),
        Bad("too_many_axes", {"begin": (0,) * 3, "end": (1,) * 3, "strides": (1,) * 3}, ValueError),
        Bad("bound_float", {"begin": (0.5, 0)}, TypeError),
        Bad("two_ellipses", {"dots": 3}, ValueError),
        Bad("mask_negative", {"new": -1}, ValueError, (-1,)),
        Bad("mask_bool", {"to_edge": False}, TypeError),
        Bad("shrunk_past_end", {"begin": (3, 3), "shrunk": 1}, BAD_INDEX, (3,)),
        Bad("shrunk_backward", {"shrunk": 2}, IndexError),
    ),
    view=True,
    thorough=False,
)  # fmt: skip

RECORDS = (GATHER, INDEX_SELECT, TAKE, GATHER_ND, MASKED_SELECT, NON_ZERO, STRIDED_SLICE)
