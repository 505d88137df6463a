"""Cross-entropy and the negative log-likelihood. With labels, each is one operator and one pass over the scores.

The backward pass computes the softmax again while a row is in the cache, which costs less than storing it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msops.compiler.tasks.checking import Checked
from msops.compiler.tasks.gather import Gather
from msops.compiler.tasks.reductions import Positions, Reducer, reduce
from msops.compiler.terms import Alias, Constant, Lowering, Map, Term, compute, copy
from msops.dtype import Type, bool_, int32, int64
from msops.errors import IndexOutOfRangeError, complaint
from msops.graph.types import TensorType, dense_strides, reduced_type, result_type, strided_type, tensor_type
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply, apply_many
from msops.ops.loss_ops.base import check_floating, checked_reduction, reduced, sum_of_all
from msops.ops.math_ops import where
from msops.ops.primitive import Primitive
from msops.ops.random_ops.dropout import probability
from msops.ops.recording import Operand
from msops.ops.reduce_ops import float_for, total
from msops.ops.softmax_ops import log_softmax, softmax
from msops.ops.tape import Call, untaped
from msops.runtime.plan import Fault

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


def _shifted_logarithm(x: Term, axis: int, dtype: Type) -> tuple[Term, Term]:
    """The greatest logit, and the rest of `logsumexp`. Their sum would round away a small loss beside large logits."""
    greatest = reduce(Reducer("maximum", dtype, dtype), x, (axis,))
    whole, formula = result_type(dtype, x.type.shape, [x.type]), "maths.exp_of_nonpositive({0} - {1})"
    sums = total(compute(whole, formula, [x, greatest], dtype, cost=0.02 * dtype.itemsize), (axis,), dtype)
    return greatest, compute(
        result_type(dtype, sums.type.shape, [sums.type]), "maths.log({0})", [sums], dtype, cost=0.2
    )


def _per_sample(x: Term, scores: TensorType, axis: int) -> Term:
    """A term with an element for each sample, seen with an axis for the classes. One number stays as it is."""
    if len(x.type.shape) == len(scores.shape) or x.type.scalar_kind:
        return x
    shape, strides = x.type.shape, x.type.strides
    return Alias(
        strided_type(x.type.dtype, (*shape[:axis], 1, *shape[axis:]), (*strides[:axis], 0, *strides[axis:])), x
    )


class _Labels:
    """Checked labels as `index`, which is never negative; whether each sample is `counted`; and their `count`."""

    def __init__(self, at: Lowering, choice: Choice, scores: TensorType, labels: Term) -> None:
        labels, size = _per_sample(labels, scores, choice.axis), scores.shape[choice.axis]
        low = -size if choice.wraps and labels.type.dtype.kind == "i" else 0
        self.fault: Fault = at.fault(
            labels, lambda label: IndexOutOfRangeError(complaint(choice.name, "labels", f"in [{low}, {size})", label))
        )
        label = source.cast("{0}", labels.type.dtype, int64)
        counts = f"{label}.differs({{1}})" if choice.ignored is not None else f"{label}.equals({label})"
        scalars = Constant(choice.ignored or 0), Constant(low), Constant(size)
        labels = Checked(labels, self.fault, f"{counts} & (({label} < {{2}}) | ({label} >= {{3}}))", *scalars)
        shape, dtype = labels.type.shape, int32 if size < 2**31 else int64
        index = source.cast(f"where({counts}, where({label} < 0, {label} + {{3}}, {label}), 0)", int64, dtype)
        self.index = Map(result_type(dtype, shape, [labels.type]), index, labels, *scalars, itemsize=8)
        self.counted = Map(result_type(bool_, shape, [labels.type]), counts, labels, scalars[0], itemsize=8)
        self.count = Constant(float(labels.type.size)) if choice.ignored is None else sum_of_all(self.counted)


class LabelLoss(Primitive):
    """From scores and labels, the loss that its `Choice` describes."""

    can_fail = True

    @staticmethod
    def infer(choice: Choice, x: TensorType, labels: TensorType) -> TensorType:
        name, axis = choice.name, choice.axis
        check_floating(name, "logits", x)
        checks.tensor(name, "labels", labels)
        checks.kind(name, "labels", labels, "iu")
        if not x.shape or not x.shape[axis]:
            raise ValueError(complaint(name, "logits", "of one or more classes", f"the shape {x.shape}"))
        if not -(2**63) <= (choice.ignored or 0) < 2**63:
            raise ValueError(complaint(name, "ignore_index", "an int64", choice.ignored))
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        if labels.shape not in (shape, (*shape[:axis], 1, *shape[axis:])):
            raise ValueError(complaint(name, "labels", f"of the shape {shape}, for logits of {x.shape}", labels.shape))
        return tensor_type(x.dtype, shape if checked_reduction(name, choice.reduction) == "none" else ())

    @staticmethod
    def lower(at: Lowering, x: Term, given: Term) -> Term:
        choice, dtype = at.attrs, float_for(x.type.dtype)
        if not x.type.size:
            return reduced(at.type, copy(tensor_type(dtype, given.type.shape), given), choice.reduction)
        labels = _Labels(at, choice, x.type, given)
        shape = labels.index.type.shape
        picked = Gather(tensor_type(x.type.dtype, shape), labels.index, x, choice.axis, labels.fault)
        if choice.from_logits:
            operands = [picked, *_shifted_logarithm(x, choice.axis, dtype)]
            losses = compute(tensor_type(dtype, shape), "{1} - {0} + {2}", operands, dtype)
        else:
            losses = compute(tensor_type(dtype, shape), "-{0}", [picked], dtype)
        losses = Map(losses.type, "where({0}, {1}, 0)", labels.counted, losses)
        return reduced(at.type, losses, choice.reduction, labels.count)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, None]:
        choice, (x, labels) = call.attrs, call.operands
        chances = softmax(x, choice.axis) if choice.from_logits else 0.0
        return apply_many(LabelLossGrad, (choice, x._source.type), chances, labels, grad), None


class LabelLossGrad(Primitive):
    """`chances - one_hot(labels)`, times each sample's share of `grad`. Its attributes add the scores' type."""

    can_fail = True

    @staticmethod
    def infer(attrs: tuple[Choice, TensorType], *types: TensorType) -> TensorType:
        return result_type(attrs[1].dtype, attrs[1].shape, [attrs[1]])

    @staticmethod
    def lower(at: Lowering, chances: Term, given: Term, grad: Term) -> Term:
        choice, shape, dtype = at.attrs[0], at.type.shape, float_for(at.type.dtype)
        if not at.type.size:
            return copy(at.type, chances)
        labels = _Labels(at, choice, at.type, given)
        grad = _per_sample(grad, at.type, choice.axis) if choice.reduction == "none" else grad
        operands = [labels.counted, grad, labels.count if choice.reduction == "mean" else Constant(1.0)]
        shares = compute(tensor_type(dtype, labels.index.type.shape), "where({0} > 0, {1} / {2}, 0)", operands, dtype)
        row = tuple([size if axis == choice.axis else 1 for axis, size in enumerate(shape)])
        classes = Positions(tensor_type(labels.index.type.dtype, row), dense_strides(row))
        chance = source.cast("{0}", chances.type.dtype, dtype)
        formula = source.cast(f"where({{1}}.equals({{2}}), {chance} - 1, {chance}) * {{3}}", dtype, at.type.dtype)
        return Map(at.type, formula, chances, classes, labels.index, shares, itemsize=dtype.itemsize, cost=0.03)

    @staticmethod
    def backward(call: Call, grad: Tensor) -> Sequence[Tensor | None]:
        """The result is linear in the first gradient, and affine in the chances."""
        (choice, _), (chances, labels, first) = call.attrs, call.operands

        def at(chances: Any, first: Any) -> Tensor:
            return apply_many(LabelLossGrad, call.attrs, chances, labels, first)

        of_chances = grad * (at(1.0, first) - at(0.0, first)) if call.needs[0] else None
        return of_chances, None, (grad * at(chances, 1.0)).sum(choice.axis) if call.needs[2] else None


def _rank(op: str, name: str, x: Any) -> int:
    if not isinstance(x, Operand):
        raise TypeError(complaint(op, name, "a Tensor", checks.describe(x)))
    return len(x._source.type.shape)


def _along_classes(op: str, weight: Tensor, x: Tensor, axis: int) -> Tensor:
    if _rank(op, "weight", weight) != 1 or weight.shape[0] != x.shape[axis]:
        raise ValueError(complaint(op, "weight", f"of the shape ({x.shape[axis]},), for the classes", weight.shape))
    return weight.astype(float_for(x.dtype), copy=False).reshape(-1, *[1] * (x.ndim - axis - 1))


def _weighted(choice: Choice, x: Tensor, labels: Tensor, weight: Tensor | None, smoothing: float) -> Sequence[Tensor]:
    """The loss, and the total weight of the samples. `x` has logarithms of probabilities if there is `smoothing`."""
    reduction = checked_reduction(choice.name, choice.reduction)
    losses: Tensor = apply(LabelLoss, choice._replace(reduction="none"), x, labels)
    labels = labels if labels.ndim == losses.ndim else labels.reshape(losses.shape)
    counted, dtype = labels != choice.ignored, float_for(x.dtype)
    if weight is None:
        shares, spread = counted.astype(dtype), None
    else:
        spread = _along_classes(choice.name, weight, x, choice.axis)
        classes = x.shape[choice.axis]  # the loss has checked the labels, so here they need only be safe
        shares = where(counted, spread.reshape(-1)[labels.astype(int64) % classes], 0)
    losses = losses * shares
    if smoothing:
        everything = (x if spread is None else x * spread).sum(choice.axis, dtype=dtype)
        losses = losses * (1 - smoothing) - where(counted, everything, 0) * (smoothing / x.shape[choice.axis])
    weights = shares.sum()
    losses = losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.sum() / weights
    return losses.astype(x.dtype, copy=False), weights.astype(x.dtype, copy=False)


def _with_labels(
    op: str, from_logits: bool, x: Tensor, labels: Tensor, weight: Any, ignored: Any, reduction: str, smoothing: Any
) -> Tensor:
    axis = 1 if _rank(op, "input", x) > 1 else 0
    ignored = ignored if type(ignored) is int else checks.integer(op, "ignore_index", ignored)
    if weight is None and type(smoothing) is float and not smoothing:
        return apply(LabelLoss, Choice(op, axis, from_logits, reduction, ignored, True), x, labels)
    if (smoothing := probability(op, "label_smoothing", smoothing)) and from_logits:
        x, from_logits = log_softmax(x, axis), False
    return _weighted(Choice(op, axis, from_logits, reduction, ignored, True), x, labels, weight, smoothing)[0]


def nll_loss(
    inputs: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`cross_entropy` with labels, for inputs that are already logarithms of probabilities.

    >>> ops.nll_loss(Tensor([[-1.0, -2.0], [-3.0, -4.0]]), Tensor([1, 0])).item()
    2.5
    """
    return _with_labels("nll_loss", False, inputs, target, weight, ignore_index, reduction, label_smoothing)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`-log_softmax(input)` at the target, for logits of the shape (C,) or (N, C, ...).

    `target` has integer labels without the axis of the classes, or probabilities in the input's shape. `weight` has a
    factor for each class. A "mean" over labels divides by the weight of those that are not `ignore_index`.
    `label_smoothing` is the share of the target that is spread evenly over the classes.

    >>> ops.cross_entropy(Tensor([[0.0, 200.0], [1.0, 2.0]]), Tensor([0, -100])).item()
    200.0
    """
    op = "cross_entropy"
    if not isinstance(target, Operand) or target._source.type.dtype.kind != "f":
        return _with_labels(op, True, input, target, weight, ignore_index, reduction, label_smoothing)
    axis, reduction = 1 if _rank(op, "input", input) > 1 else 0, checked_reduction(op, reduction)
    check_floating(op, "input", input._source.type)
    if target.shape != input.shape or not input.ndim:
        raise ValueError(complaint(op, "target", f"integer labels, or of the shape {input.shape}", target.shape))
    if smoothing := probability(op, "label_smoothing", label_smoothing):
        target = target * (1 - smoothing) + smoothing / input.shape[axis]
    shares = target if weight is None else target * _along_classes(op, weight, input, axis)
    losses = -(log_softmax(input, axis) * shares).sum(axis)
    losses = losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()
    return losses.astype(checks.common_dtype(op, input._source.type, target._source.type), copy=False)


class NLLLoss(Primitive):
    """`NLLLoss(reduction, ignore_index)(logits, labels, weight)` gives `nll_loss` and the total weight of the samples.

    The logits have the shape (N, C). A negative label is an error, and `weight` gets no gradient.
    """

    def __init__(self, reduction: str = "mean", ignore_index: int = -100) -> None:
        self.reduction = checked_reduction(self.name, reduction)
        self.ignore_index = checks.integer(self.name, "ignore_index", ignore_index)

    def __call__(self, logits: Tensor, labels: Tensor, weight: Tensor) -> tuple[Tensor, ...]:
        if _rank(self.name, "logits", logits) != 2:
            raise ValueError(complaint(self.name, "logits", "of the shape (N, C)", logits.shape))
        _rank(self.name, "labels", labels)
        _rank(self.name, "weight", weight)
        choice = Choice(self.name, 1, False, self.reduction, self.ignore_index, False)
        return tuple(_weighted(choice, logits, labels, untaped(weight.reshape, weight.shape), 0.0))


class SparseSoftmaxCrossEntropyWithLogits(Primitive):
    """The mean `cross_entropy` of (..., C) logits and labels in [0, C); or, with `is_grad`, its gradient."""

    def __init__(self, is_grad: bool = False) -> None:
        self.is_grad = checks.flag(self.name, "is_grad", is_grad)

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        choice = Choice(self.name, max(_rank(self.name, "logits", logits) - 1, 0), True, "mean", None, False)
        _rank(self.name, "labels", labels)
        if not self.is_grad:
            return apply(LabelLoss, choice, logits, labels)
        LabelLoss.infer(choice, logits._source.type, labels._source.type)
        return apply_many(LabelLossGrad, (choice, logits._source.type), softmax(logits), labels, 1.0)


class SoftmaxCrossEntropyWithLogits(Primitive):
    """For (N, C) logits and probabilities: the `cross_entropy` of each row, and `softmax(logits) - labels`.

    As in MindSpore, the second is the gradient even if a row of labels does not add up to 1, and the labels get none.
    """

    def __call__(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self.losses(logits, labels), softmax(logits) - labels.astype(logits.dtype, copy=False)

    @staticmethod
    def losses(logits: Tensor, labels: Tensor) -> Tensor:
        return apply(SoftmaxCrossEntropyWithLogits, None, logits, labels)

    @classmethod
    def infer(cls, attrs: None, x: TensorType, labels: TensorType) -> TensorType:
        check_floating(cls.name, "logits", x)
        check_floating(cls.name, "labels", labels)
        if len(x.shape) != 2:
            raise ValueError(complaint(cls.name, "logits", "of the shape (N, C)", x.shape))
        if labels.shape != x.shape:
            raise ValueError(complaint(cls.name, "labels", f"of the logits' shape, {x.shape}", labels.shape))
        return reduced_type(x.dtype, x, (1,), False)

    @staticmethod
    def lower(at: Lowering, x: Term, labels: Term) -> Term:
        if not x.type.size:
            return copy(at.type, Constant(0.0))
        dtype = float_for(x.type.dtype)
        whole, operands = result_type(dtype, x.type.shape, [x.type]), [x, *_shifted_logarithm(x, 1, dtype), labels]
        # A class that cannot happen adds nothing, even if its logit is -inf.
        terms = compute(whole, "where({3}.equals(0), 0, ({1} - {0} + {2}) * {3})", operands, dtype, cost=0.03)
        return reduced(at.type, total(terms, (1,), dtype), "none")

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, None]:
        logits, labels = call.operands
        return (softmax(logits) - labels) * grad.reshape(grad.size, 1), None
