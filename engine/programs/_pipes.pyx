"""Pairs to the bytes that an outside program reads, and the bytes that it prints to pairs."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.errno cimport EAGAIN, EINTR, errno
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp
from posix.unistd cimport read

from engine._core.base.kernels cimport (
    MR_MAX_VARINT, Key, mr_copy, mr_find_bytes, mr_likely, mr_put_varint, mr_utf8_prefix,
)
from engine._core.base.memory cimport (
    Buffer, append, append_byte, clear, drop_front, free_buffer, reserve, send, send_out,
)
from engine._core.codec.keys cimport KEY_BYTES, KEY_NONE, KEY_STR
from engine._core.codec.values cimport A_NONE, BYTES, NONE, STR, append_padded
from engine._core.sinks.sink cimport Records, Sink, Span, add_pair, end_pair, key_at, value_at

import os

cdef enum:
    READ_SIZE = 256 << 10
    WRITE_SIZE = 128 << 10
    MAX_RECORD_BYTES = 256 << 20
    MAX_FOUND = 2048
    MAX_TYPED_DEPTH = 64
    LF = 10
    CR = 13

cdef uint8_t[128] NO_KEY  # This is the key None, with slack.
NO_KEY[0] = KEY_NONE


class BadOutput(Exception):
    """What the program printed cannot be cut into pairs."""


@cython.final
cdef class LineWriter(Sink):
    """Gives `text`, a TextWriter, the sides of each pair that are asked for. A reader's lines go straight to that
    writer's `write`, without their offsets, if values are asked for.
    """

    cdef object write
    cdef Sink text
    cdef bint keys, values
    cdef uint64_t written  # `text` has sent this many pairs on.

    def __init__(self, meter, write, Sink text not None, bint keys, bint values):
        self.write, self.text, self.keys, self.values = write, text, keys, values

    cpdef int put(self, key, value) except -1:
        self.drain()
        self.received += 1
        return self.text.put(key if self.keys else None, value if self.values else None)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef Key key = Key(&NO_KEY[0], 1, NULL, 0)
        for i in range(self.pending):
            if self.keys:
                key = key_at(self, i)
            if self.values:
                add_pair(self.text, &key, value_at(self, i), self.pairs[i].value_size)
            else:
                add_pair(self.text, &key, A_NONE, 1)
        return 0

    cdef int take_records(self, const Records* records) except -1 nogil:
        if not (records.count and self.values):
            return Sink.take_records(self, records)
        cdef const Span* spans = records.spans
        cdef const uint8_t* first = records.data + spans[0].start
        cdef size_t i, end, last = records.count - 1
        cdef size_t size = spans[last].start + spans[last].size - spans[0].start
        self.drain()
        self.received += records.count
        if records.is_text and mr_utf8_prefix(first, size) != size:
            return self.put_escaped(records)
        if self.text.received + self.text.pending != self.written:
            self.flush_text()
        cdef bint as_read = first[size] == LF  # At worst this byte is in the slack, and an LF there serves as well.
        for i in range(last):
            end = spans[i].start + spans[i].size
            as_read &= (end + 1 == spans[i + 1].start) & (records.data[end] == LF)
        if as_read:
            return send(self.write, first, size + 1)
        clear(&self.scratch)
        for i in range(records.count):
            append_padded(&self.scratch, records.data + spans[i].start, spans[i].size)
            append_byte(&self.scratch, LF)
        return send(self.write, self.scratch.data, self.scratch.size)

    cdef int put_escaped(self, const Records* records) except -1 with gil:
        # What errors="surrogateescape" read goes out as it came in.
        self.flush_text()
        cdef size_t i
        for i in range(records.count):
            line = PyBytes_FromStringAndSize(<const char*>records.data + records.spans[i].start, records.spans[i].size)
            self.write(line.decode("utf-8", "surrogatepass").encode("utf-8", "surrogateescape") + b"\n")
        return 0

    cdef int flush_text(self) except -1 with gil:
        self.text.close()
        self.written = self.text.received
        return 0

    def close(self):
        self.flush()
        self.flush_text()


@cython.final
cdef class FrameWriter(Sink):
    """Writes pairs of bytes end to end through `write(bytes)`; if `sized`, each side after its length."""

    cdef object write
    cdef bint sized
    cdef Buffer out

    def __init__(self, meter, write, bint sized):
        self.write, self.sized = write, sized

    def __dealloc__(self):
        free_buffer(&self.out)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef BytesPair pair
        for i in range(self.pending):
            bytes_pair_at(self, i, &pair)
            self.put_frame(pair.key, pair.key_size)
            self.put_frame(pair.value, pair.value_size)
        return send_out(self.write, &self.out) if self.out.size >= WRITE_SIZE else 0

    cdef inline int put_frame(self, const uint8_t* data, size_t size) except -1 nogil:
        if self.sized:
            store_int32(reserve(&self.out, 4), size)
            self.out.size += 4
        return append_padded(&self.out, data, size)

    def close(self):
        self.flush()
        send_out(self.write, &self.out)


cdef class PairReader:
    """Cuts the bytes that it is given, in blocks of any size, into pairs for `out`."""

    cdef Buffer buffer
    cdef Sink out  # If it is None, all bytes are dropped.
    cdef readonly uint64_t stored_bytes  # The pairs would take this many in Hadoop's encoding.

    def __cinit__(self, Sink out, *args, **options):
        self.out = out

    def __dealloc__(self):
        free_buffer(&self.buffer)

    def drop_rest(self):
        self.out = None

    def read(self, int descriptor):
        """Take a block from a pipe that does not block. Returns its size: 0 at the end, and -1 if none is ready."""
        cdef Py_ssize_t size
        cdef int code
        with nogil:
            size = read(descriptor, reserve(&self.buffer, READ_SIZE), READ_SIZE)
            code = errno
            if size > 0 and self.out is not None:
                self.buffer.size += size
                self.take(size)
        if size < 0 and code != EAGAIN and code != EINTR:
            raise OSError(code, os.strerror(code))
        return size

    def feed(self, bytes data not None):
        if data and self.out is not None:
            append(&self.buffer, <const char*>data, len(data))
            self.take(len(data))

    def finish(self):
        """There are no more bytes."""
        if self.out is not None:
            self.take_rest()

    cdef int take(self, size_t fresh) except -1 nogil:
        # The buffer's last `fresh` bytes are new.
        return 0

    cdef int take_rest(self) except -1:
        return 0

    cdef inline int emit(
        self, bint is_text, const uint8_t* key, size_t key_size, const uint8_t* value, size_t value_size
    ) except -1 nogil:
        # A NULL value stands for None.
        cdef Buffer* data = &self.out.data
        cdef size_t start = data.size
        cdef uint8_t* p = reserve(data, key_size + value_size + 2 + MR_MAX_VARINT)
        p[0] = KEY_STR if is_text else KEY_BYTES
        mr_copy(p + 1, key, key_size)
        p += 1 + key_size
        if value == NULL:
            p[0] = NONE
            p += 1
        else:
            p[0] = STR if is_text else BYTES
            p = mr_put_varint(p + 1, value_size)
            mr_copy(p, value, value_size)
            p += value_size
        data.size = p - data.data
        return end_pair(self.out, start, key_size + 1, 0)


cdef int refuse(const char* what) except -1 with gil:
    raise BadOutput(what.decode())


@cython.final
cdef class LineReader(PairReader):
    """Lines end at LF, CRLF or CR. The key is what comes before the separator number `key_fields`, or else the whole
    line. With `key_fields=0` the value is None. With `errors` the pairs are str, decoded from UTF-8; else bytes.

    With `unpads`, a line that has too few separators loses one at its end, as a combiner's input gained it.
    """

    cdef bytes separator
    cdef const uint8_t* separator_data
    cdef size_t separator_size, key_fields
    cdef object errors
    cdef bint is_text, unpads, after_cr

    def __init__(self, out, bytes separator not None, size_t key_fields, str errors=None, bint unpads=False):
        if not separator or b"\n" in separator or b"\r" in separator:  # No line can hold this separator.
            separator = b"\n"
        self.separator = separator
        self.separator_data, self.separator_size = separator, len(separator)
        self.key_fields, self.errors, self.is_text, self.unpads = key_fields, errors, errors is not None, unpads

    cdef int take(self, size_t fresh) except -1 nogil:
        cdef size_t old = self.buffer.size - fresh
        if self.after_cr or memchr(self.buffer.data + old, CR, fresh) != NULL:
            self.make_all_ends_lf(old)
        cdef size_t end = self.buffer.size
        while end > old and self.buffer.data[end - 1] != LF:
            end -= 1
        if end > old:
            self.cut_lines(end)
            drop_front(&self.buffer, end)
        if self.buffer.size > MAX_RECORD_BYTES:
            refuse("a line of more than 256 MB")
        return 0

    cdef int take_rest(self) except -1:
        if self.buffer.size:
            append_byte(&self.buffer, LF)
            self.cut_lines(self.buffer.size)
            self.buffer.size = 0
        return 0

    cdef void make_all_ends_lf(self, size_t start) noexcept nogil:
        cdef uint8_t* data = self.buffer.data
        cdef size_t i, size = start
        cdef uint8_t byte
        cdef bint after_cr = self.after_cr
        for i in range(start, self.buffer.size):
            byte = data[i]
            data[size] = LF if byte == CR else byte
            size += not (after_cr & (byte == LF))
            after_cr = byte == CR
        self.buffer.size, self.after_cr = size, after_cr

    cdef int cut_lines(self, size_t end) except -1 nogil:
        # The byte before `end` is LF.
        cdef uint32_t[MAX_FOUND] found
        cdef const uint8_t* data = self.buffer.data
        cdef size_t i, at, count, scanned = 0, start = 0, field = 0, left = self.key_fields
        cdef size_t separator_size = self.separator_size
        cdef bint is_ready = not self.is_text or mr_utf8_prefix(data, end) == end
        cdef size_t key_end, value_start
        cdef uint8_t first = self.separator_data[0] if self.key_fields else LF
        while scanned < end:
            count = mr_find_bytes(data, &scanned, end, LF, first, found, MAX_FOUND)
            for i in range(count):
                at = found[i]
                if data[at] != LF:
                    if left and (separator_size == 1 or (at >= field and self.has_separator(data + at, end - at))):
                        left -= 1
                        field = at + separator_size
                    continue
                if mr_likely(not left and self.key_fields):
                    key_end, value_start = field - separator_size, field
                else:
                    key_end = value_start = at
                    if self.unpads and field == at and left < self.key_fields:
                        key_end -= separator_size
                self.stored_bytes += text_size(key_end - start)
                self.stored_bytes += text_size(at - value_start) if self.key_fields else 0
                if mr_likely(is_ready):
                    self.emit(
                        self.is_text, data + start, key_end - start, data + value_start if self.key_fields else NULL,
                        at - value_start,
                    )
                else:
                    self.emit_decoded(data + start, key_end - start, data + value_start, at - value_start)
                start, left = at + 1, self.key_fields
        return 0

    cdef inline bint has_separator(self, const uint8_t* text, size_t size) noexcept nogil:
        return size >= self.separator_size and memcmp(text, self.separator_data, self.separator_size) == 0

    cdef int emit_decoded(
        self, const uint8_t* key, size_t key_size, const uint8_t* value, size_t size
    ) except -1 with gil:
        sides = (
            PyBytes_FromStringAndSize(<const char*>key, key_size), PyBytes_FromStringAndSize(<const char*>value, size)
        )
        try:
            key_text, value_text = sides[0].decode("utf-8", self.errors), sides[1].decode("utf-8", self.errors)
        except UnicodeDecodeError as error:
            raise BadOutput(
                f"{error.object[:80]!r}, which is not UTF-8; give the Command errors=, or text=False for bytes"
            ) from None
        return self.out.put(key_text, value_text if self.key_fields else None)


@cython.final
cdef class FrameReader(PairReader):
    """Keys and values in turn, as bytes: those after an int32 length, or if `typed` whole typedbytes values."""

    cdef bint typed
    cdef size_t wanted  # The buffer is worth another look once it has this many bytes.

    def __init__(self, out, bint typed):
        self.typed = typed

    cdef int take(self, size_t fresh) except -1 nogil:
        if self.buffer.size < self.wanted:
            return 0
        cdef const uint8_t* data = self.buffer.data
        cdef size_t start = 0, middle, end, size = self.buffer.size
        cdef size_t header = 0 if self.typed else 4
        while True:
            middle = self.frame_end(start)
            end = self.frame_end(middle)
            if end > size:
                break
            self.emit(
                False, data + start + header, middle - start - header, data + middle + header, end - middle - header
            )
            self.stored_bytes += end - start + 8 - 2 * header
            start = end
        if end - start > MAX_RECORD_BYTES:
            refuse("a record that claims more than 256 MB; is it in the form that -io names?")
        drop_front(&self.buffer, start)
        self.wanted = 2 * self.buffer.size if self.buffer.size < MAX_RECORD_BYTES // 2 else end - start
        return 0

    cdef int take_rest(self) except -1:
        self.wanted = 0
        self.take(0)
        if self.buffer.size:
            refuse("a record that is cut short; is it in the form that -io names?")
        return 0

    # Each of these gives where something that starts at `at` ends. If that is past the buffer, it is the least that
    # the buffer will have to hold.

    cdef inline Py_ssize_t frame_end(self, size_t at) except -1 nogil:
        return self.typed_end(at, 0) if self.typed else self.sized_end(at)

    cdef Py_ssize_t sized_end(self, size_t at) except -1 nogil:
        return at + 4 if at + 4 > self.buffer.size else at + 4 + self.count_at(at)

    cdef inline Py_ssize_t count_at(self, size_t at) except -1 nogil:
        cdef int32_t count = int32_at(self.buffer.data + at)
        return count if count >= 0 else refuse("a negative length; is it in the form that -io names?")

    cdef Py_ssize_t typed_end(self, size_t at, int depth) except -1 nogil:
        cdef size_t size = self.buffer.size, count
        if at >= size:
            return at + 1
        cdef uint8_t code = self.buffer.data[at]
        at += 1
        if code == TYPED_BYTES or code == TYPED_STRING or TYPED_WRITABLE <= code <= 200:
            return self.sized_end(at)
        if code <= TYPED_DOUBLE:
            return at + (1 if code <= TYPED_BOOL else 4 if code == TYPED_INT or code == TYPED_FLOAT else 8)
        if code > TYPED_MAP:
            return refuse("a type code that typedbytes does not have")
        if depth == MAX_TYPED_DEPTH:
            return refuse("typedbytes that are nested more than 64 deep")
        if code == TYPED_LIST:
            while at < size and self.buffer.data[at] != TYPED_LIST_END:
                at = self.typed_end(at, depth + 1)
            return at + 1
        if at + 4 > size:
            return at + 4
        count = self.count_at(at) * (2 if code == TYPED_MAP else 1)
        at += 4
        while count and at < size:
            at = self.typed_end(at, depth + 1)
            count -= 1
        return at + count
