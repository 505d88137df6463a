"""Writes the source of fused kernels. Only our own formulas and dtype names go into it, never a user's text."""

from __future__ import annotations

import functools
from typing import NamedTuple

from msops.dtype import Type
from msops.kernels.loader import Kernel
from msops.kernels.target import target
from msops.kernels.user import UserFunction

WHERE = "where({0}, {1}, {2})"


class Recipe(NamedTuple):
    """All that a fused kernel depends on. Values are numbered from 0: the inputs first, then the formulas."""

    inputs: tuple[tuple[Type, bool], ...]  # the dtype, and whether it is a Python scalar
    formulas: tuple[tuple[str, tuple[int, ...]], ...]  # a format string and its operands
    outputs: tuple[tuple[int, Type], ...]  # the values to store
    totals: tuple[tuple[int, Type, str, Type], ...]  # the values to reduce: the total's dtype, the reducer, their own
    across: bool  # whether it reduces each column, rather than each row
    itemsize: int  # of the widest dtype that it computes in
    functions: tuple[UserFunction, ...]


def cast(formula: str, source: Type, dtype: Type) -> str:
    return formula if source is dtype else f"cast({formula}, dtype.{dtype.name})"


def lanes_for(itemsize: int) -> int:
    """Several registers at a time hide the latency of a long chain, and spread the loop's cost over a short one."""
    return min(4 * target().register_bytes // itemsize, 128)


_MAP = """\
@staged
def step(row, column, count, stream, {tiles}) -> None:
    span = Span(row, column, {width}, count)
    {body}


def kernel(rows, columns, {tiles}, stream):
    row, batch = 0, rows if columns < {width} else 1  # short rows are all edge, and get a tight loop
    while row < rows:
        column, edge = 0, leading_edge(out0, row, columns, {width})
        while column < columns:
            if edge > 0:
                for each in range(row, row + batch):
                    step(each, column, edge, 0, {tiles})
                column += edge
            while column + {width} <= columns:
                step(row, column, None, stream, {tiles})
                column += {width}
            edge = columns - column
        row += batch
"""

_REDUCTION = """\
@staged
def start():
    return {starts},


@staged
def step(row, column, count, totals, {tiles}):
    span, stream = Span(row, column, {width}, count{ahead}), None
    {body}
    return {additions},


"""

_ALONG_ROWS = """\
@staged
def finish(row, totals, {totals}) -> None:
    {finishes}


def kernel(rows, columns, {totals}, {tiles}, stream):
    for row in range(rows):
        totals, column = start(), 0
        while column + {width} <= columns:
            totals = step(row, column, None, totals, {tiles})
            column += {width}
        if column < columns:
            totals = step(row, column, columns - column, totals, {tiles})
        finish(row, totals, {totals})
"""

_DOWN_COLUMNS = """\
@staged
def finish(column, count, totals, {totals}) -> None:
    {finishes}


def kernel(rows, columns, {totals}, {tiles}, stream):
    for column in range(0, columns, {width}):
        totals = start()
        if column + {width} <= columns:
            for row in range(rows):
                totals = step(row, column, None, totals, {tiles})
        else:
            for row in range(rows):
                totals = step(row, column, columns - column, totals, {tiles})
        finish(column, columns - column, totals, {totals})
"""


def _body(recipe: Recipe) -> list[str]:
    count = len(recipe.inputs)
    uses = [operand for _, operands in recipe.formulas for operand in operands]
    lines = [f"v{i} = span.scalar(in{i})" for i, (_, scalar) in enumerate(recipe.inputs) if scalar]
    unread = {i for i, (_, scalar) in enumerate(recipe.inputs) if not scalar}
    for number, (formula, operands) in enumerate(recipe.formulas, count):
        for place, operand in enumerate(operands):
            if operand in unread:
                unread.remove(operand)
                discarded = formula == WHERE and place == 2 and uses.count(operand) == 1 and operands[0] < count
                lines.append(f"v{operand} = span.load(in{operand}{f', unless=v{operands[0]}' if discarded else ''})")
        lines.append(f"v{number} = " + formula.format(*[f"v{operand}" for operand in operands]))
    return lines + [f"span.store(out{i}, v{output}, stream)" for i, (output, _) in enumerate(recipe.outputs)]


def _reduction_parts(recipe: Recipe, width: int) -> dict[str, str]:
    starts, additions, finishes = [], [], []
    for i, (value, total, name, working) in enumerate(recipe.totals):
        reducer = f"reducers.{name}"
        if recipe.across:
            starts.append(f"{reducer}.start(dtype.{working.name}, {width})")
            additions.append(f"{reducer}.combine(totals[{i}], v{value})")
            finishes.append(f"store(total{i}.data + column, {cast(f'totals[{i}]', working, total)}, count)")
        else:
            starts.append(f"{reducer}.start_along(dtype.{working.name}, dtype.{total.name}, {width})")
            additions.append(f"{reducer}.add_along(totals[{i}], v{value}, span.valid)")
            finishes.append(f"total{i}.row(row)[0] = {reducer}.fold(totals[{i}], 1)[0]")
    return {
        "starts": ", ".join(starts),
        "additions": ", ".join(additions),
        "finishes": "\n    ".join(finishes),
        "totals": ", ".join(f"total{i}" for i in range(len(starts))),
        "ahead": ", prefetch=True" if recipe.across else "",
    }


@functools.lru_cache(maxsize=4096)
def generate(recipe: Recipe) -> Kernel:
    """The kernel's tiles are the totals, the outputs and the inputs. An input's step may be 0; all others must be 1."""
    names = [f"out{i}" for i in range(len(recipe.outputs))] + [f"in{i}" for i in range(len(recipe.inputs))]
    width = lanes_for(recipe.itemsize)
    template = _REDUCTION + (_DOWN_COLUMNS if recipe.across else _ALONG_ROWS) if recipe.totals else _MAP
    parts = _reduction_parts(recipe, width)
    text = template.format(tiles=", ".join(names), body="\n    ".join(_body(recipe)), width=width, **parts)
    dtypes = [total[1] for total in recipe.totals] + [dtype for _, dtype in recipe.outputs]
    dtypes += [dtype for dtype, _ in recipe.inputs]
    return Kernel("elementwise", "kernel", tuple(dtypes), text, recipe.functions)
