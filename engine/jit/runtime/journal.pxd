# What compiled code knows of the Python objects that outlast a record, and what it has yet to do to them.
#
# A record never changes such an object itself. Its changes wait in a Draft, which all reading goes through, and are
# made once the record has finished. Only numbers are changed in place, in a Mirror or a Variable, with the old value
# noted; those are written back before any Python code of the user's runs. The machine owns the Journal and the Mirrors.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.memory cimport Buffer

from .tagged cimport Frame, List, Table, Value


cdef enum:
    MAX_MIRRORS = 16
    MAX_VARIABLES = 64
    DRAFT_BUCKETS = 1024


cdef struct Mirror:
    # A native copy of a Python dict, set or list. It is made once the look-ups in the original have cost as much as
    # copying would, and forgotten whenever the interpreter has run, which may have changed the original.
    PyObject* original  # Borrowed from the program's constants, or from `kept`.
    Table* table        # Or NULL.
    size_t lookups      # In the original.
    bint is_ahead       # It has numbers that the original lacks.
    bint is_partial     # The memory ran out, so the original may have keys that it lacks.


cdef struct Copy:
    # A list of a container's entries that a loop is reading. A change spoils it, and the loop then gives up.
    List* items
    bint has_values
    Copy* next


cdef struct Draft:
    # What the record has done to one dict, set or list. It lies in the record's arena.
    PyObject* original  # Borrowed from the value that the record reached it by.
    int64_t count       # Its length by now.
    Table* stored       # By key, or for a list by the index in the original. NULL while there is nothing.
    Table* removed      # Likewise, the keys of the original that were taken out, even if they came back.
    Value steps         # Of a set, whose order depends on them: a LIST of items, each followed by whether it was added.
    int64_t skipped     # Of a list: how many items were taken from its front.
    bint is_changed
    Copy* copies
    Draft* in_bucket
    Draft* earlier


cdef struct Undo:
    Value* place
    Value before
    Undo* earlier


cdef struct Variable:
    # A global, a closure's cell or an attribute that the program assigns to.
    PyObject* holder  # A dict, a cell, or an object with slots. Both are borrowed from the program's constants.
    PyObject* name
    Value value       # ABSENT if the holder has to be asked. Between records it is otherwise None or a number.
    Value before
    bint is_assigned  # By the record under way.
    bint is_ahead


cdef struct Journal:
    Draft* drafts
    (Draft*)[DRAFT_BUCKETS] buckets
    Undo* undos
    Variable[MAX_VARIABLES] variables
    size_t variable_count


cdef struct Mirrors:
    Mirror[MAX_MIRRORS] each
    size_t count
    size_t of_constants  # The first ones. The others are of what variables hold.
    size_t replaced      # Objects that only `kept` may still refer to.
    Buffer memory        # Owned by the machine, as `kept` is.
    uint8_t* top         # The memory is free from here on.
    PyObject* kept       # A list of the OBJECTs in the copies.
    Journal journal


cdef inline Draft** bucket_of(Journal* journal, void* original) noexcept:
    return &journal.buckets[(<size_t>original >> 4 ^ <size_t>original >> 14) % DRAFT_BUCKETS]


cdef inline Draft* draft_of(Frame* frame, void* original) noexcept:
    cdef Draft* draft = NULL if frame.journal == NULL else bucket_of(<Journal*>frame.journal, original)[0]
    while draft != NULL and draft.original != original:
        draft = draft.in_bucket
    return draft


cdef inline Mirror* mirror_of(Frame* frame, void* original) noexcept:
    cdef Mirrors* mirrors = <Mirrors*>frame.mirrors
    cdef size_t i
    for i in range(mirrors.count):
        if mirrors.each[i].original == original:
            return &mirrors.each[i]
    return NULL


cdef inline bint is_outdated(Frame* frame, void* original) noexcept:
    # Whether Python would see it without some of the changes.
    cdef Draft* draft = draft_of(frame, original)
    cdef Mirror* mirror = mirror_of(frame, original)
    return (draft != NULL and draft.is_changed) or (mirror != NULL and mirror.is_ahead)


cdef inline int64_t length_of(Frame* frame, object original) noexcept:
    # Of one of the library's own containers.
    cdef Draft* draft = draft_of(frame, <PyObject*>original)
    return len(original) if draft == NULL else draft.count


cdef inline void spoil(Copy** copies, bint keys_changed) noexcept:
    cdef Copy* copy = copies[0]
    while copy != NULL:
        if keys_changed or copy.has_values:
            copy.items.count = -1
        copy = copy.next
    if keys_changed:
        copies[0] = NULL
