"""Habits of MindSpore programs. The expected values are what MindSpore 2.10 gives in graph mode."""

import pytest

import msops
from msops import Parameter, Tensor, nn, ops

from ..processes import run_python

pytestmark = pytest.mark.level0


def integer(value):
    return Tensor(value, msops.int32)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, y: x / 2, (0.5, 0)),
        (lambda x, y: (x - y) / 2, (0.5, -0.5)),
        (lambda x, y: (x * 3) / 2, (1, 0)),
        (lambda x, y: (x * x) / 2, (14, 0)),
        (lambda x, y: ops.Div()(x, 2) + ops.Div()(20, y), (0, -2)),
        (lambda x, y: x / y, (0, -1)),
        (lambda x, y: ops.RealDiv()(x, y) * 7, (2, -10)),
    ],
)
def test_gradients_of_integer_quotients(function, expected):
    grads = msops.grad(function, (0, 1))(integer(15), integer(3))
    assert [repr(grad.item()) for grad in grads] == [*map(repr, expected)]


@pytest.mark.parametrize(("op", "expected"), [(ops.assign, 0), (ops.assign_add, 2), (ops.assign_sub, -2)])
def test_gradients_through_the_result_of_an_assign(op, expected):
    weight = Parameter(Tensor(4.0))
    of_value, of_weight = msops.grad(lambda x: op(weight, x) * 2, 0, weight)(Tensor(15.0))
    assert (of_value.item(), of_weight.item()) == (expected, 2)


def test_one_parameter_is_assigned_to_another_in_construct_and_tied_elsewhere():
    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.a, self.b = Parameter(integer(9)), Parameter(integer(2))

        def construct(self, x):
            self.a = self.b
            self.b += x
            return self.a + self.b

    net = Net()
    assert (net(integer(3)).item(), net.a.item(), net.b.item()) == (7, 2, 5)
    net.a = net.b
    assert net.a is net.b


def test_a_tensor_takes_other_contents():
    x = Tensor([1.5, 2.5])
    x.data = Tensor([[3.5], [4.5]])
    assert x.set_dtype(msops.int8) is msops.int8
    assert (x.tolist(), x.dtype, x.stride(0)) == ([[3], [4]], msops.int8, 1)


def test_the_copy_of_a_parameter_is_a_parameter():
    weight = Parameter(Tensor([1.0]), "w")
    twin = weight.copy().set_data(5.0)
    assert (twin.name, twin.tolist(), weight.tolist(), type(weight.clone().value())) == ("w", [5.0], [1.0], Tensor)


def test_unsupported_dtypes_can_be_compared_and_not_used():
    assert Tensor(1.0).dtype not in (msops.bfloat16, msops.complex64)
    with pytest.raises(TypeError, match="bfloat16"):
        Tensor(1.0, msops.bfloat16)


def test_hints():
    net = nn.ReLU()
    net.set_jit_config(msops.JitConfig(jit_level="O1"))
    net.set_inputs(Tensor(shape=[msops.Symbol(divisor=2), 3], dtype=msops.float32))
    assert net.get_inputs()[0].shape == (-1, 3)
    assert net.compile_and_run(Tensor([-1.0, 2.0])).tolist() == [0, 2]
    assert msops.get_auto_parallel_context("parallel_mode") == msops.ParallelMode.STAND_ALONE


@pytest.mark.level1
def test_layers_load_on_first_use():
    program = "import msops, sys; print('msops.nn' in sys.modules, msops.Parameter([1.0]).clone('zeros').tolist())"
    assert run_python("-c", program) == "False [0.0]\n"


def test_what_is_no_number_is_in_no_tensor():
    assert [item in Tensor([4, 4]) for item in (None, (4, 4), 4)] == [False, False, True]
