"""From kernels to one object file that loads without Numba."""

from __future__ import annotations

import importlib
import linecache
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from msops.dtype import int64
from msops.kernels.jit import emit
from msops.kernels.jit.bounds import with_checks
from msops.kernels.jit.emit import I64
from msops.kernels.jit.lanes import Lanes
from msops.kernels.jit.memory import Tile, pointer_at
from msops.kernels.jit.pipeline import lower
from msops.kernels.jit.staging import to_numba
from msops.kernels.loader import PYTHON_SYMBOLS, Kernel, has_checks
from msops.kernels.target import target
from msops.kernels.user import compiler


def module_texts(kernels: dict[str, Kernel]) -> list[str]:
    """Numba's part of the work: LLVM modules that define each kernel under its symbol."""
    entries = ir.Module()
    texts: dict[str, None] = {}
    with global_compiler_lock:
        for symbol, kernel in kernels.items():
            texts.update(_add_entry(entries, symbol, kernel))
            texts.update({text: None for user in kernel.user_functions for text in compiler().module_texts(user)})
    return [str(entries), *texts]


def object_code(kernels: dict[str, Kernel], texts: list[str]) -> bytes:
    """LLVM's part, most of which needs no GIL."""
    module = _optimised(kernels, texts)
    if has_checks(kernels.values()):
        module = llvm.parse_assembly(with_checks(str(module)))
        module.verify()
    code: bytes = target().machine.emit_object(module)
    return code


def _optimised(kernels: dict[str, Kernel], texts: list[str]) -> Any:
    module, *others = map(llvm.parse_assembly, texts)
    for other in others:
        module.link_in(other)
    module.triple, module.data_layout = target().triple, str(target().machine.target_data)
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name not in kernels:
            value.linkage = "internal"
    module.verify()
    has_users = any(kernel.user_functions for kernel in kernels.values())
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.slp_vectorization = options.loop_unrolling = False  # our kernels do their own
    options.loop_vectorization = has_users
    passes = llvm.create_pass_builder(target().machine, options)
    passes.getModulePassManager().run(module, passes)
    # LLVM aborts the process when it loads code that needs a symbol which it cannot find.
    needed = {value.name for value in [*module.functions, *module.global_variables] if value.is_declaration}
    needed = {name for name in needed - {*PYTHON_SYMBOLS} if not name.startswith("llvm.")}
    if missing := [name for name in needed if not (has_users and llvm.address_of_symbol(name))]:
        raise RuntimeError(f"A kernel needs {missing}, which only a process that has imported Numba provides.")
    return module


def _python_function(symbol: str, kernel: Kernel) -> Callable[..., Any]:
    scope = vars(importlib.import_module(f"{__package__}.{kernel.module}"))
    if kernel.source:
        filename, scope = f"<{symbol}>", scope | {function.name: function for function in kernel.user_functions}
        linecache.cache[filename] = (0, None, kernel.source.splitlines(keepends=True), filename)  # for tracebacks
        exec(compile(kernel.source, filename, "exec"), scope)
    function: Callable[..., Any] = scope[kernel.function]
    return function


def _add_entry(module: Any, symbol: str, kernel: Kernel) -> dict[str, None]:
    """Define `symbol` as a C function that calls the kernel, and return the text of the modules that it needs.

    The driver calls every tiled kernel as `symbol(addresses, constants, rows, columns)`.
    """
    function = _python_function(symbol, kernel)
    count = function.__code__.co_argcount
    entry = ir.Function(module, ir.FunctionType(I64, [I64] * (count if kernel.tiles is None else 4)), symbol)
    builder = ir.IRBuilder(entry.append_basic_block())
    with emit.into(builder):
        arguments: list[Any] = [Lanes(argument, int64) for argument in entry.args]
        if kernel.tiles is not None:
            addresses, constants = (pointer_at(table, int64) for table in arguments[:2])
            arguments = arguments[2:] + [
                Tile(pointer_at(addresses[i], dtype), constants[2 * i], constants[2 * i + 1])
                for i, dtype in enumerate(kernel.tiles)
            ]
            arguments += [constants[2 * len(kernel.tiles) + i] for i in range(count - len(arguments))]
        argument_types, values = zip(*[to_numba(x) for x in arguments], strict=True)
    lowered = lower(function, argument_types, inline=True)
    result = lowered.call(builder, list(values))
    builder.ret(I64(0) if lowered.descriptor.restype == types.none else result)
    return lowered.library.texts
