"""Bias, inference batch norm and rectifiers, which a convolution applies while its sums are in registers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msops.compiler.tasks.sliding.base import Sliding, strided
from msops.compiler.terms import Map
from msops.compiler.views import View
from msops.kernels.program import NO_SLOT
from msops.kernels.sliding import CAPS, RECTIFIES, SCALES, SHIFTS
from msops.kernels.target import register_width

_STEPS = {
    "{0} * {1}": SCALES,
    "{0} * {1} + {2}": SCALES | SHIFTS,
    "{0} + {1}": SHIFTS,
    "where({0} <= 0, 0, {0})": RECTIFIES,
    "where({0} <= 0, 0, where({0} > 6, 6, {0}))": RECTIFIES | CAPS,
}


class Finishing(Sliding):
    """After the image and the weights, its operands are the scale and the shift, where it has such."""

    finish = 0  # a bit for each step that it takes, which is from the lowest on

    def absorb(self, term: Map) -> bool:
        """Take over the work of its only user, if it can. That never depends on the size of the images."""
        steps, channels, dtype = _STEPS.get(term.formula, 0), self.whole.channels, self.type.dtype
        first, *vectors = term.operands
        comes_next = steps & -steps > self.finish  # its lowest bit is above all that are taken
        if not comes_next or first is not self or term.type is not self.type or term.follows_reduction:
            return False
        if 2 * channels <= register_width(dtype):  # other sizes may be computed as sums of taps
            return False
        for x in vectors:
            if x is self or x.type.dtype is not dtype or x.type.shape not in [(1, channels, 1, 1), (channels, 1, 1)]:
                return False
            if x.type.strides[-3] != 1:
                return False
        self.finish |= steps
        self.operands += tuple(vectors)
        self.absorbed += (term.node,) if term.node else ()
        return True

    def scale_and_shift(self, operands: Sequence[View], strides: Mapping[int, int]) -> list[View]:
        """With these strides along a loop's axes."""
        given, unused = iter(operands[2:]), View(NO_SLOT, 0, self.type.dtype, ())
        return [strided(next(given) if self.finish & step else unused, strides) for step in (SCALES, SHIFTS)]
