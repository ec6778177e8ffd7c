"""Calls the functions of the C library that `math` calls."""
from libc cimport math
from libc.stdint cimport int64_t

from engine.jit.runtime.tagged cimport (
    FLOAT, Frame, Value, boolean, float_of, integer, is_int, none, real, tag_of,
)

ctypedef double (*OfOne)(double x) noexcept nogil

cdef enum:
    FLOOR, CEIL, TRUNC, ISNAN, ISINF, ISFINITE, RADIANS, DEGREES, POW, ATAN2, LOG_TO_BASE, FIRST_PLAIN

# The names, each with a number of arguments, in the order of the enum and then of PLAIN.
FUNCTIONS = (
    *[(name, 1) for name in "floor ceil trunc isnan isinf isfinite radians degrees".split()],
    *[(name, 2) for name in "pow atan2 log".split()],
    *[(name, 1) for name in "sqrt exp log log2 log10 fabs sin cos tan asin acos atan tanh".split()],
)
cdef OfOne[13] PLAIN = [
    math.sqrt, math.exp, math.log, math.log2, math.log10, math.fabs, math.sin, math.cos, math.tan, math.asin, math.acos,
    math.atan, math.tanh,
]


cdef inline double as_double(Value number) noexcept:
    return <double><int64_t>number.word if is_int(number) else float_of(number) if tag_of(number) == FLOAT else math.NAN


cdef Value calculate(Frame* frame, Value a, Value b) noexcept:
    # The third argument is a place in FUNCTIONS. It gives None where Python has to be asked.
    cdef int function = frame.third.word
    cdef double result, x = as_double(a), y = as_double(b)
    if not (math.isfinite(x) and math.isfinite(y)):
        return none()
    if function <= TRUNC:
        result = math.floor(x) if function == FLOOR else math.ceil(x) if function == CEIL else x
        return integer(<int64_t>result) if math.fabs(x) < <double>(<int64_t>1 << 53) else none()
    if function <= ISFINITE:
        return boolean(function == ISFINITE)
    if function <= DEGREES:
        result = x * (math.M_PI / 180.0 if function == RADIANS else 180.0 / math.M_PI)
    elif function == POW:
        result = math.pow(x, y)
    elif function == ATAN2:
        result = math.atan2(x, y)
    elif function == LOG_TO_BASE:
        result = math.log(x) / math.log(y) if y > 0 else math.NAN
    else:
        result = PLAIN[function - FIRST_PLAIN](x)
    return real(result) if math.isfinite(result) else none()


OPERATIONS = {"calculate": <size_t>calculate}
