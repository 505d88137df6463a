"""Operators that choose between their operands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.terms import Lowering, Map, Term, copy
from msops.dtype import float16, float32, float64
from msops.errors import complaint
from msops.graph.types import TensorType, result_type
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import number
from msops.ops.math_ops.base import Binary, Elementwise, WithNumbers
from msops.ops.math_ops.rounding import Cast
from msops.ops.math_ops.slopes import Slope
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Maximum(Binary):
    """See `maximum`."""

    formula = "maths.maximum({0}, {1})"
    partials = (Slope("maths.share({g}, {x}, {y})"), Slope("maths.share({g}, {y}, {x})"))


def maximum(input: Tensor | float, other: Tensor | float) -> Tensor:
    """The greater of the two, or NaN if either is NaN. Of two zeros it is `other`.

    >>> ops.maximum(Tensor([1, 5]), 3).tolist()
    [3, 5]
    """
    return apply(Maximum, None, input, other)


class Minimum(Binary):
    """See `minimum`."""

    formula = "maths.minimum({0}, {1})"
    partials = Maximum.partials[::-1]


def minimum(input: Tensor | float, other: Tensor | float) -> Tensor:
    """The lesser of the two, or NaN if either is NaN. Of two zeros it is `other`.

    >>> ops.minimum(Tensor([1, 5]), 3).tolist()
    [1, 3]
    """
    return apply(Minimum, None, input, other)


class ClampBelow(Maximum):
    """`Maximum`, but in a tie the input gets all of the gradient."""

    parameters = ("input", "min")
    partials = (Slope("where({x} >= {y}, {g}, 0)"), Slope("where({x} < {y}, {g}, 0)"))


class ClampAbove(Minimum):
    """`Minimum`, but in a tie the input gets all of the gradient."""

    parameters = ("input", "max")
    partials = (Slope("where({x} <= {y}, {g}, 0)"), Slope("where({x} > {y}, {g}, 0)"))


class Clamp(Elementwise):
    """See `clamp`."""

    formula = "maths.minimum(maths.maximum({0}, {1}), {2})"
    overwritable = 3
    parameters = ("input", "min", "max")
    partials = (
        Slope("where(({x} >= {y}) & ({x} <= {w}), {g}, 0)"),
        Slope("where(({x} < {y}) & ({y} <= {w}), {g}, 0)"),
        Slope("where(({x} > {w}) | ({y} > {w}), {g}, 0)"),
    )


def clamping(min: Tensor | float | None, max: Tensor | float | None) -> tuple[type[Elementwise], tuple[Any, ...]]:
    """The operator for the bounds that are given, and those bounds."""
    if min is None and max is None:
        raise ValueError("For 'clamp', one of 'min' and 'max' must be given, but got None for both.")
    return (ClampAbove, (max,)) if min is None else (ClampBelow, (min,)) if max is None else (Clamp, (min, max))


def clamp(input: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    """`minimum(maximum(input, min), max)`. One of the bounds may be None.

    >>> ops.clamp(Tensor([1, 5, 9]), 2, 6).tolist()
    [2, 5, 6]
    """
    if min is not None and max is not None:
        return apply(Clamp, None, input, min, max)
    op, bounds = clamping(min, max)
    return apply(op, None, input, *bounds)


clip = clamp


class ClipByValue(WithNumbers):
    """See `clip_by_value`. Its gradients are those of `Maximum` and then `Minimum`."""

    formula = Clamp.formula
    parameters = ("x", "clip_value_min", "clip_value_max")
    partials = (
        Slope("maths.share(maths.share({g}, {w}, maths.maximum({x}, {y})), {x}, {y})"),
        Slope("maths.share(maths.share({g}, {w}, maths.maximum({x}, {y})), {y}, {x})"),
        Slope("maths.share({g}, maths.maximum({x}, {y}), {w})"),
    )


def clip_by_value(
    x: Any, clip_value_min: Tensor | float | None = None, clip_value_max: Tensor | float | None = None
) -> Any:
    """`clamp` for a Tensor, or for each in a tuple or list. The bounds take the Tensor's dtype.

    >>> ops.clip_by_value(Tensor([1, 5, 9]), 2.5, 6).tolist()
    [2, 5, 6]
    """
    if clip_value_min is None and clip_value_max is None:
        raise ValueError("For 'clip_by_value', one of the two bounds must be given, but got None for both.")
    if isinstance(x, (tuple, list)):
        clipped = [clip_by_value(each, clip_value_min, clip_value_max) for each in x]
        return clipped if isinstance(x, list) else tuple(clipped)
    if not isinstance(x, Operand):
        raise TypeError(complaint("clip_by_value", "x", "a Tensor, or a tuple or list of them", checks.describe(x)))
    if clip_value_min is None or clip_value_max is None:
        op, bound = (Minimum, clip_value_max) if clip_value_min is None else (Maximum, clip_value_min)
        return apply(op, None, x, apply(Cast, x._source.type.dtype, bound))
    return apply(ClipByValue, None, x, clip_value_min, clip_value_max)


class Select(Primitive):
    """See `select`."""

    def __call__(self, condition: Tensor | bool, input: Tensor | float, other: Tensor | float) -> Tensor:
        return apply(Select, None, condition, input, other)

    @classmethod
    def infer(cls, attrs: None, condition: TensorType, x: TensorType, y: TensorType) -> TensorType:
        checks.kind(cls.name, "condition", condition, "b")
        shape = checks.broadcast_shape(cls.name, condition, x, y)
        return result_type(checks.common_dtype(cls.name, x, y), shape, (x, y, condition))

    @classmethod
    def guard(cls, attrs: None, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, condition: Term, x: Term, y: Term) -> Term:
        choices = [source.cast(place, term.type.dtype, at.type.dtype) for place, term in (("{1}", x), ("{2}", y))]
        return Map(at.type, source.WHERE.format("{0}", *choices), condition, x, y)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> list[Tensor | None]:
        condition, (_, needs_input, needs_other) = call.operands[0], call.needs
        return [
            None,
            select(condition, grad, 0) if needs_input else None,
            select(condition, 0, grad) if needs_other else None,
        ]


def select(condition: Tensor | bool, input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input` where the bool `condition` holds, and `other` elsewhere. All three broadcast, and may be scalars.

    >>> ops.select(Tensor([True, False]), Tensor([1, 2]), -1).tolist()
    [1, -1]
    """
    return apply(Select, None, condition, input, other)


where = select


class MaskedFill(Primitive):
    """See `masked_fill`."""

    overwritable = 1

    def __call__(self, input_x: Tensor, mask: Tensor, value: Tensor | float) -> Tensor:
        return apply(MaskedFill, None, input_x, mask, value)

    @classmethod
    def infer(cls, attrs: None, x: TensorType, mask: TensorType, value: TensorType) -> TensorType:
        checks.tensor(cls.name, "input_x", x)
        checks.kind(cls.name, "mask", mask, "b")
        if value.shape:
            raise ValueError(complaint(cls.name, "value", "a scalar or a 0-d Tensor", f"the shape {value.shape}"))
        return result_type(x.dtype, checks.broadcast_shape(cls.name, x, mask), (x, mask))

    @classmethod
    def guard(cls, attrs: None, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, x: Term, mask: Term, value: Term) -> Term:
        return Select.lower(at, mask, value, x)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> list[Tensor | None]:
        mask, (needs_input, _, needs_value) = call.operands[1], call.needs
        return [select(mask, 0, grad) if needs_input else None, None, select(mask, grad, 0) if needs_value else None]


def masked_fill(input_x: Tensor, mask: Tensor, value: Tensor | float) -> Tensor:
    """`input_x` with `value` where the bool `mask` holds. Those two broadcast, and the value takes the input's dtype.

    >>> ops.masked_fill(Tensor([1.0, 2.0]), Tensor([True, False]), float("-inf")).tolist()
    [-inf, 2.0]
    """
    return apply(MaskedFill, None, input_x, mask, value)


class NanToNum(WithNumbers):
    """See `nan_to_num`."""

    formula = "where(maths.isfinite({0}), {0}, where({0} > 0, {2}, where({0} < 0, {3}, {1})))"
    partials = (Slope("where(maths.isfinite({x}), {g}, 0)"), None, None, None)

    def __init__(self, nan: float | None = None, posinf: float | None = None, neginf: float | None = None) -> None:
        self.nan, self.posinf, self.neginf = nan, posinf, neginf

    def __call__(self, input: Tensor) -> Tensor:
        return nan_to_num(input, self.nan, self.posinf, self.neginf)

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        return super().lower(at, *operands) if at.type.dtype.kind == "f" else copy(at.type, operands[0])


_LARGEST = {dtype: float(np.finfo(dtype.numpy).max) for dtype in (float16, float32, float64)}


def nan_to_num(
    input: Tensor, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """`input` with numbers in place of NaN and the infinities: by default 0 and the dtype's largest of either sign.

    >>> ops.nan_to_num(Tensor([float("nan"), float("-inf"), 1.0], msops.float16)).tolist()
    [0.0, -65504.0, 1.0]
    """
    largest = _LARGEST.get(input._source.type.dtype, 0.0) if isinstance(input, Operand) else 0.0
    return apply(
        NanToNum,
        None,
        input,
        0.0 if nan is None else number("NanToNum", "nan", nan),
        largest if posinf is None else number("NanToNum", "posinf", posinf),
        -largest if neginf is None else number("NanToNum", "neginf", neginf),
    )
