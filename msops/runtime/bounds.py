"""Launching with MSOPS_CHECK_BOUNDS set: each load and store must lie in an argument, the workspace or the program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from msops.dtype import uint8
from msops.graph.types import Array, tensor_type
from msops.kernels.exclusive import undisturbed
from msops.kernels.loader import bounds_table
from msops.kernels.program import BAD_ADDRESS, BAD_BYTES, FIRST_RANGE, LARGE_WORKSPACE, RANGES
from msops.runtime.buffers import allocator


class OutOfBoundsError(SystemError):
    """A kernel reached outside its memory, which is a fault in msops."""


def poisoned(allocate: Callable[[], Array]) -> Callable[[], Array]:
    """Fresh memory is all ones, or NaN, so that an element that is read but was never written spoils the result."""

    def allocate_poisoned() -> Array:
        array = allocate()
        array.view(f"i{array.itemsize}").fill(-1)
        return array

    return allocate_poisoned


def _in_memory(argument: Any) -> Array:
    """The launcher would keep a number on its own stack, which workers have no other reason to touch."""
    if isinstance(argument, np.ndarray):
        return argument
    return np.array(argument) if isinstance(argument, float) else np.array(argument % 2**64, np.uint64)


def _extent(array: Array) -> tuple[int, int]:
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    start = array.ctypes.data + sum([reach for reach in reaches if reach < 0])
    return start, start + (sum(map(abs, reaches)) + array.itemsize if array.size else 0)


def _ranges(arrays: Sequence[Array]) -> list[int]:
    words: list[int] = []
    for start, stop in sorted(map(_extent, arrays)):
        if words and start < words[-2] + words[-1]:
            words[-1] = max(words[-1], stop - words[-2])
        else:
            words += start, stop - start
    return words


def _describe(arrays: Sequence[Array], address: int, size: int) -> str:
    extents = [*map(_extent, arrays)]
    nearest = min(range(len(arrays)), key=lambda i: max(extents[i][0] - address, address - extents[i][1]))
    (start, stop), array = extents[nearest], arrays[nearest]
    name = "the program" if nearest == 0 else "the workspace" if nearest == len(arrays) - 1 else f"argument {nearest}"
    return (
        f"A kernel's access of {size} bytes is out of bounds. The nearest is {name}, {array.dtype}{list(array.shape)} "
        f"in {stop - start} bytes, and the access is at its byte {address - start}. This is a fault in msops."
    )


def checking(launch: Callable[..., bytes], workspace_bytes: int) -> Callable[..., bytes]:
    new_workspace = poisoned(allocator(tensor_type(uint8, (max(workspace_bytes, 64),)), aligned=True))

    def checked_launch(*arguments: Any) -> bytes:
        arrays = [*map(_in_memory, arguments)]
        if not arrays[0][LARGE_WORKSPACE]:  # on the stack it would have no bounds
            arrays = [arrays[0].copy(), *arrays[1:], new_workspace()]
            arrays[0][LARGE_WORKSPACE] = 1
        words = _ranges(arrays)
        with undisturbed():  # there is one table
            table = bounds_table()
            table[BAD_BYTES], table[RANGES] = 0, len(words) // 2
            table[FIRST_RANGE : FIRST_RANGE + len(words)] = words
            report = launch(*arrays)
            if table[BAD_BYTES]:
                raise OutOfBoundsError(_describe(arrays, table[BAD_ADDRESS], table[BAD_BYTES]))
        return report

    return checked_launch
