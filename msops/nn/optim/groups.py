"""An optimizer's learning rates, weight decays and groups of Parameters, in all the forms that users give them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from msops import ops
from msops.dtype import float32
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.learning_rate_schedule import LearningRateSchedule
from msops.nn.ranges import number
from msops.ops import checks
from msops.ops.parameter import Parameter
from msops.ops.tensor import Tensor

_KEYS = ("params", "lr", "weight_decay", "order_params", "grad_centralization")


class StoredRate(LearningRateSchedule):
    """A rate for each step, or one for all, in a Parameter."""

    def __init__(self, learning_rate: Parameter) -> None:
        super().__init__()
        self.learning_rate = learning_rate

    def construct(self, global_step: Tensor) -> Tensor:
        rates = self.learning_rate
        return ops.gather_d(rates, 0, global_step) if rates.ndim else rates


class _ScaledDecay(Cell):
    def __init__(self, weight_decay: Cell, loss_scale: float) -> None:
        super().__init__()
        self.weight_decay, self.loss_scale = weight_decay, loss_scale

    def construct(self, global_step: Tensor) -> Any:
        return self.weight_decay(global_step) * self.loss_scale


def learning_rate_of(owner: str, given: Any, name: str) -> Parameter | Cell:
    """A Parameter with this name if the rate is fixed, and else a Cell that takes the step."""
    if isinstance(given, LearningRateSchedule):
        return given
    if isinstance(given, str | Cell) or not isinstance(given, Iterable):
        given = number(owner, "learning_rate", given)
    elif not isinstance(given, Tensor | np.ndarray):
        given = [*given]
    rates = Parameter(Tensor(given, float32), name)
    if rates.ndim > 1:
        raise ValueError(complaint(owner, "learning_rate", "0-d or 1-d", f"the shape {rates.shape}"))
    return StoredRate(rates) if rates.ndim else rates


def weight_decay_of(owner: str, given: Any, loss_scale: float) -> Tensor | Cell:
    """It is scaled as the gradients are, to which it is added."""
    if isinstance(given, Cell):
        return _ScaledDecay(given, loss_scale)
    return Tensor(number(owner, "weight_decay", given) * loss_scale, float32)


def listed(owner: str, name: str, parameters: Any) -> list[Any]:
    if isinstance(parameters, Tensor) or not isinstance(parameters, Iterable | None):
        raise TypeError(complaint(owner, name, "a list of Parameters", checks.describe(parameters)))
    if not (items := [*(parameters or ())]):
        raise ValueError(complaint(owner, name, "one or more Parameters", "none"))
    return items


class Member(NamedTuple):
    """A Parameter, and the settings of its group."""

    parameter: Parameter
    learning_rate: Parameter | Cell
    weight_decay: Tensor | Cell
    is_centralized: bool


def members_of(
    owner: str, groups: Sequence[dict[str, Any]], rate: Parameter | Cell, decay: Tensor | Cell, loss_scale: float
) -> list[Member]:
    """The Parameters of all groups, in the order of the gradients. `rate` and `decay` are the defaults."""
    members: dict[int, Member] = {}
    order: list[Parameter] = []
    for place, group in enumerate(groups):
        if unknown := [key for key in group if key not in _KEYS]:
            raise KeyError(complaint(owner, "params", f"groups with keys among {_KEYS}", repr(unknown[0])))
        if "order_params" in group:
            if len(group) > 1:
                raise ValueError(complaint(owner, "order_params", "alone in its group", [*group]))
            order = [*group["order_params"]]
            continue
        settings = (
            learning_rate_of(owner, group["lr"], f"learning_rate_group_{place}") if "lr" in group else rate,
            weight_decay_of(owner, group["weight_decay"], loss_scale) if "weight_decay" in group else decay,
            checks.flag(owner, "grad_centralization", group.get("grad_centralization", False)),
        )
        for parameter in listed(owner, "params", group.get("params")):
            if not isinstance(parameter, Parameter):
                raise TypeError(complaint(owner, "params", "a list of Parameters", checks.describe(parameter)))
            if id(parameter) in members:
                raise RuntimeError(f"For '{owner}', the Parameter '{parameter.name}' must be in one group only.")
            members[id(parameter)] = Member(parameter, *settings)
    rates = [rate, *[member.learning_rate for member in members.values()]]
    lengths = {rate.learning_rate.size for rate in rates if isinstance(rate, StoredRate)}
    if len(lengths) > 1:
        raise ValueError(complaint(owner, "lr", "lists of one length", f"the lengths {sorted(lengths)}"))
    if order and sorted(map(id, order)) != sorted(members):
        raise ValueError(complaint(owner, "order_params", f"the {len(members)} Parameters of the groups", "others"))
    return [members[id(parameter)] for parameter in order] or [*members.values()]
