"""What finite differences cannot say of the elementwise gradients: kinks, ties, tails, and the other dtypes."""

import math

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops

from . import math_references as refs
from .checks import assert_same, run

pytestmark = pytest.mark.level1

NAN, INF = math.nan, math.inf


def slopes(function, *values, dtype="float32"):
    arrays = [np.array(value, dtype) for value in values]
    return run(ms.grad(function, tuple(range(len(arrays)))), *arrays)


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (ops.abs, [-0.0, 0, NAN], [0, 0, 0]),
        (ops.relu, [0, NAN, INF], [0, 0, 1]),
        (ops.relu6, [0, 6, 6.5], [0, 1, 0]),
        (lambda x: ops.leaky_relu(x, 0.5), [-1, 0, 1], [0.5, 0.75, 1]),
        (lambda x: ops.prelu(x, Tensor([0.25])), [-1, 0, 1], [0.25, 0.25, 1]),
        (ops.hardswish, [-3.5, -3, 3, 3.5], [0, -0.5, 1.5, 1]),
        (ops.hardsigmoid, [-3, 0, 3], [0, 1 / 6, 0]),
        (ops.hardshrink, [-0.5, 0.5, 0.6], [0, 0, 1]),
        (ops.softshrink, [-0.5, 0.5, 0.6], [0, 0, 1]),
        (ops.hardtanh, [-2, -1, 0, 1], [0, 0.5, 1, 0.5]),
        (lambda x: ops.clip_by_value(x, -1, 1), [-2, -1, 0, 1], [0, 0.5, 1, 0.5]),
        (lambda x: ops.clip_by_value(x, None, 1), [0, 1, 2], [1, 0.5, 0]),
        (lambda x: ops.clamp(x, -1, 1), [-2, -1, 0, 1], [0, 1, 1, 1]),
        (lambda x: ops.clamp(x, min=0), [-1, 0], [0, 1]),
        (lambda x: ops.clamp(x, max=0), [1, 0], [0, 1]),
        (lambda x: ops.clamp(x, 1, -1), [-1, 0, 1], [0, 0, 0]),
        (ops.elu, [-INF, 0, INF], [0, 1, 1]),
        (ops.nan_to_num, [NAN, INF, 1], [0, 0, 1]),
        (ops.sqrt, [0, 4], [INF, 0.25]),
        (lambda x: x**0, [0, 2], [0, 0]),
        (lambda x: 0**x, [0, 2], [0, 0]),
        (lambda x: x.floor() * x, [1.5, -0.5], [1, -1]),
        (ops.asinh, [2.0**100, 0], [2.0**-100, 1]),
    ],
)
def test_kinks_and_ends(function, x, expected):
    assert slopes(function, x)[0].tolist() == np.array(expected, "float32").tolist()


@pytest.mark.parametrize(
    ("function", "operands", "expected"),
    [
        (ops.maximum, ([1, 2, 3], [2, 2, 2]), ([0, 0.5, 1], [1, 0.5, 0])),
        (ops.minimum, ([1, 2, 3], [2, 2, 2]), ([1, 0.5, 0], [0, 0.5, 1])),
        (ops.remainder, ([7, -7], [2, 2]), ([1, 1], [-3, 4])),
        (ops.fmod, ([7, -7], [2, 2]), ([1, 1], [-3, 3])),
        (ops.DivNoNan(), ([0, 2], [0, 0]), ([0, 0], [0, 0])),
        (ops.xdivy, ([0, 0], [0, 2]), ([0, 0], [0, 0])),
        (ops.xlogy, ([0, 0], [0, 1]), ([0, 0], [0, 0])),
        (ops.clamp, ([0, 1, 4, 0], [1, 1, 1, 3], [3, 3, 3, 1]), ([0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1])),
    ],
)
def test_ties_between_tensors(function, operands, expected):
    assert [found.tolist() for found in slopes(function, *operands)] == list(expected)


@pytest.mark.parametrize("exponent", [1, 2, 3, 4, -1, -2, 0.5, -0.5, 2.5])
def test_powers_to_the_third_order(exponent):
    x, function, factor = np.array([0.5, 1.5, 4]), lambda x: x**exponent, 1
    for order in range(1, 4):
        function, factor = ms.grad(function), factor * (exponent - order + 1)
        np.testing.assert_allclose(run(function, x)[0], factor * x ** (exponent - order), rtol=1e-14)


def _gated_slope(linear, cubic=0):
    def slope(x):
        t = linear * x + cubic * x**3
        return refs.sigmoid(t) * (1 + (linear * x + 3 * cubic * x**3) * refs.sigmoid(-t))

    return slope


def _mish_slope(x):
    return np.tanh(refs.softplus(x)) + x * refs.sigmoid(x) / np.cosh(refs.softplus(x)) ** 2


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("function", "exact"),
    [
        (ops.gelu, lambda x: refs.erfc(-x * math.sqrt(0.5)) / 2 + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)),
        (ops.GeLU(), _gated_slope(math.sqrt(8 / math.pi), math.sqrt(8 / math.pi) * 0.044715)),
        (ops.fast_gelu, _gated_slope(1.702)),
        (ops.silu, _gated_slope(1)),
        (ops.mish, _mish_slope),
        (ops.softplus, lambda x: np.where(x > 20, 1, refs.sigmoid(x))),
        (ops.sigmoid, lambda x: refs.sigmoid(x) * refs.sigmoid(-x)),
        (ops.tanh, lambda x: np.cosh(x) ** -2),
    ],
    ids=["gelu", "GeLU", "fast_gelu", "silu", "mish", "softplus", "sigmoid", "tanh"],
)
def test_slopes_of_smooth_activations(function, exact, dtype, rng):
    x = np.concatenate([rng.uniform(-limit, limit, 3000) for limit in (2, 8, 120)]).astype(dtype)
    assert abs(slopes(function, x, dtype=dtype)[0] - refs.unrounded(exact, x)).max() <= 3 * np.finfo(dtype).eps
    largest = np.finfo(dtype).max
    (ends,) = slopes(function, [-INF, -largest, largest, INF, NAN], dtype=dtype)
    np.testing.assert_array_equal(ends, [0, 0, *[refs.unrounded(exact, np.array(50.0)).round()] * 2, NAN])


def test_integers_get_gradients_without_their_fractions():
    assert [found.tolist() for found in slopes(ops.mul, [7, 2], [3, 5], dtype="int32")] == [[3, 5], [7, 2]]
    assert [found.tolist() for found in slopes(ops.RealDiv(), [9, 2], [2, 1], dtype="int32")] == [[0, 1], [0, -2]]
    assert [found.tolist() for found in slopes(ops.maximum, [7, 2], [2, 2], dtype="int32")] == [[1, 0], [0, 0]]
    assert slopes(ops.square, [3, -4], dtype="int8")[0].tolist() == [6, -8]


def test_each_operand_gets_its_own_dtype(mode):
    x, y = np.array([1, 2], "float16"), np.array([4.0, 8.0])
    assert_same(run(ms.grad(ops.div, (0, 1)), x, y), ((1 / y).astype("float16"), -x / y**2))


def test_bias_on_the_last_axis(mode, rng):
    x, bias = rng.integers(-9, 9, (2, 3, 4, 5)).astype("float32"), np.arange(10, dtype="float32")[::2]
    add = ops.BiasAdd("NHWC")
    assert_same(run(add, x, bias), x + bias)
    assert_same(run(ms.grad(lambda x, b: add(x, b) * x, 1), x, bias), x.sum((0, 1, 2)))
