"""Each network with seeded weights: its names, its output, its gradients, and its state after five steps."""

import functools

import mindspore
import numpy as np
from mindspore import Tensor, nn, ops

from .networks import classifiers, pixels, sequences


class WithLoss(nn.Cell):
    def __init__(self, network):
        super().__init__(auto_prefix=False)
        self.network, self.loss = network, nn.MSELoss()

    def construct(self, target, *inputs):
        return self.loss(self.network(*inputs), target)


class ClippingStep(nn.TrainOneStepCell):
    """It calls the network, and then differentiates it: batch norms must still count the batch once."""

    def __init__(self, network, optimizer):
        super().__init__(network, optimizer, sens=8.0)

    def construct(self, *inputs):
        loss = self.network(*inputs)
        sens = ops.Fill()(ops.DType()(loss), ops.Shape()(loss), self.sens)
        grads = self.grad_reducer(self.grad(self.network, self.weights)(*inputs, sens))
        return ops.depend(loss, self.optimizer(ops.clip_by_global_norm(grads, 1.0)))


def _adam(net):
    """A large epsilon keeps it from magnifying the rounding errors of gradients that are nearly zero."""
    return nn.TrainOneStepCell(net, nn.Adam(net.trainable_params(), 0.002, eps=1e-3))


def _momentum(net):
    return nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.002, 0.9, weight_decay=0.01))


def _clipping(net):
    return ClippingStep(net, nn.SGD(net.trainable_params(), 0.01, 0.5))


_STEPS = {"resnet": _clipping, "gpt": _clipping, "mobilenet": _momentum, "unet": _momentum, "llama": _momentum}


def _first_values(rng, parameter):
    noise = rng.standard_normal(parameter.shape)
    if parameter.name.endswith(("gamma", "variance", "scale")):
        return 1 + 0.1 * noise
    return noise / np.sqrt(parameter.size / parameter.shape[0]) if parameter.ndim > 1 else 0.1 * noise


def train(name, make, make_inputs):
    rng, network = np.random.default_rng(0), make()
    seen = {"names": " ".join(f"{x.name}{list(x.shape)}{x.requires_grad:d}" for x in network.get_parameters())}
    for parameter in network.get_parameters():
        parameter.set_data(Tensor(_first_values(rng, parameter), mindspore.float32))
    inputs = [*map(Tensor, make_inputs(rng))]
    seen["output"] = network(*inputs).asnumpy().copy()
    target = Tensor(rng.standard_normal(seen["output"].shape), mindspore.float32)
    net = WithLoss(network).set_train()
    gradients = mindspore.grad(net, None, net.trainable_params())(target, *inputs)
    seen["gradients"] = np.concatenate([x.asnumpy().ravel() for x in gradients])
    step, before = _STEPS.get(name, _adam)(net), [x.asnumpy().copy() for x in network.get_parameters()]
    seen["losses"] = [step(target, *map(Tensor, make_inputs(rng))).asnumpy() for _ in range(5)]
    changes = [(x.asnumpy() - old).ravel() for x, old in zip(network.get_parameters(), before, strict=True)]
    for kind, wanted in (("trained", True), ("statistics", False)):
        chosen = [
            change for change, x in zip(changes, network.get_parameters(), strict=True) if x.requires_grad == wanted
        ]
        seen |= {kind: np.concatenate(chosen)} if chosen else {}
    return seen | {"checkpoint": " ".join(x.name for x in step.get_parameters())}


CASES = {
    f"model/{name}": functools.partial(train, name, *functions)
    for module in (classifiers, pixels, sequences)
    for name, functions in module.NETWORKS.items()
}
