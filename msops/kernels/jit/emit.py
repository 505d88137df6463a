"""The place where staged code leaves its instructions, and control flow for it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir

I1, I8, I32, I64 = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64)
VOID = ir.VoidType()

_builders: list[Any] = []  # Numba's compiler lock guards this


@contextlib.contextmanager
def into(builder: Any) -> Iterator[None]:
    _builders.append(builder)
    try:
        yield
    finally:
        _builders.pop()


def builder() -> Any:
    return _builders[-1]


def call(name: str, result: Any, *arguments: Any) -> Any:
    """Call an LLVM intrinsic or a C function, declaring it on first use."""
    module = builder().module
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder().call(module.globals.get(name) or ir.Function(module, signature, name), arguments)


def suffix(llvm_type: Any) -> str:
    """How the name of an overloaded intrinsic spells a type."""
    if isinstance(llvm_type, ir.VectorType):
        return f"v{llvm_type.count}{llvm_type.element.intrinsic_name}"
    return str(llvm_type.intrinsic_name)


def indices(values: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(I32, len(values)), list(values))


def barrier() -> None:
    """No instruction, but the optimiser cannot merge code across it."""
    builder().asm(ir.FunctionType(VOID, []), "", "", [], side_effect=True)
