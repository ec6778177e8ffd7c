# The builtin sum() of integers and floats, one item at a time, with the running Python's rounding. It owns no memory.
from cpython.version cimport PY_VERSION_HEX
from libc.math cimport fabs, isfinite
from libc.stdint cimport int64_t

from engine._core.base.kernels cimport mr_add_checked

from .tagged cimport FLOAT, Value, float_of, integer, is_int, real, tag_of


cdef struct Total:
    bint is_float
    int64_t whole
    double number
    double rounded_off  # From Python 3.12 on, sum() makes up for the rounding of floats.


cdef inline bint add_to(Total* total, Value item) noexcept:
    # Returns false if only Python can say what the sum is.
    cdef double before = total.number, number = float_of(item)
    if not total.is_float:
        if is_int(item):
            return mr_add_checked(total.whole, item.word, &total.whole)
        total.is_float, total.number = True, <double>total.whole + number
    elif PY_VERSION_HEX < 0x030C0000 and is_int(item):
        total.number += <double><int64_t>item.word
        return True
    else:
        total.number += number
        if PY_VERSION_HEX >= 0x030C0000 and fabs(before) >= fabs(number):
            total.rounded_off += (before - total.number) + number
        elif PY_VERSION_HEX >= 0x030C0000:
            total.rounded_off += (number - total.number) + before
    return tag_of(item) == FLOAT


cdef inline Value total_of(const Total* total) noexcept:
    if not total.is_float:
        return integer(total.whole)
    return real(total.number + total.rounded_off if total.rounded_off and isfinite(total.rounded_off) else total.number)
