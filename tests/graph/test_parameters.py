"""Parameters and Assign, and what shares memory."""

import itertools

import numpy as np
import pytest

import msops as ms
from msops import Parameter, Tensor, nn, ops
from msops.ops import operations as P

from ..ops.checks import Net

pytestmark = pytest.mark.level1


class Model(nn.Cell):
    """Two Parameters, and `function(self, *args)` as `construct`."""

    def __init__(self, function=None):
        super().__init__()
        self.w = Parameter(Tensor([1, 2]), name="w")
        self.frozen = Parameter(Tensor([10, 20]), name="frozen", requires_grad=False)
        self.function = function

    def construct(self, *args):
        return self.function(self, *args)


def lists(*tensors):
    return [x.tolist() for x in tensors]


def shared(x, y):
    return np.shares_memory(x.asnumpy(), y.asnumpy())


# Parameters and Cells


@pytest.mark.level0
def test_a_parameter_is_a_tensor_whose_results_are_plain():
    w = Parameter(Tensor([1.0, 2.0]), name="weight")
    assert (isinstance(w, Tensor), w.name, w.requires_grad, w.shape, w.dtype) == (
        True,
        "weight",
        True,
        (2,),
        ms.float32,
    )
    assert [type(y) for y in (w + 1, w[0], w.reshape(2, 1))] == [Tensor] * 3


def test_a_cell_finds_each_parameter_and_sub_cell_once():
    net = Model()
    net.left, net.right = Model(), Model()
    net.right.w = net.left.w
    trainable, frozen = [net.w, net.left.w], [net.frozen, net.left.frozen, net.right.frozen]
    assert list(map(id, net.trainable_params())) == list(map(id, trainable))
    assert sorted(map(id, net.get_parameters())) == sorted(map(id, trainable + frozen))
    assert list(net.cells()) == [net.left, net.right]
    assert (net.training, net.set_train() is net, net.training, net.right.training) == (False, True, True, True)


def test_set_data_copies_the_values():
    w, source = Parameter(Tensor([1, 2])), Tensor([3, 4])
    w.set_data(source)
    source[0] = 0
    assert w.tolist() == [3, 4]
    with pytest.raises(ValueError, match="3"):
        ops.assign(w, Tensor([1, 2, 3]))
    assert w.tolist() == [3, 4]


# Assign


def augmented(self, x):
    self.w += x - self.w


SPELLINGS = {
    "primitive": lambda self, x: P.Assign()(self.w, x),
    "function": lambda self, x: ops.assign(self.w, x),
    "attribute": lambda self, x: setattr(self, "w", x),
    "augmented": augmented,
}
for_each_spelling = pytest.mark.parametrize("assign", SPELLINGS.values(), ids=SPELLINGS)


@pytest.mark.level0
@for_each_spelling
def test_reads_see_the_value_as_it_was_then(assign, mode):
    def construct(self, x):
        before = self.w * 1
        assign(self, self.w + x)
        between = self.w * 1
        assign(self, self.w * 10)
        return before, between, self.w * 1

    net = Model(construct)
    w, memory = net.w, net.w.asnumpy()
    assert lists(*net(Tensor([1, 1]))) == [[1, 2], [2, 3], [20, 30]]
    assert lists(*net(Tensor([1, 1]))) == [[20, 30], [21, 31], [210, 310]]
    assert net.w is w
    assert memory.tolist() == [210, 310]


@for_each_spelling
def test_a_training_step_is_one_plan(assign, runs):
    def construct(self, x):
        loss = (self.w * x).sum()
        assign(self, self.w - x)
        ops.assign(self.frozen, self.frozen + self.w)
        return loss

    net = Model(construct)
    assert [net(Tensor([1, 1])).item() for _ in range(3)] == [3, 1, -1]
    assert (len(runs), *lists(net.w, net.frozen)) == (3, [-2, -1], [7, 20])


def test_the_result_of_assign_has_memory_of_its_own(mode):
    net, x = Model(lambda self, x: (ops.assign(self.w, x), ops.assign(self.w, x + 1))), Tensor([5, 6])
    first, second = net(x)
    assert lists(first, second, net.w) == [[5, 6], [6, 7], [6, 7]]
    assert not any(itertools.starmap(shared, itertools.combinations([first, second, net.w, x], 2)))


def test_a_parameter_assigned_to_another_is_read_as_it_was_then(mode):
    def swap(self):
        old = self.w * 1
        ops.assign(self.w, self.frozen)
        ops.assign(self.frozen, old)

    def chain(self):
        ops.assign(self.w, self.frozen)
        ops.assign(self.frozen, self.w + 1)
        return self.w * 1

    net = Model(swap)
    net()
    assert lists(net.w, net.frozen) == [[10, 20], [1, 2]]
    net.function = chain
    assert lists(net(), net.w, net.frozen) == [[1, 2], [1, 2], [2, 3]]


@pytest.mark.parametrize("size", [3, 700])
@pytest.mark.parametrize(
    "value", [lambda w: w, lambda w: w.T, lambda w: w[::-1] + w, lambda w: w - w[0], lambda w: w + w.sum(0)]
)
def test_the_store_comes_after_every_read(value, size, mode):
    array = np.arange(size * size).reshape(size, size)
    w = Parameter(Tensor(array))

    def construct():
        earlier = w.T + 1
        ops.assign(w, value(w))
        return earlier

    np.testing.assert_array_equal(Net(construct)().asnumpy(), array.T + 1)
    np.testing.assert_array_equal(w.asnumpy(), value(array))


def test_a_later_write_to_the_assigned_value_leaves_the_parameter_alone(mode):
    def construct(self, x):
        ops.assign(self.w, x)
        x[0] = 0
        return self.w * 1

    net = Model(construct)
    assert lists(net(Tensor([5, 6])), net.w) == [[5, 6], [5, 6]]


READS = {
    "view": lambda w: w[::-1][::-1] * 1,
    "reshape": lambda w: w.reshape(2, 1).sum(1),
    "asnumpy": lambda w: Tensor(w.asnumpy()),
    "tolist": lambda w: Tensor(w.tolist()),
    "constructor": Tensor,
    "item": lambda w: Tensor([element.item() for element in w]),
    "copy": lambda w: w.copy(),
    "concat": lambda w: ops.concat([w]),
    "inner_cell": Net(lambda w: w * 1),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_every_way_to_read_sees_a_pending_assign(read, mode):
    def construct(self, x):
        ops.assign(self.w, x + 1)
        return read(self.w)

    assert Model(construct)(Tensor([4, 5])).tolist() == [5, 6]


ALIASES = {
    "view": lambda w: w[::-1],
    "view_of_a_view": lambda w: w[None].T[::-1, 0],
    "from_numpy": lambda w: Tensor.from_numpy(w.asnumpy()[::-1]),
    "view_of_from_numpy": lambda w: Tensor.from_numpy(w.asnumpy())[::-1],
}


@pytest.mark.parametrize("made", ["outside", "inside"])
@pytest.mark.parametrize("alias", ALIASES.values(), ids=ALIASES)
def test_an_earlier_alias_sees_an_assign(alias, made, mode):
    def construct(self, other):
        other = alias(self.w) if made == "inside" else other
        before = other * 1
        self.w += 10
        return before, other * 1, other

    net = Model(construct)
    other = alias(net.w)
    for n in (0, 10, 20):
        assert lists(*net(other)) == [[n + 2, n + 1], [n + 12, n + 11], [n + 12, n + 11]]


def test_a_parameter_passed_as_an_argument_sees_an_assign(mode):
    net = Model(lambda self, x: (x * 1, ops.assign(self.w, x + 5), x * 1))
    assert lists(*net(net.w)) == [[1, 2], [6, 7], [6, 7]]


@pytest.mark.parametrize(
    "write",
    [
        lambda w: w.__setitem__(0, 0),
        lambda w: w[:1].__setitem__(..., 0),
        lambda w: w.index_fill_(0, [0], 0),
        lambda w: w.asnumpy().__setitem__(0, 0),
        lambda w: w.set_data(w * Tensor([0, 1])),
    ],
    ids=["set_item", "through_a_view", "index_fill_", "asnumpy", "set_data"],
)
def test_assigns_and_other_writes_keep_their_order(write, mode):
    def construct(self):
        self.w += 10
        write(self.w)
        self.w += 100

    net = Model(construct)
    net()
    assert net.w.tolist() == [100, 112]


def test_a_refused_assign_changes_nothing(mode):
    net = Model(lambda self, x: ops.assign(self.w, x))
    with pytest.raises(ValueError, match="For 'Assign'"):
        net(Tensor([1, 2, 3]))
    with pytest.raises(TypeError, match="For 'Assign'"):
        net("12")
    assert net.w.tolist() == [1, 2]


# Memory


def test_augmented_assignment_to_a_name_only_rebinds(mode):
    def construct(self, x):
        w = self.w
        x += 1
        w *= x
        return x, w

    net, x = Model(construct), Tensor([3, 4])
    assert lists(*net(x), x, net.w) == [[4, 5], [4, 10], [3, 4], [1, 2]]


def test_inputs_and_parameters_come_back_as_the_same_objects(mode):
    net, x = Model(lambda self, x: (x, self.w, ops.assign(self.w, x), self.w)), Tensor([3, 4])
    same, before, _, after = net(x)
    assert (same is x, before is net.w, after is net.w) == (True, True, True)


def test_work_that_changes_nothing_still_gives_new_memory(mode):
    def construct(x):
        y = x + 1
        return [x, y, *(f(z) for z in (x, y) for f in (lambda z: z * 1, lambda z: z + 0, Tensor.copy, READS["concat"]))]

    results = Net(construct)(Tensor([3, 4]))
    assert not any(itertools.starmap(shared, itertools.combinations(results, 2)))


def test_views_of_a_result_share_its_memory_and_keep_it_alive(mode):
    def construct(x):
        y = x + 1
        return y[0], y.T, y.reshape(-1)[1:]

    net = Net(construct)
    row, transposed, tail = net(Tensor([[0, 1], [2, 3]]))
    net(Tensor([[7, 7], [7, 7]]))
    row[1] = 9
    assert lists(row, transposed, tail) == [[1, 9], [[1, 3], [9, 4]], [9, 3, 4]]


def test_writes_through_views_take_effect_in_program_order(mode):
    def construct(x):
        column, before = x.T[1], x * 1
        x[0][1] = 5
        between = column * 1
        column[:] = column[::-1]
        return before, between

    x = Tensor([[1, 2], [3, 4]])
    assert lists(*Net(construct)(x), x) == [[[1, 2], [3, 4]], [5, 4], [[1, 4], [3, 5]]]


def test_a_write_to_one_of_two_equal_results_leaves_the_other_alone(mode):
    def construct(x):
        first, second = x + 1, x + 1
        first[0] = 0
        return first, second, x + 1

    assert lists(*Net(construct)(Tensor([1, 2]))) == [[0, 3], [2, 3], [2, 3]]


def test_the_constructor_copies_at_once(mode):
    def construct(array):
        y = Tensor(array) + 1
        array[0] = 100
        return y

    assert Net(construct)(np.array([1, 2])).tolist() == [2, 3]
