"""Groups terms into regions. A region runs as one loop, so what only the region uses never leaves the cache."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msops.compiler.terms import Alias, Constant, Input, Routine, Term


class Region:
    """Regions run from the deepest to depth 0, and those of one depth do not depend on each other."""

    __slots__ = ("depth", "reduced", "space", "terms")

    def __init__(self, term: Term, depth: int) -> None:
        self.depth, self.space, self.reduced = depth, term.space, term.reduced
        self.terms = [term]


def fuse(terms: Sequence[Term]) -> list[Region]:
    """Every term is computed as late as it can be: in the first region that uses it, or else just before that."""
    region_of: dict[Term, Region] = {}
    users: dict[Term, list[tuple[Term, bool]]] = defaultdict(list)  # and whether they can take it tile by tile
    for term in reversed(terms):
        uses = users.pop(term, ())
        if isinstance(term, Alias):
            users[term.operands[0].owner] += [(user, False) for user, _ in uses]
            continue
        if isinstance(term, Constant) or term.type.scalar_kind:
            continue
        first, joinable = None, not isinstance(term, Routine)  # the region that needs it first
        for user, tiled in uses:
            region = region_of[user]
            if first is None or region.depth > first.depth:
                first, joinable = region, tiled and not isinstance(term, Routine)
            elif region.depth == first.depth:  # if both take it tile by tile, one pass over it can serve them
                merged = _merge(first, region, region_of) if joinable and tiled else None
                first, joinable = merged or first, merged is not None
        if isinstance(term, Input):
            continue
        if first is not None and joinable and _agree(first, term):
            first.terms.append(term)
            first.reduced = first.reduced or term.reduced
            region_of[term] = first
        else:
            region_of[term] = Region(term, 0 if first is None else first.depth + 1)
        for place, x in enumerate(term.operands):
            lines_up = place < term.tiled and x.space == term.space and not (x.reduced and x.reduced.block)
            users[x.owner].append((term, lines_up))
    regions = dict.fromkeys(reversed(region_of.values()))
    for region in regions:
        region.terms = []
    for term in reversed(region_of):
        region_of[term].terms.append(term)
    return sorted(regions, key=lambda region: -region.depth)


def _agree(region: Region, other: Region | Term) -> bool:
    return region.space == other.space and (not region.reduced or not other.reduced or region.reduced == other.reduced)


def _merge(region: Region, other: Region, region_of: dict[Term, Region]) -> Region | None:
    if region is other:
        return region
    if not _agree(region, other):
        return None
    small, large = sorted([other, region], key=lambda each: len(each.terms))
    large.terms += small.terms
    large.reduced = large.reduced or small.reduced
    region_of.update(dict.fromkeys(small.terms, large))
    return large
