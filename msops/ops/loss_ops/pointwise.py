"""Losses that are a formula of each element. The formula runs in the kernel of the sum."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from msops.compiler.tasks.checking import Checked
from msops.compiler.terms import Lowering, Term, compute
from msops.dtype import Type, float32, float64
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.kernels import source
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.loss_ops.base import checked_reduction, reduced
from msops.ops.math_ops.activations import logsigmoid
from msops.ops.primitive import Primitive
from msops.ops.reduce_ops import float_for
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_TINY = 1e-12  # keeps the binary cross-entropy and its gradient finite, as in MindSpore


class PointwiseLoss(Primitive):
    """The attribute is the reduction. The operands are the input, the target, and then weights or settings."""

    formula: ClassVar[str]
    #: Nanoseconds for an element on one thread
    cost: ClassVar[float] = 0.02
    #: The derivatives of the formula by the first operands, as functions of all of them. The others get no gradient.
    slopes: ClassVar[tuple[Callable[..., Tensor], ...]]

    def __init__(self, reduction: str = "mean") -> None:
        self.reduction = checked_reduction(self.name, reduction)

    @classmethod
    def infer(cls, reduction: str, *types: TensorType) -> TensorType:
        dtype, shape = cls.dtype_of(*types), checks.broadcast_shape(cls.name, *types)
        is_reduced = checked_reduction(cls.name, reduction) != "none"
        return tensor_type(dtype, ()) if is_reduced else result_type(dtype, shape, types)

    @classmethod
    def dtype_of(cls, x: TensorType, *others: TensorType) -> Type:
        """Check the operands, and give the dtype of the result."""
        checks.floating(cls.name, "input", x)
        for target in others[:1]:
            checks.floating(cls.name, "target", target)
            if target.shape != x.shape:
                raise ValueError(complaint(cls.name, "target", f"of the input's shape, {x.shape}", target.shape))
        for weight in others[1:]:
            if checks.broadcast_shape(cls.name, x, weight) != x.shape:
                raise ValueError(
                    complaint(cls.name, "weight", f"of a shape that broadcasts to {x.shape}", weight.shape)
                )
        return x.dtype

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        types = [x.type for x in operands]
        dtype = float_for(at.type.dtype) if at.type.dtype.kind == "f" else float64
        whole = result_type(dtype, checks.broadcast_shape(cls.name, *types), types)
        losses = compute(whole, cls.formula, operands, dtype, cost=cls.cost)
        return reduced(at.type, losses, at.attrs)

    @classmethod
    def backward(cls, call: Call, grad: Tensor) -> Sequence[Tensor | None]:
        operands = call.operands
        if grad.dtype.itemsize < 4 or grad.dtype.kind != "f":  # or the share of one element could round to 0
            grad = grad.astype(float32)
            operands = [x.astype(float32) if hasattr(x, "_source") else x for x in operands]
        slopes = [slope(*operands) if need else None for slope, need in zip(cls.slopes, call.needs, strict=False)]
        if call.attrs == "mean":
            grad = grad / max([slope.size for slope in slopes if slope is not None] + [1])
        return [slope if slope is None else slope * grad for slope in slopes] + [None] * (len(operands) - len(slopes))


class Distance(PointwiseLoss):
    """The input and the target broadcast and promote."""

    @classmethod
    def dtype_of(cls, x: TensorType, *others: TensorType) -> Type:
        for name, given in ("input", x), ("target", others[0]):
            checks.tensor(cls.name, name, given)
            checks.kind(cls.name, name, given, "iuf" if name == "input" else "biuf")
        return checks.common_dtype(cls.name, x, others[0])


class MSELoss(Distance):
    formula = "({0} - {1}) * ({0} - {1})"
    slopes = (lambda x, y: (x - y) * 2, lambda x, y: (y - x) * 2)

    @classmethod
    def dtype_of(cls, x: TensorType, *others: TensorType) -> Type:
        return dtype if (dtype := super().dtype_of(x, *others)).kind == "f" else float32


def mse_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """`(input - target) ** 2`: the "mean" or the "sum" of it, or with "none" each element. Integers give float32.

    >>> ops.mse_loss(Tensor([1.0, 4.0]), Tensor([2.0, 2.0])).item()
    2.5
    """
    return apply(MSELoss, reduction, input, target)


class L1Loss(Distance):
    formula = "abs({0} - {1})"
    slopes = (lambda x, y: (x - y).sign(), lambda x, y: (y - x).sign())


def l1_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """`abs(input - target)`, reduced as in `mse_loss`. It keeps an integer dtype, so such a mean is truncated.

    >>> ops.l1_loss(Tensor([1.0, 4.0]), Tensor([2.0, 2.0]), "none").tolist()
    [1.0, 2.0]
    """
    return apply(L1Loss, reduction, input, target)


def _positive(op: str, name: str, value: Any) -> float:
    if not isinstance(value, int | float) and getattr(value, "shape", None) != ():
        raise TypeError(complaint(op, name, "a number", checks.describe(value)))
    if not (number := float(value)) > 0:
        raise ValueError(complaint(op, name, "positive", value))
    return number


class SmoothL1Loss(PointwiseLoss):
    """See `smooth_l1_loss`. `beta` must be positive."""

    formula = "where(abs({0} - {1}) < {2}, ({0} - {1}) * ({0} - {1}) * (0.5 / {2}), abs({0} - {1}) - 0.5 * {2})"
    slopes = (lambda x, y, beta: ((x - y) / beta).clamp(-1, 1), lambda x, y, beta: ((y - x) / beta).clamp(-1, 1))

    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.beta = _positive(self.name, "beta", beta)

    def __call__(self, prediction: Tensor, target: Tensor) -> Tensor:
        return apply(SmoothL1Loss, self.reduction, prediction, target, self.beta)


def smooth_l1_loss(input: Tensor, target: Tensor, beta: float = 1.0, reduction: str = "none") -> Tensor:
    """For `d = abs(input - target)`: `d * d / (2 * beta)` below `beta`, and `d - beta / 2` from there on.

    >>> ops.smooth_l1_loss(Tensor([0.5, 3.0]), Tensor([0.0, 0.0])).tolist()
    [0.125, 2.5]
    """
    if beta == 0:
        return l1_loss(input, target, reduction)
    return apply(SmoothL1Loss, reduction, input, target, _positive("SmoothL1Loss", "beta", beta))


class HuberLoss(Distance):
    formula = "where(abs({0} - {1}) < {2}, ({0} - {1}) * ({0} - {1}) * 0.5, (abs({0} - {1}) - 0.5 * {2}) * {2})"
    slopes = (lambda x, y, delta: (x - y).clamp(-delta, delta), lambda x, y, delta: (y - x).clamp(-delta, delta))


def huber_loss(input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0) -> Tensor:
    """`delta` times the `smooth_l1_loss` for `beta=delta`. The input and the target broadcast.

    >>> ops.huber_loss(Tensor([1.0, 3.0]), Tensor([0.0]), "none", 2.0).tolist()
    [0.5, 4.0]
    """
    return apply(HuberLoss, reduction, input, target, _positive("HuberLoss", "delta", delta))


class L2Loss(PointwiseLoss):
    """`L2Loss()(x)` is half the sum of the squares."""

    formula = "{0} * {0} * 0.5"
    slopes = (lambda x: x,)

    def __init__(self) -> None:
        pass

    def __call__(self, input_x: Tensor) -> Tensor:
        return apply(L2Loss, "sum", input_x)


class BinaryCrossEntropy(PointwiseLoss):
    """See `binary_cross_entropy`."""

    can_fail = True
    formula = f"-({{1}} * maths.log({{0}} + {_TINY}) + (1 - {{1}}) * maths.log(1 - {{0}} + {_TINY})) * {{2}}"
    cost = 0.3
    slopes = (
        lambda x, y, weight: (x - y) / (x * (1 - x)).clamp(_TINY) * weight,
        lambda x, y, weight: ((1 - x).log() - x.log()) * weight,
    )

    def __call__(self, input: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        return binary_cross_entropy(input, target, weight, self.reduction)

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        x, *others = operands
        fault = at.fault(x, lambda value: ValueError(complaint(cls.name, "input", "in [0, 1]", value)))
        element = source.cast("{0}", x.type.dtype, float_for(x.type.dtype))
        return super().lower(at, Checked(x, fault, f"({element} < 0) | ({element} > 1)"), *others)


def binary_cross_entropy(
    logits: Tensor, labels: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """`-weight * (y * log(p) + (1 - y) * log(1 - p))` for probabilities `p`, which MindSpore calls `logits`.

    1e-12 is added inside each logarithm. A probability outside [0, 1] is an error. `weight` gets no gradient.

    >>> round(ops.binary_cross_entropy(Tensor([0.5]), Tensor([1.0])).item(), 4)
    0.6931
    """
    return apply(BinaryCrossEntropy, reduction, logits, labels, 1.0 if weight is None else weight)


def _slope_by_target(x: Tensor, y: Tensor, weight: Any, positive: Any) -> Tensor:
    return (logsigmoid(-x) - logsigmoid(x) * positive) * weight


class BCEWithLogitsLoss(PointwiseLoss):
    """See `binary_cross_entropy_with_logits`."""

    # Both terms are positive, so nothing cancels however sure the prediction is.
    formula = (
        "(where({0} < 0, {3} * {1}, 1 - {1}) * abs({0})"
        " + (1 - {1} + {3} * {1}) * maths.log1p(maths.exp_of_nonpositive(-abs({0})))) * {2}"
    )
    cost = 0.35
    slopes = (
        lambda x, y, weight, positive: (x.sigmoid() * (y * (positive - 1) + 1) - y * positive) * weight,
        _slope_by_target,
    )

    def __call__(
        self, input: Tensor, target: Tensor, weight: Tensor | None = None, posWeight: Tensor | None = None
    ) -> Tensor:
        return binary_cross_entropy_with_logits(input, target, weight, posWeight, self.reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`, without overflow. `pos_weight` scales the term of the positives.

    Both weights broadcast to the input, and get no gradient.

    >>> ops.binary_cross_entropy_with_logits(Tensor([-200.0]), Tensor([1.0])).item()
    200.0
    """
    weights = 1.0 if weight is None else weight, 1.0 if pos_weight is None else pos_weight
    return apply(BCEWithLogitsLoss, reduction, input, target, *weights)


class SigmoidCrossEntropyWithLogits(PointwiseLoss):
    """`binary_cross_entropy_with_logits` of each element. As in MindSpore, the label gets no gradient."""

    formula = BCEWithLogitsLoss.formula.format("{0}", "{1}", 1, 1)
    cost = BCEWithLogitsLoss.cost
    slopes = (lambda x, y: x.sigmoid() - y,)

    def __init__(self) -> None:
        pass

    def __call__(self, logits: Tensor, label: Tensor) -> Tensor:
        return apply(SigmoidCrossEntropyWithLogits, "none", logits, label)
