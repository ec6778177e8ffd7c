# The rows and fields of delimited text, as a scanner hands them to a sink. These structs only borrow their memory.
from libc.stdint cimport int64_t, uint8_t, uint32_t


cdef struct Cell:
    # A cell is where a field's bytes lie in some text.
    uint32_t start
    uint32_t size


cdef struct Row:
    uint32_t start  # The row starts here in the block's `text`.
    uint32_t first  # The end of its first field has this index in the block's `ends`.
    uint32_t width  # It has this many fields, and at least one.
    bint is_empty  # It is an empty line, and not one empty field in quotes.


cdef struct Block:
    # A block is some rows of a table. It is borrowed from a scanner until that next advances. Its user may take rows
    # out, with their offsets.
    uint8_t* text  # It has slack. If the file has an encoding, this is UTF-8 in which surrogates pass.
    const uint32_t* ends  # Each field ends here in `text`.
    Row* rows
    int64_t* offsets  # Each row starts here in the file.
    size_t count  # There are this many rows.
    uint32_t gap  # This many bytes lie between a field's end and the next one's start.
    uint32_t spare  # text[spare + i] is free for unquoting the field at i. It is 0 if no field is quoted.
