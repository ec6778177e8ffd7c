# A fold is a native reducer: it turns a key's values into one. It can also stop halfway and give *partial* values,
# which it takes again later, so the engine may fold any consecutive values at any time and lose nothing.
# A fold owns its state and serves one thread; it copies what it keeps of the values.
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter


cdef enum Shortcut:
    # What the hash table may do with a key's first values, in place of keeping them.
    COUNT_NONES  # no fold
    COUNT_ALL
    ADD
    KEEP_LEAST
    KEEP_GREATEST


cdef object arithmetic()  # The module of that name. It is loaded on first use, since its imports are slow.


cdef class Fold:
    cdef Meter meter
    cdef Shortcut shortcut
    cdef Key key                # that its caller is folding, for error messages; borrowed
    cdef bint keeps_lone_value  # the result of one int is that value

    cdef object admit(self, object value)  # the value to store for a mapper's value; raises if it cannot be folded
    cdef object blame(self, object error)  # the error to raise, with the key
    cdef int start(self) except -1 nogil
    cdef Py_ssize_t add(self, const uint8_t* values, size_t size) except -1 nogil  # returns how many they were
    cdef int put_partials(self, Buffer* out) except -1 nogil
    cdef int put_result(self, Buffer* out, uint64_t count) except -1 nogil  # count: of the mapper's values
