"""A sink that stands for another, so that Python code decides what opening and closing it mean."""
cimport cython
from libc.string cimport memcpy

from engine._core.sinks.sink cimport Pair, Records, Sink


@cython.final
cdef class Relay(Sink):
    """Passes everything to the sink that `open()` gives, which it calls when the first pair comes.

    `close(received)` and `discard()` are called for its own methods of those names.
    """

    cdef Sink target
    cdef object open, on_close, on_discard

    def __init__(self, meter, open, close=None, discard=None):
        self.open, self.on_close, self.on_discard = open, close, discard

    cdef int open_target(self) except -1 with gil:
        target = self.open()
        if target is None:
            raise TypeError("open() must give a sink")
        self.target = target
        return 0

    cpdef int put(self, key, value) except -1:
        self.drain()
        if self.target is None:
            self.open_target()
        self.received += 1
        return self.target.put(key, value)

    cdef int take_records(self, const Records* records) except -1 nogil:
        self.drain()
        if self.target is None:
            self.open_target()
        self.received += records.count
        return self.target.take_records(records)

    cdef int consume(self) except -1 nogil:
        if self.target is None:
            self.open_target()
        self.target.drain()
        # The two trade buffers, so the batch is not copied.
        self.data, self.target.data = self.target.data, self.data
        memcpy(self.target.pairs, self.pairs, self.pending * sizeof(Pair))
        self.target.pending = self.pending
        return self.target.drain()

    def let_go(self):
        """The next pair opens another sink."""
        self.flush()
        self.target = None

    def close(self):
        self.flush()
        if self.on_close is not None:
            self.on_close(self.received)

    def discard(self):
        Sink.discard(self)
        if self.on_discard is not None:
            self.on_discard()


def linked(sinks):
    """Return one sink that stands for several, each of which feeds the next. It closes them in that order."""

    def close(received):
        for sink in sinks:
            sink.close()

    def discard():
        for sink in sinks:
            sink.discard()

    return Relay(sinks[0].meter, lambda: sinks[0], close, discard)
