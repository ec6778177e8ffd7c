"""Working directories for outside programs: private, yet with everything that the job's own directory has."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_MOST_ENTRIES_ABOVE = 256


def link_entries(folder: Path, targets: Mapping[str, str]) -> None:
    for name, target in targets.items():
        with suppress(FileExistsError):
            os.symlink(target, os.path.join(folder, name))


def entries_of(folder: Path) -> dict[str, str]:
    try:
        return {name: os.path.join(folder, name) for name in os.listdir(folder)}
    except PermissionError:
        return {}


class WorkFolders:
    """Lends folders of links: to `files` by their names, and to the entries of `start`.

    The folders above them mirror those above `start`, so that `../x` works too. Of a crowded one, only the entries
    that occur in `mentions` are linked.
    """

    def __init__(self, root: Path, start: Path, files: Mapping[str, str], mentions: Iterable[str]) -> None:
        self._links = entries_of(start) | dict(files)
        self._free: list[Path] = []
        self._root, self._parent = root, root / "mirror"
        mentioned = "\0".join(mentions)
        above = list(reversed(start.parents))
        self._parent.mkdir(parents=True)
        for real, below in zip(above, [*above[1:], None], strict=False):
            if below is not None:
                (self._parent / below.name).mkdir()
            entries = entries_of(real)
            if len(entries) > _MOST_ENTRIES_ABOVE:
                entries = {name: path for name, path in entries.items() if name in mentioned or name == start.name}
            link_entries(self._parent, entries)
            if below is not None:
                self._parent /= below.name

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_free": []}  # those are this process's to lend

    @contextmanager
    def lend(self) -> Iterator[tuple[Path, Path]]:
        """A working directory and an empty one for temporary files. Making links takes time, so they are reused."""
        try:
            folder = self._free.pop()
        except IndexError:
            folder = self._parent / f"task-{os.urandom(6).hex()}"
            folder.mkdir()
            link_entries(folder, self._links)
        temporary = self._root / folder.name
        temporary.mkdir()
        try:
            yield folder, temporary
        finally:
            shutil.rmtree(temporary, ignore_errors=True)
            if not temporary.exists() and self._is_untouched(folder):
                self._free.append(folder)
            else:
                shutil.rmtree(folder, ignore_errors=True)

    def _is_untouched(self, folder: Path) -> bool:
        try:
            with os.scandir(folder) as entries:
                return {entry.name if entry.is_symlink() else "" for entry in entries} == self._links.keys()
        except OSError:
            return False
