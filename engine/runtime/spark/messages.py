"""What passes through Spark. Every record is one `bytes`: a letter for its kind, and then its content."""

import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from engine._core.pickles import pickling
from engine.errors import EngineError, OutputError
from engine.runtime.state import Kind, Report
from engine.runtime.tasks.task import TaskResult
from engine.runtime.workers.script_state import ScriptState
from engine.storage.scratch import make_folders

BLOCK_SIZE = 1 << 20
SUCCESS, FAILURE = b"s", b"f"
"""The kinds of AttemptResult."""
RUN, OUTPUT = b"r", b"o"
"""The kinds of FileBlock: of a run or of the pairs for the next stage, and of output on its way to the driver."""


class StageContext(NamedTuple):
    """What all the tasks of a stage need."""

    definitions: bytes
    plan: bytes
    side_files: Any
    """A broadcast of their tar archive, or None."""
    finished: Any
    """An accumulator of results, which tells the driver of each task as it ends."""
    uploader: Callable[[Path], Any] | None
    is_final: bool
    folder: str
    """This is the driver's working folder."""
    script: ScriptState
    skip_errors: int
    timeout: float | None


class AttemptResult(NamedTuple):
    """How one attempt at a task ended."""

    position: int
    """This is the task's place in input or key order."""
    task: str
    kind: Kind
    attempt: int
    executor: str
    started: float
    ended: float
    printed: str
    report: Report
    outcome: TaskResult | None = None
    failure: tuple[EngineError, BaseException | None] | None = None
    size: int = 0
    """This is the size of its runs, or of the pairs that it left for the next stage."""
    samples: tuple[bytes, ...] = ()
    """These keys lie at even steps through its runs."""
    sent: int = 0
    """How many OUTPUT blocks it made."""
    uploaded: tuple[tuple[str, str, Any], ...] = ()
    """Each file that went to a store has "parts" or "extras", its name, and the uploader's token."""


class FileBlock(NamedTuple):
    """Some of a file."""

    position: int
    """This is the place of the task that wrote the file."""
    number: int
    """That task numbers its blocks of each kind."""
    name: str
    size: int
    """This is the size of the whole file."""
    offset: int
    data: bytes
    run_size: int = 0
    largest: int = 0
    """These two are of a run: its size without its index, and its largest segment."""


def encode(kind: bytes, content: AttemptResult | FileBlock) -> bytes:
    return kind + pickling.dumps(content)


def decode(record: bytes) -> Any:
    return pickle.loads(memoryview(record)[1:])


def archive_names(files: Mapping[str, Path]) -> dict[str, str]:
    """Where each side file is in their archive. Neighbours stay so, since a script may import the one beside it."""
    folders: dict[Path, int] = {}
    return {name: f"{folders.setdefault(path.parent, len(folders))}/{path.name}" for name, path in files.items()}


def read_blocks(path: Path | bytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """That range of a file in bounded pieces, each with its offset from `start`. An empty range has one."""
    with open(path, "rb") as file:
        file.seek(start)
        for offset in range(0, max(1, end - start), BLOCK_SIZE):
            yield offset, file.read(min(BLOCK_SIZE, end - start - offset))


class Inbox:
    """Puts files together in a folder, from blocks that come in any order."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, FileBlock] = {}
        self._received = 0

    def add(self, block: FileBlock) -> None:
        make_folders(self._folder, os.path.dirname(block.name))
        with open(os.open(self._folder / block.name, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.seek(block.offset)
            self._received += file.write(block.data)
        self._files[block.name] = block._replace(data=b"")

    def files(self) -> list[tuple[Path, FileBlock]]:
        """Return the files in name order, each with the description that its blocks gave."""
        if self._received != (expected := sum(block.size for block in self._files.values())):
            raise OutputError(f"Spark delivered {self._received:,} of {expected:,} bytes")
        return [(self._folder / name, self._files[name]) for name in sorted(self._files)]
