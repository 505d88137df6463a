"""`msops.numpy` against NumPy."""

import numpy as np
import pytest

import msops as ms
import msops.numpy as mnp
from msops import Tensor

from .checks import Net, as_tuple

_UNARY = (
    "abs", "absolute", "arccos", "arcsin", "arctan", "ceil", "copy", "cos", "cosh", "exp", "expm1", "floor", "isfinite",
    "isinf", "isnan", "log", "log1p", "log2", "log10", "negative", "sign", "sin", "sinh", "sqrt", "square", "tan",
    "tanh", "amax", "amin", "max", "min", "argmax", "argmin", "cumsum", "mean", "std", "sum", "var", "ones_like",
    "zeros_like", "array", "asarray", "diag", "diagonal", "tril", "triu", "flip", "ravel", "squeeze", "transpose",
    "hstack", "vstack", "stack", "concatenate",
)  # fmt: skip
_BINARY = (
    "add", "arctan2", "divide", "equal", "floor_divide", "greater", "greater_equal", "less", "less_equal", "maximum",
    "minimum", "mod", "multiply", "not_equal", "outer", "power", "remainder", "subtract", "true_divide",
)  # fmt: skip

#: Each is evaluated with `np` for either library, and a matrix `x`.
_CALLS = (
    *[f"np.{name}(x)" for name in _UNARY],
    *[f"np.{name}(x, x[1])" for name in _BINARY],
    "np.logical_and(x > 0.3, np.logical_or(x < 0.5, np.logical_not(x < 0.8)))",
    "np.power(2, x), np.minimum(x, [0.5] * 4), np.matmul(x, x.T), np.clip(x, 0.3, 0.6), np.clip(x, None, x[0])",
    "np.sum(x, 1, keepdims=True), np.sum(x, (0, 1), initial=2), np.mean(x, 0), np.std(x, 1, ddof=1), np.cumsum(x, 1)",
    "np.amax(x, 1, keepdims=True), np.amax(x, 0, initial=0.6), np.amin(x, 1, initial=2, where=x > 0.5)",
    "np.amax(x[:0], 0, initial=3), np.argmax(x, 1), np.argmin(x, 0)",
    "np.zeros((2, 3)), np.ones(2), np.full((2, 4), x[0]), np.full(2, 7), np.full_like(x, 2, shape=(1, 2))",
    "np.empty((0, 2)), np.identity(2), np.eye(3, 4, 1), np.eye(3, k=-1), np.eye(2, k=5), np.tri(3, 4, -1)",
    "np.arange(4), np.arange(2, 9, 3), np.arange(0.5, 2, 0.5), np.arange(3, 0), np.arange(3, 0, -1)",
    "np.linspace(0, 1, 5), np.linspace(1, 3, 4, False), np.linspace(x[0], 2, 3, axis=1), np.linspace(2, 3, 1)",
    "np.linspace(0, 1, 5, retstep=True)",
    "np.array([x[0], x[2]]), np.array([[x[0, 0], 1.0]], ndmin=3), np.array(((1, 2), (3, 4)))",
    "np.diag(x[0]), np.diag(x[0], -2), np.diag(x[0], 1), np.diag(x, 2), np.tril(x[0], 1), np.triu(x, -1)",
    "np.meshgrid(x[0], x[:, 0])",
    "np.meshgrid(x[0], x[:, 0], x, sparse=True)",
    "np.reshape(x, (2, -1)), np.expand_dims(x, (0, -1)), np.swapaxes(x, 0, 1), np.moveaxis(x, 0, -1)",
    "np.broadcast_to(x, (2, 3, 4)), np.tile(x, 2), np.repeat(x, 2), np.repeat(x, [1, 0, 2], 0), np.flip(x, 1)",
    "np.concatenate([x, x], 1), np.concatenate([x, x[0]], None), np.stack([x, x], -1), np.hstack([x, x])",
    "np.split(x, 2, 1)",
    "np.split(x, [1, 3], 1)",
    "np.array_split(x, 2)",
    "np.roll(x, 5), np.roll(x, 1, (0, 1)), np.roll(x, (1, 2), 1), np.roll(x, (1, -1), (1, 0))",
    "np.take_along_axis(x, np.array([[2, 0]]), 1), np.take_along_axis(x, np.array([7]), None)",
    "np.where(x > 0.5, x, 0), np.where(np.array([0, 2, 0, 1]), 1, x)",
    "np.pad(x, 1), np.pad(x, (1, 2), constant_values=3), np.pad(x, ((0, 1), (2, 1)), constant_values=((1, 2), (3, 4)))",
    *[f"np.pad(x, ((2, 9), (11, 0)), {mode!r})" for mode in ("edge", "wrap", "reflect", "symmetric", "maximum")],
    "np.pad(x, 2, 'mean', stat_length=(1, 2)), np.pad(x, (0, 1), 'minimum'), np.pad(x, 3, 'linear_ramp', end_values=2)",
    "np.pad(x, 2, 'reflect', reflect_type='odd'), np.pad(x, (3, 1), 'symmetric', reflect_type='odd')",
)


@pytest.mark.level1
@pytest.mark.parametrize("call", _CALLS)
def test_values(call, rng):
    x = rng.uniform(0.1, 0.9, (3, 4)).astype(np.float32)
    results = Net(lambda x: eval(call, {"np": mnp, "x": x}))(Tensor(x))
    for result, expected in zip(as_tuple(results), as_tuple(eval(call, {"np": np, "x": x})), strict=True):
        assert result.shape == expected.shape
        np.testing.assert_allclose(result.asnumpy(), expected, rtol=1e-5)


@pytest.mark.level1
@pytest.mark.parametrize(("order", "axis"), [(None, None), (1, 0), (np.inf, -1), ("fro", (0, 1)), (1, None), (3, 1)])
def test_norm(order, axis, rng):
    x = rng.integers(-9, 9, (3, 4))
    np.testing.assert_allclose(mnp.norm(Tensor(x), order, axis).asnumpy(), np.linalg.norm(x, order, axis), rtol=1e-5)


@pytest.mark.level0
def test_every_function_is_tested():
    functions = [name for name in mnp.__all__ if callable(getattr(mnp, name)) and name != "norm"]
    assert [name for name in functions if not any(f"np.{name}(" in call for call in _CALLS)] == []


@pytest.mark.level0
def test_python_numbers_have_32_bits():
    integers = mnp.array([1]), mnp.arange(2), mnp.full(2, 1), mnp.zeros(1, int), mnp.where(True, 1, 2), mnp.mean([1, 2])
    floats = mnp.array([1, 0.5]), mnp.arange(2.0), mnp.full(2, 1.0), mnp.ones(1), mnp.eye(1), mnp.linspace(0, 1)
    assert {x.dtype for x in integers} == {ms.int32}
    assert {x.dtype for x in floats} == {ms.float32}
    assert mnp.array(np.zeros(1)).dtype is mnp.exp([1.0], "float64").dtype is ms.float64


@pytest.mark.level0
def test_only_array_copies():
    x = Tensor([1.0])
    assert mnp.asarray(x) is mnp.array(x, copy=False) is x
    assert not np.shares_memory(mnp.array(x).asnumpy(), x.asnumpy())


@pytest.mark.level0
def test_gradients_pass_through_lists_and_wide_borders():
    gradient = ms.grad(lambda x: mnp.pad(mnp.array([x[1], x[0] * 2]), (0, 3), "wrap").sum())(Tensor([1.0, 1.0]))
    assert gradient.tolist() == [4, 3]


@pytest.mark.level0
@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: mnp.split(mnp.ones(5), 2), ValueError),
        (lambda: mnp.pad(mnp.ones(2), -1), ValueError),
        (lambda: mnp.pad(mnp.ones(2), (1, 2, 3)), ValueError),
        (lambda: mnp.pad(mnp.ones(2), 1, "median"), ValueError),
        (lambda: mnp.pad(mnp.ones(2), 2, "reflect", reflect_type="odd"), ValueError),
        (lambda: mnp.pad(mnp.ones(2), 1.5), TypeError),
        (lambda: mnp.diag(mnp.ones((1, 1, 1))), ValueError),
        (lambda: mnp.amax(mnp.ones(2), where=mnp.ones(2)), ValueError),
        (lambda: mnp.clip(mnp.ones(2), None, None), ValueError),
        (lambda: mnp.where(mnp.ones(2)), TypeError),
        (lambda: mnp.array([2**40]), OverflowError),
    ],
)
def test_bad_input(call, error):
    with pytest.raises(error, match="For '"):
        call()
