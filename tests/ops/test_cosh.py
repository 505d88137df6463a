"""Cosh: accuracy over the whole range of each dtype, and the edges of that range."""

import mpmath
import numpy as np
import pytest

from msops import ops

from .arrays import FLOATS, INTEGERS, LAYOUTS, bits, junk, past_cache_line, random_array, special_values
from .checks import Net, assert_same, call_with_out, check, run, tensors
from .records.elementwise import COSH
from .references import cosh_loop, cosh_numpy, cosh_unrounded

pytestmark = pytest.mark.level1

# The largest arguments with a finite cosh. exp overflows ln 2 earlier, which is what naive kernels trip over.
LAST_FINITE = {"float16": 11.78125, "float32": 89.41598510742188, "float64": 710.4758600739439}

needs_long_double = pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long double is too narrow")


def around(centres, dtype, reach):
    """The `reach` floats on either side of each positive centre, and the centres."""
    patterns = bits(np.array(centres, dtype)).astype(np.int64)[:, None] + np.arange(-reach, reach + 1)
    return patterns.ravel().astype(f"u{np.dtype(dtype).itemsize}").view(dtype)


def assert_within_2_ulp(x):
    """Measures against the unrounded cosh of `x`, which must be in the finite range, and checks that cosh is even."""
    (result,) = run(ops.cosh, x)
    exact = cosh_unrounded(x)
    ulp = np.ldexp(1.0, np.frexp(exact)[1] - 1 - np.finfo(x.dtype).nmant)
    errors = np.abs(result - exact) / ulp
    worst = np.argmax(errors)
    assert errors[worst] <= 2, f"{errors[worst]} ulp at {x[worst]!r}"
    assert result.min() >= 1
    assert_same(run(ops.cosh, -x), result)


def test_every_float16(mode):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    result = run(Net(ops.cosh), x)
    assert_same(result, cosh_numpy(x), max_ulp=1)
    with np.errstate(all="ignore"):
        rounded_once = run(ops.cosh, x.astype(np.float32))[0].astype(np.float16)
    assert_same(result, rounded_once, max_ulp=0)


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=needs_long_double)])
class TestSweep:
    @pytest.mark.parametrize(("low", "high"), [(0, 2**-12), (2**-12, 0.25), (0.25, 2), (2, 24), (24, None)])
    def test_evenly_spaced_bit_patterns(self, dtype, low, high, rng):
        first, last = bits(np.array([low, high or LAST_FINITE[dtype]], dtype))
        count = 2_000_000 if dtype == "float32" else 300_000
        step = (last - first) // first.dtype.type(count)  # NumPy 1 makes a float of uint64 and int
        patterns = first + np.arange(count, dtype=step.dtype) * step + rng.integers(0, step, count, step.dtype)
        assert_within_2_ulp(np.append(patterns, last).view(dtype))

    def test_where_argument_reduction_changes_step(self, dtype):
        multiples = np.arange(np.log(2) / 2, LAST_FINITE[dtype] - 0.1, np.log(2) / 2)
        assert_within_2_ulp(around([*multiples, *range(1, int(LAST_FINITE[dtype]))], dtype, 30))

    def test_after_exp_overflows(self, dtype):
        x = np.linspace(LAST_FINITE[dtype] - 1.5, LAST_FINITE[dtype], 200_000).astype(dtype)
        assert_within_2_ulp(x)


def test_float64_against_mpmath(rng):
    x = np.concatenate([rng.uniform(-limit, limit, 1000) for limit in (1e-6, 1, 25, LAST_FINITE["float64"])])
    (result,) = run(ops.cosh, x)
    with mpmath.workprec(100):
        for argument, value in zip(x.tolist(), result.tolist(), strict=True):
            assert abs(value - mpmath.cosh(argument)) <= 2 * float(np.spacing(value)), argument


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_overflow_edge_is_exact(dtype, mode):
    x = around([LAST_FINITE[dtype]], dtype, 40)
    assert np.isfinite(cosh_loop(x)).tolist() == [True] * 41 + [False] * 40
    check(COSH, np.concatenate([x, -x]), function=Net(ops.cosh), reference=cosh_loop)


@pytest.mark.parametrize("layout", ["contiguous", "stepped"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_one_edge_value_at_every_position(dtype, layout):
    # A kernel that picks a slow path per vector or per block must notice a lone value in any lane, and in the tail.
    edge = around([LAST_FINITE[dtype]], dtype, 1)
    ordinary = np.array(0.5, dtype)
    for value in (*edge, *-edge, edge[0] - 0.5, np.inf, np.nan):
        value = np.array(value, dtype)
        (alone,), (background,) = run(ops.cosh, value), run(ops.cosh, ordinary)
        assert_same(alone, cosh_loop(value), COSH.max_ulp)
        for length in (3, 17, 131):
            for here in np.eye(length, dtype=bool):
                x = LAYOUTS[layout](np.where(here, value, ordinary))
                assert_same(run(ops.cosh, x), np.where(here, alone, background), max_ulp=0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_values_are_exact(dtype, mode):
    info = np.finfo(dtype)
    x = np.array([0, info.smallest_subnormal, info.tiny / 2, info.tiny, 1000, info.max, np.inf, np.nan], dtype)
    expected = np.array([1, 1, 1, 1, np.inf, np.inf, np.inf, np.nan], dtype)
    assert_same(run(Net(ops.cosh), np.tile(np.concatenate([x, -x]), 9)), np.tile(expected, 18), max_ulp=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_huge_arguments_overflow_rather_than_wrap(dtype):
    x = np.geomspace(LAST_FINITE[dtype] + 0.01, float(np.finfo(dtype).max) / 2, 50_000).astype(dtype)
    assert_same(run(ops.cosh, np.concatenate([x, -x])), np.full(2 * x.size, np.inf, dtype))


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool"])
def test_integers_and_bool_give_float32(dtype):
    x = np.concatenate([np.arange(-100, 101).astype(dtype), special_values(dtype)])
    assert_same(run(ops.cosh, x), cosh_numpy(x.astype(np.float32)), COSH.max_ulp)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_other_widths_over_32_mb(dtype, rng):
    row = random_array(rng, 4099, dtype)
    x = np.tile(row, (8402 // row.itemsize, 1))
    out = past_cache_line(junk(x.shape, dtype), row.itemsize)
    call_with_out(COSH, (x,), tensors([out]))
    assert_same(out[0], cosh_numpy(row), COSH.max_ulp)
    assert_same(out, np.broadcast_to(out[0], x.shape), max_ulp=0)
