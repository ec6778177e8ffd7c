"""Private working directories for outside programs, from which no relative name leads to the user's files."""

import fcntl
import os
import pickle
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from engine.programs.launch import is_binary
from engine.programs.work_contents import Amount, Contents, CopyTree, Original, amount_of

# A larger shipped file or folder is copied once for all tasks, as in Hadoop's cache.
_MAX_PRIVATE = Amount(200, 64 << 20)
_FOLDER = Original("", stat.S_IFDIR, 0, 0)


class Loan(NamedTuple):
    folder: str
    temporary: str
    """An empty folder for temporary files."""
    left_out: list[str]
    """What the command or its scripts name in the start folder, and was too large to copy."""


class WorkFolders:
    """Lends folders that stand for `start`, with what `Contents` chooses for these `shipped` files and `words`.

    Each lies as deep in a tree of its own as `start` does in the file system, so that `../x` stays private too. All
    state is kept under `root`, in the job's scratch folder, so any thread or process may use an equal object.
    """

    def __init__(self, root: Path, start: str, shipped: Mapping[str, str], words: Sequence[str]) -> None:
        self._root, self._start, self._shipped, self._words = root, start, dict(shipped), list(words)

    def located(self, argv: list[str]) -> list[str]:
        """Return the command to start. A binary in another folder, such as `.venv/bin/python`, must run from there."""
        name = os.path.normpath(argv[0])
        path = os.path.normpath(os.path.join(self._start, name))
        is_elsewhere = os.sep in name and name.partition(os.sep)[0] not in self._shipped
        return [path, *argv[1:]] if is_elsewhere and os.path.isfile(path) and is_binary(path) else argv

    @contextmanager
    def lend(self) -> Iterator[Loan]:
        """Lend a folder for one run. Copying takes time, so a used one is lent again with its changes undone."""
        wanted, left_out = self._layout()
        name = self._take_free()
        while not _restore(f"{self._root}/{name}/files", wanted):
            name = self._new_home()
        temporary = f"{self._root}/{name}/tmp"
        try:
            yield Loan(f"{self._root}/{name}/files{self._start}", temporary, left_out)
        finally:
            with suppress(OSError):  # A stopped job's scratch may be gone.
                if os.listdir(temporary):
                    shutil.rmtree(temporary)
                    os.mkdir(temporary)
                os.rename(temporary, f"{self._root}/free/{name}")

    def _take_free(self) -> str:
        """Take a tree and return its name. A tree is free while its temporary folder lies in `free`."""
        for name in os.listdir(f"{self._root}/free"):
            with suppress(FileNotFoundError):  # Another task was quicker.
                os.rename(f"{self._root}/free/{name}", f"{self._root}/{name}/tmp")
                return name
        return self._new_home()

    def _new_home(self) -> str:
        name = f"task-{os.urandom(6).hex()}"
        for folder in ("", "files", "tmp"):
            (self._root / name / folder).mkdir()
        return name

    def _layout(self) -> tuple[CopyTree, list[str]]:
        """Return what each folder holds, and what is left out. The first task to ask decides it for all."""
        saved = self._root / "layout"
        if not saved.exists():
            self._root.mkdir(exist_ok=True)
            with open(self._root / "lock", "wb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                try:
                    if not saved.exists():
                        (self._root / "free").mkdir(exist_ok=True)
                        saved.with_suffix(".new").write_bytes(pickle.dumps(self._choose_layout()))
                        saved.with_suffix(".new").rename(saved)
                finally:
                    # Closing would not free the lock if the host has forked meanwhile.
                    fcntl.flock(lock, fcntl.LOCK_UN)
        layout: tuple[CopyTree, list[str]] = pickle.loads(saved.read_bytes())
        return layout

    def _choose_layout(self) -> tuple[CopyTree, list[str]]:
        contents = Contents(self._start, self._shipped, self._words)
        wanted = dict(contents.optional)
        for top, tree in contents.required.items():
            amount = amount_of(tree)
            if amount.entries <= _MAX_PRIVATE.entries and amount.size <= _MAX_PRIVATE.size:
                wanted |= tree
            else:
                wanted[top] = Original(self._shared_copy(top, tree), stat.S_IFLNK, 0, 0)
        folders = {str(above): _FOLDER for target in wanted for above in Path(target).parents}
        folders |= {str(above): _FOLDER for above in (Path(self._start), *Path(self._start).parents)}
        del folders[os.sep]
        return dict(sorted((folders | wanted).items())), contents.left_out

    def _shared_copy(self, top: str, tree: CopyTree) -> str:
        if Path(tree[top].path).resolve().is_relative_to(self._root.parent.resolve()):
            return tree[top].path  # It was unpacked or downloaded for this job.
        shared = f"{self._root}/shared-{os.urandom(6).hex()}"
        os.makedirs(shared + os.path.dirname(top))
        for target, original in tree.items():
            _make(shared + target, original)
        return shared + top


def _restore(home: str, wanted: CopyTree) -> bool:
    """Make the tree under `home` hold just what is wanted. Return False if a program has made that impossible."""
    intact: set[str] = set()

    def prune(folder: str) -> None:
        with os.scandir(home + folder) as scan:
            entries = list(scan)
        for entry in entries:
            target = f"{folder}/{entry.name}"
            is_folder = entry.is_dir(follow_symlinks=False)
            if target in wanted and _is_intact(entry, wanted[target]):
                intact.add(target)
                if is_folder:
                    prune(target)
            elif is_folder:
                shutil.rmtree(entry.path)
            else:
                os.unlink(entry.path)

    try:
        prune("")
    except (PermissionError, FileNotFoundError, NotADirectoryError):
        return False
    for target, original in wanted.items():
        if target not in intact:
            _make(home + target, original)
    return True


def _copy_mode(original: Original) -> int:
    return stat.S_IFDIR | 0o700 if stat.S_ISDIR(original.mode) else stat.S_IFREG | original.mode & 0o777 | 0o400


def _is_intact(entry: os.DirEntry[str], original: Original) -> bool:
    if stat.S_ISLNK(original.mode):
        return entry.is_symlink() and os.readlink(entry.path) == original.path
    status = entry.stat(follow_symlinks=False)
    is_same = stat.S_ISDIR(original.mode) or (status.st_size, status.st_mtime_ns) == original[2:]
    return is_same and status.st_mode & ~stat.S_ISGID == _copy_mode(original)


def _make(copy: str, original: Original) -> None:
    if stat.S_ISLNK(original.mode):
        os.symlink(original.path, copy)
    elif stat.S_ISDIR(original.mode):
        os.mkdir(copy, 0o700)
    else:
        with suppress(FileNotFoundError):  # It was deleted while the job ran, which matters only if it is opened.
            shutil.copyfile(original.path, copy)
            os.chmod(copy, stat.S_IMODE(_copy_mode(original)))
            os.utime(copy, ns=(original.modified_ns, original.modified_ns))
