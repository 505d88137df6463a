"""Joining tensors along an axis, and cutting them apart. Each is the other's gradient. The parts are views."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from operator import getitem
from typing import TYPE_CHECKING, Any

from msops import dtype as dtypes
from msops.compiler.tasks.pieces import Piece, assemble
from msops.compiler.terms import Lowering, Term
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, strided_type
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, at_least, one_axis, whole_number, whole_numbers
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand, this_thread, wrap
from msops.ops.shape_ops import base
from msops.ops.shape_ops.base import replaced
from msops.ops.shape_ops.padding import pad
from msops.ops.shape_ops.viewing import Recipe, Viewing, view
from msops.ops.tape import Call, untaped

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Ints, Tensor

#: One position along an axis, which the part then lacks; or the start and the length of a run of them
Cut = tuple[int] | tuple[int, int]

_MAX_JOINED = 4096  # tensors in one operator, each of which takes room on the stack of the launch


def _common_dtype(op: str, tensors: Sequence[TensorType]) -> dtypes.Type:
    dtype = tensors[0].dtype
    for x in tensors:
        checks.tensor(op, "tensors", x)
        if (promoted := dtypes.promote(dtype, x.dtype)) is None:
            raise TypeError(complaint(op, "tensors", "of types that one dtype holds", f"{dtype} and {x.dtype}"))
        dtype = promoted
    return dtype


class Concat(Primitive):
    """See `concat`."""

    def __init__(self, axis: int = 0) -> None:
        self.axis = axis

    def __call__(self, tensors: Sequence[Tensor]) -> Tensor:
        return _join(Concat, tensors, self.axis)

    @classmethod
    def infer(cls, dim: int, *tensors: TensorType) -> TensorType:
        first, different = tensors[0], [*dict.fromkeys(tensors)]
        dtype, axis = _common_dtype(cls.name, different), base.existing_axis(cls.name, dim, first)
        for x in different:
            if len(x.shape) != len(first.shape) or replaced(x.shape, axis) != replaced(first.shape, axis):
                expected = f"of one shape, except along axis {axis}"
                raise ValueError(complaint(cls.name, "tensors", expected, f"{first.shape} and {x.shape}"))
        shape = replaced(first.shape, axis, sum([x.shape[axis] for x in tensors]))
        model = max(different, key=lambda x: (x.strides.count(0) == x.shape.count(1), x.size))  # not broadcast
        return base.laid_out_like(cls.name, model, shape, dtype)

    @staticmethod
    def lower(at: Lowering, *tensors: Term) -> Term:
        return _joined(at, tensors)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, ...]:
        return _cut("Concat", _of_sizes, tuple([x.shape[call.attrs] for x in call.operands]), call.attrs, grad)


def _joined(at: Lowering, tensors: Sequence[Term]) -> Term:
    origin = (0,) * len(at.type.shape)
    axis = at.attrs % len(origin)
    starts = itertools.accumulate([x.type.shape[axis] for x in tensors[:-1]], initial=0)
    pieces = [Piece(x, replaced(origin, axis, start)) for x, start in zip(tensors, starts, strict=True)]
    return assemble(at.type, pieces, may_fuse=not at.alone)


def _join(op: type[Primitive], tensors: Sequence[Tensor], axis: int) -> Tensor:
    if not isinstance(tensors, (tuple, list)):
        raise TypeError(complaint(op.name, "tensors", "a tuple or list of Tensors", checks.describe(tensors)))
    if type(axis) is not int:
        axis = whole_number(op.name, "axis", axis)
    count = len(tensors)
    if count == 2:
        return apply(op, axis, tensors[0], tensors[1])
    if not count:
        raise ValueError(complaint(op.name, "tensors", "one or more Tensors", "none"))
    if count > _MAX_JOINED:
        return concat([_join(op, tensors[i : i + _MAX_JOINED], axis) for i in range(0, count, _MAX_JOINED)], axis)
    return apply(op, axis, *tensors)


def concat(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Join tensors along an axis. In a graph, what computes each of a few writes straight into the result.

    >>> ops.concat([Tensor([1]), Tensor([2, 3])]).tolist()
    [1, 2, 3]
    """
    return _join(Concat, tensors, axis)


cat = concat


class Stack(Primitive):
    """See `stack`."""

    def __init__(self, axis: int = 0) -> None:
        self.axis = axis

    def __call__(self, input_x: Sequence[Tensor]) -> Tensor:
        return stack(input_x, self.axis)

    @classmethod
    def infer(cls, dim: int, *tensors: TensorType) -> TensorType:
        shape, different = tensors[0].shape, [*dict.fromkeys(tensors)]
        dtype, (axis,) = _common_dtype(cls.name, different), arguments.axes(cls.name, [dim], len(shape) + 1)
        for x in different:
            if x.shape != shape:
                raise ValueError(complaint(cls.name, "tensors", "of one shape", f"{shape} and {x.shape}"))
        return base.new_type(cls.name, dtype, (*shape[:axis], len(tensors), *shape[axis:]))

    @staticmethod
    def lower(at: Lowering, *tensors: Term) -> Term:
        axis = at.attrs % len(at.type.shape)
        shape = replaced(at.type.shape, axis, 1)
        return _joined(
            at, [base.restrided(x, shape, (*x.type.strides[:axis], 0, *x.type.strides[axis:])) for x in tensors]
        )

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, ...]:
        return unbind(grad, call.attrs)


def stack(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis. A lone Tensor counts as a list of one.

    >>> ops.stack([Tensor([1, 2]), Tensor([3, 4])], 1).tolist()
    [[1, 3], [2, 4]]
    """
    return _join(Stack, [tensors] if isinstance(tensors, Operand) else tensors, axis)  # type: ignore[list-item]


class Portion(Viewing):
    """The attributes are an axis and a `Cut` of it."""

    @classmethod
    def plain(cls, given: Any, x: Any) -> Shape:
        dim, start, length = given
        return (
            one_axis("narrow", dim, x),
            whole_number("narrow", "start", start),
            whole_number("narrow", "length", length),
        )

    @staticmethod
    def infer(attrs: Shape, x: TensorType) -> TensorType:
        axis, _ = _located(attrs, x)
        if len(attrs) == 2:
            return strided_type(x.dtype, replaced(x.shape, axis), replaced(x.strides, axis))
        return strided_type(x.dtype, replaced(x.shape, axis, attrs[2]), x.strides)

    @classmethod
    def offset(cls, attrs: Shape, x: TensorType) -> int:
        axis, start = _located(attrs, x)
        return start * x.strides[axis]

    @staticmethod
    def recipe(attrs: Shape, x: TensorType, result: TensorType) -> Recipe:
        axis, start = _located(attrs, x)
        subscript = (*[slice(None)] * axis, start if len(attrs) == 2 else slice(start, start + attrs[2]))
        return getitem, subscript if result.shape else (*subscript, ...)  # without the dots, it would be a copy

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        """Only for a run. Single positions come from `unbind`, which has one rule for them all."""
        x = call.operands[0]._source.type
        axis, start = _located(call.attrs, x)
        widths = (0, 0) * (len(x.shape) - axis - 1) + (start, x.shape[axis] - start - call.attrs[2])
        return (pad(grad, widths),)


def _located(attrs: Shape, x: TensorType) -> tuple[int, int]:
    """The axis and the start of a `Portion`, both counted from 0."""
    axis, start = base.existing_axis("narrow", attrs[0], x), attrs[1]
    size = x.shape[axis]
    if not -size <= start <= size:
        raise ValueError(complaint("narrow", "start", f"in [{-size}, {size}]", start))
    start += size if start < 0 else 0
    if len(attrs) > 2 and not 0 <= attrs[2] <= size - start:
        raise ValueError(complaint("narrow", "length", f"in [0, {size - start}]", attrs[2]))
    return axis, start


def narrow(input: Tensor, axis: Dim, start: int, length: int) -> Tensor:
    """A view of `length` elements from `start` on, along an axis. A negative `start` counts from the end.

    >>> ops.narrow(Tensor([1, 2, 3, 4]), 0, 1, 2).tolist()
    [2, 3]
    """
    return view(Portion, (axis, start, length), input)


#: Gives the cuts from the operator's name, its argument and the length of the axis
Cutter = Callable[[str, Any, int], Sequence[Cut]]


@functools.lru_cache(maxsize=256)
def _portions(op: str, cutter: Cutter, how: Any, dim: int, x: TensorType) -> list[tuple[Any, TensorType, Any]]:
    """For each part, the attributes of its `Portion`, its type and its subscript."""
    axis, portions = base.existing_axis(op, dim, x), []
    for cut in cutter(op, how, x.shape[axis]):
        part = Portion.infer((axis, *cut), x)
        portions.append(((axis, *cut), part, Portion.recipe((axis, *cut), x, part)[1]))
    return portions


def _cut(op: str, cutter: Cutter, how: Any, dim: Dim, x: Tensor) -> tuple[Tensor, ...]:
    """The parts, with one entry on the tape for them all. So their gradient is one concatenation."""
    if not isinstance(x, Operand):
        x = as_tensor(op, "input", x)
    if type(dim) is not int:
        dim = one_axis(op, dim, x)
    portions, tape = _portions(op, cutter, how, dim, x._source.type), this_thread.tape
    if x._recording is None:
        array = x._array
        parts = tuple([wrap(part, array[subscript]) for _, part, subscript in portions])
    else:
        parts = untaped(tuple, (view(Portion, attrs, x) for attrs, _, _ in portions))
    if tape is not None and parts:
        tape.note(_joined_back, (Stack if cutter is _each else Concat, dim), (x,), parts)
    return parts


def _joined_back(call: Call, *grads: Tensor) -> tuple[Tensor]:
    op, axis = call.attrs
    return (_join(op, grads, axis),)


def _each(op: str, count: int | None, size: int) -> Sequence[Cut]:
    if count not in (None, size):
        raise ValueError(complaint(op, "num", f"the length of the axis, {size}", count))
    return [(position,) for position in range(size)]


def _of_sizes(op: str, sizes: Shape, size: int) -> Sequence[Cut]:
    if min(sizes, default=-1) < 0 or sum(sizes) != size:
        raise ValueError(complaint(op, "split_size_or_sections", f"sizes that add up to {size}", sizes))
    return [*zip(itertools.accumulate(sizes[:-1], initial=0), sizes, strict=True)]


def _of_size(op: str, length: int, size: int) -> Sequence[Cut]:
    starts = range(0, size or 1, at_least(op, "split_size_or_sections", length, 1))
    return [(start, min(length, size - start)) for start in starts]


def _chunks(op: str, count: int, size: int) -> Sequence[Cut]:
    return _of_size(op, -(-size // at_least(op, "chunks", count, 1)) or 1, size)


def _sections(op: str, count: int, size: int) -> Sequence[Cut]:
    length, longer = divmod(size, at_least(op, "indices_or_sections", count, 1))
    return _of_sizes(op, (length + 1,) * longer + (length,) * (count - longer), size)


def _equal_sections(op: str, count: int, size: int) -> Sequence[Cut]:
    if size % at_least(op, "output_num", count, 1):
        raise ValueError(complaint(op, "output_num", f"a divisor of the length of the axis, {size}", count))
    return _sections(op, count, size)


class Split(Primitive):
    """Cut a Tensor into `output_num` views of one size."""

    def __init__(self, axis: int = 0, output_num: int = 1) -> None:
        self.axis, self.output_num = axis, at_least("Split", "output_num", output_num, 1)

    def __call__(self, input_x: Tensor) -> tuple[Tensor, ...]:
        return _cut("Split", _equal_sections, self.output_num, self.axis, input_x)


def split(tensor: Tensor, split_size_or_sections: Ints, axis: Dim = 0) -> tuple[Tensor, ...]:
    """Views of one length, of which the last may be shorter; or of each of a list of lengths.

    >>> [part.tolist() for part in ops.split(Tensor([1, 2, 3]), 2)]
    [[1, 2], [3]]
    """
    if type(split_size_or_sections) is int:
        return _cut("split", _of_size, split_size_or_sections, axis, tensor)
    sizes = whole_numbers("split", "split_size_or_sections", split_size_or_sections)
    if _is_list(split_size_or_sections):
        return _cut("split", _of_sizes, sizes, axis, tensor)
    return _cut("split", _of_size, sizes[0], axis, tensor)


def _is_list(value: Any) -> bool:
    return isinstance(value, (tuple, list, range)) or getattr(value, "ndim", 0) > 0


def chunk(input: Tensor, chunks: int, axis: Dim = 0) -> tuple[Tensor, ...]:
    """At most `chunks` views of one length, of which the last may be shorter.

    >>> [part.tolist() for part in ops.chunk(Tensor([1, 2, 3, 4]), 3)]
    [[1, 2], [3, 4]]
    """
    return _cut("chunk", _chunks, whole_number("chunk", "chunks", chunks), axis, input)


def tensor_split(input: Tensor, indices_or_sections: Ints, axis: Dim = 0) -> tuple[Tensor, ...]:
    """So many views, whose lengths differ by at most 1; or the slices between a list of positions.

    >>> [part.tolist() for part in ops.tensor_split(Tensor([1, 2, 3, 4]), 3)]
    [[1, 2], [3], [4]]
    """
    numbers = whole_numbers("tensor_split", "indices_or_sections", indices_or_sections)
    if not _is_list(indices_or_sections):
        return _cut("tensor_split", _sections, numbers[0], axis, input)
    x = as_tensor("tensor_split", "input", input)
    axis = base.existing_axis("tensor_split", one_axis("tensor_split", axis, x), x._source.type)
    whole = range(x.shape[axis])
    runs = [whole[start:stop] for start, stop in itertools.pairwise((None, *numbers, None))]
    if sum(sizes := tuple(map(len, runs))) == len(whole):
        return _cut("tensor_split", _of_sizes, sizes, axis, x)
    return tuple([narrow(x, axis, run.start, len(run)) for run in runs])  # positions that go back make them overlap


class Unstack(Primitive):
    """See `unstack`. If `num` is given, the axis must have that length."""

    def __init__(self, axis: int = 0, num: int | None = None) -> None:
        self.axis, self.num = axis, None if num is None else whole_number("Unstack", "num", num)

    def __call__(self, input_x: Tensor) -> tuple[Tensor, ...]:
        return _cut("Unstack", _each, self.num, self.axis, input_x)


def unstack(input_x: Tensor, axis: Dim = 0) -> tuple[Tensor, ...]:
    """A view for each position along an axis, without that axis.

    >>> [part.tolist() for part in ops.unstack(Tensor([[1, 2], [3, 4]]), 1)]
    [[1, 3], [2, 4]]
    """
    return _cut("Unstack", _each, None, axis, input_x)


def unbind(input: Tensor, dim: Dim = 0) -> tuple[Tensor, ...]:
    """See `unstack`.

    >>> [part.tolist() for part in ops.unbind(Tensor([[1, 2], [3, 4]]))]
    [[1, 2], [3, 4]]
    """
    return _cut("Unstack", _each, None, dim, input)
