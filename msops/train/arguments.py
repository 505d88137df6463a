"""Checks on what saving and loading are given."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from msops.errors import complaint
from msops.ops import checks
from msops.ops.tensor import Tensor
from msops.train import ckpt_format, safetensors_format
from msops.train.contents import Entry

FORMATS = {"ckpt": ckpt_format, "safetensors": safetensors_format}


def checked_path(op: str, path: Any, format: Any, key: Any) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(complaint(op, "ckpt_file_name", "a string or a path", checks.describe(path)))
    if format not in FORMATS:
        raise ValueError(complaint(op, "format", "'ckpt' or 'safetensors'", repr(format)))
    if key is not None:
        raise NotImplementedError(f"For '{op}', msops does not support encrypted checkpoints, but got a key.")
    return os.fsdecode(path)


def as_entry(op: str, name: str, value: Any) -> Entry:
    if isinstance(value, str):
        return value
    if not isinstance(value, Tensor | np.ndarray | np.generic | int | float):
        raise TypeError(complaint(op, name, "a Tensor, an array, a number or a string", checks.describe(value)))
    return (value if isinstance(value, Tensor) else Tensor(value)).asnumpy()
