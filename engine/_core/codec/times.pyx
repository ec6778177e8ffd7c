from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.pycapsule cimport PyCapsule_Import
from libc.stdint cimport int64_t
from libc.string cimport strncmp


# Cython's own declarations, in cpython.datetime, would import datetime as soon as this module is loaded.
cdef extern from "datetime.h":
    ctypedef struct PyDateTime_CAPI:
        PyTypeObject* DateTimeType
        object (*DateTime_FromDateAndTimeAndFold)(int, int, int, int, int, int, int, object, int, PyTypeObject*)

    PyDateTime_CAPI* PyDateTimeAPI
    const char* PyDateTime_CAPSULE_NAME

    bint PyDate_CheckExact(object value)
    bint PyDateTime_CheckExact(object value)
    bint PyDelta_CheckExact(object value)
    object date_new "PyDate_FromDate"(int year, int month, int day)
    object timedelta_new "PyDelta_FromDSU"(int days, int seconds, int microseconds)
    int date_year "PyDateTime_GET_YEAR"(object value)
    int date_month "PyDateTime_GET_MONTH"(object value)
    int date_day "PyDateTime_GET_DAY"(object value)
    int datetime_hour "PyDateTime_DATE_GET_HOUR"(object value)
    int datetime_minute "PyDateTime_DATE_GET_MINUTE"(object value)
    int datetime_second "PyDateTime_DATE_GET_SECOND"(object value)
    int datetime_microsecond "PyDateTime_DATE_GET_MICROSECOND"(object value)
    int datetime_fold "PyDateTime_DATE_GET_FOLD"(object value)
    PyObject* datetime_tzinfo "PyDateTime_DATE_GET_TZINFO"(object value)  # The reference is borrowed.
    int timedelta_days "PyDateTime_DELTA_GET_DAYS"(object span)
    int timedelta_seconds "PyDateTime_DELTA_GET_SECONDS"(object span)
    int timedelta_microseconds "PyDateTime_DELTA_GET_MICROSECONDS"(object span)


cdef object zones = None
cdef object latest_zone = None  # The zone without a label that was last taken apart or made, and its offset.
cdef int latest_offset = 0
cdef object labelled_zone = None, latest_label = None  # Likewise for one with a label, and with no fold.


cdef int load() except -1:
    # This waits for the first use, because many jobs never import datetime.
    global zones, PyDateTimeAPI
    from engine._core.codec import zones as module

    PyDateTimeAPI = <PyDateTime_CAPI*>PyCapsule_Import(PyDateTime_CAPSULE_NAME, 0)
    zones = module
    return 0


cdef inline int64_t within_day(object span) noexcept:
    return timedelta_seconds(span) * SECOND + timedelta_microseconds(span)


cdef bytes take_apart(object value, Time* time):
    time.kind, time.extra = NO_TIME, 0
    if zones is None:
        if strncmp(Py_TYPE(value).tp_name, "datetime.", 9):
            return None
        load()
    if PyDelta_CheckExact(value):
        time[0] = time_of(A_TIMEDELTA, within_day(value), timedelta_days(value))
    elif PyDate_CheckExact(value):
        time[0] = time_of(A_DATE, ordinal_of(date_year(value), date_month(value), date_day(value)), 0)
    elif PyDateTime_CheckExact(value):
        time.count = (ordinal_of(date_year(value), date_month(value), date_day(value)) - 1) * DAY + (
            datetime_hour(value) * 3600 + datetime_minute(value) * 60 + datetime_second(value)
        ) * SECOND + datetime_microsecond(value)
        zone = <object>datetime_tzinfo(value)
        if zone is not None:
            return take_zone_apart(value, zone, time)
        if not datetime_fold(value):
            time.kind = A_NAIVE
    return None


cdef bytes take_zone_apart(object value, object zone, Time* time):
    global latest_zone, latest_offset, labelled_zone, latest_label
    if zone is latest_zone and not datetime_fold(value):
        time.kind, time.extra = A_ZONED, latest_offset
        return None
    if zone is labelled_zone and not datetime_fold(value):
        label = latest_label
    else:
        label = zones.label_of(zone, datetime_fold(value))
        if label and not datetime_fold(value):
            labelled_zone, latest_label = zone, label
    if label is False:
        return None
    offset = zone.utcoffset(value)
    if not timedelta_microseconds(offset):
        time.kind, time.extra = A_ZONED, timedelta_days(offset) * 86400 + timedelta_seconds(offset)
        if label is None:
            latest_zone, latest_offset = zone, time.extra
    return label


cdef object put_together(Time time, bytes label):
    global latest_zone, latest_offset
    cdef Day day
    cdef int seconds = time.count % DAY // SECOND, fold = 0
    if zones is None:
        load()
    if time.kind == A_TIMEDELTA:
        return timedelta_new(time.extra, seconds, time.count % SECOND)
    if not (1 <= time.count <= LAST_ORDINAL if time.kind == A_DATE else 0 <= time.count < END_OF_TIME):
        raise ValueError("a date is out of range")
    day = day_of(time.count if time.kind == A_DATE else time.count // DAY + 1)
    if time.kind == A_DATE:
        return date_new(day.year, day.month, day.day)
    if time.kind == A_NAIVE:
        zone = None
    elif label is None and latest_zone is not None and time.extra == latest_offset:
        zone = latest_zone
    else:
        zone, fold = zones.zone_and_fold(time.extra, label)
        if label is None:
            latest_zone, latest_offset = zone, time.extra
    return PyDateTimeAPI.DateTime_FromDateAndTimeAndFold(
        day.year, day.month, day.day, seconds // 3600, seconds // 60 % 60, seconds % 60, time.count % SECOND,
        zone, fold, PyDateTimeAPI.DateTimeType,
    )
