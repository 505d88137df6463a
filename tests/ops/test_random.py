"""The generator, its seeds, and the distributions."""

import copy
import math
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.ops.applying import apply
from msops.ops.random_ops.drawing import UniformReal
from msops.ops.steps import trie

from ..processes import run_program

pytestmark = pytest.mark.level0

COUNT = 200_000
normal_cdf = np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)


@pytest.fixture(autouse=True)
def _seeded():
    ms.set_seed(11)


def assert_uniform(numbers):
    """The Kolmogorov-Smirnov test, at a level of 1 in 1,000."""
    ordered = np.sort(numbers, None)
    assert abs(ordered - (np.arange(ordered.size) + 0.5) / ordered.size).max() < 1.95 / math.sqrt(ordered.size)


def assert_frequencies(picks, chances):
    counts, expected = np.bincount(picks.ravel(), minlength=len(chances)), np.array(chances) * picks.size
    assert (abs(counts - expected) <= 4.5 * np.sqrt(expected)).all(), counts


def test_the_generator_is_splitmix64():
    drawn = apply(UniformReal, ((3,), ms.float64), 1, 1.0, 0.0)
    first_outputs = (0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F)  # for the seed 0
    assert drawn.tolist() == [(bits >> 11) * 2.0**-53 for bits in first_outputs]


def test_uniform_numbers_are_independent_within_a_call_and_between_calls():
    first, second = ops.rand(COUNT).asnumpy(), ops.rand(COUNT).asnumpy()
    assert_uniform(first)
    assert_uniform((first[::2] + first[1::2]) % 1)
    assert_uniform((first - second) % 1)
    assert_uniform(np.array([ops.rand(1).item() for _ in range(2000)]))


def test_float16_never_rounds_up_to_one():
    assert ops.rand(COUNT, dtype=ms.float16).asnumpy().max() == 1 - 2.0**-11


def test_normal_numbers():
    numbers = ops.normal((COUNT,), 3.0, 2.0).asnumpy()
    assert_uniform(normal_cdf((numbers - 3) / 2))
    assert_frequencies((abs(numbers - 3) > 6).astype(int), [0.9973, 0.0027])


def test_integers():
    assert_frequencies(ops.randint(-3, 4, (COUNT,)).asnumpy() + 3, [1 / 7] * 7)
    assert_uniform((ops.randint(2**40, 2**40 + 3 * 2**30, (COUNT,)).asnumpy() - 2**40) / (3 * 2**30))
    for low, high, dtype in (5, 5, ms.int32), (0, 257, ms.uint8), (0, 2**32 + 1, ms.int64), (0, 3, ms.float32):
        with pytest.raises(ValueError, match="randint"):
            ops.randint(low, high, (2,), dtype=dtype)


def test_choices():
    weights = Tensor([0.0, 1.0, 0.0, 3.0, 4.0, 0.0])
    assert_frequencies(ops.multinomial(weights, COUNT).asnumpy(), [0, 1 / 8, 0, 3 / 8, 1 / 2, 0])
    picks = ops.multinomial(weights.broadcast_to((20_000, 6)), 3, False).asnumpy()
    assert (np.sort(picks) == [1, 3, 4]).all()
    assert_frequencies(picks[picks[:, 0] == 4, 1], [0, 1 / 4, 0, 3 / 4, 0, 0])
    assert_frequencies(ops.bernoulli(ops.zeros(COUNT, ms.int32), 0.2).asnumpy(), [0.8, 0.2])
    order = ops.randperm(1000).tolist()
    assert order != sorted(order) == list(range(1000))
    with pytest.raises(ValueError, match=r"1\.5"):
        ops.bernoulli(weights, Tensor(1.5))


def test_dropout_and_its_gradient_share_a_mask(mode):
    dropped, gradient = ms.value_and_grad(lambda x: ops.dropout(x, 0.75))(ops.ones((COUNT,)))
    assert_frequencies(dropped.asnumpy().astype(int), [0.75, 0, 0, 0, 0.25])
    np.testing.assert_array_equal(gradient.asnumpy(), dropped.asnumpy())
    assert ops.dropout(dropped, 0.0).tolist() == dropped.tolist()
    assert ops.dropout(dropped, training=False) is dropped


def test_dropout2d_drops_whole_channels():
    dropped = ops.dropout2d(ops.ones((50, 40, 2, 3)), 0.75).asnumpy()
    assert (dropped == dropped[..., :1, :1]).all()
    assert_frequencies(dropped[..., 0, 0].astype(int), [0.75, 0, 0, 0, 0.25])
    assert not ops.dropout2d(ops.ones((50, 40, 2, 3)), 1.0).asnumpy().any()


def noisy(x):
    return (ops.dropout(x, 0.5) + ops.randn(x.shape)) * ops.rand(x.shape)


def test_modes_threads_and_layouts_give_the_same_bits(rng):
    x, outcomes = rng.standard_normal((300, 401), np.float32), []
    for function, threads, layout in (noisy, 1, x), (ms.jit(noisy), 1, x), (ms.jit(noisy), 3, np.asfortranarray(x)):
        ms.set_context(runtime_num_threads=threads)
        ms.set_seed(5)
        outcomes.append(function(Tensor.from_numpy(layout)).asnumpy().tobytes())
    assert len(set(outcomes)) == 1


def test_each_call_draws_anew_with_the_same_plan():
    function, x = ms.jit(noisy), ops.ones((4, 401))
    first, plans = function(x).tolist(), trie._plans
    assert function(x).tolist() != first
    assert trie._plans == plans


def test_a_primitive_with_seeds_has_its_own_sequence():
    op = ops.UniformReal(3, 4)
    first = op((3,)).tolist()
    twins = copy.deepcopy(op), pickle.loads(pickle.dumps(op))
    second = op((3,)).tolist()
    ms.set_seed(12)
    assert ops.UniformReal(3, 4)((3,)).tolist() == first != second
    assert [twin((3,)).tolist() for twin in twins] == [second, second]
    assert ops.UniformReal(4, 3)((3,)).tolist() != first


def test_a_function_with_a_seed_is_not_disturbed_by_other_draws():
    first, second = ops.rand(3, seed=2).tolist(), ops.rand(3, seed=2).tolist()
    ms.set_seed(11)
    ops.rand(3)
    assert ops.rand(3, seed=2).tolist() == first != second
    ms.set_seed(12)
    assert ops.rand(3, seed=2).tolist() != first


def test_threads_never_get_the_same_numbers():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: tuple(ops.rand(3).tolist()), range(2000)))) == 2000


@pytest.mark.level1
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("seeding", ["", "ms.set_seed(1)"])
def test_processes_differ_and_only_a_seed_repeats_them(seeding):
    program = f"""
        {seeding}
        for _ in range(2):
            if not os.fork():
                print(ops.rand(3).tolist(), flush=True)
                os._exit(0)
            os.wait()
        print(ops.rand(3).tolist())
    """
    first, second = run_program(program).splitlines(), run_program(program).splitlines()
    assert len(set(first)) == 3
    assert first == second if seeding else set(first).isdisjoint(second)


@pytest.mark.level1
def test_each_order_is_as_likely_as_any_other():
    ms.set_seed(3)
    _, counts = np.unique([ops.randperm(4).tolist() for _ in range(4800)], axis=0, return_counts=True)
    assert len(counts) == 24
    assert ((counts - 200) ** 2 / 200).sum() < 50  # the 99.9% point of chi-squared with 23 degrees of freedom


@pytest.mark.level1
@pytest.mark.parametrize(
    ("n", "dtype"), [(0, ms.int64), (1, ms.int64), (128, ms.int8), (2049, ms.float16), (300_000, ms.int32)]
)
def test_a_permutation_has_each_integer_once(n, dtype):
    order = ms.jit(lambda: ops.randperm(n, dtype=dtype))()
    assert order.dtype is dtype
    assert np.array_equal(np.sort(order.asnumpy()), np.arange(n))
