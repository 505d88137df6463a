"""Numba's front end, from a Python function to LLVM text.

`njit` would also run twenty passes for features that kernels do not use, optimise twice and generate code for this
process, which we never call: the cache needs an object file. Leaving those out halves the time to compile.

One consequence: a variable has one type throughout a kernel, and one that is set to a global constant cannot change.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types
from numba.core import codegen, compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager

from msops.kernels.jit.contexts import target_context, typing_context
from msops.kernels.jit.staging import declare


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = PassManager("msops")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            typed_passes.NopythonTypeInference,
            typed_passes.NativeLowering,
        ):
            manager.add_pass(step)
        manager.finalize()
        return [manager]


class _TextLibrary(codegen.JITCodeLibrary):
    """Collects the text of a function's module, and of the modules that it calls into."""

    def __init__(self) -> None:
        super().__init__(target_context.codegen(), "msops")
        self.texts: dict[str, None] = {}  # an ordered set

    def add_ir_module(self, module: Any) -> None:
        self.texts[str(module)] = None

    def add_linking_library(self, library: Any) -> None:
        self.texts.update(library.texts if isinstance(library, _TextLibrary) else {library.get_llvm_str(): None})


class Lowered(NamedTuple):
    descriptor: Any
    library: _TextLibrary

    def call(self, builder: Any, arguments: list[Any]) -> Any:
        """Kernels report errors by what they return, so Numba's own status is dropped."""
        call = self.descriptor.restype(*self.descriptor.argtypes)
        return target_context.call_internal_no_propagate(builder, self.descriptor, call, arguments)[1]


def lower(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Lowered:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model = False, "numpy"
    library = _TextLibrary()
    contexts = typing_context, target_context
    result = compiler.compile_extra(*contexts, function, argument_types, None, flags, {}, library, _Pipeline)
    return Lowered(result.fndesc, library)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call another Numba function."""
    lowered = functools.cache(functools.partial(lower, function))

    def for_types(argument_types: tuple[Any, ...]) -> Lowered:
        return lowered(tuple(map(types.unliteral, argument_types)))

    def generate(context: Any, builder: Any, call: Any, arguments: list[Any]) -> Any:
        callee = for_types(call.args)
        context.add_linking_libs([callee.library])
        return callee.call(builder, arguments)

    declare(function, lambda argument_types: for_types(argument_types).descriptor.restype, generate)
    return function
