# A file's bytes made into the engine's text: UTF-8 in which surrogates pass. The file's encoding is UTF-8, or
# another in which ASCII is itself. Callers own the buffers.
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t

from engine._core.base.kernels cimport mr_ascii_prefix, mr_utf8_prefix
from engine._core.base.memory cimport Buffer, append
from engine._core.codec.values cimport append_padded


cdef inline bint is_ready(const uint8_t* text, size_t size, bint is_utf8) noexcept nogil:
    # Returns whether decoding would change nothing. The text has slack.
    return (mr_utf8_prefix(text, size) if is_utf8 else mr_ascii_prefix(text, size)) == size


cdef inline int append_decoded(Buffer* out, const uint8_t* text, size_t size, bint is_utf8, encoding, errors) except -1:
    # The text has slack. After a UnicodeDecodeError the buffer is as it was.
    if is_ready(text, size, is_utf8):
        return append_padded(out, text, size)
    cdef object stored = PyBytes_FromStringAndSize(<const char*>text, size)
    cdef bytes data = stored.decode(encoding, errors).encode("utf-8", "surrogatepass")
    if out.size + len(data) > (<size_t>3) << 30:  # Offsets into the buffer have 32 bits.
        raise MemoryError("a record is too large once it is decoded")
    return append(out, PyBytes_AS_STRING(data), len(data))
