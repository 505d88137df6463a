"""Gradient descent, with and without momentum."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from msops.dtype import float32
from msops.errors import complaint
from msops.nn.optim.optimizer import Optimizer
from msops.nn.ranges import number
from msops.ops import checks
from msops.ops.jit import jit
from msops.ops.parameter import Parameter
from msops.ops.tensor import Tensor
from msops.ops.updates import UpdateRule

#: By whether the step looks ahead, as Nesterov's does
_DESCENTS = {False: "p = {p} - {lr} * {m}", True: "p = {p} - {lr} * ({g} + {m} * {momentum})"}
_PLAIN = UpdateRule("SGD", "p", "lr", "p = {p} - {lr} * {g}")
_SGD = {
    nesterov: UpdateRule(
        "SGD",
        "p m is_first",
        "lr momentum dampening",
        "m = where({is_first} > 0, {g}, {m} * {momentum} + (1 - {dampening}) * {g})",
        "is_first = where({is_first} > 0, {is_first} * 0, {is_first})",
        descent,
    )
    for nesterov, descent in _DESCENTS.items()
}
_MOMENTUM = {
    nesterov: UpdateRule("Momentum", "p m", "lr momentum", "m = {m} * {momentum} + {g}", descent)
    for nesterov, descent in _DESCENTS.items()
}


class SGD(Optimizer):
    """`p -= lr * m`, where `m = momentum * m + (1 - dampening) * g`, or `g` on the first step. See `Optimizer`.

    With `nesterov`, `p -= lr * (g + momentum * m)`.

    >>> weight = msops.Parameter(Tensor([1.0, 2.0]), name="weight")
    >>> _ = nn.SGD([weight], learning_rate=0.5)((Tensor([1.0, -1.0]),))
    >>> weight.tolist()
    [0.5, 2.5]
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.dampening = number(self.cls_name, "dampening", dampening)
        self.nesterov = checks.flag(self.cls_name, "nesterov", nesterov)
        self.momentum = Parameter(Tensor(number(self.cls_name, "momentum", momentum), float32), "momentum")
        if nesterov and (momentum == 0 or dampening != 0):
            expected = "used with momentum and without dampening"
            raise ValueError(complaint(self.cls_name, "nesterov", expected, f"{momentum=} and {dampening=}"))
        self.accum = self._parameters.clone("accum", "zeros")
        self.stat = self._parameters.clone("stat", "ones")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> tuple[bool, ...]:
        if self.momentum.item() <= 0:
            return self._step(_PLAIN, self._prepared(gradients), ())
        state = self.accum, self.stat
        return self._step(_SGD[self.nesterov], self._prepared(gradients), state, self.momentum, self.dampening)


class Momentum(Optimizer):
    """`p -= lr * m`, where `m = momentum * m + g`. With `use_nesterov`, `p -= lr * (g + momentum * m)`.

    >>> weight = msops.Parameter(Tensor([4.0]), name="weight")
    >>> optimizer = nn.Momentum([weight], learning_rate=1.0, momentum=0.5)
    >>> _ = optimizer((Tensor([1.0]),)), optimizer((Tensor([1.0]),))
    >>> weight.tolist()
    [1.5]
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any,
        momentum: float,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.use_nesterov = checks.flag(self.cls_name, "use_nesterov", use_nesterov)
        self.momentum = Parameter(Tensor(number(self.cls_name, "momentum", momentum), float32), "momentum")
        self.params = self._parameters
        self.moments = self._parameters.clone("moments", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> tuple[bool, ...]:
        return self._step(_MOMENTUM[self.use_nesterov], self._prepared(gradients), [self.moments], self.momentum)
