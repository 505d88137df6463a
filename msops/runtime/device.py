"""What plans need to know about the machine."""

from __future__ import annotations

import contextlib
import functools
import math
import os
from pathlib import Path

from msops.context import settings
from msops.kernels.program import MAX_THREADS


def thread_count() -> int:
    return settings.runtime_num_threads or available_cpus()


@functools.cache
def available_cpus() -> int:
    """The CPUs that this process may run on, less what its container's quota would throttle.

    Dask, joblib and job schedulers share out the cores by setting OMP_NUM_THREADS, so that limits them too.
    """
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if (share := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()).isdecimal() and int(share):
        allowed = min(allowed, int(share))
    return max(1, math.ceil(min(allowed, MAX_THREADS, cpu_quota(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")))))


def cpu_quota(root: Path, membership: Path) -> float:
    """The tightest limit, in CPUs, on our cgroup and its parents."""
    groups = [root]
    with contextlib.suppress(OSError):
        own = Path(membership.read_text().rpartition("::/")[2].strip())
        groups += [root / group for group in (own, *own.parents)]
    version_1 = [root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"]
    limit = math.inf
    for files in [version_1, *[[group / "cpu.max"] for group in groups]]:
        with contextlib.suppress(OSError, ValueError):  # no such file, or "max" for no limit
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            limit = min(limit, quota / period) if quota > 0 else limit
    return limit


@functools.cache
def cache_bytes() -> int:
    """How much data can stay in the last-level cache. A server's is shared, so we count on 32 MB at most."""
    with contextlib.suppress(OSError, ValueError):
        kilobytes = int(Path("/sys/devices/system/cpu/cpu0/cache/index3/size").read_text().strip().removesuffix("K"))
        return min(kilobytes << 10, 32 << 20)
    return 12 << 20


if hasattr(os, "register_at_fork"):  # a forked worker is often pinned to CPUs of its own
    os.register_at_fork(after_in_child=available_cpus.cache_clear)
