"""The base class of optimizers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from msops import ops
from msops.dtype import float32, int32
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.containers import CellList
from msops.nn.optim import groups
from msops.nn.ranges import number
from msops.ops import checks
from msops.ops.arguments import as_tensor
from msops.ops.parameter import Parameter, ParameterTuple
from msops.ops.tensor import Tensor
from msops.ops.updates import UpdateRule, update

__all__ = ["Optimizer", "opt_init_args_register"]

Function = TypeVar("Function", bound=Callable[..., Any])


def opt_init_args_register(fn: Function) -> Function:
    """A hint, with which MindSpore's optimizers keep their arguments for its `boost` module."""
    return fn


class Optimizer(Cell):
    """The base class of optimizers. Calling one with a gradient for each of its `parameters` updates them.

    Args:
        learning_rate: A number or 0-d Tensor; a list or 1-d Tensor with a rate for each step; or a
            `LearningRateSchedule`.
        parameters: Parameters, or groups of them. A group is a dict of `params` and, where they differ from the
            defaults, `lr`, `weight_decay` and `grad_centralization`. One more dict may give the `order_params`.
        weight_decay: A number, or a Cell that takes the step. Without groups, it leaves out the Parameters with
            `beta` or `gamma` in their names.
        loss_scale: What the gradients are divided by.

    A subclass's `construct` can use `decay_weight`, `gradients_centralization`, `scale_grad` and `get_lr`, and must
    add one to `global_step` itself.
    """

    learning_rate: Any
    weight_decay: Any
    target = "CPU"
    unique = True
    use_parallel = False

    def __init__(
        self, learning_rate: Any, parameters: Iterable[Any], weight_decay: Any = 0.0, loss_scale: float = 1.0
    ) -> None:
        super().__init__(auto_prefix=False)
        given = groups.listed(self.cls_name, "params", parameters)
        self.is_group = all(isinstance(item, dict) for item in given)
        self.is_group_lr = self.is_group and any("lr" in group for group in given)
        self.loss_scale = number(self.cls_name, "loss_scale", loss_scale, positive=True)
        rate = groups.learning_rate_of(self.cls_name, learning_rate, "learning_rate")
        decay = groups.weight_decay_of(self.cls_name, weight_decay, self.loss_scale)
        members = groups.members_of(
            self.cls_name, given if self.is_group else [{"params": given}], rate, decay, self.loss_scale
        )
        # The order of the attributes that hold Parameters is that of a checkpoint.
        self.global_step = Parameter(Tensor([0], int32), "global_step")
        self._set_learning_rate(rate, [member.learning_rate for member in members])
        self.parameters = self._parameters = ParameterTuple([member.parameter for member in members])
        self._set_weight_decay(decay, [member.weight_decay for member in members])
        self.grad_centralization_flags = tuple([member.is_centralized for member in members])
        self.grad_centralization = any(self.grad_centralization_flags)
        self.reciprocal_scale = Tensor(1 / self.loss_scale, float32)
        self.need_scale = self.loss_scale != 1
        # What users' own optimizers expect to find
        self.param_length, self.optim_filter = len(members), (True,) * len(members)
        self.assignadd, self.global_step_increase_tensor = ops.AssignAdd(), Tensor([1], int32)
        self.map_, self.map_reverse = ops.Map(), ops.Map(None, True)
        self.hyper_map, self.hyper_map_reverse = ops.HyperMap(), ops.HyperMap(None, True)

    def _set_learning_rate(self, default: Parameter | Cell, rates: list[Any]) -> None:
        self.dynamic_lr = any(isinstance(rate, Cell) for rate in (default, *rates))
        if self.is_group_lr and self.dynamic_lr:
            cells = {id(rate): rate if isinstance(rate, Cell) else groups.StoredRate(rate) for rate in rates}
            rates = [cells[id(rate)] for rate in rates]
            self.learning_rate = CellList(rates, auto_prefix=False)
        else:
            self.learning_rate = ParameterTuple(rates) if self.is_group_lr else default
        if self.is_group:
            self.group_lr = rates

    def _set_weight_decay(self, default: Tensor | Cell, decays: list[Any]) -> None:
        self.dynamic_weight_decay = any(isinstance(decay, Cell) for decay in decays)
        applies = tuple([isinstance(decay, Cell) or decay.item() > 0 for decay in decays])
        self.exec_weight_decay = any(applies)
        if self.is_group:
            self.weight_decay, self.decay_flags = tuple(decays), applies
            self.group_params = [*self._parameters]
            self.group_weight_decay = [decay if isinstance(decay, Cell) else decay.item() for decay in decays]
        else:
            self.weight_decay = default
            self.decay_flags = tuple(["beta" not in x.name and "gamma" not in x.name for x in self._parameters])

    def _at_this_step(self, settings: Iterable[Any]) -> tuple[Tensor, ...]:
        """Each schedule among them runs once."""
        different = {id(setting): setting for setting in settings}
        now = {key: x(self.global_step).reshape(()) if isinstance(x, Cell) else x for key, x in different.items()}
        return tuple([now[id(setting)] for setting in settings])

    def get_lr(self) -> Any:
        """The learning rate of this step; or if groups have their own, a tuple with that of each Parameter."""
        if not self.dynamic_lr:
            return self.learning_rate
        if self.is_group_lr:
            return self._at_this_step(self.learning_rate)
        return self.learning_rate(self.global_step).reshape(())

    def get_weight_decay(self) -> Any:
        """The weight decay of this step; or with groups, a tuple with that of each Parameter."""
        if not self.dynamic_weight_decay:
            return self.weight_decay
        return self._at_this_step(self.weight_decay) if self.is_group else self._at_this_step([self.weight_decay])[0]

    def get_lr_parameter(self, param: Parameter | list[Parameter]) -> Any:
        """The Parameter or the schedule that has the learning rate of a Parameter; or a list for a list."""
        if isinstance(param, list):
            return [*map(self.get_lr_parameter, param)]
        if not isinstance(param, Parameter):
            raise TypeError(complaint("get_lr_parameter", "param", "a Parameter or a list", checks.describe(param)))
        if id(param) not in (known := [*map(id, self._parameters)]):
            raise ValueError(complaint("get_lr_parameter", "param", "one of the optimizer's", repr(param.name)))
        rate = self.learning_rate[known.index(id(param))] if self.is_group_lr else self.learning_rate
        return rate.learning_rate if isinstance(rate, groups.StoredRate) else rate

    def _for_each(self, setting: Any) -> Sequence[Any]:
        return setting if isinstance(setting, tuple) else (setting,) * len(self._parameters)

    def _checked(self, gradients: Any) -> Sequence[Tensor]:
        if not isinstance(gradients, tuple | list):
            raise TypeError(complaint(self.cls_name, "gradients", "a tuple of Tensors", checks.describe(gradients)))
        if len(gradients) != len(self._parameters):
            expected = f"one for each of {len(self._parameters)} Parameters"
            raise ValueError(complaint(self.cls_name, "gradients", expected, len(gradients)))
        return gradients

    def flatten_gradients(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """The gradients as they are, since Parameters are never flattened."""
        return gradients

    def decay_weight(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """Each gradient plus its Parameter times the weight decay."""
        if not self.exec_weight_decay:
            return gradients
        decays = self._for_each(self.get_weight_decay())
        items = zip(self._checked(gradients), self._parameters, decays, self.decay_flags, strict=True)
        return tuple([_times(x, decay) + gradient if applies else gradient for gradient, x, decay, applies in items])

    def gradients_centralization(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """Take each row's mean from the gradients of the groups that ask for it, if axis 1 is a multiple of 16 long."""
        if not self.grad_centralization:
            return gradients
        items = zip(self._checked(gradients), self.grad_centralization_flags, strict=True)
        return tuple([_centralized(gradient) if applies else gradient for gradient, applies in items])

    def scale_grad(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """The gradients divided by `loss_scale`."""
        return tuple([_times(x, self.reciprocal_scale) for x in gradients]) if self.need_scale else gradients

    def _prepared(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        return self.scale_grad(self.gradients_centralization(self.decay_weight(self._checked(gradients))))

    def _step(
        self, rule: UpdateRule, gradients: Sequence[Tensor], state: Sequence[ParameterTuple], *settings: Any
    ) -> tuple[bool, ...]:
        """Apply a rule, whose first setting is the learning rate. A setting that is a tuple is for each Parameter."""
        settings = self.get_lr(), *settings
        items = [*zip(self._parameters, *state, self._checked(gradients), strict=True)]
        if not any([isinstance(setting, tuple) for setting in settings]):
            update(rule, settings, items)
        else:
            batches: dict[tuple[int, ...], tuple[Sequence[Any], list[Any]]] = {}
            for item, *own in zip(items, *map(self._for_each, settings), strict=True):
                batches.setdefault(tuple(map(id, own)), (own, []))[1].append(item)
            for shared, batch in batches.values():
                update(rule, shared, batch)
        ops.assign_add(self.global_step, self.global_step_increase_tensor)
        return self.optim_filter


def _times(x: Tensor, factor: Tensor) -> Tensor:
    x = as_tensor("Optimizer", "gradients", x)
    return x * (factor if factor.dtype is x.dtype else factor.astype(x.dtype))


def _centralized(gradient: Tensor) -> Tensor:
    if gradient.ndim < 2 or gradient.shape[1] % 16:
        return gradient
    return gradient - ops.mean(gradient, tuple(range(1, gradient.ndim)), True)
