# The base of native mappers of text. It owns `lowered`, and serves one thread.
from libc.stdint cimport uint8_t

from engine._core.base.memory cimport Buffer
from engine._core.sinks.sink cimport Sink


cdef enum:
    MAX_EDGES = 4096  # mr_find_words is asked for this many starts and ends of words at a time.


cdef class TextMapper(Sink):
    cdef Sink out
    cdef bint lower
    cdef bint joins_records  # Records with only white space between them may come as one text.
    cdef Buffer lowered

    cdef int take_text(self, const uint8_t* text, size_t size, bint is_text) except -1 nogil
    # Subclasses define these. `text` is borrowed for the call, has slack, and is in lower case if that was asked for.
    cdef int map_text(self, const uint8_t* text, size_t size, bint is_text) except -1 nogil
    cdef int end_batch(self) except -1 nogil
