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
    cdef public uint64_t ticks  # It grows for as long as the task makes progress.
    cdef public uint64_t records_read  # The map task's readers have read this many, bad records included.
    cdef public uint64_t merged_bytes  # This many bytes of runs were merged, which is a reduce task's progress.
    cdef public int64_t offset  # The record that is being mapped starts here in its file. It is -1 if unknown.
    cdef readonly bint sorting  # A sort is under way. It does not tick, but it always ends.
    cdef bint wants_gil  # Code that took the GIL for one item sets this, and its loop then takes the GIL for many.
    cdef Phase phase
    cdef double since  # The current phase began at this time.
    cdef double[6] seconds  # Each Phase has taken this long, up to `since`.

    cpdef Phase enter(self, Phase phase) noexcept nogil  # It returns the phase that it leaves.
    cdef int check(self) except -1 nogil  # It ticks, and raises Stopped if the task was told to stop.
