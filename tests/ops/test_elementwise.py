"""The elementwise operators on every dtype, and their rules for promotion and scalars.

Where it can, a test runs many operators in one Cell: they fuse, and one kernel compiles faster than many.
"""

import operator

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops

from . import math_references as refs
from .arrays import ALL_DTYPES, FLOATS, LAYOUTS, random_array, special_values
from .checks import Net, assert_same, run
from .records.formulas import ARITHMETIC, COMPARISONS, DIVISIONS, EXACT_UNARY, POW, TRANSCENDENTAL

pytestmark = pytest.mark.level1

RELATIONS = (operator.eq, operator.ne, operator.gt, operator.ge, operator.lt, operator.le)


def awkward_values(dtype, rng):
    small = np.array([-7, -3, -2.5, -2, -1.5, -1, -0.5, -0.3, 0.1, 0.5, 1.5, 2, 2.5, 3, 7, 63])
    small = small if dtype in FLOATS else small.astype(np.int64)
    near_whole = [2.0 ** np.finfo(dtype).nmant + step for step in (-0.5, 0, 1)] if dtype in FLOATS else []
    values = [special_values(dtype), small.astype(dtype), np.array(near_whole, dtype), random_array(rng, 40, dtype)]
    return np.concatenate(values)


def check_together(records, *args):
    results = run(Net(lambda *inputs: [record.primitive()(*inputs) for record in records]), *args)
    for record, result in zip(records, results, strict=True):
        assert_same(result, record.numpy_reference(*args), record.max_ulp, record.name)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_unary_operators(dtype, rng):
    records = EXACT_UNARY + (TRANSCENDENTAL if dtype in ("bool", "int8", "uint64", *FLOATS) else ())
    check_together([record for record in records if dtype in record.dtypes], awkward_values(dtype, rng))


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_binary_operators_on_all_pairs(dtype, rng):
    records, values = (*ARITHMETIC, *COMPARISONS, *DIVISIONS, POW), awkward_values(dtype, rng)
    check_together([record for record in records if dtype in record.dtypes], values[:, None], values)


@pytest.mark.parametrize("dtype", ["int64", "float32", "float64"])
def test_division_by_the_short_path_and_by_the_long_one(dtype, rng):
    y = random_array(rng, 5000, dtype) if dtype in FLOATS else rng.integers(-(2**20), 2**20, 5000)
    y[~np.isfinite(y) | (abs(y) > 2**20) | (abs(y) < 0.01)] = 3
    multiples = y * rng.integers(-(2**20), 2**20, y.size).astype(dtype)
    neighbours = (multiples.view(f"i{y.itemsize}") + rng.integers(-1, 2, y.size, np.int8)).view(dtype)
    check_together(DIVISIONS, neighbours, y)
    check_together(DIVISIONS, *np.frombuffer(rng.bytes(2 * y.nbytes), dtype).reshape(2, -1))


@pytest.mark.parametrize("dtype", ["int16", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integer_division_is_exact_next_to_multiples_of_any_size(dtype, rng):
    limits, shape = np.iinfo(dtype), (2, 50_000)
    x, y = rng.integers(limits.min, limits.max, shape, dtype) >> rng.integers(0, limits.bits - 1, shape, dtype)
    y[(y == 0) | (y + 1 == 0)] = 1
    x = x // y * y + rng.integers(-1, 2, x.size).astype(dtype)
    assert_same(ops.floor_divide(Tensor(x), Tensor(y)).asnumpy(), x // y)
    assert_same(ops.fmod(Tensor(x), Tensor(y)).asnumpy(), np.fmod(x, y))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("bool", "int8", "int8"),
        ("int8", "uint8", "int16"),
        ("uint32", "int16", "int64"),
        ("int64", "float16", "float16"),
        ("float16", "float32", "float32"),
        ("float64", "uint64", "float64"),
    ],
)
def test_promotion(first, second, expected, rng):
    x, y = awkward_values(first, rng)[:, None], awkward_values(second, rng)
    assert refs.promoted(x, y) == expected
    check_together([*ARITHMETIC[:6], *COMPARISONS], x, y)


@pytest.mark.parametrize(
    ("dtype", "scalar", "expected"),
    [
        ("bool", True, "bool"),
        ("bool", 2, "int64"),
        ("int8", 0x80, "int8"),
        ("uint8", -1, "uint8"),
        ("int32", 1.5, "float32"),
        ("int64", 2**53 + 1, "int64"),
        ("uint64", 2**64 - 1, "uint64"),
        ("float16", 0.1, "float16"),
        ("float32", np.float64(0.1), "float32"),
        ("float64", 0.1, "float64"),
    ],
)
def test_a_scalar_takes_the_dtype_of_the_tensor(dtype, scalar, expected, rng):
    x = awkward_values(dtype, rng)
    results = run(Net(lambda x: (x + scalar, scalar - x, scalar * x)), x)
    with np.errstate(all="ignore"):
        x, y = x.astype(expected), np.array(scalar).astype(expected)
        assert_same(results, (x + y, y ^ x if expected == "bool" else y - x, y * x), max_ulp=0)


@pytest.mark.parametrize("function", [ops.add, ops.sub, ops.mul, ops.floor_divide, ops.pow, ops.maximum])
@pytest.mark.parametrize(("dtype", "scalar"), [("int8", 300), ("uint8", -129), ("int64", 2**64)])
def test_a_scalar_that_does_not_fit_is_refused(function, dtype, scalar, mode):
    for args in [(np.ones(3, dtype), scalar), (scalar, np.ones(3, dtype))]:
        with pytest.raises(OverflowError, match=str(scalar)):
            run(Net(function), *args)


def test_uint64_does_not_combine_with_a_signed_type():
    with pytest.raises(TypeError, match=r"For 'Add'.*UInt64 and Int8"):
        run(ops.add, np.ones(3, "uint64"), np.ones(3, "int8"))


def test_two_scalars_give_a_tensor(mode):
    results = run(Net(lambda: (ops.add(1, 2), ops.div(1, 2), ops.less(2**63, -1), ops.where(True, 1, 2.5))))
    assert_same(results, (np.array(3), np.array(0.5, "float32"), np.array(False), np.array(1, "float32")))


def check_true_values(x, y):
    results = run(Net(lambda x, y: [relation(x, y) for relation in RELATIONS] + [ops.less(y, x)]), x, y)
    x, y = x.astype(object), np.array(y, object)
    assert_same(results, [relation(x, y) for relation in RELATIONS] + [y < x], note=f"against {y}")


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "uint64"])
def test_comparisons_use_the_true_value_of_an_integer(dtype):
    edges = [sign * 2**bits + step for sign in (1, -1) for bits in (0, 7, 8, 16, 63, 64, 2000) for step in (-1, 0, 1)]
    for scalar in edges:
        check_true_values(special_values(dtype), scalar)


@pytest.mark.parametrize("signed", ["int8", "int64"])
def test_signed_integers_compare_with_uint64(signed):
    check_true_values(special_values(signed)[:, None], special_values("uint64"))


def test_bool_results_at_every_length(rng):
    for length in [*range(1, 200), 4099, 300_001]:
        x, y = random_array(rng, (2, length), "float32")
        assert_same(run(ops.less, x, y), x < y)
        assert_same(run(ops.less, LAYOUTS["stepped"](x), y[::-1]), x < y[::-1])


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_fusion_changes_no_bit(dtype, rng):
    def chain(x, y):
        return (x * y + x - y) * 3

    x, y = random_array(rng, (2, 1000), dtype)
    with np.errstate(all="ignore"):
        assert_same(run(Net(chain), x, y), chain(x, y), max_ulp=0)
        assert_same(run(chain, x, y), chain(x, y), max_ulp=0)


@pytest.mark.parametrize("dtype", ["int32", *FLOATS])
def test_exponents_with_formulas_of_their_own(dtype, rng):
    x, exponents = awkward_values(dtype, rng), (1, 2, 2.0, 3, 4, -1, -2, 0.5, -0.5, 0, 5)
    for result, exponent in zip(run(Net(lambda x: [x**e for e in exponents]), x), exponents, strict=True):
        assert_same(result, POW.numpy_reference(x, exponent), POW.max_ulp, f"to the {exponent}")


def test_a_changed_exponent_is_seen(mode):
    net = Net(ops.pow)
    assert [net(Tensor([4.0]), e).item() for e in (2, 3, 0.5, 6, 5, 2)] == [16, 64, 2, 4096, 1024, 16]


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_round_to_decimals(dtype, rng):
    x = rng.uniform(-3000, 3000, 500).astype(dtype)
    results = run(Net(lambda x: (x.round(2), ops.round(x, decimals=-2), ops.Round()(x, 300))), x)
    assert_same(results[:2], (np.round(x, 2), np.round(x, -2)))
    assert_same(results[2], x, max_ulp=1)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_composites(dtype, rng):
    def composites(x, y):
        clamps = x.clamp(-2, 3), ops.clip(x, max=y), x.clamp(min=y), x.clamp(3, 1)
        quotients = [ops.div(x, y, rounding_mode=mode) for mode in ("floor", "trunc")]
        return *clamps, *quotients, x.logical_xor(y), x.add(y, alpha=2), x.sub(y, alpha=2), x.select(x > y, y)

    x, y = rng.integers(-9, 9, 300).astype(dtype), rng.choice([-4, 2, 3], 300).astype(dtype)
    clamps = np.clip(x, -2, 3), np.minimum(x, y), np.maximum(x, y), np.ones_like(x)
    quotients = x // y, np.trunc(x / y).astype(dtype)
    expected = *clamps, *quotients, np.logical_xor(x, y), x + 2 * y, x - 2 * y, np.maximum(x, y)
    assert_same(run(Net(composites), x, y), expected)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: x.clamp(), ValueError),
        (lambda x: x.div(2, rounding_mode="up"), ValueError),
        (lambda x: x.round(400), ValueError),
        (lambda x: x.round(1.0), TypeError),
        (lambda x: ops.relu(x, "yes"), TypeError),
        (lambda x: x < None, TypeError),
    ],
)
def test_bad_options(call, error):
    with pytest.raises(error, match="For '"):
        call(Tensor([1.0]))


def test_reflected_operators():
    def reflected(x):
        return 7 + x, 7 - x, 7 * x, 7 // x, 7 % x, 7**x, 7 & x, 7 | x, 7 ^ x, np.int32(7) - x, np.int32(2) < x

    x = np.array([1, 2, 3], np.int32)
    assert_same(run(Net(reflected), x), reflected(x))
    assert (6 / Tensor(x)).tolist() == [6, 3, 2]


def test_tensors_hash_by_identity_and_differ_from_none():
    x, y = Tensor([1.0, 2.0]), Tensor([1.0, 2.0])
    assert {x: 1, y: 2}[x] == 1
    assert operator.eq(x, None) is False
    assert operator.ne(x, None) is True


def test_augmented_assignment_rebinds_but_relu_can_write_in_place(mode):
    def change(x):
        x += 1
        return x

    x = Tensor([-3.0, 2.0], ms.float32)
    assert Net(change)(x).tolist() == [-2, 3]
    assert (+x).tolist() == [-3, 2]
    assert ops.relu(x, inplace=True) is x
    assert x.tolist() == [0, 2]


def test_a_tensor_differs_from_what_is_no_number():
    x = Tensor([1.0, 2.0])
    assert [x == "text", x == [1.0, 2.0], x != (1.0, 2.0)] == [False, False, True]
    assert (x == np.float32(2)).tolist() == [False, True]


def test_a_list_takes_the_dtype_of_the_tensor(mode):
    def with_lists(x):
        return x + [1, 2], (1, 2) + x, x - [1, 2], [1, 2] - x, x * (2, 3), x // (2, 2), [9, 9] % x  # noqa: RUF005

    x = np.array([3, -4], "int32")
    assert_same(run(Net(with_lists), x), [result.astype("int32") for result in with_lists(x)])


def test_older_keywords_of_methods():
    x = Tensor([5.0, 7.0])
    assert [x.sub(y=1).tolist(), x.remainder(divisor=4).tolist(), x.multiply(value=2).tolist()] == [
        [4, 6],
        [1, 3],
        [10, 14],
    ]
    assert x.isclose(x2=x).tolist() == [True, True]
    with pytest.raises(TypeError, match="only one"):
        x.sub(1, y=1)


def test_bitwise_not():
    assert Tensor([0, 5]).bitwise_not().tolist() == [-1, -6]
    assert Tensor([True, False]).bitwise_not().tolist() == [False, True]


def test_addn_of_more_terms_than_one_kernel_takes(mode, rng):
    terms = rng.integers(-99, 99, (300, 50)).astype("float32")
    assert_same(run(Net(lambda *terms: ops.addn(terms)), *terms), terms.sum(0))


def test_clip_by_value_keeps_the_container_and_each_dtype():
    x, y = Tensor([-3, 3], ms.int8), Tensor([-3, 3], ms.float16)
    for container in (tuple, list):
        clipped = ops.clip_by_value(container([x, y]), Tensor(-1.5), 2.5)
        assert type(clipped) is container
        assert [(each.tolist(), each.dtype) for each in clipped] == [([-1, 2], ms.int8), ([-1.5, 2.5], ms.float16)]


def test_masked_fill_broadcasts_the_input_too():
    assert ops.masked_fill(Tensor([1, 2]), Tensor([[True], [False]]), 2.5).tolist() == [[2, 2], [1, 2]]


def test_a_changed_setting_is_seen(mode):
    net = Net(lambda x, alpha: (ops.leaky_relu(x, alpha), ops.elu(x * 100, alpha)))
    for alpha in (0.5, 0.25, 2):
        assert [y.item() for y in net(Tensor([-1.0]), alpha)] == [-alpha, -alpha]


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_threshold_takes_a_numpy_array(dtype):
    assert ops.threshold(np.array([1, 2], dtype), 1, -5).tolist() == [-5, 2]
