"""The blocks of a SequenceFile, compressed on other threads while its one writer goes on."""

from collections import deque
from collections.abc import Callable
from threading import Thread
from typing import Any

from engine.formats.sequence._writer import hadoop_string

_MIN_THREADED_BYTES = 256 << 10
_MAX_WAITING_BYTES = 6 << 20


class _Block(Thread):
    """Compresses one block. A thread pool would take no work after the main thread ends, which a job may outlast."""

    def __init__(self, parts: list[bytes], compress: Callable[[bytes], bytes]) -> None:
        super().__init__(name="mrengine", daemon=True)
        self.size = sum(map(len, parts))
        self._parts, self._compress = parts, compress
        self._error: BaseException | None = None

    def run(self) -> None:
        try:
            self._parts[1:] = [hadoop_string(self._compress(part)) for part in self._parts[1:]]
        except BaseException as error:
            self._error = error

    def result(self) -> list[bytes]:
        if self.ident is not None:
            self.join()
        if self._error is not None:
            raise self._error
        return self._parts


class BlockWriter:
    def __init__(self, write: Callable[[Any], object], compress: Callable[[bytes], bytes]) -> None:
        self._write, self._compress = write, compress
        self._waiting: deque[_Block] = deque()

    def add(self, parts: list[bytes]) -> None:
        """Write the first part as it is, and each of the others compressed."""
        block = _Block(parts, self._compress)
        if block.size < _MIN_THREADED_BYTES:
            block.run()
        else:
            block.start()
        self._waiting.append(block)
        while self._waiting and (
            not self._waiting[0].is_alive() or sum(block.size for block in self._waiting) > _MAX_WAITING_BYTES
        ):
            self._write_oldest()

    def flush(self) -> None:
        while self._waiting:
            self._write_oldest()

    def _write_oldest(self) -> None:
        for data in self._waiting.popleft().result():
            self._write(data)
