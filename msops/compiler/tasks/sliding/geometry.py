"""Where a sliding window lies, along one axis."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from msops.graph.types import Array


class Slide(NamedTuple):
    """Tap `k` of window `i` is at `i * stride + k * dilation - before`, which may be outside the axis."""

    size: int
    windows: int
    taps: int
    stride: int
    dilation: int
    before: int


Slides = tuple[Slide, Slide]


class Reach(NamedTuple):
    """What the results of a convolution read. They come in periods, each of which moves `step` along the source."""

    size: int  # of the source
    results: int
    taps: int
    step: int
    #: For each result of a period, its taps with their offsets in the source
    phases: tuple[tuple[tuple[int, int], ...], ...]
    low: int
    high: int

    def span(self, results: int) -> int:
        """How much of the source, padding included, so many results read from `low` on."""
        return (results - 1) // len(self.phases) * self.step + self.high - self.low + 1

    @property
    def is_inside(self) -> bool:
        return self.low >= 0 and self.low + self.span(self.results) <= self.size


def reach(slide: Slide, transposed: bool) -> Reach:
    size, windows, taps, stride, dilation, before = slide
    if not transposed:
        phase = tuple([(tap, tap * dilation - before) for tap in range(taps)])
        return Reach(size, windows, taps, stride, (phase,), phase[0][1], phase[-1][1])
    phases: list[list[tuple[int, int]]] = [[] for _ in range(min(stride, size))]
    for tap in range(taps):
        back, place = divmod(tap * dilation - before, stride)
        if place < size:
            phases[place].append((tap, -back))
    offsets = [offset for phase in phases for _, offset in phase] or [0]
    return Reach(windows, size, taps, 1, tuple(map(tuple, phases)), min(offsets), max(offsets))


class Windows(NamedTuple):
    """For each result: its first pixel in the source, that in a second operand, and how many it has."""

    source: Array
    second: Array
    count: Array  # type: ignore[assignment]
    source_step: int = 1
    second_step: int = 1

    def in_place(self) -> Windows:
        """With a second operand that lies as the source does."""
        return self._replace(second=self.source, second_step=self.source_step)


def _clipped(starts: Array, count: Array | int, step: int, size: int) -> Windows:
    """The part of each progression that is inside the axis. The second operand counts its terms."""
    first = np.maximum(-(starts // step), 0)
    inside = np.maximum(np.minimum(-((starts - size) // step), count) - first, 0)
    return Windows(np.where(inside, starts + first * step, 0), np.where(inside, first, 0), inside, step)


def taps_of_windows(slide: Slide) -> Windows:
    """For each window, its pixels and their taps."""
    return _clipped(np.arange(slide.windows) * slide.stride - slide.before, slide.taps, slide.dilation, slide.size)


def windows_of_taps(slide: Slide, strip: int) -> Windows:
    """For each strip of so many windows and each tap, its pixels and their windows."""
    firsts = np.arange(0, slide.windows, strip).repeat(slide.taps)
    starts = firsts * slide.stride + np.arange(len(firsts)) % slide.taps * slide.dilation - slide.before
    inside = _clipped(starts, np.minimum(slide.windows - firsts, strip), slide.stride, slide.size)
    return inside._replace(second=inside.second + firsts)


def windows_of_pixels(slide: Slide) -> Windows:
    """For each pixel, the windows that hold it and its taps in them."""
    common = math.gcd(slide.stride, slide.dilation)
    first, taps, count = np.zeros((3, slide.size), np.int64)
    taps_of_each = windows_of_taps(slide, slide.windows)[:3]
    for tap, (pixel, window, length) in enumerate(zip(*taps_of_each, strict=True)):  # the last has the first window
        held = slice(pixel, pixel + length * slide.stride, slide.stride)
        first[held], taps[held] = np.arange(window, window + length), tap
        count[held] += 1
    return Windows(first, taps, count, slide.dilation // common, -slide.stride // common)


def even_windows(size: int, windows: int) -> Windows:
    """The smallest windows that cover equal shares of an axis. It is its own transpose, with the two sizes swapped."""
    first = np.arange(windows) * size // max(windows, 1)
    return Windows(first, first, -(-np.arange(1, windows + 1) * size // max(windows, 1)) - first)


def each_alone(size: int) -> Windows:
    return even_windows(size, size)
