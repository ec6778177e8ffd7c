"""The loop around compiled code: what makes a record stand, and what takes it back."""
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint64_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer, append, free_buffer, reserve
from engine._core.base.meter cimport USER_CODE, Meter, Phase
from engine._core.codec.keys cimport decode_key
from engine._core.codec.values cimport decode_value
from engine._core.sinks.sink cimport BATCH_BYTES, BATCH_PAIRS, Pair, Sink, end_pairs

from .bridge cimport from_object, to_object
from .journal cimport MAX_MIRRORS
from .output cimport MAX_COUNTERS, Count, Increment, Output
from .records cimport Source
from .state cimport end_changes, prepare_changes, write_back
from .tables cimport forget_mirrors, is_python_table, new_table
from .tagged cimport DICT, OBJECT, Entry, Frame, Table, Value, absent, has_failed, integer, make

from engine._core.shuffle.collector import Collector
from engine.errors import TaskError
from engine.jit.runtime.lookups import are_unchanged

cpdef enum:
    # What compiled code returns. A greater number names the place where it gave up.
    DONE = 0
    OTHER_TYPES = 1  # The record's types are not those that the code was made for.
    TOO_LARGE = 2
    FIRST_SITE = 3

    REVIEW_RECORDS = 2048

cdef enum:
    RECORDS_BETWEEN_POLLS = 64
    MAX_PAIRS = 1 << 15  # Of one record.

COUNTER_LIMIT = MAX_COUNTERS


@cython.final
cdef class Workspace:
    """The memory of compiled code: `size` bytes in all, of which only those that are touched cost anything."""

    def __cinit__(self, size_t size):
        set_aside(&self.arena, size // 4)
        set_aside(&self.data, size // 8)
        set_aside(&self.pairs, (MAX_PAIRS + BATCH_PAIRS) * sizeof(Pair))
        set_aside(&self.lasting, size // 8)
        set_aside(&self.mirrors, size // 2)

    def __dealloc__(self):
        free_buffer(&self.arena)
        free_buffer(&self.data)
        free_buffer(&self.pairs)
        free_buffer(&self.lasting)
        free_buffer(&self.mirrors)


cdef int set_aside(Buffer* part, size_t size) except -1:
    reserve(part, size)
    part.capacity &= ~<size_t>7
    return 0


@cython.final
cdef class Machine:
    """Turns records into pairs for `out` as the interpreter would, through the program that `supervisor` installs.

    For each record:
    1. The program runs. Its pairs, counts and writes wait in `output`.
    2. If it finishes, they stand. The pairs go on to `out` in batches.
    3. Otherwise they are dropped, all that stands is passed on, and the interpreter takes the record from its start.
    4. The interpreter may have changed anything, so the names that the program rests on are then looked up again.
    """

    def __init__(self, Meter meter not None, Sink out, bint is_last, bint only_numbers, supervisor,
                 Workspace workspace not None):
        self.meter, self.out, self.is_last, self.supervisor, self.workspace = meter, out, is_last, supervisor, workspace
        # No pair may stay in a writer's batch, where its failure would lose its record. The shuffle refuses none.
        self.drains = not isinstance(out, Collector)
        self.kept, self.mirrored, self.writes, self.may_count = [], [], [], supervisor.may_count
        self.frame.kept, self.frame.mirrors, self.frame.output = <PyObject*>self.kept, &self.mirrors, &self.output
        self.frame.end = workspace.arena.data + workspace.arena.capacity
        self.mirrors.memory, self.mirrors.kept = workspace.mirrors, <PyObject*>self.mirrored
        self.output.data, self.output.capacity = workspace.data.data, workspace.data.capacity
        self.output.pairs, self.output.max_pairs = <Pair*>workspace.pairs.data, MAX_PAIRS + BATCH_PAIRS
        self.output.only_numbers = only_numbers
        self.output.may_count, self.output.writes = <PyObject*>self.may_count, <PyObject*>self.writes
        self.next_review = REVIEW_RECORDS

    def __dealloc__(self):
        free_buffer(&self.output.scratch)

    def release(self):
        """No more records will come. This frees what it and its supervisor would keep alive for each other."""
        write_back(&self.mirrors)
        self.program, self.is_paused = NULL, False
        self.supervisor = self.may_count = self.out = self.constant_objects = self.watched = None

    @property
    def python_calls(self):
        """How often compiled code has had Python do something for it."""
        return self.frame.python_calls

    def install(self, size_t address, list constants not None, list watched not None):
        """Use that machine code from now on. Returns false if its constants do not fit.

        Each constant is a pair of an object and whether it is to stay an OBJECT, whatever its type.
        """
        cdef Frame* lasting = &self.output.lasting
        cdef Value* slots = <Value*>self.workspace.lasting.data
        cdef Value table
        self.program, self.constant_objects, self.watched = NULL, [constants], watched
        lasting.top, lasting.kept = <uint8_t*>(slots + len(constants)), <PyObject*>self.constant_objects
        lasting.end = self.workspace.lasting.data + self.workspace.lasting.capacity
        if lasting.top > lasting.end:
            return False
        self.constants, self.mirrors.count = slots, 0
        for constant, stays_object in constants:
            slots[0] = make(OBJECT, <uint64_t><PyObject*>constant) if stays_object else from_object(lasting, constant)
            if has_failed(slots[0]):
                return False
            if (is_python_table(constant) or type(constant) is list) and self.mirrors.count < MAX_MIRRORS:
                self.mirrors.each[self.mirrors.count].original = <PyObject*>constant
                self.mirrors.count += 1
            slots += 1
        self.mirrors.of_constants = self.mirrors.count
        forget_mirrors(&self.mirrors)
        table = new_table(lasting, integer(DICT), absent())
        if has_failed(table):
            return False
        self.output.counts, self.program, self.is_checked = <Table*>table.word, <EntryPoint>address, True
        return True

    cdef int distrust(self) except -1:
        self.is_checked = False
        write_back(&self.mirrors)
        forget_mirrors(&self.mirrors)
        return 0

    cdef int run_all(self, Source source, Sink interpreter) except -1:
        cdef Phase outer = self.meter.enter(USER_CODE)
        cdef int64_t outer_offset = self.meter.offset
        cdef size_t index = 0
        cdef int outcome
        self.is_checked = False  # The task may have gone on to another split.
        while index < source.count:
            if self.is_ready(source, index):
                outcome = self.run_program(source, &index, interpreter)
                if outcome == DONE:
                    continue
                if self.has_widened(outcome, source, index):
                    continue
                self.supervisor.returned(outcome)
            self.interpret(source, index, interpreter)
            index += 1
        if not self.is_alone:
            write_back(&self.mirrors)
        self.meter.offset = outer_offset
        self.meter.enter(outer)
        return self.count_records(source.count)

    cdef inline bint is_ready(self, Source source, size_t index) except -1:
        # Whether there is a program that holds. If there is none, it asks for one that fits this record.
        while not self.is_paused:
            if self.program != NULL and (self.is_checked or are_unchanged(self.watched)):
                self.is_checked = True
                return True
            write_back(&self.mirrors)
            self.supervisor.prepare(source.sample(index), False)
        return False

    cdef bint has_widened(self, int outcome, Source source, size_t index) except -1:
        # A wrong guess at what a container holds looks like any other way out, so now and then one is looked into.
        self.returns += 1
        if outcome != OTHER_TYPES and self.returns > 8 and self.returns & (self.returns - 1):
            return False
        return self.supervisor.prepare(source.sample(index), True)

    cdef bint evaluate(self, Source source) except -1:
        cdef Value key, value
        cdef int outcome = TOO_LARGE
        while self.is_ready(source, 0):
            self.frame.top, self.output.size, self.output.count = self.workspace.arena.data, 0, 0
            outcome = self.program(&self.frame, self.constants, key, value) if source.load(
                &self.frame, 0, &key, &value
            ) else TOO_LARGE
            if self.frame.has_effects:
                outcome = self.end_effects(outcome, -1)
                write_back(&self.mirrors)
            if outcome == DONE:
                break
            if not self.has_widened(outcome, source, 0):
                self.supervisor.returned(outcome)
                self.distrust()
                break
        self.compiled_records += outcome == DONE
        self.count_records(1)
        return outcome == DONE

    cdef int count_records(self, size_t count) except -1:
        self.records += count
        if self.records >= self.next_review:
            if self.is_paused:
                self.distrust()
            self.supervisor.review()
            if self.is_paused:
                write_back(&self.mirrors)
            self.next_review = self.records + REVIEW_RECORDS
        return 0

    cdef int interpret(self, Source source, size_t index, Sink interpreter) except -1:
        write_back(&self.mirrors)
        source.interpret(index, interpreter)
        self.distrust()
        return 0

    cdef int run_program(self, Source source, size_t* position, Sink interpreter) except -1:
        # Runs records from `position` on, and moves it past those that are done. Nothing waits when this returns.
        cdef Frame* frame = &self.frame
        cdef Output* output = &self.output
        cdef uint8_t* arena = self.workspace.arena.data
        cdef size_t first = position[0], index = first, size, count
        cdef Value key, value
        cdef int outcome = DONE
        while index < source.count:
            frame.top, size, count = arena, output.size, output.count
            outcome = self.program(frame, self.constants, key, value) if source.load(
                frame, index, &key, &value
            ) else TOO_LARGE
            if frame.has_effects:
                outcome = self.end_effects(outcome, source.offset(index))
            if outcome != DONE:
                output.size, output.count = size, count
                write_back(&self.mirrors)
                break
            index += 1
            if not self.is_last or output.count >= BATCH_PAIRS or output.size >= BATCH_BYTES:
                self.pass_pairs(source, first, index, interpreter)
                first = index
            if not index % RECORDS_BETWEEN_POLLS:
                with nogil:  # The thread that reports on the task needs the GIL now and then.
                    self.meter.check()
        self.pass_pairs(source, first, index, interpreter)
        self.pass_counts()
        self.compiled_records += index - position[0]
        position[0] = index
        return outcome

    cdef int end_effects(self, int outcome, int64_t offset) except -1:
        # Lets a finished record's counts, writes and changes stand, and drops those of any other.
        cdef Increment* increment = self.output.increments
        cdef list changes = None
        self.frame.has_effects, self.output.increments = False, NULL
        if self.frame.journal != NULL and outcome == DONE:
            changes = prepare_changes(&self.frame)
            outcome = TOO_LARGE if changes is None else DONE
        try:
            if self.writes:
                self.meter.offset = offset
                if outcome == DONE and not self.supervisor.write(self.writes):
                    outcome = TOO_LARGE
                self.writes.clear()
        finally:
            if self.frame.journal != NULL:
                end_changes(&self.frame, changes if outcome == DONE else None)
        if self.kept:
            latest = self.kept[len(self.kept) - 1]
            self.kept.clear()
            if outcome != DONE and isinstance(latest, BaseException) and not isinstance(latest, Exception):
                raise latest
        while increment != NULL and outcome == DONE:
            increment.count.total += increment.amount
            increment.count.is_touched = True
            increment = increment.earlier
        return outcome

    cdef int pass_counts(self) except -1:
        cdef Entry* entry
        cdef Count* count
        cdef size_t i
        for i in range(self.output.counts.used):
            entry = &self.output.counts.entries[i]
            count = <Count*>entry.value.word
            if count.is_touched:
                self.supervisor.count(*to_object(entry.key), count.total)
                count.total, count.is_touched = 0, False
        return 0

    cdef int pass_pairs(self, Source source, size_t first, size_t end, Sink interpreter) except -1:
        # The pairs that wait are those of the records from `first` up to `end`.
        cdef size_t index
        if not self.is_last and self.out.offsets == NULL:
            if self.output.count:
                write_back(&self.mirrors)
                self.meter.offset = source.offset(first)
            return put_pairs(&self.output, self.out)
        if self.output.count:
            write_back(&self.mirrors)  # A combiner or a writer of the user's may look at the same globals.
        try:
            copy_pairs(&self.output, self.out, source.offset(first) if first < end else -1)
            if self.drains:
                self.out.drain()
        except Exception as error:
            # Records that have changed state would not do the same again, and might fail for another reason.
            if not (self.is_last and is_refusal(error)) or self.supervisor.keeps_state:
                raise
            refusal = error
        else:
            return 0
        # A writer refused a pair. The job has failed, and the interpreter finds the record to blame.
        self.out.discard()
        for index in range(first, end):
            self.interpret(source, index, interpreter)
        raise refusal


cdef bint is_refusal(object error):
    return isinstance(error, Exception) and not isinstance(error, (TaskError, OSError, MemoryError))


cdef int put_pairs(Output* output, Sink out) except -1:
    # A batch mapper or a program comes next, which reads the offset of each pair's record from the meter.
    cdef size_t i, count = output.count
    cdef const uint8_t* start
    cdef Key key
    output.count = output.size = 0
    for i in range(count):
        start = output.data + output.pairs[i].start
        key = Key(start, output.pairs[i].key_size, start + output.pairs[i].key_size, output.pairs[i].spelling_size)
        out.put(decode_key(&key, &output.scratch), decode_value(key.spelling + key.spelling_size))
    return 0


cdef int copy_pairs(Output* output, Sink out, int64_t offset) except -1:
    # If `out` wants offsets, all the pairs are of one record.
    cdef const Pair* pairs = output.pairs
    cdef size_t i, taken, start, end, left = output.count, size = output.size
    cdef Pair* copies
    output.count = output.size = 0
    while left:
        taken = min(left, BATCH_PAIRS - out.pending)
        start, end = pairs[0].start, pairs[taken].start if taken < left else size
        copies = out.pairs + out.pending
        for i in range(taken):
            copies[i] = pairs[i]
            copies[i].start += out.data.size - start
        for i in range(0 if out.offsets == NULL else taken):
            out.offsets[out.pending + i] = offset
        append(&out.data, output.data + start, end - start)
        end_pairs(out, taken)
        pairs, left = pairs + taken, left - taken
    return 0
