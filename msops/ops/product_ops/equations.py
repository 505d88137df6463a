"""Einstein's summation notation: reading an equation, and choosing the order of its products."""

from __future__ import annotations

import itertools
import math
import re
import string
from collections.abc import Mapping, Sequence
from typing import Any

from msops.errors import complaint
from msops.graph.types import Shape

_LETTERS = string.ascii_uppercase + string.ascii_lowercase  # in the order of the numbers of the sublist form
_ELLIPSIS = "..."
_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")
_FEW = 4  # operands, for which every order is tried


def from_sublists(sublists: Sequence[Any], has_output: bool) -> str:
    """The equation for lists of numbers and `...`, of which the last may be the output's."""

    def symbol(item: Any) -> str:
        if item is Ellipsis:
            return _ELLIPSIS
        if type(item) is not int or not 0 <= item < len(_LETTERS):
            raise ValueError(complaint("einsum", "sublist", f"of integers in [0, {len(_LETTERS)}) and ...", repr(item)))
        return _LETTERS[item]

    for sublist in sublists:
        if not isinstance(sublist, list | tuple):
            raise TypeError(complaint("einsum", "sublist", "a list after each Tensor", type(sublist).__name__))
    terms = ["".join(map(symbol, sublist)) for sublist in sublists]
    return ",".join(terms[:-1]) + "->" + terms[-1] if has_output else ",".join(terms)


def parse(op: str, equation: str, shapes: Sequence[Shape]) -> tuple[list[Shape], Shape, dict[int, int]]:
    """The labels of each operand's axes, those of the result's, and the size for each label.

    A letter's label is its code. The axes of an ellipsis count back from -1, so that they line up as in broadcasting.
    """

    def refusal(rule: str) -> ValueError:
        return ValueError(f"For '{op}', {rule}, but got {equation!r} and the shapes {', '.join(map(str, shapes))}.")

    def split(term: str) -> tuple[Shape, bool, Shape]:
        if not (found := _TERM.fullmatch(term)):
            raise refusal(f"each term must be letters with at most one '...', which {term!r} is not")
        return tuple(map(ord, found[1])), bool(found[2]), tuple(map(ord, found[3]))

    left, arrow, right = "".join(equation.split()).partition("->")
    terms = [*map(split, left.split(","))]
    if len(terms) != len(shapes):
        raise refusal(f"the equation's {len(terms)} terms need as many operands")
    inputs, sizes = [], dict[int, int]()
    for (before, has_ellipsis, after), shape in zip(terms, shapes, strict=True):
        spare = len(shape) - len(before) - len(after)
        if spare < 0 or (spare and not has_ellipsis):
            raise refusal("each term must have a letter for each axis that no '...' stands for")
        inputs.append((*before, *range(-spare, 0), *after))
        own: dict[int, int] = {}
        for label, size in zip(inputs[-1], shape, strict=True):
            known = sizes.get(label, 1)
            if own.setdefault(label, size) != size or (size != known and 1 not in (size, known)):
                raise refusal(f"the axes of {chr(label) if label > 0 else _ELLIPSIS!r} must have one length")
            sizes[label] = size if known == 1 else known
    unnamed = tuple(sorted([label for label in sizes if label < 0]))
    if not arrow:
        used = [label for labels in inputs for label in labels if label > 0]
        return inputs, (*unnamed, *sorted([label for label in used if used.count(label) == 1])), sizes
    before, has_ellipsis, after = split(right)
    output = (*before, *unnamed * has_ellipsis, *after)
    if len(set(output)) < len(output) or not sizes.keys() >= set(output):
        raise refusal("the output must have different letters, each of which is in an input")
    return inputs, output, sizes


def best_order(
    terms: Sequence[frozenset[int]], output: frozenset[int], sizes: Mapping[int, int]
) -> tuple[int, list[tuple[int, int]]]:
    """The number of multiplications, and the pairs to multiply. Each product joins the end of the list.

    With many terms it takes the cheapest pair that shares a label.
    """

    def work(pair: tuple[int, ...]) -> int:
        return math.prod([sizes[label] for label in terms[pair[0]] | terms[pair[1]]])

    pairs = [*itertools.combinations(range(len(terms)), 2)]
    if len(terms) > _FEW:
        pairs = [min(pairs, key=lambda pair: (terms[pair[0]].isdisjoint(terms[pair[1]]), work(pair)))]
    orders = []
    for pair in pairs:
        rest = [term for number, term in enumerate(terms) if number not in pair]
        later, order = best_order([*rest, (terms[pair[0]] | terms[pair[1]]) & output.union(*rest)], output, sizes)
        orders.append((work(pair) + later, [pair, *order]))
    return min(orders, default=(0, []))
