"""Pairs that wait for a writer, by name, so that any number of outputs can be written one at a time."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from struct import Struct
from typing import Any

from engine._core.base.meter import Meter, Stopped
from engine._core.codec.values import append_pair, replay_pairs
from engine.storage.scratch import NewFile

_MAX_HELD_BYTES = 4 << 20
# A chunk in the file starts with the offset of its name's chunk before it, and its own size. So memory does not grow
# with the number of chunks.
_CHUNK_HEADER = Struct("qq")
_NO_CHUNK = -1


class PairSpool:
    """Holds the latest pairs in memory, and the others in one scratch file, as a chunk for each name."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._held: dict[str, bytearray] = {}
        self._held_bytes = 0
        self._last_chunks: dict[str, int] = {}
        self._file: NewFile | None = None
        self._file_bytes = 0

    def __contains__(self, name: str) -> bool:
        return name in self._held or name in self._last_chunks

    def names(self) -> list[str]:
        return sorted({*self._held, *self._last_chunks})

    def add(self, name: str, key: object, value: object) -> None:
        """Keep a copy of the pair. If it cannot be pickled, raise TypeError or ValueError."""
        held = self._held.get(name)
        if held is None:
            held = self._held[name] = bytearray()
        self._held_bytes += append_pair(held, key, value)
        if self._held_bytes >= _MAX_HELD_BYTES:
            self._spill()

    def _spill(self) -> None:
        if self._file is None:
            self._file = NewFile(self._scratch, f"spool-{os.urandom(8).hex()}", "a scratch file")
        chunks = bytearray()
        while self._held:
            name, pairs = self._held.popitem()
            start = self._file_bytes + len(chunks)
            chunks += _CHUNK_HEADER.pack(self._last_chunks.get(name, _NO_CHUNK), len(pairs))
            chunks += pairs
            self._last_chunks[name] = start
        self._file_bytes += self._file.write(chunks)
        self._held_bytes = 0

    def replay(self, name: str, put: Callable[[Any, Any], object], meter: Meter) -> None:
        """Call `put(key, value)` for each pair of that name, in order, and forget them."""

        def replay_chunk(pairs: bytes) -> None:
            if meter.stopped:
                raise Stopped
            replay_pairs(pairs, put)
            meter.ticks += 1

        if self._file is not None:
            with self._file.path.open("rb") as file:
                chunks, start = [], self._last_chunks.pop(name, _NO_CHUNK)
                while start != _NO_CHUNK:
                    earlier, size = _CHUNK_HEADER.unpack(os.pread(file.fileno(), _CHUNK_HEADER.size, start))
                    chunks.append((start + _CHUNK_HEADER.size, size))
                    start = earlier
                for start, size in reversed(chunks):
                    file.seek(start)
                    replay_chunk(file.read(size))
        replay_chunk(bytes(self._held.pop(name, b"")))

    def close(self) -> None:
        file, self._file = self._file, None
        self._held, self._last_chunks = {}, {}
        if file is not None:
            with suppress(OSError):  # A job that has failed may have removed its scratch already.
                file.path.unlink()
            file.close()
