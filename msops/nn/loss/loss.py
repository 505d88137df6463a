"""Losses as Cells."""

from __future__ import annotations

from typing import Any

from msops import ops
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.layer import settings
from msops.ops import checks
from msops.ops.arguments import probability, shape_of
from msops.ops.loss_ops.base import checked_reduction
from msops.ops.reduce_ops import float_for
from msops.ops.tensor import Tensor

__all__ = [
    "BCELoss", "BCEWithLogitsLoss", "CrossEntropyLoss", "HuberLoss", "L1Loss", "LossBase", "MAELoss", "MSELoss",
    "NLLLoss", "RMSELoss", "SmoothL1Loss", "SoftmaxCrossEntropyWithLogits",
]  # fmt: skip


class LossBase(Cell):
    """Subclass it, and in `construct` pass the loss of each element to `get_loss`.

    >>> class Cubed(nn.LossBase):
    ...     def construct(self, logits, labels):
    ...         return self.get_loss((logits - labels).abs() ** 3)
    >>> Cubed("sum")(Tensor([1.0, 2.0]), Tensor([0.0, 0.0])).item()
    9.0
    """

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        self.reduction = checked_reduction(type(self).__name__, reduction)
        self.average, self.reduce = reduction != "sum", reduction != "none"
        # Subclasses in public models compute with these.
        self.reduce_mean, self.reduce_sum = ops.ReduceMean(), ops.ReduceSum()
        self.mul, self.cast = ops.Mul(), ops.Cast()

    def get_axis(self, x: Tensor) -> tuple[int, ...]:
        """All the axes of `x`."""
        return tuple(range(x.ndim))

    def get_loss(self, x: Tensor, weights: Tensor | float = 1.0) -> Tensor:
        """The mean or the sum of `x * weights`, or all of it. It is computed in floats, and has the dtype of `x`."""
        dtype = float_for(x.dtype)
        losses = x.astype(dtype, copy=False) * (weights.astype(dtype) if isinstance(weights, Tensor) else weights)
        if self.reduce:
            losses = losses.mean() if self.average else losses.sum()
        return losses.astype(x.dtype, copy=False)


_Loss = LossBase  # its name in older models


class L1Loss(LossBase):
    """See `ops.l1_loss`."""

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.l1_loss(logits, labels, self.reduction)


class MAELoss(L1Loss):
    """Another name for `L1Loss`."""


class MSELoss(LossBase):
    """See `ops.mse_loss`. As in MindSpore, the layer keeps an integer dtype."""

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        loss = ops.mse_loss(logits, labels, self.reduction)
        return loss if logits.dtype.kind == "f" else self.get_loss(ops.square(logits - labels))


class RMSELoss(LossBase):
    """The square root of the mean squared error."""

    def __init__(self) -> None:
        super().__init__()

    def construct(self, logits: Tensor, label: Tensor) -> Tensor:
        return ops.mse_loss(logits, label).sqrt()


class SmoothL1Loss(LossBase):
    """See `ops.smooth_l1_loss`."""

    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.beta = beta

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.smooth_l1_loss(logits, labels, self.beta, self.reduction)


class HuberLoss(LossBase):
    """See `ops.huber_loss`."""

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction)
        self.delta = delta

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.huber_loss(logits, labels, self.reduction, self.delta)


class SoftmaxCrossEntropyWithLogits(LossBase):
    """The cross-entropy of (N, C) logits with probabilities, or if it is `sparse` with (N,) labels.

    As in MindSpore, a label out of range is an error for the "mean", and otherwise has a loss of 0.

    >>> nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")(Tensor([[0.0, 200.0]]), Tensor([0])).item()
    200.0
    """

    def __init__(self, sparse: bool = False, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.sparse = settings.flag(self, "sparse", sparse)
        self.softmax_cross_entropy = ops.SoftmaxCrossEntropyWithLogits()
        self.sparse_softmax_cross_entropy = ops.SparseSoftmaxCrossEntropyWithLogits()

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        if self.sparse and self.reduction == "mean":
            return self.sparse_softmax_cross_entropy(logits, labels)
        if self.sparse:
            labels = ops.one_hot(labels, shape_of(self.cls_name, "logits", logits, 1)[-1], Tensor(1.0), Tensor(0.0))
        return self.get_loss(self.softmax_cross_entropy.losses(logits, labels))


class _WithClassWeights(LossBase):
    def __init__(self, weight: Tensor | None = None, ignore_index: int = -100, reduction: str = "mean") -> None:
        super().__init__(reduction)
        name = type(self).__name__
        if weight is not None and not (isinstance(weight, Tensor) and weight.dtype.kind == "f"):
            raise TypeError(complaint(name, "weight", "a Tensor of a floating type", checks.describe(weight)))
        self.weight, self.ignore_index = weight, checks.integer(name, "ignore_index", ignore_index)


class NLLLoss(_WithClassWeights):
    """See `ops.nll_loss`."""

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.nll_loss(logits, labels, self.weight, self.ignore_index, self.reduction)


class CrossEntropyLoss(_WithClassWeights):
    """See `ops.cross_entropy`."""

    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(weight, ignore_index, reduction)
        self.label_smoothing = probability("CrossEntropyLoss", "label_smoothing", label_smoothing)

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.cross_entropy(logits, labels, self.weight, self.ignore_index, self.reduction, self.label_smoothing)


class BCELoss(LossBase):
    """See `ops.binary_cross_entropy`."""

    def __init__(self, weight: Tensor | None = None, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight = weight

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.binary_cross_entropy(logits, labels, self.weight, self.reduction)


class BCEWithLogitsLoss(LossBase):
    """See `ops.binary_cross_entropy_with_logits`. The weights cannot be Parameters, since they get no gradient."""

    def __init__(self, reduction: str = "mean", weight: Any = None, pos_weight: Any = None) -> None:
        super().__init__(reduction)
        for name, given in ("weight", weight), ("pos_weight", pos_weight):
            if getattr(given, "is_parameter", False):
                raise TypeError(complaint("BCEWithLogitsLoss", name, "a plain Tensor", "a Parameter"))
        self.weight, self.pos_weight = weight, pos_weight

    def construct(self, input: Tensor, target: Tensor) -> Tensor:
        return ops.binary_cross_entropy_with_logits(input, target, self.weight, self.pos_weight, self.reduction)
