# A scanner cuts a stream of bytes into records, a block at a time. It owns the block and serves one thread.
from libc.stdint cimport int64_t

from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter
from engine._core.sinks.sink cimport Records


cdef class Scanner:
    cdef Records records  # This is the current block. It is never empty, and lasts until the next advance().
    cdef Buffer spans  # `records.spans` points into it.
    cdef readonly int64_t position  # The stream has been handed out up to here.
    cdef readonly Meter meter
    cdef size_t handed  # Iteration has given this many records of the block.

    cdef int advance(self) except -1 nogil  # It returns 0 at the end.
    cdef int start_block(self, size_t max_records) except -1 nogil  # It empties `records`, and makes room.
