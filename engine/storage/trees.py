"""What the walker of inputs needs to know of a tree of folders, and the answers for local ones."""

import errno
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

from engine._core.scan.intake import new_record, regular_file_status
from engine.errors import EngineError, InputError
from engine.storage.versions import THIS_MACHINE, Version, local_version, sample_of

GLOB = re.compile(r"[*?\[{]")

# Opening every one of very many small files would double their cost. A log that grows is among the newest.
_MAX_SAMPLED_FILES = 1000
_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class File(NamedTuple):
    path: str
    size: int | None  # The size is None for a pipe or a device.
    version: Version | None = None


class Entry(NamedTuple):
    """A file or a folder. For a symbolic link, all but `is_link` describes its target."""

    is_folder: bool
    size: int | None
    version: Version | None = None
    identity: tuple[int, int] | None = None
    """The device and the inode, which all names of one file share. It is None where the tree cannot tell."""
    is_link: bool = False
    has_other_names: bool = False


class Tree(Protocol):
    def plain_path(self, given: str) -> str | None:
        """Return the path that an input names, or None if the input is a glob."""

    def fixed_start(self, pattern: str) -> tuple[str, str]:
        """Return the folder before a glob's first wildcard, and the rest of the glob."""

    def child(self, folder: str, name: str) -> str: ...

    def names(self, folder: str) -> Iterable[str]:
        """Return a folder's names in order. A missing folder has none, and one that cannot be read is an error."""

    def entry(self, path: str) -> Entry:
        """Return the file or folder at this path. It is an error if nothing is there."""

    def find(self, path: str) -> Entry | None:
        """Return the file or folder at this path, or None if nothing is there."""

    def no_match(self, pattern: str) -> EngineError: ...


class LocalTree:
    def plain_path(self, given: str) -> str | None:
        if os.path.lexists(given):
            return given
        return None if GLOB.search(given) else os.path.expanduser(given) or "''"

    def fixed_start(self, pattern: str) -> tuple[str, str]:
        pattern = os.path.expanduser(pattern)
        end = GLOB.split(pattern)[0].rfind(os.sep) + 1
        return pattern[:end], pattern[end:]

    def child(self, folder: str, name: str) -> str:
        return f"{folder}/{name}" if folder and folder[-1] != "/" else folder + name

    def names(self, folder: str) -> Iterable[str]:
        try:
            return sorted(os.listdir(folder or os.curdir))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def entry(self, path: str) -> Entry:
        # A name such as /dev/stdin means another file in each process, so only the driver may read it, as a pipe.
        is_descriptor = path.startswith(("/dev/", "/proc/")) and _DESCRIPTOR.fullmatch(path)
        if not is_descriptor and (found := regular_file_status(path)):
            inode, size, modified, touched, device, link_count = found
            version = new_record(Version, (inode, size, modified, touched, THIS_MACHINE, None))
            return new_record(Entry, (False, size, version, (device, inode) if inode else None, False, link_count > 1))
        status, is_link = os.stat(path), os.path.islink(path)
        identity = (status.st_dev, status.st_ino) if status.st_ino else None
        if stat.S_ISREG(status.st_mode) and not is_descriptor:
            return Entry(False, status.st_size, local_version(status), identity, is_link, status.st_nlink > 1)
        return Entry(stat.S_ISDIR(status.st_mode), None, None, identity, is_link)

    def find(self, path: str) -> Entry | None:
        try:
            return self.entry(path)
        except OSError as error:
            if error.errno not in _ABSENT:
                raise
            return None

    def no_match(self, pattern: str) -> EngineError:
        return InputError("no file matches this input", path=pattern)


def with_local_samples(files: list[File]) -> list[File]:
    """Return the files, with a sample in the version of those local ones that are likely to grow."""
    times = [(version and version.touched) or 0 for _, _, version in files]
    newest = sorted(range(len(files)), key=times.__getitem__)[-_MAX_SAMPLED_FILES:]
    for index in {*newest, *(index for index, (_, size, _) in enumerate(files) if size == 0)}:
        if times[index]:
            with suppress(OSError):  # The reader will say why the file cannot be read.
                files[index] = _sampled(files[index].path)
    return files


def _sampled(path: str) -> File:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        version = local_version(os.fstat(descriptor))
        if not version.size and os.pread(descriptor, 1, 0) and not os.fstat(descriptor).st_size:
            return File(path, None)  # The files of /proc have no size, and are made as they are read.
        sample = sample_of(partial(os.pread, descriptor), version.size)
        return File(path, version.size, Version(*version[:-1], sample))
    finally:
        os.close(descriptor)
