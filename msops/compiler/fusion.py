"""Groups terms into regions. A region runs as one loop, so what only the region uses never leaves the cache."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msops.compiler.terms import Alias, Input, Routine, Term

# Bounds on the time to compile a kernel, and on the number of streams of memory in a loop
MAX_TERMS = 64
MAX_OPERANDS = 40


class Region:
    """Regions run from the deepest to depth 0, and those of one depth do not depend on each other."""

    __slots__ = ("depth", "operands", "reduced", "space", "terms")

    def __init__(self, term: Term, depth: int) -> None:
        self.depth, self.space, self.reduced = depth, term.space, term.reduced
        self.terms = [term]
        self.operands = {term, *term.operands}  # a bound on those in memory


def in_order(outputs: Sequence[Term]) -> list[Term]:
    """The terms that the outputs need, each after its operands. A Sibling is represented by its owner."""
    done: dict[Term, None] = {}
    stack = [term.owner for term in reversed(outputs)]
    while stack:
        waiting = [operand.owner for operand in stack[-1].operands if operand.owner not in done]
        if waiting:
            stack += reversed(waiting)
        else:
            done[stack.pop()] = None
    return list(done)


def fuse(outputs: Sequence[Term]) -> list[Region]:
    """Every term is computed as late as it can be: in the first region that uses it, or else just before that."""
    terms = in_order(outputs)
    region_of: dict[Term, Region] = {}
    users: dict[Term, list[tuple[Term, bool]]] = defaultdict(list)  # and whether they can take it tile by tile
    for term in reversed(terms):
        uses = users.pop(term, [])
        if isinstance(term, Alias):
            users[term.operands[0].owner] += [(user, False) for user, _ in uses]
            continue
        depth = max([region_of[user].depth for user, _ in uses], default=-1)
        first = [(region_of[user], tiled) for user, tiled in uses if region_of[user].depth == depth]
        sharing = list({region: None for region, tiled in first if tiled and region.space == term.space})
        for other in sharing[1:]:  # one pass over this term serves them all
            if _merge(sharing[0], other):
                region_of.update(dict.fromkeys(other.terms, sharing[0]))
        if isinstance(term, Input):
            continue
        region = Region(term, depth + 1)
        together = sharing and all(
            [region_of[user] is sharing[0] for user, _ in uses if region_of[user].depth == depth]
        )
        if (
            together
            and all([tiled for _, tiled in first])
            and not isinstance(term, Routine)
            and _merge(sharing[0], region)
        ):
            region = sharing[0]
        region_of[term] = region
        for place, operand in enumerate(term.operands):
            users[operand.owner].append((term, place < term.tiled and _lines_up(operand, term)))
    position = {term: number for number, term in enumerate(terms)}
    regions = sorted(dict.fromkeys(reversed(region_of.values())), key=lambda region: -region.depth)
    for region in regions:
        region.terms.sort(key=position.__getitem__)
    return regions


def _lines_up(operand: Term, user: Term) -> bool:
    """Whether the user's tile needs just the same tile of the operand."""
    return operand.space == user.space and (not user.reduced or not operand.reduced or user.reduced == operand.reduced)


def _merge(region: Region, other: Region) -> bool:
    terms, operands = region.terms + other.terms, region.operands | other.operands
    if region.reduced and other.reduced and region.reduced != other.reduced:
        return False
    if len(terms) > MAX_TERMS or len(operands) - len(terms) > MAX_OPERANDS:
        return False
    region.terms, region.operands, region.reduced = terms, operands, region.reduced or other.reduced
    return True
