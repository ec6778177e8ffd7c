# distutils: include_dirs = engine/include
"""The engine's side of include/mrengine.h: sinks that call users' compiled functions."""
cimport cython
from cpython.exc cimport PyErr_Occurred
from libc.stdint cimport int64_t, uint8_t, uint32_t, uintptr_t
from libc.string cimport memset, strcmp, strlen

from engine._core.base.kernels cimport (
    Key, mr_add_checked, mr_find_words, mr_likely, mr_load64, mr_store64, mr_utf8_prefix,
)
from engine._core.base.memory cimport Buffer, append, append_byte, at_hand, free_buffer, reserve
from engine._core.calls.key_watcher cimport KeyWatcher
from engine._core.codec.keys cimport KEY_BYTES, KEY_STR, key_to_value, put_text_key, put_value_as_key
from engine._core.codec.values cimport (
    AS_VALUE, BYTES, FLOAT, MAX_NESTING, NONE, STR, TUPLE, append_padded, body_at, decode_text, decode_value,
    encode_value, float_at, int_at, is_int, put_bytes, put_float, put_header, put_int, skip_value,
)
from engine._core.sinks.sink cimport (
    BATCH_BYTES, BATCH_PAIRS, MAX_PAIR_BYTES, Pair, Records, Sink, Span, end_pair, end_pairs, key_at, value_at,
)

from engine.errors import blame

include "../../include/mrengine.pxd"  # It cannot be a cimport, since "include" is a keyword.

VERSION = MRE_VERSION.decode()

cdef enum:
    COUNTS_SIZE = 1024  # Counters are passed on to Python once they take this many bytes.
    QUEUE_SIZE = 512  # mre_emit() queues up to this many pairs of a word and an int without calling the engine.


cdef inline mre_item item_at(const uint8_t* value) noexcept nogil:
    cdef mre_item item = mre_none()
    if is_int(value[0]):
        return mre_int(int_at(value))
    if value[0] == FLOAT:
        return mre_float(float_at(value))
    if value[0] == STR or value[0] == BYTES:
        item.kind = MRE_TEXT if value[0] == STR else MRE_BYTES
        item.data = <const char*>body_at(value, &item.size)
    elif value[0] == TUPLE:
        item.kind, item.data = MRE_TUPLE, <const char*>value
        body_at(value, &item.size)
    elif value[0] != NONE:
        item.kind, item.data = MRE_OTHER, <const char*>value
    return item


cdef void read_field(const mre_item* item, size_t index, mre_item* field) noexcept nogil:
    cdef const uint8_t* value
    cdef size_t size, _
    if item.kind == MRE_FIELDS and index < item.size:
        field[0] = (<const mre_item*>item.data)[index]
    elif item.kind == MRE_TUPLE and index < item.size:
        value = body_at(<const uint8_t*>item.data, &size)
        for _ in range(index):
            value = skip_value(value)
        field[0] = item_at(value)


cdef size_t find_words(mre_task* task, const mre_item* text, size_t* at, uint32_t* edges, size_t limit) noexcept nogil:
    return mr_find_words(<const uint8_t*>text.data, at, text.size, text.kind == MRE_TEXT, edges, limit)


cdef int refuse(const char* reason) except -1 with gil:
    raise ValueError(reason.decode(errors="replace"))


cdef int check_text(const uint8_t* text, size_t size) except -1 with gil:
    decode_text(text, size)  # This lets surrogates pass, and raises for anything else that is not UTF-8.
    return 0


cdef int put_item(Buffer* out, const mre_item* item, int depth) except -1 nogil:
    cdef const uint8_t* data = <const uint8_t*>item.data
    cdef size_t i
    if item.kind == MRE_INT:
        return put_int(out, item.integer)
    if item.kind == MRE_FLOAT:
        return put_float(out, item.real)
    if item.kind == MRE_NONE:
        return append_byte(out, NONE)
    if item.size > MAX_PAIR_BYTES or depth > MAX_NESTING or (data == NULL and item.size):
        return refuse("it emitted an item that is too large, too deep or has no data")
    if item.kind == MRE_TEXT or item.kind == MRE_BYTES:
        put_bytes(out, STR if item.kind == MRE_TEXT else BYTES, data, item.size)
        if item.kind == MRE_TEXT and mr_utf8_prefix(out.data + out.size - item.size, item.size) < item.size:
            check_text(data, item.size)
        return 0
    if item.kind == MRE_FIELDS:
        put_header(out, TUPLE, item.size)
        for i in range(item.size):
            put_item(out, <const mre_item*>data + i, depth + 1)
        return 0
    if data == NULL or (item.kind != MRE_TUPLE and item.kind != MRE_OTHER):
        return refuse("it emitted an item of no known kind")
    return append_padded(out, data, skip_value(data) - data)


@cython.final
cdef class Caller:
    """A task as the user's functions see it. They are given by their addresses, and `finish` may be 0."""

    cdef mre_task task
    cdef mre_pair_function each
    cdef mre_finish_function finish
    cdef Sink out
    cdef object increment
    cdef bint failed  # A call into the engine returned -1, whether or not the user's code noticed.
    cdef mre_queued_[QUEUE_SIZE] queue
    cdef Buffer state, parameter, key
    cdef Buffer counts  # Each counter is an int64, and then its group and its name with a NUL after each.

    def __init__(self, Sink out not None, uintptr_t each, uintptr_t finish, size_t state_size, parameter, increment):
        if not each:
            raise ValueError("the compiled function is NULL")
        self.out = out
        self.each, self.finish = <mre_pair_function>each, <mre_finish_function>finish
        self.increment = increment
        encode_value(&self.parameter, parameter, AS_VALUE)
        self.task.state = reserve(&self.state, state_size)
        self.state.size = state_size
        self.task.parameter = item_at(self.parameter.data)
        self.task.sink_ = <void*>self
        self.task.emit_, self.task.increment_, self.task.fail_ = emit, add_to_counter, fail
        self.task.field_, self.task.find_words_ = read_field, find_words
        self.task.queue_next_, self.task.queue_end_ = self.queue, self.queue + <size_t>QUEUE_SIZE
        self.reset()

    def __dealloc__(self):
        free_buffer(&self.state)
        free_buffer(&self.parameter)
        free_buffer(&self.key)
        free_buffer(&self.counts)

    cdef inline void reset(self) noexcept nogil:
        memset(self.state.data, 0, self.state.size)

    cdef inline int call(self, const mre_item* key, const mre_item* value) except -1 nogil:
        # It is called as a plain C function, since it may return -1 with no exception, or 0 with one.
        cdef int status = (<int (*)(mre_task*, const mre_item*, const mre_item*) noexcept nogil>self.each)(
            &self.task, key, value
        )
        return self.report() if status or self.failed else 0

    cdef int call_finish(self, const mre_item* key) except -1 nogil:
        if self.finish == NULL:
            return 0
        cdef int status = (<int (*)(mre_task*, const mre_item*) noexcept nogil>self.finish)(&self.task, key)
        return self.report() if status or self.failed else 0

    cdef int report(self) except -1 with gil:
        self.failed, self.task.record_.size, self.task.queue_next_ = False, 0, self.queue
        if PyErr_Occurred() != NULL:
            return -1
        raise RuntimeError("the compiled function failed without calling mre_fail()")

    cdef int take_queue(self) except -1 nogil:
        cdef const mre_queued_* pair = self.queue
        cdef const mre_queued_* end = self.task.queue_next_
        cdef const uint8_t* block = <const uint8_t*>self.task.block_
        cdef uint8_t tag = KEY_STR if self.task.record_.kind == MRE_TEXT else KEY_BYTES
        cdef Buffer item
        cdef uint8_t* data
        cdef Pair* pairs
        cdef size_t start, pending
        self.task.queue_next_ = self.queue
        while pair < end:  # This is end_pair() for many pairs, with the batch's state in registers.
            data = reserve(&self.out.data, BATCH_BYTES + MRE_MAX_QUEUED_SIZE_ + 10) - self.out.data.size
            start, pending, pairs = self.out.data.size, self.out.pending, self.out.pairs
            while pair < end and pending < BATCH_PAIRS and start < BATCH_BYTES:
                item = at_hand(data + start)
                put_text_key(&item, tag, block + pair.start, pair.size)
                put_int(&item, pair.value)
                pairs[pending] = Pair(start, pair.size + 1, 0, item.size - pair.size - 1)
                start, pending, pair = start + item.size, pending + 1, pair + 1
            self.out.data.size = start
            end_pairs(self.out, pending - self.out.pending)
        return 0

    cdef inline int put_pair(self, const mre_item* key, const mre_item* value) except -1 nogil:
        cdef Buffer* out = &self.out.data
        if self.task.queue_next_ != self.queue:
            self.take_queue()
        cdef size_t start = out.size, key_size, spelling_size = 0
        if mr_likely(mre_in_record_(&self.task, key[0])):
            key_size = put_text_key(
                out, KEY_STR if key.kind == MRE_TEXT else KEY_BYTES, <const uint8_t*>key.data, key.size
            )
        else:
            self.key.size = 0
            put_item(&self.key, key, 0)
            key_size = put_value_as_key(out, self.key.data)
            spelling_size = out.size - start - key_size
        if value.kind == MRE_INT:
            put_int(out, value.integer)
        else:
            put_item(out, value, 0)
        return end_pair(self.out, start, key_size, spelling_size)

    cdef int count(self, const char* group, const char* name, int64_t amount) except -1 nogil:
        cdef size_t at = 0
        cdef const char* known
        cdef int64_t total
        while at < self.counts.size:
            known = <const char*>self.counts.data + at + 8
            if strcmp(known, group) == 0 and strcmp(next_name(known), name) == 0:
                if mr_add_checked(mr_load64(self.counts.data + at), amount, &total):
                    mr_store64(self.counts.data + at, total)
                    return 0
            at = <const uint8_t*>next_name(next_name(known)) - self.counts.data
        if self.counts.size > COUNTS_SIZE:
            self.pass_on_counts()
        append(&self.counts, &amount, 8)
        append(&self.counts, group, strlen(group) + 1)
        return append(&self.counts, name, strlen(name) + 1)

    cdef int pass_on_counts(self) except -1 with gil:
        cdef const char* at = <const char*>self.counts.data
        cdef const char* end = at + self.counts.size
        cdef const char* name
        self.counts.size = 0
        while at < end:
            name = next_name(at + 8)
            self.increment((at + 8).decode(), name.decode(), <int64_t>mr_load64(<const uint8_t*>at))
            at = next_name(name)
        return 0

    cdef inline int end_batch(self) except -1 nogil:
        self.task.record_.size = 0
        self.take_queue()
        return self.pass_on_counts() if self.counts.size else 0


cdef inline const char* next_name(const char* name) noexcept nogil:
    return name + strlen(name) + 1


# Each of these leaves `failed` set if it raises.
cdef int emit(mre_task* task, const mre_item* key, const mre_item* value) except -1 nogil:
    if (<Caller>task.sink_).failed:
        return -1
    (<Caller>task.sink_).failed = True
    (<Caller>task.sink_).put_pair(key, value)
    (<Caller>task.sink_).failed = False
    return 0


cdef int add_to_counter(mre_task* task, const char* group, const char* name, int64_t amount) except -1 nogil:
    if (<Caller>task.sink_).failed:
        return -1
    (<Caller>task.sink_).failed = True
    (<Caller>task.sink_).count(group, name, amount)
    (<Caller>task.sink_).failed = False
    return 0


cdef int fail(mre_task* task, const char* message) except -1 nogil:
    if (<Caller>task.sink_).failed:
        return -1
    (<Caller>task.sink_).failed = True
    return refuse(message)


@cython.final
cdef class ForeignMapper(Sink):
    cdef Caller caller

    def __init__(self, meter, Caller caller not None):
        self.caller = caller

    cdef int take_records(self, const Records* records) except -1 nogil:
        cdef mre_item key = mre_int(0), value = mre_none()
        cdef const Span* span
        cdef size_t i
        self.drain()
        value.kind = MRE_TEXT if records.is_text else MRE_BYTES
        self.caller.task.record_.kind, self.caller.task.block_ = value.kind, <const char*>records.data
        for i in range(records.count):
            span = &records.spans[i]
            self.meter.offset = key.integer = span.offset
            value.data, value.size = <const char*>records.data + span.start, span.size
            self.caller.task.record_.data, self.caller.task.record_.size = value.data, value.size
            self.caller.call(&key, &value)
        self.meter.offset = -1
        return self.caller.end_batch()

    cdef int consume(self) except -1 nogil:
        cdef mre_item key, value
        cdef Key stored
        cdef size_t i
        for i in range(self.pending):
            stored, self.scratch.size = key_at(self, i), 0
            key_to_value(&self.scratch, &stored)
            key, value = item_at(self.scratch.data), item_at(value_at(self, i))
            self.caller.call(&key, &value)
        return self.caller.end_batch()

    def close(self):
        cdef mre_item none = mre_none()
        self.flush()
        try:
            with nogil:
                self.caller.call_finish(&none)
        except Exception as error:
            raise blame("mapper's finish", error)
        self.caller.end_batch()

    def discard(self):
        Sink.discard(self)
        self.caller.counts.size, self.caller.task.queue_next_ = 0, self.caller.queue


@cython.final
cdef class ForeignReducer(KeyWatcher):
    cdef Caller caller
    cdef mre_item item  # This is the current key. It points into `scratch`.

    def __init__(self, meter, Caller caller not None):
        self.caller = caller

    cdef int consume(self) except -1 nogil:
        return self.reduce_batch()

    cdef int reduce_batch(self) except -1 with gil:
        try:
            with nogil:
                KeyWatcher.consume(self)
        except Exception as error:
            raise self.blamed(error)
        return self.caller.end_batch()

    cdef object blamed(self, error):
        return blame("reducer", error, key=decode_value(self.scratch.data)) if self.scratch.size else error

    cdef int start_key(self) except -1 nogil:
        self.scratch.size = 0
        key_to_value(&self.scratch, &self.key)
        self.item = item_at(self.scratch.data)
        self.caller.reset()
        return 0

    cdef int add_value(self, const uint8_t* value) except -1 nogil:
        cdef mre_item item = item_at(value)
        return self.caller.call(&self.item, &item)

    cdef int end_key(self) except -1 nogil:
        return self.caller.call_finish(&self.item)

    def close(self):
        try:
            KeyWatcher.close(self)
        except Exception as error:
            raise self.blamed(error)
        self.caller.end_batch()
