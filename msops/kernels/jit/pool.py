"""The native side of the thread pool: workers that spin briefly and then sleep, and the caller who shares out a loop.

Each thread owns an equal run of the loop's tiles, so that it meets the same memory on every call and finds it in its
own cache. When it has finished those, it helps the others. So the caller never waits for a worker to wake.

A worker that has to share its CPU with other programs only slows them and its caller down. It sees that when its own
clock falls behind the wall's, and then stays away for a while.
"""

from __future__ import annotations

from msops.dtype import int64
from msops.kernels.jit.basics import address_of, advance, lesser, on_stack, pointer_at
from msops.kernels.jit.driver import run_tiles
from msops.kernels.jit.lanes import Lanes
from msops.kernels.jit.memory import Pointer
from msops.kernels.jit.pipeline import subroutine
from msops.kernels.jit.staging import staged
from msops.kernels.jit.system import acquire_lock, atomic_add, atomic_read, atomic_replace, call_c, pause, release_lock
from msops.kernels.program import (
    ACTIVE,
    ASLEEP,
    BUSY,
    EPOCH,
    FIRST_THREAD,
    GET_AFFINITY,
    GET_CPU,
    JOB_CPU,
    JOB_FAULT,
    JOB_LOOP,
    JOB_SLOTS,
    NAP_LOCK,
    NEXT_SHARE,
    READ_CLOCK,
    SET_AFFINITY,
    THREAD_CLOCK,
    THREAD_NUMBER,
    THREAD_WORDS,
    THREADS,
    TILES,
    WAKE_LOCK,
    WALL_CLOCK,
    YIELD,
)

SHARES_PER_THREAD = 16
PATIENCE = 10_000  # pauses before a thread sleeps: 0.1 to 0.5 ms
NAP_MICROSECONDS = 50
MASK_WORDS = 16  # with more CPUs than these hold, reading the affinity fails
YIELD_EVERY = 1024  # pauses
WINDOW_NANOSECONDS = 8_000_000  # of being awake, after which a worker compares its clocks
FIRST_REST, LONGEST_REST = 4_000, 150_000  # microseconds


@staged
def _record(state: Pointer, thread: Lanes) -> Pointer:
    return state + (thread * THREAD_WORDS + FIRST_THREAD)


@staged
def _part(total: Lanes, number: Lanes, parts: Lanes) -> Lanes:
    return total * number / parts


@subroutine
def _take_shares(state: Pointer, thread: int) -> None:
    loop, slots, fault = pointer_at(state[JOB_LOOP]), pointer_at(state[JOB_SLOTS]), pointer_at(state[JOB_FAULT])
    threads, tiles = loop[THREADS], loop[TILES]
    shares = lesser(tiles, threads * SHARES_PER_THREAD)
    owner, finished, is_new = thread, 0, True
    while finished < threads and thread < threads:
        share = _part(shares, owner, threads) + atomic_add(_record(state, owner), NEXT_SHARE, 1)
        if share < _part(shares, owner + 1, threads):
            run_tiles(loop, slots, _part(tiles, share, shares), _part(tiles, share + 1, shares), thread, fault, is_new)
            is_new = False
        else:
            finished += 1
            owner = owner + 1 if owner + 1 < threads else 0


@subroutine
def run_shared(state: Pointer, loop: Pointer, slots: Pointer, fault: Pointer) -> bool:
    """Returns False if the caller must run the loop alone: the pool was busy, or it is to find the first fault."""
    if loop[THREADS] == 1 or not atomic_replace(state, BUSY, 0, 1):
        return False
    state[JOB_LOOP], state[JOB_SLOTS], state[JOB_FAULT] = address_of(loop), address_of(slots), address_of(fault)
    state[JOB_CPU] = call_c(state[GET_CPU])
    for thread in range(loop[THREADS]):
        _record(state, thread)[NEXT_SHARE] = 0
    atomic_add(state, EPOCH, 1)  # odd: the job is open
    for thread in range(loop[THREADS]):
        record = _record(state, thread)
        if atomic_read(record, ASLEEP) == 1 and atomic_replace(record, ASLEEP, 1, 0):
            release_lock(record[WAKE_LOCK])
    _take_shares(state, 0)
    atomic_add(state, EPOCH, 1)
    spins = 0
    while atomic_read(state, ACTIVE) != 0:
        pause()
        spins += 1
        if spins > PATIENCE:  # the worker may be waiting for this very CPU
            acquire_lock(state[NAP_LOCK], NAP_MICROSECONDS, 0)
    atomic_add(state, BUSY, -1)
    site, fault[0] = fault[0], 0
    return bool(site == 0)


@subroutine
def _nanoseconds(state: Pointer, clock: int) -> int:
    time = on_stack(int64, 2)
    time[0] = time[1] = 0
    call_c(state[READ_CLOCK], state[clock], address_of(time))
    return time[0] * 1_000_000_000 + time[1]


@subroutine
def _leave_the_callers_cpu(state: Pointer) -> None:
    """Linux often wakes a worker on the CPU of the thread that woke it, and takes 50 ms to move it to an idle one."""
    cpu, allowed = call_c(state[GET_CPU]), on_stack(int64, MASK_WORDS)
    if cpu >= 0 and cpu == state[JOB_CPU] and call_c(state[GET_AFFINITY], 0, 8 * MASK_WORDS, address_of(allowed)) == 0:
        for _ in range(2):  # without this CPU, and then as it was
            allowed[cpu >> 6] ^= 1 << (cpu & 63)
            call_c(state[SET_AFFINITY], 0, 8 * MASK_WORDS, address_of(allowed))


def work(record_address: int) -> None:
    """The life of a worker thread. It has no Python state and never needs the GIL."""
    record = pointer_at(record_address)
    thread = record[THREAD_NUMBER]
    state = advance(record, -FIRST_THREAD - thread * THREAD_WORDS)
    seen = spins = rest = 0
    began, used = _nanoseconds(state, WALL_CLOCK), _nanoseconds(state, THREAD_CLOCK)
    while thread > 0:
        epoch = atomic_read(state, EPOCH)
        if epoch != seen:
            seen, spins = epoch, 0
            _leave_the_callers_cpu(state)
            if epoch & 1 == 1:
                atomic_add(state, ACTIVE, 1)
                if atomic_read(state, EPOCH) == epoch:  # still open, so the caller will wait for us
                    _take_shares(state, thread)
                atomic_add(state, ACTIVE, -1)
                awake = _nanoseconds(state, WALL_CLOCK) - began
                if awake > WINDOW_NANOSECONDS:
                    is_crowded = 3 * (_nanoseconds(state, THREAD_CLOCK) - used) < 2 * awake
                    rest = lesser(2 * rest + FIRST_REST, LONGEST_REST) if is_crowded else rest // 8
                    if is_crowded and rest > FIRST_REST:  # once may be chance
                        acquire_lock(state[NAP_LOCK], rest, 0)
                    began, used = _nanoseconds(state, WALL_CLOCK), _nanoseconds(state, THREAD_CLOCK)
        elif spins < PATIENCE:
            pause()
            spins += 1
            if spins % YIELD_EVERY == 0:
                call_c(state[YIELD])
        else:
            began -= _nanoseconds(state, WALL_CLOCK)  # sleep does not count
            atomic_add(record, ASLEEP, 1)
            # If a job came meanwhile, stay up; unless its caller has already seen the flag and will release the lock.
            if atomic_read(state, EPOCH) == seen or not atomic_replace(record, ASLEEP, 1, 0):
                acquire_lock(record[WAKE_LOCK], -1, 0)
            spins, began = 0, began + _nanoseconds(state, WALL_CLOCK)
