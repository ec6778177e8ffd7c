# Shortcuts between JSON and the value codec, for the usual lines. Each gives up on anything unusual or wrong, which
# is then the library's to handle, and may leave a part of its work in `out`. Callers own every buffer, and all that
# is read has slack behind it.
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr

from engine._core.base.kernels cimport mr_load32
from engine._core.base.memory cimport Buffer


cdef extern from * nogil:
    int __builtin_ctz(unsigned bits)

cdef extern from "sixteen.h" nogil:
    uint32_t mr_controls_or(const uint8_t* p, uint8_t a, uint8_t b, uint8_t c)
    uint32_t mr_differing(const uint8_t* a, const uint8_t* b)
    size_t mr_leading_digits(const uint8_t* p)

cdef enum:
    MOST_DEPTH = 32
    MOST_DIGITS = 600  # Python may be set to refuse an integer with a few more.
    QUOTE = 0x22
    BACKSLASH = 0x5c

ctypedef const uint8_t* Position  # A skip function returns the position after what it passes, or NULL.


cdef enum Wanted:
    # These are in the order of NATIVE_TYPES in engine/formats/json/input.py.
    ANYTHING
    STRING
    INTEGER
    REAL
    TRUTH


cdef struct Field:
    const uint8_t* name  # It has slack.
    size_t name_size
    Wanted wanted
    const uint8_t* start  # Its value starts here in the line under way. It is NULL if there is none.
    const uint8_t* end


cdef enum:
    KNOWN_NAMES = 64


cdef struct Name:
    # This is the text from a name's first quote to its colon.
    uint8_t[32] text
    uint32_t bits  # It has a bit for each byte of that text, and none if nothing is known.
    uint32_t size
    Field* field  # It is NULL unless a wanted field has this name.


cdef struct Picker:
    # All zero bytes are valid, but for `fields`, which it borrows.
    Field* fields
    size_t count
    size_t names_passed  # The line under way has had this many names.
    Name[KNOWN_NAMES] names  # These are the last lines' names in order, which the next is likely to repeat.


# These return 0 if they give up.
cdef int pick_fields(Buffer* out, const uint8_t* line, size_t size, Picker* picker) except -1 nogil
cdef int put_json(Buffer* out, const uint8_t* value) except -1 nogil
cdef int put_string(Buffer* out, const uint8_t* text, size_t size) except -1 nogil  # The text is a STR's body.

# Passes an array or an object. At depth 0 it notes where the fields are.
cdef Position skip_items(Position p, Position end, int depth, Picker* picker) noexcept nogil


cdef inline Position find_special(Position p, Position end, uint8_t other) noexcept nogil:
    # Finds the first quote, backslash, control character or `other`. With none, the result is at or past `end`.
    cdef uint32_t hits
    while p < end:
        hits = mr_controls_or(p, QUOTE, BACKSLASH, other) | mr_controls_or(p + 16, QUOTE, BACKSLASH, other) << 16
        if hits:
            return p + __builtin_ctz(hits)
        p += 32
    return p


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - ord("0")) < 10


cdef inline Position skip_space(Position p, Position end) noexcept nogil:
    while p[0] <= ord(" ") and p < end and p[0] in b" \t\n\r":
        p += 1
    return p


cdef inline Position skip_string(Position p, Position end) noexcept nogil:
    cdef int i
    p += 1
    while True:
        p = find_special(p, end, QUOTE)
        if p >= end or p[0] < ord(" "):
            return NULL
        if p[0] == QUOTE:
            return p + 1
        if p[1] == ord("u"):
            for i in range(2, 6):
                if not (is_digit(p[i]) or ord("a") <= p[i] | 0x20 <= ord("f")):
                    return NULL
        elif not memchr(b'"\\/bfnrt', p[1], 8):
            return NULL
        p += 2


cdef inline Position skip_digits(Position p, Position end) noexcept nogil:
    cdef Position start = p
    cdef size_t count = mr_leading_digits(p)
    if not count or p >= end:
        return NULL
    while count == 16 and p + 16 < end:
        p += 16
        count = mr_leading_digits(p)
        if p - start > MOST_DIGITS:
            return NULL
    return p + count if p + count <= end else end


cdef inline Position skip_number(Position p, Position end) noexcept nogil:
    p += p[0] == ord("-")
    p = p + 1 if p[0] == ord("0") else skip_digits(p, end)
    if p and p[0] == ord("."):
        p = skip_digits(p + 1, end)
    if p and p[0] | 0x20 == ord("e"):
        p = skip_digits(p + 1 + (p[1] == ord("+") or p[1] == ord("-")), end)
    return p


cdef inline bint starts_with(Position p, const char* four) noexcept nogil:
    return mr_load32(p) == mr_load32(<Position>four)


cdef inline Position skip_non_finite(Position p) noexcept nogil:
    # These are no JSON, but Python reads and writes them.
    if starts_with(p, "Infi") and starts_with(p + 4, "nity"):
        return p + 8
    return p + 3 if p[0] == ord("N") and p[1] == ord("a") and p[2] == ord("N") else NULL


cdef inline Position skip_json(Position p, Position end, int depth, Picker* picker) noexcept nogil:
    # The result may be a few bytes past `end`, which the next step finds out.
    if p >= end:
        return NULL
    if p[0] == QUOTE:
        return skip_string(p, end)
    if p[0] <= ord("9"):
        return skip_number(p, end) if p[1] != ord("I") or p[0] != ord("-") else skip_non_finite(p + 1)
    if p[0] == ord("{") or p[0] == ord("["):
        return skip_items(p, end, depth + 1, picker) if depth < MOST_DEPTH else NULL
    if starts_with(p, "null") or starts_with(p, "true"):
        return p + 4
    return p + 5 if starts_with(p, "fals") and p[4] == ord("e") else skip_non_finite(p)
