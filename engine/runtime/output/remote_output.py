"""Output to a URL. A store may have no rename, so the files go up when the job has succeeded, and `_SUCCESS` last."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from engine.errors import EngineError, OutputError
from engine.runtime.output.destination import LOST_OUTPUT, MANIFEST, SUCCESS, JobOutput, numbered
from engine.runtime.state import JobState
from engine.storage.remote import files_at
from engine.storage.store import Refusal, Store
from engine.storage.urls import S3, WEB, child, is_url

T = TypeVar("T")

_TEMPORARY = re.compile(r"_temporary-[0-9a-f]{16}/")
_CLAIM = "_claim"
_NEW_RESULT = "result"
# A job writes this when its `result` is whole and it starts to replace the old one. It lists the files of both.
_REPLACING = "_replacing"
_BLOCK = 8 << 20
_AT_ONCE = 4
_S3_PARTS, _MAX_S3_PARTS = range(5 << 20, 5 << 30), 10_000


class Uploaded(NamedTuple):
    url: str
    size: int


Piece = Path | Uploaded


def upload(drop: str, file: Path, check: Callable[[], object] = bool) -> Uploaded:
    """Put a task's file where its job's commit can take it from. Any machine may call this.

    `check` is called for each block, and may raise to give up.
    """
    url = child(drop, os.urandom(16).hex())
    return Uploaded(url, _write(Store(drop, OutputError, "write the output"), url, [file], check))


class RemoteOutput(JobOutput):
    """The user's output URL. Until the commit, its files are in scratch, or under `_temporary-ID` there."""

    def __init__(self, url: str, overwrite: bool, scratch: Path, state: JobState) -> None:
        super().__init__(str(url), overwrite, scratch)
        self._url, self._state = url, state
        self._store = store = Store(url, OutputError, "write the output")
        if store.scheme in WEB:
            raise self._refuse("an http(s) URL can be read, but cannot be the output")
        self._own = f"_temporary-{os.urandom(8).hex()}/"
        self._drop = child(url, self._own.rstrip("/"))
        self.uploader = partial(upload, self._drop)
        self._pieces: dict[str, list[Piece]] = {}
        """These files have an uploaded piece. What `folder` holds under the same name comes after them."""
        self._written: list[str] = []
        self._earlier_notes: list[str] = []
        """The `_replacing` notes that were there at the start, from jobs that failed or were killed halfway."""
        self._is_reserved = self._is_new = self._is_committed = self._holds_only_result = False

    def reserve(self) -> None:
        """Show other jobs that the place is taken, and learn before any work whether it can be written."""
        self._store.check_bucket()
        self._is_new = self._store.entry(self._url) is None
        self._earlier_notes = _named(_REPLACING, self._check_place())
        self._is_reserved = True
        _write(self._store, child(self._drop, _CLAIM), [], self._state.check)

    def _check_place(self) -> list[str]:
        """The names that are there, and are not this job's."""
        store, entry = self._store, self._store.entry(self._url)
        if entry is None:
            if self._is_reserved:
                raise self._refuse(LOST_OUTPUT)
            return []
        if not entry.is_folder and not self._url.endswith("/"):
            self._check_may_replace(is_folder=False)
        start = len(child(self._url, ""))
        if not (self._is_reserved or store.has_buckets):  # In a bucket, a folder with no files does not count.
            self._check_may_replace(is_folder=True)
        names, has_claim = [], False
        for url, _ in files_at(store, self._url, entry._replace(is_folder=True)):
            if (name := url[start:]).startswith(self._own):
                has_claim |= name == self._own + _CLAIM
            else:
                self._check_may_replace(is_folder=True)
                names.append(name)
        # What a failed replacement left of either result is known by its note.
        notes = _named(_REPLACING, names)
        listed = [self._read(name) for name in [*notes, *{MANIFEST}.intersection(names)]]
        in_place = [name for name in names if not _TEMPORARY.match(name)]
        self._check_is_a_result([*in_place, MANIFEST] if notes else in_place, b"\0".join(listed))
        if self._is_reserved and not has_claim:
            raise self._refuse(LOST_OUTPUT)
        return names

    def _holds(self, path: str) -> bool:
        def place(url: str) -> str:
            return child(url, "").replace("s3a://", "s3://", 1).replace("gcs://", "gs://", 1)

        return is_url(path) and place(path).startswith(place(self._url))

    def take(self, name: str, file: Path, joinable: bool) -> None:
        super().take(name if joinable else numbered(name, self._has), file, joinable)

    def take_uploaded(self, name: str, uploaded: Uploaded, joinable: bool) -> None:
        name = name if joinable else numbered(name, self._has)
        self._set_aside(name).append(uploaded)

    def _has(self, name: str) -> bool:
        return name in self._pieces or (self.folder / name).exists()

    def _set_aside(self, name: str) -> list[Piece]:
        """All of a file's pieces so far."""
        self.close_file()
        pieces = self._pieces.setdefault(name, [])
        if (self.folder / name).exists():
            pieces.append((self.folder / name).rename(self.root / f"piece-{os.urandom(8).hex()}"))
        return pieces

    def names(self) -> list[str]:
        return sorted({*super().names(), *self._pieces}, key=lambda name: name.split("/"))

    def commit(self, marks_success: bool = True) -> list[str]:
        """Put the files in place, and return the URLs of the visible ones."""
        names = self._add_marks(marks_success)
        files = {name: self._set_aside(name) for name in self.names()}
        if old := self._check_place():
            self._replace(old, files)
        else:
            self._put(self._url, files, self._state.check, self._written)
            self._written, self._is_committed = [], True
        return [str(child(self._url, name)) for name in names if not name.startswith(("_", "."))]

    def _put(
        self, folder: str, files: dict[str, list[Piece]], check: Callable[[], object], begun: list[str]
    ) -> dict[str, list[Piece]]:
        """Write a result, with its mark last, and return its files as they are in the store."""
        stored: dict[str, list[Piece]] = {}

        def put(name: str) -> None:
            begun.append(name)
            stored[name] = [Uploaded(url := child(folder, name), _write(self._store, url, files[name], check))]

        last = SUCCESS if SUCCESS in files else MANIFEST
        self._each(put, [name for name in files if name != last])
        if last in files:
            put(last)
        return stored

    def _replace(self, old: list[str], files: dict[str, list[Piece]]) -> None:
        """The old result stays whole until the new one is whole beside it, and that stays until it is in place."""
        staging = child(self._drop, _NEW_RESULT)
        staged = self._put(staging, files, self._state.check, [])
        note = self.root / _REPLACING
        note.write_bytes(os.fsencode("\0".join([*old, *files])))
        _write(self._store, child(self._drop, _REPLACING), [note], self._state.check)
        # Of two jobs that get here at once, at least one sees the other's note.
        old = self._check_place()
        if not set(_named(_REPLACING, old)) <= set(self._earlier_notes):
            raise self._refuse(LOST_OUTPUT)
        self._remove(_named(_CLAIM, old))
        self._holds_only_result = True
        try:
            self._remove_result([name for name in old if not _TEMPORARY.match(name)])
            self._put(self._url, staged, bool, self._written)  # Now it is too late to cancel.
        except EngineError as error:
            error.message += f"; the whole new result is kept in {str(staging)!r}"
            raise
        self._written, self._is_committed, self._holds_only_result = [], True, False
        with suppress(EngineError):  # Other jobs' leftovers go last, since one of them may have been the only result.
            self._remove_result([name for name in old if _TEMPORARY.match(name)])

    def _read(self, name: str) -> bytes:
        store = self._store
        return store.request(lambda: bytes(store.fs.cat_file(store.path(child(self._url, name)))))

    def _remove_result(self, names: list[str]) -> None:
        """The marks go first, so that a part of a result never passes for a whole one."""
        for mark in (SUCCESS, MANIFEST):
            self._remove([name for name in names if name.rpartition("/")[2] == mark])
        self._remove([name for name in names if name.rpartition("/")[2] not in (SUCCESS, MANIFEST)])

    def _remove(self, names: list[str]) -> None:
        def remove(name: str) -> None:
            with suppress(FileNotFoundError):
                self._store.fs.rm_file(self._store.path(child(self._url, name)))

        self._each(lambda name: self._store.request(lambda: remove(name)), names)

    def clean_up(self) -> None:
        with suppress(OutputError):
            self.close_file()
        if not self._is_reserved:
            return
        store = self._store
        with suppress(EngineError):  # The job's own outcome matters more.
            self._remove_result(self._written)
            if self._holds_only_result:
                return
            start = len(child(self._url, ""))
            own = [url[start:] for url, _ in self._files_under(self._drop)]
            self._remove_result(own)
            if not store.has_buckets:
                for folder in sorted({self._own, *(name.rpartition("/")[0] + "/" for name in own)}, reverse=True):
                    with suppress(Exception):
                        store.fs.rmdir(store.path(child(self._url, folder.rstrip("/"))))
                with suppress(Exception):
                    if self._is_new and not store.entries(self._url):
                        store.fs.rmdir(store.path(self._url))

    def _files_under(self, url: str) -> list[Any]:
        entry = self._store.entry(url)
        return [] if entry is None else list(files_at(self._store, url, entry._replace(is_folder=True)))

    def _each(self, action: Callable[[T], object], items: Iterable[T]) -> None:
        """A few at a time. None is still running when this returns or fails."""
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            list(pool.map(action, items))
        except BaseException as error:
            if not self._is_committed:
                self._state.stop(error)  # This stops the uploads that are under way.
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _named(mark: str, names: list[str]) -> list[str]:
    """Those that are a file of that name in some job's temporary folder."""
    return [name for name in names if _TEMPORARY.fullmatch(name.removesuffix(mark)) and name.endswith(mark)]


def _write(store: Store, url: str, pieces: list[Piece], check: Callable[[], object]) -> int:
    """Make one file of the pieces, and return its size. S3 joins uploaded pieces by itself if they are large enough."""
    fs, path = store.fs, store.path(url)
    sizes = [piece.stat().st_size if isinstance(piece, Path) else piece.size for piece in pieces]
    sources = [store.path(piece.url) for piece in pieces if isinstance(piece, Uploaded)]
    all_uploaded = 0 < len(sources) == len(pieces) <= _MAX_S3_PARTS

    def write() -> None:
        if not store.has_buckets:  # In a store with buckets, this would make the bucket.
            fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        if all_uploaded and len(pieces) == 1 and store.has_buckets:
            fs.cp_file(sources[0], path)
        elif all_uploaded and store.scheme in S3 and all(size in _S3_PARTS for size in [*sizes[:-1], max(sizes)]):
            fs.merge(path, sources)
        else:
            _stream(store, path, pieces, sum(sizes), check)
        if (size := fs.size(path)) != sum(sizes):
            raise Refusal(f"the store kept {size:,} of {sum(sizes):,} bytes")

    store.request(write)
    return sum(sizes)


def _stream(store: Store, path: str, pieces: list[Piece], size: int, check: Callable[[], object]) -> None:
    file = store.fs.open(path, "wb", block_size=max(_BLOCK, size // (_MAX_S3_PARTS - 1) + 1))
    try:
        for block in _blocks(store, pieces):
            check()
            file.write(block)
        file.close()
    except BaseException:
        with suppress(Exception):  # Closing the file, as its finalizer would, publishes the bytes so far.
            file.discard()
        with suppress(Exception):
            file.closed = True
        raise


def _blocks(store: Store, pieces: list[Piece]) -> Iterator[bytes]:
    for piece in pieces:
        if isinstance(piece, Path):
            with piece.open("rb") as source:
                while block := source.read(_BLOCK):
                    yield block
        else:
            for start in range(0, piece.size, _BLOCK):
                yield store.read(piece.url, start, min(start + _BLOCK, piece.size))
