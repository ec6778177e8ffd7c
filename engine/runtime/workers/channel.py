"""Messages between the driver and a worker.

`multiprocessing.connection` does the same, but importing it would add a tenth to the start of both.
"""

import fcntl
import os
from contextlib import ExitStack

from engine.process.forks import keep_from_forks, postponing_forks

_LENGTH_BYTES = 8


@postponing_forks()
def pipe() -> tuple[int, int]:
    """It is kept from forks, and is never in the place of a closed standard stream, where a child gets its own."""
    reading, writing = os.pipe()
    try:
        with ExitStack() as unless_both:
            moved = fcntl.fcntl(reading, fcntl.F_DUPFD_CLOEXEC, 3)
            unless_both.callback(os.close, moved)
            ends = moved, fcntl.fcntl(writing, fcntl.F_DUPFD_CLOEXEC, 3)
            unless_both.pop_all()
        keep_from_forks(*ends)
        return ends
    finally:
        os.close(reading)
        os.close(writing)


class Channel:
    """One pipe in and one out, which it owns. It never reads ahead, so `incoming` can be polled."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    @classmethod
    def pair(cls) -> tuple["Channel", "Channel"]:
        down = pipe()
        try:
            up = pipe()
        except OSError:
            cls(*down).close()
            raise
        return cls(up[0], down[1]), cls(down[0], up[1])

    def send(self, message: bytes) -> None:
        rest = memoryview(len(message).to_bytes(_LENGTH_BYTES) + message)
        while rest:
            rest = rest[os.write(self.outgoing, rest) :]

    def receive(self) -> bytearray:
        return self._read(int.from_bytes(self._read(_LENGTH_BYTES)))

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (got := os.readv(self.incoming, [rest])):
                raise EOFError
            rest = rest[got:]
        return data

    def close(self) -> None:
        os.close(self.incoming)
        os.close(self.outgoing)
