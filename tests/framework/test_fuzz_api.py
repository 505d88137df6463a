"""A sample of the API fuzzer's calls, and checks on the fuzzer itself."""

import subprocess
import sys

import pytest

from ..fuzz_api import values
from ..processes import ROOT, run_python

pytestmark = [pytest.mark.level1, pytest.mark.skipif(sys.platform != "linux", reason="the fuzzer reads /proc")]


def test_a_sample_of_the_names():
    run_python("-m", "tests.fuzz_api", "--count", "30", "--share", "1/40")


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("x.missing", "AttributeError at"),
        ("x * ms.get_context('mode')", "the modes' results differ"),
        ("os.kill(os.getpid(), 11)", "killed by SIGSEGV"),
        ("any(False for _ in range(10**12))", "too slow"),
    ],
)
def test_a_fault_is_found(body, verdict):
    program = f"""
import os, sys
from tests.fuzz_api import __main__ as fuzzer, calls, judge
import msops as ms

def cosh(x):
    return {body}

cosh.__module__, ms.ops.cosh, judge.SECONDS, calls.GUESSES = "msops", cosh, 0.3, 5
sys.exit(fuzzer.main())
"""
    command = [sys.executable, "-c", program, "--only", "ops.cosh$", "--count", "0"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=100)
    assert (done.returncode, verdict in done.stdout) == (1, True), done


@pytest.mark.parametrize(
    "call",
    [
        "ops.softmax(4, dtype=ms.float32)",
        "ops.norm(0.5, dtype=ms.float32)",
        "ops.ReduceSum(skip_mode=True)(True)",
        "ops.searchsorted(t((4,)), t((4,)), sorter=(2, 2))",
        "ops.group_norm(t((4, 4)), 2, eps=t((4,)))",
        "t((4,)).masked_scatter(t((4,), 'bool'), float)",
        "nn.PReLU()(4)",
        "nn.LayerNorm((4,))('a')",
        "nn.Embedding(4, 4, use_one_hot=True)(2)",
        "nn.SoftmaxCrossEntropyWithLogits(True)(0.1, 2)",
        "nn.TrainOneStepCell(nn.ReLU(), nn.ReLU())",
        "nn.SGD([Parameter(t((4,)))], loss_scale=2.0)(['a'])",
    ],
)
def test_what_is_no_tensor_is_a_type_error(call):
    with pytest.raises(TypeError, match="For '"):
        eval(call, vars(values))
