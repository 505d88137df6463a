"""Every family of kernels again, for the CPUs that this one can stand in for, and compiled for aarch64."""

import itertools
import os
import pickle
import re
import sys

import numpy as np
import pytest

from msops.kernels.target import Target, target

from ..ops.checks import assert_same
from ..processes import ROOT, run_python
from .tour import FAMILIES

pytestmark = pytest.mark.level1

AVX2 = "+ssse3,+sse4.1,+sse4.2,+popcnt,+avx,+avx2,+bmi,+bmi2,+fma,+f16c"
CPUS = {
    "generic": "",
    "haswell": AVX2,
    "skylake-avx512": AVX2 + ",+avx512f,+avx512bw,+avx512dq,+avx512vl",  # no permutation of bytes across a register
}
MODULES = {
    "formulas": "elementwise permutation",
    "arranging": "compress copy fill gather positions repeats scatter triangles",
    "ordering": "extremes kth kth_long ordering search sort sort_values",
    "reducing": "checking interleaving layer_norm scan",
    "products": "products.batches products.dots products.tiles",
    "windows": "resampling sliding.direct sliding.fetching sliding.marching sliding.packing sliding.windows "
    "sliding.winograd",
}


def results_of(family, folder, **environment):
    run_python("-m", "tests.runtime.tour", family, folder / "results", **environment)
    return pickle.loads((folder / "results").read_bytes())


@pytest.mark.parametrize(
    ("cpu", "family"),
    [*itertools.product(["generic", "haswell"], FAMILIES), ("skylake-avx512", "arranging")],
)
def test_another_cpu_gives_this_ones_results_within_bounds(cpu, family, tmp_path):
    if "NUMBA_CPU_NAME" in os.environ or not target().is_x86:
        pytest.skip("needs to run on an x86 CPU as it is")
    if not set(filter(None, CPUS[cpu].split(","))) <= set(target().features.split(",")):
        pytest.skip(f"this CPU cannot run code for {cpu}")
    theirs = results_of(family, tmp_path, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=CPUS[cpu], MSOPS_CHECK_BOUNDS=1)
    for number, (actual, expected) in enumerate(zip(theirs, results_of(family, tmp_path), strict=True)):
        if expected.dtype.kind != "f" or family == "ordering":
            assert_same(actual, expected, note=f"in result {number}")
        elif family == "formulas":
            assert_same(actual, expected, 6, f"in result {number}")
        else:
            tolerance = (2 if expected.itemsize == 2 else 64) * np.finfo(expected.dtype).eps * abs(expected).max()
            np.testing.assert_allclose(actual, expected, 0, tolerance, err_msg=f"in result {number}")


@pytest.mark.skipif(sys.platform != "linux", reason="looks at ELF files")
@pytest.mark.parametrize("family", FAMILIES)
def test_kernels_compile_for_aarch64(family):
    assert set(run_python("-m", "tests.runtime.tour", family, "--arm").split()) >= set(MODULES[family].split())


def test_the_tour_has_every_module_of_kernels():
    sources = "".join(path.read_text() for path in (ROOT / "msops").rglob("*.py"))
    named = set(re.findall(r'\bKernel\(\s*"([\w.]+)"', sources)) - {"bounds", "user", "launch", "pool", "recording"}
    assert named == set(" ".join(MODULES.values()).split()) | {"weaving"}  # which only AVX-512 has


def test_switching_off_a_feature_switches_off_those_that_need_it():
    features = CPUS["skylake-avx512"]
    assert Target("x86_64", "", features).register_bytes == 64
    assert Target("x86_64", "", features.replace("+avx512f", "-avx512f")).register_bytes == 32
    assert Target("x86_64", "", features.replace("+avx,", "-avx,")).register_bytes == 16
