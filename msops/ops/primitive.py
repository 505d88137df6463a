"""The base class of operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from msops.compiler.terms import Term
    from msops.graph.types import Array, TensorType
    from msops.ops.tape import Rule

Guard = Callable[..., None]


def _no_rule(op: type[Primitive], *_: Any) -> Any:
    raise NotImplementedError(f"For '{op.name}', there is no gradient.")


class Primitive:
    """An operator. Calling an instance runs it, or records it inside a Cell in graph mode.

    The rules belong to the class, and get all that they depend on as `attrs` and the operands' types. So a Primitive
    costs nothing to make, and equal ones find the same plans. `infer` and `guard` run once for each set of types.
    """

    name: ClassVar[str] = "Primitive"
    #: Whether data can make it fail, as a bad index does. The user's line is then kept for the message.
    can_fail: ClassVar[bool] = False
    #: Whether equal operands always give equal results, so that a repeat can be left out
    is_pure: ClassVar[bool] = True
    #: How many of the first operands may be the very memory of the result.
    overwritable: ClassVar[int] = 0

    #: `infer(attrs, *types)` checks the operands and gives the type of the result, or a tuple of them.
    infer: ClassVar[Callable[..., TensorType | tuple[TensorType, ...]]]
    #: `lower(at, *terms)` says how to compute the results. `at` is a `Lowering`.
    lower: ClassVar[Callable[..., Term | tuple[Term, ...]]]
    #: `backward(call, *gradients of the results)` gives a gradient, or None, for each operand; see `tape.Call`. Each is
    #: then summed or broadcast to its operand's shape, and cast. None in place of the rule means zero gradients.
    backward: ClassVar[Rule | None]

    def __init_subclass__(cls) -> None:
        cls.name = cls.__name__
        if not hasattr(cls, "backward"):
            cls.backward = classmethod(_no_rule)  # type: ignore[assignment]

    @classmethod
    def guard(cls, attrs: Any, result: TensorType, *types: TensorType) -> Guard | None:
        """A check on the values of Python scalars, to be called with the operands each time; or None."""
        return None

    def __repr__(self) -> str:
        return f"Prim[{self.name}]"


class ViewPrimitive(Primitive):
    """An operator whose result shares the memory of its operand. `infer` gives the view's strides."""

    writable: ClassVar[bool] = True

    @classmethod
    def offset(cls, attrs: Any, x: TensorType) -> int | None:
        """The number of elements from the operand's start to the view's; or None if it must be a copy after all."""
        return 0

    @staticmethod
    def of(array: Array, attrs: Any, result: TensorType) -> Array:
        """The view of an operand that is not pending."""
        return array.reshape(result.shape)
