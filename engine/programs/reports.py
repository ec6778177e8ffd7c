"""What an outside program says on its standard error: counters, its status, and its log."""

import codecs
import re
from collections import Counter

from engine.context import TASK_GROUP, Context

OWN_TASK_GROUP = f"{TASK_GROUP}, reported"
"""Stands for a program's group that is named like the engine's. No reported name has a comma."""
_MAX_LINE_BYTES = 64 << 10
_TAIL_SIZE, _TAIL_LINES = 4096, 10
_MAX_WARNINGS = 10
_BLANKS = bytes(range(0x21))
_COUNTER = re.compile(rb"([^,]*),([^,]*),([+-]?)0*([0-9]{1,19})")


class Reports:
    """Reads a program's standard error. Lines that start with `prefix` are reports, and the rest go to the log."""

    def __init__(self, context: Context, prefix: bytes) -> None:
        self._context, self._prefix = context, prefix
        self._rest = self._tail = b""
        self._in_long_line = False
        self._warnings = 0
        self._decode = codecs.getincrementaldecoder("utf-8")("backslashreplace").decode

    def feed(self, data: bytes) -> None:
        data = self._rest + data
        end = data.rfind(b"\n") + 1
        if self._in_long_line:
            start = data.find(b"\n") + 1 or len(data)
            self._in_long_line = not end
            self._log(data[:start])
            data, end = data[start:], max(0, end - start)
        self._take_lines(data[:end])
        self._rest = data[end:]
        if len(self._rest) > _MAX_LINE_BYTES:
            self._log(self._rest)
            self._rest, self._in_long_line = b"", True

    def finish(self) -> None:
        if self._rest or self._in_long_line:
            self.feed(b"\n")

    def last_lines(self) -> str:
        lines = (self._tail + self._rest)[-_TAIL_SIZE:].decode(errors="backslashreplace").splitlines()
        return "".join(f"  stderr: {line}\n" for line in lines[-_TAIL_LINES:])

    def _take_lines(self, block: bytes) -> None:
        prefix = self._prefix
        if prefix not in block:
            self._log(block)
            return
        lines = block.splitlines()
        # Scripts often count every record, so equal lines are handled together.
        repeats = Counter(lines)
        logged, statuses = set(), set()
        for line, times in repeats.items():
            if not line.startswith(prefix):
                logged.add(line)
            elif line.startswith(b"status:", len(prefix)):
                statuses.add(line)
            else:
                self._count(line, times)
        if statuses:
            latest = next(filter(statuses.__contains__, reversed(lines)))
            self._context.set_status(_text(latest[len(prefix) + len(b"status:") :].strip(_BLANKS)))
        if logged:
            self._log(b"\n".join(filter(logged.__contains__, lines)) + b"\n")

    def _count(self, line: bytes, times: int) -> None:
        kind, _, fields = line[len(self._prefix) :].partition(b":")
        match = _COUNTER.fullmatch(fields.strip(_BLANKS)) if kind == b"counter" else None
        if match and -(1 << 63) <= (amount := int(match[3] + match[4])) < 1 << 63:
            group = _text(match[1])
            self._context.increment(OWN_TASK_GROUP if group == TASK_GROUP else group, _text(match[2]), amount * times)
        elif self._warnings < _MAX_WARNINGS:
            self._warnings += 1
            self._context.log(f"mrengine: warning: ignored {_text(line[:200])!r}; a counter is GROUP,NAME,INTEGER\n")

    def _log(self, data: bytes) -> None:
        if data:
            self._tail = (self._tail + data[-_TAIL_SIZE:])[-_TAIL_SIZE:]
            self._context.log(self._decode(data))


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
