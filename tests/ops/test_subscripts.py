"""`x[index]` and `x[index] = value` with arrays in the index, against NumPy."""

import tracemalloc

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.ops.steps import trie

from .arrays import LAYOUTS, owner
from .checks import Net, assert_same
from .records.base import BAD_INDEX
from .records.scatters import numbered, scattered

pytestmark = pytest.mark.level1


def _random_key(rng, shape):
    """A valid index, except that its arrays may not broadcast."""
    items, axis, common = [], 0, [(), (2,), (3, 2), (0,)][rng.choice(4, p=[0.1, 0.5, 0.35, 0.05])]
    while axis < len(shape) and rng.random() < 0.9:
        size, kind = shape[axis], rng.choice(["int", "slice", "array", "array", "mask", "new", "dots", "bool"])
        if kind in ("int", "array") and size:
            own = [n if rng.integers(3) else 1 for n in common[rng.integers(2) :]]
            items.append(int(rng.integers(-size, size)) if kind == "int" else rng.integers(-size, size, own))
        elif kind == "mask":
            items.append(rng.random(shape[axis : axis + rng.integers(1, 3)]) < 0.6)
            axis += items[-1].ndim - 1
        elif kind in ("new", "bool"):
            items.append(None if kind == "new" else [True, np.array(True), False][rng.choice(3, p=[0.6, 0.3, 0.1])])
            continue
        elif kind == "dots" and all(item is not ... for item in items):
            items.append(...)
            axis += rng.integers(len(shape) - axis + 1)
            continue
        else:
            items.append(slice(*[rng.choice([None, None, 0, 1, -1, 9]) for _ in "ab"], rng.choice([None, 2, -1])))
        axis += 1
    return (*items, *[slice(None)] * (len(shape) - axis) * any(item is ... for item in items))


def _in_our_form(rng, key):
    def form(item):
        if not isinstance(item, np.ndarray):
            return item
        forms = [Tensor(item), Tensor(item), item]
        forms += [item.tolist()] * (item.size > 0) + [Tensor(item, np.int32)] * (item.dtype != bool)
        return forms[rng.integers(len(forms))]

    return form(key[0]) if len(key) == 1 else tuple(map(form, key))


def _cases(rng, count):
    """Yields an array in some layout, a key for NumPy, the same for us, and the numbers of the elements it picks."""
    for _ in range(count):
        shape = rng.choice([0, 1, 2, 3, 4, 9], rng.integers(5), p=[0.02, 0.13, 0.25, 0.25, 0.25, 0.1]).tolist()
        layout = LAYOUTS[rng.choice(["contiguous", "transposed", "mixed", "sliced"])]
        x, key = layout(rng.standard_normal(shape)), _random_key(rng, shape)
        try:
            places = np.asarray(numbered(x)[key])
        except IndexError:
            with pytest.raises(IndexError):
                Tensor(x)[_in_our_form(rng, key)]
        else:
            yield x, key, _in_our_form(rng, key), places


def _value_for(rng, shape):
    own = [n if rng.integers(4) else 1 for n in shape[rng.integers(len(shape) + 1) * rng.integers(2) :]]
    return np.asarray(rng.integers(-99, 99, own), np.float64)


def test_reading(mode, rng):
    for x, key, ours, _ in _cases(rng, 600):
        read = Net(lambda x, ours=ours: (x[ours], (x * 2)[ours] + 1))
        results = [result.asnumpy() for result in read(Tensor.from_numpy(x))]
        assert_same(results, [np.asarray(x[key]), np.asarray(x[key] * 2 + 1)], note=str((x.shape, key)))


def test_writing(mode, rng):
    for x, key, ours, places in _cases(rng, 600):
        value, memory = _value_for(rng, places.shape), owner(x)
        forms = [Tensor(value), Tensor(value, np.int32), value, *[value.tolist()] * (value.size > 0)]
        before, expected = x.copy(), scattered(x, places, value, "Update")
        untouched = memory.copy()
        Net(lambda x, value, ours=ours: x.__setitem__(ours, value))(
            Tensor.from_numpy(x), forms[rng.integers(len(forms))]
        )
        assert_same(x, expected, note=str((x.shape, key, value.shape)))
        x[...] = before
        assert_same(memory, untouched)


def test_gradients(mode, rng):
    def written(x, value, key):
        y = x * 2
        y[key] = value
        return y

    for x, key, ours, places in _cases(rng, 200):
        of_part, of_whole, value = (rng.integers(1, 9, s).astype(float) for s in (places.shape, x.shape, places.shape))
        gradient = ms.grad(lambda x, ours=ours: x[ours], sens_param=True)(Tensor.from_numpy(x), Tensor(of_part))
        assert_same(gradient.asnumpy(), scattered(np.zeros(x.shape), places, of_part, "Add"), note=str((x.shape, key)))
        of_value = np.asarray(of_whole[key])
        if rng.integers(2):
            value, of_value = np.array(1.0), np.asarray(of_value.sum())
        both = ms.grad(lambda x, value, ours=ours: written(x, value, ours), (0, 1), sens_param=True)
        gradients = [gradient.asnumpy() for gradient in both(Tensor(x), Tensor(value), Tensor(of_whole))]
        assert_same(gradients, [scattered(of_whole * 2, places, 0, "Update"), of_value], note=str((x.shape, key)))


def test_second_order_through_slices_and_writes(mode):
    def function(x):
        y = x * x
        y[1:] = y[:-1] * x[1:]
        y[Tensor([0])] += x[2]
        return (y[::2] * y[::2]).sum()  # (a^2 + c)^2 + (b^2 c)^2

    second = ms.grad(lambda x: ms.grad(function)(x)[2])(Tensor([1.0, 2.0, 3.0]))
    assert second.tolist() == [4.0, 8 * 2**3 * 3, 2 + 2 * 2**4]


def test_gradient_of_a_loop_that_fills_rows(mode):
    def function(x):
        y = Tensor(np.zeros(x.shape, np.float32))
        for i in range(len(x)):
            y[i] = x[i] * (y[i - 1] + 1)
        return y[-1]

    assert ms.grad(function)(Tensor([[2.0], [3.0], [4.0]])).tolist() == [[12.0], [12.0], [10.0]]


def test_tensors_in_a_list_keep_their_gradients(mode):
    def function(a):
        y = Tensor([[1.0, 2.0], [3.0, 4.0]])
        y[1] = (5, a * a)
        return y

    assert ms.grad(function)(Tensor(3.0)).tolist() == 6.0


@pytest.mark.level0
def test_augmented_assignment_applies_once_to_a_repeated_index(mode):
    def function(x):
        x[[0, 0, 2]] += 10
        x[x > 12] *= 2
        x[1] -= 1
        return x

    assert Net(function)(Tensor([1, 2, 3])).tolist() == [11, 1, 26]


def test_a_list_of_tensors_or_slices_is_a_tuple():
    x = Tensor(np.arange(6).reshape(2, 3))
    assert x[[Tensor([1, 0]), Tensor([2, 1])]].tolist() == [5, 1]
    assert x[[slice(None), 1]].tolist() == [1, 4]
    assert x[[]].shape == (0, 3)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "uint64"])
def test_any_integer_dtype_is_an_index(dtype):
    x, index = Tensor(np.arange(200.0)), np.arange(100, 120).astype(dtype)
    x[Tensor(index[:2])] = -1
    assert x[Tensor(index)].tolist() == [-1, -1, *range(102, 120)]


def test_a_value_that_overlaps_is_read_first(mode):
    x = Tensor(np.arange(6))
    Net(lambda x: x.__setitem__([1, 2, 3], x[:3]))(x)
    assert x.tolist() == [0, 0, 1, 2, 4, 5]
    order = Tensor([1, 2, 0])
    order[order] = Tensor([0, 1, 2])
    assert order.tolist() == [2, 0, 1]


def test_a_computed_index_does_not_split_a_graph():
    net, x = Net(lambda x, i: x[i + 1] * x[:, i].sum()), Tensor(np.arange(9.0).reshape(3, 3))
    assert net(x, Tensor(0)).tolist() == [27, 36, 45]
    assert net(x, Tensor(1)).tolist() == [72, 84, 96]
    assert "Python needed a value" not in str(ms.explain(net, x, Tensor(1)))


def test_loops_and_changing_masks_need_few_plans(mode):
    def copy_rows(x, y):
        for i in range(len(x)):
            y[i] = x[i] * 2
        return y

    x, before = Tensor(np.arange(5000.0).reshape(100, 50)), trie._plans
    assert_same(Net(copy_rows)(x, x.copy()).asnumpy(), x.asnumpy() * 2)
    assert [len(ops.masked_select(x, x < n)) for n in range(600, 1000)] == [*range(600, 1000)]
    assert trie._plans - before < 12


@pytest.mark.level0
@pytest.mark.parametrize(
    ("key", "error"),
    [([0, 3], BAD_INDEX), (([0] * 8, [0, -5] * 4), BAD_INDEX), (Tensor(3), BAD_INDEX), ((..., Tensor([4])), BAD_INDEX),
     (([0], [0], [0]), IndexError), (([0, 1], [0, 1, 2]), IndexError), ([True, False], IndexError),
     (Tensor(np.ones((3, 3), bool)), IndexError), ([0.5], IndexError), (Tensor(1.0), IndexError),
     ([[0], [0, 1]], IndexError), (["a"], IndexError), ((..., [0], ...), IndexError), ([2**70], IndexError)],
    ids=lambda value: "",
)  # fmt: skip
def test_a_bad_index_changes_nothing(key, error, mode):
    x = Tensor(np.ones((3, 4)))
    for function in (lambda x: x[key], lambda x: x.__setitem__(key, 7)):
        with pytest.raises(error, match="For 'Subscript'"):
            Net(function)(x)
    assert x.tolist() == np.ones((3, 4)).tolist()


@pytest.mark.parametrize("key", [[0, 1], [True, True, False]], ids=str)
def test_a_bad_value_changes_nothing(key):
    x = Tensor([1, 2, 3], np.int8)
    for value, error in [(Tensor([1, 2, 3]), ValueError), (300, OverflowError), (None, TypeError)]:
        with pytest.raises(error):
            x[key] = value
    assert x.tolist() == [1, 2, 3]


def test_gradient_of_a_loop_whose_counter_is_a_tensor(mode):
    def function(x, i, end):
        x = x * 1
        while i < end:
            x[i, :, 0:1] = x[i, :, :].max() * 2
            i = i + 1
        return sum(row * weight for weight, row in enumerate(x, 1))

    x = Tensor(np.arange(8.0).reshape(2, 2, 2))
    assert ms.grad(function)(x, Tensor(1), Tensor(2)).tolist() == [[[1, 1], [1, 1]], [[0, 2], [0, 10]]]


_PARTINGS = [
    np.s_[0, 1, 2, 3], np.s_[::2, 1::2], np.s_[::2, 2::2], np.s_[:2, 2:], np.s_[:3, 2:], np.s_[::-1, ...], np.s_[0, 0],
    np.s_[::3, 1::2, 5:], [np.s_[:, :5], np.s_[:, :4:-1], np.s_[:0]], [np.s_[..., i, None] for i in range(9)],
    [np.s_[1:, 1:], np.s_[:-1, :-1], np.s_[2, 2, ...]], [i % 4 for i in range(600)], [[1, 1], 1, np.s_[1:]],
]  # fmt: skip


@pytest.mark.parametrize("keys", _PARTINGS, ids=lambda keys: str(keys)[:30])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_gradients_of_many_parts_of_one_tensor(keys, dtype, mode, rng):
    x, expected = np.zeros((4, 9), dtype), np.zeros((4, 9), dtype)
    weights = [rng.integers(-3, 4, x[key].shape).astype(dtype) for key in keys]
    for key, weight in zip(keys, weights, strict=True):
        np.add.at(expected, key, weight)
    gradient = ms.grad(lambda x: tuple(x[key] * 2 for key in keys), sens_param=True)
    assert gradient(Tensor(x), tuple(map(Tensor, weights))).tolist() == (expected * 2).tolist()


def test_a_loop_of_writes_under_grad_keeps_no_copies(mode):
    def function(x):
        y = ops.zeros_like(x)
        for i in range(len(x)):
            y[i] = x[i] * 2
        held.append(tracemalloc.get_traced_memory()[0])
        return y

    x, held = Tensor(np.ones((100, 500), np.float32)), []
    ms.grad(function)(x)
    tracemalloc.start()
    try:
        assert ms.grad(function)(x).asnumpy().min() == 2
    finally:
        tracemalloc.stop()
    assert held[1] < 10 * x.nbytes


@pytest.mark.parametrize("size", [5, 300])
def test_indices_that_are_computed_in_the_same_loop(size, rng):
    def function(x, i, argmax):
        j, best = i - 1, argmax(x, 1, keepdims=True)
        diagonal = x[j, j]
        return (
            diagonal * x[diagonal, i] - x[i * -1, diagonal - 1],
            x[best, i],
            x[best[:, 0], i],
            x[i[:, None], best].sum(1),
        )

    x, i = rng.integers(0, size, (size, size)), rng.integers(0, size, size)
    ours = Net(lambda x, i: function(x, i, lambda x, axis, keepdims: ops.argmax(x, axis, keepdims)))
    assert_same([result.asnumpy() for result in ours(Tensor(x), Tensor(i))], function(x, i, np.argmax))
