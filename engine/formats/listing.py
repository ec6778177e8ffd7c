"""From the paths and globs that a user gave to the files that they mean."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from engine.errors import InputError, explain
from engine.formats.urls import is_url, parsed

STANDARD_INPUT = "-"


class File(NamedTuple):
    path: str
    size: int | None  # None for a pipe or a device


def list_files(inputs: Iterable[object], accepts: Callable[[str], bool], recursive: bool) -> Iterator[File]:
    """In the order given, and a folder or a glob in name order."""
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"an input must be a path or a glob, not the {type(given).__name__} {given!r:.80}")
        if given == STANDARD_INPUT:
            yield File(STANDARD_INPUT, None)
            continue
        place = parsed(os.fsdecode(given))
        if is_url(place):
            from engine.formats.remote import list_url

            yield from list_url(place, accepts, recursive)
            continue
        try:
            for path in _matches(place):
                yield from _files_at(path, accepts, recursive, top=True)
        except OSError as error:
            raise explain(InputError, "read the input", error) from error


def _is_hidden(name: str) -> bool:
    return name.startswith(("_", "."))


def _matches(given: str) -> list[str]:
    if os.path.lexists(given):
        return [os.path.join(os.curdir, given) if given == STANDARD_INPUT else given]
    pattern = os.path.expanduser(given)
    if not re.search(r"[*?\[{]", pattern):
        if not os.path.lexists(pattern):
            os.stat(pattern or "''")  # says why
        return [pattern]
    from glob import glob

    found = {
        path
        for alternative in _without_braces(pattern)
        for path in glob(alternative.replace("[^", "[!"), recursive=True)
        if not _is_hidden(os.path.basename(path.rstrip(os.sep)))
    }
    if "**" in pattern:  # it matches the files of a folder as well as the folder, and goes into hidden ones
        fixed = os.path.dirname(pattern[: pattern.index("**")]).count(os.sep) + (os.sep in pattern.split("**")[0])
        found = {p for p in found if not os.path.isdir(p) and not any(map(_is_hidden, p.split(os.sep)[fixed:]))}
    if not found:
        raise InputError("no file matches this input", path=given)
    return sorted(found, key=lambda path: path.split(os.sep))


def _without_braces(pattern: str) -> list[str]:
    """The patterns that `{a,b}` stands for."""
    if match := re.search(r"\{([^{}]*)\}", pattern):
        before, after = pattern[: match.start()], pattern[match.end() :]
        return [plain for choice in match[1].split(",") for plain in _without_braces(before + choice + after)]
    return [pattern]


def _files_at(path: str, accepts: Callable[[str], bool], recursive: bool, top: bool) -> Iterator[File]:
    status = os.stat(path)
    if not stat.S_ISDIR(status.st_mode):
        if accepts(path):
            yield File(path, status.st_size if stat.S_ISREG(status.st_mode) else None)
    elif top or recursive:
        folder = os.path.join(path, "")
        for name in sorted(os.listdir(path)):
            if _is_hidden(name):
                continue
            status = os.stat(inner := folder + name)
            if not stat.S_ISREG(status.st_mode):
                yield from _files_at(inner, accepts, recursive, top=False)
            elif accepts(inner):  # the usual case, without a generator for each file
                yield File(inner, status.st_size)
    else:
        raise InputError(
            "this is a folder inside an input folder; to read it too, give the format recursive=True (--recursive)",
            path=path,
        )
