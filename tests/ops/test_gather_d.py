"""GatherD: the shape rules, long and short source axes, and bad indices in large inputs."""

import numpy as np
import pytest

from msops import context, ops

from .arrays import INDEX_DTYPES, ONE_PER_WIDTH, junk, random_array, random_index, read_only, replaced
from .checks import Net, assert_same, call_with_out, check, raises, run, tensors
from .records.base import BAD_INDEX
from .records.indexing import GATHER_D

MATRIX = [[1, 2, 3], [4, 5, 6]]


@pytest.mark.level0
@pytest.mark.parametrize(
    ("x", "dim", "index", "expected"),
    [
        pytest.param(MATRIX, 0, [[1, 0, 1]], [[4, 2, 6]], id="columns"),
        pytest.param(MATRIX, 1, [[-1, -3], [-2, 0]], [[3, 1], [5, 4]], id="negative"),
        pytest.param(MATRIX, 1, [[2, 0]], [[3, 1]], id="smaller_index_does_not_broadcast"),
        pytest.param(MATRIX, 0, [[1], [1], [0], [1]], [[4], [4], [1], [4]], id="longer_along_dim"),
        pytest.param(MATRIX, 1, [[], []], [[], []], id="no_indices"),
        pytest.param([[], []], 1, [[], []], [[], []], id="no_indices_into_an_empty_axis"),
        pytest.param(7, 0, -1, 7, id="both_0d"),
        pytest.param([7, 8, 9], 0, 2, 9, id="index_0d"),
        pytest.param(7, -1, [0, -1, 0], [7, 7, 7], id="x_0d"),
    ],
)
def test_worked_example(x, dim, index, expected, mode):
    result = run(Net(ops.gather_d), np.array(x, np.float32), dim, read_only(np.array(index, np.int64)))
    assert_same(result, np.array(expected, np.float32))


@pytest.mark.level0
@pytest.mark.parametrize(("shape", "index"), [((), 1), ((), -2), ((0,), 0), ((0,), -1)])
def test_bad_index_into_a_0d_or_empty_tensor(shape, index):
    with raises(GATHER_D, BAD_INDEX, index):
        run(ops.gather_d, np.zeros(shape, np.float32), 0, np.full(len(shape) * (1,), index, np.int64))


@pytest.mark.level1
def test_a_tensor_as_its_own_index_and_out(rng):
    permutation = rng.permutation(1001)
    expected = permutation[permutation]
    (x,) = tensors([permutation])
    assert_same(call_with_out(GATHER_D, (x, 0, x), [x]), expected)


@pytest.mark.level1
@pytest.mark.parametrize("index_dtype", INDEX_DTYPES)
@pytest.mark.parametrize("dtype", ONE_PER_WIDTH)
@pytest.mark.parametrize("dim", range(3))
def test_short_source_axes(dim, dtype, index_dtype, rng):
    for length in (1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 256, 257):
        x = random_array(rng, replaced((5, 7, 35), dim, length), dtype)
        index = random_index(rng, replaced(x.shape, dim, 131), length, index_dtype)
        check(GATHER_D, x, dim, index)
        check(GATHER_D, x, dim, index % length)


@pytest.mark.level1
@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize(
    ("shape", "dim"),
    [
        ((5_000_011,), 0),
        ((1_000_003, 3), 0),
        ((3, 1_000_003), 1),
        ((2, 70_001, 19), 1),
        ((4099, 1031), 0),
        ((1024, 2048), 0),
        ((1031, 4099), 1),
    ],
    ids=str,
)
def test_huge_source_axes(shape, dim, dtype, rng):
    x, length = random_array(rng, shape, dtype), shape[dim]
    for count in (1, 37, length // 3):
        check(GATHER_D, x, dim, random_index(rng, replaced(shape, dim, count), length))
    # Whole slices picked through a stride-0 index, as in an embedding look-up.
    picks = random_index(rng, replaced([1] * x.ndim, dim, 301), length)
    check(GATHER_D, x, dim, np.broadcast_to(picks, replaced(shape, dim, 301)))


@pytest.mark.level1
@pytest.mark.parametrize("index_dtype", INDEX_DTYPES)
def test_source_of_more_than_2_to_the_31_elements(index_dtype):
    x = np.zeros(2**31 + 100, np.int8)  # zeroed pages take no memory until they are touched
    picks = [0, 2**31 - 1, -1, -(2**31)] + ([2**31, -x.size + 1] if index_dtype == "int64" else [])
    index = np.array(picks, index_dtype)
    x[picks] = np.arange(1, len(picks) + 1)
    assert_same(run(ops.gather_d, x, 0, np.tile(index, 20)), np.tile(x[picks], 20))


@pytest.mark.level1
@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("index_dtype", INDEX_DTYPES)
@pytest.mark.parametrize("dim", range(3))
def test_one_bad_index_in_a_large_input(dim, index_dtype, threads, rng):
    context.set_context(runtime_num_threads=threads)
    x = random_array(rng, (67, 71, 131), "float32")
    length, out = x.shape[dim], junk(x.shape, x.dtype)
    good = random_index(rng, x.shape, length, index_dtype)
    for position in (0, good.size // 2, good.size - 1):
        for value in (length, -length - 1, np.iinfo(index_dtype).min):
            index = good.copy()
            index.flat[position] = value
            with raises(GATHER_D, BAD_INDEX, value):
                run(ops.gather_d, x, dim, index)
            with raises(GATHER_D, BAD_INDEX, value):
                call_with_out(GATHER_D, (x, dim, index), tensors([out]))
    assert_same(out, junk(x.shape, x.dtype))


@pytest.mark.level1
def test_the_reported_index_does_not_depend_on_the_thread_count():
    x, index = np.zeros(5, np.float32), np.arange(1_000_000) + 1000
    index[:300_000] = 0
    messages = set()
    for threads in (1, 2, 5):
        context.set_context(runtime_num_threads=threads)
        with pytest.raises(IndexError) as caught:
            run(ops.gather_d, x, 0, index)
        messages.add(str(caught.value))
    assert len(messages) == 1
