"""Operators that give another view of the same memory, as in NumPy."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.compiler.terms import Alias, Lowering, Term, copy
from msops.errors import complaint
from msops.graph.types import Array, Shape, TensorType, dense_strides, strided_type, tensor_type
from msops.graph.views import reshaped_strides
from msops.ops import arguments, checks
from msops.ops.arguments import as_tensor, one_axis, whole_number, whole_numbers
from msops.ops.shape_ops.base import view_type
from msops.ops.shape_ops.viewing import Recipe, Viewing, view
from msops.ops.tape import Call, passed_on

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Ints, Tensor


def _as_tuple(numbers: int | Shape) -> Shape:
    return (numbers,) if isinstance(numbers, int) else numbers


def _reshaped_back(call: Call, grad: Tensor) -> tuple[Tensor]:
    return (view(Reshape, call.operands[0].shape, grad),)


class Reshaping(Viewing):
    """The elements in C order with the shape that `new_shape` gives. A view if the strides allow, else a copy."""

    backward = staticmethod(_reshaped_back)

    @classmethod
    def new_shape(cls, attrs: Any, x: TensorType) -> Shape:
        raise NotImplementedError

    @classmethod
    def infer(cls, attrs: Any, x: TensorType) -> TensorType:
        shape = cls.new_shape(attrs, x)
        return view_type(cls.name, x, shape, reshaped_strides(x, shape) or tensor_type(x.dtype, shape).strides)

    @classmethod
    def offset(cls, attrs: Any, x: TensorType) -> int | None:
        return None if reshaped_strides(x, cls.new_shape(attrs, x)) is None else 0

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        return Alias(at.type, copy(tensor_type(x.type.dtype, x.type.shape), x))


class Reshape(Reshaping):
    """See `reshape`."""

    def __call__(self, input: Tensor, shape: Ints) -> Tensor:
        return view(Reshape, shape, input)

    @classmethod
    def plain(cls, given: Any, x: Any) -> Shape:
        return whole_numbers(cls.name, "shape", given)

    @classmethod
    def new_shape(cls, attrs: int | Shape, x: TensorType) -> Shape:
        attrs = _as_tuple(attrs)
        known = math.prod([size for size in attrs if size != -1])
        whole = tuple([x.size // (known or 1) if size == -1 else size for size in attrs])
        if attrs.count(-1) > 1 or min(attrs, default=0) < -1 or math.prod(whole) != x.size:
            raise ValueError(complaint(cls.name, "shape", f"one of {x.size} elements, with at most one -1", attrs))
        return whole


def reshape(input: Tensor, shape: Ints) -> Tensor:
    """The elements in C order with another shape, in which one size may be -1. A view if the strides allow.

    >>> ops.reshape(Tensor([1, 2, 3, 4]), (-1, 2)).tolist()
    [[1, 2], [3, 4]]
    """
    return view(Reshape, shape, input)


def ravel(input: Tensor) -> Tensor:
    """All the elements along one axis.

    >>> ops.ravel(Tensor([[1], [2]])).tolist()
    [1, 2]
    """
    return view(Reshape, -1, input)


class Flatten(Reshaping):
    """Keep the first axis and merge the others, so that the result has two."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return view(Flatten, (), input_x)

    @classmethod
    def plain(cls, given: Any, x: Any) -> Shape:
        return tuple([one_axis(cls.name, dim, x) for dim in given])

    @classmethod
    def new_shape(cls, attrs: Shape, x: TensorType) -> Shape:
        """The attributes of `flatten` are the first and the last axis to merge."""
        if not attrs:
            if not x.shape:
                raise ValueError(complaint(cls.name, "input_x", "a Tensor with one or more axes", "a 0-d one"))
            return x.shape[0], math.prod(x.shape[1:])
        if len(x.shape) <= 1 and attrs == (1, -1):
            return (x.size,)
        (start,), (end,) = (arguments.axes(cls.name, [dim], len(x.shape)) for dim in attrs)
        if start > end:
            raise ValueError(complaint(cls.name, "start_dim", f"no later than 'end_dim', {attrs[1]}", attrs[0]))
        return (*x.shape[:start], math.prod(x.shape[start : end + 1]), *x.shape[end + 1 :])


def flatten(input: Tensor, order: str = "C", *, start_dim: int = 1, end_dim: int = -1) -> Tensor:
    """Merge the axes from `start_dim` to `end_dim`. With `order="F"` the axes are reversed first.

    >>> ops.flatten(ops.zeros((2, 3, 4))).shape
    (2, 12)
    """
    if order != "C":
        if order != "F":
            error = ValueError if isinstance(order, str) else TypeError
            raise error(complaint("Flatten", "order", "'C' or 'F'", repr(order)))
        input = transpose(input, None)
    return view(Flatten, (start_dim, end_dim), input)


class ExpandDims(Viewing):
    """See `expand_dims`."""

    backward = staticmethod(_reshaped_back)

    def __call__(self, input_x: Tensor, axis: int) -> Tensor:
        return view(ExpandDims, axis, input_x)

    @classmethod
    def plain(cls, given: Any, x: Any) -> int:
        return whole_number(cls.name, "axis", given)

    @classmethod
    def infer(cls, dim: int | Shape, x: TensorType) -> TensorType:
        (at,) = arguments.axes(cls.name, [cls.plain(dim, x)], len(x.shape) + 1)
        return view_type(cls.name, x, (*x.shape[:at], 1, *x.shape[at:]), (*x.strides[:at], 0, *x.strides[at:]))


def expand_dims(input_x: Tensor, axis: int) -> Tensor:
    """A view with a new axis of length 1.

    >>> ops.expand_dims(Tensor([1, 2]), -1).tolist()
    [[1], [2]]
    """
    return view(ExpandDims, axis, input_x)


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """See `expand_dims`.

    >>> ops.unsqueeze(Tensor([1, 2]), 0).tolist()
    [[1, 2]]
    """
    return view(ExpandDims, dim, input)


class Squeeze(Viewing):
    """See `squeeze`."""

    backward = staticmethod(_reshaped_back)

    def __init__(self, axis: Ints = ()) -> None:
        self.axis = axis

    def __call__(self, input: Tensor) -> Tensor:
        return view(Squeeze, self.axis, input)

    @classmethod
    def plain(cls, given: Any, x: Any) -> Shape:
        return arguments.dimensions(cls.name, given, x)

    @classmethod
    def infer(cls, dims: int | Shape, x: TensorType) -> TensorType:
        named = arguments.axes(cls.name, _as_tuple(dims), len(x.shape))
        left = [axis for axis, size in enumerate(x.shape) if size != 1 or (named and axis not in named)]
        return strided_type(x.dtype, [x.shape[axis] for axis in left], [x.strides[axis] for axis in left])


def squeeze(input: Tensor, axis: Ints | None = None) -> Tensor:
    """A view without the axes of length 1: all of them, or those among `axis`.

    >>> ops.squeeze(Tensor([[[1], [2]]]), 0).shape
    (2, 1)
    """
    return view(Squeeze, () if axis is None else axis, input)


def _permuted(x: TensorType, order: Sequence[int]) -> TensorType:
    return strided_type(x.dtype, [x.shape[axis] for axis in order], [x.strides[axis] for axis in order])


class Transpose(Viewing):
    """See `transpose`."""

    def __call__(self, input: Tensor, dims: Ints) -> Tensor:
        return view(Transpose, dims, input)

    @classmethod
    def plain(cls, given: Any, x: Any) -> Shape | None:
        return None if given is None else arguments.dimensions(cls.name, given, x)

    @classmethod
    def infer(cls, attrs: int | Shape | None, x: TensorType) -> TensorType:
        rank, dims = len(x.shape), None if attrs is None else _as_tuple(attrs)
        if dims is not None and len(dims) != rank:
            raise ValueError(complaint(cls.name, "dims", f"an order of all {rank} axes", dims))
        return _permuted(x, range(rank)[::-1] if dims is None else arguments.axes(cls.name, dims, rank))

    @staticmethod
    def recipe(attrs: Any, x: TensorType, result: TensorType) -> Recipe:
        return np.ndarray.transpose, attrs

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        rank = grad.ndim
        order = None if call.attrs is None or rank < 2 else [axis % rank for axis in call.attrs]
        return (view(Transpose, order and tuple(map(order.index, range(rank))), grad),)


def transpose(input: Tensor, dims: Ints | None) -> Tensor:
    """A view whose axis i is the input's axis `dims[i]`. None reverses the axes.

    >>> ops.transpose(Tensor([[1, 2, 3]]), (1, 0)).tolist()
    [[1], [2], [3]]
    """
    return view(Transpose, dims, input)


def permute(input: Tensor, axis: Ints) -> Tensor:
    """See `transpose`.

    >>> ops.permute(ops.zeros((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    return view(Transpose, axis, input)


def _swapped(dims: Shape, rank: int) -> Shape:
    (a,), (b,) = (arguments.axes("swapaxes", [dim], rank) for dim in dims)
    return tuple([b if axis == a else a if axis == b else axis for axis in range(rank)])


class SwapAxes(Viewing):
    """See `swapaxes`."""

    @classmethod
    def plain(cls, given: Any, x: Any) -> Shape:
        return tuple([checks.dimension("swapaxes", dim, x) for dim in given])

    @classmethod
    def infer(cls, dims: Shape, x: TensorType) -> TensorType:
        return _permuted(x, _swapped(dims, len(x.shape)))

    @staticmethod
    def recipe(attrs: Shape, x: TensorType, result: TensorType) -> Recipe:
        return np.ndarray.transpose, _swapped(attrs, len(x.shape))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (view(SwapAxes, call.attrs, grad),)


def swapaxes(input: Tensor, axis0: Dim, axis1: Dim) -> Tensor:
    """A view with two axes exchanged.

    >>> ops.swapaxes(ops.zeros((2, 3, 4)), 0, -1).shape
    (4, 3, 2)
    """
    return view(SwapAxes, (axis0, axis1), input)


def swapdims(input: Tensor, dim0: Dim, dim1: Dim) -> Tensor:
    """See `swapaxes`.

    >>> ops.swapdims(ops.zeros((2, 3, 4)), 0, 1).shape
    (3, 2, 4)
    """
    return swapaxes(input, dim0, dim1)


def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A Tensor of any other rank stays as it is.

    >>> ops.t(Tensor([[1, 2]])).tolist()
    [[1], [2]]
    """
    x = as_tensor("t", "input", input)
    return view(Transpose, None, x) if len(x._source.type.shape) == 2 else x


def movedim(x: Tensor, source: Ints, destination: Ints) -> Tensor:
    """A view in which the axes `source` are at `destination`, and the others keep their order.

    >>> ops.movedim(ops.zeros((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    rank = len(as_tensor("movedim", "x", x)._source.type.shape)
    if type(source) is not int or type(destination) is not int:
        source, destination = [arguments.dimensions("movedim", dims, x) for dims in (source, destination)]
    return view(Transpose, _moved(source, destination, rank), x)


@functools.lru_cache(maxsize=256)
def _moved(source: int | Shape, destination: int | Shape, rank: int) -> Shape:
    old, new = [arguments.axes("movedim", _as_tuple(dims), rank) for dims in (source, destination)]
    if len(old) != len(new):
        raise ValueError(complaint("movedim", "destination", f"of {len(old)} axes, like 'source'", destination))
    moved, others = dict(zip(new, old, strict=True)), (axis for axis in range(rank) if axis not in old)
    return tuple([moved[axis] if axis in moved else next(others) for axis in range(rank)])


moveaxis = movedim


class BroadcastTo(Viewing):
    """See `broadcast_to`."""

    writable = False
    backward = staticmethod(passed_on)

    def __init__(self, shape: Ints) -> None:
        self.shape = shape

    def __call__(self, input: Tensor) -> Tensor:
        return view(BroadcastTo, self.shape, input)

    @classmethod
    def plain(cls, given: Any, x: Any) -> Shape:
        return whole_numbers(cls.name, "shape", given)

    @classmethod
    def infer(cls, attrs: int | Shape, x: TensorType) -> TensorType:
        shape = _as_tuple(attrs)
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
    def recipe(attrs: Any, x: TensorType, result: TensorType) -> Recipe:
        if x.strides != dense_strides(x.shape) or not result.size:
            return np.broadcast_to, result.shape
        return _read_only, (result.shape, x.dtype.numpy, tuple([n * x.dtype.itemsize for n in result.strides]))


def _read_only(contiguous: Array, layout: tuple[Shape, Any, Shape]) -> Array:
    """It takes a quarter of the time of `np.broadcast_to`."""
    shape, dtype, strides = layout
    array: Array = np.ndarray(shape, dtype, contiguous, 0, strides)
    array.setflags(False)  # type: ignore[call-arg]  # the keyword takes twice as long
    return array


def broadcast_to(input: Tensor, shape: Ints) -> Tensor:
    """A read-only view that repeats the input to fill a shape. A size of -1 keeps the input's.

    >>> ops.broadcast_to(Tensor([1, 2]), (2, -1)).tolist()
    [[1, 2], [1, 2]]
    """
    return view(BroadcastTo, shape, input)
