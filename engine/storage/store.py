"""Requests to the store behind a URL, through fsspec: tried again, bounded in time, and with errors safe to show."""

import functools
import logging
import os
import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote

from engine.errors import EngineError, describe
from engine.storage.trees import Entry
from engine.storage.urls import BUCKETS, S3, WEB, credentials, scheme_of, with_credentials_of
from engine.storage.versions import Version

T = TypeVar("T")

_RETRY_PAUSE_SECONDS = (0.1, 0.4, 1.5)  # There is one pause before each further try.
_MAX_RETRY_SECONDS = 20
_MAX_REQUEST_SECONDS = 120
_S3_LIMITS = {"connect_timeout": 5, "read_timeout": 20, "retries": {"total_max_attempts": 1}}
_LIBRARY_LOGS = ("fsspec", "s3fs", "botocore", "aiobotocore")
# What stores call the fact that changes with a file's content, the surest first.
_VERSION_FIELDS = ("ETag", "etag", "Last-Modified", "mtime", "modificationTime", "last_modified", "modify", "created")
NO_RANGES = "the server does not send parts of a file; download it, or pipe it in"


class Refusal(Exception):
    """Another try would end the same way."""


class Store:
    """The store of one URL. Its methods take URLs in that store, and fail with a `kind` of error that names `url`."""

    def __init__(self, url: str, kind: type[EngineError], doing: str) -> None:
        self.url, self._kind, self._doing = url, kind, doing
        self.scheme = scheme_of(url)
        self.has_buckets = self.scheme in BUCKETS
        self.root = with_credentials_of(url, "/".join(url.split("/")[:3]))
        self.fs = self.request(lambda: _file_system(os.getpid(), str(self.root), *credentials(url)))
        self._bounded = {"timeout": _MAX_REQUEST_SECONDS} if self.fs.async_impl else {}

    def path(self, url: str) -> str:
        """Return the path by which fsspec knows this URL."""
        if self.scheme in WEB:
            return _in_full(url, *credentials(self.url))
        return _path_in(self.fs, url)

    def request(self, action: Callable[[], T]) -> T:
        """Call `action` and try again if it fails. It must be safe to do twice."""
        started, pauses = time.monotonic(), iter(_RETRY_PAUSE_SECONDS)
        while True:
            try:
                return action()
            except (EngineError, MemoryError):
                raise
            except Exception as error:
                reason, is_final = _diagnosis(error)
            pause = next(pauses, None)
            if is_final or pause is None or time.monotonic() - started > _MAX_RETRY_SECONDS:
                # The error is raised outside the `except`, or a traceback would show the store's own exception.
                raise self.failure(reason)
            time.sleep(pause)

    def failure(self, reason: str) -> EngineError:
        """Return the error to raise, with every form of the URL's credentials taken out of `reason`."""
        user, query = credentials(self.url)
        values = [
            value for name, value in parse_qsl(query.replace("+", "%2B")) if name != "endpoint_url" or "@" in value
        ]
        pieces = [*user.split(":", 1), *(value for value in values if len(value) > 5), query]
        secrets = {form for piece in pieces for form in (piece, unquote(piece), quote(unquote(piece), safe=""))}
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            edge = r"\b" if len(secret) < 6 and secret.isalnum() else ""  # A short name is part of many words.
            reason = re.sub(edge + re.escape(secret) + edge, "***", reason)
        return self._kind(f"cannot {self._doing}: {reason}", path=str(self.url))

    def entry(self, url: str) -> Entry | None:
        """Return the file or folder at this URL, or None if nothing is there."""

        def look() -> Entry | None:
            try:
                return _entry(self.fs.info(self.path(url), **self._bounded))
            except FileNotFoundError:
                if self.scheme in WEB:  # On the web this error stands for every failure, and its cause says which.
                    raise
                return None

        return self.request(look)

    def entries(self, folder: str) -> dict[str, Entry]:
        """Return a folder's entries by name, in order."""
        path = self.path(folder).strip("/")

        def look() -> list[dict[str, Any]]:
            try:
                return list(self.fs.ls(self.path(folder), detail=True))
            except FileNotFoundError:
                return []

        # An object store may list the folder itself, as an empty object.
        rows = [row for row in self.request(look) if row["name"].strip("/") != path]
        return dict(sorted((row["name"].rstrip("/").rpartition("/")[2], _entry(row)) for row in rows))

    def check_bucket(self) -> None:
        def look() -> None:
            try:
                self.fs.info(self.path(self.root), **self._bounded)
            except FileNotFoundError:
                raise Refusal("there is no such bucket") from None
            except PermissionError:  # A key may be good for one folder alone.
                pass

        if self.has_buckets:
            self.request(look)

    def read(self, url: str, start: int, end: int) -> bytes:
        """Return exactly the bytes from `start` up to `end`."""
        return self.read_tagged(url, start, end)[0]

    def read_tagged(self, url: str, start: int, end: int) -> tuple[bytes, str | None]:
        """Return those bytes, and the ETag of the version that they are from if the store's answer tells it."""

        def fetch() -> tuple[bytes, str | None]:
            if self.scheme in S3:
                from fsspec.asyn import sync

                data, tag = sync(self.fs.loop, _get_from_s3, self.fs, self.path(url), start, end, **self._bounded)
            else:
                data, tag = self.fs.cat_file(self.path(url), start=start, end=end, **self._bounded), None
            if len(data) > end - start:
                raise Refusal(NO_RANGES)
            if len(data) < end - start:
                raise OSError(f"got {len(data):,} of the {end - start:,} bytes at {start:,}; has the file shrunk?")
            return data, tag

        return self.request(fetch) if start < end else (b"", None)


def _diagnosis(error: BaseException) -> tuple[str, bool]:
    """Return what went wrong, and whether another try would end the same way."""
    if isinstance(error, Refusal):
        return str(error), True
    if isinstance(error, ImportError):
        extra = "URLs need the extra `remote`: pip install 'mapreduce-engine[remote]'"
        is_ours = (error.name or "fsspec").startswith(("fsspec", "s3fs")) and error.__cause__ is None
        return extra if is_ours else f"{error}; {extra}, and the store's own package", True
    if isinstance(error, FileNotFoundError) and type(error.__cause__).__module__.startswith("aiohttp"):
        error = error.__cause__ or error
    status = getattr(error, "status", None)
    if isinstance(error, FileNotFoundError) or status == 404:
        return "there is no such file or folder", True
    if isinstance(error, PermissionError) or status in (401, 403) or "Credentials" in type(error).__name__:
        return f"the store refuses access; check the credentials and what they allow ({describe(error)})", True
    if isinstance(error, ValueError | TypeError | NotImplementedError):
        return describe(error), True
    return f"the store cannot be reached, or keeps failing ({describe(error)})", False


def _entry(row: dict[str, Any]) -> Entry:
    size, tag = row.get("size"), next((row[field] for field in _VERSION_FIELDS if row.get(field)), None)
    return Entry(row["type"] == "directory", size, None if size is None else Version(None, size, _tag_text(tag)))


def _tag_text(tag: object) -> str | None:
    """Return an ETag or a time in one form, since a listing and a look-up may give it in two."""
    if isinstance(tag, datetime):
        tag = tag.timestamp()
    return None if tag is None else str(tag).removeprefix("W/").strip('"')


async def _get_from_s3(fs: Any, path: str, start: int, end: int) -> tuple[bytes, str | None]:
    """Do what `cat_file` does, but keep the ETag, since asking for it would double the requests.

    This alone uses the private `_call_s3` of s3fs.
    """
    bucket, key, _ = fs.split_path(path)
    answer = await fs._call_s3("get_object", Bucket=bucket, Key=key, Range=f"bytes={start}-{end - 1}", **fs.req_kw)
    try:
        return await answer["Body"].read(), _tag_text(answer.get("ETag"))
    finally:
        answer["Body"].close()


def _path_in(fs: Any, url: str) -> str:
    """Return a file system's own path for a URL. This alone uses the private `_strip_protocol` of fsspec."""
    return str(fs._strip_protocol(str(url)))


def _options_in_url(fs_class: Any, url: str) -> dict[str, Any]:
    """Return the host, port and login in a URL. This alone uses the private `_get_kwargs_from_urls` of fsspec."""
    found = dict(fs_class._get_kwargs_from_urls(url))
    return found | {name: unquote(found[name]) for name in ("username", "password") if found.get(name)}


def _in_full(url: str, user: str, query: str) -> str:
    if user:
        user = ":".join(quote(unquote(part), safe="") for part in user.split(":", 1)) + "@"
    return url.replace("://", f"://{user}", 1) + (f"?{query}" if query else "")


@functools.lru_cache(maxsize=32)
def _file_system(process: int, root: str, user: str, query: str) -> Any:
    """Return fsspec's file system. Each `process` has its own, since connections do not survive a fork."""
    import fsspec

    if user or query:
        for log in map(logging.getLogger, _LIBRARY_LOGS):  # Their debugging lines quote requests.
            log.setLevel(log.level or max(logging.INFO, log.getEffectiveLevel()))
    scheme = scheme_of(root)
    kind = fsspec.get_filesystem_class(scheme)
    options: dict[str, Any] = {"use_listings_cache": False, "skip_instance_cache": True}
    if scheme in WEB:
        return kind(**options)
    if scheme in S3:
        options["config_kwargs"] = _S3_LIMITS | fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options |= zip(("key", "secret"), map(unquote, user.split(":", 1) if user else ()), strict=False)
    else:
        options |= _options_in_url(kind, _in_full(root, user, ""))
    for name, value in parse_qsl(query.replace("+", "%2B")):
        options[name] = {"true": True, "false": False}.get(value.lower(), value)
    file_system = kind(**options)
    if scheme in S3:
        file_system.retries = 2  # Its retries multiply with ours.
    return file_system
