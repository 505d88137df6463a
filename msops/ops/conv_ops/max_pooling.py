"""Max pooling."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.extremes import first_extreme
from msops.compiler.tasks.sliding import windows
from msops.compiler.tasks.sliding.base import has_channels_last
from msops.compiler.tasks.sliding.windows import pooled_type
from msops.compiler.terms import Alias, Constant, Lowering, Term, copy
from msops.dtype import Type, int32, int64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, tensor_type
from msops.graph.views import reshaped_strides
from msops.kernels.products import working_dtype
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.conv_ops.pooling import (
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
    on_both_sides,
    pair,
    remembered,
    through_nchw,
)
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops.base import extreme
from msops.ops.shape_ops.ranges import arange
from msops.ops.tape import Call, is_tracked

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class _Maxima(Primitive):
    """The attributes are the windows, and the dtype of the maxima's indices if those are a second result."""

    @classmethod
    def infer(cls, attrs: tuple[Layout, Type | None], x: TensorType) -> TensorType | tuple[TensorType, ...]:
        layout, index = attrs
        values = infer_pooled(cls.name, layout, x, "iuf")
        return (
            (values, pooled_type(int64 if x.shape[2] * x.shape[3] >> 31 else index, values.shape)) if index else values
        )

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term | tuple[Term, ...]:
        if not at.type.size:
            return tuple([copy(result.type, Constant(0)) for result in at.node.results])
        dtype, grid = working_dtype(x.type.dtype), pixels_of_windows(at.attrs[0], x.type.shape[2:])
        index = at.attrs[1] and at.node.results[1].type.dtype
        if not covers_all(grid, x.type.shape[2:]) or windows.fills_lanes(x.type):
            return windows.maxima_and_places(dtype, index, x, grid) if index else windows.maxima(dtype, x, grid)
        batch, channels, height, width = x.type.shape
        flat = batch, channels, 1, height * width
        if (has_channels_last(x.type) and channels > 1) or (index and not reshaped_strides(x.type, flat)):
            x = copy(tensor_type(x.type.dtype, x.type.shape), x)
        if not index:
            return extreme("maximum", x, (2, 3), at.type)
        rows = Alias(tensor_type(x.type.dtype, flat, reshaped_strides(x.type, flat)), x)
        return first_extreme(at.type, index, rows, 3, False)

    @staticmethod
    def backward(call: Call, grad: Tensor, *_: Tensor) -> tuple[Tensor]:
        (x,), indices = call.operands, call.results[1]
        if indices.shape[2:] == (1, 1) and not windows.fills_lanes(x._source.type):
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
        grid = windows_of_pixels(at.attrs[0], at.type.shape[2:])
        return windows.sums_at_places(working_dtype(at.type.dtype), grad, indices, grid)

    @staticmethod
    def backward(call: Call, image: Tensor) -> tuple[Tensor, None]:
        indices = call.operands[1]
        return image.flatten(start_dim=2).gather_elements(2, indices.flatten(start_dim=2)).reshape(indices.shape), None


def maxima(op: type[_Maxima], layout: Layout, x: Tensor) -> Tensor:
    """Without their indices, which only a gradient needs."""
    return apply(op, (layout, int32), x)[0] if is_tracked(x) else apply(op, (layout, None), x)


class MaxPool(_Maxima, Pool):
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
        return tuple(apply(MaxPoolWithArgmaxV2, (self._window, self.argmax_type), x))


@remembered
def _max_window(op: str, kernel_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: Any) -> Window:
    taps, pads = pair(op, "kernel_size", kernel_size), on_both_sides(op, 2, pair(op, "padding", padding, 0))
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
        return tuple(apply(MaxPoolWithArgmaxV2, (window, int64), x))
    return maxima(MaxPoolWithArgmaxV2, window, x)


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
        return with_batch(op.name, lambda x: tuple(apply(op, (layout, int64), x)), input)
    return with_batch(op.name, functools.partial(maxima, op, layout), input)
