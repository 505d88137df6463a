import sys
import tracemalloc

import numpy as np
import pytest

from msops import Tensor, ops
from msops.runtime import buffers

pytestmark = pytest.mark.level1

MB = 1 << 20


def take(pool, size=MB):
    return pool.take(size, (size,), np.dtype(np.uint8), None)


def test_a_buffer_is_recycled_only_when_its_last_view_has_gone():
    pool = buffers.Pool(8 * MB)
    array = take(pool)
    address, view = array.ctypes.data, memoryview(array[5:].reshape(-1, 1).T)
    del array
    other = take(pool)
    assert address % 64 == 0
    assert other.ctypes.data != address
    del view
    assert take(pool).ctypes.data == address


def test_freeing_a_buffer_runs_no_python_code_that_could_swallow_an_interrupt():
    pool, events, before = buffers.Pool(8 * MB), [], sys.getprofile()
    array = take(pool)
    sys.setprofile(lambda frame, event, _: events.append(event))
    del array
    sys.setprofile(before)
    assert "call" not in events
    assert pool.free_bytes() == MB


def test_the_pool_is_bounded_and_can_be_released(rng):
    pool, kept = buffers.Pool(8 * MB), []
    for size in rng.integers(1, 12, 200):
        kept = [*kept[-rng.integers(1, 6) :], take(pool, int(size) * MB)]
        assert pool.free_bytes() <= 8 * MB
    kept = [take(pool) for _ in range(20)]
    kept.clear()
    assert 0 < pool.free_bytes() <= 8 * MB
    pool.release()
    assert pool.free_bytes() == 0


def peak_beyond_results(function, *args):
    """The bytes that a call allocates, less those of its results."""
    function(*args)
    buffers.pool.release()
    tracemalloc.start()
    try:
        results = function(*args)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return peak - sum(result.nbytes for result in (results if isinstance(results, tuple) else [results]))


@pytest.mark.parametrize("layout", [lambda x: x.T, lambda x: x[::-1, ::2], lambda x: x.reshape(-1, 4)[:, :3]])
def test_no_full_size_temporary_for_a_cast_a_broadcast_or_a_strided_input(layout, rng):
    from msops import context

    context.set_context(runtime_num_threads=2)
    array = layout(rng.integers(0, 3, (4000, 4000), np.int32))
    x, row = Tensor.from_numpy(array), Tensor(np.ones(array.shape[1], np.int8))
    calls = [(ops.cosh, x), (ops.bitwise_or, x, row), (ops.bitwise_or, Tensor(array), x)]
    for dim in (0, 1):
        calls += [(ops.gather_elements, x, dim, x), (ops.index_fill, x, dim, [0, 2], 1), (ops.kthvalue, x, 2, dim)]
    for function, *args in calls:
        assert peak_beyond_results(function, *args) < array.nbytes / 3, function.__name__
