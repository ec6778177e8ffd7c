"""What this process may use of the machine, or of its container."""

import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

PROC = Path("/proc")
CGROUPS = Path("/sys/fs/cgroup")
# glibc maps a stack and an arena for each thread. Only `ulimit -v` counts the arena.
_STACK_BYTES, _MALLOC_ARENA_BYTES = 8 << 20, 64 << 20


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _control_groups("cpu"):
        quota = _read(group / "cpu.max") or _read(group / "cpu.cfs_quota_us") + _read(group / "cpu.cfs_period_us")
        if len(quota) == 2 and quota[0].isdigit():
            cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return max(1, cores)


def available_memory() -> int:
    """Return how many bytes are free. Cached files count as free, since the system gives their pages up."""
    kilobytes = _field(_read(PROC / "meminfo"), "MemAvailable:")
    memory = kilobytes << 10 or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for group in _control_groups("memory"):
        limit = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            use = _read(group / "memory.stat")
            memory = min(memory, int(limit[0]) - (_field(use, "anon") or _field(use, "total_rss")))
    return max(1 << 20, min(memory, mappable_memory()))


def mappable_memory() -> int:
    """Return half of what `ulimit -v` and `ulimit -d` allow, since they count all that is mapped, touched or not."""
    return max(1 << 20, min(_limit(resource.RLIMIT_AS), _limit(resource.RLIMIT_DATA)) // 2)


def thread_limit() -> int:
    """Return how many threads fit in a third of what `ulimit -v` and `ulimit -d` allow."""
    by_address_space = _limit(resource.RLIMIT_AS) // (_STACK_BYTES + _MALLOC_ARENA_BYTES)
    return max(1, min(by_address_space, _limit(resource.RLIMIT_DATA) // _STACK_BYTES) // 3)


def _limit(kind: int) -> int:
    limit = resource.getrlimit(kind)[0]
    return 1 << 62 if limit == resource.RLIM_INFINITY else limit


def open_file_limit() -> int:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 1 << 20 if limit == resource.RLIM_INFINITY else limit


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's control group, of version 1 or 2, and those of the groups above it."""
    for line in _read(PROC / "self/cgroup"):
        _, controllers, path = [*line.split(":", 2), "", ""][:3]
        if path and (not controllers or controller in controllers.split(",")):
            group = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / level for level in (group, *group.parents))


def _read(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _field(words: list[str], name: str) -> int:
    return int(words[words.index(name) + 1]) if name in words else 0
