"""Convolution and pooling. Their inputs are images, so a sample takes only its dtype and its emptiness from `x`."""

import numpy as np

from msops import nn, ops

from .. import window_references as ref
from ..arrays import ALL_DTYPES
from .base import Bad, Record, Scaled, configured, function_only

FLOATS = ("float16", "float32", "float64")
NUMBERS = tuple(dtype for dtype in ALL_DTYPES if dtype != "bool")
IMAGE = np.arange(60, dtype=np.float32).reshape(1, 2, 5, 6) % 7
WEIGHT = np.arange(36, dtype=np.float32).reshape(3, 2, 2, 3) % 5 - 2


def _random(rng, x, *shape):
    return rng.uniform(0 if x.dtype.kind == "u" else -9, 9, shape).astype(x.dtype)


def _image(rng, x, channels=3):
    return _random(rng, x, min(x.size, 2), channels, 5 + x.ndim, 9 - x.ndim % 3)


def _pads(mode, pad, sizes, *window):
    return ref.same_pads(sizes, *window) if mode == "same" else pad


def _both_sides(padding):
    return padding[0], padding[0], padding[1], padding[1]


def _record(**fields):
    return Record(**{"spellings": {}, "dtypes": FLOATS, "max_ulp": Scaled(8), "thorough": False, **fields})


# Convolution

#: The channels in and out, the taps, and then pad_mode, pad, stride, dilation and group
_CONVOLUTIONS = [
    (3, 5, (3, 2), "valid", (0, 0, 0, 0), (1, 1), (1, 1), 1),
    (4, 6, (2, 3), "same", (0, 0, 0, 0), (2, 2), (1, 1), 2),
    (3, 3, (3, 3), "pad", (1, 1, 2, 2), (1, 2), (2, 1), 3),
    (2, 4, (1, 2), "pad", (0, 1, 2, 0), (3, 1), (1, 3), 1),
]


def _conv_samples(rng, x):
    for inputs, outputs, taps, *settings in _CONVOLUTIONS:
        yield _image(rng, x, inputs), _random(rng, x, outputs, inputs // settings[-1], *taps), *settings


def _conv(x, w, mode, pad, stride, dilation, group):
    return ref.conv(x, w, stride, _pads(mode, pad, x.shape[2:], w.shape[2:], stride, dilation), dilation, group)


def _conv2d(x, w, mode, pad, stride, dilation, group):
    if pad[::2] != pad[1::2]:
        x, pad = ops.pad(x, (*pad[2:], *pad[:2])), (0, 0, 0, 0)
    return ops.conv2d(x, w, None, stride, mode, pad[::2], dilation, group)


def _conv1d_samples(rng, x):
    for image, weight, mode, pad, stride, dilation, group in _conv_samples(rng, x):
        bias = _random(rng, x, len(weight))
        yield image[:, :, 0], weight[:, :, 0], bias, stride[1], mode, pad[2], dilation[1], group


def _conv1d(x, w, bias, stride, mode, pad, dilation, group):
    result = _conv(x[:, :, None], w[:, :, None], mode, (0, 0, pad, pad), (1, stride), (1, dilation), group)
    return result[:, :, 0] + bias[:, None]


def _transposed_samples(rng, x):
    for image, weight, *settings in _conv_samples(rng, x):
        yield _random(rng, x, *_conv(image, weight, *settings).shape), weight, image.shape, *settings


def _transposed(grad, w, shape, mode, pad, stride, dilation, group):
    pads = _pads(mode, pad, shape[2:], w.shape[2:], stride, dilation)
    return ref.conv_transposed(grad, w, shape, stride, pads, dilation, group)


def _transpose2d_samples(rng, x):
    for inputs, outputs, taps, _, pad, stride, dilation, group in _CONVOLUTIONS:
        weight, bias = _random(rng, x, outputs, inputs // group, *taps), _random(rng, x, inputs)
        yield _image(rng, x, outputs), weight, bias, stride, pad[::2], (stride[0] - 1, 0), group, dilation


def _transpose2d(x, w, bias, stride, padding, extra, groups, dilation):
    sizes = (np.array(x.shape[2:]) - 1) * stride + (np.array(w.shape[2:]) - 1) * dilation + 1 + extra
    shape = len(x), w.shape[1] * groups, *(sizes - 2 * np.array(padding))
    return ref.conv_transposed(x, w, shape, stride, _both_sides(padding), dilation, groups) + bias[:, None, None]


_SETTINGS = {"pad_mode": "valid", "pad": (0, 0, 0, 0), "stride": (1, 1), "dilation": (1, 1), "group": 1}
_BAD_SETTINGS = (
    Bad("mixed dtypes", {"weight": WEIGHT.astype("float16")}, TypeError, ("float16",)),
    Bad("stride of 0", {"stride": (0, 1)}, ValueError, ("stride",)),
    Bad("float dilation", {"dilation": 1.0}, TypeError, ("dilation",)),
    Bad("pad without its mode", {"pad": (1, 1, 1, 1)}, ValueError, ("valid",)),
    Bad("unknown pad_mode", {"pad_mode": "full"}, ValueError, ("full",)),
    Bad("uneven groups", {"group": 2}, ValueError, ("group",)),
)

CONVOLUTIONS = (
    _record(
        primitive=configured(ops.Conv2D, lambda op, x, w, *rest: op(w.shape[0], w.shape[2:], 1, *rest)(x, w)),
        spellings={"ops.conv2d": _conv2d},
        numpy_reference=_conv,
        samples=_conv_samples,
        example={"x": IMAGE, "weight": WEIGHT, **_SETTINGS},
        bad_inputs=(
            *_BAD_SETTINGS,
            Bad("other channels", {"x": IMAGE[:, :1]}, ValueError, ((1, 1, 5, 6),)),
            Bad("rank 3", {"x": IMAGE[0]}, ValueError, ((2, 5, 6),)),
            Bad("window too large", {"dilation": (5, 1)}, ValueError, ((6, 3), (5, 6))),
        ),
    ),
    *[
        _record(
            primitive=configured(
                primitive,
                lambda op, grad, w, shape, mode, pad, *rest: op(w.shape[0], w.shape[2:], mode, pad, None, 1, *rest)(
                    grad, w, shape
                ),
            ),
            numpy_reference=_transposed,
            samples=_transposed_samples,
            example={"x": ref.conv(IMAGE, WEIGHT), "weight": WEIGHT, "input_sizes": IMAGE.shape, **_SETTINGS},
            bad_inputs=(*_BAD_SETTINGS, Bad("other sizes", {"input_sizes": (1, 2, 9, 6)}, ValueError, ((1, 2, 9, 6),))),
        )
        for primitive in (ops.Conv2DBackpropInput, ops.Conv2DTranspose)
    ],
    _record(
        primitive=function_only(ops.conv1d),
        numpy_reference=_conv1d,
        samples=_conv1d_samples,
        example={
            "x": IMAGE[:, :, 0],
            "weight": WEIGHT[:, :, 0],
            "bias": WEIGHT[:, 0, 0, 0],
            "stride": 1,
            "pad_mode": "same",
            "padding": 0,
            "dilation": 1,
            "groups": 1,
        },
        bad_inputs=(Bad("rank 4", {"x": IMAGE}, ValueError, (IMAGE.shape,)),),
    ),
    _record(
        primitive=function_only(ops.conv_transpose2d),
        numpy_reference=_transpose2d,
        samples=_transpose2d_samples,
        example={
            "x": IMAGE,
            "weight": WEIGHT[:2],
            "bias": WEIGHT[:2, 0, 0, 0],
            "stride": (2, 1),
            "padding": (0, 1),
            "output_padding": (1, 0),
            "groups": 1,
            "dilation": (1, 1),
        },
        bad_inputs=(Bad("much output_padding", {"output_padding": (2, 0)}, ValueError, ((2, 0),)),),
    ),
)


# Pooling


def _with_images(*settings):
    return lambda rng, x: ((_image(rng, x), *each) for each in settings)


def _in_mode(x, taps, stride, mode):
    return ref.sliding(x.shape[2:], taps, stride, _pads(mode, (0, 0, 0, 0), x.shape[2:], taps, stride))


def _max_pool2d(x, taps, stride, padding, dilation, ceil_mode):
    return ref.maxima(x, ref.sliding(x.shape[2:], taps, stride, _both_sides(padding), dilation, ceil_mode))


def _avg_pool2d(x, taps, stride, pads, ceil_mode, count_include_pad, divisor=0):
    return ref.means(x, ref.sliding(x.shape[2:], taps, stride, pads, ceil_mode=ceil_mode), count_include_pad, divisor)


def _of_image(op, x, *settings):
    return op(*settings)(x)


_MODES = _with_images(((2, 2), (2, 2), "valid"), ((3, 2), (2, 1), "same"), ((2, 4), (3, 3), "same"))
_SIZES = _with_images(((1, 1),), ((3, 4),), ((None, 11),))
_WINDOW = {"x": IMAGE, "kernel_size": (2, 2), "strides": (1, 2)}
_BAD_WINDOWS = (
    Bad("window too large", {"kernel_size": (6, 2)}, ValueError, ((6, 2),)),
    Bad("stride of 0", {"strides": 0}, ValueError, ("stride",)),
    Bad("float kernel_size", {"kernel_size": 2.0}, TypeError, ("kernel_size",)),
    Bad("rank 2", {"x": IMAGE[0, 0]}, ValueError, ((5, 6),)),
)
_BAD_SIZES = (
    Bad("negative size", {"output_size": -2}, ValueError, (-2,)),
    Bad("three sizes", {"output_size": (1, 2, 3)}, ValueError, ((1, 2, 3),)),
    _BAD_WINDOWS[-1],
)

POOLS = (
    _record(
        primitive=configured(ops.MaxPool, _of_image),
        spellings={"nn.MaxPool2d": lambda *args: _of_image(nn.MaxPool2d, *args)},
        dtypes=NUMBERS,
        numpy_reference=lambda x, *window: ref.maxima(x, _in_mode(x, *window))[0],
        samples=_MODES,
        example={**_WINDOW, "pad_mode": "valid"},
        bad_inputs=_BAD_WINDOWS,
        max_ulp=None,
    ),
    _record(
        primitive=configured(ops.MaxPoolWithArgmaxV2, _of_image),
        spellings={
            "ops.max_pool2d": lambda x, *window: ops.max_pool2d(x, *window[:4], True, window[4]),
            "nn.MaxPool2d": lambda x, *window: nn.MaxPool2d(*window[:2], "pad", *window[2:4], True, window[4])(x),
        },
        dtypes=NUMBERS,
        numpy_reference=_max_pool2d,
        samples=_with_images(((3, 3), (2, 2), (1, 1), (1, 1), False), ((2, 3), (2, 3), (1, 0), (2, 1), True)),
        example={**_WINDOW, "pads": (1, 0), "dilation": (1, 1), "ceil_mode": False},
        bad_inputs=(Bad("much padding", {"pads": (2, 0)}, ValueError, ("half",)), *_BAD_WINDOWS[1:]),
        max_ulp=None,
    ),
    _record(
        primitive=configured(ops.AdaptiveMaxPool2D, _of_image),
        spellings={"ops.adaptive_max_pool2d": lambda x, size: ops.adaptive_max_pool2d(x, size, True)},
        dtypes=NUMBERS,
        numpy_reference=lambda x, size: ref.maxima(x, ref.even(x.shape[-2:], size)),
        samples=_SIZES,
        example={"x": IMAGE, "output_size": (2, 4)},
        bad_inputs=_BAD_SIZES,
        max_ulp=None,
    ),
    _record(
        primitive=configured(ops.AvgPool, _of_image),
        spellings={"nn.AvgPool2d": lambda *args: _of_image(nn.AvgPool2d, *args)},
        numpy_reference=lambda x, *window: ref.means(x, _in_mode(x, *window)),
        samples=_MODES,
        example={**_WINDOW, "pad_mode": "valid"},
        bad_inputs=_BAD_WINDOWS,
    ),
    _record(
        primitive=function_only(ops.avg_pool2d),
        numpy_reference=_avg_pool2d,
        samples=_with_images(
            ((3, 3), (2, 2), (1, 1, 1, 1), True, True, 0),
            ((3, 2), (1, 3), (0, 2, 1, 0), False, False, 0),
            ((2, 3), (2, 2), (0, 0, 1, 1), True, True, 5),
        ),
        example={**_WINDOW, "padding": (0, 0, 0, 0), "ceil_mode": False, "count_include_pad": True, "divisor": 0},
        bad_inputs=(*_BAD_WINDOWS, Bad("negative divisor", {"divisor": -1}, ValueError, (-1,))),
    ),
    _record(
        primitive=function_only(ops.avg_pool1d),
        numpy_reference=lambda x, k, s, p, *rest: _avg_pool2d(x[:, :, None], (1, k), (1, s), (0, 0, p, p), *rest)[
            :, :, 0
        ],
        samples=lambda rng, x: ((_image(rng, x)[:, :, 0], 3, 2, 1, flag, flag) for flag in (False, True)),
        example={"x": IMAGE[0], "kernel_size": 2, "stride": 1, "padding": 0, "ceil_mode": False, "include": True},
        bad_inputs=(Bad("rank 4", {"x": IMAGE}, ValueError, (IMAGE.shape,)),),
    ),
    _record(
        primitive=configured(ops.AdaptiveAvgPool2D, _of_image),
        spellings={
            "ops.adaptive_avg_pool2d": ops.adaptive_avg_pool2d,
            "nn.AdaptiveAvgPool2d": lambda *args: _of_image(nn.AdaptiveAvgPool2d, *args),
        },
        numpy_reference=lambda x, size: ref.means(x, ref.even(x.shape[-2:], size)),
        samples=_SIZES,
        example={"x": IMAGE[0], "output_size": (2, 4)},
        bad_inputs=_BAD_SIZES,
    ),
)

RECORDS = (*CONVOLUTIONS, *POOLS)
