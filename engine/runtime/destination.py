"""Where a stage's files go: a staged output folder, a scratch folder, or a stream."""

import contextlib
import errno
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from engine._core.system import exchange_paths
from engine.errors import JobError, OutputError, explain
from engine.runtime.scratch import NewFile, TemporaryFolder, make_folders, remove_tree

SUCCESS = "_SUCCESS"
MANIFEST = "_MANIFEST"
_PART = re.compile(r"part-\d{5}(\.(gz|bz2|xz|zst|deflate|snappy|lz4))?")


class Destination:
    """A folder that one thread at a time adds to. Tasks write under `root`, which is on the same file system."""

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

    def take(self, name: str, file: Path, joinable: bool) -> None:
        """Move a task's file in. If the name is taken, join it on, or else give it a number."""
        target = self.folder / name
        if joinable and target.exists():
            self._copy(name, file)
            return
        copies = 0
        while os.path.lexists(target):
            copies += 1
            stem, dot, extension = re.split(r"(\.|$)(?=[a-z0-9.]*$)", name, maxsplit=1)
            target = self.folder / f"{stem}-{copies:05}{dot}{extension}"
        make_folders(self.folder, os.path.dirname(name))
        file.rename(target)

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
            raise explain(OutputError, "write the output", error) from error

    def take(self, name: str, file: Path, joinable: bool) -> None:
        self._copy(name, file)


class OutputFolder(Destination):
    """The user's output folder. It is staged beside its place, and renamed in only when it is whole."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool) -> None:
        self.given = os.fspath(path)
        if not self.given:
            raise OutputError("the output path is empty")
        self.path = Path(os.path.realpath(os.path.expanduser(self.given)))
        self._overwrite = overwrite
        self._check_place()
        self._new_parents = [parent for parent in self.path.parents if not os.path.exists(parent)]
        self._staging = TemporaryFolder(self.path.parent, "the output")
        super().__init__(self._staging.path, "output")

    def _refuse(self, why: str) -> OutputError:
        return OutputError(why, path=self.given)

    def _check_place(self) -> None:
        if not os.path.lexists(self.path):
            return
        if not self._overwrite:
            raise self._refuse("the output already exists; choose another, or replace it: overwrite=True (--overwrite)")
        if not self.path.is_dir():
            raise self._refuse("the output is a file, not a job's folder, so it is not overwritten")
        names = list(files_under(self.path))
        listed = os.fsdecode((self.path / MANIFEST).read_bytes()).split("\0") if MANIFEST in names else []
        written = {SUCCESS, MANIFEST, *listed}
        strangers = [name for name in names if name not in written and not _PART.fullmatch(name)]
        if strangers or (names and SUCCESS not in names and MANIFEST not in names):
            stranger = (strangers or names)[0]
            raise self._refuse(f"the output holds {stranger!r}, which no finished job wrote, so it is not overwritten")

    def check_holds_none_of(self, inputs: Iterable[str]) -> None:
        if self.path.exists():
            for path in inputs:
                if Path(os.path.realpath(path)).is_relative_to(self.path):
                    raise self._refuse(f"the output holds the input {path!r}, so it is not overwritten")

    def commit(self, marks_success: bool = True) -> list[Path]:
        """Put the folder in place, and return its visible files."""
        self.close_file()
        names = self.names()
        if others := [name for name in names if not (marks_success and _PART.fullmatch(name))]:
            self.append(MANIFEST, os.fsencode("\0".join(others)))
        if marks_success:
            self.append(SUCCESS, b"")
        self.close_file()
        while not self._move_in():
            pass
        self._new_parents = []
        return [Path(os.path.expanduser(self.given), name) for name in names if not name.startswith(("_", "."))]

    def _move_in(self) -> bool:
        """False if another job's output got there first."""
        self._check_place()
        try:
            if self._overwrite and self.path.exists():
                self._swap()
            else:
                self.folder.rename(self.path)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                return False
            raise explain(OutputError, "put the output in place", error, self.given) from error
        return True

    def _swap(self) -> None:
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
            remove_tree(old)

    def clean_up(self) -> None:
        with contextlib.suppress(OutputError):
            self.close_file()
        self._staging.remove()
        with contextlib.suppress(OSError):
            for parent in self._new_parents:
                parent.rmdir()


def files_under(folder: Path, prefix: str = "") -> Iterable[str]:
    """The relative names of all but the folders, in name order."""
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from files_under(folder / entry.name, prefix + entry.name + os.sep)
        else:
            yield prefix + entry.name
