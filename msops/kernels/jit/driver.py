"""Runs the stages of a loop over a range of its tiles. `kernels/program.py` describes the words that it reads."""

from __future__ import annotations

from msops.dtype import int64, uint8
from msops.kernels.jit import memory
from msops.kernels.jit.basics import advance, lesser, on_stack
from msops.kernels.jit.lanes import Lanes
from msops.kernels.jit.memory import Pointer
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.staging import staged
from msops.kernels.jit.system import atomic_replace, call_kernel, finish_streaming
from msops.kernels.program import (
    COLUMNS,
    FAULT_BYTES,
    FAULT_SITE,
    KERNEL,
    LENGTH,
    MAX_OPERANDS,
    MAX_RANK,
    OFFSET,
    ONCE,
    OPERANDS,
    PER_THREAD,
    PLANES,
    RANK,
    ROLES,
    ROWS,
    SIZES,
    SLOT,
    STRIDES,
)


@staged
def _split(number: Lanes, radix: Lanes) -> tuple[Lanes, Lanes]:
    """The last digit of a number that is not negative, and the rest. Numba's `divmod` also handles signs."""
    return number % radix, number / radix


@staged
def _report(fault: Pointer, element: Lanes, size: Lanes) -> None:
    memory.copy_elements(memory.pointer_at((fault + 1).address(), uint8), memory.pointer_at(element, uint8), size)


@subroutine
def run_tiles(loop: Pointer, slots: Pointer, first: int, stop: int, thread: int, fault: Pointer, is_new: bool) -> None:
    """`is_new` says that these are the first tiles of this loop for the thread."""
    rank, sizes = loop[RANK], advance(loop, SIZES)
    place, actual, inside = on_stack(int64, MAX_RANK), on_stack(int64, MAX_RANK), on_stack(int64, MAX_RANK)
    addresses, counts = on_stack(int64, MAX_OPERANDS), on_stack(int64, 4)
    while first < stop and fault[0] == 0:
        rest, axis = first, rank
        while axis > 0:
            axis -= 1
            block = sizes[rank + axis]
            digit, rest = _split(rest, sizes[2 * rank + axis])
            place[axis] = digit
            actual[axis] = lesser(block, sizes[axis] - digit * block)
        first += 1
        at = SIZES + 3 * rank
        while at < loop[LENGTH]:
            stage = advance(loop, at)
            at += stage[LENGTH]
            extent = advance(sizes, rank) if stage[ONCE] != 0 else actual
            counts[COLUMNS] = counts[ROWS] = 1
            counts[PLANES] = is_new or stage[ONCE] == 0
            for axis in range(rank):
                counts[stage[ROLES + axis]] *= extent[axis]
            for plane in range(counts[PLANES]):
                rest = plane
                for axis in range(rank):
                    inside[axis] = 0
                    if stage[ROLES + axis] == PLANES:
                        inside[axis], rest = _split(rest, extent[axis])
                operand = advance(stage, ROLES + rank)
                for i in range(stage[OPERANDS]):
                    address = slots[operand[SLOT]] + operand[OFFSET] + operand[PER_THREAD] * thread
                    for axis in range(rank):
                        address += inside[axis] * operand[STRIDES + axis] + place[axis] * operand[STRIDES + rank + axis]
                    addresses[i] = address
                    operand = advance(operand, STRIDES + 2 * rank)
                refused = call_kernel(stage[KERNEL], addresses, operand, counts[ROWS], counts[COLUMNS])
                if refused != 0:
                    if atomic_replace(fault, 0, 0, stage[FAULT_SITE]):
                        _report(fault, refused, stage[FAULT_BYTES])
                    return
        is_new = False
    finish_streaming()
