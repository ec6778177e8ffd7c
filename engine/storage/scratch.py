"""Temporary folders that a later run sweeps up if this one is killed, and the files that are written in them."""

import contextlib
import fcntl
import io
import os
import re
import threading
from pathlib import Path
from typing import Any

from engine.errors import OutputError, failed_to, trying_to
from engine.process.forks import keep_from_forks
from engine.process.machine import available_cores
from engine.process.signals import holding_interrupts

_LARGE_FILE_BYTES = 4 << 20
_NAME = re.compile(r"\.mrengine-[0-9a-f]{16}")


class TemporaryFolder:
    """A private folder in `parent`. A lock on it, which the system drops when this process ends, marks it as live."""

    def __init__(self, parent: Path, purpose: str) -> None:
        self._owner = os.getpid()
        with trying_to(OutputError, f"make a folder for {purpose} here", parent):
            parent.mkdir(parents=True, exist_ok=True)
            _sweep(parent)
            lock = None
            while lock is None:  # Another run's sweep can take a folder before it is locked.
                self.path = parent / f".mrengine-{os.urandom(8).hex()}"
                self.path.mkdir(mode=0o700)
                try:
                    lock = _lock(self.path, own=True)
                except BaseException:
                    self.path.rmdir()
                    raise
        keep_from_forks(lock)
        self._lock: int | None = lock

    @holding_interrupts()
    def remove(self) -> None:
        # A child that the user forked leaves the folder alone.
        if self._lock is not None and os.getpid() == self._owner:
            lock, self._lock = self._lock, None
            os.close(lock)  # The lock is closed first, since the job may have run out of descriptors.
            for _ in range(3):  # A task that was told to stop may still add a file.
                remove_tree(self.path)


def remove_tree(folder: Path) -> None:
    """Remove a private folder, as far as it can be. Unlike shutil.rmtree it needs just one descriptor."""
    with contextlib.suppress(OSError):
        with os.scandir(folder) as scan:
            entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in scan]
        for name, is_folder in entries:
            with contextlib.suppress(OSError):
                remove_tree(folder / name) if is_folder else os.unlink(folder / name)
        folder.rmdir()


def remove_large_files(folder: Path) -> None:
    """Remove a folder's large files on all cores. Freeing their cached pages is most of the wait for a stopped job."""
    large = []
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                if os.lstat(path := os.path.join(parent, name)).st_size >= _LARGE_FILE_BYTES:
                    large.append(path)
    if len(large) < 2:
        return
    waiting = iter(large)

    def remove() -> None:
        for path in waiting:
            with contextlib.suppress(OSError):
                os.unlink(path)

    helpers = []
    with contextlib.suppress(RuntimeError):  # No thread can start while the interpreter exits.
        for _ in range(min(len(large), available_cores()) - 1):
            (helper := threading.Thread(target=remove, name="mrengine")).start()
            helpers.append(helper)
    remove()
    for helper in helpers:
        helper.join()


def _lock(folder: Path, own: bool) -> int | None:
    """Return a descriptor that holds the folder's lock, or None if the lock is taken or the folder is gone."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        held = folder.exists()
    except BlockingIOError:
        held = False
    except OSError:  # On a file system with no such locks, no folder is known to be dead.
        held = own
    if not held:
        os.close(descriptor)
    return descriptor if held else None


def _sweep(parent: Path) -> None:
    """Remove this user's temporary folders whose lock is free, which shows that their process has ended."""
    with contextlib.suppress(PermissionError):
        for name in filter(_NAME.fullmatch, os.listdir(parent)):
            folder = parent / name
            with contextlib.suppress(OSError):
                if folder.lstat().st_uid == os.geteuid() and (lock := _lock(folder, own=False)) is not None:
                    remove_tree(folder)
                    os.close(lock)


def default_parent() -> Path:
    """Return where scratch goes when there is no output to put it beside. It is not /tmp, which is often memory."""
    from platformdirs import user_cache_path

    return user_cache_path("mapreduce-engine") / "scratch"


class NewFile(io.RawIOBase):
    """A file for writing, whose `write` takes all that it is given, and whose failures are OutputErrors.

    It is made with its folders under `root`, but never `root` itself, so nothing appears after a job's clean-up.
    """

    def __init__(self, root: Path, name: str, purpose: str, append: bool = False) -> None:
        self.path, self._purpose, self._descriptor = root / name, purpose, -1
        try:
            make_folders(root, os.path.dirname(name))
            mode = os.O_APPEND if append else os.O_EXCL
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | mode, 0o666)
        except OSError as error:
            raise self._explain(error) from error

    def _explain(self, error: OSError) -> OutputError:
        return failed_to(OutputError, f"write {self._purpose}", error, self.path)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        size = memoryview(data).nbytes
        try:
            done = os.write(self._descriptor, data)
            while done < size:
                done += os.write(self._descriptor, bytes(data)[done:])
        except OSError as error:
            raise self._explain(error) from error
        return size

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        super().close()
        try:
            if descriptor >= 0:
                os.close(descriptor)
        except OSError as error:
            raise self._explain(error) from error


def make_folders(root: Path, relative: str) -> None:
    for part in filter(None, relative.split(os.sep)):
        root /= part
        root.mkdir(exist_ok=True)
