"""Learning rates as functions of the step. They are operators, so they run in the plan of the training step."""

from __future__ import annotations

import math
from typing import Any

from msops import ops
from msops.dtype import float32
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.ranges import number
from msops.ops import checks
from msops.ops.arguments import at_least
from msops.ops.tensor import Tensor

__all__ = [
    "CosineDecayLR", "ExponentialDecayLR", "InverseDecayLR", "LearningRateSchedule", "NaturalExpDecayLR",
    "PolynomialDecayLR", "WarmUpLR",
]  # fmt: skip


class LearningRateSchedule(Cell):
    """The base class of schedules. `construct(global_step)` gives the rate for a step, which counts from 0."""

    def __init__(self) -> None:
        super().__init__()


def _as_float(step: Any) -> Tensor:
    return step.astype(float32) if isinstance(step, Tensor) else Tensor(step, float32)


class WarmUpLR(LearningRateSchedule):
    """Rises in a straight line from 0 to `learning_rate` at `warmup_steps`, and stays there.

    >>> nn.WarmUpLR(1.0, 4)(Tensor([0, 1, 4, 9])).tolist()
    [0.0, 0.25, 1.0, 1.0]
    """

    def __init__(self, learning_rate: float, warmup_steps: int) -> None:
        super().__init__()
        self.learning_rate = number(self.cls_name, "learning_rate", learning_rate)
        self.warmup_steps = at_least(self.cls_name, "warmup_steps", warmup_steps, 1)

    def construct(self, global_step: Tensor) -> Tensor:
        return ops.minimum(_as_float(global_step), self.warmup_steps) / self.warmup_steps * self.learning_rate


class CosineDecayLR(LearningRateSchedule):
    """Falls along half a cosine wave from `max_lr` to `min_lr` at `decay_steps`, and stays there.

    >>> nn.CosineDecayLR(1.0, 3.0, 4)(Tensor([0, 2, 9])).tolist()
    [3.0, 2.0, 1.0]
    """

    def __init__(self, min_lr: float, max_lr: float, decay_steps: int) -> None:
        super().__init__()
        self.min_lr = number(self.cls_name, "min_lr", min_lr)
        self.max_lr = number(self.cls_name, "max_lr", max_lr, positive=True)
        self.decay_steps = at_least(self.cls_name, "decay_steps", decay_steps, 1)
        if min_lr >= max_lr:
            raise ValueError(complaint(self.cls_name, "max_lr", f"greater than 'min_lr', {min_lr}", max_lr))

    def construct(self, global_step: Tensor) -> Tensor:
        progress = ops.minimum(_as_float(global_step), self.decay_steps) / self.decay_steps
        return (ops.cos(progress * math.pi) + 1.0) * (0.5 * (self.max_lr - self.min_lr)) + self.min_lr


class PolynomialDecayLR(LearningRateSchedule):
    """Falls as `(1 - step / decay_steps) ** power` from `learning_rate` to `end_learning_rate`, and stays there.

    With `update_decay_steps`, it aims for the next multiple of `decay_steps` instead.

    >>> nn.PolynomialDecayLR(5.0, 1.0, 4, 2.0)(Tensor([0, 2, 9])).tolist()
    [5.0, 2.0, 1.0]
    """

    def __init__(
        self,
        learning_rate: float,
        end_learning_rate: float,
        decay_steps: int,
        power: float,
        update_decay_steps: bool = False,
    ) -> None:
        super().__init__()
        self.start_learning_rate = number(self.cls_name, "learning_rate", learning_rate, positive=True)
        self.end_learning_rate = number(self.cls_name, "end_learning_rate", end_learning_rate)
        self.decay_steps = at_least(self.cls_name, "decay_steps", decay_steps, 1)
        self.power = number(self.cls_name, "power", power, positive=True)
        self.update_decay_steps = checks.flag(self.cls_name, "update_decay_steps", update_decay_steps)

    def construct(self, global_step: Tensor) -> Tensor:
        step = _as_float(global_step)
        if self.update_decay_steps:
            progress = step / (ops.maximum(ops.ceil(step / self.decay_steps), 1) * self.decay_steps)
        else:
            progress = ops.minimum(step, self.decay_steps) / self.decay_steps
        fall = self.start_learning_rate - self.end_learning_rate
        return (1.0 - progress) ** self.power * fall + self.end_learning_rate


class _DecayByRate(LearningRateSchedule):
    def __init__(self, learning_rate: float, decay_rate: float, decay_steps: int, is_stair: bool = False) -> None:
        super().__init__()
        self.learning_rate = number(self.cls_name, "learning_rate", learning_rate, positive=True)
        self.decay_rate = number(self.cls_name, "decay_rate", decay_rate, positive=True)
        self.decay_steps = at_least(self.cls_name, "decay_steps", decay_steps, 1)
        self.is_stair = checks.flag(self.cls_name, "is_stair", is_stair)

    def _periods(self, global_step: Tensor) -> Tensor:
        periods = _as_float(global_step) / self.decay_steps
        return ops.floor(periods) if self.is_stair else periods


class ExponentialDecayLR(_DecayByRate):
    """`learning_rate * decay_rate ** (step / decay_steps)`. With `is_stair`, the quotient is rounded down."""

    def construct(self, global_step: Tensor) -> Tensor:
        return ops.pow(self.decay_rate, self._periods(global_step)) * self.learning_rate


class NaturalExpDecayLR(_DecayByRate):
    """`learning_rate * exp(-decay_rate * step)`. With `is_stair`, the step is rounded down to `decay_steps`."""

    def construct(self, global_step: Tensor) -> Tensor:
        return ops.exp(self._periods(global_step) * (-self.decay_rate * self.decay_steps)) * self.learning_rate


class InverseDecayLR(_DecayByRate):
    """`learning_rate / (1 + decay_rate * step / decay_steps)`. With `is_stair`, the quotient is rounded down."""

    def construct(self, global_step: Tensor) -> Tensor:
        return self.learning_rate / (self._periods(global_step) * self.decay_rate + 1.0)
