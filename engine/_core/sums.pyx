"""Exact sums and means of numbers, and of tuples of them field by field."""
cimport cython
from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from .folds cimport ADD, Fold
from .kernels cimport (
    ExactSum, mr_sum_add_float, mr_sum_add_int, mr_sum_clear, mr_sum_fits_int, mr_sum_round, mr_sum_take_float,
    mr_sum_take_int, mr_sum_take_wide,
)
from .memory cimport Buffer, free_buffer, reserve
from .values cimport (
    AS_VALUE, FALSE, FLOAT, TRUE, TUPLE, body_at, decode_value, encode_value, float_at, int_at, is_int, put_float,
    put_header, put_int, skip_value,
)

cdef int64_t EXACT_IN_DOUBLE = <int64_t>1 << 53


cdef struct Field:
    # One tuple or number of the first value. They lie in the order in which the value is encoded.
    Py_ssize_t length  # of a tuple; -1 for a number
    bint has_object    # part of this number's sum is in `objects`
    bint gave_float    # among its partials
    ExactSum total


cdef object _arithmetic = None


cdef object arithmetic():
    global _arithmetic
    if _arithmetic is None:
        from engine._core import arithmetic as module
        _arithmetic = module
    return _arithmetic


cdef bint is_plain(value) except -1:
    if type(value) is not tuple:
        return type(value) is float or type(value) is int or type(value) is bool
    for item in <tuple>value:
        if not (type(item) is int or type(item) is float or type(item) is bool):
            return False
    return True


@cython.final
cdef class SumFold(Fold):
    cdef bint mean
    cdef Buffer storage  # of Field; cleared ones lie past `width`
    cdef Field* fields
    cdef size_t width    # 0 until the first value
    cdef size_t at       # the field that a walk over a value has reached
    cdef bint shaping    # whether that value is the first
    cdef dict objects    # by field: the sum of its decimals, big integers and the like

    def __init__(self, meter, bint mean=False):
        self.mean = mean
        self.shortcut = ADD
        self.keeps_lone_value = not mean
        self.objects = {}

    def __dealloc__(self):
        free_buffer(&self.storage)

    cdef object admit(self, object value):
        return value if is_plain(value) else arithmetic().summand(value)

    cdef int start(self) except -1 nogil:
        cdef size_t i
        for i in range(self.width):
            mr_sum_clear(&self.fields[i].total)
            self.fields[i].has_object = self.fields[i].gave_float = False
        self.width = 0
        return 0

    cdef Py_ssize_t add(self, const uint8_t* values, size_t size) except -1 nogil:
        cdef const uint8_t* end = values + size
        cdef Py_ssize_t count = 0
        while values < end:
            self.at = 0
            self.shaping = self.width == 0
            values = self.add_value(values)
            count += 1
        return count

    cdef inline Field* next_field(self, Py_ssize_t length) except NULL nogil:
        if self.shaping:
            if self.width * sizeof(Field) == self.storage.size:
                memset(reserve(&self.storage, sizeof(Field)), 0, sizeof(Field))
                self.storage.size += sizeof(Field)
                self.fields = <Field*>self.storage.data
            self.fields[self.width].length = length
            self.width += 1
        elif self.fields[self.at].length != length:
            self.refuse_shape(self.fields[self.at].length, length)
        self.at += 1
        return &self.fields[self.at - 1]

    cdef int refuse_shape(self, Py_ssize_t first, Py_ssize_t later) except -1 with gil:
        names = ["a number" if length < 0 else f"a tuple of {length}" for length in (first, later)]
        raise self.blame(TypeError(f"{names[0]} and {names[1]} cannot be added"))

    cdef inline const uint8_t* add_value(self, const uint8_t* p) except NULL nogil:
        if p[0] == TUPLE:
            return self.add_tuple(p)
        cdef Field* field = self.next_field(-1)
        if is_int(p[0]):
            mr_sum_add_int(&field.total, int_at(p))
        elif p[0] == FLOAT:
            mr_sum_add_float(&field.total, float_at(p))
        elif p[0] == TRUE or p[0] == FALSE:
            mr_sum_add_int(&field.total, p[0] == TRUE)
        else:
            self.add_object(field, p)
        return skip_value(p)

    cdef const uint8_t* add_tuple(self, const uint8_t* p) except NULL nogil:
        cdef size_t length
        p = body_at(p, &length)
        self.next_field(length)
        while length:
            p = self.add_value(p)
            length -= 1
        return p

    cdef int add_object(self, Field* field, const uint8_t* p) except -1 with gil:
        self.meter.wants_gil = True
        index = field - self.fields
        try:
            value = arithmetic().summand(decode_value(p))
            if isinstance(value, tuple):
                raise TypeError("a named tuple can be summed only as a Python mapper yields it")
            self.objects[index] = arithmetic().add(self.objects[index], value) if field.has_object else value
        except Exception as error:
            raise self.blame(error)
        field.has_object = True
        return 0

    cdef int put_partials(self, Buffer* out) except -1 nogil:
        # As many values of the same shape as it takes for them to add up exactly; nearly always one or two.
        cdef size_t i, start
        cdef bint first = True, any_part
        while True:
            start, any_part = out.size, False
            for i in range(self.width):
                if self.fields[i].length >= 0:
                    put_header(out, TUPLE, self.fields[i].length)
                else:
                    any_part |= self.put_part(out, &self.fields[i])
            if not any_part:
                if not first:
                    out.size = start
                return 0
            first = False

    cdef inline int put_part(self, Buffer* out, Field* field) except -1 nogil:
        # Takes a part out of the field, and returns whether there was one.
        cdef double fraction
        cdef bint fresh = not field.gave_float  # even a zero makes the sum a float
        cdef int64_t whole
        if field.has_object:
            return self.put_object_part(out, field)
        if field.total.has_float:
            fraction = mr_sum_take_float(&field.total)
            put_float(out, fraction)
            field.gave_float = True
            field.total.has_float = fraction != 0
            return fraction != 0 or fresh
        whole = mr_sum_take_int(&field.total)
        put_int(out, whole)
        return whole != 0

    cdef int put_object_part(self, Buffer* out, Field* field) except -1 with gil:
        encode_value(out, self.take_exact(field), AS_VALUE)
        return True

    cdef object take_exact(self, Field* field):
        # Takes all but the floats out of the field.
        cdef int64_t high
        cdef uint64_t low
        mr_sum_take_wide(&field.total, &high, &low)
        total = (<object>high << 64) + <object>low
        if not field.has_object:
            return total
        field.has_object = False
        try:
            return arithmetic().add(self.objects.pop(field - self.fields), total)
        except Exception as error:
            raise self.blame(error)

    cdef int put_result(self, Buffer* out, uint64_t count) except -1 nogil:
        cdef size_t i
        cdef Field* field
        cdef int64_t whole
        cdef double rounded
        for i in range(self.width):
            field = &self.fields[i]
            if field.length >= 0:
                put_header(out, TUPLE, field.length)
            elif field.has_object or not (field.total.has_float or mr_sum_fits_int(&field.total)):
                self.put_object_result(out, field, count)
            elif field.total.has_float:
                rounded = mr_sum_round(&field.total)
                if self.mean and isinf(rounded):  # the mean may be finite still
                    self.put_object_result(out, field, count)
                else:
                    put_float(out, rounded / (count if self.mean else 1))
            else:
                whole = mr_sum_take_int(&field.total)
                if not self.mean:
                    put_int(out, whole)
                elif -EXACT_IN_DOUBLE <= whole <= EXACT_IN_DOUBLE:
                    put_float(out, <double>whole / <double>count)
                else:
                    mr_sum_add_int(&field.total, whole)
                    self.put_object_result(out, field, count)
        return 0

    cdef int put_object_result(self, Buffer* out, Field* field, uint64_t count) except -1 with gil:
        self.meter.wants_gil = True
        total = self.take_exact(field)
        floats = []
        while field.total.has_float:
            floats.append(mr_sum_take_float(&field.total))
            field.total.has_float = floats[len(floats) - 1] != 0
        try:
            if floats:
                total = arithmetic().round_with_floats(total, floats, count if self.mean else 1)
            elif self.mean:
                total = arithmetic().divide(total, count)
        except Exception as error:
            raise self.blame(error)
        return encode_value(out, total, AS_VALUE)
