cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport clear, free_buffer
from engine._core.base.meter cimport USER_CODE, Meter, Phase
from engine._core.codec.keys cimport decode_key, encode_key, put_int_key
from engine._core.codec.values cimport AS_VALUE, BYTES, STR, decode_padded_text, decode_value, encode_value, put_bytes


cdef object record_text(const Records* records, size_t index):
    cdef const uint8_t* text = records.data + records.spans[index].start
    if records.is_text:
        return decode_padded_text(text, records.spans[index].size)
    return PyBytes_FromStringAndSize(<const char*>text, records.spans[index].size)


cdef int refuse_pair(Sink sink, size_t start) except -1 nogil:
    sink.data.size = start
    with gil:
        raise ValueError(f"a key and its value may take at most {MAX_PAIR_BYTES >> 30} GB together")


cdef class Sink:
    def __cinit__(self, Meter meter not None, *args, **options):
        self.meter = meter
        self.phase = USER_CODE

    def __dealloc__(self):
        free_buffer(&self.data)
        free_buffer(&self.scratch)

    cpdef int put(self, key, value) except -1:
        cdef size_t start = self.data.size
        cdef size_t key_size, value_start
        key_size = encode_key(&self.data, key, &self.scratch)
        value_start = self.data.size
        encode_value(&self.data, value, AS_VALUE)
        return end_pair(self, start, key_size, value_start - start - key_size)

    cdef int take_records(self, const Records* records) except -1 nogil:
        cdef size_t i, start, key_size
        cdef const Span* span
        for i in range(records.count):
            span = &records.spans[i]
            start = self.data.size
            put_int_key(&self.data, span.offset)
            key_size = self.data.size - start
            put_bytes(&self.data, STR if records.is_text else BYTES, records.data + span.start, span.size)
            end_pair(self, start, key_size, 0)
        return 0

    cdef int consume(self) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef int drain(self) except -1 nogil:
        if not self.pending:
            return 0
        self.meter.check()
        cdef Phase outer = self.meter.enter(self.phase)
        self.consume()
        self.received += self.pending
        self.pending = 0
        clear(&self.data)
        self.meter.enter(outer)
        return 0

    def flush(self):
        """Handle the pending pairs now."""
        with nogil:
            self.drain()

    def close(self):
        """No more pairs will come. The sinks that this one feeds stay open."""
        self.flush()

    def discard(self):
        """Forget the pending pairs, after an error."""
        self.pending = 0
        clear(&self.data)


cdef class WritingSink(Sink):
    cdef int write(self, key, value) except -1:
        raise NotImplementedError

    cpdef int put(self, key, value) except -1:
        if self.pending:
            self.drain()
        self.received += 1
        return self.write(key, value)

    cdef int consume(self) except -1 nogil:
        return write_batch(self, 0)


cdef class ObjectSink(WritingSink):
    pass


cdef int write_batch(WritingSink sink, size_t first) except -1 with gil:
    cdef size_t i
    cdef Key key
    for i in range(first, sink.pending):
        key = key_at(sink, i)
        sink.write(decode_key(&key, &sink.scratch), decode_value(value_at(sink, i)))
    return 0


@cython.final
cdef class CallingSink(ObjectSink):
    """Calls `function(key, value)` for each pair."""

    cdef object function

    def __init__(self, meter, function, Phase phase=USER_CODE):
        self.function = function
        self.phase = phase

    cdef int write(self, key, value) except -1:
        self.function(key, value)
        return 0


@cython.final
cdef class NullSink(ObjectSink):
    """Only counts the pairs."""

    cdef int write(self, key, value) except -1:
        return 0

    cdef int consume(self) except -1 nogil:
        return 0
