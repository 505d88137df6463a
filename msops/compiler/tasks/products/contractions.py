"""Lowers a sum of products over any axes of two arrays to a product over one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from msops.compiler.tasks.products.matrices import Places
from msops.compiler.tasks.products.product import Product
from msops.compiler.tasks.products.rows import row_product
from msops.compiler.terms import Alias, Term, copy
from msops.graph.types import Shape, TensorType, dense_strides, strided_type, tensor_type
from msops.graph.views import merged_axes
from msops.kernels.products import working_dtype

_SHORT_PIECE = 48  # rows or columns
_WORTH_COPIES = 24  # multiply-adds for each element


class Pattern(NamedTuple):
    """A label for each axis of the factors and of the result. Those that the result lacks are summed over.

    Such a label has one size in both factors. Along any other they broadcast, and one that both lack has size 1.
    """

    a: Shape
    b: Shape
    out: Shape
    order: Shape | None = None  # of the result's axes in memory, if not C's


def contract(type: TensorType, a: Term, b: Term, pattern: Pattern) -> Term:
    """The result in the factors' working dtype. It has the layout of `type`, unless that breaks up its matrices."""
    type = tensor_type(working_dtype(type.dtype), type.shape, type.strides)
    factors = [_Labelled(a, pattern.a), _Labelled(b, pattern.b)]
    summed = [label for label in pattern.a if label not in pattern.out and factors[0].size(label) != 1]
    depth = math.prod(map(factors[0].size, summed))
    if len(summed) > 1:
        summed = max(factors, key=lambda factor: factor.term.type.size).slowest_first(summed)
    free: list[list[int]] = [[], []]
    if len(pattern.out) > 2 and type.size and depth >= _WORTH_COPIES:
        type, free = _gathered(type, pattern.out, factors)
    factors = [factor.merged(summed, own) for factor, own in zip(factors, free, strict=True)]
    if summed and depth and type.size and max(factors, key=lambda factor: factor.term.type.size).stride(summed[0]) < 0:
        factors = [factor.flipped(summed[0]) for factor in factors]  # so that only the smaller needs a copy
    (a, _), (b, _), wanted = *factors, (*pattern.out, summed[0] if summed else None)
    places = factors[0].places(wanted), factors[1].places(wanted)
    return row_product(type, a, b, places) or Product(type, a, b, places, depth)


class _Labelled(NamedTuple):
    term: Term
    labels: Shape

    def size(self, label: int) -> int:
        return self.term.type.shape[self.labels.index(label)] if label in self.labels else 1

    def stride(self, label: int) -> int:
        return self.term.type.strides[self.labels.index(label)]

    def slowest_first(self, labels: Sequence[int]) -> list[int]:
        return sorted(labels, key=lambda label: -abs(self.stride(label)))

    def places(self, wanted: Sequence[int | None]) -> Places:
        return tuple([self.labels.index(label) if label in self.labels else None for label in wanted])

    def flipped(self, label: int) -> _Labelled:
        type, step = self.term.type, self.stride(label)
        strides = [-step if own == label else stride for own, stride in zip(self.labels, type.strides, strict=True)]
        view = Alias(strided_type(type.dtype, type.shape, strides), self.term, (self.size(label) - 1) * step)
        return self._replace(term=view)

    def merged(self, summed: list[int], free: list[int]) -> _Labelled:
        """A view or a copy with the `summed` axes as one, under their first label, and the `free` ones in one run."""
        if len(summed) < 2 and len(free) < 2:
            return self
        x, dtype, shape = self, self.term.type.dtype, self.term.type.shape
        if any([len(merged_axes([*map(x.size, own)], [*map(x.stride, own)])) > 1 for own in (summed, free)]):
            groups = [[label] for label in x.slowest_first(x.labels) if label not in summed + free] + [summed, free]
            groups.sort(key=lambda group: 1 in map(self.stride, group))  # so that the copy moves whole rows
            order = tuple([x.labels.index(label) for group in groups for label in group])
            x = x._replace(term=copy(tensor_type(dtype, shape, dense_strides(shape, order)), x.term))
        others = [label for label in x.labels if label not in summed]
        sizes = [*map(x.size, others), math.prod(map(x.size, summed))]
        view = Alias(strided_type(dtype, sizes, [*map(x.stride, (*others, summed[-1]))]), x.term)
        return _Labelled(view, (*others, summed[0]))


def _gathered(type: TensorType, labels: Shape, factors: Sequence[_Labelled]) -> tuple[TensorType, list[list[int]]]:
    """If the rows or the columns lie in short pieces: a layout of the result with each in one, and their labels."""
    free = [
        [label for label in labels if own.size(label) > 1 and other.size(label) == 1]
        for own, other in (factors, factors[::-1])
    ]
    if max(map(len, free)) < 2:
        return type, [[], []]
    free = [factor.slowest_first(own) for factor, own in zip(factors, free, strict=True)]
    totals, is_broken = [], False
    for factor, own in zip(factors, free, strict=True):
        strides = [type.strides[labels.index(label)] for label in own]
        runs = [run[0] for run in merged_axes([*map(factor.size, own)], [*map(factor.stride, own)], strides)]
        totals.append(math.prod(runs))
        is_broken |= len(runs) > 1 and max(runs) < _SHORT_PIECE
    if not is_broken or min(totals) < _WORTH_COPIES:
        return type, [[], []]
    order = [*[label for label in labels if label not in free[0] + free[1]], *free[0], *free[1]]
    return tensor_type(type.dtype, type.shape, dense_strides(type.shape, tuple(map(labels.index, order)))), free
