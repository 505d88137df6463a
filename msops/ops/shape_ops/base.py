"""The checks and terms that the shape and creation operators share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from msops.compiler.tasks.reductions import Positions
from msops.compiler.terms import Alias, Lowering, Term, copy, seen_as
from msops.dtype import Type, int32, int64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, dense_like, strided_type, tensor_type
from msops.graph.views import reshaped_strides
from msops.ops import arguments, checks
from msops.ops.primitive import Primitive

Item = TypeVar("Item")
#: For each axis of a result, the size and the stride of the operand's axes that it is made of, the slowest first
Factors = list[list[tuple[int, int]]]

MAX_RANK = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32


def view_type(op: str, x: TensorType, shape: Sequence[int], strides: Sequence[int]) -> TensorType:
    check_rank(op, shape)
    return strided_type(x.dtype, shape, strides)


def check_rank(op: str, shape: Sequence[int]) -> None:
    if len(shape) > MAX_RANK:
        raise ValueError(complaint(op, "shape", f"of at most {MAX_RANK} axes", len(shape)))


def new_type(op: str, dtype: Type, shape: Shape) -> TensorType:
    """The type in C order of a shape that the user has chosen."""
    check_rank(op, shape)
    if min(shape, default=0) < 0:
        raise ValueError(complaint(op, "shape", "of sizes that are not negative", shape))
    return tensor_type(dtype, shape)


def existing_axis(op: str, dim: int, x: TensorType) -> int:
    """`dim` counted from the start, for operators that a 0-d tensor cannot take."""
    if not x.shape:
        raise ValueError(complaint(op, "input", "a Tensor with one or more axes", "a 0-d one"))
    return arguments.axes(op, [dim], len(x.shape))[0]


def replaced(items: tuple[Item, ...], place: int, *new: Item) -> tuple[Item, ...]:
    return (*items[:place], *new, *items[place + 1 :])


def index_dtype(*sizes: int) -> Type:
    """A dtype for positions along such axes, and for their sums and differences."""
    return int32 if max(sizes) < 1 << 30 else int64


def positions_along(dtype: Type, size: int, axes_after: int = 0) -> Term:
    """0, 1, 2... down an axis that has so many after it."""
    type = tensor_type(dtype, (size, *[1] * axes_after))
    return Positions(type, type.strides)


def restrided(x: Term, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Term:
    type = strided_type(x.type.dtype, shape, strides)
    return x if type is x.type and not offset else Alias(type, x, offset if type.size else 0)


def flattened(x: Term) -> Term:
    """The elements in C order, through a copy if need be."""
    dtype, shape = x.type.dtype, (x.type.size,)
    if (strides := reshaped_strides(x.type, shape)) is not None:
        return restrided(x, shape, strides)
    return seen_as(tensor_type(dtype, shape), copy(tensor_type(dtype, x.type.shape), x))


def without_axes(x: Term) -> Term:
    """A term of one element, which may be a scalar, with the shape ()."""
    return restrided(x, (), ()) if x.type.shape else x


def check_single(op: str, name: str, x: TensorType) -> None:
    if x.size != 1:
        raise ValueError(complaint(op, name, "one number", f"shape {x.shape}"))


def laid_out_like(op: str, x: TensorType, shape: Shape, dtype: Type | None = None) -> TensorType:
    """The `new_type` in the axis order of `x`, so that images keep their channels last."""
    return dense_like(x, new_type(op, x.dtype, shape).shape, dtype)


class Regrouping(Primitive):
    """A copy of a view of the operand, with some of its axes merged."""

    @classmethod
    def factors(cls, attrs: Any, x: TensorType) -> Factors:
        raise NotImplementedError

    @classmethod
    def infer(cls, attrs: Any, x: TensorType) -> TensorType:
        checks.tensor(cls.name, "input", x)
        shape = tuple([math.prod([size for size, _ in axis]) for axis in cls.factors(attrs, x)])
        return laid_out_like(cls.name, x, shape)

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        """Where each axis has one factor, the copy has the result's shape and can fuse."""
        shape, strides, own = [], [], []
        for axis, stride in zip(cls.factors(at.attrs, x.type), at.type.strides, strict=True):
            sizes = [size for size, _ in axis if size != 1] or [1]
            shape += sizes
            strides += [stride * math.prod(sizes[place + 1 :]) for place in range(len(sizes))]
            own += [step for size, step in axis if size != 1] or [0]
        view = restrided(x, [size if step or not size else 1 for size, step in zip(shape, own, strict=True)], own)
        return seen_as(at.type, copy(strided_type(at.type.dtype, shape, strides), view))
