"""Puts object code into executable memory.

LLVM can do that for any machine, but importing it takes a sixth of a warm start. Our x86-64 ELF objects need so little
(copy the sections, and add addresses to some words) that it is done here instead.
"""

from __future__ import annotations

import ctypes
import functools
import mmap
import struct
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from msops.kernels.target import llvm, target

_LITTLE_ELF64, _X86_64 = b"\x7fELF\x02\x01", b"\x3e\x00"
_SECTION = struct.Struct("<4xIQ8xQQIIQ8x")  # kind, flags, start, size, link, info, alignment
_SYMBOL = struct.Struct("<I2xHQ8x")  # name, section, offset
_RELOCATION = struct.Struct("<QIIq")  # offset, kind, symbol, addend
_CONTENTS, _SYMBOLS, _RELOCATIONS = 1, 2, 4  # kinds of section
_WRITABLE, _IN_MEMORY = 1, 2  # flags of a section
_ABSOLUTE_WORD = 1  # the only kind of relocation in code that may lie anywhere


class _UnusualError(Exception):
    """The object needs more than `_link_elf` does."""


def link(code: bytes, symbols: Sequence[str], imports: Mapping[str, int]) -> list[int]:
    """The addresses of `symbols`. What the code needs comes from `imports`, or else from the process's libraries."""
    try:
        return _link_elf(code, symbols, imports)
    except _UnusualError:
        return link_with_llvm(code, symbols, imports)


def link_with_llvm(code: bytes, symbols: Sequence[str], imports: Mapping[str, int]) -> list[int]:
    """The same, and the code may also use all that Numba has told LLVM of."""
    for name, address in imports.items():
        llvm().add_symbol(name, address)
    engine = _engine()
    engine.add_object_file(llvm().ObjectFileRef.from_data(code))
    engine.finalize_object()
    return [engine.get_function_address(symbol) for symbol in symbols]


@functools.cache
def _engine() -> Any:
    return immortal(llvm().create_mcjit_compiler(llvm().parse_assembly(""), target().new_machine()))


def immortal(thing: Any) -> Any:
    """Never free it: native code refers to it by address, and workers still do while the interpreter exits."""
    ctypes.pythonapi["Py_IncRef"](ctypes.py_object(thing))
    return thing


def address_in_process(name: str) -> int:
    """Of a C function of Python's or of a library that it has loaded, or 0."""
    return ctypes.cast(getattr(ctypes.pythonapi, name, 0), ctypes.c_void_p).value or 0


def _link_elf(code: bytes, symbols: Sequence[str], imports: Mapping[str, int]) -> list[int]:
    if sys.platform != "linux" or not code.startswith(_LITTLE_ELF64) or code[18:20] != _X86_64:
        raise _UnusualError
    table, count = struct.unpack_from("<40xQ12xH", code)
    sections = [*_SECTION.iter_unpack(code[table : table + count * _SECTION.size])]
    contents = [code[start : start + size] for _, _, start, size, *_ in sections]
    image, places = bytearray(), dict[int, int]()
    for number, (kind, flags, _, size, _, _, alignment) in enumerate(sections):
        if flags & _WRITABLE and size:
            raise _UnusualError
        if flags & _IN_MEMORY and kind == _CONTENTS:  # which leaves out the tables for unwinding: nothing throws
            image += bytes(-len(image) % max(alignment, 1))
            places[number] = len(image)
            image += contents[number]

    memory = mmap.mmap(-1, len(image), mmap.MAP_PRIVATE)
    base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    names, addresses = [], []
    for (kind, *_, of_names, _, _), content in zip(sections, contents, strict=True):
        for start, section, offset in _SYMBOL.iter_unpack(content) if kind == _SYMBOLS else ():
            names.append(name := contents[of_names][start : contents[of_names].index(0, start)].decode())
            if section in places:
                addresses.append(base + places[section] + offset)
            else:
                addresses.append(0 if section or not name else imports.get(name) or address_in_process(name))
    for (kind, *_, patched, _), content in zip(sections, contents, strict=True):
        if kind == _RELOCATIONS and patched in places:
            for offset, how, symbol, addend in _RELOCATION.iter_unpack(content):
                if how != _ABSOLUTE_WORD or not addresses[symbol]:
                    raise _UnusualError
                struct.pack_into("<Q", image, places[patched] + offset, addresses[symbol] + addend)
    memory.write(image)
    if ctypes.pythonapi["mprotect"](
        ctypes.c_void_p(base), ctypes.c_size_t(len(image)), mmap.PROT_READ | mmap.PROT_EXEC
    ):
        raise _UnusualError
    immortal(memory)
    return [addresses[names.index(symbol)] for symbol in symbols]
