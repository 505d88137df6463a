"""The tape: what `grad` remembers of a function's operators. `backward.py` walks it.

It is apart from the pending graph, so it lasts across flushes and works in both modes. A thread's nested `grad` calls
share one tape, on which the inner one's backward operators are ordinary entries.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy import ndarray  # `np.ndarray` is a slow lookup, because the module has a `__getattr__`

from msops.dtype import Type, bool_
from msops.graph.types import Array, Shape, type_of_array
from msops.ops.conversion import copied
from msops.ops.recording import Operand, Recording, this_thread, wrap
from msops.runtime.buffers import owner_of

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Call(NamedTuple):
    """What a gradient rule knows of one application of its operator."""

    attrs: Any
    #: Tensors, with the values that they had then, and Python scalars
    operands: Sequence[Any]
    results: Sequence[Tensor]
    #: For each operand, whether its gradient is wanted
    needs: Sequence[bool]


class Parts:
    """A gradient, of its operand's dtype, that is zero except for a value in one place.

    The parts of one gradient are collected, and `join(shape, places, values)` adds them up when it is needed. So many
    slices of a tensor cost one pass over its gradient, and not one each.
    """

    __slots__ = ("join", "places", "rest", "shape", "values")

    def __init__(self, join: Callable[..., Tensor], shape: Shape, place: Any, value: Tensor) -> None:
        self.join, self.shape, self.places, self.values = join, shape, [place], [value]
        self.rest: Tensor | None = None  # the sum of the gradients that came whole


#: `rule(call, *gradients of the results)` gives a gradient, or None, for each operand.
Rule = Callable[..., Sequence["Tensor | Parts | None"]]
AnyRule = TypeVar("AnyRule", bound=Rule)

_blind_rules: set[Rule | None] = {None}


def blind(rule: AnyRule) -> AnyRule:
    """Marks a rule that reads only the types of its operands and results, which a write then need not copy for it."""
    _blind_rules.add(rule)
    return rule


@functools.lru_cache(maxsize=1024)
def _repeated(number: int, dtype: Type, shape: Shape) -> tuple[Any, Any]:
    array = np.broadcast_to(np.array(number, dtype.numpy), shape)
    return type_of_array(array), array


def everywhere(number: int, like: Tensor) -> Tensor:
    """A read-only tensor of one number, which takes no memory."""
    type = like._source.type
    return wrap(*_repeated(number, type.dtype, type.shape))


@blind
def passed_on(call: Call, grad: Tensor) -> Sequence[Tensor | None]:
    """The rule for a result that is its first operand, broadcast or in another dtype."""
    return grad, *[None] * (len(call.operands) - 1)


#: The rule, the attributes, the operands and the results
Entry = tuple[Any, Any, Sequence[Any], Sequence[Any]]


class Tape:
    """Tensors go by their ids, which the entries keep from being used again.

    Operators are noted while it is the `tape` of the thread's recording, and at other times it is paused.
    """

    __slots__ = ("_index", "_written", "entries", "outer", "tracked", "walks")

    def __init__(self, outer: Tape | None) -> None:
        self.outer = outer  # a paused one, whose values we must protect too
        self.entries: list[Entry] = []
        self.tracked: set[int] = set()  # what depends on something whose gradient is wanted
        self.walks: list[tuple[set[int], dict[int, Any]]] = []  # for each one under way: what it needs and has found
        self._written: tuple[Array, ...] = ()  # memory whose contents got a new history
        self._index: _Index | None = None  # made at the first write

    @property
    def is_paused(self) -> bool:
        return this_thread.recording is None or this_thread.recording.tape is not self

    def tracks(self, *operands: Any) -> bool:
        recording = this_thread.recording
        return recording is not None and recording.tape is self and self._follows(operands)

    def _follows(self, operands: Sequence[Any]) -> bool:
        if self._written:
            self._refuse_sharers(operands)
        for x in operands:  # noqa: SIM110  # `any` takes three times as long
            if id(x) in self.tracked:
                return True
        return False

    def note(self, rule: Rule | None, attrs: Any, operands: Sequence[Any], results: Sequence[Operand]) -> None:
        recording = this_thread.recording
        if rule is not None and recording is not None and recording.tape is self and self._follows(operands):
            for x in operands:
                if isinstance(x, ndarray):
                    operands = _with_arrays_copied(operands)
                    break
            self.add(rule, attrs, operands, results)

    def add(self, rule: Rule | None, attrs: Any, operands: Sequence[Any], results: Sequence[Operand]) -> None:
        self.entries.append((rule, attrs, operands, results))
        for x in results:
            if x._source.type.dtype is not bool_:
                self.tracked.add(id(x))

    # Writes

    @property
    def index(self) -> _Index:
        if self._index is None:
            self._index = _Index(self.entries)
        return self._index

    def protect(self, array: Array) -> list[tuple[Operand, Operand]]:
        """Put copies on the tape for the tensors in this memory, before it changes. Returns the tracked pairs."""
        if self.outer is not None:
            self.outer.restore(self.outer.protect(array))
        moved = []
        for tensor in self.index.take_sharers(array):
            places = self.index.take_places(tensor)
            is_blind = _blind_rules.issuperset([self.entries[place][0] for place in places])
            copy = everywhere(0, tensor) if is_blind else untaped(tensor.value)
            self._replace(tensor, copy, places)
            if id(copy) in self.tracked:
                moved.append((tensor, copy))
        return moved

    def restore(self, moved: Sequence[tuple[Operand, Operand]]) -> None:
        """Let tensors keep their history after `protect`: their gradients add up over all their values."""
        for tensor, copy in moved:
            self.add(passed_on, None, (copy,), (tensor,))

    def after_write(self, target: Operand, value: Operand | None) -> None:
        """`target` has the history of `value` now, or none. Other tensors in its memory would miss that."""
        self._written += (target._array,) * all([array is not target._array for array in self._written])
        self.add(passed_on, None, (value,), (target,))

    def _refuse_sharers(self, operands: Sequence[Any]) -> None:
        for x in operands:
            is_computed = isinstance(x, Operand) and x._recording is None and x._source.dtype is not bool_
            if is_computed and id(x) not in self.tracked and any([_overlap(x._array, a) for a in self._written]):
                raise RuntimeError(
                    "For 'grad', a Tensor was used after another that shares its memory was written in place. "
                    "Write through the Tensor itself (`x[i, j] = v` for `x[i][j] = v`), or to a copy."
                )

    def _replace(self, tensor: Operand, copy: Operand, places: list[int]) -> None:
        for place in places:
            rule, attrs, *both = self.entries[place]
            operands, results = ([copy if x is tensor else x for x in tensors] for tensors in both)
            self.entries[place] = rule, attrs, operands, results
        for ids, grads in [(self.tracked, {}), *self.walks]:
            if id(tensor) in ids:
                ids.remove(id(tensor))
                ids.add(id(copy))
            if id(tensor) in grads:
                grads[id(copy)] = grads.pop(id(tensor))


class _Index:
    """Finds a tape's tensors by their memory, and the entries that hold them. It catches up with the tape when asked.

    Each batch norm assigns its averages, which are seldom on the tape. So it must cost little to find nothing.
    """

    __slots__ = ("_by_owner", "_entries", "_pending", "_placed", "_places", "_recording", "_sorted")

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self._sorted = self._placed = 0  # how many entries are in `_by_owner` or `_pending`, and in `_places`
        self._by_owner: dict[int, dict[int, Any]] = {}  # by the id of their memory's owner, and by their own
        self._recording: Recording | None = None
        self._pending: list[Any] = []  # in `_recording`, so without memory as yet
        self._places: dict[int, list[int]] = {}

    def take_sharers(self, array: Array) -> list[Any]:
        """The tensors in the memory of an array, which it then forgets."""
        if self._sorted < len(self._entries) or self._recording is not this_thread.recording:
            self._sort()
        owner, by_owner, sharers = owner_of(array), self._by_owner, []
        for key in [*by_owner] if owner is None else (id(owner), id(None)):
            if key in by_owner:
                candidates = by_owner[key]
                sharers += [candidates.pop(id(x)) for x in [*candidates.values()] if _overlap(x._array, array)]
        return sharers

    def _sort(self) -> None:
        recording, tensors = this_thread.recording, []
        if recording is not self._recording:
            tensors, self._pending, self._recording = self._pending, [], recording
        for _, _, operands, results in self._entries[self._sorted :]:
            tensors += operands
            tensors += results
        self._sorted = len(self._entries)
        for x in tensors:
            if isinstance(x, Operand):
                if x._recording is None:
                    self._by_owner.setdefault(id(owner_of(x._array)), {})[id(x)] = x
                elif x._recording is recording:
                    self._pending.append(x)

    def take_places(self, tensor: Operand) -> list[int]:
        """The numbers of the entries that hold a tensor, which it then forgets."""
        for place in range(self._placed, len(self._entries)):
            for x in (*self._entries[place][2], *self._entries[place][3]):
                if isinstance(x, Operand):
                    self._places.setdefault(id(x), []).append(place)
        self._placed = len(self._entries)
        return self._places.pop(id(tensor))


def _with_arrays_copied(operands: Sequence[Any]) -> list[Any]:
    return [wrap(*copied(x, None)) if isinstance(x, ndarray) else x for x in operands]


def _overlap(a: Array, b: Array) -> bool:
    return a is b or np.shares_memory(a, b)


def is_tracked(*operands: Any) -> bool:
    """Whether a gradient will be wanted of what these operands give."""
    return (tape := this_thread.tape) is not None and tape.tracks(*operands)


def untaped(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a function, and keep its operators off the tape."""
    recording = this_thread.recording
    if recording is None or (tape := recording.tape) is None:
        return function(*args, **kwargs)
    try:
        recording.tape = None
        return function(*args, **kwargs)
    finally:
        this_thread.recording.tape = tape  # type: ignore[union-attr]
