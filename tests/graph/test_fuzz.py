"""A sample of the random programs, and checks on the fuzzer itself."""

import itertools

import pytest

import msops as ms
from msops import ops

from ..processes import run_python
from .fuzz import statements
from .fuzz.builder import INSTANCES
from .fuzz.runner import report
from .fuzz.statements import generate

pytestmark = pytest.mark.level1

SKELETONS = range(40)


@pytest.mark.parametrize("skeleton", SKELETONS)
def test_random_programs(skeleton):
    for seed in range(skeleton * INSTANCES, skeleton * INSTANCES + 3):
        failure = report(seed)
        assert failure is None, failure[1]


def test_the_sample_has_every_family():
    groups = ("ELEMENTWISE", "VIEWS", "ALONG_AXES", "WRITES", "STATE", "PYTHON")
    families = {family.__name__ for group in groups for family in getattr(statements, group)}
    assert {statement.family for n in SKELETONS for statement in generate(n * INSTANCES).statements} == families


def test_a_printed_program_runs():
    assert run_python("-c", generate(0).source()).count("mode") == 4


def failures_with_a_scaled_operator(name, mode, factor, monkeypatch):
    """The failures among a few programs that use `ops.<name>`, when its results in `mode` are off by `factor`."""
    right = getattr(ops, name)

    def scaled(*args):
        result = right(*args)
        return result * (factor if ms.get_context("mode") == mode and result.dtype == ms.float32 else 1)

    monkeypatch.setattr(ops, name, scaled)
    seeds = (seed for seed in itertools.count(0, INSTANCES) if f"ops.{name}(" in generate(seed).source())
    return filter(None, map(report, itertools.islice(seeds, 6)))


@pytest.mark.parametrize("broken_mode", [ms.GRAPH_MODE, ms.PYNATIVE_MODE], ids=["graph", "pynative"])
@pytest.mark.parametrize("name", ["exp", "mean"])
def test_a_small_error_is_found(name, broken_mode, monkeypatch):
    assert any(failures_with_a_scaled_operator(name, broken_mode, 1.01, monkeypatch))


def test_a_sum_may_round_differently_in_graph_mode(monkeypatch):
    assert not list(failures_with_a_scaled_operator("softmax", ms.GRAPH_MODE, 1 + 2**-23, monkeypatch))
