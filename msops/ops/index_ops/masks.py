"""Operators that count what a mask selects. Those whose result is as long as that run what is pending."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.tasks.compress import HEADER_BYTES, Compress, Expand
from msops.compiler.terms import Lowering, Term, copy
from msops.dtype import Type, bool_, int64
from msops.errors import complaint
from msops.graph.types import Array, Shape, TensorType, tensor_type, type_of_layout
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, type_of
from msops.ops.index_ops.gathers import gather
from msops.ops.math_ops import select
from msops.ops.primitive import Primitive
from msops.ops.recording import array_of, this_thread, wrap
from msops.ops.shape_ops.padding import pad
from msops.ops.tape import Call, is_tracked
from msops.ops.writes import Copy
from msops.runtime.plan import Fault

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_SMALL = 4096  # elements. It is not worth counting so few in order to allocate less.
_read_count: Callable[[Any], tuple[int]] = struct.Struct("q").unpack_from


class _Selection(Primitive):
    """It gives the result of `Compress`, with room for as many items as its attribute says.

    The room is a power of two, so that data which keeps changing needs only a few plans.
    """

    backward = None

    @staticmethod
    def lower(at: Lowering, mask: Term, *x: Term) -> Term:
        return Compress(at.type, _in_c_order(mask, bool_), *[_in_c_order(term, term.type.dtype) for term in x])


def _in_c_order(x: Term, dtype: Type, shape: Shape | None = None) -> Term:
    type = tensor_type(dtype, x.type.shape if shape is None else shape)
    return x if x.type is type else copy(type, x)


def _selected(op: type[_Selection], size: int, dtype: Type, item: Shape, *operands: Any) -> Tensor:
    """The selected items, of the shape `item`, among `size` candidates."""
    if size > _SMALL:
        (count,) = _read_count(array_of(apply(op, 0, *operands)))
        size = min(1 << max(count - 1, 0).bit_length(), size)
    whole = array_of(apply(op, size, *operands))
    part: Array = np.ndarray(_read_count(whole) + item, whole.dtype, whole, HEADER_BYTES)
    return wrap(type_of_layout(dtype, part.shape, part.strides), part)


class MaskedSelect(_Selection):
    """See `masked_select`."""

    def __call__(self, input: Tensor, mask: Tensor) -> Tensor:
        return masked_select(input, mask)

    @staticmethod
    def infer(room: int, mask: TensorType, x: TensorType) -> TensorType:
        return tensor_type(x.dtype, (HEADER_BYTES // x.dtype.itemsize + room,))


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """The elements where the bool `mask` holds, in C order, as a 1-d tensor. The two broadcast.

    >>> ops.masked_select(Tensor([[1, 2], [3, 4]]), Tensor([True, False])).tolist()
    [1, 3]
    """
    own, chosen = type_of("MaskedSelect", "input", input), type_of("MaskedSelect", "mask", mask)
    if chosen.dtype is not bool_:
        checks.kind("MaskedSelect", "mask", chosen, "b")
    if own.shape != chosen.shape:
        shape = checks.broadcast_shape("MaskedSelect", own, chosen)
        return masked_select(input.broadcast_to(shape), mask.broadcast_to(shape))
    if this_thread.tape is not None and is_tracked(input):  # the gradient needs the positions anyway
        positions = _selected(NonZero, own.size, int64, (), mask.reshape(own.size))
        return gather(input.reshape(own.size), positions, 0)
    return _selected(MaskedSelect, own.size, own.dtype, (), mask, input)


class MaskedScatter(Primitive):
    """See `masked_scatter`."""

    can_fail = True

    @staticmethod
    def infer(attrs: None, x: TensorType, mask: TensorType, source: TensorType) -> TensorType:
        checks.kind("masked_scatter", "mask", mask, "b")
        if checks.broadcast_shape("masked_scatter", x, mask) != x.shape:
            raise ValueError(complaint("masked_scatter", "mask", f"one that broadcasts to {x.shape}", mask.shape))
        return tensor_type(x.dtype, x.shape)

    @staticmethod
    def lower(at: Lowering, x: Term, mask: Term, source: Term) -> Term:
        size = source.type.size

        def too_few(count: int) -> Exception:
            return ValueError(complaint("masked_scatter", "source", f"of {count} or more elements", size))

        plain = _in_c_order(mask, bool_, x.type.shape), _in_c_order(source, x.type.dtype)
        return Expand(x, *plain, Fault(at.node, int64, too_few))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, None, Tensor | None]:
        (_, mask, source), of_source = call.operands, None
        if call.needs[2]:
            used = masked_select(grad, mask)
            of_source = pad(used, (0, source.size - used.size)).reshape(source.shape)
        return select(mask, 0, grad), None, of_source


def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A copy with the first elements of `source`, in C order, where the bool `mask` holds. That broadcasts."""
    mask, source = as_tensor("masked_scatter", "mask", mask), as_tensor("masked_scatter", "source", source)
    return apply(MaskedScatter, None, x, mask, source)


class NonZero(_Selection):
    """See `nonzero`."""

    def __call__(self, input: Tensor) -> Tensor:
        return nonzero(input)

    @staticmethod
    def infer(room: int, x: TensorType) -> TensorType:
        return tensor_type(int64, (HEADER_BYTES // 8 + room * (len(x.shape) or 1),))


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """A row of int64 indices for each element that is not 0, in C order; or `as_tuple`, a 1-d tensor for each axis.

    >>> ops.nonzero(Tensor([[0, 5], [7, 0]])).tolist()
    [[0, 1], [1, 0]]
    """
    type = type_of("NonZero", "input", input)
    if type.size > _SMALL and type is not (flags := tensor_type(bool_, type.shape)):
        input = apply(Copy, ("NonZero", flags), input)  # once, for both passes
    if as_tuple is True and len(type.shape) == 1:
        return (_selected(NonZero, type.size, int64, (), input),)
    rows = _selected(NonZero, type.size, int64, (len(type.shape) or 1,), input)
    if as_tuple is False or not checks.flag("NonZero", "as_tuple", as_tuple):
        return rows if type.shape else rows[:, :0]
    return tuple([rows[:, axis] for axis in range(rows.shape[1])])


def argwhere(input: Tensor) -> Tensor:
    """See `nonzero`.

    >>> ops.argwhere(Tensor([0, 5, 7])).tolist()
    [[1], [2]]
    """
    return nonzero(input)
