"""Storing an assigned value straight over its Parameter, so that an optimizer is one pass over its state.

A store must act as if it ran after all reads and all checks. So the regions that only assign go last, and a value is
written in place if nothing that runs after it reads the old one or can fail. Any other is copied at the end.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from msops.compiler.fusion import Region
from msops.compiler.generated import stages_of
from msops.compiler.ordering import base_of
from msops.compiler.terms import Input, Map, Producer, Term


def input_of(x: Term) -> int | None:
    """The number of the input whose memory the term shows, if any."""
    base = base_of(x)
    return base.index if isinstance(base, Input) and not base.type.scalar_kind else None


def inputs_read(region: Region) -> set[int]:
    return {number for term in region.terms for x in term.operands if (number := input_of(x)) is not None}


def set_products_apart(stored: Sequence[Term]) -> None:
    """Keep a weight's gradient out of the loop of its update, which is no faster with it.

    The update runs last, and would keep the values of every layer alive until then.
    """
    waiting, seen = [*stored], set(stored)
    while waiting:
        term = waiting.pop()
        if isinstance(term, Producer):
            term.hands_on = False
        elif isinstance(term, Map):
            waiting += (found := {x for x in term.operands if x.space == term.space} - seen)
            seen |= found


def in_place(last: Sequence[Region], stores: Mapping[Term, int], in_memory: Collection[Term]) -> dict[Term, int]:
    """Those of the stores that the last regions can write over their inputs. `in_memory` is all that they write."""
    chosen: dict[Term, int] = {}
    read_later: set[int] = set()
    for region in reversed(last):
        wanted = [x for x in region.terms if isinstance(x, Map) and x in stores and stores[x] not in read_later]
        stages = stages_of(region.terms, in_memory) if wanted else []
        for term in wanted:
            writer = next(place for place, stage in enumerate(stages) if term in stage.results)
            # A kernel loads an element before it stores it. A later one could find a stale copy of the tile.
            later = [x for stage in stages[writer + 1 :] for x in stage.operands]
            if _is_read_in_step(region, term, stores[term]) and not any(
                [x is term or input_of(x) == stores[term] for x in later]
            ):
                chosen[term] = stores[term]
        read_later |= inputs_read(region)
    return chosen


def _is_read_in_step(region: Region, value: Term, number: int) -> bool:
    """Whether the region reads each element of the input only where it computes that element of the value."""
    return all(
        isinstance(x, Input) and isinstance(reader, Map) and reader.type.shape == value.type.shape
        for reader in region.terms
        for x in reader.operands
        if input_of(x) == number
    )
