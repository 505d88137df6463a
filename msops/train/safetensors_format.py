"""Safetensors files, with MindSpore's CRC in their metadata."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from msops.errors import complaint
from msops.graph.types import Array
from msops.train.contents import Entry, UnreadableError, check_crc, from_bfloat16

_DTYPES = {"BOOL", "F16", "BF16", "F32", "F64", *[f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64)]}
_MAX_ZEROS = 1 << 28


def _crc(name: str, array: Array, crc: int) -> int:
    """MindSpore sums `bytes(array)`, which for a 0-d integer is that many zeros."""
    is_count = not array.shape and array.dtype.kind in "iu" and 0 <= array.item() < _MAX_ZEROS
    return zlib.crc32(bytes(array.item()) if is_count else array.tobytes(), zlib.crc32(name.encode(), crc))


def write(path: str, entries: Mapping[str, Entry], with_crc: bool) -> None:
    from safetensors.numpy import save_file

    arrays, metadata, crc = {}, {"format": "ms"}, 0
    for name, entry in sorted(entries.items()):
        if isinstance(entry, str):
            raise TypeError(complaint("save_checkpoint", name, "a Tensor or a number in safetensors", "a string"))
        if name == "__metadata__":
            raise ValueError("For 'save_checkpoint', safetensors keeps the name '__metadata__' for itself.")
        arrays[name] = np.require(entry, entry.dtype.newbyteorder("="), "C")  # the library ignores strides
        if with_crc:
            metadata["crc_num"] = str(crc := _crc(name, arrays[name], crc))
    save_file(arrays, path, metadata)


def read(path: str, is_wanted: Callable[[str], bool], checks_crc: bool) -> Iterator[tuple[str, Entry]]:
    from safetensors import SafetensorError, deserialize, safe_open

    @functools.cache
    def raw() -> dict[str, Any]:
        """NumPy has no bfloat16, so the library can only give such tensors as bytes, and only all at once."""
        return dict(deserialize(Path(path).read_bytes()))

    def array_of(file: Any, name: str, dtype: str) -> Array:
        try:
            if dtype == "BF16":
                return np.frombuffer(raw()[name]["data"], np.float16).reshape(raw()[name]["shape"])
            return np.asarray(file.get_tensor(name))
        except ValueError:
            shape = tuple(file.get_slice(name).get_shape())
            raise UnreadableError(f"it is damaged: '{name}' has the impossible shape {shape}") from None

    try:
        with safe_open(path, framework="np") as file:
            crc = 0
            for name in sorted(file.keys()):
                if (wanted := is_wanted(name)) or checks_crc:
                    if (dtype := file.get_slice(name).get_dtype()) not in _DTYPES:
                        raise UnreadableError(f"'{name}' has the dtype {dtype}, which msops lacks")
                    stored = array_of(file, name, dtype)
                    crc = _crc(name, stored, crc) if checks_crc else 0
                    if wanted:
                        yield name, from_bfloat16(stored).reshape(stored.shape) if dtype == "BF16" else stored
            if checks_crc:
                text = (file.metadata() or {}).get("crc_num")
                check_crc(text and (int(text) if text.isdecimal() and len(text) < 20 else -1), crc)
    except SafetensorError as error:
        raise UnreadableError(f"it is truncated, damaged or no safetensors file ({error})") from None
