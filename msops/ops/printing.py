"""How a Tensor looks in `repr`: as in MindSpore."""

from __future__ import annotations

import sys

import numpy as np

from msops.graph.types import Array


def value_text(array: Array) -> str:
    if array.ndim == 0:
        return f" {array.item():g}" if array.dtype.kind == "f" else f" {array.item()}"
    digits = 4 if array.itemsize == 2 else 8
    text = np.array2string(
        array,
        max_line_width=sys.maxsize,
        separator=", ",
        threshold=1024 if array.ndim == 1 else 36,
        edgeitems=3,
        formatter={"float_kind": lambda x: f"{x: .{digits}e}".rjust(digits + 7)},
    )
    lines = text.replace(", ..., ", " ... ").replace("...,", "...").splitlines()
    return (" " if array.ndim == 1 else "\n") + "\n".join(filter(None, lines))
