# Dicts and sets: those that a record makes, in the arena, and look-ups in those that the job's own code holds.
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t

from engine._core.base.memory cimport Buffer

from .tagged cimport Entry, Frame, Table, Value


cdef enum:
    MAX_MIRRORS = 16


cdef struct Mirror:
    # A native copy of a Python dict, set or list. It is made once the look-ups in the original have cost as much as
    # copying would, and forgotten whenever the interpreter has run, which may have changed the original.
    PyObject* original  # Borrowed from the program's constants.
    Table* table        # Or NULL.
    size_t lookups      # In the original.


cdef struct Mirrors:
    Mirror[MAX_MIRRORS] each
    size_t count
    Buffer memory   # Owned by the sink, as `kept` is.
    uint8_t* top    # The memory is free from here on.
    PyObject* kept  # A list of the OBJECTs in the copies.


cdef bint is_python_table(object source) noexcept  # A dict or set of the library's, whose look-ups are known.
cdef void forget_mirrors(Mirrors* mirrors) noexcept
cdef Value new_table(Frame* frame, Value tag, Value _) noexcept  # Of DICT or SET, given as an INT.
cdef Value look_up(Frame* frame, Value table, Value key) noexcept  # The value; ABSENT if there is none.
cdef Entry* entry_for(Frame* frame, Table* table, Value key) noexcept  # A new one has no value. NULL: give up.
cdef Value store(Frame* frame, Value table, Value key, Value value) noexcept
cdef Value remove(Frame* frame, Value table, Value key) noexcept  # The value; ABSENT if there was none.
cdef Value list_entries(Frame* frame, Value table, int part) noexcept  # A LIST of keys (0), values (1) or items (2).
