"""Hadoop's `aggregate` reducer: each key names the function for its values."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport strtod
from libc.string cimport memchr, memcmp, strlen
from posix.strings cimport strncasecmp

from engine._core.base.digits cimport spell_int
from engine._core.base.kernels cimport mr_equal
from engine._core.base.memory cimport Buffer, append_byte, clear, free_buffer, reserve
from engine._core.codec.keys cimport KEY_BYTES, put_text_key
from engine._core.codec.values cimport (
    BYTES, append_padded, body_at, float_at, int_at, put_bytes, put_float, put_header, put_int, skip_value,
)
from engine._core.shuffle.folds cimport Fold
from engine._core.sinks.sink cimport Sink, end_pair
from engine.formats.sequence._text_forms cimport put_str
from engine.programs._pipes cimport BytesPair, bytes_pair_at

from engine._core.shuffle.folds import ExtremeFold
from engine._core.shuffle.sum_fold import SumFold
from engine.errors import TaskError
from engine.formats.sequence.writables import float_text

cdef enum Function:
    LONG_SUM
    LONG_MAX
    LONG_MIN
    DOUBLE_SUM
    STRING_MAX
    STRING_MIN
    DISTINCT_COUNT
    HISTOGRAM
    FUNCTIONS

cdef (const char*)[8] NAMES = [
    b"LongValueSum", b"LongValueMax", b"LongValueMin", b"DoubleValueSum", b"StringValueMax", b"StringValueMin",
    b"UniqValueCount", b"ValueHistogram",
]

# Java orders strings by UTF-16 units, so U+E000 to U+FFFF come after the characters that take two.
cdef uint8_t[256] IN_UTF16_ORDER = list(bytes.maketrans(b"\xf0\xf1\xf2\xf3\xf4\xee\xef", bytes(range(0xee, 0xf5))))
cdef uint8_t[256] IN_UTF8_ORDER = list(bytes.maketrans(bytes(range(0xee, 0xf5)), b"\xf0\xf1\xf2\xf3\xf4\xee\xef"))


@cython.final
cdef class Aggregator(Sink):
    """Takes `Function:id` keys in order, each with its values in order, all as bytes, and gives (id, result)."""

    cdef Sink out
    cdef Fold total, least, greatest, fold
    cdef Function function
    cdef Buffer key
    cdef size_t id_start
    cdef Buffer text  # It holds the latest value. Equal values in a row are parsed only once.
    cdef Buffer value  # It holds what the fold is given for that value.
    cdef uint64_t times  # That value has come this many times in a row. It is 0 between keys.
    cdef uint64_t distinct
    cdef dict items  # For a histogram it has each item's total.

    def __init__(self, meter, Sink out not None):
        self.out = out
        self.total, self.least, self.greatest = SumFold(meter), ExtremeFold(meter, False), ExtremeFold(meter, True)
        self.fold = self.total
        self.items = {}

    def __dealloc__(self):
        free_buffer(&self.key)
        free_buffer(&self.text)
        free_buffer(&self.value)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef BytesPair pair
        for i in range(self.pending):
            bytes_pair_at(self, i, &pair)
            if not (self.times and holds(&self.key, pair.key, pair.key_size)):
                self.end_key()
                self.start_key(pair.key, pair.key_size)
            elif holds(&self.text, pair.value, pair.value_size):
                self.times += 1
                continue
            else:
                self.end_value()
            clear(&self.text)
            append_padded(&self.text, pair.value, pair.value_size)
            self.times = 1
        return 0

    cdef int start_key(self, const uint8_t* key, size_t size) except -1 nogil:
        cdef const uint8_t* colon = <const uint8_t*>memchr(key, ord(":"), size)
        cdef int function
        self.key.size = self.distinct = 0
        append_padded(&self.key, key, size)
        for function in range(<int>FUNCTIONS if colon != NULL else 0):
            size = strlen(NAMES[function])
            if key + size == colon and strncasecmp(<const char*>key, NAMES[function], size) == 0:
                self.function, self.id_start = <Function>function, size + 1
                return self.start_fold()
        with gil:
            names = ", ".join([NAMES[function].decode() for function in range(<int>FUNCTIONS)])
            raise self.failure(f"a key must be Function:id, with one of {names}")

    cdef int start_fold(self) except -1 nogil:
        if self.function == LONG_SUM or self.function == DOUBLE_SUM:
            return self.use(self.total)
        if self.function == LONG_MAX or self.function == STRING_MAX:
            return self.use(self.greatest)
        return self.use(self.least)

    cdef inline int use(self, Fold fold) except -1 nogil:
        if fold is not self.fold:
            with gil:
                self.fold = fold
        return fold.start()

    cdef object failure(self, str why):
        key = PyBytes_FromStringAndSize(<const char*>self.key.data, min(self.key.size, <size_t>200))
        return TaskError(f"aggregate failed on the key {key.decode(errors='backslashreplace')!r}: {why}")

    cdef int refuse_value(self, const char* wanted) except -1 with gil:
        text = PyBytes_FromStringAndSize(<const char*>self.text.data, min(self.text.size, <size_t>200))
        raise self.failure(f"the value {text.decode(errors='backslashreplace')!r} is not {wanted.decode()}")

    cdef int end_value(self) except -1 nogil:
        cdef int64_t number
        cdef double real
        cdef uint64_t _
        self.distinct += 1
        self.value.size = 0
        if self.function <= LONG_MIN:
            if not parse_long(self.text.data, self.text.size, &number):
                return self.refuse_value("a 64-bit integer")
            put_int(&self.value, <int64_t>(<uint64_t>number * self.times) if self.function == LONG_SUM else number)
        elif self.function == DOUBLE_SUM:
            if not parse_double(&self.text, &self.scratch, &real):
                return self.refuse_value("a number")
            put_float(&self.value, real)
            for _ in range(1, self.times):
                self.fold.add(self.value.data, self.value.size)
        elif self.function <= STRING_MIN:
            put_header(&self.value, BYTES, self.text.size)
            put_translated(&self.value, self.text.data, self.text.size, IN_UTF16_ORDER)
        else:
            return self.add_item() if self.function == HISTOGRAM else 0
        self.fold.add(self.value.data, self.value.size)
        return 0

    cdef int add_item(self) except -1 with gil:
        cdef int64_t count = 1
        cdef bytes item = PyBytes_FromStringAndSize(<const char*>self.text.data, self.text.size)
        cdef Py_ssize_t tab = item.rfind(b"\t")
        if tab >= 0:
            item = item[:tab]
            if not parse_long(self.text.data + tab + 1, self.text.size - tab - 1, &count):
                return self.refuse_value("an item, or an item, a tab and a count")
        self.items[item] = self.items.get(item, 0) + <object>count * <object>self.times
        return 0

    cdef int end_key(self) except -1 nogil:
        if not self.times:
            return 0
        self.end_value()
        self.times = self.value.size = 0
        cdef Buffer* data = &self.out.data
        cdef size_t start = data.size
        cdef size_t key_size = put_text_key(
            data, KEY_BYTES, self.key.data + self.id_start, self.key.size - self.id_start
        )
        self.scratch.size = 0
        self.put_result(&self.scratch)
        put_bytes(data, BYTES, self.scratch.data, self.scratch.size)
        return end_pair(self.out, start, key_size, 0)

    cdef int put_result(self, Buffer* out) except -1 nogil:
        cdef const uint8_t* part
        cdef uint64_t wrapped = 0
        cdef size_t size
        if self.function == DISTINCT_COUNT:
            return spell_int(out, self.distinct)
        if self.function == HISTOGRAM:
            return self.put_histogram(out)
        if self.function == LONG_SUM:
            self.fold.put_partials(&self.value)
            part = self.value.data
            while part < self.value.data + self.value.size:
                wrapped += <uint64_t>int_at(part)
                part = skip_value(part)
            return spell_int(out, <int64_t>wrapped)
        self.fold.put_result(&self.value, 1)
        if self.function <= LONG_MIN:
            return spell_int(out, int_at(self.value.data))
        if self.function == DOUBLE_SUM:
            with gil:
                return put_str(out, float_text(float_at(self.value.data) + 0.0, False))
        part = body_at(self.value.data, &size)
        return put_translated(out, part, size, IN_UTF8_ORDER)

    cdef int put_histogram(self, Buffer* out) except -1 with gil:
        totals = sorted(self.items.values())
        self.items.clear()
        count = len(totals)
        cdef double mean = <double>sum(totals) / count, squares = 0
        for total in totals:
            squares += (<double>total - mean) * (<double>total - mean)
        fields = [count, totals[0], totals[count // 2], totals[count - 1]]
        fields += [float_text(mean, False), float_text(sqrt(squares / count), False)]
        return put_str(out, "\t".join(map(str, fields)))

    def close(self):
        self.flush()
        self.end_key()


cdef inline bint holds(const Buffer* buffer, const uint8_t* data, size_t size) noexcept nogil:
    return buffer.size == size and mr_equal(buffer.data, data, size)


cdef int put_translated(Buffer* out, const uint8_t* text, size_t size, const uint8_t* table) except -1 nogil:
    cdef size_t i
    cdef uint8_t* p = reserve(out, size + 1)
    for i in range(size):
        p[i] = table[text[i]]
    out.size += size
    return 0


cdef bint parse_long(const uint8_t* text, size_t size, int64_t* number) noexcept nogil:
    cdef bint negative = size and text[0] == ord("-")
    cdef size_t i, start = negative or (size and text[0] == ord("+"))
    cdef uint64_t digit, magnitude = 0, max_magnitude = (<uint64_t>1 << 63) - 1 + negative
    for i in range(start, size):
        digit = <uint64_t>text[i] - ord("0")
        if digit > 9 or magnitude > (max_magnitude - digit) // 10:
            return False
        magnitude = 10 * magnitude + digit
    number[0] = <int64_t>(-magnitude if negative else magnitude)
    return start < size


cdef int parse_double(const Buffer* text, Buffer* scratch, double* number) except -1 nogil:
    # What Java's Double.parseDouble takes: blanks around it, and a d or an f after digits.
    cdef const uint8_t* start = text.data
    cdef const uint8_t* end = start + text.size
    cdef char* stop
    while start < end and start[0] <= ord(" "):
        start += 1
    while start < end and (end - 1)[0] <= ord(" "):
        end -= 1
    cdef const uint8_t* body = start + (start < end and start[0] in b"+-")
    if body == end:
        return False
    if body[0] > ord("9"):
        if not (spells(body, end, "NaN") or spells(body, end, "Infinity")):
            return False
    elif (end - 1)[0] in b"dDfF":
        end -= 1
    scratch.size = 0
    append_padded(scratch, start, end - start)
    append_byte(scratch, 0)
    number[0] = strtod(<const char*>scratch.data, &stop)
    return stop == <char*>scratch.data + (end - start)


cdef inline bint spells(const uint8_t* start, const uint8_t* end, const char* word) noexcept nogil:
    return <size_t>(end - start) == strlen(word) and memcmp(start, word, end - start) == 0
