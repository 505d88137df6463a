"""The rules that elementwise operators share, so that each needs little more than its formula."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from msops.compiler.pushdown import lifted
from msops.compiler.terms import Lowering, Map, Term, compute
from msops.dtype import Type, bool_, float16, float32, float64, uint8
from msops.graph.types import TensorType, result_type, tensor_type
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.primitive import Guard, Primitive
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

#: Few CPUs compute in float16, and one-bit arithmetic would make True + True False.
_WIDENED = {float16: float32, bool_: uint8}


def floating(dtype: Type) -> Type:
    return dtype if dtype.kind == "f" else float32


class Elementwise(Primitive):
    """Converts its operands to one dtype, and applies a formula to their elements."""

    #: A format string over the operands' `Lanes`
    formula: ClassVar[str]
    #: Nanoseconds for a float32 element on one thread
    cost: ClassVar[float] = 0.01
    #: The kinds of dtype that it takes
    kinds: ClassVar[str] = "biuf"
    #: Whether the formula gives bool, whatever its operands are
    is_predicate: ClassVar[bool] = False
    #: The operands' names in messages
    parameters: ClassVar[tuple[str, ...]] = ("input", "other")
    #: For each operand, its gradient as a function of the result's gradient, the result and the operands; or None.
    #: A `Slope` is such a function. An operator whose gradient is zero everywhere has an empty tuple.
    partials: ClassVar[tuple[Callable[..., Tensor] | None, ...]]
    #: As in MindSpore, the gradient of an integer can be a fraction. That is "made" by a division by a number, "kept"
    #: by a sum, and "taken" by a product, which then truncates it. Any other operator gets it truncated.
    fractions: ClassVar[Literal["", "made", "kept", "taken"]] = ""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__dict__.get("partials") == ():
            cls.backward = None  # type: ignore[assignment]

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> list[Tensor | None]:
        _, operands, results, needs = call
        grads: list[Tensor | None] = []
        for partial in cls.partials:  # a comprehension over a `zip` would cost as much as the operators
            grads.append(partial(grad, results[0], *operands) if partial and needs[len(grads)] else None)
        return grads

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        """The dtype that all operands take first."""
        while len(types) > 2:
            first, second, *rest = sorted(types, key=lambda x: x.scalar_kind)  # tensors first
            types = tensor_type(checks.common_dtype(cls.name, first, second), ()), *rest
        return checks.common_dtype(cls.name, *types)

    @classmethod
    def infer(cls, attrs: Any, *types: TensorType) -> TensorType:
        if len(types) == 1:
            checks.tensor(cls.name, cls.parameters[0], types[0])
        for name, x in zip(cls.parameters, types, strict=False):
            checks.kind(cls.name, name, x, cls.kinds)
        dtype = bool_ if cls.is_predicate else cls.operand_dtype(*types)
        return result_type(dtype, checks.broadcast_shape(cls.name, *types), types)

    @classmethod
    def guard(cls, attrs: Any, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        return lifted(cls.mapped(at, cls.formula, operands, cls.cost))

    @classmethod
    def mapped(cls, at: Lowering, formula: str, operands: Sequence[Term], cost: float) -> Map:
        tested = cls.operand_dtype(*[x.type for x in operands]) if cls.is_predicate else None
        return mapped(at.type, formula, operands, cost, tested)


def mapped(type: TensorType, formula: str, operands: Sequence[Term], cost: float, tested: Type | None = None) -> Map:
    """The formula between its casts. The operands take the result's dtype or, for a predicate, the dtype `tested`.

    A scalar rounds to float16 before it widens, as a tensor's element has.
    """
    whole, itemsize = _with_casts(formula, tested is not None, tested or type.dtype, *[x.type.dtype for x in operands])
    cost *= 3 if itemsize == 8 else 1  # half the lanes, and longer polynomials
    return Map(type, whole, *operands, itemsize=itemsize, cost=cost)


@functools.cache
def _with_casts(formula: str, is_predicate: bool, dtype: Type, *operands: Type) -> tuple[str, int]:
    """The whole formula, and the size of the dtype that it works in."""
    working = dtype if is_predicate and dtype is bool_ else _WIDENED.get(dtype, dtype)
    places = [source.cast(source.cast(f"{{{i}}}", own, dtype), dtype, working) for i, own in enumerate(operands)]
    return source.cast(formula.format(*places), working, working if is_predicate else dtype), working.itemsize


class Unary(Elementwise):
    overwritable = 1

    def __call__(self, input: Tensor) -> Tensor:
        return apply(self.__class__, None, input)


class FloatUnary(Unary):
    """Integers and bool become float32."""

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        return floating(types[0].dtype)


class Truncating(Unary):
    """Integers keep their dtype: they go through float64, and lose the result's fraction."""

    kinds = "iuf"

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        if at.type.dtype.kind == "f":
            return super().lower(at, *operands)
        return compute(at.type, cls.formula, operands, float64, cost=3 * cls.cost)


class WithNumbers(Elementwise):
    """The first operand is a Tensor, and the others take its dtype."""

    overwritable = 1

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        checks.tensor(cls.name, cls.parameters[0], types[0])
        return types[0].dtype


class FloatWithNumbers(WithNumbers):
    """Integers and bool become float32."""

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        return floating(super().operand_dtype(*types))


class Binary(Elementwise):
    """The operands broadcast and promote, and may be scalars."""

    overwritable = 2

    def __call__(self, input: Tensor | float, other: Tensor | float) -> Tensor:
        return apply(self.__class__, None, input, other)


class FloatBinary(Binary):
    """Integers and bool become float32."""

    @classmethod
    def operand_dtype(cls, *types: TensorType) -> Type:
        return floating(super().operand_dtype(*types))
