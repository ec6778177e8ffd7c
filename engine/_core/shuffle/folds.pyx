cimport cython
from libc.math cimport isnan
from libc.stdint cimport int64_t, uint8_t, uint64_t

from engine._core.base.kernels cimport mr_compare
from engine._core.base.memory cimport Buffer, append_byte, clear, free_buffer
from engine._core.base.meter cimport Meter
from engine._core.codec.keys cimport decode_key, value_to_key
from engine._core.codec.values cimport (
    BYTES, DATE, DATETIME, FLOAT, NONE, STR, TRUE, FALSE, TUPLE, append_padded, body_at, decode_value, float_at, int_at,
    is_int, put_int, skip_value,
)

from numbers import Number

from engine.errors import blame as blame_on

cdef enum:
    UNDECIDED = 2  # compare() returns this for values that it cannot order.

cdef object _arithmetic = None


cdef object arithmetic():
    global _arithmetic
    if _arithmetic is None:
        from engine._core.shuffle import arithmetic as module
        _arithmetic = module
    return _arithmetic


cdef class Fold:
    @property
    def takes_only_numbers(self):
        """Whether it refuses other values as they come, and not only once it folds them."""
        return self.shortcut == ADD

    def __cinit__(self, Meter meter not None, *args, **options):
        self.meter = meter

    cdef object admit(self, object value):
        return value

    cdef object blame(self, object error):
        cdef Buffer scratch = Buffer(NULL, 0, 0)
        try:
            return blame_on("reducer", error, key=decode_key(&self.key, &scratch))
        finally:
            free_buffer(&scratch)

    cdef int start(self) except -1 nogil:
        return 0

    cdef Py_ssize_t add(self, const uint8_t* values, size_t size) except -1 nogil:
        return 0

    cdef int put_partials(self, Buffer* out) except -1 nogil:
        return 0

    cdef int put_result(self, Buffer* out, uint64_t count) except -1 nogil:
        return self.put_partials(out)


@cython.final
cdef class CountFold(Fold):
    def __init__(self, meter):
        self.shortcut = COUNT_ALL

    cdef object admit(self, object value):
        return None

    cdef int put_result(self, Buffer* out, uint64_t count) except -1 nogil:
        return put_int(out, <int64_t>count)


cdef int compare(const uint8_t* a, const uint8_t* b, int wanted) noexcept nogil:
    # Returns -1, 0 or 1 for values of one common type, with NaN after the other numbers.
    # In a tuple None loses to any value, so that a value compares with it as `wanted`.
    cdef size_t a_size, b_size, _
    cdef double x, y
    cdef int order
    if (is_int(a[0]) and is_int(b[0])) or (a[0] == b[0] and (a[0] == DATE or a[0] == DATETIME)):
        return (int_at(a) > int_at(b)) - (int_at(a) < int_at(b))
    if a[0] != b[0]:
        return wanted if b[0] == NONE else -wanted if a[0] == NONE else UNDECIDED
    if a[0] == FLOAT:
        x, y = float_at(a), float_at(b)
        return (isnan(x) != 0) - (isnan(y) != 0) if isnan(x) or isnan(y) else (x > y) - (x < y)
    if a[0] == STR or a[0] == BYTES:
        a, b = body_at(a, &a_size), body_at(b, &b_size)
        order = mr_compare(a, a_size, b, b_size)
        return (order > 0) - (order < 0)
    if a[0] != TUPLE:
        return 0 if a[0] == NONE else UNDECIDED
    a, b = body_at(a, &a_size), body_at(b, &b_size)
    for _ in range(min(a_size, b_size)):
        order = compare(a, b, wanted)
        if order:
            return order
        a, b = skip_value(a), skip_value(b)
    return (a_size > b_size) - (a_size < b_size)


cdef inline bint is_number(uint8_t tag) noexcept nogil:
    return is_int(tag) or tag == FLOAT or tag == TRUE or tag == FALSE


@cython.final
cdef class ExtremeFold(Fold):
    """The first of the least values, or of the greatest. It passes over None, unless there is nothing else."""

    cdef int wanted  # This is what compare() returns for a value that beats the best so far.
    cdef Buffer best  # It is empty until a value other than None has come.
    cdef Buffer keys

    def __init__(self, meter, bint greatest):
        self.wanted = 1 if greatest else -1
        self.shortcut = KEEP_GREATEST if greatest else KEEP_LEAST
        self.keeps_lone_value = True

    def __dealloc__(self):
        free_buffer(&self.best)
        free_buffer(&self.keys)

    cdef object admit(self, object value):
        if type(value) is float or type(value) is str or type(value) is tuple or value is None:
            return value
        return arithmetic().plain_or_none(value)

    cdef int start(self) except -1 nogil:
        self.best.size = 0
        return 0

    cdef Py_ssize_t add(self, const uint8_t* values, size_t size) except -1 nogil:
        cdef const uint8_t* end = values + size
        cdef const uint8_t* following
        cdef Py_ssize_t count = 0
        while values < end:
            following = skip_value(values)
            if values[0] != NONE and (not self.best.size or self.beats_best(values)):
                self.best.size = 0
                append_padded(&self.best, values, following - values)
            values = following
            count += 1
        return count

    cdef inline int beats_best(self, const uint8_t* value) except -1 nogil:
        cdef int order = compare(value, self.best.data, self.wanted)
        cdef size_t size
        if order != UNDECIDED:
            return order == self.wanted
        if not (is_number(value[0]) and is_number(self.best.data[0])):
            return self.beats_in_python(value)
        self.keys.size = 0  # An int and a float are compared as keys, which order them exactly.
        value_to_key(&self.keys, value, True)
        size = self.keys.size
        value_to_key(&self.keys, self.best.data, True)
        order = mr_compare(self.keys.data, size, self.keys.data + size, self.keys.size - size)
        return order != 0 and (order > 0) == (self.wanted > 0)

    cdef int beats_in_python(self, const uint8_t* value) except -1 with gil:
        self.meter.wants_gil = True
        challenger, best = decode_value(value), decode_value(self.best.data)
        try:
            return precedes(best, challenger, True) if self.wanted > 0 else precedes(challenger, best, False)
        except Exception as error:
            raise self.blame(error)

    cdef int put_partials(self, Buffer* out) except -1 nogil:
        if not self.best.size:
            return append_byte(out, NONE)
        append_padded(out, self.best.data, self.best.size)
        clear(&self.best)  # A large value would otherwise stay beside the copies that the writer makes.
        return 0


cdef bint precedes(a, b, bint none_is_least) except -1:
    # This is Python's <, except that NaN is after the other numbers. Left unordered, NaN would make splits matter.
    if isinstance(a, (tuple, list)) and type(a).__lt__ in (tuple.__lt__, list.__lt__) and isinstance(b, (tuple, list)):
        for x, y in zip(a, b):
            if x != y and not (x != x and y != y):
                return precedes(x, y, none_is_least)
        return len(a) < len(b)
    if a is None or b is None:
        return (a is None) == none_is_least
    if a != a or b != b:
        if not (isinstance(a, Number) and isinstance(b, Number)):
            raise TypeError(f"a {type(a).__name__} and a {type(b).__name__} cannot be compared")
        return a == a
    return a < b if type(a) is type(b) else arithmetic().is_less(a, b)
