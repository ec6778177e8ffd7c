cimport cython
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec


class Stopped(BaseException):
    """Unwinds a task that was told to stop. It is no Exception, so that users' handlers let it pass."""


cdef double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + time.tv_nsec * 1e-9


cdef int raise_stopped() except -1 with gil:
    raise Stopped


@cython.final
cdef class Meter:
    def __cinit__(self):
        self.offset = -1
        self.since = now()

    cpdef Phase enter(self, Phase phase) noexcept nogil:
        cdef Phase previous = self.phase
        cdef double time = now()
        self.seconds[<int>previous] += time - self.since
        self.since = time
        self.phase = phase
        return previous

    cdef int check(self) except -1 nogil:
        self.ticks += 1
        if self.stopped:
            return raise_stopped()
        return 0

    def times(self):
        """Seconds so far in each phase, by its name in lower case."""
        times = {phase.name.lower(): self.seconds[phase] for phase in Phase}
        times[Phase(self.phase).name.lower()] += max(0.0, now() - self.since)
        return times
