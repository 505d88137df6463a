"""Softmax and LogSoftmax on the data that their records leave out."""

import numpy as np
import pytest

import msops as ms
from msops import ops

from . import rounding
from .arrays import FLOATS
from .checks import assert_same, run
from .test_reductions import LONG_ROWS

pytestmark = [pytest.mark.level1, pytest.mark.parametrize("log", [False, True], ids=["softmax", "log_softmax"])]


def check(log, x, *axis):
    (result,) = run(ops.log_softmax if log else ops.softmax, x, *axis)
    rounding.assert_near(result, rounding.softmax(x, *axis or [-1], log), f"for {x.shape} over {axis}")
    return result


def test_rows_of_every_short_length(log, rng):
    for n in range(1, 301):
        x = rng.standard_normal((5, n), np.float32) * 5
        check(log, x)
        check(log, x.T.copy(), 0)


@pytest.mark.parametrize("length", LONG_ROWS)
def test_long_rows_give_the_same_bits_on_any_number_of_threads(log, length, rng):
    x = rng.standard_normal((max(2, 300_000 // length), length), np.float32) * 3
    for array, axis in [(x, 1), (x.T.copy(), 0)]:
        ms.set_context(runtime_num_threads=1)
        alone = check(log, array, axis)
        ms.set_context(runtime_num_threads=3)
        assert_same(run(ops.log_softmax if log else ops.softmax, array, axis), alone)


@pytest.mark.parametrize("dtype", FLOATS)
def test_extreme_values(log, dtype):
    top, inf = float(np.finfo(dtype).max), np.inf
    rows = [[1000, 1001, 999], [-1000, -1001, -999], [top, top, 0], [top, -top, 0], [0, -90, -104], [0, -710, -746],
            [-inf, 0, 1], [-inf, -inf, 5], [-inf, -inf, -inf], [inf, 0, 1], [np.nan, 0, 1], [0, -0.0, 0]]  # fmt: skip
    for copies in (1, 45):
        x = np.array(rows, dtype).repeat(copies, 1)
        check(log, x, 1)
        check(log, x.T.copy(), 0)
