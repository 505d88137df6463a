"""Resizing. Each mode is a sparse matrix for each axis, so the gradient is the same operator with their transposes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from msops.compiler.tasks.resampling import Windows, resampled, resampled_type
from msops.compiler.terms import Constant, Lowering, Term, copy
from msops.dtype import float64
from msops.errors import complaint
from msops.graph.types import Array, Shape, TensorType
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import shape_of
from msops.ops.primitive import Primitive
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

_CUBIC_STEPS = 1024  # MindSpore rounds a position between two pixels to so many steps


class Rule(NamedTuple):
    """How one axis is resized."""

    method: str  # "nearest", "linear", "cubic" or "area"
    #: "corners" lines up the first and the last pixels, "centres" the outer edges, and "starts" only the first pixels
    alignment: str
    size: int
    new_size: int
    scale_factor: float | None = None  # if it places the pixels, in place of the ratio of the sizes

    def positions(self, real: type[np.floating[Any]]) -> Array:
        """Where each output lies among the inputs. They round as in MindSpore, since that decides the nearest pixel."""
        ends = self.alignment == "corners" and self.new_size > 1
        step = real(self.size - ends) / real(self.new_size - ends)
        step = real(1 / self.scale_factor) if self.scale_factor and not ends else step
        places = np.arange(self.new_size, dtype=real)
        if self.alignment != "centres":
            return places * step
        return (places + real(0.5)) * step - real(0 if self.method == "nearest" else 0.5)

    def taps(self, precise: bool) -> tuple[Array, Array]:
        """For each output, some inputs and their weights. Inputs past an edge stand for the edge."""
        if self.size == self.new_size and not self.scale_factor:
            return np.arange(self.size)[:, None], np.ones((self.size, 1))
        if self.method == "area":
            outputs = np.arange(self.new_size)[:, None]
            first, end = outputs * self.size // self.new_size, -(-(outputs + 1) * self.size // self.new_size)
            inputs = first + np.arange((end - first).max())
            return inputs, (inputs < end) / (end - first)
        positions = self.positions(np.float64 if precise and self.method == "linear" else np.float32)
        positions = positions.astype(np.float64)[:, None]
        if self.method == "nearest":
            return np.floor(positions + 0.5 * (self.alignment == "corners")), np.ones_like(positions)
        if self.method == "linear":
            positions = positions.clip(0, self.size - 1)
            inputs = np.floor(positions) + np.arange(2)
            return inputs, 1 - abs(positions - inputs)
        inputs = np.floor(positions) + np.arange(-1, 3)
        d = abs(np.rint(positions * _CUBIC_STEPS) / _CUBIC_STEPS - inputs)
        a = -0.5 if self.alignment == "centres" else -0.75
        weights = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (d - 1) * (d - 2) ** 2)  # Keys's kernel
        if self.alignment == "centres":  # here the edge is not repeated
            weights *= (inputs >= 0) & (inputs < self.size)
            weights /= weights.sum(1, keepdims=True)
        return inputs, weights


@functools.lru_cache(maxsize=64)
def _windows(rule: Rule, transposed: bool, precise: bool) -> Windows:
    inputs, weights = rule.taps(precise)
    inputs = inputs.clip(0, rule.size - 1).astype(np.int64)
    outputs = np.broadcast_to(np.arange(rule.new_size)[:, None], inputs.shape)
    if transposed:
        return Windows.of(inputs, outputs, weights, (rule.size, rule.new_size))
    return Windows.of(outputs, inputs, weights, (rule.new_size, rule.size))


class Resizing(NamedTuple):
    """The attributes of `Resize`."""

    name: str
    method: str
    alignment: str
    sizes: Shape  # the new height and width
    scale_factors: tuple[float | None, ...] = (None, None)
    #: For the gradient, the height and the width that it goes back to from `sizes`
    back_to: Shape = ()


class Resize(Primitive):
    """Resizes the last two axes of an (N, C, H, W) tensor."""

    @staticmethod
    def infer(how: Resizing, x: TensorType) -> TensorType:
        checks.tensor(how.name, "x", x)
        if x.dtype.kind not in ("iuf" if how.method == "nearest" else "f"):
            raise TypeError(complaint(how.name, "x", "of a floating type, or for 'nearest' an integer one", x.dtype))
        if len(x.shape) != 4 or 0 in x.shape[2:]:
            raise ValueError(complaint(how.name, "x", "of the shape (N, C, H, W), with some pixels", x.shape))
        if len(how.sizes) != 2 or min(how.sizes) < 1:
            raise ValueError(complaint(how.name, "size", "two positive integers", how.sizes))
        return resampled_type(x, how.back_to or how.sizes)

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        if not x.type.size:
            return copy(at.type, Constant(0))
        how, precise = at.attrs, x.type.dtype is float64
        axes = zip(how.back_to or x.type.shape[2:], how.sizes, how.scale_factors, strict=True)
        down, across = [_windows(Rule(how.method, how.alignment, *axis), bool(how.back_to), precise) for axis in axes]
        return resampled(x, down, across)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        how = call.attrs
        return (apply(Resize, how._replace(back_to=() if how.back_to else call.operands[0].shape[2:]), grad),)


class _ResizeImage(Primitive):
    _method = "nearest"

    def __init__(self, align_corners: bool = False, half_pixel_centers: bool = False) -> None:
        self.align_corners = checks.flag(self.name, "align_corners", align_corners)
        self.half_pixel_centers = checks.flag(self.name, "half_pixel_centers", half_pixel_centers)
        if align_corners and half_pixel_centers:
            raise ValueError(complaint(self.name, "half_pixel_centers", "False if 'align_corners' is True", True))
        self._alignment = "corners" if align_corners else "centres" if half_pixel_centers else "starts"

    def __call__(self, image: Tensor, size: Ints) -> Tensor:
        sizes = arguments.integers(self.name, "size", size)
        return apply(Resize, Resizing(self.name, self._method, self._alignment, sizes), image)


class ResizeNearestNeighborV2(_ResizeImage):
    """`ResizeNearestNeighborV2(...)(image, size)` picks the nearest pixels. See `ResizeBilinearV2`."""


class ResizeNearestNeighbor(_ResizeImage):
    """`ResizeNearestNeighborV2` with a fixed size."""

    def __init__(self, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> None:
        super().__init__(align_corners, half_pixel_centers)
        self.size = arguments.integers(self.name, "size", size)

    def __call__(self, input_x: Tensor) -> Tensor:  # type: ignore[override]
        return apply(Resize, Resizing(self.name, "nearest", self._alignment, self.size), input_x)


class ResizeBilinearV2(_ResizeImage):
    """`ResizeBilinearV2(...)(image, size)` interpolates an (N, C, H, W) image linearly, to the height and width `size`.

    By default the first pixels line up. `align_corners` lines up the last too, and `half_pixel_centers` the edges.
    """

    _method = "linear"


class ResizeBicubic(_ResizeImage):
    """`ResizeBilinearV2` with cubic interpolation."""

    _method = "cubic"


#: For each mode of `interpolate`: its method, its alignment unless that is by the corners, and its input's ranks
_MODES = {
    "nearest": ("nearest", "starts", (3, 4, 5)),
    "nearest-exact": ("nearest", "centres", (3, 4, 5)),
    "linear": ("linear", "centres", (3,)),
    "bilinear": ("linear", "centres", (4,)),
    "trilinear": ("linear", "centres", (5,)),
    "bicubic": ("cubic", "centres", (4,)),
    "area": ("area", "starts", (3, 4, 5)),
}


def _for_each_axis(name: str, given: Any, count: int) -> tuple[Any, ...]:
    values = tuple(given) if isinstance(given, tuple | list) else (given,) * count
    if len(values) != count:
        raise ValueError(complaint("interpolate", name, f"one number, or {count} of them", given))
    return values


def _new_sizes(old: Shape, size: Any, scale_factor: Any, recompute: Any) -> tuple[Shape, tuple[float | None, ...]]:
    """The sizes, and the factors that place the pixels."""
    if (size is None) == (scale_factor is None) or (recompute and size is not None):
        raise ValueError(
            "For 'interpolate', give either 'size', or 'scale_factor' and perhaps 'recompute_scale_factor', "
            f"but got {size}, {scale_factor} and {recompute}."
        )
    if size is not None:
        return arguments.integers("interpolate", "size", _for_each_axis("size", size, len(old))), (None,) * len(old)
    factors = _for_each_axis("scale_factor", scale_factor, len(old))
    for factor in factors:
        if not isinstance(factor, float | int):
            raise TypeError(complaint("interpolate", "scale_factor", "a float", checks.describe(factor)))
        if not 0 < factor < math.inf:
            raise ValueError(complaint("interpolate", "scale_factor", "positive", factor))
    sizes = tuple([math.floor(n * factor) for n, factor in zip(old, factors, strict=True)])
    return sizes, (None,) * len(old) if recompute else factors


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
) -> Tensor:
    """Resize the one to three axes after (N, C), to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact" or "area"; or, for one number of axes, "linear", "bilinear", "bicubic" or
    "trilinear". Those line up the outer edges, or with `align_corners` the outer pixels. With
    `recompute_scale_factor`, the factor only gives the size, and the ratio of the sizes places the pixels.

    >>> ops.interpolate(Tensor([[[0.0, 4.0]]]), 4, mode="linear").tolist()
    [[[0.0, 1.0, 3.0, 4.0]]]
    """
    op = "interpolate"
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError(complaint(op, "mode", f"one of {[*_MODES]}", repr(mode)))
    (method, alignment, ranks), shape = _MODES[mode], shape_of(op, "input", input)
    if len(shape) not in ranks:
        raise ValueError(complaint(op, "input", f"of a rank in {ranks} for the mode {mode!r}", f"the shape {shape}"))
    if align_corners is not None:
        if method in ("nearest", "area"):
            raise ValueError(complaint(op, "align_corners", f"None for the mode {mode!r}", align_corners))
        alignment = "corners" if checks.flag(op, "align_corners", align_corners) else alignment
    sizes, factors = _new_sizes(shape[2:], size, scale_factor, recompute_scale_factor)
    if len(shape) == 4:
        return apply(Resize, Resizing(op, method, alignment, sizes, factors), input)
    if len(shape) == 3:
        how = Resizing(op, method, alignment, (1, *sizes), (None, *factors))
        return apply(Resize, how, input.reshape(*shape[:2], 1, shape[2])).reshape(shape[:2] + sizes)
    how, volumes = Resizing(op, method, alignment, sizes[1:], factors[1:]), shape[0] * shape[1]
    planes = apply(Resize, how, input.reshape(volumes, *shape[2:]))
    how = Resizing(op, method, alignment, (sizes[0], sizes[1] * sizes[2]), (factors[0], None))
    return apply(Resize, how, planes.reshape(volumes, 1, shape[2], how.sizes[1])).reshape(shape[:2] + sizes)


upsample = interpolate
