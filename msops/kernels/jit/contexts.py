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
    def __init__(self) -> None:
        super().__init__()
        self._signatures: dict[Any, Any] = {}

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        """Numba would try each template again for every call, in every round of type inference."""
        key = function, *arguments, *dict(keywords).items()
        if self._signatures.get(key) is None:
            self._signatures[key] = super().resolve_function_type(function, arguments, keywords)
        return self._signatures[key]

    def resolve_value_type(self, value: Any) -> Any:
        """Numba would import its containers to see that `range` is none of them."""
        known = self._lookup_global(value) if callable(value) else None
        return super().resolve_value_type(value) if known is None else known

    def load_additional_registries(self) -> None:
        pass

    def install_registry(self, registry: Any) -> None:
        super().install_registry(_without_attributes(registry))


class _TargetContext(cpu.CPUContext):
    def load_additional_registries(self) -> None:
        for name in ("builtins", "iterators", "numbers", "rangeobj", "tupleobj"):
            importlib.import_module(f"numba.cpython.{name}")  # each registers itself

    def get_abi_sizeof(self, llvm_type: Any) -> None:
        """Only debug information, which kernels lack, uses it. The usual one has LLVM parse a module for the answer."""

    def post_lowering(self, module: Any, library: Any) -> None:
        """The usual one links in Numba's memory management, and kernels allocate nothing."""


typing_context = _TypingContext()
typing_context.refresh()  # first, so that its templates come before the overloads of the modules above
target_context = _TargetContext(typing_context)
