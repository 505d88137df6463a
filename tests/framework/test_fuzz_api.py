"""A sample of the API fuzzer's calls, and checks on the fuzzer itself."""

import subprocess
import sys

import pytest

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
