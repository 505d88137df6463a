"""Normalisations of each row by its own statistics. Their sums and Maps share a pass while the row is in the cache."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.layer_norm import LayerNormGradients
from msops.compiler.terms import Constant, Lowering, Term, at_least_1d, compute, copy, results_of, seen_as
from msops.dtype import float32, float64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, reduced_type, result_type, tensor_type
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import real
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand
from msops.ops.reduce_ops.base import as_float, densely, float_for, per_element, per_total, total
from msops.ops.reduce_ops.moments import mean_and_squares, var
from msops.ops.tape import Call, is_tracked

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

#: The first axis that is normalised, the first that the parameters have, and epsilon
Attrs = tuple[int, int, float]


class LayerNorm(Primitive):
    """`(x - mean) / sqrt(variance + epsilon) * gamma + beta` over the axes from `begin_norm_axis` on.

    `gamma` and `beta` have the shape of `x` from `begin_params_axis` on. It gives that result, the mean and the
    variance. As in MindSpore, those two are float32, keep their axes and pass no gradient on.
    """

    def __init__(self, begin_norm_axis: int = 1, begin_params_axis: int = 1, epsilon: float = 1e-7) -> None:
        self.begin_norm_axis = checks.integer(self.name, "begin_norm_axis", begin_norm_axis)
        self.begin_params_axis = checks.integer(self.name, "begin_params_axis", begin_params_axis)
        self.epsilon = real(self.name, "epsilon", epsilon)

    def __call__(self, input_x: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, ...]:
        attrs = self.begin_norm_axis, self.begin_params_axis, self.epsilon
        return tuple(apply(LayerNorm, attrs, input_x, gamma, beta))

    @staticmethod
    def axes(attrs: Attrs, rank: int) -> Shape:
        return tuple(range(arguments.axes("LayerNorm", attrs[:1], rank)[0], rank))

    @classmethod
    def infer(cls, attrs: Attrs, x: TensorType, gamma: TensorType, beta: TensorType) -> Any:
        checks.floating("LayerNorm", "input_x", x)
        if not x.shape:
            raise ValueError(complaint("LayerNorm", "input_x", "of rank 1 or more", "a 0-d Tensor"))
        statistic = reduced_type(float32, x, cls.axes(attrs, len(x.shape)), True)
        shape = x.shape[arguments.axes("LayerNorm", attrs[1:2], len(x.shape))[0] :]
        for name, parameter in ("gamma", gamma), ("beta", beta):
            if cls is LayerNorm or not parameter.scalar_kind:
                checks.floating("LayerNorm", name, parameter)
                if parameter.shape != shape:
                    raise ValueError(complaint("LayerNorm", name, f"of the shape {shape}", parameter.shape))
        y = result_type(x.dtype, x.shape, [x])
        return (y, statistic, statistic) if cls is LayerNorm else y

    @classmethod
    def lower(cls, at: Lowering, x: Term, gamma: Term, beta: Term) -> tuple[Term, ...]:
        types = [result.type for result in at.node.results]
        if not x.type.size:
            return tuple([copy(type, Constant(math.nan)) for type in types])
        axes, dtype = cls.axes(at.attrs, len(x.type.shape)), float_for(x.type.dtype)
        centre, squares = mean_and_squares(x, axes)
        count = Constant(float(x.type.size // centre.type.size))
        scale = per_total(dtype, "1 / maths.sqrt({0} / {1} + {2})", squares, count, Constant(at.attrs[2]))
        y = compute(at.type, "({0} - {1}) * {2} * {3} + {4}", [x, centre, scale, gamma, beta], dtype)
        if len(types) == 1:
            return (y,)
        return y, copy(types[1], centre), compute(types[2], "{0} / {1}", [squares, count], float64)

    @classmethod
    def backward(cls, call: Call, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        """The statistics are computed again. That costs little while the row is read anyway, and keeps float64."""
        x, gamma, _beta = call.operands
        if x.size and (call.attrs[0] - call.attrs[1]) % x.ndim == 0 and not is_tracked(x, gamma, grad):
            return tuple(apply(LayerNormGrad, call.attrs, x, grad, gamma))
        x, grad, axes = as_float(x), as_float(grad), cls.axes(call.attrs, x.ndim)
        scale = (var(x, axes, 0, True) + call.attrs[2]).rsqrt()
        standard, weighted = (x - x.mean(axes, True)) * scale, grad * gamma
        inner = weighted - weighted.mean(axes, True) - standard * (weighted * standard).mean(axes, True)
        return inner * scale, grad * standard, grad


class LayerNormGrad(Primitive):
    """The first-order gradients of a `LayerNorm` whose parameters have the normalised axes."""

    @staticmethod
    def infer(attrs: Attrs, x: TensorType, grad: TensorType, gamma: TensorType) -> tuple[TensorType, ...]:
        by_parameter = tensor_type(float_for(x.dtype), x.shape[attrs[0] :])
        return tensor_type(x.dtype, x.shape), by_parameter, by_parameter

    @staticmethod
    def lower(at: Lowering, x: Term, grad: Term, gamma: Term) -> tuple[Term, ...]:
        row = at.node.results[1].type
        matrix = x.type.size // row.size, row.size
        x, grad = [densely(term, at.type, matrix) for term in (x, grad)]
        by_x, *partial = LayerNormGradients(
            row.dtype, x, grad, densely(gamma, row, matrix[1:]), Constant(at.attrs[2])
        ).results
        sums = [copy(tensor_type(row.dtype, (1, row.size)), total(term, (0,), row.dtype)) for term in partial]
        return results_of(at, [by_x, *sums])


class LayerNormAlone(LayerNorm):
    """The first result of `LayerNorm`, whose parameters may be numbers."""


def layer_norm(
    input: Tensor, normalized_shape: Ints, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` over the last axes, whose shape is `normalized_shape`.

    >>> ops.layer_norm(Tensor([[1.0, 3.0], [2.0, 8.0]]), 2, eps=0).tolist()
    [[-1.0, 1.0], [-1.0, 1.0]]
    """
    shape = arguments.integers("LayerNorm", "normalized_shape", normalized_shape)
    first = -len(shape)
    if isinstance(input, Operand) and (not shape or input.shape[first:] != shape):
        raise ValueError(complaint("LayerNorm", "normalized_shape", f"the end of the shape {input.shape}", shape))
    attrs = first, first, real("LayerNorm", "eps", eps)
    return apply(LayerNormAlone, attrs, input, 1.0 if weight is None else weight, 0.0 if bias is None else bias)


class L2Normalize(Primitive):
    """`L2Normalize(axis, epsilon)(x)` is `x / sqrt(max(sum(x ** 2), epsilon))` along the axis."""

    def __init__(self, axis: Ints = 0, epsilon: float = 1e-4) -> None:
        self.axis = arguments.integers(self.name, "axis", axis)
        self.epsilon = real(self.name, "epsilon", epsilon)

    def __call__(self, x: Tensor) -> Tensor:
        return apply(L2Normalize, (self.axis, self.epsilon), x)

    @classmethod
    def infer(cls, attrs: tuple[Shape, float], x: TensorType) -> TensorType:
        checks.floating(cls.name, "x", x)
        if not arguments.axes(cls.name, attrs[0], len(x.shape)):
            raise ValueError(complaint(cls.name, "axis", "one or more axes", attrs[0]))
        return result_type(x.dtype, x.shape, [x])

    @classmethod
    def lower(cls, at: Lowering, x: Term) -> Term:
        if not x.type.size:
            return copy(at.type, x)
        axes, dtype = arguments.axes(cls.name, at.attrs[0], len(x.type.shape)), float_for(x.type.dtype)
        x = at_least_1d(x)
        squares = total(per_element("{0} * {0}", x), axes, dtype)
        scale = per_total(dtype, "1 / maths.sqrt(maths.maximum({0}, {1}))", squares, Constant(at.attrs[1]))
        type = result_type(x.type.dtype, x.type.shape, [x.type])
        return seen_as(at.type, compute(type, "{0} * {1}", [x, scale], dtype))

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        (axes, epsilon), x, grad = call.attrs, as_float(call.operands[0]), as_float(grad)
        squares = (x * x).sum(axes, True)
        floored = squares.maximum(epsilon)
        along = ((grad * x).sum(axes, True) / floored).where(squares > epsilon, 0)
        return ((grad - x * along) * floored.rsqrt(),)
