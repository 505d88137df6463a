"""Assigned values are written in place only where nobody can tell."""

import numpy as np
import pytest

import msops as ms
from msops import Parameter, Tensor, nn, ops
from msops.compiler import planner
from msops.ops import steps

pytestmark = pytest.mark.level1


@pytest.fixture
def copies(monkeypatch):
    """The shapes of the values that new plans copy to their Parameters at the end."""
    shapes, schedule_copy = [], planner.schedule_copy
    monkeypatch.setattr(planner, "schedule_copy", lambda *args: shapes.append(args[1].shape) or schedule_copy(*args))
    steps.trie.forget()
    return shapes


@pytest.mark.parametrize(
    "make",
    [nn.Adam, nn.AdamWeightDecay, nn.RMSProp, nn.SGD, lambda w: nn.SGD(w, momentum=0.9, weight_decay=0.1)],
)
def test_an_optimizer_copies_nothing(make, copies):
    weights = [Parameter(np.ones((5, 7), np.float32), "w"), Parameter(np.ones(7, np.float32), "b")]
    make(weights)([Tensor(weight) for weight in weights])
    assert (copies, weights[0].asnumpy().max() < 1) == ([], True)


PROGRAMS = {
    "reversed": lambda a, b: (a[::-1] + a, b),
    "transposed": lambda a, b: (a + a.T, b.T * 2),
    "first_row": lambda a, b: (a - a[0], b + a[:, :1]),
    "swap": lambda a, b: (b * 1, a * 1),
    "crossed": lambda a, b: (a + b, a - b),
    "centred": lambda a, b: (a - a.sum(1, keepdims=True), b - a.sum(0)),
    "product": lambda a, b: (a - a @ b, b - a.T @ b),
    "rolled": lambda a, b: (ops.concat([a[1:], a[:1]]), b),
    "gathered": lambda a, b: (ops.gather_d(a, 0, (b % 3).astype(ms.int32)), b + 1),
}


@pytest.mark.parametrize("size", [3, 300])
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_read_sees_the_old_values(name, size, rng):
    arrays = rng.integers(0, 5, (2, size, size)).astype(np.float32)
    expected = [x.asnumpy() for x in PROGRAMS[name](*map(Tensor, arrays))]

    @ms.jit
    def change(a, b):
        new_a, new_b = PROGRAMS[name](a, b)
        ops.assign(b, new_b)
        ops.assign(a, new_a)

    change(a := Parameter(arrays[0]), b := Parameter(arrays[1]))
    np.testing.assert_array_equal([a.asnumpy(), b.asnumpy()], expected)


@pytest.mark.parametrize("share", [lambda w: w[::-1], lambda w: Tensor.from_numpy(w.asnumpy()[::-1])])
def test_one_plan_serves_inputs_that_share_memory_and_others(share):
    add = ms.jit(lambda w, x: ops.assign_add(w, x) is None)
    w, other = Parameter(np.arange(1000.0)), Parameter(np.zeros(1000))
    add(w, share(other))
    add(w, share(w))
    assert w.tolist() == [999] * 1000


def test_a_late_fault_leaves_every_parameter(rng):
    @ms.jit
    def change(a, b, c, index):
        ops.assign_add(a, a)
        ops.assign(b, ops.gather_d(c * 1, 0, index) + b)
        ops.assign_add(c, c)

    weights, index = [Parameter(np.ones(size, np.float32)) for size in (5, 100_000, 7)], np.zeros(100_000, int)
    index[-1] = 7
    with pytest.raises(IndexError, match="7"):
        change(*weights, Tensor(index))
    assert all((weight.asnumpy() == 1).all() for weight in weights)
