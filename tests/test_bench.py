"""The benchmark command measures the right things and notices wrong results. Nothing here asserts on a time."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from msops.bench import cases, cli, suites
from msops.bench.inputs import Input
from msops.bench.libraries import INTERFACES, numpy_peer
from msops.bench.measure import measure_calls
from msops.bench.process import Process
from msops.bench.random_cases import random_cases
from msops.bench.reference import Reference, as_tuple
from msops.bench.report import render
from msops.bench.results import Row
from msops.bench.worker import Problem, Worker

pytestmark = [pytest.mark.level1, pytest.mark.platform_x86_cpu, pytest.mark.env_onecard]


def test_random_cases_depend_only_on_seed_and_number():
    drawn = random_cases(1, 300, 10**8)
    assert drawn[:20] == random_cases(1, 20, 10**8) != random_cases(2, 20, 10**8)
    assert all(1 <= case.size <= 10**8 for case in drawn)
    assert {len(case.inputs[0].shape) for case in drawn} == {1, 2, 3, 4, 5}
    assert len({x.layout for case in drawn for x in case.inputs}) == 5
    assert len({x.dtype for case in drawn for x in case.inputs}) == 12


def test_random_cases_are_valid_and_count_their_bytes():
    for case in random_cases(0, 300, 2000):
        bases = case.build_bases()
        reference = Reference(case, bases)
        results = as_tuple(case.bind(numpy_peer.OPERATORS)(*case.arguments(bases)))
        assert reference.mismatch(results, stable_ties=False) is None, case.name
        assert case.traffic.written == sum(result.nbytes for result in results), case.name


def test_only_peers_may_pick_any_tie():
    case = cases.kthvalue(Input((6, 50), data="few-valued"), 20, 1)
    (x,) = case.build_bases()
    reference = Reference(case, [x])
    values, indices = reference.expected
    np.testing.assert_array_equal(indices, np.argsort(x, axis=1, kind="stable")[:, 19])
    first_ties = np.argmax(x == values[:, None], axis=1)
    assert reference.mismatch([values, first_ties], stable_ties=False) is None
    assert reference.mismatch([values, first_ties], stable_ties=True)


@pytest.mark.parametrize("wrong", [np.sinh, lambda x: np.cosh(x, dtype="float64"), lambda x: np.cosh(x)[1:]])
def test_a_wrong_result_is_not_timed(monkeypatch, wrong):
    monkeypatch.setattr(numpy_peer, "OPERATORS", numpy_peer.OPERATORS._replace(cosh=wrong))
    worker = Worker("numpy")
    assert worker.prepare(cases.cosh(Input((9,))), ["numpy"])["numpy"].kind == "wrong"
    assert worker.time_round() == {}


def test_a_case_can_be_a_graph_of_operators():
    def cosh_twice(operators, x):
        return operators.cosh(operators.cosh(x * 0.25))

    case = cases.Case("Fused", "cosh twice", cosh_twice, (Input((9,)),), 9, exact=False)
    assert Worker("numpy").prepare(case, ["numpy"]) == {}


def test_a_failing_peer_costs_one_case():
    suite = replace(suites.TINY, rounds=1)
    with Process("numpy", sys.executable) as process:
        bad = measure_calls(suite, cases.bitwise_or(Input((3,)), 1), {"numpy": process})
        good = measure_calls(suite, suite.cases[0], {"numpy": process})
    assert bad.problems["numpy"].kind == "error"
    assert not bad.failed
    assert good.seconds("numpy")


def test_the_ratio_is_against_the_fastest_right_peer():
    times = {"function": [9.0, 2.0, 1.0], "numpy": [8.0], "torch": [6.0], "jax": [1.0], "plain stores": [1.0]}
    row = Row(suites.LARGE, suites.LARGE.cases[0], times, {"jax": Problem("crashed", "exit status -11")})
    assert (row.rival("function"), row.ratio("function"), row.limit) == ("torch", 3.0, 1.0)
    assert "3.00x" in render(suites.LARGE, [row])


def test_a_wrong_msops_result_fails_the_command(monkeypatch, capsys):
    def wrong(suite, case, processes):
        return Row(suite, case, problems={"function": Problem("wrong", "result 0 has wrong values")})

    monkeypatch.setattr(cli, "measure_calls", wrong)
    assert cli.main(["tiny", "--peers", "none"]) == 1
    assert "msops function: wrong" in capsys.readouterr().out


@pytest.mark.parametrize(
    "argv", [["huge"], ["--peers", "cupy"], ["--only", "("], ["--only", "nothing"], ["--rounds", "0"], ["--chart", "a"]]
)
def test_bad_options_are_refused(argv):
    with pytest.raises(SystemExit, match="2"):
        cli.main(argv)


def test_the_command_times_every_interface(tmp_path):
    path = tmp_path / "results.json"
    options = ["--count", "2", "--max-size", "100", "--peers", "numpy", "--rounds", "1", "--json", str(path)]
    assert cli.main(["random", *options]) == 0
    for row in json.loads(path.read_text())["suites"]["random"]:
        assert set(row["seconds"]) == {*INTERFACES, "numpy"}
