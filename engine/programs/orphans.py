"""Ends the processes that left their command's process group, as daemons do."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from engine.programs._orphans import adopt_orphans


@contextmanager
def ending_orphans() -> Iterator[None]:
    """Kill the children that this process gains inside the block. That suits only a program that does nothing else."""
    earlier = _children()
    adopts = adopt_orphans(True)
    try:
        yield
    finally:
        while adopts and (orphans := _children() - earlier):  # Each one's own children come to this process in turn.
            for pid in orphans:
                earlier.add(pid)
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
        adopt_orphans(False)


def _children() -> set[int]:
    # Orphans go to the main thread.
    try:
        with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:
            return set(map(int, listing.read().split()))
    except OSError:
        return set()
