"""The rules of `out=`, for every operator that takes it."""

import itertools

import numpy as np
import pytest

from msops import Tensor

from .arrays import (
    COPIED_LAYOUTS,
    WRITABLE_LAYOUTS,
    array_positions,
    junk,
    map_arrays,
    owner,
    place,
    read_only,
    repeated,
    replaced,
)
from .checks import Net, as_tuple, assert_same, call_with_out, check_out, describe, raises, tensors
from .records import OUT_RECORDS, for_each, for_each_pair

SHAPES = [(), (1,), (37,), (5, 5), (3, 4, 5), (67, 131), (0, 3)]


def blank_outs(record, args):
    """Arrays of the results' shapes and dtypes."""
    return tuple(junk(result.shape, result.dtype) for result in as_tuple(record.numpy_reference(*args)))


def assert_refused(record, args, outs, error, *fragments):
    """Asserts that the call fails, and leaves each `out` with its old memory and its old values."""
    before, wrapped = map_arrays(np.copy, outs), tensors(outs)
    with raises(record, error, *fragments):
        call_with_out(record, args, wrapped)
    assert_same([tensor.asnumpy() for tensor in wrapped], before)
    assert all(np.shares_memory(tensor.asnumpy(), out) for tensor, out in zip(wrapped, outs, strict=True))


@pytest.mark.level0
@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
@for_each(OUT_RECORDS)
def test_written_through_its_strides_and_nowhere_else(record, layout, rng):
    for args in record.calls(rng, SHAPES):
        blanks = blank_outs(record, args)
        outs = map_arrays(WRITABLE_LAYOUTS[layout], blanks)
        check_out(record, args, outs)
        for out, blank in zip(outs, blanks, strict=True):
            out[...] = blank
            assert_same(owner(out), junk(owner(out).shape, out.dtype))


@pytest.mark.level1
@for_each_pair(OUT_RECORDS, "dtype", lambda record: record.dtypes)
def test_every_dtype(record, dtype, rng):
    for args in record.calls(rng, [(5, 37)], dtype):
        check_out(record, args, map_arrays(WRITABLE_LAYOUTS["mixed"], blank_outs(record, args)))


@pytest.mark.level1
@for_each(OUT_RECORDS)
def test_large_outs_in_different_layouts(record, rng):
    layouts = itertools.cycle(WRITABLE_LAYOUTS.values())
    for args in record.calls(rng, [(601, 503), (7, 211, 203)]):
        check_out(record, args, map_arrays(lambda blank: next(layouts)(blank), blank_outs(record, args)))


@pytest.mark.level1
@pytest.mark.parametrize("layout", COPIED_LAYOUTS)
@for_each(OUT_RECORDS)
def test_unaligned_and_big_endian(record, layout):
    args = record.example_args()
    outs = tensors(map_arrays(COPIED_LAYOUTS[layout], blank_outs(record, args)))
    assert_same(call_with_out(record, args, outs), record.numpy_reference(*args), record.max_ulp)


@pytest.mark.level0
@pytest.mark.parametrize("right_shape", [True, False])
@for_each(OUT_RECORDS)
def test_in_a_cell(record, right_shape, mode, rng):
    def write(out, *args):
        return record.out_function(*args, out=out)

    net = Net(write)
    for args in record.calls(rng, [(4, 5), (4, 5)]):
        blanks = blank_outs(record, args)
        outs = tensors(blanks if right_shape else map_arrays(lambda blank: junk(99, blank.dtype), blanks))
        returned = as_tuple(net(outs if len(outs) > 1 else outs[0], *tensors(args)))
        assert all(result is out for result, out in zip(returned, outs, strict=True))
        written = blanks if right_shape else [out.asnumpy() for out in outs]
        assert_same(written, record.numpy_reference(*args), record.max_ulp)


@pytest.mark.level0
@pytest.mark.parametrize(
    "reshape",
    [lambda _: (), lambda _: (0,), lambda _: (1000,), lambda shape: (1, *shape), lambda shape: (2, *shape)],
    ids=["0d", "empty", "larger", "same_size", "broadcastable"],
)
@for_each(OUT_RECORDS)
def test_wrong_shape_gets_a_fresh_buffer(record, reshape):
    args = record.example_args()
    blanks = blank_outs(record, args)
    for position, blank in enumerate(blanks):
        old = junk(reshape(blank.shape), blank.dtype)
        results = call_with_out(record, args, tensors(replaced(blanks, position, old)))
        assert_same(results, record.numpy_reference(*args), record.max_ulp)
        assert_same(old, junk(old.shape, old.dtype))
        assert not np.shares_memory(results[position], old)


@pytest.mark.level0
@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda blank: junk(blank.shape, np.float64), TypeError),
        (lambda blank: junk(blank.shape, np.uint32), TypeError),
        (lambda blank: junk(99, np.int8), TypeError),
        (read_only, ValueError),
        (lambda blank: repeated(blank, 0), ValueError),
        (lambda blank: repeated(blank, -1), ValueError),
    ],
    ids=["float64", "uint32", "dtype_and_shape", "read_only", "stride0_first", "stride0_last"],
)
@for_each(OUT_RECORDS)
def test_unusable_out(record, spoil, error):
    args = record.example_args()
    blanks = blank_outs(record, args)
    for position, blank in enumerate(blanks):
        assert_refused(record, args, replaced(blanks, position, spoil(blank)), error)
        # Nor may the other results of a refused call be pointed at fresh buffers.
        misshapen = map_arrays(lambda other: junk(99, other.dtype), blanks)
        assert_refused(record, args, replaced(misshapen, position, spoil(blank)), error)


@pytest.mark.level0
@for_each(OUT_RECORDS)
def test_out_must_be_a_tensor(record):
    args = record.example_args()
    blanks = blank_outs(record, args)
    with raises(record, TypeError):
        call_with_out(record, args, blanks)


@pytest.mark.level0
@for_each(OUT_RECORDS)
def test_stride_0_on_an_axis_of_length_1_is_no_overlap(record, rng):
    for args in record.calls(rng, [(1, 4, 5)]):
        blanks = blank_outs(record, args)
        check_out(record, args, [repeated(blank, 0) if len(blank) == 1 else blank for blank in blanks])


@pytest.mark.level0
@for_each_pair(OUT_RECORDS, "bad", lambda record: record.bad_inputs)
def test_unchanged_after_bad_input(record, bad):
    blanks = blank_outs(record, record.example_args())
    for outs in (blanks, map_arrays(lambda blank: junk(99, blank.dtype), blanks)):
        assert_refused(record, record.example_args(**bad.changes), outs, bad.error, *bad.fragments)


def overlapping(source, blank, arrangement):
    """A copy of `source` and an array like `blank` in one buffer, even if their shapes and dtypes differ."""
    buffer = np.zeros(source.nbytes + 2 * blank.nbytes + 64, np.uint8)
    start = blank.nbytes // 8 * 8 + 16
    last = start + max(source.nbytes - blank.itemsize, 0) // blank.itemsize * blank.itemsize
    offsets = {"ahead": start + blank.itemsize, "behind": start - blank.itemsize, "last_element": last}
    order = "F" if arrangement == "transposed" else "C"
    out = np.ndarray(blank.shape, blank.dtype, buffer, offsets.get(arrangement, start), order=order)
    if arrangement == "reversed" and out.ndim:
        out = np.flip(out)
    return place(source, buffer, start), out


@pytest.mark.level1
@pytest.mark.parametrize("arrangement", ["same_start", "ahead", "behind", "last_element", "reversed", "transposed"])
@for_each(OUT_RECORDS)
def test_overlap_with_an_input(record, arrangement, rng):
    for args in record.calls(rng, [(37,), (6, 6), (3, 4, 5), (401, 401)]):
        expected = as_tuple(record.numpy_reference(*args))
        for position, which in itertools.product(array_positions(args), range(len(expected))):
            blanks = map_arrays(lambda result: junk(result.shape, result.dtype), expected)
            source, out = overlapping(args[position], blanks[which], arrangement)
            outs = replaced(blanks, which, out)
            call_with_out(record, replaced(args, position, source), tensors(outs))
            assert_same(outs, expected, record.max_ulp, f"result {which} over input {position} of {describe(args)}")


@pytest.mark.level0
@for_each(OUT_RECORDS)
def test_out_is_an_input(record, rng):
    for args in record.calls(rng, [(37,), (6, 6), (3, 4, 5)]):
        expected = as_tuple(record.numpy_reference(*args))
        for position, which in itertools.product(array_positions(args), range(len(expected))):
            if args[position].dtype == expected[which].dtype:
                shared = Tensor(args[position])
                outs = replaced(tensors(blank_outs(record, args)), which, shared)
                results = call_with_out(record, replaced(args, position, shared), outs)
                assert_same(results, expected, record.max_ulp, describe(args))
