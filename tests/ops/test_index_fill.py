"""IndexFill: forms of the index, conversion of the value, the in-place method and large inputs."""

import numpy as np
import pytest

from msops import Tensor, ops

from .arrays import ALL_DTYPES, ONE_PER_WIDTH, WRITABLE_LAYOUTS, junk, owner, random_array, read_only
from .checks import Net, assert_same, check, raises, run, tensors
from .records import for_each_pair
from .records.base import BAD_INDEX, method
from .records.indexing import INDEX_FILL

fill_in_place = method("index_fill_")


def forms_of(value):
    """`value` as a Python scalar, and where NumPy has a dtype for it, as a NumPy scalar and a 0-d tensor."""
    array = np.array(value)
    return [value] if array.dtype == object else [value, array[()], array]


@pytest.mark.level0
@pytest.mark.parametrize(
    ("index", "expected"),
    [
        pytest.param([0, 2], [9, 1, 9, 3], id="list"),
        pytest.param([-1, -4], [9, 1, 2, 9], id="negative"),
        pytest.param([1, 1, -3, 1, 1, 1], [0, 9, 2, 3], id="duplicates"),
        pytest.param([], [0, 1, 2, 3], id="empty_list"),
        pytest.param(np.array([], np.int32), [0, 1, 2, 3], id="empty_tensor"),
        pytest.param(np.array(-2, np.int32), [0, 1, 9, 3], id="0d"),
    ],
)
def test_forms_of_index(index, expected, mode):
    x = np.arange(4, dtype=np.float32)
    (result,) = run(Net(ops.index_fill), x, 0, index, 9)
    assert_same(result, np.array(expected, np.float32))
    assert not np.shares_memory(result, x)


@pytest.mark.level1
@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("int32", 2.9, 2),
        ("int32", -2.9, -2),
        ("int32", True, 1),
        ("int8", 127.9, 127),
        ("int8", -128.9, -128),
        ("uint8", -0.9, 0),
        ("uint8", 255.9, 255),
        ("int64", 2**53 + 1, 2**53 + 1),
        ("int64", 2**63 - 1, 2**63 - 1),
        ("int64", -(2.0**63), -(2**63)),
        ("uint64", 2**64 - 1, 2**64 - 1),
        ("uint64", 2.0**63, 2**63),
        ("bool", 0, False),
        ("bool", -0.0, False),
        ("bool", 256, True),
        ("bool", 1e-300, True),
        ("bool", np.nan, True),
        ("float16", 1 + 2**-11 + 2**-30, 1.0),  # float32 makes this a tie; rounding once would go up
        ("float16", 65519.0, 65504.0),
        ("float16", 1e-10, 0.0),
        ("float16", -np.inf, -np.inf),
        ("float16", np.nan, np.nan),
        ("float32", -0.0, -0.0),
        ("float32", 1e-45, 2.0**-149),
        ("float32", 3.4028235e38, np.finfo(np.float32).max),  # above the largest float32, but rounds to it
        ("float32", 2**24 + 1, 2.0**24),
        ("float32", np.inf, np.inf),
        ("float64", 0.1, 0.1),
        ("float64", 1e300, 1e300),
        ("float64", 2**40 + 1, 2.0**40 + 1),
        ("float64", 2**70, 2.0**70),
    ],
)
def test_value_conversion(dtype, value, expected, mode):
    x = np.ones(3, dtype)
    for form in forms_of(value):
        result = run(Net(ops.index_fill), x, 0, [1], form)
        assert_same(result, np.array([1, expected, 1], dtype), max_ulp=0, note=repr(form))


@pytest.mark.level1
@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int8", 300),
        ("int8", -129),
        ("int8", -129.0),
        ("uint8", 256),
        ("uint8", 256.0),
        ("int32", 2**32),
        ("int32", np.nan),
        ("int32", np.inf),
        ("int64", -np.inf),
        ("int64", 1e20),
        ("int64", -(2**63) - 1),
        ("uint64", 2**64),
        ("uint64", 2.0**64),
        ("float16", 65520.0),
        ("float16", 65519.999999),  # float32 rounds it to 65520
        ("float16", -70_000),
        ("float16", 1e300),
        ("float32", -1e39),
        pytest.param("float64", 10**400, id="float64-1e400"),
    ],
)
def test_value_that_does_not_fit(dtype, value, mode):
    for form in forms_of(value):
        with raises(INDEX_FILL, ValueError):
            run(Net(ops.index_fill), np.ones(3, dtype), 0, [1], form)


@pytest.mark.level1
@pytest.mark.parametrize("value_dtype", ALL_DTYPES)
def test_value_of_any_dtype(value_dtype, mode, rng):
    value = np.array(100.75).astype(value_dtype)
    for dtype in ("float32", "int32"):
        for form in (value, value[()]):
            check(INDEX_FILL, random_array(rng, (3, 4), dtype), 1, [2], form, function=Net(ops.index_fill))


@pytest.mark.level0
def test_one_cell_sees_each_new_value_and_list_element(mode):
    net, x, index = Net(ops.index_fill), np.ones(4, np.float32), [0]
    for position, value in [(0, 0.0), (0, -0.0), (1, -0.0), (1, 2), (3, 2.5)]:
        index[0] = position
        check(INDEX_FILL, x, 0, index, value, function=net)


@pytest.mark.level0
@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_in_place_writes_through_strides_and_returns_x(layout, mode, rng):
    for x, *rest in INDEX_FILL.calls(rng, [(), (37,), (3, 4, 5), (0, 3)]):
        expected = INDEX_FILL.loop_reference(x, *rest)
        for function in (fill_in_place, Net(fill_in_place)):
            view = WRITABLE_LAYOUTS[layout](x)
            before = owner(view).copy()
            tensor = Tensor.from_numpy(view)
            assert function(tensor, *tensors(rest)) is tensor
            assert_same(view, expected)
            view[...] = x
            assert_same(owner(view), before)


@pytest.mark.level0
def test_in_place_writes_take_effect_in_program_order(mode):
    def construct(x):
        before = x.index_fill(0, [0], 5)
        x.index_fill_(0, [1], 6)
        after = x.index_fill(0, [2], 7)
        x.index_fill_(0, [1], 8)
        return before, after, x

    expected = np.array([[5, 0, 0], [0, 6, 7], [0, 8, 0]], np.float32)
    assert_same(run(Net(construct), np.zeros(3, np.float32)), list(expected))


@pytest.mark.level1
def test_in_place_with_index_and_value_inside_x():
    x = np.array([1, 2, 3, 0, 4, 5], np.int64)
    run(fill_in_place, x, 0, x[:3], x[5, ...])
    assert x.tolist() == [1, 5, 5, 5, 4, 5]


@pytest.mark.level0
def test_in_place_refuses_read_only_memory():
    x = read_only(np.zeros(3, np.float32))
    with raises(INDEX_FILL, ValueError):
        run(fill_in_place, x, 0, [1], 9)
    assert not x.any()


@pytest.mark.level0
@for_each_pair([INDEX_FILL], "bad", lambda record: [bad for bad in record.bad_inputs if bad.name != "x_none"])
def test_in_place_changes_nothing_when_it_fails(record, bad, mode):
    original, *rest = record.example_args(**bad.changes)
    x = original.copy()
    with raises(record, bad.error, *bad.fragments):
        run(Net(fill_in_place), x, *rest)
    assert_same(x, original)


@pytest.mark.level1
@pytest.mark.parametrize("dtype", ONE_PER_WIDTH)
@pytest.mark.parametrize("shape", [(300_007,), (509, 1031), (50_021, 3), (3, 50_021), (37, 131, 67)], ids=str)
def test_none_few_most_and_all_indices(shape, dtype, rng):
    x = random_array(rng, shape, dtype)
    for dim, length in enumerate(shape):
        shuffled = rng.permutation(length)
        run_of_neighbours = np.arange(length // 4, length // 2)
        twice = np.concatenate([shuffled, shuffled - length])
        for index in (shuffled[:0], shuffled[:2], run_of_neighbours, shuffled[1:], np.arange(length), twice):
            expected, target = INDEX_FILL.numpy_reference(x, dim, index, -3), x.copy()
            assert_same(run(ops.index_fill, x, dim, index, -3), expected, note=f"{index.size} along {dim}")
            run(fill_in_place, target, dim, index, -3)
            assert_same(target, expected, note=f"{index.size} along {dim}, in place")


@pytest.mark.level1
@pytest.mark.parametrize("function", [ops.index_fill, fill_in_place], ids=["copy", "in_place"])
@pytest.mark.parametrize(("shape", "dim"), [((500_009,), 0), ((200_003, 3), 0), ((3, 200_003), 1)], ids=str)
def test_one_bad_index_in_a_large_input(shape, dim, function, rng):
    x, length = junk(shape, np.float32), shape[dim]
    good = rng.permutation(length)
    for position in (0, length // 2, length - 1):
        for value in (length, -length - 1):
            index = good.copy()
            index[position] = value
            with raises(INDEX_FILL, BAD_INDEX, value):
                run(function, x, dim, index, 1.0)
    assert_same(x, junk(shape, np.float32))
