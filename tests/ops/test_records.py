"""What every operator must do on small inputs, driven by its record."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import msops as ms
from msops.ops import functions, primitives

from .arrays import ALL_DTYPES, LAYOUTS, MAX_RANK, array_positions, map_arrays, owner, random_array, replaced
from .checks import Net, as_tuple, assert_same, check, describe, raises, run, tensors
from .records import ALL_RECORDS, RECORDS, for_each, for_each_pair
from .records.base import Scaled

SHAPES = [(), (1,), (7,), (37,), (3, 5), (4, 1, 3), (2, 3, 4, 5), (0,), (0, 3), (2, 0, 3)]


def _at_most(max_ulp, ulps):
    return max_ulp if isinstance(max_ulp, Scaled) else max_ulp and ulps


@pytest.mark.level0
def test_every_primitive_has_one_record():
    recorded = [inspect.unwrap(record.primitive) for record in ALL_RECORDS if not record.name.islower()]
    bases = {base for primitive in recorded for base in primitive.__mro__[1:]}
    exported = {getattr(primitives, name) for name in primitives.__all__}
    assert exported - (bases - set(recorded)) == set(recorded)
    assert len(set(recorded)) == len(recorded)


@pytest.mark.level0
def test_every_function_is_in_a_record():
    covered = {inspect.unwrap(record.primitive) for record in ALL_RECORDS}
    for record in ALL_RECORDS:
        covered |= {getattr(functions, key[4:]) if key[:4] == "ops." else f for key, f in record.spellings.items()}
    assert [name for name in functions.__all__ if getattr(functions, name) not in covered] == []


@pytest.mark.level1
@for_each_pair([r for r in RECORDS if r.loop_reference is not r.numpy_reference], "dtype", lambda r: r.dtypes)
def test_the_two_references_agree(record, dtype, rng):
    max_ulp = _at_most(record.max_ulp, 1)
    for args in record.calls(rng, SHAPES, dtype):
        assert_same(record.numpy_reference(*args), record.loop_reference(*args), max_ulp, describe(args))


@pytest.mark.level0
@pytest.mark.parametrize("in_cell", [False, True], ids=["direct", "cell"])
@for_each_pair(ALL_RECORDS, "spelling", lambda record: ["primitive", *record.spellings])
def test_spelling(record, spelling, in_cell, mode, rng):
    function = record.spellings.get(spelling) or record.primitive()
    function = Net(function) if in_cell else function
    for args in [record.example_args(), *record.calls(rng, [(), (6,), (3, 4, 5), (0, 3)])]:
        check(record, *args, function=function, reference=record.loop_reference)


@pytest.mark.level1
@for_each_pair(RECORDS, "dtype", lambda record: record.dtypes)
def test_dtype_gives_the_same_bits_in_a_cell(record, dtype, mode, rng):
    net = Net(record.primitive())
    for args in record.calls(rng, SHAPES, dtype):
        expected = as_tuple(record.loop_reference(*args))
        direct = run(record.primitive(), *args)
        assert_same(direct, expected, record.max_ulp, describe(args))
        results = as_tuple(net(*tensors(args)))
        assert [np.dtype(ms.dtype_to_nptype(result.dtype)) for result in results] == [e.dtype for e in expected]
        assert [result.shape for result in results] == [e.shape for e in expected]
        # Arithmetic may change a NaN's payload, so inexact operators get 0 ulp rather than equal bits.
        assert_same([result.asnumpy() for result in results], direct, _at_most(record.max_ulp, 0), describe(args))


@pytest.mark.level1
@for_each([record for record in ALL_RECORDS if not record.thorough])
def test_every_dtype_and_odd_layouts(record, rng):
    for dtype in record.dtypes:
        for args in record.calls(rng, [(37,), (3, 4, 5), (2, 0, 3)], dtype):
            check(record, *args)
    for layout in ("mixed", "rotated", "stride0_last"):
        for args in record.calls(rng, [(3, 5), (2, 3, 4, 5)]):
            check(record, *map_arrays(LAYOUTS[layout], args), function=Net(record.primitive()))


@pytest.mark.level0
@for_each_pair(ALL_RECORDS, "dtype", lambda record: [dtype for dtype in ALL_DTYPES if dtype not in record.dtypes])
def test_unsupported_dtype(record, dtype):
    x, *rest = record.example_args()
    with raises(record, TypeError, dtype):
        run(record.primitive(), x.astype(dtype), *rest)


@pytest.mark.level1
@pytest.mark.parametrize("layout", LAYOUTS)
@for_each(RECORDS)
def test_layout(record, layout, mode, rng):
    net = Net(record.primitive())
    for args in record.calls(rng, [*SHAPES, (19, 35)]):
        check(record, *map_arrays(LAYOUTS[layout], args), function=net)
        for position in array_positions(args):
            check(record, *replaced(args, position, LAYOUTS[layout](args[position])), function=net)


@pytest.mark.level1
@pytest.mark.parametrize("rank", sorted({30, 32, min(33, MAX_RANK), MAX_RANK}))
@for_each(RECORDS)
def test_high_rank(record, rank, mode, rng):
    shape = (2, *[1] * (rank - 7), 3, 1, 2, 2, 1, 3)
    for args in record.calls(rng, [shape]):
        for layout in ("contiguous", "mixed"):
            laid_out = map_arrays(LAYOUTS[layout], args)
            check(record, *laid_out, function=Net(record.primitive()), reference=record.loop_reference)


@pytest.mark.level1
@for_each(RECORDS)
def test_many_axes_that_cannot_be_merged(record, rng):
    for x, *rest in record.calls(rng, [(2,) * 12]):
        check(record, LAYOUTS["transposed"](x), *rest)


@pytest.mark.level0
@for_each([record for record in RECORDS if not record.view])
def test_inputs_stay_untouched_and_results_own_their_memory(record, mode, rng):
    net = Net(record.primitive())
    for args in record.calls(rng, [(), (1,), (1, 1), (9,), (4, 5)]):
        args = map_arrays(LAYOUTS["sliced"], args)
        memory = [owner(args[position]) for position in array_positions(args)]
        before = [array.copy() for array in memory]
        results = run(net, *args) + run(net, *args)
        assert_same(memory, before)
        for count, result in enumerate(results):
            assert result.flags.writeable
            assert not any(np.shares_memory(result, other) for other in (*memory, *results[:count]))


@pytest.mark.level1
@pytest.mark.parametrize("shape", [(4, 5), (600, 500)], ids=str)
@for_each(RECORDS)
def test_later_calls_leave_a_result_alone(record, shape, mode, rng):
    net = Net(record.primitive())
    calls = [next(record.calls(rng, [shape])) for _ in range(3)]
    results = [run(net, *args) for args in calls]  # only the arrays stay alive, not their Tensors
    for args, result in zip(calls, results, strict=True):
        assert_same(result, record.numpy_reference(*args), record.max_ulp)


@pytest.mark.level0
@for_each_pair(ALL_RECORDS, "bad", lambda record: record.bad_inputs)
def test_bad_input(record, bad, mode):
    args = map_arrays(np.copy, record.example_args(**bad.changes))
    net = Net(record.primitive())
    for function in (record.primitive(), net):
        with raises(record, bad.error, *bad.fragments):
            run(function, *args)
    if isinstance(args[0], np.ndarray):
        for function in record.spellings.values():
            with pytest.raises(bad.error):
                run(function, *args)
    for position in array_positions(args):
        assert_same(args[position], record.example_args(**bad.changes)[position])
    check(record, *record.example_args(), function=net)


@pytest.mark.level1
@for_each(RECORDS)
@settings(max_examples=100)
@given(data=st.data())
def test_property_against_plain_loops(record, data):
    dtype = np.dtype(data.draw(st.sampled_from(record.dtypes)))
    shape = data.draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5))
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    x = data.draw(hnp.arrays(dtype, shape)) if data.draw(st.booleans()) else random_array(rng, shape, dtype)
    layouts = st.sampled_from(list(LAYOUTS))
    for args in record.samples(rng, x):
        laid_out = map_arrays(lambda array: LAYOUTS[data.draw(layouts)](array), args)
        with np.errstate(invalid="ignore"):  # hypothesis draws signalling NaNs
            expected = record.loop_reference(*laid_out)
        assert_same(run(record.primitive(), *laid_out), expected, record.max_ulp, describe(laid_out))
