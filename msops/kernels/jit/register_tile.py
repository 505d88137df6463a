"""The register tile: a block of sums that stays in registers while products are added to it.

Each step multiplies one scalar for each row by the same few vectors, so it loads rows + vectors values for
rows * vectors multiply-adds. `kernels/products.py` gives the shapes that fill the CPU's registers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msops.dtype import Type
from msops.kernels.jit import emit
from msops.kernels.jit.lanes import Lanes, constant, count_up, fma
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.target import register_width

#: For each row, its vectors
Sums = list[list[Lanes]]


def zeros(rows: int, vectors: int, dtype: Type) -> Sums:
    return [[constant(0, dtype, register_width(dtype))] * vectors for _ in range(rows)]


def multiply_add(a: Lanes, b: Lanes, total: Lanes) -> Lanes:
    return fma(a, b, total) if total.dtype.kind == "f" else a * b + total


def add_products(sums: Sums, factor: Callable[[int], Lanes], vectors: Sequence[Lanes]) -> Sums:
    """One step: add `factor(row) * vectors` to each row. A factor is loaded late, so that it needs one register."""
    added = []
    for row, totals in enumerate(sums):
        x = factor(row)
        added.append([multiply_add(x, vector, total) for vector, total in zip(vectors, totals, strict=True)])
    return added


def repeat(sums: Sums, stop: Any, body: Callable[[Lanes, Sums], Sums], step: int = 1, start: Any = 0) -> Sums:
    """For each `i` of `range(start, stop, step)`, replace the sums by `body(i, sums)`. Such loops can nest."""
    width = len(sums[0])

    def in_rows(flat: Sequence[Lanes]) -> Sums:
        return [list(flat[at : at + width]) for at in range(0, len(flat), width)]

    def flat(rows: Sums) -> list[Lanes]:
        return [total for row in rows for total in row]

    return in_rows(count_up(start, stop, step, lambda i, *state: flat(body(i, in_rows(state))), *flat(sums)))


def store_sums(out: Tile, sums: Sums, last_lanes: Lanes, adds: Lanes) -> None:
    """Write the rows, of whose last vectors only so many lanes exist. If `adds`, add to what is there."""
    width, last = sums[0][0].width, len(sums[0]) - 1
    places = [
        (start + number * width, last_lanes if number == last else None, total)
        for row, totals in enumerate(sums)
        for start in [out.row(row)]
        for number, total in enumerate(totals)
    ]
    store_all(places, adds)


def store_all(places: Sequence[tuple[Pointer, Lanes | None, Lanes]], adds: Lanes) -> None:
    """Each place has an address, a count of lanes or None for all, and a vector to write or to add there."""
    with emit.builder().if_else(adds.value) as (later, first):
        with later:
            for to, count, total in places:
                store(to, total + load(to, total.width, count), count)
        with first:
            for to, count, total in places:
                store(to, total, count)
