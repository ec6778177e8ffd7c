"""Chooses what an outside program finds in its working directory.

It finds only copies, since a link would let it change the user's files, whatever their permissions. Copies take time,
so the folder where the job started is not copied whole. These are chosen, in this order:

1. The shipped files, and the files that are words of the command, of any size.
2. The paths that the command and its scripts spell out, up to `_MAX_NAMED`.
3. What their other words may name, such as modules, and then the folder's smallest entries, up to `_MAX_NEARBY`.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from engine.programs.launch import is_binary


class Amount(NamedTuple):
    entries: float
    size: float


_UNLIMITED = Amount(float("inf"), float("inf"))
_MAX_NAMED = Amount(1000, 256 << 20)
_MAX_NEARBY = Amount(100, 4 << 20)
_MAX_SCRIPT_BYTES = 64 << 10
_SCRIPT_SUFFIXES = {"", ".awk", ".bash", ".jl", ".js", ".lua", ".php", ".pl", ".pm", ".py", ".r", ".rb", ".sed", ".sh"}
_WORD = re.compile(r"[\w./+@-]+")
_QUOTED_WORD = re.compile(r"""["']([\w ./+@-]+)["']""")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)


class Original(NamedTuple):
    """A file or a folder that is to be copied."""

    path: str
    mode: int
    size: int
    modified_ns: int


CopyTree = dict[str, Original]
"""Originals by target, which is the absolute path that a copy stands for. A folder comes before its entries."""


def amount_of(tree: CopyTree) -> Amount:
    return Amount(len(tree), sum(original.size for original in tree.values()))


def _walk(target: str, path: str, above: frozenset[tuple[int, int]]) -> Iterator[tuple[str, Original]]:
    """Yield what is to be copied, following links, but no pipe, device, unreadable file or folder of our own."""
    with suppress(OSError):
        status = os.stat(path)
        identity = status.st_dev, status.st_ino
        if stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
            yield target, Original(path, status.st_mode, status.st_size, status.st_mtime_ns)
        elif stat.S_ISDIR(status.st_mode) and identity not in above:
            with os.scandir(path) as entries:
                yield target, Original(path, status.st_mode, 0, 0)
                for entry in entries:
                    if ".mrengine-" not in entry.name:
                        yield from _walk(os.path.join(target, entry.name), entry.path, above | {identity})


def _tree(target: str, path: str, limit: Amount) -> CopyTree | None:
    """Return the tree at `path`, or None as soon as it is seen to pass the limit."""
    tree, size = CopyTree(), 0
    for each, original in _walk(target, path, frozenset()):
        tree[each] = original
        size += original.size
        if len(tree) > limit.entries or size > limit.size:
            return None
    return tree


class Contents:
    def __init__(self, start: str, shipped: Mapping[str, str], words: Iterable[str]) -> None:
        """`words` are those of the commands, and the values of their variables."""
        self._start, words = start, list(words)
        self.required: dict[str, CopyTree] = {}
        """The trees of step 1, by the target of their top."""
        self.optional = CopyTree()
        self.left_out: list[str] = []
        """These paths were spelled out, and are too large to copy."""
        for name, path in shipped.items():
            self._require(os.path.join(start, name), path)
        for target in self._targets(words, start):
            if os.path.isfile(target):
                self._require(target, target)

        named = [*words, *(word for text in words for word in _WORD.findall(text))]
        spelled_out, guessed = list(self._targets(named, start)), list[str]()
        scripts = {target: tree[target].path for target, tree in self.required.items() if target in tree}
        scripts |= {target: target for target in spelled_out if target not in scripts}
        for target, path in scripts.items():
            paths, others = _words_of_script(path)
            for folder in dict.fromkeys([start, os.path.dirname(target)]):
                spelled_out += self._targets(paths, folder)
                guessed += self._targets(others, folder)
        too_large = self._add(spelled_out, _MAX_NAMED)
        self.left_out = [os.path.relpath(target, start) for target in too_large]
        self._add([*guessed, *self._smallest_first()], _MAX_NEARBY)

    def _require(self, target: str, path: str) -> None:
        self.required[target] = _tree(target, path, _UNLIMITED) or {}

    def _targets(self, words: Iterable[str], folder: str) -> Iterator[str]:
        """Yield the relative paths among the words that lead to something, and not into what is required already."""
        for word in dict.fromkeys(words):
            target = os.path.normpath(os.path.join(folder, word))
            if os.path.isabs(word) or not os.path.exists(target) or _is_within(self._start, target):
                continue
            if not any(_is_within(target, top) for top in self.required):
                yield target

    def _add(self, targets: Iterable[str], room: Amount) -> list[str]:
        """Add each whole tree for which there is still room, and return the others."""
        too_large = []
        for target in dict.fromkeys(targets):
            if target in self.optional:
                continue
            if (tree := _tree(target, target, room)) is None:
                too_large.append(target)
            else:
                self.optional |= tree
                room = Amount(room.entries - len(tree), room.size - amount_of(tree).size)
        return too_large

    def _smallest_first(self) -> list[str]:
        """Return the visible entries of the start folder, files first, or none if it is crowded."""
        with suppress(OSError), os.scandir(self._start) as scan:
            names = [entry.name for entry in islice(scan, int(_MAX_NEARBY.entries) + 1)]
            if len(names) <= _MAX_NEARBY.entries:
                targets = self._targets((name for name in names if not name.startswith(".")), self._start)
                return sorted(targets, key=lambda target: (os.path.isdir(target), os.path.getsize(target), target))
        return []


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def _words_of_script(path: str) -> tuple[list[str], list[str]]:
    """Return a script's words that look like paths, and the others, which are also given the script's own suffix."""
    if not os.path.isfile(path) or is_binary(path):
        return [], []
    with open(path, "rb") as script:
        text, suffix = os.fsdecode(script.read(_MAX_SCRIPT_BYTES)), os.path.splitext(path)[1]
    if not (text.startswith("#!") or suffix.lower() in _SCRIPT_SUFFIXES):
        return [], []  # Looking for a file by each word of a data file would take long.
    text = _COMMENT_LINE.sub("", text)
    # A path may follow a variable, as in "$(dirname $0)/lib.sh".
    words = [word.lstrip("/") for word in dict.fromkeys(_WORD.findall(text))]
    paths = [word for word in words if "." in word or "/" in word] + _QUOTED_WORD.findall(text)
    stems = [word.partition(".")[0] for word in words]
    return paths, [stem + ending for stem in stems for ending in (suffix, "")]
