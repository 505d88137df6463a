"""The right answers, from NumPy, and the check that a library must pass before it is timed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .cases import Case
from .inputs import Array
from .libraries.numpy_peer import OPERATORS

# Loose enough for every honest peer; the tests hold msops to its bound in ulps.
_TOLERANCE = {"float16": 4e-3, "float32": 1e-5, "float64": 1e-12}
_CHUNK = 2**16  # compared at a time, so that the temporaries stay in cache


def _cosh(x: Array) -> Any:
    return np.cosh(x, dtype=np.float64).astype(x.dtype if x.dtype.kind == "f" else np.float32, copy=False)


def _kthvalue(x: Array, k: int, dim: int) -> tuple[Any, Any]:
    """The k-th of a stable sort, found by counting ties: sorting 10^8 elements would outlast the benchmark."""
    values = np.take(np.partition(x, k - 1, axis=dim), [k - 1], axis=dim)
    rank_among_ties = k - np.sum(x < values, axis=dim, keepdims=True)
    ties_so_far = np.cumsum(x == values, axis=dim, dtype=np.min_scalar_type(x.shape[dim]))
    return values.squeeze(dim), np.argmax(ties_so_far == rank_among_ties, axis=dim).astype(np.int64)


_REFERENCE = OPERATORS._replace(cosh=_cosh, kthvalue=_kthvalue)


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


class Reference:
    """The expected results of one case."""

    def __init__(self, case: Case, bases: Sequence[Array]) -> None:
        self._case = case
        self._args = case.arguments(bases)
        self.expected = [np.asarray(result) for result in as_tuple(case.bind(_REFERENCE)(*self._args))]

    def mismatch(self, results: Sequence[Array], stable_ties: bool) -> str | None:
        """Say how `results` are wrong. Without `stable_ties`, KthValue may return the index of any equal element."""
        if len(results) != len(self.expected):
            return f"{len(results)} results, expected {len(self.expected)}"
        expected = self.expected
        if self._case.program == "kthvalue" and not stable_ties:
            x, _, dim = self._args
            values, indices = results
            if indices.shape != expected[1].shape or indices.min() < 0 or indices.max() >= x.shape[dim]:
                return "indices of the wrong shape or out of range"
            results = [values, np.take_along_axis(x, np.expand_dims(indices, dim), dim).squeeze(dim)]
            expected = [expected[0], expected[0]]
        for position, (got, want) in enumerate(zip(results, expected, strict=True)):
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                return f"result {position} is {got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
            if not self._same_values(got, want):
                return f"result {position} has wrong values"
        return None

    def _same_values(self, got: Array, want: Array) -> bool:
        if self._case.exact or want.dtype.kind != "f":
            return bool(np.array_equal(got, want))
        tolerance = _TOLERANCE[want.dtype.name]
        got, want = got.ravel(), want.ravel()
        chunks = (slice(start, start + _CHUNK) for start in range(0, want.size, _CHUNK))
        return all(np.allclose(got[chunk], want[chunk], rtol=tolerance, atol=tolerance) for chunk in chunks)
