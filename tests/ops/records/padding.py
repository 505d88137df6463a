"""Records of the operators that pad."""

import numpy as np

from msops import ops
from msops.ops import operations as P

from .base import X_NONE, Bad, configured, light

_MAX_PADDED = 3  # axes in one sample


def _pairs(rng, x, most):
    """Widths for each axis. `most` gives their limit from the axis's length."""
    padded = [axis >= x.ndim - _MAX_PADDED and n > 0 for axis, n in enumerate(x.shape)]
    return tuple(tuple(rng.integers(0, most(n) * p + 1, 2).tolist()) for n, p in zip(x.shape, padded, strict=True))


def _zero_borders(rng, x):
    if x.ndim:
        yield x, _pairs(rng, x, lambda n: 3)
        yield x, ((1, 2), *[(0, 0)] * (x.ndim - 1))


def _mirrors(rng, x):
    if x.ndim:
        yield x, np.array(_pairs(rng, x, lambda n: n - 1)), "REFLECT"
        yield x, np.array(_pairs(rng, x, lambda n: n)), "SYMMETRIC"


def _borders(rng, x):
    for mode in ("constant", "reflect", "edge", "circular") if x.ndim else ():
        widths = sum(_pairs(rng, x, lambda n: n - 1)[::-1][:2], ())
        value = np.array(1, x.dtype) if mode == "constant" else None
        yield x, widths, mode, value
        if x.shape[-1] > 2:
            yield x, (-1, 1, *widths[2:]), mode, value


def _pad(x, widths, mode, value):
    pairs = np.array([*widths, *[0] * (2 * x.ndim - len(widths))]).reshape(-1, 2)[::-1]

    def cropped(array):
        return array[tuple(slice(max(-a, 0), n + min(b, 0)) for (a, b), n in zip(pairs, array.shape, strict=True))]

    if mode == "circular":
        return np.pad(cropped(x), pairs.clip(0), "wrap")
    return cropped(np.pad(x, pairs.clip(0), mode, **({} if value is None else {"constant_values": value})))


RECORDS = (
    light(
        configured(P.Pad, lambda cls, x, paddings: cls(paddings)(x)),
        {},
        np.pad,
        _zero_borders,
        {"paddings": ((1, 0), (2, 3))},
        X_NONE,
        Bad("too_few", {"paddings": ((1, 0),)}, ValueError),
        Bad("negative", {"paddings": ((1, 0), (2, -3))}, ValueError, (-3,)),
        Bad("no_pairs", {"paddings": (1, 0)}, ValueError),
        Bad("float", {"paddings": ((1.0, 0), (2, 3))}, TypeError),
    ),
    light(
        configured(P.MirrorPad, lambda cls, x, paddings, mode: cls(mode)(x, paddings)),
        {},
        lambda x, paddings, mode: np.pad(x, paddings, mode.lower()),
        _mirrors,
        {"paddings": np.array([[1, 0], [2, 3]]), "mode": "REFLECT"},
        X_NONE,
        Bad("too_wide", {"paddings": np.array([[1, 0], [2, 4]])}, ValueError, (4,)),
        Bad("mode", {"mode": "EDGE"}, ValueError, ("EDGE",)),
    ),
    light(
        configured(P.PadV3, lambda cls, x, widths, mode, value: cls(mode)(x, widths, value)),
        {"function": ops.pad},
        _pad,
        _borders,
        {"widths": (1, 2, 0, 1), "mode": "reflect", "value": None},
        X_NONE,
        Bad("odd", {"widths": (1, 2, 0)}, ValueError),
        Bad("too_many", {"widths": (1,) * 6}, ValueError),
        Bad("too_wide", {"widths": (17, 0)}, ValueError, (17,)),
        Bad("nothing_left", {"widths": (-17, 20), "mode": "constant"}, ValueError, (-17,)),
        Bad("many_values", {"mode": "constant", "value": np.zeros(2, np.float32)}, ValueError),
        Bad("mode", {"mode": "mean"}, ValueError, ("mean",)),
        constants=(3,),
    ),
)
