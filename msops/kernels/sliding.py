"""The kernels of convolution and pooling, named without importing Numba, and the layouts of their tables."""

from __future__ import annotations

import functools
from typing import NamedTuple

from msops.dtype import Type, int8, int64
from msops.kernels.loader import Kernel, load
from msops.kernels.products import tile_rows, tile_vectors

# A box of an image and the band that it is copied to: sizes, and then steps in elements
HEIGHT, WIDTH, SOURCE_HEIGHT, SOURCE_WIDTH, IS_PLANAR = range(5)
SOURCE_IMAGE, SOURCE_ROW, SOURCE_PIXEL, SOURCE_CHANNEL, BAND_IMAGE, BAND_ROW, BAND_PIXEL, BAND_PLANE = range(5, 13)

# A window, along one axis
SOURCE, SECOND, COUNT, OWN, WINDOW_WORDS = range(5)

# A cursor over the cache lines to fetch
ADDRESS, LEFT, LEFT_IN_RUN, RUN, SKIP, WRITES, CURSOR_WORDS = range(7)
STEPS_PER_FETCH = 32  # of a register tile

# The steps that finish a sum: times a scale, plus a shift, no less than 0, and no more than 6
SCALES, SHIFTS, RECTIFIES, CAPS = 1, 2, 4, 8

SIDE = 4  # of Winograd's squares of results
PACKED_CHANNELS = 16  # so many have their weights transformed at a time
# Where weights are transformed in registers: the most squares, and the channels at a time and between fetches
FEW_SQUARES, FEW_DEPTH, FEW_STEPS_PER_FETCH = 4, 32, 8


def tile_heights(vectors: int) -> tuple[int, ...]:
    """Those of the register tiles of this width. The widest has a lower one too, for the last few rows."""
    rows = tile_rows(vectors)
    return (rows, rows - 2) if vectors == tile_vectors() else (rows,)


class Convolutions(NamedTuple):
    list_pixels: Kernel
    aim: Kernel
    fill_band: Kernel
    pack: Kernel
    multiply: Kernel
    transform_inputs: Kernel
    transform_weights: Kernel
    transform_results: Kernel
    multiply_few: Kernel


@functools.cache
def convolutions(dtype: Type) -> Convolutions:
    """They are loaded together: they share subroutines, and a new shape may choose another algorithm."""
    direct, winograd = "sliding.direct", "sliding.winograd"
    kernels = Convolutions(
        Kernel(direct, "list_pixels", (int64,)),
        Kernel("sliding.fetching", "aim", (int64, int8)),
        Kernel(direct, "fill_band", (dtype, dtype, int64, int8, int8)),
        Kernel("sliding.packing", "pack", (dtype, dtype, int64)),
        Kernel(direct, "multiply", (dtype, dtype, dtype, int64, int64, int64, dtype, dtype)),
        Kernel(winograd, "transform_inputs", (dtype, dtype, int8, int8)),
        Kernel(winograd, "transform_weights", (dtype, dtype, int64, int64)),
        Kernel(winograd, "transform_results", (dtype, dtype, int8, dtype, dtype)),
        Kernel(winograd, "multiply_few", (dtype, dtype, dtype, int64, int64)),
    )
    load(*kernels[:2])  # these serve every dtype
    load(*kernels[2:])
    return kernels


@functools.cache
def correlations(dtype: Type) -> tuple[Kernel, Kernel]:
    """For the gradient of the weights: directly, and by Winograd's algorithm."""
    tables = (*[int64] * 4, int8)
    kernels = (
        Kernel("sliding.direct", "correlate", (*[dtype] * 5, *tables)),
        Kernel("sliding.winograd", "correlate", (*[dtype] * 6, *tables)),
    )
    load(*kernels)
    return kernels


def window_kernel(name: str, *dtypes: Type) -> Kernel:
    """One of `jit/sliding/windows.py`, for results and operands of these dtypes.

    Its `numbers` are the channels; a window's steps down and across in the source, and in the second operand; and for
    prefetching, the distance, the rows of the source for each row of results, and its vectors for each of theirs.
    """
    return Kernel("sliding.windows", name, (*dtypes, dtypes[0], int64, int64, int64))


class Marcher(NamedTuple):
    """All that a kernel of `jit/sliding/marching.py` depends on: the taps, the stride and the channels in a group."""

    down: int
    across: int
    stride: int
    group: int

    def columns(self) -> int:
        """How many columns of results are under way at a time."""
        return -(-self.across // self.stride)

    def height(self) -> int:
        """The rows of a strip, whose sums must leave some registers free."""
        return max(min(tile_vectors(), 5 * tile_vectors() // self.columns()), 1)


_MARCH = """\
def kernel(rows, columns, to, source, weights, final, y, x, scale, shift, numbers):
    march({}, {}, {}, {}, rows, columns, (to, source, weights, final, y, x, scale, shift, numbers))
"""


def marching_kernel(marcher: Marcher, dtype: Type) -> Kernel:
    """The addresses of `y` and `x` are the corner of the tile's first window. `final` is only prefetched.

    `weights` has all channels for each channel of a group and each tap. The `numbers` are the channels; the source's
    height, width and steps along those; whether it is worth prefetching; and the steps that finish a sum.
    """
    tiles = *[dtype] * 4, int8, int8, dtype, dtype, int64
    return Kernel("sliding.marching", "kernel", tiles, _MARCH.format(*marcher))
