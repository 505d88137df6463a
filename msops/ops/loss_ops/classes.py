"""Cross-entropy and the negative log-likelihood, in all their spellings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.compiler.terms import Constant, Lowering, Term, compute, copy
from msops.dtype import int64
from msops.errors import complaint
from msops.graph.types import (
    FLOAT_SCALAR,
    TensorType,
    reduced_type,
    result_type,
)
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import probability, shape_of
from msops.ops.loss_ops.base import checked_reduction, reduced
from msops.ops.loss_ops.labels import (
    Choice,
    LabelLoss,
    LabelLossGrad,
    check_weight,
    choice_of,
    probabilities,
    shifted_logarithm,
)
from msops.ops.math_ops import where
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand
from msops.ops.reduce_ops import float_for, total
from msops.ops.softmax_ops import log_softmax, softmax
from msops.ops.tape import Call, is_tracked, untaped

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_SHORT_ROW = 64


def _keeps_offsets(logits: Tensor, classes: int) -> bool:
    """Whether to keep what the gradient needs of the softmax. Short rows are quicker to compute again, side by side."""
    return classes > _SHORT_ROW and is_tracked(logits)


def _loss(choice: Choice, x: Tensor, labels: Tensor, weight: Any = 1.0, smoothing: float = 0.0) -> Tensor:
    results = apply(LabelLoss, choice, x, labels, weight, smoothing)
    return results[0] if choice.gives_more else results


def _along_classes(op: str, weight: Tensor, x: Tensor, axis: int) -> Tensor:
    shape_of(op, "weight", weight)
    check_weight(op, weight._source.type, x.shape[axis])
    return weight.astype(float_for(x.dtype), copy=False).reshape(-1, *[1] * (x.ndim - axis - 1))


def _by_parts(choice: Choice, x: Tensor, labels: Tensor, weight: Tensor, smoothing: float) -> Tensor:
    """The loss in ordinary operators, which give the weights a gradient."""
    reduction, classes = checked_reduction(choice.name, choice.reduction), x.shape[choice.axis]
    losses = _loss(choice._replace(reduction="none", smooths=False), x, labels)
    labels, spread = labels.reshape(losses.shape).astype(int64), _along_classes(choice.name, weight, x, choice.axis)
    counted = labels != choice.ignored
    shares = where(counted, spread.reshape(-1)[labels % classes], 0)  # `losses` checks the labels
    losses = losses * shares
    if smoothing:
        everything = ((log_softmax(x, choice.axis) if choice.from_logits else x) * spread).sum(choice.axis)
        losses = losses * (1 - smoothing) - where(counted, everything, 0) * (smoothing / classes)
    losses = losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.sum() / shares.sum()
    return losses.astype(x.dtype, copy=False)


def _with_labels(
    op: str, from_logits: bool, x: Tensor, labels: Tensor, weight: Any, ignored: Any, reduction: str, smoothing: Any
) -> Tensor:
    axis = 1 if len(shape := shape_of(op, "input", x, 1)) > 1 else 0
    ignored = ignored if type(ignored) is int else checks.integer(op, "ignore_index", ignored)
    smoothing = 0.0 if type(smoothing) is float and not smoothing else probability(op, "label_smoothing", smoothing)
    choice = choice_of(
        op, axis, from_logits, reduction, ignored, True, smoothing > 0, from_logits and _keeps_offsets(x, shape[axis])
    )
    if weight is not None and shape_of(op, "weight", weight, 1, 1) and is_tracked(weight):
        return _by_parts(choice, x, labels, weight, smoothing)
    return _loss(choice, x, labels, 1.0 if weight is None else weight, smoothing)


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
    axis, reduction = 1 if len(shape_of(op, "input", input)) > 1 else 0, checked_reduction(op, reduction)
    checks.floating(op, "input", input._source.type)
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
        shape_of(self.name, "logits", logits, 2, 2)
        shape_of(self.name, "labels", labels)
        shape_of(self.name, "weight", weight)
        choice = choice_of(self.name, 1, False, self.reduction, self.ignore_index, False, False, True)
        return tuple(apply(LabelLoss, choice, logits, labels, weight, 0.0))


class SparseSoftmaxCrossEntropyWithLogits(Primitive):
    """The mean `cross_entropy` of (..., C) logits and labels in [0, C); or, with `is_grad`, its gradient."""

    def __init__(self, is_grad: bool = False) -> None:
        self.is_grad = checks.flag(self.name, "is_grad", is_grad)

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        shape = shape_of(self.name, "logits", logits, 1)
        choice = choice_of(
            self.name, len(shape) - 1, True, "mean", None, False, False, _keeps_offsets(logits, shape[-1])
        )
        shape_of(self.name, "labels", labels)
        if not self.is_grad:
            return _loss(choice, logits, labels)
        LabelLoss.infer(choice, logits._source.type, labels._source.type, FLOAT_SCALAR, FLOAT_SCALAR)
        return apply(LabelLossGrad, (choice, logits._source.type), softmax(logits), 1.0, labels, 1.0, 0.0)


class SoftmaxCrossEntropyWithLogits(Primitive):
    """For (N, C) logits and probabilities: the `cross_entropy` of each row, and `softmax(logits) - labels`.

    As in MindSpore, the second is the gradient even if a row of labels does not add up to 1, and the labels get none.
    """

    def __call__(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        if is_tracked(logits):
            return self.losses(logits, labels), softmax(logits) - untaped(labels.astype, logits.dtype)
        losses, slopes = untaped(apply, SoftmaxCrossEntropyWithLogits, True, logits, labels)
        return losses, slopes

    @staticmethod
    def losses(logits: Tensor, labels: Tensor) -> Tensor:
        """The first result alone."""
        return apply(SoftmaxCrossEntropyWithLogits, False, logits, labels)

    @classmethod
    def infer(cls, has_both: bool, x: TensorType, labels: TensorType) -> Any:
        checks.floating(cls.name, "logits", x)
        checks.floating(cls.name, "labels", labels)
        if len(x.shape) != 2:
            raise ValueError(complaint(cls.name, "logits", "of the shape (N, C)", x.shape))
        if labels.shape != x.shape:
            raise ValueError(complaint(cls.name, "labels", f"of the logits' shape, {x.shape}", labels.shape))
        losses = reduced_type(x.dtype, x, (1,), False)
        return (losses, result_type(x.dtype, x.shape, [x])) if has_both else losses

    @staticmethod
    def lower(at: Lowering, x: Term, labels: Term) -> Any:
        if not x.type.size:
            return tuple([copy(result.type, Constant(0.0)) for result in at.node.results])
        dtype = float_for(x.type.dtype)
        whole, operands = result_type(dtype, x.type.shape, [x.type]), [x, *shifted_logarithm(x, 1, dtype), labels]
        # A class that cannot happen adds nothing, even if its logit is -inf.
        terms = compute(whole, "where({3}.equals(0), 0, ({1} - {0} + {2}) * {3})", operands, dtype, cost=0.03)
        losses = reduced(at.type, total(terms, (1,), dtype), "none")
        if not at.attrs:
            return losses
        return losses, compute(
            at.node.results[1].type, "{0} - {1}", [probabilities(whole, *operands[:3]), labels], dtype
        )

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor, None]:
        logits, labels = call.operands
        return (softmax(logits) - labels) * grad.reshape(grad.size, 1), None
