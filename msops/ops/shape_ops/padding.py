"""Adding a border to a tensor, or taking one away."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.terms import Lowering, Term, copy
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, axis_order, dense_strides, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand
from msops.ops.shape_ops import base, runs
from msops.ops.shape_ops.base import whole_numbers
from msops.ops.shape_ops.filling import zeros
from msops.ops.shape_ops.joining import concat, narrow
from msops.ops.shape_ops.reordering import flip
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

#: The mode, and the widths before and after each of the last few axes, from the very last one backward
Borders = tuple[str, Shape]

_MODES = ("constant", "reflect", "edge", "circular")


class Padding(Primitive):
    """The attributes are `Borders`. The operands are the tensor and the constant, which gets no gradient."""

    @classmethod
    def check_widths(cls, attrs: Borders, x: TensorType) -> None:
        """Refuse what this spelling does not allow."""

    @classmethod
    def infer(cls, attrs: Borders, x: TensorType, value: TensorType) -> TensorType:
        mode, widths = attrs
        checks.tensor(cls.name, "x", x)
        if len(widths) % 2 or len(widths) > 2 * len(x.shape):
            raise ValueError(complaint(cls.name, "paddings", f"pairs for at most {len(x.shape)} axes", widths))
        base.check_single(cls.name, "value", value)
        cls.check_widths(attrs, x)
        for size, before, after in _by_axis(widths, x.shape):
            if size + min(before, 0) + min(after, 0) < (mode != "constant" and max(before, after) > 0):
                expected = f"widths that leave something of the shape {x.shape} to pad"
                raise ValueError(complaint(cls.name, "paddings", expected, (before, after)))
        shape = tuple(map(sum, _by_axis(widths, x.shape)))
        return tensor_type(x.dtype, shape, dense_strides(shape, axis_order(x.strides)))

    @classmethod
    def guard(cls, attrs: Borders, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, x: Term, value: Term) -> Term:
        if at.attrs[0] != "constant":
            return runs.assembled(at.type, x, _runs(at.attrs, x.type.shape))
        value = copy(tensor_type(x.type.dtype, ()), base.without_axes(value))
        return runs.assembled(at.type, x, _runs(at.attrs, x.type.shape), value)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, None]:
        shape = call.operands[0].shape
        for axis, axis_runs in enumerate(_runs(call.attrs, shape)):
            if axis_runs != [(0, shape[axis], 0, 1)]:
                grad = _folded(grad, axis, axis_runs, shape[axis])
        return grad, None


def _by_axis(widths: Shape, shape: Shape) -> list[tuple[int, int, int]]:
    """The size of each axis, with the widths before and after it."""
    widths += (0,) * (2 * len(shape) - len(widths))
    return [*zip(shape, widths[-2::-2], widths[::-2], strict=True)]


def _runs(borders: Borders, shape: Shape) -> list[list[runs.Run]]:
    mode, axes = borders[0], []
    for size, before, after in _by_axis(borders[1], shape):
        if mode == "circular":  # what wraps around is what negative widths have left
            lost = max(-before, 0)
            kept = runs.of_axis(mode, size - lost + min(after, 0), max(before, 0), max(after, 0))
            axes.append([run._replace(first=run.first + lost) for run in kept])
        else:
            axes.append(runs.of_axis(mode, size, before, after))
    return axes


def _folded(grad: Tensor, axis: int, axis_runs: Sequence[runs.Run], size: int) -> Tensor:
    """Add the gradient of each run where it came from. That is one pass, cut wherever a run begins or ends."""
    layers = []
    for at, length, first, step in axis_runs:
        if step is not None:
            part = narrow(grad, axis, at, length)
            if length > 1 and step != 1:
                part = flip(part, axis) if step else part.sum(axis, keepdims=True, dtype=grad.dtype)
            count = part.shape[axis]
            start = first - count + 1 if step < 0 else first
            layers.append((start, start + count, part))
    pieces = []
    for start, stop in itertools.pairwise(sorted({0, size, *[end for layer in layers for end in layer[:2]]})):
        terms = [narrow(part, axis, start - low, stop - start) for low, high, part in layers if low <= start < high]
        first_term = terms[0] if terms else zeros(base.replaced(grad.shape, axis, stop - start), grad.dtype)
        pieces.append(sum(terms[1:], first_term))
    return pieces[0] if len(pieces) == 1 else concat(pieces or [narrow(grad, axis, 0, 0)], axis)


def _check_mode(op: str, mode: Any, modes: Sequence[str]) -> None:
    if not isinstance(mode, str) or mode not in modes:
        raise ValueError(complaint(op, "mode", f"one of {', '.join(map(repr, modes))}", repr(mode)))


def _check_mirrors(op: str, attrs: Borders, x: TensorType) -> None:
    mode, widths = attrs
    for size, *both in _by_axis(widths, x.shape) if mode in ("reflect", "symmetric") else ():
        if max(both) > (most := max(size - (mode == "reflect"), 0)):
            raise ValueError(complaint(op, "paddings", f"at most {most} to mirror an axis of {size}", max(both)))


def flat_widths(op: str, paddings: Any) -> Shape:
    """A pair of widths for each axis from the first on, as `Borders` has them."""
    pairs = paddings.tolist() if isinstance(paddings, (Operand, np.ndarray)) else paddings  # type: ignore[union-attr]
    if not isinstance(pairs, (tuple, list)):
        raise TypeError(complaint(op, "paddings", "a tuple of pairs", checks.describe(paddings)))
    widths: Shape = ()
    for pair in pairs:
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise ValueError(complaint(op, "paddings", "a pair for each axis", pairs))
        widths = (*pair, *widths)
    return whole_numbers(op, "paddings", widths)


class PaddingByPairs(Padding):
    """Has a pair of widths for every axis, and none is negative."""

    @classmethod
    def check_widths(cls, attrs: Borders, x: TensorType) -> None:
        widths = attrs[1]
        if len(widths) != 2 * len(x.shape):
            raise ValueError(
                complaint(cls.name, "paddings", f"{len(x.shape)} pairs, one for each axis", len(widths) // 2)
            )
        if min(widths, default=0) < 0:
            raise ValueError(complaint(cls.name, "paddings", "widths that are not negative", min(widths)))


class Pad(PaddingByPairs):
    """Add `paddings[i][0]` zeros before axis i, and `paddings[i][1]` after it."""

    def __init__(self, paddings: Sequence[Sequence[int]]) -> None:
        flat_widths(self.name, paddings)
        self.paddings = paddings

    def __call__(self, input_x: Tensor) -> Tensor:
        return apply(Pad, ("constant", flat_widths("Pad", self.paddings)), input_x, 0.0)


class MirrorPad(PaddingByPairs):
    """Like `Pad`, with a mirror image. "SYMMETRIC" repeats the element at each end, and "REFLECT" does not."""

    def __init__(self, mode: str = "REFLECT") -> None:
        _check_mode(self.name, mode, ("REFLECT", "SYMMETRIC"))
        self.mode = mode

    def __call__(self, input_x: Tensor, paddings: Tensor | Sequence[Sequence[int]]) -> Tensor:
        return apply(MirrorPad, (self.mode.lower(), flat_widths("MirrorPad", paddings)), input_x, 0.0)

    @classmethod
    def check_widths(cls, attrs: Borders, x: TensorType) -> None:
        super().check_widths(attrs, x)
        _check_mirrors(cls.name, attrs, x)


class PadV3(Padding):
    """See `pad`. Unless `paddings_contiguous`, the widths before all the axes come first, then those after them."""

    def __init__(self, mode: str = "constant", paddings_contiguous: bool = True) -> None:
        _check_mode(self.name, mode, _MODES)
        self.mode, self.paddings_contiguous = mode, checks.flag(self.name, "paddings_contiguous", paddings_contiguous)

    def __call__(self, x: Tensor, paddings: Ints, constant_value: Tensor | float | None = None) -> Tensor:
        widths = whole_numbers("PadV3", "paddings", paddings)
        if not self.paddings_contiguous and len(widths) % 2 == 0:
            half = len(widths) // 2
            widths = tuple([width for place in range(half) for width in widths[place::half]])
        return apply(PadV3, (self.mode, widths), x, 0.0 if constant_value is None else constant_value)

    @classmethod
    def check_widths(cls, attrs: Borders, x: TensorType) -> None:
        _check_mirrors(cls.name, attrs, x)


def pad(input_x: Tensor, padding: Ints, mode: str = "constant", value: Tensor | float | None = None) -> Tensor:
    """Add a border. `padding` has the widths before and after the last axis, then those of the one before, and so on.

    The border holds `value` (by default 0), or for other modes the input's mirror image ("reflect"), its nearest
    element ("replicate") or its other end ("circular"). A negative width takes elements away.

    >>> ops.pad(Tensor([1, 2, 3]), (2, -1)).tolist(), ops.pad(Tensor([1, 2, 3]), (2, 1), "reflect").tolist()
    ([0, 0, 1, 2], [3, 2, 1, 2, 3, 2])
    """
    if mode != "constant":
        _check_mode("PadV3", mode, (*_MODES, "replicate"))
        if value is not None:
            raise ValueError(complaint("PadV3", "value", f"None in the mode {mode!r}", checks.describe(value)))
        mode = "edge" if mode == "replicate" else mode
    return apply(PadV3, (mode, whole_numbers("PadV3", "padding", padding)), input_x, 0.0 if value is None else value)
