"""How much memory this process has needed."""

import resource
import sys
from contextlib import suppress


def peak_memory() -> int:
    """Return the largest number of bytes that this process has had resident."""
    # On Linux, getrusage would start a worker at the peak of the process that started it.
    with suppress(OSError, IndexError), open("/proc/self/status", "rb", buffering=0) as status:
        return int(status.read().partition(b"VmHWM:")[2].split(None, 1)[0]) << 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << (0 if sys.platform == "darwin" else 10)
