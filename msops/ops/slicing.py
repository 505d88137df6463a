"""Basic indexing, by NumPy's rules: integers, slices, `None` and `...`. The results are views."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import Array, TensorType, type_of_array, type_of_layout
from msops.ops import arguments, checks
from msops.ops.applying import apply_view
from msops.ops.primitive import ViewPrimitive
from msops.ops.recording import Operand, flush, this_thread, wrap
from msops.ops.shape_ops import view_type
from msops.ops.writes import write

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

#: An index in a form that can be hashed: each slice is a tuple of its start, stop and step.
Key = tuple[Any, ...]
_BASIC = frozenset([int, builtins.slice, type(None), type(...)])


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
    return number if number is None or type(number) is int else checks.integer("Subscript", "index", number)


def _key(items: tuple[Any, ...]) -> Key:
    key = []
    for item in items:
        if type(item) is builtins.slice:
            item = _bound(item.start), _bound(item.stop), _bound(item.step)
        elif not (type(item) is int or item is None or item is ...):
            if isinstance(item, bool | list | tuple) or getattr(item, "ndim", 0) > 0:
                raise TypeError(
                    complaint("Subscript", "index", "integers, slices, None or '...'", checks.describe(item))
                )
            item = _bound(item)
        key.append(item)
    return tuple(key)


def get_item(x: Tensor, index: Any) -> Tensor:
    items = index if type(index) is tuple else (index,)
    if x._recording is None and this_thread.tape is None and _BASIC.issuperset(map(type, items)):
        try:  # straight through NumPy, so that indices that keep changing leave no steps behind
            view = x._array[index]
            if type(view) is np.ndarray:
                return wrap(type_of_layout(x._source.dtype, view.shape, view.strides), view)
            view = x._array[(*items, ...)]  # without the dots, a single element is a copy
            return wrap(type_of_array(view), view)
        except (IndexError, TypeError, ValueError, OverflowError):
            pass  # the same error follows, in our words
    return apply_view(Subscript, _key(items), x)


def set_item(x: Tensor, index: Any, value: Any) -> None:
    flush("a tensor was written in place")
    view = get_item(x, index)
    if isinstance(value, list | tuple):
        value = Operand.result_class(value, x.dtype)
    while getattr(value, "ndim", 0) > view.ndim and value.shape[0] == 1:
        value = value[0, ...]
    write("Subscript", view, value)


class Slice(ViewPrimitive):
    """See `slice`."""

    def __call__(self, input: Tensor, begin: Ints, size: Ints) -> Tensor:
        return slice(input, begin, size)


def slice(input_x: Tensor, begin: Ints, size: Ints) -> Tensor:
    """A view of `size[i]` elements from `begin[i]` on, along each axis i. A size of -1 takes all that are left.

    >>> ops.slice(Tensor([[1, 2, 3], [4, 5, 6]]), (1, 1), (1, -1)).tolist()
    [[5, 6]]
    """
    if not isinstance(input_x, Operand):
        raise TypeError(complaint("Slice", "input", "a Tensor", checks.describe(input_x)))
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
