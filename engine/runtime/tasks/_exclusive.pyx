"""Lets the threads of users' code share a writer, at almost no cost when there is only one thread."""
cimport cython
from cpython.pythread cimport PyThread_get_thread_ident
from posix.unistd cimport usleep

cdef enum:
    PAUSE_MICROSECONDS = 100


@cython.final
cdef class ExclusiveWriter:
    """Passes each `write` on to `target`, for one thread at a time.

    The GIL guards `depth` and `owner`, so no system lock is needed. A thread that has to wait polls.
    """

    cdef public object target
    cdef size_t depth  # How many calls of the owner are in progress; a target may call `write` again.
    cdef long owner

    def __init__(self, target):
        self.target = target

    cdef int enter(self) except -1:
        cdef long thread = PyThread_get_thread_ident()
        while self.depth and self.owner != thread:
            with nogil:
                usleep(PAUSE_MICROSECONDS)
        self.owner = thread
        self.depth += 1
        return 0

    def write(self, output_name, key, value):
        """Write a pair to the extra output of that name."""
        self.enter()
        try:
            self.target(output_name, key, value)
        finally:
            self.depth -= 1

    def __enter__(self):
        """Keep other threads out until the block ends."""
        self.enter()

    def __exit__(self, kind, error, traceback):
        self.depth -= 1
