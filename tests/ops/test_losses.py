"""Losses at extreme values, and what a training step needs of them."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.errors import IndexOutOfRangeError

from .records.losses import log_softmax, nll

pytestmark = pytest.mark.level0


def test_cross_entropy_keeps_a_small_loss_beside_large_logits():
    loss = ops.cross_entropy(Tensor([[1e6, 1e6 - 3, -np.inf]]), Tensor([0]))
    assert loss.item() == pytest.approx(np.log1p(np.exp(-3)), rel=1e-5)


def test_an_ignored_sample_counts_for_nothing_whatever_its_logits():
    logits = Tensor([[0.0, 0.0], [np.nan, 1.0]])
    assert ops.cross_entropy(logits, Tensor([1, -100])).item() == pytest.approx(np.log(2))
    loss, gradient = ms.value_and_grad(ops.cross_entropy)(ops.ones((2, 2)), Tensor([-100, -100]))
    assert np.isnan(loss.item())
    assert gradient.tolist() == [[0, 0], [0, 0]]


def test_a_negative_label_counts_from_the_end():
    loss, gradient = ms.value_and_grad(ops.nll_loss)(Tensor([[-1.0, -2.0, -3.0]]), Tensor([-1]))
    assert (loss.item(), gradient.tolist()) == (3, [[0, 0, -1]])


def test_a_bad_label_fails_even_if_only_the_gradient_is_used(mode):
    with pytest.raises(IndexOutOfRangeError, match="got 7"):
        ms.grad(ops.cross_entropy)(ops.ones((2, 2)), Tensor([0, 7])).asnumpy()


@pytest.mark.level1
@pytest.mark.parametrize("shape", [(3, 40_000), (20_000, 3), (2, 21, 30, 40)], ids=str)
def test_large_inputs_with_the_classes_last_in_memory(shape, rng):
    x = np.moveaxis(rng.standard_normal((shape[0], *shape[2:], shape[1]), np.float32), -1, 1)
    labels = rng.integers(0, shape[1], shape[:1] + shape[2:])
    loss, gradient = ms.value_and_grad(ops.cross_entropy)(Tensor.from_numpy(x), Tensor(labels))
    logs, classes = log_softmax(x, 1), np.arange(shape[1]).reshape(-1, *[1] * (x.ndim - 2))
    assert loss.item() == pytest.approx(-np.take_along_axis(logs, labels[:, None], 1).mean(), rel=1e-6)
    expected = np.exp(logs) - (classes == labels[:, None])
    np.testing.assert_allclose(gradient.asnumpy() * labels.size, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.level1
@pytest.mark.parametrize("classes", [5, 70])
def test_the_fused_gradient_with_weights_and_smoothing_is_that_of_ordinary_operators(classes, rng):
    x, weight = Tensor(rng.standard_normal((4, classes), np.float32)), Tensor(rng.random(classes, np.float32))

    def loss(x, weight):
        return ops.cross_entropy(x, Tensor([4, 0, -100, 2]), weight, label_smoothing=0.3)

    fused, ordinary = ms.grad(loss)(x, weight), ms.grad(loss, (0, 1))(x, weight)[0]
    np.testing.assert_allclose(fused.asnumpy(), ordinary.asnumpy(), atol=1e-6)


def test_labels_may_keep_the_axis_of_the_classes_and_be_narrow(rng):
    x, labels = rng.standard_normal((5, 300), np.float32), np.array([0, 255, 7, 156, 3], np.uint8)
    losses = ops.nll_loss(Tensor(x), Tensor(labels[:, None]), reduction="none")
    np.testing.assert_array_equal(losses.asnumpy(), nll(x, labels.astype(int), None, -100, "none", 0)[0])


def test_binary_cross_entropy_is_finite_at_zero_and_one():
    losses, gradient = ms.value_and_grad(ops.BinaryCrossEntropy("none"))(Tensor([0.0, 1, 0, 1]), Tensor([0.0, 0, 1, 1]))
    np.testing.assert_allclose(losses.asnumpy(), [0, 27.63102, 27.63102, 0], rtol=1e-6)
    np.testing.assert_allclose(gradient.asnumpy(), [0, 1e12, -1e12, 0], rtol=1e-6)


def test_a_sure_prediction_keeps_its_tiny_loss():
    losses = ops.SigmoidCrossEntropyWithLogits()(Tensor([-40.0, 40.0, 1e30]), Tensor([0.0, 1.0, 0.0]))
    np.testing.assert_allclose(losses.asnumpy(), [np.exp(-40), np.exp(-40), 1e30], rtol=1e-6)


def test_float16_neither_overflows_in_the_sum_nor_underflows_in_the_gradient():
    x = ops.ones((100_000,), ms.float16) * 200
    loss, gradient = ms.value_and_grad(ops.mse_loss)(x, ops.zeros_like(x))
    assert (loss.item(), gradient[0].item()) == (40_000, np.float16(0.004))
