"""The operators that spell a basic index as lists of bounds. They give views."""

from __future__ import annotations

import builtins
import functools
from typing import TYPE_CHECKING, Any

from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import Shape
from msops.ops import arguments, checks
from msops.ops.arguments import type_of
from msops.ops.primitive import ViewPrimitive

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor


class Slice(ViewPrimitive):
    """See `slice`."""

    def __call__(self, input: Tensor, begin: Ints, size: Ints) -> Tensor:
        return slice(input, begin, size)


def slice(input_x: Tensor, begin: Ints, size: Ints) -> Tensor:
    """A view of `size[i]` elements from `begin[i]` on, along each axis i. A size of -1 takes all that are left.

    >>> ops.slice(Tensor([[1, 2, 3], [4, 5, 6]]), (1, 1), (1, -1)).tolist()
    [[5, 6]]
    """
    shape = type_of("Slice", "input", input_x).shape
    starts, sizes = arguments.integers("Slice", "begin", begin), arguments.integers("Slice", "size", size)
    return input_x[_box_index(shape, starts, sizes)]


@functools.lru_cache(maxsize=1024)
def _box_index(shape: Shape, starts: Shape, sizes: Shape) -> tuple[Any, ...]:
    given = f"{starts} and {sizes}"
    if not len(starts) == len(sizes) == len(shape):
        raise ValueError(complaint("Slice", "begin", f"of {len(shape)} numbers, like 'size'", given))
    key = []
    for start, count, whole in zip(starts, sizes, shape, strict=True):
        stop = whole if count == -1 else start + count
        if not 0 <= start <= stop <= whole:
            raise ValueError(complaint("Slice", "begin", f"inside {shape}, with 'size'", given))
        key.append(builtins.slice(start, stop))
    return tuple(key)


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
    type_of(name, "input", input_x)
    bounds = integers(name, "begin", begin), integers(name, "end", end), integers(name, "strides", strides)
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return input_x[_strided_index(input_x._source.type.shape, *bounds, *masks)]
