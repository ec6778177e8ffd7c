"""Dates and times from and to text, in the usual spellings. Each operation gives ABSENT for what it leaves to Python.

Names of months and days are handled only in the C locale, which is Python's unless a program sets another.
"""
from cpython.object cimport PyObject
from cpython.version cimport PY_VERSION_HEX
from libc.locale cimport LC_TIME, setlocale
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy, strcmp, strlen

from engine._core.codec.times cimport A_ZONED, DAY, SECOND, Day, Time, day_of, ordinal_of, take_apart
from engine.jit.runtime.bridge cimport failure
from engine.jit.runtime.moments cimport (
    as_date, as_datetime, clock_from, clock_of, is_day, iso_week_of, iso_year_of, offset_of, weekday_of,
)
from engine.jit.runtime.tagged cimport (
    DATE, DATETIME, NARROW, OBJECT, STR, ZONED, Frame, Value, absent, allocate, give_up, has_failed, raised, shorten,
    size_of, sized, tag_of, text_of,
)


cdef extern from "Python.h":
    PyObject* PyExc_ValueError

cdef extern from *:
    """
    static const char *const mr_months[] = {"January", "February", "March", "April", "May", "June", "July", "August",
                                            "September", "October", "November", "December"};
    static const char *const mr_weekdays[] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
                                              "Sunday"};
    static const char *const mr_halves[] = {"AM", "PM"};
    """
    const char* const* MONTHS "mr_months"
    const char* const* WEEKDAYS "mr_weekdays"
    const char* const* HALVES "mr_halves"

cdef enum:
    # What a format can read, each at most once.
    YEAR
    MONTH
    DAY_OF_MONTH
    HOUR
    MINUTE
    WHOLE_SECOND
    MICROSECOND
    OFFSET
    WEEKDAY
    AFTERNOON
    FIELDS

    SHORT_NAME = 3
    WHOLE_NAME = 9
    ISO_BYTES = 40
    GROWTH = 5  # A directive of two bytes gives ten at most.


cdef struct Reader:
    const uint8_t* at
    const uint8_t* end
    bint is_lost  # The text is not as expected. All reading is safe after that, and means nothing.


cdef inline Reader reader_of(Value text) noexcept:
    cdef Reader reader
    reader.at, reader.end, reader.is_lost = text_of(text), text_of(text) + size_of(text), False
    return reader


cdef inline bint is_c_locale() noexcept:
    return strcmp(setlocale(LC_TIME, NULL), "C") == 0


cdef inline bint at_digit(const Reader* text) noexcept:
    return text.at < text.end and <uint8_t>(text.at[0] - ord("0")) < 10


cdef inline bint takes(Reader* text, uint8_t byte) noexcept:
    cdef bint found = text.at < text.end and text.at[0] == byte
    text.at += found
    return found


cdef inline void expect(Reader* text, uint8_t byte) noexcept:
    text.is_lost |= not takes(text, byte)


cdef inline int read_digits(Reader* text, int least, int most) noexcept:
    cdef int number = 0, count = 0
    while count < most and at_digit(text):
        number = 10 * number + text.at[0] - ord("0")
        text.at += 1
        count += 1
    text.is_lost |= count < least
    return number


cdef inline int read_fraction(Reader* text) noexcept:
    cdef const uint8_t* start = text.at
    cdef int _, microseconds = read_digits(text, 1, 6)
    for _ in range(6 - (text.at - start)):
        microseconds *= 10
    return microseconds


cdef inline int read_offset(Reader* text) noexcept:
    cdef int sign, hours, minutes
    if takes(text, ord("Z")):
        return 0
    sign = -1 if takes(text, ord("-")) else 1
    if sign > 0:
        expect(text, ord("+"))
    hours = read_digits(text, 2, 2)
    takes(text, ord(":"))
    minutes = read_digits(text, 2, 2)
    text.is_lost |= hours > 23 or minutes > 59 or at_digit(text) or takes(text, ord(":"))  # Seconds might follow.
    return sign * (3600 * hours + 60 * minutes)


cdef inline int read_name(Reader* text, const char* const* names, int count, int longest) noexcept:
    # Returns its index. Case does not matter.
    cdef int index, size
    cdef const char* name
    for index in range(count):
        name, size = names[index], 0
        while size < longest and name[size] and text.at + size < text.end and text.at[size] | 32 == name[size] | 32:
            size += 1
        if size == longest or not name[size]:
            text.at += size
            text.is_lost |= not is_c_locale()
            return index
    text.is_lost = True
    return 0


cdef inline int read_directive(Reader* text, uint8_t letter, int* number) noexcept:
    # Returns which field the number is, or -1 for a directive that is left to Python.
    if letter == b"Y":
        number[0] = read_digits(text, 4, 4)
        return YEAR
    if letter == b"y":
        number[0] = read_digits(text, 2, 2)
        number[0] += 2000 if number[0] <= 68 else 1900
        return YEAR
    if letter in b"mdHIMS":
        number[0] = read_digits(text, 1, 2)
        if letter in b"md":
            return MONTH if letter == b"m" else DAY_OF_MONTH
        return MINUTE if letter == b"M" else WHOLE_SECOND if letter == b"S" else HOUR
    if letter in b"bB":
        number[0] = 1 + read_name(text, MONTHS, 12, SHORT_NAME if letter == b"b" else WHOLE_NAME)
        return MONTH
    if letter in b"aA":
        number[0] = read_name(text, WEEKDAYS, 7, SHORT_NAME if letter == b"a" else WHOLE_NAME)
        return WEEKDAY
    if letter == b"p":
        number[0] = read_name(text, HALVES, 2, WHOLE_NAME)
        return AFTERNOON
    if letter == b"f":
        number[0] = read_fraction(text)
        return MICROSECOND
    if letter == b"z":
        number[0] = read_offset(text)
        return OFFSET
    return -1


def can_read(str format not None):
    """Whether strptime() knows all the directives of that format."""
    cdef Reader nothing = Reader(NULL, NULL, False)
    cdef int number
    return format.isascii() and format.isprintable() and all([
        part and read_directive(&nothing, ord(part[0]), &number) >= 0 for part in format.split("%")[1:]
    ])


cdef bint lacks_a_mark(Value source, Value format) noexcept:
    # Whether the format has punctuation that is nowhere in the text. Then no reading can match, however lenient.
    cdef size_t i
    cdef uint8_t byte
    for i in range(size_of(format)):
        byte = text_of(format)[i]
        if byte in b"-/:.," and memchr(text_of(source), byte, size_of(source)) == NULL:
            return True
    return False


cdef Value strptime(Frame* frame, Value source, Value format) noexcept:
    # Python makes a regular expression of the format. This follows its first choice everywhere, and never goes back.
    cdef int[FIELDS] fields = [1900, 1, 1, 0, 0, 0, 0, 0, 0, 0]
    cdef Reader text = reader_of(source), pattern = reader_of(format)
    cdef int field, number = 0, seen = 0
    cdef bint has_twelve_hours = False
    cdef int64_t clock
    cdef uint8_t byte
    if tag_of(source) != STR or tag_of(format) != STR:
        return absent()
    while pattern.at < pattern.end:
        byte = pattern.at[0]
        pattern.at += 1
        if byte == b"%":
            field = read_directive(&text, pattern.at[0], &number) if pattern.at < pattern.end else -1
            if field < 0 or seen >> field & 1:
                return absent()
            fields[field], seen = number, seen | 1 << field
            has_twelve_hours |= pattern.at[0] == b"I"
            pattern.at += 1
        elif not 32 <= byte < 127:
            return absent()
        else:
            expect(&text, byte)
            while byte == b" " and (takes(&pattern, byte) or takes(&text, byte)):
                pass
    if PY_VERSION_HEX >= 0x030D0000 and seen >> DAY_OF_MONTH & 1 and not seen >> YEAR & 1:
        return give_up()  # Python warns of it, and names the user's line.
    if text.is_lost or text.at < text.end:
        return raised(PyExc_ValueError) if lacks_a_mark(source, format) else absent()
    if has_twelve_hours:
        if not 1 <= fields[HOUR] <= 12:
            return absent()
        fields[HOUR] = fields[HOUR] % 12 + 12 * fields[AFTERNOON]
    clock = clock_from(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5], fields[6])
    if seen >> WEEKDAY & 1 and fields[WEEKDAY] != weekday_of(clock // DAY + 1):
        return absent()  # A struct_time would keep the wrong day's name.
    return as_datetime(ZONED if seen >> OFFSET & 1 else DATETIME, clock, fields[OFFSET])


cdef Value from_iso(Frame* frame, Value source, Value wants_date) noexcept:
    cdef Reader text = reader_of(source)
    cdef int year, month, day, hour = 0, minute = 0, second = 0, microsecond = 0, offset = 0, tag = DATETIME
    cdef int64_t clock
    if tag_of(source) != STR:
        return absent()
    year = read_digits(&text, 4, 4)
    expect(&text, ord("-"))
    month = read_digits(&text, 2, 2)
    expect(&text, ord("-"))
    day = read_digits(&text, 2, 2)
    if not wants_date.word and (takes(&text, ord("T")) or takes(&text, ord(" "))):
        hour = read_digits(&text, 2, 2)
        expect(&text, ord(":"))
        minute = read_digits(&text, 2, 2)
        if takes(&text, ord(":")):
            second = read_digits(&text, 2, 2)
            if takes(&text, ord(".")):
                microsecond = read_fraction(&text)
                read_digits(&text, 0, 3)
        if text.at < text.end:
            tag, offset = ZONED, read_offset(&text)
    if text.is_lost or text.at < text.end:
        return absent()
    clock = clock_from(year, month, day, hour, minute, second, microsecond)
    return as_date(clock) if wants_date.word else as_datetime(tag, clock, offset)


cdef struct Clock:
    Day day
    unsigned ordinal
    unsigned seconds  # Within the day.
    unsigned microseconds


cdef inline Clock read_clock(Value time) noexcept:
    cdef uint64_t count = clock_of(time)
    cdef Clock clock
    clock.ordinal = count // <uint64_t>DAY + 1
    clock.seconds, clock.microseconds = count % <uint64_t>DAY // <uint64_t>SECOND, count % <uint64_t>SECOND
    clock.day = day_of(clock.ordinal)
    return clock


cdef inline uint8_t* put_two(uint8_t* to, unsigned number) noexcept:
    to[0], to[1] = ord("0") + number // 10, ord("0") + number % 10
    return to + 2


cdef inline uint8_t* put_mark(uint8_t* to, uint8_t mark) noexcept:
    to[0] = mark
    return to + 1


cdef inline uint8_t* put_year(uint8_t* to, unsigned year) noexcept:
    return put_two(put_two(to, year // 100), year % 100)


cdef inline uint8_t* put_day(uint8_t* to, Day day) noexcept:
    to = put_mark(put_year(to, day.year), ord("-"))
    return put_two(put_mark(put_two(to, day.month), ord("-")), day.day)


cdef inline uint8_t* put_time_of_day(uint8_t* to, unsigned seconds) noexcept:
    to = put_mark(put_two(to, seconds // 3600), ord(":"))
    return put_two(put_mark(put_two(to, seconds // 60 % 60), ord(":")), seconds % 60)


cdef inline uint8_t* put_fraction(uint8_t* to, unsigned microseconds) noexcept:
    return put_year(put_two(to, microseconds // 10000), microseconds % 10000)


cdef uint8_t* put_offset(uint8_t* to, Value time, bint has_colon) noexcept:
    # Returns NULL for one with seconds.
    cdef int32_t offset = offset_of(time)
    if tag_of(time) != ZONED:
        return to
    to = put_two(put_mark(to, ord("-") if offset < 0 else ord("+")), abs(offset) // 3600)
    to = put_two(put_mark(to, ord(":")) if has_colon else to, abs(offset) // 60 % 60)
    return NULL if offset % 60 else to


cdef uint8_t* put_name(uint8_t* to, const char* name, bint is_whole) noexcept:
    cdef size_t size = strlen(name) if is_whole else SHORT_NAME
    memcpy(to, name, size)
    return to + size if is_c_locale() else NULL


cdef inline int two_digits_for(uint8_t letter, const Clock* clock) noexcept:
    # Returns -1 for a directive of another form.
    cdef unsigned hour = clock.seconds // 3600
    if letter in b"mdy":
        return clock.day.month if letter == b"m" else clock.day.day if letter == b"d" else clock.day.year % 100
    if letter in b"HI":
        return hour if letter == b"H" else (hour + 11) % 12 + 1
    if letter in b"MS":
        return clock.seconds // 60 % 60 if letter == b"M" else clock.seconds % 60
    if letter in b"UW":
        return (days_into_year(clock.ordinal, clock.day.year) + 7 - weekday_of(clock.ordinal + (letter == b"U"))) // 7
    if letter == b"V":
        return iso_week_of(clock.ordinal)
    return -1


cdef inline int days_into_year(int ordinal, int year) noexcept:
    return ordinal - ordinal_of(year, 1, 1)


cdef inline uint8_t* put_directive(uint8_t* to, uint8_t letter, const Clock* clock, Value time) noexcept:
    # Returns NULL for one that is left to Python.
    cdef int number = two_digits_for(letter, clock)
    if number >= 0:
        return put_two(to, number)
    if letter in b"YG":
        return put_year(to, clock.day.year if letter == b"Y" else iso_year_of(clock.ordinal))
    if letter in b"FT":
        return put_day(to, clock.day) if letter == b"F" else put_time_of_day(to, clock.seconds)
    if letter in b"bB":
        return put_name(to, MONTHS[clock.day.month - 1], letter == b"B")
    if letter in b"aA":
        return put_name(to, WEEKDAYS[weekday_of(clock.ordinal)], letter == b"A")
    if letter == b"p":
        return put_name(to, HALVES[clock.seconds // 43200], True)
    if letter in b"wu":
        return put_mark(to, ord("0") + (clock.ordinal % 7 if letter == b"w" else weekday_of(clock.ordinal) + 1))
    if letter == b"j":
        number = days_into_year(clock.ordinal, clock.day.year) + 1
        return put_two(put_mark(to, ord("0") + number // 100), number % 100)
    if letter in b"fz":
        return put_fraction(to, clock.microseconds) if letter == b"f" else put_offset(to, time, False)
    return put_mark(to, letter) if letter == b"%" else NULL


cdef inline Value finish(Frame* frame, uint8_t* start, const uint8_t* end) noexcept:
    shorten(frame, start, 0 if end == NULL else end - start)
    return absent() if end == NULL else sized(STR | NARROW, start, end - start)


cdef Value with_bare_offset(Frame* frame, Value moment) noexcept:
    # A datetime whose zone has a name is written the same without it, but for %Z. Any other OBJECT gives ABSENT.
    cdef Time time
    try:
        take_apart(<object><PyObject*>moment.word, &time)
    except BaseException as error:
        failure(frame, error)
        return give_up()
    return as_datetime(ZONED, time.count, time.extra) if time.kind == A_ZONED else absent()


cdef Value strftime(Frame* frame, Value time, Value format) noexcept:
    # With a true third argument the time stands for a struct_time, for which %f and %z mean something else.
    cdef Reader pattern = reader_of(format)
    cdef Clock clock
    cdef uint8_t* start
    cdef uint8_t* to
    cdef uint8_t byte
    cdef int number
    if tag_of(time) == OBJECT:
        time = with_bare_offset(frame, time)
        if has_failed(time):
            return time
    if not is_day(time) or tag_of(format) != STR or size_of(format) >> 16:
        return absent()
    clock = read_clock(time)
    if clock.day.year <= 1000:  # C libraries differ in how they pad a short year.
        return absent()
    start = to = <uint8_t*>allocate(frame, GROWTH * size_of(format))
    if start == NULL:
        return give_up()
    while pattern.at < pattern.end and to != NULL:
        byte = pattern.at[0]
        pattern.at += 1
        if byte != b"%":
            to = put_mark(to, byte) if 0 < byte < 128 else NULL
            continue
        if takes(&pattern, ord("-")):  # The number is not to be padded.
            number = two_digits_for(pattern.at[0], &clock) if pattern.at < pattern.end and pattern.at[0] != b"y" else -1
            to = NULL if number < 0 else put_two(to, number) if number > 9 else put_mark(to, ord("0") + number)
        elif pattern.at == pattern.end or (frame.third.word and pattern.at[0] in b"fz"):
            to = NULL
        else:
            to = put_directive(to, pattern.at[0], &clock, time)
        pattern.at += 1
    return finish(frame, start, to)


cdef Value to_iso(Frame* frame, Value time, Value separator) noexcept:
    # With a true third argument the caller gave the separator, which a date does not take.
    cdef Clock clock
    cdef uint8_t* start
    cdef uint8_t* to
    if not is_day(time) or tag_of(separator) != STR or size_of(separator) != 1:
        return absent()
    if tag_of(time) == DATE and frame.third.word:
        return absent()
    clock, start = read_clock(time), <uint8_t*>allocate(frame, ISO_BYTES)
    if start == NULL:
        return give_up()
    to = put_day(start, clock.day)
    if tag_of(time) != DATE:
        to = put_time_of_day(put_mark(to, text_of(separator)[0]), clock.seconds)
        if clock.microseconds:
            to = put_fraction(put_mark(to, ord(".")), clock.microseconds)
        to = put_offset(to, time, True)
    return finish(frame, start, to)


OPERATIONS = {
    "strptime": <size_t>strptime, "from_iso": <size_t>from_iso, "strftime": <size_t>strftime, "to_iso": <size_t>to_iso,
}
