"""Process-wide settings: the execution mode, the device and the number of threads."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msops.errors import complaint

__all__ = [
    "COMPATIBLE", "GRAPH_MODE", "LAX", "PYNATIVE_MODE", "STRICT", "ParallelMode", "get_auto_parallel_context",
    "get_context", "set_context", "set_deterministic", "set_device", "set_recursion_limit",
]  # fmt: skip

GRAPH_MODE = 0
PYNATIVE_MODE = 1
STRICT, COMPATIBLE, LAX = range(3)  # for `jit_syntax_level`, a hint

# MindSpore's keys that cannot change a result here. They are kept for `get_context` and otherwise ignored.
_HINTS = {
    "aoe_config", "aoe_tune_mode", "ascend_config", "check_bprop", "compile_cache_path", "debug_level", "deterministic",
    "device_id", "disable_format_transform", "enable_compile_cache", "enable_graph_kernel", "enable_reduce_precision",
    "env_config_path", "exec_order", "gpu_config", "graph_kernel_flags", "inter_op_parallel_num", "jit_config",
    "jit_enable_inplace_ops", "jit_syntax_level", "max_call_depth", "max_device_memory", "memory_offload",
    "memory_optimize_level", "mempool_block_size", "op_timeout", "print_file_path", "pynative_synchronize",
    "reserve_class_name_in_scope", "support_binary", "variable_memory_max_size",
}  # fmt: skip


@dataclass(slots=True)
class Settings:
    mode: int = GRAPH_MODE
    device_target: str = "CPU"
    save_graphs: bool = False
    save_graphs_path: str = "."
    runtime_num_threads: int = 0  # 0: one for each CPU that the process may use
    hints: dict[str, Any] = field(default_factory=lambda: {"device_id": 0, "enable_graph_kernel": False})


settings = Settings()

#: Called after a setting that plans depend on has changed.
plan_listeners: list[Callable[[], None]] = []


def _integer(key: str, value: Any, expected: str, allowed: range) -> int:
    if not hasattr(value, "__index__") or operator.index(value) not in allowed:
        raise ValueError(complaint("set_context", key, expected, repr(value)))
    return operator.index(value)


def _checked(key: str, value: Any) -> object:
    match key:
        case "mode":
            return _integer(key, value, "GRAPH_MODE (0) or PYNATIVE_MODE (1)", range(2))
        case "runtime_num_threads":
            return _integer(key, value, "an integer from 1 to 1024, or 0 for one thread per CPU", range(1025))
        case "save_graphs":
            return bool(_integer(key, value, "a bool, or a level from 0 to 3", range(4)))
        case "save_graphs_path":
            if not isinstance(value, str | os.PathLike):
                raise ValueError(complaint("set_context", key, "a path", repr(value)))
            return os.fspath(value)
        case "device_target":
            if value in ("GPU", "Ascend"):
                raise RuntimeError(f"For 'set_context', only 'CPU' is available as 'device_target', but got {value!r}.")
            if value != "CPU":
                raise ValueError(complaint("set_context", key, "'CPU'", repr(value)))
            return value
    raise ValueError(f"For 'set_context', {key!r} is not a known setting.")


def set_context(**kwargs: Any) -> None:
    """Change settings. If one of them is refused, none changes.

    Args:
        mode: `GRAPH_MODE` (the default) runs a Cell's operators as one plan, and `PYNATIVE_MODE` runs each at once.
        device_target: `"CPU"`.
        runtime_num_threads: The most threads that one call uses. 0 (the default) is one for each available CPU.
        save_graphs: Whether to write each newly planned graph to a file.
        save_graphs_path: The folder for those files.
    """
    checked = {key: _checked(key, value) for key, value in kwargs.items() if key not in _HINTS}
    changed = {key for key, value in checked.items() if getattr(settings, key) != value}
    settings.hints.update({key: value for key, value in kwargs.items() if key in _HINTS})
    for key in changed:
        setattr(settings, key, checked[key])
    if changed - {"mode"}:
        for listener in plan_listeners:
            listener()


def get_context(attr_key: str) -> Any:
    """Return the value of a setting."""
    if attr_key in _HINTS:
        return settings.hints.get(attr_key)
    if attr_key == "hints" or attr_key not in Settings.__slots__:
        raise ValueError(f"For 'get_context', {attr_key!r} is not a known setting.")
    return getattr(settings, attr_key)


def set_device(device_target: str, device_id: int | None = None) -> None:
    """Choose the device, as `set_context(device_target=...)` does."""
    set_context(device_target=device_target, device_id=device_id or 0)


def set_deterministic(deterministic: bool) -> None:
    """A hint: results are always the same from run to run."""
    set_context(deterministic="ON" if deterministic else "OFF")


def set_recursion_limit(recursion_limit: int = 1000) -> None:
    """A hint: `construct` is plain Python, so `sys.setrecursionlimit` sets the limit."""
    set_context(max_call_depth=recursion_limit)


def get_jit_config() -> dict[str, Any]:
    """The hints that were given as `jit_config`."""
    return {"jit_level": "O0", **settings.hints.get("jit_config", {})}


class ParallelMode:
    """What training code compares `get_auto_parallel_context("parallel_mode")` with."""

    STAND_ALONE, DATA_PARALLEL, HYBRID_PARALLEL = "stand_alone", "data_parallel", "hybrid_parallel"
    SEMI_AUTO_PARALLEL, AUTO_PARALLEL = "semi_auto_parallel", "auto_parallel"


def get_auto_parallel_context(attr_key: str) -> Any:
    """The settings of one device that works alone."""
    alone = {
        "parallel_mode": ParallelMode.STAND_ALONE, "device_num": 1, "global_rank": 0, "pipeline_stages": 1,
        "gradients_mean": False, "full_batch": False, "enable_parallel_optimizer": False, "parameter_broadcast": False,
    }  # fmt: skip
    if attr_key not in alone:
        raise ValueError(complaint("get_auto_parallel_context", "attr_key", f"among {[*alone]}", repr(attr_key)))
    return alone[attr_key]
