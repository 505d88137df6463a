"""`x[index]` and `x[index] = value`, by NumPy's rules. Integers, slices, `None` and `...` give views.

An index that holds arrays goes on to `subscripts.py`.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.tasks.patch import Patch, patched
from msops.compiler.tasks.scatter import Combine
from msops.compiler.terms import Lowering, Term
from msops.dtype import bool_
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import Array, Shape, TensorType, dense_like, result_type, type_of_layout
from msops.ops import checks
from msops.ops.applying import apply, apply_view
from msops.ops.index_ops import subscripts
from msops.ops.index_ops.base import Take
from msops.ops.primitive import Guard, Primitive, ViewPrimitive
from msops.ops.recording import Operand, flush, this_thread, wrap
from msops.ops.shape_ops import stack, view_type
from msops.ops.tape import Call, Parts, blind, everywhere, is_tracked, untaped
from msops.ops.writes import Copy, apply_into, apply_into_part, wrote_known

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

#: An index in a form that can be hashed: each slice is a tuple of its start, stop and step.
Key = tuple[Any, ...]
_MAX_PARTS = 512  # in one operator, since each is an argument of the launch
_is_basic = subscripts.BASIC.issuperset


class Subscript(ViewPrimitive):
    """`x[key]`."""

    @classmethod
    def infer(cls, key: Key, x: TensorType) -> TensorType:
        return _locate(key, x)[0]

    @classmethod
    def offset(cls, attrs: Key, x: TensorType) -> int:
        return _locate(attrs, x)[1]

    @staticmethod
    def of(array: Array, attrs: Key, result: TensorType) -> Array:
        items = [slice(*item) if type(item) is tuple else item for item in attrs]
        return array[(*items,) if ... in attrs else (*items, ...)]  # without the dots, NumPy would copy a 0-d result

    @staticmethod
    @blind
    def backward(call: Call, grad: Tensor) -> tuple[Tensor | Parts]:
        whole = call.operands[0]._source.type
        if grad._source.type.size == whole.size > 0 and all([r.step > 0 for r in _ranges(call.attrs, whole.shape)[0]]):
            return (grad.reshape(whole.shape),)
        return (Parts(_embedded, whole.shape, call.attrs, grad),)


class Embedded(Primitive):
    """Zeros, with each operand added to `zeros[key]`. The attributes are the shape and the keys."""

    @staticmethod
    def infer(attrs: tuple[Shape, tuple[Key, ...]], *parts: TensorType) -> TensorType:
        return dense_like(parts[0], attrs[0])

    @staticmethod
    def lower(at: Lowering, *parts: Term) -> Term:
        shape, keys = at.attrs
        patches = [Patch(part, *_locate(key, at.type)) for key, part in zip(keys, parts, strict=True)]
        along_axes = zip(*[_ranges(key, shape)[0] for key in keys], strict=True)
        return patched(at.type, None, patches, len(keys) > 1 and not any(map(_are_apart, along_axes)))

    @staticmethod
    @blind
    def backward(call: Call, grad: Tensor) -> list[Tensor]:
        return [apply_view(Subscript, key, grad) for key in call.attrs[1]]


def _embedded(shape: Shape, keys: Sequence[Key], parts: Sequence[Tensor]) -> Tensor:
    first, *others = [
        apply(Embedded, (shape, tuple(keys[i : i + _MAX_PARTS])), *parts[i : i + _MAX_PARTS])
        for i in range(0, len(keys), _MAX_PARTS)
    ]
    return sum(others, first)


def _are_apart(ranges: Sequence[range]) -> bool:
    """Whether no two share a number. With unequal steps it may say no when they do not."""
    rising = [each if each.step > 0 else each[::-1] for each in ranges if each]
    steps = {each.step for each in rising if len(each) > 1}
    step = steps.pop() if len(steps) == 1 else 1
    spans = sorted([(each[0] % step, each[0], each[-1]) for each in rising])
    return all([a[0] != b[0] or a[2] < b[1] for a, b in itertools.pairwise(spans)])


class SetSubscript(Primitive):
    """A copy of `x` with `x[key] = value`."""

    @staticmethod
    def infer(key: Key, x: TensorType, value: TensorType) -> TensorType:
        subscripts.check_value(_locate(key, x)[0].shape, value)
        return result_type(x.dtype, x.shape, [x])

    @classmethod
    def guard(cls, attrs: Key, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits("Subscript", result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, x: Term, value: Term) -> Term:
        return patched(at.type, x, [Patch(value, *_locate(at.attrs, at.type))])

    @staticmethod
    @blind
    def backward(call: Call, grad: Tensor) -> tuple[Tensor | None, Tensor]:
        of_x = apply(SetSubscript, call.attrs, grad, False) if call.needs[0] else None
        return of_x, apply_view(Subscript, call.attrs, grad)


def _ranges(key: Key, shape: Shape) -> tuple[list[range], list[int | None]]:
    """What a key picks along each axis; and for each axis of the result, which of those it is, or None if it is new."""
    used = sum([item is not None and item is not ... for item in key])
    if used > len(shape) or key.count(...) > 1:
        raise IndexOutOfRangeError(complaint("Subscript", "index", f"of at most {len(shape)} axes and one '...'", key))
    dots = key.index(...) if ... in key else len(key)
    ranges: list[range] = []
    axes: list[int | None] = []
    for item in (*key[:dots], *[(None, None, None)] * (len(shape) - used), *key[dots + 1 :]):
        if item is None:
            axes.append(None)
            continue
        size = shape[len(ranges)]
        if type(item) is int:
            if not -size <= item < size:
                raise checks.index_error("Subscript", size)(item)
            ranges.append(range(item % size, item % size + 1))
        elif item[2] == 0:
            raise ValueError(complaint("Subscript", "step", "other than 0", 0))
        else:
            axes.append(len(ranges))
            ranges.append(range(size)[slice(*item)])
    return ranges, axes


def _locate(key: Key, x: TensorType) -> tuple[TensorType, int]:
    """The type of `x[key]`, and the element at which it starts."""
    ranges, axes = _ranges(key, x.shape)
    shape = [1 if axis is None else len(ranges[axis]) for axis in axes]
    strides = [0 if axis is None else ranges[axis].step * x.strides[axis] for axis in axes]
    offset = sum([picked.start * stride for picked, stride in zip(ranges, x.strides, strict=True)])
    return view_type("Subscript", x, shape, strides), offset


def _bound(number: Any) -> int | None:
    try:
        return number if number is None else operator.index(number)
    except TypeError:
        raise TypeError(complaint("Subscript", "slice", "of integers or None", checks.describe(number))) from None


def _key(items: tuple[Any, ...]) -> Key:
    key = []
    for item in items:  # before Python 3.12, a comprehension is a call
        key.append((_bound(item.start), _bound(item.stop), _bound(item.step)) if type(item) is slice else item)
    return tuple(key)


def get_item(x: Tensor, index: Any) -> Tensor:
    """`x[index]`. It is a view, unless the index holds a Tensor, an array, a list or a bool."""
    if isinstance(index, Operand) and index._source.type.dtype.kind == "i" and x._source.type.shape:
        return apply(Take, subscripts.FIRST_AXIS, x, index)
    items = index if type(index) is tuple else (index,)
    if not _is_basic(map(type, items)):
        items, picking, tensors = subscripts.parse(index, x._source.type.shape)
        if picking is not None:
            return subscripts.picked(get_item(x, items) if items else x, picking, tensors)
        index = items
    if x._recording is None and this_thread.tape is None:
        return _basic_view(x, index)
    return apply_view(Subscript, _key(items), x)


def _basic_view(x: Tensor, index: Any) -> Tensor:
    """Straight through NumPy, so that indices that keep changing leave no steps behind."""
    try:
        view = x._array[index]
        if type(view) is not np.ndarray:  # without the dots, a single element is a copy
            view = x._array[(*index, ...) if type(index) is tuple else (index, ...)]
        return wrap(type_of_layout(x._source.dtype, view.shape, view.strides), view)
    except (IndexError, TypeError, ValueError, OverflowError):
        pass  # the same error follows, in our words
    return apply_view(Subscript, _key(index if type(index) is tuple else (index,)), x)


def _from_sequence(value: Any, x: Tensor) -> Tensor:
    """Nested lists in the dtype of `x`. The tensors among them keep their gradients."""
    if isinstance(value, Operand):
        return value.astype(x.dtype, copy=False)  # type: ignore[attr-defined]
    if this_thread.tape is None or not isinstance(value, list | tuple) or not value:
        return Operand.result_class(value, x.dtype)
    return stack([_from_sequence(item, x) for item in value])


def _set_known(x: Tensor, index: Any, value: Any, combine: Combine) -> bool:
    """The short way, for the commonest indices, if such a write has been made before."""
    if isinstance(index, Operand):
        if index._source.type.dtype is not bool_:
            return wrote_known(subscripts.SetPicked, (subscripts.FIRST_AXIS, combine), x, value, index, x)
        is_whole = index._source.type.shape == x._source.type.shape and combine == "replace"
        return is_whole and wrote_known(subscripts.SetMasked, None, x, value, index, x)
    if not (_is_basic(map(type, index)) if type(index) is tuple else type(index) in subscripts.BASIC):
        return False
    view = _basic_view(x, index)
    return wrote_known(Copy, ("Subscript", view._source), value, view)


def set_item(x: Tensor, index: Any, value: Any, combine: Combine = "replace") -> None:
    """`x[index] = value`, at once. The value broadcasts, and is cast. Of repeated indices the last one counts.

    An index that holds tensors may `combine` the value with the old elements instead.
    """
    if isinstance(value, (list, tuple)):
        value = _from_sequence(value, x)
    if this_thread.tape is None and x._recording is None and _set_known(x, index, value, combine):
        return
    items, picking = index if type(index) is tuple else (index,), None
    if isinstance(index, Operand) or not _is_basic(map(type, items)):
        items, picking, tensors = subscripts.parse(index, x._source.type.shape)
    if x._recording is not None:
        flush("a tensor was written in place")  # or its view would be a step of its own
    tape = this_thread.tape if this_thread.tape is not None and is_tracked(x, value) else None
    view = x if not items else untaped(get_item, x, items) if tape and picking is None else get_item(x, items)
    if picking is None:
        value = subscripts.without_leading_ones(value, len(view._source.type.shape))
        call = Copy, ("Subscript", view._source.type), value
    else:
        call = subscripts.assignment(view, picking, tensors, value, combine)
    if tape is None:
        apply_into([view], "self", *call, name="Subscript")
        return
    # The tape is told of operators that work out of place. No gradient needs their results, so zeros stand for those.
    if picking is not None:
        value = everywhere(0, view)
        tape.note(call[0].backward, call[1], call[2:], (value,))
    history = everywhere(0, x)
    tape.note(SetSubscript.backward, _key(items), (x, value), (history,))
    apply_into_part(tape, x, history, view, "Subscript", *call)
