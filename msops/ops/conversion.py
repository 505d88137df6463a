"""From the user's data to arrays that kernels can read."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from msops import dtype as dtypes
from msops.dtype import Type
from msops.errors import complaint
from msops.graph.types import Array, Shape, TensorType, tensor_type, type_of_layout
from msops.runtime.buffers import allocator

_FEW = 32  # elements, which Python looks through sooner than NumPy starts to


def _dtype_of(given: np.dtype[Any]) -> Type:
    try:
        return dtypes.of(given.kind, given.itemsize)
    except KeyError:
        expected = "numbers of bool, an integer type, float16, float32 or float64"
        raise TypeError(complaint("Tensor", "input_data", expected, f"dtype {given}")) from None


@functools.lru_cache(maxsize=1024)
def _for_copy(given: np.dtype[Any], dtype: Type | None, shape: Shape) -> tuple[TensorType, Callable[[], Array]]:
    own = _dtype_of(given)
    type_ = tensor_type(dtype or own, shape)
    return type_, allocator(type_)


def copied(data: Any, dtype: Type | None) -> tuple[TensorType, Array]:
    """A copy in C order. Arrays keep their dtype; Python's floats become float32."""
    array = np.asarray(data)
    if type(data) is float:
        dtype = dtype or dtypes.float32
    elif not hasattr(data, "dtype"):
        array, dtype = _from_python(data, array, dtype)
    type_, allocate = _for_copy(array.dtype, dtype, array.shape)
    copy = allocate()
    copy[...] = array
    return type_, copy


def _extremes(array: Array) -> tuple[Any, Any]:
    """The least and the greatest of zero and the elements that are no NaN."""
    if array.size <= _FEW:
        items = [0, *array.ravel().tolist()]
        return min(items), max(items)
    return np.fmin.reduce(array, None, initial=0), np.fmax.reduce(array, None, initial=0)


def _from_python(data: Any, array: Array, dtype: Type | None) -> tuple[Array, Type | None]:
    """Python's integers stay exact, and must fit an integer dtype as a scalar operand must: signed or unsigned."""
    kind = array.dtype.kind
    beyond_int64 = kind == "O" or (kind == "f" and array.itemsize == 8 and _extremes(array)[1] >= 2.0**63)
    items = np.array(data, object) if beyond_int64 else array
    kinds = {type(item) for item in items.flat} if beyond_int64 else set()
    if kinds == {int} or (kind in "iu" and dtype is not None):
        low, high = map(int, _extremes(items))
        dtype = dtype or (dtypes.uint64 if high >= 2**63 and low >= 0 else dtypes.int64)
        if dtype.kind in "iu":
            bits = 8 * dtype.itemsize
            if low < -(1 << bits - 1) or high >= 1 << bits:
                raise OverflowError(
                    complaint("Tensor", "input_data", f"integers that fit {dtype}", max(low, high, key=abs))
                )
            return (np.array(items % 2**64, np.uint64) if beyond_int64 else array), dtype
    if kinds and kinds <= {int, float}:
        array = items.astype(np.float64)
    return array, dtype or (dtypes.float32 if array.dtype.char == "d" else None)


def shared(array: Array) -> tuple[TensorType, Array]:
    """The same memory, unless it is unaligned or in the other byte order."""
    if not isinstance(array, np.ndarray):
        raise TypeError(complaint("from_numpy", "array", "a NumPy array", type(array).__name__))
    dtype = _dtype_of(array.dtype)
    if not (array.dtype.isnative and array.flags.aligned):
        return copied(array, None)
    view = array.view(np.ndarray)  # our own, since the user can change the shape or the dtype of theirs
    return type_of_layout(dtype, view.shape, view.strides), view
