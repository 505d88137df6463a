"""Buffers that touch an inaccessible page, so that a kernel that strays by one byte crashes the run.

Comparing values cannot catch a vector load past the end whose extra lanes are thrown away. After a crash, pytest's
fault handler prints the line, and `-v` shows the case.
"""

import ctypes
import functools
import mmap
import sys

import numpy as np
import pytest

from msops import Tensor

from .arrays import SHARED_LAYOUTS, WRITABLE_LAYOUTS, array_positions, junk, map_arrays, place
from .checks import as_tuple, assert_same, call_with_out, describe, raises, run, tensors
from .records import RECORDS, for_each_pair, one_dtype_per_width
from .records.indexing import GATHER_D, INDEX_FILL

pytestmark = [
    pytest.mark.level1,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's mprotect"),
    pytest.mark.parametrize("edge", ["start", "end"]),
]

PAGE = mmap.PAGESIZE
PROT_NONE = 0


@functools.cache
def _mprotect():
    function = ctypes.CDLL(None, use_errno=True).mprotect
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    return function


def guarded(array, edge):
    """A copy with the same strides whose lowest (`"start"`) or highest (`"end"`) byte borders an inaccessible page."""
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)] if array.size else []
    below = -sum(reach for reach in reaches if reach < 0)
    span = sum(map(abs, reaches)) + (array.itemsize if array.size else 0)
    usable = (span // PAGE + 1) * PAGE
    buffer = np.frombuffer(mmap.mmap(-1, usable + 2 * PAGE), np.uint8)
    for offset in (0, PAGE + usable):
        if _mprotect()(buffer.ctypes.data + offset, PAGE, PROT_NONE):
            raise OSError(ctypes.get_errno(), "mprotect failed")
    lowest = PAGE if edge == "start" else PAGE + usable - span
    return place(array, buffer, lowest + below, array.strides)


def check_guarded(record, args, edge, layout):
    """Runs the operator with guarded inputs, and then with guarded `out=` too."""
    args = map_arrays(lambda array: guarded(SHARED_LAYOUTS[layout](array), edge), args)
    expected = as_tuple(record.numpy_reference(*args))
    note = f"{layout} {describe(args)}"
    assert_same(run(record.primitive(), *args), expected, record.max_ulp, note)
    if record.out_function:
        lay_out = WRITABLE_LAYOUTS.get(layout, np.copy)
        outs = [guarded(lay_out(junk(result.shape, result.dtype)), edge) for result in expected]
        call_with_out(record, args, tensors(outs))
        assert_same(outs, expected, record.max_ulp, note)


def test_tensors_use_the_guarded_memory(edge):
    # If from_numpy copied, the other tests here would pass whatever the kernels do.
    for lay_out in SHARED_LAYOUTS.values():
        array = guarded(lay_out(junk((3, 5), np.float32)), edge)
        seen = Tensor.from_numpy(array).asnumpy()
        assert (seen.ctypes.data, seen.strides) == (array.ctypes.data, array.strides)


@for_each_pair(RECORDS, "dtype", one_dtype_per_width)
def test_contiguous(record, dtype, edge, rng):
    lengths = [*range(36), 47, 63, 64, 65, 127, 129, 255, 257, 1000, 4096, 4099, 40_001]
    shapes = [(), *[(n,) for n in lengths], *[(67, n) for n in range(2, 10)], (3, 67), (0, 3)]
    for args in record.calls(rng, shapes, dtype):
        check_guarded(record, args, edge, "contiguous")


@for_each_pair(RECORDS, "dtype", one_dtype_per_width)
def test_layouts(record, dtype, edge, rng):
    for args in record.calls(rng, [(5,), (67,), (35, 3), (16, 32), (33, 67), (3, 9, 17)], dtype):
        for layout in ("stepped", "sliced", "reversed", "transposed", "mixed", "stride0_first", "stride0_last"):
            check_guarded(record, args, edge, layout)


@for_each_pair(RECORDS, "layout", lambda _: ["contiguous", "transposed"])
def test_large_enough_for_threads(record, layout, edge, rng):
    for args in record.calls(rng, [(523, 601)]):
        check_guarded(record, args, edge, layout)


@for_each_pair([GATHER_D, INDEX_FILL], "bad", lambda record: [b for b in record.bad_inputs if "index" in b.changes])
def test_a_bad_index_is_never_followed(record, bad, edge):
    args = map_arrays(lambda array: guarded(array, edge), record.example_args(**bad.changes))
    with raises(record, bad.error, *bad.fragments):
        run(record.primitive(), *args)
    for position in array_positions(args):
        assert_same(args[position], record.example_args(**bad.changes)[position])


@pytest.mark.parametrize("layout", ["contiguous", "reversed", "transposed"])
def test_index_fill_in_place(layout, edge, rng):
    for x, dim, index, value in INDEX_FILL.calls(rng, [(1,), (33,), (67, 3), (5, 131), (3, 9, 17)]):
        index = np.append(index, [0, -1])
        expected = INDEX_FILL.numpy_reference(x, dim, index, value)
        x = guarded(WRITABLE_LAYOUTS[layout](x), edge)
        run(Tensor.index_fill_, x, dim, guarded(index, edge), value)
        assert_same(x, expected)
