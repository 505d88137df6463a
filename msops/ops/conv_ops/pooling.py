"""What pooling operators share. Their attributes start with their windows, which slide or divide the image evenly."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

from msops.compiler.tasks.sliding import geometry
from msops.compiler.tasks.sliding.windows import Grid, pooled_type
from msops.errors import complaint
from msops.graph.types import Shape, TensorType
from msops.ops import checks
from msops.ops.arguments import shape_of
from msops.ops.conv_ops.window import NO_PADS, Sizes, Window, check_image, numbers, one_of, pair, remembered
from msops.ops.primitive import Primitive
from msops.ops.shape_ops import expand_dims, squeeze

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

OutputSize = int | tuple[int | None, int | None]


class Even(NamedTuple):
    """So many windows down and across, or with -1 one for each pixel."""

    rows: int
    columns: int

    def counts(self, op: str, sizes: Shape) -> Shape:
        return tuple([size if count < 0 else count for count, size in zip(self, sizes, strict=True)])


Layout = Window | Even


def pixels_of_windows(layout: Layout, sizes: Shape) -> Grid:
    if isinstance(layout, Even):
        return [*map(geometry.even_windows, sizes, layout.counts("", sizes))]
    return [*map(geometry.taps_of_windows, layout.slides(sizes))]


def windows_of_pixels(layout: Layout, sizes: Shape) -> Grid:
    if isinstance(layout, Even):
        return [*map(geometry.even_windows, layout.counts("", sizes), sizes)]
    return [*map(geometry.windows_of_pixels, layout.slides(sizes))]


def covers_all(grid: Grid, sizes: Shape) -> bool:
    return [axis.count.tolist() for axis in grid if len(axis.count) == 1] == [[size] for size in sizes]


def infer_pooled(op: str, layout: Layout, x: TensorType, kinds: str) -> TensorType:
    check_image(op, "x", x, kinds)
    if 0 in x.shape[2:]:
        raise ValueError(complaint(op, "x", "at least one pixel high and wide", f"the shape {x.shape}"))
    return pooled_type(x.dtype, (*x.shape[:2], *layout.counts(op, x.shape[2:])))


@remembered
def _settings(
    op: str, kernel_size: Sizes, strides: Sizes, pad_mode: str, data_format: str
) -> tuple[Shape, Shape, str, str, Window]:
    taps, stride = pair(op, "kernel_size", kernel_size), pair(op, "strides", strides)
    pad_mode = one_of(op, "pad_mode", pad_mode, "VALID", "SAME")
    window = Window(taps, stride, pads=None if pad_mode == "SAME" else NO_PADS)
    return (1, 1, *taps), (1, 1, *stride), pad_mode, one_of(op, "data_format", data_format, "NCHW", "NHWC"), window


class Pool(Primitive):
    def __init__(
        self, kernel_size: Sizes = 1, strides: Sizes = 1, pad_mode: str = "valid", data_format: str = "NCHW"
    ) -> None:
        settings = _settings(self.name, kernel_size, strides, pad_mode, data_format)
        self.kernel_size, self.strides, self.pad_mode, self.data_format, self._window = settings
        self.format = self.data_format


def padded_window(op: str, taps: Shape, stride: Shape, pads: Shape, dilation: Shape, ceil_mode: Any) -> Window:
    if pads[0] + pads[1] > taps[0] or pads[2] + pads[3] > taps[1]:
        raise ValueError(complaint(op, "padding", f"at most half of the kernel_size {taps}", pads))
    return Window(taps, stride, dilation, pads, checks.flag(op, "ceil_mode", ceil_mode))


@remembered
def even(op: str, output_size: Any) -> Even:
    sizes = output_size if isinstance(output_size, tuple | list) else (output_size, output_size)
    if output_size is None or len(sizes) != 2:
        error = TypeError if output_size is None else ValueError
        raise error(complaint(op, "output_size", "an integer or a pair", output_size))
    is_kept = [size is None or (size == -1 and sizes is output_size) for size in sizes]
    return Even(
        *[-1 if kept else numbers(op, "output_size", size, 1, 0)[0] for size, kept in zip(sizes, is_kept, strict=True)]
    )


def with_batch(op: str, function: Any, x: Tensor, rank: int = 4) -> Any:
    """Apply a function of images to a tensor of this rank or, without its batch axis, of one less.

    One of rank 3 has a single row.
    """
    shape = shape_of(op, "x", x, rank - 1, rank)
    if len(shape) == 4:
        return function(x)
    missing = (0,) * (len(shape) < rank) + (2,) * (rank == 3)
    result = function(functools.reduce(expand_dims, missing, x))
    return tuple([squeeze(y, missing) for y in result]) if isinstance(result, tuple) else squeeze(result, missing)
