# Between compiled code's dates and times and the codec's. They own no memory.
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from engine._core.codec.times cimport (
    A_DATE, A_NAIVE, A_TIMEDELTA, A_ZONED, DAY, SECOND, Time, floor_divide, time_of,
)

from .tagged cimport DATE, DATETIME, TIMEDELTA, ZONED, Value, absent, make, tag_of


cdef enum:
    MAX_DAYS = 50000000  # Of a TIMEDELTA, either way, so that the sum of two cannot overflow.


cdef inline int32_t offset_of(Value moment) noexcept:
    # In seconds. It is 0 for a DATETIME.
    return <int32_t>(moment.head >> 32)


cdef inline int64_t clock_of(Value moment) noexcept:
    # The microseconds since the year 1 by the own clock of a DATETIME or a ZONED.
    return <int64_t>moment.word + offset_of(moment) * SECOND


cdef inline Value zoned(int64_t clock, int32_t offset) noexcept:
    return make(ZONED | <uint64_t><uint32_t>offset << 32, clock - offset * SECOND)


cdef inline Value from_time(Time time) noexcept:
    # ABSENT for what has to stay an OBJECT.
    if time.kind == A_DATE or time.kind == A_NAIVE:
        return make(DATE if time.kind == A_DATE else DATETIME, time.count)
    if time.kind == A_ZONED:
        return zoned(time.count, time.extra)
    if time.kind == A_TIMEDELTA and -MAX_DAYS <= time.extra < MAX_DAYS:
        return make(TIMEDELTA, time.extra * DAY + time.count)
    return absent()


cdef inline Time to_time(Value value) noexcept:
    cdef int64_t days
    if tag_of(value) == TIMEDELTA:
        days = floor_divide(value.word, DAY)
        return time_of(A_TIMEDELTA, <int64_t>value.word - days * DAY, days)
    if tag_of(value) == ZONED:
        return time_of(A_ZONED, clock_of(value), offset_of(value))
    return time_of(A_DATE if tag_of(value) == DATE else A_NAIVE, value.word, 0)
