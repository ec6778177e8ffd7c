"""Hadoop's maximum line length, which passes over longer lines."""
cimport cython
from libc.stdint cimport int64_t, uint8_t

from engine._core.scan.scanners cimport Scanner
from engine._core.sinks.sink cimport Records, Span


@cython.final
cdef class ShortLines(Scanner):
    """The lines that are shorter than `limit` with their terminator. The others go to `skipped(offset)`.

    `delimiter_size` is 0 for LF, CRLF and CR.
    """

    cdef Scanner lines
    cdef int64_t limit, delimiter_size
    cdef object skipped

    def __init__(self, meter, Scanner lines not None, int64_t limit, int64_t delimiter_size, skipped):
        self.lines, self.position = lines, lines.position
        self.limit, self.delimiter_size, self.skipped = limit, delimiter_size, skipped

    cdef int advance(self) except -1 nogil:
        cdef const Records* lines = &self.lines.records
        cdef size_t i
        while self.lines.advance():
            self.start_block(lines.count)
            self.records.data, self.position = lines.data, self.lines.position
            for i in range(lines.count):
                if self.length(lines, i) < self.limit:
                    self.records.spans[self.records.count] = lines.spans[i]
                    self.records.count += 1
                else:
                    with gil:
                        self.skipped(lines.spans[i].offset)
            if self.records.count:
                return 1
        return 0

    cdef inline int64_t length(self, const Records* lines, size_t index) noexcept nogil:
        cdef const Span* line = &lines.spans[index]
        cdef const uint8_t* end = lines.data + line.start + line.size
        cdef int64_t following = line[1].offset if index + 1 < lines.count else self.position
        cdef int64_t terminator = self.delimiter_size or 1 + (end[0] == ord("\r") and end[1] == ord("\n"))
        return min(following - line.offset, line.size + terminator)  # The last line may have no terminator.
