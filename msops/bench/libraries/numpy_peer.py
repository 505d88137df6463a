"""NumPy."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..cases import Case
from ..inputs import Array
from ..operators import Function, Operators
from . import Call, SitsOut


def leading_part(x: Any, dim: int, index: Any) -> Any:
    """What GatherD reads of `x`; take_along_axis would broadcast a smaller index instead."""
    if x.shape == index.shape:
        return x
    cuts = [slice(n) for n in index.shape]
    cuts[dim] = slice(None)
    return x[tuple(cuts)]


def along(x: Any, dim: int, index: Any) -> tuple[Any, ...]:
    """The subscript that applies `index` to axis `dim`."""
    return (slice(None),) * (dim if dim >= 0 else dim + len(x.shape)) + (index,)


def _cosh(x: Array) -> Any:
    return np.cosh(x) if x.dtype.kind == "f" else np.cosh(x, dtype=np.float32)


def _index_fill(x: Array, dim: int, index: Array, value: float) -> Array:
    result = x.copy(order="K")
    result[along(x, dim, index)] = value
    return result


def _gather(x: Array, dim: int, index: Array) -> Any:
    return np.take_along_axis(leading_part(x, dim, index), index, dim)


def _kthvalue(x: Array, k: int, dim: int) -> tuple[Any, Any]:
    indices = x.argpartition(k - 1, axis=dim)[along(x, dim, slice(k - 1, k))]
    return np.take_along_axis(x, indices, dim).squeeze(dim), indices.squeeze(dim)


def reductions(module: ModuleType) -> dict[str, Function]:
    """NumPy's or JAX's reductions, which take `keepdims` only by name."""

    def by_position(reduce: Function) -> Function:
        return lambda x, axis, keepdims: reduce(x, axis, keepdims=keepdims)

    return {name: by_position(getattr(module, name)) for name in ("sum", "mean", "amax", "amin", "argmax")}


def _erf(x: Array) -> None:
    raise SitsOut("NumPy has no erf")


def _softmax(x: Array, axis: int) -> Any:
    powers = np.exp(x - x.max(axis, keepdims=True))
    powers /= powers.sum(axis, keepdims=True)
    return powers


def _log_softmax(x: Array, axis: int) -> Any:
    shifted = x - x.max(axis, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis, keepdims=True))
    return shifted


OPERATORS = Operators.of(
    np,
    cosh=_cosh,
    index_fill=_index_fill,
    gather=_gather,
    kthvalue=_kthvalue,
    erf=_erf,
    relu=lambda x: np.maximum(x, 0),
    rsqrt=lambda x: 1 / np.sqrt(x),
    sigmoid=lambda x: 1 / (1 + np.exp(-x)),
    cast=np.ndarray.astype,
    softmax=_softmax,
    log_softmax=_log_softmax,
    concat=np.concatenate,
    **reductions(np),
)


def _blas_kernel() -> str:
    """NumPy reports the kernel it was built on, so ask the OpenBLAS in its wheel which one it chose here."""
    for path in Path(np.__file__).parent.with_name("numpy.libs").glob("*openblas*"):
        library = ctypes.CDLL(str(path))
        for symbol in ("scipy_openblas_get_corename64_", "openblas_get_corename64_", "openblas_get_corename"):
            if corename := getattr(library, symbol, None):
                corename.restype = ctypes.c_char_p
                return str(corename().decode())
    return "unknown"


def describe() -> str:
    config: Any = np.show_config("dicts")
    extensions = config["SIMD Extensions"]
    best = [*extensions.get("baseline", ["no SIMD"]), *extensions.get("found", ())][-1]
    return f"{np.__version__}, {best}, BLAS kernel {_blas_kernel()}"


def calls(case: Case, bases: Sequence[Array], columns: Sequence[str]) -> list[Call]:
    return [Call(case.bind(OPERATORS), case.arguments(bases), np.asarray)]
