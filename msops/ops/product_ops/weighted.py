"""A product added to a tensor, each with a weight."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.products.contractions import Pattern
from msops.compiler.terms import Lowering, Term, compute
from msops.dtype import uint64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, result_type
from msops.kernels.products import working_dtype
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import shape_of
from msops.ops.backward import fitted
from msops.ops.primitive import Primitive
from msops.ops.product_ops.contraction import Contraction
from msops.ops.product_ops.matrices import AS_GIVEN, BatchMatMul, Ger, MatMul, MatMulExt, as_vector, bmm
from msops.ops.recording import Operand
from msops.ops.shape_ops.filling import ones
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_NUMBERS = int, float
_SUMMED_BATCH = Pattern((0, 1, 2), (0, 2, 3), (1, 3))

#: A product's class and its attributes
_Attrs = tuple[type[Contraction], Any]


class _Weighted(Primitive):
    """`beta * input + alpha * product` in one dtype. As one operator it takes one pass, also outside a graph.

    The weights are the last operands, and are left out if both are 1. Only floats can have others.
    """

    @classmethod
    def infer(cls, attrs: _Attrs, a: TensorType, b: TensorType, input: TensorType, *weights: TensorType) -> TensorType:
        shape = checks.broadcast_shape(attrs[0].name, attrs[0].infer(attrs[1], a, b), input)
        return result_type(a.dtype, shape, [input] if len(shape) == 2 else [])  # a transposed product costs no more

    @staticmethod
    def lower(at: Lowering, a: Term, b: Term, *others: Term) -> Term:
        op, attrs = at.attrs
        product = op.summed(result_type(at.type.dtype, op.infer(attrs, a.type, b.type).shape, [at.type]), attrs, a, b)
        formula = "{1} + {0}" if len(others) == 1 else "{2} * {1} + {3} * {0}"
        return compute(at.type, formula, [product, *others], working_dtype(at.type.dtype))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> list[Tensor | None]:
        (op, attrs), (a, b, _, *weights) = call.attrs, call.operands
        beta, alpha = weights or (1, 1)
        shape = _product_shape(op, attrs, a._source.type, b._source.type)
        of_product = grad if alpha == 1 else grad * alpha
        if shape != grad.shape:  # `input` was the larger
            of_product = fitted(of_product, ones(shape, a.dtype))
        of_input = grad if beta == 1 else grad * beta
        return [*op.backward(Call(attrs, *call[1:]), of_product), of_input, *[None] * len(weights)]


@functools.lru_cache(maxsize=1024)
def _product_shape(op: type[Contraction], attrs: Any, a: TensorType, b: TensorType) -> Shape:
    return op.infer(attrs, a, b).shape


def _scaled(x: Tensor, weight: float) -> Tensor:
    return x if weight == 1 and isinstance(weight, int) else x * weight


def _combined(input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    return _scaled(input, beta) + _scaled(product, alpha)


def _weights(op: str, input: Tensor, beta: float, alpha: float, truncates: bool = False) -> tuple[float, float]:
    """If it `truncates`, an integer tensor takes the weights as integers."""
    shape_of(op, "input", input)
    for name, weight in (("beta", beta), ("alpha", alpha)):
        if not isinstance(weight, (int, float)):
            raise TypeError(complaint(op, name, "an int or a float", checks.describe(weight)))
    return (int(beta), int(alpha)) if truncates and input.dtype.kind != "f" else (beta, alpha)


def _weighted(
    name: str,
    input: Tensor,
    op: type[Contraction],
    attrs: Any,
    a: Tensor,
    b: Tensor,
    beta: float,
    alpha: float,
    truncates: bool = False,
) -> Tensor:
    if isinstance(a, Operand) and isinstance(input, Operand) and type(beta) in _NUMBERS and type(alpha) in _NUMBERS:
        dtype = a._source.type.dtype
        if dtype is input._source.type.dtype:
            product: Any = op, attrs
            if beta == alpha == 1 and (dtype.kind == "f" or type(beta) is type(alpha) is int):
                return apply(_Weighted, product, a, b, input)
            if dtype.kind == "f":
                return apply(_Weighted, product, a, b, input, float(beta), float(alpha))
    weights = _weights(name, input, beta, alpha, truncates)
    return _combined(input, apply(op, attrs, a, b), *weights)


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * mm(mat1, mat2)`.

    >>> ops.addmm(Tensor([[1]]), Tensor([[1, 2]]), Tensor([[3], [4]]), beta=100).tolist()
    [[111]]
    """
    return _weighted("addmm", input, MatMul, AS_GIVEN, mat1, mat2, beta, alpha)


def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * mv(mat, vec)`. For integer tensors the weights are truncated.

    >>> ops.addmv(Tensor([1]), Tensor([[1, 2]]), Tensor([3, 4]), alpha=2).tolist()
    [23]
    """
    return _weighted("addmv", input, MatMulExt, AS_GIVEN, mat, as_vector("addmv", mat, vec), beta, alpha, True)


def addr(x: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * x + alpha * ger(vec1, vec2)`. For integer tensors the weights are truncated.

    >>> ops.addr(Tensor([[1, 1]]), Tensor([2]), Tensor([3, 4])).tolist()
    [[7, 9]]
    """
    return _weighted("addr", x, Ger, None, vec1, vec2, beta, alpha, True)


def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`. The tensors have one dtype, and integer ones need integer weights.

    >>> ops.baddbmm(Tensor([[[1]]]), Tensor([[[1, 2]]]), Tensor([[[3], [4]]])).tolist()
    [[[12]]]
    """
    shape_of("baddbmm", "input", input)
    shape_of("baddbmm", "batch1", batch1)
    if input.dtype is not batch1.dtype:
        raise TypeError(complaint("baddbmm", "input", f"of the dtype of 'batch1', {batch1.dtype}", input.dtype))
    if input.dtype.kind != "f":
        beta, alpha = checks.integer("baddbmm", "beta", beta), checks.integer("baddbmm", "alpha", alpha)
    return _weighted("baddbmm", input, BatchMatMul, AS_GIVEN, batch1, batch2, beta, alpha)


def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`. As in any sum, integers give int64.

    >>> ops.addbmm(Tensor([[1]]), Tensor([[[1]], [[2]]]), Tensor([[[3]], [[4]]])).tolist()
    [[12]]
    """
    a, b = shape_of("addbmm", "batch1", batch1), shape_of("addbmm", "batch2", batch2)
    if len(a) == len(b) == 3 and a[0] == b[0] and batch1.dtype.kind == "f":
        return _weighted("addbmm", input, Contraction, _SUMMED_BATCH, batch1, batch2, beta, alpha)
    product = bmm(batch1, batch2).sum(0, dtype=uint64 if batch1.dtype is uint64 else None)
    return _combined(input, product, *_weights("addbmm", input, beta, alpha))
