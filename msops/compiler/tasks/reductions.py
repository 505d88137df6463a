"""Reductions over any axes, as one or more levels of `Reduce` terms.

Each level takes axes that are neighbours in memory. If they are too long for a tile, it leaves one partial result for
each block of them. The blocks depend on the shape alone, so the result is the same for any number of threads.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msops.compiler.generated import stages_of
from msops.compiler.loop import Loop
from msops.compiler.terms import Alias, Cut, Input, Reduce, Task, Term
from msops.compiler.views import Space, View
from msops.dtype import Type, int8
from msops.graph.types import Shape, TensorType, axis_order, dense_like, strided_type
from msops.kernels import catalog, source
from msops.kernels.loader import load
from msops.kernels.program import NO_SLOT

_SHORT, _SHORT_OF_8_BYTES = 32, 15  # rows up to this length are transposed, so that lanes run across them
_WORTH_A_LEVEL = 8  # elements; fewer would leave too many partial results
_WIDE = 12  # so many neighbouring results are enough for lanes to run across them as they lie
# How many elements a tile reduces: at most, and in a block if there are more. Across results, float32 adds up in
# float32, so these also bound the rounding error.
_ALONG = 1 << 15, 1 << 13
_ACROSS = 256, 128


class Reducer(NamedTuple):
    name: str  # in `kernels/jit/reducers.py`
    working: Type
    total: Type
    formula: str = "{0}"  # applied to the elements, after a cast to `reads`
    reads: Type | None = None  # by default, `working`


def reduce(reducer: Reducer, x: Term, axes: Shape) -> Term:
    """The totals, with one element along each of the axes. `x` has some elements along each.

    They are of `reducer.total`, or of `reducer.working` if they were never added up in another dtype.
    """
    formula = reducer.formula.format(source.cast("{0}", x.type.dtype, reducer.reads or reducer.working))
    working, left, x = reducer.working, axes, _forward(x, axes)
    while True:
        cut = _choose_cut(x.type, left, _SHORT_OF_8_BYTES if reducer.working.itemsize == 8 else _SHORT)
        shape = [1 if axis in cut.axes else size for axis, size in enumerate(x.type.shape)]
        if cut.block:
            shape[cut.axes[0]] = -(-x.type.shape[cut.axes[0]] // cut.block)
        dtype = working if cut.across and not cut.block and len(cut.axes) == len(axes) else reducer.total
        x = Reduce(dense_like(x.type, tuple(shape), dtype), reducer.name, formula, working, x, cut)
        formula, working, left = "{0}", reducer.total, tuple([axis for axis in left if shape[axis] > 1])
        if not left:
            break
    if 0 in axes:  # a larger batch will need another level, and must compile nothing
        level = Reduce(x.type, reducer.name, formula, working, Input(x.type, 0), cut)
        load(stages_of([level], ())[0].kernel)  # type: ignore[union-attr]
    return x


def _forward(x: Term, axes: Shape) -> Term:
    """`x` with its reversed `axes` turned round, so that kernels can read it in place."""
    strides = [abs(stride) if axis in axes else stride for axis, stride in enumerate(x.type.strides)]
    offset = sum([(x.type.shape[axis] - 1) * min(x.type.strides[axis], 0) for axis in axes])
    return Alias(strided_type(x.type.dtype, x.type.shape, strides), x, offset) if offset else x


@functools.lru_cache(maxsize=256)
def _choose_cut(x: TensorType, axes: Shape, short: int) -> Cut:
    def size(some: Collection[int]) -> int:
        return math.prod([x.shape[axis] for axis in some])

    order = axis_order(x.strides)
    moving = [axis for axis in order if axis in axes or x.shape[axis] > 1]
    runs = [[*run] for is_reduced, run in itertools.groupby(moving, axes.__contains__) if is_reduced]
    # Little here may depend on the size of axis 0. That is the batch, and a new one must find the same kernels.
    run = runs[-1] if size(runs[-1]) >= _WORTH_A_LEVEL else max(runs, key=size)
    inner = size(order[order.index(run[-1]) + 1 :])
    across = inner >= _WIDE or (size(run) <= short and run[0] != order[0])
    most, block = _ACROSS if across else (_ALONG[0] // inner, _ALONG[1] // inner)
    if size(run) <= most:  # then a batch is one block, so that it fuses no more than a larger one would
        return Cut(tuple(run), x.shape[run[0]] if 0 in run else 0, across, across and inner == 1)
    while size(run[1:]) > block:
        run = run[1:]
    return Cut(tuple(run), min(block // size(run[1:]), x.shape[run[0]]), across)


class Positions(Task):
    """The sum of each element's indices times `weights`."""

    cost = 0.02

    def __init__(self, type: TensorType, weights: Shape) -> None:
        super().__init__(type)
        self.weights = weights

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        return [self.weights]

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        out = tiles[self]
        views = [out, space.project(View(NO_SLOT, 0, int8, self.weights))]
        axes = sorted(loop.axes, key=lambda axis: -out.strides[axis])
        loop.call(catalog.positions(out.dtype), views, axes, loop.run(views, axes))
