"""The options and method overloads of reductions and scans, and their gradients where finite differences fail."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.kernels.loader import loaded_count
from msops.ops import operations as P

pytestmark = pytest.mark.level0

X = np.float32([[1, 5, 5, 0], [2, -7, 3, 3]])
INF = float("inf")


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: ops.amax(x, 1), [[0, 0.5, 0.5, 0], [0, 0, 0.5, 0.5]]),
        (lambda x: ops.max(x, 1)[0], [[0, 1, 0, 0], [0, 0, 1, 0]]),
        (lambda x: x.max(), [[0, 0.5, 0.5, 0], [0, 0, 0, 0]]),
        (lambda x: ops.cummax(x, 1)[0], [[1, 1, 2, 0], [2, 0, 1, 1]]),
        (lambda x: ops.topk(x, 1)[0], [[0, 1, 0, 0], [0, 0, 1, 0]]),
        (lambda x: ops.prod(x, 1), [[0, 0, 0, 25], [-63, 18, -42, -42]]),
        (lambda x: ops.prod(x), [[0, 0, 0, -3150], [0, 0, 0, 0]]),
        (lambda x: ops.cumprod(x[:, ::-1], 1), [[0, 0, 0, 56], [-63, 27, -60, -59]]),
        (lambda x: ops.norm(x - x.copy().asnumpy(), dim=1), [[0] * 4] * 2),
        (lambda x: P.LayerNorm()(x, ops.ones(4), ops.ones(4))[1], [[0] * 4] * 2),
    ],
)
def test_gradients_at_ties_and_zeros(function, expected, mode):
    assert ms.grad(function)(Tensor(X)).tolist() == expected


def test_initial_and_where(mode):
    x, mask = Tensor(X), Tensor([True, False, True, False])
    assert [y.tolist() for y in ops.max(x, 1, initial=4, where=mask)] == [[5, 4], [2, 0]]
    assert ops.amin(x, 1, initial=1.5, where=mask).tolist() == [1, 1.5]
    assert x.min(axis=(0, 1), initial=-9).item() == -9
    assert x.max(initial=100).item() == 100
    assert ops.amax(x[:, :0], 1, initial=4).tolist() == [4, 4]
    with pytest.raises(ValueError, match="initial"):
        ops.amax(x, where=mask)
    with pytest.raises(TypeError, match="initial"):
        ops.min(x, 0, initial="1")


def test_method_overloads_follow_mindspore():
    x = Tensor(X)
    assert [y.shape for y in (*x.max(1, True), x.max(axis=1), x.max(1, keepdims=True))] == [
        (2, 1),
        (2, 1),
        (2,),
        (2, 1),
    ]
    assert [y.shape for y in (x.max(keepdims=True), x.argmax(keepdims=True), ops.min(x, None, True)[0])] == [()] * 3
    np.testing.assert_allclose(x.var(1).asnumpy(), X.var(1))
    np.testing.assert_allclose(x.var(dim=1).asnumpy(), X.var(1, ddof=1), 1e-6)
    np.testing.assert_allclose(x.std(dim=1).asnumpy(), X.std(1), 1e-6)
    assert x.sum(1, None, True, 3).tolist() == [[14], [4]]
    assert ops.sum(x, Tensor([0, 1])).item() == 12
    assert (x / 2).cumsum(1, dtype=ms.int32).tolist() == [[0, 3, 5, 5], [1, -2, -1, 0]]
    assert (x > 1).cumsum().tolist() == [0, 1, 2, 2, 3, 3, 4, 5]
    narrow = x.astype(ms.int8)
    results = narrow.cumsum(0), ops.cumsum(narrow, 0), ops.cumprod(narrow, 0), ops.prod(narrow, (0,))
    assert [y.dtype for y in results] == [ms.int32, ms.int8, ms.int64, ms.int8]


def test_a_large_mean_costs_no_accuracy(rng):
    x = (rng.standard_normal((5, 700)) + 10_000).astype(np.float32)
    exact = x.astype(np.float64)
    np.testing.assert_allclose(ops.var(Tensor(x), 1).asnumpy(), exact.var(1), 1e-6)
    expected = (exact - exact.mean(1, keepdims=True)) / exact.std(1, keepdims=True)
    np.testing.assert_allclose(ops.layer_norm(Tensor(x), 700).asnumpy(), expected, atol=2e-3)


def test_logsumexp_at_infinities():
    x = Tensor([[-INF, -INF], [INF, 1.0], [-INF, 2.0], [INF, np.nan], [1000.0, -1000.0]])
    np.testing.assert_equal(ops.logsumexp(x, 1).asnumpy(), [-INF, INF, 2, np.nan, 1000])


@pytest.mark.parametrize(("dtype", "large"), [("float32", 3e38), ("float64", 1e300)])
def test_a_running_product_that_is_zero_stays_so(dtype, large):
    x = np.full(40, large, dtype)
    x[0] = 0
    assert not ops.cumprod(Tensor(x), 0).asnumpy().any()


def test_a_long_running_sum_keeps_its_accuracy(rng):
    x = rng.random(1_000_000, np.float32)
    np.testing.assert_allclose(ops.cumsum(Tensor(x), 0).asnumpy(), x.cumsum(dtype=np.float64), 1e-7)


def test_layer_norm_shares_one_loop_with_a_residual_add(rng):
    x, y = (Tensor(rng.standard_normal((64, 256), np.float32)) for _ in range(2))
    (run,) = ms.explain(lambda x, y: ops.layer_norm(x + y, 256), x, y).runs
    assert sum(len(part.loops) for part in run.parts) == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.argmax(x * 2, 0),
        lambda x: ops.sort(x, 0),
        lambda x: ops.topk(x.reshape(-1), 3),
        lambda x: ops.cumsum(x, 1),
        ms.grad(lambda x: ops.layer_norm(x, 48) * x),
    ],
    ids=["argmax", "sort", "topk", "cumsum", "layer_norm"],
)
def test_a_new_batch_size_compiles_nothing(function):
    function(Tensor(np.ones((4, 48), np.float32)))
    before = loaded_count()
    for rows in 2, 9, 300, 20_000:
        function(Tensor(np.ones((rows, 48), np.float32)))
    assert loaded_count() == before


def test_extremes_fuse_with_what_comes_before_and_after(rng):
    def function(x, w):
        values, indices = (x @ w + 1).max(1, True)
        return values * 2, indices + 1, (x - x.min(0)[0]).median(1)[0], x.argmin(1) * x.sum(1)

    for rows, n in (5, 7), (300, 10), (70, 300), (1000, 40):
        x, w = (Tensor(rng.integers(-9, 9, shape).astype(np.float32)) for shape in [(rows, n), (n, n)])
        assert [y.tolist() for y in ms.jit(function)(x, w)] == [y.tolist() for y in function(x, w)]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 2e-2), ("float32", 1e-4)])
@pytest.mark.parametrize("shape", [(1, 1), (601, 64), (130, 1100), (2, 3, 2500)], ids=str)
def test_layer_norm_gradients_over_blocks_of_rows(shape, dtype, tolerance, rng):
    x, grad, gamma = (rng.standard_normal(size).astype(dtype) for size in (shape, shape, shape[-1]))
    function = ms.grad(lambda x, gamma, beta: ops.layer_norm(x, shape[-1], gamma, beta), (0, 1, 2), sens_param=True)
    results = []
    for threads in 1, 3:
        ms.set_context(runtime_num_threads=threads)
        results.append([y.tolist() for y in function(*map(Tensor, (x, gamma, gamma, grad)))])
    assert results[0] == results[1]
    x, grad, leading = x.astype(np.float64), grad.astype(np.float64), tuple(range(x.ndim - 1))
    scale = 1 / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    standard, weighted = (x - x.mean(-1, keepdims=True)) * scale, grad * gamma
    inner = weighted - weighted.mean(-1, keepdims=True) - standard * (weighted * standard).mean(-1, keepdims=True)
    expected = inner * scale, (grad * standard).sum(leading), grad.sum(leading)
    for found, wanted in zip(results[0], expected, strict=True):
        np.testing.assert_allclose(found, wanted, tolerance, tolerance)
