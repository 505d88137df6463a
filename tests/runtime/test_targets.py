"""The operator tests again, for the CPUs that this one can stand in for."""

import os

import pytest

from msops.kernels.target import Target, target

from ..processes import run_python

pytestmark = pytest.mark.level1

AVX2 = "+ssse3,+sse4.1,+sse4.2,+popcnt,+avx,+avx2,+bmi,+bmi2,+fma,+f16c"
CPUS = {
    "generic": "",
    "haswell": AVX2,
    "skylake-avx512": AVX2 + ",+avx512f,+avx512bw,+avx512dq,+avx512vl",  # no permutation of bytes across a register
}


@pytest.mark.parametrize("cpu", CPUS)
def test_operators_on(cpu):
    if "NUMBA_CPU_NAME" in os.environ or not target().is_x86:
        pytest.skip("needs to run on an x86 CPU as it is")
    if not set(filter(None, CPUS[cpu].split(","))) <= set(target().features.split(",")):
        pytest.skip(f"this CPU cannot run code for {cpu}")
    selection = (
        ["-k", "int8 or bool"] if cpu == "skylake-avx512" else ["--deselect", "tests/ops/test_upstream_cases.py"]
    )
    output = run_python("-m", "pytest", "-q", "tests/ops", *selection, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=CPUS[cpu])
    assert " passed" in output


def test_switching_off_a_feature_switches_off_those_that_need_it():
    features = CPUS["skylake-avx512"]
    assert Target("x86_64", "", features).register_bytes == 64
    assert Target("x86_64", "", features.replace("+avx512f", "-avx512f")).register_bytes == 32
    assert Target("x86_64", "", features.replace("+avx,", "-avx,")).register_bytes == 16
