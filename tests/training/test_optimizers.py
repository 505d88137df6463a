"""What the comparison with MindSpore in tests/models leaves out, since MindSpore is wrong there or cannot run it."""

import copy
import pickle

import numpy as np
import pytest

import msops as ms
from msops import Parameter, Tensor, nn
from msops.ops import steps
from msops.runtime.plan import Plan

pytestmark = pytest.mark.level1


def weight(values=(1.0, 2.0), dtype=ms.float32, name="w"):
    return Parameter(Tensor(values, dtype), name)


def network():
    layers = nn.SequentialCell(nn.Dense(4, 8), nn.ReLU(), nn.Dense(8, 2))
    for parameter in layers.get_parameters():
        parameter.set_data(np.random.default_rng(0).normal(0, 0.5, parameter.shape))
    return nn.WithLossCell(layers, lambda y, label: ((y - label) ** 2).mean())


@pytest.fixture
def batch(rng):
    return Tensor(rng.normal(size=(6, 4)), ms.float32), Tensor(rng.normal(size=(6, 2)), ms.float32)


def test_nesterov_momentum_looks_ahead(mode):
    optimizer = nn.Momentum([w := weight()], 0.5, 0.5, use_nesterov=True)
    for _ in range(2):
        optimizer((Tensor([1.0, -2.0]),))
    assert w.tolist() == [1 - 0.75 - 0.875, 2 + 1.5 + 1.75]


def test_rmsprop_adds_epsilon_under_the_root_everywhere():
    nn.RMSProp([w := weight([0.0] * 70)], 1.0, epsilon=3.0)((Tensor([1.0] * 70),))
    assert w.tolist() == [-0.5] * 70


def test_centralization(rng):
    gradients = rng.normal(size=(2, 16, 3)), rng.normal(size=(2, 5))
    weights = [Parameter(np.zeros(x.shape), f"w{x.ndim}") for x in gradients]
    nn.SGD([{"params": weights, "grad_centralization": True}], 1.0)([*map(Tensor, gradients)])
    np.testing.assert_allclose(weights[0].asnumpy(), gradients[0].mean((1, 2), keepdims=True) - gradients[0])
    np.testing.assert_allclose(weights[1].asnumpy(), -gradients[1])


@pytest.mark.parametrize("dtype", [ms.float16, ms.float64])
@pytest.mark.parametrize("values", [1.0, [1.0, 1.0], []])
def test_other_dtypes_and_shapes(dtype, values):
    moved, still = weight(values, dtype), weight(values, dtype, "still")
    nn.AdamWeightDecay([moved, still], 0.5, 0.75, 0.75, eps=1e-12)((moved * 4, still * 0))
    np.testing.assert_allclose([moved.asnumpy(), still.asnumpy()], np.multiply.outer([0.75, 1], values), rtol=1e-11)
    assert (moved.dtype, moved.shape) == (dtype, np.shape(values))


@pytest.mark.parametrize(
    ("gradients", "error"),
    [((), ValueError), ((Tensor([1.0]),), ValueError), (Tensor([1.0, 2.0]), TypeError), ((None,), TypeError)],
)
def test_bad_gradients_change_nothing(gradients, error, mode):
    optimizer = nn.Adam([weight()])
    before = [x.tolist() for x in optimizer.get_parameters()]
    with pytest.raises(error):
        optimizer(gradients)
    assert [x.tolist() for x in optimizer.get_parameters()] == before


def test_a_list_of_rates_that_runs_out_changes_nothing(mode):
    optimizer = nn.SGD([w := weight()], [1.0])
    optimizer((Tensor([1.0, 1.0]),))
    with pytest.raises(IndexError, match="got 1"):
        optimizer((Tensor([1.0, 1.0]),))
    assert (w.tolist(), optimizer.global_step.tolist()) == ([0, 1], [1])


@pytest.mark.level0
@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda w: nn.SGD([]), ValueError),
        (lambda w: nn.SGD(w), TypeError),
        (lambda w: nn.SGD([w, {"params": [w]}]), TypeError),
        (lambda w: nn.SGD([w], -1.0), ValueError),
        (lambda w: nn.SGD([w], "0.1"), TypeError),
        (lambda w: nn.SGD([w], [[0.1]]), ValueError),
        (lambda w: nn.SGD([w], nesterov=True), ValueError),
        (lambda w: nn.SGD([w], loss_scale=0), ValueError),
        (lambda w: nn.SGD([{"params": [w], "rate": 1}]), KeyError),
        (lambda w: nn.SGD([{"params": [w]}, {"params": [w]}]), RuntimeError),
        (lambda w: nn.SGD([{"params": [w], "lr": [1, 2]}], [1, 2, 3]), ValueError),
        (lambda w: nn.SGD([{"params": [w]}, {"order_params": [weight()]}]), ValueError),
        (lambda w: nn.Adam([w], beta1=1.0), ValueError),
        (lambda w: nn.Adam([w], betas=(0.9, 0.99)), KeyError),
        (lambda w: nn.Adam([w, weight()]), ValueError),
        (lambda w: nn.CosineDecayLR(0.2, 0.1, 5), ValueError),
        (lambda w: nn.WarmUpLR(0.1, 0), ValueError),
    ],
)
def test_bad_settings(make, error):
    with pytest.raises(error, match="For '"):
        make(weight())


@pytest.mark.parametrize("rate", [0.1, [0.1, 0.2, 0.3, 0.4], nn.CosineDecayLR(0.0, 0.1, 9)], ids=type)
def test_a_step_is_one_plan_whatever_the_rate(rate, batch, monkeypatch):
    net = network()
    step = nn.TrainOneStepCell(net, nn.Adam(net.trainable_params(), rate, weight_decay=0.1))
    made, plan_graph, runs = [], steps.plan_graph, []

    def counting(*args):
        made.append(plan := plan_graph(*args))
        launch = plan.launch
        plan.launch = lambda *arguments: runs.append(plan) or launch(*arguments)
        return plan

    steps.trie.forget()
    monkeypatch.setattr(steps, "plan_graph", counting)
    for _ in range(4):
        if rate == 0.1:
            step.optimizer.learning_rate.asnumpy()[...] *= 0.5
        step(*batch)
    assert (runs, isinstance(made[0], Plan)) == (made[:1] * 4, True)


def test_both_modes_and_copies_take_the_same_steps(batch):
    net = network()
    first = nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.005, 0.9))
    first(*batch)
    second = copy.deepcopy(first)
    losses = [first(*batch).item() for _ in range(3)]
    ms.set_context(mode=ms.PYNATIVE_MODE)
    np.testing.assert_allclose([second(*batch).item() for _ in range(3)], losses, rtol=1e-5)
    assert losses[2] < losses[0]
    assert pickle.loads(pickle.dumps(first.optimizer)).moments[0].tolist() == first.optimizer.moments[0].tolist()


def test_sens_scales_the_gradients(batch, mode):
    net = network()
    expected = ms.grad(net, None, net.trainable_params())(*batch)
    _, gradients = nn.TrainOneStepCell(net, nn.SGD(net.trainable_params()), 4.0, return_grad=True)(*batch)
    assert [*gradients] == ["0.weight", "0.bias", "2.weight", "2.bias"]
    np.testing.assert_allclose(gradients["0.weight"].asnumpy(), 4 * expected[0].asnumpy(), rtol=1e-6)


def test_an_evaluation_casts_its_outputs_and_needs_a_tensor_for_a_label():
    cell = nn.WithEvalCell(nn.ReLU(), nn.MSELoss(), add_cast_fp32=True)
    x = Tensor(np.array([-1, 3], np.float16))
    loss, outputs, label = cell(x, x)
    assert (loss.item(), outputs.asnumpy().dtype, label.asnumpy().dtype) == (0.5, np.float32, np.float32)
    with pytest.raises(TypeError, match="For 'WithEvalCell', 'label' must be a Tensor"):
        cell(x, 2)
