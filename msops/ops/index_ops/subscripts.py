"""Indexing with arrays, by NumPy's rules. The basic part of an index makes a view, from which the arrays then pick."""

from __future__ import annotations

import functools
import operator
from types import EllipsisType, NoneType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from msops.compiler.tasks.access import Access
from msops.compiler.tasks.scatter import Combine
from msops.compiler.terms import Lowering, Map, Term
from msops.dtype import bool_, int64
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import Shape, TensorType, result_type
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply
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
BASIC = frozenset([int, slice, NoneType, EllipsisType])
_ALL = ":"


def _bad_item(given: str) -> Exception:
    expected = "integers, slices, None, '...', or arrays of integers or bool"
    return IndexTypeError(complaint(NAME, "index", expected, given))


def _item(item: Any) -> Any:
    """An int or a Tensor, for what is not yet an item of an index."""
    if not isinstance(item, bool | np.bool_ | list | tuple | range | np.ndarray):
        try:
            return operator.index(item)
        except TypeError:
            raise _bad_item(checks.describe(item)) from None
    try:
        array = np.asarray(item)
    except ValueError:
        raise _bad_item(checks.describe(item)) from None
    if array.dtype.kind not in "biu" and (array.size or array is item):
        raise _bad_item(checks.describe(item))
    return Operand.result_class(array, bool_ if array.dtype.kind == "b" else int64)


class Picking(NamedTuple):
    """What the tensors of an index do to the view that the rest of it makes."""

    pattern: Pattern  # once each mask has become the indices of its true elements
    rank: int  # of the result
    has_masks: bool
    after_mask: int | None  # if the only tensor is a mask, how many axes of the view follow it
    #: What stands for each tensor in the basic index, or None if that can be left out
    stand_ins: tuple[tuple[Any, ...], ...] | None


def parse(index: Any, shape: Shape) -> tuple[tuple[Any, ...], Picking | None, list[Tensor]]:
    """A basic index, what the tensors then do if there are any, and those tensors.

    As in MindSpore, a list that holds tensors, slices, None or `...` stands for a tuple.
    """
    if isinstance(index, Operand) and (picking := _picking(shape, index._source.type)).stand_ins is None:
        return (), picking, [index]  # type: ignore[list-item]
    if not isinstance(index, tuple) and not (
        type(index) is list and any([i is None or i is ... or isinstance(i, (Operand, slice)) for i in index])
    ):
        index = (index,)
    tensors: list[Any] = []
    items, kinds = [], []
    for item in index:
        if type(item) not in BASIC and not isinstance(item, Operand):
            item = _item(item)
        items.append(item)
        if isinstance(item, Operand):
            tensors.append(item)
            kinds.append(item._source.type)
        else:
            kinds.append(_ALL if type(item) is slice and item.start is item.stop is item.step is None else type(item))
    if not tensors:
        return tuple(items), None, tensors
    picking = _picking(shape, *kinds)
    if picking.stand_ins is None:
        return (), picking, tensors
    stand_ins = iter(picking.stand_ins)
    basic = [part for item in items for part in (next(stand_ins) if isinstance(item, Operand) else (item,))]
    return tuple(basic), picking, tensors


def _span(kind: Any) -> int:
    """How many axes an item other than `...` uses up."""
    if not isinstance(kind, TensorType):
        return kind not in (NoneType, EllipsisType)
    if kind.dtype.kind == "f":
        raise _bad_item(f"a Tensor of type {kind}")
    return len(kind.shape) if kind.dtype is bool_ else 1


@functools.lru_cache(maxsize=1024)
def _picking(shape: Shape, *kinds: Any) -> Picking:
    """`kinds` has the type of each tensor, `_ALL` for each `:`, and the class of any other item."""
    spans = [*map(_span, kinds)]
    left = len(shape) - sum(spans)
    if left < 0 or kinds.count(EllipsisType) > 1:
        given = f"{sum(spans)} axes in {len(kinds)} items"
        raise IndexOutOfRangeError(complaint(NAME, "index", f"of at most {len(shape)} axes and one '...'", given))
    axes: list[int] = []
    picks, stand_ins = [], []  # integers count among the items that pick
    own = axis = 0  # of the tensor, and of the view
    for number, (kind, span) in enumerate(zip(kinds, spans, strict=True)):
        if kind is int or isinstance(kind, TensorType):
            picks.append((number, axis))
        if isinstance(kind, TensorType):
            if kind.dtype is bool_ and kind.shape != shape[own : own + span]:
                expected = f"a mask of the shape {shape[own : own + span]}, from axis {own} on"
                raise IndexShapeError(complaint(NAME, "index", expected, kind.shape))
            stand_ins.append((slice(None),) * span or (None,))  # a 0-d mask picks from a new axis
            axes += range(axis, axis + (span or 1))
        own += left if kind is EllipsisType else span
        axis += left if kind is EllipsisType else 0 if kind is int else span or 1
    tensors = [kind for kind in kinds if isinstance(kind, TensorType)]
    view_rank, masks = axis + len(shape) - own, [kind.dtype is bool_ for kind in tensors]
    together = picks[-1][0] - picks[0][0] == len(picks) - 1
    return Picking(
        ("mixed", NAME, tuple(axes), picks[0][1] if together else 0),
        view_rank - len(axes) + max([1 if kind.dtype is bool_ else len(kind.shape) for kind in tensors]),
        any(masks),
        view_rank - 1 - axes[-1] if masks == [True] else None,
        tuple(stand_ins) if (None,) in stand_ins or {int, slice, NoneType}.intersection(kinds) else None,
    )


def _as_integers(tensors: list[Tensor]) -> list[Tensor]:
    return [part for x in tensors for part in (nonzero(x, as_tuple=True) if x.dtype is bool_ else (x,))]


def picked(view: Tensor, picking: Picking, tensors: list[Tensor]) -> Tensor:
    if not picking.has_masks:
        return apply(Take, picking.pattern, view, *tensors)
    if picking.after_mask == 0 and picking.rank == 1:
        return masked_select(view, tensors[0])
    return apply(Take, picking.pattern, view, *_as_integers(tensors))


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


def assignment(view: Tensor, picking: Picking, tensors: list[Tensor], value: Any, combine: Combine) -> tuple[Any, ...]:
    """The operator, attributes and operands that give the view with a value where the tensors pick."""
    if (after := picking.after_mask) is not None and getattr(value, "size", 1) == 1 and combine == "replace":
        mask = tensors[0][(..., *[None] * after)] if after else tensors[0]
        return SetMasked, None, view, without_leading_ones(value, 0), mask
    indices = _as_integers(tensors) if picking.has_masks else tensors
    return SetPicked, (picking.pattern, combine), view, without_leading_ones(value, picking.rank), *indices
