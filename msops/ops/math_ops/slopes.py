"""Gradients of elementwise operators that take one pass over memory, in eager mode too."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from msops.compiler.terms import Lowering, Term
from msops.dtype import float64
from msops.graph.types import TensorType, result_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.math_ops.base import mapped
from msops.ops.math_ops.rounding import cast
from msops.ops.primitive import Primitive
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_NAMES = "zxyw"  # the result and the operands, in the order in which a partial gets them


class Slope:
    """One of an operator's `partials`, as a formula: the gradient `{g}` times a derivative.

    The formula may read the result `{z}` and the operands `{x}`, `{y}` and `{w}`. For higher orders, `bends` has that
    derivative's own derivative by each value that it varies with, as a function of those that the formula reads.
    """

    def __init__(self, formula: str, cost: float = 0.01, **bends: Callable[..., Tensor | float]) -> None:
        self.formula, self.cost, self.bends = formula, cost, bends

    @functools.cached_property
    def places(self) -> tuple[int, ...]:
        return tuple([place for place, name in enumerate(_NAMES) if f"{{{name}}}" in self.formula])

    @property
    def names(self) -> list[str]:
        return [_NAMES[place] for place in self.places]

    def __call__(self, grad: Tensor, *values: Tensor | float) -> Tensor:
        places = self.places
        if len(places) == 1:
            return apply(TimesSlope, self, grad, values[places[0]])
        return apply(TimesSlope, self, grad, *[values[place] for place in places])

    def __repr__(self) -> str:
        return self.formula.replace("{", "").replace("}", "")


class TimesSlope(Primitive):
    """Applies the `Slope` that is its attribute. An integer gradient goes through float64, where it may divide."""

    @classmethod
    def infer(cls, slope: Slope, *types: TensorType) -> TensorType:
        dtype = types[0].dtype if types[0].dtype.kind == "f" else float64
        return result_type(dtype, checks.broadcast_shape(cls.name, *types), (*types[1:], types[0]))

    @staticmethod
    def lower(at: Lowering, *operands: Term) -> Term:
        slope: Slope = at.attrs
        numbered = {name: f"{{{place}}}" for place, name in enumerate(["g", *slope.names])}
        return mapped(at.type, slope.formula.format(**numbered), operands, slope.cost)

    @staticmethod
    def backward(call: Call, outer: Tensor) -> list[Tensor | None]:
        slope, (grad, *given) = call.attrs, call.operands
        values = [cast(x, outer.dtype) for x in given]
        return [apply(TimesSlope, slope, outer, *given) if call.needs[0] else None] + [
            outer * grad * slope.bends[name](*values) if is_needed and name in slope.bends else None
            for name, is_needed in zip(slope.names, call.needs[1:], strict=True)
        ]
