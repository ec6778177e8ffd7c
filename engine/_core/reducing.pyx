"""The loop that calls users' reducers and combiners."""
cimport cython

from .groups cimport Groups
from .keys cimport decode_key
from .mapping cimport call, emit_all
from .meter cimport USER_CODE, Phase
from .sink cimport ObjectSink, Sink
from .values cimport NONE, decode_value

from engine.errors import WrongYield, blame

from .keys import key_bytes


@cython.final
@cython.freelist(4)
@cython.no_gc
cdef class Values:
    """The values of one key. They can be read once, during the call that they were given to."""

    cdef Groups groups  # None after that call
    cdef bint ended

    @classmethod
    def __class_getitem__(cls, item):
        from types import GenericAlias
        return GenericAlias(cls, item)

    def __iter__(self):
        if self.ended:
            raise RuntimeError("a key's values can be read only once; to go over them again, keep `list(values)`")
        return self

    def __next__(self):
        if self.groups is None:
            raise RuntimeError("a key's values can be read only during the call for that key; keep `list(values)`")
        if not self.groups.next_value():
            self.ended = True
            raise StopIteration
        self.groups.source.meter.ticks += 1
        if self.groups.value[0] < NONE:
            return <long>self.groups.value[0]
        return decode_value(self.groups.value)


@cython.final
cdef class SameKey(ObjectSink):
    # Holds a combiner to the key that it was called for.
    cdef Sink out
    cdef object key

    cdef int write(self, key, value) except -1:
        if key is not self.key and key_bytes(key) != key_bytes(self.key):
            raise WrongYield(f"it changed the key to {key!r:.80}; a combiner may change only the values")
        return self.out.put(self.key, value)


def reduce_groups(Groups groups not None, function, context, Sink out not None, bint combining):
    """Call `function(key, values)` for each group, with `context` unless that is None."""
    cdef Values values
    cdef SameKey same = None
    cdef Phase outer = out.meter.enter(USER_CODE)
    if combining:
        same = SameKey(out.meter)
        same.out, out = out, same
    while groups.next_group():
        out.meter.check()
        key = decode_key(&groups.key, &out.scratch)
        if combining:
            same.key = key
        values = Values.__new__(Values)
        values.groups = groups
        try:
            emit_all(call(function, key, values, context), out)
        except (Exception, SystemExit) as error:
            raise blame("combiner" if combining else "reducer", error, key=key)
        finally:
            values.groups = None
    out.meter.enter(outer)
