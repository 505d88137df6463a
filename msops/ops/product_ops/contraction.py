"""The rules that all products share. A subclass only labels the axes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.tasks.products.contractions import Pattern, contract
from msops.compiler.tasks.products.matrices import strides_at
from msops.compiler.terms import Lowering, Map, Term, compute, copy, seen_as
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, axis_order, dense_strides, result_type, strided_type, tensor_type
from msops.kernels.products import working_dtype
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops.base import total
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_AS_PRODUCTS = range(9, 33)  # a reduction is quicker for fewer terms, and as quick for more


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
        product = cls.summed(at.type, at.attrs, a, b)
        return product if product.type is at.type else copy(at.type, product)

    @classmethod
    def summed(cls, type: TensorType, attrs: Any, a: Term, b: Term) -> Term:
        """The result, perhaps in another layout than that of `type`, and still in the working dtype."""
        pattern = cls.pattern(attrs, a.type.shape, b.type.shape)
        summed = tuple([label for label in pattern.a if label not in pattern.out])
        has_one_term = all([size == 1 for size, label in zip(a.type.shape, pattern.a, strict=True) if label in summed])
        is_narrow = type.dtype.kind != "f" and type.dtype.itemsize < 4  # a product would widen it in scratch memory
        if not summed or (has_one_term and is_narrow):
            return _elementwise(type, pattern.out, (a, pattern.a), (b, pattern.b))
        uses_each_once = set(pattern.a) == set(pattern.b) >= set(pattern.out) and a.type.size and b.type.size
        if uses_each_once and _is_short_run(a, pattern.a, summed) and _is_short_run(b, pattern.b, summed):
            return contract(type, a, b, pattern)
        if uses_each_once and (pattern.out or _are_stepped(a.type, b.type)):
            return _batch_of_sums(type, pattern, a, b)
        return contract(type, a, b, pattern)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> list[Tensor | None]:
        a, b = call.operands[:2]
        for_a, for_b = _gradient_patterns(cls.pattern, call.attrs, a._source.type, b._source.type, grad.shape)
        return [
            apply(Contraction, for_a, grad, b) if call.needs[0] else None,
            apply(Contraction, for_b, a, grad) if call.needs[1] else None,
        ]


def _is_short_run(x: Term, labels: Shape, summed: Shape) -> bool:
    """Whether each sum reads a few neighbours in memory, which a reduction would transpose."""
    axis = labels.index(summed[0])
    is_short = len(summed) == 1 and x.type.shape[axis] in _AS_PRODUCTS
    return is_short and x.type.strides[axis] == 1 and not isinstance(x, Map)


def _are_stepped(a: TensorType, b: TensorType) -> bool:
    """Whether their dot product would need copies. Beside a contiguous vector, another is read in place."""
    return (1,) not in (a.strides, b.strides) and any([any(x.strides) and 1 not in x.strides for x in (a, b)])


def _aligned(x: Term, own: Shape, labels: Shape) -> Term:
    """A view of `x`, whose axes have the labels `own`, with an axis for each of `labels`."""
    axes = [own.index(label) if label in own else None for label in labels]
    shape = [1 if axis is None else x.type.shape[axis] for axis in axes]
    return seen_as(strided_type(x.type.dtype, shape, strides_at(x.type.strides, tuple(axes))), x)


def _elementwise(type: TensorType, labels: Shape, *factors: tuple[Term, Shape]) -> Term:
    return compute(type, "{0} * {1}", [_aligned(*factor, labels) for factor in factors], working_dtype(type.dtype))


def _batch_of_sums(type: TensorType, pattern: Pattern, a: Term, b: Term) -> Term:
    """With no rows or columns, no element is used twice. A reduction then suits any layout and length of sum."""
    working, other = working_dtype(type.dtype), _aligned(b, pattern.b, pattern.a)
    shape = checks.broadcast_shape("", a.type, other.type)
    terms = compute(result_type(working, shape, [a.type, other.type]), "{0} * {1}", [a, other], working)
    sums = total(terms, tuple([axis for axis, label in enumerate(pattern.a) if label not in pattern.out]), working)
    return _aligned(copy(result_type(type.dtype, sums.type.shape, [sums.type]), sums), pattern.a, pattern.out)


def check_factors(op: str, names: tuple[str, ...], *types: TensorType) -> None:
    for name, x in zip(names, types, strict=False):
        checks.tensor(op, name, x)
        checks.kind(op, name, x, "iuf")
        if x.dtype is not types[0].dtype:
            raise TypeError(complaint(op, name, f"of the dtype of '{names[0]}', {types[0].dtype}", x.dtype))


@functools.lru_cache(maxsize=1024)
def _gradient_patterns(
    labelled: Callable[..., Pattern], attrs: Any, a: TensorType, b: TensorType, shape: Shape
) -> tuple[Pattern, Pattern]:
    """Each gradient has its operand's layout, and is summed where that was broadcast, in the same product."""
    pattern = labelled(attrs, a.shape, b.shape)
    sizes, unused = dict(zip(pattern.out, shape, strict=True)), min([0, *pattern.a, *pattern.b, *pattern.out]) - 1

    def labels(own: Shape, x: TensorType) -> Shape:
        pairs = enumerate(zip(own, x.shape, strict=True))
        return tuple([label if sizes.get(label, size) == size else unused - axis for axis, (label, size) in pairs])

    return (
        Pattern(pattern.out, pattern.b, labels(pattern.a, a), axis_order(a.strides)),
        Pattern(pattern.a, pattern.out, labels(pattern.b, b), axis_order(b.strides)),
    )
