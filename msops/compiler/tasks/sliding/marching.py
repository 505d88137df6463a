"""Convolution with small windows, and groups that lie within a vector. See `kernels/jit/sliding/marching.py`."""

from __future__ import annotations

from collections.abc import Hashable

from msops.compiler import staging
from msops.compiler.loop import Loop, threads_for
from msops.compiler.tasks.sliding.base import (
    Block,
    channels_last,
    image_type,
    later,
    pieces,
    position,
    strided,
)
from msops.compiler.tasks.sliding.costs import NANOSECONDS_PER_CYCLE
from msops.compiler.tasks.sliding.finishing import Finishing
from msops.compiler.tasks.sliding.geometry import Slide, Slides
from msops.compiler.terms import Alias, Term, copy
from msops.compiler.views import View
from msops.dtype import Type
from msops.graph.types import Shape, strided_type, tensor_type
from msops.kernels.sliding import Marcher, marching_kernel
from msops.kernels.target import register_width

_MOST_PRODUCTS = 72  # for each result. The kernel has them all unrolled.
_WIDEST = 7
_EVEN_STRIPS = 4  # with more for each thread, one more or less matters little
_TILE_BYTES = 64 << 10
_NEAR_BYTES = 1 << 20  # of a source that the cores' own caches may still hold


def marching(
    dtype: Type, shape: Shape, x: Term, weight: Term, slides: Slides, groups: int, transposed: bool
) -> Term | None:
    """See `convolve`. Whether it applies follows from the layer's settings, and never from the size of its images."""
    (down, across), channels, width = slides, shape[1], register_width(dtype)
    group = channels // groups
    if groups == 1 or x.type.shape[1] != channels or channels < max(width, 8) or group == width or width % group:
        return None
    if not (1 < down.taps <= _WIDEST and across.taps <= _WIDEST and group * down.taps * across.taps <= _MOST_PRODUCTS):
        return None
    if down.stride != across.stride or down.stride > 2 - transposed or max(down.dilation, across.dilation) > 1:
        return None
    if transposed:
        weight, slides = _turned(weight, group), (_reversed(down), _reversed(across))
    dense = tensor_type(dtype, weight.type.shape)
    return _Marching(shape, channels_last(x, dtype), weight if weight.type is dense else copy(dense, weight), slides)


def _reversed(slide: Slide) -> Slide:
    return slide._replace(size=slide.windows, windows=slide.size, before=slide.taps - 1 - slide.before)


def _turned(weight: Term, group: int) -> Term:
    """The weights of the convolution that is the transpose of one with a stride of 1."""
    dtype, (channels, _, height, width) = weight.type.dtype, weight.type.shape
    output, member, row, pixel = weight.type.strides
    shape, steps = (channels // group, group, group, height, width), (group * output, member, output, -row, -pixel)
    turned = Alias(strided_type(dtype, shape, steps), weight, (height - 1) * row + (width - 1) * pixel)
    return Alias(tensor_type(dtype, weight.type.shape), copy(tensor_type(dtype, shape), turned))


class _Marching(Finishing):
    def __init__(self, shape: Shape, x: Term, weights: Term, slides: Slides) -> None:
        dtype, (down, across) = x.type.dtype, slides
        super().__init__(image_type(dtype, shape), x, weights)
        self.slides, self.marcher = slides, Marcher(down.taps, across.taps, down.stride, weights.type.shape[1])
        cycles = 4 + weights.type.size / shape[1] / 2
        self.cost = cycles * NANOSECONDS_PER_CYCLE / register_width(dtype)

    def structure(self) -> Hashable:
        return self.slides, self.finish

    def choose(self) -> Block:
        """Each thread gets the rows that it had in the layer before, since they are in its cache."""
        threads, whole, height = threads_for(self.cost * self.type.size), self.whole, self.marcher.height()
        share, cached = pieces(whole.pixels, threads), _TILE_BYTES // (whole.channels * self.type.dtype.itemsize)
        # Each tile pays for the columns that start its march, so only very long rows are cut.
        block = whole.part(max(min(cached, share), height * min(whole.columns, max(cached, 32))), (height, 1))
        own = pieces(whole.rows, threads)
        if whole.images > 1 or own > _EVEN_STRIPS * height:
            return block
        return block._replace(rows=max(own, min(height, whole.rows)))

    def suits(self, block: Block) -> bool:
        return block.channels == self.whole.channels

    def add_stages(self, loop: Loop, axes: Block, results: list[View], final: View, operands: list[View]) -> None:
        (x, weights, *_), (down, across) = operands, self.slides
        is_far = self.operands[0].type.size * x.dtype.itemsize > _NEAR_BYTES
        views = [
            results[0],
            strided(x, {axes.images: x.strides[0]}),
            self._pack(loop, weights),
            final,
            later(position(axes.rows, down.stride), -down.before),
            later(position(axes.columns, across.stride), -across.before),
            *self.scale_and_shift(operands, {axes.images: 0}),
            loop.assembly.table([self.whole.channels, down.size, across.size, *x.strides[2:], is_far, self.finish]),
        ]
        loop.call(marching_kernel(self.marcher, x.dtype), views, axes[:3], [axes.columns], [axes.rows])

    def _pack(self, loop: Loop, weights: View) -> View:
        """Each thread transposes the weights for itself, which is quicker than reading them from another's cache."""
        taps = self.operands[1].type.size // self.whole.channels
        axes = tap, channel = loop.add_axis(taps), loop.add_axis(self.whole.channels)
        packed = loop.scratch(weights.dtype, axes, unbroken=axes)
        staging.copy(loop, packed, strided(weights, {tap: 1, channel: taps}), axes)
        loop.only_once()
        return packed
