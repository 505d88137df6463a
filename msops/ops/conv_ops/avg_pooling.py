"""Average pooling."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.tasks.sliding import geometry, windows
from msops.compiler.tasks.sliding.windows import pooled_type
from msops.compiler.terms import Constant, Lowering, Term, compute, copy
from msops.dtype import float64
from msops.graph.types import Array, Shape, TensorType
from msops.kernels.products import working_dtype
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.conv_ops.pooling import (
    Even,
    Layout,
    OutputSize,
    Pool,
    covers_all,
    even,
    infer_pooled,
    padded_window,
    pixels_of_windows,
    windows_of_pixels,
    with_batch,
)
from msops.ops.conv_ops.window import (
    Sizes,
    Window,
    numbers,
    of_rank,
    on_both_sides,
    remembered,
    through_nchw,
)
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops.base import total
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

#: In place of a divisor: a window's pixels inside the image, or inside the image and its padding
INSIDE, PADDED = 0, -1


def _divisors(layout: Layout, divisor: int, sizes: Shape) -> list[Array]:
    """For each row of windows and for each column. A window's divisor is their product."""
    counts = [axis.count for axis in pixels_of_windows(layout, sizes)]
    if divisor > 0:
        return [np.full_like(counts[0], divisor), np.ones_like(counts[1])]
    if divisor == INSIDE or isinstance(layout, Even):
        return counts
    return [
        np.minimum(
            slide.size + sum(layout.padding(axis, slide.size)) - np.arange(slide.windows) * slide.stride, slide.taps
        )
        for axis, slide in enumerate(layout.slides(sizes))
    ]


class _Means(Primitive):
    """The attributes are the windows and the divisor."""

    @classmethod
    def infer(cls, attrs: tuple[Layout, int], x: TensorType) -> TensorType:
        return infer_pooled(cls.name, attrs[0], x, "f")

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        if not at.type.size:
            return copy(at.type, Constant(0))
        (layout, divisor), sizes, dtype = at.attrs, x.type.shape[2:], working_dtype(x.type.dtype)
        grid, (down, across) = pixels_of_windows(layout, sizes), _divisors(layout, divisor, sizes)
        if covers_all(grid, sizes):
            count = Constant(int(down[0] * across[0]))
            return compute(at.type, "{0} / {1}", [total(x, (2, 3), dtype), count], float64)
        return windows.means(dtype, x, grid, [down, across])

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply(_AvgPoolGrad, (*call.attrs, call.operands[0].shape), grad),)


class _AvgPoolGrad(Primitive):
    @classmethod
    def infer(cls, attrs: tuple[Layout, int, Shape], grad: TensorType) -> TensorType:
        return pooled_type(grad.dtype, attrs[2])

    @classmethod
    def lower(cls, at: Lowering, grad: Term) -> Term:
        if not grad.type.size:
            return copy(at.type, Constant(0))
        (layout, divisor, _), sizes, dtype = at.attrs, at.type.shape[2:], working_dtype(at.type.dtype)
        down, across = _divisors(layout, divisor, sizes)
        if covers_all(pixels_of_windows(layout, sizes), sizes):
            return compute(at.type, "{0} / {1}", [grad, Constant(int(down[0] * across[0]))], dtype)
        grid = windows_of_pixels(layout, sizes)
        if np.ptp(down) or np.ptp(across):
            divided = windows.means(dtype, grad, [*map(geometry.each_alone, grad.type.shape[2:])], [down, across])
            return windows.means(dtype, divided, grid, [1, 1])
        return windows.means(dtype, grad, grid, [max(down[0], 1), max(across[0], 1)])

    @staticmethod
    def backward(call: Call, image: Tensor) -> tuple[Tensor]:
        return (apply(AvgPool, call.attrs[:2], image),)


class AvgPool(_Means, Pool):
    """The mean of each window. "same" gives ceil(size / stride) of them, and its padding does not count."""

    def __init__(
        self, kernel_size: Sizes = 1, strides: Sizes = 1, pad_mode: str = "VALID", data_format: str = "NCHW"
    ) -> None:
        super().__init__(kernel_size, strides, pad_mode, data_format)

    def __call__(self, x: Tensor) -> Tensor:
        if self.format == "NHWC":
            return through_nchw(self.name, functools.partial(apply, AvgPool, (self._window, INSIDE)), x)
        return apply(AvgPool, (self._window, INSIDE), x)


def divisor_of(op: str, count_include_pad: Any, divisor_override: Any) -> int:
    counted = PADDED if checks.flag(op, "count_include_pad", count_include_pad) else INSIDE
    return numbers(op, "divisor_override", divisor_override, 1, 0)[0] or counted


@remembered
def _mean_attrs(
    op: str, rank: int, kernel_size: Any, stride: Any, padding: Any, ceil_mode: Any, *counting: Any
) -> tuple[Window, int]:
    taps, stride = of_rank(op, rank, kernel_size=kernel_size, stride=stride)
    if rank == 2 and isinstance(padding, tuple | list) and len(padding) == 4:
        pads = numbers(op, "padding", padding, 4, 0)
    else:
        pads = on_both_sides(op, rank, padding)
    return padded_window(op, taps, stride, pads, (1, 1), ceil_mode), divisor_of(op, *counting)


def avg_pool2d(
    input_x: Tensor,
    kernel_size: Sizes = 1,
    stride: Sizes = 1,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int = 0,
) -> Tensor:
    """The mean of each window of (N, C, H, W) images; or its sum over `divisor_override`, if that is not 0.

    `padding` is one number, or top, bottom, left and right. With `ceil_mode`, a last window may stick out.

    >>> ops.avg_pool2d(Tensor([[[[1.0, 2.0, 3.0], [3.0, 4.0, 5.0]]]]), 2).tolist()
    [[[[2.5, 3.5]]]]
    """
    attrs = _mean_attrs("avg_pool2d", 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
    return apply(AvgPool, attrs, input_x)


def avg_pool1d(
    input_x: Tensor,
    kernel_size: Sizes = 1,
    stride: Sizes = 1,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """`avg_pool2d` for the shape (N, C, L).

    >>> ops.avg_pool1d(Tensor([[[1.0, 2.0, 4.0]]]), 2).tolist()
    [[[1.5, 3.0]]]
    """
    attrs = _mean_attrs("avg_pool1d", 1, kernel_size, stride, padding, ceil_mode, count_include_pad, 0)
    return with_batch("avg_pool1d", functools.partial(apply, AvgPool, attrs), input_x, 3)


class AdaptiveAvgPool2D(_Means):
    """See `adaptive_avg_pool2d`."""

    def __init__(self, output_size: OutputSize) -> None:
        self.output_size = tuple(even(self.name, output_size))

    def __call__(self, x: Tensor) -> Tensor:
        return adaptive_avg_pool2d(x, self.output_size)  # type: ignore[arg-type]


def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Means that bring the last two axes of (N, C, H, W) or (C, H, W) to `output_size`, in which None keeps a size.

    Window `i` of `n` runs from floor(i * size / n) to ceil((i + 1) * size / n).

    >>> ops.adaptive_avg_pool2d(Tensor([[[1.0, 2.0, 4.0]]]), (None, 2)).tolist()
    [[[1.5, 3.0]]]
    """
    attrs = even("AdaptiveAvgPool2D", output_size), INSIDE
    return with_batch("AdaptiveAvgPool2D", functools.partial(apply, AdaptiveAvgPool2D, attrs), input)
