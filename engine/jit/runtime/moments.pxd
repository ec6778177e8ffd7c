# Compiled code's dates and times, which own no memory. What gives a Value gives ABSENT where Python has to take over.
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from engine._core.codec.times cimport (
    A_DATE, A_NAIVE, A_TIMEDELTA, A_ZONED, DAY, END_OF_TIME, SECOND, Time, day_of, days_in_month, floor_divide,
    ordinal_of, time_of,
)

from .tagged cimport DATE, DATETIME, INT, TIMEDELTA, ZONED, Value, absent, integer, make, real, tag_of


cdef extern from *:
    const int64_t LARGEST_EXACT "(INT64_C(1) << 53)"  # A double holds every integer up to it.


cdef enum:
    MAX_DAYS = 50000000  # Of a TIMEDELTA, either way, so that the sum of two cannot overflow.


cdef inline bint is_day(Value value) noexcept:
    return DATE <= tag_of(value) <= ZONED


cdef inline int weekday_of(int64_t ordinal) noexcept:
    return (ordinal + 6) % 7


cdef inline int iso_year_of(int ordinal) noexcept:
    # An ISO week belongs to the year that its Thursday is in.
    return day_of(ordinal - weekday_of(ordinal) + 3).year


cdef inline int iso_week_of(int ordinal) noexcept:
    return (ordinal - weekday_of(ordinal) + 3 - ordinal_of(iso_year_of(ordinal), 1, 1)) // 7 + 1


cdef inline int32_t offset_of(Value moment) noexcept:
    # In seconds. It is 0 for all but a ZONED.
    return <int32_t>(moment.head >> 32)


cdef inline int64_t clock_of(Value moment) noexcept:
    # The microseconds since the year 1 by its own clock. A DATE counts as its midnight.
    if tag_of(moment) == DATE:
        return (<int64_t>moment.word - 1) * DAY
    return <int64_t>moment.word + offset_of(moment) * SECOND


cdef inline int64_t clock_from(
    uint64_t year, uint64_t month, uint64_t day, uint64_t hour, uint64_t minute, uint64_t second, uint64_t microsecond
) noexcept:
    # It is -1 if there is no such moment.
    if year - 1 >= 9999 or month - 1 >= 12 or day - 1 >= <uint64_t>days_in_month(year, month):
        return -1
    if hour >= 24 or minute >= 60 or second >= 60 or microsecond >= <uint64_t>SECOND:
        return -1
    return (ordinal_of(year, month, day) - 1) * DAY + (hour * 3600 + minute * 60 + second) * SECOND + microsecond


cdef inline Value as_date(int64_t clock) noexcept:
    return make(DATE, clock // DAY + 1) if 0 <= clock < END_OF_TIME else absent()


cdef inline Value as_datetime(int tag, int64_t clock, int32_t offset) noexcept:
    if not 0 <= clock < END_OF_TIME:
        return absent()
    return make(tag | <uint64_t><uint32_t>offset << 32, clock - offset * SECOND)


cdef inline Value span(int64_t microseconds) noexcept:
    return make(TIMEDELTA, microseconds) if -MAX_DAYS * DAY <= microseconds < MAX_DAYS * DAY else absent()


cdef inline Value shifted(Value time, Value amount, int sign) noexcept:
    # Adds or subtracts a TIMEDELTA, of which a date takes only the days.
    cdef int64_t by = amount.word
    if tag_of(amount) != TIMEDELTA:
        return absent()
    if tag_of(time) == DATE:
        return as_date(clock_of(time) + sign * floor_divide(by, DAY) * DAY)
    if is_day(time):
        return as_datetime(tag_of(time), clock_of(time) + sign * by, offset_of(time))
    return span(<int64_t>time.word + sign * by) if tag_of(time) == TIMEDELTA else absent()


cdef inline Value difference(Value a, Value b) noexcept:
    if is_day(a) and tag_of(a) == tag_of(b):
        return span((<int64_t>a.word - <int64_t>b.word) * (DAY if tag_of(a) == DATE else 1))
    return shifted(a, b, -1)


cdef inline Value scaled(Value time, Value factor) noexcept:
    cdef double estimate = <double><int64_t>time.word * <int64_t>factor.word
    if tag_of(time) != TIMEDELTA or tag_of(factor) != INT or not -8e18 < estimate < 8e18:
        return absent()
    return span(<int64_t>time.word * <int64_t>factor.word)


cdef inline Value ratio(Value a, Value b, bint rounds_down) noexcept:
    cdef int64_t whole = a.word, unit = b.word
    if tag_of(a) != TIMEDELTA or tag_of(b) != TIMEDELTA or unit <= 0:
        return absent()
    if rounds_down:
        return integer(floor_divide(whole, unit))
    return real(<double>whole / unit) if max(whole, -whole, unit) <= LARGEST_EXACT else absent()


cdef inline Value from_time(Time time) noexcept:
    if time.kind == A_DATE or time.kind == A_NAIVE:
        return make(DATE if time.kind == A_DATE else DATETIME, time.count)
    if time.kind == A_ZONED:
        return as_datetime(ZONED, time.count, time.extra)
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
