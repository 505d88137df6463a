"""Rounding to whole numbers, and conversion between dtypes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.terms import Lowering, Term, compute, copy
from msops.dtype import Type, float32, float64, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import TensorType, result_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.math_ops.base import Unary
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand, array_of
from msops.ops.tape import passed_on

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Floor(Unary):
    """See `floor`."""

    formula = "maths.floor({0})"
    partials = ()


def floor(input: Tensor) -> Tensor:
    """The greatest whole number that is not above each element, in the input's dtype.

    >>> ops.floor(Tensor([1.5, -1.5])).tolist()
    [1.0, -2.0]
    """
    return apply(Floor, None, input)


class Ceil(Unary):
    """See `ceil`."""

    formula = "maths.ceil({0})"
    partials = ()


def ceil(input: Tensor) -> Tensor:
    """The least whole number that is not below each element, in the input's dtype.

    >>> ops.ceil(Tensor([1.5, -1.5])).tolist()
    [2.0, -1.0]
    """
    return apply(Ceil, None, input)


class Trunc(Unary):
    """See `trunc`."""

    formula = "maths.trunc({0})"
    partials = ()


def trunc(input: Tensor) -> Tensor:
    """Each element without its fraction, in the input's dtype.

    >>> ops.trunc(Tensor([1.5, -1.5])).tolist()
    [1.0, -1.0]
    """
    return apply(Trunc, None, input)


class Rint(Unary):
    """The nearest whole number, in the input's dtype. Ties go to the even one.

    >>> ops.Rint()(Tensor([0.5, 1.5, -2.6])).tolist()
    [0.0, 2.0, -3.0]
    """

    formula = "maths.rint({0})"
    partials = ()


class Round(Unary):
    """See `round`."""

    formula = "maths.rint({0})"
    partials = ()

    def __call__(self, input: Tensor, decimals: int = 0) -> Tensor:
        return round(input, decimals=decimals)

    @classmethod
    def infer(cls, decimals: int, *types: TensorType) -> TensorType:
        if abs(decimals) > 308:
            raise ValueError(complaint(cls.name, "decimals", "in [-308, 308]", decimals))
        return super().infer(decimals, *types)

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        decimals, dtype = at.attrs, at.type.dtype
        if decimals == 0 or (decimals > 0 and dtype.kind != "f"):
            return super().lower(at, *operands)
        narrow = dtype.kind == "f" and dtype is not float64 and abs(decimals) <= 10  # float32 holds 10^10 exactly
        formula = f"maths.round_decimals({{0}}, {decimals})"
        return compute(at.type, formula, operands, float32 if narrow else float64, cost=0.04)


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """The nearest multiple of `10 ** -decimals`, in the input's dtype. Ties go to the even one.

    >>> ops.round(Tensor([0.5, 1.5, 2.6])).tolist()
    [0.0, 2.0, 3.0]
    """
    return apply(Round, decimals if type(decimals) is int else checks.integer("Round", "decimals", decimals), input)


class Cast(Primitive):
    """See `cast`."""

    backward = staticmethod(passed_on)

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
        return x if x.type is at.type else copy(at.type, x)  # the planner copies what must have memory of its own


def cast(input: Tensor | float, dtype: Any) -> Tensor:
    """A copy in another dtype. Floats truncate into integers, and integers wrap.

    >>> ops.cast(Tensor([1.9, -1.9]), msops.int32).tolist()
    [1, -1]
    """
    return apply(Cast, dtype if type(dtype) is Type else _checked_dtype("Cast", "dtype", dtype), input)


def _checked_dtype(op: str, name: str, dtype: Any) -> Type:
    try:
        return pytype_to_dtype(dtype)
    except TypeError:
        raise TypeError(complaint(op, name, "bool or an integer or floating type", repr(dtype))) from None


class ScalarCast(Primitive):
    """See `scalar_cast`."""

    def __call__(self, input_x: Any, input_y: Any) -> float:
        return scalar_cast(input_x, input_y)


def scalar_cast(input_x: Any, input_y: Any) -> float:
    """A number, or a Tensor's only element, as the Python `bool`, `int` or `float` that suits the dtype `input_y`.

    >>> ops.scalar_cast(2.5, msops.int64)
    2
    """
    kind = _checked_dtype("ScalarCast", "input_y", input_y).kind
    if isinstance(input_x, Operand) and input_x._source.type.size == 1:
        input_x = array_of(input_x).item()
    if not isinstance(input_x, (int, float, np.bool_, np.integer, np.floating)):
        raise TypeError(complaint("ScalarCast", "input_x", "a number", checks.describe(input_x)))
    return float(input_x) if kind == "f" else bool(input_x) if kind == "b" else int(input_x)
