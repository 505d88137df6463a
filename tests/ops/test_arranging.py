"""Joining, cutting, padding and creating: what their records cannot say."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.kernels import loader
from msops.ops import operations as P

from .arrays import LAYOUTS, channels_last, random_array
from .checks import Net, assert_same, run
from .records import ALL_RECORDS

_REFERENCES = {record.name: record.numpy_reference for record in ALL_RECORDS}
_pad = _REFERENCES["PadV3"]
_WIDTHS = ["int8", "float16", "float32", "int64"]


def _gradient(function, x, weights):
    return ms.grad(lambda x: (function(x) * Tensor(weights)).sum())(Tensor.from_numpy(x)).asnumpy()


@pytest.mark.level1
@pytest.mark.parametrize("dtype", _WIDTHS)
def test_random_concatenations(dtype, rng):
    """The sizes reach each way of copying: by slabs or piece by piece, in rows, spread out or transposed."""
    for _ in range(60):
        shape = [int(rng.choice([1, 2, 3, 7, 16, 33, 130])) for _ in range(rng.integers(1, 4))]
        axis, parts = int(rng.integers(len(shape))), []
        for _ in range(rng.choice([1, 2, 3, 11])):
            shape[axis] = int(rng.choice([0, 1, 1, 2, 5, 40]))
            parts.append(LAYOUTS[rng.choice(list(LAYOUTS))](random_array(rng, tuple(shape), dtype)))
        assert_same(run(lambda *xs, axis=axis: ops.concat(xs, axis), *parts), np.concatenate(parts, axis))


@pytest.mark.level1
@pytest.mark.parametrize("dtype", _WIDTHS)
def test_interleaving(dtype, rng):
    for count in (2, 3, 5, 10, 21):
        parts = [random_array(rng, (3, 211), dtype)[:, :: count % 3 + 1] for _ in range(count)]
        assert_same(run(lambda *xs: ops.stack(xs, -1), *parts), np.stack(parts, -1))


@pytest.mark.level1
@pytest.mark.parametrize("mode_name", ["constant", "reflect", "edge", "circular"])
@pytest.mark.parametrize("shape", [(1, 1, 300, 290), (3, 40, 9, 7), (2, 3, 70, 66), (1, 2, 7, 20000)], ids=str)
def test_large_borders_and_their_gradients(shape, mode_name, rng):
    for widths, layout in [((1, 1, 1, 1), np.asarray), ((5, -2, 0, 6), channels_last), ((3, 4, 5, 0), np.asarray)]:
        x = layout(rng.standard_normal(shape))
        expected = _pad(x, widths, mode_name, None)
        assert_same(run(ops.pad, x, widths, mode_name), expected)
        weights = layout(rng.integers(-9, 9, expected.shape).astype(float))
        origins = _pad(np.arange(1, x.size + 1).reshape(shape), widths, mode_name, None)
        wanted = np.bincount(origins.ravel(), weights.ravel(), x.size + 1)[1:].reshape(shape)
        np.testing.assert_array_equal(_gradient(lambda x, w=widths: ops.pad(x, w, mode_name), x, weights), wanted)


@pytest.mark.level1
def test_results_larger_than_the_cache(rng):
    x = rng.integers(0, 100, (3001, 2051), "int32")
    assert_same(run(lambda x: ops.concat([x, x[:, 1:]], 1), x), np.concatenate([x, x[:, 1:]], 1))
    assert_same(run(ops.pad, x, (3, 2000, 1, 0), "constant", 7), np.pad(x, ((1, 0), (3, 2000)), constant_values=7))


@pytest.mark.level1
@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (lambda x: ops.pad(x * 2, (1, 2, -1, 3), value=5) + 1, lambda x: _pad(x * 2, (1, 2, -1, 3), "constant", 5) + 1),
        (lambda x: ops.pad(x + 1, (-1, 0, 0, -2)) * 2, lambda x: (x + 1)[..., :-2, 1:] * 2),
        (lambda x: ops.flip(x + 1, (1, 3)) * x, lambda x: np.flip(x + 1, (1, 3)) * x),
        (lambda x: ops.tile(x[:, :1] * 2, (1, 4, 1, 1)) + x, lambda x: x[:, :1] * 2 + x),
        (lambda x: ops.stack([x + 1, x], -1)[..., 0] * 2, lambda x: (x + 1) * 2),
        (lambda x: ops.cat(ops.chunk(x * 2, 2, 1)[::-1], 1) - x, lambda x: np.roll(x * 2, 2, 1) - x),
        (lambda x: ops.roll(x + 1, 2, 2) * 2, lambda x: np.roll(x + 1, 2, 2) * 2),
        (lambda x: ops.triu(x + 1, 1).sum(-1), lambda x: np.triu(x + 1, 1).sum(-1)),
        (lambda x: x * ops.arange(6)[1::2].sum() + ops.eye(5, 6, x.dtype), lambda x: x * 9 + np.eye(5, 6)),
        (lambda x: P.DepthToSpace(2)(x + 1) * 2, lambda x: _REFERENCES["DepthToSpace"](x + 1, 2) * 2),
        (lambda x: ops.diagonal(x + 1, 1, 2, 3) * 2, lambda x: np.diagonal(x + 1, 1, 2, 3) * 2),
    ],
)  # fmt: skip
def test_between_other_operators(function, reference, rng):
    for layout in (np.asarray, channels_last):
        x = layout(rng.integers(0, 50, (2, 4, 5, 6)).astype(np.float64))
        assert_same(run(Net(function), x), reference(x))


@pytest.mark.level0
def test_channels_stay_last(rng):
    x = Tensor.from_numpy(channels_last(random_array(rng, (2, 8, 4, 6), "float32")))
    mask = ops.ones((2, 1, 4, 6))
    for y in ops.cat([mask, x], 1), ops.pad(x, (1, 1)), x.roll(1, 2), x.repeat_interleave(2, 3), P.DepthToSpace(2)(x):
        assert y.permute(0, 2, 3, 1).is_contiguous()


@pytest.mark.level1
@pytest.mark.parametrize("axis", [0, 1])
def test_thousands_of_parts(axis, mode, rng):
    x = rng.standard_normal((4500, 3) if axis == 0 else (3, 4500))
    weights = rng.standard_normal(x.shape)

    def backward_in_order(x):
        return ops.stack(ops.unbind(x + 1, axis)[::-1], axis)

    assert_same(run(Net(backward_in_order), x), np.flip(x + 1, axis))
    assert_same(_gradient(backward_in_order, x, weights), np.flip(weights, axis))


@pytest.mark.level0
def test_parts_that_are_not_used_get_zeros(mode):
    gradient = ms.grad(lambda x: (x.split([1, 2, 1])[1] * 3).sum())(Tensor([1.0, 2, 3, 4]))
    assert gradient.tolist() == [0, 3, 3, 0]


@pytest.mark.level0
def test_the_gradient_of_a_split_is_one_concatenation():
    def loss(x):
        q, k, v = (x * 2).chunk(3, -1)
        return (q * k * v).sum()

    text = str(ms.explain(ms.grad(loss), ops.ones((4, 6))))
    assert text.count("= Concat") == 1
    assert "Pad" not in text


@pytest.mark.level0
def test_creating_does_not_end_a_graph():
    def masked(x):
        causal = ops.tril(ops.ones((4, 4), ms.bool_)) & (ops.arange(4) < 3)
        return ops.where(causal, x, ops.full_like(x, -1)) + ops.one_hot(ops.arange(4), 4, 0.5, 0.0)

    results = []
    first_and_last = Net(lambda x: (first := x + 0, masked(first), results.append(first._recording is not None)))
    y = first_and_last(ops.zeros((4, 4)))[1]
    assert results == [True]
    assert y.tolist() == [[0.5, -1, -1, -1], [0, 0.5, -1, -1], [0, 0, 0.5, -1], [0, 0, 0, -0.5]]


@pytest.mark.level0
def test_equal_creations_have_their_own_memory(mode):
    a, b = Net(lambda: (ops.zeros(3), ops.zeros(3)))()
    a[0] = 1
    assert (a.tolist(), b.tolist()) == ([1, 0, 0], [0, 0, 0])


@pytest.mark.level0
def test_changing_numbers_are_seen(mode):
    net = Net(lambda value, k: (ops.fill(ms.float64, (1,), value), ops.tril(ops.ones((2, 2)), k), ops.arange(k, k + 2)))
    for value, k in [(0.0, 0), (-0.0, -1), (0.1, 2**40), (1, -(2**40))]:
        expected = np.full(1, value, float), np.tril(np.ones((2, 2), "f4"), max(min(k, 9), -9)), np.arange(k, k + 2)
        assert_same(run(net, value, k), expected)


@pytest.mark.level0
def test_parts_are_views_and_rearrangements_are_not():
    x = Tensor([[1, 2], [3, 4]])
    copies = x.flip([]), x.tile((1, 1)), x.roll(0, 0), ops.pad(x, ()), ops.cat([x]), x.clone(), P.Identity()(x)
    x.unbind()[0].unbind()[1].fill_(7)
    x.split(1)[1].narrow(1, 0, 1).fill_(8)
    assert x.tolist() == [[1, 7], [8, 4]]
    assert [y.tolist() for y in copies] == [[[1, 2], [3, 4]]] * len(copies)


@pytest.mark.level0
def test_a_known_shape_does_not_admit_equal_floats_or_bools():
    x = ops.ones(2)
    for function in ops.reshape, ops.broadcast_to, ops.tile, lambda x, shape: ops.zeros(shape):
        function(x, (1, 2))
        for shape in (1.0, 2), (True, 2):
            with pytest.raises(TypeError):
                function(x, shape)


@pytest.mark.level0
@pytest.mark.parametrize(
    "shape", [[3, 2], Tensor([3, 2]), (Tensor(3), 2), [Tensor([3]), np.int32(2)], np.array([3, 2])]
)
def test_forms_of_a_shape(shape):
    x = Tensor([1, 2])
    made = ops.ones(shape), ops.full(shape, 1), Tensor(np.arange(6)).reshape(shape), x.expand(shape), x[0].tile(shape)
    assert {y.shape for y in made} == {(3, 2)}


@pytest.mark.level0
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: x.reshape(shape=(3, 2)), [[0, 1], [2, 3], [4, 5]]),
        (lambda x: x[:0].reshape(0, -1).T, []),
        (lambda x: x.view_as(x.T), [[0, 1], [2, 3], [4, 5]]),
        (lambda x: x.transpose(dim0=0, dim1=1), [[0, 3], [1, 4], [2, 5]]),
        (lambda x: x.permute(dims=(1, 0)), [[0, 3], [1, 4], [2, 5]]),
        (lambda x: x.mT.contiguous().view(-1), [0, 3, 1, 4, 2, 5]),
        (lambda x: x[0].unsqueeze(axis=0).squeeze(dim=0), [0, 1, 2]),
        (lambda x: x[:, :1].expand_as(x), [[0, 0, 0], [3, 3, 3]]),
        (lambda x: x.split(split_size_or_sections=2, axis=1)[1], [[2], [5]]),
        (lambda x: x.chunk(2, axis=1)[1], [[2], [5]]),
        (lambda x: x.narrow(axis=1, start=1, length=1), [[1], [4]]),
        (lambda x: x[:, 0].repeat(1, 2), [[0, 3, 0, 3]]),
        (lambda x: x[:, 0].repeat(2, axis=0), [0, 0, 3, 3]),
        (lambda x: x[:, 0].tile(reps=2), [0, 3, 0, 3]),
        (lambda x: x[0].repeat_interleave(Tensor([2]), output_size=6), [0, 0, 1, 1, 2, 2]),
        (lambda x: x.new_full((1,), 2.5), [2]),
        (lambda x: x.new_ones(1, ms.float32).view(ms.int32), [0x3F800000]),
        (lambda x: Tensor([1.5]).type_as(x), [1]),
        (lambda x: P.PadV3("constant", False)(x[:1, :1], (1, 0, 0, 1), 9), [[9, 0], [9, 9]]),
    ],
)
def test_other_spellings(call, expected, mode):
    assert Net(lambda x: call(x + 0))(Tensor([[0, 1, 2], [3, 4, 5]])).tolist() == expected


@pytest.mark.level0
@pytest.mark.parametrize("dtype", [ms.float32, ms.float64])
def test_rounding_adds_no_step_to_a_range(dtype):
    bounds = (1, 1.3, 0.1), (0, 2.1, 0.7), (0, 0.9, 0.3), (0, 0.6, 0.1), (0, 1, 0.3), (0.5, 0.5, 1)
    assert [ops.arange(*each, dtype=dtype).size for each in bounds] == [3, 3, 3, 6, 4, 0]


@pytest.mark.level0
def test_numbers_keep_64_bits():
    assert ops.arange(2**62, 2**62 + 2).tolist() == [2**62, 2**62 + 1]
    assert ops.arange(0, 0.2, 0.1, dtype=ms.float64).tolist() == [0, 0.1]
    assert ops.full((), 2**64 - 1, dtype=ms.uint64).item() == 2**64 - 1
    assert ops.one_hot(Tensor([2**32]), 1).tolist() == [[0]]
    with pytest.raises(OverflowError, match="300"):
        ops.fill(ms.int8, (2,), 300)


@pytest.mark.level1
def test_new_shapes_and_counts_compile_nothing():
    def work(shape, count):
        x = ops.ones(shape)
        return ops.stack([x] * count, -1), ops.cat([x] * count), ops.pad(x, (1, 2, 0, count)), x.roll(count, 1)

    work((3, 4), 2)
    before = len(loader._addresses)
    for shape, count in [((1, 1), 3), ((300, 500), 2), ((5000, 2), 20)]:
        work(shape, count)
    assert len(loader._addresses) == before
