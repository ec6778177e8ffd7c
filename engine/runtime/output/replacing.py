"""What it takes for a new local folder to stand in for an old one: the same access, and its data on the disk."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

_NO_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EBADF)  # Some file systems cannot sync a folder.


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:  # A folder may be open for writing alone.
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _NO_SYNC:
            raise
    finally:
        os.close(descriptor)


def inherit_access(old: Path, new: Path) -> None:
    """Give the folder `new` the owner, group, mode and ACL of `old`, and make its files no more open than the old."""
    import shutil

    old_files = {entry.name: entry.stat() for entry in sorted(old.iterdir()) if entry.is_file()}
    # A file with a new name is treated like the first of the old data files.
    usual = next((status for name, status in old_files.items() if not name.startswith(("_", "."))), None)
    for file in new.iterdir():
        if file.is_file() and (model := old_files.get(file.name, usual)) is not None:
            _set_access(file, model, file.stat().st_mode & model.st_mode)
    with suppress(OSError):  # Not every file system has modes and ACLs.
        shutil.copystat(old, new)
        os.utime(new)
    _set_access(new, model := old.stat(), model.st_mode)


def _set_access(path: Path, model: os.stat_result, mode: int) -> None:
    for owner, group in [(-1, model.st_gid), (model.st_uid, -1)]:
        with suppress(OSError):  # Only root may give a file away, and only a member may choose a group.
            os.chown(path, owner, group)
    if path.stat().st_gid != model.st_gid:  # The group's rights were meant for another, so it gets those of everyone.
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    if stat.S_IMODE(path.stat().st_mode) != stat.S_IMODE(mode):
        with suppress(PermissionError):  # FAT and some network file systems have no modes to set.
            path.chmod(stat.S_IMODE(mode))
