"""Numba's front end, from a Python function to LLVM text.

`njit` would also run twenty passes for features that kernels do not use, optimise twice and generate code for this
process, which we never call: the cache needs an object file. Leaving those out halves the time to compile. Nothing
here calls into LLVM, which has one lock and is meanwhile at work on the kernels before (see `build.py`).

One consequence: a variable has one type throughout a kernel, and one that is set to a global constant cannot change.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import bytecode, callconv, compiler, funcdesc, interpreter, lowering, targetconfig, transforms
from numba.core.typed_passes import type_inference_stage

from msops.kernels.jit.contexts import target_context, typing_context
from msops.kernels.jit.staging import declare

_DATA_LAYOUT = str(target_context.target_data)
_FLAGS = compiler.Flags()
_FLAGS.nrt, _FLAGS.error_model = False, "numpy"
_numbers = itertools.count()


class _Interpreter(interpreter.Interpreter):
    def post_process(self, peepholes: list[Any], function_ir: Any) -> Any:
        """The slowest of them is for `with`, which kernels cannot use."""
        needed = [each for each in peepholes if each is not interpreter.peep_hole_delete_with_exit]
        return super().post_process(needed, function_ir)


@functools.lru_cache(maxsize=64)
def _translated(function: Callable[..., Any]) -> Any:
    """Numba's form of a function, which is the same for all dtypes."""
    identity = bytecode.FunctionIdentity.from_function(function)
    function_ir = _Interpreter(identity).interpret(bytecode.ByteCode(identity))
    function_ir.blocks = transforms.canonicalize_cfg(function_ir.blocks)
    return function_ir


class _TextLibrary:
    """Collects the text of a function's module, and of the modules that it calls into."""

    def __init__(self) -> None:
        self.texts: dict[str, None] = {}  # an ordered set

    def create_ir_module(self, name: str) -> Any:
        module = ir.Module()
        module.data_layout = _DATA_LAYOUT
        return module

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


def lower(function: Callable[..., Any], argument_types: tuple[Any, ...], inline: bool = False) -> Lowered:
    """With `inline`, LLVM puts the function into its caller at once, and so does not optimise it twice."""
    target_context.refresh()
    context = target_context.subtarget(error_model=callconv.create_error_model("numpy", target_context))
    function_ir, library = _translated(function), _TextLibrary()
    tags = [str(next(_numbers))]  # a symbol of its own
    with targetconfig.ConfigStack().enter(_FLAGS), context.push_code_library(library):
        typemap, result, calls, _ = type_inference_stage(typing_context, context, function_ir, argument_types, None)
        descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            function_ir, typemap, result, calls, mangler=context.mangler, inline=inline, noalias=False, abi_tags=tags
        )
        lowering.Lower(context, library, descriptor, function_ir, metadata={}).lower()
    return Lowered(descriptor, library)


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
