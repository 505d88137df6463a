"""The three operators behind all gathers and scatters. The gradient of each is made of the others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msops import dtype as dtypes
from msops.compiler.tasks.access import Access, take
from msops.compiler.tasks.scatter import Combine, put
from msops.compiler.terms import Lowering, Term
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, dense_like, result_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.index_ops.patterns import Pattern, access_of
from msops.ops.math_ops import select
from msops.ops.primitive import Guard, Primitive
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

Gradients = Sequence["Tensor | None"]


def _access(pattern: Pattern, x: TensorType, indices: Sequence[Term]) -> Access:
    return access_of(pattern, x, [index.type for index in indices])


def _check_shape(access: Access, updates: TensorType) -> None:
    if updates.shape != access.shape and not updates.scalar_kind:
        expected = f"of the shape that the indices pick, {access.shape}"
        raise ValueError(complaint(access.operator, "updates", expected, updates.shape))


class Take(Primitive):
    """What a pattern picks. The operands are `x` and the indices."""

    can_fail = True

    @staticmethod
    def infer(pattern: Pattern, x: TensorType, *indices: TensorType) -> TensorType:
        access = access_of(pattern, x, indices)
        if any([index.shape == access.shape for index in indices]):
            return result_type(x.dtype, access.shape, indices)
        return dense_like(x, access.shape)

    @staticmethod
    def lower(at: Lowering, x: Term, *indices: Term) -> Term:
        return take(at, _access(at.attrs, x.type, indices), x, indices)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Gradients:
        x, *indices = call.operands
        return apply(Spread, (call.attrs, x.shape), grad, *indices) if call.needs[0] else None, *_none(indices)


def _none(indices: Sequence[Any]) -> list[None]:
    return [None] * len(indices)


class Spread(Primitive):
    """Zeros, with updates added where a pattern picks. The attributes are the pattern and the result's shape."""

    can_fail = True

    @staticmethod
    def infer(attrs: tuple[Pattern, Shape], updates: TensorType, *indices: TensorType) -> TensorType:
        pattern, shape = attrs
        checks.tensor(pattern[1], "updates", updates)
        if min(shape, default=0) < 0:
            raise ValueError(complaint(pattern[1], "shape", "free of negative sizes", shape))
        result = dense_like(updates, shape)
        _check_shape(access_of(pattern, result, indices), updates)
        return result

    @staticmethod
    def lower(at: Lowering, updates: Term, *indices: Term) -> Term:
        return put(at, _access(at.attrs[0], at.type, indices), "add", None, updates, indices)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Gradients:
        indices = call.operands[1:]
        return apply(Take, call.attrs[0], grad, *indices), *_none(indices)


class Put(Primitive):
    """`x` with updates where a pattern picks. The attributes are the pattern and how to combine; the operands are `x`,
    the updates and the indices."""

    can_fail = True
    overwritable = 1

    @classmethod
    def infer(
        cls, attrs: tuple[Pattern, Combine], x: TensorType, updates: TensorType, *indices: TensorType
    ) -> TensorType:
        access = access_of(attrs[0], x, indices)
        if attrs[1] in ("sub", "div"):
            checks.kind(access.operator, "x", x, "iuf")
        cls.check_updates(access, x, updates)
        is_per_element = indices[0].shape == access.shape and 2 * indices[0].size >= x.size
        if is_per_element and attrs[0][0] == "elements":  # one copy of `x` is cheaper than one each of the others
            return dense_like(indices[0], x.shape, x.dtype)
        return result_type(x.dtype, x.shape, [x])

    @staticmethod
    def check_updates(access: Access, x: TensorType, updates: TensorType) -> None:
        if not updates.scalar_kind and dtypes.promote(x.dtype, updates.dtype) is not x.dtype:
            raise TypeError(complaint(access.operator, "updates", f"of a dtype that {x.dtype} holds", updates.dtype))
        _check_shape(access, updates)

    @classmethod
    def guard(cls, attrs: tuple[Pattern, Combine], result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(attrs[0][1], result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, x: Term, updates: Term, *indices: Term) -> Term:
        pattern, combine = at.attrs
        return put(at, _access(pattern, x.type, indices), combine, x, updates, indices)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Gradients:
        """As in MindSpore, an update that a later one replaces gets the gradient of its place all the same."""
        (pattern, combine), (x, updates, *indices), (result,) = call.attrs, call.operands, call.results

        def picked(whole: Tensor) -> Tensor:
            return apply(Take, pattern, whole, *indices)

        def combined(whole: Tensor, part: Any, how: Combine) -> Tensor:
            return apply(Put, (pattern, how), whole, part, *indices)

        of_updates = None
        if combine in ("max", "min"):  # ties share the gradient
            kept, won = x == result, updates == picked(result)
            share = grad / combined(kept.astype(grad.dtype), won, "add")
            return select(kept, share, 0), select(won, picked(share), 0), *_none(indices)
        if call.needs[1] and combine == "mul":  # the product of the other factors, any of which may be 0
            is_zero = updates == 0
            factors = select(is_zero, 1, updates)
            zeros = picked(apply(Spread, (pattern, x.shape), is_zero.int(), *indices))
            of_updates = select(zeros == is_zero.int(), picked(combined(grad * x, factors, "mul")) / factors, 0)
        elif call.needs[1] and combine == "div":
            of_updates = -picked(grad * result) / updates
        elif call.needs[1]:
            of_updates = -picked(grad) if combine == "sub" else picked(grad)
        if call.needs[0] and combine not in ("add", "sub"):
            grad = combined(grad, False if combine == "replace" else updates, combine)
        return grad, of_updates, *_none(indices)
