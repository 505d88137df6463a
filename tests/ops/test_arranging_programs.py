"""Random chains of shape operators in one graph, where views move through formulas and pieces fuse, against NumPy."""

import numpy as np
import pytest

import msops as ms
import msops.numpy as mnp
from msops import Tensor

from .arrays import LAYOUTS
from .checks import Net

_MAX_SIZE = 20_000


def _steps(rng, shape):
    """Linear steps for an array of this shape, as functions of a NumPy-like module and the array."""
    axis, other = rng.integers(len(shape), size=2).tolist()
    size, k = shape[axis], int(rng.integers(-2, 3))
    widths = [rng.integers(0, 3, 2).tolist() if place in (axis, other) else [0, 0] for place in range(len(shape))]
    mode = str(rng.choice(["constant", "edge", "wrap", "reflect", "symmetric"]))
    order, counts = rng.permutation(len(shape)).tolist(), rng.integers(1, 3, len(shape)).tolist()
    steps = [
        lambda np, x: x + x,
        lambda np, x: x + np.flip(x, axis),
        lambda np, x: np.flip(x, axis),
        lambda np, x: np.transpose(x, order),
        lambda np, x: np.reshape(x, shape[::-1]),
        lambda np, x: np.roll(x, (k, 1), (axis, other)),
        lambda np, x: np.pad(x, widths, mode),
        lambda np, x: np.tile(x, counts),
        lambda np, x: np.repeat(x, 2, axis),
        lambda np, x: np.concatenate([x + x, x], axis),
        lambda np, x: np.concatenate(np.array_split(x, 3, axis)[::-1], axis),
        lambda np, x: np.split(x, [size // 2], axis)[1],
        lambda np, x: np.stack([x, x + x], axis),
    ]
    if len(shape) > 1:
        steps += [lambda np, x: np.tril(x, k), lambda np, x: np.diagonal(x, 0, axis, axis - 1)]
    return steps


@pytest.mark.level1
@pytest.mark.parametrize("seed", range(24))
def test_values_and_gradients(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 3, 5, 18], rng.integers(1, 4)).tolist())
    x, probe = (LAYOUTS[rng.choice(list(LAYOUTS))](rng.integers(-9, 9, shape).astype(float)) for _ in range(2))
    chain, expected = [], x
    while len(chain) < 5 and expected.size < _MAX_SIZE:
        chain.append(rng.choice(_steps(rng, expected.shape)))
        expected = chain[-1](np, expected)

    def program(x, module=mnp):
        for step in chain:
            x = step(module, x)
        return x

    np.testing.assert_array_equal(Net(program)(Tensor.from_numpy(x)).asnumpy(), expected)
    weights = rng.integers(-9, 9, expected.shape).astype(float)
    gradient = ms.grad(program, sens_param=True)(Tensor.from_numpy(x), Tensor(weights)).asnumpy()
    assert (gradient * probe).sum() == (program(probe, np) * weights).sum()
