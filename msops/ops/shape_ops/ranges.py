"""New tensors whose elements follow from their positions."""

from __future__ import annotations

import builtins
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.tasks.patch import as_dtype
from msops.compiler.terms import Constant, Lowering, Map, Term
from msops.dtype import Type, float32, float64, int64, pytype_to_dtype
from msops.errors import AxisError, complaint
from msops.graph.types import TensorType, tensor_type
from msops.kernels.source import cast
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, at_least, whole_number
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand
from msops.ops.shape_ops import base

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Range(Primitive):
    """See `range`. The attributes are the length and the dtype, and the operands the start and the step."""

    backward = None

    def __init__(self, maxlen: int = 1000000) -> None:
        self.maxlen = at_least(self.name, "maxlen", maxlen, 1)

    def __call__(self, start: Tensor | float, end: Tensor | float, step: Tensor | float) -> Tensor:
        return arange(start, _number("end", end), step)

    @staticmethod
    def infer(attrs: tuple[int, Type], start: TensorType, step: TensorType) -> TensorType:
        return tensor_type(attrs[1], attrs[:1])

    @staticmethod
    def lower(at: Lowering, start: Term, step: Term) -> Term:
        size, dtype = at.attrs
        working = int64 if start.type.scalar_kind == "i" else float64 if dtype is float64 else float32
        operands = start, step, base.positions_along(base.index_dtype(size), size)
        places = [cast(f"{{{i}}}", x.type.dtype, working) for i, x in enumerate(operands)]
        formula = cast("{} + {} * {}".format(*places), working, dtype)
        return Map(at.type, formula, *operands, itemsize=working.itemsize)


class Counting(Primitive):
    """The commonest `Range`, from 0 by 1, needs no operand."""

    backward = None

    @staticmethod
    def infer(attrs: tuple[int, Type]) -> TensorType:
        return tensor_type(attrs[1], attrs[:1])

    @staticmethod
    def lower(at: Lowering) -> Term:
        size, dtype = at.attrs
        return as_dtype(base.positions_along(int64 if dtype is int64 else base.index_dtype(size), size), dtype)


def _number(name: str, value: Any) -> float:
    if isinstance(value, (Operand, np.ndarray, np.generic)):
        if value.size != 1:  # type: ignore[union-attr]
            raise ValueError(complaint("Range", name, "one number", f"shape {value.shape}"))  # type: ignore[union-attr]
        value = value.item()  # type: ignore[union-attr]
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise TypeError(complaint("Range", name, "an integer or a float", checks.describe(value)))
    return value


def _steps(start: float, end: float, step: float, dtype: Type) -> float:
    """How many steps lead to the end. Rounding must not add one: 1.3 is three steps of 0.1 from 1."""
    if dtype is float64:
        return (end - start) / step * (1 - 1e-14)
    with np.errstate(all="ignore"):
        return float((np.float32(end) - np.float32(start)) / np.float32(step))


def arange(
    start: Tensor | float = 0, end: Tensor | float | None = None, step: Tensor | float = 1, *, dtype: Any = None
) -> Tensor:
    """The numbers from `start` up to but without `end`, `step` apart. A lone argument is `end`.

    The default dtype is int64, or float32 if any of the three is a float. Tensors among them are read at once.

    >>> ops.arange(3).tolist(), ops.arange(1, 0, -0.5).tolist()
    ([0, 1, 2], [1.0, 0.5])
    """
    if end is None and type(start) is type(step) is int and step == 1 and 0 <= start < 2**63:
        return apply(Counting, (start, int64 if dtype is None else pytype_to_dtype(dtype)))
    numbers: Any = (0, start, step) if end is None else (start, end, step)
    first, stop, stride = numbers
    if not (is_whole := type(first) is type(stop) is type(stride) is int):
        first, stop, stride = numbers = [*map(_number, ("start", "end", "step"), numbers)]
        is_whole = all([isinstance(number, int) for number in numbers])
    if not (stride > 0 and stop >= first) and not (stride < 0 and stop <= first):
        raise ValueError(complaint("Range", "step", f"one that leads from {first} to {stop}", stride))
    dtype = (int64 if is_whole else float32) if dtype is None else pytype_to_dtype(dtype)
    if is_whole:
        if not (-(2**63) <= first <= 2**64 - 1 and -(2**63) <= stop <= 2**64 and abs(stride) < 2**63):
            raise OverflowError(complaint("Range", "start", "of 64 bits, like 'end' and 'step'", tuple(numbers)))
        return apply(Range, (-((first - stop) // stride), dtype), first, stride)
    if not math.isfinite(steps := _steps(first, stop, stride, dtype)):
        raise ValueError(complaint("Range", "end", "a finite number of steps away", stop))
    return apply(Range, (math.ceil(steps), dtype), float(first), float(stride))


def range(start: Tensor | float, end: Tensor | float, step: Tensor | float, maxlen: int = 1000000) -> Tensor:
    """See `arange`. `maxlen` is a hint for graphs of fixed shapes, and limits nothing here.

    >>> ops.range(0, 10, 4).tolist()
    [0, 4, 8]
    """
    return Range(maxlen)(start, end, step)


def make_range(*bounds: Any) -> tuple[int, ...]:
    """Python's `range` as a tuple.

    >>> ops.make_range(1, 4)
    (1, 2, 3)
    """
    return tuple(builtins.range(*bounds))


class LinSpace(Primitive):
    """See `linspace`."""

    backward = None

    def __call__(self, start: Tensor | float, stop: Tensor | float, num: int) -> Tensor:
        return linspace(start, stop, num)

    @classmethod
    def infer(cls, count: int, start: TensorType, stop: TensorType) -> TensorType:
        base.check_single(cls.name, "start", start)
        base.check_single(cls.name, "stop", stop)
        dtype = checks.common_dtype(cls.name, start, stop)
        return tensor_type(dtype if dtype.kind == "f" else float32, (count,))

    @staticmethod
    def lower(at: Lowering, start: Term, stop: Term) -> Term:
        ends = base.without_axes(start), base.without_axes(stop)
        first, last = (cast(f"{{{i}}}", x.type.dtype, float64) for i, x in enumerate(ends))
        gaps, index = Constant(float(max(at.attrs - 1, 1))), base.index_dtype(at.attrs)
        step = Map(tensor_type(float64, ()), f"({last} - {first}) / {{2}}", *ends, gaps)
        place = cast("{4}", index, float64)
        formula = f"where({place}.equals({{2}}), {last}, {first} + {{3}} * {place})"  # both ends are exact
        positions = base.positions_along(index, at.attrs)
        return Map(at.type, cast(formula, float64, at.type.dtype), *ends, gaps, step, positions, itemsize=8, cost=0.03)


def linspace(start: Tensor | float, end: Tensor | float, steps: int) -> Tensor:
    """So many evenly spaced numbers from `start` to `end`, with both. They are float32 unless a Tensor says otherwise.

    >>> ops.linspace(0, 1, 3).tolist()
    [0.0, 0.5, 1.0]
    """
    return apply(LinSpace, at_least("LinSpace", "num", steps, 1), start, end)


class OneHot(Primitive):
    """See `one_hot`."""

    backward = None

    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def __call__(self, indices: Tensor, depth: int, on_value: Tensor | float, off_value: Tensor | float) -> Tensor:
        return one_hot(indices, depth, on_value, off_value, self.axis)

    @classmethod
    def infer(cls, attrs: tuple[int, int], indices: TensorType, on: TensorType, off: TensorType) -> TensorType:
        (depth, dim), shape = attrs, indices.shape
        checks.tensor(cls.name, "indices", indices)
        checks.kind(cls.name, "indices", indices, "iu")
        base.check_single(cls.name, "on_value", on)
        base.check_single(cls.name, "off_value", off)
        if not -1 <= dim <= len(shape):
            raise AxisError(complaint(cls.name, "axis", f"in [-1, {len(shape)}]", dim))
        axis = dim % (len(shape) + 1)
        return base.new_type(cls.name, checks.common_dtype(cls.name, on, off), (*shape[:axis], depth, *shape[axis:]))

    @classmethod
    def guard(cls, attrs: Any, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, indices: Term, on: Term, off: Term) -> Term:
        shape, strides, depth = at.type.shape, indices.type.strides, at.attrs[0]
        axis = at.attrs[1] % len(shape)
        index = base.index_dtype(depth) if indices.type.dtype.itemsize <= 4 else int64
        values = [cast(f"{{{i}}}", x.type.dtype, at.type.dtype) for i, x in enumerate((on, off))]
        return Map(
            at.type,
            f"where({cast('{2}', indices.type.dtype, index)}.equals({{3}}), {values[0]}, {values[1]})",
            base.without_axes(on),
            base.without_axes(off),
            base.restrided(indices, base.replaced(shape, axis, 1), (*strides[:axis], 0, *strides[axis:])),
            base.positions_along(index, depth, len(shape) - axis - 1),
            itemsize=index.itemsize,
        )


def one_hot(
    indices: Tensor, depth: int, on_value: Tensor | float = 1, off_value: Tensor | float = 0, axis: int = -1
) -> Tensor:
    """A new axis of length `depth`, with `on_value` at each index and `off_value` elsewhere, in their dtype.

    An index that is negative, or `depth` or more, gives only `off_value`.

    >>> ops.one_hot(Tensor([2, -1]), 3).tolist()
    [[0, 0, 1], [0, 0, 0]]
    """
    if type(depth) is not int or type(axis) is not int:
        depth, axis = whole_number("OneHot", "depth", depth), whole_number("OneHot", "axis", axis)
    return apply(OneHot, (depth, axis), indices, on_value, off_value)


def sequence_mask(lengths: Tensor, maxlen: int | None = None) -> Tensor:
    """A new last axis that is True for the first `lengths` positions. By default it is as long as the greatest.

    >>> ops.sequence_mask(Tensor([1, 2])).tolist()
    [[True, False], [True, True]]
    """
    x = as_tensor("sequence_mask", "lengths", lengths)
    checks.kind("sequence_mask", "lengths", x._source.type, "iu")
    size = at_least("sequence_mask", "maxlen", x.max() if maxlen is None else maxlen, 0)
    return arange(size, dtype=x.dtype if x.itemsize == 8 else base.index_dtype(size)) < x.unsqueeze(-1)
