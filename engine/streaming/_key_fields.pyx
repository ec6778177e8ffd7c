"""Hadoop's key-field partitioner and comparator, over ranges of the key's bytes."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdio cimport snprintf

from engine._core.base.kernels cimport MR_SLACK, Key, mr_ascii_prefix, mr_find_separator, mr_hadoop_hash
from engine._core.base.memory cimport Buffer, append, append_byte, free_buffer
from engine._core.codec.keys cimport (
    KEY_BYTES, KEY_DESCENDING, KEY_NONE, KEY_TUPLE, is_text_key, key_as_int, put_nested_bytes,
)
from engine._core.shuffle.order cimport KeySorting, Partitioning

from engine.errors import JobError

cdef enum:
    # A number's sort key starts with one of these.
    NEGATIVE = 2
    ZERO
    POSITIVE


cdef struct Spec:
    size_t first_field, first_char, last_field, last_char  # They count from 1. A last one of 0 means "to the end".
    bint numeric, reverse


cdef struct Text:
    const uint8_t* data
    size_t size


@cython.final
cdef class Ranges:
    # This finds the ranges that the specs name, in one key at a time.
    cdef bytes separator
    cdef const uint8_t* separator_data
    cdef size_t separator_size, count
    cdef Buffer storage
    cdef const Spec* specs
    cdef Text key
    cdef char[24 + MR_SLACK] digits

    def __cinit__(self, specs, bytes separator not None):
        cdef Spec spec
        if not separator:
            raise ValueError("the separator is empty")
        self.separator = separator
        self.separator_data, self.separator_size = separator, len(separator)
        for given in specs:
            spec.first_field, spec.first_char, spec.last_field, spec.last_char, spec.numeric, spec.reverse = given
            if not (spec.first_field and spec.first_char) or max(given) >> 31:
                raise ValueError("a position is out of range")
            append(&self.storage, &spec, sizeof(Spec))
            self.count += 1
        self.specs = <const Spec*>self.storage.data

    def __dealloc__(self):
        free_buffer(&self.storage)

    cdef int look_at(self, const Key* key) except -1 nogil:
        cdef int64_t number
        if is_text_key(key.data[0]):
            self.key = Text(key.data + 1, key.size - 1)
        elif key_as_int(key.data, &number):
            self.key = Text(<const uint8_t*>self.digits, snprintf(self.digits, 24, "%lld", <long long>number))
        else:
            with gil:
                raise JobError("only keys that are text or integers have key fields")
        return 0

    cdef size_t field_end(self, size_t at) noexcept nogil:
        return at + mr_find_separator(self.key.data + at, self.key.size - at, self.separator_data, self.separator_size)

    cdef size_t field_start(self, size_t field) noexcept nogil:
        # Returns where the field starts, which is past the key's size if the key lacks it.
        cdef size_t at = 0
        while field > 1 and at <= self.key.size:
            at = self.field_end(at) + self.separator_size
            field -= 1
        return at

    cdef bint find(self, const Spec* spec, Text* found) noexcept nogil:
        # Returns false if the range starts past the key.
        cdef size_t start = self.field_start(spec.first_field) + spec.first_char - 1
        cdef size_t end = self.key.size, at
        if start >= end:
            return False
        if spec.last_field:
            at = self.field_start(spec.last_field)
            if at <= end:
                end = min(end, at + spec.last_char) if spec.last_char else self.field_end(at)
        found[0] = Text(self.key.data + start, end - min(start, end))
        return True


cdef uint32_t utf16_hash(Text text) noexcept with gil:
    cdef bytes data = PyBytes_FromStringAndSize(<const char*>text.data, text.size)
    cdef uint32_t code = 0
    cdef Py_UCS4 character
    cdef uint32_t point
    for character in data.decode("utf-8", "replace"):
        point = <uint32_t>character
        if point > 0xffff:
            code = 31 * code + 0xd7c0 + (point >> 10)
            point = 0xdc00 + (point & 0x3ff)
        code = 31 * code + point
    return code


@cython.final
cdef class FieldPartitioning(Partitioning):
    """Hashes the ranges; with no specs, the key as a Java string."""

    cdef Ranges ranges

    def __cinit__(self, specs, separator):
        self.ranges = Ranges(specs, separator)

    cdef int partition(self, const Key* key, int count) except -1 nogil:
        cdef uint32_t code = 0
        cdef size_t i
        cdef Text text
        self.ranges.look_at(key)
        if not self.ranges.count:
            text = self.ranges.key
            if mr_ascii_prefix(text.data, text.size) == text.size:
                code = mr_hadoop_hash(0, text.data, text.size)
            else:
                code = utf16_hash(text)
        for i in range(self.ranges.count):
            if self.ranges.find(&self.ranges.specs[i], &text):
                code = mr_hadoop_hash(code, text.data, text.size)
        return (code & 0x7fffffff) % <uint32_t>count


cdef inline size_t digits_end(Text text, size_t at) noexcept nogil:
    while at < text.size and ord("0") <= text.data[at] <= ord("9"):
        at += 1
    return at


cdef void invert(Buffer* out, size_t start) noexcept nogil:
    cdef size_t i
    for i in range(start, out.size):
        out.data[i] = ~out.data[i]


cdef int put_number(Buffer* out, Text text) except -1 nogil:
    # Appends the sign, how many digits come before the point, and the digits. What is no number counts as zero.
    cdef bint negative = text.size and text.data[0] == ord("-")
    cdef size_t start = negative
    while start < text.size and text.data[start] == ord("0"):
        start += 1
    cdef size_t point = digits_end(text, start)
    cdef size_t fraction = point + (point < text.size and text.data[point] == ord("."))
    cdef size_t end = digits_end(text, fraction)
    while end > fraction and text.data[end - 1] == ord("0"):
        end -= 1
    if start == point and end == fraction:
        return append_byte(out, ZERO)
    append_byte(out, NEGATIVE if negative else POSITIVE)
    cdef size_t magnitude = out.size, length = point - start
    while length >= 250:
        append_byte(out, 253)
        length -= 250
    append_byte(out, 2 + length)
    append(out, text.data + start, point - start)
    append(out, text.data + fraction, end - fraction)
    if negative:
        append_byte(out, 2)  # This is below any digit, so that -1.5 comes before -1.
        invert(out, magnitude)
    return 0


@cython.final
cdef class FieldSorting(KeySorting):
    """Orders keys by each range in turn. A range that starts past the key comes first."""

    cdef Ranges ranges

    def __cinit__(self, specs, separator):
        self.ranges = Ranges(specs, separator)

    cdef int put_sort_key(self, Buffer* out, const Key* key) except -1 nogil:
        cdef size_t i, start
        cdef const Spec* spec
        cdef Text text
        self.ranges.look_at(key)
        append_byte(out, KEY_TUPLE)
        for i in range(self.ranges.count):
            spec = &self.ranges.specs[i]
            if spec.reverse:
                append_byte(out, KEY_DESCENDING)
            start = out.size
            if not self.ranges.find(spec, &text):
                append_byte(out, KEY_NONE)
            elif spec.numeric:
                self.scratch.size = 0
                put_number(&self.scratch, text)
                put_nested_bytes(out, KEY_BYTES, self.scratch.data, self.scratch.size)
            else:
                put_nested_bytes(out, KEY_BYTES, text.data, text.size)
            if spec.reverse:
                invert(out, start)
        return append_byte(out, 0)
