"""The ways to combine elements, for generated kernels."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from msops.dtype import Type, integer_range
from msops.kernels.jit.lanes import Lanes, constant, greater, lesser, where
from msops.kernels.jit.shuffles import shuffle
from msops.kernels.limits import value_range


class Reducer(NamedTuple):
    combine: Callable[[Lanes, Lanes], Lanes]
    identity: Callable[[Type], float]

    def start(self, dtype: Type, width: int) -> Lanes:
        return constant(self.identity(dtype), dtype, width)

    def fold(self, x: Lanes, width: int) -> Lanes:
        """Combine halves until `width` lanes are left."""
        while x.width > width:
            half = x.width // 2
            x = self.combine(shuffle(x, x, range(half)), shuffle(x, x, range(half, x.width)))
        return x

    def add_along(self, total: Lanes, x: Lanes, valid: Lanes | None = None) -> Lanes:
        """Fold `x` to the width of the total, which may have a wider dtype, and combine it with that."""
        x = x if valid is None else where(valid, x, self.identity(x.dtype))
        return self.combine(total, self.fold(x, total.width).to(total.dtype))


def _least(dtype: Type) -> float:
    return value_range(dtype)[0]


def _greatest(dtype: Type) -> float:
    return value_range(dtype)[1]


add = Reducer(operator.add, lambda dtype: 0)
multiply = Reducer(operator.mul, lambda dtype: 1)
maximum = Reducer(greater, _least)  # on floats, these two may lose a NaN: use keys where that matters
minimum = Reducer(lesser, _greatest)


def _flip(bits: Lanes) -> Lanes:
    """Between the bits of a float and an integer of the same order, in which -0.0 comes before 0.0."""
    return bits ^ ((bits >> (8 * bits.dtype.itemsize - 1)) & integer_range(bits.dtype)[1])


def key_for_maximum(x: Lanes) -> Lanes:
    """With keys, NaN wins, and the result does not depend on the order of the elements."""
    return where(x.differs(x), _greatest(x.bits().dtype), _flip(x.bits()))


def key_for_minimum(x: Lanes) -> Lanes:
    return where(x.differs(x), _least(x.bits().dtype), _flip(x.bits()))


def from_key(key: Lanes, dtype: Type) -> Lanes:
    return _flip(key).view(dtype)
