"""Memory for runs that need no file."""
cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from engine._core.base.memory cimport HUGE_PAGE, Region, free_region, map_region, release_pages


class ArenaFull(Exception):
    pass


@cython.final
cdef class Arena:
    """Bytes that are written as to a file, and read through a memoryview, which has slack behind it."""

    cdef Region region
    cdef readonly size_t size

    def __cinit__(self, size_t capacity):
        map_region(&self.region, capacity)

    def __dealloc__(self):
        free_region(&self.region)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.region.data, self.size, True, flags)

    def write(self, data):
        view = memoryview(data).cast("B")
        cdef const Py_buffer* source = PyMemoryView_GET_BUFFER(view)
        if <size_t>source.len > self.region.capacity - self.size:
            raise ArenaFull
        with nogil:
            memcpy(self.region.data + self.size, source.buf, source.len)
        self.size += source.len

    @property
    def footprint(self):
        """The most memory that it takes after `trim`."""
        return min(self.size + HUGE_PAGE, self.region.capacity) if self.size else 0

    def clear(self):
        """Start again. What earlier views show will be overwritten."""
        self.size = 0

    def trim(self):
        """Give back the memory that was written before the last `clear` and not since."""
        with nogil:
            release_pages(self.region.data + self.size, self.region.data + self.region.capacity)


def release(run not None, size_t end):
    """Give back the memory of the start of an arena's view. It must never be read again."""
    if not (isinstance(run, memoryview) and isinstance(run.obj, Arena)) or end > <size_t>len(run):
        raise ValueError("that is no part of an arena")
    cdef uint8_t* start = <uint8_t*>PyMemoryView_GET_BUFFER(run).buf
    with nogil:
        release_pages(start, start + end)
