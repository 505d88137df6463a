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


class Pattern(NamedTuple):
    """A label for each axis of the factors and of the result. Those that the result lacks are summed over.

    Such a label has one size in both factors. Along any other they broadcast, and one that both lack has size 1.
    """

    a: Shape
    b: Shape
    out: Shape
    order: Shape | None = None  # of the result's axes in memory, if not C's


def contract(type: TensorType, a: Term, b: Term, pattern: Pattern) -> Term:
    """The result in the factors' working dtype, with the layout of `type`."""
    type = tensor_type(working_dtype(type.dtype), type.shape, type.strides)
    sizes = dict(zip(pattern.a, a.type.shape, strict=True))
    summed = [label for label in pattern.a if label not in pattern.out and sizes[label] != 1]
    a_labels, b_labels = pattern.a, pattern.b
    if len(summed) > 1:
        larger, labels = (a, a_labels) if a.type.size >= b.type.size else (b, b_labels)
        summed.sort(key=lambda label: -abs(larger.type.strides[labels.index(label)]))
        (a, a_labels), (b, b_labels) = _merged(a, a_labels, summed), _merged(b, b_labels, summed)
    wanted = (*pattern.out, summed[0] if summed else None)
    places = _places(a_labels, wanted), _places(b_labels, wanted)
    return row_product(type, a, b, places) or Product(type, a, b, places, math.prod(map(sizes.__getitem__, summed)))


def _places(labels: Shape, wanted: Sequence[int | None]) -> Places:
    return tuple([labels.index(label) if label in labels else None for label in wanted])


def _merged(x: Term, labels: Shape, summed: Sequence[int]) -> tuple[Term, Shape]:
    """A factor with the summed axes as one, its last, under the first of their labels. That may take a copy."""
    dtype, shape, axes = x.type.dtype, x.type.shape, [*map(labels.index, summed)]
    others = [axis for axis in range(len(shape)) if axis not in axes]
    if len(merged_axes([shape[axis] for axis in axes], [x.type.strides[axis] for axis in axes])) > 1:
        others.sort(key=lambda axis: -abs(x.type.strides[axis]))
        stays_last = [axis for axis in others if x.type.strides[axis] == 1]  # so the copy moves whole rows
        order = [*[axis for axis in others if axis not in stays_last], *axes, *stays_last]
        x = copy(tensor_type(dtype, shape, dense_strides(shape, tuple(order))), x)
    merged_shape = [*[shape[axis] for axis in others], math.prod([shape[axis] for axis in axes])]
    merged = strided_type(dtype, merged_shape, [x.type.strides[axis] for axis in (*others, axes[-1])])
    return Alias(merged, x), (*[labels[axis] for axis in others], summed[0])
