"""Puts the native recorder (`kernels/jit/recording.py`) in the place of the Python functions that it stands for.

It loads with the first plan, so importing msops needs no kernel. Those functions are `partial` objects, which can be
pointed at it wherever they have been imported.
"""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import numpy as np

from msops.graph.nodes import Value
from msops.graph.types import FLOAT_SCALAR, INT_SCALAR
from msops.kernels import catalog, native, program
from msops.kernels.loader import address_of, immortal
from msops.ops import applying, recording
from msops.ops.callers import Caller
from msops.ops.recording import AtOnce, Operand, Recording, this_thread
from msops.ops.steps import Step, trie
from msops.ops.tape import Tape
from msops.runtime.launcher import built_in
from msops.runtime.plan import Plan

_ENTRANCES: dict[str, Any] = {"apply": applying.apply, "begin": recording.begin, "compute": recording.compute}
_IN_PYTHON = {name: entrance.func for name, entrance in _ENTRANCES.items()}
_CLASSES = {cls.__name__: cls for cls in (AtOnce, Operand, Plan, Recording, Step, Tape, Value, float, int, tuple)}


def _offset(cls: type, slot: str) -> int:
    """Where the instances of a class keep a slot, in words."""
    instance: object = object.__new__(cls)
    setattr(instance, slot, marker := object())
    return [*(ctypes.c_size_t * (cls.__basicsize__ // 8)).from_address(id(instance))].index(id(marker))


@functools.cache
def _built_ins() -> dict[str, Any]:
    objects = _CLASSES | _IN_PYTHON | {repr(x): x for x in (None, True, (), "base", "recording")}
    objects |= {
        method.__qualname__: method for method in (Caller.again, Plan.outputs_from, Recording.will_change, Tape.note)
    }
    objects |= {"FLOAT_SCALAR": FLOAT_SCALAR, "INT_SCALAR": INT_SCALAR, "Tensor": Operand.result_class}
    objects |= {"root": trie.root, "this_thread": this_thread}
    offsets = [_offset(_CLASSES[name], slot) for name, slots in native.SLOTS.items() for slot in slots]
    table = np.array([*offsets, *[id(immortal(objects[name])) for name in native.OBJECTS]], np.int64)
    return {name: built_in(name, address_of(catalog.runtime()[name]), table) for name in _ENTRANCES}


def _has_usual_layout() -> bool:
    """A build of Python without the GIL, for one, has another."""

    def word(address: int, index: int) -> int:
        return ctypes.c_size_t.from_address(address + 8 * index).value

    listed, alone = [None], (None,)
    sizes = word(id(listed), program.PAYLOAD), word(id(alone), program.PAYLOAD)
    return (program.PAYLOAD, *sizes) == (2, 1, 1) and (
        word(id(alone), native.TUPLE_ITEMS) == word(word(id(listed), native.LIST_ITEMS), 0) == id(None)
    )


def use_native_recorder(is_native: bool = True) -> None:
    functions = _built_ins() if is_native and _has_usual_layout() else _IN_PYTHON
    for name, entrance in _ENTRANCES.items():
        entrance.__setstate__((functions[name], (), {}, None))
    trie.after_first_plan = None
