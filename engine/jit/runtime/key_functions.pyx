"""Runs a compiled `sort_key`, `sort_values` or partitioner function.

Its result comes as pairs, as `frontend/key_functions.py` describes.
"""
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer, append_byte, free_buffer
from engine._core.codec.keys cimport decode_key, key_as_int, key_to_value, nest_key, put_value_as_key
from engine._core.codec.values cimport DESCENDING, NONE, TUPLE, decode_value, put_header
from engine._core.shuffle.order cimport KeySorting, Partitioning
from engine._core.shuffle.value_order cimport ValueRanking
from engine._core.sinks.sink cimport Pair

from .machine cimport Machine
from .output cimport decode
from .records cimport Source, load_key
from .tagged cimport Frame, Value, has_failed, integer

from engine.jit.runtime.samples import Samples

cpdef enum:
    IS_DESCENDING = 1
    IN_TUPLE = 2


@cython.final
cdef class Call(Source):
    """Leaves the first `patience` calls to the interpreter, and then asks `make_machine()` for the compiled code."""

    cdef object make_machine
    cdef uint64_t patience
    cdef Machine machine
    cdef const Key* key  # The first argument, or NULL if that is `value`.
    cdef const uint8_t* value
    cdef int partitions
    cdef Key result
    cdef uint64_t ticks
    cdef Buffer scratch, joined

    def __init__(self, make_machine, uint64_t patience):
        self.make_machine, self.patience, self.count = make_machine, patience, 1

    def __dealloc__(self):
        free_buffer(&self.scratch)
        free_buffer(&self.joined)

    cdef bint load(self, Frame* frame, size_t index, Value* first, Value* second) noexcept:
        cdef const uint8_t* position = self.value
        first[0] = decode(frame, &position, 0) if self.key == NULL else load_key(frame, self.key)
        second[0] = integer(self.partitions)
        return not has_failed(first[0])

    cdef tuple sample(self, size_t index):
        return Samples([decode_value(self.value) if self.key == NULL else decode_key(self.key, &self.scratch)]), 0

    cdef bint run(self) except -1:
        if self.patience:
            self.patience -= 1
            return False
        if self.machine is None:
            self.machine = self.make_machine()
        # A task ticks between a mapper's work and the shuffle's, so until the next tick no global can have changed.
        if self.ticks != self.machine.meter.ticks:
            self.ticks = self.machine.meter.ticks
            self.machine.distrust()
        if not self.machine.evaluate(self):
            return False
        self.result = self.key_at(0)
        return self.flags_at(0) == NONE or self.join_fields()

    cdef inline Key key_at(self, size_t index) noexcept:
        cdef const Pair* pair = &self.machine.output.pairs[index]
        cdef const uint8_t* data = self.machine.output.data + pair.start
        return Key(data, pair.key_size, data + pair.key_size, pair.spelling_size)

    cdef inline uint8_t flags_at(self, size_t index) noexcept:
        cdef Key key = self.key_at(index)
        return key.spelling[key.spelling_size]

    cdef bint join_fields(self) except -1:
        cdef size_t i, size
        cdef Key field
        self.scratch.size = self.joined.size = 0
        if self.flags_at(0) & IN_TUPLE:
            put_header(&self.scratch, TUPLE, self.machine.output.count)
        for i in range(self.machine.output.count):
            if self.flags_at(i) & IS_DESCENDING:
                append_byte(&self.scratch, DESCENDING)
            field = self.key_at(i)
            key_to_value(&self.scratch, &field)
        size = put_value_as_key(&self.joined, self.scratch.data)
        self.result = Key(self.joined.data, size, self.joined.data + size, self.joined.size - size)
        return True


@cython.final
cdef class CompiledPartitioning(Partitioning):
    cdef Call call
    cdef Partitioning interpreter

    def __init__(self, Call call not None, Partitioning interpreter not None):
        self.call, self.interpreter = call, interpreter

    cdef int partition(self, const Key* key, int count) except -1 nogil:
        cdef int64_t chosen
        self.call.key, self.call.partitions = key, count
        with gil:
            if self.call.run() and key_as_int(self.call.result.data, &chosen) and 0 <= chosen < count:
                return chosen
            return self.interpreter.partition(key, count)


@cython.final
cdef class CompiledKeySorting(KeySorting):
    cdef Call call
    cdef KeySorting interpreter

    def __init__(self, Call call not None, KeySorting interpreter not None):
        self.call, self.interpreter = call, interpreter

    cdef int put_sort_key(self, Buffer* out, const Key* key) except -1 nogil:
        self.call.key = key
        with gil:
            if self.call.run():
                return nest_key(out, self.call.result.data, self.call.result.size)
            return self.interpreter.put_sort_key(out, key)


@cython.final
cdef class CompiledValueRanking(ValueRanking):
    cdef Call call

    def __init__(self, Call call not None):
        self.call = call

    cdef bint put_rank(self, Buffer* out, const uint8_t* value) except -1:
        self.call.value = value
        if not self.call.run():
            return False
        key_to_value(out, &self.call.result)
        return True
