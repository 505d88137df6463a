"""Records of the operators that only move elements: views and Concat."""

import numpy as np
from numpy.exceptions import AxisError

from msops import ops
from msops.ops import operations as P

from .. import samples
from ..arrays import ALL_DTYPES, MAX_RANK, random_array, replaced
from ..references import positions
from .base import Bad, Record, configured, matrix, method
from .reductions import BAD_AXES

_X_NONE = Bad("x_none", {"x": None}, TypeError)

# Samples


def _shapes(rng, x):
    yield x, x.shape[::-1]
    yield x, (-1,)
    if x.size:
        yield x, (1, -1, *x.shape[-1:])


def _orders(rng, x):
    yield x, tuple(reversed(range(x.ndim)))
    yield x, tuple(int(axis - x.ndim * rng.integers(2)) for axis in rng.permutation(x.ndim))


def _new_axes(rng, x):
    if x.ndim < MAX_RANK:
        yield from ((x, axis) for axis in (0, -1, int(rng.integers(-x.ndim - 1, x.ndim + 1))))


def _unit_axes(rng, x):
    yield x, ()
    yield from ((x, (axis,)) for axis, length in samples.dims(rng, x) if x.ndim and length == 1)


def _larger_shapes(rng, x):
    yield x, (2, *x.shape)[-MAX_RANK:]
    if x.ndim and x.shape[-1]:
        yield x[..., :1].copy(), x.shape


def _windows(rng, x):
    yield x, (0,) * x.ndim, x.shape
    begin = tuple(int(rng.integers(n // 2 + 1)) for n in x.shape)
    yield x, begin, tuple(int(rng.choice([-1, (n - start + 1) // 2])) for n, start in zip(x.shape, begin, strict=True))


def _second_parts(rng, x):
    for axis, _ in samples.dims(rng, x) if x.ndim else ():
        yield x, random_array(rng, replaced(x.shape, axis, int(rng.integers(3))), x.dtype), axis


# References


def _filled(shape, dtype, element):
    out = np.empty(shape, dtype.name)
    for at in positions(shape):
        out[at] = element(at)
    return out


def _in_order(shape_of):
    """The reference for an operator that keeps the row-major order of the elements."""

    def reference(x, *args):
        source = positions(x.shape)
        return _filled(shape_of(x, *args).shape, x.dtype, lambda _: x[next(source)])

    return reference


def _transpose_loop(x, order):
    order = [axis % x.ndim for axis in order]
    return _filled([x.shape[n] for n in order], x.dtype, lambda at: x[tuple(at[order.index(n)] for n in range(x.ndim))])


def _broadcast_loop(x, shape):
    return _filled(shape, x.dtype, lambda at: x[tuple(at[n - x.ndim] % x.shape[n] for n in range(x.ndim))])


def _slice_loop(x, begin, size):
    shape = [n - start if count == -1 else count for n, start, count in zip(x.shape, begin, size, strict=True)]
    return _filled(shape, x.dtype, lambda at: x[tuple(map(sum, zip(at, begin, strict=True)))])


def _slice_numpy(x, begin, size):
    return x[(*(slice(start, None if n == -1 else start + n) for start, n in zip(begin, size, strict=True)), ...)]


def _concat_loop(x, y, axis):
    first = x.shape[axis]
    shape = replaced(x.shape, axis, first + y.shape[axis])
    return _filled(shape, x.dtype, lambda at: x[at] if at[axis] < first else y[replaced(at, axis, at[axis] - first)])


def _squeeze(x, axes):
    return x.squeeze(axes or None)


# Records


def _view(primitive, spellings, loop, numpy, samples, example, *bad_inputs):
    example = {"x": matrix("float32"), **example}
    return Record(
        primitive=primitive,
        spellings=spellings,
        dtypes=ALL_DTYPES,
        loop_reference=loop,
        numpy_reference=numpy,
        samples=samples,
        example=example,
        bad_inputs=bad_inputs,
        view=True,
        large_results=False,
    )


RECORDS = (
    _view(
        P.Reshape,
        {"function": ops.reshape, "method": method("reshape"), "view": method("view")},
        _in_order(np.reshape),
        np.reshape,
        _shapes,
        {"shape": (2, -1)},
        _X_NONE,
        Bad("other_size", {"shape": (5, 7)}, ValueError, (5, 7)),
        Bad("no_quotient", {"shape": (5, -1)}, ValueError, (5,)),
        Bad("two_unknowns", {"shape": (-1, -1)}, ValueError),
        Bad("negative", {"shape": (-3, -4)}, ValueError, (-3,)),
        Bad("unknown_beside_zero", {"shape": (0, -1)}, ValueError),
        Bad("float", {"shape": (2.0, 6)}, TypeError),
    ),
    _view(
        P.Transpose,
        {"function": ops.transpose, "permute": ops.permute, "method": method("transpose")},
        _transpose_loop,
        np.transpose,
        _orders,
        {"order": (1, 0)},
        _X_NONE,
        Bad("repeated", {"order": (1, -1)}, ValueError),
        Bad("too_few", {"order": (0,)}, ValueError),
        Bad("past_end", {"order": (0, 2)}, AxisError, (2,)),
        Bad("float", {"order": (1.0, 0)}, TypeError),
    ),
    _view(
        P.ExpandDims,
        {"function": ops.expand_dims, "unsqueeze": ops.unsqueeze, "method": method("expand_dims")},
        _in_order(np.expand_dims),
        np.expand_dims,
        _new_axes,
        {"axis": 2},
        _X_NONE,
        Bad("past_end", {"axis": 3}, AxisError, (3,)),
        Bad("before_start", {"axis": -4}, AxisError, (-4,)),
        Bad("float", {"axis": 1.0}, TypeError),
    ),
    _view(
        configured(P.Squeeze, lambda cls, x, axis: cls(axis)(x)),
        {"function": ops.squeeze, "method": method("squeeze")},
        _in_order(_squeeze),
        _squeeze,
        _unit_axes,
        {"x": matrix("float32")[:1], "axis": (0,)},
        *BAD_AXES,
    ),
    _view(
        configured(P.BroadcastTo, lambda cls, x, shape: cls(shape)(x)),
        {"function": ops.broadcast_to, "method": method("broadcast_to")},
        _broadcast_loop,
        np.broadcast_to,
        _larger_shapes,
        {"shape": (2, 3, 4)},
        _X_NONE,
        Bad("other_length", {"shape": (3, 17)}, ValueError, (17,)),
        Bad("to_one", {"shape": (3, 1)}, ValueError),
        Bad("lower_rank", {"shape": (4,)}, ValueError),
        Bad("negative", {"shape": (-2, 3, 4)}, ValueError, (-2,)),
        Bad("float", {"shape": (3.0, 4)}, TypeError),
    ),
    _view(
        P.Slice,
        {"function": ops.slice},
        _slice_loop,
        _slice_numpy,
        _windows,
        {"begin": (1, 1), "size": (2, -1)},
        _X_NONE,
        Bad("too_long", {"size": (2, 17)}, ValueError, (17,)),
        Bad("begins_past_end", {"begin": (1, 17)}, ValueError, (17,)),
        Bad("negative_size", {"size": (2, -2)}, ValueError, (-2,)),
        Bad("too_few", {"begin": (1,)}, ValueError),
        Bad("float", {"begin": (1.0, 1)}, TypeError),
    ),
    Record(
        primitive=configured(P.Concat, lambda cls, x, y, axis: cls(axis)((x, y))),
        spellings={
            "ops.concat": lambda x, y, axis: ops.concat([x, y], axis),
            "cat": lambda x, y, axis: ops.cat((x, y), axis=axis),
        },
        dtypes=ALL_DTYPES,
        loop_reference=_concat_loop,
        numpy_reference=lambda x, y, axis: np.concatenate([x, y], axis),
        samples=_second_parts,
        example={"x": matrix("float32"), "y": matrix("float32")[:, :2] + 20, "axis": 1},
        bad_inputs=(
            *BAD_AXES,
            Bad("other_length", {"y": np.zeros((17, 2), np.float32)}, ValueError, (17,)),
            Bad("would_broadcast", {"y": np.zeros((1, 2), np.float32)}, ValueError),
            Bad("other_rank", {"y": np.zeros(3, np.float32)}, ValueError),
        ),
    ),
)
