"""Cases that nobody tuned to: an entry's inputs with other sizes, dtypes and layouts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from random import Random
from typing import get_args

from ..inputs import Input, Layout
from ..suites import SMALL
from .cases import SweepCase, largest
from .entry import Entry, Inputs

_INTEGERS = ("int8", "int16", "int32", "int32", "int64", "int64", "uint8", "uint16", "uint32", "uint64", "bool")
_DTYPES = ("float32",) * 10 + ("float16", "float64") * 4 + _INTEGERS
_FIXED_SIZE = 8  # sizes up to this are windows, coordinates and the like, on which the expressions rely
_MOST_SKEWED = 8  # the factor by which one size may grow or shrink more than the others
_MOST_GROWN = 2  # an input's elements, which keeps a case about as quick as its entry's
_FEWEST_ELEMENTS = 4
_SHARE_OF_SMALL = 1 / 3
_TRIES = 12


def draws(cases: Sequence[SweepCase], seed: int, size: str | None = None) -> Iterator[list[SweepCase]]:
    """Without end, variations of one entry, to be tried in order until the libraries accept one.

    Each entry is as likely as any other, however few dtypes it takes. `size` is "small", "large" or None for both.
    """
    entries = [*{id(case.entry): case for case in cases}.values()]
    for number in count():
        rng = Random(f"{seed} {number}")
        case = rng.choice(entries)
        is_small = size == "small" if size else rng.random() < _SHARE_OF_SMALL
        yield [case._replace(inputs=_varied(case.entry, is_small, rng)) for _ in range(_TRIES)]


def _varied(entry: Entry, is_small: bool, rng: Random) -> Inputs:
    """Equal sizes stay equal, and indices stay in range."""
    if is_small or len(entry.cases) == 1:
        inputs = rng.choice(entry.cases)
        fewest, most = _FEWEST_ELEMENTS, min(SMALL, _MOST_GROWN * max(map(largest, entry.cases)))
    else:
        inputs = rng.choice(entry.cases[1:])
        most = _MOST_GROWN * largest(inputs)
        fewest = min(SMALL, most // 16)  # the inputs of an outer product are small, and its result is not
    resized = _scaled(inputs, fewest * (most / max(fewest, 1)) ** rng.random(), rng)
    dtypes = rng.choice(_DTYPES), rng.choice(_INTEGERS), rng.choice(("int32", "int64"))
    return {name: _laid_out(_retyped(x, *dtypes), rng) for name, x in resized.items()}


def _scaled(inputs: Inputs, elements: float, rng: Random) -> Inputs:
    """With about that many elements in the largest."""
    sizes = sorted({size for x in inputs.values() for size in x.shape if size > _FIXED_SIZE})
    if not sizes:
        return inputs
    skewed = {size: size * _MOST_SKEWED ** rng.uniform(-1, 1) for size in sizes}
    rank, factor = max([len(x.shape) for x in inputs.values()]), 1.0
    for _ in range(30):
        scaled = {size: max(1, round(skewed[size] * factor)) for size in sizes}
        resized = {name: _resized(x, scaled) for name, x in inputs.items()}
        factor *= (elements / largest(resized)) ** (1 / rank)
    return resized


def _resized(x: Input, scaled: dict[int, int]) -> Input:
    if x.values is not None:
        return x
    below = x.below and scaled.get(x.below, x.below)
    return replace(x, shape=tuple([scaled.get(size, size) for size in x.shape]), below=below)


def _retyped(x: Input, number: str, integer: str, index: str) -> Input:
    if "float" in x.dtype:
        return replace(x, dtype=number, below=10 if "int" in number else None)
    if x.dtype == "bool":
        return x
    return replace(x, dtype=integer if x.below is None and x.values is None else index)


def _laid_out(x: Input, rng: Random) -> Input:
    if not x.shape or rng.random() < 0.4:
        return x
    layouts = [layout for layout in get_args(Layout)[1:] if layout != "channels-last" or len(x.shape) > 2]
    return replace(x, layout=rng.choice(layouts), layout_axis=rng.randrange(len(x.shape)))
