"""Writes the source of fused kernels. Only our own formulas and dtype names go into it, never a user's text."""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import NamedTuple

from msops.dtype import Type
from msops.kernels.loader import Kernel
from msops.kernels.target import target
from msops.kernels.user import UserFunction

WHERE = "where({0}, {1}, {2})"
MAJORITY = 3  # so many inputs that lie alike, as those of a stencil do, matter more to align than the output
_RUN = 8  # spans of a row that are combined in their own dtype, before they join the total


class Recipe(NamedTuple):
    """All that a fused kernel depends on. Values are numbered from 0: the inputs first, then the formulas."""

    inputs: tuple[tuple[Type, bool], ...]  # the dtype, and whether it is a Python scalar
    formulas: tuple[tuple[str, tuple[int, ...]], ...]  # a format string and its operands
    outputs: tuple[tuple[int, Type], ...]  # the values to store
    totals: tuple[tuple[int, Type, str, Type], ...]  # the values to reduce: the total's dtype, the reducer, their own
    across: bool  # whether it reduces each column, rather than each row
    lanes: int
    edge_lanes: int  # for what is left of a row
    is_busy: bool  # whether it computes so much that prefetching costs nothing
    prefetched: tuple[int, ...]  # the inputs and outputs of a reduction that it fetches shortly before their use
    upcoming: tuple[Type, ...]  # tiles that it only prefetches, for the stages around it
    functions: tuple[UserFunction, ...]


def cast(formula: str, source: Type, dtype: Type) -> str:
    return formula if source is dtype else f"cast({formula}, dtype.{dtype.name})"


def lanes_for(itemsize: int) -> int:
    """Several registers at a time hide the latency of a long chain, and spread the loop's cost over a short one."""
    return min(4 * target().register_bytes // itemsize, 128)


_MAP = """\
@staged
def step(row, column, count, stream, early, {tiles}) -> None:
    span = Span(row, column, {width} if count is None else {edge}, count)
    span.look_ahead(early, {is_busy}, [{outputs}], [{inputs}])
    {body}


def kernel(rows, columns, {parameters}, stream, early):{scalars}
    row, guide = 0, {guide}
    most = 1 if columns >= {short} else rows if columns <= {edge} else 8  # short rows are all edge, and go in batches
    while row < rows:
        batch = basics.lesser(most, rows - row)
        column, edge = 0, leading_edge(guide, row, columns, {width}, most)
        while column < columns:
            stop = column + edge
            while column < stop:
                for each in range(row, row + batch):
                    step(each, column, stop - column, 0, early, {tiles})
                column += {edge}
            column = stop
            while column + {width} <= columns:
                step(row, column, None, stream, early, {tiles})
                column += {width}
            edge = columns - column
        row += batch
"""

_REDUCTION = """\
@staged
def start():
    return {starts},


@staged
def step(row, column, count, columns, early, totals, {tiles}):
    span, stream = Span(row, column, {width} if count is None else {edge}, count), None
    {body}
    return {additions},


"""

_ALONG_ROWS = """\
@staged
def start_row():
    return {row_starts},


@staged
def join(wholes, totals):
    return {joins},


@staged
def finish(row, wholes, {totals}) -> None:
    {finishes}


def kernel(rows, columns, {totals}, {parameters}, early):{scalars}
    rest = columns & ({width} - 1)
    for row in range(rows):
        wholes, totals, column = start_row(), start(), 0
        while column < columns - rest:
            totals = step(row, column, None, columns, early, totals, {tiles})
            column += {width}
            if column & ({run} - 1) == 0:
                wholes, totals = join(wholes, totals), start()
        while column < columns:
            totals = step(row, column, columns - column, columns, early, totals, {tiles})
            column += {edge}
        finish(row, join(wholes, totals), {totals})
"""

_DOWN_COLUMNS = """\
@staged
def finish(column, count, totals, {totals}) -> None:
    {finishes}


def kernel(rows, columns, {totals}, {parameters}, early):{scalars}
    for column in range(0, columns, {width}):
        totals = start()
        if column + {width} <= columns:
            for row in range(rows):
                totals = step(row, column, None, columns, early, totals, {tiles})
        else:
            for row in range(rows):
                totals = step(row, column, columns - column, columns, early, totals, {tiles})
        finish(column, columns - column, totals, {totals})
"""


def _body(recipe: Recipe) -> list[str]:
    count = len(recipe.inputs)
    uses = [operand for _, operands in recipe.formulas for operand in operands]
    lines = [f"v{i} = span.scalar(in{i})" for i, (_, scalar) in enumerate(recipe.inputs) if scalar]
    lines += [f"span.fetch(next{i})" for i in range(len(recipe.upcoming))]
    unread = {i for i, (_, scalar) in enumerate(recipe.inputs) if not scalar}
    for number, (formula, operands) in enumerate(recipe.formulas, count):
        for place, operand in enumerate(operands):
            if operand in unread:
                unread.remove(operand)
                discarded = formula == WHERE and place == 2 and uses.count(operand) == 1 and operands[0] < count
                option = f", unless=v{operands[0]}" if discarded else _ahead(recipe, operand, f"in{operand}")
                lines.append(f"v{operand} = span.load(in{operand}{option})")
        lines.append(f"v{number} = " + formula.format(*[f"v{operand}" for operand in operands]))
    for i, (output, _) in enumerate(recipe.outputs):
        lines.append(f"span.store(out{i}, v{output}, stream{_ahead(recipe, output, f'out{i}')})")
    return lines


def _ahead(recipe: Recipe, value: int, tile: str) -> str:
    """The CPU cannot foresee a walk down the rows, so that fetches the next span. Along them it is merely late."""
    if value not in recipe.prefetched:
        return ""
    return f", ahead={recipe.lanes}" if recipe.across else f", ahead=lead({tile}, columns) * early"


def _guide(recipe: Recipe) -> str:
    """The tile that spans are aligned with."""
    size = recipe.outputs[0][1].itemsize if recipe.outputs else 0
    alike = [f"in{i}" for i, (dtype, scalar) in enumerate(recipe.inputs) if dtype.itemsize == size and not scalar]
    return f"most_aligned(out0, stream, ({', '.join(alike[:8])}))" if len(alike) >= MAJORITY else "out0"


def _reduction_parts(recipe: Recipe, width: int) -> dict[str, str]:
    parts: dict[str, list[str]] = defaultdict(list)
    for i, (value, total, name, working) in enumerate(recipe.totals):
        reducer, lanes = f"reducers.{name}", width if recipe.across else recipe.edge_lanes
        parts["totals"].append(f"total{i}")
        parts["starts"].append(f"{reducer}.start(dtype.{working.name}, {lanes})")
        if recipe.across:
            parts["additions"].append(f"{reducer}.combine(totals[{i}], v{value})")
            parts["finishes"].append(f"store(total{i}.data + column, {cast(f'totals[{i}]', working, total)}, count)")
        else:
            parts["row_starts"].append(f"{reducer}.start(dtype.{total.name}, {lanes})")
            parts["additions"].append(f"{reducer}.add_along(totals[{i}], v{value}, span.valid)")
            parts["joins"].append(f"{reducer}.add_along(wholes[{i}], totals[{i}])")
            parts["finishes"].append(f"total{i}.row(row)[0] = {reducer}.fold(wholes[{i}], 1)[0]")
    joined = {name: ("\n    " if name == "finishes" else ", ").join(texts) for name, texts in parts.items()}
    return joined | {"run": str(_RUN * width)}


@functools.lru_cache(maxsize=4096)
def generate(recipe: Recipe) -> Kernel:
    """The kernel's tiles are the totals, outputs, inputs and upcoming ones. Steps are 1, or 0 for an input."""
    names = [f"out{i}" for i in range(len(recipe.outputs))] + [f"in{i}" for i in range(len(recipe.inputs))]
    names += [f"next{i}" for i in range(len(recipe.upcoming))]
    width = recipe.lanes
    template = _REDUCTION + (_DOWN_COLUMNS if recipe.across else _ALONG_ROWS) if recipe.totals else _MAP
    parts = _reduction_parts(recipe, width)
    parts["outputs"] = ", ".join(names[: len(recipe.outputs)])
    parts["inputs"] = ", ".join([f"in{i}" for i, (_, scalar) in enumerate(recipe.inputs) if not scalar])
    parts["is_busy"] = str(recipe.is_busy)
    scalars = {f"in{i}": f"scalar{i}" for i, (_, scalar) in enumerate(recipe.inputs) if scalar}
    parts["parameters"] = ", ".join([scalars.get(name, name) for name in names])
    parts["scalars"] = "".join([f"\n    {name} = only_element({tile})" for name, tile in scalars.items()])
    parts["edge"] = str(width if recipe.across else recipe.edge_lanes)
    parts["guide"] = _guide(recipe)
    parts["short"] = f"{width + 1} - stream" if target().avx512 else str(width)  # there, a mask costs nothing
    text = template.format(tiles=", ".join(names), body="\n    ".join(_body(recipe)), width=width, **parts)
    dtypes = [total[1] for total in recipe.totals] + [dtype for _, dtype in recipe.outputs]
    dtypes += [dtype for dtype, _ in recipe.inputs] + [*recipe.upcoming]
    return Kernel("elementwise", "kernel", tuple(dtypes), text, recipe.functions)
