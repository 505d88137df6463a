"""Ways to change what `construct` reads. A graph that was recorded before the change must not hide it."""

import dataclasses
import functools
import gc
import itertools
import os
import random
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import msops as ms
from msops import Parameter, Tensor, nn, ops
from msops.ops import operations as P

from ..ops.arrays import ALL_DTYPES, SHARED_LAYOUTS
from ..ops.checks import Net, assert_same

pytestmark = pytest.mark.level1

WARM_CALLS = 4
X = np.arange(1, 10, dtype=np.float32).reshape(3, 3)
SCALE = 2.0


def helper(x):
    return x * 2.0


@pytest.fixture(params=[Net, ms.jit], ids=["cell", "jit"])
def compiled(request):
    return request.param


def settles_on(expected, net, *args):
    """Every one of several calls gives `expected`. That also warms whatever the next change must not be hidden by."""
    for _ in range(WARM_CALLS):
        assert_same(net(*(args or [Tensor(X)])).asnumpy(), np.asarray(expected))


class Scaled(nn.Cell):
    class_scale = 1.0

    def __init__(self, scale=2.0):
        super().__init__()
        self.scale = scale

    @property
    def factor(self):
        return self.scale * self.class_scale

    def apply(self, x):
        return x * self.factor

    def construct(self, x):
        return self.apply(x)


class Tripled(Scaled):
    factor = 3.0


@dataclasses.dataclass(slots=True)
class Config:
    scale: float


# Each case is a place that holds 2.0, how `construct` reads it, and how it is set to a new value.
PLACES = {
    "attribute": (lambda: types.SimpleNamespace(a=2.0), lambda s: s.a, lambda s, v: setattr(s, "a", v)),
    "slot": (lambda: Config(2.0), lambda s: s.scale, lambda s, v: setattr(s, "scale", v)),
    "nested": (lambda: {"a": [Config(2.0)]}, lambda s: s["a"][0].scale, lambda s, v: s["a"].insert(0, Config(v))),
    "list_element": (lambda: [0.0, 2.0], lambda s: s[1], lambda s, v: s.__setitem__(1, v)),
    "list_length": (lambda: [2.0], lambda s: s[-1], list.append),
    "dict_value": (lambda: {"a": 2.0}, lambda s: s["a"], lambda s, v: s.update(a=v)),
    "dict_key": (dict, lambda s: s.get("a", 2.0), lambda s, v: s.update(a=v)),
    "set_member": (lambda: {2.0}, max, set.add),
    "numpy_scalar": (lambda: np.array([2.0]), lambda s: s[0], np.ndarray.fill),
    "numpy_operand": (lambda: np.full(3, 2, np.float32), lambda s: s, np.ndarray.fill),
    "tensor_made_inside": (lambda: np.full(3, 2, np.float32), Tensor, np.ndarray.fill),
    "from_numpy_inside": (lambda: np.full(3, 2, np.float32), Tensor.from_numpy, np.ndarray.fill),
    "tensor_replaced": (lambda: [Tensor(2.0)], lambda s: s[0], lambda s, v: s.insert(0, Tensor(v))),
    "tensor_set_item": (lambda: Tensor([2.0] * 3), lambda s: s, lambda s, v: s.__setitem__(..., v)),
    "tensor_index_fill": (lambda: Tensor([2.0]), lambda s: s, lambda s, v: s.index_fill_(0, [0], v)),
    "tensor_asnumpy": (lambda: Tensor(2.0), lambda s: s, lambda s, v: s.asnumpy().fill(v)),
    "tensor_item": (lambda: Tensor(2.0), Tensor.item, lambda s, v: s.asnumpy().fill(v)),
    "tensor_under_a_view": (lambda: Tensor([0.0, 2.0]), lambda s: s[1:], lambda s, v: s.__setitem__(1, v)),
    "work_on_constants": (lambda: Tensor(1.0), lambda s: s + s, lambda s, v: s.asnumpy().fill(v / 2)),
    "parameter_set_data": (lambda: Parameter(Tensor(2.0)), lambda s: s, lambda s, v: s.set_data(Tensor(v))),
    "parameter_assign": (lambda: Parameter(Tensor(2.0)), lambda s: s, lambda s, v: ops.assign(s, Tensor(v))),
    "parameter_other_cell": (lambda: Parameter(Tensor(2.0)), lambda s: s, lambda s, v: Net(ops.assign)(s, Tensor(v))),
    "parameter_asnumpy": (lambda: Parameter(Tensor(2.0)), lambda s: s, lambda s, v: s.asnumpy().fill(v)),
    "parameter_set_item": (lambda: Parameter(Tensor([2.0])), lambda s: s, lambda s, v: s.__setitem__(0, v)),
    "frozen_parameter": (
        lambda: Parameter(Tensor(2.0), requires_grad=False), lambda s: s, lambda s, v: s.set_data(Tensor(v))
    ),
}  # fmt: skip


@pytest.mark.level0
@pytest.mark.parametrize("place", PLACES)
def test_captured_state(place, compiled):
    make, read, write = PLACES[place]
    state = make()
    net = compiled(lambda x: x * read(state))
    settles_on(X * 2, net)
    for value in (3.0, 5.0):
        write(state, value)
        settles_on(X * value, net)


@pytest.mark.parametrize("place", PLACES)
def test_state_passed_as_an_argument(place, compiled):
    make, read, write = PLACES[place]
    state, net = make(), compiled(lambda x, state: x * read(state))
    settles_on(X * 2, net, Tensor(X), state)
    write(state, 3.0)
    settles_on(X * 3, net, Tensor(X), state)


# Memory shared with NumPy is the exception: it is read when the graph runs.
@pytest.mark.parametrize("place", [place for place in PLACES if place not in ("numpy_operand", "from_numpy_inside")])
def test_state_changed_half_way_through_a_call(place, compiled):
    make, read, write = PLACES[place]

    def construct(x):
        state = make()
        before = x * read(state)
        write(state, 3.0)
        return before + x * read(state)

    settles_on(X * 5, compiled(construct))


CELL_CHANGES = {
    "attribute": lambda patch, cell: patch(cell, "scale", 3.0),
    "attribute_becomes_a_tensor": lambda patch, cell: patch(cell, "scale", Tensor(3.0)),
    "attribute_becomes_a_parameter": lambda patch, cell: patch(cell, "scale", Parameter(Tensor(3.0))),
    "class_attribute": lambda patch, cell: patch(Scaled, "class_scale", 1.5),
    "class_attribute_shadowed": lambda patch, cell: patch(cell, "class_scale", 1.5),
    "property": lambda patch, cell: patch(Scaled, "factor", property(lambda self: 3.0)),
    "method_of_the_class": lambda patch, cell: patch(Scaled, "apply", lambda self, x: x * 3.0),
    "method_of_the_instance": lambda patch, cell: patch(cell, "apply", lambda x: x + x + x),
    "construct_of_the_class": lambda patch, cell: patch(Scaled, "construct", lambda self, x: x * 3.0),
    "construct_of_the_instance": lambda patch, cell: patch(cell, "construct", lambda x: x * 3.0),
    "code_object": lambda patch, cell: patch(Scaled.apply, "__code__", (lambda self, x: x * 3.0).__code__),
    "class": lambda patch, cell: patch(cell, "__class__", Tripled),
}


@pytest.mark.parametrize("nested", [False, True], ids=["outermost", "nested"])
@pytest.mark.parametrize("change", CELL_CHANGES)
def test_cell(change, nested, monkeypatch):
    cell = Scaled()
    net = Net(cell) if nested else cell
    settles_on(X * 2, net)
    CELL_CHANGES[change](monkeypatch.setattr, cell)
    settles_on(X * 3, net)


def test_sub_cells_replaced_added_and_reordered():
    net = Net(Scaled(2.0))
    settles_on(X * 2, net)
    net.function = Scaled(3.0)
    settles_on(X * 3, net)
    layers = [Scaled(2.0)]
    net = Net(lambda x: functools.reduce(lambda y, layer: layer(y), layers, x))
    settles_on(X * 2, net)
    layers.append(Net(lambda x: x + 1.0))
    settles_on(X * 2 + 1, net)
    layers.reverse()
    settles_on((X + 1) * 2, net)


def test_a_new_cell_at_the_address_of_a_dead_one():
    for scale in range(6):
        settles_on(X * scale, Scaled(Parameter(Tensor(float(scale)))))
        gc.collect(0)


def test_globals_and_imports(compiled, monkeypatch):
    net = compiled(lambda x: ops.add(helper(x), SCALE))
    settles_on(X * 2 + 2, net)
    monkeypatch.setattr(sys.modules[__name__], "SCALE", 7.0)
    settles_on(X * 2 + 7, net)
    monkeypatch.setattr(sys.modules[__name__], "helper", lambda x: x * x)
    settles_on(X * X + 7, net)
    monkeypatch.setattr(ops, "add", ops.sub)
    settles_on(X * X - 7, net)


def test_closure_default_and_environment(compiled, monkeypatch):
    def construct(x, shift=0.0):
        return x * scale * float(os.environ.get("PITFALL_SCALE", "1")) + shift

    scale, net = 2.0, compiled(construct)
    settles_on(X * 2, net)
    scale = 3.0
    settles_on(X * 3, net)
    construct.__defaults__ = (1.0,)
    settles_on(X * 3 + 1, net)
    monkeypatch.setenv("PITFALL_SCALE", "2")
    settles_on(X * 6 + 1, net)


def test_primitives_replaced(compiled):
    state = []
    net = compiled(lambda x: state[0](x, *state[1:]))
    for state[:], expected in [
        ((P.ReduceSum(), 0), X.sum(0)),
        ((P.ReduceSum(), 1), X.sum(1)),
        ((P.ReduceSum(keep_dims=True), 1), X.sum(1, keepdims=True)),
        ((P.ReduceMax(keep_dims=True), 1), X.max(1, keepdims=True)),
        ((P.Argmax(0),), X.argmax(0).astype(np.int32)),
        ((P.Argmax(0, ms.int64),), X.argmax(0)),
        ((P.Transpose(), (0, 1)), X),
        ((P.Transpose(), (1, 0)), X.T),
        ((P.Cast(), ms.int32), X.astype(np.int32)),
        ((P.Cast(), ms.float64), X.astype(np.float64)),
    ]:
        settles_on(expected, net)


def test_a_list_of_attributes_edited_in_place(compiled):
    shape, axes = [1, 9], [0]
    net = compiled(lambda x: ops.sum(ops.reshape(x + 1.0, shape), axes))
    for shape[:], axes[:] in [((1, 9), [0]), ((9, 1), [0]), ((9, 1), [1]), ((3, 3), [1]), ((3, 3), [0, 1])]:
        settles_on((X + 1).reshape(shape).sum(tuple(axes)), net)


def test_slice_bounds_k_and_axis(compiled):
    x, net = Tensor(X), compiled(lambda x, key: (x + 1.0)[key] * 2.0)
    for key in (0, 1, -1, -2, np.s_[:2], np.s_[1:], np.s_[::2], np.s_[::-2], np.s_[:, 1], np.s_[:, 2], np.s_[:0]):
        settles_on((X + 1)[key] * 2, net, x, key)
    with pytest.raises(IndexError):
        net(x, 3)
    net = compiled(lambda x, k, dim: ops.kthvalue(x, k, dim)[0])
    for k, dim in itertools.product((1, 2, 3), (0, 1)):
        settles_on(X.take(k - 1, dim), net, x, k, dim)
        settles_on(X.take(k - 1, dim), net, x, k, Tensor(dim))


@pytest.mark.level0
def test_scalars_that_python_calls_equal(compiled):
    net, flags = compiled(lambda x, s: x * s), np.array([True, False])
    for s in (0.0, -0.0, 0, False, 0.0):
        settles_on(X * np.float32(s), net, Tensor(X), s)
    for s, dtype in [(1, "int64"), (1.0, "float32"), (True, "bool"), (np.float64(1), "float32"), (1, "int64")]:
        settles_on(flags.astype(dtype), net, Tensor(flags), s)
    both = compiled(lambda x, a, b: ops.stack([x * a, x * b]))
    for a, b in [(0.0, 0.0), (0.0, -0.0), (2.0, 2.0), (2.0, 3.0)]:  # equal scalars look like repeated work
        settles_on(np.stack([X * a, X * b]), both, Tensor(X), a, b)


def test_scalars_keep_all_their_bits_and_their_checks(compiled):
    net = compiled(lambda x, s: x + s)
    for s in (1, 2**32 + 1, 2**53 + 1, -(2**63)):
        settles_on([s], net, Tensor([0]), s)
    for s in (0.1, 0.1 + 2**-50, 1e300, np.inf):
        settles_on([s], net, Tensor([0], ms.float64), s)
    settles_on(np.int8([100]), net, Tensor([0], ms.int8), 100)
    with pytest.raises(OverflowError):
        net(Tensor([0], ms.int8), 300)


def test_exponents_that_pick_an_algorithm(compiled):
    net = compiled(lambda x, power: x**power)
    for power in [2, 3, 0.5, 2.0, 1, 0, -1, 2.5, 2]:
        for _ in range(WARM_CALLS):
            np.testing.assert_allclose(net(Tensor(X), power).asnumpy(), X**power, rtol=1e-6)


def test_training_flag():
    class Dropping(nn.Cell):
        def construct(self, x):
            return x * 2.0 if self.training else x + 0.0

    net = Net(Dropping())
    settles_on(X, net)
    for flag in (True, False, True):
        net.set_train(flag)
        settles_on(X * (1 + flag), net)
    net.function.set_train(False)
    settles_on(X, net)


def test_shapes_dtypes_and_strides(compiled):
    net = compiled(lambda x: (x * x.shape[0]).reshape(-1))
    arrays = [np.arange(np.prod(shape), dtype=np.float32).reshape(shape) for shape in [(2, 6), (6, 2), (12,), (0, 2)]]
    arrays += [X.astype(dtype) for dtype in ALL_DTYPES[1:]]
    for x in arrays + [lay_out(X) for lay_out in SHARED_LAYOUTS.values()]:
        settles_on((x * len(x)).reshape(-1), net, Tensor.from_numpy(x))


def test_shared_memory_written_by_numpy(compiled):
    array = X.copy()
    captured, argument = Tensor.from_numpy(array), Tensor.from_numpy(array)
    net = compiled(lambda x: x + captured)
    settles_on(X * 2, net, argument)
    array += 1
    settles_on(X * 2 + 2, net, argument)


def test_a_captured_tensor_that_out_points_at_new_memory(compiled):
    captured = Tensor(np.ones(3, np.float32))
    net = compiled(lambda x: x * captured)
    settles_on(X, net)
    ops.cosh(Tensor(np.zeros((2, 1, 1), np.float32)), out=captured)
    settles_on(np.stack([X, X]), net)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_aliasing_of_arguments(order, compiled):
    def writes(x, y):
        x[0] = 0.0
        return y + 0.0

    subtract, write = compiled(lambda x, y: x * 2.0 - y * 2.0), compiled(writes)
    for case in order:
        array = X.copy()
        x = Tensor.from_numpy(array)
        y, theirs = [(x, array), (x.T, array.T), (Tensor(X * 3), X * 3)][case]
        settles_on(array * 2 - theirs * 2, subtract, x, y)
        array[0] = 0
        expected, array[0] = theirs.copy(), 1
        settles_on(expected, write, x, y)


def test_which_results_are_kept(compiled):
    def construct(x, keep):
        steps = list(itertools.accumulate([x, 1.0, 1.0, 1.0]))
        return ops.stack([steps[3]]) if keep is None else steps[keep]

    net = compiled(construct)
    for keep in (3, 1, 2, 0, None, 3):
        settles_on([X + 3] if keep is None else X + keep, net, Tensor(X), keep)


def test_a_branch_on_data(compiled):
    net = compiled(lambda x: x * 2.0 if x.sum() > 0 else x - 1.0)
    for x, expected in [(X, X * 2), (-X, -X - 1), (X, X * 2)]:
        settles_on(expected, net, Tensor(x))


def test_a_change_in_the_other_mode_or_on_another_thread():
    net = Scaled()
    for scale, (mode, threads) in enumerate(itertools.product([ms.PYNATIVE_MODE, ms.GRAPH_MODE], [1, 2])):
        net.scale = float(scale)
        ms.set_context(mode=mode, runtime_num_threads=threads)
        settles_on(X * scale, net)
        with ThreadPoolExecutor(1) as executor:
            executor.submit(setattr, net, "scale", -1.0).result()
            executor.submit(settles_on, -X, net).result()
        settles_on(-X, net)


@pytest.mark.parametrize(
    "make_source",
    [
        lambda: itertools.count().__next__,
        lambda: random.Random(0).random,
        lambda: functools.partial(np.random.default_rng(0).random, 3, np.float32),
    ],
    ids=["counter", "random", "numpy_random"],
)
def test_a_new_value_on_each_call(make_source, compiled):
    ours, theirs = make_source(), make_source()
    net = compiled(lambda x: x + ours())
    for _ in range(2 * WARM_CALLS):
        assert_same(net(Tensor(X)).asnumpy(), X + theirs())


def test_state_that_construct_itself_keeps():
    class Recurrent(nn.Cell):
        calls, state = 0, 0.0

        def construct(self, x):
            self.calls += 1
            self.state = self.state + x * self.calls
            return self.state

    net = Recurrent()
    results = [net(Tensor(X)) for _ in range(6)]
    assert_same([y.asnumpy() for y in results], [X * total for total in itertools.accumulate(range(1, 7))])
