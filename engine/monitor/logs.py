"""What tasks print, kept within limits."""

import threading
from collections.abc import Callable, Collection

from engine.runtime.state import AttemptState

MAX_ATTEMPT_BYTES = 128 << 10
MAX_JOB_BYTES = 4 << 20
MAX_LATE_ATTEMPT_BYTES = 4 << 10  # This bounds the logs that begin once the job has kept MAX_JOB_BYTES.


class _Log:
    """The beginning and the end of one attempt's text."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._data = bytearray()
        self.printed = 0
        self.saved = 0

    @property
    def kept(self) -> int:
        return len(self._data)

    def add(self, data: bytes) -> None:
        self.printed += len(data)
        self._data += data
        if len(self._data) > 4 * self._half:  # The middle is cut seldom, since that moves the whole end.
            del self._data[self._half : -self._half]

    def content(self) -> bytes:
        if (missing := self.printed - 2 * self._half) <= 0:
            return bytes(self._data)
        gap = f"\n[{missing:,} bytes are left out here]\n".encode()
        return b"".join([self._data[: self._half], gap, self._data[-self._half :]])


class Logs:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._logs: dict[AttemptState, _Log] = {}
        self._kept = 0

    def add(self, attempt: AttemptState, text: str) -> None:
        """Add text to an attempt's log. Any thread may call this."""
        data = text.encode(errors="backslashreplace")
        with self._lock:
            if (log := self._logs.get(attempt)) is None:
                log = self._logs[attempt] = _Log(
                    MAX_ATTEMPT_BYTES if self._kept < MAX_JOB_BYTES else MAX_LATE_ATTEMPT_BYTES
                )
            self._kept -= log.kept
            log.add(data)
            self._kept += log.kept

    def printed(self, attempt: AttemptState) -> int:
        log = self._logs.get(attempt)
        return log.printed if log else 0

    def attempts(self) -> set[AttemptState]:
        return set(self._logs.copy())

    def save(
        self,
        wanted: Collection[AttemptState],
        unwanted: Collection[AttemptState],
        write: Callable[[AttemptState, bytes | None], None],
    ) -> None:
        """Write the wanted logs that have grown. Forget the unwanted ones whose attempts have ended, and write None."""
        for attempt, log in self._logs.copy().items():
            if attempt in wanted and log.saved != log.printed:
                with self._lock:
                    content, printed = log.content(), log.printed
                write(attempt, content)
                log.saved = printed
            elif attempt in unwanted and attempt.ended is not None:
                with self._lock:
                    self._kept -= self._logs.pop(attempt).kept
                if log.saved:
                    write(attempt, None)
