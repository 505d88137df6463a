import inspect
import json
import re

import numpy as np
import pytest

import msops as ms
from msops import Tensor, nn, ops

pytestmark = pytest.mark.level1


class Net(nn.Cell):
    def construct(self, x):
        y = ops.cosh(x * 2.0)
        if y.sum() > 0:
            y = y + 1.0
        return y


FIRST = inspect.getsourcelines(Net.construct)[1] + 1


def ones(*shape):
    return Tensor(np.ones(shape, np.float32))


def test_explain_shows_graphs_fusion_source_and_splits(mode):
    explanation = ms.explain(Net(), ones(2, 3))
    text = str(explanation)
    np.testing.assert_allclose(explanation.result.asnumpy(), np.cosh(2) + 1, rtol=1e-6)
    assert re.search(
        rf'graph 1 of 2: split: Python needed a value, in ".*test_diagnostics.py", line {FIRST + 1}\n', text
    )
    assert re.search(rf"v1: float32\[2, 3\] = Cosh\(v0\)  # .*line {FIRST}\n", text)
    assert "for v0 Mul, v1 Cosh, v2 ReduceSum" in text
    assert "maths.cosh(" in text


def test_explain_says_why_it_planned_again():
    net = Net()
    net(ones(11, 7))
    assert [run.planned_because for run in ms.explain(net, ones(11, 7)).runs] == ["", ""]
    assert "operand 1 was float32[11, 7] and is now float32[12, 7]" in ms.explain(net, ones(12, 7)).runs[0].caption


def test_explain_says_when_other_results_are_kept():
    def function(x, keep):
        y = x.sinh()
        return (y.neg(), y) if keep else y.neg()

    ms.jit(function)(ones(13), False)
    assert ms.explain(function, ones(13), True).runs[0].planned_because == "other results are kept than before"


def test_the_picture_declares_every_node_that_an_edge_names():
    weight = ms.Parameter(ones(2, 3))
    dot = ms.explain(lambda x: ops.assign(weight, Net()(x).T.T), ones(2, 3)).dot
    declared = set(re.findall(r"^(\w+_\w+) \[", dot, re.MULTILINE))
    assert {name for edge in re.findall(r"^(\w+) -> (\w+)", dot, re.MULTILINE) for name in edge} == declared
    assert dot.count("{") == dot.count("}")
    assert "style=filled" in dot
    assert "style=dashed" in dot


def test_profile_names_lines_and_writes_a_trace(mode, tmp_path):
    net, x = Net(), ones(300, 500)
    with ms.profile(tmp_path / "trace.json") as profile:
        results = [net(x), net(x)]
        x[0] = 0.0
    net(x)
    np.testing.assert_allclose(results[1].asnumpy(), np.cosh(2) + 1, rtol=1e-6)
    assert x[0].sum() == 0
    with_cosh = [event for event in profile.events if "Cosh" in event.operators]
    assert [event.operators for event in with_cosh] == [["Mul + Cosh + ReduceSum", "Cosh"][mode]] * 2
    assert with_cosh[0].lines[0].endswith(f"line {FIRST}")
    assert profile.events[-1].operators == "Copy"
    assert "Cosh" in str(profile)
    trace = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [(event["name"], event["ph"]) for event in trace] == [(event.operators, "X") for event in profile.events]


def test_errors_pass_through_both():
    def bad(x):
        return ops.gather_d(x, 0, Tensor([9]))

    with pytest.raises(IndexError, match="got 9"):
        ms.explain(bad, ones(2))
    with pytest.raises(IndexError, match="got 9"), ms.profile():
        bad(ones(2))
    assert (ones(1) + 1).tolist() == [2]
