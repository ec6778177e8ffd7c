cimport cython
from libc.errno cimport errno
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset
from posix.mman cimport MADV_DONTNEED, MAP_FAILED, MAP_SHARED, PROT_READ, madvise, mmap, munmap

from engine._core.base.kernels cimport MR_SLACK
from engine._core.base.memory cimport free_buffer, reserve, send
from engine._core.codec.values cimport NONE, append_padded
from engine._core.shuffle.groups cimport Groups

import os

cdef enum:
    STEP = 256 << 10  # A multiple of any page size.

cdef uint8_t[4096 + MR_SLACK] NONES
memset(NONES, NONE, sizeof(NONES))


@cython.final
cdef class HeldValues:
    def __init__(self, size_t limit, folder):
        self.limit, self.folder = limit, folder

    def __dealloc__(self):
        free_buffer(&self.buffer)
        if self.mapped != NULL:
            munmap(self.mapped, self.file_size)

    cdef uint64_t take(self, Groups groups) except? 0:
        cdef uint64_t count = 0, nones
        self.start = self.buffer.size
        reserve(&self.buffer, 1)
        if groups.order.sorts_values:
            while groups.next_value():
                self.add(groups.value, groups.value_size)
                count += 1
                if not count & 0xffff:
                    with nogil:
                        groups.source.meter.check()
        while groups.inside:
            count += groups.left
            if groups.next != NULL:
                self.add(groups.next, groups.source.segment.values_size)
            while groups.next == NULL and groups.left:
                nones = min(groups.left, sizeof(NONES) - MR_SLACK)
                self.add(NONES, nones)
                groups.left -= nones
            groups.next_segment()
            groups.source.meter.check()
        if self.file is not None:
            self.move_to_file(NONES, MR_SLACK)
            with self.file as file:
                self.file = None
                file.flush()
                self.mapped = <uint8_t*>mmap(NULL, self.file_size, PROT_READ, MAP_SHARED, file.fileno(), 0)
                if self.mapped == <uint8_t*>MAP_FAILED:
                    self.mapped = NULL
                    raise OSError(errno, os.strerror(errno))
        return count

    cdef inline int add(self, const uint8_t* values, size_t size) except -1:
        if self.buffer.size - self.start + size > (self.limit if self.file is None else <size_t>STEP):
            return self.move_to_file(values, size)
        return append_padded(&self.buffer, values, size)

    cdef int move_to_file(self, const uint8_t* values, size_t size) except -1:
        # Writes what the buffer has of the latest key, and then these bytes.
        if self.file is None:
            from tempfile import TemporaryFile
            self.file, self.file_size = TemporaryFile(dir=self.folder), 0
        send(self.file.write, self.buffer.data + self.start, self.buffer.size - self.start)
        send(self.file.write, values, size)
        self.file_size += self.buffer.size - self.start + size
        self.buffer.size = self.start
        return 0

    cdef void passed(self, const uint8_t* position) noexcept nogil:
        cdef size_t end
        if self.mapped != NULL and self.mapped <= position < self.mapped + self.file_size:
            end = (position - self.mapped) // STEP * STEP
            if end > self.released:
                madvise(self.mapped + self.released, end - self.released, MADV_DONTNEED)
            self.released = end

    cdef int clear(self) except -1:
        self.buffer.size = self.released = 0
        if self.mapped != NULL:
            munmap(self.mapped, self.file_size)
            self.mapped = NULL
        if self.file is not None:
            file, self.file = self.file, None
            file.close()
        return 0
