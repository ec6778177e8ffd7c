"""The parts of dates and times, and ways to make them. Each gives ABSENT for what it leaves to Python."""
from cpython.object cimport PyObject
from libc.math cimport fabs, floor, modf, nearbyint
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset
from libc.time cimport localtime_r, mktime, time_t, tm

from engine._core.codec.times cimport (
    A_ZONED, DAY, END_OF_TIME, LAST_ORDINAL, SECOND, Day, Time, day_of, floor_divide, ordinal_of, take_apart,
)
from engine.jit.runtime.bridge cimport failure
from engine.jit.runtime.moments cimport (
    LARGEST_EXACT, as_date, as_datetime, clock_from, clock_of, is_day, iso_week_of, iso_year_of, offset_of, span,
    weekday_of,
)
from engine.jit.runtime.tagged cimport (
    ABSENT, DATE, DATETIME, FLOAT, INT, NONE, OBJECT, TIMEDELTA, ZONED, Frame, Value, absent, float_of, give_up,
    integer, items_of, make, none, real, tag_of,
)

from datetime import datetime, timedelta, timezone

cpdef enum:
    # The parts of any day. The first seven of all these are in the order of datetime's arguments.
    YEAR
    MONTH
    DAY_OF_MONTH
    HOUR  # This and the next three only a datetime has, like those from ITS_DATE on.
    MINUTE
    WHOLE_SECOND
    MICROSECOND
    WEEKDAY
    ISO_WEEKDAY
    ORDINAL
    DAY_OF_YEAR
    ISO_YEAR
    ISO_WEEK
    ITS_DATE
    TIMESTAMP
    UTC_OFFSET
    ITS_ZONE
    DAYS  # From here on, of a timedelta.
    SECONDS
    MICROSECONDS
    TOTAL_SECONDS

cdef enum:
    ZONE = 7  # Its place among datetime's arguments.
    DAY_SECONDS = 86400
    DAY_MINUTES = 1440
    KNOWN_ZONES = 4
    NAIVE = 1 << 20  # In place of an offset, like the next.
    UNKNOWN = 1 << 21

cdef int64_t EPOCH = (ordinal_of(1970, 1, 1) - 1) * DAY
cdef int64_t[7] UNITS = [DAY, SECOND, 1, 1000, 60 * SECOND, 3600 * SECOND, 7 * DAY]  # Of timedelta's arguments.

cdef list zones_by_minute = [None] * (2 * DAY_MINUTES)  # They are never dropped, so values may borrow them.
cdef list known_zones = [None] * KNOWN_ZONES
cdef int32_t[KNOWN_ZONES] known_offsets
cdef size_t zones_seen = 0


cdef int32_t offset_in(Value zone) noexcept:
    # The seconds of a nameless fixed offset, NAIVE for None, and UNKNOWN for anything else.
    global zones_seen
    cdef Time time
    cdef size_t i
    if tag_of(zone) != OBJECT:
        return NAIVE if tag_of(zone) == NONE else UNKNOWN
    source = <object><PyObject*>zone.word
    if type(source) is not timezone:
        return UNKNOWN
    for i in range(<size_t>KNOWN_ZONES):
        if known_zones[i] is source:
            return known_offsets[i]
    label = take_apart(datetime(1, 1, 1, tzinfo=source), &time)
    i = zones_seen % KNOWN_ZONES
    zones_seen += 1
    known_zones[i], known_offsets[i] = source, time.extra if label is None and time.kind == A_ZONED else UNKNOWN
    return known_offsets[i]


cdef inline Value in_zone(int64_t clock, int32_t offset) noexcept:
    if offset == UNKNOWN:
        return absent()
    return as_datetime(DATETIME, clock, 0) if offset == NAIVE else as_datetime(ZONED, clock, offset)


cdef Value make_zone(Frame* frame, Value ahead, Value _) noexcept:
    cdef int64_t minutes = <int64_t>ahead.word // (60 * SECOND)
    if tag_of(ahead) != TIMEDELTA or <int64_t>ahead.word % (60 * SECOND) or not -DAY_MINUTES < minutes < DAY_MINUTES:
        return absent()
    try:
        if zones_by_minute[DAY_MINUTES + minutes] is None:
            zones_by_minute[DAY_MINUTES + minutes] = timezone(timedelta(minutes=minutes))
    except BaseException as error:
        failure(frame, error)
        return give_up()
    return make(OBJECT, <uint64_t><PyObject*>zones_by_minute[DAY_MINUTES + minutes])


cdef int64_t local_clock(int64_t seconds) noexcept:
    # What the machine's zone shows at that Unix time, in microseconds since the year 1. It is -1 if that is unusual.
    cdef time_t moment = seconds
    cdef tm local
    if localtime_r(&moment, &local) == NULL or not -1898 <= local.tm_year <= 8098:
        return -1
    return clock_from(
        local.tm_year + 1900, local.tm_mon + 1, local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec, 0
    )


cdef int64_t steady_local_clock(int64_t seconds) noexcept:
    # Python looks one day back for a change of the clocks, which may mean a fold or a gap.
    cdef int64_t clock = local_clock(seconds), before = local_clock(seconds - DAY_SECONDS)
    return clock if before >= 0 and clock - before == DAY else -1


cdef Value timestamp_of(Value moment) noexcept:
    cdef int64_t count = <int64_t>moment.word - EPOCH, whole, local, seconds
    if tag_of(moment) == ZONED:
        return in_seconds(count)
    seconds = floor_divide(count, SECOND)
    whole, local = EPOCH + seconds * SECOND, local_clock(seconds)
    seconds -= (local - whole) // SECOND
    if local < 0 or steady_local_clock(seconds) != whole:
        return absent()
    return real(<double>seconds + <double>(<int64_t>moment.word - whole) / 1e6)


cdef inline Value in_seconds(int64_t microseconds) noexcept:
    return real(<double>microseconds / 1e6) if -LARGEST_EXACT <= microseconds <= LARGEST_EXACT else absent()


cdef inline Value part_of_timedelta(int64_t microseconds, int which) noexcept:
    cdef int64_t days = floor_divide(microseconds, DAY), rest = microseconds - days * DAY
    if which == TOTAL_SECONDS:
        return in_seconds(microseconds)
    return integer(days if which == DAYS else rest // SECOND if which == SECONDS else rest % SECOND)


cdef Value part(Frame* frame, Value time, Value wanted) noexcept:
    cdef int which = wanted.word
    cdef uint64_t clock
    cdef unsigned ordinal, seconds
    cdef Day day
    if which >= DAYS:
        return part_of_timedelta(time.word, which) if tag_of(time) == TIMEDELTA else absent()
    if not is_day(time) or (tag_of(time) == DATE and (HOUR <= which <= MICROSECOND or which >= ITS_DATE)):
        return absent()
    clock = clock_of(time)
    ordinal, seconds = clock // <uint64_t>DAY + 1, clock % <uint64_t>DAY // <uint64_t>SECOND
    if which <= DAY_OF_MONTH or which == DAY_OF_YEAR:
        day = day_of(ordinal)
        if which == DAY_OF_YEAR:
            return integer(ordinal - ordinal_of(day.year, 1, 1) + 1)
        return integer(day.year if which == YEAR else day.month if which == MONTH else day.day)
    if which <= WHOLE_SECOND:
        return integer(seconds // 3600 if which == HOUR else seconds // 60 % 60 if which == MINUTE else seconds % 60)
    if which == MICROSECOND:
        return integer(clock % SECOND)
    if which <= ISO_WEEKDAY:
        return integer(weekday_of(ordinal) + (which == ISO_WEEKDAY))
    if which == ISO_YEAR or which == ISO_WEEK:
        return integer(iso_year_of(ordinal) if which == ISO_YEAR else iso_week_of(ordinal))
    if which <= ITS_DATE:
        return make(INT if which == ORDINAL else DATE, ordinal)
    if which == TIMESTAMP:
        return timestamp_of(time)
    if tag_of(time) != ZONED:
        return none()
    time = span(offset_of(time) * SECOND)
    return time if which == UTC_OFFSET else make_zone(frame, time, absent())


cdef Value combine(Frame* frame, Value base, Value given) noexcept:
    # Replaces the fields of a day by the arguments of datetime() in the tuple `given`, of which any may be ABSENT.
    cdef const Value* fields = items_of(given)
    cdef int64_t[ZONE] numbers
    cdef int64_t clock
    cdef int i
    if not is_day(base):
        return absent()
    for i in range(<int>ZONE):
        if tag_of(fields[i]) == ABSENT:
            numbers[i] = part(frame, base, integer(i)).word
        elif tag_of(fields[i]) == INT and (i < HOUR or tag_of(base) != DATE):
            numbers[i] = fields[i].word
        else:
            return absent()
    clock = clock_from(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5], numbers[6])
    if tag_of(fields[ZONE]) != ABSENT:
        return absent() if tag_of(base) == DATE else in_zone(clock, offset_in(fields[ZONE]))
    return as_date(clock) if tag_of(base) == DATE else as_datetime(tag_of(base), clock, offset_of(base))


cdef Value make_timedelta(Frame* frame, Value given, Value _) noexcept:
    # `given` is a tuple of all the arguments, of which any may be ABSENT.
    cdef int64_t total = 0, number
    cdef Value amount
    cdef int i
    for i in range(7):
        amount = items_of(given)[i]
        if tag_of(amount) == ABSENT:
            continue
        number = amount.word
        if tag_of(amount) == FLOAT and fabs(float_of(amount)) < 1e15 and floor(float_of(amount)) == float_of(amount):
            number = <int64_t>float_of(amount)
        elif tag_of(amount) != INT:
            return absent()
        if fabs(<double>number * UNITS[i]) > 1e18:
            return absent()
        total += number * UNITS[i]
    return span(total)


cdef inline bint read_timestamp(Value number, bint rounds, int64_t* seconds, int64_t* microseconds) noexcept:
    # Rounds to the nearest microsecond, or else down to a whole second.
    cdef double whole, value = float_of(number) if tag_of(number) == FLOAT else <double><int64_t>number.word
    cdef int64_t fraction
    if not ((tag_of(number) == INT or tag_of(number) == FLOAT) and fabs(value) < 1e12):
        return False
    fraction = <int64_t>nearbyint(modf(value if rounds else floor(value), &whole) * 1e6)
    seconds[0] = <int64_t>whole + floor_divide(fraction, SECOND)
    microseconds[0] = fraction - floor_divide(fraction, SECOND) * SECOND
    return True


cdef Value from_timestamp(Frame* frame, Value number, Value zone) noexcept:
    # With an ABSENT zone it gives UTC without a zone. With a false third argument it drops fractions, and gives
    # local time with its offset.
    cdef int64_t seconds, microseconds, clock
    if not read_timestamp(number, frame.third.word, &seconds, &microseconds):
        return absent()
    if tag_of(zone) == NONE and not frame.third.word:
        clock = local_clock(seconds)
        return absent() if clock < 0 else as_datetime(ZONED, clock, (clock - EPOCH) // SECOND - seconds)
    if tag_of(zone) == NONE:
        clock = steady_local_clock(seconds)
        return absent() if clock < 0 else in_zone(clock + microseconds, NAIVE)
    clock = EPOCH + seconds * SECOND + microseconds
    if tag_of(zone) == ABSENT:
        return in_zone(clock, NAIVE)
    return from_utc(clock, offset_in(zone))


cdef inline Value from_utc(int64_t clock, int32_t offset) noexcept:
    if offset >= NAIVE or not 0 <= clock < END_OF_TIME:
        return absent()
    return in_zone(clock + offset * SECOND, offset)


cdef Value to_zone(Frame* frame, Value moment, Value zone) noexcept:
    return from_utc(moment.word, offset_in(zone)) if tag_of(moment) == ZONED else absent()


cdef Value from_ordinal(Frame* frame, Value ordinal, Value _) noexcept:
    return make(DATE, ordinal.word) if tag_of(ordinal) == INT and ordinal.word - 1 < LAST_ORDINAL else absent()


cdef Value to_whole_seconds(Frame* frame, Value time, Value _) noexcept:
    # What a struct_time keeps of a day, as a DATETIME.
    return in_zone(clock_of(time) // SECOND * SECOND, NAIVE) if is_day(time) else absent()


cdef Value timegm(Frame* frame, Value moment, Value _) noexcept:
    # Of a moment in whole seconds, like the next.
    return integer((clock_of(moment) - EPOCH) // SECOND)


cdef Value local_seconds(Frame* frame, Value moment, Value is_summer) noexcept:
    cdef Day day = day_of(moment.word // DAY + 1)
    cdef int seconds = moment.word % DAY // SECOND
    cdef time_t found
    cdef tm local
    memset(&local, 0, sizeof(local))
    local.tm_year, local.tm_mon, local.tm_mday = day.year - 1900, day.month - 1, day.day
    local.tm_hour, local.tm_min, local.tm_sec = seconds // 3600, seconds // 60 % 60, seconds % 60
    local.tm_isdst = <int64_t>is_summer.word
    found = mktime(&local)
    return absent() if found == -1 else real(found)


OPERATIONS = {
    "part": <size_t>part, "combine": <size_t>combine, "make_timedelta": <size_t>make_timedelta,
    "make_zone": <size_t>make_zone, "from_timestamp": <size_t>from_timestamp, "to_zone": <size_t>to_zone,
    "from_ordinal": <size_t>from_ordinal, "to_whole_seconds": <size_t>to_whole_seconds, "timegm": <size_t>timegm,
    "local_seconds": <size_t>local_seconds,
}
