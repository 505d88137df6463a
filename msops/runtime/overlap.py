"""Guards a plan that writes over some of its inputs against others that share their memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from msops.graph.types import Array
from msops.runtime.buffers import owner_of


def keeping_apart(launch: Callable[..., Any], read: Sequence[int], written: Sequence[int]) -> Callable[..., Any]:
    """A launch that first copies each argument in `read` that may be a view of one in `written`.

    A plan knows its inputs only by their types. The numbers count the arguments after the program.
    """

    def launch_apart(program: Array, *arguments: Any) -> Any:
        for number in read:
            array = arguments[number]
            if array.base is None or (owner := owner_of(array)) is array:
                continue
            if owner is None or any([owner is arguments[x] or owner is arguments[x].base for x in written]):
                arguments = (*arguments[:number], _with_same_strides(array), *arguments[number + 1 :])
        return launch(program, *arguments)

    return launch_apart if read else launch


def _with_same_strides(array: Array) -> Array:
    spans = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True) if array.size]
    memory = np.empty(sum(map(abs, spans)) + array.itemsize, np.uint8)
    copy: Array = np.ndarray(array.shape, array.dtype, memory, -sum([x for x in spans if x < 0]), array.strides)
    copy[...] = array
    return copy
