"""Reading checkpoints, and copying their values into a network."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from msops import log
from msops.errors import complaint
from msops.graph.types import Array
from msops.nn.cell import Cell
from msops.ops import checks
from msops.ops.parameter import Parameter
from msops.train.arguments import FORMATS, as_entry, checked_path
from msops.train.contents import Entry, UnreadableError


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
    path = checked_path(op, ckpt_file_name, format, dec_key)
    without, only = _prefixes("filter_prefix", filter_prefix), _prefixes("specify_prefix", specify_prefix)
    _refuse_shards(op, remove_redundancy)

    def is_wanted(name: str) -> bool:
        if choice_func is not None and not without and not only:
            return choice_func(name)
        return name.startswith(only or "") and not name.startswith(without)

    read = FORMATS["safetensors" if path.endswith(".safetensors") else format].read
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
    offered = {name: x for name, value in parameter_dict.items() if not isinstance(x := as_entry(op, name, value), str)}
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
