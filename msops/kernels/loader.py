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
from msops.kernels.exclusive import compiling, in_background, undisturbed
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


class _Unlinked(NamedTuple):
    name: str
    symbols: dict[str, Kernel]
    code: Callable[[], bytes]  # waits for LLVM


_addresses: dict[Kernel, int] = {}  # 0 until it is linked
_unlinked: list[_Unlinked] = []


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
            _unlinked.append(_Unlinked(name, symbols, _compile(symbols)))
            _addresses.update({kernel: 0 for kernel in kernels if kernel not in _addresses})
        else:
            _link(code, symbols)


def _compile(symbols: dict[str, Kernel]) -> Callable[[], bytes]:
    with compiling():
        build = _build()
        return in_background(functools.partial(build.object_code, symbols, build.module_texts(symbols)))


@functools.cache
def _build() -> Any:
    with collector.importing():
        import msops.kernels.jit.build as build
    return build


def _link_next() -> None:
    """It stays in the list meanwhile, so that other threads see that there is something to wait for."""
    name, symbols, wait = _unlinked[0]
    try:
        code = wait()
        if not any(kernel.user_functions for kernel in symbols.values()):
            cache.write(name, code)
        _link(code, symbols)
    finally:
        del _unlinked[0]
        for failed in [kernel for kernel in symbols.values() if _addresses.get(kernel) == 0]:
            del _addresses[failed]


def addresses_of(kernels: Sequence[Kernel]) -> list[int]:
    """Load those that are missing, and wait for all that were asked for."""
    while True:
        addresses = [kernel.address or _addresses.get(kernel, 0) for kernel in kernels]
        if all(addresses) and not _unlinked:
            return addresses
        for kernel in kernels:
            load(kernel)
        while _unlinked:
            with compiling(0):
                if _unlinked:
                    _link_next()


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
