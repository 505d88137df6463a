"""Reductions, beyond what their records check: rounding, result dtypes, special values and long rows."""

import functools
import itertools

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.ops import operations as P

from . import rounding
from .arrays import FLOATS, LAYOUTS
from .checks import Net, assert_same, run
from .rounding import assert_near

pytestmark = pytest.mark.level1

ROUNDED = {"sum": rounding.total, "mean": rounding.mean, "prod": rounding.product}
NAMES = [*ROUNDED, "amax", "amin", "any", "all"]
LONG_ROWS = [4095, 4096, 4097, 65_535, 65_536, 65_537, 1_000_003]


def data(rng, name, shape, dtype="float32"):
    if name in ("any", "all"):
        return (rng.random(shape) < 1 / max(shape)) ^ (name == "all")
    noise = rng.standard_normal(shape, np.float32)
    return (1 + noise / 1000 if name == "prod" else noise + 1).astype(dtype)


def check(name, x, axis, keepdims=False):
    (result,) = run(getattr(ops, name), x, axis, keepdims)
    note = f"for {x.shape} over {axis}"
    if name in ROUNDED:
        assert_near(result, ROUNDED[name](x, axis, keepdims), note)
    else:
        expected = np.asarray(getattr(np, name)(x, axis, keepdims=keepdims))
        assert_same(result, expected.astype(np.int32) if name == "argmin" else expected, 0, note)
    return result


@pytest.mark.parametrize("layout", ["contiguous", "rotated", "mixed"])
@pytest.mark.parametrize("name", NAMES)
def test_every_set_of_axes(name, layout, rng):
    x = LAYOUTS[layout](data(rng, name, (3, 18, 2, 35)))
    axis_sets = [axes for count in range(1, 5) for axes in itertools.combinations((3, -4, 1, -2), count)]
    for axes, keepdims in itertools.product([None, *axis_sets], (False, True)):
        check(name, x, axes, keepdims)


@pytest.mark.parametrize("name", [*NAMES, "argmax", "argmin"])
def test_rows_of_every_short_length(name, rng):
    for n in range(1, 301):
        check(name, data(rng, name, (5, n)), 1)
        check(name, data(rng, name, (n, 5)), 0)


@pytest.mark.parametrize("length", LONG_ROWS)
@pytest.mark.parametrize("name", ["sum", "prod", "amax", "any", "argmin"])
def test_long_rows_give_the_same_bits_on_any_number_of_threads(name, length, rng):
    others = max(2, 300_000 // length)
    for shape, axis in [((length,), 0), ((others, length), 1), ((length, others), 0)]:
        x = data(rng, name, shape)
        ms.set_context(runtime_num_threads=1)
        alone = check(name, x, axis)
        for threads in (2, 5):
            ms.set_context(runtime_num_threads=threads)
            assert_same(run(getattr(ops, name), x, axis), alone, note=f"for {shape} on {threads} threads")


@pytest.mark.parametrize(("shape", "axis"), [((-1,), None), ((2, -1), 1), ((-1, 2), 0), ((-1, 100), 0)])
def test_a_hundred_million_float32_values(shape, axis):
    block = np.random.default_rng(0).random(10**6, np.float32)
    x = np.tile(block, 100).reshape(shape)
    exact = block.reshape(shape).sum(axis, np.float64) * 100 if axis != 1 else np.full(2, block.sum(dtype="f8") * 50)
    np.testing.assert_allclose(run(ops.sum, x, axis)[0], exact, rtol=1e-6)
    np.testing.assert_allclose(run(ops.mean, x, axis)[0], exact * exact.size / x.size, rtol=1e-6)


def test_float16_accumulates_in_a_wider_type():
    assert ops.sum(Tensor(np.ones(10_000, np.float16))).item() == 10_000
    assert ops.mean(Tensor(np.full(1000, 60_000, np.float16))).item() == 60_000


@pytest.mark.level0
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "float16", "float64"])
def test_result_dtypes_are_mindspores(dtype):
    x, wide = Tensor(np.ones((2, 300), dtype)), dtype if "float" in dtype else "int64"
    expected = {"sum": wide, "prod": wide, "amax": dtype, "argmax": "int64", "argmin": "int32"}
    for name, result in expected.items():
        assert [y.asnumpy().dtype for y in (getattr(ops, name)(x, 1), getattr(x, name)(1))] == [result] * 2, name
    assert x.sum(1).tolist() == [300, 300]
    assert [y.asnumpy().dtype for y in (*ops.max(x, 1), *x.min(1))] == [dtype, "int64"] * 2
    assert (ops.reduce_sum(x, 1).dtype, ops.sum(x, dtype=ms.float32).dtype) == (x.dtype, ms.float32)
    assert P.Argmin(0, ms.int64)(x).dtype == ms.int64


@pytest.mark.level0
def test_without_an_axis_all_are_reduced():
    x = Tensor([[1.0, 6.0, 2.0], [0.5, 4.0, 4.5]])
    results = {
        18: (x.sum(), ops.sum(x), ops.reduce_sum(x), P.ReduceSum()(x)),
        3: (x.mean(), ops.mean(x), ops.reduce_mean(x), x.argmin(), ops.argmin(x)),
        6: (x.max(), ops.amax(x), ops.reduce_max(x), ops.max(x)[0]),
        0.5: (x.min(), ops.amin(x), ops.min(x)[0]),
        1: (x.argmax(), ops.argmax(x), (x > 5).any(), (x > 0).all()),
        108: (x.prod(), ops.prod(x)),
    }
    for value, tensors in results.items():
        assert [y.tolist() for y in tensors] == [value] * len(tensors)
    assert ops.argmax(x.T).item() == 2  # counts in row-major order, whatever the layout


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_wins_wherever_it_is(dtype, axis, rng):
    x = data(rng, "sum", (131, 131), dtype)
    x[np.tril_indices(131)] = rng.choice([np.inf, -np.inf, np.nan, -np.nan, 1], 131 * 66)
    np.fill_diagonal(x, np.nan)
    for name in ("sum", "amax", "amin"):
        assert np.isnan(check(name, x, axis)).all()
    for name in ("argmax", "argmin"):
        check(name, x, axis)


def test_infinities():
    x = np.array([[np.inf, 1, 2], [-np.inf, -np.inf, -np.inf], [np.inf, -np.inf, 0], [np.inf] * 3], np.float32)
    for name in (*ROUNDED, "amax", "amin", "argmax", "argmin"):
        check(name, x.repeat(50, 1), 1)


@pytest.mark.parametrize("name", ["max", "min"])
@pytest.mark.parametrize("length", [2, 9, 100, 5000, 300_000])
def test_ties_give_the_first_index_whatever_the_sign_of_a_zero(name, length, mode, rng):
    x = rng.choice(np.float32([0.0, -0.0, -1 if name == "max" else 1]), (6, length))
    x[0, :-1] = -1 if name == "max" else 1
    for array, axis in [(x, 1), (x.T.copy(), 0), (x[:, ::-1], 1)]:
        first = getattr(np, f"arg{name}")(array, axis, keepdims=True)
        values, indices = run(Net(getattr(ops, name)), array, axis, True)
        assert_same(indices, first)
        assert np.array_equal(values, np.take_along_axis(array, first, axis))


@pytest.mark.parametrize("function", [ops.amax, ops.amin])
def test_the_modes_pick_the_same_zero(function, rng):
    x = rng.choice(np.float32([0.0, -0.0]), (70, 70))
    for axis in (0, 1, None):
        negated = functools.partial(lambda axis, x: function(-x, axis), axis)
        assert_same(run(Net(negated), x), run(negated, x))
    assert np.signbit(run(function, -abs(x))[0])


def test_empty_axes(mode):
    x = np.zeros((3, 0), np.float32)
    for function, value in [(ops.sum, 0), (ops.prod, 1), (ops.mean, np.nan)]:
        assert_same(run(Net(function), x, 1), np.full(3, value, np.float32), 0)
    for function in (ops.amax, ops.argmax, ops.max, ops.min):
        assert run(Net(function), x, 0)[0].shape == (0,)
        for axis in (1, None):
            with pytest.raises(ValueError, match="For '"):
                run(Net(function), x, axis)


@pytest.mark.parametrize("shape", [(70, 2), (5, 301, 3), (20_000, 2)])
def test_scans_down_a_few_long_columns(shape, rng):
    x = rng.integers(-99, 99, shape).astype(np.float32)
    values, places = ops.cummax(Tensor(x), -2)
    assert_same(ops.cumsum(Tensor(x), -2).asnumpy(), x.cumsum(-2))
    assert_same(values.asnumpy(), np.maximum.accumulate(x, -2))
    assert_same(np.take_along_axis(x, places.asnumpy(), -2), values.asnumpy())
