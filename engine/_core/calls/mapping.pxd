# The loops that call users' mappers. They hold the GIL, and own no native memory beyond a Sink's.
from engine._core.sinks.sink cimport Sink


cdef int emit_all(object produced, Sink sink) except -1  # `produced` is what a user's function gave: pairs, or None.
cdef object iterate_pairs(object produced)  # It raises if `produced` cannot be pairs.
cdef tuple as_pair(object item)  # It raises if `item` is no pair.
cdef object call(object function, object key, object value, object context)  # It passes `context` unless that is None.
