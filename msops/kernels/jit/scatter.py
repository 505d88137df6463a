"""Writing along an axis by index. `size` and `stride` describe that axis of `x`, whose tile starts at its index 0.

An index below `least` or from `size` on is refused. A negative one has `wrap` added, and is skipped if it stays so.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from msops.dtype import float16, float32
from msops.kernels.jit.basics import address_of, advance, from_start, lesser, outside, prefetch, row_of, tile_width
from msops.kernels.jit.casts import cast
from msops.kernels.jit.gather import is_refused
from msops.kernels.jit.lanes import Lanes, choose, register_width, splat, where
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.staging import staged

Combine = Callable[[Lanes, Lanes], Lanes]


def _kernels(combine: Combine) -> tuple[Callable[..., int], Callable[..., int]]:
    def combined(old: Lanes, new: Lanes) -> Lanes:
        if old.dtype is float16:
            return cast(combine(cast(old, float32), cast(new, float32)), float16)
        return combine(old, new)

    @staged
    def update_one(to: Pointer, source: Pointer) -> None:
        to[0] = combined(to[0], source[0])

    @staged
    def update_many(to: Pointer, source: Pointer, step: Lanes, count: Any = None) -> None:
        width = register_width(to.dtype)
        new = choose(step.equals(0), lambda: splat(source[0], width), lambda: load(source, width, count))
        store(to, combined(load(to, width, count), new), count)

    def of_elements(
        rows: int, columns: int, x: Tile, index: Tile, updates: Tile, size: int, stride: int, least: int, wrap: int,
        ahead: int,
    ) -> int:  # fmt: skip
        """Unless `ahead` is 0, the rows are short and far apart, and are fetched so many rows early."""
        for row in range(rows):
            to, picks, source = row_of(x, row), row_of(index, row), row_of(updates, row)
            for i in range(0, columns if ahead != 0 else 0, 8):
                prefetch(advance(row_of(index, row + ahead), i * index.step))
                prefetch(advance(row_of(updates, row + ahead), i * updates.step))
            for i in range(columns):
                pick = picks[i * index.step]
                position = from_start(pick, wrap)
                if not outside(position, size):
                    update_one(advance(to, i * x.step + position * stride), advance(source, i * updates.step))
                elif is_refused(pick, least, size):
                    return address_of(picks, i * index.step)
        return 0

    def of_rows(
        rows: int, columns: int, x: Tile, index: Tile, updates: Tile, share: Tile, size: int, stride: int, least: int,
        wrap: int, ahead: int, shift: int, last_share: int,
    ) -> int:  # fmt: skip
        """For one index in each row, contiguous rows of `x`, and contiguous or constant rows of `updates`.

        The positions are dealt out to the shares in runs of `1 << shift`. The address of `share` is this call's.
        """
        width, own = tile_width(x), address_of(share.data)
        for row in range(rows):
            pick = row_of(index, row)[0]
            position = from_start(pick, wrap)
            if outside(position, size):
                if is_refused(pick, least, size):
                    return address_of(row_of(index, row))
                continue
            later = from_start(row_of(index, lesser(row + ahead, rows - 1))[0], wrap)
            if (later >> shift) & last_share == own:
                for line in range(0, lesser(columns, 16 * width), width):
                    prefetch(advance(row_of(x, row + ahead), later * stride + line))
                    prefetch(advance(row_of(updates, row + ahead), line * updates.step))
            if (position >> shift) & last_share == own:
                to, source, i = advance(row_of(x, row), position * stride), row_of(updates, row), 0
                while i + width <= columns:
                    update_many(advance(to, i), advance(source, i * updates.step), updates.step)
                    i += width
                if i < columns:
                    update_many(advance(to, i), advance(source, i * updates.step), updates.step, columns - i)
        return 0

    return of_elements, of_rows


def _divide(old: Lanes, new: Lanes) -> Lanes:
    """Integer division traps on the zeros of unused lanes, and on the least integer over -1."""
    if old.dtype.kind == "f":
        return old / new
    divisor = where(new.equals(0), 1, new)
    if old.dtype.kind == "u":
        return old / divisor
    return where(new.equals(-1), -old, old / where(new.equals(-1), 1, divisor))


def _keeping(compare: Combine) -> Combine:
    """A NaN on either side wins."""
    return lambda old, new: where(compare(old, new) | old.differs(old), old, new)


replace_elements, replace_rows = _kernels(lambda old, new: new)
add_elements, add_rows = _kernels(operator.add)
sub_elements, sub_rows = _kernels(operator.sub)
mul_elements, mul_rows = _kernels(operator.mul)
div_elements, div_rows = _kernels(_divide)
max_elements, max_rows = _kernels(_keeping(operator.gt))
min_elements, min_rows = _kernels(_keeping(operator.lt))


@staged
def _is_zero(pointer: Pointer) -> Lanes:
    x = pointer[0]
    return (cast(x, float32) if x.dtype is float16 else x).equals(0)


def check_divisors(rows: int, columns: int, x: Tile) -> int:
    for row in range(rows):
        for i in range(columns):
            if _is_zero(advance(row_of(x, row), i * x.step)):
                return address_of(row_of(x, row), i * x.step)
    return 0
