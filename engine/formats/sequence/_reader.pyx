"""The bytes and the records of a SequenceFile. No length that the file states is trusted."""
cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from engine._core.base.kernels cimport mr_bits_double, mr_utf8_prefix
from engine._core.base.memory cimport Buffer, append, append_byte, clear, drop_front, free_buffer, reserve
from engine._core.base.meter cimport READING, USER_CODE, Meter, Phase
from engine._core.codec.keys cimport put_value_as_key
from engine._core.codec.values cimport (
    BYTES, FALSE, NONE, STR, TRUE, append_padded, decode_value, put_bytes, put_float, put_header, put_int,
)
from engine._core.scan.intake cimport read_stream
from engine._core.sinks.sink cimport ObjectSink, Sink, end_pair
from engine.formats.sequence._text_forms cimport put_text_form
from engine.formats.sequence._writables cimport (
    BOOLEAN, DOUBLE, MARKER_SIZE, NOTHING, RAW_BYTES, SINGLE, SYNC_SIZE, TEXT, VINT, VLONG, WritableKind, fixed_size,
    signed_at, vint_at, vint_size,
)

from engine.errors import InputError


cdef extern from "string.h" nogil:
    void* memmem(const void* text, size_t size, const void* wanted, size_t wanted_size)

cdef enum:
    FIRST_READ_SIZE = 4 << 10
    MAX_READ_SIZE = 256 << 10

cdef enum:
    # These are the buffers of a block, in the order in which the file has them.
    KEY_SIZES
    KEYS
    VALUE_SIZES
    VALUES
    BLOCK_BUFFERS


cdef struct ByteView:
    const uint8_t* data  # It is borrowed from a Buffer, so it has slack.
    size_t size


@cython.final
cdef class ByteReader:
    """A stream, read from its start. What `take` gives lasts until the next call."""

    cdef object stream
    cdef readonly str path
    cdef Meter meter
    cdef Buffer buffer
    cdef size_t at, read_size
    cdef int64_t base  # The buffer's first byte has this offset in the file.
    cdef int64_t item_offset  # The header, record or block under way starts here. Errors name it.

    def __init__(self, Meter meter not None, stream, str path not None):
        self.meter, self.stream, self.path = meter, stream, path
        self.read_size = FIRST_READ_SIZE

    def __dealloc__(self):
        free_buffer(&self.buffer)

    @property
    def position(self):
        return self.offset()

    cdef inline int64_t offset(self) noexcept nogil:
        return self.base + <int64_t>self.at

    cdef inline int has(self, size_t size) except -1 nogil:
        return self.buffer.size - self.at >= size or self.fill(size)

    cdef int fill(self, size_t size) except -1 with gil:
        # The buffer grows only as bytes arrive, whatever `size` claims.
        drop_front(&self.buffer, self.at)
        self.base += self.at
        self.at = 0
        while self.buffer.size < size:
            self.meter.check()
            if not read_stream(self.stream, &self.buffer, self.read_size):
                return 0
            self.read_size = min(4 * self.read_size, <size_t>MAX_READ_SIZE)
        return 1

    cdef inline const uint8_t* take(self, size_t size) except NULL nogil:
        if not self.has(size):
            self.fail("the file ends too soon")
        self.at += size
        return self.buffer.data + self.at - size

    cdef int64_t take_vint(self) except? -1 nogil:
        cdef size_t size = vint_size(self.take(1)[0])
        self.at -= 1
        return vint_at(self.take(size))

    cdef int fail(self, const char* what) except -1 with gil:
        raise self.damaged(what.decode())

    def damaged(self, what):
        where = f"at byte {self.item_offset:,}"
        return InputError(f"the SequenceFile is damaged or cut short {where}: {what}", path=self.path)

    def peek(self, size_t size):
        """Up to `size` bytes, which stay to be read."""
        self.has(size)
        return PyBytes_FromStringAndSize(<const char*>self.buffer.data + self.at, min(size, self.buffer.size - self.at))

    def read(self, size_t size):
        return PyBytes_FromStringAndSize(<const char*>self.take(size), size) if size else b""

    def read_vint(self):
        return self.take_vint()

    cdef int find(self, const uint8_t* marker, int64_t start, int64_t end) except -1:
        # Moves to the first marker from `start` on. Returns 0 if there is surely none before `end`.
        cdef const uint8_t* found
        if start > self.offset():
            self.stream.seek(start)
            self.base, self.at, self.buffer.size = start, 0, 0
        while self.offset() < end and self.has(MARKER_SIZE):
            found = <const uint8_t*>memmem(self.buffer.data + self.at, self.buffer.size - self.at, marker, MARKER_SIZE)
            if found:
                self.at = found - self.buffer.data
                return 1
            self.at = self.buffer.size - MARKER_SIZE + 1
        return 0


@cython.final
cdef class SequenceScanner:
    """The records from the first marker at or after `start` (with 0, from the header) to the first at or after `end`.

    `source` has just given the header. `decompress(bytes, most)` may stop once it has more than `most` bytes.
    Text is bytes if `decode` is None. Otherwise what is not known to be UTF-8 goes to `decode(bytes, offset)`, which
    gives UTF-8, or None to pass over the record. With `float_text(number, is_single)`, all is given in text form,
    but for BytesWritable with `keeps_bytes`. With `serialized`, keys and values are the bytes that the file has.
    """

    cdef ByteReader source
    cdef Meter meter
    cdef object decompress, decode, float_text
    cdef WritableKind key_kind, value_kind
    cdef bint in_blocks, compressed, is_utf8, as_text, keeps_bytes, serialized, finished
    cdef uint8_t text_tag
    cdef uint8_t[MARKER_SIZE] marker
    cdef int64_t end, longest
    cdef Buffer[BLOCK_BUFFERS] plain  # These are the current block's buffers, decompressed.
    cdef ByteView[BLOCK_BUFFERS] unread  # These are the parts of `plain` that have not been read.
    cdef int64_t left  # The block has this many unread records.
    cdef ByteView key, value  # These are the current record's sides, as the file has them.
    cdef Buffer pair  # It holds both sides as encoded values. The second starts at `value_start`.
    cdef size_t value_start
    cdef Buffer text  # It holds one side in text form.

    def __init__(
        self, ByteReader source not None, int key_kind, int value_kind, bytes sync not None, bint in_blocks,
        decompress, decode, bint is_utf8, float_text, bint keeps_bytes, bint serialized, int64_t start, int64_t end,
        int64_t longest,
    ):
        if len(sync) != SYNC_SIZE or not (TEXT <= key_kind <= DOUBLE and TEXT <= value_kind <= DOUBLE):
            raise ValueError("the sync bytes or a kind are wrong")
        self.source, self.meter = source, source.meter
        self.key_kind, self.value_kind = <WritableKind>key_kind, <WritableKind>value_kind
        self.decompress, self.decode, self.float_text = decompress, decode, float_text
        self.in_blocks, self.compressed = in_blocks, decompress is not None
        self.is_utf8, self.as_text = is_utf8, float_text is not None
        self.keeps_bytes, self.serialized = keeps_bytes, serialized
        self.text_tag = BYTES if decode is None else STR
        self.end, self.longest = end, longest
        memset(self.marker, 0xff, MARKER_SIZE - SYNC_SIZE)
        memcpy(self.marker + MARKER_SIZE - SYNC_SIZE, PyBytes_AS_STRING(sync), SYNC_SIZE)
        self.finished = start > 0 and not source.find(self.marker, start, end)

    def __dealloc__(self):
        cdef int i
        for i in range(BLOCK_BUFFERS):
            free_buffer(&self.plain[i])
        free_buffer(&self.pair)
        free_buffer(&self.text)

    cdef inline size_t checked(self, int64_t size) except? 0 nogil:
        if size < 0:
            self.source.fail("a length is negative")
        if size > self.longest:
            self.refuse()
        return size

    cdef int refuse(self) except -1 with gil:
        raise InputError(
            f"the record or block at byte {self.source.item_offset:,} claims more than {self.longest:,} bytes; "
            "the file is damaged, or the format needs a larger max_record_size=",
            path=self.source.path,
        )

    cdef int pass_marker(self) except -1 nogil:
        # Returns 0 if the records after it are another split's.
        if memcmp(self.source.take(MARKER_SIZE), self.marker, MARKER_SIZE):
            self.source.fail("a sync marker is wrong")
        return self.source.item_offset < self.end

    cdef int next_record(self) except -1 nogil:
        cdef size_t size
        while True:
            self.source.item_offset = self.source.offset()
            if not self.source.has(1):
                return 0
            size = signed_at(self.source.take(4), 4)
            if <int64_t>size != -1:
                break
            self.source.at -= 4
            if not self.pass_marker():
                return 0
        self.checked(size)
        self.key.size = signed_at(self.source.take(4), 4)
        if self.key.size > size:
            self.source.fail("a key is longer than its record")
        self.key.data = self.source.take(size)
        self.value = ByteView(self.key.data + self.key.size, size - self.key.size)
        if self.compressed:
            self.expand(self.value, VALUES)
            self.value = self.unread[VALUES]
        return 1

    cdef int expand(self, ByteView stored, int which) except -1 with gil:
        cdef Buffer* plain = &self.plain[which]
        compressed = PyBytes_FromStringAndSize(<const char*>stored.data, stored.size)
        cdef bytes data = self.decompress(compressed, self.longest)
        clear(plain)
        reserve(plain, self.checked(len(data)))
        append(plain, PyBytes_AS_STRING(data), len(data))
        self.unread[which] = ByteView(plain.data, plain.size)
        return 0

    cdef int next_block(self) except -1 nogil:
        cdef int i
        cdef size_t size
        for i in range(BLOCK_BUFFERS):
            if self.unread[i].size:
                self.source.fail("a block holds more than its records")
        self.source.item_offset = self.source.offset()
        if not self.source.has(1) or not self.pass_marker():
            return 0
        self.left = self.source.take_vint()
        if self.left < 0:
            self.source.fail("a block's count of records is negative")
        for i in range(BLOCK_BUFFERS):
            size = self.checked(self.source.take_vint())
            self.expand(ByteView(self.source.take(size), size), i)
        return 1

    cdef inline int next_in_block(self, ByteView* sizes, ByteView* items, ByteView* item) except -1 nogil:
        cdef size_t width = vint_size(sizes.data[0]) if sizes.size else 1
        if width > sizes.size or <uint64_t>vint_at(sizes.data) > items.size:
            self.source.fail("a block holds less than its records")
        item[0] = ByteView(items.data, vint_at(sizes.data))
        sizes[0] = ByteView(sizes.data + width, sizes.size - width)
        items[0] = ByteView(items.data + item.size, items.size - item.size)
        return 0

    cdef int next_stored(self) except -1 nogil:
        if not self.in_blocks:
            return self.next_record()
        while not self.left:
            if not self.next_block():
                return 0
        self.left -= 1
        self.next_in_block(&self.unread[KEY_SIZES], &self.unread[KEYS], &self.key)
        self.next_in_block(&self.unread[VALUE_SIZES], &self.unread[VALUES], &self.value)
        return 1

    cdef int advance(self) except -1 nogil:
        # Puts the next record into `pair`. Returns 0 at the end.
        while not self.finished and self.next_stored():
            clear(&self.pair)
            if self.convert(self.key_kind, self.key):
                self.value_start = self.pair.size
                if self.convert(self.value_kind, self.value):
                    return 1
        self.finished = True
        return 0

    cdef int convert(self, WritableKind kind, ByteView stored) except -1 nogil:
        # Returns 0 if the record is passed over.
        cdef size_t head, start = self.pair.size
        cdef int64_t number = 0
        cdef bint is_vint = kind == TEXT or kind == VINT or kind == VLONG
        if is_vint:
            head = vint_size(stored.data[0]) if stored.size else 1
        else:
            head = 4 if kind == RAW_BYTES else fixed_size(kind)
        if 0 < head <= stored.size:
            number = vint_at(stored.data) if is_vint else signed_at(stored.data, head)
        if head > stored.size or stored.size - head != <size_t>(number if kind <= RAW_BYTES else 0):
            self.source.fail("the length of a key or a value does not suit its class")
        if self.serialized:
            put_bytes(&self.pair, BYTES, stored.data, stored.size)
            return 1
        if kind == TEXT:
            return self.put_text(stored.data + head, number)
        if kind == RAW_BYTES:
            put_bytes(&self.pair, BYTES, stored.data + head, number)
        elif kind <= BOOLEAN:
            append_byte(&self.pair, NONE if kind == NOTHING else TRUE if number else FALSE)
        elif kind >= SINGLE:
            put_float(&self.pair, as_float(kind, number))
        else:
            put_int(&self.pair, number)
        if self.as_text and not (kind == RAW_BYTES and self.keeps_bytes):
            clear(&self.text)
            reserve(&self.text, 1)
            put_text_form(&self.text, self.pair.data + start, kind, self.float_text)
            self.pair.size = start
            put_bytes(&self.pair, self.text_tag, self.text.data, self.text.size)
        return 1

    cdef inline int put_text(self, const uint8_t* text, size_t size) except -1 nogil:
        if self.text_tag == STR and not (self.is_utf8 and mr_utf8_prefix(text, size) == size):
            return self.put_decoded(text, size)
        put_header(&self.pair, self.text_tag, size)
        append_padded(&self.pair, text, size)
        return 1

    cdef int put_decoded(self, const uint8_t* text, size_t size) except -1 with gil:
        cdef bytes data = self.decode(PyBytes_FromStringAndSize(<const char*>text, size), self.source.item_offset)
        if data is None:
            return 0
        put_bytes(&self.pair, STR, PyBytes_AS_STRING(data), len(data))
        return 1

    def feed(self, Sink sink not None):
        """Put every record into the sink."""
        cdef size_t start, key_size, value_start
        cdef bint wants_objects = isinstance(sink, ObjectSink) or sink.offsets != NULL
        cdef Phase outer = self.meter.enter(USER_CODE if wants_objects else READING)
        if wants_objects:
            while self.advance():
                self.meter.records_read += 1
                sink.put(decode_value(self.pair.data), decode_value(self.pair.data + self.value_start))
        else:
            with nogil:
                while self.advance():
                    self.meter.records_read += 1
                    start = sink.data.size
                    key_size = put_value_as_key(&sink.data, self.pair.data)
                    value_start = sink.data.size
                    append_padded(&sink.data, self.pair.data + self.value_start, self.pair.size - self.value_start)
                    end_pair(sink, start, key_size, value_start - start - key_size)
        self.meter.enter(outer)

    def __iter__(self):
        return self

    def __next__(self):
        if not self.advance():
            raise StopIteration
        return decode_value(self.pair.data), decode_value(self.pair.data + self.value_start)


cdef inline double as_float(WritableKind kind, int64_t bits) noexcept nogil:
    cdef int32_t low = <int32_t>bits
    cdef float single
    if kind == DOUBLE:
        return mr_bits_double(<uint64_t>bits)
    memcpy(&single, &low, 4)
    return single
