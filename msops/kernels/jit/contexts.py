"""Numba contexts that know only numbers, tuples and ranges.

The usual ones first import Numba's support for NumPy, strings and containers, which takes longer than compiling a
kernel, and then try all of it on every operator that they type.
"""

from __future__ import annotations

import copy
import functools
import importlib
from typing import Any

from numba.core import cpu, typing


@functools.cache
def _without_attributes(registry: Any) -> Any:
    """Installing any of Numba's overloaded attributes would load the usual contexts after all."""
    functions_only = copy.copy(registry)
    functions_only.attributes = []
    return functions_only


class _TypingContext(typing.Context):
    def load_additional_registries(self) -> None:
        pass

    def install_registry(self, registry: Any) -> None:
        super().install_registry(_without_attributes(registry))


class _TargetContext(cpu.CPUContext):
    def load_additional_registries(self) -> None:
        for name in ("builtins", "iterators", "numbers", "rangeobj", "tupleobj"):
            importlib.import_module(f"numba.cpython.{name}")  # each registers itself

    def post_lowering(self, module: Any, library: Any) -> None:
        """The usual one links in Numba's memory management, and kernels allocate nothing."""


typing_context = _TypingContext()
target_context = _TargetContext(typing_context)
