"""The benchmark command measures the right things and notices wrong results. Nothing here asserts on a time."""

import json
import os
import re
import sys
from dataclasses import replace

import numpy as np
import pytest

from msops.bench import cases, cli, costs, graph_cases, graph_suites, graphs, options, suites
from msops.bench.inputs import Input
from msops.bench.libraries import FIRST_CALL, GRAPH_CELL, INTERFACES, LATER_CALLS, PYNATIVE_CELL, numpy_peer
from msops.bench.measure import measure_calls, measure_costs, measure_first_call
from msops.bench.process import Process
from msops.bench.random_cases import random_cases
from msops.bench.reference import Reference, as_tuple
from msops.bench.report import render
from msops.bench.results import Row
from msops.bench.worker import Problem, Worker
from msops.kernels.target import target

pytestmark = pytest.mark.level1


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


@pytest.mark.skipif(not target().avx2, reason="needs AVX2")
def test_avx2_holds_each_library_for_one_run(capsys):
    before = dict(os.environ)
    assert cli.main(["tiny", "--avx2", "--only", "Cosh", "--peers", "numpy", "--rounds", "1"]) == 0
    shown = capsys.readouterr().out
    assert "256-bit vectors" in shown
    assert re.search(r"- numpy: \S+ (AVX2|X86_V3),", shown)
    assert dict(os.environ) == before


def test_growth_pairs_each_case_with_one_of_ten_times_the_elements():
    sizes = [case.size for case in graph_suites.GROWTH.cases]
    assert sizes[::2] == [case.size for case in [*suites.LARGE.cases, *graph_cases.FUSED[:5]]]
    assert sizes[1::2] == [10 * size for size in sizes[::2]]


def test_a_call_s_memory_includes_a_result_that_the_pool_had_kept():
    suite = replace(graph_suites.GROWTH, rounds=1)
    with Process("msops", sys.executable) as process:
        row = measure_calls(suite, cases.cosh(Input((2**18,))), {"msops": process})
    assert 2**20 <= row.peak_bytes[GRAPH_CELL] < 1.1 * 2**20
    assert "262,144" in render(suite, [row])


def test_graph_cases_have_their_suite_s_sizes_and_names_of_their_own():
    fused, small = graph_cases.FUSED, graph_cases.SMALL_GRAPHS
    assert [case.group for case in fused] == [graph_cases.HEADLINE] * 5 + [graph_cases.MORE] * 30
    assert all(10**5 <= case.size <= 2 * 10**7 for case in fused)
    assert all(case.size < suites.SMALL for case in small)
    assert len({case.name for case in fused + small}) == len(fused + small)


@pytest.mark.parametrize("case", graph_cases.SMALL_GRAPHS, ids=lambda case: case.name)
def test_numpy_agrees_with_the_float64_reference(case):
    assert Worker("numpy").prepare(case, ["numpy"]) == {}


def test_small_probabilities_are_checked_too():
    case = cases.Case("Fused", "softmax", graphs.scaled_softmax, (Input((10**5,)),), 10**5, exact=False)
    reference = Reference(case, case.build_bases())
    (right,) = reference.expected
    assert reference.traffic == (4 * 10**5, 4 * 10**5)
    assert reference.mismatch([right], stable_ties=True) is None
    assert reference.mismatch([right * 1.01], stable_ties=True)
    assert reference.mismatch([right.astype("float64")], stable_ties=True)


def test_a_graph_s_kthvalue_indices_are_checked():
    case = graph_cases.FUSED[0]
    reference = Reference(case, case.build_bases())
    values, indices = reference.expected
    assert reference.mismatch([values, indices], stable_ties=True) is None
    assert reference.mismatch([values, np.zeros_like(indices)], stable_ties=True)


def test_a_fused_case_under_the_floor_misses_the_target():
    suite = graph_suites.FUSED
    rows = [Row(suite, suite.cases[0], {GRAPH_CELL: [1.0], "jax": [peer]}) for peer in (1.4, 100.0)]
    assert "a case under 1.5x" in render(suite, rows)


def test_small_graphs_are_compared_with_torch_and_with_eager_mode():
    suite = graph_suites.SMALL_GRAPHS
    row = Row(suite, suite.cases[0], {GRAPH_CELL: [2.0], PYNATIVE_CELL: [14.0], "torch": [6.0], "jax": [1.0]})
    text = render(suite, [row])
    assert all(part in text for part in ("3.00x", "7.00x", "graph Cell vs PyNative Cell"))


def test_compile_has_three_parts_and_one_peer():
    _, chosen = options.parse(["compile", "--peers", "jax,torch.compile"])
    assert [suite.peers for suite in chosen] == [("torch.compile",), (), ()]


def test_every_new_shape_is_new():
    shapes = []

    def note_shape(operators, x):
        shapes.append(x.shape)

    costs.at_new_shapes(numpy_peer, cases.Case("Fused", "shapes", note_shape, (Input((2, 3)),), 6))
    new = [shape for shape in shapes if shape != (2, 3)]
    assert new[::2] == new[1::2] == sorted(set(new))
    assert len(new) > 100


def test_first_calls_and_costs_are_measured_in_new_processes():
    case, pythons = cases.cosh(Input((9,))), {"msops": sys.executable}
    assert measure_first_call(graph_suites.COMPILE, case, pythons).seconds(graph_suites.COMPILE.columns[0])
    row = measure_costs(graph_suites.NEW_SHAPES, case, pythons)
    assert set(row.rounds) == set(graph_suites.NEW_SHAPES.columns)
    assert "under 20" in render(graph_suites.NEW_SHAPES, [row])


def test_a_chain_has_time_and_memory_for_first_and_later_calls():
    seconds, peak_bytes = costs.of_chain(numpy_peer, graph_cases.CHAINS[0])
    assert set(seconds) == set(peak_bytes) == {FIRST_CALL, LATER_CALLS}
