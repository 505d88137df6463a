"""Recipes for input arrays. Processes exchange recipes, and each builds the same array from the seed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Layout = Literal["contiguous", "transposed", "stepped", "reversed", "sliced", "channels-last"]
Data = Literal["random", "sorted", "constant", "few-valued"]

CACHE_LINE = 64
_MARGIN = 3  # elements that a sliced view leaves out on each side


@dataclass(frozen=True)
class Input:
    """An array argument. `shape` is that of the view the operator sees; a strided one is cut from a base array."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    layout: Layout = "contiguous"
    layout_axis: int = 0
    data: Data = "random"
    sorted_axis: int = 0
    below: int | None = None  # integers are drawn from range(below), and from above the start of `span`
    span: tuple[float, float] = (-5, 5)  # floats are drawn from between these
    values: tuple[float, ...] | None = None  # the elements themselves, instead of random ones

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def base_shape(self) -> tuple[int, ...]:
        if self.layout == "transposed":
            return self.shape[::-1]
        if self.layout == "channels-last":
            return (self.shape[0], *self.shape[2:], self.shape[1])
        shape = list(self.shape)
        if self.layout == "stepped":
            shape[self.layout_axis] *= 2
        elif self.layout == "sliced":
            shape[self.layout_axis] += 2 * _MARGIN
        return tuple(shape)

    def view(self, base: Any) -> Any:
        """Cut the view from a base array of NumPy or JAX."""
        if self.layout == "contiguous":
            return base
        if self.layout == "transposed":
            return base.T
        if self.layout == "channels-last":
            return base.transpose(0, base.ndim - 1, *range(1, base.ndim - 1))
        cuts = {"stepped": slice(None, None, 2), "reversed": slice(None, None, -1), "sliced": slice(_MARGIN, -_MARGIN)}
        return base[(slice(None),) * self.layout_axis + (cuts[self.layout],)]

    def build_base(self, seed: tuple[int, ...]) -> Array:
        base = aligned_zeros(self.base_shape, self.dtype)
        view = self.view(base)
        view[...] = self._draw(seed) if self.values is None else np.reshape(self.values, self.shape)
        if self.data == "sorted":
            view.sort(axis=self.sorted_axis)
        return base

    def _draw(self, seed: tuple[int, ...]) -> Array | int:
        if self.data == "constant":
            return 1
        rng = np.random.default_rng(seed)
        dtype = np.dtype(self.dtype)
        if self.data == "few-valued" or dtype.kind == "b":
            return rng.integers(0, 2 if dtype.kind == "b" else 4, self.shape, dtype=np.uint8)
        if dtype.kind == "f":
            floats: Array = rng.random(self.shape, dtype=np.float64 if dtype.itemsize == 8 else np.float32)
            floats *= self.span[1] - self.span[0]
            floats += self.span[0]
            return floats
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        if self.below is not None:
            low, high = max(0, math.ceil(self.span[0])), self.below - 1
        integers: Array = rng.integers(low, high, self.shape, dtype=dtype, endpoint=True)
        return integers

    def describe(self, usual_dtype: str = "float32") -> str:
        words = [self.dtype] if self.dtype != usual_dtype else []
        words.append("x".join(map(str, self.shape)))
        if self.layout != "contiguous":
            has_axis = self.layout not in ("transposed", "channels-last")
            words.append(f"{self.layout}[{self.layout_axis}]" if has_axis else self.layout)
        if self.data != "random":
            words.append(self.data)
        return " ".join(words)


def aligned_zeros(shape: tuple[int, ...], dtype: str) -> Array:
    """NumPy aligns to 16 bytes only, which would slow the libraries that borrow its memory and not those that copy."""
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(nbytes + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + nbytes].view(dtype).reshape(shape)
