import numpy as np
import pytest

import msops as ms
from msops import Tensor, context, ops

from ..ops.checks import Net

pytestmark = pytest.mark.level0


def test_defaults():
    assert (ms.get_context("mode"), ms.get_context("device_target")) == (ms.GRAPH_MODE, "CPU")


def test_settings_and_hints_can_be_read_back():
    context.set_context(mode=np.int64(1), runtime_num_threads=3, max_call_depth=50, jit_config={"jit_level": "O0"})
    assert [context.get_context(key) for key in ("mode", "runtime_num_threads", "max_call_depth")] == [1, 3, 50]


@pytest.mark.parametrize(
    "bad",
    [{"mode": 2}, {"mode": "GRAPH"}, {"mode": 0.0}, {"device_target": "TPU"}, {"device_target": None}, {"colour": 1},
     {"runtime_num_threads": -1}, {"runtime_num_threads": 1.5}, {"save_graphs": "yes"}, {"save_graphs_path": 3}],
    ids=str,
)  # fmt: skip
def test_a_bad_setting_changes_nothing(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        context.set_context(**{"mode": ms.PYNATIVE_MODE, **bad})
    assert context.get_context("mode") == ms.GRAPH_MODE


@pytest.mark.parametrize("device", ["GPU", "Ascend"])
def test_only_the_cpu_is_available(device):
    for choose in (ms.set_device, Tensor(1).to, lambda name: ms.set_context(device_target=name)):
        with pytest.raises(RuntimeError, match="only 'CPU' is available"):
            choose(device)


def test_settings_are_keywords_with_known_names():
    with pytest.raises(TypeError):
        context.set_context(0)
    with pytest.raises(ValueError, match="colour"):
        context.get_context("colour")


def test_save_graphs_writes_each_graph_once(tmp_path):
    net, x = Net(lambda x: ops.cosh(x | 1)), Tensor([1, 2])
    net(x)
    context.set_context(save_graphs=True, save_graphs_path=tmp_path / "graphs")
    net(x)
    net(x)
    (path,) = (tmp_path / "graphs").glob("*.txt")
    assert "v0: int64[2] = BitwiseOr(in0, in1)" in path.read_text()
    assert "v1: float32[2] = Cosh(v0)" in path.read_text()
