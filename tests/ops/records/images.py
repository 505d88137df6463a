"""Records of the operators on batches of channels: normalisation and resizing."""

import math

import numpy as np

from msops import ops
from msops.ops import operations as P

from ..arrays import FLOATS, INTEGERS
from .base import Bad, Record, Scaled, configured, function_only

_IMAGE = (np.arange(24).reshape(1, 2, 3, 4) ** 2 % 17).astype(np.float32)


def _finite(rng, x, shape=None, low=-3, high=3):
    return rng.uniform(0 if x.dtype.kind == "u" else low, high, x.shape if shape is None else shape).astype(x.dtype)


def _per_channel(vector, x):
    return vector.astype(np.float64).reshape(-1, *[1] * (x.ndim - 2))


def batch_norm(x, scale, bias, mean, variance, training):
    wide, axes = x.astype(np.float64), (0, *range(2, x.ndim))
    mean, variance = (wide.mean(axes), wide.var(axes)) if training and x.size else (mean, variance)
    scale, bias, mean, variance = (_per_channel(vector, x) for vector in (scale, bias, mean, variance))
    return ((wide - mean) / np.sqrt(variance + 1e-5) * scale + bias).astype(x.dtype)


def _batches(rng, x):
    for training in (True, False) if x.ndim > 1 else ():
        yield _finite(rng, x), *[_finite(rng, x, x.shape[1], 0.5, 2) for _ in range(4)], training


def group_norm(x, groups, scale, bias):
    wide = x.astype(np.float64).reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
    if x.size:
        wide = (wide - wide.mean(2, keepdims=True)) / np.sqrt(wide.var(2, keepdims=True) + 1e-5)
    scale, bias = (1, 0) if scale is None else (_per_channel(scale, x), _per_channel(bias, x))
    return (wide.reshape(x.shape) * scale + bias).astype(x.dtype)


def _groups(rng, x):
    if x.ndim > 1:
        for groups in range(1, 5 if x.ndim > 2 else 2):
            if x.shape[1] % groups == 0:
                yield _finite(rng, x), groups, _finite(rng, x, x.shape[1]), _finite(rng, x, x.shape[1])
        yield _finite(rng, x), 1, None, None


_VECTORS = {name: np.array([1, 2], np.float32) for name in ("scale", "bias", "mean", "variance")}
_BAD_NORMS = (
    Bad("scale_size", {"scale": np.ones(7, np.float32)}, ValueError, (7,)),
    Bad("bias_of_integers", {"bias": np.ones(2, np.int32)}, TypeError, ("int32",)),
    Bad("vector", {"x": np.ones(2, np.float32)}, ValueError),
    Bad("x_none", {"x": None}, TypeError),
)

NORMS = (
    Record(
        # Training changes the averages, so it gets copies.
        primitive=configured(P.BatchNorm, lambda op, x, g, b, m, v, train: op(train)(x, g, b, m + 0, v + 0)[0]),
        spellings={"ops.batch_norm": lambda x, g, b, m, v, train: ops.batch_norm(x, m + 0, v + 0, g, b, train)},
        dtypes=FLOATS,
        numpy_reference=batch_norm,
        samples=_batches,
        example={"x": _IMAGE, **_VECTORS, "training": True},
        bad_inputs=(*_BAD_NORMS, Bad("variance_size", {"variance": np.ones(7, np.float32)}, ValueError, (7,))),
        max_ulp=Scaled(32),
        thorough=False,
        constants=(3, 4),
    ),
    Record(
        primitive=function_only(ops.group_norm),
        spellings={},
        dtypes=FLOATS,
        numpy_reference=group_norm,
        samples=_groups,
        example={"x": _IMAGE, "groups": 2, "scale": _VECTORS["scale"], "bias": _VECTORS["bias"]},
        bad_inputs=(*_BAD_NORMS, Bad("groups", {"groups": 7}, ValueError, (7,))),
        max_ulp=Scaled(32),
        thorough=False,
    ),
)


def _keys(d, a):
    return (a + 2) * d**3 - (a + 3) * d**2 + 1 if d <= 1 else a * d**3 - 5 * a * d**2 + 8 * a * d - 4 * a


def _matrix(method, old, new, corners, centres, real):
    """The weights for one axis, an output at a time."""
    matrix = np.zeros((new, old))
    step = real(old - 1) / real(new - 1) if corners and new > 1 else real(old) / real(new)
    for i, row in enumerate(matrix):
        at = (real(i) + real(0.5)) * step if centres else real(i) * step
        if method == "nearest":
            row[min(int(float(at) + 0.5 * corners), old - 1)] = 1
        elif method == "area":
            row[i * old // new : math.ceil((i + 1) * old / new)] = 1
        else:
            at = float(at - real(0.5 * centres))
            for j in range(math.floor(at) - 1, math.floor(at) + 3):
                if method == "linear":
                    row[min(max(j, 0), old - 1)] += max(1 - abs(at - j), 0)
                elif 0 <= j < old or not centres:
                    row[min(max(j, 0), old - 1)] += _keys(abs(round(at * 1024) / 1024 - j), -0.5 if centres else -0.75)
    return matrix / matrix.sum(1, keepdims=True)


def resize(method, x, sizes, corners, centres):
    real = np.float64 if method == "linear" and x.dtype == np.float64 else np.float32
    wide = x.astype(np.float64)
    for axis, new in enumerate(sizes, 2):
        matrix = _matrix(method, x.shape[axis], new, corners, centres, real)
        wide = np.moveaxis(np.tensordot(matrix, wide, (1, axis)), 0, axis)
    return wide.astype(x.dtype)


def _images(rng, x):
    if x.ndim and 0 not in x.shape[-2:]:
        image = _finite(rng, x, low=-99, high=99).reshape((1,) * (4 - x.ndim) + x.shape)
        height, width = image.shape[2:]
        yield image, (2 * height, 2 * width), False, False
        yield image, (height + 2, 3 * width + 17), False, True
        yield image, (max(height - 1, 1), width // 3 + 1), True, False


def _resizing(primitive, method, call=lambda op, x, size, corners, centres: op(corners, centres)(x, size)):
    return Record(
        primitive=configured(primitive, call),
        spellings={},
        dtypes=FLOATS + INTEGERS if method == "nearest" else FLOATS,
        numpy_reference=lambda *args: resize(method, *args),
        samples=_images,
        example={"x": _IMAGE, "size": (5, 3), "align_corners": True, "half_pixel_centers": False},
        bad_inputs=(
            Bad("both_alignments", {"half_pixel_centers": True}, ValueError),
            Bad("size_zero", {"size": (0, 3)}, ValueError),
            Bad("three_sizes", {"size": (1, 2, 3)}, ValueError),
            Bad("size_float", {"size": (2.0, 3)}, TypeError),
            Bad("no_batch", {"x": _IMAGE[0]}, ValueError),
            Bad("no_pixels", {"x": _IMAGE[:, :, :0]}, ValueError),
        ),
        max_ulp=None if method == "nearest" else Scaled(16),
        thorough=False,
    )


def _interpolate(x, size, scale_factor, mode, corners):
    method = next(method for method in ("nearest", "linear", "cubic", "area") if method in mode)
    return resize(method, x, size, bool(corners), mode != "nearest" and not corners)


def _volumes(rng, x):
    if x.ndim and x.ndim < 4 and x.size:
        volume = _finite(rng, x, (2, 1, *x.shape))
        size = tuple(n * 2 + 1 if axis % 2 == 0 else n - 1 for axis, n in enumerate(x.shape))
        for mode in ("nearest", "area", "nearest-exact") if x.dtype.kind == "f" else ("nearest",):
            yield volume, size, None, mode, None
        for corners in (None, True) if x.dtype.kind == "f" else ():
            yield volume, size, None, ("linear", "bilinear", "trilinear")[x.ndim - 1], corners


RESIZING = (
    _resizing(P.ResizeNearestNeighbor, "nearest", lambda op, x, *settings: op(*settings)(x)),
    _resizing(P.ResizeNearestNeighborV2, "nearest"),
    _resizing(P.ResizeBilinearV2, "linear"),
    _resizing(P.ResizeBicubic, "cubic"),
    Record(
        primitive=function_only(ops.interpolate),
        spellings={"upsample": ops.upsample},
        dtypes=FLOATS,
        numpy_reference=_interpolate,
        samples=_volumes,
        example={"x": _IMAGE, "size": (5, 7), "scale_factor": None, "mode": "bicubic", "align_corners": False},
        bad_inputs=(
            Bad("both_sizes", {"scale_factor": 2.0}, ValueError),
            Bad("no_size", {"size": None}, ValueError),
            Bad("one_size", {"size": (5,)}, ValueError),
            Bad("negative_factor", {"size": None, "scale_factor": -2.0}, ValueError, (-2.0,)),
            Bad("mode", {"mode": "lanczos"}, ValueError, ("lanczos",)),
            Bad("mode_of_other_rank", {"mode": "linear"}, ValueError),
            Bad("corners_of_nearest", {"mode": "nearest"}, ValueError),
        ),
        max_ulp=Scaled(16),
        thorough=False,
    ),
)

RECORDS = NORMS + RESIZING
