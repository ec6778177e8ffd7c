"""The loop that drives Python's `re` for the `Regex` mapper."""
cimport cython
from libc.stdint cimport uint8_t

from engine._core.base.meter cimport USER_CODE, Phase
from engine._core.sinks.sink cimport ObjectSink, Records, Sink, Span, record_text


cdef extern from "<string.h>" nogil:
    const uint8_t* memmem(const void* text, size_t size, const void* wanted, size_t wanted_size)


cdef inline size_t find(const uint8_t* text, size_t size, const uint8_t* wanted, size_t wanted_size) noexcept nogil:
    cdef const uint8_t* found = memmem(text, size, wanted, wanted_size)
    return size if found == NULL else found - text


@cython.final
cdef class RegexMapper(ObjectSink):
    """Puts (match[group], 1) into `out` for each match. Records that lack the bytes `needed` are never decoded."""

    cdef Sink out
    cdef object find, group
    cdef bint finds_text, is_text
    cdef bytes needed

    def __init__(self, meter, Sink out not None, pattern, group, bytes needed not None):
        self.out = out
        self.finds_text = pattern.groups == 0  # findall() then makes no match objects
        self.find = pattern.findall if self.finds_text else pattern.finditer
        self.group = group
        self.is_text = isinstance(pattern.pattern, str)
        self.needed = needed

    cdef int write(self, key, value) except -1:
        self.meter.check()
        for found in self.find(value):
            if not self.finds_text:
                found = found[self.group]
            if found is not None:
                self.out.put(found, 1)
        return 0

    cdef int take_records(self, const Records* records) except -1 nogil:
        return self.search(records)

    cdef int search(self, const Records* records) except -1 with gil:
        cdef const uint8_t* needed = self.needed
        cdef size_t size = len(self.needed) if records.is_text == self.is_text else 0
        cdef const Span* span = records.spans + records.count - 1
        cdef size_t end = span.start + span.size, hit = 0, i
        cdef Phase outer = self.meter.enter(USER_CODE)
        self.drain()
        for i in range(records.count):
            span = &records.spans[i]
            if size:
                if hit <= span.start:
                    hit = span.start + find(records.data + span.start, end - span.start, needed, size)
                if hit + size > span.start + span.size:
                    continue
            self.meter.offset = span.offset
            self.write(None, record_text(records, i))
        self.meter.offset = -1
        self.meter.enter(outer)
        return 0
