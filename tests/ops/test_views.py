"""Views, basic indexing and joining, against NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from msops import Tensor, ops

from .arrays import ONE_PER_WIDTH, SHARED_LAYOUTS, WRITABLE_LAYOUTS, owner, random_array
from .checks import Net, assert_same, run
from .records.base import BAD_INDEX

pytestmark = pytest.mark.level1

# Each is msops's spelling, and NumPy's if that differs.
VIEWS = {
    "reshape": (lambda x: x.reshape(6, 4),),
    "reshape_split": (lambda x: x.reshape(2, 3, 2, 2),),
    "reshape_last": (lambda x: x.reshape([2, -1]),),
    "view": (lambda x: x.view(-1, 4), lambda x: x.reshape(-1, 4)),
    "flatten_method": (lambda x: x.flatten(), lambda x: x.reshape(-1)),
    "flatten_function": (ops.flatten, lambda x: x.reshape(2, -1)),
    "flatten_range": (lambda x: ops.flatten(x, start_dim=0, end_dim=2), lambda x: x.reshape(6, 4)),
    "T": (lambda x: x.T,),
    "transpose_nothing": (lambda x: x.transpose(),),
    "transpose": (lambda x: x.transpose(3, 0, -2, 1),),
    "permute": (lambda x: x.permute(3, 0, 2, 1), lambda x: x.transpose(3, 0, 2, 1)),
    "swapaxes": (lambda x: x.swapaxes(0, -1),),
    "squeeze": (lambda x: x.squeeze(),),
    "squeeze_a_longer_axis": (lambda x: ops.squeeze(x, 0), lambda x: x),
    "unsqueeze": (lambda x: x.unsqueeze(-2), lambda x: np.expand_dims(x, -2)),
    "broadcast_to": (lambda x: x.broadcast_to((2, -1, 5, 3, -1)), lambda x: np.broadcast_to(x, (2, 2, 5, 3, 4))),
    "slice": (lambda x: ops.slice(x, (1, 0, 1, 0), (1, 1, -1, 3)), lambda x: x[1:, :, 1:, :3]),
    "chain": (lambda x: x[::-1].T[1:, None].reshape(3, 3, 2)[..., 1],),
}


@pytest.mark.parametrize("name", VIEWS)
def test_shares_memory_when_numpy_does(name, mode, rng):
    ours, theirs = VIEWS[name][0], VIEWS[name][-1]
    for layout, lay_out in SHARED_LAYOUTS.items():
        x = lay_out(random_array(rng, (2, 1, 3, 4), "float32"))
        (result,), expected = run(Net(ours), x), theirs(x)
        assert_same(result, expected, note=layout)
        assert np.shares_memory(result, x) == np.shares_memory(expected, x), layout
        assert result.flags.writeable == expected.flags.writeable, layout


@pytest.mark.parametrize("name", VIEWS)
def test_between_other_operators(name, rng):
    ours, theirs = VIEWS[name][0], VIEWS[name][-1]
    x, y = (rng.integers(0, 99, shape) for shape in [(2, 1, 3, 4), (3, 1)])
    assert_same(run(Net(lambda x, y: ours(x + y) * 2), x, y), theirs(x + y) * 2)
    assert_same(run(Net(lambda x, y: ours(x + y).sum(-1)), x, y), np.asarray(theirs(x + y).sum(-1)))


@st.composite
def indexed(draw):
    """An array in some layout, and a basic index into it."""
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5))
    lay_out = WRITABLE_LAYOUTS[draw(st.sampled_from(list(WRITABLE_LAYOUTS)))]
    return lay_out(np.arange(np.prod(shape, dtype=int)).reshape(shape)), draw(
        hnp.basic_indices(shape, allow_newaxis=True)
    )


@settings(max_examples=150)
@given(indexed(), st.booleans())
def test_basic_indices_read_and_write_as_numpys(case, in_cell):
    def construct(x):
        part = x[key]
        before = (x + 1)[key]
        x[key] = -before
        return before, part

    x, key = case
    expected = x.copy()
    expected[key] = -(x[key] + 1)
    assert_same(
        run(Net(construct) if in_cell else construct, x), (np.asarray(-expected[key]), np.asarray(expected[key]))
    )
    assert_same(x, expected)


def test_slice_bounds_are_clipped():
    x, bounds = np.arange(5), [None, 0, 2, 5, 6, -1, -5, -6, 2**70, -(2**70)]
    for key in itertools.starmap(slice, itertools.product(bounds, bounds, [None, 2, -1, -3, 2**62, -(2**62)])):
        assert Tensor(x)[key].tolist() == x.tolist()[key], key


@pytest.mark.level0
def test_numpy_integers_and_tensors_as_bounds(mode):
    net = Net(lambda x, n: x[np.int8(-1), n : n + 2])
    assert net(Tensor([[0, 0, 0], [1, 2, 3]]), Tensor(1)).tolist() == [2, 3]


@pytest.mark.parametrize(
    ("key", "error"),
    [(3, BAD_INDEX), (-4, BAD_INDEX), ((0, 4), BAD_INDEX), (2**64, BAD_INDEX), ((0, 0, 0), IndexError),
     ((..., ...), IndexError), (np.s_[::0], ValueError), (np.s_[0.5:], TypeError), (1.0, (TypeError, IndexError)),
     ("a", (TypeError, IndexError))],
    ids=repr,
)  # fmt: skip
def test_bad_keys(key, error, mode):
    x, read, write = Tensor(np.ones((3, 4))), Net(lambda x, key: x[key]), Net(lambda x, key: x.__setitem__(key, 1))
    for net in (read, write):
        for good in (0, (0, 0), np.s_[::1]):  # a warm plan must still check
            net(x, good)
        with pytest.raises(error) as caught:
            net(x, key)
        assert error is not BAD_INDEX or all(isinstance(caught.value, kind) for kind in BAD_INDEX)


@pytest.mark.level0
def test_iteration(mode):
    x = Tensor([[1, 2], [3, 4], [5, 6]])
    rows = Net(list)(x)
    rows[1][0] = 0
    assert [row.tolist() for row in rows] == x.tolist() == [[1, 2], [0, 4], [5, 6]]
    assert list(x[:0]) == []
    with pytest.raises(TypeError):
        list(Tensor(1))


@pytest.mark.parametrize(
    "value",
    [7, True, 2.5, np.int8(7), [1, 2, 3], np.arange(2.0).reshape(2, 1), np.arange(3).reshape(1, 1, 3)],
    ids=repr,
)
@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_written_values_broadcast_and_take_the_targets_dtype(value, dtype, mode):
    x = WRITABLE_LAYOUTS["sliced"](np.zeros((4, 3), dtype))
    memory, expected = owner(x), owner(x).copy()
    expected[1:5:2, 1:4] = value
    Net(lambda x: x.__setitem__(np.s_[::2], value))(Tensor.from_numpy(x))
    assert_same(memory, expected)


@pytest.mark.parametrize("size", [9, 700])
@pytest.mark.parametrize(
    ("target", "source"),
    [(np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:]), (np.s_[:, 1:], np.s_[:, :-1]), (np.s_[:], np.s_[::-1]),
     (np.s_[:], np.s_[:, 2]), (np.s_[:], np.s_[:])],
)  # fmt: skip
def test_an_overlapping_write_reads_the_old_values(target, source, size, mode):
    x = np.arange(size * size).reshape(size, size)
    for compute in (lambda y: y, lambda y: y + 1):
        expected = x.copy()
        expected[target] = compute(x[source]).copy()
        Net(lambda x, y, f: x.__setitem__(target, f(y[source])))(Tensor.from_numpy(x), Tensor.from_numpy(x), compute)
        assert_same(x, expected)


def test_a_refused_write_changes_nothing(mode):
    x, write = Tensor([[1, 2, 3]], np.int8), Net(lambda x, value: x.__setitem__(0, value))
    for value, error in [(Tensor([1, 2]), ValueError), (300, (OverflowError, ValueError)), (None, TypeError)]:
        with pytest.raises(error):
            write(x, value)
    for target in (x.broadcast_to((2, 3)), Tensor.from_numpy(np.broadcast_to(x.asnumpy(), (1, 3)))):
        with pytest.raises(ValueError, match="read-only"):
            write(target, 0)
    with pytest.raises(ValueError, match="read-only"):
        Net(lambda x: write((x + 1).broadcast_to((2, 3))[::-1], 0))(x)
    assert x.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("dtype", ONE_PER_WIDTH)
@pytest.mark.parametrize("count", [1, 3, 100])
def test_joining_many_parts(count, dtype, mode, rng):
    layouts = itertools.cycle(SHARED_LAYOUTS.values())
    parts = [next(layouts)(random_array(rng, (3, 5), dtype)) for _ in range(count)]
    for ours, theirs, axes in [(ops.concat, np.concatenate, (0, -1)), (ops.stack, np.stack, (0, 1, 2, -1, -3))]:
        for axis in axes:
            assert_same(Net(ours)([*map(Tensor.from_numpy, parts)], axis).asnumpy(), theirs(parts, axis))


def test_joining_results_that_are_also_returned():
    def construct(x):
        y = x + 1
        return y, ops.concat([y, x[:, :0], y.T, x * 2], 1), ops.stack([x.sum(), x.max()])

    x = np.arange(9).reshape(3, 3)
    y, joined, stacked = run(Net(construct), x)
    assert_same((y, joined, stacked), (x + 1, np.hstack([x + 1, x.T + 1, x * 2]), np.array([36, 8])))
    assert not np.shares_memory(y, joined)


@pytest.mark.parametrize("join", [ops.concat, ops.stack])
def test_parts_that_cannot_be_joined(join):
    for parts in ([], [Tensor([[1, 2]]), Tensor([[1, 2, 3]])]):
        with pytest.raises(ValueError, match="For '"):
            join(parts)
    with pytest.raises(np.exceptions.AxisError):
        join([Tensor([1])], 2)
