from cpython.dict cimport PyDict_Next
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject* value)

cdef tuple EMPTY_TUPLE = ()

cdef enum:
    SHORT_TEXT = 32  # A copy of one costs little more than pickle's reference to it.


cdef inline bint is_branch(PyObject* item, set seen, int depth_left) except -1:
    cdef void* kind = <void*>item.ob_type
    cdef bint is_text = kind == <void*>str or kind == <void*>bytes
    cdef int overflow
    if kind == <void*>int:
        PyLong_AsLongLongAndOverflow(<object>item, &overflow)
        return not overflow
    if kind == <void*>float or kind == <void*>bool or item == <PyObject*>None:
        return True
    if is_text and len(<object>item) <= SHORT_TEXT:
        return True
    if Py_REFCNT(item) > 1 and item != <PyObject*>EMPTY_TUPLE:
        if <size_t>item in seen:
            return False
        seen.add(<size_t>item)
    return is_text or has_branches(<object>item, seen, depth_left - 1)


cdef bint has_branches(object container, set seen, int depth_left) except -1:
    cdef Py_ssize_t i, place = 0
    cdef PyObject* key
    cdef PyObject* item
    if depth_left <= 0:
        return False
    if type(container) is list or type(container) is tuple:
        for i in range(PySequence_Fast_GET_SIZE(container)):
            if not is_branch(PySequence_Fast_ITEMS(container)[i], seen, depth_left):
                return False
    elif type(container) is dict:
        while PyDict_Next(container, &place, &key, &item):
            if not (is_branch(key, seen, depth_left) and is_branch(item, seen, depth_left)):
                return False
    elif type(container) is set or type(container) is frozenset:
        for member in container:
            if not is_branch(<PyObject*>member, seen, depth_left):
                return False
    else:
        return False
    return True


cdef bint is_tree(object container, int most_depth) except -1:
    return has_branches(container, set(), most_depth)
