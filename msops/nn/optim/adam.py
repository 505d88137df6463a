"""Adam and its relatives."""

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
from msops.ops.updates import UpdateRule, update

_MOMENTS = "m = {m} + ({g} - {m}) * (1 - {beta1})", "v = {v} + ({g} * {g} - {v}) * (1 - {beta2})"
_SETTINGS = "lr beta1 beta2 eps beta1_power beta2_power"
# The powers are those of the last step. They change after it, so that nothing waits for them.
_CORRECTION = "lr = {lr} * maths.sqrt(1 - {beta2_power} * {beta2}) / (1 - {beta1_power} * {beta1})"
_ADAM = UpdateRule(
    "Adam", "p m v", _SETTINGS, _CORRECTION, *_MOMENTS, "p = {p} - {lr} * {m} / (maths.sqrt({v}) + {eps})"
)
_NESTEROV = UpdateRule(
    "Adam",
    "p m v",
    _SETTINGS,
    _CORRECTION,
    *_MOMENTS,
    "p = {p} - {lr} * ({m} * {beta1} + (1 - {beta1}) * {g}) / (maths.sqrt({v}) + {eps})",
)
_AMSGRAD = UpdateRule(
    "Adam",
    "p m v most",
    _SETTINGS,
    _CORRECTION,
    *_MOMENTS,
    "most = maths.maximum({most}, {v})",
    "p = {p} - {lr} * {m} / (maths.sqrt({most}) + {eps})",
)
_NEXT_POWER = UpdateRule("Adam", "power", "", "power = {power} * {g}")
_DECOUPLED = UpdateRule(
    "AdamWeightDecay",
    "p m v",
    "lr beta1 beta2 eps decay",
    *_MOMENTS,
    "p = {p} - {lr} * ({m} / (maths.sqrt({v}) + {eps}) + {decay} * {p})",
)


def _betas_and_eps(owner: str, beta1: float, beta2: float, eps: float) -> tuple[float, float, float]:
    return (
        number(owner, "beta1", beta1, positive=True, below=1),
        number(owner, "beta2", beta2, positive=True, below=1),
        number(owner, "eps", eps, positive=True),
    )


class Adam(Optimizer):
    """`p -= lr * sqrt(1 - beta2**t) / (1 - beta1**t) * m / (sqrt(v) + eps)`. See `Optimizer`.

    `m` and `v` are running means of the gradient and its square. `use_nesterov` looks ahead with `m`, and
    `use_amsgrad` takes the greatest `v` so far. `use_locking`, `use_lazy` and `use_offload` change nothing.

    >>> weight = msops.Parameter(Tensor([1.0, 2.0]), name="weight")
    >>> _ = nn.Adam([weight], learning_rate=0.5)((Tensor([3.0, -7.0]),))
    >>> [round(x, 4) for x in weight.tolist()]
    [0.5, 2.5]
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        use_locking: bool = False,
        use_nesterov: bool = False,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
        use_amsgrad: bool = False,
        **kwargs: bool,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        if unknown := kwargs.keys() - {"use_lazy", "use_offload"}:
            raise KeyError(complaint(self.cls_name, "kwargs", "'use_lazy' or 'use_offload'", sorted(unknown)))
        self.beta1, self.beta2, self.eps = [
            Tensor(x, float32) for x in _betas_and_eps(self.cls_name, beta1, beta2, eps)
        ]
        self.use_locking = checks.flag(self.cls_name, "use_locking", use_locking)
        self.use_nesterov = checks.flag(self.cls_name, "use_nesterov", use_nesterov)
        self.use_amsgrad = checks.flag(self.cls_name, "use_amsgrad", use_amsgrad)
        self.beta1_power = Parameter(Tensor(1.0), "beta1_power")
        self.beta2_power = Parameter(Tensor(1.0), "beta2_power")
        self.moment1 = self._parameters.clone("moment1", "zeros")
        self.moment2 = self._parameters.clone("moment2", "zeros")
        if use_amsgrad:
            self.vhat = self._parameters.clone("vhat", "zeros")

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> tuple[bool, ...]:
        rule = _AMSGRAD if self.use_amsgrad else _NESTEROV if self.use_nesterov else _ADAM
        state = (self.moment1, self.moment2, self.vhat) if self.use_amsgrad else (self.moment1, self.moment2)
        settings = self.beta1, self.beta2, self.eps, self.beta1_power, self.beta2_power
        done = self._step(rule, self._prepared(gradients), state, *settings)
        update(_NEXT_POWER, (), [(self.beta1_power, self.beta1), (self.beta2_power, self.beta2)])
        return done


class AdamWeightDecay(Optimizer):
    """`p -= lr * (m / (sqrt(v) + eps) + weight_decay * p)`, with `Adam`'s means but no correction of their bias.

    >>> weight = msops.Parameter(Tensor([2.0]), name="weight")
    >>> _ = nn.AdamWeightDecay([weight], learning_rate=0.5, weight_decay=0.5)((Tensor([0.0]),))
    >>> weight.tolist()
    [1.5]
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        numbers = _betas_and_eps(self.cls_name, beta1, beta2, eps)
        self.beta1, self.beta2, self.eps = [Tensor([x], float32) for x in numbers]
        self.moments1 = self._parameters.clone("adam_m", "zeros")
        self.moments2 = self._parameters.clone("adam_v", "zeros")
        self._no_decay = Tensor(0.0)

    @jit
    def construct(self, gradients: Sequence[Tensor]) -> tuple[bool, ...]:
        decay = self.get_weight_decay()
        if self.exec_weight_decay and not all(self.decay_flags):
            pairs = zip(self._for_each(decay), self.decay_flags, strict=True)
            decay = tuple([own if applies else self._no_decay for own, applies in pairs])
        state = self.moments1, self.moments2
        return self._step(_DECOUPLED, gradients, state, self.beta1, self.beta2, self.eps, decay)
