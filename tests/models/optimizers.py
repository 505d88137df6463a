"""Five steps of each optimizer on fixed gradients, with each form of its settings."""

import functools

import numpy as np
from mindspore import Parameter, Tensor, nn, ops
from mindspore.nn.learning_rate_schedule import CosineDecayLR, LearningRateSchedule, PolynomialDecayLR, WarmUpLR
from mindspore.nn.optim.momentum import Momentum
from mindspore.nn.optim.optimizer import Optimizer

SHAPES = {"dense.weight": (3, 16), "dense.bias": (3,), "norm.gamma": (5,), "conv.weight": (2, 16, 1, 2)}
RATES = [0.1, 0.2, 0.05, 0.3, 0.01]

_descend = ops.MultitypeFuncGraph("descend")


@_descend.register("Tensor", "Tensor", "Tensor", "Tensor")
def _descend_tensor(rate, weight, total, gradient):
    next_total = total + ops.square(gradient)
    next_weight = weight - rate * gradient / ops.sqrt(next_total)
    return ops.depend(ops.assign(weight, next_weight), ops.assign(total, next_total))


class OwnAdagrad(Optimizer):
    def __init__(self, params, learning_rate, weight_decay, loss_scale):
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.totals = self.parameters.clone(prefix="total", init="ones")

    def construct(self, gradients):
        gradients = self.scale_grad(self.decay_weight(gradients))
        done = self.hyper_map(ops.partial(_descend, self.get_lr()), self.parameters, self.totals, gradients)
        self.assignadd(self.global_step, self.global_step_increase_tensor)
        return done


class WarmThenFall(LearningRateSchedule):
    def __init__(self):
        super().__init__()
        self.warm, self.fall = WarmUpLR(0.2, 2), PolynomialDecayLR(0.2, 0.01, 4, 2.0)

    def construct(self, global_step):
        is_warm = ops.Cast()(ops.Greater()(Tensor([2], global_step.dtype), global_step), self.warm(global_step).dtype)
        return (1.0 - is_warm) * self.fall(global_step) + is_warm * self.warm(global_step)


class GrowingDecay(nn.Cell):
    def construct(self, global_step):
        return global_step * 0.1


def _groups(weights, *settings):
    return [{"params": weights[2:], **settings[0]}, {"params": weights[:2], **settings[1]}, {"order_params": weights}]


OPTIMIZERS = {
    "sgd": lambda w: nn.SGD(w),
    "sgd_momentum": lambda w: nn.SGD(w, 0.1, momentum=0.9, dampening=0.2, weight_decay=0.1, loss_scale=4.0),
    "sgd_nesterov": lambda w: nn.SGD(w, RATES, momentum=0.8, nesterov=True),
    "sgd_groups": lambda w: nn.SGD(_groups(w, {"weight_decay": 0.3}, {"lr": 0.02}), 0.1, 0.5, weight_decay=0.1),
    "momentum": lambda w: Momentum(iter(w), Tensor(np.float32(RATES)), 0.9, 0.01, 8.0),
    "momentum_tensor": lambda w: Momentum(w, Tensor(0.1), 0.9),
    "momentum_groups": lambda w: Momentum(_groups(w, {"lr": RATES}, {"weight_decay": 0.2}), 0.05, 0.9),
    "momentum_growing_decay": lambda w: Momentum(w, 0.1, 0.9, GrowingDecay(), 2.0),
    "adam": lambda w: nn.Adam(w),
    "adam_settings": lambda w: nn.Adam(w, CosineDecayLR(0.01, 0.1, 3), 0.7, 0.9, 0.01, weight_decay=0.2),
    "adam_nesterov": lambda w: nn.Adam(w, 0.1, use_nesterov=True, loss_scale=2.0),
    "adam_amsgrad": lambda w: nn.Adam(w, 0.1, beta2=0.5, use_amsgrad=True),
    "adam_groups": lambda w: nn.Adam(_groups(w, {"lr": 0.3}, {"lr": WarmUpLR(0.1, 3), "weight_decay": 0.1})),
    "adamw": lambda w: nn.AdamWeightDecay(w, WarmThenFall(), weight_decay=0.1),
    "adamw_groups": lambda w: nn.AdamWeightDecay(_groups(w, {"weight_decay": 0.2}, {"lr": 0.03}), 0.1),
    "rmsprop": lambda w: nn.RMSProp(w, PolynomialDecayLR(0.1, 0.01, 2, 0.5, True), momentum=0.5),
    "rmsprop_centered": lambda w: nn.RMSProp(w, 0.1, 0.8, 0.9, centered=True, weight_decay=0.1),
    "exponential": lambda w: nn.SGD(w, nn.ExponentialDecayLR(0.1, 0.5, 2, True)),
    "natural": lambda w: nn.SGD(w, nn.NaturalExpDecayLR(0.1, 0.5, 2)),
    "inverse": lambda w: nn.SGD(w, nn.InverseDecayLR(0.1, 0.5, 2)),
    "own": lambda w: OwnAdagrad(w, RATES, 0.1, 2.0),
}


def steps(make):
    rng = np.random.default_rng(0)

    def random(shape):
        return Tensor(rng.standard_normal(shape).astype(np.float32))

    optimizer = make([Parameter(random(shape), name=name) for name, shape in SHAPES.items()])
    for _ in range(5):
        optimizer(tuple(map(random, SHAPES.values())))
    state = {parameter.name: parameter.asnumpy() for parameter in optimizer.get_parameters()}
    return {"names": " ".join(f"{name}:{x.dtype}{list(x.shape)}" for name, x in state.items()), **state}


CASES = {f"optimizer/{name}": functools.partial(steps, make) for name, make in OPTIMIZERS.items()}
