"""Adding a border to a tensor, or taking one away."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from operator import neg
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.tasks.pieces import assemble, is_computed
from msops.compiler.terms import Constant, Lowering, Term, copy
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import whole_numbers
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand
from msops.ops.shape_ops import base, runs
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
        return base.laid_out_like(cls.name, x, tuple(map(sum, _by_axis(widths, x.shape))))

    @classmethod
    def guard(cls, attrs: Borders, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, x: Term, value: Term) -> Term:
        axes = _runs(at.attrs, x.type.shape)
        if at.attrs[0] != "constant":
            return assemble(at.type, runs.pieces(at.type, x, axes), may_fuse=False)
        value = copy(tensor_type(x.type.dtype, ()), base.without_axes(value))
        only_crops = max(at.attrs[1], default=0) <= 0
        return assemble(at.type, runs.pieces(at.type, x, axes, value), is_computed(x) or (only_crops and not at.alone))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, None]:
        mode, widths = call.attrs
        if mode == "constant":
            return padded(grad, mode, tuple(map(neg, widths))), None
        return apply(Unpadding, call.attrs, grad), None


class Unpadding(Primitive):
    """The gradient of a `Padding` that repeats elements: the inside, to which the border is added."""

    @classmethod
    def infer(cls, attrs: Borders, grad: TensorType) -> TensorType:
        shape = [size - before - after for size, before, after in _by_axis(attrs[1], grad.shape)]
        return base.laid_out_like(cls.name, grad, tuple(shape))

    @staticmethod
    def lower(at: Lowering, grad: Term) -> Term:
        shape, widths = at.type.shape, at.attrs[1]
        zero = copy(tensor_type(at.type.dtype, ()), Constant(0))
        pieces = runs.pieces(at.type, grad, _runs(("constant", tuple(map(neg, widths))), grad.type.shape), zero)
        inside = [max(before, 0) for _, before, _ in _by_axis(widths, shape)]
        boxes = [box for box in itertools.product(*_runs(at.attrs, shape)) if [run.at for run in box] != inside]
        return assemble(at.type, pieces + [runs.added_back(grad, box) for box in boxes], may_fuse=False)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply(Padding, call.attrs, grad, 0.0),)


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


def padded(x: Tensor, mode: str, widths: Shape, value: Tensor | float = 0.0) -> Tensor:
    """Without the limits of MindSpore's operators: a mirror image is mirrored again as often as the widths need."""
    return apply(Padding, (mode, widths), x, value)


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
