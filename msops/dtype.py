"""Element types, and the rules that combine them."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

from msops.missing import StandIn

__all__ = [
    "Type", "bfloat16", "bool_", "byte", "complex64", "complex128", "double", "dtype_to_nptype", "dtype_to_pytype",
    "float16", "float32", "float64", "float_", "half", "int8", "int16", "int32", "int64", "int_", "intc", "intp",
    "long", "pytype_to_dtype", "short", "single", "ubyte", "uint8", "uint16", "uint32", "uint64", "uintc", "uintp",
    "ushort",
]  # fmt: skip


class Type:
    """An element type. Each exists once, so types compare by identity."""

    __slots__ = ("itemsize", "kind", "name", "numpy")

    def __init__(self, name: str) -> None:
        self.name = name
        self.numpy: np.dtype[Any] = np.dtype(name)
        self.kind: str = self.numpy.kind  # "b", "i", "u" or "f"
        self.itemsize: builtins.int = self.numpy.itemsize

    @property
    def is_floating_point(self) -> builtins.bool:
        return self.kind == "f"

    @property
    def is_signed(self) -> builtins.bool:
        return self.kind in "if"

    def __str__(self) -> str:
        return self.name.capitalize().replace("Uint", "UInt").rstrip("_")

    def __repr__(self) -> str:
        return f"msops.{self.name}"

    def __reduce__(self) -> str:
        return self.name


bool_ = bool = Type("bool_")
int8 = byte = Type("int8")
int16 = short = Type("int16")
int32 = intc = int = Type("int32")
int64 = long = intp = int_ = Type("int64")
uint8 = ubyte = Type("uint8")
uint16 = ushort = Type("uint16")
uint32 = uintc = Type("uint32")
uint64 = uintp = Type("uint64")
float16 = half = Type("float16")
float32 = single = float = float_ = Type("float32")
float64 = double = Type("float64")

ALL = (bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, float32, float64)
int_type, uint_type, float_type = (tuple([dtype for dtype in ALL if dtype.kind == kind]) for kind in "iuf")
number_type = int_type + uint_type + float_type
signed_type, all_types = int_type + float_type, ALL

# Programs compare dtypes with these, so they exist. No Tensor has them.
bfloat16, complex64, complex128 = map(StandIn, ("bfloat16", "complex64", "complex128"))
_BY_KIND_AND_SIZE = {(dtype.kind, dtype.itemsize): dtype for dtype in ALL}
_RANK_OF_KIND = {"b": 0, "i": 1, "u": 1, "f": 2}
DEFAULT_OF_KIND = {"b": bool_, "i": int64, "u": int64, "f": float32}


def of(kind: str, itemsize: builtins.int) -> Type:
    return _BY_KIND_AND_SIZE[kind, itemsize]


def bits_of(dtype: Type) -> Type:
    """The signed integer of the same width. Kernels that only move elements work on these."""
    return of("i", dtype.itemsize)


def pytype_to_dtype(obj: object) -> Type:
    """Return the msops dtype for an msops dtype, a NumPy dtype or its name, or `bool`, `int` or `float`."""
    if isinstance(obj, Type):
        return obj
    if isinstance(obj, np.dtype | type | str):
        described = np.dtype(obj)
        if (described.kind, described.itemsize) in _BY_KIND_AND_SIZE:
            return of(described.kind, described.itemsize)
    raise TypeError(f"A dtype must be bool, an integer type, float16, float32 or float64, but got {obj!r}.")


def dtype_to_nptype(type_: object) -> type[np.generic]:
    """Return the NumPy scalar type for a dtype."""
    scalar_type: type[np.generic] = pytype_to_dtype(type_).numpy.type
    return scalar_type


def dtype_to_pytype(type_: object) -> type:
    """Return `bool`, `int` or `float`."""
    return type(dtype_to_nptype(type_)(0).item())


def promote(a: Type, b: Type) -> Type | None:
    """The type in which tensors of two types combine. None for uint64 with a signed integer: nothing holds both."""
    if _RANK_OF_KIND[a.kind] != _RANK_OF_KIND[b.kind]:
        return max(a, b, key=lambda dtype: _RANK_OF_KIND[dtype.kind])
    if a.kind == b.kind:
        return a if a.itemsize >= b.itemsize else b
    signed, unsigned = (a, b) if a.kind == "i" else (b, a)
    return _BY_KIND_AND_SIZE.get(("i", max(signed.itemsize, 2 * unsigned.itemsize)))


def promote_with_scalar(dtype: Type, kind: str) -> Type:
    """A scalar takes the tensor's type, unless the scalar is of a higher kind."""
    return DEFAULT_OF_KIND[kind] if _RANK_OF_KIND[kind] > _RANK_OF_KIND[dtype.kind] else dtype


def integer_range(dtype: Type) -> tuple[builtins.int, builtins.int]:
    """The least and the greatest value of an integer type."""
    info = np.iinfo(dtype.numpy)
    return builtins.int(info.min), builtins.int(info.max)
