"""The shapes, dtypes and value ranges that MindSpore's GatherD tests and torch_npu's operator tests use.

Where those draw `k`, `dim`, `keepdim` or a sign at random, these run every possibility.
"""

import itertools

import numpy as np
import pytest

from msops import Tensor, nn, ops
from msops.ops import operations as P

from .arrays import junk
from .checks import assert_same, call_with_out, check, run, tensors
from .records.elementwise import BITWISE_OR, COSH
from .records.indexing import GATHER_D, INDEX_FILL, KTH_VALUE

pytestmark = pytest.mark.level1

TINY = 1.1754943508e-38  # the smallest normal float32


def uniform(rng, low, high, shape, dtype):
    """Uniform values in [low, high]; a range too wide for an integer dtype wraps."""
    if np.dtype(dtype).kind == "f":
        return rng.uniform(low, high, shape).astype(dtype)
    fits = np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max
    return rng.integers(low, high, shape, dtype if fits else np.int64).astype(dtype, copy=False)


class GatherNet(nn.Cell):
    def __init__(self, dim):
        super().__init__()
        self.gather = P.GatherD()
        self.dim = dim

    def construct(self, x, index):
        return self.gather(x, self.dim, index)


@pytest.mark.parametrize("scale", [100, -100])
@pytest.mark.parametrize(
    ("dtype", "dim", "index_shape", "index_dtype"),
    [
        ("float32", 1, (5, 3, 5), "int32"),
        ("float16", 0, (3, 5, 5), "int64"),
        ("int32", -1, (5, 5, 8), "int32"),
        ("bool", -1, (5, 5, 8), "int32"),
    ],
)
def test_gather_d(dtype, dim, index_shape, index_dtype, scale, mode, rng):
    x = rng.standard_normal((5, 5, 5)) * scale
    x = x >= 0 if dtype == "bool" else x.astype(dtype)
    index = rng.integers(0, 5, index_shape, index_dtype)
    assert_same(GatherNet(dim)(Tensor(x), Tensor(index)).asnumpy(), GATHER_D.loop_reference(x, dim, index))


@pytest.mark.parametrize(
    ("dtype", "shape", "other", "out_shape"),
    [
        # `other` is a shape or a scalar. Without an `out_shape`, the first input is also `out`.
        ("int16", (128, 3, 224, 224), (128, 3, 224, 224), (3, 3, 3)),
        ("int16", (128, 116, 14, 14), (128, 116, 14, 14), (128, 116, 14, 14)),
        ("int32", (256, 128, 7, 7), (256, 128, 7, 7), (128, 256, 3, 3)),
        ("int32", (2, 3, 3, 3), (2, 3, 3, 3), (3, 1, 3)),
        ("int32", (128, 232, 7, 7), (128, 232, 7, 7), (128, 232, 7, 7)),
        ("int16", (16, 3, 1111, 1212), 1, (3, 3, 3)),
        ("int16", (128, 116, 14, 14), 2, (128, 116, 14, 14)),
        ("int32", (1313, 3, 3, 3), 3, (3, 1, 3)),
        ("int32", (128, 232, 7, 7), 4, (128, 232, 7, 7)),
        ("int32", (2, 3), (2, 3), None),
        ("int32", (2, 3), True, None),
        ("int32", (2, 3), 1, None),
        ("int16", (1, 6), (1, 6), None),
        ("int16", (2, 3), 1, None),
        ("int16", (1, 6), (1, 1), None),
        ("int16", (4, 3), (4, 3), (4, 3)),
    ],
    ids=str,
)
def test_bitwise_or_out(dtype, shape, other, out_shape, rng):
    x = uniform(rng, 0, 100, shape, dtype)
    y = uniform(rng, 0, 100, other, dtype) if isinstance(other, tuple) else other
    expected = BITWISE_OR.numpy_reference(x, y)
    x = Tensor.from_numpy(x)
    out = x if out_shape is None else Tensor(junk(out_shape, dtype))
    assert_same(call_with_out(BITWISE_OR, (x, y), [out]), expected)


def test_bitwise_or_mixed_dtypes(rng):
    x, y = uniform(rng, 0, 100, (1, 6), "int32"), uniform(rng, 0, 100, (1, 6), "int16")
    assert_same(run(ops.bitwise_or, x, y), x | y.astype(np.int32))


@pytest.mark.parametrize(
    ("dtype", "low", "high", "shape"),
    [
        ("float16", -2, 2, (65535, 1, 1, 1)),
        *[("float16", -2, 2, (1, 1, 1, length)) for length in (8192, 65535, 524288, 786432)],
        ("float16", -5, 5, (1, 1, 1, 786432)),
        ("float32", -TINY, -TINY, (1, 31, 149, 2)),
        ("float32", -(2**-15), 2**-15, (2, 32, 149, 31)),
        ("float32", -(2**-30), 2**-30, (184965, 1)),
        ("float32", -3, 3, (1, 31, 149, 2)),
        ("float32", -(2**-30), 2**-30, (1, 31, 149, 2)),
        ("float32", -TINY, TINY, (2, 31, 149, 2)),
        ("float32", TINY, TINY, (4, 31, 149, 2)),
        ("float32", -TINY, -TINY, (2048, 31, 1, 2)),
        ("float32", -TINY, TINY, (8, 7, 149)),
    ],
    ids=str,
)
def test_cosh(dtype, low, high, shape, rng):
    check(COSH, uniform(rng, low, high, shape, dtype), function=ops.cosh)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_cosh_out(dtype, rng):
    x, out = uniform(rng, 1, 4, (2, 8, 5, 132), dtype)
    assert_same(call_with_out(COSH, (x,), tensors([out])), COSH.numpy_reference(x), COSH.max_ulp)


INDEX_FILL_SHAPES = [
    (10, (2, 2, 3, 3), 1, [0, 1]),
    (10, (2,), 0, [0, 1]),
    (100, (2, 4, 6, 8, 10, 12), 0, [0, 1]),
    (100, (65535, 2, 2, 2, 2, 2), 0, [0, 1, 10, 20]),
    *[(100, (2,) * axis + (65535,) + (2,) * (5 - axis), 0, [0, 1]) for axis in range(1, 6)],
]


@pytest.mark.parametrize(
    ("dtype", "limit", "shape", "dim", "index"),
    [
        *[(dtype, *case) for dtype in ("float32", "int32", "float16") for case in INDEX_FILL_SHAPES],
        ("float32", 10, (2, 2, 3, 0), 1, [0, 1]),
        ("int32", 10, (2, 2, 3, 0), 1, [0, 1]),
        ("float32", 2**-15, (2, 32, 149, 31), 0, [0, 1]),
        ("float32", 3402823500, (2, 32, 149, 31), 0, [0, 1]),
        ("int32", 3402823500, (2, 32, 149, 31), 0, [0, 1]),
        ("float16", 60000, (2, 32, 149, 31), 0, [0, 1]),
    ],
    ids=str,
)
def test_index_fill(dtype, limit, shape, dim, index, rng):
    x, index = uniform(rng, -limit, limit, shape, dtype), np.array(index, np.int64)
    scalar = float(rng.uniform(-10000, 10000))
    for value in (scalar, np.array(scalar, np.float32)):
        expected, target = INDEX_FILL.numpy_reference(x, dim, index, value), x.copy()
        for function in (ops.index_fill, Tensor.index_fill):
            assert_same(run(function, x, dim, index, value), expected)
        run(Tensor.index_fill_, target, dim, index, value)
        assert_same(target, expected)


@pytest.mark.parametrize(
    ("dtype", "limit", "named", "dims", "keepdims", "with_out"),
    [
        # None leaves the argument out.
        pytest.param("float32", 100, False, range(-4, 4), (False, True), False, id="all_arguments"),
        pytest.param("int32", 100, False, [None], (False, True), False, id="no_dim"),
        pytest.param("float16", 100, False, range(-4, 4), [None], False, id="no_keepdim"),
        pytest.param("float32", 100, False, range(-4, 4), (False, True), True, id="out"),
        pytest.param("float32", 100, True, "B", (False, True), False, id="named"),
        pytest.param("int32", 300, True, [None], (False, True), False, id="named_no_dim"),
        pytest.param("float32", 100, True, "B", [None], False, id="named_no_keepdim"),
        pytest.param("int32", 300, True, "C", (False, True), True, id="named_out"),
    ],
)
def test_kth_value(dtype, limit, named, dims, keepdims, with_out, rng):
    # Upstream draws its float32 data at float16 precision, which makes ties likely.
    data = uniform(rng, -limit, limit, (3, 4, 5, 6), "int32" if dtype == "int32" else "float16").astype(dtype)
    x = Tensor(data)
    if named:
        x.names = list("ABCD")
    for k, dim, keepdim in itertools.product((1, 2, 3), dims, keepdims):
        options = {name: value for name, value in [("dim", dim), ("keepdim", keepdim)] if value is not None}
        axis = "ABCD".index(dim) if isinstance(dim, str) else options.get("dim", -1)
        if with_out:
            outs = Tensor(0.0).float() if dtype == "float32" else Tensor(0).int(), Tensor(0).long()
            results = call_with_out(KTH_VALUE, (x, k, dim, keepdim), outs)
        else:
            results = run(ops.kthvalue, x, k, **options)
        assert_same(results, KTH_VALUE.loop_reference(data, k, axis, bool(keepdim)))
