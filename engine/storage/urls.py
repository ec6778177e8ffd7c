"""URLs as text. Their credentials are taken off at the door, so nothing that shows a path can show them."""

import os
import re
from typing import TypeVar

from engine.errors import JobError

T = TypeVar("T")

# These patterns are compiled when they are first used, since most jobs have no URL.
_SCHEME = r"(\w+::)*[a-zA-Z][a-zA-Z0-9+.-]+://"
# A password may hold a slash, as many S3 keys do. Only a port tells `host:80/a@b` from that.
_USER = r"([^/?]*|[^/:@]*:(?!\d+/)[^@]*)@"
_USER_OF_A_BUCKET = r"([^/?]*|[^/:@]*:[^@]*)@"
_OPTIONS = r"\?(?=\w+=)"
# This matches what pathlib makes of a URL, perhaps after a folder.
_FLATTENED = r"(?:^|[/\s])([a-zA-Z][a-zA-Z0-9+.-]+):(?=/)"

S3 = ("s3", "s3a")
WEB = ("http", "https")
_AZURE = ("abfs", "abfss", "az")
BUCKETS = (*S3, "gs", "gcs", *_AZURE)


class PrivateUrl(str):
    """Its text is the URL without `user` (the name and the password) and `query`. They are pickled with it."""

    user = ""
    query = ""


def is_url(path: object) -> bool:
    return isinstance(path, str) and "://" in path and re.match(_SCHEME, path) is not None


def scheme_of(url: str) -> str:
    return url.partition("://")[0]


def parsed(given: str) -> str:
    """Return a path as it is, a `file://` URL as its path, and any other URL as text that is safe to show."""
    if isinstance(given, PrivateUrl):
        return given
    if not is_url(given):
        _refuse_flattened_url(given)
        return given
    scheme, _, rest = given.partition("://")
    scheme = scheme.lower()
    if "::" in scheme or re.search(r"::\w+://", rest):
        raise JobError("chained URLs (with `::`) are not supported; give the URL of the file itself")
    if scheme == "file":
        return _local_path(rest)
    user = ""
    match = re.match(_USER_OF_A_BUCKET if scheme in BUCKETS else _USER, rest)
    if match and (":" in match[1] or scheme not in _AZURE):  # On Azure, `container@account` is the host and no login.
        user, rest = match[1], rest[match.end() :]
    rest, *query = rest.split("?", 1) if scheme in WEB else re.split(_OPTIONS, rest, maxsplit=1)
    return _private(f"{scheme}://{rest}", user, "".join(query))


def parsed_path(given: T) -> T | str:
    """Apply `parsed` to text or a path object. A local path keeps its type, and anything else is left alone."""
    if not isinstance(given, str | os.PathLike):
        return given
    text = os.fsdecode(given)
    path = parsed(text)
    return path if is_url(text) else given


def _refuse_flattened_url(path: str) -> None:
    """Refuse a URL that has lost a slash. As a local path it would show its credentials in messages and names."""
    for match in re.finditer(_FLATTENED, path) if ":/" in path else ():
        scheme, rest = match[1], path[match.end() :]
        is_like_url = scheme.lower() in (*BUCKETS, *WEB, "hdfs", "webhdfs") or "@" in rest or re.search(_OPTIONS, rest)
        if is_like_url and not os.path.lexists(os.path.expanduser(path[: match.end()])):
            raise JobError(f"a URL must be text that starts with {scheme}://; pathlib.Path drops one of those slashes")


def child(url: str, name: str) -> str:
    """Return the URL of a name in a folder, with the folder's credentials."""
    return with_credentials_of(url, f"{url if url.endswith('/') else url + '/'}{name}")


def with_credentials_of(url: str, text: str) -> str:
    return _private(text, *credentials(url))


def credentials(url: str) -> tuple[str, str]:
    """Return the `user` and the `query` that were taken off a URL."""
    return (url.user, url.query) if isinstance(url, PrivateUrl) else ("", "")


def _private(text: str, user: str, query: str) -> str:
    if not (user or query):
        return text
    url = PrivateUrl(text)
    url.user, url.query = user, query
    return url


def _local_path(rest: str) -> str:
    from urllib.parse import unquote

    host, slash, path = rest.partition("/")
    if host not in ("", "localhost") or not slash:
        raise JobError("a file:// URL must name an absolute path on this machine, as in file:///data/in.txt")
    return unquote(slash + path, errors="surrogateescape")
