"""A sliding window's settings, from all the forms that users give them in."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from msops.compiler.tasks.sliding.geometry import Slide, Slides
from msops.errors import complaint
from msops.graph.types import Shape, TensorType
from msops.ops import checks
from msops.ops.arguments import shape_of
from msops.ops.shape_ops import transpose

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

#: One number for all axes, or one for each
Sizes = int | Sequence[int]
F = TypeVar("F", bound=Callable[..., Any])

NO_PADS = (0, 0, 0, 0)


class Window(NamedTuple):
    taps: Shape
    stride: Shape
    dilation: Shape = (1, 1)
    #: Top, bottom, left and right; or None for as little as gives one window for each stride, the odd one at the end
    pads: Shape | None = NO_PADS
    #: Whether a last window may stick out, if it starts before the padding at the end
    ceil_mode: bool = False

    def padding(self, axis: int, size: int) -> Shape:
        if self.pads is not None:
            return self.pads[2 * axis : 2 * axis + 2]
        total = max(self._span(axis) - 1 - (size - 1) % self.stride[axis], 0)
        return total // 2, total - total // 2

    def _span(self, axis: int) -> int:
        return (self.taps[axis] - 1) * self.dilation[axis] + 1

    def _slide(self, axis: int, size: int) -> Slide:
        (before, after), stride = self.padding(axis, size), self.stride[axis]
        windows, rest = divmod(size + before + after - self._span(axis) + stride, stride)
        windows += self.ceil_mode and rest > 0
        windows -= self.ceil_mode and (windows - 1) * stride >= size + before
        return Slide(size, windows, self.taps[axis], stride, self.dilation[axis], before)

    def slides(self, sizes: Shape) -> Slides:
        return self._slide(0, sizes[0]), self._slide(1, sizes[1])

    def counts(self, op: str, sizes: Shape) -> Shape:
        """How many windows fit down and across."""
        counts = tuple([slide.windows for slide in self.slides(sizes)])
        if min(counts) < 1:
            expected = f"at least as high and wide as the window {self._span(0), self._span(1)}, with its padding"
            raise ValueError(complaint(op, "x", expected, sizes))
        return counts


def numbers(op: str, name: str, value: Any, count: int = 2, least: int = 1) -> Shape:
    """One integer or `count` of them, as `count`."""
    items = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not all([isinstance(item, int | np.integer) and not isinstance(item, bool) for item in items]):
        raise TypeError(complaint(op, name, "an integer or a tuple of them", checks.describe(value)))
    if len(items) not in (1, count) or min(items) < least or max(items) >= 1 << 31:
        expected = f"{'one integer' if count == 1 else f'one or {count} integers'} in [{least}, 2**31)"
        raise ValueError(complaint(op, name, expected, value))
    return tuple(map(int, items)) * (count // len(items))


def pair(op: str, name: str, value: Any, least: int = 1) -> Shape:
    """`numbers`, for a Primitive, which also takes (1, 1, down, across)."""
    is_whole = isinstance(value, tuple | list) and len(value) == 4 and tuple(value[:2]) == (1, 1)
    return numbers(op, name, value[2:] if is_whole else value, least=least)


def of_rank(op: str, rank: int, **settings: Any) -> list[Shape]:
    """Each setting of a window of rank 1 or 2, as a pair. One of rank 1 has a single row."""
    return [(1, *numbers(op, name, value, rank))[-2:] for name, value in settings.items()]


def on_both_sides(op: str, rank: int, padding: Any) -> Shape:
    """Top, bottom, left and right."""
    down, across = (0, *numbers(op, "padding", padding, rank, least=0))[-2:]
    return down, down, across, across


def one_of(op: str, name: str, value: Any, *options: str) -> str:
    """The option that a string is, in either case."""
    if not isinstance(value, str):
        raise TypeError(complaint(op, name, "a string", checks.describe(value)))
    for option in options:
        if option.lower() == value.lower():
            return option
    raise ValueError(complaint(op, name, f"one of {options}", repr(value)))


def pads_of(op: str, pad_mode: Any, pads: Shape) -> Shape | None:
    """`Window.pads`."""
    pad_mode = one_of(op, "pad_mode", pad_mode, "valid", "same", "pad")
    if pad_mode != "pad" and any(pads):
        raise ValueError(complaint(op, "pad", f"0 with the pad_mode {pad_mode!r}", pads))
    return None if pad_mode == "same" else pads


def remembered(parse: F) -> F:
    """Spare small calls the checking of settings that were seen before.

    Lists cannot be remembered. Tuples are only if they hold ints, since `(2.0, 2)` is refused but equals `(2, 2)`.
    """
    cached = functools.lru_cache(maxsize=256, typed=True)(parse)

    @functools.wraps(parse)
    def lookup(*settings: Any) -> Any:
        for setting in settings:
            if type(setting) is tuple:
                for number in setting:
                    if type(number) is not int:
                        return parse(*settings)
        try:
            return cached(*settings)
        except TypeError:
            pass
        return parse(*settings)

    return cast(F, lookup)


def check_image(op: str, name: str, x: TensorType, kinds: str = "f") -> None:
    checks.tensor(op, name, x)
    if x.dtype.kind not in kinds:
        raise TypeError(complaint(op, name, "of a floating type" if kinds == "f" else "of a numeric type", x.dtype))
    if len(x.shape) != 4:
        raise ValueError(complaint(op, name, "of rank 4", f"the shape {x.shape}"))


def through_nchw(op: str, function: Callable[..., Tensor], *images: Tensor) -> Tensor:
    """Apply a function of NCHW images to NHWC ones. The transposes are views."""
    for x in images:
        shape_of(op, "x", x, 4, 4)
    return transpose(function(*[transpose(x, (0, 3, 1, 2)) for x in images]), (0, 2, 3, 1))
