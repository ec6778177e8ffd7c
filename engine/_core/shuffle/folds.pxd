# A fold is a native reducer: it turns a key's values into one. It can also stop halfway and give *partial* values,
# which it takes again later, so the engine may fold any consecutive values at any time and lose nothing.
# A fold owns its state and serves one thread; it copies what it keeps of the values.
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter


cdef enum InlineFold:
    # This says what the hash table may do with a key's first values, in place of keeping them.
    COUNT_REPEATS  # There is no fold. Repeats of one small int, or of None, are only counted.
    COUNT_ALL  # The values are counted and dropped.
    ADD
    KEEP_LEAST
    KEEP_GREATEST


cdef object arithmetic()  # It returns the module of that name, which is loaded on first use since its imports are slow.


cdef class Fold:
    cdef Meter meter
    cdef InlineFold shortcut  # The hash table may do this in place of calling the fold.
    cdef Key key  # The caller is folding this key. It is borrowed, and serves only for error messages.
    cdef bint keeps_lone_value  # If a key's only value is an int, that is the result too.

    cdef object admit(self, object value)  # It returns what to store for a mapper's value, or raises.
    cdef object blame(self, object error)  # It returns the error to raise, which names the key.
    # For each key, the caller calls start(), then add() any number of times, and then one of the last two.
    cdef int start(self) except -1 nogil
    cdef Py_ssize_t add(self, const uint8_t* values, size_t size) except -1 nogil  # It returns how many they were.
    cdef int put_partials(self, Buffer* out) except -1 nogil
    cdef int put_result(self, Buffer* out, uint64_t count) except -1 nogil  # `count` counts the mapper's values.
