"""Time a call, inside its library's process."""

from __future__ import annotations

import time
from itertools import repeat

from .libraries import Call

_SAMPLE_SECONDS = 2e-4  # quicker calls are timed in batches, to hide the clock's own cost
_SLOW_SECONDS = 0.1  # a call this long gains nothing from warming up
_QUIET_SECONDS = 0.02  # two scheduler ticks at least, since other threads' CPU time is counted by the tick


def sample(call: Call, count: int = 1) -> float:
    function, args = call.function, call.args
    start = time.perf_counter()
    for _ in repeat(None, count):
        function(*args)
    return (time.perf_counter() - start) / count


def _samples(call: Call, count: int, seconds: float) -> list[float]:
    deadline = time.perf_counter() + seconds
    samples = [sample(call, count)]
    while time.perf_counter() < deadline:
        samples.append(sample(call, count))
    return samples


def median_seconds(call: Call, duration: float = 0.04) -> float:
    from statistics import median  # a slow import, which the startup suite would count

    call.enter()
    seconds = min(_samples(call, 1, duration / 4))  # wakes the threads, and refills the caches that a peer took
    if seconds < _SLOW_SECONDS:
        seconds = median(_samples(call, 1 + int(_SAMPLE_SECONDS / max(seconds, 1e-7)), duration))
    return seconds / call.repeats


def wait_until_quiet() -> None:
    """Pause until this process's spinning threads have gone to sleep, so that they take no core from the next one."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(_QUIET_SECONDS)
        if time.process_time() - used < _QUIET_SECONDS / 4:
            return
