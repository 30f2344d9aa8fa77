"""The cores and memory that a batch may use, and how its jobs share them."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

_CONTROL_GROUP = Path("/sys/fs/cgroup")
_USABLE_SHARE_OF_MEMORY = 0.8
_LEAST_MEMORY_A_JOB = 1.5e9


def usable_memory() -> float:
    """Four fifths of the bytes that this machine, or this container, has."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int((_CONTROL_GROUP / "memory.max").read_text()))
    return _USABLE_SHARE_OF_MEMORY * total


def usable_cores() -> int:
    """As far as the affinity mask, a container's quota and NUMBA_NUM_THREADS allow."""
    cores = os.cpu_count() or 1
    if hasattr(psutil.Process, "cpu_affinity"):  # macOS has none.
        cores = len(psutil.Process().cpu_affinity())
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # Control groups 2 and 1.
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (_CONTROL_GROUP / name).read_text().split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return min(cores, int(os.environ.get("NUMBA_NUM_THREADS", cores)))


def share_cores(jobs: int, task_count: int) -> tuple[int, int]:
    """How many children to run, and the threads of each. A single child has all of this process's threads (0)."""
    cores = usable_cores()
    automatic = min(cores, int(usable_memory() / _LEAST_MEMORY_A_JOB))
    jobs = min(jobs or automatic, task_count)
    if jobs <= 1:
        return 1, 0
    return jobs, max(1, cores // jobs)
