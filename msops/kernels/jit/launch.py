"""The body of the built-in function `launch(program, *arguments)`. See `runtime/launcher.py`."""

from __future__ import annotations

from msops.dtype import int64, uint8
from msops.kernels.jit.basics import address_of, advance, on_stack, pointer_at
from msops.kernels.jit.driver import run_tiles
from msops.kernels.jit.pool import run_shared
from msops.kernels.jit.system import acquire_gil, integer_bits, new_bytes, release_gil, words_on_stack
from msops.kernels.program import (
    ARRAY_TYPE,
    FIRST_LOOP,
    FLOAT_TYPE,
    LARGE_WORKSPACE,
    LENGTH,
    NO_SLOT,
    OBJECT_TYPE,
    PAYLOAD,
    RELEASES_GIL,
    SMALL_WORKSPACE_BYTES,
    TABLES,
    TILES,
)


def launch(state_array: int, arguments: int, count: int) -> int:
    """Each argument is an array, a float or an int. Returns empty bytes, or the fault's site and element."""
    state = pointer_at(pointer_at(state_array)[PAYLOAD])
    slots = advance(words_on_stack(2 * count + 2), 2)
    for i in range(count):
        argument = pointer_at(pointer_at(arguments)[i])
        if argument[OBJECT_TYPE] == state[ARRAY_TYPE]:
            slots[i] = argument[PAYLOAD]
        elif argument[OBJECT_TYPE] == state[FLOAT_TYPE]:
            slots[i] = address_of(argument, PAYLOAD)
        else:
            slots[count + i] = integer_bits(address_of(argument))
            slots[i] = address_of(slots, count + i)
    program = pointer_at(slots[0])
    slots[TABLES], slots[NO_SLOT] = address_of(program, program[LENGTH]), 0
    slots[0] = slots[count - 1] if program[LARGE_WORKSPACE] != 0 else address_of(on_stack(uint8, SMALL_WORKSPACE_BYTES))
    fault = on_stack(int64, 2)
    fault[0] = fault[1] = 0
    thread_state = release_gil() if program[RELEASES_GIL] != 0 else 0
    loop = advance(program, FIRST_LOOP)
    while address_of(loop) < slots[TABLES] and fault[0] == 0:
        if not run_shared(state, loop, slots, fault):
            run_tiles(loop, slots, 0, loop[TILES], 0, fault, True)
        loop = advance(loop, loop[LENGTH])
    if thread_state != 0:
        acquire_gil(thread_state)
    return new_bytes(address_of(fault), 0 if fault[0] == 0 else 16)
