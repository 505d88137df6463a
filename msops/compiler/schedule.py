"""Turns a region into a loop."""

from __future__ import annotations

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from msops.compiler.assembly import Assembly
from msops.compiler.generated import Generated, stages_of
from msops.compiler.loop import NANOSECONDS_PER_BYTE, Axes, Loop
from msops.compiler.repeats import once_for_each_kind
from msops.compiler.staging import transposing_wishes
from msops.compiler.tasks.pieces import copy_array
from msops.compiler.terms import Cut, Map, Producer, Reduce, Task, Term
from msops.compiler.views import Space, View, without
from msops.dtype import Type
from msops.graph.types import Shape, TensorType, dense_strides
from msops.kernels import catalog
from msops.kernels.loader import load
from msops.kernels.target import CACHE_LINE
from msops.runtime.device import cache_bytes

# The size of a tile of each operand: if one kernel reads copies, if short rows are transposed to be reduced, if several
# kernels hand data on, and if nothing is in scratch
_COPIED_TILE_BYTES = 8 << 10
_TRANSPOSED_TILE_BYTES = 12 << 10
_STAGED_TILE_BYTES = 64 << 10
_DIRECT_TILE_BYTES = 256 << 10
_BROADCAST_TILE = 1 << 16  # elements, if no operand or result has as many as the loop
_LONG_ROW = 32  # shorter ones are often copied end to end
_RESULTS_ACROSS = 256  # how many results a tile should have if lanes run across them

Stage = Generated | Task


def schedule_copy(assembly: Assembly, type: TensorType, to: View, source: View) -> None:
    copy_array(assembly, type.shape, to, source)


def schedule(assembly: Assembly, terms: Sequence[Term], memory: Mapping[Term, View]) -> None:
    """`memory` has the operands of a region's terms, and those of the terms that are to be stored."""
    first = terms[0]
    if len(terms) == 1 and isinstance(first, Map) and first.formula == "{0}" and not first.operands[0].type.scalar_kind:
        copy_array(assembly, first.type.shape, memory[first], memory[first.operands[0]])
    else:
        once_for_each_kind(_schedule_region, assembly, terms, memory)


def _schedule_region(assembly: Assembly, terms: Sequence[Term], memory: Mapping[Term, View]) -> None:
    _schedule(assembly, terms, stages_of(terms, memory), memory)


def _schedule(assembly: Assembly, terms: Sequence[Term], stages: Sequence[Stage], memory: Mapping[Term, View]) -> None:
    tasks = [stage for stage in stages if isinstance(stage, Task)]
    shape, cut = terms[0].space, next((term.reduced for term in terms if term.reduced), None)
    if all([isinstance(term, Map) and term.reduced for term in terms]):  # the reduction itself is elsewhere
        shape, cut = terms[0].type.shape, None
    made = [result for stage in stages for result in stage.results]
    read = [x for stage in stages for x in stage.operands[: stage.tiled if isinstance(stage, Task) else None]]
    walked = {term: memory[term] for term in made + read if term in memory and not term.type.scalar_kind}
    is_transposed = cut is not None and cut.transposes
    _load_copies(walked, shape, cut, is_transposed)
    if 0 in shape:
        return
    if cut and cut.block:
        walked.update({term: _partial(walked[term], cut) for term in made if isinstance(term, Reduce)})
    if not cut and not tasks:
        walked = _forward(walked, shape)
    all_strides = list({view.broadcast(len(shape)): None for view in walked.values()})
    all_strides += [strides for task in tasks for strides in task.other_strides(memory)]
    order = next((term.order for term in terms if isinstance(term, Reduce)), None)
    space = Space(shape, all_strides, cut.axes if cut else (), order)
    tiles = {term: space.project(view) for term, view in walked.items()}

    itemsize = max([term.type.dtype.itemsize for term in [*made, *walked] if term.type.shape == shape], default=0)
    staged = _STAGED_TILE_BYTES if cut or len(stages) > 1 else _COPIED_TILE_BYTES
    staged = _TRANSPOSED_TILE_BYTES if is_transposed else staged
    tile_bytes = _DIRECT_TILE_BYTES if _is_direct(stages, space, tiles, cut) else staged
    elements = tile_bytes // itemsize if itemsize else _BROADCAST_TILE
    traffic = sum([_bytes_moved(term.type) for term in walked])
    work = sum([stage.cost * (stage.results[0].type.size if _is_on_results(stage) else space.size) for stage in stages])
    wishes = _wishes(space, shape, cut, tiles, [task.wishes(space, memory) for task in tasks])
    chosen = {axis: wishes[axis] for axis in space.reduced}
    for producer in sorted([task for task in tasks if isinstance(task, Producer)], key=lambda task: -task.cost):
        if (blocks := producer.blocks(space, memory, chosen)) is None:
            return _schedule_apart(assembly, producer, terms, stages, memory)
        wishes = chosen = dict(enumerate(blocks))
    with Loop(assembly, space.sizes, traffic * NANOSECONDS_PER_BYTE + work, elements, wishes, [*chosen]) as loop:
        loop.stream = traffic > cache_bytes() // 2 and _should_stream(walked, stages[-1].results)
        loop.traffic = traffic
        loop.has_records = is_transposed
        loop.split = space.axis_of.get(cut.axes[0], 0) if cut else 0
        fixed = (0,) * len(space.sizes)
        tiles.update({x: View(*memory[x][:3], fixed) for x in read if x.type.scalar_kind})
        _emit(loop, space, stages, tiles, memory, cut)


def _forward(walked: dict[Term, View], shape: Shape) -> dict[Term, View]:
    """Maps may take their elements in any order, so axes along which the first result runs backward turn round."""
    strides = next(iter(walked.values())).broadcast(len(shape))
    backward = [axis for axis, stride in enumerate(strides) if stride < 0]
    return {term: view.flipped(shape, backward) for term, view in walked.items()} if backward else walked


def _schedule_apart(
    assembly: Assembly, producer: Producer, terms: Sequence[Term], stages: Sequence[Stage], memory: Mapping[Term, View]
) -> None:
    """Give a Producer a loop of its own. The stages stay as they are, since that choice depends on the sizes."""
    unplaced = [result for result in producer.results if result not in memory]
    temporary = {x: assembly.allocate(x.type.dtype, x.type.size, x.type.strides) for x in unplaced}
    memory = {**memory, **temporary}
    _schedule(assembly, [producer], [producer], memory)
    _schedule(assembly, terms, [stage for stage in stages if stage is not producer], memory)
    assembly.free(*temporary.values())


@functools.lru_cache(maxsize=256)
def _bytes_moved(type: TensorType) -> int:
    """Elements that lie apart bring what is between them along, up to a cache line each."""
    step = min([abs(stride) for stride in type.strides if stride], default=1)
    return type.size * min(step * type.dtype.itemsize, CACHE_LINE)


def _should_stream(walked: Collection[Term], results: Sequence[Term]) -> bool:
    """Whether the last stage should write its `results` past the caches.

    Slices of one shape are taken to be of one array, as those of a stencil are.
    """
    footprint = 0
    for type, count in Counter([term.type for term in walked]).items():
        span = 1 + sum([(size - 1) * abs(stride) for size, stride in zip(type.shape, type.strides, strict=True)])
        footprint += (type.size * count if span == type.size else min(span, type.size * count)) * type.dtype.itemsize
    written = sum([term.type.size * term.type.dtype.itemsize for term in results if term in walked])
    return footprint - written // 2 > cache_bytes()  # the cache pays even if only half stays there


def _is_on_results(stage: Stage) -> bool:
    return isinstance(stage, Generated) and stage.reduced is not None


def _load_copies(walked: Mapping[Term, View], shape: Shape, cut: Cut | None, has_records: bool) -> None:
    """Load the kernels that other sizes may need for staging, since a new shape must compile nothing."""
    dense = dense_strides(shape)
    transposes = cut is not None and (cut.across or cut.axes[-1] < len(shape) - 1)
    for term, view in walked.items():
        if term.type.shape and not term.reduced and (transposes or term.type.shape != shape or view.strides != dense):
            catalog.copies(view.dtype)
            if has_records:
                load(catalog.interleaving(view.dtype))


def _partial(view: View, cut: Cut) -> View:
    return view._replace(strides=without(view.strides, cut.axes[0]), per_tile=view.strides[cut.axes[0]])


def _is_direct(stages: Sequence[Stage], space: Space, tiles: Mapping[Term, View], cut: Cut | None) -> bool:
    """Whether no tile of the whole space goes through scratch memory."""
    whole = [stage for stage in stages if not _is_on_results(stage)]
    if len(whole) != 1 or (
        cut and (isinstance(whole[0], Task) or cut.across or space.reduced != [len(space.sizes) - 1])
    ):
        return False
    if isinstance(whole[0], Generated) and len(space.sizes) > 1 and space.sizes[-1] < _LONG_ROW:
        return False
    return all([view.strides[-1:] in ((), (0,), (1,)) for view in tiles.values()])


def _wishes(
    space: Space, shape: Shape, cut: Cut | None, tiles: Mapping[Term, View], wished: list[dict[int, int]]
) -> dict[int, int]:
    """The least size of a tile along each axis."""
    wished += [transposing_wishes(view, len(space.sizes) - 1, cut is None) for view in tiles.values()]
    if cut and (kept := space.kept()) and (cut.across or kept[-1] == len(space.sizes) - 1):
        wished.append({kept[-1]: _RESULTS_ACROSS if cut.across else 16})
    wishes = {axis: max([wish.get(axis, 1) for wish in wished], default=1) for axis in range(len(space.sizes))}
    wishes.update({axis: space.sizes[axis] for axis in space.reduced})
    if cut and 0 < cut.block < shape[cut.axes[0]]:
        split = space.axis_of[cut.axes[0]]
        wishes[split] = space.sizes[split] // shape[cut.axes[0]] * cut.block
    if cut:  # a tile with long rows can only have a few
        room = max(1, (2 << 20) // math.prod([wishes[axis] for axis in space.reduced]) // 4)
        for axis in reversed(space.kept()):
            wishes[axis] = min(wishes[axis], space.sizes[axis], room)
            room = max(1, room // wishes[axis])
    return wishes


def _emit(
    loop: Loop,
    space: Space,
    stages: Sequence[Stage],
    tiles: dict[Term, View],
    memory: Mapping[Term, View],
    cut: Cut | None,
) -> None:
    """Add the stages. What they hand on goes through scratch memory, which is used again as soon as it is free."""
    kept = [axis for axis in loop.axes if axis not in space.reduced]
    along = [axis for axis in loop.axes if axis in space.reduced]
    reduces = any([isinstance(stage, Generated) and stage.totals for stage in stages])
    outer, inner = ([], loop.axes) if not (cut and reduces) else (along, kept) if cut.across else (kept, along)
    last_reader = {x: stage for stage in stages for x in stage.operands}
    free: dict[tuple[int, bool], list[View]] = defaultdict(list)

    def scratch(dtype: Type, is_reduced: bool) -> View:
        if free[dtype.itemsize, is_reduced]:
            return free[dtype.itemsize, is_reduced].pop()._replace(dtype=dtype)
        axes: Axes = kept if is_reduced else [*outer, *inner]
        return loop.scratch(dtype, axes, unbroken=axes)

    for stage in stages:
        for term in stage.results:
            if term not in tiles:
                tiles[term] = scratch(term.type.dtype, term.reduced is not None)
        loop.written += [tiles[term] for term in stage.results if term in memory]
        if isinstance(stage, Task):
            stage.emit(loop, space, tiles, memory)
        elif stage.reduced:
            stage.emit(loop, [], kept, tiles, stage is stages[-1])
        elif not stage.totals and all([x in memory or x.reduced for x in (*stage.operands, *stage.results)]):
            stage.emit(loop, [], loop.axes, tiles, stage is stages[-1])  # no transposed tile comes in or goes out
        else:
            stage.emit(loop, outer, inner, tiles, stage is stages[-1])
        for x in stage.operands:
            if x not in memory and last_reader[x] is stage:
                free[x.type.dtype.itemsize, x.reduced is not None].append(tiles[x])
