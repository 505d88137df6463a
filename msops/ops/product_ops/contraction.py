"""The rules that all products share. A subclass only labels the axes."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.tasks.contractions import Pattern, contract
from msops.compiler.terms import Lowering, Term, copy
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, axis_order, dense_strides, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.primitive import Primitive
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Contraction(Primitive):
    """The sums of products that a `Pattern` describes. float16 adds up in float32, and integers wrap."""

    #: The operands' names in messages
    parameters: ClassVar[tuple[str, ...]] = ("input", "other")

    @classmethod
    def pattern(cls, attrs: Any, a: Shape, b: Shape) -> Pattern:
        """Checks the operands' ranks, and labels their axes."""
        given: Pattern = attrs
        return given

    @classmethod
    def infer(cls, attrs: Any, *types: TensorType) -> TensorType:
        a, b = types[:2]
        check_factors(cls.name, cls.parameters, *types)
        pattern = cls.pattern(attrs, a.shape, b.shape)
        sizes = dict(zip(pattern.a, a.shape, strict=True))
        for label, size in zip(pattern.b, b.shape, strict=True):
            known = sizes.setdefault(label, size)
            if size != known and (label not in pattern.out or 1 not in (size, known)):
                rule = "batch axes must broadcast" if label in pattern.out else "summed axes must have one length"
                raise ValueError(f"For '{cls.name}', the {rule}, but got the shapes {a.shape} and {b.shape}.")
            sizes[label] = size if known == 1 else known
        shape = tuple([sizes.get(label, 1) for label in pattern.out])
        return tensor_type(a.dtype, shape, dense_strides(shape, pattern.order))

    @classmethod
    def lower(cls, at: Lowering, a: Term, b: Term) -> Term:
        product = contract(at.type, a, b, cls.pattern(at.attrs, a.type.shape, b.type.shape))
        return product if product.type is at.type else copy(at.type, product)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> list[Tensor | None]:
        a, b = call.operands[:2]
        for_a, for_b = _gradient_patterns(cls, call.attrs, a._source.type, b._source.type, grad.shape)
        return [
            apply(Contraction, for_a, grad, b) if call.needs[0] else None,
            apply(Contraction, for_b, a, grad) if call.needs[1] else None,
        ]


def check_factors(op: str, names: tuple[str, ...], *types: TensorType) -> None:
    for name, x in zip(names, types, strict=False):
        checks.tensor(op, name, x)
        checks.kind(op, name, x, "iuf")
        if x.dtype is not types[0].dtype:
            raise TypeError(complaint(op, name, f"of the dtype of '{names[0]}', {types[0].dtype}", x.dtype))


@functools.lru_cache(maxsize=1024)
def _gradient_patterns(
    op: type[Contraction], attrs: Any, a: TensorType, b: TensorType, shape: Shape
) -> tuple[Pattern, Pattern]:
    """Each gradient has its operand's layout, and is summed where that was broadcast, in the same product."""
    pattern = op.pattern(attrs, a.shape, b.shape)
    sizes, unused = dict(zip(pattern.out, shape, strict=True)), min([0, *pattern.a, *pattern.b, *pattern.out]) - 1

    def labels(own: Shape, x: TensorType) -> Shape:
        pairs = enumerate(zip(own, x.shape, strict=True))
        return tuple([label if sizes.get(label, size) == size else unused - axis for axis, (label, size) in pairs])

    return (
        Pattern(pattern.out, pattern.b, labels(pattern.a, a), axis_order(a.strides)),
        Pattern(pattern.a, pattern.out, labels(pattern.b, b), axis_order(b.strides)),
    )
