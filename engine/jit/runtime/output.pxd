# What records give: pairs, counts and extra outputs. All of it waits here, so that half a record can be taken back.
# The sink owns the Output and all the memory that it names.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.memory cimport Buffer
from engine._core.sinks.sink cimport Pair

from .tagged cimport Frame, Table, Value


cdef enum:
    MAX_COUNTERS = 1000


cdef struct Count:
    # One counter, since it was last passed on to the task.
    int64_t total
    bint is_touched


cdef struct Increment:
    Count* count
    int64_t amount
    Increment* earlier


cdef struct Output:
    uint8_t* data  # The encoded pairs, back to back. It has slack.
    size_t size
    size_t capacity
    Pair* pairs
    size_t count
    size_t max_pairs
    bint only_numbers  # The values go to a fold that adds them up, and that refuses others with the record's place.
    Buffer scratch

    Increment* increments  # Of the record under way, the latest first; they lie in its arena.
    Table* counts          # From (group, name) to the address of a Count.
    Frame lasting          # The arena of `counts`.
    PyObject* may_count    # A function that says whether the task has room for MAX_COUNTERS more counters.
    PyObject* writes       # A list of the record's calls of context.write(), each as a tuple of arguments.


cdef Value decode(Frame* frame, const uint8_t** position, int depth) noexcept  # One stored value; its texts are views.
