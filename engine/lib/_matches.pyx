"""The sinks of the `Regex` mapper, which put (match[group], 1) into `out` for each match."""
cimport cython
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint8_t

from engine._core.base.memory cimport Buffer, append, clear, free_buffer, out_of_memory, reserve
from engine._core.base.meter cimport USER_CODE, Meter, Phase
from engine._core.codec.keys cimport KEY_BYTES, KEY_STR, put_text_key
from engine._core.codec.values cimport BYTES, STR, append_text, body_at, decode_value
from engine._core.sinks.sink cimport (
    MAX_PAIR_BYTES, ObjectSink, Records, Sink, Span, WritingSink, end_pair, note_offset, record_text, value_at,
)
from engine.patterns._matcher cimport MR_ANYWHERE, Matcher, mr_regex_find, mr_search, new_search

cdef enum:
    MATCHES_AT_ONCE = 64
    ENCODED_ONE = 1
    # After so many searches in a row that pass over no record, the sieve tries only every so many records.
    MAX_VAIN_SEARCHES = 8
    RECORDS_BETWEEN_TRIES = 32


@cython.final
cdef class Sieve:
    """Passes over the records that lack a literal, by searching the whole block for it. `literal` has no groups."""

    cdef Matcher literal
    cdef size_t vain_searches

    def __init__(self, Matcher literal):
        self.literal = literal

    cdef ptrdiff_t next_record(self, const Records* records, size_t index) except -1 nogil:
        # The first record from `index` on that may hold the literal, or else their count.
        cdef const Span* last
        cdef mr_search search
        cdef int32_t[3] found
        cdef ptrdiff_t count
        if self.literal is None or index == records.count:
            return index
        if self.vain_searches >= MAX_VAIN_SEARCHES and index % RECORDS_BETWEEN_TRIES:
            return index
        last = records.spans + records.count - 1
        search = new_search(records.data, last.start + last.size, MR_ANYWHERE)
        search.at = records.spans[index].start
        count = mr_regex_find(&self.literal.regex, &search, found, 1)
        if count < 0:
            return index
        self.vain_searches += 1
        if count == 0:
            self.vain_searches = 0
            return records.count
        while records.spans[index].start + records.spans[index].size < <size_t>found[1]:
            index, self.vain_searches = index + 1, 0
        return index


cdef int put_matches(Sink out, pattern, group, value) except -1:
    if pattern.groups == 0:
        for found in pattern.findall(value):  # This makes no match objects.
            out.put(found, 1)
        return 0
    for match in pattern.finditer(value):
        if (found := match[group]) is not None:
            out.put(found, 1)
    return 0


@cython.final
cdef class ReMapper(ObjectSink):
    """For a pattern that only Python's `re` can match."""

    cdef Sink out
    cdef object pattern, group
    cdef Sieve sieve

    def __init__(self, meter, Sink out not None, pattern, group, Sieve sieve not None):
        self.out, self.pattern, self.group, self.sieve = out, pattern, group, sieve

    cdef int write(self, key, value) except -1:
        self.meter.check()
        return put_matches(self.out, self.pattern, self.group, value)

    cdef int take_records(self, const Records* records) except -1 nogil:
        return self.search(records)

    cdef int search(self, const Records* records) except -1 with gil:
        cdef bint fits = records.is_text == isinstance(self.pattern.pattern, str)
        cdef Phase outer = self.meter.enter(USER_CODE)
        cdef size_t i = self.sieve.next_record(records, 0) if fits else 0
        self.drain()
        while i < records.count:
            self.meter.offset = records.spans[i].offset
            self.write(None, record_text(records, i))
            i = self.sieve.next_record(records, i + 1)
        self.meter.offset = -1
        self.meter.enter(outer)
        return 0


@cython.final
cdef class RegexMapper(WritingSink):
    """Runs the native matcher. A value that is not the pattern's kind of text goes to `re`, which mostly refuses it."""

    cdef Sink out
    cdef object pattern
    cdef size_t group
    cdef Matcher matcher
    cdef Sieve sieve
    cdef Buffer text, matches

    def __init__(self, meter, Sink out not None, pattern, size_t group, Matcher matcher not None, Sieve sieve not None):
        if group > matcher.regex.groups:
            raise IndexError("no such group")
        self.out, self.pattern, self.group, self.matcher, self.sieve = out, pattern, group, matcher, sieve
        self.phase = USER_CODE
        reserve(&self.matches, MATCHES_AT_ONCE * matcher.regex.slots * sizeof(int32_t))

    def __dealloc__(self):
        free_buffer(&self.text)
        free_buffer(&self.matches)

    cdef int write(self, key, value) except -1:
        if type(value) is not type(self.pattern.pattern) or len(value) > MAX_PAIR_BYTES // 4:
            return put_matches(self.out, self.pattern, self.group, value)
        clear(&self.text)
        reserve(&self.text, 1)
        if type(value) is str:
            append_text(&self.text, value)
        else:
            append(&self.text, <const char*>value, len(value))
        return self.search(self.text.data, self.text.size)

    cdef int consume(self) except -1 nogil:
        cdef const uint8_t* text
        cdef size_t i, size
        for i in range(self.pending):
            if value_at(self, i)[0] == (STR if self.matcher.regex.is_utf8 else BYTES):
                text = body_at(value_at(self, i), &size)
                self.search(text, size)
            else:
                with gil:
                    self.write(None, decode_value(value_at(self, i)))
        return 0

    cdef int take_records(self, const Records* records) except -1 nogil:
        cdef bint fits = records.is_text == self.matcher.regex.is_utf8
        cdef Phase outer = self.meter.enter(USER_CODE)
        cdef size_t i = self.sieve.next_record(records, 0) if fits else 0
        self.drain()
        while i < records.count:
            self.meter.offset = records.spans[i].offset
            if fits:
                self.search(records.data + records.spans[i].start, records.spans[i].size)
            else:
                with gil:
                    self.write(None, record_text(records, i))
            i = self.sieve.next_record(records, i + 1)
        self.meter.offset = -1
        self.meter.enter(outer)
        return 0

    cdef int search(self, const uint8_t* text, size_t size) except -1 nogil:
        cdef mr_search search = new_search(text, size, MR_ANYWHERE)
        cdef int32_t* found = <int32_t*>self.matches.data
        cdef uint8_t tag = KEY_STR if self.matcher.regex.is_utf8 else KEY_BYTES
        cdef const int32_t* span
        cdef ptrdiff_t i, count = MATCHES_AT_ONCE
        search.poll, search.poller = check_without_tick, <void*>self.meter
        while count == MATCHES_AT_ONCE:
            self.meter.check()
            count = mr_regex_find(&self.matcher.regex, &search, found, MATCHES_AT_ONCE)
            if count < 0:
                return out_of_memory(size)
            for i in range(count):
                span = found + i * self.matcher.regex.slots + 2 * self.group
                if span[1] >= 0:
                    put_match(self.out, tag, text + span[0], span[1] - span[0], self.meter)
        return 0


cdef inline int put_match(Sink out, uint8_t tag, const uint8_t* text, size_t size, Meter meter) except -1 nogil:
    cdef size_t start = out.data.size
    put_text_key(&out.data, tag, text, size)
    reserve(&out.data, 1)[0] = ENCODED_ONE
    out.data.size += 1
    note_offset(out, meter.offset)
    return end_pair(out, start, size + 1, 0)


cdef int check_without_tick(void* meter) except -1 nogil:
    # A pattern that backtracks without end makes no progress, so the task's timeout has to see it.
    return (<Meter>meter).check() if (<Meter>meter).stopped else 0
