"""Reads what a name of the user's code stands for, without running any of that code."""
from cpython.dict cimport PyDict_GetItem
from cpython.object cimport PyObject


cdef extern from "Python.h":
    PyObject* PyCell_GET(object cell)
    object PyObject_GenericGetDict(object owner, void* context)

cpdef enum:
    GLOBAL     # A global or a builtin that a function sees.
    CELL       # What a function's closure holds at an index.
    OWN        # An entry of the object's own __dict__.
    INHERITED  # An entry of a class or of one of its bases.
    FIELD      # An attribute that is known to run no code, such as __code__ or a slot.
    ITEM       # An item of a tuple or a dict.
    TYPE       # The object's class.

MISSING = object()


cdef inline object entry_of(object entries, object name):
    cdef PyObject* found = PyDict_GetItem(entries, name)
    return MISSING if found == NULL else <object>found


cpdef object look_up(int how, object owner, object name):
    """What `name` stands for in `owner`, or MISSING."""
    if how == GLOBAL:
        found = entry_of(owner.__globals__, name)
        return entry_of(owner.__builtins__, name) if found is MISSING else found
    if how == CELL:
        cell = owner.__closure__[name]
        return MISSING if PyCell_GET(cell) == NULL else <object>PyCell_GET(cell)
    if how == OWN:
        return entry_of(PyObject_GenericGetDict(owner, NULL), name) if type(owner).__dictoffset__ else MISSING
    if how == INHERITED:
        for base in owner.__mro__:
            entries = base.__dict__
            if name in entries:
                return entries[name]
        return MISSING
    if how == ITEM:
        return entry_of(owner, name) if type(owner) is dict else owner[name] if name < len(owner) else MISSING
    return type(owner) if how == TYPE else getattr(owner, name, MISSING)


def are_unchanged(list watched not None):
    """Whether each of (how, owner, name, found) would still find the same object."""
    for how, owner, name, found in watched:
        if look_up(how, owner, name) is not found:
            return False
    return True
