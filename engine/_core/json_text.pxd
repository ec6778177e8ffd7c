# Shortcuts between JSON and the value codec, for the usual lines. Each gives up on anything unusual or wrong, which
# is then the library's to handle, and may leave a part of its work in `out`. Callers own every buffer, and all that
# is read has slack behind it.
from libc.stdint cimport uint8_t

from .memory cimport Buffer


cdef enum Wanted:
    # In the order of NATIVE_TYPES in engine/formats/json_lines.py.
    ANYTHING
    STRING
    INTEGER
    REAL
    TRUTH


cdef struct Field:
    const uint8_t* name   # with slack
    size_t name_size
    Wanted wanted
    const uint8_t* start  # of its value in the line under way, or NULL
    const uint8_t* end


# These return 0 if they give up.
cdef int pick_fields(Buffer* out, const uint8_t* line, size_t size, Field* fields, size_t count) except -1 nogil
cdef int put_json(Buffer* out, const uint8_t* value) except -1 nogil
cdef int put_string(Buffer* out, const uint8_t* text, size_t size) except -1 nogil  # of a STR
