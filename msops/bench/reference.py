"""The right answers, from NumPy, and the check that a library must pass before it is timed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .cases import Case, Traffic
from .inputs import Array
from .libraries.numpy_peer import OPERATORS

# Loose enough for every honest peer; the tests hold msops to its bound in ulps.
_TOLERANCE = {"float16": 4e-3, "float32": 1e-5, "float64": 1e-12}
# A graph rounds after every operator, and some peers add thousands of terms in order.
_GRAPH_TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-11}
_CHUNK = 2**16  # compared at a time, so that the temporaries stay in cache


def _cosh(x: Array) -> Any:
    return np.cosh(x, dtype=np.float64).astype(x.dtype if x.dtype.kind == "f" else np.float32, copy=False)


def _kthvalue(x: Array, k: int, dim: int) -> tuple[Any, Any]:
    """The k-th of a stable sort, found by counting ties: sorting 10^8 elements would outlast the benchmark."""
    values = np.take(np.partition(x, k - 1, axis=dim), [k - 1], axis=dim)
    rank_among_ties = k - np.sum(x < values, axis=dim, keepdims=True)
    ties_so_far = np.cumsum(x == values, axis=dim, dtype=np.min_scalar_type(x.shape[dim]))
    return values.squeeze(dim), np.argmax(ties_so_far == rank_among_ties, axis=dim).astype(np.int64)


def _widen(x: Any) -> Any:
    return x.astype(np.float64, copy=False) if isinstance(x, np.ndarray) and x.dtype.kind == "f" else x


def _erf(x: Array) -> Any:
    return np.fromiter(map(math.erf, x.ravel().tolist()), x.dtype, x.size).reshape(x.shape)


_REFERENCE = OPERATORS._replace(cosh=_cosh, erf=_erf, cast=lambda x, dtype: _widen(x.astype(dtype)))


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


class Reference:
    """The expected results of one case.

    A graph is computed in float64. Its float results are expected in its first input's dtype, or in float32 if that is
    no float. If it uses KthValue, it must return what KthValue does.
    """

    def __init__(self, case: Case, bases: Sequence[Array]) -> None:
        self._case = case
        self._selected_from: tuple[Array, int] | None = None
        args = case.arguments(bases)
        program = case.bind(_REFERENCE._replace(kthvalue=self._select))
        results = as_tuple(program(*(map(_widen, args) if case.is_graph else args)))
        self.expected = [self._narrow(np.asarray(result)) for result in results]

    def _select(self, x: Array, k: int, dim: int) -> tuple[Any, Any]:
        self._selected_from = x, dim
        return _kthvalue(x, k, dim)

    def _narrow(self, x: Array) -> Array:
        if not self._case.is_graph or x.dtype.kind != "f":
            return x
        dtype = np.dtype(self._case.inputs[0].dtype)
        return x.astype(dtype if dtype.kind == "f" else np.float32, copy=False)

    @property
    def traffic(self) -> Traffic:
        return Traffic(sum(x.nbytes for x in self._case.inputs), sum(x.nbytes for x in self.expected))

    def mismatch(self, results: Sequence[Array], stable_ties: bool, least_tolerance: float = 0) -> str | None:
        """Say how `results` are wrong. Without `stable_ties`, KthValue may return the index of any equal element."""
        if len(results) != len(self.expected):
            return f"{len(results)} results, expected {len(self.expected)}"
        expected = self.expected
        if self._selected_from and (self._case.is_graph or not stable_ties):  # in a graph, rounding makes ties
            x, dim = self._selected_from
            values, indices = results
            if indices.shape != expected[1].shape or indices.min() < 0 or indices.max() >= x.shape[dim]:
                return "indices of the wrong shape or out of range"
            results = [values, self._narrow(np.take_along_axis(x, np.expand_dims(indices, dim), dim).squeeze(dim))]
            expected = [expected[0], expected[0]]
        for position, (got, want) in enumerate(zip(results, expected, strict=True)):
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                return f"result {position} is {got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
            if not self._same_values(got, want, least_tolerance):
                return f"result {position} has wrong values"
        return None

    def _same_values(self, got: Array, want: Array, least_tolerance: float) -> bool:
        if self._case.exact or want.dtype.kind != "f":
            return bool(np.array_equal(got, want))
        rtol = atol = max(least_tolerance, (_GRAPH_TOLERANCE if self._case.is_graph else _TOLERANCE)[want.dtype.name])
        if self._case.is_graph:  # sums cancel to far less than their terms, and probabilities are all far below 1
            atol *= float(np.abs(want).mean(dtype=np.float64))
        got, want = got.ravel(), want.ravel()
        chunks = (slice(start, start + _CHUNK) for start in range(0, want.size, _CHUNK))
        return all(np.allclose(got[chunk], want[chunk], rtol=rtol, atol=atol) for chunk in chunks)
