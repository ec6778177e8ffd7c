"""Numbers to and from text, and the arithmetic that is too long to emit in line."""
from cpython.object cimport PyObject
from libc.math cimport copysign, fabs, floor, fmod, isfinite, nearbyint, pow
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memmove, memset

from engine._core.base.digits cimport MR_NUMBER_ROOM, mr_spell_float, mr_spell_int
from engine._core.base.kernels cimport mr_put_utf8

from .bridge cimport by_function
from .sums cimport Total, add_to, total_of
from .tagged cimport (
    ABSENT, FLOAT, INT, NARROW, STR, Frame, Value, absent, allocate, count_of, float_of, give_up, integer,
    is_int, is_text, items_of, raised, real, shorten, size_of, sized, tag_of, text_of,
)


cdef extern from "numbers.h":
    """
    /* The first case of mr_parse_int(), which calls nothing. */
    static inline int mr_parse_short_int(const uint8_t *text, size_t size, int64_t *number) {
        const uint64_t negative = *text == '-', count = size - negative;
        const uint64_t digits = (mr_load64(text + negative) ^ MR_ZEROS) << ((64 - 8 * count) & 63);
        *number = (int64_t)((mr_join_digits(digits) ^ -negative) + negative);
        return count - 1 < 8 && !mr_non_digits(digits);
    }

    /* Stores |number| * 10^places, rounded half to even as Python rounds: from the exact value of the double.
     * Returns 0 unless places <= 15 and the result is below 2^53. */
    static inline int mr_scale_exactly(double number, int places, uint64_t *scaled) {
        const uint64_t bits = mr_double_bits(number);
        const int shift = 1075 - (int)(bits >> 52 & 0x7ff);
        __uint128_t exact = (bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)1 << 52;
        if (places > 15 || shift < 1) return 0;
        *scaled = 0;
        if (shift > 110) return 1;
        while (places--) exact *= 10;
        exact = (exact + ((__uint128_t)1 << (shift - 1)) - 1 + (exact >> shift & 1)) >> shift;
        *scaled = (uint64_t)exact;
        return !(exact >> 53);
    }
    """
    bint mr_parse_int(const uint8_t* text, size_t size, int64_t* number) noexcept
    bint mr_parse_short_int(const uint8_t* text, size_t size, int64_t* number) noexcept
    bint mr_parse_float(const uint8_t* text, size_t size, double* number) noexcept
    bint mr_scale_exactly(double number, int places, uint64_t* scaled) noexcept
    bint multiply_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* product) noexcept


cdef extern from "Python.h":
    PyObject* PyExc_ValueError

cdef double INT64_END = 9223372036854775808.0


cdef bint is_no_number(Value text, bint of_float) noexcept:
    # Whether Python is sure to refuse it. Dirty rows are common, so "NA", "-" and "" must not cost an exception.
    cdef const uint8_t* data = text_of(text)
    cdef size_t i, size = size_of(text)
    cdef uint8_t letter
    if size == 0 or (size == 1 and data[0] == ord("-")):
        return True
    if of_float and size >= 3:
        for i in range(size - 2):  # "inf" and "nan" are numbers.
            letter = data[i + 2] | 32
            if data[i] | 32 in b"in" and data[i + 1] | 32 in b"na" and letter in b"fn":
                return False
    for i in range(size):
        letter = data[i] | 32
        if (ord("a") <= letter <= ord("z") and not (of_float and letter == ord("e"))) or data[i] in b"\",/:?":
            return True
        if data[i] == ord(".") and not of_float:
            return True
    return False


cdef Value to_other_int(Frame* frame, Value source) noexcept:
    cdef int64_t number
    if is_text(source) and mr_parse_int(text_of(source), size_of(source), &number):
        return integer(number)
    if is_int(source):
        return integer(source.word)
    if tag_of(source) == FLOAT and fabs(float_of(source)) < INT64_END:
        return integer(<int64_t>float_of(source))
    if is_text(source) and is_no_number(source, False):
        return raised(PyExc_ValueError)
    return by_function(frame, "int", source, absent(), absent())


cdef Value (*slowly_to_int)(Frame*, Value) noexcept
slowly_to_int = to_other_int  # Through a pointer it is not inlined, so that to_int() has no registers to save.


cdef Value to_int(Frame* frame, Value source, Value _) noexcept:
    cdef int64_t number
    if tag_of(source) == STR and mr_parse_short_int(text_of(source), size_of(source), &number):
        return integer(number)
    return slowly_to_int(frame, source)


cdef Value to_float(Frame* frame, Value source, Value _) noexcept:
    cdef double number
    if is_text(source):
        if mr_parse_float(text_of(source), size_of(source), &number):
            return real(number)
        if is_no_number(source, True):
            return raised(PyExc_ValueError)
    elif tag_of(source) == FLOAT:
        return source
    elif is_int(source):
        return real(<double><int64_t>source.word)
    return by_function(frame, "float", source, absent(), absent())


cdef inline Value spelled(Frame* frame, uint8_t* digits, size_t size) noexcept:
    shorten(frame, digits, size)
    return sized(STR | NARROW, digits, size)


cdef Value to_str(Frame* frame, Value source, Value name) noexcept:
    # `name` is "str" or "format", which differ only for the objects that are left to Python.
    cdef uint8_t* digits
    cdef size_t size
    if tag_of(source) == STR:
        return source
    if tag_of(source) == INT or tag_of(source) == FLOAT:
        digits = <uint8_t*>allocate(frame, MR_NUMBER_ROOM)
        if digits == NULL:
            return give_up()
        size = mr_spell_int(digits, source.word) if tag_of(source) == INT else mr_spell_float(digits, float_of(source))
        if size:
            return spelled(frame, digits, size)
    return by_function(frame, <str><PyObject*>name.word, source, absent(), absent())


cdef size_t spell_padded(uint8_t* digits, int64_t number, size_t width) noexcept:
    # Zeros fill it up to `width`, behind the sign.
    cdef size_t sign = number < 0, size = mr_spell_int(digits, number)
    if size >= width:
        return size
    memmove(digits + sign + width - size, digits + sign, size - sign)
    memset(digits + sign, ord("0"), width - size)
    return width


cdef Value format_int(Frame* frame, Value source, Value spec) noexcept:
    # For a spec such as "05d". The third argument is its width, which is at most 20.
    if tag_of(source) != INT:
        return by_function(frame, "format", source, spec, absent())
    cdef uint8_t* digits = <uint8_t*>allocate(frame, MR_NUMBER_ROOM)
    return give_up() if digits == NULL else spelled(frame, digits, spell_padded(digits, source.word, frame.third.word))


cdef Value format_fixed(Frame* frame, Value source, Value spec) noexcept:
    # For a spec such as ".2f". The third argument is its number of places.
    cdef size_t size, places = frame.third.word
    cdef double number = <double><int64_t>source.word if tag_of(source) == INT else float_of(source)
    cdef bint negative = copysign(1, number) < 0
    cdef uint64_t scaled
    cdef uint8_t* digits
    if not (tag_of(source) == INT or tag_of(source) == FLOAT) or not mr_scale_exactly(number, places, &scaled):
        return by_function(frame, "format", source, spec, absent())
    digits = <uint8_t*>allocate(frame, 1 + MR_NUMBER_ROOM)
    if digits == NULL:
        return give_up()
    digits[0] = ord("-")
    size = negative + spell_padded(digits + negative, scaled, places + 1)
    memmove(digits + size - places + 1, digits + size - places, places)
    digits[size - places] = ord(".")
    return spelled(frame, digits, size + (places > 0))


cdef Value round_number(Frame* frame, Value source, Value places) noexcept:
    cdef double number = float_of(source)
    cdef uint64_t scaled
    if tag_of(source) == INT and tag_of(places) == ABSENT:
        return source
    if tag_of(source) == FLOAT:
        if tag_of(places) == ABSENT and fabs(number) < INT64_END:
            return integer(<int64_t>nearbyint(number))
        if tag_of(places) == INT and places.word <= 15 and mr_scale_exactly(number, places.word, &scaled):
            return real(copysign(<double>scaled / pow(10, places.word), number))
    return by_function(frame, "round", source, places, absent())


cdef Value power(Frame* frame, Value a, Value b) noexcept:
    cdef int64_t result = 1
    cdef double base = <double><int64_t>a.word if is_int(a) else float_of(a)
    cdef double exponent = <double><int64_t>b.word if is_int(b) else float_of(b)
    cdef uint64_t _
    if is_int(a) and is_int(b):
        if b.word < 64:
            for _ in range(b.word):
                if multiply_overflows(result, <int64_t>a.word, &result):
                    return give_up()
            return integer(result)
    elif (is_int(a) or tag_of(a) == FLOAT) and (is_int(b) or tag_of(b) == FLOAT) and base > 0:
        if isfinite(base) and isfinite(exponent) and 1e-300 < pow(base, exponent) < 1e300:
            return real(pow(base, exponent))
    return by_function(frame, "pow", a, b, absent())


cdef Value divide_floats(Frame* frame, Value a, Value b) noexcept:
    # Gives `a // b`, or `a % b` if the third argument is true. Both are FLOATs. Python handles signs and zeros.
    cdef double remainder, quotient
    if not (0 < float_of(a) < INT64_END and 1e-9 < float_of(b) < INT64_END):
        return by_function(frame, "mod" if frame.third.word else "floordiv", a, b, absent())
    remainder = fmod(float_of(a), float_of(b))
    quotient = (float_of(a) - remainder) / float_of(b)
    return real(remainder if frame.third.word else floor(quotient) + (quotient - floor(quotient) > 0.5))


cdef Value add_up(Frame* frame, Value items, Value start) noexcept:
    # The builtin sum() of a LIST.
    cdef int64_t i = 0
    cdef Total total = Total(False, <int64_t>start.word, 0, 0)
    if tag_of(start) == INT:
        while i < count_of(items) and add_to(&total, items_of(items)[i]):
            i += 1
        if i == count_of(items):
            return total_of(&total)
    return by_function(frame, "sum", items, start, absent())


cdef Value code_of(Frame* frame, Value text, Value _) noexcept:
    if is_text(text) and size_of(text) == 1:
        return integer(text_of(text)[0])
    return by_function(frame, "ord", text, absent(), absent())


cdef Value character_of(Frame* frame, Value code, Value _) noexcept:
    if tag_of(code) != INT or code.word > 0x10ffff:
        return by_function(frame, "chr", code, absent(), absent())
    cdef uint8_t* text = <uint8_t*>allocate(frame, 4)
    return give_up() if text == NULL else sized(STR, text, mr_put_utf8(text, code.word) - text)


OPERATIONS = {
    "to_int": <size_t>to_int, "to_float": <size_t>to_float, "to_str": <size_t>to_str, "format_int": <size_t>format_int,
    "format_fixed": <size_t>format_fixed, "round": <size_t>round_number, "power": <size_t>power,
    "divide_floats": <size_t>divide_floats, "sum": <size_t>add_up, "ord": <size_t>code_of, "chr": <size_t>character_of,
}
