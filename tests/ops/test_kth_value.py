"""KthValue: ties, NaN and signed zeros, and rows of every length in the orders that trouble selection algorithms."""

import numpy as np
import pytest

from msops import Tensor, ops

from .arrays import FLOATS, bits, random_array, special_values
from .checks import Net, assert_same, check, raises, run
from .records.indexing import KTH_VALUE
from .references import kth_value_loop, kth_value_numpy


def ascending(shape, dtype):
    """Rows that rise from the low end of `dtype` to the high end, with ties only where the dtype forces them."""
    low, high = (-6e4, 6e4) if dtype in FLOATS else (np.iinfo(dtype).min * 0.999, np.iinfo(dtype).max * 0.999)
    return np.broadcast_to(np.linspace(low, high, shape[-1]).astype(dtype), shape)


def few_valued(rng, shape, dtype):
    return rng.integers(0, 3, shape, np.int8).astype(dtype)


def periodic(rng, shape, dtype):
    # A period that is a power of two makes evenly spaced samples see a single value.
    return np.broadcast_to((np.arange(shape[-1]) % rng.choice([7, 16, 64])).astype(dtype), shape)


def organ_pipe(rng, shape, dtype):
    rising = ascending(shape, dtype)
    return np.concatenate([rising[..., ::2], rising[..., 1::2][..., ::-1]], axis=-1)


def extremes(rng, shape, dtype):
    return rng.choice(special_values(dtype), shape)


def mostly_largest(rng, shape, dtype):
    """NaNs of both signs, or the largest integer: the values that a kernel is likely to use as padding."""
    largest = np.array([np.nan, -np.nan] if dtype in FLOATS else [np.iinfo(dtype).max], dtype)
    return np.where(rng.random(shape) < 0.7, rng.choice(largest, shape), random_array(rng, shape, dtype))


def low_bits_only(rng, shape, dtype):
    """Values that share their leading bits, so that a radix pass or a narrowed key cannot tell them apart."""
    return (bits(np.array([100], dtype)) + rng.integers(0, 20, shape, np.uint8)).view(dtype)


PATTERNS = {
    "random": random_array,
    "sorted": lambda rng, shape, dtype: ascending(shape, dtype),
    "reversed": lambda rng, shape, dtype: ascending(shape, dtype)[..., ::-1],
    "constant": lambda rng, shape, dtype: np.full(shape, 3, dtype),
    "few_valued": few_valued,
    "periodic": periodic,
    "organ_pipe": organ_pipe,
    "extremes": extremes,
    "mostly_largest": mostly_largest,
    "low_bits_only": low_bits_only,
}


def check_along_each_axis(rows, ks):
    """Sorts `rows` once, and checks each `k` with the rows laid along each axis of a contiguous array."""
    order = np.argsort(rows, kind="stable")
    expected = {k: kth_value_numpy(rows, k, order=order) for k in ks if 1 <= k <= rows.shape[-1]}
    for dim in range(rows.ndim):
        x = np.moveaxis(rows, -1, dim).copy()
        for k, results in expected.items():
            assert_same(run(ops.kthvalue, x, k, dim), results, note=f"k={k}, dim={dim} of {x.shape}")


def ends_and_middle(length):
    return 1, (length + 1) // 2, length


@pytest.mark.level0
def test_returns_a_named_tuple_and_defaults_to_the_last_axis(mode):
    x = Tensor(np.array([[3, 1, 2], [4, 6, 5]], np.float32))
    for function in (KTH_VALUE.primitive(), ops.kthvalue, Tensor.kthvalue, Net(ops.kthvalue)):
        result = function(x, 2)
        values, indices = result
        assert isinstance(result, tuple)
        assert result.values is values
        assert result.indices is indices
        assert (values.asnumpy().tolist(), indices.asnumpy().tolist()) == ([2, 5], [2, 2])


@pytest.mark.level0
@pytest.mark.parametrize(
    ("shape", "dim", "keepdim", "expected"),
    [
        ((2, 3, 4), 1, False, (2, 4)),
        ((2, 3, 4), -3, True, (1, 3, 4)),
        ((3,), 0, False, ()),
        ((), 0, False, ()),
        ((), -1, True, ()),
        ((0, 3), 1, True, (0, 1)),
    ],
)
def test_result_shape(shape, dim, keepdim, expected):
    results = run(ops.kthvalue, np.zeros(shape, np.float32), np.int64(1), dim, keepdim)
    assert_same(results, (np.zeros(expected, np.float32), np.zeros(expected, np.int64)))


@pytest.mark.level0
def test_a_0d_tensor_has_no_second_value():
    with raises(KTH_VALUE, ValueError, 2):
        run(ops.kthvalue, np.zeros((), np.float32), 2)


@pytest.mark.level0
@pytest.mark.parametrize("count", [1, 3])
def test_out_must_be_a_pair(count):
    out = tuple(Tensor(np.zeros(3, dtype)) for dtype in ("float32", "int64", "int64")[:count])
    with pytest.raises((TypeError, ValueError), match="KthValue"):
        run(ops.kthvalue, *KTH_VALUE.example_args(), out=out)


@pytest.mark.level1
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("row", "order"),
    [
        pytest.param([2, 1, 2, 1, 2], [1, 3, 0, 2, 4], id="ties"),
        pytest.param([0.0, -0.0, -1, 0.0, -0.0], [2, 0, 1, 3, 4], id="zeros"),
        pytest.param([np.nan, np.inf, -np.nan, -np.inf, np.nan, 0], [3, 5, 1, 0, 2, 4], id="nans"),
    ],
)
def test_worked_example(row, order, dtype, mode):
    x, net = np.array(row, dtype), Net(ops.kthvalue)
    for k, index in enumerate(order, start=1):
        assert_same(run(net, x, k), (x[index, ...], np.array(index, np.int64)))


@pytest.mark.level1
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [5, 40, 700])
def test_nans_tie_and_keep_their_payload(length, dtype, rng):
    # Any non-zero mantissa under inf's exponent is a NaN; these include signalling ones, which arithmetic would quiet.
    infinities = bits(rng.choice(np.array([np.inf, -np.inf], dtype), (9, length)))
    x = (infinities | rng.integers(1, 2 ** np.finfo(dtype).nmant, infinities.shape, infinities.dtype)).view(dtype)
    for k in ends_and_middle(length):
        assert_same(run(ops.kthvalue, x, k), (x[:, k - 1], np.full(9, k - 1, np.int64)))


@pytest.mark.level1
@pytest.mark.parametrize("dtype", KTH_VALUE.dtypes)
def test_every_k_among_special_values(dtype, rng):
    for length in (4, 8, 16, 33, 100):
        x = extremes(rng, (3, length), dtype)
        for k in range(1, length + 1):
            check(KTH_VALUE, x, k, reference=kth_value_loop)


@pytest.mark.level1
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "float64"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_short_rows(pattern, dtype, rng):
    for length in range(1, 71):
        check_along_each_axis(PATTERNS[pattern](rng, (2, 19, length), dtype), ends_and_middle(length))


@pytest.mark.level1
@pytest.mark.parametrize("dtype", KTH_VALUE.dtypes)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_medium_rows(pattern, dtype, rng):
    for length in (100, 128, 129, 256, 257, 1000, 1025, 2048, 5000, 40_000):
        batch = (2, 9) if length < 1000 else (3,)
        ks = (*ends_and_middle(length), 2, 9, length - 8, int(rng.integers(1, length)))
        check_along_each_axis(PATTERNS[pattern](rng, (*batch, length), dtype), ks)


@pytest.mark.level1
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_long_rows(pattern, dtype, rng):
    check_along_each_axis(PATTERNS[pattern](rng, (2, 300_000), dtype), (*ends_and_middle(300_000), 100))


@pytest.mark.level1
@pytest.mark.parametrize(
    ("pattern", "dtype", "batch"),
    [
        *[(pattern, "float32", ()) for pattern in PATTERNS],
        ("extremes", "int64", ()),
        ("random", "float64", ()),
        ("random", "int16", (2,)),
        ("organ_pipe", "float32", (2,)),
    ],
    ids=str,
)
def test_huge_rows(pattern, dtype, batch, rng):
    # At this length, a selection that turns quadratic on one of the patterns never finishes.
    check_along_each_axis(PATTERNS[pattern](rng, (*batch, 3_000_000), dtype), ends_and_middle(3_000_000))
