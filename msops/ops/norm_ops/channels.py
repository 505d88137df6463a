"""Batch and group normalisation. Each takes two passes over its input forward, and two backward."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msops.compiler.tasks.reductions import Reducer, reduce
from msops.compiler.terms import Alias, Constant, Lowering, Term, compute, copy, seen_as
from msops.dtype import Type, float64
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, dense_strides, result_type, strided_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import probability, real, shape_of
from msops.ops.primitive import Primitive
from msops.ops.recording import this_thread
from msops.ops.reduce_ops import float_for, total
from msops.ops.state_ops import assign, protect, store
from msops.ops.tape import Call, is_tracked, untaped
from msops.ops.writes import write

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Axes(NamedTuple):
    """The attributes of a normalisation. Its statistics, scale and shift are all passed as vectors."""

    name: str
    over: Shape  # the axes that a statistic sums up
    along: Shape  # those that the scale and the shift vary along

    @property
    def inner(self) -> Shape:
        """The axes along which neither a statistic nor a parameter varies."""
        return tuple([axis for axis in self.over if axis not in self.along])

    @property
    def in_group(self) -> Shape:
        return tuple([axis for axis in self.over if axis in self.along])

    def of_statistics(self, shape: Shape) -> Shape:
        return tuple([1 if axis in self.over else size for axis, size in enumerate(shape)])

    def of_parameters(self, shape: Shape) -> Shape:
        return tuple([size if axis in self.along else 1 for axis, size in enumerate(shape)])

    def elements(self, shape: Shape) -> int:
        return math.prod([shape[axis] for axis in self.over])

    def others(self, rank: int) -> Shape:
        return tuple([axis for axis in range(rank) if axis not in self.along])

    def check(self, x: TensorType, vectors: Sequence[TensorType]) -> None:
        wanted = (math.prod(self.of_parameters(x.shape)),)
        for name, given in zip(("input_x", "scale", "bias", "mean", "variance"), (x, *vectors), strict=False):
            checks.floating(self.name, name, given)
            if name != "input_x" and given.shape != wanted:
                raise ValueError(complaint(self.name, name, f"of the shape {wanted}, for the channels", given.shape))


def _spread(vector: Term, shape: Shape) -> Term:
    strides = [step * vector.type.strides[0] for step in dense_strides(shape)]
    return Alias(strided_type(vector.type.dtype, shape, strides), vector)


def _vector(type: TensorType, x: Term) -> Term:
    return seen_as(type, copy(tensor_type(type.dtype, x.type.shape), x))


def _map(dtype: Type, formula: str, *operands: Term, cost: float = 0.02) -> Term:
    types = [x.type for x in operands]
    return compute(result_type(dtype, checks.broadcast_shape("", *types), types), formula, operands, dtype, cost=cost)


def _sum(x: Term, axes: Shape, dtype: Type) -> Term:
    return total(x, axes, dtype) if axes else x


def _inverse_deviation(variance: Term, epsilon: Term, dtype: Type) -> Term:
    return _map(dtype, "1 / maths.sqrt({0} + {1})", variance, epsilon, cost=0.2)


def _sum_over(reducer: Reducer, x: Term, axes: Axes) -> Term:
    """If channels lie side by side, lanes run across them, and each is summed before they are joined in groups."""
    if axes.in_group and axes.inner and _is_interleaved(x.type, axes):
        return total(reduce(reducer, x, axes.inner), axes.in_group, float64)
    return reduce(reducer, x, axes.over)


def _is_interleaved(x: TensorType, axes: Axes) -> bool:
    return any([x.strides[axis] == 1 for axis in axes.in_group])


def _for_pass(dtype: Type, statistic: Term, x: TensorType, axes: Axes) -> Term:
    """A statistic as `dtype`. If channels lie side by side each gets a copy, so that a row can span all groups."""
    spanned = axes.in_group if axes.inner and _is_interleaved(x, axes) else ()
    shape = tuple([x.shape[axis] if axis in spanned else size for axis, size in enumerate(statistic.type.shape)])
    return copy(tensor_type(dtype, shape), statistic)


def _moments(x: Term, axes: Axes) -> tuple[Term, Term]:
    """In float64. That has bits enough to take the variance of narrower floats from their squares, in the same pass."""
    count = Constant(float(axes.elements(x.type.shape)))
    squares = Reducer("add", float64, float64, "{0} * {0}")
    mean = _map(float64, "{0} / {1}", _sum_over(Reducer("add", float64, float64), x, axes), count)
    if x.type.dtype is float64:
        return mean, _map(float64, "{0} / {1}", _sum_over(squares, _map(float64, "{0} - {1}", x, mean), axes), count)
    variance = _map(float64, "{0} / {1} - {2} * {2}", _sum_over(squares, x, axes), count, mean)
    return mean, _map(float64, "where({0} < 0, 0, {0})", variance)


class Normalize(Primitive):
    """From `(epsilon, momentum, x, scale, bias, *moving averages)`: the result, mean and variance, and new averages."""

    @staticmethod
    def infer(axes: Axes, epsilon: TensorType, momentum: TensorType, x: TensorType, *vectors: TensorType) -> Any:
        axes.check(x, vectors)
        statistic = tensor_type(float_for(x.dtype), (math.prod(axes.of_statistics(x.shape)),))
        averages = [tensor_type(average.dtype, average.shape) for average in vectors[2:]]
        return result_type(x.dtype, x.shape, [x]), statistic, statistic, *averages

    @staticmethod
    def lower(at: Lowering, epsilon: Term, momentum: Term, x: Term, *vectors: Term) -> tuple[Term, ...]:
        axes, shape, dtype = at.attrs, x.type.shape, float_for(x.type.dtype)
        types = [result.type for result in at.node.results]
        if not x.type.size:
            return tuple(map(copy, types, (x, Constant(math.nan), Constant(math.nan), *vectors[2:])))
        scale, bias = [_spread(vector, axes.of_parameters(shape)) for vector in vectors[:2]]
        mean, variance = _moments(x, axes)
        centre, factor = _for_pass(dtype, mean, x.type, axes), _inverse_deviation(variance, epsilon, dtype)
        if not axes.in_group or centre.type.size > mean.type.size:
            factor = _map(dtype, "{0} * {1}", factor, scale)
            y = compute(at.type, "({0} - {1}) * {2} + {3}", [x, centre, factor, bias], dtype, cost=0.03)
        else:
            y = compute(at.type, "({0} - {1}) * {2} * {3} + {4}", [x, centre, factor, scale, bias], dtype, cost=0.04)
        statistics, count = [*map(_vector, types[1:3], (mean, variance))], axes.elements(shape)
        moved = [
            compute(type, "{0} * (1 - {3}) + {1} * {2} * {3}", [old, new, Constant(correction), momentum], float64)
            for type, old, new, correction in zip(
                types[3:], vectors[2:], statistics, (1.0, count / max(count - 1, 1)), strict=False
            )
        ]
        return y, *statistics, *moved


class NormalizeGrad(Primitive):
    """From `(grad, x, scale, mean, variance, epsilon)`: the gradients of `x`, the scale and the bias.

    The attributes are the `Axes`, and whether the statistics are those of `x`, and so change with it.
    """

    @staticmethod
    def infer(attrs: tuple[Axes, bool], grad: TensorType, x: TensorType, scale: TensorType, *others: TensorType) -> Any:
        vector = tensor_type(scale.dtype, scale.shape)
        return result_type(x.dtype, x.shape, [x]), vector, vector

    @staticmethod
    def lower(at: Lowering, grad: Term, x: Term, scale: Term, mean: Term, variance: Term, epsilon: Term) -> Any:
        (axes, are_own), vector = at.attrs, at.node.results[1].type
        shape, dtype, inner, in_group = x.type.shape, float_for(x.type.dtype), axes.inner, axes.in_group
        if not x.type.size:
            return copy(at.type, x), copy(vector, Constant(0.0)), copy(vector, Constant(0.0))
        scale = _spread(scale, axes.of_parameters(shape))
        mean = _for_pass(dtype, _spread(mean, axes.of_statistics(shape)), x.type, axes)
        factor = _inverse_deviation(_spread(variance, axes.of_statistics(shape)), epsilon, float64)
        gain = _map(dtype, "{0} * {1}", factor, scale)
        # One pass gives these two sums. All others are of its few results.
        plain = _sum(grad, inner, dtype)
        centred = _sum(_map(dtype, "({0} - {1}) * {2}", x, mean, grad), inner, dtype)
        normalised = _map(float64, "{0} * {1}", centred, factor)
        samples = tuple([axis for axis in axes.others(len(shape)) if axis not in inner])
        of_vectors = [_vector(vector, _sum(sums, samples, float64)) for sums in (normalised, plain)]
        if not are_own:
            return compute(at.type, "{0} * {1}", [grad, gain], dtype), *of_vectors
        shift, slope = [_sum(_map(float64, "{0} * {1}", s, scale), in_group, float64) for s in (plain, normalised)]
        share = _map(float64, "{0} / {1}", factor, Constant(float(axes.elements(shape))))
        slope, shift = _map(float64, "{0} * {1} * {2}", slope, factor, share), _map(float64, "{0} * {1}", shift, share)
        operands = [grad, gain, x, mean, _for_pass(dtype, slope, x.type, axes), _for_pass(dtype, shift, x.type, axes)]
        return compute(at.type, "{0} * {1} - ({2} - {3}) * {4} - {5}", operands, dtype, cost=0.05), *of_vectors


def _normalize_backward(call: Call, grad: Tensor) -> Sequence[Tensor | None]:
    (axes, epsilon, mean, variance), (x, scale, _) = call.attrs, call.operands
    if not is_tracked(grad, x, scale):
        return apply(NormalizeGrad, (axes, True), grad, x, scale, mean, variance, epsilon)
    # A higher order is wanted, for which the statistics must be seen to depend on `x`.
    centred = x - x.mean(axes.over, True)
    factor = ((centred * centred).mean(axes.over, True) + epsilon).rsqrt()
    normalised, scaled = centred * factor, grad * scale.reshape(axes.of_parameters(x.shape))
    of_x = (scaled - scaled.mean(axes.over, True) - normalised * (scaled * normalised).mean(axes.over, True)) * factor
    return of_x, *[term.sum(axes.others(x.ndim)).reshape(scale.shape) for term in (grad * normalised, grad)]


def _normalize(axes: Axes, epsilon: float, momentum: float, x: Any, scale: Any, bias: Any, *averages: Any) -> Any:
    """The results of `Normalize`. Only the first has a gradient, and the averages stay off the tape."""
    if (tape := this_thread.tape) is None:
        return apply(Normalize, axes, epsilon, momentum, x, scale, bias, *averages)
    results = untaped(apply, Normalize, axes, epsilon, momentum, x, scale, bias, *averages)
    tape.note(_normalize_backward, (axes, epsilon, results[1], results[2]), (x, scale, bias), results[:1])
    return results


def _replace(average: Tensor, new: Tensor) -> None:
    """`assign`. A Tensor that is no Parameter and wants no gradient is spared the copy that it would return."""
    if getattr(average, "is_parameter", True) or is_tracked(average):
        assign(average, new)
    else:
        write("BatchNorm", average, new)


@functools.cache
def _of_batch(rank: int, channels_last: bool) -> Axes:
    channel = rank - 1 if channels_last else 1
    return Axes("BatchNorm", tuple([axis for axis in range(rank) if axis != channel]), (channel,))


class BatchNorm(Primitive):
    """`BatchNorm(...)(x, scale, bias, mean, variance)` gives the result of `batch_norm` and four more.

    Those are the mean and the variance that it normalised by, twice. In a graph, it is the operator for inference.
    """

    def __init__(
        self, is_training: bool = False, epsilon: float = 1e-5, momentum: float = 0.1, data_format: str = "NCHW"
    ) -> None:
        self.is_training = checks.flag(self.name, "is_training", is_training)
        self.epsilon = probability(self.name, "epsilon", epsilon)
        self.momentum = probability(self.name, "momentum", momentum)
        if not self.epsilon:
            raise ValueError(complaint(self.name, "epsilon", "in (0, 1]", epsilon))
        if data_format not in ("NCHW", "NHWC"):
            raise ValueError(complaint(self.name, "data_format", "'NCHW' or 'NHWC'", repr(data_format)))
        self.data_format = data_format

    def __call__(self, input_x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> Any:
        y, mean, variance = self.results(input_x, scale, bias, mean, variance)
        return y, mean.value(), variance.value(), mean.value(), variance.value()

    def results(self, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> Sequence[Tensor]:
        """The result and the statistics, without copies."""
        axes = _of_batch(len(shape_of("BatchNorm", "input_x", x, 2)), self.data_format == "NHWC")
        if not self.is_training:
            return apply(BatchNorm, axes, x, scale, bias, mean, variance, self.epsilon), mean, variance
        results = _normalize(axes, self.epsilon, self.momentum, x, scale, bias, mean, variance)
        if getattr(mean, "is_parameter", False) and getattr(variance, "is_parameter", False):
            protect(mean, variance)
            store("BatchNorm", (mean, variance), results[3:])
        else:
            _replace(mean, results[3])
            _replace(variance, results[4])
        return results[:3]

    @staticmethod
    def infer(axes: Axes, x: TensorType, *others: TensorType) -> TensorType:
        axes.check(x, others[:4])
        return result_type(x.dtype, x.shape, [x])

    @staticmethod
    def lower(at: Lowering, x: Term, *others: Term) -> Term:
        shape, dtype = at.attrs.of_parameters(x.type.shape), float_for(x.type.dtype)
        scale, bias, mean, variance = [_spread(vector, shape) for vector in others[:4]]
        factor = _map(dtype, "{0} / maths.sqrt({1} + {2})", scale, variance, others[4], cost=0.2)
        return compute(
            at.type, "{0} * {1} + {2}", [x, factor, _map(dtype, "{0} - {1} * {2}", bias, mean, factor)], dtype
        )

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Sequence[Tensor | None]:
        x, scale, _, mean, variance, epsilon = call.operands
        if not is_tracked(grad, x, scale):
            found = apply(NormalizeGrad, (call.attrs, False), grad, x, scale, mean, variance, epsilon)
            return *found, None, None, None
        shape, over = call.attrs.of_parameters(x.shape), call.attrs.over
        factor, centred = untaped(lambda: (variance + epsilon).rsqrt()), x - untaped(mean.reshape, shape)
        of_x = grad * (scale * factor).reshape(shape)
        return of_x, (grad * centred).sum(over) * factor, grad.sum(over), None, None, None


_batch_norm = functools.lru_cache(maxsize=64, typed=True)(BatchNorm)


def batch_norm(
    input_x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor,
    bias: Tensor,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, for each channel along axis 1.

    In `training`, the statistics are the batch's own, and the running ones move by `momentum` of the way to its mean
    and its unbiased variance. Otherwise they are the running ones, which get no gradient.

    >>> one = Tensor([1.0])
    >>> ops.batch_norm(Tensor([[1.0], [5.0]]), one, one * 3, one, one, eps=1.0).tolist()
    [[1.0], [3.0]]
    """
    op = (_batch_norm if type(eps) is type(momentum) is float else BatchNorm)(training, eps, momentum)
    return op.results(input_x, weight, bias, running_mean, running_var)[0]


def by_instance(op: str, x: Tensor, scale: Tensor, bias: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each channel of each sample by its own statistics: the result, and those as (N, C) tensors."""
    shape, epsilon = shape_of(op, "x", x, 2), real(op, "eps", epsilon)
    y, mean, variance = _normalize(Axes(op, tuple(range(2, len(shape))), (1,)), epsilon, 0.0, x, scale, bias)
    return y, mean.reshape(shape[:2]), variance.reshape(shape[:2])


@functools.cache
def _of_groups(rank: int) -> Axes:
    return Axes("group_norm", tuple(range(2, rank + 1)), (1, 2))


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Normalise each sample within `num_groups` runs of its channels; then scale and shift each channel.

    >>> ops.group_norm(Tensor([[1.0, 3.0, 10.0, 50.0]]), 2).round().tolist()
    [[-1.0, 1.0, -1.0, 1.0]]
    """
    shape, groups = shape_of("group_norm", "input", input, 2), checks.integer("group_norm", "num_groups", num_groups)
    if groups < 1 or shape[1] % groups:
        raise ValueError(complaint("group_norm", "num_groups", f"a divisor of the {shape[1]} channels", groups))
    weight = input.new_ones((shape[1],)) if weight is None else weight
    bias = input.new_zeros((shape[1],)) if bias is None else bias
    grouped = input.reshape(shape[0], groups, shape[1] // groups, *shape[2:])
    epsilon = real("group_norm", "eps", eps)
    return _normalize(_of_groups(len(shape)), epsilon, 0.0, grouped, weight, bias)[0].reshape(shape)
