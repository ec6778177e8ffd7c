"""Runs a compiled reducer. Each key with its values is one record, which the interpreter can be given again."""
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint64_t

cimport engine._core.codec.values as stored
from engine._core.base.kernels cimport Key, Segment
from engine._core.base.memory cimport Buffer, free_buffer
from engine._core.base.meter cimport USER_CODE, Phase
from engine._core.codec.keys cimport decode_key
from engine._core.shuffle.groups cimport Groups
from engine._core.shuffle.order cimport Order
from engine._core.shuffle.segments cimport Segments
from engine._core.sinks.sink cimport ObjectSink, Sink

from .bridge cimport by_function
from .held_values cimport HeldValues
from .machine cimport Machine, copy_pairs, is_refusal
from .output cimport Output, decode
from .records cimport Source, load_key
from .sums cimport Total, add_to, total_of
from .tagged cimport (
    INT, LIST, STR, TUPLE, Frame, Value, absent, give_up, has_failed, integer, items_of, make, new_sequence, none, real,
    sized,
)

from engine.jit.runtime.machine import REVIEW_RECORDS
from engine.jit.runtime.samples import Samples

cpdef enum:
    MAX_FIELDS = 16  # Of a tuple that is read without being built.

cdef enum:
    BATCH_KEYS = 256
    BATCH_BYTES = 64 << 10
    MANY_VALUES = 512  # A key with so many is a batch of its own.
    VALUES_BETWEEN_POLLS = 1 << 12
    REPLAYED_BYTES = 32 << 10
    SAMPLED_KEYS = 32
    SAMPLED_VALUES = 8
    SAMPLED_BYTES = 256 << 10


cdef struct Reader:
    # The `values` of the key under way. Generated code reads the first two fields.
    uint64_t left
    uint64_t has_ended  # A loop has met the end.
    const uint8_t* next
    const uint8_t* latest
    PyObject* batch
    Value[MAX_FIELDS] fields


cdef struct HeldKey:
    size_t key_start  # In the batch's `key_bytes`.
    size_t key_size
    size_t spelling_size
    size_t values_start  # In the held values' buffer.
    uint64_t count


@cython.final
cdef class KeyBatch(Source):
    # The records are the `count` keys from `first` on, of the `held` that have been read.
    cdef Groups groups
    cdef HeldValues values
    cdef Sink out
    cdef object reduce
    cdef Buffer key_bytes, scratch
    cdef HeldKey[BATCH_KEYS] keys
    cdef size_t first, held
    cdef Reader reader
    cdef uint64_t passed_early  # The pairs that a lone key has passed on, before it was known to finish.
    cdef object interruption    # What was raised within an operation.

    def __dealloc__(self):
        free_buffer(&self.key_bytes)
        free_buffer(&self.scratch)

    cdef bint fill(self) except -1:
        # Returns whether the last key has many values.
        cdef HeldKey* held
        cdef const Key* key = &self.groups.key
        self.values.clear()
        self.held = self.key_bytes.size = 0
        self.reader.latest = NULL
        while self.held < BATCH_KEYS and self.values.buffer.size + self.key_bytes.size < BATCH_BYTES:
            if not self.groups.next_group():
                break
            held = &self.keys[self.held]
            held[0] = HeldKey(self.key_bytes.size, key.size, key.spelling_size, self.values.buffer.size, 0)
            stored.append_padded(&self.key_bytes, key.data, key.size)
            if key.spelling_size:
                stored.append_padded(&self.key_bytes, key.spelling, key.spelling_size)
            held.count = self.values.take(self.groups)
            self.held += 1
            if held.count >= MANY_VALUES or self.values.mapped != NULL:
                return True
        return False

    cdef inline Key key_at(self, size_t index) noexcept:
        cdef const HeldKey* held = &self.keys[self.first + index]
        cdef const uint8_t* data = self.key_bytes.data + held.key_start
        return Key(data, held.key_size, data + held.key_size, held.spelling_size)

    cdef inline const uint8_t* values_at(self, size_t index) noexcept:
        if self.values.mapped != NULL and self.first + index + 1 == self.held:
            return self.values.mapped
        return self.values.buffer.data + self.keys[self.first + index].values_start

    cdef bint load(self, Frame* frame, size_t index, Value* key, Value* value) noexcept:
        cdef Key encoded = self.key_at(index)
        self.reader.left, self.reader.has_ended = self.keys[self.first + index].count, False
        self.reader.next = self.values_at(index)
        key[0], value[0] = load_key(frame, &encoded), make(INT, <uint64_t>&self.reader)
        return not (has_failed(key[0]) or self.passed_early or self.interruption is not None)

    cdef tuple sample(self, size_t index):
        # The first values of this key and the next ones, and the value that was read last.
        cdef const uint8_t* position
        cdef const uint8_t* end
        cdef Key key
        cdef size_t i, _, size = 0
        keys, values = Samples(), Samples()
        try:
            if self.reader.latest != NULL:
                values.append(stored.decode_value(self.reader.latest))
            for i in range(index, min(self.count, index + SAMPLED_KEYS)):
                key, position = self.key_at(i), self.values_at(i)
                keys.append(decode_key(&key, &self.scratch))
                for _ in range(min(self.keys[self.first + i].count, SAMPLED_VALUES * SAMPLED_KEYS // self.count + 4)):
                    end = stored.skip_value(position)
                    size += end - position
                    if size < SAMPLED_BYTES:
                        values.append(stored.decode_value(position))
                    position = end
        except Exception:
            pass  # The interpreter reports a value that cannot be unpickled, if the reducer reads it.
        return keys, values

    cdef int interpret(self, size_t index, Sink _) except -1:
        cdef Replay replay = Replay(self.out.meter)
        cdef size_t i, later_keys = self.held - self.first - index - 1
        cdef uint64_t later_values = 0
        cdef Sink out = self.out
        if self.interruption is not None:
            if not is_refusal(self.interruption):
                raise self.interruption
            self.passed_early = 0  # The job has failed, and the interpreter finds the pair to blame.
        replay.values, replay.left = self.values, self.keys[self.first + index].count
        replay.segment = Segment(self.key_at(index), self.values_at(index), 0, 0)
        if self.passed_early:
            out, self.passed_early = Rest(out.meter, out, self.passed_early), 0
        for i in range(self.held - later_keys, self.held):
            later_values += self.keys[i].count
        self.groups.groups -= later_keys  # A reducer that reads these counters must not see the later keys.
        self.groups.records -= later_values
        self.reduce(Groups(replay, Order()), out, 1)
        if self.interruption is not None:
            raise self.interruption
        self.groups.groups += later_keys
        self.groups.records += later_values
        return 0


@cython.final
cdef class Replay(Segments):
    # One held key. Its values come in short segments, so that the pages behind them can be freed.
    cdef HeldValues values
    cdef uint64_t left

    cdef int advance(self) except -1 nogil:
        cdef const uint8_t* start = self.segment.values + self.segment.values_size
        cdef const uint8_t* end = start
        cdef uint64_t count = 0
        while count < self.left and end - start < REPLAYED_BYTES:
            end = stored.skip_value(end)
            count += 1
        self.values.passed(start)
        self.segment.values, self.segment.values_size, self.segment.count = start, end - start, count
        self.left -= count
        return count > 0


@cython.final
cdef class Rest(ObjectSink):
    # Drops the first pairs, which compiled code has passed on already.
    cdef Sink out
    cdef uint64_t dropped

    def __init__(self, meter, Sink out, uint64_t dropped):
        self.out, self.dropped = out, dropped

    cdef int write(self, key, value) except -1:
        return self.out.put(key, value) if self.received > self.dropped else 0


def reduce_compiled(Machine machine not None, Groups groups not None, HeldValues values not None, reduce):
    """Reduce all the groups. `reduce(groups, out, most)` is the interpreter, for at most so many keys."""
    cdef KeyBatch batch = KeyBatch.__new__(KeyBatch)
    cdef uint64_t before
    cdef bint ends_with_many
    cdef Phase outer = machine.meter.enter(USER_CODE)
    batch.groups, batch.values, batch.out, batch.reduce = groups, values, machine.out, reduce
    batch.reader.batch = <PyObject*>batch
    try:
        while groups.more or not groups.started:
            if machine.is_paused:
                before = groups.groups
                machine.distrust()
                reduce(groups, machine.out, REVIEW_RECORDS)
                machine.count_records(groups.groups - before)
                continue
            ends_with_many = batch.fill()
            batch.first, batch.count = 0, batch.held - ends_with_many
            run(machine, batch)
            batch.first, batch.count = batch.count, ends_with_many
            run(machine, batch)
        groups.next_group()  # This notes the size of the last key.
    finally:
        values.clear()
    machine.meter.enter(outer)


cdef int run(Machine machine, KeyBatch batch) except -1:
    if batch.count:
        machine.run_all(batch, batch.out)
        batch.passed_early = 0
        with nogil:  # The thread that reports on the task needs the GIL now and then.
            machine.meter.check()
    return 0


cdef bint poll(Reader* reader) noexcept:
    cdef KeyBatch batch = <KeyBatch>reader.batch
    try:
        with nogil:
            batch.values.passed(reader.next)
            batch.out.meter.check()
    except BaseException as error:
        batch.interruption = error
        return False
    return True


cdef inline Value read(Frame* frame, const uint8_t** position) noexcept:
    cdef const uint8_t* p = position[0]
    cdef size_t size
    if p[0] < stored.NONE:
        position[0] = p + 1
        return integer(p[0])
    if p[0] == stored.FLOAT:
        position[0] = p + 9
        return real(stored.float_at(p))
    if p[0] == stored.INT32:
        position[0] = p + 5
        return integer(stored.int_at(p))
    if p[0] == stored.STR:
        p = stored.body_at(p, &size)
        position[0] = p + size
        return sized(STR, p, size)
    return decode(frame, position, 0)


cdef inline bint step(Reader* reader) noexcept:
    reader.latest = reader.next
    reader.left -= 1
    return reader.left % VALUES_BETWEEN_POLLS != VALUES_BETWEEN_POLLS - 1 or poll(reader)


cdef Value next_value(Frame* frame, Value values, Value _) noexcept:
    # The caller has seen that one is left.
    cdef Reader* reader = <Reader*>values.word
    cdef Value value = read(frame, &reader.next) if step(reader) else give_up()
    return give_up() if has_failed(value) else value


cdef Value next_fields(Frame* frame, Value values, Value width) noexcept:
    # Like next_value(), for a tuple of that width, which lasts only until the next call. Any other value gives None.
    cdef Reader* reader = <Reader*>values.word
    cdef size_t i
    if not step(reader):
        return give_up()
    if reader.next[0] != stored.TUPLE or reader.next[1] != width.word:
        return none()
    reader.next += 2
    for i in range(width.word):
        reader.fields[i] = read(frame, &reader.next)
        if has_failed(reader.fields[i]):
            return give_up()
    return sized(TUPLE, reader.fields, width.word)


cdef Value list_values(Frame* frame, Value values, Value _) noexcept:
    cdef Reader* reader = <Reader*>values.word
    cdef Value made = new_sequence(frame, LIST, reader.left)
    cdef Value* item
    if has_failed(made):
        return made
    item, reader.has_ended = items_of(made), True
    while reader.left:
        item[0] = read(frame, &reader.next) if step(reader) else give_up()
        if has_failed(item[0]):
            return give_up()
        item += 1
    return made


cdef Value sum_values(Frame* frame, Value values, Value start) noexcept:
    # `start` is an INT.
    cdef Reader* reader = <Reader*>values.word
    cdef const uint8_t* first = reader.next
    cdef uint64_t count = reader.left
    cdef Total total = Total(False, <int64_t>start.word, 0, 0)
    cdef Value items
    reader.has_ended = True
    while reader.left:
        if not step(reader):
            return give_up()
        if not add_to(&total, read(frame, &reader.next)):
            reader.next, reader.left = first, count
            items = list_values(frame, values, absent())
            return items if has_failed(items) else by_function(frame, "sum", items, start, absent())
    return total_of(&total)


cdef Value pass_early(Frame* frame, Value values, Value _) noexcept:
    # Makes room for more pairs of a lone key. If it is given up later, the interpreter gives the same pairs first.
    cdef KeyBatch batch = <KeyBatch>(<Reader*>values.word).batch
    cdef Output* output = <Output*>frame.output
    if batch.count != 1 or not output.count:
        return give_up()
    batch.passed_early += output.count
    try:
        copy_pairs(output, batch.out, -1)
        batch.out.drain()
    except BaseException as error:
        batch.interruption = error
        batch.out.discard()
        return give_up()
    return none()


OPERATIONS = {
    "next_value": <size_t>next_value, "next_fields": <size_t>next_fields, "list_values": <size_t>list_values,
    "sum_values": <size_t>sum_values, "pass_early": <size_t>pass_early,
}
