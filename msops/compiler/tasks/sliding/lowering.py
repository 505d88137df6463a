"""The terms for a convolution and for the gradient of its weights, by how their channels can fill the lanes."""

from __future__ import annotations

import math

from msops.compiler.tasks.products.contractions import Pattern, contract
from msops.compiler.tasks.sliding import costs, geometry, windows
from msops.compiler.tasks.sliding.base import Block, image_type, permuted, pieces
from msops.compiler.tasks.sliding.convolution import Convolution
from msops.compiler.tasks.sliding.correlation import Correlation
from msops.compiler.tasks.sliding.geometry import Slide, Slides
from msops.compiler.tasks.sliding.marching import marching
from msops.compiler.terms import Alias, Term, copy
from msops.dtype import Type
from msops.graph.types import Shape, TensorType, strided_type, tensor_type
from msops.kernels.target import register_width

_SMALL_BYTES = 4 << 20
_PIXELS_PER_TAP = 16


def convolved_type(dtype: Type, shape: Shape, groups: int) -> TensorType:
    return (windows.pooled_type if groups == shape[1] > 1 else image_type)(dtype, shape)


def convolve(dtype: Type, shape: Shape, x: Term, weight: Term, slides: Slides, groups: int, transposed: bool) -> Term:
    """If `transposed`, `x` has a pixel for each window and the result is what they slide over. No tensor is empty."""
    if marched := marching(dtype, shape, x, weight, slides, groups, transposed):
        return marched
    if groups == x.type.shape[1] == shape[1] > 1:
        return windows.weighted_sums(dtype, x, permuted(weight, (1, 0, 2, 3)), _grid(slides, transposed))
    if _is_dense(slides, groups):
        pattern = Pattern((0, 4, 2, 3), (4, 1, 2, 3) if transposed else (1, 4, 2, 3), (0, 1, 2, 3))
        return contract(image_type(dtype, shape), x, weight, pattern)
    whole = Convolution(dtype, shape, x, weight, slides, groups, transposed)
    if groups > 1 or 2 * shape[1] > register_width(dtype) or weight.type.shape[2:] == (1, 1):
        return whole
    products = _products_with_taps(dtype, x, permuted(weight, (2, 3, 1, 0) if transposed else (2, 3, 0, 1)))
    adding = Block.of(shape).pixels * windows.cycles_per_vector(whole.problem.taps / math.prod(whole.problem.periods))
    moving, room = 4 * products.type.size / register_width(dtype), max(2 * x.type.size, _SMALL_BYTES // dtype.itemsize)
    nanoseconds = products.cost * products.type.size + (adding + moving) * costs.NANOSECONDS_PER_CYCLE
    if nanoseconds > 0.8 * whole.cost * whole.type.size or products.type.size > room:
        return whole
    return windows.sums_of_taps(products, _grid(slides, transposed), weight.type.shape[2:])


def _is_dense(slides: Slides, groups: int) -> bool:
    """Whether it has one pixel and one tap. For a few rows, matrix products have better ways than packing weights."""
    return groups == 1 and all([slide[:3] == (1, 1, 1) and not slide.before for slide in slides])


def _grid(slides: Slides, transposed: bool) -> windows.Grid:
    return [*map(geometry.windows_of_pixels if transposed else geometry.taps_of_windows, slides)]


def _products_with_taps(dtype: Type, x: Term, weight: Term) -> Term:
    """A few output channels cannot fill the lanes, but their taps can. `weight` has the input channels last."""
    (batch, inputs, height, width), outputs = x.type.shape, math.prod(weight.type.shape[:3])
    matrix = Alias(tensor_type(dtype, (outputs, inputs, 1, 1)), copy(tensor_type(dtype, weight.type.shape), weight))
    slides = Slide(height, height, 1, 1, 1, 0), Slide(width, width, 1, 1, 1, 0)
    return Convolution(dtype, (batch, outputs, height, width), x, matrix, slides, 1, False)


def partial_weights(dtype: Type, x: Term, grad: Term, slides: Slides, groups: int) -> Term:
    """Terms of the weights' gradient along its first axes, of which there are up to two more."""
    inputs, outputs, width = x.type.shape[1], grad.type.shape[1], register_width(dtype)
    if groups == inputs == outputs > 1:
        return _partial_depthwise(dtype, x, grad, slides)
    if _is_dense(slides, groups):
        return contract(
            tensor_type(dtype, (outputs, inputs, 1, 1)), grad, x, Pattern((4, 0, 2, 3), (4, 1, 2, 3), (0, 1, 2, 3))
        )
    swapped_work = outputs * pieces(inputs, width) * slides[0].size * slides[1].size
    usual_work = inputs * pieces(outputs, width) * slides[0].windows * slides[1].windows
    if groups > 1 or max(slides[0].stride, slides[1].stride) > 1 or 1.5 * swapped_work > usual_work:
        return Correlation(dtype, x, grad, slides, groups)
    # The input channels fill the lanes better. Sliding the gradient over the input gives the taps in reverse.
    down, across = (Slide(n, size, taps, 1, gap, (taps - 1) * gap - before) for size, n, taps, _, gap, before in slides)
    sums = permuted(Correlation(dtype, grad, x, (down, across), 1), (0, 2, 1, 3, 4))
    *kept, row_step, step = sums.type.strides
    last = (down.taps - 1) * row_step + (across.taps - 1) * step
    return Alias(tensor_type(dtype, sums.type.shape, (*kept, -row_step, -step)), sums, last)


def _partial_depthwise(dtype: Type, x: Term, grad: Term, slides: Slides) -> Term:
    """For each image and each strip of its rows, which stays in the cache while the taps take turns."""
    down, across = slides
    rows = pieces(_PIXELS_PER_TAP * down.taps * across.taps, across.windows)
    sums = windows.weighted_sums(
        dtype, x, grad, [geometry.windows_of_taps(down, rows), geometry.windows_of_taps(across, across.windows)]
    )
    (batch, channels, *_), (image_step, channel_step, row_step, step) = sums.type.shape, sums.type.strides
    shape = batch, pieces(down.windows, rows), channels, 1, down.taps, across.taps
    return Alias(strided_type(dtype, shape, (image_step, down.taps * row_step, channel_step, 0, row_step, step)), sums)
