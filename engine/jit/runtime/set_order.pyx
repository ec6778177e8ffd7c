"""Lays a set's items out as CPython's own table does (Objects/setobject.c), with Python's own hashes."""
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .bridge cimport failure, to_object
from .tagged cimport (
    Frame, Value, allocate, count_of, is_int, is_narrow, is_text, items_of, size_of, text_of,
)


cdef extern from "Python.h":
    ctypedef struct PyHash_FuncDef:
        Py_ssize_t (*hash)(const void* data, Py_ssize_t size) noexcept
    PyHash_FuncDef* PyHash_GetFuncDef()

cdef enum:
    FIRST_SLOTS = 8
    LINEAR_PROBES = 9
    PERTURB_SHIFT = 5


cdef bint find_python_hash(Frame* frame, Value item, uint64_t* found) noexcept:
    if is_text(item) and size_of(item) and is_narrow(item):
        found[0] = PyHash_GetFuncDef().hash(text_of(item), size_of(item))
        return <int64_t>found[0] != -1
    if is_int(item) and item.word < <uint64_t>1 << 60:
        found[0] = item.word
        return True
    try:
        found[0] = <uint64_t><int64_t>hash(to_object(item))
    except BaseException as error:
        failure(frame, error)
        return False
    return True


cdef inline void insert(uint32_t* slots, size_t mask, uint64_t item_hash, uint32_t number) noexcept:
    cdef size_t slot, start = item_hash & mask
    while True:
        for slot in range(start, start + 1 + (LINEAR_PROBES if start + LINEAR_PROBES <= mask else 0)):
            if not slots[slot]:
                slots[slot] = number
                return
        item_hash >>= PERTURB_SHIFT
        start = (start * 5 + 1 + item_hash) & mask


cdef inline uint32_t* new_slots(Frame* frame, size_t count) noexcept:
    cdef void* slots = allocate(frame, count * sizeof(uint32_t))
    return NULL if slots == NULL else <uint32_t*>memset(slots, 0, count * sizeof(uint32_t))


cdef bint put_in_python_order(Frame* frame, Value items) noexcept:
    cdef size_t i, slot, old_size, size = FIRST_SLOTS, count = count_of(items)
    cdef uint64_t* hashes = <uint64_t*>allocate(frame, count * sizeof(uint64_t))
    cdef Value* added = <Value*>allocate(frame, count * sizeof(Value))
    cdef uint32_t* slots = new_slots(frame, size)
    cdef uint32_t* old
    if hashes == NULL or added == NULL or slots == NULL:
        return False
    memcpy(added, items_of(items), count * sizeof(Value))
    for i in range(count):
        if not find_python_hash(frame, added[i], &hashes[i]):
            return False
        insert(slots, size - 1, hashes[i], i + 1)
        if (i + 1) * 5 >= (size - 1) * 3:
            old, old_size = slots, size
            while size <= (i + 1) * (2 if i + 1 > 50000 else 4):
                size *= 2
            slots = new_slots(frame, size)
            if slots == NULL:
                return False
            for slot in range(old_size):
                if old[slot]:
                    insert(slots, size - 1, hashes[old[slot] - 1], old[slot])
    i = 0
    for slot in range(size):
        if slots[slot]:
            items_of(items)[i] = added[slots[slot] - 1]
            i += 1
    return True
