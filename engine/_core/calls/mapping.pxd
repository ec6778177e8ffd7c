# The loops that call users' mappers. They hold the GIL, and own no native memory beyond a Sink's.
from engine._core.sinks.sink cimport Sink


cdef int emit_all(object produced, Sink sink) except -1  # what a user's function gave: pairs, or None
cdef object iterate_pairs(object produced)               # checks that it can be pairs
cdef tuple as_pair(object item)                          # checks one of them
cdef object call(object function, object key, object value, object context)  # passes a context that is not None
