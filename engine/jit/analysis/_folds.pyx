"""Folds that stand in front of a Python reducer, which must not be able to tell that they ran."""
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from engine._core.base.memory cimport Buffer, append_byte, free_buffer
from engine._core.codec.values cimport (
    FLOAT, TUPLE, body_at, float_at, int_at, put_float, put_header, put_int, skip_value,
)
from engine._core.shuffle.folds cimport Fold
from engine._core.shuffle.segments cimport Segments

cdef enum:
    ZEROS = 2048  # In one segment.


@cython.final
cdef class FirstExtreme(Fold):
    """What `min` or `max` gives of numbers: a NaN wins if it is the first, and loses anywhere else."""

    cdef Fold numbers
    cdef bint has_number, starts_with_nan
    cdef double nan

    def __init__(self, meter, Fold numbers not None):
        self.numbers, self.shortcut, self.keeps_lone_value = numbers, numbers.shortcut, True

    cdef int start(self) except -1 nogil:
        self.has_number = self.starts_with_nan = False
        self.numbers.key = self.key
        return self.numbers.start()

    cdef Py_ssize_t add(self, const uint8_t* values, size_t size) except -1 nogil:
        cdef const uint8_t* end = values + size
        cdef Py_ssize_t count = 0
        while values < end:
            if values[0] != FLOAT or float_at(values) == float_at(values):
                self.has_number = True
                self.numbers.add(values, skip_value(values) - values)
            elif not (self.has_number or self.starts_with_nan):
                self.starts_with_nan, self.nan = True, float_at(values)
            values = skip_value(values)
            count += 1
        return count

    cdef int put_partials(self, Buffer* out) except -1 nogil:
        if self.starts_with_nan:
            put_float(out, self.nan)
        return self.numbers.put_partials(out) if self.has_number else 0

    cdef int put_result(self, Buffer* out, uint64_t count) except -1 nogil:
        return put_float(out, self.nan) if self.starts_with_nan else self.numbers.put_partials(out)


@cython.final
cdef class Counted(Fold):
    """Its result is the number of values followed by that of another fold, for `Refilled` to read."""

    cdef Fold inner

    def __init__(self, meter, Fold inner not None):
        self.inner, self.shortcut = inner, inner.shortcut

    cdef int start(self) except -1 nogil:
        self.inner.key = self.key
        return self.inner.start()

    cdef Py_ssize_t add(self, const uint8_t* values, size_t size) except -1 nogil:
        return self.inner.add(values, size)

    cdef int put_partials(self, Buffer* out) except -1 nogil:
        return self.inner.put_partials(out)

    cdef int put_result(self, Buffer* out, uint64_t count) except -1 nogil:
        put_int(out, <int64_t>count)
        return self.inner.put_result(out, count)


@cython.final
cdef class Refilled(Segments):
    """As many values as each key had: the result of a `Counted` fold, and then zeros of its shape."""

    cdef Segments source
    cdef uint64_t left
    cdef Buffer zeros  # All keys' results have one shape, so these are made once.

    def __init__(self, meter, Segments source not None):
        self.source = source

    def __dealloc__(self):
        free_buffer(&self.zeros)

    cdef int advance(self) except -1 nogil:
        cdef size_t width = 1, _, __
        if self.left:
            self.segment.count = min(self.left, <uint64_t>ZEROS)
            self.segment.values = self.zeros.data
            self.segment.values_size = self.zeros.size // ZEROS * self.segment.count
            self.left -= self.segment.count
            return 1
        if not self.source.advance():
            return 0
        self.segment = self.source.segment
        self.left = int_at(self.segment.values) - 1
        self.segment.values = skip_value(self.segment.values)
        self.segment.values_size -= self.segment.values - self.source.segment.values
        for _ in range(<size_t>(0 if self.zeros.size else ZEROS)):
            if self.segment.values[0] == TUPLE:
                body_at(self.segment.values, &width)
                put_header(&self.zeros, TUPLE, width)
            for __ in range(width):
                append_byte(&self.zeros, 0)
        return 1
