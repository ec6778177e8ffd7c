"""The sink that runs a compiled mapper."""
cimport cython
from libc.stdint cimport int64_t

from engine._core.sinks.cells cimport Block
from engine._core.sinks.columns cimport Columns, ColumnSink
from engine._core.sinks.sink cimport BATCH_PAIRS, Records, Sink

from .machine cimport Machine
from .records cimport Source, of_batch, of_columns, of_lines, of_objects, of_rows


@cython.final
cdef class CompiledMapper(ColumnSink):
    """Takes records in every form that readers have, and maps them as `interpreter` would."""

    cdef Machine machine
    cdef Sink interpreter
    cdef int64_t[BATCH_PAIRS] batch_offsets

    def __init__(self, meter, Machine machine not None, Sink interpreter not None):
        self.machine, self.interpreter, self.offsets = machine, interpreter, self.batch_offsets
        self.forget_batch_offsets()

    cpdef int put(self, key, value) except -1:
        self.drain()
        if self.machine.is_paused:
            self.interpreter.put(key, value)
            return self.machine.count_records(1)
        self.machine.distrust()  # A reader in Python may share the mapper's globals.
        self.machine.is_alone = False
        return self.map_all(of_objects(key, value, self.meter.offset))

    cdef int take_records(self, const Records* records) except -1 nogil:
        if self.machine.is_paused:
            self.interpreter.take_records(records)
            with gil:
                return self.machine.count_records(records.count)
        with gil:
            self.machine.is_alone = True
            return self.map_all(of_lines(records))

    def take_json_lines(self, lines, shape, decoding):
        """Map the record that each line of a scanner stands for, and return how many of them ran compiled.

        `decoding(meter, sink)` is to pass the others on to that sink, as objects.
        """
        before = self.machine.compiled_records
        cdef Sink interpreter = self.interpreter
        self.drain()
        self.interpreter, self.machine.program = decoding(self.meter, interpreter), NULL
        try:
            with self.machine.supervisor.parsing_json(shape):
                lines.feed(self)
        finally:
            self.interpreter, self.machine.program = interpreter, NULL
        return self.machine.compiled_records - before

    cdef int take_rows(self, const Block* block, bint is_text) except -1 nogil:
        cdef size_t i
        if self.machine.is_paused:
            return 0
        for i in range(block.count):
            if block.rows[i].is_empty:
                return 0  # Only the reader knows what an empty line stands for.
        with gil:
            self.machine.is_alone = True
            self.meter.records_read += block.count  # The reader does that only afterwards.
            self.map_all(of_rows(block, is_text))
            self.meter.records_read -= block.count
        return 1

    cdef int take_columns(self, const Columns* rows, list objects) except -1 nogil:
        with gil:
            return self.map_all(of_columns(rows))

    cdef int consume(self) except -1 nogil:
        with gil:
            self.map_all(of_batch(self))
            self.forget_batch_offsets()
        return 0

    cdef void forget_batch_offsets(self) noexcept:
        cdef size_t i
        for i in range(<size_t>BATCH_PAIRS):
            self.batch_offsets[i] = -1

    cdef int map_all(self, Source source) except -1:
        return self.machine.run_all(source, self.interpreter)
