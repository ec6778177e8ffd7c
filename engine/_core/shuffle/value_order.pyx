"""The secondary sort: a sink that moves each value's sort key into the stored key (see order.pxd)."""
cimport cython
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Key, mr_hash_bytes, mr_load64, mr_low_bytes
from engine._core.base.memory cimport Buffer, append_byte, free_buffer
from engine._core.codec.keys cimport KEY_BYTES, KEY_STR, decode_key, is_text_key, nest_key, put_text_key, value_to_key
from engine._core.codec.values cimport (
    AS_KEY, BYTES, NONE, STR, append_padded, body_at, decode_value, encode_value, skip_value,
)
from engine._core.sinks.sink cimport Sink, end_pair, key_at, value_at

from os import urandom

from engine.errors import blame

cdef enum:
    RECENT_BUCKETS = 4096  # Each remembers the hashes of its last two keys.

cdef uint64_t ONES = 0x0101010101010101


cdef inline bint needs_no_escape(const uint8_t* key, size_t size) noexcept nogil:
    # Returns whether none of up to 16 bytes is 0 or 1. For words this is cheaper than the call that would find out.
    cdef size_t head = min(size, <size_t>8)
    cdef uint64_t low = mr_load64(key) | ~mr_low_bytes(head), high = mr_load64(key + 8) | ~mr_low_bytes(size - head)
    return not (((low - 2 * ONES) & ~low) | ((high - 2 * ONES) & ~high)) & (0x80 * ONES)


cdef class ValueRanking:
    cdef bint put_rank(self, Buffer* out, const uint8_t* value) except -1:
        return False


@cython.final
cdef class ValueSorter(Sink):
    cdef Sink collector
    cdef object function  # It is None to sort by the value itself.
    cdef ValueRanking ranking  # It may be None.
    cdef Buffer sort_value
    cdef uint64_t[2] seed
    cdef uint64_t[2 * RECENT_BUCKETS] recent

    def __init__(self, meter, Sink collector not None, function, ValueRanking ranking=None):
        self.ranking = ranking
        self.collector = collector
        self.function = function
        self.seed = [int.from_bytes(urandom(8)), int.from_bytes(urandom(8))]

    def __dealloc__(self):
        free_buffer(&self.sort_value)

    cpdef int put(self, key, value) except -1:
        # The pair is handled at once, so that a value that cannot be sorted is blamed on its own record.
        Sink.put(self, key, value)
        if self.pending > 1:
            return self.drain()
        if self.pending:
            self.pending = 0
            try:
                self.pass_on(0, self.sort_key(0, value) if self.function is not None else NULL)
            finally:
                self.data.size = 0
            self.received += 1
        return 0

    cdef const uint8_t* sort_key(self, size_t index, value) except NULL:
        cdef Key key
        self.sort_value.size = 0
        try:
            encode_value(&self.sort_value, self.function(value), AS_KEY)
        except Exception as error:
            key = key_at(self, index)
            blamed = blame("sort_values function", error, key=decode_key(&key, &self.scratch))
            blamed.record = value
            raise blamed
        return self.sort_value.data

    cdef const uint8_t* sort_key_at(self, size_t index) except NULL with gil:
        self.sort_value.size = 0
        if self.ranking is not None and self.ranking.put_rank(&self.sort_value, value_at(self, index)):
            return self.sort_value.data
        return self.sort_key(index, decode_value(value_at(self, index)))

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        for i in range(self.pending):
            self.pass_on(i, self.sort_key_at(i) if self.function is not None else NULL)
        return 0

    cdef int pass_on(self, size_t index, const uint8_t* sort_key) except -1 nogil:
        cdef Key key = key_at(self, index)
        cdef const uint8_t* value = value_at(self, index)
        if not (is_text_key(key.data[0]) and not key.spelling_size) and self.is_new(&key):
            # Sorting would let a later spelling of the key come first. This pair sorts before all its values.
            self.emit(&key, NULL, NULL)
        return self.emit(&key, value if sort_key == NULL else sort_key, value)

    cdef inline bint is_new(self, const Key* key) noexcept nogil:
        # It may take a key for new again, which costs only one more empty pair.
        cdef uint64_t code = mr_hash_bytes(key.data, key.size, self.seed)
        cdef uint64_t* known = self.recent + 2 * (code % RECENT_BUCKETS)
        if (known[0] == code) | (known[1] == code):
            return False
        known[0], known[1] = code, known[0]
        return True

    cdef inline int emit(self, const Key* key, const uint8_t* sort_key, const uint8_t* value) except -1 nogil:
        cdef Buffer* out = &self.collector.data
        cdef const uint8_t* text
        cdef size_t size, start = out.size
        cdef bint keeps_value = False
        if is_text_key(key.data[0]) and key.size <= 16 and needs_no_escape(key.data, key.size):
            append_padded(out, key.data, key.size)
            append_byte(out, 0)
        else:
            nest_key(out, key.data, key.size)
        if sort_key == value and value != NULL and (value[0] == BYTES or value[0] == STR):
            text = body_at(value, &size)
            put_text_key(out, KEY_BYTES if value[0] == BYTES else KEY_STR, text, size)
        elif sort_key != NULL:
            keeps_value = value_to_key(out, sort_key, False) or sort_key != value
        cdef size_t key_size = out.size - start
        if key.spelling_size:
            append_padded(out, key.spelling, key.spelling_size)
        if keeps_value:
            append_padded(out, value, skip_value(value) - value)
        else:
            append_byte(out, NONE)
        return end_pair(self.collector, start, key_size, key.spelling_size)
