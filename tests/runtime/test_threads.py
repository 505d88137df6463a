import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from msops import Tensor, context
from msops.runtime.device import cpu_quota

from ..ops.checks import Net
from ..processes import run_program

pytestmark = pytest.mark.level1


def test_concurrent_callers_share_the_pool():
    context.set_context(runtime_num_threads=3)
    net = Net(lambda x, bit: x | bit)

    def work(seed):
        x = np.random.default_rng(seed).integers(0, 1000, 300_000 + seed)
        return all(np.array_equal(net(Tensor(x), bit).asnumpy(), x | bit) for bit in range(60))

    with ThreadPoolExecutor(6) as executor:
        assert all(executor.map(work, range(6)))


@pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="counts threads as Linux lists them")
def test_a_forked_child_gets_workers_of_its_own():
    program = """
        ms.set_context(runtime_num_threads=3)
        x = np.arange(1_000_000)
        assert np.array_equal((Tensor(x) | 1).asnumpy(), x | 1)
        if os.fork() == 0:
            print(np.array_equal((Tensor(x) | 2).asnumpy(), x | 2), len(os.listdir("/proc/self/task")), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    assert run_program(program) == "True 3\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [({}, math.inf), ({"cpu.max": "max 100000"}, math.inf), ({"a/b/cpu.max": "400 100", "a/cpu.max": "150 100"}, 1.5),
     ({"cpu/cpu.cfs_quota_us": "300", "cpu/cpu.cfs_period_us": "100"}, 3),
     ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, math.inf)],
)  # fmt: skip
def test_cgroup_quota(files, expected, tmp_path):
    for name, text in {**files, "membership": "0::/a/b"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path, tmp_path / "membership") == expected
