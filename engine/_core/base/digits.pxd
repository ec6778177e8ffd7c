# Numbers as text (csrc/digits.h), appended to a buffer that the caller owns.
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.memory cimport Buffer, reserve


cdef extern from "digits.h" nogil:
    enum:
        MR_NUMBER_ROOM
    size_t mr_spell_int(uint8_t* out, int64_t number)
    size_t mr_spell_float(uint8_t* out, double number)


cdef inline int spell_int(Buffer* out, int64_t number) except -1 nogil:
    out.size += mr_spell_int(reserve(out, MR_NUMBER_ROOM), number)
    return 0


cdef inline int spell_usual_float(Buffer* out, double number) except -1 nogil:
    # Returns 0, and appends nothing, for a number that is tiny, huge or not finite.
    cdef size_t size = mr_spell_float(reserve(out, MR_NUMBER_ROOM), number)
    out.size += size
    return size > 0
