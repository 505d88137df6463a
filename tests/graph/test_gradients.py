"""`grad` and its relatives. Each operator's own rule is in `tests/ops/test_finite_differences.py`."""

import gc
import weakref

import numpy as np
import pytest

import msops as ms
from msops import Parameter, ParameterTuple, Tensor, nn, ops

pytestmark = [pytest.mark.level0, pytest.mark.usefixtures("mode")]


def plain(nest):
    if isinstance(nest, dict):
        return {key: plain(item) for key, item in nest.items()}
    return (
        nest.tolist()
        if isinstance(nest, Tensor)
        else type(nest)(map(plain, nest))
        if isinstance(nest, tuple | list)
        else nest
    )


def vector(*values):
    return Tensor(values, ms.float32)


class Scaled(nn.Cell):
    def __init__(self):
        super().__init__()
        self.w = Parameter(vector(2, 3))
        self.frozen = Parameter(vector(1, 1), requires_grad=False)

    def construct(self, x, y):
        return x * y * self.w * self.frozen


X, Y = vector(1, 2), vector(3, 4)
DX, DY, DW = [6, 12], [2, 6], [3, 8]


def test_the_forms_of_grad():
    net = Scaled()
    assert plain(ms.grad(net)(X, Y)) == plain(ms.grad(net, (0,))(X, Y)) == DX
    assert plain(ms.grad(net, (1, 0))(X, Y)) == (DY, DX)
    assert plain(ms.grad(net, None, net.w)(X, Y)) == DW
    assert plain(ms.grad(net, 0, [net.w, net.frozen])(X, y=Y)) == (DX, (DW, [0, 0]))
    assert plain(ms.grad(net, (0, 1), [net.w], return_ids=True)(X, Y)) == (((0, DX), (1, DY)), (("w", DW),))
    assert plain(ms.value_and_grad(net, 1)(X, Y)) == ([6, 24], DY)


def test_the_forms_of_grad_operation():
    net, make = Scaled(), ops.GradOperation
    assert plain(make()(net)(X, Y)) == DX
    assert plain(make(get_all=True)(net)(X, Y)) == (DX, DY)
    assert plain(make(get_all=True)(net)(2.0, Y)) == ([4, 6],)
    assert plain(make(get_by_list=True)(net)(X, Y)) == (DW,)
    assert plain(make(True, True)(net, ParameterTuple([net.w]))(X, Y)) == ((DX, DY), (DW,))
    assert plain(make(sens_param=True)(net)(X, Y, vector(1, -1))) == [6, -12]
    assert plain(make(sens_param=True)(net)(X, Y, sens=2.0)) == [12, 24]


def test_several_outputs_add_up_unless_they_are_aux():
    def three(x):
        return x * x, x * 10, "text"

    assert plain(ms.grad(three)(X)) == [12, 14]
    assert plain(ms.grad(three, has_aux=True)(X)) == ([2, 4], ([10, 20], "text"))
    assert plain(ms.value_and_grad(three, has_aux=True)(X)) == (([1, 4], [10, 20], "text"), [2, 4])
    assert plain(ms.grad(three, sens_param=True)(X, (Y, vector(1, 0), None))) == [16, 16]


def test_nests_as_arguments():
    def product(pair, named):
        return pair[0] * pair[1] * named["k"]

    assert plain(ms.grad(product, (0, 1))([X, Y], {"k": X})) == ([[3, 8], [1, 4]], {"k": [3, 8]})
    assert plain(ops.GradOperation(True)(product)((X, Y), ms.mutable({"k": X}))) == ({"k": [3, 8]},)


def test_each_position_has_a_gradient_of_its_own():
    assert plain(ms.grad(lambda a, b: a * a * b, (0, 1))(X, X)) == ([2, 8], [1, 4])
    assert plain(ms.grad(lambda a: a * X)(X)) == [1, 2]


def test_gradients_have_memory_of_their_own():
    sens = vector(1, 1)
    grads = ms.grad(lambda a, b, c: a + b, (0, 1, 2), sens_param=True)(X, Y, X, sens)
    for number, grad in enumerate(grads):
        grad[0] = 5 + number
    assert plain([*grads, sens]) == [[5, 1], [6, 1], [7, 0], [1, 1]]


def test_gradients_take_the_dtype_of_their_argument():
    grads = ms.grad(lambda i, h, b: i * i * h * b, (0, 1, 2))(Tensor(3, ms.int32), X.half(), Tensor(True))
    assert [grad.dtype for grad in grads] == [ms.int32, ms.float16, ms.bool_]
    assert plain(grads) == (18, [9, 9], False)


def test_control_flow_and_flushes():
    def power(x):
        y = x
        while y.sum() < 30:
            y = y * x if y[0].item() > 0 else y
        return y

    assert plain(ms.grad(power)(X)) == [5, 80]


def test_a_chain_longer_than_one_graph():
    def chain(x):
        y = x
        for _ in range(17_000):
            y = y + x
        return y

    assert plain(ms.grad(chain)(X)) == [17_001, 17_001]


def test_higher_orders():
    quartic = lambda x: x * x * x * x  # noqa: E731
    assert plain(ms.grad(ms.grad(ms.grad(quartic)))(X)) == [24, 48]
    assert plain(ms.grad(lambda x: x * ms.grad(lambda y: x + y)(x))(X)) == [1, 1]
    assert plain(ms.grad(lambda x: ms.grad(lambda y: x * y * y)(Y))(X)) == [6, 8]
    net = Scaled()
    assert plain(ms.grad(lambda x: ms.grad(net)(x, Y).square(), None, net.w)(X)) == [36, 96]


def test_stop_gradient():
    assert plain(ms.grad(lambda x: x * ops.stop_gradient((x, 1))[0])(X)) == [1, 2]
    assert plain(ms.grad(lambda x: Tensor(x.asnumpy()) * Tensor(x))(X)) == [1, 2]


def test_a_cells_own_bprop():
    class Odd(Scaled):
        def bprop(self, x, y, out, dout):
            dout[0] = 0
            return (dout * out, y + x), {self.w: dout * 7}

    net = Odd()
    assert plain(ms.grad(lambda x, y: net(x, y) * 2, (0, 1), [net.w])(X, Y)) == (([0, 48], [4, 6]), ([0, 14],))
    assert plain(net(X, Y)) == [6, 24]


def test_a_bprop_may_take_gradients_itself():
    class Recomputed(nn.Cell):
        def construct(self, x):
            return x * x * x

        def bprop(self, x, out, dout):
            return ms.grad(self.construct, sens_param=True)(x, dout)

    assert plain(ms.grad(Recomputed())(X)) == [3, 12]
    assert plain(ms.grad(ms.grad(Recomputed()))(X)) == [6, 12]


def test_a_bprop_may_assign():
    w = Parameter(vector(2, 3))

    class Hook(nn.Cell):
        def construct(self, x):
            return x

        def bprop(self, x, out, dout):
            ops.assign(w, dout * 100)
            return dout

    assert plain(ms.grad(lambda x: Hook()(x * w) * w, 0, w)(X)) == ([4, 9], [4, 12])
    assert plain(w) == [200, 300]


def test_users_operators():
    cube = ops.scalar_op(lambda x, k: k * x * x * x, bprop=lambda x, k, out, dout: (dout * 3 * k * x * x, None))
    assert plain(ms.grad(lambda x: cube(x, 2.0))(X)) == [6, 24]
    flipped = ops.Custom(lambda x: x[::-1], lambda s: s, lambda d: d, bprop=lambda x, out, dout: dout[::-1])
    assert plain(ms.grad(lambda x: flipped(x) * Y)(X)) == [4, 3]
    with pytest.raises(NotImplementedError, match="bprop"):
        ms.grad(ops.scalar_op(lambda x: x * x))(X)


def test_a_value_that_is_overwritten_later_counts_as_it_was():
    w, constant, array = Parameter(vector(3, 4)), vector(5, 6), np.array([7, 8], np.float32)

    def function(x):
        y = x * w * constant * array
        ops.assign(w, w * 2)
        constant[:] = array[:] = 0
        return y + x * w

    assert plain(ms.grad(function, 0, w)(X)) == ([111, 200], [36, 98])
    assert plain(w) == [6, 8]


def test_writes_in_place_are_differentiable():
    def function(x, v):
        y, z = x * x, ops.zeros(3)
        before = y * y
        y[0] = v * 3
        z[1:] = y
        return before.sum() + (z * z).sum()

    assert plain(ms.grad(function, (0, 1))(X, Tensor(2.0))) == ([4, 64], 36)


@pytest.mark.parametrize("is_constant", [False, True])
def test_a_write_through_a_view_is_refused(is_constant):
    def function(x):
        y = ops.zeros((2, 2)) if is_constant else x.reshape(2, 1) * x
        y[0][1] = x[0]
        return y

    with pytest.raises(RuntimeError, match="shares its memory"):
        ms.grad(function)(X)


def test_an_error_leaves_no_tape_behind():
    with pytest.raises(ZeroDivisionError):
        ms.grad(lambda x: x * (1 / 0))(X)
    y = X * 2
    alive = weakref.ref(y)
    assert plain(ms.grad(lambda x: x * x)(y)) == [4, 8]
    gc.disable()
    try:
        del y
        assert alive() is None
    finally:
        gc.enable()


def test_forward_and_backward_are_one_loop():
    ms.set_context(mode=ms.GRAPH_MODE)
    report = ms.explain(ms.grad(lambda x: ops.tanh(x * 0.5 + 1.0) * x), X)
    assert report.text(with_source=False).count("loop on") == 1


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: ms.grad(3), TypeError),
        (lambda: ms.grad(ops.add, None), ValueError),
        (lambda: ms.grad(ops.add, -1), ValueError),
        (lambda: ms.grad(ops.add, 2)(X, Y), ValueError),
        (lambda: ms.grad(ops.add, 0, [1.0]), TypeError),
        (lambda: ms.grad(ops.add, has_aux=True)(X, Y), ValueError),
        (lambda: ms.grad(ops.add, sens_param=True)(X, Y, vector(1, 2, 3)), ValueError),
        (lambda: ops.GradOperation(get_all=1), TypeError),
    ],
)
def test_bad_arguments(call, error):
    with pytest.raises(error, match="For '"):
        call()
