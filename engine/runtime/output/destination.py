"""Where a stage's files go: a staged output folder, a scratch folder, or a stream."""

import contextlib
import errno
import fcntl
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

from engine._core.base.system import exchange_paths
from engine.errors import JobError, OutputError, failed_to
from engine.runtime.output.replacing import inherit_access, sync
from engine.storage.scratch import NewFile, TemporaryFolder, make_folders, remove_tree

SUCCESS = "_SUCCESS"
MANIFEST = "_MANIFEST"
_PART = re.compile(r"part-\d{5}(\.(gz|bz2|xz|zst|deflate|snappy|lz4))?")
# File managers leave these in any folder that is looked at. They hold nothing of the user's.
_VIEW_SETTINGS = re.compile(r"\.DS_Store|\._[^/]*|\.directory|Thumbs\.db|desktop\.ini")
LOST_OUTPUT = "another job has replaced or removed the output while this one ran"


class Destination:
    """A folder that one thread at a time adds to. Tasks write under `root`, which is on the same file system."""

    uploader: Callable[[Path], Any] | None = None
    """If it is a store: a picklable function with which a task on another machine puts a file there."""

    def __init__(self, root: Path, name: str) -> None:
        self.root = root
        self.folder = root / name
        self.folder.mkdir()
        self._file: NewFile | None = None

    def append(self, name: str, data: Any) -> None:
        if self._file is None or self._file.path != self.folder / name:
            self.close_file()
            self._file = NewFile(self.folder, name, "the output", append=True)
        self._file.write(data)

    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.names()]

    def take(self, name: str, file: Path, joinable: bool) -> None:
        """Move a task's file in. If the name is taken, join it on, or else give it a number."""
        if joinable and (self.folder / name).exists():
            self._copy(name, file)
            return
        make_folders(self.folder, os.path.dirname(name))
        file.rename(self.folder / numbered(name, lambda other: os.path.lexists(self.folder / other)))

    def take_uploaded(self, name: str, uploaded: Any, joinable: bool) -> None:
        """Do what `take` does, with what `uploader` returned."""
        raise NotImplementedError

    def _copy(self, name: str, file: Path) -> None:
        with file.open("rb") as source:
            while data := source.read(1 << 20):
                self.append(name, data)

    def names(self) -> list[str]:
        return list(files_under(self.folder))

    def close_file(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()


class StreamDestination(Destination):
    """The parts go to a stream, one after the other, as they are made."""

    def __init__(self, root: Path, stream: BinaryIO) -> None:
        super().__init__(root, "output")
        self._stream = stream

    def append(self, name: str, data: Any) -> None:
        if not name.startswith("part-"):
            raise JobError("a job that writes extra outputs needs an output folder (-o)")
        try:
            while data:
                data = data[self._stream.write(data) :]
            self._stream.flush()
        except OSError as error:
            raise failed_to(OutputError, "write the output", error) from error

    def take(self, name: str, file: Path, joinable: bool) -> None:
        self._copy(name, file)


class JobOutput(Destination, ABC):
    """The place that the user named, and the rules for replacing what is there."""

    def __init__(self, given: str, overwrite: bool, root: Path) -> None:
        self.given, self._overwrite = given, overwrite
        super().__init__(root, "output")

    @abstractmethod
    def commit(self, marks_success: bool = True) -> list[Any]:
        """Put the files in place, and return the visible ones."""

    @abstractmethod
    def clean_up(self) -> None:
        """Remove all that was not committed."""

    @abstractmethod
    def _holds(self, path: str) -> bool: ...

    def check_holds_none_of(self, inputs: Iterable[str]) -> None:
        if self._overwrite:
            for path in inputs:
                if self._holds(path):
                    raise self._refuse(f"the output holds the input {path!r}, so it is not overwritten")

    def _refuse(self, why: str) -> OutputError:
        return OutputError(why, path=self.given)

    def _check_may_replace(self, is_folder: bool) -> None:
        if not self._overwrite:
            raise self._refuse("the output already exists; choose another, or replace it: overwrite=True (--overwrite)")
        if not is_folder:
            raise self._refuse("the output is a file, not a job's folder, so it is not overwritten")

    def _check_is_a_result(self, names: list[str], manifest: bytes) -> None:
        names = [name for name in names if not _VIEW_SETTINGS.fullmatch(name)]
        written = {SUCCESS, MANIFEST, *os.fsdecode(manifest).split("\0")}
        parts = [name for name in names if _PART.fullmatch(name)]
        # One job's parts all have the same extension.
        written.update(name for name in parts if Path(name).suffix == Path(parts[0]).suffix)
        strangers = [name for name in names if name not in written]
        if strangers or (names and SUCCESS not in names and MANIFEST not in names):
            stranger = (strangers or names)[0]
            raise self._refuse(f"the output holds {stranger!r}, which no finished job wrote, so it is not overwritten")

    def _add_marks(self, marks_success: bool) -> list[str]:
        """Returns the names of the other files."""
        self.close_file()
        names = self.names()
        if others := [name for name in names if not (marks_success and _PART.fullmatch(name))]:
            self.append(MANIFEST, os.fsencode("\0".join(others)))
        if marks_success:
            self.append(SUCCESS, b"")
        self.close_file()
        return names


class OutputFolder(JobOutput):
    """The user's output folder. It is staged beside its place, and renamed in only when it is whole."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool) -> None:
        self.given, self._overwrite = os.fspath(path), overwrite
        if not self.given:
            raise OutputError("the output path is empty")
        self.path = Path(os.path.realpath(os.path.expanduser(self.given)))
        self._check_place()
        self._old_mark: int | None = None
        # Missing parents are made at the commit. Until then, they would show in an input folder that holds them.
        self._new_parents = list(takewhile(lambda parent: not os.path.exists(parent), self.path.parents))
        self._staging = TemporaryFolder(self.path.parents[len(self._new_parents)], "the output")
        super().__init__(self.given, overwrite, self._staging.path)
        # The mark of the result that this job may replace. While it is open, no other file can have its inode.
        with contextlib.suppress(OSError):
            if (mark := self._mark()) is not None:
                self._old_mark = os.open(mark, os.O_RDONLY)

    def _mark(self) -> Path | None:
        """The file that shows that a finished job's result is in place."""
        return next(filter(os.path.lexists, [self.path / SUCCESS, self.path / MANIFEST]), None)

    def _check_place(self) -> None:
        if os.path.lexists(self.path):
            self._check_may_replace(self.path.is_dir())
            if not os.access(self.path, os.W_OK):
                raise self._refuse("the output is read-only, so it is not overwritten; check its permissions")
            names = list(files_under(self.path, empty_folders=True))
            self._check_is_a_result(names, (self.path / MANIFEST).read_bytes() if MANIFEST in names else b"")

    def _holds(self, path: str) -> bool:
        return self.path.exists() and Path(os.path.realpath(path)).is_relative_to(self.path)

    def commit(self, marks_success: bool = True) -> list[Path]:
        names = self._add_marks(marks_success)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            while not self._move_in():
                pass
        except BaseException:
            for parent in self._new_parents:
                with contextlib.suppress(OSError):
                    parent.rmdir()
            raise
        return [Path(os.path.expanduser(self.given), name) for name in names if not name.startswith(("_", "."))]

    def _move_in(self) -> bool:
        """Put the staged folder in place. Return False if another job's output got there first."""
        self._check_place()
        try:
            if self._overwrite and self.path.exists():
                inherit_access(self.path, self.folder)
                if self._mark() is not None:
                    self._replace_result()
                    return True
                for name in filter(_VIEW_SETTINGS.fullmatch, os.listdir(self.path)):
                    (self.path / name).unlink(missing_ok=True)
            self.folder.rename(self.path)  # This replaces an empty folder, and no other.
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                return False
            raise failed_to(OutputError, "put the output in place", error, self.given) from error
        return True

    def _replace_result(self) -> None:
        """After a power cut at any point, the old result or the new one is whole. The clean-up deletes the old."""
        if self._old_mark is None:
            raise self._refuse(LOST_OUTPUT)
        files = [self.folder / name for name in self.names()]
        for path in [*files, *{self.folder, *(file.parent for file in files)}]:
            sync(path)
        with contextlib.suppress(OSError):  # Some file systems have no locks.
            fcntl.flock(self._old_mark, fcntl.LOCK_EX)  # Jobs that saw the same result check and swap in turn.
        mark = self._mark()
        if mark is None or not os.path.samestat(mark.stat(), os.fstat(self._old_mark)):
            raise self._refuse(LOST_OUTPUT)
        old = self._swap()
        self._release_old_mark()
        with contextlib.suppress(OSError):  # The new result is in place, so the job must not be said to have failed.
            sync(self.path.parent)
        if old != self.folder:
            remove_tree(old)

    def _release_old_mark(self) -> None:
        mark, self._old_mark = self._old_mark, None
        if mark is not None:
            with contextlib.suppress(OSError):  # A forked child would keep the lock past close().
                fcntl.flock(mark, fcntl.LOCK_UN)
            os.close(mark)

    def _swap(self) -> Path:
        """Returns where the old result is now."""
        try:
            exchange_paths(self.folder, self.path)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
                raise
            # This file system cannot swap. The old result waits under a name that no sweep takes.
            old = self.path.with_name(f"{self.path.name}.replaced-{os.urandom(4).hex()}")
            self.path.rename(old)
            try:
                self.folder.rename(self.path)
            except BaseException:
                old.rename(self.path)
                raise
            return old
        return self.folder

    def clean_up(self) -> None:
        with contextlib.suppress(OutputError):
            self.close_file()
        self._release_old_mark()
        self._staging.remove()


def numbered(name: str, is_taken: Callable[[str], bool]) -> str:
    """The name itself if it is free, or else with a number before its extension."""
    free, copies = name, 0
    while is_taken(free):
        copies += 1
        stem, dot, extension = re.split(r"(\.|$)(?=[a-z0-9.]*$)", name, maxsplit=1)
        free = f"{stem}-{copies:05}{dot}{extension}"
    return free


def files_under(folder: Path, prefix: str = "", empty_folders: bool = False) -> Iterable[str]:
    """The relative names of all but the folders, in name order. An empty folder's, if asked for, ends in a slash."""
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    if empty_folders and prefix and not entries:
        yield prefix
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from files_under(folder / entry.name, prefix + entry.name + os.sep, empty_folders)
        else:
            yield prefix + entry.name
