"""Bands: boxes of an image in a thread's scratch memory, with their padding as zeros."""

from __future__ import annotations

from typing import NamedTuple

from msops.compiler.tasks.sliding.base import Block, channels_last, has_channels_last, pieces
from msops.compiler.terms import Term
from msops.dtype import Type
from msops.graph.types import TensorType
from msops.kernels.target import register_width


def in_runs(x: Term, dtype: Type) -> Term:
    """The image or a copy, with either the channels or the pixels of a row side by side."""
    return x if x.type.dtype is dtype and x.type.strides[3] == 1 else channels_last(x, dtype)


class Band(NamedTuple):
    steps: Block
    size: int
    box: list[int]  # see `kernels/sliding.py`


def band(box: Block, source: TensorType, given: Block, pixel: int = 0) -> Band:
    """It has the order of the source, so filling it transposes nothing.

    `given` has the source's steps, and `pixel` is the room for a pixel's channels.
    """
    dtype, is_planar = source.dtype, not has_channels_last(source)
    if is_planar:
        plane = _off_the_sets(box.rows * box.columns, dtype)
        steps = Block(plane * box.channels, box.columns, 1, plane)
    else:
        pixel = pixel or _off_the_sets(box.channels, dtype)
        steps = Block(box.rows * box.columns * pixel, box.columns * pixel, pixel, 1)
    return Band(steps, box.images * steps.images + register_width(dtype), box_of(box, source, given, steps))


def box_of(box: Block, source: TensorType, given: Block, steps: Block) -> list[int]:
    return [box.rows, box.columns, *source.shape[2:], not has_channels_last(source), *given, *steps]


def odd_lines(count: int, dtype: Type) -> int:
    """Room for so many elements. A step of an even number of cache lines would use only some of the cache's sets."""
    line = 64 // dtype.itemsize
    return (pieces(count, line) | 1) * line


def _off_the_sets(count: int, dtype: Type) -> int:
    return count if count * dtype.itemsize % 256 else odd_lines(count, dtype)
