"""What the hand-written kernels that work along one axis share."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence

from msops.compiler.loop import Axes, Loop
from msops.compiler.staging import Plane, flatten, writable, write_back
from msops.compiler.terms import Routine, Term
from msops.compiler.views import Space, View
from msops.graph.types import TensorType, axis_order, dense_strides

_TRANSPOSED_BYTES = 2 << 20


class Along(Routine):
    """A Routine that works along one axis of its first operand."""

    def __init__(self, type: TensorType, axis: int, *operands: Term) -> None:
        super().__init__(type, *operands)
        self.axis, self.n = axis, operands[0].type.shape[axis]

    def project(self, memory: Mapping[Term, View]) -> tuple[Space, list[View]]:
        """The space of the first operand, and in it the results and then the operands."""
        x, views = self.operands[0].type, [memory[term] for term in (*self.results, *self.operands)]
        order = dense_strides(x.shape, axis_order(x.strides))
        space = Space(x.shape, [view.broadcast(len(x.shape)) for view in views], [self.axis], order)
        return space, [*map(space.project, views)]


def inner_size(space: Space) -> int:
    """How many neighbours in memory are in different rows."""
    return math.prod(space.sizes[space.reduced[-1] + 1 :]) if space.reduced else 1


def neighbours(space: Space, n: int, itemsize: int) -> dict[int, int]:
    """If the axis is not the fastest, a tile should have enough rows of `n` to use the cache lines that they lie in."""
    if inner_size(space) == 1:
        return {}
    return {len(space.sizes) - 1: max(1, min(max(16, 64 // itemsize), _TRANSPOSED_BYTES // (n * itemsize)))}


def kept_axes(loop: Loop, space: Space) -> list[int]:
    return [axis for axis in loop.axes if axis not in space.reduced]


def side_by_side(loop: Loop, kept: Axes, results: Sequence[View]) -> Axes:
    """The axes for lanes to run along if each has a row of its own."""
    columns = flatten(loop, kept)
    return columns if len(loop.run(results, columns)) == len(columns) else loop.run(results, kept)


@contextlib.contextmanager
def writing(loop: Loop, views: Sequence[View], plane: Plane) -> Iterator[list[View]]:
    """Plain rows for the stages inside the block to write, in place of the views."""
    plain = [writable(loop, view, plane) for view in views]
    yield plain
    for view, written in zip(views, plain, strict=True):
        write_back(loop, view, written, plane)
