"""Sorts and top-k on the data that takes their rarer paths: colliding words, ties, bad pivots and huge rows."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.ops import operations as P

from ..processes import run_python
from .checks import assert_same, run
from .records.sorting import first_in_order, unique

pytestmark = pytest.mark.level1


def _clusters(rng, n, dtype):
    """Neighbouring values at three scales, with outliers: a word's leading bits cannot tell them apart."""
    bits = np.dtype(dtype).itemsize * 8
    steps = rng.integers(0, 50, n) << rng.choice([0, bits // 4, bits // 2], n)
    x = (np.ones(n, dtype).view(f"i{bits // 8}") + steps.astype(f"i{bits // 8}")).view(dtype)
    x[rng.integers(0, n, 2)] = np.finfo(dtype).max, np.finfo(dtype).min
    return x


PATTERNS = {
    "clusters": _clusters,
    "constant": lambda rng, n, dtype: np.full(n, -np.inf, dtype),
    "zeros_and_nans": lambda rng, n, dtype: rng.choice(np.array([0.0, -0.0, np.nan, -np.nan], dtype), n),
    "ascending": lambda rng, n, dtype: np.arange(n, dtype=dtype),
    "organ_pipe": lambda rng, n, dtype: abs(np.arange(n, dtype=dtype) - n // 2),
    "periodic": lambda rng, n, dtype: (np.arange(n) % 64 + rng.random(n) / 2).astype(dtype),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns(pattern, dtype, rng):
    ms.set_context(runtime_num_threads=5)
    for n in 70, 600, 1500, 9000, 140_001:
        x = PATTERNS[pattern](rng, n, dtype)
        for descending in False, True:
            values, indices = first_in_order(x, 0, descending)
            for k in 1, 7, n // 40, n // 2, n:
                found = run(ops.topk, x, k, 0, descending)
                assert_same(found, (values[:k], indices[:k]), note=f"for {k} of {n}")


def test_extreme_integers_in_shares_and_chunks(rng):
    ms.set_context(runtime_num_threads=3)
    limits = np.iinfo(np.int64)
    x = rng.choice([limits.min, limits.max, 0], (2, 140_000), p=[0.45, 0.45, 0.1])
    for descending in False, True:
        for k in 5, 140_000:
            assert_same(run(ops.topk, x, k, 1, descending), first_in_order(x, 1, descending, k))


@pytest.mark.parametrize(("dtype", "values"), [("uint8", 256), ("int32", 700), ("int64", 2000), ("uint64", 9000)])
def test_long_rows_of_few_values_at_both_ends_of_the_dtype(dtype, values, rng):
    ms.set_context(runtime_num_threads=3)
    for least in np.iinfo(dtype).min, np.iinfo(dtype).max - values + 1:
        for shape in (5, 3000), (1, 30_001):
            x = rng.integers(least, least + values - 1, shape, dtype, endpoint=True)
            for descending in False, True:
                assert_same(run(ops.sort, x, 1, descending), first_in_order(x, 1, descending))


_WITHOUT_SAMPLING = """
import numpy as np
from msops import Tensor, ops
from msops.kernels.jit import quicksort

quicksort._SAMPLED_LEVELS = 1
rng = np.random.default_rng(0)
for n in 1400, 7000:
    x = rng.integers(-(2**62), 2**62, n) >> rng.integers(0, 63, n)
    print(np.array_equal(ops.argsort(Tensor(x)).asnumpy(), np.argsort(x, kind="stable")))
"""


def test_halving_the_range_takes_over_from_bad_pivots(tmp_path):
    assert run_python("-c", _WITHOUT_SAMPLING, MSOPS_CACHE_DIR=str(tmp_path)).split() == ["True"] * 2


@pytest.mark.level0
def test_unsorted_top_k_of_a_whole_row_keeps_its_order(mode):
    x = Tensor([[3.0, 1.0, 9.0], [2.0, 8.0, 5.0]])
    assert [y.tolist() for y in P.TopK(False)(x, 3)] == [x.tolist(), [[0, 1, 2]] * 2]
    assert [y.tolist() for y in ops.topk(x, 2, 0, sorted=False)] == [x.tolist(), [[0] * 3, [1] * 3]]


def test_unique_on_a_long_row(rng):
    x = rng.integers(0, 5000, 60_000).astype(np.float32)
    x[::999] = np.nan
    assert_same(run(ops.unique, x), unique(x))


@pytest.mark.level0
def test_medians_of_all_elements():
    x = Tensor([[4.0, np.nan, 1.0], [9.0, 2.0, 7.0]])
    assert [y.tolist() for y in P.Median(True, ignore_nan=True)(x)] == [4, 0]
    assert np.isnan(P.Median(True)(x)[0].item())
    assert x[1:].median()[0].tolist() == [7]


@pytest.mark.level0
def test_searching_with_a_sorter_a_scalar_and_mixed_dtypes():
    x = Tensor([30, 10, 20], ms.int32)
    assert ops.searchsorted(x, Tensor([10.5, 30.0]), sorter=x.argsort()).tolist() == [1, 2]
    assert x.searchsorted([20, 99], "right", [1, 2, 0]).tolist() == [2, 3]
    assert ops.searchsorted(x[1:], 15).item() == 1
    with pytest.raises(ValueError, match="side"):
        ops.searchsorted(x, x, right=True, side="left")


@pytest.mark.level0
def test_the_method_unique_sorts():
    x = Tensor([[5, 1, 5], [3, 1, 1]])
    assert x.unique().tolist() == [1, 3, 5]
    assert [y.tolist() for y in x.unique(True, True, True)] == [[1, 3, 5], [[2, 0, 2], [1, 0, 0]], [3, 1, 2]]


@pytest.mark.parametrize("pattern", [*PATTERNS, "few_values"])
def test_values_without_indices_keep_the_order_of_zeros_and_nans(pattern, rng):
    ms.set_context(runtime_num_threads=3)
    for shape in (1,), (5, 70), (1500,), (2, 40_001):
        n = int(np.prod(shape))
        x = PATTERNS[pattern](rng, n, "float32") if pattern in PATTERNS else rng.integers(-3, 3, n).astype("float32")
        x = x.reshape(shape)
        for descending in False, True:
            found = ms.jit(lambda x, descending=descending: ops.sort(x, -1, descending)[0])(Tensor(x))
            assert found.asnumpy().tobytes() == first_in_order(x, x.ndim - 1, descending)[0].tobytes()
        assert ops.msort(Tensor(x).T).T.asnumpy().tobytes() == first_in_order(x, x.ndim - 1, False)[0].tobytes()
