"""Atomics and calls, for the driver and the thread pool."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from msops.dtype import bool_, int32, int64
from msops.kernels.jit import emit
from msops.kernels.jit.emit import I32, I64, VOID
from msops.kernels.jit.lanes import Lanes, choose
from msops.kernels.jit.memory import Pointer
from msops.kernels.jit.staging import staged
from msops.kernels.target import target


@staged
def atomic_read(words: Pointer, i: Lanes) -> Lanes:
    return Lanes(emit.builder().load_atomic((words + i).value, "seq_cst", 8), int64)


@staged
def atomic_add(words: Pointer, i: Lanes, amount: Lanes) -> Lanes:
    """Returns the old value."""
    return Lanes(emit.builder().atomic_rmw("add", (words + i).value, amount.value, "seq_cst"), int64)


@staged
def atomic_replace(words: Pointer, i: Lanes, old: Lanes, new: Lanes) -> Lanes:
    """Returns whether the word held `old`, and so was replaced."""
    outcome = emit.builder().cmpxchg((words + i).value, old.value, new.value, "seq_cst")
    return Lanes(emit.builder().extract_value(outcome, 1), bool_)


@staged
def pause() -> None:
    """Tell the CPU that this is a spin loop."""
    if target().is_x86:
        emit.call("llvm.x86.sse2.pause", VOID)
    elif target().is_arm:
        emit.call("llvm.aarch64.isb", VOID, I32(15))


@staged
def finish_streaming() -> None:
    """x86 does not order streaming stores with the atomics that tell other threads of them."""
    if target().is_x86:
        emit.call("llvm.x86.sse.sfence", VOID)


@staged
def words_on_stack(count: Lanes) -> Pointer:
    return Pointer(emit.builder().alloca(I64, count.value), int64)


@staged
def call_kernel(kernel: Lanes, addresses: Pointer, constants: Pointer, rows: Lanes, columns: Lanes) -> Lanes:
    function = emit.builder().inttoptr(kernel.value, ir.FunctionType(I64, [I64] * 4).as_pointer())
    arguments = [addresses.address(), constants.address(), rows, columns]
    return Lanes(emit.builder().call(function, [argument.value for argument in arguments]), int64)


@staged
def call_c(function: Lanes, *arguments: Lanes) -> Lanes:
    """Call a C function of integers or pointers that returns an int. If its address is 0, that is -1."""

    def call() -> Lanes:
        pointer = emit.builder().inttoptr(function.value, ir.FunctionType(I32, [I64] * len(arguments)).as_pointer())
        return Lanes(emit.builder().call(pointer, [argument.value for argument in arguments]), int32).to(int64)

    return choose(function.differs(0), call, lambda: function - 1)


def _python_api(name: str) -> Callable[..., Any]:
    """These take and return integers and pointers only, which every 64-bit ABI passes alike."""

    def function(*arguments: Lanes) -> Lanes:
        return Lanes(emit.call(name, I64, *[argument.value for argument in arguments]), int64)

    return staged(function)


new_bytes = _python_api("PyBytes_FromStringAndSize")
integer_bits = _python_api("PyLong_AsUnsignedLongLongMask")
release_gil = _python_api("PyEval_SaveThread")
acquire_gil = _python_api("PyEval_RestoreThread")
acquire_lock = _python_api("PyThread_acquire_lock_timed")
release_lock = _python_api("PyThread_release_lock")
