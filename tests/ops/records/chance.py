"""Records of the random operators. Each returns what must hold for any draw; `test_random.py` has the statistics."""

import numpy as np

from msops import Tensor, bool_, float32, int32, ops
from msops.ops import operations as P

from ..arrays import ALL_DTYPES, FLOATS, INTEGERS
from .base import Bad, Record, configured, matrix


def _within(low, high, dtype, draw):
    """Whether each element of a draw in the shape of `x` is in [low, high), and of the dtype."""

    def spelling(*args):
        drawn = draw(*args)
        assert drawn.dtype == dtype
        return ops.logical_and(drawn >= low, drawn < high)

    return spelling


def _drawing(primitive, low, high, dtype, draw, **spellings):
    return Record(
        primitive=configured(primitive, _within(low, high, dtype, draw)),
        spellings={f"ops.{name}": _within(low, high, dtype, f) for name, f in spellings.items()},
        dtypes=ALL_DTYPES,
        numpy_reference=lambda x, seed: np.ones(x.shape, bool),
        samples=lambda rng, x: [(x, 0), (x, 5)],
        example={"x": matrix("float32"), "seed": 3},
        bad_inputs=(Bad("seed_negative", {"seed": -2}, ValueError, (-2,)), Bad("seed_float", {"seed": 1.5}, TypeError)),
        thorough=False,
        domain=None,
    )


def _bounds(low, high, dtype):
    return Tensor(low, dtype), Tensor(high, dtype)


def _doubled(x, dropped):
    """Twice `x`, if each element of `dropped` is that or 0."""
    return ops.select(dropped == 0, x * 2, dropped)


def _with_mask(op, x, keep):
    dropped, mask = op(keep)(x)
    return ops.select(mask.astype(bool_), dropped, dropped + x * 2)


def _dropping(primitive, name, dtypes, shape):
    return Record(
        primitive=configured(primitive, _with_mask),
        spellings={f"ops.{name}": lambda x, keep: _doubled(x, getattr(ops, name)(x, 1 - keep))},
        dtypes=dtypes,
        numpy_reference=lambda x, keep: np.asarray(x + x),
        samples=lambda rng, x: [(np.asarray(rng.uniform(1, 50, shape(x))).astype(x.dtype), 0.5)],
        example={"x": matrix("float32").reshape(2, 3, 1, 2), "keep_prob": 0.5},
        bad_inputs=(Bad("above_one", {"keep_prob": 1.5}, ValueError), Bad("x_none", {"x": None}, TypeError)),
        thorough=False,
    )


def _weights(rng, x):
    if x.ndim in (1, 2):
        weights = rng.integers(0, 3, x.shape).astype(x.dtype)
        weights[..., [0, -1]] = 1
        yield weights, 5


def _possible(x, picks):
    assert picks.dtype == int32
    return ops.gather_elements(x.astype(float32), -1, picks) > 0


RECORDS = (
    _drawing(
        P.UniformReal, 0, 1, float32, lambda op, x, seed: op(seed)(x.shape),
        rand=lambda x, seed: ops.rand(x.shape, seed=seed),
        rand_like=lambda x, seed: ops.rand_like(x, seed, dtype=float32),
        bernoulli=lambda x, seed: ops.bernoulli(x, 0.0, seed).astype(float32),
        uniform=lambda x, seed: ops.uniform(x.shape, *_bounds(0.25, 0.5, float32), seed),
    ),
    _drawing(
        P.StandardNormal, -7, 7, float32, lambda op, x, seed: op(seed)(x.shape),
        randn=lambda x, seed: ops.randn(x.shape, seed=seed),
        randn_like=ops.randn_like,
        standard_normal=lambda x, seed: ops.standard_normal(x.shape, seed),
        normal=lambda x, seed: ops.normal(x.shape, 100.0, 0.5, seed) - 100,
    ),
    _drawing(
        P.UniformInt, -2, 3, int32, lambda op, x, seed: op(seed)(x.shape, *_bounds(-2, 3, int32)),
        randint=lambda x, seed: ops.randint(-2, 3, x.shape, seed, dtype=int32),
        randperm=lambda x, seed: (ops.randperm(x.size, seed, dtype=int32) % 3).reshape(x.shape),
        randint_like=lambda x, seed: ops.randint_like(x, -2, 3, seed, dtype=int32),
    ),
    Record(
        primitive=configured(P.Multinomial, lambda op, x, count: _possible(x, op()(x, count))),
        spellings={"ops.multinomial": lambda x, count: _possible(x, ops.multinomial(x, count))},
        dtypes=FLOATS + INTEGERS,
        numpy_reference=lambda x, count: np.ones((*x.shape[:-1], count), bool),
        samples=_weights,
        example={"x": np.eye(4, dtype=np.float32)[::-1], "num_samples": 3},
        bad_inputs=(
            Bad("negative", {"x": np.array([9, -2], np.float32)}, ValueError, (-2,)),
            Bad("nan", {"x": np.array([1, np.nan], np.float32)}, ValueError, ("nan",)),
            Bad("no_weight", {"x": np.array([[1, 1], [0, 0]], np.float32)}, ValueError),
            Bad("three_axes", {"x": np.ones((2, 2, 2), np.float32)}, ValueError),
            Bad("count_negative", {"num_samples": -1}, ValueError, (-1,)),
        ),
        thorough=False,
        domain=None,
    ),
    _dropping(P.Dropout, "dropout", FLOATS, lambda x: x.shape),
    _dropping(P.Dropout2D, "dropout2d", FLOATS + INTEGERS, lambda x: (*x.shape, 2, 3, 1, 2)[:4]),
)  # fmt: skip
