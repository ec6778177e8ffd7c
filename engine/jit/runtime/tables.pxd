# Dicts and sets: those that a record makes, in the arena, and the reading of those that the job's own code holds.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from .journal cimport Draft, Mirrors
from .tagged cimport DICT, OBJECT, SET, Entry, Frame, Table, Value, tag_of


cdef enum:
    NEVER = 1 << 30  # As the `lookups` of a Mirror whose copy did not fit.


cdef bint is_python_table(object source) noexcept  # A dict or set of the library's, whose look-ups are known.
cdef void forget_mirrors(Mirrors* mirrors) noexcept  # None may be ahead.
cdef Value new_table(Frame* frame, Value tag, Value _) noexcept  # Of DICT or SET, given as an INT.

# These are for a native table only.
cdef Entry* find_entry(Table* table, Value key, bint* is_sure) noexcept  # NULL if there is none.
cdef Entry* entry_for(Frame* frame, Table* table, Value key) noexcept  # A new one has no value. NULL: give up.
cdef Value store(Frame* frame, Value table, Value key, Value value) noexcept
cdef Value remove(Frame* frame, Value table, Value key) noexcept  # The value; ABSENT if there was none.

# These also read a Python container, as the record has left it.
cdef Value look_up(Frame* frame, Value table, Value key) noexcept  # The value; ABSENT if there is none.
cdef Value look_up_original(Frame* frame, PyObject* original, Value key) noexcept  # As the record found it.
cdef Value list_entries(Frame* frame, Value table, int part) noexcept  # A LIST of keys (0), values (1) or items (2).
cdef Value item_of_python_list(Frame* frame, list original, int64_t place) noexcept  # The place is in range.
cdef Value list_python_items(Frame* frame, list original) noexcept
cdef Draft* draft_for(Frame* frame, object original) noexcept  # NULL: give up.


cdef inline bint is_table(Value value) noexcept:
    return tag_of(value) == DICT or tag_of(value) == SET or (
        tag_of(value) == OBJECT and is_python_table(<object><PyObject*>value.word)
    )


cdef inline bint is_dict(Value value) noexcept:
    return tag_of(value) == DICT or (
        tag_of(value) == OBJECT and is_table(value) and isinstance(<object><PyObject*>value.word, dict)
    )


cdef inline bint is_set(Value value) noexcept:
    return is_table(value) and not is_dict(value)


cdef inline bint is_python_list(Value value) noexcept:
    return tag_of(value) == OBJECT and type(<object><PyObject*>value.word) is list
