"""RMSProp."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from msops.nn.optim.optimizer import Optimizer
from msops.nn.ranges import number
from msops.ops import checks
from msops.ops.jit import jit
from msops.ops.tensor import Tensor
from msops.ops.updates import UpdateRule

_SETTINGS = "lr decay momentum eps"
_MEAN_SQUARE = "v = {v} + ({g} * {g} - {v}) * (1 - {decay})"
_PLAIN = UpdateRule(
    "RMSProp",
    "p v m",
    _SETTINGS,
    _MEAN_SQUARE,
    "m = {m} * {momentum} + {lr} * {g} / maths.sqrt({v} + {eps})",
    "p = {p} - {m}",
)
_CENTERED = UpdateRule(
    "RMSProp",
    "p v m mean",
    _SETTINGS,
    _MEAN_SQUARE,
    "mean = {mean} + ({g} - {mean}) * (1 - {decay})",
    "variance = {v} - {mean} * {mean} + {eps}",  # rounding can take it to zero and below; the element then waits
    "m = where({variance} <= 0, {m}, {m} * {momentum} + {lr} * {g} / maths.sqrt({variance}))",
    "p = where({variance} <= 0, {p}, {p} - {m})",
)


class RMSProp(Optimizer):
    """`p -= m`, where `m = momentum * m + lr * g / sqrt(v + epsilon)`. See `Optimizer`.

    `v` is a running mean of the gradient's square, which starts at one; if `centered`, less the square of a running
    mean of the gradient. `use_locking` changes nothing.

    >>> weight = msops.Parameter(Tensor([2.0]), name="weight")
    >>> _ = nn.RMSProp([weight], learning_rate=0.5)((Tensor([1.0]),))
    >>> weight.tolist()
    [1.5]
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        decay: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.decay = number(self.cls_name, "decay", decay)
        self.momentum = number(self.cls_name, "momentum", momentum)
        self.epsilon = number(self.cls_name, "epsilon", epsilon, positive=True)
        self.use_locking = checks.flag(self.cls_name, "use_locking", use_locking)
        self.centered = checks.flag(self.cls_name, "centered", centered)
        if centered:
            self.mg = self._parameters.clone("mean_grad", "zeros")
        self.ms = self._parameters.clone("mean_square", "ones")
        self.moment = self._parameters.clone("moment", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> tuple[bool, ...]:
        state = (self.ms, self.moment, self.mg) if self.centered else (self.ms, self.moment)
        rule = _CENTERED if self.centered else _PLAIN
        return self._step(rule, self._prepared(gradients), state, self.decay, self.momentum, self.epsilon)
