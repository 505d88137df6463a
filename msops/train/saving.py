"""Saving checkpoints."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from msops.errors import complaint
from msops.nn.cell import Cell
from msops.ops import checks
from msops.ops.parameter import Parameter
from msops.train.arguments import FORMATS, as_entry, checked_path


def save_checkpoint(
    save_obj: Cell | Sequence[Any] | Mapping[str, Any],
    ckpt_file_name: str | os.PathLike[str],
    integrated_save: bool = True,
    async_save: bool | str = False,
    append_dict: Mapping[str, Any] | None = None,
    enc_key: bytes | None = None,
    enc_mode: str = "AES-GCM",
    choice_func: Callable[[str], bool] | None = None,
    crc_check: bool = False,
    format: str = "ckpt",
    **kwargs: Any,
) -> None:
    """Write Parameters to a file that MindSpore can read too. An older file is replaced whole, or not at all.

    Args:
        save_obj: A Cell; a list of Parameters, or of dicts with a `name` and `data`; or a dict by name.
        ckpt_file_name: The format is added as a suffix, unless the name ends with it.
        append_dict: More numbers, strings or Tensors to save, such as the epoch.
        choice_func: Takes a name, and says whether to save that Parameter.
        crc_check: Whether to add a checksum.
        format: "ckpt" or "safetensors".

    The file is complete when the call returns, whatever `async_save` is. `integrated_save` changes nothing.
    """
    op = "save_checkpoint"
    path = checked_path(op, ckpt_file_name, format, enc_key)
    if os.path.isdir(path):
        raise IsADirectoryError(complaint(op, "ckpt_file_name", "the name of a file", f"the folder {path!r}"))
    if not isinstance(append_dict, Mapping | None):
        raise TypeError(complaint(op, "append_dict", "a dict", checks.describe(append_dict)))
    chosen = [(name, value) for name, value in _named(save_obj) if choice_func is None or choice_func(name)]
    entries = {}
    for name, value in [*chosen, *(append_dict or {}).items()]:
        if not isinstance(name, str) or not name:
            raise TypeError(complaint(op, "name", "a string that is not empty", checks.describe(name)))
        entries[name] = as_entry(op, name, value)
    with _replacing(path if path.endswith(format) else f"{path}.{format}") as temporary:
        FORMATS[format].write(temporary, entries, checks.flag(op, "crc_check", crc_check))


def _named(saved: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(saved, Cell):
        saved.check_names_and_refresh_name()  # or else one Parameter would hide another
        return saved.parameters_dict().items()
    if isinstance(saved, Mapping):
        return saved.items()
    if not isinstance(saved, list | tuple):
        raise TypeError(complaint("save_checkpoint", "save_obj", "a Cell, a list or a dict", checks.describe(saved)))
    named: dict[Any, Any] = {}
    for item in saved:
        if not isinstance(item, Parameter) and not (isinstance(item, dict) and item.keys() >= {"name", "data"}):
            expected = "a list of Parameters, or of dicts with a 'name' and 'data'"
            raise TypeError(complaint("save_checkpoint", "save_obj", expected, checks.describe(item)))
        name, value = (item.name, item) if isinstance(item, Parameter) else (item["name"], item["data"])
        if named.setdefault(name, value) is not value:
            raise ValueError(complaint("save_checkpoint", "save_obj", "a list of different names", f"two of {name!r}"))
    return named.items()


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[str]:
    """A new file beside `path`, which takes its place once it is all on the disk."""
    path = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(path), f".{secrets.token_hex(8)}.tmp")
    try:
        open(temporary, "xb").close()
    except OSError as error:
        raise type(error)(error.errno, error.strerror, path) from None
    try:
        yield temporary
        with open(temporary, "r+b") as file:
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
