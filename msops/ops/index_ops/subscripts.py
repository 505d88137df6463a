"""Indexing with arrays, by NumPy's rules. The basic part of an index makes a view, from which the arrays then pick."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from msops.compiler.tasks.access import Access
from msops.compiler.terms import Lowering, Map, Term
from msops.dtype import bool_, int64
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import Shape, TensorType, result_type
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply_many
from msops.ops.index_ops.base import Put, Take
from msops.ops.index_ops.masks import masked_select, nonzero
from msops.ops.index_ops.patterns import IndexShapeError, IndexTypeError, Pattern
from msops.ops.math_ops import select
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

NAME = "Subscript"
#: `x[index]` for one integer tensor
FIRST_AXIS: Pattern = "mixed", NAME, (0,), 0
_WHOLE = slice(None)


def _bad_item(item: Any) -> Exception:
    expected = "integers, slices, None, '...', or arrays of integers or bool"
    return IndexTypeError(complaint(NAME, "index", expected, checks.describe(item)))


def _item(item: Any) -> Any:
    """An int, a slice, None, `...`, or a Tensor of integers or bool."""
    if item is None or item is ... or type(item) in (int, slice):
        return item
    if not isinstance(item, Operand):
        if not isinstance(item, bool | np.bool_ | list | tuple | range | np.ndarray):
            try:
                return operator.index(item)
            except TypeError:
                raise _bad_item(item) from None
        try:
            array = np.asarray(item)
        except ValueError:
            raise _bad_item(item) from None
        if array.dtype.kind not in "biu" and (array.size or array is item):
            raise _bad_item(item)
        item = Operand.result_class(array, bool_ if array.dtype.kind == "b" else int64)
    if item._source.type.dtype.kind == "f":
        raise _bad_item(item)
    return item


def items_of(index: Any) -> tuple[Any, ...]:
    """As in MindSpore, a list that holds tensors, slices, None or `...` stands for a tuple."""
    is_tuple = isinstance(index, tuple) or (
        type(index) is list
        and any([item is None or item is ... or isinstance(item, Operand | slice) for item in index])
    )
    return tuple(map(_item, index)) if is_tuple else (_item(index),)


class Picks(NamedTuple):
    """An index in two parts: a basic one, and tensors that each begin at an axis of the view that it makes."""

    basic: tuple[Any, ...]
    tensors: list[tuple[int, Tensor]]
    place: int  # how many axes of the result come before those of the tensors

    def only_mask(self) -> Tensor | None:
        return self.tensors[0][1] if len(self.tensors) == 1 and self.tensors[0][1].dtype is bool_ else None

    def resolved(self) -> tuple[Pattern, list[Tensor]]:
        """A pattern, and its integer indices."""
        axes: list[int] = []
        indices: list[Tensor] = []
        for axis, tensor in self.tensors:
            parts = nonzero(tensor, as_tuple=True) if tensor.dtype is bool_ else [tensor]
            axes += range(axis, axis + len(parts))
            indices += parts
        return ("mixed", NAME, tuple(axes), self.place), indices


def picks_of(items: tuple[Any, ...], shape: Shape) -> Picks:
    types = [item._source.type if isinstance(item, Operand) else None for item in items]
    spans = [
        len(type.shape) if type and type.dtype is bool_ else int(item is not None and item is not ...)
        for item, type in zip(items, types, strict=True)
    ]
    left = len(shape) - sum(spans)
    if left < 0 or sum([item is ... for item in items]) > 1:
        given = f"{sum(spans)} axes in {len(items)} items"
        raise IndexOutOfRangeError(complaint(NAME, "index", f"of at most {len(shape)} axes and one '...'", given))
    basic, tensors, picking = [], [], []  # integers count among those that pick
    own = axis = 0  # of the tensor, and of the view
    for number, (item, type, span) in enumerate(zip(items, types, spans, strict=True)):
        if type or isinstance(item, int):
            picking.append((number, axis))
        if type is None:
            basic.append(item)
            own += left if item is ... else span
            axis += left if item is ... else not isinstance(item, int)
            continue
        if type.dtype is bool_ and type.shape != shape[own : own + span]:
            expected = f"a mask of the shape {shape[own : own + span]}, from axis {own} on"
            raise IndexShapeError(complaint(NAME, "index", expected, type.shape))
        tensors.append((axis, item if span else item[None]))  # a 0-d mask picks from a new axis
        basic += [_WHOLE] * span or [None]
        own, axis = own + span, axis + (span or 1)
    together = picking[-1][0] - picking[0][0] == len(picking) - 1
    is_whole = all([item is ... or item == _WHOLE for item in basic])
    return Picks(() if is_whole else tuple(basic), tensors, picking[0][1] if together else 0)


def picked(view: Tensor, picks: Picks) -> Tensor:
    mask = picks.only_mask()
    if mask is not None and mask.ndim == view.ndim:
        return masked_select(view, mask)
    pattern, indices = picks.resolved()
    return apply_many(Take, pattern, view, *indices)


def check_value(shape: Shape, value: TensorType) -> None:
    """Any dtype will do, and any shape that broadcasts to this one."""
    extra = len(shape) - len(value.shape)
    if extra < 0 or any([own not in (1, size) for own, size in zip(value.shape, shape[extra:], strict=True)]):
        raise ValueError(complaint(NAME, "value", f"of a shape that broadcasts to {shape}", value.shape))


class SetPicked(Put):
    """`x` with `x[indices] = value`."""

    @staticmethod
    def check_updates(access: Access, x: TensorType, updates: TensorType) -> None:
        check_value(access.shape, updates)


class SetMasked(Primitive):
    """`x` with a value where a mask holds. Both broadcast, so nothing needs to be counted."""

    overwritable = 1

    @staticmethod
    def infer(attrs: None, x: TensorType, value: TensorType, mask: TensorType) -> TensorType:
        return result_type(x.dtype, x.shape, [x])

    @classmethod
    def guard(cls, attrs: None, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(NAME, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, x: Term, value: Term, mask: Term) -> Term:
        formula = source.WHERE.format("{0}", source.cast("{1}", value.type.dtype, at.type.dtype), "{2}")
        return Map(at.type, formula, mask, value, x)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, Tensor | None, None]:
        mask = call.operands[2]
        return select(mask, 0, grad), select(mask, grad, 0) if call.needs[1] else None, None


def without_leading_ones(value: Any, rank: int) -> Any:
    while getattr(value, "ndim", 0) > rank and value.shape[0] == 1:
        value = value[0, ...]
    return value


def assignment(view: Tensor, picks: Picks, value: Any) -> tuple[Any, ...]:
    """The operator, attributes and operands that give the view with a value where the tensors pick."""
    mask = picks.only_mask()
    if mask is not None and getattr(value, "size", 1) == 1:
        after = view.ndim - picks.tensors[0][0] - mask.ndim
        return SetMasked, None, view, without_leading_ones(value, 0), mask[(..., *[None] * after)] if after else mask
    pattern, indices = picks.resolved()
    rank = view.ndim - len(indices) + max([index.ndim for index in indices])
    return SetPicked, (pattern, "replace"), view, without_leading_ones(value, rank), *indices
