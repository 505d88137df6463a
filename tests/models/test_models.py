import json

import pytest

from .comparing import EXPECTED, QUICK, differences, observe, sampled

pytestmark = pytest.mark.level1


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("naming|report|model", "GRAPH_MODE"), ("optimizer", "GRAPH_MODE"), ("optimizer", "PYNATIVE_MODE")],
)
def test_the_results_are_mindspores(kind, mode):
    cases = {case: parts for case, parts in json.loads(EXPECTED.read_text()).items() if case.split("/")[0] in kind}
    expected = {f"{case} {part}": value for case, parts in cases.items() for part, value in parts.items()}
    assert expected
    assert differences(sampled(observe(f"^(?={kind})(?:{QUICK})", mode)), expected) == {}
