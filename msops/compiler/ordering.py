"""The order in which regions run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from msops.compiler.fusion import Region
from msops.compiler.terms import Alias, Term


def base_of(x: Term) -> Term:
    return x.operands[0] if isinstance(x, Alias) else x


def read_from_memory(region: Region) -> list[Term]:
    inside = set(region.terms)
    return [x for term in region.terms for x in term.operands if x.owner not in inside]


def freeing_early(
    regions: Sequence[Region], reads: Mapping[Region, Sequence[Term]], results: Collection[Term]
) -> list[Region]:
    """Run each region that needs less workspace than it reads as soon as it can.

    Fusion puts everything off, so a weight's gradient would keep its layer's values alive to the end of the graph.
    """
    maker = {term: region for region in regions for term in region.terms}
    handed_on = {base_of(x) for region in reads for x in reads[region]} - set(results)
    waiting: dict[Region, int] = {}
    followers: dict[Region, list[Region]] = defaultdict(list)
    for region in regions:
        read = {base: None for x in reads[region] if (base := base_of(x)).owner in maker}
        made = [x for term in region.terms for x in term.results if x in handed_on]
        if _bytes(made) < _bytes(read) and not any([term.home for term in region.terms]):
            sources = {maker[x.owner]: None for x in read}
            waiting[region] = len(sources)
            for source in sources:
                followers[source].append(region)
    order: dict[Region, None] = {}
    for region in regions:
        ready = [] if region in order else [region]
        while ready:
            order[done := ready.pop()] = None
            for follower in followers[done]:
                waiting[follower] -= 1
                if not waiting[follower]:
                    ready.append(follower)
    return [*order]


def _bytes(terms: Collection[Term]) -> int:
    return sum([term.type.size * term.type.dtype.itemsize for term in terms])
