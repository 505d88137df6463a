"""Data that defeats KthValue's samples, so that the fallbacks which bound its time must give the answer."""

import numpy as np
import pytest

from .checks import check
from .records.indexing import KTH_VALUE

pytestmark = pytest.mark.level1


@pytest.mark.parametrize("dtype", ["int32", "float32", "int64", "uint64"])
def test_every_pivot_is_the_worst(dtype):
    """Give the keys that each round samples the smallest values left, until the budget for sampling is spent."""
    n, spent = 3000, 0
    x, left = np.full(n, -1), list(range(n))
    fractions = [int((i + (i * i * 0.618) % 1) / 16 * 4096) for i in range(16)]
    for still_in in [3, *[0] * 11]:  # only the first round has a bracket, which keeps three of its samples
        for place in sorted({len(left) * fraction >> 12 for fraction in fractions}):
            if x[left[place]] < 0:
                x[left[place]], spent = spent, spent + 1
        left = [i for i in left if x[i] < 0 or x[i] >= spent - still_in]
    x[x < 0] = np.random.default_rng(0).permutation(n - spent) + spent
    for k in (n, n - 1, n - 100):
        check(KTH_VALUE, x.astype(dtype), k, 0, False)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "uint64", "float64"])
@pytest.mark.parametrize("sampled", [(0, 0), (127, 127), (0, 127)], ids=["too_low", "too_high", "too_wide"])
def test_a_long_row_whose_sample_misleads(dtype, sampled, rng):
    n = 200_000
    samples = int(n ** (2 / 3) / 4)
    i, gap = np.arange(samples, dtype=np.uint64), np.uint64(n // samples)
    scrambled = i * np.uint64(0x9E3779B97F4A7C15)
    scrambled = (scrambled ^ (scrambled >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(32)
    x = rng.uniform(1, 126, n).astype(dtype)
    x[i * gap + (scrambled * gap >> np.uint64(32))] = np.resize(sampled, samples)
    check(KTH_VALUE, x, n // 2, 0, False)
