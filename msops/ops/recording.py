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
from msops.ops.steps import Key, Step, trie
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
_first_steps = trie.root.next

#: Stands for the second operand of an operator that has one
NOTHING: Any = _new(Operand)
NOTHING._source, NOTHING._array = None, 0.0


def wrap(type: TensorType, array: Array) -> Any:
    tensor = _new(Operand.result_class)
    tensor._source, tensor._array, tensor._recording = type, array, None
    return tensor


class Recording:
    """The operators that are pending on one thread. A flush ends it, and the thread goes on with a new one."""

    __slots__ = ("failure", "inputs", "last", "lines", "results", "seen")

    def __init__(self) -> None:
        self.last: Step = trie.root
        self.inputs: list[Any] = []  # arrays and scalars
        self.seen: dict[int, tuple[int, TensorType]] = {}  # the number and type of each array in `inputs`, by id
        self.results: list[ref[Operand]] = []
        self.lines: tuple[Any, ...] = ()  # a linked list of the steps that can fail: (step, line, earlier ones)
        self.failure: Exception | None = None

    def take(self, op: type[Primitive], x: Any) -> Hashable:
        """An operand's part of the key. Unless it is pending here or was seen before, it becomes the next input."""
        if not isinstance(x, Operand):
            source, value = scalar_operand(op.name, x)
        elif x._recording is self:
            return x._source
        else:
            value = x._array if x._recording is None else array_of(x)
            if id(value) in self.seen:
                return self.seen[id(value)]
            source = x._source.type
            self.seen[id(value)] = len(self.inputs), source
        self.inputs.append(value)
        return source

    def drop_new_inputs(self) -> None:
        """Forget the operands of an operator that was refused."""
        while len(self.inputs) > self.last.input_count:
            self.seen.pop(id(self.inputs.pop()), None)

    def advance(self, key: Key, operands: Sequence[Any]) -> Any:
        step = self.last.next.get(key) or trie.add(self.last, key)
        if step.guard is not None:
            step.guard(*operands)
        if step.can_fail:
            self.lines = step, step.caller.again(), self.lines
        self.last, tensors = step, []
        for value in step.results:
            tensor = _new(Operand.result_class)
            tensor._source, tensor._recording = value, self
            self.results.append(ref(tensor))
            tensors.append(tensor)
        if step.is_last:
            flush()
        return tensors if step.only_result is None else tensor

    def compute(self, last: Any, outputs: tuple[Value, ...]) -> list[Array]:
        try:
            return (last.plans.get(outputs) or trie.plan(last, outputs)).run(self.inputs)
        except RefusedError as refusal:
            raise type(refusal.error)(f"{refusal.error} It was called in {self._line_of(refusal.node)}.") from None

    def _line_of(self, node: Node) -> str:
        lines = self.lines
        while lines[0] is not node:
            lines = lines[2]
        line: Line = lines[1]
        return describe_line(line)

    def finish(self) -> None:
        """Compute the results that Python can still reach."""
        live = []
        for result in self.results:
            tensor = result()
            if tensor is not None:
                live.append(tensor)
        if not live:
            return
        try:
            last, tensor = self.last, live[0]
            if last.shortcut is not None and len(live) == 1 and tensor._source is last.only_result:
                source, allocate, launch, program = last.shortcut
                array = allocate()
                if not launch(program, array, *self.inputs):  # a fault is reported by running it again below
                    tensor._array, tensor._source, tensor._recording = array, source, None
                    return
            arrays = self.compute(last, tuple([tensor._source for tensor in live]))
        except BaseException as error:
            # A copy has no traceback, which would keep every frame alive for as long as the results.
            self.failure = copy.copy(error) if isinstance(error, Exception) else RuntimeError("It was interrupted.")
            raise
        for tensor in reversed(live):
            tensor._array, tensor._source, tensor._recording = arrays.pop(), tensor._source.type, None


def flush() -> None:
    """Run what is pending on this thread."""
    recording = _thread.recording
    if recording is not None and recording.results:
        _thread.recording = Recording()
        recording.finish()


def array_of(tensor: Operand) -> Array:
    """The tensor's data, computed now if it is pending."""
    source, recording = tensor._source, tensor._recording
    if recording is not None and type(source) is Value:
        if recording is _thread.recording:
            flush()
        elif recording.failure is not None:
            raise copy.copy(recording.failure)
        else:  # it is pending on another thread, whose recording is not ours to end
            return recording.compute(source.node, (source,))[0]
    return tensor._array


def record(function: Callable[..., Result], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Result:
    """Call a function, and run the operators that it applies as a graph."""
    thread = _thread
    if thread.recording is not None:
        return function(*args, **kwargs)
    try:
        thread.recording = Recording()
        return function(*args, **kwargs) if kwargs else function(*args)
    finally:  # after an exception too, since eager mode would have computed whatever escaped before it
        recording, thread.recording = thread.recording, None
        if recording is not None:
            recording.finish()


def eager_step(op: type[Primitive], attrs: Hashable, operands: Sequence[Any]) -> tuple[Step, list[Any]]:
    """The checked step for one operator alone, and its inputs."""
    key, inputs = [op, attrs], []
    value: Any
    for x in operands:
        if isinstance(x, Operand):
            source, value = (x._source, x._array) if x._recording is None else (x._source.type, array_of(x))
        else:
            source, value = (FLOAT_SCALAR, x) if type(x) is float else scalar_operand(op.name, x)
        key.append(source)
        inputs.append(value)
    whole_key = (*key, None) if len(inputs) == 1 else tuple(key)
    step = _first_steps.get(whole_key) or trie.add(trie.root, whole_key)
    if step.guard is not None:
        step.guard(*operands)
    return step, inputs


def apply_many(op: type[Primitive], attrs: Hashable, *operands: Any) -> Any:
    """Apply an operator. Returns a Tensor, or a list of them if it has several results."""
    recording = _thread.recording
    if recording is not None:
        try:
            key = [op, attrs]
            for x in operands:
                key.append(recording.take(op, x))
            return recording.advance(tuple(key), operands)
        except BaseException:
            recording.drop_new_inputs()
            raise
    step, inputs = eager_step(op, attrs, operands)
    if step.shortcut is not None:
        result = _new(Operand.result_class)
        result._source, allocate, launch, program = step.shortcut
        result._array, result._recording = allocate(), None
        if not launch(program, result._array, *inputs):
            return result
    try:
        arrays = (step.plans.get(step.results) or trie.plan(step, step.results)).run(inputs)
    except RefusedError as refusal:
        raise refusal.error from None
    return (
        [*map(wrap, step.result_types, arrays)] if step.only_result is None else wrap(step.result_types[0], arrays[0])
    )


def apply(op: type[Primitive], attrs: Hashable, x: Any, y: Any = NOTHING) -> Any:
    """`apply_many` for one or two operands. Without its loops, the usual cases cost half as much."""
    recording = _thread.recording
    if recording is None:
        value: Any
        try:
            if isinstance(y, Operand):
                step, value = _first_steps[op, attrs, x._source, y._source], y._array
            else:
                source, value = (FLOAT_SCALAR, y) if type(y) is float else scalar_operand(op.name, y)
                step = _first_steps[op, attrs, x._source, source]
                if step.guard is not None:
                    step.guard(x, y)
        except (KeyError, AttributeError):  # new types, or an `x` that is no computed tensor
            pass
        else:
            if step.shortcut is not None:
                result = _new(Operand.result_class)
                result._source, allocate, launch, program = step.shortcut
                result._array = array = allocate()
                result._recording = None
                if not launch(program, array, x._array, value):
                    return result
        return apply_many(op, attrs, x) if y is NOTHING else apply_many(op, attrs, x, y)
    try:
        first = x._source if isinstance(x, Operand) and x._recording is recording else recording.take(op, x)
        if y is NOTHING:
            key: Key = op, attrs, first, None
        elif type(y) is float:
            key = op, attrs, first, FLOAT_SCALAR
            recording.inputs.append(y)
        else:
            key = op, attrs, first, recording.take(op, y)
        known = recording.last.next.get(key)
        if known is None or not known.is_plain:
            return recording.advance(key, (x,) if y is NOTHING else (x, y))
    except BaseException:
        recording.drop_new_inputs()
        raise
    result = _new(Operand.result_class)
    result._source, result._recording, recording.last = known.only_result, recording, known
    recording.results.append(ref(result))
    return result
