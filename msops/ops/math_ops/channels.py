"""Operators whose second operand has one value for each channel."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msops.compiler.terms import Lowering, Term, seen_as
from msops.dtype import Type
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.math_ops.arithmetic import Add
from msops.ops.math_ops.base import (
    Elementwise,
    floating,
)
from msops.ops.math_ops.rectifiers import LeakyReLU
from msops.ops.math_ops.slopes import Slope
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class PerChannel(Elementwise):
    """Its attribute is the channels' axis, which is 1 or -1."""

    overwritable = 1

    @classmethod
    def check_shapes(cls, axis: int, x: TensorType, values: TensorType) -> None:
        raise NotImplementedError

    @classmethod
    def infer(cls, attrs: int, *types: TensorType) -> TensorType:
        for name, x in zip(cls.parameters, types, strict=True):
            checks.tensor(cls.name, name, x)
        cls.check_shapes(attrs, *types)
        return result_type(cls.operand_dtype(*types), types[0].shape, types[:1])

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        x, values = operands
        shape = _lined_up(at.attrs, len(x.type.shape), values.type.size)
        strides = (*values.type.strides, *[0] * len(shape))[: len(shape)]
        return super().lower(at, x, seen_as(tensor_type(values.type.dtype, shape, strides), values))

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> list[Tensor | None]:
        x, values = call.operands
        spread = values.reshape(_lined_up(call.attrs, x.ndim, values.size))
        of_x, of_values = super().backward(call._replace(operands=(x, spread)), grad)
        if of_values is not None and spread.ndim > 1:
            of_values = of_values.sum((0, *range(2, x.ndim)))
        return [of_x, of_values]


def _lined_up(axis: int, rank: int, channels: int) -> tuple[int, ...]:
    """The shape in which the values broadcast along their axis."""
    return (channels, *[1] * (rank - 2 if axis == 1 else 0)) if rank else ()


class BiasAdd(PerChannel):
    """See `bias_add`. With the `data_format` "NHWC", the channels are the last axis."""

    formula, partials = Add.formula, Add.partials
    parameters = ("input_x", "bias")

    def __init__(self, data_format: str = "NCHW") -> None:
        if not isinstance(data_format, str):
            raise TypeError(complaint(self.name, "data_format", "a string", checks.describe(data_format)))
        if data_format not in ("NCHW", "NHWC", "NCDHW"):
            raise ValueError(complaint(self.name, "data_format", "'NCHW', 'NHWC' or 'NCDHW'", repr(data_format)))
        self.data_format = self.format = data_format

    def __call__(self, input_x: Tensor, bias: Tensor) -> Tensor:
        return apply(BiasAdd, -1 if self.data_format == "NHWC" else 1, input_x, bias)

    @classmethod
    def check_shapes(cls, axis: int, x: TensorType, values: TensorType) -> None:
        if len(x.shape) < 2:
            raise ValueError(complaint(cls.name, "input_x", "of rank 2 or more", f"the shape {x.shape}"))
        if values.shape != (x.shape[axis],):
            raise ValueError(complaint(cls.name, "bias", f"of the shape ({x.shape[axis]},)", values.shape))


def bias_add(input_x: Tensor, bias: Tensor) -> Tensor:
    """`input_x` plus one bias for each index of its axis 1.

    >>> ops.bias_add(Tensor([[[1, 2], [3, 4]]]), Tensor([10, 20])).tolist()
    [[[11, 12], [23, 24]]]
    """
    return apply(BiasAdd, 1, input_x, bias)


class PReLU(PerChannel):
    """See `prelu`."""

    formula = LeakyReLU.formula
    parameters = ("input", "weight")
    partials = (
        Slope("where({x} > 0, {g}, {g} * {y})", y=lambda x, weight: x <= 0),
        Slope("where({x} > 0, 0, {g} * {x})", x=lambda x: x <= 0),
    )

    def __call__(self, input: Tensor, weight: Tensor) -> Tensor:
        return apply(PReLU, 1, input, weight)

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        return floating(types[0].dtype)

    @classmethod
    def check_shapes(cls, axis: int, x: TensorType, values: TensorType) -> None:
        channels = x.shape[1] if len(x.shape) > 1 else 1
        if values.shape not in ((1,), (channels,)):
            raise ValueError(complaint(cls.name, "weight", f"of the shape (1,) or ({channels},)", values.shape))


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`input` where it is positive, and `weight * input` elsewhere. There is one weight, or one for each of axis 1.

    >>> ops.prelu(Tensor([[-2.0, -2.0], [3.0, 3.0]]), Tensor([0.5, 0.25])).tolist()
    [[-1.0, -0.5], [3.0, 3.0]]
    """
    return apply(PReLU, 1, input, weight)
