"""Groups terms into regions. A region runs as one loop, so what only the region uses never leaves the cache."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from msops.compiler.absorbing import absorb_views
from msops.compiler.terms import Alias, Input, Map, Routine, Term

_CHEAP = 0.05  # nanoseconds for an element


class Region:
    """Regions run from the deepest to depth 0, and those of one depth do not depend on each other."""

    __slots__ = ("depth", "reduced", "space", "terms")

    def __init__(self, term: Term, depth: int) -> None:
        self.depth, self.space, self.reduced = depth, term.space, term.reduced
        self.terms = [term]


Use = tuple[Term, bool]  # a term that reads another, and whether it can take that tile by tile


def fuse(terms: Sequence[Term], stored: Collection[Term]) -> list[Region]:
    """Every term is computed as late as it can be: in the first region that uses it, or else just before that.

    `terms` are in order. A cheap one that several regions use is computed in each, unless it is to be `stored` anyway.
    """
    terms = absorb_views(terms, stored)
    fusion, repeatable = _Fusion(), None
    for term in reversed(terms):
        uses = fusion.users.pop(term, ())
        if isinstance(term, Alias):
            fusion.users[term.operands[0].owner] += [(user, False) for user, _ in uses]
        elif not term.type.scalar_kind:
            first, joinable = fusion.first_region(uses)
            if isinstance(term, Input):
                continue
            if isinstance(term, Routine) and term.may_skip:
                term.unread = set(term.results).difference(stored, *[user.operands for user in terms])
            if len(uses) > 1 and isinstance(term, Map) and len(shares := fusion.by_region(uses)) > 1:
                repeatable = _repeatable(terms, stored) if repeatable is None else repeatable
                if term in repeatable and all([tiled for _, tiled in uses]):
                    fusion.repeat(term, shares)
                    continue
            fusion.place(term, first, joinable)
    return fusion.regions()


class _Fusion:
    def __init__(self) -> None:
        self.region_of: dict[Term, Region] = {}  # the last term first
        self.users: dict[Term, list[Use]] = defaultdict(list)
        self.of_parts: dict[Term, Term] = {}  # for each concatenation, one of its parts

    def first_region(self, uses: Sequence[Use]) -> tuple[Region | None, bool]:
        """The region that needs a term first, and whether it is the only such and takes it tile by tile."""
        first, joinable = None, False
        for user, tiled in uses:
            region = self.region_of[user]
            if first is None or region.depth > first.depth:
                first, joinable = region, tiled
            elif region.depth == first.depth:  # if both take it tile by tile, one pass over it can serve them
                merged = self._merge(first, region) if joinable and tiled else None
                first, joinable = merged or first, merged is not None
        return first, joinable

    def by_region(self, uses: Sequence[Use]) -> dict[Region, list[Term]]:
        shares = defaultdict(list)
        for user, _ in uses:
            shares[self.region_of[user]].append(user)
        return shares

    def repeat(self, term: Map, shares: dict[Region, list[Term]]) -> None:
        for region, users in shares.items():
            twin = term.like(term.type, term.operands)
            for user in users:
                user.operands = tuple([twin if x is term else x for x in user.operands])
            self.place(twin, region, True)

    def place(self, term: Term, first: Region | None, joinable: bool) -> None:
        if first is not None and joinable and not isinstance(term, Routine) and _agree(first, term):
            first.terms.append(term)
            first.reduced = first.reduced or term.reduced
            self.region_of[term] = first
        else:
            self.region_of[term] = Region(term, 0 if first is None else first.depth + 1)
            if term.home:  # parts lie side by side, so one pass should write them all
                self._merge(self.region_of[self.of_parts.setdefault(term.home[0], term)], self.region_of[term])
        for place, x in enumerate(term.operands):
            lines_up = place < term.tiled and x.space == term.space and not (x.reduced and x.reduced.block)
            self.users[x.owner].append((term, lines_up and x.hands_on))

    def _merge(self, region: Region, other: Region) -> Region | None:
        if region is other:
            return region
        if not _agree(region, other):
            return None
        small, large = sorted([other, region], key=lambda each: len(each.terms))
        large.terms += small.terms
        large.reduced = large.reduced or small.reduced
        self.region_of.update(dict.fromkeys(small.terms, large))
        return large

    def regions(self) -> list[Region]:
        regions = dict.fromkeys(reversed(self.region_of.values()))
        for region in regions:
            region.terms = []
        for term in reversed(self.region_of):
            self.region_of[term].terms.append(term)
        return sorted(regions, key=lambda region: -region.depth)


def _agree(region: Region, other: Region | Term) -> bool:
    return region.space == other.space and (not region.reduced or not other.reduced or region.reduced == other.reduced)


def _repeatable(terms: Sequence[Term], stored: Collection[Term]) -> set[Term]:
    """The Maps that take less to compute again from memory than to write and read back."""
    stored = set(stored)
    sources: dict[Term, tuple[float, set[Term]]] = {}  # the cost of each, and what it reads of its own size
    for term in terms:
        if isinstance(term, Map) and not term.reduced and term not in stored:
            whole = [x for x in term.operands if x.type.size == term.type.size]
            if all([x in sources or x in stored or isinstance(x, Input | Alias) for x in whole]):
                cost = term.cost + sum([sources[x][0] for x in whole if x in sources])
                read = {source for x in whole for source in (sources[x][1] if x in sources else [x])}
                if cost <= _CHEAP and sum([x.type.dtype.itemsize for x in read]) <= 2 * term.type.dtype.itemsize:
                    sources[term] = cost, read
    return set(sources)
