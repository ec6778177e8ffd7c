# A scanner cuts a stream of bytes into records, a block at a time. It owns the block and serves one thread.
from libc.stdint cimport int64_t

from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter
from engine._core.sinks.sink cimport Records


cdef class Scanner:
    cdef Records records            # the current block, which is never empty; it lasts until the next advance()
    cdef Buffer spans               # what records.spans points to
    cdef readonly int64_t position  # in the stream, of what has been handed out
    cdef readonly Meter meter
    cdef size_t handed              # records of the block that iteration has given

    cdef int advance(self) except -1 nogil  # 0 at the end
    cdef int start_block(self, size_t most) except -1 nogil  # empties `records`, with room for that many spans
