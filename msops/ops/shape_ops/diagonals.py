"""Diagonals and triangles. To fuse, each is a formula over a row and a column of positions: no mask is stored."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.tasks.patch import Patch, patched
from msops.compiler.tasks.pieces import assemble
from msops.compiler.tasks.triangles import faster_triangle
from msops.compiler.terms import Constant, Lowering, Map, Term, copy
from msops.dtype import Type, float32, int64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, result_type, strided_type, tensor_type
from msops.kernels import source
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, whole_number, whole_numbers
from msops.ops.primitive import Primitive
from msops.ops.shape_ops import base, runs
from msops.ops.shape_ops.filling import dtype_or
from msops.ops.shape_ops.views import movedim, ravel, reshape
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_ON_DIAGONAL = "{0}.equals({1})"


def _banded(type: TensorType, test: str, x: Term, diagonal: Term) -> Map:
    """`x` where the column minus the row passes a test against `diagonal`, and 0 elsewhere."""
    rows, columns = type.shape[-2:]
    index = base.index_dtype(rows, columns)
    kept = test.format("({2} - {3})", source.cast("{1}", int64, index))
    formula = f"where({kept}, {source.cast('{0}', x.type.dtype, type.dtype)}, 0)"
    places = base.positions_along(index, columns), base.positions_along(index, rows, 1)
    return Map(type, formula, x, diagonal, *places, itemsize=index.itemsize)


class Band(Primitive):
    """Keeps some diagonals of the last two axes. The operands are the tensor and the number of a diagonal."""

    #: 1 to keep what lies below the diagonal, and -1 for above
    sign: ClassVar[int]

    def __init__(self, diagonal: int = 0) -> None:
        self.diagonal = whole_number(self.name, "diagonal", diagonal)

    @classmethod
    def of(cls, x: Tensor, diagonal: int) -> Tensor:
        if type(diagonal) is not int or not -0x40000000 < diagonal < 0x40000000:  # it must fit `index_dtype`
            most = max(as_tensor(cls.name, "input", x).shape[-2:], default=0)
            diagonal = max(-most, min(whole_number(cls.name, "diagonal", diagonal), most))
        return apply(cls, None, x, diagonal)

    @classmethod
    def infer(cls, attrs: None, x: TensorType, diagonal: TensorType) -> TensorType:
        checks.tensor(cls.name, "input", x)
        if len(x.shape) < 2:
            raise ValueError(complaint(cls.name, "input", "of two or more axes", f"shape {x.shape}"))
        return result_type(x.dtype, x.shape, [x])

    @classmethod
    def lower(cls, at: Lowering, x: Term, diagonal: Term) -> Term:
        formula = _banded(at.type, "{0} <= {1}" if cls.sign > 0 else "{0} >= {1}", x, diagonal)
        return faster_triangle(formula, cls.sign) if at.alone else formula

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor, None]:
        return apply(cls, None, grad, call.operands[1]), None


class Tril(Band):
    """See `tril`."""

    sign = 1

    def __call__(self, x: Tensor) -> Tensor:
        return Tril.of(x, self.diagonal)


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """Zeros above a diagonal of the last two axes. The main one is 0, and those above it are positive.

    >>> ops.tril(Tensor([[1, 2], [3, 4]])).tolist()
    [[1, 0], [3, 4]]
    """
    return Tril.of(input, diagonal)


class Triu(Band):
    """See `triu`."""

    sign = -1

    def __call__(self, input: Tensor) -> Tensor:
        return Triu.of(input, self.diagonal)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """Zeros below a diagonal of the last two axes. The main one is 0, and those above it are positive.

    >>> ops.triu(Tensor([[1, 2], [3, 4]]), 1).tolist()
    [[0, 2], [0, 0]]
    """
    return Triu.of(input, diagonal)


def _in_reach(diagonal: int, type: TensorType) -> Term:
    return Constant(max(-type.shape[-2], min(diagonal, type.shape[-1])))


def _on_zeros(type: TensorType, x: Term, offset: int) -> Term:
    """Matrices with `x` on one diagonal. Clearing them first is faster than a formula, but cannot fuse."""
    part, start = _diagonal_of(type, offset, (len(type.shape) - 2, len(type.shape) - 1))
    return patched(type, None, [Patch(x, part, start)])


def _diagonal_of(x: TensorType, offset: int, axes: Shape) -> tuple[TensorType, int]:
    """The view of a diagonal, as a last axis in place of two others, and the element at which it starts."""
    (rows, down), (columns, across) = [(x.shape[axis], x.strides[axis]) for axis in axes]
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    shape = [*[x.shape[axis] for axis in others], max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)]
    strides = [*[x.strides[axis] for axis in others], down + across]
    return strided_type(x.dtype, shape, strides), offset * (across if offset > 0 else -down)


class Eye(Primitive):
    """See `eye`."""

    backward = None

    def __call__(self, n: int, m: int, dtype: Any) -> Tensor:
        return eye(n, m, dtype)

    @classmethod
    def infer(cls, attrs: tuple[Shape, Type, int]) -> TensorType:
        """The last attribute is the number of the diagonal."""
        return base.new_type(cls.name, attrs[1], attrs[0])

    @staticmethod
    def lower(at: Lowering) -> Term:
        if at.alone:
            return _on_zeros(at.type, Constant(1), at.attrs[2])
        return _banded(at.type, _ON_DIAGONAL, Constant(1), _in_reach(at.attrs[2], at.type))


def eye(n: int, m: int | None = None, dtype: Any = None) -> Tensor:
    """A matrix of `n` rows and `m` columns with ones on its diagonal. By default it is square, and of float32.

    >>> ops.eye(2, 3, msops.int32).tolist()
    [[1, 0, 0], [0, 1, 0]]
    """
    return apply(Eye, (whole_numbers("Eye", "n", (n, n if m is None else m)), dtype_or(float32, dtype), 0))


class Diag(Primitive):
    """See `diag`.

    The attributes are the shape of the matrices and the number of their diagonal that gets the operand's last axis.
    """

    def __call__(self, input: Tensor) -> Tensor:
        return diag(input)

    @classmethod
    def infer(cls, attrs: tuple[int, int, int], x: TensorType) -> TensorType:
        return base.new_type(cls.name, x.dtype, (*x.shape[:-1], *attrs[:2]))

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        (rows, _, offset), (*batch, length) = at.attrs, x.type.shape
        if at.alone:
            return _on_zeros(at.type, x, offset)
        if length < rows:
            before, zero = min(max(-offset, 0), rows), copy(tensor_type(x.type.dtype, ()), Constant(0))
            widths = [*[(n, 0, 0) for n in batch], (length, before, rows - before - length)]
            by_row = tensor_type(x.type.dtype, (*batch, rows))
            x = assemble(by_row, runs.pieces(by_row, x, [runs.of_axis("constant", *w) for w in widths], zero), False)
        column = base.restrided(x, (*batch, rows, 1), (*x.type.strides, 0))
        return _banded(at.type, _ON_DIAGONAL, column, _in_reach(offset, at.type))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply(Diagonal, (call.attrs[2], -2, -1), grad),)


def diag(input: Tensor) -> Tensor:
    """The matrix with a vector on its diagonal. At any rank, the result has the input's shape twice.

    >>> ops.diag(Tensor([1, 2])).tolist()
    [[1, 0], [0, 2]]
    """
    x = as_tensor("Diag", "input", input)
    type = x._source.type
    if len(type.shape) == 1:
        return apply(Diag, (type.size, type.size, 0), x)
    base.existing_axis("Diag", 0, type)
    return reshape(diag(ravel(x)), type.shape * 2)


class Diagonal(Primitive):
    """See `diagonal`. The attributes are the offset and the two axes."""

    @classmethod
    def infer(cls, attrs: tuple[int, int, int], x: TensorType) -> TensorType:
        checks.tensor(cls.name, "input", x)
        part, _ = _diagonal_of(x, attrs[0], arguments.axes(cls.name, attrs[1:], len(x.shape)))
        return tensor_type(x.dtype, part.shape)

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        part, start = _diagonal_of(x.type, at.attrs[0], arguments.axes(cls.name, at.attrs[1:], len(x.type.shape)))
        return copy(at.type, base.restrided(x, part.shape, part.strides, start))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        (offset, *dims), shape = call.attrs, call.operands[0].shape
        return (movedim(apply(Diag, (shape[dims[0]], shape[dims[1]], offset), grad), (-2, -1), dims),)


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy of a diagonal of two axes, as a new last axis in their place.

    >>> ops.diagonal(Tensor([[1, 2], [3, 4]]), -1).tolist()
    [3]
    """
    return apply(Diagonal, whole_numbers("Diagonal", "offset", (offset, dim1, dim2)), input)
