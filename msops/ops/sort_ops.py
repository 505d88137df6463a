"""Operators that order elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from msops.compiler.tasks.kth import kth
from msops.compiler.terms import Lowering, Term, at_least_1d, seen_as
from msops.dtype import int64
from msops.errors import complaint
from msops.graph.types import TensorType, reduced_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply_many
from msops.ops.primitive import Guard, Primitive
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


class KthValue(Primitive):
    """See `kthvalue`."""

    def __call__(self, x: Tensor, k: int, dim: Dim = -1, keepdim: bool = False) -> ValuesAndIndices:
        return kthvalue(x, k, dim, keepdim)

    @classmethod
    def infer(cls, attrs: tuple[int, bool], x: TensorType, k: TensorType) -> tuple[TensorType, ...]:
        dim, keepdim = attrs
        checks.tensor(cls.name, "x", x)
        checks.kind(cls.name, "x", x, "iuf")
        values = reduced_type(x.dtype, x, (checks.axis(cls.name, dim, x),), keepdim)
        return values, tensor_type(int64, values.shape, values.strides)

    @classmethod
    def guard(cls, attrs: tuple[int, bool], result: TensorType, *types: TensorType) -> Guard:
        size = (types[0].shape or (1,))[attrs[0]]

        def guard(x: Tensor, k: int) -> None:
            if not 1 <= k <= size:
                raise ValueError(complaint(cls.name, "k", f"in [1, {size}]", k))

        return guard

    @classmethod
    def lower(cls, at: Lowering, x: Term, k: Term) -> tuple[Term, ...]:
        axis, x = checks.axis(cls.name, at.attrs[0], x.type), at_least_1d(x)
        found = kth(reduced_type(x.type.dtype, x.type, (axis,), True), x, axis, k)
        return tuple([seen_as(value.type, term) for value, term in zip(at.node.results, found, strict=True)])


def kthvalue(
    input: Tensor, k: int, dim: Dim = -1, keepdim: bool = False, *, out: tuple[Tensor, Tensor] | None = None
) -> ValuesAndIndices:
    """The k-th smallest element along `dim`, counting from 1, and its int64 index.

    It is the one that a stable sort puts in k-th place. NaN is the largest value, and -0.0 equals 0.0.

    >>> values, indices = ops.kthvalue(Tensor([[7, 3, 5], [1, 1, 0]]), 2)
    >>> values.tolist(), indices.tolist()
    ([5, 1], [2, 0])
    """
    if type(k) is not int:
        k = checks.integer("KthValue", "k", k)
    if type(dim) is not int:
        dim = checks.dimension("KthValue", dim, input)
    if type(keepdim) is not bool:
        keepdim = checks.flag("KthValue", "keepdim", keepdim)
    if out is None:
        return tuple.__new__(ValuesAndIndices, apply_many(KthValue, (dim, keepdim), input, k))
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError(complaint("KthValue", "out", "a pair of Tensors", checks.describe(out)))
    apply_into(out, "out", KthValue, (dim, keepdim), input, k)
    return ValuesAndIndices(*out)
