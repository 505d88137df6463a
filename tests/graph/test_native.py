"""The native recorder does what the Python functions do, and keeps no reference that they would not."""

import gc
import sys
import weakref

import numpy as np
import pytest

import msops as ms
from msops import Parameter, Tensor, ops
from msops.ops import applying, recording
from msops.ops.native import use_native_recorder
from msops.ops.steps import MAX_PENDING, MILESTONE

from ..ops.checks import Net

pytestmark = pytest.mark.level0

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)


def refused_then_more(x, w, i):
    with pytest.raises(ValueError, match="broadcast"):
        w + i.T
    with pytest.raises(OverflowError):
        i.to(ms.int8) + 300
    return x * 2.0 + w


def assigned(x, w, i):
    ops.assign(w, x + 1)
    doubled = w * 2
    ops.assign(w, x)
    return doubled + w


def by_an_array(x, w, i):
    def f(x):
        y = x * (factors := X.copy())
        factors[...] = 0
        return y

    return ms.grad(f)(x)


def written(x, w, i):
    def f(x):
        y = x * 2
        y[0] = 1.0
        return y * x

    return ms.grad(f)(x)


def in_place(x, w, i):
    y = x * 1
    y.add_(w).mul_(2)
    y[0] = X[0]
    y[0, 0], y[0, 1] = True, np.float32(3)
    y[0].copy_(y[1])
    y[:, 1:].copy_(y[:, :2])
    return y.add_(y)


PROGRAMS = {
    "writes": (in_place, 8 * X[[1, 1]][:, [0, 0, 1]]),
    "scalars": (lambda x, w, i: 2 - x * 0.5, 2 - X / 2),
    "unusual scalars": (lambda x, w, i: x * True + np.float32(1) + 2**70 * (x * 0), X + 1),
    "a gradient by an array": (by_an_array, X),
    "an array": (lambda x, w, i: x + X, 2 * X),
    "one input twice": (lambda x, w, i: x * x + x * w, 2 * X * X),
    "three operands": (lambda x, w, i: ops.select(x > 2, x, w * 0), X * (X > 2)),
    "two results": (lambda x, w, i: ops.kthvalue(x, 2, 1)[0], X[:, 1]),
    "a view for a result": (lambda x, w, i: (x + w).T[1:], 2 * X.T[1:]),
    "an operator that can fail": (lambda x, w, i: ops.gather_elements(x, 1, i), X[:, ::-1]),
    "a large workspace": (lambda x, w, i: ops.sort(x.tile((9000, 1)), 0)[0][-1], X[1]),
    "a refused operator": (refused_then_more, 3 * X),
    "stores": (assigned, 3 * X + 2),
    "a gradient": (lambda x, w, i: ms.grad(lambda x: (x * x + w * 3).sum())(x), 2 * X),
    "a gradient of two results": (lambda x, w, i: ms.grad(lambda x: ops.kthvalue(x, 1, 0)[0])(x), X < 4),
    "a gradient past a write": (written, [[1, 1, 1], 4 * X[1]]),
}


@pytest.fixture
def operands():
    return Tensor(X), Parameter(X), Tensor([[2, 1, 0]] * 2)


@pytest.fixture(params=[True, False], ids=["native", "python"])
def recorder(request):
    use_native_recorder(request.param)
    yield
    use_native_recorder()


def growth_in_blocks(call, times=300):
    for _ in range(20):
        call()
    gc.collect()
    before = sys.getallocatedblocks()
    for _ in range(times):
        call()
    gc.collect()
    return (sys.getallocatedblocks() - before) / times


@pytest.mark.usefixtures("mode", "recorder")
@pytest.mark.parametrize("name", PROGRAMS)
def test_first_and_later_calls_are_right(name, operands):
    function, expected = PROGRAMS[name]
    for _ in range(3):
        np.testing.assert_array_equal(Net(function)(*operands).asnumpy(), expected)


@pytest.mark.usefixtures("mode")
@pytest.mark.parametrize("name", PROGRAMS)
def test_calls_leave_no_object_and_no_reference(name, operands):
    net = Net(PROGRAMS[name][0])
    net(*operands)
    held = [*operands, *[x._array for x in operands], *[x._source for x in operands], Tensor]
    gc.collect()
    counts = [*map(sys.getrefcount, held)]
    assert growth_in_blocks(lambda: net(*operands)) < 0.5
    assert [*map(sys.getrefcount, held)] == counts


def test_known_operators_and_graphs_reach_no_python_function(mode, operands):
    net = Net(lambda x, w, i: ms.grad(lambda x: ops.gather_elements(x * w + 2, 1, i))(x))
    net(*operands)
    called = set()
    sys.setprofile(lambda frame, event, _: called.add(frame.f_code))
    try:
        net(*operands)
    finally:
        sys.setprofile(None)
    assert ops.gather_elements.__code__ in called
    assert not called & {applying._apply.__code__, recording._compute.__code__}


@pytest.mark.usefixtures("mode", "recorder")
def test_errors_of_later_calls_are_those_of_the_first(operands):
    x, _, i = operands
    gather, add = Net(lambda i: ops.gather_elements(x, 1, i)), Net(lambda x, number: x + number)
    narrow, placeholder = i.to(ms.int8), Tensor(shape=[None, 3], dtype=ms.int64)
    gather(i), add(narrow, 1), add(i, 1)

    def fail():
        with pytest.raises(IndexError, match="3"):
            gather(i + 1)
        with pytest.raises(OverflowError, match="300"):
            add(narrow, 300)
        with pytest.raises(TypeError, match="placeholder"):
            add(placeholder, 1)

    assert growth_in_blocks(fail) < 0.5
    assert (gather(i).tolist(), add(narrow, 2).tolist()) == (X[:, ::-1].tolist(), [[4, 3, 2]] * 2)


@pytest.mark.usefixtures("recorder")
def test_a_known_write_still_checks_its_target():
    memory = np.arange(5.0)
    target, other = Tensor.from_numpy(memory[1:]), Tensor(np.ones(4))
    target.copy_(other).add_(other)
    memory[:] = np.arange(5.0)
    assert target.copy_(Tensor.from_numpy(memory[:4])).tolist() == [0, 1, 2, 3]
    memory.flags.writeable = False
    with pytest.raises(ValueError, match="writable"):
        Tensor.from_numpy(memory[1:]).add_(other)


@pytest.mark.usefixtures("recorder")
def test_a_long_recording_lets_go_of_what_python_has_dropped():
    assert MAX_PENDING % MILESTONE == 0

    @ms.jit
    def chain(x):
        kept = x + 1
        dropped = weakref.ref(x := kept + 1)
        for _ in range(MILESTONE):
            x = x + 1
        return dropped(), kept, x

    for _ in range(2):
        dropped, kept, last = chain(Tensor(0))
        assert (dropped, kept.item(), last.item()) == (None, 1, MILESTONE + 2)
