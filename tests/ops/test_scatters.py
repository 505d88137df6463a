"""Gathers and scatters at the sizes where they use tiles and threads, and what the in-place ones promise."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, context, nn, ops

from .arrays import LAYOUTS, owner
from .checks import Net, assert_same, run
from .records.base import BAD_INDEX
from .records.gathers import gather_nd_numpy, gather_numpy
from .records.scatters import numbered, scattered

pytestmark = pytest.mark.level1

SHAPES = [(50_000,), (3000, 3), (700, 70), (5, 9001), (9000, 40), (30, 50, 33), (3, 40, 5, 130), (2, 300, 64)]


def _index_and_operators(kind, rng, x):
    """An index with repeats, the numbers of the elements that it picks, and operators to gather, add and replace."""
    axis = int(rng.integers(x.ndim))
    size = x.shape[axis]
    if kind == "elements":
        index = rng.integers(-size, size, [rng.choice([1, 7, size]) if a == axis else n for a, n in enumerate(x.shape)])
        return index, np.take_along_axis(numbered(x), index, axis), (
            lambda x, i: ops.gather_d(x, axis, i),
            lambda x, i, u: ops.tensor_scatter_elements(x, i, u, axis, "add"),
            lambda x, i, u: x.scatter_(axis, i, u),
        )  # fmt: skip
    if kind == "slices":
        index, lead = rng.integers(0, size, rng.choice([5, size, 2 * size])), (slice(None),) * axis
        return index, gather_numpy(numbered(x), index, axis), (
            lambda x, i: ops.gather(x, i, axis),
            lambda x, i, u: ops.index_add(x.copy(), i, u, axis),
            lambda x, i, u: x.__setitem__((*lead, i), u) or x,
        )  # fmt: skip
    index = rng.integers(0, x.shape[: axis + 1], (2, numbered(x)[(..., *[0] * (x.ndim - axis - 1))].size, axis + 1))
    return index, gather_nd_numpy(numbered(x), index), (ops.gather_nd, ops.tensor_scatter_add, ops.scatter_nd_update)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("kind", ["elements", "slices", "points"])
def test_updates_go_in_order_on_any_number_of_threads(kind, shape, rng):
    for threads, layout in [(1, "contiguous"), (2, "contiguous"), (5, "sliced"), (2, "transposed"), (3, "mixed")]:
        context.set_context(runtime_num_threads=threads)
        x = LAYOUTS[layout](rng.standard_normal(shape, np.float32))
        index, places, (gather, add, replace) = _index_and_operators(kind, rng, x)
        updates, note = rng.standard_normal(places.shape, np.float32), f"{layout} {index.shape}"
        assert_same(run(gather, x, index), x.reshape(-1)[places], note=note)
        assert_same(run(add, x, index, updates), scattered(x, places, updates, "Add"), note=note)
        gradient = run(ms.grad(gather, sens_param=True), x, index, updates)
        assert_same(gradient, scattered(np.zeros_like(x), places, updates, "Add"), note=note)
        before, memory, expected = x.copy(), owner(x).copy(), scattered(x, places, updates, "Update")
        run(replace, x, index, updates)
        assert_same(x, expected, note=note)
        x[...] = before
        assert_same(owner(x), memory)


@pytest.mark.parametrize("shape", [(70_001,), (300, 257), (40_000, 2), (7, 5, 3, 1001)], ids=str)
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_nonzero_over_many_chunks(shape, share, rng):
    x = (rng.random(shape) < share).astype(np.float32)
    assert_same(run(ops.nonzero, x), np.argwhere(x))
    assert_same(run(ops.nonzero, x.T, as_tuple=True), np.nonzero(x.T))


class _Table(nn.Cell):
    def __init__(self):
        super().__init__()
        self.table = ms.Parameter(Tensor([[1.0, 2.0], [3.0, 4.0]]), name="table")

    def construct(self, index, updates):
        before = self.table * 1
        ops.assign(self.table, self.table + 1)
        ops.scatter_add(self.table, index, updates * 10)
        between = self.table * 1
        ops.scatter_nd_update(self.table, Tensor([[0, 0]]), between[1, 1:])
        return before, between


@pytest.mark.level0
def test_updates_of_a_parameter_take_effect_in_program_order(mode):
    net = _Table()
    before, between = net(Tensor([1]), Tensor([[1.0, 2.0]]))
    assert (before.tolist(), between.tolist()) == ([[1, 2], [3, 4]], [[2, 3], [14, 25]])
    assert net.table.tolist() == [[25, 3], [14, 25]]


@pytest.mark.parametrize("rows", [2, 20_000])
def test_a_refused_update_changes_nothing(rows, mode):
    table, updates = ms.Parameter(np.ones((9, 40), np.int32)), Tensor(np.full((rows, 40), 2, np.int32))
    index = Tensor([0] * (rows - 1) + [9])
    for update in (ops.scatter_add, ops.scatter_update, lambda x, i, u: ops.scatter_nd_sub(x, i[:, None], u)):
        with pytest.raises(BAD_INDEX, match="got 9"):
            Net(update)(table, index, updates)
    updates[-1, -1] = 0
    with pytest.raises(ValueError, match="other than 0"):
        ops.scatter_div(table, index * 0, updates)
    assert (table.asnumpy() == 1).all()


def test_an_update_touches_only_its_rows():
    table = Tensor.from_numpy(np.zeros((2**22 + 8, 512), np.int8))  # the system hands out zeroed pages lazily
    result = ops.scatter_add(table, Tensor([2**22 + 7] * 2), Tensor(np.ones((2, 512), np.int8)))
    assert np.shares_memory(result.asnumpy()[-1], table.asnumpy()[-1])
    assert table[Tensor([-1, -2]), Tensor([511, 0])].tolist() == [2, 0]


def test_the_least_integer_divides_by_minus_one():
    x = Tensor(np.full((1, 9), -(2**31), np.int32))
    assert ops.scatter_div(x, Tensor([0]), Tensor(np.full((1, 9), -1, np.int32))).tolist() == [[-(2**31)] * 9]


def test_gradients_at_zeros_and_ties(mode):
    def gradients(operator, x, updates):
        function = ms.grad(lambda x, updates: operator(x, Tensor([[0], [0], [1], [1]]), updates), (0, 1))
        return [gradient.tolist() for gradient in function(Tensor(x), Tensor(updates))]

    assert gradients(ops.tensor_scatter_mul, [2.0, 3.0], [0.0, 5.0, 0.0, 0.0]) == [[0, 0], [10, 0, 0, 0]]
    assert gradients(ops.tensor_scatter_max, [2.0, 3.0], [2.0, 1.0, 4.0, 4.0]) == [[0.5, 0], [0.5, 0, 0.5, 0.5]]
    assert gradients(ops.tensor_scatter_update, [2.0, 3.0], [1.0, 2.0, 3.0, 4.0]) == [[0, 0], [1, 1, 1, 1]]


@pytest.mark.level0
def test_the_other_forms_of_the_methods():
    x, index, source = Tensor([[1, 2], [3, 4]]), Tensor([[1, 1]]), Tensor([[10, 20, 30], [40, 50, 60]])
    assert x.gather(1, index).tolist() == x.gather(dim=1, index=index).tolist() == [[2, 2]]
    assert ops.gather(x, Tensor([1]), Tensor([1])).tolist() == x.gather(Tensor([1]), axis=1).tolist() == [[2], [4]]
    assert x.scatter(axis=1, index=index, src=source).tolist() == [[1, 20], [3, 4]]
    assert x.scatter(0, index, Tensor(7)).tolist() == [[1, 2], [7, 7]]
    assert x.scatter_add(1, index, source).tolist() == x.copy().scatter_add_(1, index, source).tolist()
    assert x.copy().scatter_(1, index, value=3, reduce="multiply").tolist() == [[1, 18], [3, 4]]
    assert x.take([3, -3], 0, "wrap").tolist() == [[3, 4], [3, 4]]
    with pytest.raises(BAD_INDEX):
        x.take([4], mode="raise")
    assert x.index_add_(0, Tensor([0]), x[1:], alpha=2) is x
    assert x.tolist() == [[7, 10], [3, 4]]


def test_index_put_and_masked_scatter():
    x, rows, columns = Tensor([[1, 2], [3, 4]]), Tensor([0, 0]), Tensor([1, 1])
    assert x.index_put([rows, columns], Tensor([10, 20])).tolist() == [[1, 20], [3, 4]]
    assert x.index_put((rows,), Tensor([10]), accumulate=True).tolist() == [[21, 22], [3, 4]]
    assert x.masked_scatter(Tensor([False, True]), Tensor([[7, 8, 9]])).tolist() == [[1, 7], [3, 8]]
    with pytest.raises(ValueError, match="4 or more"):
        x.masked_scatter(Tensor(True), rows)
    assert x.tolist() == [[1, 2], [3, 4]]


def test_gradients_through_an_update_of_a_parameter(mode):
    table = ms.Parameter(Tensor([[1.0, 2.0], [3.0, 4.0]]), name="table")
    gradients = ops.GradOperation(get_all=True, get_by_list=True, sens_param=True)(
        Net(lambda index, y: ops.index_add(table, index, y, 1)), ms.ParameterTuple([table])
    )
    (_, of_y), (of_table,) = gradients(Tensor([1]), Tensor([[10.0], [20.0]]), Tensor([[5.0, 6.0], [7.0, 8.0]]))
    assert (of_y.tolist(), of_table.tolist()) == ([[6], [8]], [[5, 6], [7, 8]])
    assert table.tolist() == [[1, 12], [3, 24]]
