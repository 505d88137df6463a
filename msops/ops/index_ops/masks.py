"""Operators whose result has a length that depends on the data. They run what is pending."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.compress import Compress
from msops.compiler.terms import Lowering, Term, copy
from msops.dtype import bool_, int64
from msops.errors import complaint
from msops.graph.types import TensorType, tensor_type
from msops.ops import checks
from msops.ops.applying import apply_many
from msops.ops.index_ops.gathers import gather
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand, array_of, wrap
from msops.ops.tape import is_tracked
from msops.ops.writes import Copy

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_SMALL = 4096  # elements. It is not worth counting so few in order to allocate less.


class _Selection(Primitive):
    """It gives as many of the selected items as its attribute has room for, and the number of all of them.

    The room is a power of two, so that data which keeps changing needs only a few plans.
    """

    backward = None

    @staticmethod
    def lower(at: Lowering, mask: Term, *x: Term) -> tuple[Term, ...]:
        shape = checks.broadcast_shape("MaskedSelect", *[term.type for term in (mask, *x)])
        types = tensor_type(bool_, shape), *[tensor_type(term.type.dtype, shape) for term in x]
        plain = [term if term.type is type else copy(type, term) for term, type in zip((mask, *x), types, strict=True)]
        return Compress(at.type, *plain).results


def _selected(op: type[_Selection], size: int, *operands: Any) -> Tensor:
    if size > _SMALL:
        count = int(array_of(apply_many(op, 0, *operands)[1]))
        size = min(1 << max(count - 1, 0).bit_length(), size)
    items, total = apply_many(op, size, *operands)
    part = array_of(items)[: int(array_of(total))]
    return wrap(tensor_type(items._source.type.dtype, part.shape), part)


class MaskedSelect(_Selection):
    """See `masked_select`."""

    def __call__(self, input: Tensor, mask: Tensor) -> Tensor:
        return masked_select(input, mask)

    @classmethod
    def infer(cls, room: int, mask: TensorType, x: TensorType) -> tuple[TensorType, TensorType]:
        return tensor_type(x.dtype, (room,)), tensor_type(int64, ())


def _type_of(op: str, name: str, x: Any) -> TensorType:
    if not isinstance(x, Operand):
        raise TypeError(complaint(op, name, "a Tensor", checks.describe(x)))
    type: TensorType = x._source.type
    return type


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """The elements where the bool `mask` holds, in C order, as a 1-d tensor. The two broadcast.

    >>> ops.masked_select(Tensor([[1, 2], [3, 4]]), Tensor([True, False])).tolist()
    [1, 3]
    """
    own, chosen = _type_of("MaskedSelect", "input", input), _type_of("MaskedSelect", "mask", mask)
    if chosen.dtype is not bool_:
        checks.kind("MaskedSelect", "mask", chosen, "b")
    shape = own.shape if own.shape == chosen.shape else checks.broadcast_shape("MaskedSelect", own, chosen)
    if is_tracked(input):  # the gradient needs the positions anyway
        flat, flat_mask = (x.broadcast_to(shape).reshape(math.prod(shape)) for x in (input, mask))
        return gather(flat, nonzero(flat_mask)[:, 0], 0)
    return _selected(MaskedSelect, math.prod(shape), mask, input)


class NonZero(_Selection):
    """See `nonzero`."""

    def __call__(self, input: Tensor) -> Tensor:
        return nonzero(input)

    @classmethod
    def infer(cls, room: int, x: TensorType) -> tuple[TensorType, TensorType]:
        return tensor_type(int64, (room, len(x.shape) or 1)), tensor_type(int64, ())


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """A row of int64 indices for each element that is not 0, in C order; or `as_tuple`, a 1-d tensor for each axis.

    >>> ops.nonzero(Tensor([[0, 5], [7, 0]])).tolist()
    [[0, 1], [1, 0]]
    """
    type = _type_of("NonZero", "input", input)
    if type.size > _SMALL and type is not (flags := tensor_type(bool_, type.shape)):
        input = apply_many(Copy, ("NonZero", flags), input)  # once, for both passes
    rows = _selected(NonZero, type.size, input)
    if as_tuple is False or not checks.flag("NonZero", "as_tuple", as_tuple):
        return rows if type.shape else rows[:, :0]
    return tuple([rows[:, axis] for axis in range(rows.shape[1])])


def argwhere(input: Tensor) -> Tensor:
    """See `nonzero`.

    >>> ops.argwhere(Tensor([0, 5, 7])).tolist()
    [[1], [2]]
    """
    return nonzero(input)
