"""Making Tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from msops import ops
from msops.dtype import Type, bool_, float32, float64, int32, int64, pytype_to_dtype
from msops.errors import complaint
from msops.ops.applying import apply
from msops.ops.arguments import at_least, whole_number
from msops.ops.shape_ops.diagonals import Diag, Eye
from msops.ops.shape_ops.repeating import grid_shapes
from msops.ops.tensor import Tensor

if TYPE_CHECKING:
    from msops.ops.tensor import Ints

__all__ = [
    "arange", "array", "asarray", "copy", "diag", "diagonal", "empty", "eye", "full", "full_like", "identity",
    "linspace", "meshgrid", "ones", "ones_like", "tri", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

OF_PYTHON: dict[Any, Type] = {bool: bool_, int: int32, float: float32, "int": int32, "float": float32}


def dtype_of(dtype: Any) -> Type:
    """A dtype in any form. Python's `int` and `float` stand for 32 bits."""
    return OF_PYTHON.get(dtype) or pytype_to_dtype(dtype)


def _holds_tensor(items: Any) -> bool:
    return isinstance(items, Tensor) or (isinstance(items, (list, tuple)) and any(map(_holds_tensor, items)))


def asarray(a: Any, dtype: Any = None) -> Tensor:
    """A Tensor itself if it has the dtype, or else a new one. Lists may hold Tensors.

    >>> msops.numpy.asarray([1, 2]).dtype
    msops.int32
    """
    dtype = None if dtype is None else dtype_of(dtype)
    if isinstance(a, Tensor):
        return a if dtype is None else a.astype(dtype, copy=False)
    if isinstance(a, np.ndarray):
        return Tensor(a, dtype)
    made = ops.stack([asarray(item, dtype) for item in a]) if _holds_tensor(a) else Tensor(a, dtype)
    if dtype is None and made.dtype in (int64, float64):
        narrow = int32 if made.dtype is int64 else float32
        return made.astype(narrow) if _holds_tensor(a) else Tensor(a, narrow)
    return made


def array(obj: Any, dtype: Any = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """Like `asarray`, but by default a copy, and with leading axes up to the rank `ndmin`.

    >>> msops.numpy.array([1, 2], ndmin=2).tolist()
    [[1, 2]]
    """
    x = asarray(obj, dtype)
    x = x.value() if copy and x is obj else x
    return x.reshape((1,) * (ndmin - x.ndim) + x.shape) if ndmin > x.ndim else x


def copy(a: Any) -> Tensor:
    """A copy in new memory."""
    return array(a)


def zeros(shape: Ints, dtype: Any = float32) -> Tensor:
    """A Tensor of zeros."""
    return ops.zeros(shape, None if dtype is None else dtype_of(dtype))


empty = zeros


def ones(shape: Ints, dtype: Any = float32) -> Tensor:
    """A Tensor of ones."""
    return ops.ones(shape, None if dtype is None else dtype_of(dtype))


def full(shape: Ints, fill_value: Any, dtype: Any = None) -> Tensor:
    """`fill_value` broadcast to a shape, by default in the dtype that `asarray` gives it."""
    value = fill_value if type(fill_value) in OF_PYTHON else asarray(fill_value, dtype)
    return ops.full(shape, value, dtype=dtype_of(dtype or getattr(value, "dtype", type(value))))


def full_like(a: Any, fill_value: Any, dtype: Any = None, shape: Ints | None = None) -> Tensor:
    """`fill_value` in the shape and dtype of `a`, unless others are given."""
    x = asarray(a)
    return full(x.shape if shape is None else shape, fill_value, dtype or x.dtype)


def zeros_like(a: Any, dtype: Any = None, shape: Ints | None = None) -> Tensor:
    """Zeros in the shape and dtype of `a`, unless others are given."""
    return full_like(a, 0, dtype, shape)


def ones_like(a: Any, dtype: Any = None, shape: Ints | None = None) -> Tensor:
    """Ones in the shape and dtype of `a`, unless others are given."""
    return full_like(a, 1, dtype, shape)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Tensor:
    """The numbers from `start` up to but without `stop`, `step` apart. There may be none.

    >>> msops.numpy.arange(1, 6, 2)
    Tensor(shape=[3], dtype=Int32, value= [1, 3, 5])
    """
    given = (0, start) if stop is None else (start, stop)
    numbers = *given, 1 if step is None else step
    first, last, stride = (n.item() if hasattr(n, "item") else n for n in numbers)
    if dtype is None:
        dtype = int32 if all([isinstance(n, int | np.integer) for n in numbers]) else float32
    return ops.arange(first, first if (last - first) * stride < 0 else last, stride, dtype=dtype_of(dtype))


def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    """`num` evenly spaced values from `start` to `stop`, along a new axis. With `retstep`, also their spacing."""
    low, high, count = asarray(start, float64), asarray(stop, float64), at_least("linspace", "num", num, 1)
    gaps, dtype = count - bool(endpoint), dtype_of(dtype or float32)
    step = (high - low) / (gaps or np.nan)
    places = ops.arange(count, dtype=float64).reshape(count, *[1] * step.ndim)
    values = ops.where(places == 0, low, ops.where(places == gaps, high, low + places * step))
    result = ops.movedim(values, 0, axis).astype(dtype)
    return (result, step.astype(float32 if dtype.kind != "f" else dtype)) if retstep else result


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float32) -> Tensor:
    """A matrix with ones on the diagonal `k`."""
    matrix: Tensor = apply(Eye, (_matrix_shape("eye", N, M), dtype_of(dtype), whole_number("eye", "k", k)))
    return matrix


def identity(n: int, dtype: Any = float32) -> Tensor:
    """A square matrix with ones on its diagonal."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float32) -> Tensor:
    """A matrix with ones on and below the diagonal `k`."""
    return ops.tril(ops.broadcast_to(ones((), dtype), _matrix_shape("tri", N, M)), k)


def _matrix_shape(op: str, rows: int, columns: int | None) -> tuple[int, int]:
    return at_least(op, "N", rows, 0), at_least(op, "M", rows if columns is None else columns, 0)


def _as_matrix(m: Any) -> Tensor:
    x = asarray(m)
    return x.broadcast_to(x.shape * 2) if x.ndim == 1 else x


def tril(m: Any, k: int = 0) -> Tensor:
    """Zeros above the diagonal `k`. A vector stands for the square matrix that has it in every row."""
    return ops.tril(_as_matrix(m), k)


def triu(m: Any, k: int = 0) -> Tensor:
    """Zeros below the diagonal `k`. A vector stands for the square matrix that has it in every row."""
    return ops.triu(_as_matrix(m), k)


def diag(v: Any, k: int = 0) -> Tensor:
    """The diagonal `k` of a matrix, or the matrix that has a vector there."""
    x, k = asarray(v), whole_number("diag", "k", k)
    if x.ndim not in (1, 2):
        raise ValueError(complaint("diag", "v", "a vector or a matrix", f"shape {x.shape}"))
    return ops.diagonal(x, k) if x.ndim == 2 else apply(Diag, (x.size + abs(k), x.size + abs(k), k), x)


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A diagonal of two axes, as a new last axis in their place."""
    return ops.diagonal(asarray(a), offset, axis1, axis2)


def meshgrid(*xi: Any, sparse: bool = False, indexing: str = "xy") -> list[Tensor]:
    """A grid for each vector. A `sparse` one has length 1 along the others' axes."""
    vectors = [asarray(x).ravel() for x in xi]
    if not sparse:
        return [*ops.meshgrid(*vectors, indexing=indexing)]
    _, shapes = grid_shapes(indexing, *[x._type for x in vectors])
    return [*map(ops.reshape, vectors, shapes)]
