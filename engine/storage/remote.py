"""Input by URL: a store's folders for the walker, and reading by ranges."""

import io
import os
from collections.abc import Iterable, Iterator
from typing import Any

from engine.errors import EngineError, InputError
from engine.storage.store import NO_RANGES, Store
from engine.storage.trees import GLOB, Entry, File
from engine.storage.urls import WEB, child, with_credentials_of
from engine.storage.versions import Version, changed, check_version, sample_of

_MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES = 64 << 10, 8 << 20
_MAX_SAMPLED_FILES = 8  # Each sample costs a few requests.
_NO_SIZE = "the server does not tell the file's size; download it, or pipe it in"


class RemoteTree:
    """The Tree of a URL's store. The glob of fsspec passes over a folder that it fails to list, so it is not used."""

    def __init__(self, url: str) -> None:
        self._url, self._store = url, Store(url, InputError, "read the input")
        self._listed: dict[str, Entry] = {}

    def plain_path(self, given: str) -> str | None:
        return given if self._store.scheme in WEB or not GLOB.search(given) or self.find(given) else None

    def fixed_start(self, pattern: str) -> tuple[str, str]:
        fixed = GLOB.split(pattern)[0].rpartition("/")[0]
        if fixed.endswith(":/"):
            raise self._store.failure("the name of a bucket or a host cannot be a pattern")
        return with_credentials_of(self._url, fixed), pattern[len(fixed) :].lstrip("/")

    def child(self, folder: str, name: str) -> str:
        return child(folder, name)

    def names(self, folder: str) -> Iterable[str]:
        entries = self._store.entries(folder)
        self._listed |= {child(folder, name): entry for name, entry in entries.items()}
        return entries

    def entry(self, path: str) -> Entry:
        return self._listed.get(path) or existing(self._store, path)

    def find(self, path: str) -> Entry | None:
        return self._listed.get(path) or self._store.entry(path)

    def no_match(self, pattern: str) -> EngineError:
        self._store.check_bucket()
        return InputError("no file matches this input", path=str(pattern))

    def with_samples(self, files: list[File]) -> list[File]:
        """Return the files, with a sample in the version of those that are likely to grow."""
        if any(file.size is None for file in files):
            raise self._store.failure(_NO_SIZE)
        if self._store.has_buckets:  # An object is replaced whole, and never grows.
            return files
        newest = sorted(files, key=lambda file: str(file.version and file.version.modified))[-_MAX_SAMPLED_FILES:]
        sampled = {file.path: self._with_sample(file) for file in newest}
        return [sampled.get(file.path, file) for file in files]

    def _with_sample(self, file: File) -> File:
        assert file.version is not None
        try:
            sample = sample_of(lambda size, at: self._store.read(file.path, at, at + size), file.version.size)
        except InputError as error:
            if NO_RANGES not in error.message:
                raise
            return file  # A short file can still be read, in one piece.
        return file._replace(version=file.version._replace(sample=sample))


def files_at(store: Store, url: str, entry: Entry) -> Iterator[tuple[str, int]]:
    """Yield the URL and the size of a file, or of each file under a folder, hidden or not."""
    if entry.is_folder:
        for name, inner in store.entries(url).items():
            yield from files_at(store, child(url, name), inner)
    elif entry.size is None:
        raise store.failure(_NO_SIZE)
    else:
        yield url, entry.size


def existing(store: Store, url: str) -> Entry:
    if (entry := store.entry(url)) is None:
        store.check_bucket()
        raise store.failure("there is no such file or folder")
    return entry


class RemoteFile(io.RawIOBase):
    """Fetches large blocks within `wanted`, the bytes that will surely be read, and small ones around it.

    With a `version`, a block of any other is an error.
    """

    def __init__(
        self, url: str, size: int | None, wanted: range, store: Store | None = None, version: Version | None = None
    ) -> None:
        self._url, self._wanted, self._version = url, wanted, version
        self._known = version and version._replace(sample=None)
        self._store = store or Store(url, InputError, "read the input")
        self._size = version.size if version else size or existing(self._store, url).size or 0
        self._position = self._block_start = 0
        self._block = b""

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        at = self._position
        if not 0 <= at - self._block_start < len(self._block):
            # Past the end of a split the blocks double, for a last record that is long.
            ahead = abs(self._wanted.stop - at) if at + _MIN_BLOCK_BYTES >= self._wanted.start else 0
            end = min(self._size, at + min(ahead + _MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES))
            self._block = b""  # The old block goes first, or two would be held at once.
            self._block, self._block_start = self._fetch(at, end), at
        data = memoryview(self._block)[at - self._block_start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, start: int, end: int) -> bytes:
        if self._version is None or start >= end:
            return self._store.read(self._url, start, end)
        data, tag = self._store.read_tagged(self._url, start, end)
        if tag is None:
            self._check_version()
        elif self._version.modified not in (tag, None):
            raise changed(self._url, "has been replaced by another since the job began")
        return data

    def _check_version(self) -> None:
        assert self._version is not None and self._known is not None
        store, url = self._store, self._url

        def look() -> Version:
            if (version := existing(store, url).version) is None:
                raise store.failure(_NO_SIZE)
            return version

        self._known = check_version(
            self._version, look, lambda size, at: store.read(url, at, at + size), url, self._known
        )

    def close(self) -> None:
        self._block = b""
        super().close()
