# Dates, datetimes and timedeltas as numbers, and the Gregorian calendar. Nothing here keeps a pointer.
#
# Two tags join those of values.pxd. Like all from STR on, each is followed by a varint size and a body, which starts
# with a Time's `count` and `extra`. A ZONED body may go on with a label, for what a bare offset does not say.
from libc.stdint cimport int32_t, int64_t, uint8_t

from engine._core.base.kernels cimport mr_load32, mr_load64, mr_store32, mr_store64


cdef extern from *:
    const int64_t SECOND "INT64_C(1000000)"  # In microseconds, like the next two.
    const int64_t DAY "INT64_C(86400000000)"
    const int64_t END_OF_TIME "INT64_C(315537897600000000)"  # From the year 1 to the year 10000.

cdef enum:
    ZONED = 0xf0
    TIMEDELTA
    TIME_BYTES = 12  # Of a body, without its label.

    LAST_ORDINAL = 3652059


cdef enum TimeKind:
    NO_TIME
    A_DATE       # `count` is the ordinal.
    A_NAIVE      # `count` is the microseconds since the year 1. It has no fold.
    A_ZONED      # Likewise by its own clock, and `extra` is the seconds by which that is ahead of UTC.
    A_TIMEDELTA  # `extra` is the days, and `count` the microseconds besides.


cdef struct Time:
    TimeKind kind
    int32_t extra
    int64_t count


cdef struct Day:
    int year
    int month
    int day


# Fills `time`, and returns the label: None for a datetime with a nameless offset and no fold, and for other kinds.
# Subclasses, and zones from outside the standard library, are NO_TIME.
cdef bytes take_apart(object value, Time* time)
cdef object put_together(Time time, bytes label)


cdef inline uint8_t* store_time(uint8_t* body, Time time) noexcept nogil:
    mr_store64(body, time.count)
    mr_store32(body + 8, time.extra)
    return body + TIME_BYTES


cdef inline Time load_time(uint8_t tag, const uint8_t* body) noexcept nogil:
    return time_of(A_ZONED if tag == ZONED else A_TIMEDELTA, <int64_t>mr_load64(body), <int32_t>mr_load32(body + 8))


cdef inline Time time_of(TimeKind kind, int64_t count, int32_t extra) noexcept nogil:
    cdef Time time
    time.kind, time.count, time.extra = kind, count, extra
    return time


cdef inline int64_t floor_divide(int64_t number, int64_t positive) noexcept nogil:
    return number // positive - (number % positive < 0)


cdef inline bint is_leap(unsigned year) noexcept nogil:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


cdef inline int days_in_month(int year, int month) noexcept nogil:
    return 28 + is_leap(year) if month == 2 else 30 + ((month + (month >> 3)) & 1)


cdef inline int ordinal_of(int year, int month, int day) noexcept nogil:
    # Here and below, years are counted from March, so that a leap day is the last of its year.
    cdef unsigned years = year - (month < 3), months = month + 9 if month < 3 else month - 3
    return years * 365 + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5 + day - 306


cdef inline Day day_of(unsigned ordinal) noexcept nogil:
    cdef unsigned quarter_days = 4 * (ordinal + 305) + 3
    cdef unsigned of_century = quarter_days % 146097 | 3
    cdef unsigned of_year = of_century % 1461 // 4, months = (5 * of_year + 2) // 153
    cdef Day found
    found.year = quarter_days // 146097 * 100 + of_century // 1461 + (months >= 10)
    found.month = months - 9 if months >= 10 else months + 3
    found.day = of_year - (153 * months + 2) // 5 + 1
    return found
