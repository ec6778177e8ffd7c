from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport SIZE_MAX, uint8_t, uintptr_t
from libc.stdlib cimport calloc, free
from posix.mman cimport MADV_DONTNEED, madvise, munmap

from engine._core.base.kernels cimport MR_SLACK, mr_map_pages


cdef extern from "spare_blocks.h" nogil:
    void* mr_grow_block(void* block, size_t size)
    void mr_free_block(void* block)


cdef extern from *:
    """
    #ifdef MR_SANITIZED /* a sanitizer sees the bounds only of heap memory */
    #define ON_HEAP(size) ((size) < 4 << 20)
    #else
    #define ON_HEAP(size) 0
    #endif

    #include <sys/mman.h>
    #ifndef MADV_NOHUGEPAGE
    #define MADV_NOHUGEPAGE MADV_NORMAL
    #endif
    """
    bint ON_HEAP(size_t size) nogil
    int MADV_NOHUGEPAGE

cdef enum:
    # One byte that is touched costs a whole huge page, which small regions of many workers cannot afford.
    MIN_SIZE_FOR_HUGE_PAGES = 8 << 20
    # malloc may keep the pages of a block under 32 MB that is freed or moved, so copies of huge records would pile up
    # past the budget. A huge buffer therefore asks for that much. It pays only for the pages that it touches.
    HUGE_BUFFER_BYTES = 16 << 20
    ALWAYS_MAPPED_BYTES = 32 << 20


cdef int out_of_memory(size_t size) except -1 nogil:
    with gil:
        raise MemoryError(f"cannot allocate {size:,} bytes; set a lower memory budget or fewer workers")


cdef int grow(Buffer* buffer, size_t extra) except -1 nogil:
    if extra > SIZE_MAX // 4 - buffer.size:
        return out_of_memory(extra)
    cdef size_t capacity = max(buffer.size + extra + 1, buffer.capacity + buffer.capacity // 2, <size_t>192)
    if capacity >= HUGE_BUFFER_BYTES:
        capacity = max(capacity, <size_t>ALWAYS_MAPPED_BYTES)
    cdef void* data = mr_grow_block(buffer.data, capacity + MR_SLACK)
    if data == NULL:
        return out_of_memory(capacity)
    buffer.data = <uint8_t*>data
    buffer.capacity = capacity
    return 0


cdef void free_buffer(Buffer* buffer) noexcept nogil:
    mr_free_block(buffer.data)
    buffer[0] = Buffer(NULL, 0, 0)


cdef int map_region(Region* region, size_t capacity) except -1 nogil:
    free_region(region)
    if ON_HEAP(capacity):
        region.data = <uint8_t*>calloc(capacity + MR_SLACK, 1)
    elif capacity <= SIZE_MAX // 4:
        region.data = <uint8_t*>mr_map_pages(capacity + MR_SLACK)
        if region.data != NULL and capacity < MIN_SIZE_FOR_HUGE_PAGES:
            madvise(region.data, capacity + MR_SLACK, MADV_NOHUGEPAGE)
    if region.data == NULL:
        return out_of_memory(capacity)
    region.capacity = capacity
    return 0


cdef void free_region(Region* region) noexcept nogil:
    if ON_HEAP(region.capacity):
        free(region.data)
    elif region.data != NULL:
        munmap(region.data, region.capacity + MR_SLACK)
    region[0] = Region(NULL, 0)


cdef void release_pages(uint8_t* start, uint8_t* end) noexcept nogil:
    cdef uintptr_t first = (<uintptr_t>start + HUGE_PAGE - 1) & -<uintptr_t>HUGE_PAGE
    cdef uintptr_t last = <uintptr_t>end & -<uintptr_t>HUGE_PAGE
    if first < last:
        madvise(<void*>first, last - first, MADV_DONTNEED)


cdef int send(write, const uint8_t* data, size_t size) except -1 with gil:
    if size:
        with PyMemoryView_FromMemory(<char*>data, size, PyBUF_READ) as view:
            write(view)
    return 0
