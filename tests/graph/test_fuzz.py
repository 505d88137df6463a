"""A sample of the random programs, and checks on the fuzzer itself."""

import itertools

import numpy as np
import pytest

import msops as ms
from msops import ops

from ..processes import run_python
from .fuzz import programs
from .fuzz.builder import INSTANCES
from .fuzz.programs import THEMES, generate, report

pytestmark = pytest.mark.level1

GROUPS = [programs.ELEMENTWISE, programs.SMOOTH, *[group for group, _ in programs.OPTIONAL]]
FAMILIES = {family.__name__ for group in GROUPS + [theme for _, theme, _ in THEMES] for family in group}


def covering_skeletons():
    """Few skeletons that have every family between them, and then one of each theme."""
    candidates = {*range(60), *range(0, 100 * len(THEMES), len(THEMES))}  # the first theme has the longest programs
    families = {n: {statement.family for statement in generate(n * INSTANCES).statements} for n in sorted(candidates)}
    chosen, left = [], set(FAMILIES)
    while left:
        chosen.append(best := max(families, key=lambda n: len(families[n] & left)))
        assert families[best] & left, f"no program has {left}"
        left -= families[best]
    return [*chosen, *range(len(THEMES))]


def test_random_programs():
    for skeleton in covering_skeletons():
        for seed in range(skeleton * INSTANCES, skeleton * INSTANCES + 3):
            failure = report(seed)
            assert failure is None, failure[1]


def test_random_programs_stay_in_bounds():
    run_python("-m", "tests.graph.fuzz", "--start", "2000", "--count", "28", "--step", "5", MSOPS_CHECK_BOUNDS=1)


def test_two_sums_in_one_loop_may_differ_in_their_order_of_axes(rng):
    x, y = np.asfortranarray(rng.integers(9, size=(17, 7, 2)), "f4"), rng.integers(9, size=(17, 7, 2)).astype("f4")

    @ms.jit
    def sums(x, y):
        doubled = x * 2
        return doubled.sum(0, keepdims=True) + 1, (y * doubled).sum(0, keepdims=True) + 1

    first, second = sums(ms.Tensor.from_numpy(x), ms.Tensor(y))
    assert (first.tolist(), second.tolist()) == ([(2 * x.sum(0) + 1).tolist()], [(2 * (x * y).sum(0) + 1).tolist()])


def test_a_printed_program_runs():
    assert run_python("-c", generate(0).source()).count("mode") == 4


def failures_with_a_scaled_operator(name, mode, factor, monkeypatch):
    """The failures among a few programs that use `ops.<name>`, when its results in `mode` are off by `factor`."""
    right = getattr(ops, name)

    def scaled(*args):
        result = right(*args)
        return result * (factor if ms.get_context("mode") == mode and result.dtype == ms.float32 else 1)

    monkeypatch.setattr(ops, name, scaled)
    seeds = (seed for seed in itertools.count(0, len(THEMES) * INSTANCES) if f"ops.{name}(" in generate(seed).source())
    return filter(None, map(report, itertools.islice(seeds, 6)))


@pytest.mark.parametrize("broken_mode", [ms.GRAPH_MODE, ms.PYNATIVE_MODE], ids=["graph", "pynative"])
@pytest.mark.parametrize("name", ["exp", "mean"])
def test_a_small_error_is_found(name, broken_mode, monkeypatch):
    assert any(failures_with_a_scaled_operator(name, broken_mode, 1.01, monkeypatch))


def test_a_sum_may_round_differently_in_graph_mode(monkeypatch):
    assert not list(failures_with_a_scaled_operator("softmax", ms.GRAPH_MODE, 1 + 2**-23, monkeypatch))


def test_a_wrong_gradient_is_found(monkeypatch):
    right = ops.tanh
    monkeypatch.setattr(ops, "tanh", lambda x: right(x) * 0.9 + ops.stop_gradient(right(x)) * 0.1)
    seeds = [n * INSTANCES for n in range(400) if THEMES[n % len(THEMES)][2]]
    seeds = (seed for seed in seeds if "float64" in (source := generate(seed).source()) and "ops.tanh(" in source)
    assert any("finite differences" in failure[0] for failure in filter(None, map(report, itertools.islice(seeds, 6))))
