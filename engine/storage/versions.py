"""Whether a file still holds the bytes that it had when a job listed it."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from engine.errors import InputError

Read = Callable[[int, int], bytes]
"""Gives a file's bytes, by their number and their offset."""

_SAMPLE_COUNT, _SAMPLE_BYTES = 4, 1024
_APPEND_SECONDS = 0.05
THIS_MACHINE = os.uname().nodename


class Version(NamedTuple):
    """What tells one content of a file from another. Native code reads a local file's first four fields by index."""

    inode: int | None
    size: int
    modified: int | str | None
    """A local file's time in nanoseconds, or a store's ETag or time."""
    touched: int | None = None
    """The inode's time, which a new name or mode moves too, but which no program can set back."""
    machine: str | None = None
    sample: int | None = None
    """The checksum of a few places. It tells a file that has grown from a longer one that was written over it."""


def local_version(status: os.stat_result) -> Version:
    return Version(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, THIS_MACHINE)


def sample_of(read: Read, size: int) -> int:
    """Return the checksum of the start, the end and some spots between, in a file's first `size` bytes."""
    from zlib import crc32

    if size <= 2 * _SAMPLE_COUNT * _SAMPLE_BYTES:
        return crc32(read(size, 0))
    offsets = [(size - _SAMPLE_BYTES) * index // (_SAMPLE_COUNT - 1) for index in range(_SAMPLE_COUNT)]
    return crc32(b"".join(read(_SAMPLE_BYTES, offset) for offset in offsets))


def check_version(listed: Version, look: Callable[[], Version], read: Read, path: str, known: Version) -> Version:
    """Return the file's present version, or raise an InputError if the listed bytes are no longer its start.

    `known` is a version that has passed. Call this after reading, so that no change can slip in between.
    """
    now = look()
    if now == known and now.modified is not None:  # With no ETag and no time, only the sample can tell.
        return now
    if now.size == listed.size and now.modified != listed.modified and now.machine == listed.machine:
        time.sleep(_APPEND_SECONDS)  # An append sets the time first, and the size a moment later.
        now = look()
    if change := _change(listed, now, read):
        raise changed(path, change)
    return now


def changed(path: str, change: str) -> InputError:
    return InputError(f"the file {change}; run the job again when nothing is changing its input", path=str(path))


def _change(listed: Version, now: Version, read: Read) -> str | None:
    """Return the words for how the file has changed, or None if it is the same or has only grown."""
    # Each node of a cluster may have its own copy, with its own inode and times.
    is_copy = now.inode != listed.inode and now.machine != listed.machine
    if now.inode != listed.inode and not is_copy:
        return "has been replaced by another since the job began"
    if now.size < listed.size:
        return f"had {listed.size:,} bytes when the job began, and has shrunk"
    if now.size == listed.size and now.modified != listed.modified and not is_copy:
        return "has been rewritten or replaced since the job began"
    if listed.sample is None:
        return "has changed since the job began" if now.size > listed.size else None
    if sample_of(read, listed.size) == listed.sample:
        return None
    return "differs from the one that the job listed" if is_copy else "has been rewritten since the job began"
