"""Operators that change a shape. All but Concat give views, as in NumPy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from msops import dtype as dtypes
from msops.compiler.terms import Alias, Joined, Lowering, Term, copy
from msops.errors import complaint
from msops.graph.types import Array, Shape, TensorType, strided_type, tensor_type
from msops.graph.views import reshaped_strides
from msops.ops import arguments, checks
from msops.ops.applying import apply_many, apply_view
from msops.ops.primitive import Primitive, ViewPrimitive
from msops.ops.tape import Call, passed_on

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Ints, Tensor

_MAX_RANK = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32
_MAX_JOINED = 512  # tensors in one Concat, each of which is an argument of the launch


def view_type(op: str, x: TensorType, shape: Sequence[int], strides: Sequence[int]) -> TensorType:
    if len(shape) > _MAX_RANK:
        raise ValueError(complaint(op, "shape", f"of at most {_MAX_RANK} axes", len(shape)))
    return strided_type(x.dtype, shape, strides)


def _reshaped_back(call: Call, grad: Tensor) -> tuple[Tensor]:
    return (reshape(grad, call.operands[0].shape),)


class Reshape(ViewPrimitive):
    """See `reshape`."""

    backward = staticmethod(_reshaped_back)

    def __call__(self, input: Tensor, shape: Ints) -> Tensor:
        return reshape(input, shape)

    @classmethod
    def infer(cls, shape: Shape, x: TensorType) -> TensorType:
        known = math.prod([size for size in shape if size != -1])
        whole = tuple([x.size // known if size == -1 and known else size for size in shape])
        if shape.count(-1) > 1 or min(shape, default=0) < -1 or -1 in whole or math.prod(whole) != x.size:
            raise ValueError(complaint(cls.name, "shape", f"one of {x.size} elements, with at most one -1", shape))
        return view_type(cls.name, x, whole, reshaped_strides(x, whole) or tensor_type(x.dtype, whole).strides)

    @classmethod
    def offset(cls, attrs: Shape, x: TensorType) -> int | None:
        return None if reshaped_strides(x, cls.infer(attrs, x).shape) is None else 0

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        return Alias(at.type, copy(tensor_type(x.type.dtype, x.type.shape), x))


def reshape(input: Tensor, shape: Ints) -> Tensor:
    """The elements in C order with another shape, in which one size may be -1. A view if the strides allow.

    >>> ops.reshape(Tensor([1, 2, 3, 4]), (-1, 2)).tolist()
    [[1, 2], [3, 4]]
    """
    return apply_view(Reshape, arguments.integers("Reshape", "shape", shape), input)


def flatten(input: Tensor, order: str = "C", *, start_dim: int = 1, end_dim: int = -1) -> Tensor:
    """Merge the axes from `start_dim` to `end_dim`. With `order="F"` the axes are reversed first."""
    if order not in ("C", "F"):
        raise ValueError(complaint("flatten", "order", "'C' or 'F'", repr(order)))
    x = transpose(input, None) if order == "F" else input
    if x.ndim <= 1 and start_dim in (-1, 0, 1):
        return reshape(x, (x.size,))
    (start,), (end,) = (
        arguments.axes("flatten", [checks.integer("flatten", "dim", d)], x.ndim) for d in (start_dim, end_dim)
    )
    if start > end:
        raise ValueError(complaint("flatten", "start_dim", f"no later than 'end_dim', {end_dim}", start_dim))
    return reshape(x, (*x.shape[:start], math.prod(x.shape[start : end + 1]), *x.shape[end + 1 :]))


class ExpandDims(ViewPrimitive):
    """See `expand_dims`."""

    backward = staticmethod(_reshaped_back)

    def __call__(self, input_x: Tensor, axis: int) -> Tensor:
        return expand_dims(input_x, axis)

    @classmethod
    def infer(cls, dim: int, x: TensorType) -> TensorType:
        (at,) = arguments.axes(cls.name, [dim], len(x.shape) + 1)
        return view_type(cls.name, x, (*x.shape[:at], 1, *x.shape[at:]), (*x.strides[:at], 0, *x.strides[at:]))


def expand_dims(input_x: Tensor, axis: int) -> Tensor:
    """A view with a new axis of length 1."""
    return apply_view(ExpandDims, axis if type(axis) is int else checks.integer("ExpandDims", "axis", axis), input_x)


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """See `expand_dims`."""
    return expand_dims(input, dim)


class Squeeze(ViewPrimitive):
    """Like `squeeze`, but each of the given axes must have length 1."""

    backward = staticmethod(_reshaped_back)

    def __init__(self, axis: Ints = ()) -> None:
        self.axis = axis

    def __call__(self, input: Tensor) -> Tensor:
        return apply_view(Squeeze, (arguments.dimensions("Squeeze", self.axis, input), True), input)

    @classmethod
    def infer(cls, attrs: tuple[Shape, bool], x: TensorType) -> TensorType:
        dims, strict = attrs
        named = arguments.axes(cls.name, dims, len(x.shape))
        if strict and x.shape and any([x.shape[axis] != 1 for axis in named]):
            raise ValueError(complaint(cls.name, "axis", f"axes of length 1 in the shape {x.shape}", dims))
        left = [axis for axis, size in enumerate(x.shape) if size != 1 or (named and axis not in named)]
        return strided_type(x.dtype, [x.shape[axis] for axis in left], [x.strides[axis] for axis in left])


def squeeze(input: Tensor, axis: Ints | None = None) -> Tensor:
    """A view without the axes of length 1: all of them, or those among `axis`."""
    return apply_view(Squeeze, (arguments.dimensions("Squeeze", axis, input), False), input)


class Transpose(ViewPrimitive):
    """See `transpose`."""

    def __call__(self, input: Tensor, dims: Ints) -> Tensor:
        return transpose(input, dims)

    @classmethod
    def infer(cls, dims: Shape | None, x: TensorType) -> TensorType:
        rank = len(x.shape)
        if dims is not None and len(dims) != rank:
            raise ValueError(complaint(cls.name, "dims", f"an order of all {rank} axes", dims))
        order = range(rank)[::-1] if dims is None else arguments.axes(cls.name, dims, rank)
        return strided_type(x.dtype, [x.shape[axis] for axis in order], [x.strides[axis] for axis in order])

    @staticmethod
    def of(array: Array, attrs: Shape | None, result: TensorType) -> Array:
        return array.transpose(attrs)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        order = call.attrs and [axis % grad.ndim for axis in call.attrs]
        return (transpose(grad, order and [order.index(axis) for axis in range(grad.ndim)]),)


def transpose(input: Tensor, dims: Ints | None) -> Tensor:
    """A view whose axis i is the input's axis `dims[i]`. None reverses the axes.

    >>> ops.transpose(Tensor([[1, 2, 3]]), (1, 0)).tolist()
    [[1], [2], [3]]
    """
    return apply_view(Transpose, None if dims is None else arguments.dimensions("Transpose", dims, input), input)


def permute(input: Tensor, axis: Ints) -> Tensor:
    """See `transpose`."""
    return transpose(input, axis)


def swapaxes(input: Tensor, axis0: Dim, axis1: Dim) -> Tensor:
    """A view with two axes exchanged."""
    (a,), (b,) = (
        arguments.axes("swapaxes", [checks.dimension("swapaxes", d, input)], input.ndim) for d in (axis0, axis1)
    )
    return transpose(input, [b if axis == a else a if axis == b else axis for axis in range(input.ndim)])


class BroadcastTo(ViewPrimitive):
    """See `broadcast_to`."""

    writable = False
    backward = staticmethod(passed_on)

    def __init__(self, shape: Ints) -> None:
        self.shape = shape

    def __call__(self, input: Tensor) -> Tensor:
        return broadcast_to(input, self.shape)

    @classmethod
    def infer(cls, shape: Shape, x: TensorType) -> TensorType:
        new = len(shape) - len(x.shape)
        pairs = list(zip(shape[new:], x.shape, strict=False))
        if (
            new < 0
            or min(shape[:new], default=0) < 0
            or any([n not in (own, -1) and (own != 1 or n < 0) for n, own in pairs])
        ):
            raise ValueError(complaint(cls.name, "shape", f"one that {x.shape} broadcasts to", shape))
        return view_type(
            cls.name, x, [*shape[:new], *[own if n == -1 else n for n, own in pairs]], (0,) * new + x.strides
        )

    @staticmethod
    def of(array: Array, attrs: Shape, result: TensorType) -> Array:
        return np.broadcast_to(array, result.shape)


def broadcast_to(input: Tensor, shape: Ints) -> Tensor:
    """A read-only view that repeats the input to fill a shape. A size of -1 keeps the input's.

    >>> ops.broadcast_to(Tensor([1, 2]), (2, -1)).tolist()
    [[1, 2], [1, 2]]
    """
    return apply_view(BroadcastTo, arguments.integers("BroadcastTo", "shape", shape), input)


class Concat(Primitive):
    """See `concat`."""

    def __init__(self, axis: int = 0) -> None:
        self.axis = axis

    def __call__(self, tensors: Sequence[Tensor]) -> Tensor:
        return concat(tensors, self.axis)

    @classmethod
    def infer(cls, dim: int, *tensors: TensorType) -> TensorType:
        first = tensors[0]
        (axis,), dtype = arguments.axes(cls.name, [dim], len(first.shape)), first.dtype
        before, after = first.shape[:axis], first.shape[axis + 1 :]
        for x in tensors:
            checks.tensor(cls.name, "tensors", x)
            if (
                not x.shape
                or len(x.shape) != len(first.shape)
                or (x.shape[:axis], x.shape[axis + 1 :]) != (before, after)
            ):
                expected = f"of one shape, with some axes, except along axis {axis}"
                raise ValueError(complaint(cls.name, "tensors", expected, f"{first.shape} and {x.shape}"))
            if (promoted := dtypes.promote(dtype, x.dtype)) is None:
                raise TypeError(
                    complaint(cls.name, "tensors", "of types that one dtype holds", f"{dtype} and {x.dtype}")
                )
            dtype = promoted
        return tensor_type(dtype, (*before, sum([x.shape[axis] for x in tensors]), *after))

    @staticmethod
    def lower(at: Lowering, *tensors: Term) -> Term:
        parts, start = [], 0
        for x in tensors:
            parts.append((copy(strided_type(at.type.dtype, x.type.shape, at.type.strides), x), start))
            start += x.type.shape[at.attrs] * at.type.strides[at.attrs]
        return Joined(at.type, parts)


def concat(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Join tensors along an axis. What computes each of them writes straight into the result.

    >>> ops.concat([Tensor([1]), Tensor([2, 3])]).tolist()
    [1, 2, 3]
    """
    if not isinstance(tensors, (tuple, list)):
        raise TypeError(complaint("Concat", "tensors", "a tuple or list of Tensors", checks.describe(tensors)))
    if not tensors:
        raise ValueError(complaint("Concat", "tensors", "one or more Tensors", "none"))
    if len(tensors) > _MAX_JOINED:
        return concat([concat(tensors[i : i + _MAX_JOINED], axis) for i in range(0, len(tensors), _MAX_JOINED)], axis)
    return apply_many(Concat, axis if type(axis) is int else checks.integer("Concat", "axis", axis), *tensors)


cat = concat


def stack(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    if not isinstance(tensors, (tuple, list)):
        raise TypeError(complaint("stack", "tensors", "a tuple or list of Tensors", checks.describe(tensors)))
    return concat([expand_dims(x, axis) for x in tensors], axis)
