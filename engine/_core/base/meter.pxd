# What native loops share with the task that runs them: where the time goes, signs of life, and the order to stop.
# It owns no native memory. One thread writes it; any thread may read it or set `stopped`.
cimport cython
from libc.stdint cimport int64_t, uint64_t


cpdef enum Phase:
    READING
    USER_CODE
    SORTING
    SPILLING
    MERGING
    WRITING


@cython.final
cdef class Meter:
    cdef public int stopped
    cdef public uint64_t ticks         # grows while the task gets on
    cdef public uint64_t records_read  # by the map task's readers, bad records included
    cdef public uint64_t merged_bytes  # of runs, which is a reduce task's progress
    cdef public int64_t offset         # in its file, of the record that is being mapped; -1 if unknown
    cdef readonly bint sorting         # a sort does not tick, but it always ends
    cdef bint wants_gil                # set by code that took the GIL for one item; its loop then takes it for many
    cdef Phase phase
    cdef double since
    cdef double[6] seconds

    cpdef Phase enter(self, Phase phase) noexcept nogil  # returns the phase that it leaves
    cdef int check(self) except -1 nogil                 # ticks, and raises Stopped when told to stop
