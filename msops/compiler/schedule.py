"""Turns a region into a loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping

from msops.compiler.assembly import Assembly
from msops.compiler.fusion import Region
from msops.compiler.loop import NANOSECONDS_PER_BYTE, Loop
from msops.compiler.maps import MapGroup
from msops.compiler.staging import transposing_wishes
from msops.compiler.terms import Map, Task, Term
from msops.compiler.views import Space, View
from msops.graph.types import dense_strides
from msops.kernels import catalog
from msops.runtime.device import cache_bytes

_STAGED_TILE_BYTES = 16 << 10  # for each operand, if stages hand data to each other in the first-level cache
_DIRECT_TILE_BYTES = 256 << 10


def stages_of(region: Region, stored: Container[Term]) -> list[MapGroup | Task]:
    """As few kernels as possible: Maps share one unless a Task, or a change of shape, comes between them."""
    phase: dict[Term, int] = defaultdict(int)  # counts back from the last stage
    for term in reversed(region.terms):
        for operand in term.operands:
            together = isinstance(term, Map) and isinstance(operand, Map) and term.reduced == operand.reduced
            phase[operand.owner] = max(phase[operand.owner], phase[term] + (not together))
    key = {term: (-phase[term], term.reduced if isinstance(term, Map) else term) for term in region.terms}
    groups = defaultdict(list)
    for term in sorted(region.terms, key=lambda term: -phase[term]):
        groups[key[term]].append(term)
    needed = {term for term in region.terms if term in stored}
    needed.update([operand for term in region.terms for operand in term.operands if key.get(operand) != key[term]])
    return [
        group[0] if isinstance(group[0], Task) else MapGroup([term for term in group if isinstance(term, Map)], needed)
        for group in groups.values()
    ]


def schedule(assembly: Assembly, region: Region, memory: Mapping[Term, View]) -> None:
    """`memory` has the region's operands, and those of its terms that are to be stored."""
    stages = stages_of(region, memory)
    tasks = [stage for stage in stages if isinstance(stage, Task)]
    results = [result for term in region.terms for result in term.results]
    operands = [operand for term in region.terms for operand in term.operands[: term.tiled]]
    walked = {term: memory[term] for term in results + operands if term in memory}
    for term, view in walked.items():
        if _may_need_copies(term, view, region):
            catalog.copies(view.dtype)  # now, although this shape may not need them: the next must compile nothing
    if 0 in region.space:
        return
    all_strides = [view.broadcast(len(region.space)) for view in walked.values()]
    space = Space(region.space, all_strides + [s for task in tasks for s in task.other_strides(memory)], region.reduced)
    tiles = {term: space.project(view) for term, view in walked.items()}

    wishes = {axis: space.sizes[axis] for axis in space.reduced}
    for wish in [task.wishes(space, memory) for task in tasks] + [
        transposing_wishes(view, len(space.sizes) - 1) for view in tiles.values() if not space.reduced
    ]:
        wishes.update({axis: max(size, wishes.get(axis, 1)) for axis, size in wish.items()})
    itemsize = max([term.type.dtype.itemsize for term in [*results, *walked] if term.type.shape == region.space] or [8])
    direct = len(stages) == 1 and not region.reduced and _has_plain_rows(space, tiles, stages[0])
    elements = (_DIRECT_TILE_BYTES if direct else _STAGED_TILE_BYTES) // itemsize
    traffic = sum([term.type.size * term.type.dtype.itemsize for term in walked])
    nanoseconds = traffic * NANOSECONDS_PER_BYTE + space.size * sum(
        [t.cost for t in region.terms if t.space == t.type.shape or isinstance(t, Task)]
    )

    with Loop(assembly, space.sizes, nanoseconds, elements, wishes) as loop:
        written = sum([term.type.size * term.type.dtype.itemsize for term in results if term in memory])
        loop.stream = traffic - written // 2 > cache_bytes()  # writing to the cache pays even if only half stays there
        kept = [axis for axis in loop.axes if axis not in space.reduced]
        for stage in stages:
            made = stage.results if isinstance(stage, Task) else stage.outputs
            axes = kept if stage.reduced else loop.axes
            tiles.update(
                {term: loop.scratch(term.type.dtype, axes, unbroken=axes) for term in made if term not in tiles}
            )
            if isinstance(stage, Task):
                stage.emit(loop, space, tiles, memory)
            else:
                stage.emit(loop, axes, tiles, stage is stages[-1])


def _may_need_copies(term: Term, view: View, region: Region) -> bool:
    if not term.type.shape or term.reduced:
        return False
    return term.type.shape != region.space or view.strides != dense_strides(region.space)


def _has_plain_rows(space: Space, tiles: Mapping[Term, View], stage: MapGroup | Task) -> bool:
    long_enough = (
        len(space.sizes) <= 1 or isinstance(stage, Task) or space.sizes[-1] >= stage.shortest_row(tiles.values())
    )
    return long_enough and all([view.strides[-1:] in ((), (0,), (1,)) for view in tiles.values()])
