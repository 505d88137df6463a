"""Elementwise operators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.compiler.terms import Lowering, Term, compute, copy
from msops.dtype import Type, float32, float64, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import TensorType, result_type
from msops.ops import checks
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import apply
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class BitwiseOr(Primitive):
    """See `bitwise_or`."""

    overwritable = 2

    def __call__(self, x: Tensor | int, y: Tensor | int) -> Tensor:
        return apply(BitwiseOr, None, x, y)

    @classmethod
    def infer(cls, attrs: None, x: TensorType, y: TensorType) -> TensorType:
        checks.kind(cls.name, "x", x, "biu")
        checks.kind(cls.name, "y", y, "biu")
        return result_type(checks.common_dtype(cls.name, x, y), checks.broadcast_shape(cls.name, x, y), (x, y))

    @classmethod
    def guard(cls, attrs: None, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, x: Term, y: Term) -> Term:
        return compute(at.type, "{0} | {1}", (x, y), at.type.dtype)


def bitwise_or(input: Tensor | int, other: Tensor | int, *, out: Tensor | None = None) -> Tensor:
    """`input | other` for bool and integers, with broadcasting and promotion. Either may be a scalar.

    >>> ops.bitwise_or(Tensor([1, 2, 4]), 8).tolist()
    [9, 10, 12]
    """
    if out is None:
        return apply(BitwiseOr, None, input, other)
    apply_into([out], "out", BitwiseOr, None, input, other)
    return out


class Cosh(Primitive):
    """See `cosh`."""

    overwritable = 1

    def __call__(self, input: Tensor) -> Tensor:
        return apply(Cosh, None, input)

    @classmethod
    def infer(cls, attrs: None, x: TensorType) -> TensorType:
        checks.tensor(cls.name, "input", x)
        return result_type(x.dtype if x.dtype.kind == "f" else float32, x.shape, [x])

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        wide = at.type.dtype is float64
        return compute(at.type, "maths.cosh({0})", [x], float64 if wide else float32, cost=0.3 if wide else 0.1)


def cosh(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`(exp(x) + exp(-x)) / 2` of each element, within 2 ulp. Integers and bool give float32.

    >>> ops.cosh(Tensor([0.0, float("-inf")])).tolist()
    [1.0, inf]
    """
    if out is None:
        return apply(Cosh, None, input)
    apply_into([out], "out", Cosh, None, input)
    return out


class Cast(Primitive):
    """See `cast`."""

    def __call__(self, input_x: Tensor | float, dtype: Any) -> Tensor:
        return cast(input_x, dtype)

    @staticmethod
    def infer(dtype: Type, x: TensorType) -> TensorType:
        return result_type(dtype, x.shape, [x])

    @classmethod
    def guard(cls, attrs: Type, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        return copy(at.type, x)


def cast(input: Tensor | float, dtype: Any) -> Tensor:
    """A copy in another dtype. Floats truncate into integers, and integers wrap.

    >>> ops.cast(Tensor([1.9, -1.9]), msops.int32).tolist()
    [1, -1]
    """
    if type(dtype) is not Type:
        try:
            dtype = pytype_to_dtype(dtype)
        except TypeError:
            raise TypeError(complaint("Cast", "dtype", "bool or an integer or floating type", repr(dtype))) from None
    return apply(Cast, dtype, input)
