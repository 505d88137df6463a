"""Padding layers."""

from __future__ import annotations

from typing import ClassVar

from msops import ops
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.ops import checks
from msops.ops.tensor import Tensor

__all__ = ["ConstantPad1d", "ConstantPad2d", "ConstantPad3d", "Pad", "ReflectionPad2d", "ZeroPad2d"]


class Pad(Cell):
    """Adds `(before, after)` elements along each axis: zeros, or a mirror image without ("REFLECT") or with the edge.

    >>> nn.Pad(((1, 2),), "SYMMETRIC")(Tensor([1, 2, 3])).tolist()
    [1, 1, 2, 3, 3, 2]
    """

    def __init__(self, paddings: tuple[tuple[int, int], ...], mode: str = "CONSTANT") -> None:
        super().__init__()
        if mode not in ("CONSTANT", "REFLECT", "SYMMETRIC"):
            raise ValueError(complaint("Pad", "mode", "'CONSTANT', 'REFLECT' or 'SYMMETRIC'", repr(mode)))
        if not isinstance(paddings, tuple):
            raise TypeError(complaint("Pad", "paddings", "a tuple", checks.describe(paddings)))
        if any([len(pair) != 2 for pair in paddings]):
            raise ValueError(complaint("Pad", "paddings", "a pair for each axis", paddings))
        self.paddings, self.mode = paddings, mode
        self.pad = ops.Pad(paddings) if mode == "CONSTANT" else ops.MirrorPad(mode)

    def construct(self, x: Tensor) -> Tensor:
        return self.pad(x) if isinstance(self.pad, ops.Pad) else self.pad(x, self.paddings)


class _Padding(Cell):
    #: The most axes that it pads
    _axes: ClassVar[int]

    def __init__(self, padding: int | tuple[int, ...]) -> None:
        super().__init__()
        name, count = type(self).__name__, 2 * self._axes
        if not isinstance(padding, int | tuple):
            raise TypeError(complaint(name, "padding", "an integer or a tuple", checks.describe(padding)))
        self.padding = (padding,) * count if isinstance(padding, int) else padding
        if len(self.padding) % 2 or len(self.padding) > count:
            raise ValueError(complaint(name, "padding", f"an even number of sizes, at most {count}", padding))


class _ConstantPadNd(_Padding):
    def __init__(self, padding: int | tuple[int, ...], value: float) -> None:
        super().__init__(padding)
        if not isinstance(value, int | float):
            raise TypeError(complaint(type(self).__name__, "value", "a number", checks.describe(value)))
        self.value = value

    def construct(self, x: Tensor) -> Tensor:
        return ops.pad(x, self.padding, "constant", self.value)


class ConstantPad1d(_ConstantPadNd):
    """Pads the last axis with `value`. `padding` is one size, or (left, right). A negative size cuts."""

    _axes = 1


class ConstantPad2d(_ConstantPadNd):
    """Pads the last two axes with `value`. `padding` is one size, or (left, right, top, bottom)."""

    _axes = 2


class ConstantPad3d(_ConstantPadNd):
    """Pads the last three axes with `value`. `padding` is one size, or (left, right, top, bottom, front, back)."""

    _axes = 3


class ZeroPad2d(ConstantPad2d):
    """`ConstantPad2d` with zeros."""

    def __init__(self, padding: int | tuple[int, ...]) -> None:
        super().__init__(padding, 0)


class ReflectionPad2d(_Padding):
    """Pads the last two axes with their mirror image, without the edge. See `ConstantPad2d`."""

    _axes = 2

    def construct(self, x: Tensor) -> Tensor:
        return ops.pad(x, self.padding, "reflect")
