"""Normalisation and resizing: moving averages, large means, and images whose channels lie side by side."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.kernels.loader import loaded_count

from .records.images import group_norm, resize

pytestmark = pytest.mark.level0


def channels_last(x):
    return Tensor(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


@pytest.mark.parametrize("holder", [ms.Parameter, Tensor])
def test_training_moves_the_averages_once_under_grad(holder, mode, rng):
    x, one = rng.standard_normal((5, 3, 4), np.float32), ops.ones((3,))
    mean, variance = holder(one * 2), holder(one * 3)
    ms.grad(lambda x: ops.batch_norm(x, mean, variance, one, one, True, 0.25))(Tensor(x))
    np.testing.assert_allclose(mean.asnumpy(), 1.5 + x.mean((0, 2)) / 4, rtol=1e-6)
    np.testing.assert_allclose(variance.asnumpy(), 2.25 + x.var((0, 2), ddof=1) / 4, rtol=1e-6)


def test_a_layer_that_is_used_twice_in_a_graph_moves_its_averages_twice(mode):
    layer = ms.nn.BatchNorm1d(1, momentum=0.5).set_train()
    ms.jit(lambda x: layer(x) + layer(x * 2))(Tensor([[2.0], [6.0]]))
    assert (layer.moving_mean.item(), layer.moving_variance.item()) == (5, 18.25)


def test_a_gradient_uses_the_averages_as_they_were(mode):
    x, one = Tensor([[0.0], [100.0]]), Tensor([1.0])
    mean, variance = ms.Parameter(one), ms.Parameter(one * 3)

    def both(x):
        inferred = ops.batch_norm(x, mean, variance, one, one, eps=1.0)
        ops.batch_norm(x, mean, variance, one, one, True)
        return inferred

    assert ms.grad(both)(x).tolist() == [[0.5], [0.5]]


def test_the_further_results_are_the_statistics_of_the_format(rng):
    x = rng.standard_normal((2, 4, 5, 3), np.float32)
    _, *statistics = ops.BatchNorm(True, data_format="NHWC")(Tensor(x), *[ops.ones((3,)) for _ in range(4)])
    np.testing.assert_allclose([s.asnumpy() for s in statistics], [x.mean((0, 1, 2)), x.var((0, 1, 2))] * 2, atol=1e-6)


@pytest.mark.parametrize(("dtype", "mean"), [("float32", 1e4), ("float64", 1e12)])
def test_a_large_mean_does_not_spoil_the_variance(dtype, mean, rng):
    x = (rng.standard_normal((3000, 2)) + mean).astype(dtype)
    variance = ops.BatchNorm(True)(Tensor(x), *[Tensor(np.ones(2, dtype)) for _ in range(4)])[2]
    np.testing.assert_allclose(variance.asnumpy(), (x - x[0]).var(0, dtype=np.float64), rtol=1e-5)


def test_an_empty_batch_leaves_the_averages_alone():
    mean, variance, one = ms.Parameter(Tensor([2.0])), ms.Parameter(Tensor([3.0])), Tensor([1.0])
    assert ops.batch_norm(ops.ones((0, 1)), mean, variance, one, one, True).shape == (0, 1)
    assert (mean.item(), variance.item()) == (2, 3)


@pytest.mark.level1
@pytest.mark.parametrize("size", [3, 23])
def test_group_norm_in_both_layouts(size, rng):
    x, weights = rng.standard_normal((2, 3, 24, size, size), np.float32)
    scale, bias = rng.standard_normal((2, 24), np.float32)
    function = ms.value_and_grad(lambda x, g, b, w: ops.group_norm(x, 4, g, b) * w, (0, 1, 2))
    (y, gradients), (other, others) = [
        function(layout(x), Tensor(scale), Tensor(bias), layout(weights)) for layout in (channels_last, Tensor)
    ]
    np.testing.assert_allclose(y.asnumpy(), group_norm(x, 4, scale, bias) * weights, atol=1e-5)
    for a, b in zip((y, *gradients), (other, *others), strict=True):
        np.testing.assert_allclose(a.asnumpy(), b.asnumpy(), rtol=1e-4, atol=1e-4)


@pytest.mark.level1
@pytest.mark.parametrize("layout", [Tensor, channels_last], ids=["planes", "channels_last"])
def test_resizing_and_its_transpose_at_random_sizes(layout, rng):
    for _ in range(60):
        shape = (rng.integers(1, 3), rng.choice([1, 3, 8, 21, 32]), *rng.choice([1, 2, 7, 16, 33, 90], 2))
        size, mode = tuple(rng.choice([1, 5, 16, 17, 45, 64], 2).tolist()), rng.choice(["nearest", "linear", "cubic"])
        x, weights = rng.standard_normal(shape, np.float32), rng.standard_normal(shape[:2] + size, np.float32)
        name = {"linear": "bilinear", "cubic": "bicubic"}.get(mode, "nearest")
        y, gradient = ms.value_and_grad(lambda x, w, s=size, m=name: ops.interpolate(x, s, mode=m) * w)(
            layout(x), layout(weights)
        )
        expected = resize(mode, x, size, False, mode != "nearest") * weights
        np.testing.assert_allclose(y.asnumpy(), expected, atol=2e-5, err_msg=f"{shape} {size} {mode}")
        assert (gradient.asnumpy() * x).sum() == pytest.approx(expected.sum(), abs=1e-5 * float(abs(expected).sum()))


def test_resizing_keeps_the_layout_and_a_new_size_compiles_nothing():
    x = channels_last(np.ones((1, 16, 4, 4), np.float32))
    assert ops.interpolate(x, 8, mode="bilinear").asnumpy().strides[1] == 4
    loaded = loaded_count()
    ops.interpolate(x, (3, 77), mode="bicubic")
    assert loaded_count() == loaded


def test_a_scale_factor_places_the_pixels_unless_it_is_recomputed():
    x = Tensor([[[0.0, 1.0, 2.0, 3.0, 4.0]]])
    assert ops.interpolate(x, scale_factor=1.7).tolist() == [[[0, 0, 1, 1, 2, 2, 3, 4]]]
    assert ops.interpolate(x, scale_factor=1.7, recompute_scale_factor=True).tolist() == [[[0, 0, 1, 1, 2, 3, 3, 4]]]


def test_an_infinity_reaches_only_the_pixels_that_depend_on_it():
    x = Tensor([[[0.0, 2.0, np.inf]]])
    assert ops.interpolate(x, 5, mode="linear", align_corners=True).tolist() == [[[0, 1, 2, np.inf, np.inf]]]
    assert ops.interpolate(Tensor([[[2**62 + 1]]]), 2).tolist() == [[[2**62 + 1] * 2]]
