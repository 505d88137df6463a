"""Layers and losses as Cells: their Parameters, their defaults, and what changes with `set_train`."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, nn, ops

pytestmark = pytest.mark.level0

X = Tensor(np.linspace(-4, 7, 48, dtype=np.float32).reshape(2, 4, 2, 3))
SCORES, CHANCES, LABELS = X.reshape(16, 3), X.reshape(16, 3).sigmoid(), Tensor(np.arange(16) % 3)
WEIGHT = Tensor([1.0, 2.0, 3.0])


def assert_close(actual, expected, **tolerances):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, **tolerances)


@pytest.mark.parametrize(
    ("make", "parameters"),
    [
        (lambda: nn.Dense(3, 5), {"weight": (5, 3), "bias": (5,)}),
        (lambda: nn.Dense(3, 5, has_bias=False, activation="prelu"), {"weight": (5, 3), "activation.w": (1,)}),
        (lambda: nn.Embedding(7, 2), {"embedding_table": (7, 2)}),
        (lambda: nn.LayerNorm([2, 3]), {"gamma": (2, 3), "beta": (2, 3)}),
        (lambda: nn.GroupNorm(2, 4), {"gamma": (4,), "beta": (4,)}),
        (lambda: nn.BatchNorm2d(4), dict.fromkeys(["moving_mean", "moving_variance", "gamma", "beta"], (4,))),
        (lambda: nn.InstanceNorm2d(4), dict.fromkeys(["moving_mean", "moving_variance", "gamma", "beta"], (4,))),
    ],
)
def test_names_and_order_in_a_checkpoint(make, parameters):
    found = [(parameter.name, parameter.shape) for parameter in nn.SequentialCell(make()).get_parameters()]
    assert found == [(f"0.{name}", shape) for name, shape in parameters.items()]


@pytest.mark.parametrize(
    ("layer", "function"),
    [
        (nn.ReLU(), ops.relu), (nn.ReLU6(), ops.relu6), (nn.Sigmoid(), ops.sigmoid), (nn.Tanh(), ops.tanh),
        (nn.FastGelu(), ops.fast_gelu), (nn.HSwish(), ops.hardswish), (nn.HSigmoid(), ops.hardsigmoid),
        (nn.Mish(), ops.mish), (nn.SeLU(), ops.selu), (nn.Softsign(), ops.softsign), (nn.ELU(), ops.elu),
        (nn.CELU(), ops.celu), (nn.HShrink(), ops.hardshrink), (nn.SoftShrink(), ops.softshrink),
        (nn.SiLU(), ops.silu), (nn.LogSigmoid(), ops.logsigmoid), (nn.GELU(False), ops.gelu),
        (nn.GELU(), lambda x: ops.gelu(x, "tanh")),
        (nn.get_activation("leakyrelu"), lambda x: ops.maximum(x, x * 0.2)),
        (nn.PReLU(), lambda x: ops.maximum(x, x * 0.25)),
        (nn.Hardtanh(), lambda x: x.clamp(-1, 1)),
        (nn.Softmax(1), lambda x: ops.softmax(x, 1)),
        (nn.Softmin(), lambda x: ops.softmax(-x)),
        (nn.LogSoftmax(), ops.log_softmax),
        (nn.GLU(1), lambda x: x[:, :2] * x[:, 2:].sigmoid()),
        (nn.Identity(3, bias=None), lambda x: x),
        (nn.Flatten(), lambda x: x.reshape(2, 24)),
        (nn.Upsample(scale_factor=(1.0, 2.0)), lambda x: x.asnumpy().repeat(2, 3)),
        (nn.ZeroPad2d((1, 0, 0, 2)), lambda x: np.pad(x, [(0, 0), (0, 0), (0, 2), (1, 0)])),
        (nn.ConstantPad1d(1, 5), lambda x: np.pad(x, [(0, 0)] * 3 + [(1, 1)], constant_values=5)),
        (nn.ReflectionPad2d(1), lambda x: np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], "reflect")),
        (nn.Pad(((0, 0), (1, 0), (0, 0), (0, 2))), lambda x: np.pad(x, [(0, 0), (1, 0), (0, 0), (0, 2)])),
        (nn.SyncBatchNorm(4, 1.0), lambda x: x * 0.5**0.5),
        (nn.GroupNorm(2, 4), lambda x: ops.group_norm(x, 2)),
        (nn.InstanceNorm2d(4), lambda x: ops.group_norm(x, 4)),
        (nn.LayerNorm([4, 2, 3], 1, 1, epsilon=1e-5), lambda x: ops.group_norm(x, 1)),
        (nn.Dense(3, 2, "ones", 1.0, activation=nn.Softmax(0)), lambda x: ops.softmax(x @ ops.ones((3, 2)), (0, 1, 2))),
    ],
    ids=lambda value: type(value).__name__,
)  # fmt: skip
def test_layer(layer, function):
    assert_close(layer(X), function(X), atol=2e-6)


@pytest.mark.parametrize(
    ("loss", "labels", "function"),
    [
        (nn.MSELoss(), CHANCES, ops.mse_loss),
        (nn.RMSELoss(), CHANCES, lambda x, y: ops.mse_loss(x, y).sqrt()),
        (nn.L1Loss("sum"), CHANCES, lambda x, y: ops.l1_loss(x, y, "sum")),
        (nn.SmoothL1Loss(2.0), CHANCES, lambda x, y: ops.smooth_l1_loss(x, y, 2.0)),
        (nn.HuberLoss(delta=2.0), CHANCES, lambda x, y: ops.huber_loss(x, y, delta=2.0)),
        (nn.BCEWithLogitsLoss(weight=WEIGHT), CHANCES, lambda x, y: nn.BCELoss(WEIGHT)(x.sigmoid(), y)),
        (nn.SoftmaxCrossEntropyWithLogits(reduction="mean"), CHANCES, ops.cross_entropy),
        (nn.SoftmaxCrossEntropyWithLogits(True, "mean"), LABELS, ops.cross_entropy),
        (nn.SoftmaxCrossEntropyWithLogits(True), LABELS, lambda x, y: ops.cross_entropy(x, y, reduction="none")),
        (nn.CrossEntropyLoss(WEIGHT, 1), LABELS, lambda x, y: nn.NLLLoss(WEIGHT, 1)(ops.log_softmax(x), y)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_loss(loss, labels, function):
    assert_close(loss(SCORES, labels), function(SCORES, labels), rtol=1e-5)


def test_get_loss_weighs_and_keeps_the_dtype():
    loss = nn.loss.loss.LossBase().get_loss(Tensor([6e4, 2e4], ms.float16), Tensor([1.0, 3.0]))
    assert (loss.dtype, loss.item()) == (ms.float16, 6e4)


def test_dense_starts_within_the_bound_of_its_fan_in():
    layer = nn.Dense(400, 1000)
    assert [abs(p.asnumpy()).max() for p in layer.get_parameters()] == pytest.approx([0.05, 0.05], rel=0.03)


def test_embedding_leaves_the_given_table_alone_and_one_hot_gives_zeros_out_of_range():
    table = Tensor([[1.0], [2.0], [3.0]])
    layer = nn.Embedding(3, 1, True, table, padding_idx=1)
    assert layer(Tensor([-1, 0, 1, 2, 3])).tolist() == [[0], [1], [0], [3], [0]]
    assert table.tolist() == [[1], [2], [3]]


@pytest.mark.parametrize("layer", [nn.Dropout(0.25), nn.Dropout(p=0.75), nn.Dropout2d(0.75)], ids=repr)
def test_dropout_works_only_in_training(layer):
    x = ops.ones((20, 20, 1, 2))
    assert layer.set_train(False)(x) is x
    assert np.unique(layer.set_train()(x)).tolist() == [0, 4]


@pytest.mark.parametrize("use_batch_statistics", [None, False, True])
@pytest.mark.parametrize("training", [False, True])
def test_which_statistics_batch_norm_uses(training, use_batch_statistics):
    layer = nn.BatchNorm1d(1, momentum=0.75, affine=False, use_batch_statistics=use_batch_statistics)
    y = layer.set_train(training)(Tensor([[2.0], [6.0]]))
    by_batch = training if use_batch_statistics is None else use_batch_statistics
    found = *y.asnumpy()[:, 0], layer.moving_mean.item(), layer.moving_variance.item()
    assert found == pytest.approx((-1, 1, 1, 2.75) if by_batch else (2, 6, 0, 1), rel=1e-4)
    assert layer.trainable_params() == []


def test_batch_norm_of_volumes():
    layer = nn.BatchNorm3d(4).set_train()
    np.testing.assert_allclose(layer(X[:, :, None]).asnumpy()[:, :, 0], layer.bn2d(X).asnumpy(), atol=1e-6)
    assert [parameter.name for parameter in layer.trainable_params()] == ["bn2d.gamma", "bn2d.beta"]


def test_instance_norm_averages_over_the_samples():
    layer = nn.InstanceNorm1d(1, momentum=0.5).set_train()
    layer(Tensor([[[0.0, 2.0]], [[1.0, 5.0]]]))
    assert (layer.moving_mean.item(), layer.moving_variance.item()) == (1, 3)


@pytest.mark.level1
def test_a_step_with_batch_norm_and_dropout_is_one_graph():
    net = nn.SequentialCell(nn.BatchNorm1d(3), nn.Dropout(p=0.5), nn.BatchNorm1d(3)).set_train()
    step = ms.value_and_grad(nn.WithLossCell(net, nn.CrossEntropyLoss()), None, net.trainable_params())
    assert len(ms.explain(ms.jit(step), SCORES, LABELS).runs) == 1


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: nn.Dense(0, 2), ValueError),
        (lambda: nn.Dense(2.0, 2), TypeError),
        (lambda: nn.Dense(2, 3, ops.ones((2, 3))), ValueError),
        (lambda: nn.Dense(2, 2, activation=ops.relu), TypeError),
        (lambda: nn.Dense(2, 2, activation="ReLU"), KeyError),
        (lambda: nn.Dropout(0.0), ValueError),
        (lambda: nn.Dropout(p=1.0), ValueError),
        (lambda: nn.Embedding(3, 2, padding_idx=3), ValueError),
        (lambda: nn.PReLU(2, [0.1]), ValueError),
        (lambda: nn.BatchNorm2d(4, momentum=1.5), ValueError),
        (lambda: nn.BatchNorm2d(3)(SCORES), ValueError),
        (lambda: nn.BatchNorm2d(3)(X), ValueError),
        (lambda: nn.GroupNorm(3, 4), ValueError),
        (lambda: nn.LayerNorm(3), TypeError),
        (lambda: nn.ZeroPad2d((1, 2, 3)), ValueError),
        (lambda: nn.Pad(((1, 1),), "EDGE"), ValueError),
        (lambda: nn.MSELoss("average"), ValueError),
        (lambda: nn.BCEWithLogitsLoss(weight=ms.Parameter(WEIGHT)), TypeError),
    ],
)
def test_bad_arguments(call, error):
    with pytest.raises(error, match="For '"):
        call()
