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
_CACHED_SIZES = range(16 << 10, 4 << 20)  # bytes that threads share out, and that their caches may keep
_MOST_TRIED = 4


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
        self._starts: dict[int, list[int]] = {}  # of the parts so far, by their size
        self._peak = 0
        self._tables: list[int] = []

    def allocate(self, dtype: Type, count: int, strides: Shape) -> View:
        """Room for `count` elements in the workspace: where as much lay before, or else in the first gap that fits.

        Threads share out arrays of one size alike, so each core then writes the cache lines that it already owns.
        """
        size = whole_lines(count * dtype.itemsize)
        earlier = self._starts.setdefault(size, []) if size in _CACHED_SIZES else []
        for start in earlier[:_MOST_TRIED]:
            place = bisect.bisect(self._gaps, (start + 1, 0)) - 1
            if place >= 0 and start + size <= self._gaps[place][1]:
                break
        else:
            place, start, _ = self._first_gap(size)
            earlier.append(start)
        first, end = self._gaps[place]
        self._gaps[place : place + 1] = [gap for gap in ((first, start), (start + size, end)) if gap[0] < gap[1]]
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
        self._settle_scratch()
        threads = max([loop.threads for loop in self.loops], default=1)
        return Plan(self.words + self._tables, results, outputs, self._peak, threads, self.faults)

    def _link(self) -> None:
        """Write the kernels' addresses. That comes last, so that compiling one need not wait for the one before."""
        catalog.runtime()  # Numba can work on it while LLVM is at the kernels before
        addresses = iter(addresses_of([kernel for loop in self.loops for kernel in loop.kernels]))
        for loop in self.loops:
            for stage in self._stages(loop):
                self.words[stage + program.KERNEL] = next(addresses)

    def _settle_scratch(self) -> None:
        """Give each thread one place for the scratch memory of all loops that have left theirs without a slot.

        In any other place it would first have to take the cache lines from the core that last used them.
        """
        words, shared = self.words, [loop for loop in self.loops if loop.threads > 1]
        operands = [
            at
            for loop in shared
            for at in self._operands(loop)
            if words[at + program.SLOT] == program.NO_SLOT and words[at + program.PER_THREAD]
        ]
        if operands:
            apart = max([words[at + program.PER_THREAD] for at in operands])
            for at in operands:
                words[at + program.SLOT], words[at + program.PER_THREAD] = WORKSPACE, apart
                words[at + program.OFFSET] += self._peak
            self._peak += max([loop.threads for loop in shared]) * apart

    def _stages(self, loop: EncodedLoop) -> list[int]:
        """The first word of each."""
        words = self.words
        stages, stage = [], loop.start + program.SIZES + 3 * words[loop.start + program.RANK]
        for _ in loop.kernels:
            stages.append(stage)
            stage += words[stage + program.LENGTH]
        return stages

    def _operands(self, loop: EncodedLoop) -> list[int]:
        """The first word of each, in all stages."""
        rank, operands = self.words[loop.start + program.RANK], list[int]()
        size = program.STRIDES + 2 * rank
        for stage in self._stages(loop):
            first = stage + program.ROLES + rank
            operands += range(first, first + self.words[stage + program.OPERANDS] * size, size)
        return operands
