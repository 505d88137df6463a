"""The elementwise methods that change a Tensor in place."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor

from .checks import Net, assert_same, run

pytestmark = pytest.mark.level0

MASK = np.array([True, False, True])
ROW = np.array([2, -4, 8], "float32")


def matrix():
    return np.array([[0.25, 0.5, 0.75], [0.125, 0.375, 0.625]], "float32")


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("add", (ROW,), {"alpha": 2}),
        ("sub", (1.5,), {}),
        ("mul", (ROW,), {}),
        ("div", (ROW,), {}),
        ("div", (0.25,), {"rounding_mode": "trunc"}),
        ("floor_divide", (ROW,), {}),
        ("remainder", (ROW,), {}),
        ("clamp", (0.3, 0.6), {}),
        ("clamp", (), {"max": 0.5}),
        ("masked_fill", (MASK, -1.0), {}),
        *[(name, (), {}) for name in ("erfinv", "exp", "floor", "log", "sigmoid", "sign", "tanh")],
    ],
)
def test_an_update_writes_what_the_plain_method_gives(name, args, kwargs, mode):
    def update(x, *args):
        expected = getattr(x, name)(*args, **kwargs)
        assert getattr(x, name + "_")(*args, **kwargs) is x
        return expected

    memory = matrix()
    assert_same(run(Net(update), memory, *args), memory)


def test_fills_and_copies_reach_the_base_of_a_view():
    x = Tensor(matrix())
    x[0].fill_(7)
    x[:, 1].zero_()
    x[1, ::2].copy_(Tensor([3]))
    assert x.tolist() == [[7, 0, 7], [3, 0, 3]]


def test_a_pending_result_can_be_updated(mode):
    assert_same(run(Net(lambda x: (x * 2).add_(x).mul_(2)), ROW), ROW * 6)


def test_a_wider_result_is_rounded_into_the_tensor():
    x = Tensor([1.0, 2.0], ms.float16)
    assert x.add_(Tensor([0.1, 0.2], ms.float64)).dtype is ms.float16
    assert_same(x.asnumpy(), np.array([1.1, 2.2], "float16"))


def test_updates_have_gradients(mode):
    assert_same(run(ms.grad(lambda x: (x * 1).mul_(x).masked_fill_(Tensor(MASK), 0)), ROW), 2 * ROW * ~MASK + 0)


@pytest.mark.parametrize(
    ("update", "error"),
    [
        (lambda x: x.add_(1.5), TypeError),
        (lambda x: x.div_(2), TypeError),
        (lambda x: x.mul_(Tensor([[1], [2]])), ValueError),
        (lambda x: x.masked_fill_(Tensor([[True], [False]]), 0), ValueError),
        (lambda x: x.add_(2**40), OverflowError),
        (lambda x: x.fill_(Tensor([1, 2, 3])), ValueError),
        (lambda x: x.copy_(Tensor([1, 2])), ValueError),
        (lambda x: x.clamp_(), ValueError),
    ],
)
def test_a_refused_update_changes_nothing(update, error):
    x = Tensor([1, 2, 3], ms.int32)
    with pytest.raises(error, match="For '"):
        update(x)
    assert (x.tolist(), x.dtype) == ([1, 2, 3], ms.int32)
