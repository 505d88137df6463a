"""Comparisons, and tests for NaN and infinity. All give bool."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from msops.compiler.terms import Lowering, Map, Term
from msops.dtype import promote
from msops.ops.applying import apply
from msops.ops.math_ops.base import Binary, FloatUnary

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Comparison(Binary):
    """Integers compare by their true values, even where no dtype holds both. With a float, they promote as usual."""

    symbol: ClassVar[str]
    is_predicate = True
    partials = ()

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        formula, (x, y) = f"maths.compare({{0}}, '{cls.symbol}', {{1}})", [term.type for term in operands]
        kinds = {x.scalar_kind or x.dtype.kind, y.scalar_kind or y.dtype.kind}
        if "f" in kinds or not ("i" in (x.scalar_kind, y.scalar_kind) or promote(x.dtype, y.dtype) is None):
            return cls.mapped(at, formula, operands, cls.cost)
        return Map(at.type, formula, *operands, itemsize=min(x.dtype.itemsize, y.dtype.itemsize))


class Equal(Comparison):
    """See `equal`."""

    symbol = "=="


def equal(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input == other`. NaN equals nothing.

    >>> ops.equal(Tensor([1, 2, 3]), 2).tolist()
    [False, True, False]
    """
    return apply(Equal, None, input, other)


eq = equal


class NotEqual(Comparison):
    """See `not_equal`."""

    symbol = "!="


def not_equal(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input != other`. NaN differs from everything.

    >>> ops.not_equal(Tensor([1, 2, 3]), 2).tolist()
    [True, False, True]
    """
    return apply(NotEqual, None, input, other)


ne = not_equal


class Greater(Comparison):
    """See `greater`."""

    symbol = ">"


def greater(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input > other`.

    >>> ops.greater(Tensor([1, 2, 3]), 2).tolist()
    [False, False, True]
    """
    return apply(Greater, None, input, other)


gt = greater


class GreaterEqual(Comparison):
    """See `greater_equal`."""

    symbol = ">="


def greater_equal(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input >= other`.

    >>> ops.greater_equal(Tensor([1, 2, 3]), 2).tolist()
    [False, True, True]
    """
    return apply(GreaterEqual, None, input, other)


ge = greater_equal


class Less(Comparison):
    """See `less`."""

    symbol = "<"


def less(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input < other`.

    >>> ops.less(Tensor([1, 2, 3]), 2).tolist()
    [True, False, False]
    """
    return apply(Less, None, input, other)


lt = less


class LessEqual(Comparison):
    """See `less_equal`."""

    symbol = "<="


def less_equal(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input <= other`.

    >>> ops.less_equal(Tensor([1, 2, 3]), 2).tolist()
    [True, True, False]
    """
    return apply(LessEqual, None, input, other)


le = less_equal


class Classification(FloatUnary):
    """Tells what sort of float each element is. Every integer is finite in float32."""

    is_predicate = True
    partials = ()


class IsNan(Classification):
    """See `isnan`."""

    formula = "maths.isnan({0})"


def isnan(input: Tensor) -> Tensor:
    """Whether each element is NaN.

    >>> ops.isnan(Tensor([1.0, float("-inf"), float("nan")])).tolist()
    [False, False, True]
    """
    return apply(IsNan, None, input)


class IsInf(Classification):
    """See `isinf`."""

    formula = "maths.isinf({0})"


def isinf(input: Tensor) -> Tensor:
    """Whether each element is infinite.

    >>> ops.isinf(Tensor([1.0, float("-inf"), float("nan")])).tolist()
    [False, True, False]
    """
    return apply(IsInf, None, input)


class IsFinite(Classification):
    """See `isfinite`."""

    formula = "maths.isfinite({0})"


def isfinite(input: Tensor) -> Tensor:
    """Whether each element is neither infinite nor NaN.

    >>> ops.isfinite(Tensor([1.0, float("-inf"), float("nan")])).tolist()
    [True, False, False]
    """
    return apply(IsFinite, None, input)
