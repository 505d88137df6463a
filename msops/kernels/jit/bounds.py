"""Puts a check before each access to memory in a module. See `runtime/bounds.py`.

It rewrites the optimised text, so it sees the accesses that really happen, whichever helper emitted them. One that
fails its check goes to a decoy instead, and the kernel runs on to its end.
"""

from __future__ import annotations

import re

from msops.dtype import uint8
from msops.kernels.jit.basics import address_of, on_stack, pointer_at
from msops.kernels.jit.system import atomic_replace
from msops.kernels.program import BAD_ADDRESS, BAD_BYTES, BOUNDS_CHECK, BOUNDS_TABLE, FIRST_RANGE, RANGES

_FRAMES_BYTES = 256 << 10  # of the kernel and the driver, which lie above that of the check


def check(table_address: int, start: int, size: int, base: int, room: int) -> int:
    """1 if `size` bytes at `start` lie in the `room` at `base`; or without a base, in a range or on the stack."""
    table = pointer_at(table_address)
    if base == 0:
        low, high = 0, table[RANGES]
        while high - low > 1:
            middle = (low + high) >> 1
            if table[FIRST_RANGE + 2 * middle] <= start:
                low = middle
            else:
                high = middle
        base, room = table[FIRST_RANGE + 2 * low], table[FIRST_RANGE + 2 * low + 1]
        frame = address_of(on_stack(uint8, 1))
        if frame <= start < frame + _FRAMES_BYTES:
            return 1
    if size <= 0 or (start >= base and start - base <= room - size):
        return 1
    if atomic_replace(table, BAD_BYTES, 0, size):
        table[BAD_ADDRESS] = start
    return 0


_DECLARATIONS = f"""
@{BOUNDS_TABLE} = external global i64
@decoy = internal global [4096 x i8] zeroinitializer, align 64
declare i64 @{BOUNDS_CHECK}(ptr, ptr, i64, ptr, i64)
"""
_NAME = r'[%@](?:"[^"]*"|[-\w.$]+)'
_TYPE = r"<\d+ x \w+>|\[[\w\[\] ]*\]|\{[^}]*\}|\w+"
_PLAIN = re.compile(rf"  (?:{_NAME} = load|store) (?:atomic )?(?:volatile )?(?P<type>{_TYPE}).*, ptr (?P<to>{_NAME})")
_ATOMIC = re.compile(rf"  {_NAME} = (?:atomicrmw \w+|cmpxchg) ptr (?P<to>{_NAME}), (?P<type>{_TYPE})")
_MASKED = re.compile(
    rf".*call .*@llvm\.masked\.(?:load|store)\.v(?P<width>\d+)[a-z](?P<bits>\d+)\.p0\(.*?ptr [^%@]*(?P<to>{_NAME})"
    rf".*<\d+ x i1> (?P<mask>{_NAME}|<[^>]*>|splat \([^)]*\)|\w+)"
)
_BLOCK = re.compile(r".*call void @llvm\.mem(?:cpy|move|set)\..*, i64 [^%,]*?(?P<size>%[^,]*|\d+), i1 false\)")
_OTHER = re.compile(r".*call .*@llvm\.(?:masked|x86\.\w+\.(?:mask\.)?(?:gather|scatter|maskload|maskstore))")
_OBJECT = re.compile(
    rf"\s*(?P<name>{_NAME}) = (?:alloca|(?:internal|private) .*?(?:constant|global)) (?P<type>{_TYPE})"
    r"(?:, i\d+ (?P<count>\d+))?"
)
_DERIVED = re.compile(rf"  (?P<name>{_NAME}) = getelementptr [^(]*?, ptr (?P<base>{_NAME})")


def _size_of(type: str, count: str = "1") -> str:
    return f"ptrtoint (ptr getelementptr ({type}, ptr null, i64 {count}) to i64)"


class _Rewriter:
    def __init__(self) -> None:
        self.lines: list[str] = []
        #: For pointers that are known to belong to a buffer on the stack or a constant table: its start and size
        self.objects: dict[str, str] = {}

    def _emit(self, instruction: str) -> str:
        name = f"%bounds.{len(self.lines)}"
        self.lines.append(f"  {name} = {instruction}")
        return name

    def _is_inside(self, pointer: str, size: str, start: str | None = None) -> str:
        inside = self.objects.get(pointer, "ptr null, i64 0")
        answer = self._emit(
            f"call i64 @{BOUNDS_CHECK}(ptr @{BOUNDS_TABLE}, ptr {start or pointer}, i64 {size}, {inside})"
        )
        return self._emit(f"icmp ne i64 {answer}, 0")

    def _replaced(self, access: re.Match[str], group: str, is_inside: str, type: str, instead: str) -> str:
        safe = self._emit(f"select i1 {is_inside}, {type} {access[group]}, {type} {instead}")
        return access.string[: access.start(group)] + safe + access.string[access.end(group) :]

    def _lanes_inside(self, access: re.Match[str]) -> str:
        """Checks from the first lane of the mask to its last."""
        width, itemsize = int(access["width"]), int(access["bits"]) // 8
        bits = self._emit(f"bitcast <{width} x i1> {access['mask']} to i{width}")
        convert = "zext" if width < 64 else "trunc" if width > 64 else "bitcast"
        counts = [self._emit(f"call i{width} @llvm.{x}.i{width}(i{width} {bits}, i1 false)") for x in ("cttz", "ctlz")]
        before, after = [self._emit(f"{convert} i{width} {count} to i64") for count in counts]
        lanes = self._emit(f"sub i64 {width}, {self._emit(f'add i64 {before}, {after}')}")
        start = self._emit(f"getelementptr i{access['bits']}, ptr {access['to']}, i64 {before}")
        return self._is_inside(access["to"], self._emit(f"mul i64 {lanes}, {itemsize}"), start)

    def add(self, line: str) -> None:
        if line.startswith("define"):
            self.objects = {name: inside for name, inside in self.objects.items() if name.startswith("@")}
        elif found := _OBJECT.match(line):
            self.objects[found["name"]] = f"ptr {found['name']}, i64 {_size_of(found['type'], found['count'] or '1')}"
        elif found := _DERIVED.match(line):
            if found["base"] in self.objects:
                self.objects[found["name"]] = self.objects[found["base"]]
        elif found := _PLAIN.match(line) or _ATOMIC.match(line):
            line = self._replaced(found, "to", self._is_inside(found["to"], _size_of(found["type"])), "ptr", "@decoy")
        elif found := _MASKED.match(line):
            line = self._replaced(found, "to", self._lanes_inside(found), "ptr", "@decoy")
        elif found := _BLOCK.match(line):
            is_inside = "true"
            for pointer in re.findall(rf"ptr [^%@]*({_NAME})", line[line.index("@llvm.mem") :]):
                is_inside = self._emit(f"and i1 {is_inside}, {self._is_inside(pointer, found['size'])}")
            line = self._replaced(found, "size", is_inside, "i64", "0")
        elif _OTHER.match(line):
            raise NotImplementedError(f"There is no bounds check for: {line.strip()}")
        self.lines.append(line)


def with_checks(text: str) -> str:
    rewriter = _Rewriter()
    for line in text.splitlines():
        rewriter.add(line)
    return "\n".join(rewriter.lines) + _DECLARATIONS
