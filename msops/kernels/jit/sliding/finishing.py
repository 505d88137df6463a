"""What a convolution does to its sums before they leave the registers. It rounds as the Maps that it replaces."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msops.dtype import int64
from msops.kernels.jit.lanes import Lanes, count_up, where
from msops.kernels.jit.memory import Pointer, load
from msops.kernels.sliding import CAPS, RECTIFIES, SCALES, SHIFTS

Vectors = Sequence[Lanes]


def only_if(condition: Lanes, change: Callable[[Vectors], Vectors], vectors: Vectors) -> Vectors:
    return count_up(0, condition.to(int64), 1, lambda _, *now: change(now), *vectors)


class Finish(NamedTuple):
    scale: Pointer
    shift: Pointer
    steps: Lanes  # a bit for each that is to be taken

    def apply(self, sums: Vectors, channels: Sequence[tuple[Lanes | int, Lanes | None]]) -> Vectors:
        """The sums take turns at `channels`, which has the first channel of each vector and its count of lanes."""

        def beside(numbers: Pointer, now: Vectors) -> list[tuple[Lanes, Lanes]]:
            loaded = [load(numbers + first, sums[0].width, count) for first, count in channels]
            return [*zip(now, itertools.cycle(loaded))]

        changes: dict[int, Callable[[Vectors], Vectors]] = {
            SCALES: lambda now: [x * scale for x, scale in beside(self.scale, now)],
            SHIFTS: lambda now: [x + shift for x, shift in beside(self.shift, now)],
            RECTIFIES: lambda now: [where(x <= 0, 0, x) for x in now],
            CAPS: lambda now: [where(x > 6, 6, x) for x in now],
        }
        for step, change in changes.items():
            sums = only_if((self.steps & step).differs(0), change, sums)
        return sums
