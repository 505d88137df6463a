"""Copies whose pattern repeats every few registers, from a table. They need AVX-512's masks and permutations."""

from __future__ import annotations

from msops.kernels.jit import emit
from msops.kernels.jit.basics import advance, lesser, quotient
from msops.kernels.jit.lanes import Lanes, count_up
from msops.kernels.jit.memory import Part, Pointer, Tile, load, prefetch, store
from msops.kernels.jit.shuffles import mask_of, permute_pair
from msops.kernels.jit.staging import staged
from msops.kernels.target import register_width

_OFFSETS, _MASKS, _PICKS, _ENTRY_WORDS = 0, 3, 6, 14


@staged
def _apply_entry(entry: Pointer, tiles: tuple[Tile, ...], column: Lanes, times: Lanes, group: Lanes) -> None:
    """To several groups in turn, since reading it takes longer than using it. The next as many are fetched."""
    dtype = tiles[0].data.dtype
    width, picks = register_width(dtype), load(entry + _PICKS, _ENTRY_WORDS - _PICKS).view(dtype)
    starts = [tile.data + column * tile.step + entry[_OFFSETS + i] for i, tile in enumerate(tiles)]
    steps = [group * tile.step for tile in tiles]
    masks = [Part(times, mask_of(entry[_MASKS + i], width)) for i in range(len(tiles))]

    def fill(number: Lanes, sources: int) -> None:
        to, *windows = [start + number * step for start, step in zip(starts[: 1 + sources], steps, strict=False)]
        for pointer, step in zip([to, *windows], steps, strict=False):
            prefetch(pointer + times * step)
        read = [load(window, width, mask) for window, mask in zip(windows, masks[1:], strict=False)]
        store(to, permute_pair(read[0], read[-1], picks), masks[0])

    with emit.builder().if_else(entry[_MASKS + 2].equals(0).value) as (one, both):
        with one:
            count_up(0, times, 1, lambda number: fill(number, 1))
        with both:
            count_up(0, times, 1, lambda number: fill(number, 2))


def weave(
    rows: int, columns: int, to: Tile, first: Tile, second: Tile, table: Tile, batch: int, single_words: int,
    group: int, group_start: int, group_words: int,
) -> None:  # fmt: skip
    """Each column stands for a small box of elements. The table has entries for one box, and for a `group` of them.

    An entry fills a register of `to` from one of each source. It has the three offsets, the three masks, and the picks.
    """
    column = columns - columns
    while column < columns:
        is_whole = column + group <= columns
        boxes, at = group if is_whole else 1, group_start if is_whole else 0
        stop, times = at + (group_words if is_whole else single_words), lesser(batch, quotient(columns - column, boxes))
        while at < stop:
            _apply_entry(advance(table.data, at), (to, first, second), column, times, boxes)
            at += _ENTRY_WORDS
        column += times * boxes
