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
    if not hasattr(data, "dtype") and array.dtype in (np.float64, object):
        if dtype is not None and dtype.kind in "iu" and array.dtype == np.float64:
            array = np.array(data, dtype.numpy)  # integers from 2**63 up must not pass through float64
        elif array.dtype == object and array.size and all(type(x) in (int, float) for x in array.flat):
            array = array.astype((dtype or dtypes.int64).numpy)  # an integer beyond 64 bits fits floats only
        dtype = dtype or dtypes.float32
    own = _dtype_of(array)
    type_ = tensor_type(dtype or own, array.shape)
    copy = allocator(type_)()
    np.copyto(copy, array, casting="unsafe")
    return type_, copy


def shared(array: Array) -> tuple[TensorType, Array]:
    """The same memory, unless it is unaligned or in the other byte order."""
    if not isinstance(array, np.ndarray):
        raise TypeError(complaint("from_numpy", "array", "a NumPy array", type(array).__name__))
    _dtype_of(array)
    if not (array.dtype.isnative and array.flags.aligned):
        return copied(array, None)
    view = array.view(np.ndarray)  # our own, since the user can change the shape or the dtype of theirs
    return type_of_array(view), view
