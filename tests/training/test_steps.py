"""A step that calls its network and then differentiates it runs it once, unless that would change the gradients."""

import pytest

from msops import Parameter, Tensor, nn, ops

pytestmark = pytest.mark.level0


class Network(nn.Cell):
    def __init__(self, change=None):
        super().__init__()
        self.w, self.calls, self.change = Parameter([2.0, 3.0]), Parameter(0, requires_grad=False), change

    def construct(self, x):
        self.calls += 1
        y = self.w * self.w * x
        if self.change:
            self.change(self, y)
        return y.sum()


class Step(nn.Cell):
    def __init__(self, network, between=None, **options):
        super().__init__()
        self.network, self.between = network.set_grad(), between or (lambda network, x: x)
        self.grad = ops.GradOperation(get_by_list=True, **options)

    def construct(self, x):
        loss = self.network(x)
        return loss, self.grad(self.network, [self.network.w])(self.between(self.network, x))


def _then(change):
    return lambda network, x: (change(network, x), x)[1]


@pytest.mark.parametrize(
    ("between", "gradient", "calls"),
    [
        (None, [4, 60], 1),
        (_then(lambda network, x: network.calls.item()), [4, 60], 1),
        (_then(lambda network, x: ops.assign_add(Parameter(0), 1)), [4, 60], 1),
        (lambda network, x: x * 2, [8, 120], 2),
        (_then(lambda network, x: ops.assign_add(network.w, network.w)), [8, 120], 2),
        (_then(lambda network, x: x.__setitem__(0, 5)), [20, 60], 2),
    ],
    ids=["nothing", "a_flush", "another_assign", "another_input", "new_weights", "a_changed_input"],
)
def test_what_happens_between_the_calls(between, gradient, calls, mode):
    step = Step(Network(), between)
    loss, (found,) = step(Tensor([1.0, 10.0]))
    assert (loss.item(), found.tolist(), step.network.calls.item()) == (94, gradient, calls)


@pytest.mark.parametrize(
    ("change", "gradient", "calls"),
    [(lambda _, y: y.__setitem__(0, y[1]), [0, 120], 1), (lambda net, _: ops.assign_add(net.w, net.w), [8, 120], 2)],
    ids=["a_value", "a_weight"],
)
def test_a_network_that_writes(change, gradient, calls, mode):
    step = Step(Network(change))
    assert (step(Tensor([1.0, 10.0]))[1][0].tolist(), step.network.calls.item()) == (gradient, calls)


def test_the_inputs_still_get_gradients(mode):
    _, ((of_x,), (of_w,)) = Step(Network(), get_all=True)(Tensor([1.0, 10.0]))
    assert (of_x.tolist(), of_w.tolist()) == ([4, 9], [4, 60])


def test_without_set_grad_it_runs_twice(mode):
    step = Step(Network())
    step.network.set_grad(False)
    assert (step(Tensor([1.0, 10.0]))[1][0].tolist(), step.network.calls.item()) == ([4, 60], 2)


def test_an_attribute_that_changes_between_the_two_calls_is_seen(mode):
    class Scale(nn.Cell):
        def __init__(self):
            super().__init__()
            self.weight, self.factor = Parameter(Tensor(1.0)), 2.0

        def construct(self, x):
            return x * self.weight * self.factor

    class Step(nn.Cell):
        def __init__(self):
            super().__init__()
            self.net, self.grad = nn.SequentialCell([Scale()]).set_grad(), ops.GradOperation(get_by_list=True)

        def construct(self, x):
            loss = self.net(x)
            self.net[0].factor = 5.0
            return loss, *self.grad(self.net)(x)

    assert [result.item() for result in Step()(Tensor(3.0))] == [6, 15]
