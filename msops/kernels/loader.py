"""From the description of a kernel to its address: through memory, the disk cache, and at last Numba."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msops import collector
from msops.dtype import Type
from msops.kernels import cache, native
from msops.kernels.exclusive import compiling, undisturbed
from msops.kernels.program import BOUNDS_CHECK, BOUNDS_TABLE
from msops.kernels.target import target
from msops.kernels.user import UserFunction

#: The part of Python's C API that native code calls.
PYTHON_SYMBOLS = (
    "PyBytes_FromStringAndSize", "PyEval_RestoreThread", "PyEval_SaveThread", "PyLong_AsUnsignedLongLongMask",
    "PyThread_acquire_lock_timed", "PyThread_release_lock", *native.PYTHON_SYMBOLS,
)  # fmt: skip
#: Whether kernels check each access to memory. See `runtime/bounds.py`.
CHECKS_BOUNDS = os.environ.get("MSOPS_CHECK_BOUNDS", "") not in ("", "0")


class Kernel(NamedTuple):
    """A Numba function and the dtypes of its tiles.

    A kernel takes `rows` and `columns`, then its tiles, then any integers. With `tiles=None` it is a plain C function
    of integers instead. It lives in the module `msops.kernels.jit.<module>`, or in `source` if it is generated.
    """

    module: str
    function: str
    tiles: tuple[Type, ...] | None
    source: str = ""
    user_functions: tuple[UserFunction, ...] = ()  # that the source calls
    address: int = 0  # if Numba itself has already compiled it


_addresses: dict[Kernel, int] = {}  # 0 while LLVM is at work on it
_underway: list[Callable[[], None]] = []  # what completes the object file that LLVM is at work on, if any


def load(*kernels: Kernel) -> None:
    """Have kernels ready by the end of this plan, as one object file in which they share their subroutines.

    This is also how a plan asks for the kernels that only other sizes would use, so that a new shape compiles nothing.
    It does not wait for LLVM, which works on another core while Numba goes on to the next kernels.
    """
    if kernels[0] in _addresses or kernels[0].address:
        return
    with undisturbed():
        if kernels[0] in _addresses:
            return
        if has_checks(kernels):
            bounds_table()
        name = hashlib.sha256(_environment() + repr(kernels).encode()).hexdigest()[:40]
        symbols = {f"msops_{name}_{number}": kernel for number, kernel in enumerate(kernels)}
        if kernels[0].user_functions or (code := cache.read(name)) is None:
            _compile(name, symbols)
        else:
            _link(code, symbols)


def _compile(name: str, symbols: dict[str, Kernel]) -> None:
    kernels = [*symbols.values()]
    new = [kernel for kernel in kernels if kernel not in _addresses]
    with compiling():
        build = _builder()(symbols)
    _complete()
    build.start()

    @compiling(0)
    def complete() -> None:
        try:
            code = build.object_code()
            if not kernels[0].user_functions:
                cache.write(name, code)
            _link(code, symbols)
        finally:
            for failed in [kernel for kernel in new if not _addresses[kernel]]:
                del _addresses[failed]

    _addresses.update(dict.fromkeys(new, 0))
    _underway.append(complete)


@functools.cache
def _builder() -> Any:
    with collector.importing():
        from msops.kernels.jit.build import Build

    return Build


def _complete() -> None:
    while _underway:
        _underway.pop()()


def addresses_of(kernels: Sequence[Kernel]) -> list[int]:
    """Load those that are missing, and wait for all that were asked for."""
    addresses = [kernel.address or _addresses.get(kernel, 0) for kernel in kernels]
    if all(addresses) and not _underway:
        return addresses
    for kernel in kernels:
        load(kernel)
    with undisturbed():
        _complete()
    return addresses_of(kernels)


def address_of(kernel: Kernel) -> int:
    return kernel.address or _addresses.get(kernel) or addresses_of([kernel])[0]


def has_checks(kernels: Iterable[Kernel]) -> bool:
    """The runtime's own functions have no bounds checks, nor have users', which may have memory of their own."""
    return CHECKS_BOUNDS and all(kernel.tiles is not None and not kernel.user_functions for kernel in kernels)


@functools.cache
def bounds_table() -> Any:
    """The words that the bounds check reads, as `kernels/program.py` lays them out. Linking needs them."""
    import llvmlite.binding as llvm

    table = immortal((ctypes.c_int64 * (1 << 18))())
    llvm.add_symbol(BOUNDS_TABLE, ctypes.addressof(table))
    llvm.add_symbol(BOUNDS_CHECK, address_of(Kernel("bounds", "check", None)))
    return table


def loaded_count() -> int:
    """How many kernels this process has loaded or compiled."""
    return len(_addresses)


def _link(code: bytes, symbols: dict[str, Kernel]) -> None:
    import llvmlite.binding as llvm

    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _addresses.update({kernel: engine.get_function_address(symbol) for symbol, kernel in symbols.items()})


@functools.cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    for symbol in PYTHON_SYMBOLS:
        llvm.add_symbol(symbol, ctypes.cast(ctypes.pythonapi[symbol], ctypes.c_void_p).value)
    return immortal(llvm.create_mcjit_compiler(llvm.parse_assembly(""), target().new_machine()))


def immortal(thing: Any) -> Any:
    """Never free it: native code refers to it by address, and workers still do while the interpreter exits."""
    ctypes.pythonapi["Py_IncRef"](ctypes.py_object(thing))
    return thing


@functools.cache
def _environment() -> bytes:
    """A digest of all that object code depends on, apart from the kernel's own description."""
    import llvmlite

    numba = importlib.util.find_spec("numba")  # importing it for its version would take most of a warm start
    if numba is None or numba.origin is None:
        raise ImportError("msops needs the package 'numba'.")
    digest = hashlib.sha256(repr((target(), CHECKS_BOUNDS, llvmlite.__version__, sys.version)).encode())
    for path in [Path(numba.origin).with_name("_version.py"), *sorted(Path(__file__).parent.rglob("*.py"))]:
        digest.update(path.read_bytes())
    return digest.digest()
