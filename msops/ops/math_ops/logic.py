"""Logical and bitwise operators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msops.dtype import Type, bool_
from msops.graph.types import TensorType
from msops.ops.applying import apply
from msops.ops.math_ops.base import Binary, Elementwise, Unary
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Logical(Elementwise):
    """Takes every dtype. All but zero counts as True."""

    is_predicate = True
    partials = ()

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        return bool_


class LogicalAnd(Logical, Binary):
    """See `logical_and`."""

    formula = "{0} & {1}"


def logical_and(input: Tensor | float, other: Tensor | float) -> Tensor:
    """Whether both are non-zero.

    >>> ops.logical_and(Tensor([0, 1, 2]), True).tolist()
    [False, True, True]
    """
    return apply(LogicalAnd, None, input, other)


class LogicalOr(Logical, Binary):
    """See `logical_or`."""

    formula = "{0} | {1}"


def logical_or(input: Tensor | float, other: Tensor | float) -> Tensor:
    """Whether either is non-zero.

    >>> ops.logical_or(Tensor([0, 0, 2]), Tensor([0, 1, 0])).tolist()
    [False, True, True]
    """
    return apply(LogicalOr, None, input, other)


class LogicalNot(Logical, Unary):
    """See `logical_not`."""

    formula = "~{0}"


def logical_not(input: Tensor) -> Tensor:
    """Whether each element is zero. `~input` means this for every dtype, as in MindSpore.

    >>> ops.logical_not(Tensor([0, 5])).tolist()
    [True, False]
    """
    return apply(LogicalNot, None, input)


class LogicalXor(Logical, Binary):
    """See `logical_xor`."""

    formula = "{0} ^ {1}"


def logical_xor(input: Tensor | float, other: Tensor | float) -> Tensor:
    """Whether just one of the two is non-zero.

    >>> ops.logical_xor(Tensor([0, 1, 2]), Tensor([3, 3, 0])).tolist()
    [True, False, True]
    """
    return apply(LogicalXor, None, input, other)


class Bitwise(Binary):
    """Takes bool and integers. One operand must be a Tensor."""

    kinds = "biu"
    partials = ()

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        if all([x.scalar_kind for x in types]):
            raise TypeError(f"For '{cls.name}', one of the inputs must be a Tensor, but got two scalars.")
        return super().operand_dtype(*types)


class BitwiseAnd(Bitwise):
    """See `bitwise_and`."""

    formula = "{0} & {1}"


def bitwise_and(input: Tensor | int, other: Tensor | int) -> Tensor:
    """`input & other` for bool and integers, with broadcasting and promotion. Either may be a scalar.

    >>> ops.bitwise_and(Tensor([5, 6]), 3).tolist()
    [1, 2]
    """
    return apply(BitwiseAnd, None, input, other)


class BitwiseOr(Bitwise):
    """See `bitwise_or`."""

    formula = "{0} | {1}"


def bitwise_or(input: Tensor | int, other: Tensor | int, *, out: Tensor | None = None) -> Tensor:
    """`input | other` for bool and integers, with broadcasting and promotion. Either may be a scalar.

    >>> ops.bitwise_or(Tensor([1, 2, 4]), 8).tolist()
    [9, 10, 12]
    """
    if out is None:
        return apply(BitwiseOr, None, input, other)
    apply_into([out], "out", BitwiseOr, None, input, other)
    return out


class BitwiseXor(Bitwise):
    """See `bitwise_xor`."""

    formula = "{0} ^ {1}"


def bitwise_xor(input: Tensor | int, other: Tensor | int) -> Tensor:
    """`input ^ other` for bool and integers, with broadcasting and promotion. Either may be a scalar.

    >>> ops.bitwise_xor(Tensor([5, 6]), 3).tolist()
    [6, 5]
    """
    return apply(BitwiseXor, None, input, other)


class LeftShift(Bitwise):
    """See `bitwise_left_shift`."""

    formula = "maths.shift_left({0}, {1})"
    kinds = "iu"


def bitwise_left_shift(input: Tensor | int, other: Tensor | int) -> Tensor:
    """`input << other` for integers. The count is taken modulo the number of bits.

    >>> ops.bitwise_left_shift(Tensor([5, -8]), 2).tolist()
    [20, -32]
    """
    return apply(LeftShift, None, input, other)


class RightShift(Bitwise):
    """See `bitwise_right_shift`."""

    formula = "maths.shift_right({0}, {1})"
    kinds = "iu"


def bitwise_right_shift(input: Tensor | int, other: Tensor | int) -> Tensor:
    """`input >> other` for integers. The count is taken modulo the number of bits.

    >>> ops.bitwise_right_shift(Tensor([5, -8]), 2).tolist()
    [1, -2]
    """
    return apply(RightShift, None, input, other)


class Invert(Unary):
    """See `invert`."""

    formula = "~{0}"
    kinds = "iu"
    parameters = ("x",)
    partials = ()


def invert(x: Tensor) -> Tensor:
    """Each integer with all its bits flipped.

    >>> ops.invert(Tensor([0, 5])).tolist()
    [-1, -6]
    """
    return apply(Invert, None, x)
