# Values as text with no control byte, for the pipe between the roles of `mrengine task`. Callers own every buffer.
#
# A field is an integer's digits, or a string as it is, or, for all else, a backslash and a literal:
#   None  True  False  12  1.5  nan  "text"  b"bytes"  decimal"1.50"  pickle"..."  date738000  datetime86400000000
#   (a,b)  [a,b]  {key:value,key:value}  ~descending
# Between quotes, a backslash and two hex digits stand for a byte.
from libc.stdint cimport uint8_t

from engine._core.base.memory cimport Buffer


cdef int put_field(Buffer* out, const uint8_t* value) except -1 nogil
cdef int put_text_field(Buffer* out, const uint8_t* text, size_t size) except -1 nogil  # The text needs slack.
# Appends the field's value. The text is not trusted, and needs slack. A malformed field raises an Exception.
cdef int parse_field(Buffer* out, const uint8_t* text, size_t size) except -1 nogil
