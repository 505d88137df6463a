"""Functions as 32 short polynomials. AVX-512 picks each lane's coefficient from two registers in one instruction."""

from __future__ import annotations

from collections.abc import Sequence

from msops.dtype import float32
from msops.kernels.constants import PIECE_COUNT, PIECE_WIDTH
from msops.kernels.jit import emit
from msops.kernels.jit.lanes import Lanes, constant, fma, lesser, splat
from msops.kernels.jit.maths.floats import rounder
from msops.kernels.jit.shuffles import shuffle
from msops.kernels.target import target

_LANES = 16
#: For each power, highest first, the coefficients of all pieces
Pieces = Sequence[Sequence[float]]


def has_pieces(x: Lanes) -> bool:
    return target().avx512 and x.dtype is float32


def size_in_pieces(x: Lanes) -> Lanes:
    """|x|, but no more than the middle of the last piece, which is 0."""
    return lesser((PIECE_COUNT - 1) * PIECE_WIDTH, abs(x))


def piecewise(size: Lanes, pieces: Pieces) -> Lanes:
    """The polynomial of the nearest piece, in the distance from its middle. Any width gives the same bits."""
    if not size.width:
        return piecewise(splat(size, _LANES), pieces)[0]
    if size.width != _LANES:
        half = max(_LANES, 1 << (size.width - 1).bit_length() - 1)
        parts = [
            piecewise(shuffle(size, size, [lane % size.width for lane in range(start, start + half)]), pieces)
            for start in range(0, size.width, half)
        ]
        return shuffle(parts[0], parts[-1], range(size.width))
    magic = rounder(size) * PIECE_WIDTH
    shifted = size + magic
    distance, index = size - (shifted - magic), shifted.bits()
    total, *others = [_looked_up(row, index) for row in pieces]
    for coefficient in others:
        total = fma(total, distance, coefficient)
    return total


def _looked_up(row: Sequence[float], index: Lanes) -> Lanes:
    low, high = constant(row[:_LANES], float32), constant(row[_LANES:], float32)
    return low.holding(
        emit.call("llvm.x86.avx512.vpermi2var.ps.512", low.value.type, low.value, index.value, high.value)
    )
