"""Comparisons, and tests for NaN and infinity. All give bool."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, ClassVar

from msops.compiler.terms import Constant, Lowering, Map, Term, copy
from msops.dtype import Type, float16, float32, float64, promote
from msops.errors import complaint
from msops.graph.types import TensorType
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import number
from msops.ops.math_ops.base import Binary, Elementwise, FloatUnary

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
        if bool(x.scalar_kind) != bool(y.scalar_kind) and "f" not in (x.dtype.kind, y.dtype.kind):
            formula = formula.format(*(("{0}[0]", "{1}") if x.scalar_kind else ("{0}", "{1}[0]")))  # tested only once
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


gt = tensor_gt = greater


class GreaterEqual(Comparison):
    """See `greater_equal`."""

    symbol = ">="


def greater_equal(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input >= other`.

    >>> ops.greater_equal(Tensor([1, 2, 3]), 2).tolist()
    [False, True, True]
    """
    return apply(GreaterEqual, None, input, other)


ge = tensor_ge = greater_equal


class Less(Comparison):
    """See `less`."""

    symbol = "<"


def less(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input < other`.

    >>> ops.less(Tensor([1, 2, 3]), 2).tolist()
    [True, False, False]
    """
    return apply(Less, None, input, other)


lt = tensor_lt = less


class LessEqual(Comparison):
    """See `less_equal`."""

    symbol = "<="


def less_equal(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input <= other`.

    >>> ops.less_equal(Tensor([1, 2, 3]), 2).tolist()
    [True, True, False]
    """
    return apply(LessEqual, None, input, other)


le = tensor_le = less_equal


class Classification(FloatUnary):
    """Tells what sort of float each element is."""

    is_predicate = True
    partials = ()
    for_integers: ClassVar[bool] = False

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        if operands[0].type.dtype.kind == "f":
            return super().lower(at, *operands)
        return copy(at.type, Constant(float(cls.for_integers)))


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
    for_integers = True


def isfinite(input: Tensor) -> Tensor:
    """Whether each element is neither infinite nor NaN.

    >>> ops.isfinite(Tensor([1.0, float("-inf"), float("nan")])).tolist()
    [True, False, False]
    """
    return apply(IsFinite, None, input)


def isposinf(input: Tensor) -> Tensor:
    """Whether each element is +inf.

    >>> ops.isposinf(Tensor([float("inf"), float("-inf")])).tolist()
    [True, False]
    """
    return apply(Equal, None, input, math.inf)


def isneginf(input: Tensor) -> Tensor:
    """Whether each element is -inf.

    >>> ops.isneginf(Tensor([float("inf"), float("-inf")])).tolist()
    [False, True]
    """
    return apply(Equal, None, input, -math.inf)


class IsClose(Elementwise):
    """See `isclose`. Its attribute is `equal_nan`."""

    formula = "{0}.equals({1}) | (maths.isfinite({0} - {1}) & (abs({0} - {1}) <= {3} + {2} * abs({1})))"
    is_predicate = True
    partials = ()

    def __init__(self, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> None:
        self.rtol, self.atol = _tolerance("rtol", rtol), _tolerance("atol", atol)
        self.equal_nan = checks.flag(self.name, "equal_nan", equal_nan)

    def __call__(self, input: Tensor, other: Tensor) -> Tensor:
        return apply(IsClose, self.equal_nan, input, other, self.rtol, self.atol)

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        """float16 could not hold the tolerances, nor float32 a large integer."""
        dtype = super().operand_dtype(*types[:2])
        return float32 if dtype in (float16, float32) else float64

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        both_nan = " | (maths.isnan({0}) & maths.isnan({1}))" if at.attrs else ""
        return cls.mapped(at, cls.formula + both_nan, operands, 2 * cls.cost)


def _tolerance(name: str, value: float) -> float:
    if not number("IsClose", name, value) >= 0:
        raise ValueError(complaint("IsClose", name, "at least 0", value))
    return float(value)


def isclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Tensor:
    """Whether `|input - other| <= atol + rtol * |other|`. An infinity is close only to itself.

    >>> ops.isclose(Tensor([1.0, 1.0]), Tensor([1.000001, 1.1])).tolist()
    [True, False]
    """
    return IsClose(rtol, atol, equal_nan)(input, other)
