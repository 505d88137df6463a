"""Sorting int32 or int64 words: vector partitions, down to runs that a network sorts in registers."""

from __future__ import annotations

import functools

from msops.dtype import int64, integer_range
from msops.kernels.jit import emit
from msops.kernels.jit.basics import advance, copy_elements, on_stack
from msops.kernels.jit.keys import key_limits, key_width
from msops.kernels.jit.lanes import Lanes, count_true, count_up, greater, intrinsic, lesser, where
from msops.kernels.jit.memory import Pointer, first_lanes, load, store
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.shuffles import shuffle, store_apart, transpose
from msops.kernels.jit.staging import staged

_REGISTERS = 16  # of the largest network
_SAMPLED_LEVELS = 48
_MOST_LEVELS = _SAMPLED_LEVELS + 66  # after those, each halves the range of the words


def _exchange(registers: list[Lanes], partner: int) -> list[Lanes]:
    """Put each element in order with the one whose number differs by the bits of `partner`.

    The low bits of an element's number give its register, since most steps are between near neighbours.
    """
    count, width = len(registers), registers[0].width
    across, within = partner % count, partner // count
    swapped = [lane ^ within for lane in range(width)]
    ordered = list(registers)
    for number, x in enumerate(registers):
        other = number ^ across
        if other < number:
            continue
        y = shuffle(registers[other], registers[other], swapped) if within else registers[other]
        low, high = intrinsic("smin", x, y), intrinsic("smax", x, y)
        if within:
            picks = [lane if lane < lane ^ within else width + lane for lane in range(width)]
            low, high = shuffle(low, high, picks), shuffle(high, low, [picks[lane] for lane in swapped])
        ordered[other], ordered[number] = high, low
    return ordered


def _network(to: Pointer, source: Pointer, n: Lanes, count: int) -> None:
    """A bitonic sort of more words than fit half of `count` registers."""
    width, greatest = key_width(source), integer_range(source.dtype)[1]
    sizes = [None if 2 * number + 2 <= count else greater(n - number * width, 0) for number in range(count)]
    starts = [number * width if size is None else lesser(n, number * width) for number, size in enumerate(sizes)]
    registers = [load(source + start, width) for start in starts]
    registers = [
        x if size is None else where(first_lanes(size, width), x, greatest)
        for x, size in zip(registers, sizes, strict=True)
    ]
    for level in range(1, (count * width).bit_length()):
        partners = [(1 << level) - 1, *[1 << bit for bit in reversed(range(level - 1))]]
        registers = functools.reduce(_exchange, partners, registers)
    for number, x in enumerate(transpose(registers)):
        store(to + number * width, x, sizes[number])


@staged
def _sort_few(to: Pointer, source: Pointer, n: Lanes, count: int) -> None:
    if count == 1:
        return _network(to, source, n, count)
    with emit.builder().if_else((n > count // 2 * key_width(source)).value) as (many, fewer):
        with many:
            _network(to, source, n, count)
        with fewer:
            _sort_few(to, source, n, count // 2)


def _median(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return greater(lesser(a, b), lesser(greater(a, b), c))


@staged
def _sampled_pivot(words: Pointer, n: Lanes) -> Lanes:
    """The median of three medians of three, from uneven places so that periodic data does not mislead it."""
    places = [(i + (i * i * 0.618) % 1 / 2) / 9 for i in range(9)]
    samples = [words[(n * int(place * 4096)) >> 12] for place in places]
    return _median(*[_median(*samples[first::3]) for first in range(3)]).to(int64)


@staged
def _certain_pivot(words: Pointer, n: Lanes, halves: Lanes) -> tuple[Lanes, Lanes]:
    """One that parts the words unless they are all equal, and whether they are. It `halves` the range, or trims it."""
    low, high = [limit.to(int64) for limit in key_limits(words, n)]
    return where(halves, (low >> 1) + (high >> 1) + (low & high & 1), high - 1), low.equals(high)


@staged
def _partition(to: Pointer, source: Pointer, n: Lanes, pivot: Lanes) -> Lanes:
    """Returns how many words are at most the pivot. Those come first."""
    width = key_width(source)

    def step(i: Lanes, front: Lanes, back: Lanes, valid: Lanes | None = None) -> list[Lanes]:
        words = load(source + i, width)
        low = words <= pivot
        first = low if valid is None else low | ~valid  # the next stores overwrite the lanes that are not valid
        store_apart(to + front, to + back, words, first)
        return [front + count_true(low if valid is None else low & valid), back - width + count_true(first)]

    whole = n & -width
    return count_up(0, whole, width, step, *step(whole, n - n, n, first_lanes(n - whole, width)))[0]


@subroutine
def sort_words(words: Pointer, spare: Pointer, n: int) -> None:
    """It reads one register past the end of both buffers, and writes nothing there."""
    few = _REGISTERS * key_width(words)
    stops, levels = on_stack(int64, _MOST_LEVELS), on_stack(int64, _MOST_LEVELS)  # of the runs that wait their turn
    no = n < 0  # a variable that is set to a constant could not change
    start, waiting, is_stuck = n - n, n - n + 1, no
    stops[0], levels[0] = n, 0
    while waiting > 0:
        level, n = levels[waiting - 1], stops[waiting - 1] - start
        source, other = (spare, words) if level & 1 else (words, spare)
        source = advance(source, start)
        if n <= few:
            _sort_few(advance(words, start), source, n, _REGISTERS)
            start, waiting = start + n, waiting - 1
        else:
            pivot, all_equal = _sampled_pivot(source, n), no
            if is_stuck or level >= _SAMPLED_LEVELS:
                pivot, all_equal = _certain_pivot(source, n, level >= _SAMPLED_LEVELS)
            if all_equal:
                copy_elements(advance(words, start), source, n if level & 1 else 0)
                start, waiting, is_stuck = start + n, waiting - 1, no
            else:
                below = _partition(advance(other, start), source, n, pivot)
                stops[waiting], is_stuck = start + below, below == n  # if the greatest word repeats
                levels[waiting - 1] = levels[waiting] = level + 1
                waiting += not is_stuck
