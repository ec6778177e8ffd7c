"""Input by URL: listing by the rules of local folders, and reading by ranges."""

import io
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from engine.errors import InputError
from engine.formats.listing import File, _is_hidden, _without_braces
from engine.formats.store import Entry, Store
from engine.formats.urls import WEB, child, with_credentials_of

_LEAST_BLOCK, _MOST_BLOCK = 64 << 10, 8 << 20
_GLOB = re.compile(r"[*?\[{]")
_NO_SIZE = "the server does not tell the file's size; download it, or pipe it in"


def list_url(url: str, accepts: Callable[[str], bool], recursive: bool) -> Iterator[File]:
    store = Store(url, InputError, "read the input")
    for match, entry in _matches(store, url):
        for path, size in files_at(store, match, entry, hidden=False):
            if not recursive and "/" in (below := path[len(match) :].lstrip("/")):
                advice = "to read it too, give the format recursive=True (--recursive)"
                inner = str(child(match, below.partition("/")[0]))
                raise InputError(f"this is a folder inside an input folder; {advice}", path=inner)
            if accepts(path):
                yield File(path, size)


def files_at(store: Store, url: str, entry: Entry, hidden: bool) -> Iterator[tuple[str, int]]:
    """The URL and the size of a file, or of each file under a folder."""
    if entry.is_folder:
        for name, inner in store.entries(url).items():
            if hidden or not _is_hidden(name):
                yield from files_at(store, child(url, name), inner, hidden)
    elif entry.size is None:
        raise store.failure(_NO_SIZE)
    else:
        yield url, entry.size


def existing(store: Store, url: str) -> Entry:
    if (entry := store.entry(url)) is None:
        store.check_bucket()
        raise store.failure("there is no such file or folder")
    return entry


def _matches(store: Store, url: str) -> list[tuple[str, Entry]]:
    if store.scheme in WEB or not _GLOB.search(url) or store.entry(url):
        return [(url, existing(store, url))]
    found: dict[str, Entry] = {}
    for pattern in _without_braces(url):
        fixed = _GLOB.split(pattern)[0].rpartition("/")[0]
        if fixed.endswith(":/"):
            raise store.failure("the name of a bucket or a host cannot be a pattern")
        parts = pattern[len(fixed) :].replace("[^", "[!").strip("/").split("/")
        matches = _glob(store, with_credentials_of(url, fixed), parts)
        found |= {path: entry for path, entry in matches if not (entry.is_folder and "**" in parts)}
    if not found:
        store.check_bucket()
        raise InputError("no file matches this input", path=str(url))
    return sorted(found.items(), key=lambda item: item[0].split("/"))


def _glob(store: Store, folder: str, parts: list[str]) -> Iterator[tuple[str, Entry]]:
    """fsspec's own passes over a folder that it fails to list, which would shorten the input."""
    part, rest = parts[0], parts[1:]
    if part == "**":
        yield from _glob(store, folder, rest or ["*"])
        part, rest = "*", parts
    elif rest and not _GLOB.search(part):
        yield from _glob(store, child(folder, part), rest)
        return
    for name, entry in store.entries(folder).items():
        if fnmatchcase(name, part) and not _is_hidden(name):
            if not rest:
                yield child(folder, name), entry
            elif entry.is_folder:
                yield from _glob(store, child(folder, name), rest)


class RemoteFile(io.RawIOBase):
    """Fetches large blocks within `wanted`, the bytes that will surely be read, and small ones around it."""

    def __init__(self, url: str, size: int | None, wanted: range, store: Store | None = None) -> None:
        self._url, self._wanted = url, wanted
        self._store = store or Store(url, InputError, "read the input")
        self._size = size or existing(self._store, url).size or 0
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
            ahead = abs(self._wanted.stop - at) if at + _LEAST_BLOCK >= self._wanted.start else 0
            end = min(self._size, at + min(ahead + _LEAST_BLOCK, _MOST_BLOCK))
            self._block = b""  # or two would be held at once
            self._block, self._block_start = self._store.read(self._url, at, end), at
        data = memoryview(self._block)[at - self._block_start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._block = b""
        super().close()
