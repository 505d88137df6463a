"""Operators that put the elements in another order, in new memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msops.compiler.tasks.gather import Gather
from msops.compiler.tasks.pieces import assemble
from msops.compiler.terms import Constant, Lowering, Map, Term, copy
from msops.dtype import int64
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import Shape, TensorType, result_type, tensor_type
from msops.kernels import source
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, whole_number, whole_numbers
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand
from msops.ops.shape_ops import base, runs
from msops.ops.shape_ops.base import replaced
from msops.ops.shape_ops.views import ravel, reshape
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor


class ReverseV2(Primitive):
    """See `flip`."""

    def __init__(self, axis: Ints) -> None:
        self.axis = axis

    def __call__(self, input: Tensor) -> Tensor:
        return flip(input, self.axis)

    @classmethod
    def infer(cls, dims: Shape, x: TensorType) -> TensorType:
        checks.tensor(cls.name, "input", x)
        arguments.axes(cls.name, dims, len(x.shape))
        return result_type(x.dtype, x.shape, [x])

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        shape, axes = x.type.shape, arguments.axes(cls.name, at.attrs, len(x.type.shape))
        strides = [-stride if axis in axes else stride for axis, stride in enumerate(x.type.strides)]
        last = sum([(shape[axis] - 1) * stride for axis, stride in enumerate(x.type.strides) if axis in axes])
        return copy(at.type, base.restrided(x, shape, strides, last))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply(ReverseV2, call.attrs, grad),)


def flip(input: Tensor, dims: Ints) -> Tensor:
    """A copy in which some axes run backward.

    >>> ops.flip(Tensor([[1, 2], [3, 4]]), [1]).tolist()
    [[2, 1], [4, 3]]
    """
    return apply(ReverseV2, arguments.dimensions("ReverseV2", dims, input), input)


def reverse(x: Tensor, axis: Ints) -> Tensor:
    """See `flip`.

    >>> ops.reverse(Tensor([1, 2, 3]), (0,)).tolist()
    [3, 2, 1]
    """
    return flip(x, axis)


class Roll(Primitive):
    """See `roll`."""

    def __init__(self, shifts: Ints, dims: Ints | None = None) -> None:
        self.shifts, self.dims = shifts, dims

    def __call__(self, input: Tensor) -> Tensor:
        return roll(input, self.shifts, self.dims)

    @classmethod
    def infer(cls, attrs: tuple[Shape, Shape], x: TensorType) -> TensorType:
        shifts, dims = attrs
        checks.tensor(cls.name, "input", x)
        if len(shifts) != len(dims):
            raise ValueError(complaint(cls.name, "shifts", f"one for each of the axes {dims}", shifts))
        for dim in dims:
            base.existing_axis(cls.name, dim, x)
        return result_type(x.dtype, x.shape, [x])

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        total = [0] * len(x.type.shape)
        for shift, dim in zip(*at.attrs, strict=True):
            total[dim] += shift
        axes = [runs.of_axis("circular", n, shift, -shift) for n, shift in zip(x.type.shape, total, strict=True)]
        return assemble(at.type, runs.pieces(at.type, x, axes), may_fuse=False)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        shifts, dims = call.attrs
        return (apply(Roll, (tuple([-shift for shift in shifts]), dims), grad),)


def roll(input: Tensor, shifts: Ints, dims: Ints | None = None) -> Tensor:
    """Move the elements on along some axes, or along the flattened input. Those that leave come back at the start.

    >>> ops.roll(Tensor([1, 2, 3]), 1).tolist()
    [3, 1, 2]
    """
    shifts = (shifts,) if type(shifts) is int else whole_numbers("Roll", "shifts", shifts)
    if dims := arguments.dimensions("Roll", dims, input):
        return apply(Roll, (shifts, dims), input)
    x = as_tensor("Roll", "input", input)
    return reshape(apply(Roll, (shifts, (0,)), ravel(x)), x.shape)


class ReverseSequence(Primitive):
    """See `reverse_sequence`."""

    can_fail = True

    def __init__(self, seq_dim: int, batch_dim: int = 0) -> None:
        self.seq_dim = whole_number(self.name, "seq_dim", seq_dim)
        self.batch_dim = whole_number(self.name, "batch_dim", batch_dim)

    def __call__(self, x: Tensor, seq_lengths: Tensor) -> Tensor:
        return reverse_sequence(x, seq_lengths, self.seq_dim, self.batch_dim)

    @classmethod
    def infer(cls, dims: Shape, x: TensorType, lengths: TensorType) -> TensorType:
        checks.tensor(cls.name, "x", x)
        checks.kind(cls.name, "seq_lengths", lengths, "iu")
        _, batch = arguments.axes(cls.name, dims, len(x.shape))
        if lengths.shape != (x.shape[batch],):
            raise ValueError(complaint(cls.name, "seq_lengths", f"of the shape {(x.shape[batch],)}", lengths.shape))
        return tensor_type(x.dtype, x.shape)

    @classmethod
    def lower(cls, at: Lowering, x: Term, lengths: Term) -> Term:
        shape = x.type.shape
        axis, batch = arguments.axes(cls.name, at.attrs, len(shape))
        size, ones = shape[axis], (1,) * len(shape)
        by_batch = replaced(ones, batch, shape[batch])
        length = source.cast("{0}", lengths.type.dtype, int64)
        # A bad length becomes an index that the gather refuses, and from which the length can be told.
        inside = f"where({{1}} < {length}, {length} - 1 - {{1}}, {{1}})"
        index = Map(
            tensor_type(int64, replaced(by_batch, axis, size)),
            f"where({length} < 0, {length} - {{2}}, where({length} > {{2}}, {length}, {inside}))",
            base.restrided(lengths, by_batch, lengths.type.strides * len(shape)),
            base.positions_along(int64, size, len(shape) - axis - 1),
            Constant(size),
        )

        def error(bad: int) -> Exception:
            return IndexOutOfRangeError(
                complaint(cls.name, "seq_lengths", f"in [0, {size}]", bad + size if bad < 0 else bad)
            )

        return Gather(at.type, base.restrided(index, shape, index.type.strides), x, axis, at.fault(index, error))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, None]:
        return apply(ReverseSequence, call.attrs, grad, call.operands[1]), None


def reverse_sequence(x: Tensor, seq_lengths: Tensor, seq_dim: int, batch_dim: int = 0) -> Tensor:
    """Reverse the first `seq_lengths[i]` elements along `seq_dim`, for each position i along `batch_dim`.

    >>> ops.reverse_sequence(Tensor([[1, 2, 3], [4, 5, 6]]), Tensor([2, 3]), 1).tolist()
    [[2, 1, 3], [6, 5, 4]]
    """
    lengths = Operand.result_class(seq_lengths) if isinstance(seq_lengths, (tuple, list)) else seq_lengths
    return apply(ReverseSequence, whole_numbers("ReverseSequence", "seq_dim", (seq_dim, batch_dim)), x, lengths)
