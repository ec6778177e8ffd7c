# Native memory. The object that holds a Buffer or a Region owns its bytes and frees them in __dealloc__.
# All zero bytes are a valid empty one. Both have MR_SLACK usable bytes past their capacity.
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memmove


cdef enum:
    HUGE_PAGE = 2 << 20
    MAX_IDLE_BUFFER_BYTES = 4 << 20


cdef struct Buffer:
    uint8_t* data  # It moves when the buffer grows.
    size_t size  # That many bytes are in use; size <= capacity.
    size_t capacity


cdef struct Region:
    # A region is large and never moves. It is on huge pages where possible, and costs memory only as it is touched.
    uint8_t* data
    size_t capacity


cdef int grow(Buffer* buffer, size_t extra) except -1 nogil
cdef void free_buffer(Buffer* buffer) noexcept nogil
# It frees what the region held. The new bytes are zero.
cdef int map_region(Region* region, size_t capacity) except -1 nogil
cdef void free_region(Region* region) noexcept nogil
cdef void release_pages(uint8_t* start, uint8_t* end) noexcept nogil  # The bytes must be a Region's, and are lost.
# It calls write(a view that lasts for the call), unless `size` is 0.
cdef int send(write, const uint8_t* data, size_t size) except -1 nogil
cdef int out_of_memory(size_t size) except -1 nogil  # It raises MemoryError.


cdef inline uint8_t* reserve(Buffer* buffer, size_t extra) except NULL nogil:
    # Returns room for `extra` bytes at the end. The caller adds what it wrote to `size`.
    if extra >= buffer.capacity - buffer.size:
        grow(buffer, extra)
    return buffer.data + buffer.size


cdef inline Buffer at_hand(uint8_t* reserved) noexcept nogil:
    # Returns a view of room that is known to be enough. The C compiler can see that it never grows, and keeps it in
    # registers.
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


cdef inline void drop_front(Buffer* buffer, size_t size) noexcept nogil:
    # Removes the first `size` bytes, and moves the others up.
    if size:
        buffer.size -= size
        memmove(buffer.data, buffer.data + size, buffer.size)


cdef inline void clear(Buffer* buffer) noexcept nogil:
    # Empties a buffer, and gives back what one oversized record made it grow to.
    buffer.size = 0
    if buffer.capacity > MAX_IDLE_BUFFER_BYTES:
        free_buffer(buffer)


cdef inline int send_out(write, Buffer* buffer) except -1 nogil:
    send(write, buffer.data, buffer.size)
    clear(buffer)
    return 0
