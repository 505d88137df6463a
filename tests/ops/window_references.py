"""Convolution and pooling in float64 NumPy, one tap or one window at a time."""

import itertools
import math

import numpy as np


def same_pads(sizes, taps, stride, dilation=(1, 1)):
    totals = [
        max((math.ceil(n / s) - 1) * s + (k - 1) * d + 1 - n, 0)
        for n, k, s, d in zip(sizes, taps, stride, dilation, strict=True)
    ]
    return tuple(side for total in totals for side in (total // 2, total - total // 2))


def _taps(padded, weight, stride, dilation):
    """Yields each tap, and the part of the padded image that it meets."""
    for tap in itertools.product(*map(range, weight.shape[2:])):
        rest = [(k - 1 - t) * d for k, t, d in zip(weight.shape[2:], tap, dilation, strict=True)]
        down, across = (slice(t * d, -r or None, s) for t, d, r, s in zip(tap, dilation, rest, stride, strict=True))
        yield tap, padded[:, :, down, across]


def _grouped(x, groups, axis=1):
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :]).astype(np.float64)


def _joined(x):
    return x.reshape(len(x), x.shape[1] * x.shape[2], *x.shape[3:])


def conv(x, weight, stride=(1, 1), pads=(0, 0, 0, 0), dilation=(1, 1), groups=1):
    padded, w = np.pad(x, [(0, 0), (0, 0), pads[:2], pads[2:]]), _grouped(weight, groups, 0)
    terms = (
        np.einsum("ngihw,goi->ngohw", _grouped(part, groups), w[..., i, j], optimize=True)
        for (i, j), part in _taps(padded, weight, stride, dilation)
    )
    return _joined(sum(terms)).astype(x.dtype)


def conv_transposed(grad, weight, shape, stride=(1, 1), pads=(0, 0, 0, 0), dilation=(1, 1), groups=1):
    padded, w = np.zeros((*shape[:2], shape[2] + sum(pads[:2]), shape[3] + sum(pads[2:]))), _grouped(weight, groups, 0)
    for (i, j), part in _taps(padded, weight, stride, dilation):
        part += _joined(np.einsum("ngohw,goi->ngihw", _grouped(grad, groups), w[..., i, j], optimize=True))
    return padded[:, :, pads[0] :, pads[2] :][:, :, : shape[2], : shape[3]].astype(grad.dtype)


def conv_weights(grad, x, shape, stride=(1, 1), pads=(0, 0, 0, 0), dilation=(1, 1), groups=1):
    weight = np.zeros(shape)
    for (i, j), part in _taps(np.pad(x, [(0, 0), (0, 0), pads[:2], pads[2:]]), weight, stride, dilation):
        sums = np.einsum("ngohw,ngihw->goi", _grouped(grad, groups), _grouped(part, groups), optimize=True)
        weight[..., i, j] = sums.reshape(shape[:2])
    return weight.astype(x.dtype)


def sliding(sizes, taps, stride, pads=(0, 0, 0, 0), dilation=(1, 1), ceil_mode=False):
    """For both axes, the positions in each window, with those of the padding."""
    axes = []
    for n, k, s, d, before, after in zip(sizes, taps, stride, dilation, pads[::2], pads[1::2], strict=True):
        last = n + after - (k - 1) * d - 1
        starts = [i for i in range(-before, last + (s if ceil_mode else 1), s) if i < n or not ceil_mode]
        axes.append([[i for i in range(start, start + k * d, d) if i < n + after] for start in starts])
    return axes


def even(sizes, counts):
    return [
        [range(i * n // count, -(-(i + 1) * n // count)) for i in range(count)]
        for n, count in zip(sizes, [count or n for n, count in zip(sizes, counts, strict=True)], strict=True)
    ]


def _pooled(x, axes, combine):
    """`combine` gets a window's pixels along the last axis, their flat indices, and its size with the padding."""
    (height, width), flat = x.shape[-2:], x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])
    results = []
    for rows, columns in itertools.product(*axes):
        places = np.array([i * width + j for i in rows for j in columns if 0 <= i < height and 0 <= j < width])
        results.append(combine(flat[..., places], places, len(rows) * len(columns)))
    return np.stack(results, -1).reshape(*x.shape[:-2], *map(len, axes))


def maxima(x, axes):
    return _pooled(x, axes, lambda v, *_: v.max(-1)), _pooled(x, axes, lambda v, places, _: places[v.argmax(-1)])


def means(x, axes, count_include_pad=False, divisor=0):
    def mean(values, places, padded):
        return values.sum(-1, np.float64) / (divisor or (padded if count_include_pad else len(places)))

    return _pooled(x, axes, mean).astype(x.dtype)
