"""NumPy's ways of adding a border."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from msops import ops
from msops.dtype import float64
from msops.errors import complaint
from msops.numpy.creating import asarray, full
from msops.numpy.maths import mean
from msops.ops.shape_ops.base import replaced
from msops.ops.shape_ops.padding import flat_widths, padded
from msops.ops.tensor import Tensor

__all__ = ["pad"]

_OF_OPERATOR = {"edge": "edge", "wrap": "circular", "reflect": "reflect", "symmetric": "symmetric", "empty": "constant"}
_STATISTICS: dict[str, Callable[..., Tensor]] = {"maximum": ops.amax, "minimum": ops.amin, "mean": mean}
_MODES = ("constant", "linear_ramp", *_OF_OPERATOR, *_STATISTICS)


def pad(
    arr: Any,
    pad_width: Any,
    mode: str = "constant",
    stat_length: Any = None,
    constant_values: Any = 0,
    end_values: Any = 0,
    reflect_type: str = "even",
) -> Tensor:
    """Add a border, as NumPy does. The widths and the options are one number, one pair, or a pair for each axis.

    The modes are "constant", "edge", "wrap", "reflect", "symmetric", "linear_ramp", "maximum", "minimum", "mean" and
    "empty".

    >>> msops.numpy.pad(Tensor([1, 2, 3]), (2, 1), "symmetric").tolist()
    [2, 1, 1, 2, 3, 3]
    """
    x = asarray(arr)
    if mode not in _MODES:
        raise ValueError(complaint("pad", "mode", f"one of {', '.join(map(repr, _MODES))}", repr(mode)))
    if reflect_type not in ("even", "odd"):
        raise ValueError(complaint("pad", "reflect_type", "'even' or 'odd'", repr(reflect_type)))
    pairs = _pairs("pad_width", pad_width, x.ndim)
    widths = flat_widths("pad", pairs)
    if min(widths, default=0) < 0:
        raise ValueError(complaint("pad", "pad_width", "widths that are not negative", min(widths)))
    if mode == "constant" and isinstance(constant_values, (int, float)):
        return padded(x, mode, widths, constant_values)
    if mode in _OF_OPERATOR and (reflect_type == "even" or mode not in ("reflect", "symmetric")):
        return padded(x, _OF_OPERATOR[mode], widths)
    given = constant_values if mode == "constant" else end_values if mode == "linear_ramp" else stat_length
    for axis, ((before, after), options) in enumerate(zip(pairs, _pairs("the option", given, x.ndim), strict=True)):
        if before or after:
            start = _border(x, axis, before, mode, options[0]).flip(axis)
            x = ops.concat([start, x, _border(x.flip(axis), axis, after, mode, options[1])], axis)
    return x


def _pairs(name: str, given: Any, rank: int) -> list[list[Any]]:
    items = np.array(given.tolist() if isinstance(given, Tensor) else given, object)
    if items.ndim > 2 or any([n not in (1, wanted) for n, wanted in zip(items.shape[::-1], (2, rank), strict=False)]):
        raise ValueError(complaint("pad", name, f"a number, a pair or {rank} pairs", given))
    pairs: list[list[Any]] = np.broadcast_to(items, (rank, 2)).tolist()
    return pairs


def _border(x: Tensor, axis: int, width: int, mode: str, option: Any) -> Tensor:
    """What comes before the start of an axis, from the nearest element outward."""
    shape, size = replaced(x.shape, axis, width), x.shape[axis]
    if mode == "constant" or not width:
        return full(shape, option if width else 0, x.dtype)
    if mode in _STATISTICS:
        sample = x.narrow(axis, 0, size if option is None else min(option, size))
        return full(shape, _STATISTICS[mode](sample, axis, True))
    edge = x.narrow(axis, 0, 1)
    if mode == "linear_ramp":
        steps = ops.arange(width - 1, -1, -1, dtype=float64).reshape(replaced((1,) * x.ndim, axis, width))
        ramp: Tensor = option + steps * ((edge.double() - option) / width)
        return (ramp if x.dtype.kind == "f" else ramp.floor()).astype(x.dtype)
    skipped = int(mode == "reflect")
    if width > size - skipped:
        raise ValueError(complaint("pad", "pad_width", f"at most {size - skipped} for an odd reflection", width))
    return 2 * edge - x.narrow(axis, skipped, width)
