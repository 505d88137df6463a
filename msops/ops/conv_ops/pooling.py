"""Pooling. An operator's attributes start with its windows, which either slide or divide the image evenly."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from msops.compiler.tasks.extremes import first_extreme
from msops.compiler.tasks.sliding import geometry, windows
from msops.compiler.tasks.sliding.base import has_channels_last
from msops.compiler.tasks.sliding.windows import Grid, pooled_type
from msops.compiler.terms import Alias, Constant, Lowering, Term, compute, copy
from msops.dtype import Type, float64, int32, int64
from msops.errors import complaint
from msops.graph.types import Array, Shape, TensorType, tensor_type
from msops.graph.views import reshaped_strides
from msops.kernels.products import working_dtype
from msops.ops import checks
from msops.ops.applying import apply, apply_many
from msops.ops.conv_ops.window import (
    NO_PADS,
    Sizes,
    Window,
    check_image,
    numbers,
    on_both_sides,
    one_of,
    pair,
    remembered,
    shape_of,
    through_nchw,
)
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops.base import extreme, total
from msops.ops.shape_ops import expand_dims, squeeze
from msops.ops.shape_ops.ranges import arange
from msops.ops.tape import Call, is_tracked

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

#: In place of a divisor: a window's pixels inside the image, or inside the image and its padding
INSIDE, PADDED = 0, -1

OutputSize = int | tuple[int | None, int | None]


class Even(NamedTuple):
    """So many windows down and across, or with -1 one for each pixel."""

    rows: int
    columns: int

    def counts(self, op: str, sizes: Shape) -> Shape:
        return tuple([size if count < 0 else count for count, size in zip(self, sizes, strict=True)])


Layout = Window | Even


def _pixels_of_windows(layout: Layout, sizes: Shape) -> Grid:
    if isinstance(layout, Even):
        return [*map(geometry.even_windows, sizes, layout.counts("", sizes))]
    return [*map(geometry.taps_of_windows, layout.slides(sizes))]


def _windows_of_pixels(layout: Layout, sizes: Shape) -> Grid:
    if isinstance(layout, Even):
        return [*map(geometry.even_windows, layout.counts("", sizes), sizes)]
    return [*map(geometry.windows_of_pixels, layout.slides(sizes))]


def _is_global(grid: Grid, sizes: Shape) -> bool:
    return [axis.count.tolist() for axis in grid if len(axis.count) == 1] == [[size] for size in sizes]


def _result_type(op: str, layout: Layout, x: TensorType, kinds: str) -> TensorType:
    check_image(op, "x", x, kinds)
    if 0 in x.shape[2:]:
        raise ValueError(complaint(op, "x", "at least one pixel high and wide", f"the shape {x.shape}"))
    return pooled_type(x.dtype, (*x.shape[:2], *layout.counts(op, x.shape[2:])))


class _Pool(Primitive):
    def __init__(
        self, kernel_size: Sizes = 1, strides: Sizes = 1, pad_mode: str = "valid", data_format: str = "NCHW"
    ) -> None:
        self.kernel_size = (1, 1, *pair(self.name, "kernel_size", kernel_size))
        self.strides = (1, 1, *pair(self.name, "strides", strides))
        self.pad_mode = one_of(self.name, "pad_mode", pad_mode, "VALID", "SAME")
        self.data_format = self.format = one_of(self.name, "data_format", data_format, "NCHW", "NHWC")
        self._window = Window(self.kernel_size[2:], self.strides[2:], pads=None if self.pad_mode == "SAME" else NO_PADS)


# Maxima


class _Maxima(Primitive):
    """The attributes are the windows, and the dtype of the maxima's indices if those are a second result."""

    @classmethod
    def infer(cls, attrs: tuple[Layout, Type | None], x: TensorType) -> TensorType | tuple[TensorType, ...]:
        layout, index = attrs
        values = _result_type(cls.name, layout, x, "iuf")
        return (
            (values, pooled_type(int64 if x.shape[2] * x.shape[3] >> 31 else index, values.shape)) if index else values
        )

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term | tuple[Term, ...]:
        if not at.type.size:
            return tuple([copy(result.type, Constant(0)) for result in at.node.results])
        dtype, grid = working_dtype(x.type.dtype), _pixels_of_windows(at.attrs[0], x.type.shape[2:])
        is_global = _is_global(grid, x.type.shape[2:]) and not has_channels_last(x.type)
        if at.attrs[1] is None:
            return extreme("maximum", x, (2, 3), at.type) if is_global else windows.maxima(dtype, x, grid)
        index, flat = at.node.results[1].type.dtype, (*x.type.shape[:2], 1, x.type.shape[2] * x.type.shape[3])
        if is_global and (strides := reshaped_strides(x.type, flat)):
            return first_extreme(at.type, index, Alias(tensor_type(x.type.dtype, flat, strides), x), 3, False)
        return windows.maxima_and_places(dtype, index, x, grid)

    @staticmethod
    def backward(call: Call, grad: Tensor, *_: Tensor) -> tuple[Tensor]:
        (x,), indices = call.operands, call.results[1]
        if indices.shape[2:] == (1, 1) and not has_channels_last(x._source.type):
            places = arange(x.shape[2] * x.shape[3], dtype=indices.dtype).reshape(x.shape[2:])
            return (grad.where(places == indices, 0),)
        return (apply(_MaxPoolGrad, (call.attrs[0], x.shape), grad, indices),)


class _MaxPoolGrad(Primitive):
    @classmethod
    def infer(cls, attrs: tuple[Layout, Shape], grad: TensorType, indices: TensorType) -> TensorType:
        return pooled_type(grad.dtype, attrs[1])

    @classmethod
    def lower(cls, at: Lowering, grad: Term, indices: Term) -> Term:
        if not grad.type.size:
            return copy(at.type, Constant(0))
        grid = _windows_of_pixels(at.attrs[0], at.type.shape[2:])
        return windows.sums_at_places(working_dtype(at.type.dtype), grad, indices, grid)

    @staticmethod
    def backward(call: Call, image: Tensor) -> tuple[Tensor, None]:
        indices = call.operands[1]
        return image.flatten(start_dim=2).gather_elements(2, indices.flatten(start_dim=2)).reshape(indices.shape), None


def maxima(op: type[_Maxima], layout: Layout, x: Tensor) -> Tensor:
    """Without their indices, which only a gradient needs."""
    return apply_many(op, (layout, int32), x)[0] if is_tracked(x) else apply(op, (layout, None), x)


def padded_window(op: str, taps: Shape, stride: Shape, pads: Shape, dilation: Shape, ceil_mode: Any) -> Window:
    if pads[0] + pads[1] > taps[0] or pads[2] + pads[3] > taps[1]:
        raise ValueError(complaint(op, "padding", f"at most half of the kernel_size {taps}", pads))
    return Window(taps, stride, dilation, pads, checks.flag(op, "ceil_mode", ceil_mode))


class MaxPool(_Maxima, _Pool):
    """The maximum of each window. "same" gives ceil(size / stride) of them, and its padding never wins."""

    def __call__(self, x: Tensor) -> Tensor:
        if self.format == "NHWC":
            return through_nchw(self.name, functools.partial(maxima, MaxPool, self._window), x)
        return maxima(MaxPool, self._window, x)


class MaxPoolWithArgmaxV2(_Maxima):
    """See `max_pool2d`. It gives the maxima and their indices."""

    def __init__(
        self,
        kernel_size: Sizes,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilation: Sizes = (1, 1),
        ceil_mode: bool = False,
        argmax_type: Type = int64,
    ) -> None:
        if argmax_type is not int32 and argmax_type is not int64:
            raise TypeError(complaint(self.name, "argmax_type", "Int32 or Int64", argmax_type))
        self._window = window = _max_window(self.name, kernel_size, strides, pads, dilation, ceil_mode)
        self.kernel_size, self.strides, self.dilation = ((1, 1, *sizes) for sizes in window[:3])
        self.pads, self.ceil_mode, self.argmax_type = (1, 1, *pair(self.name, "pads", pads, 0)), ceil_mode, argmax_type

    def __call__(self, x: Tensor) -> tuple[Tensor, ...]:
        return tuple(apply_many(MaxPoolWithArgmaxV2, (self._window, self.argmax_type), x))


@remembered
def _max_window(op: str, kernel_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: Any) -> Window:
    taps, pads = pair(op, "kernel_size", kernel_size), on_both_sides(pair(op, "padding", padding, 0))
    stride = taps if stride is None else pair(op, "stride", stride)
    return padded_window(op, taps, stride, pads, pair(op, "dilation", dilation), ceil_mode)


def max_pool2d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    return_indices: bool = False,
    ceil_mode: bool = False,
) -> Any:
    """The maximum of each window of (N, C, H, W) images; with `return_indices`, also its int64 `row * W + column`.

    The first of equal maxima has the index and gets the gradient. NaN is greater than any number. With `ceil_mode`, a
    last window may stick out.

    >>> x = Tensor([[[[1.0, 2.0, 3.0, 3.0], [7.0, 0.0, 1.0, 2.0]]]])
    >>> values, indices = ops.max_pool2d(x, 2, return_indices=True)
    >>> values.tolist(), indices.tolist()
    ([[[[7.0, 3.0]]]], [[[[4, 2]]]])
    """
    window = _max_window("max_pool2d", kernel_size, stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(apply_many(MaxPoolWithArgmaxV2, (window, int64), x))
    return maxima(MaxPoolWithArgmaxV2, window, x)


@remembered
def even(op: str, output_size: Any) -> Even:
    sizes = output_size if isinstance(output_size, tuple | list) else (output_size, output_size)
    if output_size is None or len(sizes) != 2:
        error = TypeError if output_size is None else ValueError
        raise error(complaint(op, "output_size", "an integer or a pair", output_size))
    is_kept = [size is None or (size == -1 and sizes is output_size) for size in sizes]
    return Even(
        *[-1 if kept else numbers(op, "output_size", size, 1, 0)[0] for size, kept in zip(sizes, is_kept, strict=True)]
    )


def with_batch(op: str, function: Any, x: Tensor, rank: int = 4) -> Any:
    """Apply a function of images to a tensor of this rank or, without its batch axis, of one less.

    One of rank 3 has a single row.
    """
    shape = shape_of(op, "x", x, rank - 1, rank)
    if len(shape) == 4:
        return function(x)
    missing = (0,) * (len(shape) < rank) + (2,) * (rank == 3)
    result = function(functools.reduce(expand_dims, missing, x))
    return tuple([squeeze(y, missing) for y in result]) if isinstance(result, tuple) else squeeze(result, missing)


class AdaptiveMaxPool2D(_Maxima):
    """See `adaptive_max_pool2d`. It gives the maxima and their indices."""

    def __init__(self, output_size: OutputSize) -> None:
        self.output_size = tuple(even(self.name, output_size))

    def __call__(self, input_x: Tensor) -> Any:
        return adaptive_max_pool2d(input_x, self.output_size, True)  # type: ignore[arg-type]


def adaptive_max_pool2d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Any:
    """`max_pool2d` over the windows of `adaptive_avg_pool2d`.

    >>> ops.adaptive_max_pool2d(Tensor([[[1.0, 5.0, 2.0]]]), (1, 2)).tolist()
    [[[5.0, 5.0]]]
    """
    op, layout = AdaptiveMaxPool2D, even("AdaptiveMaxPool2D", output_size)
    if checks.flag(op.name, "return_indices", return_indices):
        return with_batch(op.name, lambda x: tuple(apply_many(op, (layout, int64), x)), input)
    return with_batch(op.name, functools.partial(maxima, op, layout), input)


# Means


def _divisors(layout: Layout, divisor: int, sizes: Shape) -> list[Array]:
    """For each row of windows and for each column. A window's divisor is their product."""
    counts = [axis.count for axis in _pixels_of_windows(layout, sizes)]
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
        return _result_type(cls.name, attrs[0], x, "f")

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        if not at.type.size:
            return copy(at.type, Constant(0))
        (layout, divisor), sizes, dtype = at.attrs, x.type.shape[2:], working_dtype(x.type.dtype)
        grid, (down, across) = _pixels_of_windows(layout, sizes), _divisors(layout, divisor, sizes)
        if _is_global(grid, sizes):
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
        if _is_global(_pixels_of_windows(layout, sizes), sizes):
            return compute(at.type, "{0} / {1}", [grad, Constant(int(down[0] * across[0]))], dtype)
        grid = _windows_of_pixels(layout, sizes)
        if np.ptp(down) or np.ptp(across):
            divided = windows.means(dtype, grad, [*map(geometry.each_alone, grad.type.shape[2:])], [down, across])
            return windows.means(dtype, divided, grid, [1, 1])
        return windows.means(dtype, grad, grid, [max(down[0], 1), max(across[0], 1)])

    @staticmethod
    def backward(call: Call, image: Tensor) -> tuple[Tensor]:
        return (apply(AvgPool, call.attrs[:2], image),)


class AvgPool(_Means, _Pool):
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
    taps, stride = (
        (1, *numbers(op, name, value, rank))[-2:] for name, value in (("kernel_size", kernel_size), ("stride", stride))
    )
    if rank == 2 and isinstance(padding, tuple | list) and len(padding) == 4:
        pads = numbers(op, "padding", padding, 4, 0)
    else:
        pads = on_both_sides((0, *numbers(op, "padding", padding, rank, 0))[-2:])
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
