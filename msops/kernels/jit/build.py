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
from msops.kernels import user
from msops.kernels.exclusive import in_background, undisturbed, wait_for_background
from msops.kernels.jit import bounds, emit
from msops.kernels.jit.emit import I64
from msops.kernels.jit.lanes import Lanes
from msops.kernels.jit.memory import Tile, pointer_at
from msops.kernels.jit.pipeline import lower
from msops.kernels.jit.staging import to_numba
from msops.kernels.loader import PYTHON_SYMBOLS, Kernel, has_checks
from msops.kernels.target import target


class Build:
    """Making one runs Numba. After `start`, LLVM works on another thread, where it needs no GIL."""

    def __init__(self, kernels: dict[str, Kernel]) -> None:
        self._kernels = kernels
        self._users = {function for kernel in kernels.values() for function in kernel.user_functions}
        self._outcome: bytes | Exception = b""
        entries = ir.Module()
        texts: dict[str, None] = {}
        with global_compiler_lock:
            for symbol, kernel in kernels.items():
                texts.update(_add_entry(entries, symbol, kernel))
            texts.update({text: None for function in self._users for text in user.compiler().module_texts(function)})
        self._texts = [str(entries), *texts]

    def start(self) -> None:
        # The many short calls are made here, since after each the other thread would wait 5 ms for the GIL.
        self._module = module = llvm.parse_assembly(self._texts[0])
        for text in self._texts[1:]:
            module.link_in(llvm.parse_assembly(text))
        module.triple, module.data_layout = target().triple, str(target().machine.target_data)
        for value in [*module.functions, *module.global_variables]:
            if not value.is_declaration and value.name not in self._kernels:
                value.linkage = "internal"
        module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.slp_vectorization = options.loop_unrolling = False  # our kernels do their own
        options.loop_vectorization = bool(self._users)
        self._passes = llvm.create_pass_builder(target().machine, options)
        self._manager = self._passes.getModulePassManager()
        in_background(self._generate)

    def _generate(self) -> None:
        try:
            module = self._module
            self._manager.run(module, self._passes)
            if has_checks(self._kernels.values()):
                module = llvm.parse_assembly(bounds.with_checks(str(module)))
                module.verify()
            self._outcome = target().machine.emit_object(module)
        except Exception as error:
            self._outcome = error

    def object_code(self) -> bytes:
        """It defines each kernel under its symbol."""
        wait_for_background()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        # LLVM aborts the process when it loads code that needs a symbol which it cannot find.
        values = [*self._module.functions, *self._module.global_variables]
        needed = {value.name for value in values if value.is_declaration} - {*PYTHON_SYMBOLS}
        needed = {name for name in needed if not name.startswith("llvm.")}
        if missing := [name for name in needed if not (self._users and llvm.address_of_symbol(name))]:
            raise RuntimeError(f"A kernel needs {missing}, which only a process that has imported Numba provides.")
        return self._outcome


def optimised_module(kernels: dict[str, Kernel]) -> Any:
    """For reading what LLVM makes of kernels: print it, or pass it to `target().machine.emit_assembly`."""
    with undisturbed():
        build = Build(kernels)
        build.start()
        wait_for_background()
    return build._module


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
