"""One forward pass for a training step that calls its network and then differentiates it.

MindSpore's steps are written as `loss = self.network(x)` and `self.grad(self.network, weights)(x)`, and after
`network.set_grad()` it runs the network once. A second run would take time, count the batch twice in a batch norm, and
drop other units. So the first call is taped, and the second hands those entries to the tape of `grad`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msops.graph.types import Array
from msops.ops.recording import AtOnce, Operand, this_thread
from msops.ops.tape import Tape


class _Pass(NamedTuple):
    network: Any
    arguments: Sequence[Any]
    weights: set[int]
    entries: slice
    outputs: Any


class _Rehearsal(Tape):
    """The thread's tape during a step. Between forward passes it is paused, and only hears of writes."""

    __slots__ = ("is_busy", "is_spoiled", "passes")

    def __init__(self) -> None:
        super().__init__(None)
        self.passes: dict[int, _Pass] = {}  # by the id of the network
        self.is_busy = self.is_spoiled = False

    def protect(self, array: Array) -> list[tuple[Operand, Operand]]:
        """A pass that read what now changes must run again."""
        if self.is_busy:
            if moved := super().protect(array):
                self.passes.clear()
                self.is_spoiled |= any([getattr(tensor, "is_parameter", False) for tensor, _ in moved])
            return moved
        if self.passes and self.index.take_sharers(array):
            self.forget()
        return []

    def forget(self) -> None:
        """Let go of the values, or else the graph would have to keep them all."""
        _Rehearsal.__init__(self)

    def perform(self, network: Any, construct: Callable[..., Any], args: Sequence[Any]) -> Any:
        thread, before, weights = this_thread, this_thread.recording, network.trainable_params()
        thread.recording = before or AtOnce()
        try:
            thread.recording.tape, self.is_busy, self.is_spoiled = self, True, False
            self.add(None, None, (), weights)
            start, outputs = len(self.entries), construct(*args)
        finally:
            thread.recording.tape, self.is_busy = None, False
            if before is None:
                thread.recording = None
        if not self.is_spoiled:
            self.passes[id(network)] = _Pass(
                network, args, set(map(id, weights)), slice(start, len(self.entries)), outputs
            )
        return outputs

    def replay(self, tape: Tape, network: Any, args: Sequence[Any]) -> _Pass | None:
        """Put a network's pass on a tape, if it had these very arguments and followed all that the tape follows."""
        if self.is_busy or tape.is_paused or id(network) not in self.passes:
            return None
        earlier = self.passes.pop(id(network))
        fits = [*map(id, args)] == [*map(id, earlier.arguments)] and tape.tracked <= earlier.weights
        for entry in self.entries[earlier.entries] if fits else ():
            tape.note(*entry)
        if not self.passes:
            self.forget()
        return earlier if fits else None


def before_changing(cell: Any) -> None:
    """A pass must run again if an attribute of one of its Cells is set."""
    if isinstance(tape := this_thread.tape, _Rehearsal) and not tape.is_busy:
        cells = [each for earlier in tape.passes.values() for _, each in earlier.network.cells_and_names()]
        if any([each is cell for each in cells]):
            tape.forget()


def as_step(construct: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the `construct` of a Cell that differentiates others."""
    if this_thread.tape is not None:
        return construct(*args, **kwargs)
    this_thread.tape = rehearsal = _Rehearsal()
    try:
        return construct(*args, **kwargs)
    finally:
        this_thread.tape = None
        rehearsal.forget()


def at_most_once(network: Any, construct: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the `construct` of a Cell that a step may differentiate, unless that step has just done so."""
    if (tape := this_thread.tape) is not None and not kwargs:
        if isinstance(tape, _Rehearsal):
            if not tape.is_busy:
                return tape.perform(network, construct, args)
        elif isinstance(tape.outer, _Rehearsal) and (earlier := tape.outer.replay(tape, network, args)):
            return earlier.outputs
    return construct(*args, **kwargs)
