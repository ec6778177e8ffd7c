"""The loop that calls users' reducers and combiners."""
cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint64_t

from engine._core.base.kernels cimport mr_load64
from engine._core.base.memory cimport Buffer, append, free_buffer
from engine._core.base.meter cimport USER_CODE, Phase
from engine._core.calls.call_stack cimport CallStack, calls_as_list, forget_calls, note_calls, running_frame
from engine._core.calls.mapping cimport call, emit_all
from engine._core.codec.keys cimport decode_key
from engine._core.codec.values cimport FLOAT, NONE, decode_value, int_at, is_int
from engine._core.shuffle.groups cimport Groups
from engine._core.sinks.sink cimport ObjectSink, Sink

from engine.errors import WrongYield, blame

from engine._core.codec.keys import key_bytes

cdef tuple SMALL_INTS = tuple(range(NONE))
cdef str SECOND_PASS = "a key's values can be read only once; to go over them again, keep `list(values)`"
cdef str TOO_LATE = "a key's values can be read only during the call for that key; keep `list(values)`"


cdef object _passes = None


cdef object passes():
    # It is loaded on first use, since most reducers ask for their values only once.
    global _passes
    if _passes is None:
        from engine._core.calls import passes as module
        _passes = module
    return _passes


@cython.final
@cython.freelist(4)
@cython.no_gc
cdef class Values:
    """The values of one key. They can be read once, during the call that they were given to."""

    cdef Groups groups  # It is None after that call.
    cdef bint ended  # A reader has met the end, or has found what it searched for.
    cdef bint asked  # `asker` has been set.
    cdef CallStack* asker  # Where the latest pass began. It is borrowed from reduce_groups() while `groups` is set.
    cdef const void* base  # The frame that called reduce_groups().
    cdef object array      # What NumPy was given, or None. NumPy's view of it keeps this object alive.

    @classmethod
    def __class_getitem__(cls, item):
        from types import GenericAlias
        return GenericAlias(cls, item)

    def __iter__(self):
        if self.groups is None:
            raise RuntimeError(TOO_LATE)
        if self.ended and self.asked:
            earlier = calls_as_list(self.asker)
            note_calls(self.asker, self.base)
            if not passes().asks_for_the_rest(earlier, calls_as_list(self.asker)):
                raise RuntimeError(SECOND_PASS)
        else:
            note_calls(self.asker, self.base)
            self.asked = True
        return self

    def __next__(self):
        if self.groups is None:
            raise RuntimeError(TOO_LATE)
        self.groups.source.meter.ticks += 1
        # A small int is its own tag, and needs no call.
        if self.groups.left and self.groups.next != NULL and self.groups.next[0] < NONE:
            self.groups.left -= 1
            self.groups.next += 1
            return SMALL_INTS[(self.groups.next - 1)[0]]
        if not self.groups.next_value():
            self.ended = True
            raise StopIteration
        return decode_value(self.groups.value)

    def __contains__(self, wanted):
        # A search counts as a whole pass, since a later one would miss the values that this one went past.
        for value in self:
            if value is wanted or value == wanted:
                self.ended = True
                return True
        return False

    def to_numpy(self):
        """The values that are left as one array: of int64 or float64 where that is exact, and else of objects.

        Tuples of numbers give a row each, and None is masked.
        """
        from engine._core.arrays.gathering import values_array
        return self.gather(values_array)

    def __getattr__(self, name):
        # NumPy finds the values through this attribute. It is not a property, which a debugger would read. Nor is it
        # `__array__`, which would make pandas take a key's rows for one array of one type.
        if name != "__array_interface__":
            raise AttributeError(f"'Values' object has no attribute {name!r}")
        if self.array is None:
            from engine._core.arrays.gathering import plain_array
            self.array = self.gather(plain_array)
        elif self.groups is None:
            raise RuntimeError(TOO_LATE)
        else:
            earlier = calls_as_list(self.asker)
            note_calls(self.asker, self.base)
            if not passes().is_same_numpy_call(earlier, calls_as_list(self.asker)):
                raise RuntimeError(SECOND_PASS)
        return self.array.__array_interface__

    cdef object gather(self, array_of_objects):
        # Returns the rest as an array. Unless they are all integers or all floats, the given function makes it.
        cdef Buffer numbers = Buffer(NULL, 0, 0)
        cdef Groups groups = self.groups
        cdef const uint8_t* value
        cdef uint64_t number
        cdef bint floats = False, more
        iter(self)
        from engine._core.arrays.gathering import numbers_array
        try:
            # This loop makes no objects, while the values are all integers or all floats.
            while more := groups.next_value():
                value = groups.value
                floats = floats if numbers.size else value[0] == FLOAT
                if not (value[0] == FLOAT if floats else is_int(value[0])):
                    break
                number = mr_load64(value + 1) if floats else <uint64_t>int_at(value)
                append(&numbers, &number, sizeof(number))
                groups.source.meter.ticks += 1
            array = numbers_array(PyByteArray_FromStringAndSize(<const char*>numbers.data, numbers.size), floats)
        finally:
            free_buffer(&numbers)
        if more:
            return array_of_objects([*array.tolist(), decode_value(groups.value), *self])
        self.ended = True
        return array


@cython.final
cdef class SameKey(ObjectSink):
    # This sink holds a combiner to the key that it was called for.
    cdef Sink out
    cdef object key

    cdef int write(self, key, value) except -1:
        if key is not self.key and key_bytes(key) != key_bytes(self.key):
            raise WrongYield(f"it changed the key to {key!r:.80}; a combiner may change only the values")
        return self.out.put(self.key, value)


def reduce_groups(Groups groups not None, function, context, Sink out not None, bint combining, int64_t most=-1):
    """Call `function(key, values)` for each group, with `context` unless that is None.

    Unless `most` is negative, it stops after so many groups.
    """
    cdef Values values
    cdef SameKey same = None
    cdef CallStack asker
    cdef const void* base = running_frame()
    cdef Phase outer = out.meter.enter(USER_CODE)
    if combining:
        same = SameKey(out.meter)
        same.out, out = out, same
    asker.depth = 0
    try:
        while most and groups.next_group():
            most -= 1
            out.meter.check()
            key = decode_key(&groups.key, &out.scratch)
            if combining:
                same.key = key
            values = Values.__new__(Values)
            values.groups, values.asker, values.base = groups, &asker, base
            try:
                emit_all(call(function, key, values, context), out)
            except (Exception, SystemExit) as error:
                raise blame("combiner" if combining else "reducer", error, key=key)
            finally:
                values.groups = None
    finally:
        forget_calls(&asker)
    out.meter.enter(outer)
