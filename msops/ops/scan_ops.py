"""Running sums, products and extremes. Floats add and multiply in float64."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.tasks.scan import Kind, Scan
from msops.compiler.terms import Lowering, Term, at_least_1d, results_of, seen_as
from msops.dtype import Type, float64, int32, int64, pytype_to_dtype
from msops.graph.types import TensorType, result_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.primitive import Primitive
from msops.ops.sort_ops.base import ValuesAndIndices, added_at, check_index_fits, with_indices
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor

#: The axis, `exclusive`, `reverse`, and the result's dtype if it is not the input's
Attrs = tuple[int, bool, bool, Type | None]


def _like(dtype: Type, x: Term) -> TensorType:
    return result_type(dtype, x.type.shape, [x.type])


class CumSum(Primitive):
    """`CumSum(exclusive, reverse)(x, axis)`. An `exclusive` sum leaves each element out of its own result."""

    kind: ClassVar[Kind] = Kind.SUM

    def __init__(self, exclusive: bool = False, reverse: bool = False) -> None:
        self.exclusive = checks.flag(self.name, "exclusive", exclusive)
        self.reverse = checks.flag(self.name, "reverse", reverse)

    def __call__(self, input: Tensor, axis: Dim) -> Tensor:
        axis = axis if type(axis) is int else checks.dimension(self.name, axis, input)
        return apply(CumSum, (axis, self.exclusive, self.reverse, None), input)

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType, *_: TensorType) -> TensorType:
        checks.tensor(cls.name, "x", x)
        checks.axis(cls.name, attrs[0], x)
        result = result_type(attrs[3] or x.dtype, x.shape, [x])
        checks.kind(cls.name, "x", result, "iuf")
        return result

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        axis, exclusive, reverse, _ = at.attrs
        terms = [*map(at_least_1d, operands)]
        type, axis = _like(at.type.dtype, terms[0]), checks.axis(cls.name, axis, at.type)
        return seen_as(at.type, Scan(type, cls.kind, axis, *terms, exclusive=exclusive, reverse=reverse))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, ...]:
        axis, exclusive, reverse, _ = call.attrs
        return (apply(CumSum, (axis, exclusive, not reverse, None), grad),)


def cumsum(x: Tensor, axis: Dim, dtype: Any = None) -> Tensor:
    """The running sum along an axis, in the input's dtype. With `dtype`, the input is cast first.

    >>> ops.cumsum(Tensor([[1, 2, 3], [4, 5, 6]]), 1).tolist()
    [[1, 3, 6], [4, 9, 15]]
    """
    axis = axis if type(axis) is int else checks.dimension("CumSum", axis, x)
    return apply(CumSum, (axis, False, False, None if dtype is None else pytype_to_dtype(dtype)), x)


class Recurrence(CumSum):
    """Along an axis, `h[0] = 0` and `h[i + 1] = factors[i] * h[i] + terms[i]`; or the same from the other end."""

    kind = Kind.RECURRENCE

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, ...]:
        axis, _, reverse, _ = call.attrs
        by_terms = apply(Recurrence, (axis, True, not reverse, None), call.operands[0], grad)
        return by_terms * call.results[0], by_terms


class CumProd(CumSum):
    """`CumProd(exclusive, reverse)(x, axis)`. An `exclusive` product leaves each element out of its own result."""

    kind = Kind.PRODUCT

    def __call__(self, x: Tensor, axis: Dim) -> Tensor:
        axis = axis if type(axis) is int else checks.dimension(self.name, axis, x)
        return apply(CumProd, (axis, self.exclusive, self.reverse, None), x)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, ...]:
        """The product before an element, times what its successors make of it. Nothing divides, so zeros are fine."""
        (axis, exclusive, reverse, _), x = call.attrs, call.operands[0]
        x = x if x.dtype.kind == "f" else x.astype(float64)
        before = apply(CumProd, (axis, True, reverse, None), x)
        after = apply(Recurrence, (axis, True, not reverse, None), x, grad if exclusive else x * grad)
        return (before * (after if exclusive else after + grad),)


def cumprod(input: Tensor, dim: Dim, dtype: Any = None) -> Tensor:
    """The running product along an axis. Integers and bool give int64. With `dtype`, the input is cast first.

    >>> ops.cumprod(Tensor([1, 2, 3, 4]), 0).tolist()
    [1, 2, 6, 24]
    """
    dim = dim if type(dim) is int else checks.dimension("CumProd", dim, input)
    if dtype is not None:
        dtype = pytype_to_dtype(dtype)
    elif getattr(input, "dtype", float64).kind != "f":
        dtype = int64
    return apply(CumProd, (dim, False, False, dtype), input)


class Cummax(Primitive):
    """`Cummax(axis)(x)`: see `cummax`."""

    kind: ClassVar[Kind] = Kind.MAXIMUM
    index: ClassVar[Type] = int64

    def __init__(self, axis: int) -> None:
        self.axis = axis if isinstance(axis, str) else checks.integer(self.name, "axis", axis)

    def __call__(self, input: Tensor) -> ValuesAndIndices:
        return _running(type(self), input, self.axis)

    @classmethod
    def infer(cls, axis: int, x: TensorType) -> tuple[TensorType, ...]:
        checks.tensor(cls.name, "input", x)
        checks.kind(cls.name, "input", x, "iuf")
        check_index_fits(cls.name, (x.shape or (1,))[checks.axis(cls.name, axis, x)], cls.index)
        return with_indices(result_type(x.dtype, x.shape, [x]), cls.index)

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> tuple[Term, ...]:
        axis, x = checks.axis(cls.name, at.attrs, x.type), at_least_1d(x)
        return results_of(at, Scan(_like(x.type.dtype, x), cls.kind, axis, x, index=cls.index).results)

    @staticmethod
    def backward(call: Call, grad: Tensor, _: Tensor) -> tuple[Tensor]:
        return (added_at(call.operands[0], call.attrs, call.results[1], grad),)


def _running(op: type[Cummax], x: Tensor, axis: Any) -> ValuesAndIndices:
    axis = axis if type(axis) is int else checks.dimension(op.name, axis, x)
    return tuple.__new__(ValuesAndIndices, apply(op, axis, x))


def cummax(input: Tensor, axis: Dim) -> ValuesAndIndices:
    """The greatest element so far along an axis, and the int64 index of its last occurrence. NaN is greatest.

    >>> [y.tolist() for y in ops.cummax(Tensor([3, 1, 3, 7]), 0)]
    [[3, 3, 3, 7], [0, 0, 2, 3]]
    """
    return _running(Cummax, input, axis)


class Cummin(Cummax):
    """`Cummin(axis)(x)`: see `cummin`."""

    kind = Kind.MINIMUM
    index = int32


def cummin(input: Tensor, axis: Dim) -> ValuesAndIndices:
    """The least element so far along an axis, or NaN, and the index of its last occurrence: int32, as in MindSpore.

    >>> [y.tolist() for y in ops.cummin(Tensor([3, 5, 1]), 0)]
    [[3, 3, 1], [0, 0, 2]]
    """
    return _running(Cummin, input, axis)
