"""From the user's data to arrays that kernels can read."""

from __future__ import annotations

from typing import Any

import numpy as np

from msops import dtype as dtypes
from msops.dtype import Type
from msops.errors import complaint
from msops.graph.types import Array, TensorType, tensor_type, type_of_array
from msops.runtime.buffers import allocator


def _dtype_of(array: Array) -> Type:
    try:
        return dtypes.of(array.dtype.kind, array.itemsize)
    except KeyError:
        expected = "numbers of bool, an integer type, float16, float32 or float64"
        raise TypeError(complaint("Tensor", "input_data", expected, f"dtype {array.dtype}")) from None


def copied(data: Any, dtype: Type | None) -> tuple[TensorType, Array]:
    """A copy in C order. Arrays keep their dtype; Python's floats become float32."""
    array = np.asarray(data)
    if not hasattr(data, "dtype"):
        array, dtype = _from_python(data, array, dtype)
    own = _dtype_of(array)
    type_ = tensor_type(dtype or own, array.shape)
    copy = allocator(type_)()
    np.copyto(copy, array, casting="unsafe")
    return type_, copy


def _from_python(data: Any, array: Array, dtype: Type | None) -> tuple[Array, Type | None]:
    """Python's integers stay exact, and must fit an integer dtype as a scalar operand must: signed or unsigned."""
    beyond_int64 = array.dtype == object or (array.dtype == np.float64 and bool((abs(array) >= 2.0**63).any()))
    items = np.array(data, object) if beyond_int64 else array
    kinds = {type(item) for item in items.flat} if beyond_int64 else set()
    if array.size and (kinds == {int} or array.dtype.kind in "iu"):
        low, high = int(items.min()), int(items.max())
        dtype = dtype or (dtypes.uint64 if high >= 2**63 and low >= 0 else dtypes.int64 if beyond_int64 else None)
        if dtype is not None and dtype.kind in "iu":
            bits = 8 * dtype.itemsize
            if low < -(1 << bits - 1) or high >= 1 << bits:
                raise OverflowError(
                    complaint("Tensor", "input_data", f"integers that fit {dtype}", max(low, high, key=abs))
                )
            return (np.array(items % 2**64, np.uint64) if beyond_int64 else array), dtype
    if kinds and kinds <= {int, float}:
        array = items.astype(np.float64)
    return array, dtype or (dtypes.float32 if array.dtype == np.float64 else None)


def shared(array: Array) -> tuple[TensorType, Array]:
    """The same memory, unless it is unaligned or in the other byte order."""
    if not isinstance(array, np.ndarray):
        raise TypeError(complaint("from_numpy", "array", "a NumPy array", type(array).__name__))
    _dtype_of(array)
    if not (array.dtype.isnative and array.flags.aligned):
        return copied(array, None)
    view = array.view(np.ndarray)  # our own, since the user can change the shape or the dtype of theirs
    return type_of_array(view), view
