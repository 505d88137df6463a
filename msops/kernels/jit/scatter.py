"""Writing along an axis by index. `size` and `stride` describe that axis of `x`, whose tile starts at its index 0.

An index below `least` or from `size` on is refused. A negative one has `wrap` added, and is skipped if it stays so.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from msops.dtype import float16, float32, int64
from msops.kernels.catalog import GATHER_WIDTH
from msops.kernels.jit import emit, memory
from msops.kernels.jit.basics import (
    address_of,
    advance,
    from_start,
    lesser,
    on_stack,
    outside,
    prefetch,
    row_of,
    tile_width,
)
from msops.kernels.jit.casts import cast
from msops.kernels.jit.gather import all_inside, is_refused, look_ahead, look_along
from msops.kernels.jit.lanes import Lanes, choose, count_up, splat, where
from msops.kernels.jit.memory import Pointer, Tile, load, store
from msops.kernels.jit.shuffles import load_stepped
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width

Combine = Callable[[Lanes, Lanes], Lanes]

_BLOCK = GATHER_WIDTH  # elements whose indices are checked at once
_BATCH = 1024  # rows


@staged
def _next_block(row: Pointer, i: Lanes, step: Lanes, ahead: Lanes) -> Pointer:
    """The elements from `i` on side by side, on the stack if need be. Loads at any other step run out of registers."""
    start, buffer = row + i * step, memory.on_stack(row.dtype, _BLOCK)

    def gathered() -> Lanes:
        look_ahead(start, ahead + _BLOCK)
        store(buffer, load_stepped(start, step, _BLOCK))
        return buffer.address()

    look_ahead(start, ahead)
    return memory.pointer_at(choose(step.equals(1), start.address, gathered), row.dtype)


def _kernels(combine: Combine) -> tuple[Callable[..., int], Callable[..., int]]:
    def combined(old: Lanes, new: Lanes) -> Lanes:
        if old.dtype is float16:
            return cast(combine(cast(old, float32), cast(new, float32)), float16)
        return combine(old, new)

    @staged
    def update_one(to: Pointer, source: Pointer) -> None:
        to[0] = combined(to[0], source[0])

    @staged
    def update_many(to: Pointer, source: Pointer, step: Lanes) -> None:
        width = register_width(to.dtype)
        store(to, combined(load(to, width), load_stepped(source, step, width)))

    @staged
    def update_some(to: Pointer, to_step: Lanes, source: Pointer, step: Lanes, count: Lanes) -> None:
        """Less than a register goes in powers of two. After a masked store, a load of the same row would stall."""

        def update_part(width: int) -> None:
            done = count & -2 * width
            new = choose(step.equals(0), lambda: splat(source[0], width), lambda: load(source + done, width))
            store(to + done, combined(load(to + done, width), new))

        with emit.builder().if_else((to_step.differs(1) | (step < 0) | (step > 1)).value) as (stepped, plain):
            with stepped:
                count_up(0, count, 1, lambda i: update_one(to + i * to_step, source + i * step))
            with plain:
                for bit in range(register_width(to.dtype).bit_length() - 1):
                    with emit.builder().if_then((count & 1 << bit).differs(0).value):
                        update_part(1 << bit)

    @staged
    def update_block(to: Pointer, picks: Pointer, source: Pointer, step: Any, stride: Any) -> None:
        for i in range(_BLOCK):
            update_one(to + (picks[i].to(int64) * stride + i * step), source + i)

    def of_elements(
        rows: int, columns: int, x: Tile, index: Tile, updates: Tile, size: int, stride: int, least: int, wrap: int,
        index_ahead: int, updates_ahead: int,
    ) -> int:  # fmt: skip
        in_blocks = -1 <= index.step <= 2 and -1 <= updates.step <= 2
        for row in range(rows):
            to, picks, source, i = row_of(x, row), row_of(index, row), row_of(updates, row), 0
            while i < columns:
                stop = lesser(i + _BLOCK, columns) if in_blocks else columns
                if in_blocks and i + _BLOCK == stop:
                    some = _next_block(picks, i, index.step, index_ahead)
                    new = _next_block(source, i, updates.step, updates_ahead)
                    if all_inside(some, size):
                        if x.step == 0 and stride == 1:
                            update_block(to, some, new, 0, 1)
                        else:
                            update_block(advance(to, i * x.step), some, new, x.step, stride)
                        i = stop
                while i < stop:
                    pick = picks[i * index.step]
                    position = from_start(pick, wrap)
                    if not outside(position, size):
                        update_one(advance(to, i * x.step + position * stride), advance(source, i * updates.step))
                    elif is_refused(pick, least, size):
                        return address_of(picks, i * index.step)
                    i += 1
        return 0

    def of_rows(
        rows: int, columns: int, x: Tile, index: Tile, updates: Tile, share: Tile, size: int, stride: int, least: int,
        wrap: int, ahead: int, shift: int, last_share: int,
    ) -> int:  # fmt: skip
        """For one index in each row.

        The positions are dealt out to the shares in runs of `1 << shift`. The address of `share` is this call's. It
        lists its own rows first, which takes no branch, and tells it what to fetch `ahead` of them.
        """
        width, targets, sources = tile_width(x), on_stack(int64, _BATCH), on_stack(int64, _BATCH)
        in_registers = columns if x.step == 1 and -1 <= updates.step <= 2 else 0
        for first in range(0, rows, _BATCH):
            count = 0
            for row in range(first, lesser(first + _BATCH, rows)):
                pick = row_of(index, row)[0]
                position = from_start(pick, wrap)
                if not outside(position, size):
                    targets[count], sources[count] = row * x.row_step + position * stride, row * updates.row_step
                    count += (position >> shift) & last_share == address_of(share.data)
                elif is_refused(pick, least, size):
                    return address_of(row_of(index, row))
            for number in range(count):
                to, source, i = advance(x.data, targets[number]), advance(updates.data, sources[number]), 0
                later = lesser(number + ahead, count - 1)
                next_to, next_source = advance(x.data, targets[later]), advance(updates.data, sources[later])
                while i + width <= in_registers:
                    prefetch(advance(next_to, i))
                    look_along(next_source, i, updates.step)
                    update_many(advance(to, i), advance(source, i * updates.step), updates.step)
                    i += width
                prefetch(next_to)
                prefetch(advance(next_to, (columns - 1) * x.step))
                if i < columns:
                    update_some(advance(to, i), x.step, advance(source, i * updates.step), updates.step, columns - i)
        return 0

    return of_elements, of_rows


def _divide(old: Lanes, new: Lanes) -> Lanes:
    """Integer division traps on 0, which another thread may have stored since the check, and on the least over -1."""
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


def check_divisors(rows: int, columns: int, x: Tile) -> int:
    for row in range(rows):
        for i in range(columns):
            if row_of(x, row)[i * x.step] == 0:
                return address_of(row_of(x, row), i * x.step)
    return 0
