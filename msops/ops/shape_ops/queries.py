"""What is known of a tensor without its data, and tuples as tensors. None of these runs anything."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.dtype import Type, float32, int32, int64
from msops.errors import complaint
from msops.graph.types import TensorType
from msops.ops import checks
from msops.ops.arguments import as_tensor
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


def _type_of(op: str, x: Any) -> TensorType:
    type: TensorType = (x if isinstance(x, Operand) else as_tensor(op, "input_x", x))._source.type
    return type


class Shape(Primitive):
    """See `shape`."""

    def __call__(self, x: Tensor) -> tuple[int, ...]:
        return _type_of("Shape", x).shape


def shape(input_x: Tensor) -> tuple[int, ...]:
    """The length of each axis.

    >>> ops.shape(Tensor([[1, 2, 3]]))
    (1, 3)
    """
    return _type_of("Shape", input_x).shape


class TensorShape(Primitive):
    """See `dyn_shape`."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return dyn_shape(input_x)


DynamicShape = TensorShape


def dyn_shape(input_x: Tensor) -> Tensor:
    """The shape as a Tensor of int64.

    >>> ops.dyn_shape(Tensor([[1, 2, 3]])).tolist()
    [1, 3]
    """
    sizes: Tensor = Operand.result_class(np.array(_type_of("TensorShape", input_x).shape, int64.numpy))
    return sizes


class DType(Primitive):
    """See `dtype`."""

    def __call__(self, x: Tensor) -> Type:
        return _type_of("DType", x).dtype


def dtype(x: Tensor) -> Type:
    """The type of the elements.

    >>> ops.dtype(Tensor(1.5))
    msops.float32
    """
    return _type_of("DType", x).dtype


class Rank(Primitive):
    """See `rank`."""

    def __call__(self, x: Tensor) -> int:
        return rank(x)


def rank(input_x: Tensor) -> int:
    """The number of axes.

    >>> ops.rank(Tensor([[1, 2, 3]]))
    2
    """
    return len(_type_of("Rank", input_x).shape)


class Size(Primitive):
    """See `size`."""

    def __call__(self, input_x: Tensor) -> int:
        return size(input_x)


def size(input_x: Tensor) -> int:
    """The number of elements.

    >>> ops.size(Tensor([[1, 2, 3]]))
    3
    """
    return _type_of("Size", input_x).size


def numel(input: Tensor) -> int:
    """See `size`.

    >>> ops.numel(Tensor(7))
    1
    """
    return size(input)


class TupleToArray(Primitive):
    """See `tuple_to_array`."""

    def __call__(self, input_x: Sequence[float]) -> Tensor:
        return tuple_to_array(input_x)


def tuple_to_array(input_x: Sequence[float]) -> Tensor:
    """Numbers as a vector: of int32 if they are all integers, and otherwise of float32.

    >>> ops.tuple_to_array((1, 2)).dtype
    msops.int32
    """
    kinds = set(map(type, input_x)) if isinstance(input_x, (tuple, list, range)) else {type(None)}
    if not all([issubclass(kind, (int, float, np.integer, np.floating)) for kind in kinds]):
        raise TypeError(complaint("TupleToArray", "input_x", "a tuple of numbers", checks.describe(input_x)))
    if not kinds:
        raise ValueError(complaint("TupleToArray", "input_x", "one or more numbers", "none"))
    is_whole = all([issubclass(kind, (int, np.integer)) for kind in kinds])
    vector: Tensor = Operand.result_class(input_x, int32 if is_whole else float32)
    return vector


def tuple_len(sequence: Sized) -> int:
    """Python's `len`.

    >>> ops.tuple_len((5, 6))
    2
    """
    return len(sequence)
