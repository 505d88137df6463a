"""What each initializer gives."""

import math

import numpy as np
import pytest

import msops as ms
from msops import Tensor
from msops.common import initializer as init
from msops.common.initializer import initializer

pytestmark = pytest.mark.level0

SHAPE, FAN_IN, FAN_OUT = (100, 50, 3, 3), 450, 900
UNIFORM = math.sqrt(3)  # the bound, in standard deviations


@pytest.mark.parametrize(
    ("kind", "deviation", "bound"),
    [
        ("normal", 0.01, None),
        ("TruncatedNormal", 0.01, None),
        (init.TruncatedNormal(1.0), 0.87963, 2 / 0.87963),
        ("uniform", 0.07 / UNIFORM, UNIFORM),
        ("he_normal", math.sqrt(2 / FAN_IN), None),
        (init.HeNormal(mode="fan_out", nonlinearity="tanh"), 5 / 3 / math.sqrt(FAN_OUT), None),
        (init.HeUniform(math.sqrt(5)), math.sqrt(1 / 3 / FAN_IN), UNIFORM),
        ("xavier_normal", math.sqrt(2 / (FAN_IN + FAN_OUT)), None),
        (init.XavierUniform(3), 3 * math.sqrt(2 / (FAN_IN + FAN_OUT)), UNIFORM),
        (init.VarianceScaling(2.0, "fan_avg"), math.sqrt(4 / (FAN_IN + FAN_OUT)), 2 / 0.87963),
        (init.VarianceScaling(2.0, "fan_out", "uniform"), math.sqrt(2 / FAN_OUT), UNIFORM),
    ],
)
def test_spread(kind, deviation, bound):
    ms.set_seed(3)
    numbers = initializer(kind, SHAPE).init_data().asnumpy() / deviation
    assert (numbers.mean(), numbers.std()) == pytest.approx((0, 1), abs=0.02)
    assert abs(numbers).max() == pytest.approx(bound, rel=1e-3) if bound else abs(numbers).max() > 3.5


def test_truncation_bounds_are_values_and_may_be_lopsided():
    numbers = initializer(init.TruncatedNormal(2.0, 1.0, 1.0, 99.0), 40_000, ms.float16).asnumpy()
    assert (numbers.dtype, numbers.min()) == (np.float16, 1)
    assert numbers.mean(dtype=float) == pytest.approx(1 + 2 * math.sqrt(2 / math.pi), abs=0.04)


def test_each_kind_of_seed_repeats_it():
    def draw(seeding):
        kind = init.Normal()
        seeding(kind)
        return initializer(kind, 4).tolist()

    for seeding in lambda _: ms.set_seed(1), lambda _: np.random.seed(1), lambda kind: setattr(kind, "seed", 1):
        assert draw(seeding) == draw(seeding) != draw(lambda _: None)


def test_fixed_values():
    assert initializer(3, [2], ms.int8).tolist() == [3, 3]
    assert initializer(init.Constant(Tensor(1.5)), ()).item() == 1.5
    assert initializer("identity", (2, 3)).tolist() == [[1, 0, 0], [0, 1, 0]]
    ones = np.argwhere(initializer(init.Dirac(2), (4, 3, 3)).asnumpy())
    assert ones.tolist() == [[0, 0, 1], [1, 1, 1], [2, 0, 1], [3, 1, 1]]
    given = Tensor([1.0, 2.0])
    assert initializer(given, 2) is given


@pytest.mark.parametrize("shape", [(3, 2, 4), (8, 3)])
def test_orthogonal(shape):
    matrix = initializer(init.Orthogonal(2.0), shape).asnumpy().reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, rtol=1e-5)


def test_a_subclass_fills_an_array_of_zeros():
    class Partly(init.Uniform):
        def _initialize(self, arr):
            super()._initialize(arr[:, 0])
            init._assignment(arr[:, 1], init._calculate_fan_in_and_fan_out(arr.shape)[0])

    initializer("ones", (5, 3))  # leaves its memory to be used again
    first, second, third = initializer(Partly(), (5, 3)).asnumpy().T
    assert 0 < abs(first).min() < abs(first).max() <= 0.07
    assert (second.tolist(), third.tolist()) == ([3] * 5, [0] * 5)


@pytest.mark.parametrize(
    ("kind", "shape", "error"),
    [
        ("gaussian", 2, ValueError),
        ([1.0], 1, TypeError),
        ("ones", (2, 0), ValueError),
        ("ones", None, ValueError),
        ("he_normal", 5, ValueError),
        (Tensor([1.0]), 2, ValueError),
        (init.Normal(-1), 2, ValueError),
        (init.TruncatedNormal(a=2, b=1), 2, ValueError),
        (init.HeNormal(mode="fan"), (2, 2), ValueError),
        (init.HeNormal(nonlinearity="gelu"), (2, 2), ValueError),
        (init.Initializer(), 2, NotImplementedError),
    ],
)
def test_bad_arguments(kind, shape, error):
    with pytest.raises(error, match="For '"):
        initializer(kind, shape)
