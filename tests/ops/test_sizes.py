"""Every operator at the sizes where kernels switch to vector loops, tiles, threads and streaming stores."""

import numpy as np
import pytest

from msops import context

from .arrays import LAYOUTS, junk, map_arrays, owner, past_cache_line, place, random_array
from .checks import as_tuple, assert_same, call_with_out, check, describe, run, tensors
from .records import RECORDS, for_each, for_each_pair, one_dtype_per_width

pytestmark = pytest.mark.level1


@for_each_pair(RECORDS, "dtype", one_dtype_per_width)
def test_lengths_round_vector_widths(record, dtype, rng):
    lengths = [*range(1, 131), 255, 256, 257, 1023, 1025, 4095, 4097]
    for args in record.calls(rng, [shape for n in lengths for shape in [(n,), (3, n)]], dtype):
        check(record, *args)


@pytest.mark.parametrize("inner", range(2, 10))
@for_each(RECORDS)
def test_short_inner_axis(record, inner, rng):
    for x, *rest in record.calls(rng, [(20_011, inner), (41, 101, inner)]):
        check(record, x, *rest)
        check(record, LAYOUTS["sliced"](x), *rest)


@for_each_pair(RECORDS, "dtype", one_dtype_per_width)
def test_transposes(record, dtype, rng):
    shapes = [(257, 131), (128, 256), (33, 5, 67), (3, 9001)]
    if dtype == record.main_dtype:
        shapes += [(1031, 517), (65, 67, 69)]
    for x, *rest in record.calls(rng, shapes, dtype):
        check(record, LAYOUTS["transposed"](x), *rest)
        check(record, x, *map_arrays(LAYOUTS["rotated"], rest))


@pytest.mark.parametrize("shape", [(1_000_003,), (3, 200_003), (701, 907), (61, 3, 3001)], ids=str)
@for_each(RECORDS)
def test_thread_count_changes_no_bit(record, shape, rng):
    for args in record.calls(rng, [shape]):
        results = []
        for threads in (1, 2, 5):
            context.set_context(runtime_num_threads=threads)
            results.append(run(record.primitive(), *args))
        assert_same(results[0], record.numpy_reference(*args), record.max_ulp, describe(args))
        for result in results[1:]:
            assert_same(result, results[0], note=describe(args))


@for_each([record for record in RECORDS if record.large_results])
def test_results_over_32_mb_at_unaligned_starts(record, rng):
    args = next(record.calls(rng, [(4_300_003, 2)]))
    expected = as_tuple(record.numpy_reference(*args))
    assert max(result.nbytes for result in expected) > 32 * 2**20
    args = map_arrays(lambda array: past_cache_line(array, array.itemsize), args)
    assert_same(run(record.primitive(), *args), expected, record.max_ulp)
    for elements in (0, 3) if record.out_function else ():
        outs = [past_cache_line(junk(e.shape, e.dtype), elements * e.itemsize) for e in expected]
        call_with_out(record, args, tensors(outs))
        assert_same(outs, expected, record.max_ulp)
        for out in outs:
            start = out.ctypes.data - owner(out).ctypes.data
            margins = np.concatenate([owner(out)[:start], owner(out)[start + out.nbytes :]])
            assert_same(margins, junk(margins.shape, np.uint8))


@for_each(RECORDS)
def test_offsets_over_32_bits(record, rng):
    # The system hands out zeroed pages lazily, so only the three rows take up memory.
    dtype = np.dtype(min(one_dtype_per_width(record), key=lambda name: np.dtype(name).itemsize))
    row_stride = 2**31 + 64
    buffer = np.zeros(2 * row_stride + 4096, np.uint8)
    for x, *rest in record.samples(rng, random_array(rng, (3, 40), dtype)):
        check(record, place(x, buffer, 0, (row_stride, x.itemsize)), *rest)
