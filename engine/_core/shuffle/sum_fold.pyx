"""Exact sums and means of numbers, and of tuples of them field by field. None is passed over, as in SQL.

A mean has to know how many values were None. Among partial values a *gap* says so: it stands for a number of them,
in the place of a whole value or of one field. A sum of named tuples has the class of the first, and so do its partials.
"""
cimport cython
from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from engine._core.base.kernels cimport (
    ExactSum, mr_equal, mr_likely, mr_load64, mr_store64, mr_sum_add_float, mr_sum_add_int, mr_sum_clear,
    mr_sum_fits_int, mr_sum_round, mr_sum_take_float, mr_sum_take_int, mr_sum_take_wide,
)
from engine._core.base.memory cimport Buffer, append, append_byte, free_buffer, reserve
from engine._core.codec.values cimport (
    AS_VALUE, BYTES, FLAT, FLOAT, NONE, PICKLE, TRUE, TUPLE, body_at, close_body, decode_value, encode_value, float_at,
    int_at, is_int, open_body, put_bytes, put_float, put_header, put_int, skip_value,
)
from engine._core.shuffle.folds cimport ADD, Fold, arithmetic

cdef int64_t EXACT_IN_DOUBLE = <int64_t>1 << 53

cdef enum:
    GAP_BODY_BYTES = 9  # A gap is tagged as a pickle. Its body is a zero, which starts no pickle, and then its count.


cdef struct Field:
    # A field is one tuple or number of the first value that is not None. Fields lie in the order in which the value is
    # encoded, and every later value must have the same shape.
    Py_ssize_t length  # A tuple has this many fields. For a number it is -1.
    size_t label_end  # A named tuple's label ends here in `labels`. For anything else it is 0.
    size_t label_start
    uint64_t missing  # This many values had None here.
    bint has_object  # A part of this number's sum is in `objects`.
    bint gave_float  # Its partials so far include a float.
    ExactSum total


cdef inline uint64_t missing_count(const uint8_t* value) noexcept nogil:
    # Returns how many Nones the value stands for.
    if value[0] == PICKLE and value[1] == GAP_BODY_BYTES and value[2] == 0:
        return mr_load64(value + 3)
    return value[0] == NONE


cdef int put_gap(Buffer* out, uint64_t count) except -1 nogil:
    cdef uint8_t[GAP_BODY_BYTES] body
    if count == 1:
        return append_byte(out, NONE)
    body[0] = 0
    mr_store64(body + 1, count)
    return put_bytes(out, PICKLE, body, GAP_BODY_BYTES)


cdef inline bint is_plain_number(value) noexcept:
    return type(value) is float or type(value) is int or type(value) is bool or value is None


cdef bint is_plain(value) except -1:
    if is_plain_number(value):
        return True
    if type(value) is not tuple and not (isinstance(value, tuple) and hasattr(value, "_make")):
        return False
    for item in <tuple>value:
        if not is_plain_number(item):
            return False
    return True


cdef int put_summand(Buffer* out, value) except -1:
    # Encodes it so that native code can walk every tuple in it, even a named one that would be pickled.
    cdef size_t start = 0
    cdef bytes label
    if not isinstance(value, tuple):
        return encode_value(out, value, AS_VALUE)
    if type(value) is tuple:
        put_header(out, TUPLE, len(value))
    else:
        from engine._core.codec.flat_objects import tuple_label
        start, label = open_body(out, FLAT), tuple_label(type(value))
        put_bytes(out, BYTES, <const char*>label, len(label))
    for field in value:
        put_summand(out, field)
    return close_body(out, start, out.size - start) if start else 0


@cython.final
cdef class SumFold(Fold):
    cdef bint mean
    cdef Buffer storage  # It holds the Fields. Those past `width` are cleared and ready to be used again.
    cdef Field* fields
    cdef size_t width  # It is 0 until the first value has come.
    cdef size_t at  # A walk over a value has reached this field.
    cdef bint shaping  # That value is the first, so the walk makes the fields.
    cdef dict objects  # For a field's index it has the sum of its decimals, big integers and the like.
    cdef uint64_t missing  # This many whole values were None.
    cdef Buffer labels  # It holds the labels of the first value's named tuples, encoded.
    cdef Buffer tuple_label  # This is the latest label that was found to be a named tuple's.
    cdef Buffer unnamed  # It holds results with plain tuples, while they are being named.

    def __init__(self, meter, bint mean=False):
        self.mean = mean
        self.shortcut = ADD
        self.keeps_lone_value = not mean
        self.objects = {}

    def __dealloc__(self):
        free_buffer(&self.storage)
        free_buffer(&self.labels)
        free_buffer(&self.tuple_label)
        free_buffer(&self.unnamed)

    cdef object admit(self, object value):
        return value if is_plain(value) else arithmetic().summand(value)

    cdef int start(self) except -1 nogil:
        cdef size_t i
        for i in range(self.width):
            mr_sum_clear(&self.fields[i].total)
            self.fields[i].has_object = self.fields[i].gave_float = False
            self.fields[i].missing = self.fields[i].label_end = 0
        self.width = self.missing = self.labels.size = 0
        return 0

    cdef Py_ssize_t add(self, const uint8_t* values, size_t size) except -1 nogil:
        cdef const uint8_t* end = values + size
        cdef Py_ssize_t count = 0
        while values < end:
            if mr_likely(not missing_count(values)):
                self.at = 0
                self.shaping = self.width == 0
                values = self.add_value(values)
            else:
                self.missing += missing_count(values)
                values = skip_value(values)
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
        if not mr_likely(p[0] <= FLOAT and p[0] != NONE):
            return self.add_rare(p)
        cdef Field* field = self.next_field(-1)
        if is_int(p[0]):
            mr_sum_add_int(&field.total, int_at(p))
        elif p[0] == FLOAT:
            mr_sum_add_float(&field.total, float_at(p))
        else:
            mr_sum_add_int(&field.total, p[0] == TRUE)
        return skip_value(p)

    cdef const uint8_t* add_tuple(self, const uint8_t* p) except NULL nogil:
        cdef size_t length
        p = body_at(p, &length)
        self.next_field(length)
        while length:
            p = self.add_value(p)
            length -= 1
        return p

    cdef const uint8_t* add_rare(self, const uint8_t* p) except NULL nogil:
        cdef Field* field
        if missing_count(p):
            field = self.next_field(-1)
            field.missing += missing_count(p)
        elif not (p[0] == FLAT and self.add_named_tuple(p)):
            self.add_object(p)
        return skip_value(p)

    cdef int add_named_tuple(self, const uint8_t* p) except -1 nogil:
        # Returns 0, and adds nothing, if the flat object is of another kind.
        cdef size_t size, length = 0
        cdef const uint8_t* label = body_at(p, &size)
        cdef const uint8_t* end = label + size
        cdef const uint8_t* first = skip_value(label)
        size = first - label
        if size != self.tuple_label.size or not mr_equal(label, self.tuple_label.data, size):
            if not self.labels_a_tuple(label):
                return 0
            self.tuple_label.size = 0
            append(&self.tuple_label, label, size)
        p = first
        while p < end:
            p, length = skip_value(p), length + 1
        cdef Field* field = self.next_field(length)
        if self.shaping:
            field.label_start, field.label_end = self.labels.size, self.labels.size + size
            append(&self.labels, label, size)
        while first < end:
            first = self.add_value(first)
        return 1

    cdef int labels_a_tuple(self, const uint8_t* encoded_label) except -1 with gil:
        from engine._core.codec.flat_objects import maker_of, makers
        label = decode_value(encoded_label)
        return issubclass((makers.get(label) or maker_of(label))[1], tuple)

    cdef int add_object(self, const uint8_t* p) except -1 with gil:
        cdef Buffer walkable = Buffer(NULL, 0, 0)
        cdef Field* field
        self.meter.wants_gil = True
        try:
            value = arithmetic().summand(decode_value(p))
            if value is None or isinstance(value, tuple):
                put_summand(&walkable, value)
                if self.at == 0:  # It is a whole value, and no field of one.
                    self.add(walkable.data, walkable.size)
                else:
                    self.add_value(walkable.data)
                return 0
            field = self.next_field(-1)
            index = field - self.fields
            self.objects[index] = arithmetic().add(self.objects[index], value) if field.has_object else value
        except Exception as error:
            raise self.blame(error)
        finally:
            free_buffer(&walkable)
        field.has_object = True
        return 0

    cdef int name_tuples(self, Buffer* out, size_t start) except -1 nogil:
        # Gives the values in `out` from `start` on the classes of the first value's tuples.
        self.unnamed.size = 0
        append(&self.unnamed, out.data + start, out.size - start)
        out.size = start
        cdef const uint8_t* p = self.unnamed.data
        while p < self.unnamed.data + self.unnamed.size:
            self.at = 0
            p = self.put_named(out, p)
        return 0

    cdef const uint8_t* put_named(self, Buffer* out, const uint8_t* p) except NULL nogil:
        # Copies one value, and returns where it ends.
        cdef const Field* field = &self.fields[self.at]
        cdef size_t length, start = 0, _
        self.at += 1
        if field.length < 0:
            append(out, p, skip_value(p) - p)
            return skip_value(p)
        p = body_at(p, &length)
        if field.label_end:
            start = open_body(out, FLAT)
            append(out, self.labels.data + field.label_start, field.label_end - field.label_start)
        else:
            put_header(out, TUPLE, length)
        for _ in range(length):
            p = self.put_named(out, p)
        if start:
            close_body(out, start, out.size - start)
        return p

    cdef int put_partials(self, Buffer* out) except -1 nogil:
        if self.missing:
            put_gap(out, self.missing)
        cdef size_t start = out.size
        self.put_parts(out)
        return self.name_tuples(out, start) if self.labels.size else 0

    cdef inline int put_parts(self, Buffer* out) except -1 nogil:
        # Writes as many values of the sum's shape as it takes to add up exactly, which is nearly always one or two.
        # Each round takes the nearest int or float out of every field, until all are zero.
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
        cdef bint fresh = not field.gave_float  # Even a zero makes the sum a float.
        cdef int64_t whole
        if field.missing:
            put_gap(out, field.missing)
            field.missing = 0
            return True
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

    cdef int put_result(self, Buffer* out, uint64_t value_count) except -1 nogil:
        cdef size_t i, start = out.size
        cdef uint64_t count
        cdef Field* field
        cdef int64_t whole
        cdef double rounded
        if not self.width:
            return append_byte(out, NONE)
        for i in range(self.width):
            field = &self.fields[i]
            count = value_count - self.missing - field.missing
            if field.length >= 0:
                put_header(out, TUPLE, field.length)
            elif not count:
                append_byte(out, NONE)
            elif field.has_object or not (field.total.has_float or mr_sum_fits_int(&field.total)):
                self.put_object_result(out, field, count)
            elif field.total.has_float:
                rounded = mr_sum_round(&field.total)
                if self.mean and isinf(rounded):  # The mean may be finite although the sum is not.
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
        return self.name_tuples(out, start) if self.labels.size else 0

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
