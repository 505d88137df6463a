"""`x[index]` and `x[index] = value`, by NumPy's rules. Integers, slices, `None` and `...` give views.

An index that holds arrays goes on to `index_ops/subscripts.py`.
"""

from __future__ import annotations

import builtins
import functools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.tasks.scatter import Combine, Patched
from msops.compiler.terms import Lowering, Term
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import Array, Shape, TensorType, result_type, type_of_array, type_of_layout
from msops.ops import arguments, checks
from msops.ops.applying import apply, apply_view
from msops.ops.backward import everywhere
from msops.ops.index_ops import subscripts
from msops.ops.index_ops.base import Take, in_order_of
from msops.ops.primitive import Guard, Primitive, ViewPrimitive
from msops.ops.recording import Operand, array_of, flush, this_thread, wrap
from msops.ops.shape_ops import stack, view_type
from msops.ops.tape import Call, Tape, is_tracked, untaped
from msops.ops.writes import Copy, apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

#: An index in a form that can be hashed: each slice is a tuple of its start, stop and step.
Key = tuple[Any, ...]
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
        items = [builtins.slice(*item) if type(item) is tuple else item for item in attrs]
        return array[(*items,) if ... in attrs else (*items, ...)]  # without the dots, NumPy would copy a 0-d result

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        shape = call.operands[0].shape
        keeps_order = all([type(item) is not tuple or (item[2] or 1) > 0 for item in call.attrs])
        if keeps_order and grad.size == call.operands[0].size > 0:
            return (grad.reshape(shape),)
        return (apply(Embedded, (call.attrs, shape), grad),)


class Embedded(Primitive):
    """Zeros with `zeros[key] = part`. The attributes are the key and their shape."""

    @staticmethod
    def infer(attrs: tuple[Key, Shape], part: TensorType) -> TensorType:
        return in_order_of(part, attrs[1])

    @staticmethod
    def lower(at: Lowering, part: Term) -> Term:
        return Patched(at.type, None, part, *_locate(at.attrs[0], at.type))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply_view(Subscript, call.attrs[0], grad),)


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
        return Patched(at.type, x, value, *_locate(at.attrs, at.type))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor | None, Tensor]:
        of_x = apply(SetSubscript, call.attrs, grad, False) if call.needs[0] else None
        return of_x, apply_view(Subscript, call.attrs, grad)


def _locate(key: Key, x: TensorType) -> tuple[TensorType, int]:
    used = sum([item is not None and item is not ... for item in key])
    if used > len(x.shape) or key.count(...) > 1:
        raise IndexOutOfRangeError(
            complaint("Subscript", "index", f"of at most {len(x.shape)} axes and one '...'", key)
        )
    dots = key.index(...) if ... in key else len(key)
    axes, offset = zip(x.shape, x.strides, strict=True), 0
    shape, strides = [], []
    for item in (*key[:dots], *[(None,)] * (len(x.shape) - used), *key[dots + 1 :]):
        size, stride = (1, 0) if item is None else next(axes)
        if type(item) is int:
            if not -size <= item < size:
                raise checks.index_error("Subscript", size)(item)
            offset += item % size * stride
            continue
        if item is not None and item[-1] == 0 and len(item) == 3:
            raise ValueError(complaint("Subscript", "step", "other than 0", 0))
        picked = range(size)[builtins.slice(*(item or (None,)))]
        offset += picked.start * stride
        shape.append(len(picked))
        strides.append(picked.step * stride)
    return view_type("Subscript", x, shape, strides), offset


def _bound(number: Any) -> int | None:
    try:
        return number if number is None else operator.index(number)
    except TypeError:
        raise TypeError(complaint("Subscript", "slice", "of integers or None", checks.describe(number))) from None


def _key(items: tuple[Any, ...]) -> Key:
    return tuple([(_bound(i.start), _bound(i.stop), _bound(i.step)) if type(i) is builtins.slice else i for i in items])


def get_item(x: Tensor, index: Any) -> Tensor:
    """`x[index]`. It is a view, unless the index holds a Tensor, an array, a list or a bool."""
    items = index if type(index) is tuple else (index,)
    if not _is_basic(map(type, items)):
        if isinstance(index, Operand) and index._source.type.dtype.kind == "i" and x._source.type.shape:
            return apply(Take, subscripts.FIRST_AXIS, x, index)
        items, picking, tensors = subscripts.parse(index, x._source.type.shape)
        if picking is not None:
            return subscripts.picked(get_item(x, items) if items else x, picking, tensors)
        index = items
    if x._recording is None and this_thread.tape is None:
        try:  # straight through NumPy, so that indices that keep changing leave no steps behind
            view = x._array[index]
            if type(view) is np.ndarray:
                return wrap(type_of_layout(x._source.dtype, view.shape, view.strides), view)
            view = x._array[(*items, ...)]  # without the dots, a single element is a copy
            return wrap(type_of_array(view), view)
        except (IndexError, TypeError, ValueError, OverflowError):
            pass  # the same error follows, in our words
    return apply_view(Subscript, _key(items), x)


def _from_sequence(value: Any, x: Tensor) -> Tensor:
    """Nested lists in the dtype of `x`. The tensors among them keep their gradients."""
    if isinstance(value, Operand):
        return value.astype(x.dtype, copy=False)  # type: ignore[attr-defined]
    if this_thread.tape is None or not isinstance(value, list | tuple) or not value:
        return Operand.result_class(value, x.dtype)
    return stack([_from_sequence(item, x) for item in value])


def set_item(x: Tensor, index: Any, value: Any, combine: Combine = "replace") -> None:
    """`x[index] = value`, at once. The value broadcasts, and is cast. Of repeated indices the last one counts.

    An index that holds tensors may `combine` the value with the old elements instead.
    """
    if isinstance(value, (list, tuple)):
        value = _from_sequence(value, x)
    items, picking = index if type(index) is tuple else (index,), None
    if not _is_basic(map(type, items)):
        items, picking, tensors = subscripts.parse(index, x._source.type.shape)
    tape = this_thread.tape if this_thread.tape is not None and is_tracked(x, value) else None
    if x._recording is not None:
        flush("a tensor was written in place")  # or its view would be a step of its own
    view = get_item(x, items) if items else x
    if picking is None:
        value = subscripts.without_leading_ones(value, len(view._source.type.shape))
        call = Copy, ("Subscript", view._source.type), value
    else:
        call = subscripts.assignment(view, picking, tensors, value, combine)
    if tape is None:
        apply_into([view], "self", *call, name="Subscript")
    else:
        _write_part(tape, x, _key(items), view, *call)


def _write_part(tape: Tape, x: Tensor, key: Key, view: Tensor, op: type[Primitive], attrs: Any, *operands: Any) -> None:
    """Apply an operator into `x[key]`. The tape is told of a new `x`, whose values no gradient needs."""
    part, whole = everywhere(0, view), everywhere(0, x)
    tape.note(op.backward, attrs, operands, (part,))
    tape.note(SetSubscript.backward, key, (x, part), (whole,))
    moved = tape.protect(array_of(x))
    try:
        untaped(apply_into, [view], "self", op, attrs, *operands, name="Subscript")
    except Exception:
        tape.restore(moved)
        raise
    tape.after_write(x, whole)


def _check_tensor(op: str, x: Any) -> None:
    if not isinstance(x, Operand):
        raise TypeError(complaint(op, "input", "a Tensor", checks.describe(x)))


class Slice(ViewPrimitive):
    """See `slice`."""

    def __call__(self, input: Tensor, begin: Ints, size: Ints) -> Tensor:
        return slice(input, begin, size)


def slice(input_x: Tensor, begin: Ints, size: Ints) -> Tensor:
    """A view of `size[i]` elements from `begin[i]` on, along each axis i. A size of -1 takes all that are left.

    >>> ops.slice(Tensor([[1, 2, 3], [4, 5, 6]]), (1, 1), (1, -1)).tolist()
    [[5, 6]]
    """
    _check_tensor("Slice", input_x)
    starts, sizes = arguments.integers("Slice", "begin", begin), arguments.integers("Slice", "size", size)
    if not len(starts) == len(sizes) == input_x.ndim:
        raise ValueError(
            complaint("Slice", "begin", f"of {input_x.ndim} numbers, like 'size'", f"{starts} and {sizes}")
        )
    key = []
    for start, count, whole in zip(starts, sizes, input_x.shape, strict=True):
        stop = whole if count == -1 else start + count
        if not 0 <= start <= stop <= whole:
            raise ValueError(
                complaint("Slice", "begin", f"inside {input_x.shape}, with 'size'", f"{starts} and {sizes}")
            )
        key.append(builtins.slice(start, stop))
    return get_item(input_x, tuple(key))


_MASKS = "begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"


def _checked_masks(*masks: Any) -> tuple[int, ...]:
    for name, mask in zip(_MASKS, masks, strict=True):
        if checks.integer("StridedSlice", name, mask) < 0:
            raise ValueError(complaint("StridedSlice", name, "0 or more", mask))
    if int(masks[2]).bit_count() > 1:
        raise ValueError(complaint("StridedSlice", "ellipsis_mask", "of at most one bit", masks[2]))
    return tuple(map(int, masks))


class StridedSlice(ViewPrimitive):
    """See `strided_slice`."""

    def __init__(
        self, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> None:  # fmt: skip
        masks = _checked_masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
        self.begin_mask, self.end_mask, self.ellipsis_mask, self.new_axis_mask, self.shrink_axis_mask = masks

    def __call__(self, input_x: Tensor, begin: Ints, end: Ints, strides: Ints) -> Tensor:
        masks = self.begin_mask, self.end_mask, self.ellipsis_mask, self.new_axis_mask, self.shrink_axis_mask
        return strided_slice(input_x, begin, end, strides, *masks)


@functools.lru_cache(maxsize=1024, typed=True)
def _strided_index(shape: Shape, begin: Shape, end: Shape, strides: Shape, *masks: Any) -> tuple[Any, ...]:
    name, masks = "StridedSlice", _checked_masks(*masks)
    if not len(begin) == len(end) == len(strides):
        raise ValueError(complaint(name, "begin", "as long as 'end' and 'strides'", f"{begin}, {end} and {strides}"))
    if 0 in strides:
        raise ValueError(complaint(name, "strides", "free of zeros", strides))
    items: list[Any] = []
    for place, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        from_edge, to_edge, is_dots, is_new, is_shrunk = [mask >> place & 1 for mask in masks]
        if is_dots or is_new:
            items.append(... if is_dots else None)
        elif is_shrunk and step < 0:
            raise IndexOutOfRangeError(complaint(name, "strides", "positive along an axis that shrinks", strides))
        elif is_shrunk:
            items.append(0 if from_edge else start)
        else:
            items.append(builtins.slice(None if from_edge else start, None if to_edge else stop, step))
    used = [item for item in items if item is not None]
    dots = used.index(...) if ... in used else len(used)
    if len(used) - (... in used) > len(shape):
        raise ValueError(complaint(name, "begin", f"of no more axes than the shape {shape}", begin))
    for item, size in [*zip(used[:dots], shape, strict=False), *zip(used[:dots:-1], shape[::-1], strict=False)]:
        if type(item) is int and not -size <= item < size:
            raise checks.index_error(name, size)(item)
    return tuple(items)


def strided_slice(
    input_x: Tensor, begin: Ints, end: Ints, strides: Ints, begin_mask: int = 0, end_mask: int = 0,
    ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0,
) -> Tensor:  # fmt: skip
    """The view `input_x[begin[0]:end[0]:strides[0], begin[1]:end[1]:strides[1], ...]`.

    Bit i of a mask changes item i of that index. `begin_mask` and `end_mask` leave a bound out. `ellipsis_mask` makes
    the item `...`, `new_axis_mask` makes it None, and `shrink_axis_mask` makes it the integer `begin[i]`.

    >>> ops.strided_slice(Tensor([[1, 2, 3], [4, 5, 6]]), (1, 0), (2, 3), (1, 2), shrink_axis_mask=1).tolist()
    [4, 6]
    """
    name, integers = "StridedSlice", arguments.integers
    _check_tensor(name, input_x)
    bounds = integers(name, "begin", begin), integers(name, "end", end), integers(name, "strides", strides)
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return get_item(input_x, _strided_index(input_x._source.type.shape, *bounds, *masks))
