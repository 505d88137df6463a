"""A program under construction: its words, its workspace and the faults that it can report."""

from __future__ import annotations

import bisect
from typing import NamedTuple

from msops.compiler.views import WORKSPACE, View
from msops.dtype import Type, int64
from msops.graph.types import Shape, TensorType
from msops.kernels import catalog, program
from msops.kernels.loader import Kernel, addresses_of
from msops.kernels.target import CACHE_LINE
from msops.runtime.plan import Fault, Output, Plan

_RELEASE_GIL_FROM = 20_000  # nanoseconds. Shorter work would lose more by waiting to get the GIL back.


def whole_lines(size: int) -> int:
    """Room for so many bytes, in one or more whole cache lines."""
    return (size // CACHE_LINE + 1) * CACHE_LINE


class EncodedLoop(NamedTuple):
    start: int  # its first word in the program
    kernels: list[Kernel]
    threads: int


class Assembly:
    def __init__(self) -> None:
        self.words = [0] * program.FIRST_LOOP
        self.faults: list[Fault] = []
        self.nanoseconds = 0.0
        self.loops: list[EncodedLoop] = []
        self._used: dict[int, int] = {}  # the start and the end of each live part of the workspace
        self._gaps = [(0, 1 << 128)]  # the same for what lies between them, in order
        self._peak = 0
        self._tables: list[int] = []

    def allocate(self, dtype: Type, count: int, strides: Shape) -> View:
        """Room for `count` elements in the workspace, in the first gap that fits."""
        size = whole_lines(count * dtype.itemsize)
        place, start, end = self._first_gap(size)
        self._gaps[place : place + 1] = [(start + size, end)] if end - start > size else []
        self._used[start] = start + size
        return View(WORKSPACE, start, dtype, strides)

    def borrow(self, size: int) -> int:
        """Where so many bytes, in whole cache lines, are free until the next `allocate`."""
        return self._first_gap(size)[1]

    def _first_gap(self, size: int) -> tuple[int, int, int]:
        for place, (start, end) in enumerate(self._gaps):
            if end - start >= size:
                if size and start + size > self._peak:
                    self._peak = start + size
                return place, start, end
        raise MemoryError("The graph needs more memory than any address space has.")

    def free(self, *views: View) -> None:
        for view in views:
            start, end = view.offset, self._used.pop(view.offset)
            place = bisect.bisect(self._gaps, (start, end))
            if self._gaps[place][0] == end:
                end = self._gaps.pop(place)[1]
            if place and self._gaps[place - 1][1] == start:
                place -= 1
                start = self._gaps.pop(place)[0]
            self._gaps.insert(place, (start, end))

    def table(self, numbers: list[int]) -> View:
        """Constant int64 values for a kernel to read."""
        self._tables += numbers
        return View(program.TABLES, 8 * (len(self._tables) - len(numbers)), int64, ())

    def add_loop(self, words: list[int], kernels: list[Kernel], threads: int) -> None:
        self.loops.append(EncodedLoop(len(self.words), kernels, threads))
        self.words += words

    def site_of(self, fault: Fault) -> int:
        self.faults.append(fault)
        return len(self.faults)

    def finish(self, results: list[TensorType], outputs: list[Output] | None = None) -> Plan:
        self.words[program.LENGTH] = len(self.words)
        self.words[program.RELEASES_GIL] = self.nanoseconds > _RELEASE_GIL_FROM
        self._link()
        threads = max([loop.threads for loop in self.loops], default=1)
        return Plan(self.words + self._tables, results, outputs, self._peak, threads, self.faults)

    def _link(self) -> None:
        """Write the kernels' addresses. That comes last, so that compiling one need not wait for the one before."""
        catalog.runtime()  # Numba can work on it while LLVM is at the kernels before
        used = [kernel for loop in self.loops for kernel in loop.kernels]
        words, addresses = self.words, iter(addresses_of(used))
        for start, kernels, _ in self.loops:
            stage = start + program.SIZES + 3 * words[start + program.RANK]
            for _ in kernels:
                words[stage + program.KERNEL] = next(addresses)
                stage += words[stage + program.LENGTH]
