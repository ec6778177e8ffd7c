# Shortcuts between JSON and the value codec, for the usual lines. Each gives up on anything unusual or wrong, which
# is then the library's to handle, and may leave a part of its work in `out`. Callers own every buffer, and all that
# is read has slack behind it.
from libc.stdint cimport uint8_t, uint32_t

from engine._core.base.memory cimport Buffer


cdef enum Wanted:
    # In the order of NATIVE_TYPES in engine/formats/json/input.py.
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


cdef enum:
    KNOWN_NAMES = 64


cdef struct Name:
    # The text from a name's first quote to its colon.
    uint8_t[32] text
    uint32_t bits  # one for each byte of that; none if nothing is known
    uint32_t size
    Field* field   # that has this name, or NULL


cdef struct Picker:
    # All zero bytes are valid, but for `fields`, which it borrows.
    Field* fields
    size_t count
    size_t names_passed          # in the line under way
    Name[KNOWN_NAMES] names      # as the last lines had them, in their order, since the next is likely to repeat them


# These return 0 if they give up.
cdef int pick_fields(Buffer* out, const uint8_t* line, size_t size, Picker* picker) except -1 nogil
cdef int put_json(Buffer* out, const uint8_t* value) except -1 nogil
cdef int put_string(Buffer* out, const uint8_t* text, size_t size) except -1 nogil  # of a STR
