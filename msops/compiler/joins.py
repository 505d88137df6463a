"""Computes a Map of a concatenation part by part, so that the concatenation is never stored.

`concat(a, b) * c` becomes `concat(a * c[:n], b * c[n:])`.
"""

from __future__ import annotations

from msops.compiler.pushdown import view_of
from msops.compiler.terms import Joined, Map, Term
from msops.graph.types import result_type, strided_type

_MAX_PARTS = 4  # each has a copy of the formula


def split(term: Map, whole: Joined) -> Term:
    """`term`, part by part if that is possible. Nothing else may use its operand `whole`."""
    fits = whole.type.shape == term.type.shape and whole.type.strides == term.type.strides
    if not fits or len(whole.operands) > _MAX_PARTS or term.follows_reduction:
        return term
    parts = []
    for part, start in whole.parts:
        if not part.type.size:
            return term
        type = strided_type(term.type.dtype, part.type.shape, term.type.strides)
        piece = part.like(result_type(part.type.dtype, part.type.shape), part.operands)
        operands = [piece if x is whole else view_of(x, type, start, term.type) for x in term.operands]
        if None in operands:
            return term
        parts.append((term.like(type, [*filter(None, operands)]), start))
    return Joined(term.type, parts)
