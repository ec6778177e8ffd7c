"""From the paths and globs that a user gave to the files that they mean, in local folders and in stores alike."""

import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from engine._core.scan.intake import new_record
from engine.errors import InputError, failed_to
from engine.printable import printable
from engine.storage.trees import GLOB, Entry, File, LocalTree, Tree, with_local_samples
from engine.storage.urls import is_url, parsed

STANDARD_INPUT = "-"

# What this engine, Hadoop, Spark and their relatives leave beside their data.
_JOB_MARK = re.compile(
    r"_(SUCCESS|MANIFEST|skipped|logs|temporary(-\w+)?|(common_|spark_)?metadata|(started|committed)_\w+|\$folder\$)"
)
_MAX_PATHS_IN_WARNING = 10
_Parts = tuple[str, ...]


class ListingRules(NamedTuple):
    """Which files of a folder or a glob are read."""

    accepts: Callable[[str], bool]
    recursive: bool
    ignores_subfolders: bool = False
    """Whether, without `recursive`, a folder inside an input folder is passed over instead of being an error."""
    hadoop_names: bool = False
    """Whether a `_` hides the last name of a glob always, the others never, and any name without a warning."""


def list_files(inputs: Iterable[object], rules: ListingRules) -> list[File]:
    """Return the inputs' files in the order given, with those of a folder or a glob in name order."""
    return with_local_samples([file for given in inputs for file in _files_of(given, rules)])


def _files_of(given: object, rules: ListingRules) -> list[File]:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"an input must be a path or a glob, not the {type(given).__name__} {given!r:.80}")
    if given == STANDARD_INPUT:
        return [File(STANDARD_INPUT, None)]
    path = parsed(os.fsdecode(given))
    if is_url(path):
        from engine.storage.remote import RemoteTree

        tree = RemoteTree(path)
        return tree.with_samples(_Walk(tree, rules).files(path))
    if path == STANDARD_INPUT:  # A path object of this name means the file.
        path = os.path.join(os.curdir, path)
    try:
        return _Walk(LocalTree(), rules).files(path)
    except OSError as error:
        raise failed_to(InputError, "read the input", error) from error


def _without_braces(pattern: str) -> list[str]:
    """Return the patterns that one with `{a,b}` stands for."""
    if match := re.search(r"\{([^{}]*)\}", pattern):
        before, after = pattern[: match.start()], pattern[match.end() :]
        return [plain for choice in match[1].split(",") for plain in _without_braces(before + choice + after)]
    return [pattern]


class _Walk:
    """Finds the files of one input. It follows links last, so that a file is found under its own name if it can be."""

    def __init__(self, tree: Tree, rules: ListingRules) -> None:
        self._tree, self._rules = tree, rules
        self._found: dict[str, Entry] = {}
        self._entered: set[tuple[object, _Parts | None]] = set()
        self._links: deque[Callable[[], None]] = deque()
        self._has_match = self._has_links = False
        self._left_out: dict[str, None] = {}

    def files(self, given: str) -> list[File]:
        # 1. Take the path as it is if it exists or has no wildcard. Otherwise match the glob one folder at a time.
        # 2. Walk the linked folders, which step 1 has put aside.
        # 3. If there were links, keep one name of each file.
        tree = self._tree
        if (path := tree.plain_path(given)) is not None:
            self._take(path, tree.entry(path)._replace(is_link=False))
        else:
            for pattern in _without_braces(given):
                folder, rest = tree.fixed_start(pattern)
                parts = tuple(re.split("/+", rest.replace("[^", "[!")))
                self._match(folder, parts, takes_folders="**" not in parts)
        while self._links:
            self._links.popleft()()
        _warn("names that start with _ are not read unless the input names them", list(self._left_out))
        if not self._has_match:
            raise tree.no_match(given)
        if self._has_links:
            self._drop_second_names()
        files = [new_record(File, (path, entry.size, entry.version)) for path, entry in self._found.items()]
        if path is None or self._has_links:
            files.sort(key=lambda file: file.path.split("/"))
        return files

    def _match(self, folder: str, parts: _Parts, takes_folders: bool) -> None:
        """Take what the parts of a glob match in a folder, which may not exist."""
        tree, part, rest = self._tree, parts[0], parts[1:]
        if not part:  # The glob ends with a slash.
            if takes_folders and (entry := tree.find(folder)) is not None:
                self._take(folder, entry._replace(is_link=False))
            return
        if part == "**":
            self._match(folder, rest if any(rest) else ("*",), takes_folders)
            part, rest = "*", parts
        names = [name for name in tree.names(folder) if fnmatchcase(name, part)] if GLOB.search(part) else [part]
        for name in names:
            path = tree.child(folder, name)
            if self._hides(name, parts):
                self._note_hidden(name, path, files=not rest, folders=bool(rest) or takes_folders)
            elif (entry := tree.find(path)) is None:
                if not rest and name != part:
                    tree.entry(path)  # This says what is wrong, such as that a link leads nowhere.
            elif not rest:
                if takes_folders or not entry.is_folder:
                    self._take(path, entry)
            elif entry.is_folder:
                self._enter(entry, rest, partial(self._match, path, rest, takes_folders))

    def _hides(self, name: str, parts: _Parts) -> bool:
        """Whether a name that matches the first part of a glob is passed over."""
        if not name.startswith(("_", ".")):
            return False
        if self._rules.hadoop_names and parts[0] != "**":
            if not any(parts[1:]):
                return True
            if name.startswith("_"):
                return False
        return name[0] != parts[0][0]

    def _take(self, path: str, entry: Entry) -> None:
        """Take a file, or the files of a folder."""
        self._has_match = True
        if entry.is_folder:
            self._enter(entry, None, partial(self._take_all, path))
        elif self._rules.accepts(path):
            self._found[path] = entry
            self._has_links |= entry.is_link or entry.has_other_names

    def _take_all(self, folder: str) -> None:
        tree, rules = self._tree, self._rules
        for name in tree.names(folder):
            path = tree.child(folder, name)
            if name[:1] in ("_", "."):
                self._note_hidden(name, path, files=True, folders=True)
            elif not (entry := tree.entry(path)).is_folder or rules.recursive:
                self._take(path, entry)
            elif not rules.ignores_subfolders:
                advice = "to read it too, give the format recursive=True (--recursive)"
                raise InputError(f"this is a folder inside an input folder; {advice}", path=str(path))

    def _enter(self, folder: Entry, parts: _Parts | None, walk: Callable[[], None]) -> None:
        """Walk a folder, unless it has been walked for the same parts of the glob under another name."""
        if folder.is_link:
            self._has_links = True
            self._links.append(partial(self._enter, folder._replace(is_link=False), parts, walk))
        elif folder.identity is None or (folder.identity, parts) not in self._entered:
            self._entered.add((folder.identity, parts))
            walk()

    def _note_hidden(self, name: str, path: str, files: bool, folders: bool) -> None:
        """Remember a hidden name for the warning, if it is of a kind that would have been read."""
        if self._rules.hadoop_names or name.startswith(".") or _JOB_MARK.fullmatch(name):
            return
        try:
            entry = self._tree.find(path)
        except OSError:  # What is not read need not be readable.
            entry = None
        if entry is not None and (folders if entry.is_folder else files and self._rules.accepts(path)):
            self._left_out[path] = None

    def _drop_second_names(self) -> None:
        seen, hard_links = set(), []
        for path, entry in sorted(self._found.items(), key=lambda item: item[1].is_link):
            if entry.identity in seen:
                del self._found[path]
                if entry.has_other_names and not entry.is_link:
                    hard_links.append(path)
            elif entry.identity is not None:
                seen.add(entry.identity)
        # Unlike a symbolic link, a hard link looks like a file of its own.
        _warn("a file with several hard links is read once", hard_links)


def _warn(reason: str, paths: Sequence[str]) -> None:
    if paths and sys.stderr is not None:
        more = f" and {len(paths) - _MAX_PATHS_IN_WARNING:,} more" if len(paths) > _MAX_PATHS_IN_WARNING else ""
        named = ", ".join(map(printable, paths[:_MAX_PATHS_IN_WARNING]))
        with suppress(OSError, ValueError):  # A closed log is no reason to fail a job.
            sys.stderr.write(f"mrengine: warning: left out {named}{more}: {reason}\n")
