"""Sharing memory with other libraries through DLPack."""

from __future__ import annotations

from typing import Any

import numpy as np

from msops.errors import complaint
from msops.graph.types import Array

CPU = 1, 0  # DLPack's device type and number


def capsule_of(array: Array, **options: Any) -> Any:
    """Negative strides abort torch, and the first DLPack format cannot say "read-only": such arrays go as copies."""
    if min(array.strides, default=0) < 0 or not (array.flags.writeable or options.get("max_version")):
        if options.get("copy") is False:
            raise BufferError("This Tensor is reversed or read-only, so DLPack can only get a copy of it.")
        array = array.copy()
    return array.__dlpack__(**options)


class _Capsule:
    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU


def array_from(source: Any) -> Array:
    if not hasattr(source, "__dlpack__") and type(source).__name__ != "PyCapsule":
        raise TypeError(complaint("from_dlpack", "dlpack", "an array with __dlpack__", type(source).__name__))
    return np.from_dlpack(source if hasattr(source, "__dlpack__") else _Capsule(source))
