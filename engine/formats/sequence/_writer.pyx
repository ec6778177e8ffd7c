"""Pairs as the records of a SequenceFile."""
cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from engine._core.base.kernels cimport Key, mr_double_bits, mr_find_any, mr_utf8_prefix
from engine._core.base.memory cimport Buffer, append, append_byte, clear, free_buffer, send_out
from engine._core.base.meter cimport WRITING
from engine._core.codec.keys cimport key_to_value
from engine._core.codec.values cimport (
    AS_VALUE, BYTES, FALSE, FLOAT, NONE, STR, TRUE, append_padded, body_at, decode_value, encode_value, float_at,
    int_at, is_int,
)
from engine._core.sinks.sink cimport Sink, key_at, value_at
from engine.formats.sequence._writables cimport (
    BOOLEAN, BYTE, DOUBLE, LONG, NOTHING, RAW_BYTES, SINGLE, SYNC_SIZE, TEXT, UNDECIDED, VINT, VLONG, WritableKind,
    fixed_size, put_big_endian, put_vint,
)

cdef enum:
    WRITE_SIZE = 256 << 10
    SYNC_INTERVAL = 100 << 10

cdef enum:
    KEY
    VALUE


@cython.final
cdef class SequenceWriter(Sink):
    """Writes through `write(bytes)`. A kind of None is chosen by the first pair.

    `header(key kind, value kind)` gives the file's start. With a `block_size`, blocks go to `blocks`, a BlockWriter.
    Otherwise `compress(bytes)`, unless it is None, is used on each value. An object that does not fit its kind goes to
    `plain(object, kind or None)`, which gives a simpler equal; if that does not fit either, to
    `misfit(object, is_key, kind or None)`, which gives the error.
    """

    cdef object write, header, compress, blocks, plain, misfit
    cdef bytes marker
    cdef WritableKind[2] kinds
    cdef bint started, compressed
    cdef size_t block_size
    cdef Buffer[2] items  # These hold the keys and the values of the block, or of the one record.
    cdef Buffer[2] sizes  # These hold the size of each of those, as a vint.
    cdef size_t count  # The block has this many records.
    cdef size_t unsynced  # This many bytes were written since the last marker.
    cdef Buffer out

    def __init__(
        self, meter, write, key_kind, value_kind, bytes sync not None, header, compress, size_t block_size, blocks,
        plain, misfit,
    ):
        if len(sync) != SYNC_SIZE or (block_size and blocks is None):
            raise ValueError("the sync bytes or the block size are wrong")
        self.phase = WRITING
        self.write, self.header, self.compress, self.plain, self.misfit = write, header, compress, plain, misfit
        self.marker = b"\xff\xff\xff\xff" + sync
        self.kinds[KEY] = UNDECIDED if key_kind is None else <WritableKind><int>key_kind
        self.kinds[VALUE] = UNDECIDED if value_kind is None else <WritableKind><int>value_kind
        self.compressed, self.block_size, self.blocks = compress is not None, block_size, blocks

    def __dealloc__(self):
        cdef int side
        for side in range(2):
            free_buffer(&self.items[side])
            free_buffer(&self.sizes[side])
        free_buffer(&self.out)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef Key key
        for i in range(self.pending):
            key = key_at(self, i)
            self.scratch.size = 0
            key_to_value(&self.scratch, &key)
            self.add(KEY, self.scratch.data)
            self.add(VALUE, value_at(self, i))
            self.count += 1
            if not self.started:
                self.start()
            if not self.block_size:
                self.end_record()
            elif self.items[KEY].size + self.items[VALUE].size + self.count >= self.block_size:
                self.end_block()
        return send_out(self.write, &self.out) if self.out.size >= WRITE_SIZE else 0

    cdef inline int add(self, int side, const uint8_t* value) except -1 nogil:
        cdef size_t start = self.items[side].size
        if not put_writable(&self.items[side], &self.kinds[side], value):
            self.add_object(side, value)
        return put_vint(&self.sizes[side], self.items[side].size - start) if self.block_size else 0

    cdef int add_object(self, int side, const uint8_t* value) except -1 with gil:
        cdef Buffer simpler = Buffer(NULL, 0, 0)
        kind = None if self.kinds[side] == UNDECIDED else <int>self.kinds[side]
        given = decode_value(value)
        if self.kinds[side] == UNDECIDED and isinstance(given, str):
            self.kinds[side] = kind = TEXT
        try:
            encode_value(&simpler, self.plain(given, kind), AS_VALUE)
            if not put_writable(&self.items[side], &self.kinds[side], simpler.data):
                raise self.misfit(given, side == KEY, kind)
        finally:
            free_buffer(&simpler)
        return 0

    cdef int start(self) except -1 with gil:
        self.started = True
        key_kind, value_kind = [TEXT if kind == UNDECIDED else kind for kind in (self.kinds[KEY], self.kinds[VALUE])]
        return put_python_bytes(&self.out, self.header(key_kind, value_kind))

    cdef int end_record(self) except -1 nogil:
        if self.unsynced >= SYNC_INTERVAL:
            self.put_marker()
        if self.compressed:
            self.shrink(&self.items[VALUE])
        cdef size_t size = self.items[KEY].size + self.items[VALUE].size
        put_big_endian(&self.out, <uint64_t>size << 32 | self.items[KEY].size, 8)
        self.unsynced += 8 + size
        self.move_out(&self.items[KEY])
        return self.move_out(&self.items[VALUE])

    cdef int end_block(self) except -1 with gil:
        send_out(self.write, &self.out)  # The file's header may still be waiting here.
        self.put_marker()
        put_vint(&self.out, self.count)
        self.count = 0
        parts = [take_bytes(&self.out)]
        for side in range(2):
            parts += [take_bytes(&self.sizes[side]), take_bytes(&self.items[side])]
        self.blocks.add(parts)
        return 0

    cdef inline int move_out(self, Buffer* part) except -1 nogil:
        if part.size:
            append_padded(&self.out, part.data, part.size)
            clear(part)
        return 0

    cdef int put_marker(self) except -1 with gil:
        self.unsynced = 0
        return put_python_bytes(&self.out, self.marker)

    cdef int shrink(self, Buffer* part) except -1 with gil:
        return put_python_bytes(part, self.compress(take_bytes(part)))

    def close(self):
        self.flush()
        if not self.started:
            self.start()
        if self.block_size and self.count:
            self.end_block()
        if self.block_size:
            self.blocks.flush()
        send_out(self.write, &self.out)


cdef bytes take_bytes(Buffer* buffer):
    data = PyBytes_FromStringAndSize(<const char*>buffer.data, buffer.size)
    clear(buffer)
    return data


cdef inline int put_python_bytes(Buffer* out, bytes data) except -1:
    return append(out, PyBytes_AS_STRING(data), len(data))


cdef inline WritableKind kind_for(uint8_t tag) noexcept nogil:
    if is_int(tag):
        return LONG
    if tag <= TRUE:
        return NOTHING if tag == NONE else BOOLEAN
    return DOUBLE if tag == FLOAT else TEXT if tag == STR else RAW_BYTES if tag == BYTES else UNDECIDED


cdef inline bint has_surrogate(const uint8_t* text, size_t size) noexcept nogil:
    return mr_find_any(text, size, 0xed, 0xed, 0xed, 0xed) < size and mr_utf8_prefix(text, size) < size


cdef int put_writable(Buffer* out, WritableKind* chosen, const uint8_t* value) except -1 nogil:
    # Returns 0, and appends nothing, if the value does not fit.
    cdef uint8_t tag = value[0]
    cdef size_t size
    if chosen[0] == UNDECIDED:
        chosen[0] = kind_for(tag)
    cdef WritableKind kind = chosen[0]
    if kind <= RAW_BYTES and (tag == BYTES or (tag == STR and kind == TEXT)):
        value = body_at(value, &size)
        if tag == STR and has_surrogate(value, size):
            return 0
        if kind == TEXT:
            put_vint(out, size)
        else:
            put_big_endian(out, size, 4)
        append_padded(out, value, size)
        return 1
    if kind == BOOLEAN and (tag == FALSE or tag == TRUE):
        append_byte(out, tag == TRUE)
        return 1
    if BYTE <= kind <= VLONG and is_int(tag):
        return put_integer(out, kind, int_at(value))
    if SINGLE <= kind <= DOUBLE and tag == FLOAT:
        return put_real(out, kind, float_at(value))
    if kind == DOUBLE and is_int(tag) and -(1LL << 53) <= int_at(value) <= 1LL << 53:
        return put_real(out, kind, int_at(value))
    if kind == SINGLE and is_int(tag) and -(1LL << 24) <= int_at(value) <= 1LL << 24:
        return put_real(out, kind, int_at(value))
    return kind == NOTHING and tag == NONE


cdef inline int put_integer(Buffer* out, WritableKind kind, int64_t number) except -1 nogil:
    cdef size_t size = 4 if kind == VINT else 8 if kind == VLONG else fixed_size(kind)
    if (~number if number < 0 else number) >> (8 * size - 1):
        return 0
    if kind >= VINT:
        put_vint(out, number)
    else:
        put_big_endian(out, <uint64_t>number, size)
    return 1


cdef inline int put_real(Buffer* out, WritableKind kind, double number) except -1 nogil:
    cdef float single
    cdef uint32_t bits
    if kind == DOUBLE:
        put_big_endian(out, mr_double_bits(number), 8)
        return 1
    single = <float>number
    if isinf(single) and not isinf(number):
        return 0
    memcpy(&bits, &single, 4)
    put_big_endian(out, bits, 4)
    return 1


def hadoop_string(bytes text not None):
    """The text with its length in front, as a header has it."""
    cdef Buffer size = Buffer(NULL, 0, 0)
    try:
        put_vint(&size, len(text))
        return PyBytes_FromStringAndSize(<const char*>size.data, size.size) + text
    finally:
        free_buffer(&size)
