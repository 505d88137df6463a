"""Saving and loading checkpoints. See docs/training.md."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from msops import log
from msops.errors import complaint
from msops.graph.types import Array
from msops.nn.cell import Cell
from msops.ops import checks
from msops.ops.parameter import Parameter
from msops.ops.tensor import Tensor
from msops.train import ckpt_format, safetensors_format
from msops.train.contents import Entry, UnreadableError

__all__ = ["load_checkpoint", "load_param_into_net", "save_checkpoint"]

_FORMATS = {"ckpt": ckpt_format, "safetensors": safetensors_format}


def _checked_path(op: str, path: Any, format: Any, key: Any) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(complaint(op, "ckpt_file_name", "a string or a path", checks.describe(path)))
    if format not in _FORMATS:
        raise ValueError(complaint(op, "format", "'ckpt' or 'safetensors'", repr(format)))
    if key is not None:
        raise NotImplementedError(f"For '{op}', msops does not support encrypted checkpoints, but got a key.")
    return os.fsdecode(path)


# Saving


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
    path = _checked_path(op, ckpt_file_name, format, enc_key)
    if os.path.isdir(path):
        raise IsADirectoryError(complaint(op, "ckpt_file_name", "the name of a file", f"the folder {path!r}"))
    if not isinstance(append_dict, Mapping | None):
        raise TypeError(complaint(op, "append_dict", "a dict", checks.describe(append_dict)))
    chosen = [(name, value) for name, value in _named(save_obj) if choice_func is None or choice_func(name)]
    entries = {}
    for name, value in [*chosen, *(append_dict or {}).items()]:
        if not isinstance(name, str) or not name:
            raise TypeError(complaint(op, "name", "a string that is not empty", checks.describe(name)))
        entries[name] = _entry(op, name, value)
    with _replacing(path if path.endswith(format) else f"{path}.{format}") as temporary:
        _FORMATS[format].write(temporary, entries, checks.flag(op, "crc_check", crc_check))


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


def _entry(op: str, name: str, value: Any) -> Entry:
    if isinstance(value, str):
        return value
    if not isinstance(value, Tensor | np.ndarray | np.generic | int | float):
        raise TypeError(complaint(op, name, "a Tensor, an array, a number or a string", checks.describe(value)))
    return (value if isinstance(value, Tensor) else Tensor(value)).asnumpy()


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


# Loading


def load_checkpoint(
    ckpt_file_name: str | os.PathLike[str],
    net: Cell | None = None,
    strict_load: bool = False,
    filter_prefix: str | Sequence[str] | None = None,
    dec_key: bytes | None = None,
    dec_mode: str = "AES-GCM",
    specify_prefix: str | Sequence[str] | None = None,
    choice_func: Callable[[str], bool] | None = None,
    crc_check: bool = False,
    remove_redundancy: bool = False,
    format: str = "ckpt",
) -> dict[str, Any]:
    """Read a checkpoint into a dict of Parameters, and of any strings, by name. It never runs code from the file.

    Args:
        net: A Cell to pass to `load_param_into_net`, with `strict_load`, once the whole file has been read.
        filter_prefix: Leave out the names that start with this, or with one of these.
        specify_prefix: Read only the names that start with this, or with one of these.
        choice_func: Takes a name, and says whether to read it. It counts only without the two prefixes.
        crc_check: Whether to check the file against its checksum.
        format: "ckpt" or "safetensors". A name that ends with ".safetensors" is always read as that.

    A file that is missing, truncated, damaged or of another kind is a `ValueError`. bfloat16 becomes float32.
    """
    op = "load_checkpoint"
    path = _checked_path(op, ckpt_file_name, format, dec_key)
    without, only = _prefixes("filter_prefix", filter_prefix), _prefixes("specify_prefix", specify_prefix)
    _refuse_shards(op, remove_redundancy)

    def is_wanted(name: str) -> bool:
        if choice_func is not None and not without and not only:
            return choice_func(name)
        return name.startswith(only or "") and not name.startswith(without)

    read = _FORMATS["safetensors" if path.endswith(".safetensors") else format].read
    try:
        if not os.path.isfile(path):
            raise UnreadableError("it is not a file" if os.path.exists(path) else "it does not exist")
        entries = read(path, is_wanted, checks.flag(op, "crc_check", crc_check))
        loaded = {name: _parameter(name, entry) for name, entry in entries}
        if not loaded:
            raise UnreadableError("it is empty, or the prefixes and 'choice_func' leave out all of it")
    except UnreadableError as error:
        raise ValueError(f"For '{op}', {path!r} cannot be loaded: {error}.") from None
    if net is not None:
        load_param_into_net(net, loaded, strict_load)
    return loaded


def _prefixes(role: str, given: Any) -> tuple[str, ...]:
    prefixes = (given,) if isinstance(given, str) else () if given is None else given
    if not isinstance(prefixes, list | tuple) or not all([isinstance(prefix, str) for prefix in prefixes]):
        raise TypeError(complaint("load_checkpoint", role, "a string or a list of them", checks.describe(given)))
    if given is not None and not (prefixes and all(prefixes)):
        raise ValueError(complaint("load_checkpoint", role, "one or more prefixes that are not empty", repr(given)))
    return tuple(prefixes)


def _refuse_shards(op: str, remove_redundancy: Any) -> None:
    if checks.flag(op, "remove_redundancy", remove_redundancy):
        raise NotImplementedError(f"For '{op}', 'remove_redundancy' needs several devices, and msops has one.")


def _parameter(name: str, entry: Entry) -> Parameter | str:
    if isinstance(entry, str):
        return entry
    # Kernels count on a bool being 0 or 1, and a file can hold any byte.
    is_bool = entry.dtype == bool and entry.size
    return Parameter(np.asarray(entry.view(np.uint8) != 0) if is_bool else entry, name)


def load_param_into_net(
    net: Cell, parameter_dict: Mapping[str, Any], strict_load: bool = False, remove_redundancy: bool = False
) -> tuple[list[str], list[str]]:
    """Copy values into a network's Parameters by name. If one does not fit, it is a `RuntimeError` and none changes.

    Unless `strict_load`, floats convert to other floats and signed integers to others, and a Parameter also matches a
    name that has a prefix before its own.

    Returns:
        The names of the network's Parameters that got no value, and the names in the dict that match none exactly.
    """
    op = "load_param_into_net"
    if not isinstance(net, Cell):
        raise TypeError(complaint(op, "net", "a Cell", checks.describe(net)))
    if not isinstance(parameter_dict, Mapping) or not all([isinstance(name, str) for name in parameter_dict]):
        raise TypeError(complaint(op, "parameter_dict", "a dict by name", checks.describe(parameter_dict)))
    is_strict = checks.flag(op, "strict_load", strict_load)
    _refuse_shards(op, remove_redundancy)
    net.check_names_and_refresh_name()
    parameters = net.parameters_dict()
    offered = {name: x for name, value in parameter_dict.items() if not isinstance(x := _entry(op, name, value), str)}
    sources = {name: name for name in parameters if name in offered}
    unused = [name for name in parameter_dict if name not in sources]
    missing = [name for name in parameters if name not in sources and not name.startswith("accu_grads")]
    while not is_strict and (prefix := _extra_prefix(missing, offered)):
        log.warning("For '%s', the prefix '%s' is taken off the names in 'parameter_dict'.", op, prefix)
        sources |= {name: prefix + name for name in missing if prefix + name in offered}
        missing = [name for name in missing if name not in sources]
    values = {name: _fitted(parameters[name], source, offered[source], is_strict) for name, source in sources.items()}
    own = set(map(id, parameters.values()))  # a value that is another Parameter of the network may be about to change
    values |= {name: values[name].copy() for name, source in sources.items() if id(parameter_dict[source]) in own}
    with np.errstate(over="ignore", invalid="ignore"):
        for name, value in values.items():
            np.copyto(parameters[name].asnumpy(), value, casting="unsafe")
    if missing:
        log.warning(
            "For '%s', %d Parameters are not in 'parameter_dict' and are not loaded: %s", op, len(missing), missing
        )
    return missing, unused


def _extra_prefix(missing: Sequence[str], offered: Iterable[str]) -> str:
    return next((source.removesuffix(name) for name in missing for source in offered if source.endswith(name)), "")


def _fitted(parameter: Parameter, source: str, value: Array, is_strict: bool) -> Array:
    """The value in the Parameter's shape. It may have more axes of length one at its end."""
    dtype, rank = parameter.dtype.numpy, parameter.ndim
    if value.shape[:rank] != parameter.shape or set(value.shape[rank:]) - {1}:
        role, ours, theirs = "shape", f"{parameter.shape}", f"{value.shape}"
    elif value.dtype != dtype and (is_strict or value.dtype.kind != dtype.kind or dtype.kind not in "if"):
        role, ours, theirs = "dtype", dtype.name, value.dtype.name
    else:
        return value.reshape(parameter.shape)
    raise RuntimeError(
        f"For 'load_param_into_net', '{parameter.name}' has the {role} {ours} in the network, but '{source}' has "
        f"{theirs} in 'parameter_dict'. No Parameter was changed."
    )
