"""Products of matrices and vectors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msops.compiler.tasks.products.contractions import Pattern
from msops.compiler.terms import Lowering, Term, compute
from msops.dtype import bool_
from msops.errors import complaint
from msops.graph.types import Shape, TensorType
from msops.kernels.products import working_dtype
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import shape_of
from msops.ops.product_ops.contraction import Contraction
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_ROW, _TERM, _COLUMN = -1, -2, -3  # labels; those of batch axes count from 0
AS_GIVEN = False, False


def _matrix_pattern(a: Shape, b: Shape, transposes: tuple[bool, bool] = AS_GIVEN) -> Pattern:
    """NumPy's rules: a vector is a row on the left and a column on the right, and batch axes broadcast."""
    batch = tuple(range(max(len(a), len(b), 2) - 2))

    def labels(rank: int, last: Shape, is_transposed: bool) -> Shape:
        return (_TERM,) if rank == 1 else batch[len(batch) + 2 - rank :] + (last[::-1] if is_transposed else last)

    out = batch + (_ROW,) * (len(a) > 1) + (_COLUMN,) * (len(b) > 1)
    return Pattern(labels(len(a), (_ROW, _TERM), transposes[0]), labels(len(b), (_TERM, _COLUMN), transposes[1]), out)


class MatMul(Contraction):
    """The product of two matrices, each of which may be transposed first."""

    parameters = "input", "mat2"
    #: The least and the greatest rank of an operand
    ranks: tuple[int, int | None] = 2, 2

    def __init__(self, transpose_a: bool = False, transpose_b: bool = False) -> None:
        if type(transpose_a) is not bool or type(transpose_b) is not bool:
            transpose_a = checks.flag(self.name, "transpose_a", transpose_a)
            transpose_b = checks.flag(self.name, "transpose_b", transpose_b)
        self.transpose_a, self.transpose_b = transpose_a, transpose_b

    def __call__(self, input: Tensor, mat2: Tensor) -> Tensor:
        return apply(MatMul, (self.transpose_a, self.transpose_b), input, mat2)

    @classmethod
    def pattern(cls, attrs: tuple[bool, bool], a: Shape, b: Shape) -> Pattern:
        for name, shape in zip(cls.parameters, (a, b), strict=True):
            checks.rank(cls.name, name, shape, *cls.ranks)
        return _matrix_pattern(a, b, attrs)


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices.

    >>> ops.mm(Tensor([[1, 2]]), Tensor([[3], [4]])).tolist()
    [[11]]
    """
    return apply(MatMul, AS_GIVEN, input, mat2)


class BatchMatMul(MatMul):
    """`MatMul` over the last two axes. The others broadcast."""

    parameters = "x", "y"
    ranks = 2, None

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return apply(BatchMatMul, (self.transpose_a, self.transpose_b), x, y)


def bmm(input_x: Tensor, mat2: Tensor) -> Tensor:
    """The products of the matrices in the last two axes. The others broadcast.

    >>> ops.bmm(ops.ones((5, 2, 3)), ops.ones((5, 3, 4))).shape
    (5, 2, 4)
    """
    return apply(BatchMatMul, AS_GIVEN, input_x, mat2)


class MatMulExt(MatMul):
    """See `matmul`."""

    parameters = "input", "other"
    ranks = 1, None


MatMulExt.name = "matmul"


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """`input @ other`, as in NumPy: a vector is a row on the left and a column on the right, and batches broadcast.

    Both have one dtype. float16 adds up in float32, and integers wrap.

    >>> ops.matmul(Tensor([[1, 2], [3, 4]]), Tensor([1, 10])).tolist()
    [21, 43]
    """
    return apply(MatMulExt, AS_GIVEN, input, other)


def mv(mat: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector, which may have any shape.

    >>> ops.mv(Tensor([[1, 2], [3, 4]]), Tensor([1, 10])).tolist()
    [21, 43]
    """
    return apply(MatMulExt, AS_GIVEN, mat, as_vector("mv", mat, vec))


def as_vector(op: str, mat: Tensor, vec: Tensor) -> Tensor:
    shape_of(op, "mat", mat, 2, 2)
    return vec if len(shape_of(op, "vec", vec)) == 1 else vec.reshape(-1)


class Dense(Contraction):
    """See `dense`."""

    parameters = "input", "weight", "bias"

    def __call__(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return dense(input, weight, bias)

    @classmethod
    def pattern(cls, attrs: None, a: Shape, b: Shape) -> Pattern:
        checks.rank(cls.name, "input", a, 1)
        checks.rank(cls.name, "weight", b, 1, 2)
        return _matrix_pattern(a, b, (False, True))

    @classmethod
    def infer(cls, attrs: None, *types: TensorType) -> TensorType:
        result, outputs = super().infer(attrs, *types), types[1].shape[:-1]
        if len(types) == 3 and types[2].shape not in ((), outputs, (1,) * len(outputs)):
            raise ValueError(complaint(cls.name, "bias", f"of the shape {outputs} or ()", types[2].shape))
        return result

    @classmethod
    def lower(cls, at: Lowering, a: Term, b: Term, bias: Term | None = None) -> Term:
        if bias is None:
            return super().lower(at, a, b)
        return compute(at.type, "{0} + {1}", [cls.summed(at.type, None, a, b), bias], working_dtype(at.type.dtype))

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> list[Tensor | None]:
        return [*super().backward(call, grad), grad][: len(call.operands)]


def dense(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, for a weight of the shape (outputs, inputs) or (inputs,).

    >>> ops.dense(Tensor([[1.0, 2.0]]), Tensor([[3.0, 4.0]]), Tensor([0.5])).tolist()
    [[11.5]]
    """
    result: Tensor = apply(Dense, None, input, weight) if bias is None else apply(Dense, None, input, weight, bias)
    return result


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """Each element of `input` times each of the vector `vec2`. The dtypes promote.

    >>> ops.outer(Tensor([1, 2]), Tensor([1, 10])).tolist()
    [[1, 10], [2, 20]]
    """
    ranks = len(shape_of("outer", "input", input)), len(shape_of("outer", "vec2", vec2))
    if ranks == (1, 1) and input.dtype is vec2.dtype is not bool_:
        return apply(Ger, None, input, vec2)
    return input.reshape(input.size, 1) * vec2


class Ger(Contraction):
    """See `ger`."""

    parameters = "input", "vec2"

    def __call__(self, input: Tensor, vec2: Tensor) -> Tensor:
        return apply(Ger, None, input, vec2)

    @classmethod
    def pattern(cls, attrs: None, a: Shape, b: Shape) -> Pattern:
        checks.rank(cls.name, "input", a, 1, 1)
        checks.rank(cls.name, "vec2", b, 1, 1)
        return Pattern((_ROW,), (_COLUMN,), (_ROW, _COLUMN))


def ger(input: Tensor, vec2: Tensor) -> Tensor:
    """The outer product of two vectors of one dtype.

    >>> ops.ger(Tensor([1, 2]), Tensor([1, 10])).tolist()
    [[1, 10], [2, 20]]
    """
    return apply(Ger, None, input, vec2)
