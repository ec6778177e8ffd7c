# Runs one compiled function over records, and hands to the interpreter each one that the compiled code gives up.
# A record is a mapper's input, a key with its values, or the argument of a key function. A Machine borrows its
# workspace's memory and serves one thread, which holds the GIL.
cimport cython
from libc.stdint cimport int64_t, uint64_t

from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter
from engine._core.sinks.sink cimport Sink

from .journal cimport Mirrors
from .output cimport Output
from .records cimport Source
from .tagged cimport Frame, Value

ctypedef int (*EntryPoint)(Frame* frame, const Value* constants, Value key, Value value) noexcept


@cython.final
cdef class Workspace:
    cdef Buffer arena, pairs, data, lasting, mirrors


@cython.final
cdef class Machine:
    cdef Meter meter
    cdef Sink out
    cdef bint is_last  # No native mapper comes next.
    cdef bint drains  # `out` handles the pairs at once.
    cdef object supervisor
    cdef Workspace workspace
    cdef Frame frame
    cdef Output output
    cdef Mirrors mirrors
    cdef list kept, mirrored, writes  # The lists that the frame, the mirrors and the output borrow.
    cdef object may_count

    cdef EntryPoint program  # Or NULL, while there is none.
    cdef const Value* constants
    cdef list constant_objects, watched
    cdef bint is_checked  # Nothing but compiled code has run since `watched` was checked.

    cdef bint is_alone    # No Python code of the user's runs between two calls of run_all(), so state can stay native.

    cdef public bint is_paused  # Records go straight to the interpreter.
    cdef readonly uint64_t compiled_records, records
    cdef uint64_t next_review, returns

    cdef int run_all(self, Source source, Sink interpreter) except -1
    cdef bint evaluate(self, Source source) except -1  # Of one record; if true, its pairs lie in `output`.
    cdef int count_records(self, size_t count) except -1  # Also those that a paused machine was not given.
    cdef int distrust(self) except -1  # Python code of the user's may have run.

    cdef bint is_ready(self, Source source, size_t index) except -1
    cdef bint has_widened(self, int outcome, Source source, size_t index) except -1
    cdef int interpret(self, Source source, size_t index, Sink interpreter) except -1
    cdef int run_program(self, Source source, size_t* position, Sink interpreter) except -1
    cdef int end_effects(self, int outcome, int64_t offset) except -1
    cdef int pass_counts(self) except -1
    cdef int pass_pairs(self, Source source, size_t first, size_t end, Sink interpreter) except -1


cdef bint is_refusal(object error)  # Whether a sink may have raised it because of one pair.
cdef int copy_pairs(Output* output, Sink out, int64_t offset) except -1  # Leaves `output` empty.
