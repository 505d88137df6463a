"""Cases that nobody tuned to: an entry's inputs with other sizes, dtypes and layouts."""

from __future__ import annotations

from dataclasses import replace
from random import Random
from typing import get_args

from ..inputs import Input, Layout
from .entry import Inputs

_DTYPES = ("float32", "float32", "float32", "float16", "float64", "float64", "int8", "int32", "int64")
_FIXED_SIZE = 8  # sizes up to this are windows, coordinates and the like, on which the expressions rely
_MOST_SCALED = 16
_MOST_GROWN = 2  # an input's elements, which keeps a case about as quick as its entry's
_MOST_SHRUNK = 8


def vary(inputs: Inputs, rng: Random) -> Inputs:
    """Equal sizes stay equal, and indices stay in range. Only float32 inputs change their dtype."""
    sizes = sorted({size for x in inputs.values() for size in x.shape if size > _FIXED_SIZE})
    largest = max([x.size for x in inputs.values()])
    while True:
        scaled = {size: max(2, round(size * _MOST_SCALED ** rng.uniform(-1, 1))) for size in sizes}
        resized = {name: _resized(x, scaled) for name, x in inputs.items()}
        if largest / _MOST_SHRUNK <= max([x.size for x in resized.values()]) <= largest * _MOST_GROWN:
            break
    dtype = rng.choice(_DTYPES)
    return {name: _laid_out(_in_dtype(x, dtype), rng) for name, x in resized.items()}


def _resized(x: Input, scaled: dict[int, int]) -> Input:
    below = x.below and scaled.get(x.below, x.below)
    return replace(x, shape=tuple([scaled.get(size, size) for size in x.shape]), below=below)


def _in_dtype(x: Input, dtype: str) -> Input:
    return replace(x, dtype=dtype, below=10 if "int" in dtype else None) if x.dtype == "float32" else x


def _laid_out(x: Input, rng: Random) -> Input:
    if not x.shape or rng.random() < 0.4:
        return x
    layouts = [layout for layout in get_args(Layout)[1:] if layout != "channels-last" or len(x.shape) > 2]
    return replace(x, layout=rng.choice(layouts), layout_axis=rng.randrange(len(x.shape)))
