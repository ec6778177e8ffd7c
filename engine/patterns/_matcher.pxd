# A translated pattern, for mr_regex_find(); csrc/regex.h has the contract. A Matcher owns all that its `regex` points
# to, and any number of threads may share it. When a search returns MR_CALL_FAILED, a Python exception is set.
cimport cython
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t


cdef extern from "regex.h" nogil:
    enum:
        MR_CODE_PAGES
        MR_NONE_BEYOND
        MR_ALL_BEYOND
        MR_SOME_BEYOND
        MR_ANYWHERE
        MR_AT_START
        MR_WHOLE
        MR_GAVE_UP

    ctypedef struct mr_step:
        uint32_t code, set, other, slot, least, most
        uint64_t bytes

    ctypedef struct mr_set:
        uint8_t[256] starts
        uint8_t[16] ascii
        uint32_t beyond
        const uint8_t** pages

    ctypedef struct mr_regex:
        const mr_step* steps
        const mr_set* sets
        uint32_t groups, slots
        bint is_utf8, is_anchored
        int32_t leading_run
        uint32_t* prefix
        uint32_t prefix_size
        const uint8_t* (*ask)(void* owner, uint32_t set, uint32_t page) except NULL nogil
        void* owner

    ctypedef struct mr_search:
        const uint8_t* text
        size_t size
        size_t at
        int where
        bint must_advance
        int (*poll)(void* poller) except -1 nogil
        void* poller

    ptrdiff_t mr_regex_find(const mr_regex* regex, mr_search* search, int32_t* found, size_t most) except -2


@cython.final
cdef class Matcher:
    cdef mr_regex regex
    cdef list sets    # Those of the program.
    cdef list blocks  # The bytes and bytearrays that `regex` points into.

    cdef void* zeroed(self, size_t size) except NULL


cdef inline mr_search new_search(const uint8_t* text, size_t size, int where) noexcept nogil:
    return mr_search(text, size, 0, where, False, NULL, NULL)
