"""The bounds in `docs/accuracy.md`, measured against results in a wider type."""

import re

import numpy as np
import pytest

from msops import ops
from msops.ops.math_ops.base import FloatUnary

from ..processes import ROOT
from . import math_references as refs
from .arrays import bits, special_values
from .checks import Net, assert_same, run

pytestmark = pytest.mark.level1


class ExpOfNonpositive(FloatUnary):
    formula = "maths.exp_of_nonpositive(-abs({0}))"


class OnScalars(FloatUnary):
    """Functions with code that depends on the width, on the first lane alone."""

    formula = "splat(maths.sin({0}[0]) + maths.exp(-{0}[0]) + maths.log({0}[0]) + maths.fmod({0}[0], 3), {0}.width)"


class GeluOnScalars(FloatUnary):
    formula = "splat(maths.gelu({0}[0]), {0}.width)"


_INVERSES = ("asin", "acos", "atan", "asinh", "acosh", "atanh")
FUNCTIONS = {
    **{name: (getattr(ops, name), getattr(np, name)) for name in ("exp", "expm1", "log", "log1p", "sin", "cos")},
    **{name: (getattr(ops, name), getattr(np, name)) for name in ("sinh", "cosh", "tanh")},
    **{name: (getattr(ops, name), getattr(refs, name)) for name in ("rsqrt", "sigmoid", "erf", "erfc", "erfinv")},
    **{name: (getattr(ops, name), getattr(np, name)) for name in ("tan", "log2", "log10")},
    **{name: (getattr(ops, name), getattr(np, "arc" + name[1:])) for name in _INVERSES},
    **{name: (getattr(ops, name), getattr(refs, name)) for name in ("logsigmoid", "elu", "selu")},
    "softplus": (ops.Softplus(), refs.softplus),
    "exp_of_nonpositive": (ExpOfNonpositive(), lambda x: np.exp(-abs(x))),
}
#: Their error is in ulps of the input
GATED = {
    **{name: (getattr(ops, name), getattr(refs, name)) for name in ("gelu", "fast_gelu", "silu", "mish")},
    "GeLU": (ops.GeLU(), refs.gelu_tanh),
}
_SLOW_REFERENCES = {"erf": 5_000, "erfc": 3_000, "erfinv": 1_000, "gelu": 3_000}
_TABLE = re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", (ROOT / "docs/accuracy.md").read_text("utf-8"), re.MULTILINE)
BOUNDS = {name: float(bound) for name, bound in _TABLE}

_WIDE_ENOUGH = pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long double is too narrow")
for_each_width = pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=_WIDE_ENOUGH)])


def assert_within(bound, result, exact, *args):
    """Infinities, NaNs and signs must be those of the rounded `exact`."""
    info = np.finfo(result.dtype)
    with np.errstate(all="ignore"):
        nearest = exact.astype(result.dtype)
        ulp = np.ldexp(exact.dtype.type(1), np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant)
        errors = np.where(exact == 0, np.where(result == 0, 0, np.inf), abs(result - exact) / ulp)
    finite = np.isfinite(nearest)
    assert_same(result[~finite], nearest[~finite], max_ulp=0)
    assert (np.signbit(result) == np.signbit(nearest))[finite].all()
    worst = np.argmax(np.where(finite, errors, 0))
    assert errors[worst] <= bound, f"{errors[worst]} ulp at {[arg[worst] for arg in args]}"


def sweep(dtype, count, rng):
    """Dense ranges, any bit pattern, and the neighbours of each place where some function changes its ways."""
    info = np.finfo(dtype)
    tiny, top = np.log(float(info.smallest_subnormal)), np.log(float(info.max))
    edges = [top, top + np.log(2), -tiny, np.log(2) - tiny, -np.log(info.tiny), info.tiny, info.eps, 2**17, 2**40]
    edges += [*np.arange(1, 130) / 16, *np.arange(1, 120) * np.log(2) / 4, *np.arange(1, 400) * np.pi / 2]
    edges += [*rng.integers(1, 2**17, 300) * np.pi / 2, *rng.integers(1, 2**40, 300) * np.pi / 2]
    edges += [
        6381956970095103 * 2.0**797 if dtype == "float64" else 16367173 * 2.0**72
    ]  # nearest to a multiple of pi/2
    near = (np.array(edges, dtype).view(f"i{info.bits // 8}")[:, None] + np.arange(-4, 5, dtype=np.int8)).view(dtype)
    dense = [rng.uniform(-limit, limit, count).astype(dtype) for limit in (0.3, 1, 2, 10, 5 - tiny, 2e5)]
    patterns = np.frombuffer(rng.bytes(count * info.bits // 8), dtype)
    subnormals = rng.integers(0, 1 << info.nmant, 1000, bits(patterns).dtype).view(dtype)
    near_one = (1 + rng.choice([-1, 1], count // 4) * 2 ** rng.uniform(-info.nmant - 1, 0, count // 4)).astype(dtype)
    return np.concatenate([*dense, near_one, patterns, subnormals, near.ravel(), -near.ravel(), special_values(dtype)])


@for_each_width
@pytest.mark.parametrize("name", FUNCTIONS)
def test_bound(name, dtype, rng):
    function, exact = FUNCTIONS[name]
    x = sweep(dtype, _SLOW_REFERENCES.get(name, 100_000 if dtype == "float32" else 20_000), rng)
    (result,) = run(function, x)
    assert_within(BOUNDS[name], result, refs.unrounded(exact, x), x)
    order = rng.permutation(x.size)[:20_001]  # other lanes, and other neighbours to send them down a slow path
    assert_same(run(function, x[order]), result[order], max_ulp=0)


@for_each_width
@pytest.mark.parametrize("name", GATED)
def test_gated_activations(name, dtype, rng):
    function, exact = GATED[name]
    x = sweep(dtype, _SLOW_REFERENCES.get(name, 20_000), rng)
    x = x[abs(x) < np.finfo(dtype).max]
    (result,) = run(function, x)
    errors = abs(result - refs.unrounded(exact, x)) / np.spacing(abs(x))
    assert errors.max() <= BOUNDS[name], f"{errors.max()} ulp at {x[errors.argmax()]}"
    assert (result[x < -1000] == 0).all()
    assert (np.signbit(result) == np.signbit(x)).all()
    ends = np.array([-np.inf, np.inf, np.nan], dtype)
    assert_same(run(function, ends), np.where(ends < 0, -0.0, ends), max_ulp=0)


@for_each_width
@pytest.mark.parametrize(("name", "exact"), [("atan2", np.arctan2), ("hypot", np.hypot)])
def test_functions_of_a_point(name, exact, dtype, rng):
    x, specials = sweep(dtype, 20_000, rng), special_values(dtype)
    with np.errstate(all="ignore"):
        pairs = [(x, rng.permutation(x)), (x, x * rng.uniform(-3, 3, x.size).astype(dtype))]
    for y, x in [*pairs, (specials.repeat(specials.size), np.tile(specials, specials.size))]:
        assert_within(BOUNDS[name], *run(getattr(ops, name), y, x), refs.unrounded(exact, y, x), y, x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logarithms_of_the_powers_of_their_base_are_whole(dtype):
    info = np.finfo(dtype)
    n = np.arange(info.minexp - info.nmant, info.maxexp)
    assert_same(run(ops.log2, np.ldexp(np.ones(n.size, dtype), n)), n.astype(dtype))
    n = np.arange(-37, 39)
    assert_same(run(ops.log10, np.array([f"1e{k}" for k in n], dtype)), n.astype(dtype))


def test_every_float16():
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    results = run(Net(lambda x: [function(x) for function, _ in FUNCTIONS.values()]), x)
    for result, (function, exact) in zip(results, FUNCTIONS.values(), strict=True):
        assert_within(0.501, result, refs.unrounded(exact, x), x)
        with np.errstate(all="ignore"):
            assert_same(result, run(function, x.astype(np.float32))[0].astype(np.float16), max_ulp=0)


@for_each_width
def test_pow(dtype, rng):
    x = sweep(dtype, 20_000, rng)
    with np.errstate(all="ignore"):
        across_the_range = rng.uniform(-1.2, 1.05, x.size) * np.log(float(np.finfo(dtype).max)) / np.log(abs(x))
        exponents = [y.astype(dtype) for y in (across_the_range, np.rint(across_the_range), rng.permutation(x))]
    for y in exponents:
        assert_within(BOUNDS["pow"], *run(ops.pow, x, y), refs.unrounded(np.power, x, y), x, y)
    for exponent in (3, 4, -2, -0.5):
        exact = refs.unrounded(np.power, x, np.full_like(x, exponent))
        assert_within(BOUNDS["pow"], *run(ops.pow, x, exponent), exact, x)


@for_each_width
def test_pow_of_positive_numbers_does_not_depend_on_the_neighbours(dtype):
    """Only a vector with a base that is not positive and finite looks for special cases."""
    x, y = special_values(dtype), np.concatenate([special_values(dtype), np.array([0.5, -3, 1e30], dtype)])
    x = x[np.isfinite(x) & (x > 0)].repeat(64)
    y = y[~np.isnan(y), None]
    assert_within(BOUNDS["pow"], *[a.ravel() for a in (*run(ops.pow, x, y), refs.unrounded(np.power, x, y))])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_powers_that_a_float_can_hold_are_exact(dtype):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    cases = [(x, y, x**y) for x in range(-300, 300) for y in range(54) if abs(x**y) <= limit]
    cases += [(2, y, 2.0**y) for y in range(-149, 128)] + [(x * x, 0.5, x) for x in range(4000)]
    x, y, expected = np.array(cases, dtype).T.copy()
    assert_same(run(ops.pow, x, y), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scalars_give_the_bits_of_vectors(dtype):
    vectors = Net(lambda x: x.sin() + (-x).exp() + x.log() + x.fmod(3))
    for value in (1e-40, 0.7, 1.0, 95.0, 1e30, np.inf):
        x = np.full(1, value, dtype)
        assert_same(run(OnScalars(), x), run(vectors, x), max_ulp=0)


def test_gelu_gives_the_same_bits_at_every_width(rng):
    x = rng.uniform(-6, 6, 300).astype("float32")
    (expected,) = run(ops.gelu, x)
    assert_same(run(Net(lambda x: ops.gelu(x).double()), x), expected.astype("float64"))
    assert_same(run(GeluOnScalars(), x[:1]), expected[:1])
