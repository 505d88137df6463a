"""The loss of scores against labels, as one operator that makes one pass over the scores, and its gradient.

The backward pass computes the softmax again from two numbers for each sample, which costs less than storing it.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msops.compiler.tasks.checking import Checked
from msops.compiler.tasks.gather import Gather
from msops.compiler.tasks.reductions import Reducer, reduce
from msops.compiler.tasks.scatter import put
from msops.compiler.terms import Alias, Constant, Lowering, Map, Term, compute, copy
from msops.dtype import Type, bool_, int64
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import (
    TensorType,
    reduced_type,
    result_type,
    strided_type,
    tensor_type,
)
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.index_ops.patterns import access_of
from msops.ops.loss_ops.base import checked_reduction, reduced, sum_of_all
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops import float_for, total
from msops.ops.shape_ops.base import index_dtype, positions_along
from msops.ops.softmax_ops import softmax
from msops.ops.tape import Call, is_tracked

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Choice(NamedTuple):
    """The attributes of a loss with labels."""

    name: str
    axis: int  # of the classes
    from_logits: bool  # or else the scores are logarithms of probabilities
    reduction: str
    ignored: int | None  # the label of samples that do not count
    wraps: bool  # whether a negative label counts from the end
    smooths: bool = False
    #: Whether there are further results: for logits the two of `shifted_logarithm`, and else the weight of all samples
    gives_more: bool = False


choice_of = functools.lru_cache(maxsize=64)(Choice)  # looking one up takes less time than making it


def check_weight(op: str, weight: TensorType, classes: int) -> None:
    if weight.shape != (classes,):
        raise ValueError(complaint(op, "weight", f"of the shape ({classes},), for the classes", weight.shape))


def shifted_logarithm(x: Term, axis: int, dtype: Type) -> tuple[Term, Term]:
    """The greatest logit, and the rest of `logsumexp`. Their sum would round away a small loss beside large logits."""
    greatest = reduce(Reducer("maximum", dtype, dtype), x, (axis,))
    whole, formula = result_type(dtype, x.type.shape, [x.type]), "maths.exp_of_nonpositive({0} - {1})"
    sums = total(compute(whole, formula, [x, greatest], dtype, cost=0.02 * dtype.itemsize), (axis,), dtype)
    return greatest, compute(
        result_type(dtype, sums.type.shape, [sums.type]), "maths.log({0})", [sums], dtype, cost=0.2
    )


def probabilities(type: TensorType, x: Term, greatest: Term, rest: Term) -> Term:
    """The softmax, from the results of `shifted_logarithm`."""
    formula = "maths.exp_of_nonpositive({0} - {1} - {2})"
    return compute(type, formula, [x, greatest, rest], type.dtype, cost=0.02 * type.dtype.itemsize)


def _per_sample(x: Term, scores: TensorType, axis: int) -> Term:
    """A term with an element for each sample, seen with an axis for the classes. One number stays as it is."""
    if len(x.type.shape) == len(scores.shape) or x.type.scalar_kind:
        return x
    shape, strides = x.type.shape, x.type.strides
    return Alias(
        strided_type(x.type.dtype, (*shape[:axis], 1, *shape[axis:]), (*strides[:axis], 0, *strides[axis:])), x
    )


class _Labels:
    """Checked labels as `index`, which is never negative; the `weights` of the samples; and the `total` of those."""

    def __init__(self, at: Lowering, choice: Choice, scores: TensorType, labels: Term, weight: Term) -> None:
        labels, size = _per_sample(labels, scores, choice.axis), scores.shape[choice.axis]
        low = -size if choice.wraps and labels.type.dtype.kind == "i" else 0
        self._axis, self._fault = (
            choice.axis,
            at.fault(
                labels,
                lambda label: IndexOutOfRangeError(complaint(choice.name, "labels", f"in [{low}, {size})", label)),
            ),
        )
        label = source.cast("{0}", labels.type.dtype, int64)
        counts = f"{label}.differs({{1}})" if choice.ignored is not None else f"{label}.equals({label})"
        scalars = Constant(choice.ignored or 0), Constant(low), Constant(size)
        labels = Checked(labels, self._fault, f"{counts} & (({label} < {{2}}) | ({label} >= {{3}}))", *scalars)
        shape, dtype = labels.type.shape, index_dtype(size)
        index = source.cast(f"where({counts}, where({label} < 0, {label} + {{3}}, {label}), 0)", int64, dtype)
        self.index = Map(tensor_type(dtype, shape), index, labels, *scalars, itemsize=8)
        self.counted = Map(tensor_type(bool_, shape), counts, labels, scalars[0], itemsize=8)
        #: The weights along the axis of the classes, and their sum
        self.of_classes = weight
        self.of_all_classes: Term = Constant(float(size))
        if not weight.type.scalar_kind:
            strides = [weight.type.strides[0] * (axis == choice.axis) for axis in range(len(shape))]
            self.of_classes = Alias(strided_type(weight.type.dtype, scores.shape, strides), weight)
            self.of_all_classes, weight = sum_of_all(weight), self.pick(self.of_classes)
        self.weights = self.map(float_for(scores.dtype), "{0}", weight)
        is_plain = choice.ignored is None and weight.type.scalar_kind
        self.total = Constant(float(labels.type.size)) if is_plain else sum_of_all(self.weights)

    def pick(self, x: Term) -> Term:
        return Gather(tensor_type(x.type.dtype, self.index.type.shape), self.index, x, self._axis, self._fault)

    def map(self, dtype: Type, formula: str, *operands: Term) -> Term:
        """A formula for each sample, and 0 for those that are ignored."""
        values = compute(tensor_type(dtype, self.index.type.shape), formula, operands, dtype)
        return Map(values.type, "where({0}, {1}, 0)", self.counted, values)


class LabelLoss(Primitive):
    """From `(scores, labels, weight, smoothing)`, the loss that its `Choice` describes.

    The weight is 1.0, or else a vector that gets no gradient.
    """

    can_fail = True

    @staticmethod
    def infer(choice: Choice, x: TensorType, labels: TensorType, weight: TensorType, smoothing: TensorType) -> Any:
        name, axis = choice.name, choice.axis
        checks.floating(name, "logits", x)
        checks.tensor(name, "labels", labels)
        checks.kind(name, "labels", labels, "iu")
        if not x.shape or not x.shape[axis]:
            raise ValueError(complaint(name, "logits", "of one or more classes", f"the shape {x.shape}"))
        if not -(2**63) <= (choice.ignored or 0) < 2**63:
            raise ValueError(complaint(name, "ignore_index", "an int64", choice.ignored))
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        if labels.shape not in (shape, (*shape[:axis], 1, *shape[axis:])):
            raise ValueError(complaint(name, "labels", f"of the shape {shape}, for logits of {x.shape}", labels.shape))
        if not weight.scalar_kind:
            check_weight(name, weight, x.shape[axis])
        loss = tensor_type(x.dtype, shape if checked_reduction(name, choice.reduction) == "none" else ())
        offset = reduced_type(float_for(x.dtype), x, (axis,), True)
        more = (offset, offset) if choice.from_logits else (tensor_type(x.dtype, ()),)
        return (loss, *more) if choice.gives_more else loss

    @staticmethod
    def lower(at: Lowering, x: Term, given: Term, weight: Term, smoothing: Term) -> Any:
        choice, dtype = at.attrs, float_for(x.type.dtype)
        types = [result.type for result in at.node.results]
        if not x.type.size:
            nothing = copy(tensor_type(dtype, given.type.shape), given)
            return reduced(at.type, nothing, choice.reduction), *[copy(type, Constant(0.0)) for type in types[1:]]
        labels = _Labels(at, choice, x.type, given, weight)
        offsets = shifted_logarithm(x, choice.axis, dtype) if choice.from_logits else ()
        formula = "({2} - {0} + {3}) * {1}" if offsets else "-{0} * {1}"
        losses = labels.map(dtype, formula, labels.pick(x), labels.weights, *offsets)
        if choice.smooths:
            whole = result_type(dtype, x.type.shape, [x.type])
            sums = total(compute(whole, formula, [x, labels.of_classes, *offsets], dtype), (choice.axis,), dtype)
            operands = [losses, sums, Constant(x.type.shape[choice.axis]), smoothing]
            losses = labels.map(dtype, "{0} * (1 - {3}) + {1} / {2} * {3}", *operands)
        more = [reduced(type, x, "none") for type, x in zip(types[1:], offsets or [labels.total], strict=False)]
        return reduced(at.type, losses, choice.reduction, labels.total), *more

    @staticmethod
    def backward(call: Call, grad: Tensor, *of_others: Tensor) -> Sequence[Tensor | None]:
        choice, (x, *others) = call.attrs, call.operands
        if not choice.from_logits:
            chances: Any = 0.0
        elif not choice.gives_more or is_tracked(x, grad):  # for a higher order, they must be seen to depend on `x`
            chances = softmax(x, choice.axis)
        else:
            chances, others = x, [*others, *call.results[1:]]
        return apply(LabelLossGrad, (choice, x._source.type), chances, grad, *others), None, None, None


class LabelLossGrad(Primitive):
    """`chances` less the targets, times each sample's share of `grad`. Its attributes add the scores' type.

    If the two results of `shifted_logarithm` follow the other operands, logits stand in for the chances.
    """

    can_fail = True

    @staticmethod
    def infer(attrs: tuple[Choice, TensorType], *types: TensorType) -> TensorType:
        return result_type(attrs[1].dtype, attrs[1].shape, [attrs[1]])

    @staticmethod
    def lower(
        at: Lowering, chances: Term, grad: Term, given: Term, weight: Term, smoothing: Term, *offsets: Term
    ) -> Term:
        choice, shape, dtype = at.attrs[0], at.type.shape, float_for(at.type.dtype)
        if not at.type.size:
            return copy(at.type, chances)
        labels, whole = _Labels(at, choice, at.type, given, weight), result_type(dtype, shape, [at.type])
        if offsets:
            chances = probabilities(whole, chances, *offsets)
        grad = _per_sample(grad, at.type, choice.axis) if choice.reduction == "none" else grad
        divisor = labels.total if choice.reduction == "mean" else Constant(1.0)
        shares = labels.map(dtype, "{0} * {1} / {2}", labels.weights, grad, divisor)
        if not (choice.from_logits or choice.smooths):  # zeros, but for one element of each sample
            access = access_of(("elements", choice.name, choice.axis), at.type, [labels.index.type])
            return put(at, access, "add", None, compute(shares.type, "-{0}", [shares], dtype), [labels.index])
        classes = positions_along(labels.index.type.dtype, shape[choice.axis], len(shape) - choice.axis - 1)
        formula = f"{{0}}.equals({{1}}).to(dtype.{dtype.name})"
        targets = Map(whole, formula, classes, labels.index)
        if not choice.smooths:
            return compute(at.type, "({0} - {1}) * {2}", [chances, targets, shares], dtype)
        shares = labels.map(dtype, "{0} * (1 - {1})", shares, smoothing)
        evenly = labels.map(dtype, "{0} / {1} * {2} / {3}", grad, divisor, smoothing, Constant(shape[choice.axis]))
        operands = [chances, targets, shares, labels.of_all_classes, labels.of_classes, evenly]
        return compute(at.type, "({0} - {1}) * {2} + ({0} * {3} - {4}) * {5}", operands, dtype, cost=0.03)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Sequence[Tensor | None]:
        """The result is linear in the first gradient, and affine in the chances."""
        chances, first, *others = call.operands

        def at(chances: Any, first: Any) -> Tensor:
            return apply(LabelLossGrad, call.attrs, chances, first, *others)

        of_chances = grad * (at(1.0, first) - at(0.0, first)) if call.needs[0] else None
        of_first = (grad * at(chances, 1.0)).sum(call.attrs[0].axis) if call.needs[1] else None
        return of_chances, of_first, None, None, None
