"""The recording that a Cell opens on its thread, and running what is pending in it.

`construct` runs on every call, so a graph can never be stale. That makes this and `applying.py` the hot path of the
library. What has been seen before takes the same steps in native code: see `native.py`, and change the two together.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from sys import getrefcount
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from msops.graph.nodes import Node, Store, Value
from msops.graph.types import Array, TensorType
from msops.ops.callers import Line, describe_line
from msops.ops.primitive import Primitive
from msops.ops.scalars import scalar_operand
from msops.ops.steps import MAX_PENDING, MILESTONE, Key, Step, Wanted, trie
from msops.runtime.buffers import owner_of
from msops.runtime.plan import Plan, RefusedError

if TYPE_CHECKING:
    from msops.ops.tape import Tape

Result = TypeVar("Result")

_UNREACHED = max(map(getrefcount, [object()]))  # the count of references to what only a list holds


class Operand:
    """The part of a Tensor that recording reads and writes."""

    __slots__ = ("__weakref__", "_array", "_recording", "_source")

    #: The type of `_array`; or, while the tensor is pending, the Value that `_recording` will compute.
    _source: Any
    _array: Array
    _recording: Recording | None

    #: The class of results, which `tensor.py` fills in
    result_class: Any = None


class StaleInputError(Exception):
    """An operand may share memory with a Parameter whose store is pending."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.recording: Recording | None = None
        self.tape: Tape | None = None


this_thread = _Thread()
_new, _new_tuple = object.__new__, tuple.__new__


def wrap(type: TensorType, array: Array) -> Any:
    tensor = _new(Operand.result_class)
    tensor._source, tensor._array, tensor._recording = type, array, None
    return tensor


class Recording:
    """The operators that are pending on one thread. A flush ends it, and the thread goes on with a new one.

    A subclass sees every step through `advance` and every run through `plan`, since native code leaves it alone.
    """

    __slots__ = ("failure", "inputs", "last", "lines", "made", "seen", "stores", "tape")

    #: Whether it stands for eager mode, in which a Cell opens a recording of its own
    runs_at_once = False

    def __init__(self) -> None:
        self.tape: Tape | None = None  # the thread's, unless that is paused
        self.last: Step = trie.root
        self.inputs: list[Any] = []  # arrays and scalars
        self.seen: dict[int, Any] = {}  # by id: the number and type of each array in `inputs`, or its assigned Value
        self.made: list[Operand] = []  # the results
        self.lines: tuple[Any, ...] = ()  # a linked list of the steps that can fail: (step, line, earlier ones)
        self.failure: Exception | None = None
        self.stores: dict[int, Store] | None = None  # by the id of the array that owns the memory

    def successor(self, reason: str) -> Recording:
        """The recording to go on with, now that this one must run."""
        return type(self)()

    def for_cell(self) -> Recording:
        return begin()

    def take(self, op: type[Primitive], x: Any) -> Hashable:
        """An operand's part of the key. Unless it is pending here or was seen before, it becomes the next input."""
        value: Any
        if isinstance(x, Operand):
            if x._recording is self:
                return x._source
            value = x._array if x._recording is None else array_of(x)
            identity, seen = id(value), self.seen
            # An array without a base owns its memory, so if a store changes that, `seen` has the new value.
            if (
                self.stores
                and value.base is not None
                and type(seen.get(identity)) is not Value
                and self.will_change(value)
            ):
                raise StaleInputError
            if identity in seen:
                return seen[identity]
            source = x._source.type
            seen[identity] = len(self.inputs), source
        elif self.stores and isinstance(x, np.ndarray) and self.will_change(x):
            raise StaleInputError
        else:
            source, value = scalar_operand(op.name, x)
        self.inputs.append(value)
        return source

    def will_change(self, array: Array) -> bool:
        """Whether a pending store may write to the array's memory."""
        return bool(self.stores) and ((owner := owner_of(array)) is None or id(owner) in self.stores)  # type: ignore[operator]

    def store(self, variables: Sequence[Operand], results: Sequence[Operand]) -> None:
        """Put off writing whole inputs until the graph has run. Meanwhile, whoever reads one gets its result."""
        stores, seen = self.stores or {}, self.seen
        for place, variable in enumerate(variables):
            array, value = variable._array, results[place]._source
            before, seen[identity] = seen[identity := id(array)], value
            owner = identity if array.base is None else id(owner_of(array))
            stores[owner] = _new_tuple(Store, (value, stores[owner].input if type(before) is Value else before[0]))
        self.stores = stores

    def drop_spare_inputs(self) -> None:
        """Forget the operands of an operator that was taken but not recorded."""
        while len(self.inputs) > self.last.input_count:
            self.seen.pop(id(self.inputs.pop()), None)

    def advance(self, key: Key, operands: Sequence[Any]) -> Any:
        step = self.last.next.get(key) or trie.add(self.last, key)
        if step.guard is not None:
            step.guard(*operands)
        if step.can_fail:
            self.lines = step, step.caller.again(), self.lines
        if step.is_milestone and self.tape is None:  # else the dead would pile up, and set off full collections
            recent = self.made[-MILESTONE:]
            del self.made[-MILESTONE:]
            self.made += _reached(recent)
        self.last, tensors = step, []
        for value in step.results:
            tensor = _new(Operand.result_class)
            tensor._source, tensor._recording = value, self
            self.made.append(tensor)
            tensors.append(tensor)
        if self.tape is not None:
            self.tape.note(step.rule, step.attrs, operands, tensors)
        if step.depth == MAX_PENDING or self.runs_at_once:
            flush("" if self.runs_at_once else f"it had reached {step.depth} operators")
        return tensors if step.only_result is None else tensor

    def plan(self, last: Step, wanted: Wanted, targets: Sequence[TensorType] = (), in_place: bool = False) -> Plan:
        return trie.plan(last, wanted, targets, in_place)

    def run(self, plan: Plan) -> list[Array]:
        try:
            return plan.run(self.inputs)
        except RefusedError as refusal:
            raise type(refusal.error)(f"{refusal.error} It was called in {self._line_of(refusal.node)}.") from None

    def _line_of(self, node: Node) -> str:
        lines = self.lines
        while lines[0] is not node:
            lines = lines[2]
        line: Line = lines[1]
        return describe_line(line)

    def finish(self) -> None:
        """Compute the results that Python can still reach, and do the stores."""
        try:
            compute(self)
        except BaseException as error:
            # A copy has no traceback, which would keep every frame alive for as long as the results.
            self.failure = copy.copy(error) if isinstance(error, Exception) else RuntimeError("It was interrupted.")
            raise
        finally:
            del self.made  # they refer to us


def _reached(tensors: list[Operand]) -> list[Operand]:
    """Those with a reference beside the list's. Counting references costs much less than making weak ones."""
    counts = [*map(getrefcount, tensors)]
    return [tensor for tensor, count in zip(tensors, counts, strict=True) if count > _UNREACHED]


def _compute(recording: Recording) -> None:
    reached = _reached(recording.made)
    if wanted := (*[tensor._source for tensor in reached], *(recording.stores or {}).values()):
        for tensor, array in zip(reached, recording.run(recording.plan(recording.last, wanted)), strict=True):
            tensor._array, tensor._source, tensor._recording = array, tensor._source.type, None


# `native.py` makes these native code.
begin: Callable[[], Recording] = functools.partial(Recording)
compute: Callable[[Recording], None] = functools.partial(_compute)


class AtOnce(Recording):
    """Eager mode with a tape. Operators run as they do without a recording, so nothing is ever pending in it."""

    __slots__ = ()
    runs_at_once = True


def flush(reason: str) -> None:
    """Run what is pending on this thread. `explain` shows the reason."""
    recording = this_thread.recording
    if recording is not None and recording.made:
        this_thread.recording = successor = recording.successor(reason)
        successor.tape = recording.tape
        recording.finish()


def array_of(tensor: Operand) -> Array:
    """The tensor's data, brought up to date."""
    source, recording, ours = tensor._source, tensor._recording, this_thread.recording
    if recording is None or type(source) is not Value:
        if ours is not None and ours.will_change(tensor._array):
            flush("Python read a Parameter after an Assign")
    elif recording is ours:
        flush("Python needed a value")
    elif recording.failure is not None:
        raise copy.copy(recording.failure)
    else:  # it is pending on another thread, whose recording is not ours to end
        return recording.run(recording.plan(source.node, (source,)))[0]  # type: ignore[arg-type]
    return tensor._array


def record(function: Callable[..., Result], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Result:
    """Call a function, and run the operators that it applies as a graph."""
    thread = this_thread
    outer = thread.recording
    if outer is not None and not outer.runs_at_once:
        return function(*args, **kwargs) if kwargs else function(*args)
    try:
        if outer is None:
            thread.recording = begin()
        else:
            thread.recording = outer.for_cell()
            thread.recording.tape = outer.tape
        return function(*args, **kwargs) if kwargs else function(*args)
    finally:  # after an exception too, since eager mode would have computed whatever escaped before it
        recording, thread.recording = thread.recording, outer
        if recording is not None and recording.made:
            recording.finish()


def current() -> Recording | None:
    return this_thread.recording


@contextlib.contextmanager
def recording_into(recording: Recording) -> Iterator[None]:
    """Put a recording in place of this thread's own for a while."""
    flush("`explain` or `profile` began")
    outer, this_thread.recording = this_thread.recording, recording
    recording.tape = None if outer is None else outer.tape
    try:
        yield
    finally:
        try:
            flush("")
        finally:
            this_thread.recording = outer
