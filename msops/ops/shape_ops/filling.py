"""New tensors that hold one value, or a copy. In a graph they fuse into what reads them, and take no memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.terms import Constant, Lowering, Term, copy
from msops.dtype import Type, float32, int64, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, whole_numbers
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand
from msops.ops.shape_ops.base import new_type, without_axes
from msops.ops.tape import passed_on

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor


def dtype_or(default: Type, dtype: Any) -> Type:
    return default if dtype is None else dtype if type(dtype) is Type else pytype_to_dtype(dtype)


class Constants(Primitive):
    """`number` everywhere. The attributes are the shape and the dtype, and there is no operand."""

    number: ClassVar[int]
    backward = None

    @classmethod
    def infer(cls, attrs: tuple[Shape, Type]) -> TensorType:
        return new_type(cls.name, attrs[1], attrs[0])

    @classmethod
    def lower(cls, at: Lowering) -> Term:
        return copy(at.type, Constant(cls.number))

    @classmethod
    def like(cls, op: str, x: Tensor, dtype: Any) -> Tensor:
        type = (x if isinstance(x, Operand) else as_tensor(op, "input", x))._source.type
        return apply(cls, (type.shape, type.dtype if dtype is None else pytype_to_dtype(dtype)))


class Zeros(Constants):
    """See `zeros`."""

    number = 0

    def __call__(self, size: Ints, dtype: Any = None) -> Tensor:
        return zeros(size, dtype)


def zeros(size: Ints, dtype: Any = None) -> Tensor:
    """A Tensor of zeros, by default of float32.

    >>> ops.zeros((1, 2)).tolist()
    [[0.0, 0.0]]
    """
    return apply(Zeros, (whole_numbers("Zeros", "size", size), dtype_or(float32, dtype)))


class Ones(Constants):
    """See `ones`."""

    number = 1

    def __call__(self, shape: Ints, dtype: Any = None) -> Tensor:
        return ones(shape, dtype)


def ones(shape: Ints, dtype: Any = None) -> Tensor:
    """A Tensor of ones, by default of float32.

    >>> ops.ones(2, msops.int8).tolist()
    [1, 1]
    """
    return apply(Ones, (whole_numbers("Ones", "shape", shape), dtype_or(float32, dtype)))


class ZerosLike(Primitive):
    """See `zeros_like`."""

    def __call__(self, x: Tensor) -> Tensor:
        return Zeros.like("ZerosLike", x, None)


def zeros_like(input: Tensor, *, dtype: Any = None) -> Tensor:
    """Zeros in the shape of the input, and by default in its dtype.

    >>> ops.zeros_like(Tensor([5, 6])).tolist()
    [0, 0]
    """
    return Zeros.like("ZerosLike", input, dtype)


class OnesLike(Primitive):
    """See `ones_like`."""

    def __call__(self, x: Tensor) -> Tensor:
        return Ones.like("OnesLike", x, None)


def ones_like(input: Tensor, *, dtype: Any = None) -> Tensor:
    """Ones in the shape of the input, and by default in its dtype.

    >>> ops.ones_like(Tensor([5, 6])).tolist()
    [1, 1]
    """
    return Ones.like("OnesLike", input, dtype)


class Filling(Primitive):
    """A scalar or a Tensor, cast and broadcast. The attributes are the shape, and the dtype or None for its own."""

    backward = staticmethod(passed_on)

    @classmethod
    def infer(cls, attrs: tuple[Shape, Type | None], value: TensorType) -> TensorType:
        shape, dtype = attrs
        result = new_type(cls.name, dtype or checks.common_dtype(cls.name, value), shape)
        fits = all([own in (size, 1) for own, size in zip(value.shape[::-1], shape[::-1], strict=False)])
        if value.size != 1 and (len(value.shape) > len(shape) or not fits):
            raise ValueError(complaint(cls.name, "value", f"of a shape that broadcasts to {shape}", value.shape))
        return result

    @classmethod
    def guard(cls, attrs: Any, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, value: Term) -> Term:
        return copy(at.type, without_axes(value) if value.type.size == 1 else value)


class Fill(Filling):
    """See `fill`."""

    def __call__(self, dtype: Any, dims: Ints, x: Tensor | float) -> Tensor:
        return fill(dtype, dims, x)


class FillV2(Filling):
    """`value` everywhere, in its own dtype."""

    def __call__(self, shape: Ints, value: Tensor | float) -> Tensor:
        return apply(FillV2, (whole_numbers("FillV2", "shape", shape), None), value)


def fill(type: Any, shape: Ints, value: Tensor | float) -> Tensor:
    """A Tensor of the dtype `type` with `value` everywhere.

    >>> ops.fill(msops.float32, (2,), 7).tolist()
    [7.0, 7.0]
    """
    return apply(Fill, (whole_numbers("Fill", "shape", shape), pytype_to_dtype(type)), value)


def full(size: Ints, fill_value: Tensor | float, *, dtype: Any = None) -> Tensor:
    """A Tensor with `fill_value` everywhere. As in MindSpore, the default dtype is int64 whatever the value is.

    >>> ops.full((2,), 1.5).tolist(), ops.full((2,), 1.5, dtype=msops.float32).tolist()
    ([1, 1], [1.5, 1.5])
    """
    return apply(Fill, (whole_numbers("Fill", "size", size), dtype_or(int64, dtype)), fill_value)


def full_like(input: Tensor, fill_value: Tensor | float, *, dtype: Any = None) -> Tensor:
    """`fill_value` in the shape of the input, and by default in its dtype.

    >>> ops.full_like(Tensor([5, 6]), 7).tolist()
    [7, 7]
    """
    type = as_tensor("full_like", "input", input)._source.type
    return apply(Fill, (type.shape, dtype_or(type.dtype, dtype)), fill_value)


class ScalarToTensor(Filling):
    """See `scalar_to_tensor`."""

    def __call__(self, x: float, dtype: Any = float32) -> Tensor:
        return scalar_to_tensor(x, dtype)


def scalar_to_tensor(input_x: float, dtype: Any = float32) -> Tensor:
    """A number as a 0-d Tensor.

    >>> ops.scalar_to_tensor(3).item()
    3.0
    """
    return apply(ScalarToTensor, ((), dtype_or(float32, dtype)), input_x)


class Identity(Primitive):
    """A copy in C order."""

    backward = staticmethod(passed_on)

    def __call__(self, input_x: Tensor) -> Tensor:
        return apply(Identity, None, input_x)

    @classmethod
    def infer(cls, attrs: None, x: TensorType) -> TensorType:
        checks.tensor(cls.name, "input_x", x)
        return tensor_type(x.dtype, x.shape)

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        return copy(at.type, x)


def identity(x: Any) -> Any:
    """The argument itself, whatever it is.

    >>> ops.identity((1, 2))
    (1, 2)
    """
    return x
