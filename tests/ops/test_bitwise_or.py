"""BitwiseOr: promotion, scalars and broadcasting."""

import itertools
import operator

import numpy as np
import pytest

from msops import Tensor, ops

from .arrays import INTEGERS, SIGNED, junk, past_cache_line, random_array
from .checks import Net, assert_same, check, check_out, raises, run
from .records.elementwise import BITWISE_OR

pytestmark = pytest.mark.level1


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("bool", "int8", "int8"),
        ("uint64", "bool", "uint64"),
        ("int32", "int16", "int32"),
        ("int8", "int64", "int64"),
        ("uint8", "uint32", "uint32"),
        ("uint64", "uint16", "uint64"),
        ("uint8", "int8", "int16"),
        ("int16", "uint8", "int16"),
        ("int8", "uint16", "int32"),
        ("uint32", "int32", "int64"),
        ("int64", "uint32", "int64"),
    ],
)
def test_promotion(left, right, result, mode, rng):
    for left_shape, right_shape in [((131,), (131,)), ((131,), ()), ((), (131,)), ((), ())]:
        x, y = random_array(rng, left_shape, left), random_array(rng, right_shape, right)
        assert_same(run(Net(ops.bitwise_or), x, y), np.asarray(x.astype(result) | y.astype(result)))


@pytest.mark.parametrize("signed", SIGNED)
def test_uint64_with_a_signed_type(signed):
    for operands in itertools.permutations([np.ones(3, np.uint64), np.ones((), signed)]):
        with raises(BITWISE_OR, TypeError, "uint64", signed):
            run(ops.bitwise_or, *operands)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_scalars_that_fit_signed_or_unsigned(dtype, mode, rng):
    width = np.iinfo(dtype).bits
    x, net = random_array(rng, 37, dtype), Net(operator.or_)
    for scalar in (0, 1, True, -1, 2 ** (width - 1) - 1, 2 ** (width - 1), 2**width - 1, -(2 ** (width - 1))):
        expected = x | np.array(scalar % 2**width, f"uint{width}").view(dtype)
        assert_same(run(net, x, scalar), expected, note=f"x | {scalar}")
        assert_same(run(net, scalar, x), expected, note=f"{scalar} | x")


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool"])
def test_scalars_that_overflow(dtype, mode):
    width = 64 if dtype == "bool" else np.iinfo(dtype).bits
    for scalar in (2**width, -(2 ** (width - 1)) - 1, 10**30):
        for operands in itertools.permutations([np.zeros(3, dtype), scalar]):
            with raises(BITWISE_OR, OverflowError, scalar):
                run(Net(ops.bitwise_or), *operands)


@pytest.mark.parametrize(
    ("dtype", "scalar", "result", "value"),
    [
        ("bool", True, "bool", True),
        ("bool", np.True_, "bool", True),
        ("bool", 1, "int64", 1),
        ("bool", 2**40, "int64", 2**40),
        ("int8", np.int64(5), "int8", 5),
        ("int8", np.uint8(0x80), "int8", -128),
        ("int32", np.uint64(5), "int32", 5),
        ("int64", np.int64(2**53 + 1), "int64", 2**53 + 1),
        ("uint64", np.int8(3), "uint64", 3),
    ],
)
def test_scalar_dtype(dtype, scalar, result, value, mode):
    for function in (BITWISE_OR.primitive(), ops.bitwise_or, operator.or_):
        for operands in itertools.permutations([np.zeros(3, dtype), scalar]):
            assert_same(run(Net(function), *operands), np.full(3, value, result))


def test_numpy_scalar_that_overflows():
    with raises(BITWISE_OR, OverflowError, 300):
        run(ops.bitwise_or, np.zeros(3, np.int8), np.int64(300))


@pytest.mark.parametrize("scalar", [1.0, np.float32(1)], ids=repr)
def test_whole_float_scalar_is_still_a_float(scalar):
    for operands in itertools.permutations([np.zeros(3, np.int32), scalar]):
        with raises(BITWISE_OR, TypeError):
            run(ops.bitwise_or, *operands)


def test_one_cell_tells_true_from_1(mode):
    net, x = Net(ops.bitwise_or), np.array([True, False])
    for scalar in (True, 1, False, 0, True):
        check(BITWISE_OR, x, scalar, function=net)


def test_or_with_0_copies(mode, rng):
    x = random_array(rng, 5, "int32")
    (result,) = run(Net(ops.bitwise_or), x, 0)
    assert_same(result, x)
    assert not np.shares_memory(result, x)


def test_augmented_assignment_rebinds():
    original = x = Tensor(np.array([1, 2], np.int32))
    x |= 4
    assert (x.asnumpy().tolist(), original.asnumpy().tolist()) == ([5, 6], [1, 2])


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (3, 0, 2), (37, 41, 131), (301, 67, 3), (3, 5, 20_011)], ids=str)
def test_every_broadcast_pattern(shape, dtype, rng):
    shapes = set(itertools.product(*[(1, n) for n in shape]))
    shapes |= {shape[start:] for start in range(len(shape) + 1)}
    operands = [random_array(rng, option, dtype) for option in sorted(shapes)]
    for x, y in itertools.product(operands, repeat=2):
        check(BITWISE_OR, x, y)


@pytest.mark.parametrize("part", [np.s_[0], np.s_[:, :1], np.s_[2:3, 2:3]], ids=["row", "column", "element"])
def test_out_holds_a_broadcast_input(part, rng):
    x, out = random_array(rng, (2, 67, 131), "int32")
    check_out(BITWISE_OR, (x, out[part]), [out])


@pytest.mark.parametrize("dtype", ["bool", "int16", "int64"])
def test_other_widths_over_32_mb(dtype, rng):
    x = random_array(rng, (34_000 // np.dtype(dtype).itemsize, 1009), dtype)
    out = past_cache_line(junk(x.shape, dtype), 3 * x.itemsize)
    for y in (x[::-1], x[0], True):
        check_out(BITWISE_OR, (x, y), [out])
