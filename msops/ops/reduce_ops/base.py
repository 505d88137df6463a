"""What all reductions share. An `axis` of None or `()` means all axes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from msops import dtype as dtypes
from msops.compiler.tasks.reductions import Reducer, reduce
from msops.compiler.terms import Alias, Constant, Lowering, Term, at_least_1d, before_widening, compute, copy, seen_as
from msops.dtype import Type, bool_, float32, float64, int32, pytype_to_dtype, uint8
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, reduced_type, result_type, tensor_type
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

#: The axes as given, whether to keep them, the result's dtype if it is not the input's, and an operator's own options
Attrs = tuple[Shape, bool, Type | None, *tuple[Any, ...]]


def float_for(dtype: Type) -> Type:
    """The type that a float is computed in."""
    return float64 if dtype is float64 else float32


def total(x: Term, axes: Shape, dtype: Type) -> Term:
    """The sum of `x` as `dtype`; for floats, in float64. It may have a narrower dtype that holds it exactly."""
    if dtype.kind == "f":
        return reduce(Reducer("add", float_for(dtype), float64), x, axes)
    x = before_widening(x) if x.type.dtype.kind != "f" else x  # more narrow integers fit a register
    narrow = x.type.dtype.itemsize <= 2 and x.type.dtype.kind != "f"  # so that a few hundred cannot overflow an int32
    return reduce(Reducer("add", int32 if narrow and dtype.itemsize == 8 else dtype, dtype), x, axes)


def per_total(dtype: Type, formula: str, totals: Term, *others: Term, cost: float = 0.01) -> Term:
    """A formula in float64 of some totals and of other terms, as `dtype`."""
    type = result_type(dtype, totals.type.shape, [totals.type])
    return compute(type, formula, [totals, *others], float64, cost=cost)


def per_element(formula: str, x: Term, *others: Term, cost: float = 0.01) -> Term:
    """A formula of the elements of `x` and of terms that broadcast to it, in the float that `x` is computed in."""
    dtype = float_for(x.type.dtype)
    return compute(result_type(dtype, x.type.shape, [x.type]), formula, [x, *others], dtype, cost=cost)


def densely(x: Term, type: TensorType, shape: Shape) -> Term:
    """`x` as the `type`, which is in C order, seen in another shape."""
    return Alias(tensor_type(type.dtype, shape), x if x.type is type else copy(type, x))


def extreme(name: str, x: Term, axes: Shape, type: TensorType) -> Term:
    """The "maximum" or the "minimum", as `type`. NaN wins both."""
    if x.type.dtype.kind != "f":
        working = uint8 if x.type.dtype is bool_ else x.type.dtype
        return copy(type, reduce(Reducer(name, working, working), x, axes))
    floating = float_for(x.type.dtype)
    key = dtypes.bits_of(floating)
    keys = reduce(Reducer(name, key, key, f"reducers.key_for_{name}({{0}})", floating), x, axes)
    return compute(type, f"reducers.from_key({{0}}, dtype.{floating.name})", [keys], key, floating)


class Reduction(Primitive):
    """`Reduction(keep_dims)(x, axis)`. A subclass says how to reduce a tensor that has some elements."""

    #: The result for no elements, or None if that is an error
    of_nothing: ClassVar[float | None] = None
    #: `reduced(x, axes, type, *options)` gives the result as `type`, which has one element along each of the axes.
    reduced: ClassVar[Callable[..., Term]]

    def __init__(self, keep_dims: bool = False) -> None:
        self.keep_dims = checks.flag(self.name, "keep_dims", keep_dims)

    def __call__(self, x: Tensor, axis: Ints | None = ()) -> Tensor:
        return apply_reduction(type(self), x, axis, self.keep_dims)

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
        type = reduced_type(at.type.dtype, x.type, axes, True)
        return seen_as(at.type, cls.reduced(x, axes, type, *at.attrs[3:]))

    @classmethod
    def count(cls, call: Call) -> int:
        """How many elements went into each result."""
        return _kept(cls, call.attrs, call.operands[0]._source.type)[1]  # type: ignore[arg-type]

    @classmethod
    def with_axes(cls, call: Call, reduced: Tensor) -> Tensor:
        """A tensor of the result's shape, with the reduced axes kept, so that it broadcasts to the operand."""
        shape = _kept(cls, call.attrs, call.operands[0]._source.type)[0]  # type: ignore[arg-type]
        return reduced if reduced._source.type.shape == shape else reduced.reshape(shape)


@functools.lru_cache(maxsize=1024)
def _kept(op: Any, attrs: Attrs, x: TensorType) -> tuple[Shape, int]:
    """The result's shape with the reduced axes kept, and the number of elements along those."""
    axes = op.axes(attrs, x)
    shape = tuple([1 if axis in axes else size for axis, size in enumerate(x.shape)])
    return shape, math.prod([(x.shape or (1,))[axis] for axis in axes])


def apply_reduction(op: type[Reduction], x: Tensor, axis: Any, keep: Any, dtype: Any = None, *options: Any) -> Tensor:
    dims = (axis,) if type(axis) is int else () if axis is None else arguments.dimensions(op.name, axis, x)
    keep = keep if type(keep) is bool else checks.flag(op.name, "keep_dims", keep)
    attrs = dims, keep, dtype if dtype is None or type(dtype) is Type else pytype_to_dtype(dtype)
    return apply(op, attrs + options, x)


def as_float(x: Tensor) -> Tensor:
    """`x` in the float that it is computed in, for gradients that must not round to float16 at every step."""
    dtype = x._source.type.dtype
    return x if dtype is float32 or dtype is float64 else x.astype(float32)


def float_result(x: Tensor) -> Type | None:
    """The `dtype` for a reduction that gives floats: that of the input, or float32 for integers and bool."""
    return float32 if isinstance(x, Operand) and x._source.type.dtype.kind != "f" else None
