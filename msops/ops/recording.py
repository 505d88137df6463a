"""Applying an operator: at once, or by adding it to the recording that a Cell has opened on this thread.

`construct` runs on every call, so a graph can never be stale. That makes this the hot path of the library, where each
attribute and each call counts.
"""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar
from weakref import ref

from msops.graph.nodes import Node, Value
from msops.graph.types import FLOAT_SCALAR, Array, TensorType
from msops.ops.callers import Line, describe_line
from msops.ops.primitive import Primitive
from msops.ops.scalars import scalar_operand
from msops.ops.steps import Step, trie
from msops.runtime.plan import RefusedError

Result = TypeVar("Result")


class Operand:
    """The part of a Tensor that recording reads and writes."""

    __slots__ = ("__weakref__", "_array", "_recording", "_source")

    #: The type of `_array`; or, while the tensor is pending, the Value that `_recording` will compute.
    _source: Any
    _array: Array
    _recording: Recording | None

    #: The class of results, which `tensor.py` fills in
    result_class: Any = None


class _Thread(threading.local):
    recording: Recording | None = None


_thread = _Thread()
_new = object.__new__
_first_steps, _shortcuts = trie.first, trie.shortcuts

#: Stands for the second operand of an operator that has one
NOTHING: Any = _new(Operand)
NOTHING._source, NOTHING._array = None, 0.0


def wrap(type: TensorType, array: Array) -> Any:
    tensor = _new(Operand.result_class)
    tensor._source, tensor._array = type, array
    return tensor


class Recording:
    """The operators that are pending on one thread. A flush ends it, and the thread goes on with a new one."""

    __slots__ = ("failure", "inputs", "last", "lines", "numbers", "results")

    def __init__(self) -> None:
        self.last: Step | None = None
        self.inputs: list[Any] = []  # arrays and scalars
        self.numbers: dict[int, int] = {}  # of the arrays in `inputs`, by id
        self.results: list[ref[Operand]] = []
        self.lines: dict[Node, Line] = {}  # of the steps that can fail
        self.failure: Exception | None = None

    def add(self, op: type[Primitive], attrs: Hashable, operands: Sequence[Any]) -> Any:
        inputs, key = self.inputs, [op, attrs]
        for x in operands:
            if not isinstance(x, Operand):
                source, value = (FLOAT_SCALAR, x) if type(x) is float else scalar_operand(op.name, x)
                key += len(inputs), source
                inputs.append(value)
                continue
            source = x._source
            if type(source) is not Value:
                array = x._array
            elif x._recording is self:
                key.append(source)
                continue
            else:
                source, array = source.type, array_of(x)
            number = self.numbers.setdefault(id(array), len(inputs))
            if number == len(inputs):
                inputs.append(array)
            key += number, source
        last, whole_key = self.last, tuple(key)
        step = (_first_steps if last is None else last.next).get(whole_key) or trie.add(last, whole_key)
        if step.guard is not None:
            step.guard(*operands)
        if step.can_fail:
            self.lines[step] = step.caller.again()
        self.last = step
        if step.only_result is not None:
            result = _new(Operand.result_class)
            result._source, result._recording = step.only_result, self
            self.results.append(ref(result))
        else:
            result = [_new(Operand.result_class) for _ in step.results]
            for tensor, value in zip(result, step.results, strict=False):
                tensor._source, tensor._recording = value, self
                self.results.append(ref(tensor))
        if step.is_last:
            flush()
        return result

    def compute(self, last: Any, outputs: tuple[Value, ...]) -> list[Array]:
        try:
            return (last.plans.get(outputs) or trie.plan(last, outputs)).run(self.inputs)
        except RefusedError as refusal:
            line = describe_line(self.lines[refusal.node])
            raise type(refusal.error)(f"{refusal.error} It was called in {line}.") from None

    def finish(self) -> None:
        """Compute the results that Python can still reach."""
        live, outputs = [], []
        for result in self.results:
            tensor = result()
            if tensor is not None:
                live.append(tensor)
                outputs.append(tensor._source)
        if not live:
            return
        try:
            arrays = self.compute(self.last, tuple(outputs))
        except BaseException as error:
            # A copy has no traceback, which would keep every frame alive for as long as the results.
            self.failure = copy.copy(error) if isinstance(error, Exception) else RuntimeError("The graph was interrupted.")
            self.inputs = []
            raise
        for tensor in reversed(live):
            tensor._array = arrays.pop()
            tensor._source = tensor._source.type
            tensor._recording = None


def flush() -> None:
    """Run what is pending on this thread."""
    recording = _thread.recording
    if recording is not None and recording.last is not None:
        _thread.recording = Recording()
        recording.finish()


def array_of(tensor: Operand) -> Array:
    """The tensor's data, computed now if it is pending."""
    source = tensor._source
    if type(source) is Value and (recording := tensor._recording) is not None:
        if recording is _thread.recording:
            flush()
        elif recording.failure is not None:
            raise copy.copy(recording.failure)
        else:  # it is pending on another thread, whose recording is not ours to end
            return recording.compute(source.node, (source,))[0]
    return tensor._array


def record(function: Callable[..., Result], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Result:
    """Call a function, and run the operators that it applies as a graph."""
    if _thread.recording is not None:
        return function(*args, **kwargs)
    try:
        _thread.recording = Recording()
        return function(*args, **kwargs)
    finally:  # after an exception too, since eager mode would have computed whatever escaped before it
        recording, _thread.recording = _thread.recording, None
        if recording is not None:
            recording.finish()


def eager_step(op: type[Primitive], attrs: Hashable, operands: Sequence[Any]) -> tuple[Step, list[Any]]:
    """The checked step for one operator alone, and its inputs."""
    key, inputs = [op, attrs], []
    for x in operands:
        if not isinstance(x, Operand):
            source, value = (FLOAT_SCALAR, x) if type(x) is float else scalar_operand(op.name, x)
        elif type(source := x._source) is Value:
            source, value = source.type, array_of(x)
        else:
            value = x._array
        key += len(inputs), source
        inputs.append(value)
    whole_key = tuple(key)
    step = _first_steps.get(whole_key) or trie.add(None, whole_key)
    if step.guard is not None:
        step.guard(*operands)
    return step, inputs


def apply_many(op: type[Primitive], attrs: Hashable, *operands: Any) -> Any:
    """Apply an operator. Returns a Tensor, or a list of them if it has several results."""
    recording = _thread.recording
    if recording is not None:
        return recording.add(op, attrs, operands)
    step, inputs = eager_step(op, attrs, operands)
    if step.shortcut is not None:
        result = _new(Operand.result_class)
        result._source, allocate, launch, program = step.shortcut
        result._array = array = allocate()
        if not launch(program, array, *inputs):  # a fault is reported by running it again below
            return result
    results = step.results
    plan = step.plans.get(results) or trie.plan(step, results)
    try:
        arrays = plan.run(inputs)
    except RefusedError as refusal:
        raise refusal.error from None
    if len(arrays) > 1:
        return [*map(wrap, step.result_types, arrays)]
    if plan.workspace is None:
        step.shortcut = results[0].type, plan.allocators[0], plan.launch, plan.program
        if len(operands) <= 2 and all([isinstance(x, Operand) for x in operands]):
            x, y = (*[value.type for value in step.operands], None)[:2]
            _shortcuts[op, attrs, x, y] = step.shortcut
    return wrap(results[0].type, arrays[0])


def apply(op: type[Primitive], attrs: Hashable, x: Any, y: Any = NOTHING) -> Any:
    """`apply_many` for one or two operands, with a shortcut for eager calls on tensors that halves their cost."""
    recording = _thread.recording
    if recording is not None:
        return recording.add(op, attrs, (x,) if y is NOTHING else (x, y))
    if isinstance(x, Operand) and isinstance(y, Operand):
        shortcut = _shortcuts.get((op, attrs, x._source, y._source))
        if shortcut is not None:
            result = _new(Operand.result_class)
            result._source, allocate, launch, program = shortcut
            result._array = array = allocate()
            if not launch(program, array, x._array, y._array):
                return result
    return apply_many(op, attrs, x) if y is NOTHING else apply_many(op, attrs, x, y)
