"""Convolution layers."""

from __future__ import annotations

import math
from typing import Any

from msops import ops
from msops.dtype import float32
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.initializers import HeUniform, Init, Uniform, initializer
from msops.nn.layer import settings
from msops.ops.arguments import shape_of
from msops.ops.conv_ops.window import Sizes, numbers, of_rank, on_both_sides, one_of
from msops.ops.parameter import Parameter
from msops.ops.tensor import Tensor

__all__ = ["Conv1d", "Conv1dTranspose", "Conv2d", "Conv2dTranspose"]


class _Conv(Cell):
    """Holds the settings and the Parameters. Public models derive from it, so it has MindSpore's arguments."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        pad_mode: str,
        padding: Sizes,
        dilation: tuple[int, ...],
        group: int,
        has_bias: bool,
        weight_init: Init | None,
        bias_init: Init | None,
        data_format: str = "NCHW",
        transposed: bool = False,
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels = settings.positive(self, "in_channels", in_channels)
        self.out_channels = out_channels = settings.positive(self, "out_channels", out_channels)
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.pad_mode, self.padding = pad_mode, padding
        self.group = group = settings.positive(self, "group", group)
        self.has_bias = settings.flag(self, "has_bias", has_bias)
        self.data_format = one_of(self.cls_name, "data_format", data_format, "NCHW", "NHWC")
        if in_channels % group or out_channels % group:
            expected = f"a divisor of the {in_channels} in_channels and the {out_channels} out_channels"
            raise ValueError(complaint(self.cls_name, "group", expected, group))
        first, second = (in_channels, out_channels // group) if transposed else (out_channels, in_channels // group)
        shape = (first, *kernel_size, second) if self.data_format == "NHWC" else (first, second, *kernel_size)
        self.weight_init = HeUniform(math.sqrt(5)) if weight_init is None else weight_init
        self.weight = Parameter(initializer(self.weight_init, shape, dtype), name="weight")
        self.bias_init, self.bias = bias_init, None
        if has_bias:
            self.bias_init = Uniform(1 / math.sqrt(math.prod(shape[1:]))) if bias_init is None else bias_init
            self.bias = Parameter(initializer(self.bias_init, out_channels, dtype), name="bias")

    def extend_repr(self) -> str:
        names = "kernel_size", "stride", "pad_mode", "padding", "dilation", "group", "has_bias"
        text = ", ".join([f"{name}={getattr(self, name)}" for name in (*names, "weight_init", "bias_init")])
        channels = f"input_channels={self.in_channels}, output_channels={self.out_channels}"
        return f"{channels}, {text}, format={self.data_format}"


def _primitive_settings(layer: _Conv) -> dict[str, Any]:
    names = "kernel_size", "pad_mode", "stride", "dilation", "group", "data_format"
    return {name: getattr(layer, name) for name in names} | {"pad": layer.padding}


class Conv2d(_Conv):
    """`ops.conv2d` with its own weight and bias, both by default uniform within `1 / sqrt(fan_in)`.

    `padding` is one number, or top, bottom, left and right, and needs the `pad_mode` "pad".

    >>> nn.Conv2d(1, 1, 3, weight_init="ones")(ops.ones((1, 1, 2, 3))).tolist()
    [[[[4.0, 6.0, 4.0], [4.0, 6.0, 4.0]]]]
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        pad_mode: str = "same",
        padding: Sizes = 0,
        dilation: Sizes = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        data_format: str = "NCHW",
        dtype: Any = float32,
    ) -> None:
        taps, steps, gaps = of_rank(self.cls_name, 2, kernel_size=kernel_size, stride=stride, dilation=dilation)
        rest = group, has_bias, weight_init, bias_init, data_format
        super().__init__(in_channels, out_channels, taps, steps, pad_mode, padding, gaps, *rest, dtype=dtype)
        self.conv2d = ops.Conv2D(self.out_channels, **_primitive_settings(self))
        self.bias_add = ops.BiasAdd(self.data_format)

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv2d(x, self.weight)
        return self.bias_add(y, self.bias) if self.has_bias and self.bias is not None else y


class _RowConv(_Conv):
    """A layer of rank 1, whose window has one row."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        pad_mode: str = "same",
        padding: int = 0,
        dilation: int = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        dtype: Any = float32,
    ) -> None:
        taps, steps, gaps = of_rank(self.cls_name, 1, kernel_size=kernel_size, stride=stride, dilation=dilation)
        if isinstance(weight_init, Tensor):
            shape_of(self.cls_name, "weight_init", weight_init, 3, 3)
            weight_init = ops.expand_dims(weight_init, 2)
        pads, rest = on_both_sides(self.cls_name, 1, padding), (group, has_bias, weight_init, bias_init, "NCHW")
        transposed = isinstance(self, _ConvTranspose)
        super().__init__(in_channels, out_channels, taps, steps, pad_mode, pads, gaps, *rest, transposed, dtype)
        self._add_primitives()

    def _add_primitives(self) -> None:
        raise NotImplementedError


class Conv1d(_RowConv):
    """`Conv2d` for the shape (N, C, L). As in MindSpore, its weight has the shape (out, in / group, 1, kernel_size).

    >>> nn.Conv1d(1, 1, 2, weight_init="ones")(Tensor([[[1.0, 2.0, 4.0]]])).tolist()
    [[[3.0, 6.0, 4.0]]]
    """

    def _add_primitives(self) -> None:
        self.conv2d = ops.Conv2D(self.out_channels, **_primitive_settings(self))
        # Subclasses in public models compute with these.
        self.bias_add, self.expand_dims, self.squeeze = ops.BiasAdd(), ops.ExpandDims(), ops.Squeeze(2)

    def construct(self, x: Tensor) -> Tensor:
        shape_of(self.cls_name, "x", x, 3, 3)
        y = self.conv2d(self.expand_dims(x, 2), self.weight)
        return self.squeeze(self.bias_add(y, self.bias) if self.has_bias and self.bias is not None else y)


class _ConvTranspose(_Conv):
    def _add_primitives(self) -> None:
        self.conv2d_transpose = ops.Conv2DTranspose(self.in_channels, **_primitive_settings(self))
        self.bias_add = ops.BiasAdd()

    def _transposed(self, x: Tensor) -> Tensor:
        batch, _, *sizes = shape_of(self.cls_name, "x", x, 4, 4)
        op = self.conv2d_transpose
        for axis, stride in enumerate(self.stride):
            overlap = (self.kernel_size[axis] - 1) * self.dilation[axis] + 1 - stride
            extra = {"same": 0, "valid": max(overlap, 0), "pad": overlap - sum(op.pad[2 * axis : 2 * axis + 2])}
            sizes[axis] = sizes[axis] * stride + extra[op.pad_mode]
        y = op(x, self.weight, (batch, self.out_channels, *sizes))
        return self.bias_add(y, self.bias) if self.has_bias and self.bias is not None else y


class Conv2dTranspose(_ConvTranspose):
    """The transpose of `Conv2d`. Its weight has the shape (in_channels, out_channels / group, height, width).

    "same" gives `size * stride` results. As in MindSpore, `output_padding` adds zeros at the bottom and the right.

    >>> nn.Conv2dTranspose(1, 1, (1, 2), (1, 2), weight_init="ones")(Tensor([[[[1.0, 2.0]]]])).tolist()
    [[[[1.0, 1.0, 2.0, 2.0]]]]
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        pad_mode: str = "same",
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        dtype: Any = float32,
    ) -> None:
        taps, steps, gaps = of_rank(self.cls_name, 2, kernel_size=kernel_size, stride=stride, dilation=dilation)
        rest = group, has_bias, weight_init, bias_init
        super().__init__(
            in_channels, out_channels, taps, steps, pad_mode, padding, gaps, *rest, transposed=True, dtype=dtype
        )
        self._add_primitives()
        self.output_padding = output_padding
        self._extra = bottom, right = numbers(self.cls_name, "output_padding", output_padding, least=0)
        if bottom >= max(steps[0], gaps[0]) or right >= max(steps[1], gaps[1]):
            expected = "less than the stride or the dilation"
            raise ValueError(complaint(self.cls_name, "output_padding", expected, output_padding))
        if (bottom or right) and self.conv2d_transpose.pad_mode != "pad":
            raise ValueError(
                complaint(self.cls_name, "output_padding", "0 unless the pad_mode is 'pad'", output_padding)
            )

    def construct(self, x: Tensor) -> Tensor:
        y, (bottom, right) = self._transposed(x), self._extra
        return ops.pad(y, (0, right, 0, bottom)) if bottom or right else y


class Conv1dTranspose(_ConvTranspose, _RowConv):
    """`Conv2dTranspose` for the shape (N, C, L).

    >>> nn.Conv1dTranspose(1, 1, 2, 2, weight_init="ones")(Tensor([[[1.0, 2.0]]])).tolist()
    [[[1.0, 1.0, 2.0, 2.0]]]
    """

    def construct(self, x: Tensor) -> Tensor:
        shape_of(self.cls_name, "x", x, 3, 3)
        return ops.squeeze(self._transposed(ops.expand_dims(x, 2)), 2)
