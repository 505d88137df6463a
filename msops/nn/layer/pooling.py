"""Pooling layers. Each takes a batch, or one sample without its batch axis."""

from __future__ import annotations

import functools
from typing import Any

from msops import ops
from msops.dtype import int64
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.layer import settings
from msops.ops.applying import apply
from msops.ops.arguments import shape_of
from msops.ops.conv_ops.avg_pooling import INSIDE, PADDED, divisor_of
from msops.ops.conv_ops.max_pooling import maxima
from msops.ops.conv_ops.pooling import OutputSize, padded_window, with_batch
from msops.ops.conv_ops.window import Sizes, Window, of_rank, on_both_sides, one_of, pads_of, through_nchw
from msops.ops.tensor import Tensor

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveMaxPool1d", "AdaptiveMaxPool2d", "AvgPool1d", "AvgPool2d",
    "MaxPool1d", "MaxPool2d",
]  # fmt: skip


class _PoolNd(Cell):
    _rank = 2

    def __init__(self, kernel_size: Sizes, stride: Sizes, pad_mode: str, data_format: str = "NCHW") -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, stride
        self.pad_mode = one_of(self.cls_name, "pad_mode", pad_mode, "VALID", "SAME", "PAD")
        self.format = one_of(self.cls_name, "data_format", data_format, "NCHW", "NHWC")

    def _window_of(self, padding: Sizes, dilation: Sizes, ceil_mode: bool) -> Window:
        op, pads = self.cls_name, on_both_sides(self.cls_name, self._rank, padding)
        taps, stride, gaps = of_rank(
            op, self._rank, kernel_size=self.kernel_size, stride=self.stride, dilation=dilation
        )
        window = padded_window(op, taps, stride, pads, gaps, ceil_mode)
        if pads_of(op, self.pad_mode, pads) is None:
            return window._replace(pads=None, ceil_mode=False)
        return window

    def _pooled(self, x: Tensor) -> Any:
        raise NotImplementedError

    def construct(self, x: Tensor) -> Any:
        pooled = self._pooled if self.format == "NCHW" else functools.partial(through_nchw, self.cls_name, self._pooled)
        return with_batch(self.cls_name, pooled, x, self._rank + 2)

    def extend_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}, pad_mode={self.pad_mode}"


class MaxPool2d(_PoolNd):
    """`ops.max_pool2d`. `padding`, `dilation`, `return_indices` and `ceil_mode` need the `pad_mode` "pad".

    >>> nn.MaxPool2d(2, 2, "same")(Tensor([[[[1.0, 2.0, 3.0], [6.0, 5.0, 4.0]]]])).tolist()
    [[[[6.0, 4.0]]]]
    """

    def __init__(
        self,
        kernel_size: Sizes = 1,
        stride: Sizes = 1,
        pad_mode: str = "valid",
        padding: Sizes = 0,
        dilation: Sizes = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, data_format)
        self.padding, self.return_indices = padding, return_indices
        self._window = self._window_of(padding, dilation, ceil_mode)
        if self.pad_mode != "PAD" and (return_indices or ceil_mode or self._window.dilation != (1, 1)):
            expected = "'pad' for a dilation, return_indices or ceil_mode"
            raise ValueError(complaint(self.cls_name, "pad_mode", expected, repr(pad_mode)))
        if return_indices and self.format == "NHWC":
            raise ValueError(complaint(self.cls_name, "data_format", "'NCHW' for return_indices", repr(data_format)))

    def _pooled(self, x: Tensor) -> Any:
        if self.return_indices:
            return tuple(apply(ops.MaxPool, (self._window, int64), x))
        return maxima(ops.MaxPool, self._window, x)


class MaxPool1d(MaxPool2d):
    """`MaxPool2d` for the shape (N, C, L).

    >>> nn.MaxPool1d(2)(Tensor([[[1.0, 3.0, 2.0]]])).tolist()
    [[[3.0, 3.0]]]
    """

    _rank = 1

    def __init__(
        self,
        kernel_size: int = 1,
        stride: int = 1,
        pad_mode: str = "valid",
        padding: Sizes = 0,
        dilation: Sizes = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, padding, dilation, return_indices, ceil_mode)


class AvgPool2d(_PoolNd):
    """`ops.avg_pool2d`. As in MindSpore, the padding of "same" does not count, unless `ceil_mode` is set.

    >>> nn.AvgPool2d(2, 2, "same")(Tensor([[[[1.0, 2.0, 3.0], [6.0, 5.0, 4.0]]]])).tolist()
    [[[[3.5, 3.5]]]]
    """

    def __init__(
        self,
        kernel_size: Sizes = 1,
        stride: Sizes = 1,
        pad_mode: str = "valid",
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, data_format)
        override = 0 if divisor_override is None else settings.positive(self, "divisor_override", divisor_override)
        divisor = divisor_of(self.cls_name, count_include_pad, override)
        if self.pad_mode == "SAME" and divisor == PADDED and not ceil_mode:
            divisor = INSIDE
        self._attrs = self._window_of(padding, 1, ceil_mode), divisor

    def _pooled(self, x: Tensor) -> Any:
        return apply(ops.AvgPool, self._attrs, x)


class AvgPool1d(AvgPool2d):
    """`AvgPool2d` for the shape (N, C, L).

    >>> nn.AvgPool1d(2)(Tensor([[[1.0, 3.0, 2.0]]])).tolist()
    [[[2.0, 2.5]]]
    """

    _rank = 1

    def __init__(
        self,
        kernel_size: int = 1,
        stride: int = 1,
        pad_mode: str = "valid",
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, padding, ceil_mode, count_include_pad)


class AdaptiveAvgPool2d(Cell):
    """See `ops.adaptive_avg_pool2d`.

    >>> nn.AdaptiveAvgPool2d(1)(Tensor([[[[1.0, 2.0], [3.0, 6.0]]]])).tolist()
    [[[[3.0]]]]
    """

    def __init__(self, output_size: OutputSize) -> None:
        super().__init__()
        self.adaptive_avgpool2d = ops.AdaptiveAvgPool2D(output_size)

    def construct(self, input: Tensor) -> Tensor:
        return self.adaptive_avgpool2d(input)


class AdaptiveMaxPool2d(Cell):
    """See `ops.adaptive_max_pool2d`.

    >>> nn.AdaptiveMaxPool2d(1)(Tensor([[[[1.0, 2.0], [3.0, 6.0]]]])).tolist()
    [[[[6.0]]]]
    """

    def __init__(self, output_size: OutputSize, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def construct(self, input: Tensor) -> Any:
        return ops.adaptive_max_pool2d(input, self.output_size, self.return_indices)


class _AdaptivePool1d(Cell):
    def __init__(self, output_size: int) -> None:
        super().__init__()
        self.output_size = settings.positive(self, "output_size", output_size)

    def _as_image(self, input: Tensor) -> Tensor:
        shape_of(self.cls_name, "input", input, 3, 3)
        return ops.expand_dims(input, 2)


class AdaptiveAvgPool1d(_AdaptivePool1d):
    """`AdaptiveAvgPool2d` for the shape (N, C, L).

    >>> nn.AdaptiveAvgPool1d(2)(Tensor([[[1.0, 2.0, 3.0, 6.0]]])).tolist()
    [[[1.5, 4.5]]]
    """

    def construct(self, input: Tensor) -> Tensor:
        return ops.squeeze(ops.adaptive_avg_pool2d(self._as_image(input), (1, self.output_size)), 2)


class AdaptiveMaxPool1d(_AdaptivePool1d):
    """`AdaptiveMaxPool2d` for the shape (N, C, L).

    >>> nn.AdaptiveMaxPool1d(2)(Tensor([[[1.0, 2.0, 3.0, 6.0]]])).tolist()
    [[[2.0, 6.0]]]
    """

    def construct(self, x: Tensor) -> Tensor:
        return ops.squeeze(ops.adaptive_max_pool2d(self._as_image(x), (1, self.output_size)), 2)
