"""Remembers what a slow, pure function has given."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from engine._core.base.kernels cimport mr_store32, mr_store64
from engine.jit.runtime.bridge cimport failure, from_object, to_object
from engine.jit.runtime.tables cimport new_table, store
from engine.jit.runtime.tagged cimport (
    DICT, FLOAT, LIST, Frame, Value, absent, give_up, has_failed, integer, is_text, items_of, new_sequence, push,
    size_of, tag_of, text_of,
)

cdef enum:
    MAX_KEY_BYTES = 1024
    MAX_BYTES = 4 << 20
    ENTRY_BYTES = 400  # A guess at what an entry takes, besides its texts.
    TEXT_COPIES = 4    # Likewise, how much more than its key the texts take.


@cython.final
cdef class Memo:
    """The results of one call in the user's code. `names` are those of its last arguments."""

    cdef object function
    cdef tuple names
    cdef dict results
    cdef size_t size

    def __init__(self, function, tuple names not None):
        self.function, self.names, self.results = function, names, {}

    cdef object result_for(self, Frame* frame, bytes key, Value arguments):
        result = self.results.get(key, self)
        if result is not self:
            return result
        frame.python_calls += 1
        passed = <tuple>to_object(arguments)
        by_place = len(passed) - len(self.names)
        result = self.function(*passed[:by_place], **dict(zip(self.names, passed[by_place:])))
        if key is not None:
            if self.size > MAX_BYTES:
                self.results, self.size = {}, 0
            self.results[key] = result
            self.size += ENTRY_BYTES + TEXT_COPIES * len(key)
        return result


cdef bytes key_of(Value arguments):
    # Unlike a tuple, it tells 1 from 1.0 and True, and 0.0 from -0.0. It is None for long arguments.
    cdef uint8_t[MAX_KEY_BYTES] key
    cdef size_t i, text_size, size = 0
    cdef Value argument
    for i in range(size_of(arguments)):
        argument = items_of(arguments)[i]
        text_size = size_of(argument) if is_text(argument) else 0
        if size + text_size + 9 > MAX_KEY_BYTES:
            return None
        key[size] = tag_of(argument)
        if is_text(argument):
            mr_store32(key + size + 1, <uint32_t>text_size)
            memcpy(key + size + 5, text_of(argument), text_size)
            size += 5 + text_size
        else:
            mr_store64(key + size + 1, argument.word)
            size += 9
    return PyBytes_FromStringAndSize(<const char*>key, size)


cdef Value own_copy(Frame* frame, object result) noexcept:
    # The record may change the lists and dicts that it gets, so it never gets those of the memo.
    cdef Value made, key, item
    if type(result) is not list and type(result) is not dict:
        return from_object(frame, result)
    made = new_sequence(frame, LIST, 0) if type(result) is list else new_table(frame, integer(DICT), absent())
    for each in result:
        key = own_copy(frame, each)
        item = own_copy(frame, (<dict>result)[each]) if type(result) is dict else key
        if has_failed(made) or has_failed(key) or has_failed(item):
            return give_up()
        if has_failed(store(frame, made, key, item)) if type(result) is dict else not push(frame, made, item):
            return give_up()
    return made


cdef Value recall(Frame* frame, Value memo, Value arguments) noexcept:
    # Gives ABSENT unless all the arguments are texts, numbers or None.
    cdef size_t i
    for i in range(size_of(arguments)):
        if not (is_text(items_of(arguments)[i]) or tag_of(items_of(arguments)[i]) <= FLOAT):
            return absent()
    try:
        return own_copy(frame, (<Memo><PyObject*>memo.word).result_for(frame, key_of(arguments), arguments))
    except BaseException as error:
        return failure(frame, error)


OPERATIONS = {"recall": <size_t>recall}
