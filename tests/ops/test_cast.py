"""Cast: wrapping, truncation, rounding, and the Tensor methods built on it."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops

from .arrays import ALL_DTYPES, random_array, special_values
from .checks import Net, assert_same, check, run
from .records.base import method
from .records.elementwise import CAST
from .samples import castable

pytestmark = pytest.mark.level1

EVERY_FLOAT16 = np.arange(2**16, dtype=np.uint16).view(np.float16)


@pytest.mark.parametrize(
    ("source", "values", "target", "expected"),
    [
        ("int32", [127, 128, 300, -129], "int8", [127, -128, 44, 127]),
        ("int8", [-1, -128], "uint64", [2**64 - 1, 2**64 - 128]),
        ("uint64", [2**64 - 1, 2**63], "int64", [-1, -(2**63)]),
        ("int64", [0, 256, 2**32, -(2**63)], "bool", [False, True, True, True]),
        ("float32", [1.9, -1.9, -0.5, -(2.0**31)], "int32", [1, -1, 0, -(2**31)]),
        ("float64", [2.0**63, 2.0**64 - 2048, 0.9], "uint64", [2**63, 2**64 - 2048, 0]),
        ("float64", [0.0, -0.0, 5e-324, np.nan, -np.inf], "bool", [False, False, True, True, True]),
        ("float16", [0.0, -0.0, 6e-8, np.nan], "bool", [False, False, True, True]),
        ("float64", [1e39, -1e39, 1e-45, -1e-50], "float32", [np.inf, -np.inf, 2.0**-149, -0.0]),
        ("int64", [2**60 + 2**36 + 1], "float32", [2.0**60 + 2.0**37]),  # through float64 it would round down
        ("uint64", [2**64 - 1], "float32", [2.0**64]),
        ("int32", [2049, 2051, 65519, 65520], "float16", [2048, 2052, 65504, np.inf]),
    ],
)
def test_conversion(source, values, target, expected, mode):
    # Tiled, so that both the vector loop and its tail see each value.
    x, expected = np.tile(np.array(values, source), 67), np.tile(np.array(expected, target), 67)
    assert_same(run(Net(ops.cast), x, np.dtype(target)), expected)


@pytest.mark.parametrize("target", ["float32", "float64", "int32"])
def test_from_every_float16(target):
    check(CAST, castable(EVERY_FLOAT16, target), np.dtype(target))


@pytest.mark.parametrize("source", ["float32", "float64"])
def test_to_float16_rounds_once(source):
    steps = np.append(EVERY_FLOAT16[:0x7C00].astype(source), np.array(65536, source))
    ties = (steps[:-1] + steps[1:]) / 2
    x = np.concatenate([steps, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), special_values(source)])
    check(CAST, np.concatenate([x, -x]), np.dtype("float16"))


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_to_the_same_dtype_copies(dtype, rng):
    x = random_array(rng, 37, dtype)
    (result,) = run(ops.cast, x, getattr(ms, "bool_" if dtype == "bool" else dtype))
    assert_same(result, x, max_ulp=0)
    assert not np.shares_memory(result, x)


@pytest.mark.parametrize("dtype", [ms.int32, np.int32, np.dtype("int32")], ids=["msops", "numpy_type", "numpy_dtype"])
def test_forms_of_dtype(dtype):
    for function in (CAST.primitive(), *CAST.spellings.values()):
        assert_same(run(function, np.array([1.5, -2.5], np.float32), dtype), np.array([1, -2], np.int32))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("float", "float32"), ("half", "float16"), ("int", "int32"), ("long", "int64"), ("bool", "bool")],
)
def test_shorthand_method(name, dtype, mode):
    x = np.array([0.0, 1.7, -300.2])
    assert_same(run(Net(method(name)), x), x.astype(dtype))


@pytest.mark.parametrize("device", ["CPU", "cpu"])
def test_to_the_cpu(device, rng):
    x = random_array(rng, 5, "float32")
    assert_same(Tensor(x).to(device).asnumpy(), x)
