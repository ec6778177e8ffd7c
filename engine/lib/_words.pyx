"""The native `Words` mapper, and what it shares with other mappers of text."""
cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport uint8_t, uint32_t

from engine._core.base.kernels cimport mr_ascii_prefix, mr_copy, mr_find_words, mr_put_utf8
from engine._core.base.memory cimport Buffer, append, clear, free_buffer, reserve
from engine._core.codec.keys cimport KEY_BYTES, KEY_STR
from engine._core.codec.values cimport BYTES, STR, body_at, decode_text, decode_value
from engine._core.sinks.sink cimport BATCH_BYTES, BATCH_PAIRS, Pair, Records, Sink, Span, end_pairs, value_at


cdef extern from "Python.h" nogil:
    Py_UCS4 Py_UNICODE_TOLOWER(Py_UCS4 character)  # It only looks in a table, so it is safe without the GIL.

cdef enum:
    CAPITAL_SIGMA = 0x3a3  # Its small form depends on the letters around it.
    DOTTED_CAPITAL_I = 0x130  # Its small form is two characters.


cdef class TextMapper(Sink):
    def __dealloc__(self):
        free_buffer(&self.lowered)

    cdef int take_records(self, const Records* records) except -1 nogil:
        cdef const Span* first = records.spans
        cdef const Span* last = first + records.count - 1
        self.drain()
        if records.blank_gaps and self.joins_records:
            self.take_text(records.data + first.start, last.start + last.size - first.start, records.is_text)
        else:
            while first <= last:
                self.take_text(records.data + first.start, first.size, records.is_text)
                first += 1
        return self.end_batch()

    cdef int consume(self) except -1 nogil:
        cdef const uint8_t* value
        cdef const uint8_t* text
        cdef size_t i, size
        for i in range(self.pending):
            value = value_at(self, i)
            if value[0] != STR and value[0] != BYTES:
                return refuse(self, value)
            text = body_at(value, &size)
            self.take_text(text, size, value[0] == STR)
        return self.end_batch()

    cdef int take_text(self, const uint8_t* text, size_t size, bint is_text) except -1 nogil:
        if self.lower:
            lower_case(&self.lowered, text, size, is_text)
            text, size = self.lowered.data, self.lowered.size
        return self.map_text(text, size, is_text)

    cdef int map_text(self, const uint8_t* text, size_t size, bint is_text) except -1 nogil:
        return 0

    cdef int end_batch(self) except -1 nogil:
        return 0


@cython.final
cdef class WordsMapper(TextMapper):
    """Puts (word, 1) into `out` for each word of each value."""

    def __init__(self, meter, Sink out not None, bint lower):
        self.out = out
        self.lower = lower
        self.joins_records = True

    cdef int map_text(self, const uint8_t* text, size_t size, bint is_text) except -1 nogil:
        cdef uint32_t[MAX_EDGES] edges
        cdef size_t at = 0, count
        while at < size:
            count = mr_find_words(text, &at, size, is_text, edges, MAX_EDGES)
            emit_words(self.out, text, edges, count, KEY_STR if is_text else KEY_BYTES)
        return 0


cdef int emit_words(Sink out, const uint8_t* text, const uint32_t* edges, size_t count, uint8_t tag) except -1 nogil:
    # This is end_pair() for many pairs at once, with the batch's state in registers.
    cdef size_t taken, i, size, start
    cdef uint8_t* data
    cdef Pair* pairs
    while count:
        taken = min(count, BATCH_PAIRS - out.pending)
        while taken > 1 and edges[2 * taken - 1] - edges[0] > BATCH_BYTES:
            taken //= 2
        reserve(&out.data, edges[2 * taken - 1] - edges[0] + 2 * taken)
        data, start, pairs = out.data.data, out.data.size, out.pairs + out.pending
        for i in range(taken):
            size = edges[2 * i + 1] - edges[2 * i]
            data[start] = tag
            mr_copy(data + start + 1, text + edges[2 * i], size)
            data[start + 1 + size] = 1
            pairs[i] = Pair(start, size + 1, 0, 1)
            start += size + 2
        out.data.size = start
        end_pairs(out, taken)
        edges += 2 * taken
        count -= taken
    return 0


cdef int refuse(TextMapper mapper, const uint8_t* value) except -1 with gil:
    name = type(mapper).__name__.removesuffix("Mapper")
    raise TypeError(f"{name} takes text or bytes, not the {type(decode_value(value)).__name__} that it was given")


cdef int lower_case(Buffer* out, const uint8_t* text, size_t size, bint is_text) except -1 nogil:
    # Fills `out` with what str.lower() or bytes.lower() gives.
    cdef const uint8_t* p = text
    cdef const uint8_t* end = text + size
    cdef uint8_t* to
    cdef size_t plain, i, length
    cdef uint32_t code
    clear(out)
    to = reserve(out, size + size // 2)  # A two-byte letter may become a three-byte one.
    while p < end:
        plain = mr_ascii_prefix(p, end - p) if is_text else size
        for i in range(plain):
            to[i] = p[i] + (32 if <uint8_t>(p[i] - ord("A")) < 26 else 0)
        p, to = p + plain, to + plain
        while p < end and p[0] >= 0x80:
            length = 2 if p[0] < 0xe0 else 3 if p[0] < 0xf0 else 4
            code = p[0] & (0x7f >> length)
            for i in range(1, length):
                code = code << 6 | (p[i] & 0x3f)
            if code == CAPITAL_SIGMA or code == DOTTED_CAPITAL_I:
                return lower_in_python(out, text, size)
            p += length
            to = mr_put_utf8(to, Py_UNICODE_TOLOWER(code))
    out.size = to - out.data
    return 0


cdef int lower_in_python(Buffer* out, const uint8_t* text, size_t size) except -1 with gil:
    cdef bytes lowered = decode_text(text, size).lower().encode("utf-8", "surrogatepass")
    return append(out, PyBytes_AS_STRING(lowered), len(lowered))
