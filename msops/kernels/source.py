"""Writes the source of elementwise kernels. Only our own formulas and dtype names go into it, never a user's text."""

from __future__ import annotations

import functools
from typing import NamedTuple

from msops.dtype import Type
from msops.kernels.loader import Kernel
from msops.kernels.target import target

WHERE = "where({0}, {1}, {2})"


class Recipe(NamedTuple):
    """All that an elementwise kernel depends on. Values are numbered from 0: the inputs first, then the formulas."""

    inputs: tuple[tuple[Type, bool], ...]  # the dtype, and whether it is a Python scalar
    formulas: tuple[tuple[str, tuple[int, ...], Type], ...]  # a format string, its operands, and the result's dtype
    outputs: tuple[int, ...]
    itemsize: int  # of the widest dtype that it computes in


def cast(formula: str, source: Type, dtype: Type) -> str:
    return formula if source is dtype else f"cast({formula}, dtype.{dtype.name})"


def lanes_for(itemsize: int) -> int:
    """Several registers at a time hide the latency of a long chain, and spread the loop's cost over a short one."""
    return min(4 * target().register_bytes // itemsize, 128)


_KERNEL = """\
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


@functools.lru_cache(maxsize=4096)
def elementwise(recipe: Recipe) -> Kernel:
    """The kernel's tiles are the outputs and then the inputs. An input's step may be 0; all others must be 1."""
    count = len(recipe.inputs)
    dtypes = [dtype for dtype, _ in recipe.inputs] + [dtype for _, _, dtype in recipe.formulas]
    tiles = [f"out{i}" for i in range(len(recipe.outputs))] + [f"in{i}" for i in range(count)]
    uses = [operand for _, operands, _ in recipe.formulas for operand in operands]
    lines = [f"v{i} = span.scalar(in{i})" for i, (_, scalar) in enumerate(recipe.inputs) if scalar]
    unread = {i for i, (_, scalar) in enumerate(recipe.inputs) if not scalar}
    for number, (formula, operands, _) in enumerate(recipe.formulas, count):
        for place, operand in enumerate(operands):
            if operand in unread:
                unread.remove(operand)
                discarded = formula == WHERE and place == 2 and uses.count(operand) == 1 and operands[0] < count
                lines.append(f"v{operand} = span.load(in{operand}{f', unless=v{operands[0]}' if discarded else ''})")
        lines.append(f"v{number} = " + formula.format(*[f"v{operand}" for operand in operands]))
    lines += [f"span.store(out{i}, v{output}, stream)" for i, output in enumerate(recipe.outputs)]
    source = _KERNEL.format(tiles=", ".join(tiles), body="\n    ".join(lines), width=lanes_for(recipe.itemsize))
    return Kernel("elementwise", "kernel", (*[dtypes[output] for output in recipe.outputs], *dtypes[:count]), source)
