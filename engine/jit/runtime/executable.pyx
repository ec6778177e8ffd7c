"""Machine code in memory."""
cimport cython
from libc.errno cimport errno
from libc.string cimport memcpy
from posix.mman cimport MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE, mmap, mprotect, munmap

import os


cdef extern from *:
    void clear_instruction_cache "__builtin___clear_cache"(char* start, char* end)


@cython.final
cdef class Executable:
    """Owns the pages at `address`, which are never writable and executable at once."""

    cdef readonly size_t address
    cdef size_t size

    def __cinit__(self, bytes code not None):
        cdef char* pages = <char*>mmap(NULL, len(code), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0)
        if pages == MAP_FAILED:
            raise OSError(errno, os.strerror(errno))
        self.address, self.size = <size_t>pages, len(code)
        memcpy(pages, <const char*>code, self.size)
        if mprotect(pages, self.size, PROT_READ | PROT_EXEC):
            raise OSError(errno, os.strerror(errno))
        clear_instruction_cache(pages, pages + self.size)

    def __dealloc__(self):
        if self.address:
            munmap(<void*>self.address, self.size)
