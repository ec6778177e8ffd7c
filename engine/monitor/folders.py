"""The history on disk: a private folder for each job, named by the job's id.

The job's process holds a lock on the folder, which the system drops when that process ends. To stop a job, another
process leaves a file in the folder. No process id is kept, so no other process can be taken for the job's.
"""

import fcntl
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from engine.process.forks import keep_from_forks
from engine.storage.scratch import remove_tree

FORMAT = 1
KEPT_JOBS = 100
RECORD, STOP = "job.json", "stop"
_ID = re.compile(r"job-\d{8}-\d{6}-[0-9a-f]{8}")


def history_root() -> Path | None:
    """Return the history's folder, or None if the history is turned off."""
    if chosen := os.environ.get("MRENGINE_HISTORY"):
        return None if chosen.lower() in ("off", "0", "no", "false") else Path(chosen).expanduser().absolute()
    # This is what platformdirs would answer. Its import alone takes longer than recording a small job.
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    state = os.environ.get("XDG_STATE_HOME", "")
    return Path(state if os.path.isabs(state) else usual).expanduser() / "mapreduce-engine" / "history"


def new_id(started: float) -> str:
    """Return an id for a job that started at this time. Ids sort by time."""
    fraction = int(started % 1 * 0x1000)
    return f"job-{time.strftime('%Y%m%d-%H%M%S', time.gmtime(started))}-{fraction:03x}{os.urandom(3).hex()[:5]}"


def job_ids(root: Path) -> list[str]:
    """Return the ids of the jobs in the history, the newest first."""
    try:
        return sorted(filter(_ID.fullmatch, os.listdir(root)), reverse=True)
    except (FileNotFoundError, NotADirectoryError):
        return []


def log_name(attempt: str) -> str:
    return f"{attempt}.log"


def make_locked(folder: Path) -> int:
    """Make a job's folder. It counts as running until the descriptor that this returns is closed."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    keep_from_forks(descriptor)
    with suppress(OSError):  # The file system may have no locks.
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def is_locked(folder: Path) -> bool | None:
    """Return whether a job's process still holds its folder, or None if the file system cannot tell."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return None
    finally:
        os.close(descriptor)
    return False


def replace_file(path: Path, data: bytes) -> None:
    """Write a file so that a reader sees either the old content or the new."""
    draft = f"{path}.new"
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
    os.replace(draft, path)


def prune(root: Path) -> None:
    """Remove the folders of all but the newest KEPT_JOBS jobs, except those that still run."""
    for name in job_ids(root)[KEPT_JOBS:]:
        if not (is_locked(root / name) or (root / name).is_symlink()):
            remove_tree(root / name)
