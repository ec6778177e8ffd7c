"""The writers of one attempt: for its part, and for the extra outputs that users' code names."""

import contextlib
import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink
from engine.errors import OutputError, blaming
from engine.formats.output import OutputFormat, OutputTask, RecordWriter, sink_of
from engine.plan.plan import StagePlan
from engine.runtime.tasks.pair_spool import PairSpool
from engine.storage.scratch import NewFile

# The pairs of any further extra outputs wait in a spool. A compressor can take 18 MB, so fewer of those stay open.
_MAX_OPEN_EXTRAS = 64
_MAX_OPEN_COMPRESSED_EXTRAS = 4
_LONGEST_NAME = 200
# These are compiled on first use, since most jobs have no extra outputs.
_UNSAFE = r"[\x00-\x1f\x7f/\\%\ud800-\udfff]|^[._]|^p(?=art-)"
_EXTRA_FILE = r"(?s)(.*)-[mr]-\d{5}"


def file_stem(output_name: str) -> str:
    """Any text as one visible file name, since names often come from the data."""
    stem = re.sub(
        _UNSAFE, lambda match: "".join(f"%{b:02X}" for b in match[0].encode(errors="surrogatepass")), output_name
    )
    if len(stem.encode()) > _LONGEST_NAME:
        raise OutputError(f"the name of an output may take at most {_LONGEST_NAME} bytes", record=output_name)
    return stem


def extra_output_of(file_name: str) -> str | None:
    """The name of the extra output that a file belongs to; None for a part."""
    if file_name.startswith("part-") or not (match := re.fullmatch(_EXTRA_FILE, file_name)):
        return None
    from urllib.parse import unquote

    return unquote(match[1], errors="surrogatepass")


class _Stream(io.RawIOBase):
    def __init__(self, write: Callable[[Any], object], close: Callable[[], object], outputs: "TaskOutputs") -> None:
        self._write, self._close, self._outputs = write, close, outputs

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if not self._outputs.failed:
            self._write(data)
            self._outputs.bytes_written += len(data)
        return len(data)

    def close(self) -> None:
        super().close()
        self._close()


class _Open:
    """A writer and the streams that it opened."""

    def __init__(self, format: OutputFormat, task: OutputTask, streams: list[BinaryIO]) -> None:
        self.streams = streams
        with blaming("output format"):
            self.writer: RecordWriter = format.writer(task)
        self.sink = sink_of(self.writer, task.meter)

    def close(self) -> None:
        with blaming("output format"):
            self.sink.flush()
            if hasattr(self.writer, "close"):
                self.writer.close()
        for stream in self.streams:
            stream.close()


class TaskOutputs:
    def __init__(
        self, plan: StagePlan, folder: str, attempt: int, meter: Meter, write_part: Callable[[str, Any], None] | None
    ) -> None:
        """With `write_part`, the part's bytes go there, and not to a file of the attempt's own."""
        self._plan, self._folder, self._attempt, self._meter = plan, folder, attempt, meter
        self._write_part = write_part
        self._part: _Open | None = None
        self._extras: dict[str, _Open] = {}
        self._waiting = PairSpool(plan.folders.scratch)
        self._suffix, self._partition = "m-00000", 0
        self.failed = False
        self.bytes_written = 0
        self.tasks: list[OutputTask] = []

    def open_part(self, partition: int, piece: int, side: str) -> Sink:
        """`side` is "m" in a map task and "r" in a reduce task."""
        self._suffix, self._partition = f"{side}-{partition:05}", partition
        self._part = self._open(self._plan.output_format, f"part-{partition:05}", piece, is_part=True)
        return self._part.sink

    def write_extra(self, name: str, key: object, value: object) -> None:
        opened = self._extras.get(name)
        if opened is None:
            if name not in self._waiting:
                if not isinstance(name, str):
                    raise TypeError(f"the name of an output must be a str, not a {type(name).__name__}")
                file_stem(name)  # A bad name fails at its own record, even if its file is opened later.
            is_compressed = getattr(self._plan.extras_format, "compression", None)
            if len(self._extras) >= (_MAX_OPEN_COMPRESSED_EXTRAS if is_compressed else _MAX_OPEN_EXTRAS):
                try:
                    return self._waiting.add(name, key, value)
                except (TypeError, ValueError):  # It cannot be pickled, but the writer may still take it.
                    pass
            opened = self._open_extra(name)
        opened.sink.put(key, value)

    def _open_extra(self, name: str) -> _Open:
        """Open an extra output's writer, and give it the pairs that waited for it."""
        file_name = f"{file_stem(name)}-{self._suffix}"
        opened = self._extras[name] = self._open(self._plan.extras_format, file_name, 0, is_part=False)
        with blaming("output format"):
            self._waiting.replay(name, opened.sink.put, self._meter)
        return opened

    def _open(self, format: OutputFormat, name: str, piece: int, is_part: bool) -> _Open:
        streams: list[BinaryIO] = []
        opener = partial(self._open_file, streams, is_part)
        self.tasks.append(OutputTask(name, self._partition, piece, self._attempt, self._meter, opener))
        return _Open(format, self.tasks[-1], streams)

    def _open_file(self, streams: list[BinaryIO], is_part: bool, name: str) -> BinaryIO:
        if is_part and self._write_part is not None:
            self._write_part(name, b"")
            raw = _Stream(partial(self._write_part, name), lambda: None, self)
        else:
            root, kind = (self._plan.folders.parts, "parts") if is_part else (self._plan.folders.extras, "extras")
            file = NewFile(root, f"{self._folder}.{kind}/{name}", "the output", append=True)
            raw = _Stream(file.write, file.close, self)
        streams.append(io.BufferedWriter(raw))
        return streams[-1]

    def _opened(self) -> list[_Open]:
        return [opened for opened in (self._part, *self._extras.values()) if opened is not None]

    def close(self) -> None:
        for opened in self._opened():
            opened.close()
        self._part, self._extras = None, {}  # Their streams refer back to this object, and they hold buffers.
        for name in self._waiting.names():
            self._open_extra(name).close()
            del self._extras[name]
        self._waiting.close()

    def discard(self) -> None:
        self.failed = True
        self._waiting.close()
        for opened in self._opened():
            for stream in opened.streams:
                with contextlib.suppress(OutputError):
                    stream.close()
