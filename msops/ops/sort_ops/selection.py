"""Single elements by their rank, in linear time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msops.compiler.tasks.extremes import first_extreme
from msops.compiler.tasks.kth import kth
from msops.compiler.terms import Constant, Lowering, Map, Term, at_least_1d, results_of
from msops.dtype import float64, int64
from msops.errors import complaint
from msops.graph.types import TensorType, reduced_type
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.primitive import Guard, Primitive
from msops.ops.sort_ops.base import ValuesAndIndices, added_at, with_indices, zero_index
from msops.ops.sort_ops.sorting import sort
from msops.ops.tape import Call
from msops.ops.writes import apply_into

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Tensor


class KthValue(Primitive):
    """See `kthvalue`."""

    def __call__(self, x: Tensor, k: int, dim: Dim = -1, keepdim: bool = False) -> ValuesAndIndices:
        return kthvalue(x, k, dim, keepdim)

    @classmethod
    def infer(cls, attrs: tuple[int, bool], x: TensorType, k: TensorType) -> tuple[TensorType, ...]:
        dim, keepdim = attrs
        checks.tensor(cls.name, "x", x)
        checks.kind(cls.name, "x", x, "iuf")
        return with_indices(reduced_type(x.dtype, x, (checks.axis(cls.name, dim, x),), keepdim), int64)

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
        return results_of(at, kth(reduced_type(x.type.dtype, x.type, (axis,), True), x, axis, k))

    @staticmethod
    def backward(call: Call, grad: Tensor, _: Tensor) -> tuple[Tensor, None]:
        return added_at(call.operands[0], call.attrs[0], call.results[1], grad), None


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
        return tuple.__new__(ValuesAndIndices, apply(KthValue, (dim, keepdim), input, k))
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError(complaint("KthValue", "out", "a pair of Tensors", checks.describe(out)))
    apply_into(out, "out", KthValue, (dim, keepdim), input, k)
    return ValuesAndIndices(*out)


class Median(Primitive):
    """`Median(global_median, axis, keep_dims, ignore_nan)(x)`: see `median`. A global one has the index 0."""

    def __init__(
        self, global_median: bool = False, axis: int = 0, keep_dims: bool = False, ignore_nan: bool = False
    ) -> None:
        self.global_median = checks.flag(self.name, "global_median", global_median)
        self.axis = axis if isinstance(axis, str) else checks.integer(self.name, "axis", axis)
        self.keep_dims = checks.flag(self.name, "keep_dims", keep_dims)
        self.ignore_nan = checks.flag(self.name, "ignore_nan", ignore_nan)
        if global_median and keep_dims:
            raise ValueError(complaint(self.name, "keep_dims", "False for a global median", keep_dims))

    def __call__(self, x: Tensor) -> ValuesAndIndices:
        function = nanmedian if self.ignore_nan else median
        if not self.global_median:
            return function(x, self.axis, self.keep_dims)
        return ValuesAndIndices(function(x.reshape(-1))[0], zero_index())

    @classmethod
    def infer(cls, attrs: tuple[int, bool], x: TensorType) -> tuple[TensorType, ...]:
        checks.tensor(cls.name, "x", x)
        checks.kind(cls.name, "x", x, "iuf")
        axis = checks.axis(cls.name, attrs[0], x)
        if x.shape and not x.shape[axis]:
            raise ValueError(complaint(cls.name, "x", f"of some elements along the axis {axis}", x.shape))
        return with_indices(reduced_type(x.dtype, x, (axis,), attrs[1]), int64)

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> tuple[Term, ...]:
        axis, x = checks.axis(cls.name, at.attrs[0], x.type), at_least_1d(x)
        type = reduced_type(x.type.dtype, x.type, (axis,), True)
        middle = kth(type, x, axis, Constant((x.type.shape[axis] + 1) // 2))
        if type.dtype.kind != "f":
            return results_of(at, middle)
        greatest = first_extreme(type, int64, x, axis, False)
        formula = f"where(maths.isnan({source.cast('{0}', type.dtype, float64)}), {{1}}, {{2}})"
        pairs = zip(greatest, middle, strict=True)
        return results_of(at, [Map(nan.type, formula, greatest[0], nan, found, itemsize=8) for nan, found in pairs])

    @staticmethod
    def backward(call: Call, grad: Tensor, _: Tensor) -> tuple[Tensor]:
        return (added_at(call.operands[0], call.attrs[0], call.results[1], grad),)


def median(input: Tensor, axis: Dim = -1, keepdims: bool = False) -> ValuesAndIndices:
    """The middle element of a stable sort along an axis, the lower if there are two, and its int64 index.

    A row that has a NaN gives its first NaN.

    >>> [y.tolist() for y in ops.median(Tensor([[7, 3, 5, 9], [1, 2, 0, 4]]))]
    [[5, 1], [2, 0]]
    """
    if type(axis) is not int:
        axis = checks.dimension("Median", axis, input)
    if type(keepdims) is not bool:
        keepdims = checks.flag("Median", "keepdims", keepdims)
    return tuple.__new__(ValuesAndIndices, apply(Median, (axis, keepdims), input))


def nanmedian(input: Tensor, axis: Dim = -1, keepdims: bool = False) -> ValuesAndIndices:
    """The `median` of the elements that are not NaN, if there are any.

    >>> [y.item() for y in ops.nanmedian(Tensor([7.0, np.nan, 3.0, 5.0]))]
    [5.0, 3]
    """
    if getattr(input, "dtype", int64).kind != "f" or not input.size or not input.ndim:
        return median(input, axis, keepdims)
    axis, keepdims = checks.dimension("Median", axis, input), checks.flag("Median", "keepdims", keepdims)
    order = sort(input, axis)[1]
    ranks = ((input == input).sum(axis, True) - 1).maximum(0) // 2
    indices = order.gather_elements(axis, ranks).astype(int64)
    values = input.gather_elements(axis, indices)
    return ValuesAndIndices(*[y if keepdims else y.squeeze(axis) for y in (values, indices)])
