"""Records of the operators that cut, join, repeat or reorder."""

import numpy as np
from numpy.exceptions import AxisError

from msops import ops
from msops.ops import operations as P

from .. import samples
from ..arrays import random_array
from .base import BAD_INDEX, X_NONE, Bad, configured, function_only, light, matrix, method

_BAD_AXES = (Bad("past_end", {"axis": 2}, AxisError, (2,)), Bad("float_axis", {"axis": 1.0}, TypeError))


# Samples


def _axes(rng, x):
    return samples.dims(rng, x) if x.ndim else ()


def _with_axis(*arguments_for):
    """Samples of `(x, argument, axis)`, for functions of the axis's length."""
    return lambda rng, x: ((x, make(n), axis) for axis, n in _axes(rng, x) for make in arguments_for)


def _filled_axes(rng, x):
    return ((x, axis) for axis, length in _axes(rng, x) if length)


def _of_rank(least):
    return lambda rng, x: [(x,)] if x.ndim >= least else []


def _axis_pairs(rng, x):
    return ((x, axis, int(rng.integers(x.ndim))) for axis, _ in _axes(rng, x))


def _stacks(rng, x):
    for axis in {0, -1, x.ndim // 2}:
        yield x, random_array(rng, x.shape, x.dtype), axis


def _counts(rng, x):
    for rank in {x.ndim + 1, x.ndim, x.ndim // 2}:
        yield x, tuple(rng.integers(1, 4, rank).tolist())
    yield x, (0, 2)


def _axis_lists(rng, x):
    yield from ((x, (axis,)) for axis, _ in _axes(rng, x))
    yield x, tuple(range(x.ndim))


def _shifts(rng, x):
    yield from ((x, (int(rng.integers(-2 * n - 1, 2 * n + 2)),), (axis,)) for axis, n in _axes(rng, x))
    if x.ndim:
        yield x, (1, -2, 3), (0, -1, x.ndim - 1)
        yield x, 4, None


def _diagonals(rng, x):
    return [(x, offset) for offset in (0, 1, -2, 100)] if x.ndim > 1 else []


def _diagonal_axes(rng, x):
    return [(x, offset, *rng.permutation(x.ndim)[:2].tolist()) for offset in (0, 1, -2, 7)] if x.ndim > 1 else []


def _lengths(rng, x):
    for seq_dim, batch_dim in [(1, 0), (0, x.ndim - 1)] if x.ndim > 1 else ():
        yield x, rng.integers(0, x.shape[seq_dim] + 1, x.shape[batch_dim]), seq_dim, batch_dim


def _images(*per_block):
    def sample(rng, x):
        n, h, w = (1, 1, 1, *x.shape)[-3:]
        for side in (2, 3):
            shape = [size * side**power for size, power in zip((n, 2, h, w), per_block, strict=True)]
            yield random_array(rng, shape, x.dtype), side

    return sample


def _vectors(rng, x):
    return [(x, random_array(rng, (3,), x.dtype), order) for order in ("xy", "ij")] if x.ndim == 1 else []


# References


def _split(x, how, axis):
    stops = np.cumsum(how)[:-1] if isinstance(how, list) else range(how, x.shape[axis], how)
    return tuple(np.split(x, list(stops), axis))


def _reverse_sequence(x, lengths, seq_dim, batch_dim):
    out = x.copy()
    for row, length in zip(np.moveaxis(out, (batch_dim, seq_dim), (0, 1)), lengths, strict=True):
        row[:length] = row[:length][::-1].copy()
    return out


def _depth_to_space(x, side):
    n, c, h, w = x.shape
    out = np.empty((n, c // side**2, h * side, w * side), x.dtype)
    for place, channels in enumerate(np.split(x, side**2, 1)):
        out[..., place // side :: side, place % side :: side] = channels
    return out


def _space_to_depth(x, side):
    return np.concatenate([x[..., row::side, column::side] for row in range(side) for column in range(side)], 1)


def _pixel_shuffle(x, side):
    n, c, h, w = x.shape
    out = np.empty((n, c // side**2, h * side, w * side), x.dtype)
    for place in range(side**2):
        out[..., place // side :: side, place % side :: side] = x[:, place :: side**2]
    return out


def _pixel_unshuffle(x, side):
    planes = np.stack([x[..., row::side, column::side] for row in range(side) for column in range(side)], 2)
    return planes.reshape(len(x), x.shape[1] * side**2, *planes.shape[3:])


def _triangle(primitive, name):
    return light(
        configured(primitive, lambda cls, x, diagonal: cls(diagonal)(x)),
        {"function": getattr(ops, name), "method": method(name)},
        getattr(np, name),
        _diagonals,
        {"diagonal": 1},
        X_NONE,
        Bad("vector", {"x": np.zeros(17, np.float32)}, ValueError, (17,)),
        Bad("float", {"diagonal": 1.0}, TypeError),
    )


def _block_move(primitive, reference, samples):
    return light(
        configured(primitive, lambda cls, x, side: cls(side)(x))
        if isinstance(primitive, type)
        else function_only(primitive),
        {},
        reference,
        samples,
        {"x": np.arange(32, dtype="float32").reshape(1, 4, 2, 4), "side": 2},
        X_NONE,
        Bad("matrix", {"x": matrix("float32")}, ValueError),
        Bad("no_whole_blocks", {"side": 3}, ValueError),
        Bad("too_small", {"side": 0}, ValueError),
    )


RECORDS = (
    light(
        P.Flatten,
        {},
        lambda x: x.reshape(x.shape[0], np.prod(x.shape[1:], dtype=int)),
        _of_rank(1),
        {},
        X_NONE,
        Bad("no_axes", {"x": np.zeros((), np.float32)}, ValueError),
    ),
    light(
        function_only(ops.flatten),
        {"method": lambda x, order: x.flatten(order, start_dim=1)},
        lambda x, order: (y := x.T if order == "F" else x).reshape(len(y), np.prod(y.shape[1:], dtype=int)),
        lambda rng, x: [(x, "C"), (x, "F")] if x.ndim > 1 else [],
        {"order": "C"},
        Bad("order", {"order": "K"}, ValueError, ("K",)),
    ),
    light(function_only(ops.ravel), {"method": method("ravel")}, np.ravel, samples.unary, {}, X_NONE),
    light(
        function_only(ops.t), {"method": method("t")}, lambda x: x.T if x.ndim == 2 else x, samples.unary, {}, X_NONE
    ),
    light(
        function_only(ops.swapaxes),
        {"swapdims": ops.swapdims, "method": method("swapaxes"), "transpose": method("transpose")},
        np.swapaxes,
        _axis_pairs,
        {"axis": 1, "other": 0},
        *_BAD_AXES,
    ),
    light(
        function_only(ops.movedim),
        {"method": method("movedim")},
        np.moveaxis,
        _axis_pairs,
        {"axis": 1, "destination": 0},
        *_BAD_AXES,
        Bad("unequal", {"destination": (0, 1)}, ValueError),
    ),
    light(P.Identity, {"ops.identity": ops.identity, "clone": method("clone")}, np.copy, samples.unary, {}, X_NONE),
    light(
        configured(P.Stack, lambda cls, x, y, axis: cls(axis)((x, y, x))),
        {"ops.stack": lambda x, y, axis: ops.stack([x, y, x], axis)},
        lambda x, y, axis: np.stack([x, y, x], axis),
        _stacks,
        {"y": matrix("float32") + 20, "axis": 1},
        X_NONE,
        Bad("past_end", {"axis": 3}, AxisError, (3,)),
        Bad("other_shape", {"y": np.zeros((3, 17), np.float32)}, ValueError, (17,)),
    ),
    light(
        configured(P.Unstack, lambda cls, x, axis: cls(axis)(x)),
        {"function": ops.unstack, "unbind": ops.unbind, "method": method("unbind")},
        lambda x, axis: tuple(np.take(x, [i], axis).squeeze(axis) for i in range(x.shape[axis])),
        _filled_axes,
        {"axis": 1},
        X_NONE,
        *_BAD_AXES,
        Bad("no_axes", {"x": np.zeros((), np.float32), "axis": 0}, ValueError),
    ),
    light(
        configured(P.Split, lambda cls, x, count, axis: cls(axis, count)(x)),
        {},
        lambda x, count, axis: tuple(np.split(x, count, axis)),
        _with_axis(lambda n: 2 - n % 2, lambda n: n or 1),
        {"count": 2, "axis": 1},
        X_NONE,
        *_BAD_AXES,
        Bad("no_divisor", {"count": 3}, ValueError, (3,)),
        Bad("none", {"count": 0}, ValueError),
    ),
    light(
        function_only(ops.split),
        {"method": method("split")},
        _split,
        _with_axis(lambda n: 2, lambda n: [n // 3, 0, n - n // 3]),
        {"sizes": 3, "axis": 1},
        X_NONE,
        *_BAD_AXES,
        Bad("other_sum", {"sizes": [1, 17]}, ValueError, (17,)),
        Bad("negative", {"sizes": [5, -1]}, ValueError, (-1,)),
        Bad("zero", {"sizes": 0}, ValueError),
        Bad("float", {"sizes": 2.0}, TypeError),
    ),
    light(
        function_only(ops.chunk),
        {"method": method("chunk")},
        lambda x, count, axis: _split(x, -(-x.shape[axis] // count) or 1, axis),
        _with_axis(lambda n: 3, lambda n: n + 1),
        {"count": 3, "axis": 1},
        *_BAD_AXES,
        Bad("none", {"count": 0}, ValueError),
    ),
    light(
        function_only(ops.tensor_split),
        {"method": method("tensor_split")},
        lambda x, how, axis: tuple(np.array_split(x, how, axis)),
        _with_axis(lambda n: 3, lambda n: [1, -1], lambda n: [n, 1]),
        {"how": 3, "axis": 1},
        *_BAD_AXES,
        Bad("none", {"how": 0}, ValueError),
    ),
    light(
        function_only(ops.narrow),
        {"method": method("narrow")},
        lambda x, axis, start, length: np.take(x, np.arange(start, start + length), axis),
        lambda rng, x: ((x, axis, n // 3, n // 2) for axis, n in _axes(rng, x)),
        {"axis": 1, "start": -3, "length": 2},
        *_BAD_AXES,
        Bad("too_long", {"length": 17}, ValueError, (17,)),
        Bad("starts_past_end", {"start": 17}, ValueError, (17,)),
    ),
    light(
        P.Tile,
        {"function": ops.tile, "method": method("tile")},
        np.tile,
        _counts,
        {"dims": (2, 3)},
        X_NONE,
        Bad("negative", {"dims": (2, -3)}, ValueError, (-3,)),
        Bad("float", {"dims": (2.0, 3)}, TypeError),
    ),
    light(
        function_only(ops.repeat_elements),
        {},
        np.repeat,
        _with_axis(lambda n: 2, lambda n: 1),
        {"rep": 3, "axis": 1},
        *_BAD_AXES,
        Bad("none", {"rep": 0}, ValueError),
    ),
    light(
        function_only(ops.repeat_interleave),
        {"method": method("repeat_interleave")},
        np.repeat,
        _with_axis(lambda n: 3, lambda n: np.arange(n) % 3 * 5, lambda n: [2] * n),
        {"repeats": 2, "axis": None},
        Bad("negative", {"repeats": np.array([1, -17, 30]), "axis": 0}, ValueError, (-17,)),
        Bad("too_few", {"repeats": [1, 2], "axis": 0}, ValueError),
        Bad("float", {"repeats": np.ones(3), "axis": 0}, TypeError),
    ),
    light(
        configured(P.Meshgrid, lambda cls, x, y, indexing: cls(indexing)((x, y))),
        {"ops.meshgrid": lambda x, y, indexing: ops.meshgrid(x, y, indexing=indexing)},
        lambda x, y, indexing: tuple(np.meshgrid(x, y, indexing=indexing)),
        _vectors,
        {"x": matrix("float32")[0], "y": matrix("float32")[1:, 0], "indexing": "xy"},
        X_NONE,
        Bad("matrix", {"y": matrix("float32")}, ValueError),
        Bad("indexing", {"indexing": "yx"}, ValueError, ("yx",)),
    ),
    light(
        configured(P.ReverseV2, lambda cls, x, axis: cls(axis)(x)),
        {"flip": ops.flip, "reverse": ops.reverse, "method": method("flip")},
        lambda x, axis: np.asarray(np.flip(x, axis)),
        _axis_lists,
        {"axis": (1,)},
        X_NONE,
        *_BAD_AXES,
        Bad("repeated", {"axis": (1, -1)}, ValueError),
    ),
    light(
        configured(P.Roll, lambda cls, x, shifts, axis: cls(shifts, axis)(x)),
        {"function": ops.roll, "method": method("roll")},
        np.roll,
        _shifts,
        {"shifts": 1, "axis": 1},
        X_NONE,
        *_BAD_AXES,
        Bad("unequal", {"shifts": (1, 2)}, ValueError),
    ),
    light(
        configured(P.ReverseSequence, lambda cls, x, lengths, *dims: cls(*dims)(x, lengths)),
        {"function": ops.reverse_sequence, "method": method("reverse_sequence")},
        _reverse_sequence,
        _lengths,
        {"lengths": np.array([4, 0, 3]), "seq_dim": 1, "batch_dim": 0},
        X_NONE,
        Bad("too_long", {"lengths": np.array([4, 5, 3])}, BAD_INDEX, ("got 5",)),
        Bad("negative", {"lengths": np.array([4, -1, 3])}, BAD_INDEX, ("got -1",)),
        Bad("too_few", {"lengths": np.array([4, 0])}, ValueError),
        Bad("float", {"lengths": np.ones(3)}, TypeError),
        Bad("one_axis_twice", {"seq_dim": 0}, ValueError),
    ),
    _block_move(P.DepthToSpace, _depth_to_space, _images(0, 2, 0, 0)),
    _block_move(ops.pixel_shuffle, _pixel_shuffle, _images(0, 2, 0, 0)),
    _block_move(ops.pixel_unshuffle, _pixel_unshuffle, _images(0, 0, 1, 1)),
    _block_move(P.SpaceToDepth, _space_to_depth, _images(0, 0, 1, 1)),
    _triangle(P.Tril, "tril"),
    _triangle(P.Triu, "triu"),
    light(
        P.Diag,
        {"function": ops.diag, "method": method("diag")},
        lambda x: np.diagflat(x).reshape(x.shape * 2),
        _of_rank(1),
        {},
        X_NONE,
        Bad("no_axes", {"x": np.zeros((), np.float32)}, ValueError),
    ),
    light(
        function_only(ops.diagonal),
        {"method": method("diagonal")},
        np.diagonal,
        _diagonal_axes,
        {"offset": 1, "dim1": 0, "axis": 1},
        *_BAD_AXES,
        Bad("one_axis_twice", {"axis": 0}, ValueError),
    ),
)
