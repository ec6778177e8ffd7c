# The rows and fields of delimited text, as a scanner hands them to a sink. These structs only borrow their memory.
from libc.stdint cimport int64_t, uint8_t, uint32_t


cdef struct Cell:
    # A field's bytes in some text.
    uint32_t start
    uint32_t size


cdef struct Row:
    uint32_t start  # in the block's text
    uint32_t first  # of its fields, in the block's `ends`
    uint32_t width  # at least 1
    bint is_empty   # an empty line, and not one empty field in quotes


cdef struct Block:
    # Borrowed from a scanner until it next advances. Its user may take rows out, with their offsets.
    uint8_t* text     # has slack. With an encoding it is UTF-8 in which surrogates pass
    const uint32_t* ends
    Row* rows
    int64_t* offsets  # in the file
    size_t count
    uint32_t gap      # between a field's end and the next one's start
    uint32_t spare    # text[spare + i] is free for unquoting the field at i; 0 if no field is quoted
