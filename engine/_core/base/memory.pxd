# Native memory. The object that holds a Buffer or a Region owns its bytes and frees them in __dealloc__.
# All zero bytes are a valid empty one. Both have MR_SLACK usable bytes past their capacity.
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport uint8_t
from libc.string cimport memcpy


cdef enum:
    HUGE_PAGE = 2 << 20


cdef struct Buffer:
    uint8_t* data  # moves when the buffer grows
    size_t size
    size_t capacity


cdef struct Region:
    # Large and fixed in place, on huge pages where possible. It costs memory only as it is touched.
    uint8_t* data
    size_t capacity


cdef int grow(Buffer* buffer, size_t extra) except -1 nogil
cdef void free_buffer(Buffer* buffer) noexcept nogil
cdef int map_region(Region* region, size_t capacity) except -1 nogil  # frees what it held; the bytes are zero
cdef void free_region(Region* region) noexcept nogil
cdef void release_pages(uint8_t* start, uint8_t* end) noexcept nogil  # of a Region; their content is lost
cdef int send(write, const uint8_t* data, size_t size) except -1 nogil  # write(a view that lasts for the call), if any
cdef int out_of_memory(size_t size) except -1 nogil  # raises


cdef inline uint8_t* reserve(Buffer* buffer, size_t extra) except NULL nogil:
    # Room for `extra` bytes at the end. The caller adds what it wrote to `size`.
    if extra >= buffer.capacity - buffer.size:
        grow(buffer, extra)
    return buffer.data + buffer.size


cdef inline Buffer at_hand(uint8_t* reserved) noexcept nogil:
    # A view of room that is known to be enough. The compiler can see that it never grows, and keeps it in registers.
    return Buffer(reserved, 0, PY_SSIZE_T_MAX)


cdef inline int append(Buffer* buffer, const void* data, size_t size) except -1 nogil:
    # `data` is not inside the buffer.
    if size:
        memcpy(reserve(buffer, size), data, size)
        buffer.size += size
    return 0


cdef inline int append_byte(Buffer* buffer, uint8_t byte) except -1 nogil:
    reserve(buffer, 1)[0] = byte
    buffer.size += 1
    return 0


cdef inline void clear(Buffer* buffer) noexcept nogil:
    # Empties a buffer, and gives back what one oversized record made it grow to.
    buffer.size = 0
    if buffer.capacity > 4 << 20:
        free_buffer(buffer)


cdef inline int send_out(write, Buffer* buffer) except -1 nogil:
    send(write, buffer.data, buffer.size)
    clear(buffer)
    return 0
