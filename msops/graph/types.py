"""The type of a value in a graph: its dtype, shape and strides."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from msops import dtype as dtypes
from msops.dtype import Type

Shape = tuple[int, ...]
Array = np.ndarray[Any, Any]


class TensorType:
    """Types are interned, so a key that holds one hashes and compares by identity. Make them with `tensor_type`.

    Strides count elements. They are 0 on an axis of length 1 and in an empty tensor, where they mean nothing.
    """

    __slots__ = ("__weakref__", "dtype", "scalar_kind", "shape", "size", "strides", "type")

    def __init__(self, dtype: Type, shape: Shape, strides: Shape, scalar_kind: str = "") -> None:
        self.dtype = dtype
        self.shape = shape
        self.strides = strides
        self.size = math.prod(shape)
        #: For a Python or NumPy scalar, its kind ("b", "i" or "f"). `dtype` is then the form in which it is passed.
        self.scalar_kind = scalar_kind
        #: Lets code ask a TensorType and a graph Value for their type in the same way.
        self.type = self

    def __repr__(self) -> str:
        if self.scalar_kind:
            return {"b": "bool", "i": "int", "f": "float"}[self.scalar_kind]
        layout = "" if self.strides == dense_strides(self.shape) else f" strides {self.strides}"
        return f"{self.dtype.name}[{', '.join(map(str, self.shape))}]{layout}"


_interned: WeakValueDictionary[tuple[Type, Shape, Shape], TensorType] = WeakValueDictionary()


def tensor_type(dtype: Type, shape: Shape, strides: Shape | None = None) -> TensorType:
    """The one type with these properties. Strides default to C order."""
    key = (dtype, shape, dense_strides(shape) if strides is None else strides)
    found = _interned.get(key)
    if found is None:
        found = TensorType(*key)
        if found.size * dtype.itemsize > sys.maxsize:
            raise ValueError(f"A {dtype.name} tensor of shape {shape} is larger than any address space.")
        found = _interned.setdefault(key, found)
    return found


def type_of_array(array: Array) -> TensorType:
    """The type of an aligned array in native byte order."""
    return type_of_layout(dtypes.of(array.dtype.kind, array.itemsize), array.shape, array.strides)


@functools.lru_cache(maxsize=4096)
def type_of_layout(dtype: Type, shape: Shape, byte_strides: Shape) -> TensorType:
    return strided_type(dtype, shape, [s // dtype.itemsize for s in byte_strides])


def strided_type(dtype: Type, shape: Sequence[int], strides: Sequence[int]) -> TensorType:
    """`tensor_type`, for strides that may be anything where they mean nothing."""
    empty = 0 in shape
    return tensor_type(
        dtype, tuple(shape), tuple([0 if n == 1 or empty else s for n, s in zip(shape, strides, strict=True)])
    )


@functools.lru_cache(maxsize=1024)
def dense_strides(shape: Shape, order: Shape | None = None) -> Shape:
    """Strides without gaps. `order` lists the axes from the slowest to the fastest, and defaults to C order."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        if shape[axis] != 1:
            strides[axis] = step
            step *= shape[axis]
    return tuple(strides) if step else (0,) * len(shape)


@functools.lru_cache(maxsize=1024)
def axis_order(strides: Shape) -> Shape:
    """The axes from the slowest in memory to the fastest. An axis without a stride keeps its place."""
    moving = iter(sorted([axis for axis, stride in enumerate(strides) if stride], key=lambda a: -abs(strides[a])))
    return tuple([next(moving) if stride else axis for axis, stride in enumerate(strides)])


def dense_like(x: TensorType, shape: Shape, dtype: Type | None = None) -> TensorType:
    """A dense type whose axes lie in memory as those of `x` do, if it has as many."""
    order = axis_order(x.strides) if len(shape) == len(x.shape) else None
    return tensor_type(dtype or x.dtype, shape, dense_strides(shape, order))


def result_type(dtype: Type, shape: Shape, operands: Iterable[TensorType] = ()) -> TensorType:
    """A dense type in the axis order of the first operand that has this shape, so that one linear pass fills it."""
    for operand in operands:
        if operand.shape == shape and operand.strides.count(0) == shape.count(1):
            strides = dense_strides(shape, axis_order(operand.strides))
            same = operand.dtype is dtype and operand.strides == strides and not operand.scalar_kind
            return operand if same else tensor_type(dtype, shape, strides)
    return tensor_type(dtype, shape)


@functools.lru_cache(maxsize=1024)
def reduced_type(dtype: Type, x: TensorType, axes: Shape, keep: bool) -> TensorType:
    """A dense type in the axis order of `x`, without `axes`; or, to `keep` them, with one element along each."""
    shape = tuple([1 if axis in axes else size for axis, size in enumerate(x.shape)])
    strides = dense_strides(shape, axis_order(x.strides))
    left = [axis for axis in range(len(shape)) if keep or axis not in axes]
    return tensor_type(dtype, tuple([shape[axis] for axis in left]), tuple([strides[axis] for axis in left]))


BOOL_SCALAR = TensorType(dtypes.bool_, (), (), "b")
INT_SCALAR = TensorType(dtypes.int64, (), (), "i")
UNSIGNED_SCALAR = TensorType(dtypes.uint64, (), (), "i")  # from 2**63 up to 2**64
HUGE_SCALAR = TensorType(dtypes.float64, (), (), "i")  # any other integer: it can only meet floats
FLOAT_SCALAR = TensorType(dtypes.float64, (), (), "f")
