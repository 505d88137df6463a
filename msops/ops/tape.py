"""The tape: what `grad` remembers of a function's operators. `backward.py` walks it.

It is apart from the pending graph, so it lasts across flushes and works in both modes. A thread's nested `grad` calls
share one tape, on which the inner one's backward operators are ordinary entries.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from msops.dtype import bool_
from msops.graph.types import Array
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


#: `rule(call, *gradients of the results)` gives a gradient, or None, for each operand.
Rule = Callable[..., Sequence["Tensor | None"]]


def passed_on(call: Call, grad: Tensor) -> Sequence[Tensor | None]:
    """The rule for a result that is its first operand, broadcast or in another dtype."""
    return grad, *[None] * (len(call.operands) - 1)


class Saved:
    """A value on the tape. It moves to a copy if its tensor is about to change."""

    __slots__ = ("is_tracked", "value")

    def __init__(self, value: Any, is_tracked: bool) -> None:
        self.value = value
        self.is_tracked = is_tracked  # whether it depends on something whose gradient is wanted


Entry = tuple[Rule, Any, list[Saved], list[Saved]]  # the rule, the attributes, the operands and the results


class Tape:
    def __init__(self, outer: Tape | None) -> None:
        self.outer = outer  # a paused one, whose values we must protect too
        self.entries: list[Entry] = []
        self.saved: dict[int, Saved] = {}  # by the id of the tensor
        self.is_paused = False
        self._written: list[Array] = []  # memory whose contents got a new history
        self._unsorted: list[Saved] = []
        self._pending: tuple[Recording | None, list[Saved]] = None, []
        self._by_owner: dict[int, list[Saved]] = {}

    def save(self, x: Any, is_tracked: bool = False) -> Saved:
        if not isinstance(x, Operand):
            return Saved(wrap(*copied(x, None)) if isinstance(x, np.ndarray) else x, False)
        saved = self.saved[id(x)] = Saved(x, is_tracked and x._source.type.dtype is not bool_)
        self._unsorted.append(saved)
        return saved

    def track(self, x: Operand) -> Saved:
        saved = self.saved.get(id(x)) or self.save(x)
        saved.is_tracked = x._source.type.dtype is not bool_
        return saved

    def tracks(self, *operands: Any) -> bool:
        if self._written:
            self._refuse_sharers(operands)
        for x in operands:
            if (saved := self.saved.get(id(x))) is not None and saved.is_tracked:
                return not self.is_paused
        return False

    def note(self, rule: Rule | None, attrs: Any, operands: Sequence[Any], results: Sequence[Operand]) -> None:
        if rule is not None and not self.is_paused and self.tracks(*operands):
            known, save = self.saved.get, self.save
            inputs = [known(id(x)) or save(x) for x in operands]
            self.entries.append((rule, attrs, inputs, [save(x, True) for x in results]))

    # Writes

    def protect(self, array: Array) -> list[tuple[Operand, Saved]]:
        """Move the values in this memory to copies, before it changes. Returns the tracked ones with their tensors."""
        if self.outer is not None:
            self.outer.restore(self.outer.protect(array))
        moved, was_paused, self.is_paused = [], self.is_paused, True
        try:
            for saved in self._take_sharers(array):
                tensor, saved.value = saved.value, saved.value.copy()
                del self.saved[id(tensor)]
                self.saved[id(saved.value)] = saved
                if saved.is_tracked:
                    moved.append((tensor, saved))
        finally:
            self.is_paused = was_paused
        return moved

    def restore(self, moved: Sequence[tuple[Operand, Saved]]) -> None:
        """Let tensors keep their history after `protect`: their gradients add up over all their values."""
        for tensor, earlier in moved:
            self.entries.append((passed_on, None, [earlier], [self.save(tensor, True)]))

    def after_write(self, target: Operand, value: Operand | None) -> None:
        """`target` has the history of `value` now, or none. Other tensors in its memory would miss that."""
        self._written.append(target._array)
        written = self.save(target, True)
        if (source := self.saved.get(id(value))) is not None:
            self.entries.append((passed_on, None, [source], [written]))

    def _refuse_sharers(self, operands: Sequence[Any]) -> None:
        for x in operands:
            if isinstance(x, Operand) and x._recording is None and x._source.dtype is not bool_:
                is_tracked = id(x) in self.saved and self.saved[id(x)].is_tracked
                if not is_tracked and not self.is_paused and any(_overlap(x._array, a) for a in self._written):
                    raise RuntimeError(
                        "For 'grad', a Tensor was used after another that shares its memory was written in place. "
                        "Write through the Tensor itself (`x[i, j] = v` for `x[i][j] = v`), or to a copy."
                    )

    def _take_sharers(self, array: Array) -> list[Saved]:
        """The values in the memory of an array. They are sorted by its owner, since batch norms assign often."""
        recording, pending = self._pending
        if recording is not this_thread.recording:
            self._unsorted, pending = self._unsorted + pending, []
            self._pending = this_thread.recording, pending
        for saved in self._unsorted:
            if saved.value._recording is None:
                self._by_owner.setdefault(id(owner_of(saved.value._array)), []).append(saved)
            else:
                pending.append(saved)
        self._unsorted, sharers, owner = [], list[Saved](), owner_of(array)
        for key in [*self._by_owner] if owner is None else {id(owner), id(None)} & self._by_owner.keys():
            candidates, self._by_owner[key] = self._by_owner[key], []
            for saved in candidates:
                (sharers if _overlap(saved.value._array, array) else self._by_owner[key]).append(saved)
        return sharers


def _overlap(a: Array, b: Array) -> bool:
    return a is b or np.shares_memory(a, b)


def is_tracked(*operands: Any) -> bool:
    """Whether a gradient will be wanted of what these operands give."""
    return (tape := this_thread.tape) is not None and tape.tracks(*operands)


def untaped(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a function, and keep its operators off the tape."""
    tape = this_thread.tape
    if tape is None or tape.is_paused:
        return function(*args, **kwargs)
    try:
        tape.is_paused = True
        return function(*args, **kwargs)
    finally:
        tape.is_paused = False
