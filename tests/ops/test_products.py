"""What the records cannot say of matrix products: every kernel and its edges, rounding, and fusion."""

import itertools

import numpy as np
import pytest

import msops as ms
from msops import Tensor, context, ops
from msops.kernels.loader import loaded_count

from .arrays import LAYOUTS
from .checks import Net, run
from .records.products import whole, widely

pytestmark = pytest.mark.level1

#: Rows, terms and columns, to reach each kernel, each way to pack, several chunks, and sums in parts
SHAPES = [
    (1, 1, 1), (1, 70_001, 1), (1, 700, 523), (523, 700, 1), (45, 4000, 1), (99, 30, 1),
    (5, 1100, 301), (17, 4200, 30), (9, 40_003, 7),
    (3001, 3, 3), (97, 5, 1031), (131, 530, 197), (410, 140, 403),
]  # fmt: skip


def _normal(rng, *shapes):
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def _loops(function, *arrays):
    lines = str(ms.explain(Net(function), *map(Tensor, arrays))).splitlines()
    return [line for line in lines if line.startswith("loop")]


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int8", "int64"])
def test_shapes_and_layouts(dtype, rng):
    layouts = ["contiguous", "transposed", *["stepped", "reversed"] * (dtype == "float32")]
    for m, k, n in SHAPES:
        a, b = whole(rng, (m, k), dtype), whole(rng, (k, n), dtype)
        expected = widely(np.matmul)(a, b)
        for left, right in itertools.product(layouts, repeat=2):
            (result,) = run(ops.matmul, LAYOUTS[left](a), LAYOUTS[right](b))
            np.testing.assert_array_equal(result, expected, f"{m, k, n} {left} {right}", strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_a_vector_that_runs_backward_or_in_steps(dtype, rng):
    for size in (2, 15, 16, 64, 83, 9001):
        a, b = whole(rng, (size,), dtype)[::-1], whole(rng, (size,), dtype)
        for left, right in [(a, b), (b, a), (a, a), (b[None], LAYOUTS["stepped"](a[:, None]))]:
            np.testing.assert_array_equal(run(ops.matmul, left, right)[0], widely(np.matmul)(left, right), strict=True)


@pytest.mark.parametrize("columns", [3, 9, 70])
def test_one_matrix_times_more_matrices_than_they_have_columns(columns, rng):
    a, b = whole(rng, (49, 24), "float32"), whole(rng, (93, 24, columns), "float32")
    for right in (b, LAYOUTS["stepped"](b)):
        np.testing.assert_array_equal(run(ops.matmul, a, right)[0], a @ right)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_sums_that_run_backward_or_have_one_term(dtype, rng):
    for m, k, n in [(130, 77, 1), (5, 300, 90), (70, 1, 3)]:
        a, b, z = whole(rng, (m, k), dtype), whole(rng, (k, n), dtype), whole(rng, (n, m), dtype).T
        for left, right in [(a[:, ::-1], b), (a, b[::-1]), (a[:, ::-1], b[::-1])]:
            np.testing.assert_array_equal(run(ops.addmm, z, left, right)[0], z + left @ right, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int8"])
def test_many_short_dot_products(dtype, rng):
    for count, k in itertools.product([1, 7, 3001], [2, 9, 16, 32, 64]):
        a, b = whole(rng, (3, count + 1, k), dtype)[:, 1:], whole(rng, (3, count, k), dtype)
        expected = widely(np.matmul)(a[..., None, :], b[..., None])
        np.testing.assert_array_equal(run(ops.matmul, a[..., None, :], b[..., None])[0], expected, strict=True)
        np.testing.assert_array_equal(run(ops.einsum, "abk,abk->ab", a, b)[0], expected[..., 0, 0], strict=True)


def test_every_ragged_edge_of_a_tile(rng):
    a, b = whole(rng, (20, 83), "float32"), whole(rng, (83, 70), "float32")
    for m, n in itertools.product(range(1, 20), [*range(1, 10), 15, 16, 17, 31, 33, 48, 49, 63, 64, 65]):
        for right in (b[:, :n], np.asfortranarray(b)[:, :n]):
            np.testing.assert_array_equal(run(ops.matmul, a[:m], right)[0], a[:m] @ right)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_many_small_matrices(dtype, rng):
    for m, k, n in [
        (1, 1, 1),
        (2, 2, 2),
        (3, 3, 3),
        (4, 4, 1),
        (1, 16, 1),
        (1, 3, 5),
        (4, 4, 4),
        (2, 9, 3),
        (9, 8, 7),
        (1, 83, 2),
    ]:
        a, b = whole(rng, (3, 701, m, k), dtype), whole(rng, (3, 701, k, n), dtype)
        for left, right in [
            (a, b),
            (np.asfortranarray(a[0]), np.asfortranarray(b[0])),
            (a[:, :1], b),
            (a, b[:1]),
            (a[:, ::2], b[:, ::-2]),
            (b.swapaxes(2, 3), a.swapaxes(2, 3)),
        ]:
            np.testing.assert_array_equal(run(ops.matmul, left, right)[0], widely(np.matmul)(left, right))


def test_nan_and_infinity_reach_only_their_own_sums(rng):
    for m, k, n in [(3, 100, 21), (70, 33, 70), (1, 5, 1)]:
        a, b = whole(rng, (m, k), "float32"), whole(rng, (n, k), "float32")
        a[0, -1], a[-1, 0], b[-1, 1] = np.inf, -np.inf, np.nan
        with np.errstate(invalid="ignore"):
            expected = (a[:, None] * b).sum(2)
        for right in (b.T, b.T.copy()):
            np.testing.assert_array_equal(run(ops.matmul, a, right)[0], expected)


def test_float16_adds_up_in_float32():
    a = np.array([[60_000, 60_000, *[1] * 5000, -60_000, -60_000]], np.float16)
    assert run(ops.matmul, a, np.ones((5004, 2), np.float16))[0].tolist() == [[5000, 5000]]


@pytest.mark.parametrize("shape", [(1, 3_000_000, 1), (3, 500_000, 20), (200, 20_000, 200)], ids=str)
def test_long_sums_stay_accurate(shape):
    m, k, n = shape
    (result,) = run(ops.matmul, np.full((m, k), 0.1, np.float32), np.ones((k, n), np.float32))
    np.testing.assert_allclose(result, k * 0.1, rtol=1e-5)


def test_a_weight_that_numpy_changes_is_read_again(rng):
    x, weight = whole(rng, (200, 64), "float32"), whole(rng, (96, 64), "float32")
    net, inputs = Net(ops.dense), (Tensor(x), Tensor.from_numpy(weight))
    net(*inputs)
    weight += 1
    np.testing.assert_array_equal(net(*inputs).asnumpy(), x @ weight.T)


def test_gradients_have_their_operands_layouts(rng):
    x, weight = _normal(rng, (2, 5, 7), (3, 7))
    for given in (weight.T, weight.T.copy()):
        gradient = ms.grad(ops.matmul, 1)(Tensor(x), Tensor.from_numpy(given)).asnumpy()
        assert gradient.strides == given.strides
        np.testing.assert_allclose(gradient, np.tile(x.sum((0, 1))[:, None], 3), atol=1e-5)


def _softmax(x):
    if isinstance(x, Tensor):
        return x.softmax(-1)
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _heads(x):
    return x.reshape(*x.shape[:2], 3, -1).swapaxes(1, 2)


def _attention(q, k, v, mask):
    weights = _softmax(_heads(q) @ _heads(k).swapaxes(2, 3) * 0.25 + mask)
    return (weights @ _heads(v)).swapaxes(1, 2).reshape(q.shape)


def _block(x, weight, bias):
    y = (x.reshape(-1, x.shape[2]) @ weight.T + bias).reshape(x.shape) + x
    return y - y.mean(-1).reshape(*x.shape[:2], 1)


def _attention_inputs(rng, batch, length, keys):
    return _normal(rng, (batch, length, 48), (batch, keys, 48), (batch, keys, 48), (batch, 1, 1, keys))


def _check(function, arrays):
    """The graph against float64 NumPy, with the same bits on any number of threads."""
    expected, results = function(*[x.astype(np.float64) for x in arrays]), []
    for threads in (1, 2, 7):
        context.set_context(runtime_num_threads=threads)
        results += run(Net(function), *arrays)
        np.testing.assert_array_equal(results[-1], results[0])
    np.testing.assert_allclose(results[0], expected, atol=1e-5 * max(abs(expected).max(), 1))


@pytest.mark.parametrize(
    "sizes", [(1, 1, 1), (1, 1, 90), (2, 16, 16), (5, 37, 61), (1, 300, 700), (9, 130, 130)], ids=str
)
def test_attention(sizes, rng):
    _check(_attention, _attention_inputs(rng, *sizes))


@pytest.mark.parametrize("length", [20, 100])
def test_attention_is_one_loop_that_writes_through_its_transpose(length, rng):
    def projected(q, k, v, mask, weight):
        return _attention(q, k, v, mask) @ weight

    arrays = *_attention_inputs(rng, 4, length, length), *_normal(rng, (48, 48))
    first, second = _loops(projected, *arrays)
    assert (first.count("multiply_by"), second.count("multiply_by")) == (2, 1)
    _check(projected, arrays)


@pytest.mark.parametrize("sizes", [(1, 1, 200), (1, 40, 200), (7, 100, 200), (3, 500, 24)], ids=str)
def test_epilogue(sizes, rng):
    _check(_block, _normal(rng, sizes, (sizes[2],) * 2, sizes[2]))


def test_maps_and_row_reductions_run_in_the_loop_of_a_product(rng):
    context.set_context(runtime_num_threads=2)
    assert len(_loops(_block, *_normal(rng, (8, 128, 96), (96, 96), 96))) == 1


FUSED = {
    "two products": lambda a, b: (a @ b) * (a @ (b + 1)),
    "used twice": lambda a, b: (y := a @ b) + y.sum(0),
    "total": lambda a, b: (a @ b).sum(),
    "column means": lambda a, b: (a @ b).mean(0),
    "transposed": lambda a, b: (a @ b).T * 2 + b[0][:, None],
    "slices": lambda a, b: (y := a @ b + 1)[:, ::2] * y[:, 1::2],
    "reversed": lambda a, b: (a @ b)[::-1, 3:] - 1,
    "flat": lambda a, b: (a @ b).reshape(-1) * 2,
    "split columns": lambda a, b: (a @ b).reshape(len(a), 2, -1) + b[:2, : b.shape[1] // 2],
    "shuffled": lambda a, b: (a @ b).reshape(2, len(a) // 2, 2, -1).swapaxes(1, 2).reshape(4, -1) * 2,
    "weights kept": lambda a, b: (p := _softmax(a @ b * 0.1)) @ b.T + p[:, :1],
    "chained": lambda a, b: ((a @ b).T @ a).T @ b.T,
}


@pytest.mark.parametrize("name", FUSED)
def test_products_among_other_operators(name, rng):
    for m, k, n in [(6, 5, 6), (4, 3000, 10), (290, 70, 330)]:
        _check(FUSED[name], _normal(rng, (m, k), (k, n)))


def test_a_new_shape_compiles_nothing(rng):
    run(Net(_block), *_normal(rng, (4, 100, 200), (200, 200), 200))
    run(ops.matmul, *_normal(rng, (2, 2), (2, 2)))
    before = loaded_count()
    for batch, length in [(2, 3), (64, 40), (3, 17)]:
        run(Net(_block), *_normal(rng, (batch, length, 200), (200, 200), 200))
    for m, k, n in SHAPES:
        run(ops.matmul, *_normal(rng, (m, k), (k, n)))
    assert loaded_count() == before


def test_layers_that_are_alike_share_their_loops_and_not_their_operands(rng):
    def layers(x, *weights):
        for number, weight in enumerate(weights):
            x = _block(x, weight.T if number == 2 else weight, weight[number]) * (1 / (number + 5))
        return x

    _check(layers, _normal(rng, (3, 50, 40), *[(40, 40)] * 5))


def test_factors_that_repeat_their_elements(rng):
    a, b = whole(rng, (70, 90), "float32"), whole(rng, (90, 101), "float32")
    for left, right in itertools.product(*[[x, x[:1], x[:, :1], x[:1, :1]] for x in (a, b)]):
        left, right = np.broadcast_to(left, a.shape), np.broadcast_to(right, b.shape)
        np.testing.assert_array_equal(run(ops.matmul, left, right)[0], left @ right)
