"""Convolution and its two gradients. The gradients of each of the three are the other two."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.sliding.lowering import convolve, convolved_type, partial_weights
from msops.compiler.terms import Alias, Constant, Lowering, Term, copy
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, tensor_type
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import shape_of
from msops.ops.conv_ops.window import (
    Sizes,
    Window,
    check_image,
    numbers,
    of_rank,
    on_both_sides,
    one_of,
    pads_of,
    pair,
    remembered,
    through_nchw,
)
from msops.ops.math_ops.channels import bias_add
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops import float_for, total
from msops.ops.shape_ops import expand_dims, squeeze
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

#: The window, the number of groups, and the number of channels that the convolution gives
Attrs = tuple[Window, int, int]


def _check_operands(op: str, attrs: Attrs, name: str, x: TensorType, weight: TensorType) -> None:
    window, groups, channels = attrs
    check_image(op, name, x)
    check_image(op, "weight", weight)
    if weight.dtype is not x.dtype:
        raise TypeError(complaint(op, "weight", f"of the dtype {x.dtype} of '{name}'", weight.dtype))
    if weight.shape[0] != channels or weight.shape[2:] != window.taps:
        expected = f"of the shape ({channels}, _, {window.taps[0]}, {window.taps[1]})"
        raise ValueError(complaint(op, "weight", expected, weight.shape))
    if channels % groups:
        raise ValueError(complaint(op, "group", f"a divisor of the weight's first size {channels}", groups))


def _lower(at: Lowering, attrs: Attrs, x: Term, weight: Term, transposed: bool) -> Term:
    window, groups, _ = attrs
    if not (at.type.size and x.type.size):
        return copy(at.type, Constant(0))
    dtype, slides = float_for(at.type.dtype), window.slides((at.type if transposed else x.type).shape[2:])
    return convolve(dtype, at.type.shape, x, weight, slides, groups, transposed)


class _Convolution(Primitive):
    def _configure(
        self,
        out_channel: int,
        kernel_size: Sizes,
        mode: int,
        pad_mode: str,
        pad: Sizes,
        stride: Sizes,
        dilation: Sizes,
        group: int,
        data_format: str,
    ) -> None:
        (self.out_channel,) = numbers(self.name, "out_channel", out_channel, 1)
        (self.group,) = numbers(self.name, "group", group, 1)
        self.kernel_size = numbers(self.name, "kernel_size", kernel_size)
        self.stride = (1, 1, *pair(self.name, "stride", stride))
        self.dilation = (1, 1, *pair(self.name, "dilation", dilation))
        self.pad = self.padding = numbers(self.name, "pad", pad, 4, least=0)
        window = Window(self.kernel_size, self.stride[2:], self.dilation[2:], pads_of(self.name, pad_mode, self.pad))
        if checks.integer(self.name, "mode", mode) != 1:
            raise ValueError(complaint(self.name, "mode", "1", mode))
        self.mode, self.pad_mode, self.groups = mode, pad_mode.lower(), self.group
        self.data_format = self.format = one_of(self.name, "data_format", data_format, "NCHW", "NHWC")
        self._attrs: Attrs = window, self.group, self.out_channel


class Conv2D(_Convolution):
    """See `conv2d`. `pad` is one number, or top, bottom, left and right. With "NHWC", the weight's axes move alike."""

    def __init__(
        self,
        out_channel: int,
        kernel_size: Sizes,
        mode: int = 1,
        pad_mode: str = "valid",
        pad: Sizes = 0,
        stride: Sizes = 1,
        dilation: Sizes = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None:
        self._configure(out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format)

    def __call__(self, x: Tensor, weight: Tensor) -> Tensor:
        if self.format == "NHWC":
            return through_nchw(self.name, functools.partial(apply, Conv2D, self._attrs), x, weight)
        return apply(Conv2D, self._attrs, x, weight)

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType, weight: TensorType) -> TensorType:
        window, groups, channels = attrs
        _check_operands(cls.name, attrs, "x", x, weight)
        if x.shape[1] != weight.shape[1] * groups:
            expected = f"of {weight.shape[1] * groups} channels, for {groups} group(s) and the weight {weight.shape}"
            raise ValueError(complaint(cls.name, "x", expected, f"the shape {x.shape}"))
        return convolved_type(x.dtype, (x.shape[0], channels, *window.counts(cls.name, x.shape[2:])), groups)

    @classmethod
    def lower(cls, at: Lowering, x: Term, weight: Term) -> Term:
        return _lower(at, at.attrs, x, weight, transposed=False)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        x, weight = call.operands
        return (
            apply(Conv2DBackpropInput, (call.attrs, x.shape), grad, weight) if call.needs[0] else None,
            apply(_Conv2DBackpropFilter, call.attrs, grad, x) if call.needs[1] else None,
        )


@remembered
def _attrs(op: str, weight: Shape, stride: Any, pad_mode: Any, padding: Any, dilation: Any, groups: Any) -> Attrs:
    rank = len(weight) - 2
    taps, strides, dilations = of_rank(op, rank, kernel_size=weight[2:], stride=stride, dilation=dilation)
    pads = pads_of(op, pad_mode, on_both_sides(op, rank, padding))
    return Window(taps, strides, dilations, pads), numbers(op, "groups", groups, 1)[0], weight[0]


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    pad_mode: str = "valid",
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """The cross-correlation of (N, C, H, W) images with weights of the shape (out_channels, C / groups, height, width).

    "valid" pads nothing, "pad" puts `padding` zeros on both sides, and "same" gives ceil(size / stride) results.

    Wide 3x3 layers use Winograd's algorithm. Their error is about 1e-6 of the largest nearby result in float32, and a
    NaN or inf reaches the results up to 4 times the dilation away.

    >>> ops.conv2d(Tensor([[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]]), Tensor([[[[1.0, 0.0], [0.0, 10.0]]]])).tolist()
    [[[[51.0, 62.0]]]]
    """
    attrs = _attrs("Conv2D", shape_of("Conv2D", "weight", weight, 4, 4), stride, pad_mode, padding, dilation, groups)
    result: Tensor = apply(Conv2D, attrs, input, weight)
    return result if bias is None else bias_add(result, bias)


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    pad_mode: str = "valid",
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """`conv2d` for inputs of the shape (N, C, L) and weights of the shape (out_channels, C / groups, length).

    >>> ops.conv1d(Tensor([[[1.0, 2.0, 4.0]]]), Tensor([[[-1.0, 1.0]]])).tolist()
    [[[1.0, 2.0]]]
    """
    shape_of("conv1d", "input", input, 3, 3)
    attrs = _attrs("conv1d", shape_of("conv1d", "weight", weight, 3, 3), stride, pad_mode, padding, dilation, groups)
    result = squeeze(apply(Conv2D, attrs, expand_dims(input, 2), expand_dims(weight, 2)), 2)
    return result if bias is None else bias_add(result, bias)


class Conv2DBackpropInput(_Convolution):
    """The gradient by its input of the `Conv2D` with these settings. It is called with the shape of that input.

    `pad_list` is for MindSpore's compiler: the padding follows from `pad_mode` and `pad`.
    """

    def __init__(
        self,
        out_channel: int,
        kernel_size: Sizes,
        pad_mode: str = "valid",
        pad: Sizes = 0,
        pad_list: Sizes | None = None,
        mode: int = 1,
        stride: Sizes = 1,
        dilation: Sizes = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None:
        self._configure(out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format)
        self.pad_list = pad_list

    def __call__(self, out_backprop: Tensor, filter: Tensor, input_sizes: Ints) -> Tensor:
        op = Conv2DTranspose if isinstance(self, Conv2DTranspose) else Conv2DBackpropInput
        shape = arguments.integers(self.name, "input_sizes", input_sizes)
        if self.format == "NHWC":
            attrs = self._attrs, (*shape[:1], *shape[3:], *shape[1:3])
            return through_nchw(self.name, functools.partial(apply, op, attrs), out_backprop, filter)
        return apply(op, (self._attrs, shape), out_backprop, filter)

    @classmethod
    def infer(cls, attrs: tuple[Attrs, Shape], grad: TensorType, weight: TensorType) -> TensorType:
        (window, groups, channels), shape = attrs
        _check_operands(cls.name, attrs[0], "input", grad, weight)
        if len(shape) != 4 or min(shape) < 0 or shape[1] != weight.shape[1] * groups:
            expected = f"four sizes, with {weight.shape[1] * groups} channels"
            raise ValueError(complaint(cls.name, "input_sizes", expected, shape))
        convolved = shape[0], channels, *window.counts(cls.name, shape[2:])
        if grad.shape != convolved:
            raise ValueError(
                complaint(cls.name, "input", f"of the shape {convolved} for a result of {shape}", grad.shape)
            )
        return convolved_type(grad.dtype, shape, groups)

    @classmethod
    def lower(cls, at: Lowering, grad: Term, weight: Term) -> Term:
        return _lower(at, at.attrs[0], grad, weight, transposed=True)

    @staticmethod
    def backward(call: Call, image: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (grad, weight), attrs = call.operands, call.attrs[0]
        return (
            apply(Conv2D, attrs, image, weight) if call.needs[0] else None,
            apply(_Conv2DBackpropFilter, attrs, grad, image) if call.needs[1] else None,
        )


class Conv2DTranspose(Conv2DBackpropInput):
    """Another name for `Conv2DBackpropInput`."""


@remembered
def _transposed_attrs(
    shape: Shape, weight: Shape, stride: Any, padding: Any, output_padding: Any, groups: Any, dilation: Any
) -> tuple[Attrs, Shape]:
    op = "conv_transpose2d"
    window, groups, channels = _attrs(op, weight, stride, "pad", padding, dilation, groups)
    pads, sizes = list(window.pads or ()), []
    for axis, extra in enumerate(numbers(op, "output_padding", output_padding, least=0)):
        step, gap = window.stride[axis], window.dilation[axis]
        if extra >= max(step, gap):
            raise ValueError(complaint(op, "output_padding", "less than the stride or the dilation", output_padding))
        pads[2 * axis + 1] -= extra
        sizes.append((shape[2 + axis] - 1) * step + (window.taps[axis] - 1) * gap + 1 - sum(pads[2 * axis :][:2]))
    return (window._replace(pads=tuple(pads)), groups, channels), (shape[0], weight[1] * groups, *sizes)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The transpose of `conv2d`, for weights of the shape (C, out_channels / groups, height, width).

    `padding` is cut off both sides of the result, and `output_padding` less at the bottom and the right.

    >>> ops.conv_transpose2d(Tensor([[[[1.0, 2.0]]]]), Tensor([[[[1.0, 10.0]]]]), stride=2).tolist()
    [[[[1.0, 10.0, 2.0, 20.0]]]]
    """
    shapes = shape_of("conv_transpose2d", "input", input, 4, 4), shape_of("conv_transpose2d", "weight", weight, 4, 4)
    attrs = _transposed_attrs(*shapes, stride, padding, output_padding, groups, dilation)
    result: Tensor = apply(Conv2DTranspose, attrs, input, weight)
    return result if bias is None else bias_add(result, bias)


class _Conv2DBackpropFilter(Primitive):
    @classmethod
    def infer(cls, attrs: Attrs, grad: TensorType, x: TensorType) -> TensorType:
        window, groups, channels = attrs
        return tensor_type(x.dtype, (channels, x.shape[1] // groups, *window.taps))

    @classmethod
    def lower(cls, at: Lowering, grad: Term, x: Term) -> Term:
        window, groups, _ = at.attrs
        if not (grad.type.size and x.type.size):
            return copy(at.type, Constant(0))
        dtype, slides = float_for(at.type.dtype), window.slides(x.type.shape[2:])
        parts = partial_weights(dtype, x, grad, slides, groups)
        sums = total(parts, tuple(range(len(parts.type.shape) - 4)), dtype) if parts.type.size > at.type.size else parts
        return copy(at.type, Alias(tensor_type(sums.type.dtype, at.type.shape, sums.type.strides[-4:]), sums))

    @staticmethod
    def backward(call: Call, weight: Tensor) -> tuple[Tensor | None, Tensor | None]:
        grad, x = call.operands
        return (
            apply(Conv2D, call.attrs, x, weight) if call.needs[0] else None,
            apply(Conv2DBackpropInput, (call.attrs, x.shape), grad, weight) if call.needs[1] else None,
        )
