"""A sink that turns pairs into columns, and makes no Python objects of those that are all integers or all floats."""
cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer, append, free_buffer
from engine._core.codec.keys cimport key_to_value
from engine._core.codec.values cimport FLOAT, TUPLE, body_at, decode_next, int_at, is_int, skip_value
from engine._core.sinks.sink cimport Sink, key_at, value_at


@cython.final
cdef class Items:
    """Encoded values, kept in the form that the first suggests until one does not fit it."""

    cdef Buffer numbers  # It holds eight bytes for each value, while they are all integers or all floats.
    cdef bint floats  # It says which of the two they are.
    # It has one Items for each field, while the values are all tuples of one length. Otherwise it is None.
    cdef list fields
    cdef list objects  # It has every value as an object, once one has fitted neither form. Until then it is None.

    def __dealloc__(self):
        free_buffer(&self.numbers)

    cdef const uint8_t* add(self, const uint8_t* value) except NULL:
        # Returns where the value ends.
        cdef size_t width = 0
        cdef const uint8_t* field = body_at(value, &width) if value[0] == TUPLE else NULL
        cdef int64_t number
        if self.objects is None and self.fields is None and not self.numbers.size:
            self.floats = value[0] == FLOAT
            self.fields = [Items() for _ in range(width)] or None
        if self.fields is not None:
            if width == <size_t>len(self.fields):
                for items in self.fields:
                    field = (<Items>items).add(field)
                return field
        elif self.objects is None and (value[0] == FLOAT if self.floats else is_int(value[0])):
            number = 0 if self.floats else int_at(value)
            append(&self.numbers, <const void*>(value + 1) if self.floats else <const void*>&number, 8)
            return skip_value(value)
        if self.objects is None:
            self.objects, self.fields = self.as_list(), None
            self.numbers.size = 0
        self.objects.append(decode_next(&value))
        return value

    cdef object number_view(self):
        copy = PyByteArray_FromStringAndSize(<const char*>self.numbers.data, self.numbers.size)
        return memoryview(copy).cast("d" if self.floats else "q")

    cdef list as_list(self):
        if self.fields is not None:
            return list(zip(*[(<Items>items).as_list() for items in self.fields]))
        return self.number_view().tolist() if self.numbers.size else self.objects or []

    cdef object column(self):
        if self.fields is not None:
            return tuple([(<Items>items).column() for items in self.fields])
        return self.number_view() if self.numbers.size else self.as_list()


@cython.final
cdef class PairColumns(Sink):
    cdef Items keys, values

    def __init__(self, meter):
        self.keys, self.values = Items(), Items()

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef Key key
        with gil:
            for i in range(self.pending):
                key, self.scratch.size = key_at(self, i), 0
                key_to_value(&self.scratch, &key)
                self.keys.add(self.scratch.data)
                self.values.add(value_at(self, i))
        return 0

    def columns(self):
        """Return (keys, values). Each is a memoryview of numbers, a list, or a tuple of these."""
        self.flush()
        return self.keys.column(), self.values.column()
