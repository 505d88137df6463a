"""Hold every library to AVX2, as on a CPU without AVX-512. Each reads its settings when its process starts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

_SETTINGS = {
    # msops, and the probe that finds the limit
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+popcnt,+lzcnt,+movbe,+sse3,+ssse3,+sse4.1,+sse4.2",
    # The names of several versions of NumPy, which only warns of those that it does not know
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",  # torch's kernels, and the vectors that Inductor writes
    "TORCHINDUCTOR_CPP_MARCH": "haswell",  # what the C++ compiler makes of Inductor's other loops
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "DNNL_MAX_CPU_ISA": "AVX2",  # in MindSpore's older oneDNN
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD",  # memcpy and memset
}


@contextmanager
def held_to_avx2() -> Iterator[None]:
    """Applies to the processes that are started meanwhile."""
    before = os.environ.copy()
    os.environ.update(_SETTINGS)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
