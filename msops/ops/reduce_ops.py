"""Reductions. An `axis` of None or `()` means all axes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

from msops import dtype as dtypes
from msops.compiler.tasks.reductions import Positions, Reducer, reduce
from msops.compiler.terms import Constant, Lowering, Map, Term, at_least_1d, compute, copy, seen_as
from msops.dtype import Type, bool_, float32, float64, int32, int64, pytype_to_dtype, uint8
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, dense_strides, reduced_type, result_type
from msops.kernels import source
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.primitive import Primitive
from msops.ops.sort_ops import ValuesAndIndices
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Dim, Ints, Tensor

#: The axes as given, whether to keep them, and the result's dtype if it is not the input's
Attrs = tuple[Shape, bool, Type | None]


def float_for(dtype: Type) -> Type:
    """The type that a float is computed in."""
    return float64 if dtype is float64 else float32


def total(x: Term, axes: Shape, dtype: Type) -> Term:
    """The sum of `x` as `dtype`; for floats, in float64."""
    if dtype.kind == "f":
        return reduce(Reducer("add", float_for(dtype), float64), x, axes)
    narrow = x.type.dtype.itemsize <= 2 and x.type.dtype.kind != "f"  # so that a few hundred cannot overflow an int32
    return reduce(Reducer("add", int32 if narrow and dtype.itemsize == 8 else dtype, dtype), x, axes)


def extreme(name: str, x: Term, axes: Shape, type: TensorType) -> Term:
    """The "maximum" or the "minimum", as `type`. NaN wins both."""
    if x.type.dtype.kind != "f":
        working = uint8 if x.type.dtype is bool_ else x.type.dtype
        return copy(type, reduce(Reducer(name, working, working), x, axes))
    floating = float_for(x.type.dtype)
    key = dtypes.bits_of(floating)
    keys = reduce(Reducer(name, key, key, f"reducers.key_for_{name}({{0}})", floating), x, axes)
    return compute(type, f"reducers.from_key({{0}}, dtype.{floating.name})", [keys], key, floating)


def _truth(name: str, x: Term, axes: Shape) -> Term:
    return reduce(Reducer(name, uint8, uint8, source.cast("{0}", bool_, uint8), bool_), x, axes)


class Reduction(Primitive):
    """`Reduction(keep_dims)(x, axis)`. A subclass says how to reduce a tensor that has some elements."""

    #: The result for no elements, or None if that is an error
    of_nothing: ClassVar[float | None] = None

    def __init__(self, keep_dims: bool = False) -> None:
        self.keep_dims = checks.flag(self.name, "keep_dims", keep_dims)

    def __call__(self, x: Tensor, axis: Ints | None = ()) -> Tensor:
        return _reduce(type(self), x, axis, self.keep_dims)

    @classmethod
    def axes(cls, attrs: Attrs, x: TensorType) -> Shape:
        return arguments.axes(cls.name, attrs[0] or range(len(x.shape) or 1), len(x.shape))

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> TensorType:
        checks.tensor(cls.name, "x", x)
        axes = cls.axes(attrs, x)
        if cls.of_nothing is None and x.shape and 0 in [x.shape[axis] for axis in axes]:
            raise ValueError(
                complaint(cls.name, "x", f"of some elements along the axes {axes}", f"the shape {x.shape}")
            )
        return reduced_type(attrs[2] or x.dtype, x, axes, attrs[1])

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        if not x.type.size:
            return copy(at.type, Constant(cls.of_nothing or 0))
        axes, x = cls.axes(at.attrs, x.type), at_least_1d(x)
        return seen_as(at.type, cls.reduced(x, axes, reduced_type(at.type.dtype, x.type, axes, True)))

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        raise NotImplementedError

    @classmethod
    def with_axes(cls, call: Call, reduced: Tensor) -> Tensor:
        """A tensor of the result's shape, with the reduced axes kept, so that it broadcasts to the operand."""
        x = call.operands[0]._type
        axes = cls.axes(call.attrs, x)
        shape = tuple([1 if axis in axes else size for axis, size in enumerate(x.shape)])
        return reduced if reduced.shape == shape else reduced.reshape(shape)


def _reduce(op: type[Reduction], x: Tensor, axis: Any, keep: Any, dtype: Any = None) -> Tensor:
    dims = (axis,) if type(axis) is int else () if axis is None else arguments.dimensions(op.name, axis, x)
    keep = keep if type(keep) is bool else checks.flag(op.name, "keep_dims", keep)
    return apply(op, (dims, keep, dtype if dtype is None or type(dtype) is Type else pytype_to_dtype(dtype)), x)


def _widened(x: Tensor, dtype: Any) -> Any:
    """By default, sums and products of integers are int64."""
    return int64 if dtype is None and getattr(x, "dtype", float32).kind in "biu" else dtype


class ReduceSum(Reduction):
    """Like `sum`, but the result has the input's dtype. With `skip_mode`, `axis=()` reduces nothing."""

    of_nothing = 0

    def __init__(self, keep_dims: bool = False, skip_mode: bool = False) -> None:
        super().__init__(keep_dims)
        self.skip_mode = checks.flag(self.name, "skip_mode", skip_mode)

    def __call__(self, x: Tensor, axis: Ints | None = ()) -> Tensor:
        if self.skip_mode and axis is not None and not arguments.dimensions(self.name, axis, x):
            return x.astype(x.dtype)
        return _reduce(ReduceSum, x, axis, self.keep_dims)

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return copy(type, _truth("maximum", x, axes) if type.dtype is bool_ else total(x, axes, type.dtype))

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> tuple[Tensor]:
        return (cls.with_axes(call, grad),)


def sum(input: Tensor, dim: Ints | None = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The sum along some axes. Integers and bool give int64. Floats add up in float64, but for short runs.

    >>> ops.sum(Tensor([[1, 2], [3, 4]]), 0).tolist()
    [4, 6]
    """
    return _reduce(ReduceSum, input, dim, keepdim, _widened(input, dtype))


def reduce_sum(input_x: Tensor, axis: Ints | None = ()) -> Tensor:
    """See `ReduceSum`."""
    return _reduce(ReduceSum, input_x, axis, False)


class ReduceMean(Reduction):
    """See `mean`."""

    of_nothing = math.nan

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> TensorType:
        result = super().infer(attrs, x)
        checks.kind(cls.name, "x", result, "iuf")
        return result

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        count = Constant(float(x.type.size // type.size))
        sums = total(x, axes, type.dtype if type.dtype.kind == "f" else float64)
        return compute(type, "{0} / {1}", [sums, count], float64)


def mean(x: Tensor, axis: Ints | None = None, keep_dims: bool = False, *, dtype: Any = None) -> Tensor:
    """The mean along some axes. It has the input's dtype, so that of integers is truncated.

    >>> ops.mean(Tensor([[1.0, 2.0], [3.0, 5.0]]), 1).tolist()
    [1.5, 4.0]
    """
    return _reduce(ReduceMean, x, axis, keep_dims, dtype)


reduce_mean = mean


class ReduceProd(Reduction):
    """Like `prod`, but the result has the input's dtype."""

    of_nothing = 1

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        if type.dtype is bool_:
            return copy(type, _truth("minimum", x, axes))
        working = float64 if type.dtype.kind == "f" else type.dtype
        return copy(type, reduce(Reducer("multiply", working, working), x, axes))


def prod(input: Tensor, axis: Ints | None = None, keep_dims: bool = False, dtype: Any = None) -> Tensor:
    """The product along some axes. Integers and bool give int64."""
    return _reduce(ReduceProd, input, axis, keep_dims, _widened(input, dtype))


class ReduceMax(Reduction):
    """See `amax`."""

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return extreme("maximum", x, axes, type)


def amax(input: Tensor, axis: Ints | None = None, keepdims: bool = False) -> Tensor:
    """The greatest element along some axes, or NaN if there is one. 0.0 counts as greater than -0.0.

    >>> ops.amax(Tensor([[1, 7], [3, 4]]), 1).tolist()
    [7, 4]
    """
    return _reduce(ReduceMax, input, axis, keepdims)


reduce_max = amax


class ReduceMin(Reduction):
    """See `amin`."""

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return extreme("minimum", x, axes, type)


def amin(input: Tensor, axis: Ints | None = None, keepdims: bool = False) -> Tensor:
    """The least element along some axes, or NaN if there is one."""
    return _reduce(ReduceMin, input, axis, keepdims)


class ReduceAny(Reduction):
    """See `any`."""

    of_nothing = 0

    def __call__(self, x: Tensor, axis: Ints | None = ()) -> Tensor:
        return any(x, axis, self.keep_dims)

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return copy(type, _truth("maximum", x, axes))


def any(input: Tensor, axis: Ints | None = None, keep_dims: bool = False) -> Tensor:
    """Whether some element along the axes is not zero."""
    return _reduce(ReduceAny, input, axis, keep_dims, bool_)


class ReduceAll(Reduction):
    """See `all`."""

    of_nothing = 1

    def __call__(self, x: Tensor, axis: Ints | None = ()) -> Tensor:
        return all(x, axis, self.keep_dims)

    @staticmethod
    def reduced(x: Term, axes: Shape, type: TensorType) -> Term:
        return copy(type, _truth("minimum", x, axes))


def all(input: Tensor, axis: Ints | None = None, keep_dims: bool = False) -> Tensor:
    """Whether no element along the axes is zero."""
    return _reduce(ReduceAll, input, axis, keep_dims, bool_)


class ArgReduction(Reduction):
    """`ArgReduction(axis, output_type)(x)`: where the first extreme element is. NaN is the most extreme."""

    extreme: ClassVar[str]

    def __init__(self, axis: int = -1, output_type: Any = int32) -> None:
        self.axis, self.output_type = checks.integer(self.name, "axis", axis), pytype_to_dtype(output_type)
        if self.output_type not in (int32, int64):
            raise TypeError(complaint(self.name, "output_type", "Int32 or Int64", self.output_type))

    def __call__(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return _reduce(type(self), x, self.axis, False, self.output_type)

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType) -> TensorType:
        result = super().infer(attrs, x)
        if x.size > result.size * (dtypes.integer_range(result.dtype)[1] + 1):
            raise ValueError(complaint(cls.name, "x", f"short enough for indices of {result.dtype}", x.shape))
        return result

    @classmethod
    def reduced(cls, x: Term, axes: Shape, type: TensorType) -> Term:
        dtype, shape = x.type.dtype, x.type.shape
        index = int32 if x.type.size // type.size < 2**31 else int64
        compared = float_for(dtype) if dtype.kind == "f" else dtype
        best = extreme(cls.extreme, x, axes, reduced_type(compared, x.type, axes, True))
        whole = result_type(index, shape, [x.type])
        positions = Positions(
            whole, dense_strides(tuple([size if axis in axes else 1 for axis, size in enumerate(shape)]))
        )
        element = source.cast("{0}", dtype, compared)
        found = f"{element}.equals({{1}})" + (f" | {element}.differs({element})" if dtype.kind == "f" else "")
        formula = f"where({found}, {{2}}, {dtypes.integer_range(index)[1]})"
        candidates = Map(whole, formula, x, best, positions, itemsize=compared.itemsize)
        return copy(type, reduce(Reducer("minimum", index, index), candidates, axes))


class Argmax(ArgReduction):
    """Like `argmax`."""

    extreme = "maximum"


def argmax(input: Tensor, dim: Dim | None = None, keepdim: bool = False) -> Tensor:
    """The int64 index of the first greatest element along an axis, or in the flattened input. NaN is greatest.

    >>> ops.argmax(Tensor([[1, 7, 7], [3, 2, 0]]), 1).tolist()
    [1, 0]
    """
    return _reduce(Argmax, input, _one_axis("Argmax", dim, input), keepdim, int64)


class Argmin(ArgReduction):
    """Like `argmin`."""

    extreme = "minimum"


def argmin(input: Tensor, axis: Dim | None = None, keepdims: bool = False) -> Tensor:
    """The index of the first least element along an axis, or in the flattened input. It is int32, as in MindSpore."""
    return _reduce(Argmin, input, _one_axis("Argmin", axis, input), keepdims, int32)


def _one_axis(op: str, dim: Any, x: Tensor) -> int | None:
    return dim if dim is None or type(dim) is int else checks.dimension(op, dim, x)


def _with_index(
    of_values: type[Reduction], of_index: type[Reduction], x: Tensor, axis: Any, keep: bool
) -> ValuesAndIndices:
    axis = _one_axis(of_values.name, axis, x)
    values = _reduce(of_values, x, axis, keep)
    index = type(values)(0) if axis is None else _reduce(of_index, x, axis, keep, int64)
    return ValuesAndIndices(values, index)


def max(input: Tensor, axis: Dim | None = None, keepdims: bool = False) -> ValuesAndIndices:
    """`amax` and `argmax`. As in MindSpore, the index is 0 if there is no `axis`."""
    return _with_index(ReduceMax, Argmax, input, axis, keepdims)


def min(input: Tensor, axis: Dim | None = None, keepdims: bool = False) -> ValuesAndIndices:
    """`amin` and the int64 index of it. As in MindSpore, the index is 0 if there is no `axis`."""
    return _with_index(ReduceMin, Argmin, input, axis, keepdims)
