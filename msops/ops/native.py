"""Puts the native recorder (`kernels/jit/recording.py`) in the place of the Python functions that it stands for.

Importing msops must need no kernel, so it loads with the first plan, and its part for writes with the first write.
Those functions are `partial` objects, which can be pointed at it wherever they have been imported.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from msops.graph.nodes import Value
from msops.graph.types import FLOAT_SCALAR, INT_SCALAR, Array
from msops.kernels import native, program
from msops.kernels.loader import Kernel, address_of, immortal
from msops.ops import applying, recording, writes
from msops.ops.callers import Caller
from msops.ops.recording import AtOnce, Operand, Recording, this_thread
from msops.ops.scalars import scalar_operand
from msops.ops.steps import Step, trie
from msops.ops.tape import Tape
from msops.runtime.launcher import built_in, word_at
from msops.runtime.plan import Plan

_ENTRANCES: dict[str, Any] = {
    "apply": applying.apply,
    "begin": recording.begin,
    "compute": recording.compute,
    "wrote_known": writes.wrote_known,
}
_IN_PYTHON = {name: entrance.func for name, entrance in _ENTRANCES.items()}
_CLASSES = {x.__name__: x for x in (AtOnce, Operand, Plan, Recording, Step, Tape, Value, float, int, tuple, np.ndarray)}


def _offset(cls: type, slot: str) -> int:
    """Where the instances of a class keep a slot, in words."""
    instance: object = object.__new__(cls)
    setattr(instance, slot, marker := object())
    return [word_at(id(instance), at) for at in range(cls.__basicsize__ // 8)].index(id(marker))


@functools.cache
def _table() -> Array:
    functions = Caller.again, Plan.outputs_from, Recording.will_change, Tape.note, np.may_share_memory, scalar_operand
    objects = _CLASSES | _IN_PYTHON | {repr(x): x for x in (None, True, (), *native.NAMES)}
    objects |= {function.__qualname__: function for function in functions}
    objects |= {"FLOAT_SCALAR": FLOAT_SCALAR, "INT_SCALAR": INT_SCALAR, "Tensor": Operand.result_class}
    objects |= {"root": trie.root, "this_thread": this_thread}
    offsets = [_offset(_CLASSES[name], slot) for name, slots in native.SLOTS.items() for slot in slots]
    return np.array([*offsets, *[id(immortal(objects[name])) for name in native.OBJECTS]], np.int64)


@functools.cache
def _built_in(name: str) -> Callable[..., Any]:
    return built_in(name, address_of(Kernel("recording", name, None)), _table())


def _has_usual_layout() -> bool:
    """A build of Python without the GIL, for one, has another."""
    listed, alone = [None], (None,)
    sizes = word_at(id(listed), program.PAYLOAD), word_at(id(alone), program.PAYLOAD)
    return (program.PAYLOAD, *sizes) == (2, 1, 1) and (
        word_at(id(alone), native.TUPLE_ITEMS) == word_at(word_at(id(listed), native.LIST_ITEMS), 0) == id(None)
    )


def _point(name: str, function: Callable[..., Any]) -> None:
    _ENTRANCES[name].__setstate__((function, (), {}, None))


def _on_first_write(*arguments: Any) -> bool:
    _point("wrote_known", _built_in("wrote_known"))
    return writes.wrote_known(*arguments)


def use_native_recorder(is_native: bool = True) -> None:
    """From the next plan on."""
    for name, function in _IN_PYTHON.items():
        _point(name, function)
    trie.after_first_plan = None
    if is_native and _has_usual_layout():
        _point("wrote_known", _on_first_write)
        trie.after_first_plan = _on_first_plan
        trie.forget()


def _on_first_plan() -> None:
    for name in ("apply", "begin", "compute"):
        _point(name, _built_in(name))
    trie.after_first_plan = None
