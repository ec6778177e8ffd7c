cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from libc.stdint cimport uint8_t

from engine._core.base.memory cimport Buffer, clear, free_buffer
from engine._core.base.meter cimport READING, USER_CODE, Phase, Meter
from engine._core.codec.values cimport AS_VALUE, decode_next, encode_value
from engine._core.sinks.sink cimport ObjectSink, Records, Sink, record_text

from engine.errors import WrongYield


cdef extern from "Python.h":
    """
    #define SENDER(iterator) (PyGen_CheckExact(iterator) ? PyGen_Type.tp_as_async->am_send : PyIter_Send)
    """
    ctypedef int (*Sender "sendfunc")(object iterator, object sent, PyObject** result) except -1
    Sender SENDER(object iterator)
    bint PyGen_CheckExact(object value)
    enum:
        PYGEN_NEXT


cdef object iterate_pairs(object produced):
    if PyGen_CheckExact(produced):
        return produced
    # A returned tuple, text or dict iterates too, and its items could pass for pairs.
    if isinstance(produced, (tuple, str, bytes, dict)) or not hasattr(produced, "__iter__"):
        raise WrongYield(f"it returned {produced!r:.80}; write `yield key, value`, or return a list of such pairs")
    return iter(produced)


cdef tuple as_pair(object item):
    if isinstance(item, (tuple, list)) and len(item) == 2:
        return tuple(item)
    raise WrongYield(f"it yielded {item!r:.80}, which is not a pair; write `yield key, value`")


cdef int emit_all(object produced, Sink sink) except -1:
    cdef PyObject* result
    cdef int outcome
    if produced is None:
        return 0
    iterator = iterate_pairs(produced)
    cdef Sender send = SENDER(iterator)
    while True:
        outcome = send(iterator, None, &result)
        item = <object>result
        Py_DECREF(item)
        if outcome != PYGEN_NEXT:
            if item is not None:
                raise WrongYield(f"it returned {item!r:.80} from a generator, where it would be lost; use `yield`")
            return 0
        if type(item) is not tuple or PyTuple_GET_SIZE(item) != 2:
            item = as_pair(item)
        sink.put(<object>PyTuple_GET_ITEM(item, 0), <object>PyTuple_GET_ITEM(item, 1))


cdef object call(object function, object key, object value, object context):
    return function(key, value) if context is None else function(key, value, context)


def emit(produced, Sink sink not None):
    """Put what `setup` or `cleanup` gave into the sink."""
    emit_all(produced, sink)


@cython.final
cdef class PythonMapper(ObjectSink):
    """Calls `function(key, value)`, with `context` unless that is None, and puts what it yields into `out`."""

    cdef object function, context
    cdef Sink out

    def __init__(self, meter, function, context, Sink out not None):
        self.function = function
        self.context = context
        self.out = out

    cdef int write(self, key, value) except -1:
        return emit_all(call(self.function, key, value, self.context), self.out)


@cython.final
cdef class Holdback(ObjectSink):
    """Keeps a record's pairs from `out` until the record has been mapped whole."""

    cdef Sink out
    cdef Buffer held

    def __init__(self, meter, Sink out not None):
        self.out = out

    def __dealloc__(self):
        free_buffer(&self.held)

    cdef int write(self, key, value) except -1:
        encode_value(&self.held, key, AS_VALUE)
        return encode_value(&self.held, value, AS_VALUE)

    def release(self):
        self.drain()
        cdef const uint8_t* p = self.held.data
        while <size_t>(p - self.held.data) < self.held.size:
            key = decode_next(&p)
            self.out.put(key, decode_next(&p))
        clear(&self.held)

    def close(self):
        self.release()

    def discard(self):
        Sink.discard(self)
        clear(&self.held)


@cython.final
cdef class RecordLoop(ObjectSink):
    """Takes records through a chain of mappers one at a time, so that a failure can be blamed on its record.

    `batched` are the later sinks of the chain that must not keep a record's pairs for later. A failure goes to
    `failed(error, key, value)`, which raises or lets the loop go on; a success to `passed()` unless that is None.
    """

    cdef Sink head
    cdef tuple batched
    cdef object failed, passed

    def __init__(self, meter, Sink head not None, batched, failed, passed):
        self.head = head
        self.batched = tuple(batched)
        self.failed = failed
        self.passed = passed

    cdef int write(self, key, value) except -1:
        self.meter.check()
        try:
            self.head.put(key, value)
            for sink in self.batched:
                (<Sink?>sink).drain()
        except (Exception, SystemExit) as error:
            self.failed(error, key, value)
        else:
            if self.passed is not None:
                self.passed()
        return 0

    cdef int take_records(self, const Records* records) except -1 nogil:
        return map_records(self, records)


cdef int map_records(RecordLoop loop, const Records* records) except -1 with gil:
    cdef Phase outer = loop.meter.enter(USER_CODE)
    cdef size_t i
    loop.meter.records_read -= records.count  # They are counted as they come, for a mapper that reads the counter.
    for i in range(records.count):
        loop.meter.records_read += 1
        loop.meter.offset = records.spans[i].offset
        loop.write(records.spans[i].offset, record_text(records, i))
    loop.meter.offset = -1
    loop.meter.enter(outer)
    return 0


def feed_pairs(pairs, Sink sink not None):
    """Put the records of a reader that is written in Python into the sink."""
    cdef Meter meter = sink.meter
    cdef Phase outer = meter.enter(USER_CODE)
    cdef bint in_sink = False
    try:
        for item in iterate_pairs(pairs):
            key, value = item if type(item) is tuple and PyTuple_GET_SIZE(item) == 2 else as_pair(item)
            meter.records_read += 1
            in_sink = True
            sink.put(key, value)
            in_sink = False
    except BaseException:
        if not in_sink:
            meter.enter(READING)  # The phase that a failure leaves behind tells whose failure it is.
        raise
    meter.enter(outer)
