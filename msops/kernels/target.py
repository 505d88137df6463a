"""The CPU that kernels are compiled for: the host, unless NUMBA_CPU_NAME or NUMBA_CPU_FEATURES name another."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass
from typing import Any

from msops import collector
from msops.dtype import Type
from msops.kernels.exclusive import undisturbed

CACHE_LINE = 64
_AVX = ("sse3", "ssse3", "sse4.1", "sse4.2", "avx")


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str

    def _has(self, *wanted: str, needs: tuple[str, ...] = ()) -> bool:
        """Whether all of `wanted` are on. Switching off a feature that they need switches them off too."""
        flags = self.features.split(",")
        return self.is_x86 and all(f"+{f}" in flags for f in wanted) and not any(f"-{f}" in flags for f in needs)

    @functools.cached_property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @functools.cached_property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @functools.cached_property
    def avx2(self) -> bool:
        return self._has("avx2", needs=_AVX)

    @functools.cached_property
    def avx512(self) -> bool:
        return self._has("avx512f", "avx512bw", "avx512dq", "avx512vl", "bmi2", needs=(*_AVX, "avx2", "fma", "f16c"))

    @functools.cached_property
    def fma(self) -> bool:
        return self.is_arm or self._has("fma", needs=_AVX)

    @functools.cached_property
    def converts_half(self) -> bool:
        return self.is_arm or self._has("f16c", needs=_AVX)

    @functools.cached_property
    def register_bytes(self) -> int:
        return 64 if self.avx512 else 32 if self.avx2 else 16

    def has_masks(self, itemsize: int) -> bool:
        """Whether a load or a store can leave out some lanes."""
        return self.avx512 or (self.avx2 and itemsize >= 4)

    def permute_width(self, dtype: Type) -> int:
        """How many elements one instruction can put in an order that is chosen at run time, or 0."""
        if self.avx512 and (dtype.itemsize > 1 or self._has("avx512vbmi")):
            return 64 // dtype.itemsize
        if self.avx2 and dtype.itemsize >= 4:
            return 32 // dtype.itemsize
        return 16 // dtype.itemsize if self.is_arm or self._has("ssse3", needs=("sse3",)) else 0

    def permutes_pairs(self, dtype: Type) -> bool:
        """Whether one instruction can pick any lanes of two registers."""
        return self.permute_width(dtype) * dtype.itemsize == 64

    def transpose_width(self, dtype: Type) -> int:
        """The side of the square block that is transposed in registers."""
        return min(self.register_bytes // dtype.itemsize, 16 if self.avx512 else 8)

    @functools.cached_property
    def machine(self) -> Any:
        return self.new_machine()

    def new_machine(self) -> Any:
        import llvmlite.binding as llvm

        # LLVM's loader gets position-independent x86 code wrong once it holds several objects.
        target = llvm.Target.from_triple(self.triple)
        reloc = "static" if self.is_x86 else "default"
        return target.create_target_machine(self.cpu, self.features, opt=2, reloc=reloc, jit=True)


@functools.cache
@undisturbed()
def target() -> Target:
    with collector.importing():
        import llvmlite.binding as llvm  # here, because it takes half as long as importing NumPy

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if cpu == "generic" else llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), cpu, features)


def register_width(dtype: Type) -> int:
    """How many elements fill a vector register."""
    return target().register_bytes // dtype.itemsize
