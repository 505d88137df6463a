"""The paths that generated kernels take for particular layouts and sizes, against NumPy."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops

from ..ops.checks import assert_same

pytestmark = pytest.mark.level1


def fused(function, *arrays):
    return ms.jit(function)(*map(Tensor.from_numpy, arrays)).asnumpy()


def loops_of(function, *arrays):
    (run,) = ms.explain(ms.jit(function), *map(Tensor, arrays)).runs
    return [loop for part in run.parts for loop in part.loops]


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_very_short_rows_are_copied_as_records(dtype, rng):
    def function(x):
        return x - x.amax(-1, True)

    for fields in 1, 2, 3, 4, 5, 8:
        for count in 2, 63, 64, 65, 20_001:
            x = rng.integers(0, 100, (count, fields)).astype(dtype)
            for view in x, x[::2], x[:, ::-1], x.reshape(1, count, fields)[:, 1:]:
                np.testing.assert_array_equal(fused(function, view), view - view.max(-1, keepdims=True))
    (loop,) = loops_of(function, x[:, :3].copy())
    assert "copy_interleaved" in [kernel.function for kernel in loop.kernels]


def test_a_stencil_at_every_alignment(rng):
    def function(u):
        return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - u[1:-1, 1:-1]

    for columns in 3, 66, 258, 272, 301:
        for start in range(0, 16, 3):
            u = rng.random((5, columns + 16), np.float32)[:, start : start + columns]
            np.testing.assert_array_equal(fused(function, u), function(u))


def test_sums_of_rows_that_end_around_a_run(rng):
    for columns in 33, 64, 511, 512, 513, 1024, 1100:
        x = rng.integers(-(2**15), 2**15, (3, columns)).astype(np.int16)
        np.testing.assert_array_equal(fused(lambda x: x.long().sum(1), x), x.sum(1, np.int64))
        np.testing.assert_array_equal(fused(lambda x: (x < 40_000).long().sum(1), x), [columns] * 3)


def test_maps_of_totals_share_their_loop(rng):
    def function(a, b):
        return (a * b).sum(1) / ops.sqrt((a * a).sum(1) + 1)

    a, b = rng.random((2, 7, 300), np.float32)
    np.testing.assert_allclose(fused(function, a, b), (a * b).sum(1) / np.sqrt((a * a).sum(1) + 1), 1e-5)
    assert len(loops_of(function, a, b)) == 1
    x = rng.random((6, 6), np.float32)
    np.testing.assert_allclose(fused(lambda x: x.sum(0) - x.sum(1) * 2, x), x.sum(0) - x.sum(1) * 2, 1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_gather_picks_from_the_operands_of_a_log_softmax(axis, rng):
    def function(x, index):
        return ops.gather_elements(ops.log_softmax(x, 1), axis, index) + 1

    x = rng.random((9, 10), np.float32)
    for shape in (9, 1), (4, 2), (1, 3):
        index = rng.integers(-9, 9, shape)
        np.testing.assert_array_equal(fused(function, x, index), function(Tensor(x), Tensor(index)).asnumpy())
    with pytest.raises(IndexError):
        fused(function, x, np.full((9, 1), 10))


def test_short_rows_of_a_large_array(rng):
    ms.set_context(runtime_num_threads=1)
    for rows, columns in (3000, 49), (3000, 64), (90_000, 49):
        x, y = rng.integers(0, 1 << 30, (rows, columns), np.int32), rng.integers(0, 999, (rows, 1), np.int16)
        np.testing.assert_array_equal((Tensor(x) | Tensor(y)).asnumpy(), x | y)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "int32", "uint32"])
def test_floored_division_beside_whole_quotients(dtype, rng):
    limits = np.iinfo(dtype)
    ends = [*range(limits.min, limits.min + 9), *range(limits.max - 8, limits.max + 1), *range(9)]
    some = np.concatenate([ends, rng.integers(limits.min, limits.max, 300) >> rng.integers(0, limits.bits, 300)])
    y = some[some != 0][:, None]
    x = np.clip(some // y * y + rng.integers(-1, 2, (len(y), len(some))), limits.min, limits.max)
    for function in (lambda x, y: x // y), (lambda x, y: x % y):
        found = function(Tensor(x.astype(dtype)), Tensor(y.astype(dtype))).asnumpy()
        np.testing.assert_array_equal(found, function(x, y).astype(dtype))


def test_whole_numbers_over_a_scalar_round_as_a_division_does(rng):
    x = np.arange(-(2**15), 2**15).astype(np.int16)
    all_ones = np.nextafter(np.float32(2), np.float32(0))
    for y in 255, -3, 0.0, -0.0, np.inf, np.nan, 1e-44, 3e38, 2.0**59, all_ones, *rng.uniform(-9, 9, 200):
        for whole in x, x.view(np.uint16):
            with np.errstate(all="ignore"):
                expected = whole.astype(np.float32) / np.float32(y)
            assert_same((Tensor(whole) / float(y)).asnumpy(), expected, 0)
