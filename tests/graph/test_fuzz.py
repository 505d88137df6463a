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


@pytest.mark.parametrize("broken_mode", [ms.GRAPH_MODE, ms.PYNATIVE_MODE], ids=["graph", "pynative"])
@pytest.mark.parametrize("name", ["exp", "mean"])
def test_a_small_error_is_found(name, broken_mode, monkeypatch):
    right = getattr(ops, name)
    monkeypatch.setattr(ops, name, lambda *args: right(*args) * (1.01 if ms.get_context("mode") == broken_mode else 1))
    seeds = (seed for seed in itertools.count(0, INSTANCES) if f"ops.{name}(" in generate(seed).source())
    assert any(report(seed) for seed in itertools.islice(seeds, 6))
