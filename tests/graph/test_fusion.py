"""What is fused, what is left out, and what has to be planned or compiled again."""

import tracemalloc

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.kernels.loader import loaded_count
from msops.ops.steps import trie
from msops.runtime import buffers

from ..ops.checks import as_tuple

pytestmark = pytest.mark.level1


def layer_norm(x, y):
    d = x - x.mean(-1, True)
    return ops.tanh(d / ops.sqrt((d * d).mean(-1, True) + 1e-5) * y[0])


def five(x, y):
    picked = ops.cosh(ops.gather_elements(x, 1, y.long() | 1))
    return ops.kthvalue(ops.index_fill(picked, 1, [0, 5], 0.0), 30)


def long_chain(x, y):
    for _ in range(100):
        x = x * 0.5 + y
    return x


ONE_LOOP = {
    "formula": lambda x, y: ops.cosh(x * 0.5 + y * 0.25) * x - y / (ops.cosh(y) + 1),
    "softmax": lambda x, y: ops.softmax(x * 0.125 + y),
    "layer_norm": layer_norm,
    "five": five,
    "long_chain": long_chain,
    "views": lambda x, y: ((x * 2).T + y.T)[::2].T.exp(),
    "reshape_into_sum": lambda x, y: (x * y).reshape(len(x), 4, -1).sum(-1),
    "gather_of_map": lambda x, y: ops.gather_elements(x.exp() + 1, 1, y[:, :3].long()),
    "concat": lambda x, y: ops.concat([-x[:, 256:], x[:, :256]], 1) * y + x,
    "several_outputs": lambda x, y: (x + y, x * y, (x - y).amax(1)),
}


def inputs(rng, rows):
    return [Tensor(rng.uniform(0, 4, (rows, 512)).astype(np.float32)) for _ in range(2)]


@pytest.mark.parametrize("name", ONE_LOOP)
def test_a_fused_graph_is_right_and_allocates_only_its_results(name, rng):
    ms.set_context(runtime_num_threads=2)
    function, (x, y) = ONE_LOOP[name], inputs(rng, 8192)
    for fused, eager in zip(as_tuple(ms.jit(function)(x, y)), as_tuple(function(x, y)), strict=True):
        np.testing.assert_allclose(fused.asnumpy(), eager.asnumpy(), rtol=1e-5, atol=1e-6)
    del fused, eager
    buffers.pool.release()
    tracemalloc.start()
    results = as_tuple(ms.jit(function)(x, y))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - sum(result.nbytes for result in results) < x.nbytes / 8


@pytest.mark.parametrize("name", [*ONE_LOOP, "batch_statistics"])
def test_a_new_batch_size_compiles_nothing(name, rng):
    function = ms.jit(
        ONE_LOOP.get(name, lambda x, y: ((x - x.mean(0, True)) * y, (x * y).mean(), x.reshape(-1, 8, 64).amax((0, 2))))
    )
    function(*inputs(rng, 4))
    before = loaded_count()
    for rows in (2, 3, 9, 64, 65, 300, 512, 5000):
        function(*inputs(rng, rows))
    assert loaded_count() == before


def test_a_new_scalar_plans_nothing():
    function, x = ms.jit(lambda x, a, n: x * a + n), Tensor([1.0, 2.0])
    function(x, 0.5, 1)
    (run,) = ms.explain(function, x, -3.25, 2**40).runs
    assert not run.planned_because


def test_dead_and_repeated_work_is_removed():
    def function(x):
        x.exp().sum()
        return x.cosh() + x.cosh()

    (run,) = ms.explain(function, Tensor([1.0])).runs
    ((loop,),) = [part.loops for part in run.parts]
    (kernel,) = loop.kernels
    assert (kernel.source.count("maths.cosh"), kernel.source.count("exp")) == (1, 0)


def test_intermediates_share_the_workspace(rng):
    def function(x):
        for _ in range(8):
            x = ops.gather_elements(x, 0, index)
        return x

    x, index = Tensor(np.zeros(1_000_000, np.float32)), Tensor(np.zeros(1_000_000, np.int32))
    ms.jit(function)(x)
    buffers.pool.release()
    tracemalloc.start()
    ms.jit(function)(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.5 * x.nbytes  # the result, and two intermediates at a time


def test_a_chain_of_20000_operators():
    @ms.jit
    def function(x):
        for step in range(10_000):
            x = (x + step) * 3
        return x

    expected = 1
    for step in range(10_000):
        expected = (expected + step) * 3 % 2**64
    for _ in range(2):
        assert function(Tensor([1], ms.uint64)).tolist() == [expected]
    trie.forget()


def test_a_tree_of_slices_does_not_multiply_its_maps():
    def tree(x):
        while len(x) > 1:
            x = x[::2] + x[1::2]
        return x

    explanation = ms.explain(tree, Tensor(np.ones(1 << 20, np.float32)))
    assert explanation.result.item() == 1 << 20
    kernels = [kernel for part in explanation.runs[0].parts for loop in part.loops for kernel in loop.kernels]
    assert sum(kernel.source.count(" + v") for kernel in kernels) < 100


def test_more_operands_than_one_kernel_has_room_for():
    x, pairs = Tensor([1.0, 2.0]), [(Tensor([True, False]), Tensor([float(i)] * 2)) for i in range(120)]
    *chosen, last = ms.jit(lambda: [*[ops.select(mask, a, x) for mask, a in pairs], x + 1])()
    assert ([y.tolist() for y in chosen], last.tolist()) == ([[i, 2] for i in range(120)], [2, 3])


def test_an_array_that_shares_a_parameters_memory_is_read_after_the_assign(mode):
    weight = ms.Parameter(Tensor([1.0]))
    shared = weight.asnumpy()
    assert ms.jit(lambda x: (ops.assign(weight, weight + 1), x + shared)[1])(Tensor([10.0])) == 12


def test_a_second_result_with_the_shape_of_its_input():
    """Along an axis of length 1, KthValue's indices look like one of the streams that a loop prefetches."""
    function = ms.jit(lambda x: (x.tanh().sin().exp().cosh().kthvalue(1, 1, True).indices.double() + 1).mean(1, True))
    for shape in [(4, 1), (1, 1, 20), (4, 1, 1)]:
        assert function(Tensor(np.ones(shape, np.float32))).asnumpy().ravel().tolist() == [1] * np.prod(shape)
